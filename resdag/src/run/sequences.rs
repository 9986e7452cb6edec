//! One output for each whole series.

use std::sync::Arc;

use resdag_core::bank::{Bank, Sequences};
use resdag_core::nalgebra::DMatrix;
use resdag_core::sweep::{Feed, Observer, Place, Sweep};
use resdag_core::{Cell, Engine, Runner};

use crate::base::{Error, Result, Series, label_among};
use crate::data::{Encoding, Rows, Trimmed};
use crate::graph::Graph;

/// A batch of sequences is a multiple of this, which fills the lanes of a step.
const LEAST_BATCH: usize = 16;

struct LastOutput {
    series: usize,
    values: Vec<f64>,
}

/// Watches a sweep for the last step of each series.
struct Ends<'a> {
    lengths: &'a [usize],
    outputs: Vec<LastOutput>,
}

impl Observer for Ends<'_> {
    fn observe(
        &mut self,
        runner: &Runner<f64>,
        places: &[Option<Place>],
        _: &Engine,
    ) -> resdag_core::Result<()> {
        for (lane, place) in places.iter().enumerate() {
            if let Some(place) = place.filter(|place| place.row + 1 == self.lengths[place.series]) {
                let output = runner.output()[lane..].iter().step_by(places.len());
                self.outputs.push(LastOutput {
                    series: place.series,
                    values: output.copied().collect(),
                });
            }
        }
        Ok(())
    }
}

/// Some of the series of a feed.
struct Chosen<'a> {
    rows: &'a Rows<'a>,
    series: &'a [usize],
    lengths: Vec<usize>,
}

impl Feed for Chosen<'_> {
    fn lengths(&self) -> Vec<usize> {
        self.lengths.clone()
    }

    fn write(&self, place: Place, slots: &mut [f64], stride: usize) {
        let series = self.series[place.series];
        self.rows.write(Place { series, ..place }, slots, stride);
    }
}

/// The output of `cell` after the last row of each series, as a row for each.
fn last_outputs(
    cell: &Arc<dyn Cell<f64>>,
    feed: &Chosen<'_>,
    engine: &Engine,
) -> resdag_core::Result<DMatrix<f64>> {
    let watch = || {
        Ok(Ends {
            lengths: &feed.lengths,
            outputs: Vec::new(),
        })
    };
    let observers = Sweep::new(cell.clone(), feed, engine.threads(), engine).observe(watch)?;
    let mut outputs = DMatrix::zeros(feed.series.len(), cell.output_width());
    for last in observers.into_iter().flat_map(|ends| ends.outputs) {
        outputs.row_mut(last.series).copy_from_slice(&last.values);
    }
    resdag_core::Error::check_finite("", &outputs)?;
    Ok(outputs)
}

/// Checked series, and what turns each into one row of numbers.
pub(crate) struct WholeSequences<'a> {
    summary: Summary<'a>,
    lengths: Vec<usize>,
}

enum Summary<'a> {
    Pooled(&'a dyn Bank, Trimmed<'a>),
    LastOutput(Arc<dyn Cell<f64>>, Rows<'a>),
}

impl<'a> WholeSequences<'a> {
    /// A series becomes the features of the graph's bank, or without one, the last output of `cell`.
    pub(crate) fn new(
        graph: &'a Graph,
        cell: Arc<dyn Cell<f64>>,
        encoding: &'a Encoding,
        series: &'a [Series],
    ) -> Result<Self> {
        if let Some(bank) = graph.bank() {
            let trimmed = encoding.trimmed(series)?;
            return Ok(Self {
                lengths: (0..series.len()).map(|index| trimmed.rows(index)).collect(),
                summary: Summary::Pooled(bank, trimmed),
            });
        }
        let rows = encoding.steppable_rows(series)?;
        let lengths = rows.lengths();
        if let Some(empty) = lengths.iter().position(|&length| length == 0) {
            return Err(Error::TooShort {
                series: label_among(series, empty),
                rows: series[empty].len(),
                needed: encoding.driver_lead + 1,
                purpose: "an output".into(),
            });
        }
        let summary = Summary::LastOutput(cell, rows);
        Ok(Self { summary, lengths })
    }

    /// These series in the order in which they run fastest, which is by length.
    pub(crate) fn in_running_order(&self, chosen: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut chosen = Vec::from_iter(chosen);
        chosen.sort_by_key(|&series| std::cmp::Reverse(self.lengths[series]));
        chosen
    }

    /// A row for each of the chosen series.
    pub(crate) fn rows_of(&self, chosen: &[usize], engine: &Engine) -> Result<DMatrix<f64>> {
        let rows = match &self.summary {
            Summary::Pooled(bank, sequences) => bank.features(sequences, chosen, engine),
            Summary::LastOutput(cell, rows) => {
                let feed = Chosen {
                    rows,
                    series: chosen,
                    lengths: chosen.iter().map(|&series| self.lengths[series]).collect(),
                };
                last_outputs(cell, &feed, engine)
            }
        };
        rows.map_err(Error::from_run)
    }
}

/// What `reduce` makes of the graph's output for each whole series, in the data's units. `cell` is
/// the whole graph.
pub(crate) fn sequence_outputs<R: Send>(
    graph: &Graph,
    cell: &Arc<dyn Cell<f64>>,
    encoding: &Encoding,
    series: &[Series],
    reduce: impl Fn(&[f64]) -> R + Sync,
) -> Result<Vec<R>> {
    let engine = graph.engine();
    let sequences = WholeSequences::new(graph, cell.clone(), encoding, series)?;
    let of_batch = |batch: &[usize], engine: &Engine| -> Result<Vec<(usize, R)>> {
        let mut outputs = sequences.rows_of(batch, engine)?;
        if graph.bank().is_some() {
            outputs = graph.read_out(&outputs);
        }
        let decoded = encoding.decode(outputs.transpose().data.into())?;
        Ok(batch
            .iter()
            .copied()
            .zip(decoded.rows().map(&reduce))
            .collect())
    };
    let order = sequences.in_running_order(0..series.len());
    // Each thread gets several batches, so that all end at about the same time.
    let share = order.len().div_ceil(4 * engine.threads());
    let size = share
        .next_multiple_of(LEAST_BATCH)
        .clamp(LEAST_BATCH, 4 * LEAST_BATCH);
    let mut all = Vec::new();
    for batch in engine.map(order.chunks(size).collect(), of_batch) {
        all.extend(batch?);
    }
    all.sort_by_key(|(series, _)| *series);
    Ok(all.into_iter().map(|(_, reduced)| reduced).collect())
}
