//! The extension module under `resdag_rs`. It only converts.
#![cfg(feature = "python")]

mod arrays;
mod callables;
mod calls;
mod capacity;
mod classes;
mod fitting;
mod frames;
mod labels;
mod model;
mod options;
mod outputs;
mod pictures;
mod reading;
mod reservoir;
mod rows;
mod search;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::capacity::{capacities, state_rank};
    #[pymodule_export]
    use crate::classes::{evaluate_classes, fit_classes};
    #[pymodule_export]
    use crate::fitting::{evaluate, fit, fit_sequences, generate, nrmse, parse_toml, valid_steps};
    #[pymodule_export]
    use crate::model::Model;
    #[pymodule_export]
    use crate::pictures::{plot_climate, plot_forecast, plot_memory, plot_series, save_picture};
    #[pymodule_export]
    use crate::reservoir::Reservoir;
    #[pymodule_export]
    use crate::rows::{Stepper, Streamer};
    #[pymodule_export]
    use crate::search::tune;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
