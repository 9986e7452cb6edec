//! The library's tests, as one program so that it links once. Each runs on every backend in the build.

mod assessment;
mod automatic;
mod dynamics;
mod fitting;
mod forecasting;
mod generators;
mod missing;
mod model_file;
mod options;
mod reference;
mod ridge;
mod spectral;
mod support;
mod time_parallel;
