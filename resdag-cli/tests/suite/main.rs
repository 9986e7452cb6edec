//! The command line, run as users run it.

mod commands;
mod errors;
mod limits;
mod manual;
mod messy;
mod support;
mod tables;
mod time;
