//! The flags that say how a table is read, and which of its columns are used.

use anyhow::Result;
use resdag::{Config, Engine, Model};
use resdag_table::{Notice, Reader, Spelling};

use crate::option_flags::OptionFlags;
use crate::output::say;

pub type TableOptions = OptionFlags<true>;

/// A reader whose messages name flags. It remembers what it should of a fitted `model`.
pub fn reader(options: &Config, model: Option<&Model>, engine: &Engine) -> Result<Reader> {
    let reader = match model {
        Some(model) => Reader::remembering(options, model.config(), engine),
        None => Reader::new(options, engine),
    };
    Ok(reader?.with_spelling(Spelling::Flags))
}

pub fn tell(notices: &[Notice]) {
    notices.iter().for_each(say);
}
