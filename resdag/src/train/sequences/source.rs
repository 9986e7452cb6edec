//! The features and the targets of any of the training sequences, made when they are asked for.

use resdag_core::Engine;
use resdag_core::nalgebra::{DMatrix, DVector, RowDVector};
use resdag_core::readout::{Accumulator, RowProducts, Solver};

use super::{centre, scale_columns};
use crate::base::{Error, Result};
use crate::data::{Scaling, SequenceTargets, Span};
use crate::graph::Graph;
use crate::run::WholeSequences;
use crate::train::Context;
use crate::train::pipeline::{Regression, Size};

/// The sequences that go into an accumulator at a time.
const BLOCK: usize = 512;

pub(super) struct Source<'a> {
    sequences: WholeSequences<'a>,
    pub count: usize,
    pub targets: SequenceTargets<'a>,
    scaler: &'a [Scaling],
    /// The factor for each feature.
    pub gains: DVector<f64>,
    pub has_intercept: bool,
    pub engine: &'a Engine,
}

/// The features of some sequences, held in memory.
pub(super) struct Held {
    pub sequences: Vec<usize>,
    /// A row for each sequence, less `means`.
    pub features: DMatrix<f64>,
    pub means: RowDVector<f64>,
    /// The products of those rows, if they are already known.
    pub products: Option<RowProducts>,
}

impl Held {
    /// The least of each feature and then the most of each, with some room for unseen sequences.
    pub(super) fn limits(&self) -> Vec<f64> {
        const ROOM: f64 = 0.25;
        let of_feature = |(column, mean): (&[f64], &f64)| {
            let span = column.iter().copied().fold(Span::EMPTY, Span::with);
            let room = ROOM * (span.high - span.low);
            (mean + span.low - room, mean + span.high + room)
        };
        let columns = self.features.as_slice().chunks_exact(self.sequences.len());
        let (least, most): (Vec<f64>, Vec<f64>) = columns.zip(&self.means).map(of_feature).unzip();
        [least, most].concat()
    }
}

impl<'a> Source<'a> {
    pub(super) fn new(
        graph: &'a Graph,
        targets: SequenceTargets<'a>,
        context: Context<'a>,
    ) -> Result<Self> {
        // Wiring appends a node to a readout that lacks some of the columns, so the last node has
        // them all.
        let readout = match Vec::from_iter(graph.readouts())[..] {
            [only] if only.index + 1 == graph.nodes().len() => only,
            _ => {
                let cure = "end it in its only readout, of all columns";
                return Err(Error::invalid("the graph", "not one for sequences", cure));
            }
        };
        let cell = graph.cell_for(&readout.node.spec.inputs)?;
        Ok(Self {
            gains: DVector::repeat(cell.output_width(), 1.0),
            sequences: WholeSequences::new(graph, cell, context.encoding, context.data.series)?,
            count: context.data.series.len(),
            targets,
            scaler: context.encoding.output_scaler(),
            has_intercept: readout.plan.has_intercept,
            engine: context.engine,
        })
    }

    pub(super) fn targets_of(&self, chosen: &[usize]) -> DMatrix<f64> {
        self.targets.scaled(chosen, self.scaler)
    }

    /// The targets of a sample, without the classes that it lacks.
    pub(super) fn varying_targets(&self, chosen: &[usize]) -> DMatrix<f64> {
        let targets = self.targets_of(chosen);
        let is_present = |&column: &usize| column == 0 || targets.column(column).amax() > 0.0;
        targets.select_columns(&Vec::from_iter((0..targets.ncols()).filter(is_present)))
    }

    fn features_of(&self, chosen: &[usize]) -> Result<DMatrix<f64>> {
        let mut features = self.sequences.rows_of(chosen, self.engine)?;
        scale_columns(&mut features, &self.gains);
        Ok(features)
    }

    /// Centres the columns if there is an intercept, and returns what was taken from each.
    pub(super) fn remove_means(&self, matrix: &mut DMatrix<f64>) -> RowDVector<f64> {
        match self.has_intercept {
            true => centre(matrix),
            false => RowDVector::zeros(matrix.ncols()),
        }
    }

    pub(super) fn hold(&self, chosen: impl IntoIterator<Item = usize>) -> Result<Held> {
        let sequences = self.sequences.in_running_order(chosen);
        let mut features = self.features_of(&sequences)?;
        Ok(Held {
            means: self.remove_means(&mut features),
            sequences,
            features,
            products: None,
        })
    }

    pub(super) fn products_of(&self, held: &Held) -> Result<RowProducts> {
        let all = 0..self.gains.len();
        Ok(RowProducts::new(
            &held.features,
            &[all],
            self.has_intercept,
            self.engine,
        )?)
    }

    pub(super) fn summary_of(
        &self,
        solver: Solver,
        chosen: impl IntoIterator<Item = usize>,
    ) -> Result<Accumulator> {
        let Size {
            features, outputs, ..
        } = self.size();
        let mut summary =
            Accumulator::new(solver, features, outputs, self.has_intercept, self.engine)?;
        self.add_to(&mut summary, chosen)?;
        Ok(summary)
    }

    pub(super) fn add_to(
        &self,
        summary: &mut Accumulator,
        chosen: impl IntoIterator<Item = usize>,
    ) -> Result<()> {
        for block in self.sequences.in_running_order(chosen).chunks(BLOCK) {
            let features = self.features_of(block)?;
            let targets = self.targets_of(block);
            let added = summary.add_pairs(features.as_view(), targets.as_view(), self.engine);
            added.map_err(Error::from_run)?;
        }
        Ok(())
    }
}

impl Regression for Source<'_> {
    fn size(&self) -> Size {
        Size {
            rows: self.count,
            features: self.gains.len(),
            outputs: self.scaler.len(),
        }
    }

    fn accumulate(&self, solver: Solver) -> Result<Accumulator> {
        self.summary_of(solver, 0..self.count)
    }

    fn engine(&self) -> &Engine {
        self.engine
    }
}
