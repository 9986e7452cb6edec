//! The command line, run as users run it.

mod commands;
mod errors;
mod support;
mod tables;
