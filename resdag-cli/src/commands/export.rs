use std::path::PathBuf;

use anyhow::{Result, ensure};
use resdag::{Engine, Precision};

use super::load;
use crate::model_options::choice;
use crate::output::{Files, has_extension};
use crate::{Usage, npz};

#[derive(clap::Args)]
pub struct Export {
    /// The model file
    model: PathBuf,
    /// NAME.npz gets the weights as arrays, which --weights reads back. NAME.c gets the model as C99
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The arithmetic of the C code [default: f64]
    #[arg(long, value_parser = choice::<Precision>())]
    precision: Option<Precision>,
}

impl Export {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let output = Files::reading([&self.model]).output(&self.output, &["npz", "c"])?;
        let model = load(&self.model, engine)?;
        if !has_extension(&self.output, "c") {
            ensure!(
                self.precision.is_none(),
                Usage("--precision applies only to an output that ends in .c".into())
            );
            return output.write_bytes(&npz::to_bytes(&model.export()?)?);
        }
        let stem = self
            .output
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        let name = stem.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        output.write_bytes(
            model
                .to_c(&name, self.precision.unwrap_or(Precision::F64))?
                .as_bytes(),
        )
    }
}
