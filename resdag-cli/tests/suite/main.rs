//! The command line, run as users run it.

mod cluster;
mod commands;
mod errors;
mod learning;
mod limits;
mod support;
mod tables;
mod time;
