//! The library's tests, as one program so that it links once. Each runs on every backend in the
//! build.

mod assessment;
mod automatic;
mod catalogue;
mod cluster;
mod direct;
mod dynamics;
mod fields;
mod fitting;
mod forecasting;
mod generated;
mod generators;
mod graphs;
mod missing;
mod model_file;
mod online;
mod options;
mod pairs;
mod recorded;
mod reference;
mod ridge;
mod sequences;
mod spectral;
mod structure;
mod support;
mod time_parallel;
