//! A stretch of rows, with the present guess at their clean values.

use std::ops::Range;

use resdag_core::cell::InputWidths;
use resdag_core::sweep::{Feed, Place};
use resdag_core::{Runner, Team};

use crate::data::Rows;

#[derive(Clone)]
pub(crate) struct Track {
    pub widths: InputWidths,
    /// The feedback as it was measured, row after row, with NaN for what is missing.
    pub seen: Vec<f64>,
    /// The guess, which has no gaps.
    pub path: Vec<f64>,
    /// The drivers of the step from each row.
    pub(super) drivers: Vec<f64>,
}

impl Track {
    /// Some rows of one series. The first guess is the rows themselves, with lines across gaps.
    pub(crate) fn new(rows: &Rows<'_>, series: usize, range: Range<usize>) -> Self {
        let widths = rows.encoding().widths();
        let mut track = Self {
            widths,
            seen: Vec::new(),
            path: Vec::new(),
            drivers: Vec::new(),
        };
        let mut input = vec![0.0; widths.total()];
        for row in range {
            rows.write(Place { series, row }, &mut input, 1);
            let (feedback, drivers) = input.split_at_mut(widths.feedback);
            track.path.extend(&*feedback);
            track.drivers.extend(&*drivers);
            rows.write_as_given(Place { series, row }, feedback);
            track.seen.extend(&*feedback);
        }
        track
    }

    /// The stretches of these rows of a series that have no long gap in any column. Each starts and
    /// ends with a complete row.
    pub(crate) fn stretches(rows: &Rows<'_>, series: usize, length: usize) -> Vec<Range<usize>> {
        /// A line across a longer gap is too poor a guess to make a model linear around.
        const LONGEST_GAP: usize = 10;
        let mut given = vec![0.0; rows.encoding().widths().feedback];
        let is_complete = |&row: &usize| {
            rows.write_as_given(Place { series, row }, &mut given);
            !given.iter().any(|value| value.is_nan())
        };
        let complete = Vec::from_iter((0..length).filter(is_complete));
        let stretches = complete.chunk_by(|a, b| b - a <= LONGEST_GAP + 1);
        stretches
            .map(|own| own[0]..own[own.len() - 1] + 1)
            .collect()
    }

    /// The size of what the path leaves of the measurements, in deviations of their noise.
    pub(crate) fn misfit(&self, noise: &[f64]) -> f64 {
        let each = self.seen.iter().zip(&self.path).zip(noise.iter().cycle());
        let misfits = each.map(|((seen, path), noise)| ((seen - path) / noise).powi(2));
        let known = Vec::from_iter(misfits.filter(|own| !own.is_nan()));
        (known.iter().sum::<f64>() / known.len() as f64).sqrt()
    }

    pub(crate) fn rows(&self) -> usize {
        self.path.len() / self.widths.feedback
    }

    /// Advances a runner of one lane on a row of the guess.
    pub(crate) fn feed(&self, row: usize, runner: &mut Runner<f64>) {
        let slots = runner.input_and_output().0.iter_mut();
        slots
            .zip(self.input(row))
            .for_each(|(slot, value)| *slot = value);
        runner.advance(Team::alone());
    }

    /// The model's input at a row of the guess.
    pub(super) fn input(&self, row: usize) -> impl Iterator<Item = f64> {
        let InputWidths { feedback, driver } = self.widths;
        let own = self.path[row * feedback..][..feedback].iter();
        own.chain(&self.drivers[row * driver..][..driver]).copied()
    }
}
