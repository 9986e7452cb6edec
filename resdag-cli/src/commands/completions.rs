use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::Arguments;
use crate::output::print_with;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  resdag completions bash > ~/.local/share/bash-completion/completions/resdag
  resdag completions fish > ~/.config/fish/completions/resdag.fish
  resdag completions zsh > ~/.zfunc/_resdag    # a folder on your fpath")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        // The generator panics if a write fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "resdag", &mut script);
        print_with(|out| out.write_all(&script))
    }
}
