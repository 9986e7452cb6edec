//! The steps of some series, as a sweep reads them.
//!
//! The step at row t takes the feedback of row t and the drivers of row t + the driver lead. Its
//! truth is the feedback of row t + 1, or in an open-loop model, the targets of row t.

use resdag_core::Ranks;
use resdag_core::cell::InputWidths;
use resdag_core::sweep::{Feed, Place};

use super::selected::Selected;
use super::statistics::Sample;
use super::{Encoding, ScalerKind, Scaling, Span};
use crate::base::{Error, Result, Series, label_among};

/// The steps soon after a gap are left out of a fit only while this share of the others remains.
const LEAST_KEPT: f64 = 0.6;

/// Checked series, scaled as they are read.
pub(crate) struct Rows<'a> {
    encoding: &'a Encoding,
    series: Vec<Selected<'a>>,
    /// The drivers after the last row.
    future: Option<Selected<'a>>,
    /// The last rows of each series that a sweep does not take.
    left_off: usize,
    /// Whether these are the rows that the encoding was fitted to, so that its bounds already cover
    /// them.
    is_training: bool,
}

#[inline]
fn write_scaled(
    row: &[f64],
    positions: &[usize],
    scaler: &[Scaling],
    slots: &mut [f64],
    stride: usize,
) {
    for (index, (&position, scaling)) in positions.iter().zip(scaler).enumerate() {
        slots[index * stride] = scaling.apply(row[position]);
    }
}

impl Encoding {
    /// The inputs of every row of a history.
    pub(crate) fn history_rows<'a>(&'a self, series: &'a [Series]) -> Result<Rows<'a>> {
        Ok(Rows {
            encoding: self,
            series: Selected::each(series, &self.columns, false)?,
            future: None,
            left_off: 0,
            is_training: false,
        })
    }

    /// The inputs of the rows whose steps need no drivers from beyond the series.
    pub(crate) fn steppable_rows<'a>(&'a self, series: &'a [Series]) -> Result<Rows<'a>> {
        Ok(Rows {
            left_off: self.driver_lead,
            ..self.history_rows(series)?
        })
    }

    /// The inputs and the truths of the steps that have a truth.
    pub(crate) fn training_rows<'a>(&'a self, series: &'a [Series]) -> Result<Rows<'a>> {
        let mut selected = Selected::each(series, &self.columns, true)?;
        if let Some(slot) = &self.weight_column {
            for (index, one) in selected.iter_mut().enumerate() {
                one.weigh_by(slot, &self.columns, &label_among(series, index))?;
            }
        }
        Ok(Rows {
            encoding: self,
            series: selected,
            future: None,
            left_off: self.rows_without_truth(),
            is_training: true,
        })
    }
}

