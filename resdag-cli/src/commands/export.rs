use std::path::PathBuf;

use anyhow::Result;
use resdag::Engine;

use super::load;
use crate::npz;
use crate::output::Files;

#[derive(clap::Args)]
pub struct Export {
    /// The model file
    model: PathBuf,
    /// The archive to write. --weights reads it back
    #[arg(short, long, value_name = "FILE.npz")]
    output: PathBuf,
}

impl Export {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let output = Files::reading([&self.model]).output(&self.output, &["npz"])?;
        output.write_bytes(&npz::to_bytes(&load(&self.model, engine)?.export()?)?)
    }
}
