//! The command line, run as users run it.

mod c_source;
mod cluster;
mod commands;
mod errors;
mod learning;
mod limits;
mod service;
mod support;
mod tables;
mod time;
