//! The command line, run as users run it.

mod commands;
mod errors;
mod manual;
mod support;
mod tables;
