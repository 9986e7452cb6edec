//! The smoother against the posterior of a Gaussian in closed form.

use std::sync::Arc;

use resdag_core::cell::InputWidths;
use resdag_core::nalgebra::{DMatrix, DVector};
use resdag_core::random::Stream;
use resdag_core::{Cell, Step};

use super::{Levels, Linearised, Track};

/// The next row of two columns, from the last row and then the one before.
const SLOPES: [[f64; 4]; 2] = [[1.1, -0.4, -0.3, 0.1], [0.5, 0.6, 0.0, 0.2]];

struct Linear;

impl Cell<f64> for Linear {
    fn input_width(&self) -> usize {
        2
    }

    fn state_width(&self) -> usize {
        2
    }

    fn output_width(&self) -> usize {
        2
    }

    fn step(&self, step: Step<'_, f64>) {
        for (output, slopes) in step.output.iter_mut().zip(SLOPES) {
            let window = step.input.iter().chain(&*step.state);
            *output = window.zip(slopes).map(|(a, b)| a * b).sum();
        }
        step.state.copy_from_slice(step.input);
    }
}

#[test]
fn one_pass_gives_the_posterior_mean_of_a_linear_model() {
    const VALUES: usize = 60;
    let levels = Levels::new(vec![0.5, 0.2], 0.3);
    let mut seen = Stream::new(0, "seen", 0).normals(VALUES);
    for missing in [1, 10, 20, 21, 22, 23, 25, VALUES - 1] {
        seen[missing] = f64::NAN;
    }
    let mut precision = DMatrix::zeros(VALUES, VALUES);
    let mut moments = DVector::zeros(VALUES);
    for at in (0..VALUES).filter(|&at| !seen[at].is_nan()) {
        precision[(at, at)] = levels.measurement[at % 2].powi(-2);
        moments[at] = precision[(at, at)] * seen[at];
    }
    for at in 4..VALUES {
        let row_start = at - at % 2;
        let mut error = DVector::zeros(VALUES);
        error[at] = 1.0;
        for (back, slope) in [2, 1, 4, 3].into_iter().zip(SLOPES[at % 2]) {
            error[row_start - back] = -slope;
        }
        precision += &error * error.transpose() / levels.model.powi(2);
    }
    let wanted = precision.cholesky().unwrap().solve(&moments);

    let widths = InputWidths {
        feedback: 2,
        driver: 0,
    };
    let mut track = Track {
        widths,
        seen,
        path: vec![0.1; VALUES],
        drivers: Vec::new(),
    };
    let cell: Arc<dyn Cell<f64>> = Arc::new(Linear);
    Linearised::new(&cell, 1, &track).smooth(&mut track, &levels);
    for (at, (got, wanted)) in track.path.iter().zip(&wanted).enumerate() {
        assert!((got - wanted).abs() < 1e-3, "{got}, not {wanted}, at {at}");
    }
}
