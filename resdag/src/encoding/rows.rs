use resdag_core::sweep::{Feed, Place};

use super::{Encoding, Source};
use crate::bounds::Bounds;
use crate::scaler::Scaling;
use crate::{Error, Result, Series};

/// The steps soon after a gap are left out of a fit only while this share of the others remains.
const LEAST_KEPT: f64 = 0.6;

/// Checked series, scaled as they are read.
pub(crate) struct Rows<'a> {
    encoding: &'a Encoding,
    sources: Vec<Source<'a>>,
    /// The drivers after the last row.
    future: Option<Source<'a>>,
    /// The last rows of each series that a sweep does not take.
    left_off: usize,
    /// Then the bounds already cover them.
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

impl<'a> Rows<'a> {
    pub(super) fn new(encoding: &'a Encoding, sources: Vec<Source<'a>>, is_training: bool) -> Self {
        Self {
            encoding,
            sources,
            future: None,
            left_off: 0,
            is_training,
        }
    }

    /// Each patch of each of these complete series as a series of its own, given the columns that it reads.
    pub(crate) fn of_patches<'b>(
        &'b self,
        encoding: &'b Encoding,
        patches: impl Iterator<Item = Vec<usize>> + Clone,
    ) -> Rows<'b> {
        let of_source =
            |source: &'b Source<'a>| patches.clone().map(move |columns| source.part(&columns));
        Rows::new(
            encoding,
            self.sources.iter().flat_map(of_source).collect(),
            true,
        )
    }

    /// Some columns of one complete series of a field.
    pub(crate) fn of_columns(&self, series: usize, columns: &[usize]) -> impl Feed {
        Points(self.sources[series].part(columns), self.encoding.scaler[0])
    }

    /// Whether any value is missing.
    pub(crate) fn has_gaps(&self) -> bool {
        self.sources.iter().any(|source| source.has_gaps)
    }

    /// The name of the column with the fewest values.
    pub(crate) fn sparsest_column(&self) -> String {
        let count = |column: &usize| {
            self.sources
                .iter()
                .map(|source| source.known_count(*column))
                .sum::<usize>()
        };
        let first = &self.sources[0];
        first.name(first.positions[(0..first.positions.len()).min_by_key(count).unwrap_or(0)])
    }

    /// For each series, whether each step may be fitted or scored: it is past the washout, and neither its input nor
    /// its truth is missing. The `memory` steps after a missing input are left out too, if the data can spare them.
    pub(crate) fn usable_steps(&self, washout: usize, memory: usize) -> Vec<Vec<bool>> {
        let (encoding, [feedback, _], inputs) = (
            self.encoding,
            self.encoding.widths(),
            self.encoding.input_width(),
        );
        let steps_since_gap = |(source, length): (&Source<'_>, usize)| {
            let mut since = usize::MAX;
            let of_step = |row: usize| {
                let misses = |row, columns| source.has_gaps && source.misses(row, columns);
                let misses_input = misses(row, 0..feedback)
                    || misses(row + encoding.driver_lead, feedback..inputs);
                since = if misses_input {
                    0
                } else {
                    since.saturating_add(1)
                };
                let (row_of_truth, truth) = if encoding.is_open_loop() {
                    (row, inputs..source.positions.len())
                } else {
                    (row + 1, 0..feedback)
                };
                if row < washout || misses(row_of_truth, truth) {
                    0
                } else {
                    since
                }
            };
            Vec::from_iter((0..length).map(of_step))
        };
        let since: Vec<Vec<usize>> = self
            .sources
            .iter()
            .zip(self.lengths())
            .map(steps_since_gap)
            .collect();
        let kept = |memory: usize| {
            since
                .iter()
                .flatten()
                .filter(|&&since| since > memory)
                .count() as f64
        };
        let (least, mut halvings) = (
            LEAST_KEPT * kept(0),
            std::iter::successors(Some(memory), |memory| Some(memory / 2)),
        );
        let memory = halvings.find(|&memory| kept(memory) >= least).unwrap_or(0);
        since
            .iter()
            .map(|since| since.iter().map(|&since| since > memory).collect())
            .collect()
    }

    /// Continues the drivers with the first `needed` rows of `future`.
    pub(crate) fn with_future(
        mut self,
        future: &'a Series,
        needed: usize,
        purpose: String,
    ) -> Result<Self> {
        let (label, columns) = (
            future.label_or("the table of future drivers"),
            &self.encoding.columns,
        );
        self.future = Some(Source::complete(future, &label, columns, needed)?);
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

    /// Makes a sweep stop this many rows before the end of each series.
    pub(crate) fn leaving_off(mut self, rows: usize) -> Self {
        self.left_off = rows;
        self
    }

    pub(crate) fn encoding(&self) -> &Encoding {
        self.encoding
    }

    /// Writes the drivers that the step at `place` sees, which may lie in the future. Past all rows it writes nothing.
    #[inline]
    pub(crate) fn write_drivers(&self, place: Place, slots: &mut [f64], stride: usize) {
        let (source, row) = (
            &self.sources[place.series],
            place.row + self.encoding.driver_lead,
        );
        let [feedback, drivers] = self.encoding.widths();
        if drivers == 0 {
            return;
        }
        let (scaler, slots) = (
            &self.encoding.scaler[feedback..][..drivers],
            &mut slots[feedback * stride..],
        );
        if let Some(values) = source.filled_row(row) {
            write_scaled(values, &source.positions[feedback..], scaler, slots, stride);
        } else if let Some(future) = &self.future
            && let Some(values) = future.row(row - source.series.len())
        {
            write_scaled(values, &future.positions, scaler, slots, stride);
        }
    }

    /// Writes what the step at `place` should output: this row's targets, or else the next row's feedback, with NaN
    /// for what is missing. Returns whether there is such a row.
    #[inline]
    pub(crate) fn write_truth(&self, place: Place, slots: &mut [f64], stride: usize) -> bool {
        let source = &self.sources[place.series];
        let (row, first) = if self.encoding.is_open_loop() {
            (place.row, self.encoding.input_width())
        } else {
            (place.row + 1, 0)
        };
        let write = |values| {
            write_scaled(
                values,
                &source.positions[first..],
                self.encoding.output_scaler(),
                slots,
                stride,
            )
        };
        source.row(row).map(write).is_some()
    }

    /// For each of the rising `origins`, the least and the most for each scaled column of a forecast from it; nothing
    /// if it is not bounded.
    pub(crate) fn limits_after(&self, origins: &[Place]) -> Vec<Vec<[f64; 2]>> {
        let mut limits = Vec::new();
        for origins in origins.chunk_by(|a, b| a.series == b.series) {
            let Source {
                series, positions, ..
            } = &self.sources[origins[0].series];
            let (mut bounds, mut seen) = (self.encoding.bounds.clone(), 0);
            for origin in origins {
                let end = if self.is_training || bounds.is_empty() {
                    0
                } else {
                    origin.row + 1
                };
                for row in series
                    .rows()
                    .take(end)
                    .skip(std::mem::replace(&mut seen, end))
                {
                    bounds
                        .iter_mut()
                        .zip(positions)
                        .for_each(|(bounds, &position)| bounds.cover(row[position]));
                }
                let scaled = |(bounds, scaling): (&Bounds, &Scaling)| {
                    bounds.limits().map(|limit| scaling.apply(limit))
                };
                limits.push(
                    bounds
                        .iter()
                        .zip(&self.encoding.scaler)
                        .map(scaled)
                        .collect(),
                );
            }
        }
        limits
    }

    /// The standard deviation of each feedback column, or 1 where it is constant.
    pub(crate) fn feedback_spreads(&self, ranks: &resdag_core::Ranks) -> Result<Vec<f64>> {
        let scalings = super::statistics::scalings(
            crate::ScalerKind::Standard,
            &self.sources,
            self.encoding.widths()[0],
            false,
            ranks,
        )?;
        Ok(scalings.iter().map(|scaling| scaling.scale).collect())
    }
}

struct Points<'a>(Source<'a>, Scaling);

impl Feed for Points<'_> {
    fn lengths(&self) -> Vec<usize> {
        vec![self.0.series.len()]
    }

    fn write(&self, place: Place, slots: &mut [f64], stride: usize) {
        let values = self
            .0
            .row(place.row)
            .into_iter()
            .flat_map(|row| self.0.positions.iter().map(|&position| row[position]));
        slots
            .iter_mut()
            .step_by(stride)
            .zip(values)
            .for_each(|(slot, value)| *slot = self.1.apply(value));
    }
}

impl Feed for Rows<'_> {
    fn lengths(&self) -> Vec<usize> {
        self.sources
            .iter()
            .map(|source| source.series.len().saturating_sub(self.left_off))
            .collect()
    }

    #[inline]
    fn write(&self, place: Place, slots: &mut [f64], stride: usize) {
        let (source, feedback) = (
            &self.sources[place.series],
            self.encoding.columns.feedback.len(),
        );
        if let Some(values) = source.filled_row(place.row) {
            write_scaled(
                values,
                &source.positions[..feedback],
                &self.encoding.scaler,
                slots,
                stride,
            );
        }
        self.write_drivers(place, slots, stride);
    }
}
