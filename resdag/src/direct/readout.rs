//! One linear readout with an output for each lead time, which all series and columns share.

use resdag_core::nalgebra::{DMatrix, DVector};

use super::cleaning::mean_step;
use super::{TINY, mean};

/// The level and the scale that a window is measured from, so that series of any size look alike.
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    level: f64,
    scale: f64,
}

impl Frame {
    /// `floor` keeps a window that happens to be flat from magnifying what follows it.
    pub(crate) fn of(window: &[f64], floor: f64) -> Self {
        let level = mean(window);
        let squares = window.iter().map(|value| (value - level).powi(2));
        Self {
            level,
            scale: (squares.sum::<f64>() / window.len() as f64).sqrt() + floor,
        }
    }

    /// The floor for the windows of this series.
    pub(crate) fn floor(values: &[f64]) -> f64 {
        0.2 * mean_step(values) + TINY
    }

    pub(crate) fn measure(self, value: f64) -> f64 {
        (value - self.level) / self.scale
    }
}

#[derive(Clone)]
pub(crate) struct SharedReadout {
    /// One row for each tap, oldest first, and one column for each lead time.
    pub coefficients: DMatrix<f64>,
}

impl SharedReadout {
    /// The rows after `values`, if those fill the window. Past its last lead time, the readout goes
    /// on from its own forecast.
    pub(super) fn forecast(&self, values: &[f64], horizon: usize) -> Option<Vec<f64>> {
        let taps = self.coefficients.nrows();
        let mut all = values[values.len().checked_sub(taps)?..].to_vec();
        while all.len() < taps + horizon {
            let window = &all[all.len() - taps..];
            // The readout is linear, so the window's scale would cancel.
            let level = mean(window);
            let inputs = DVector::from_iterator(taps, window.iter().map(|value| value - level));
            let leads = self.coefficients.column_iter();
            let wanted = leads.take(taps + horizon - all.len());
            all.extend(wanted.map(|lead| level + lead.dot(&inputs)));
        }
        // Fed back many times, a readout may grow without bound.
        let reach = |values: &[f64]| values.iter().fold(0.0, |a: f64, b| a.max(b.abs()));
        let room = 2.0 + 2.0 * horizon as f64 / values.len() as f64;
        (reach(&all) <= room * reach(values)).then(|| all.split_off(taps))
    }
}