impl<'a> Rows<'a> {
    /// Each patch of each of these complete series as a series of its own, given the columns that
    /// each patch reads.
    pub(crate) fn of_patches<'b>(
        &'b self,
        encoding: &'b Encoding,
        patches: &[Vec<usize>],
    ) -> Rows<'b> {
        let cut = |whole: &'b Selected<'a>| patches.iter().map(|columns| whole.part(columns));
        Rows {
            encoding,
            series: self.series.iter().flat_map(cut).collect(),
            future: None,
            ..*self
        }
    }

    /// Some columns of one complete series of a field.
    pub(crate) fn of_columns(&self, series: usize, columns: &[usize]) -> impl Feed {
        Points {
            selected: self.series[series].part(columns),
            scaling: self.encoding.scaler[0],
        }
    }

    pub(crate) fn encoding(&self) -> &Encoding {
        self.encoding
    }

    /// Whether any value is missing.
    pub(crate) fn has_gaps(&self) -> bool {
        self.series.iter().any(|selected| selected.has_gaps)
    }

    /// Whether the steps have weights of their own.
    pub(crate) fn has_weights(&self) -> bool {
        self.encoding.weight_column.is_some()
    }

    /// The weight of the step at `place`, which is that of the row with its truth.
    #[inline]
    pub(crate) fn weight(&self, place: Place) -> f64 {
        self.series[place.series].weight(place.row + self.encoding.rows_without_truth())
    }

    /// The name of the column with the fewest values.
    pub(crate) fn sparsest_column(&self) -> String {
        let count = |column: &usize| -> usize {
            self.series.iter().map(|one| one.known_count(*column)).sum()
        };
        let first = &self.series[0];
        let sparsest = (0..first.positions.len()).min_by_key(count).unwrap_or(0);
        first.name(first.positions[sparsest])
    }

    /// For each step of one series, how many steps in a row have had a complete input, this one
    /// included. It is 0 for a step that cannot be fitted at all.
    fn steps_since_gap(&self, selected: &Selected<'_>, washout: usize) -> Vec<usize> {
        let encoding = self.encoding;
        let feedback = 0..encoding.widths().feedback;
        let drivers = feedback.end..encoding.input_width();
        let targets = drivers.end..selected.positions.len();
        let misses = |row, columns: &std::ops::Range<usize>| {
            selected.has_gaps && selected.misses(row, columns.clone())
        };
        let mut since = usize::MAX;
        let of_step = |row: usize| {
            let misses_input =
                misses(row, &feedback) || misses(row + encoding.driver_lead, &drivers);
            since = if misses_input {
                0
            } else {
                since.saturating_add(1)
            };
            let misses_truth = if encoding.is_open_loop() {
                misses(row, &targets)
            } else {
                misses(row + 1, &feedback)
            };
            let is_weightless = selected.weight(row + encoding.rows_without_truth()) == 0.0;
            if row < washout || misses_truth || is_weightless {
                0
            } else {
                since
            }
        };
        (0..self.steps_of(selected)).map(of_step).collect()
    }

    /// For each series, whether each step may be fitted or scored: it is past the washout, has
    /// some weight, and neither its input nor its truth is missing. The `memory` steps after a missing input are
    /// left out too, if the data can spare them.
    pub(crate) fn usable_steps(&self, washout: usize, mut memory: usize) -> Vec<Vec<bool>> {
        let since_gap = Vec::from_iter(
            self.series
                .iter()
                .map(|one| self.steps_since_gap(one, washout)),
        );
        let kept = |memory: usize| {
            since_gap
                .iter()
                .flatten()
                .filter(|&&since| since > memory)
                .count() as f64
        };
        let least = LEAST_KEPT * kept(0);
        while kept(memory) < least {
            memory /= 2;
        }
        let usable = |steps: &Vec<usize>| steps.iter().map(|&since| since > memory).collect();
        since_gap.iter().map(usable).collect()
    }

    fn steps_of(&self, selected: &Selected<'_>) -> usize {
        selected.series.len().saturating_sub(self.left_off)
    }

    /// Continues the drivers with the first `needed` rows of `future`.
    pub(crate) fn with_future(
        mut self,
        future: &'a Series,
        needed: usize,
        purpose: String,
    ) -> Result<Self> {
        let label = future.label_or("the table of future drivers");
        self.future = Some(Selected::drivers(
            future,
            &label,
            &self.encoding.columns,
            needed,
        )?);
        if future.len() < needed {
            return Err(Error::TooShort {
                series: label,
                rows: future.len(),
                needed,
                purpose,
            });
        }
        Ok(self)
    }

    /// Writes the drivers that the step at `place` sees, which may lie in the future. Past all rows
    /// it writes nothing.
    #[inline]
    pub(crate) fn write_drivers(&self, place: Place, slots: &mut [f64], stride: usize) {
        let InputWidths { feedback, driver } = self.encoding.widths();
        if driver == 0 {
            return;
        }
        let selected = &self.series[place.series];
        let row = place.row + self.encoding.driver_lead;
        let scaler = &self.encoding.scaler[feedback..][..driver];
        let slots = &mut slots[feedback * stride..];
        if let Some(values) = selected.filled_row(row) {
            write_scaled(
                values,
                &selected.positions[feedback..],
                scaler,
                slots,
                stride,
            );
        } else if let Some(future) = &self.future
            && let Some(values) = future.row(row - selected.series.len())
        {
            write_scaled(values, &future.positions, scaler, slots, stride);
        }
    }

    /// Writes the feedback of the row at `place`, with NaN for what is missing.
    pub(crate) fn write_as_given(&self, place: Place, slots: &mut [f64]) {
        let selected = &self.series[place.series];
        if let Some(values) = selected.row(place.row) {
            let feedback = &selected.positions[..self.encoding.widths().feedback];
            write_scaled(values, feedback, &self.encoding.scaler, slots, 1);
        }
    }

    /// The drivers of each series, if they are parameters: constant in each, and not the same in
    /// all.
    pub(crate) fn parameters(&self) -> Option<Vec<Vec<f64>>> {
        let drivers = self.encoding.widths().feedback..self.encoding.input_width();
        let of_series = |selected: &Selected<'_>| {
            let constant = |&position: &usize| {
                let mut known = selected.series.column(position).filter(|own| !own.is_nan());
                known.next().filter(|&first| known.all(|own| own == first))
            };
            selected.positions[drivers.clone()]
                .iter()
                .map(constant)
                .collect()
        };
        let all: Vec<Vec<f64>> = self.series.iter().map(of_series).collect::<Option<_>>()?;
        all.iter().any(|own| *own != all[0]).then_some(all)
    }

    /// Writes the truth of the step at `place`, with NaN for what is missing. Returns whether there
    /// is such a row.
    #[inline]
    pub(crate) fn write_truth(&self, place: Place, slots: &mut [f64], stride: usize) -> bool {
        let selected = &self.series[place.series];
        let Some(values) = selected.row(place.row + self.encoding.rows_without_truth()) else {
            return false;
        };
        write_scaled(
            values,
            &selected.positions[self.encoding.output_places().start..],
            self.encoding.output_scaler(),
            slots,
            stride,
        );
        true
    }

    /// For each of the rising `origins`, the scaled limits of each column in a forecast from it. A
    /// model that is not bounded has none. The limits widen to cover the history up to the origin.
    pub(crate) fn limits_after(&self, origins: &[Place]) -> Vec<Vec<Span>> {
        let mut limits = Vec::new();
        for of_series in origins.chunk_by(|a, b| a.series == b.series) {
            let selected = &self.series[of_series[0].series];
            let mut bounds = self.encoding.bounds.clone();
            let mut covered_rows = 0;
            for origin in of_series {
                if !self.is_training && !bounds.is_empty() {
                    for row in selected
                        .series
                        .rows()
                        .take(origin.row + 1)
                        .skip(covered_rows)
                    {
                        for (column, &position) in bounds.iter_mut().zip(&selected.positions) {
                            column.cover(row[position]);
                        }
                    }
                    covered_rows = origin.row + 1;
                }
                let columns = bounds.iter().zip(&self.encoding.scaler);
                limits.push(
                    columns
                        .map(|(bounds, scaling)| bounds.limits(*scaling))
                        .collect(),
                );
            }
        }
        limits
    }

    fn feedback_sample<'b>(&'b self, ranks: &'b Ranks) -> Sample<'b> {
        Sample {
            series: &self.series,
            width: self.encoding.widths().feedback,
            ranks,
        }
    }

    /// The standard deviation of each feedback column, or 1 where it is constant.
    pub(crate) fn feedback_deviations(&self, ranks: &Ranks) -> Result<Vec<f64>> {
        let scalings = self
            .feedback_sample(ranks)
            .scalings(ScalerKind::Standard, false)?;
        Ok(scalings.iter().map(|scaling| scaling.scale).collect())
    }

    /// Whether most feedback columns have left their earlier range for long.
    pub(crate) fn has_trend(&self, ranks: &Ranks) -> Result<bool> {
        let sample = self.feedback_sample(ranks);
        Ok(2 * sample.trending_columns()? > sample.width)
    }
}

impl Feed for Rows<'_> {
    fn lengths(&self) -> Vec<usize> {
        self.series.iter().map(|one| self.steps_of(one)).collect()
    }

    #[inline]
    fn write(&self, place: Place, slots: &mut [f64], stride: usize) {
        let selected = &self.series[place.series];
        if let Some(values) = selected.filled_row(place.row) {
            let feedback = &selected.positions[..self.encoding.widths().feedback];
            write_scaled(values, feedback, &self.encoding.scaler, slots, stride);
        }
        self.write_drivers(place, slots, stride);
    }
}

/// Some points of a field, which all have one scaling.
struct Points<'a> {
    selected: Selected<'a>,
    scaling: Scaling,
}

impl Feed for Points<'_> {
    fn lengths(&self) -> Vec<usize> {
        vec![self.selected.series.len()]
    }

    fn write(&self, place: Place, slots: &mut [f64], stride: usize) {
        let Some(row) = self.selected.row(place.row) else {
            return;
        };
        for (slot, &position) in slots
            .iter_mut()
            .step_by(stride)
            .zip(&self.selected.positions)
        {
            *slot = self.scaling.apply(row[position]);
        }
    }
}
