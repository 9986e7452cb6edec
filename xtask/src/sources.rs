//! A copy of the sources, for checks that must not touch the checkout.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::process::{run, workspace};

/// Makes `folder` a repository whose one commit holds the workspace's files as they are now,
/// committed or not.
pub fn copy_to(folder: &Path) -> Result<()> {
    let git = |words: &str| {
        let mut command = Command::new("git");
        for setting in ["user.name=resdag", "user.email=", "commit.gpgsign=false"] {
            command.args(["-c", setting]);
        }
        command
            .arg("--git-dir")
            .arg(folder.join(".git"))
            .args(words.split(' '))
            .current_dir(workspace());
        command
    };
    run(Command::new("git").args(["init", "--quiet"]).arg(folder))?;
    run(&mut git("--work-tree . add --all"))?;
    run(&mut git("commit --quiet --message=Copy"))?;
    run(git("reset --quiet --hard").current_dir(folder))
}

/// Removes every file that has been added to a copy.
pub fn clean(folder: &Path) -> Result<()> {
    run(Command::new("git")
        .args(["clean", "--quiet", "--force", "-dx"])
        .current_dir(folder))
}
