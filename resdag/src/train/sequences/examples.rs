//! The regression from the features of whole sequences to their targets.
//!
//! The penalty is chosen on a sample. While the sequences are fewer than the features, all are held
//! and solved in the dual form. Beyond that they are streamed into an accumulator, so memory stops
//! growing.

use resdag_core::Engine;
use resdag_core::nalgebra::{DMatrix, DVector, RowDVector};
use resdag_core::readout::{Accumulator, Readout, RowProducts, Solver, Spectrum};

use super::{balance, centre, sample, scale_columns};
use crate::base::{Error, Result};
use crate::data::{Scaling, SequenceTargets};
use crate::graph::{Graph, ReadoutNode};
use crate::plan::Trainer;
use crate::run::WholeSequences;
use crate::train::Context;
use crate::train::penalty::{
    self, HeldOut, PenaltyGrid, PenaltySearch, Score, UNVALIDATED_PENALTY,
};
use crate::train::pipeline::{self, Examples, Regression, Size, Solution};

/// The most sequences that penalties are compared on, and that calibrate a classifier.
const MOST_SAMPLED: usize = 1_000;
/// The most sequences that the kinds of a bank's features are weighed on.
const MOST_WEIGHED: usize = 400;
/// Of streamed sequences, at most one in this many is kept back to calibrate on.
const TESTED_SPACING: usize = 5;
/// The sequences that go into an accumulator at a time.
const BLOCK: usize = 512;

/// The features of some sequences, held in memory.
struct Held {
    sequences: Vec<usize>,
    /// A row for each sequence, less `means`.
    features: DMatrix<f64>,
    means: RowDVector<f64>,
    /// The products of those rows, once something has needed them.
    products: Option<RowProducts>,
}

/// The scaled outputs for some sequences, from readouts that were not fitted to them.
#[derive(Default)]
pub(super) struct Tested {
    pub sequences: Vec<usize>,
    pub outputs: DMatrix<f64>,
}

pub(super) struct SequenceExamples<'a> {
    sequences: WholeSequences<'a>,
    count: usize,
    targets: SequenceTargets<'a>,
    scaler: &'a [Scaling],
    /// The factor for each feature.
    gains: DVector<f64>,
    grid: PenaltyGrid,
    has_intercept: bool,
    /// A sample, until the solution takes it.
    held: Option<Held>,
    /// Solving fills this in for a classifier.
    pub tested: Tested,
    engine: &'a Engine,
}

impl<'a> SequenceExamples<'a> {
    /// Runs the graph over a sample of the context's series.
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
        let mut examples = Self {
            gains: DVector::repeat(cell.output_width(), 1.0),
            sequences: WholeSequences::new(graph, cell, context.encoding, context.data.series)?,
            count: context.data.series.len(),
            targets,
            scaler: context.encoding.output_scaler(),
            grid: PenaltyGrid::LeaveOneOut,
            has_intercept: readout.plan.has_intercept,
            held: None,
            tested: Tested::default(),
            engine: context.engine,
        };
        let mut held = examples.hold(sample::for_comparing(targets, MOST_SAMPLED))?;
        if let Some(bank) = graph.bank() {
            examples.balance(&mut held, &bank.kinds())?;
        }
        examples.held = Some(held);
        Ok(examples)
    }

    /// Settles the factors of a bank's features on the held sample, and applies them to it.
    fn balance(&mut self, held: &mut Held, kinds: &[balance::Kind]) -> Result<()> {
        let equalising = balance::equalise(&mut held.features, kinds);
        let weighed = sample::for_comparing(self.targets, MOST_WEIGHED);
        let is_weighed = |&row: &usize| weighed.contains(&held.sequences[row]);
        let rows = Vec::from_iter((0..held.sequences.len()).filter(is_weighed));
        let weighed = Vec::from_iter(rows.iter().map(|&row| held.sequences[row]));
        let mut targets = self.varying_targets(&weighed);
        centre(&mut targets);
        let gains = if weighed == held.sequences && self.has_intercept {
            let weighing = balance::weigh(&held.features, kinds, &targets, self.engine)?;
            held.products = Some(weighing.products);
            weighing.gains
        } else {
            let mut features = held.features.select_rows(&rows);
            centre(&mut features);
            balance::weigh(&features, kinds, &targets, self.engine)?.gains
        };
        scale_columns(&mut held.features, &gains);
        self.gains = gains.component_mul(&equalising);
        held.means.component_mul_assign(&self.gains.transpose());
        self.grid = PenaltyGrid::Bank;
        Ok(())
    }

    /// The scaled targets of a sample, without the classes that it lacks.
    fn varying_targets(&self, chosen: &[usize]) -> DMatrix<f64> {
        let targets = self.targets.scaled(chosen, self.scaler);
        let is_present = |&column: &usize| column == 0 || targets.column(column).amax() > 0.0;
        targets.select_columns(&Vec::from_iter((0..targets.ncols()).filter(is_present)))
    }

    fn features_of(&self, chosen: &[usize]) -> Result<DMatrix<f64>> {
        let mut features = self.sequences.rows_of(chosen, self.engine)?;
        scale_columns(&mut features, &self.gains);
        Ok(features)
    }

    /// Centres the columns if there is an intercept, and returns what was taken from each.
    fn remove_means(&self, matrix: &mut DMatrix<f64>) -> RowDVector<f64> {
        match self.has_intercept {
            true => centre(matrix),
            false => RowDVector::zeros(matrix.ncols()),
        }
    }

    fn hold(&self, chosen: impl IntoIterator<Item = usize>) -> Result<Held> {
        let sequences = self.sequences.in_running_order(chosen);
        let mut features = self.features_of(&sequences)?;
        Ok(Held {
            means: self.remove_means(&mut features),
            sequences,
            features,
            products: None,
        })
    }

    fn take_products(&self, held: &mut Held) -> Result<RowProducts> {
        let all = 0..self.gains.len();
        match held.products.take() {
            Some(products) => Ok(products),
            None => Ok(RowProducts::new(
                &held.features,
                &[all],
                self.has_intercept,
                self.engine,
            )?),
        }
    }

    /// Finds the best penalty by each sampled sequence's error when the readout is fitted to the
    /// rest of the sample. With `only`, just that penalty is tried.
    pub(super) fn leave_one_out(&mut self, only: Option<f64>) -> Result<Option<PenaltySearch>> {
        let Some(mut held) = self.held.take() else {
            return Ok(None);
        };
        let spectrum = if held.features.nrows() < held.features.ncols() {
            let products = self.take_products(&mut held)?;
            Spectrum::of_products(held.products.insert(products), self.engine)?
        } else {
            Spectrum::of_features(&held.features, self.has_intercept, self.engine)?
        };
        let mut targets = self.varying_targets(&held.sequences);
        self.remove_means(&mut targets);
        self.held = Some(held);
        let penalties = only.map_or(self.grid, PenaltyGrid::Only).penalties();
        let errors = spectrum.leave_one_out(&targets, &penalties, self.engine)?;
        let score = |(ridge, error)| Score {
            evidence: None,
            ridge,
            error,
            misses: Vec::new(),
        };
        let scores = penalties.into_iter().zip(errors).map(score).collect();
        let held_out = HeldOut::Sequences {
            count: targets.nrows(),
            is_sample: targets.nrows() < self.count,
        };
        penalty::choose(scores, held_out).map(Some)
    }

    /// The sequences to calibrate on, of which a model of numbers needs none.
    fn to_test(&self, spacing: usize) -> Vec<usize> {
        match self.targets {
            SequenceTargets::Values(_) => Vec::new(),
            SequenceTargets::Classes(..) => {
                sample::for_testing(self.targets, MOST_SAMPLED, spacing)
            }
        }
    }

    /// The solution in the dual form, unless rounding would spoil it.
    fn solve_dual(&mut self, alpha: f64) -> Result<Option<Solution>> {
        let mut held = match self
            .held
            .take()
            .filter(|held| held.sequences.len() == self.count)
        {
            Some(all) => all,
            None => self.hold(0..self.count)?,
        };
        let mut is_tested = vec![false; self.count];
        self.to_test(1)
            .into_iter()
            .for_each(|sequence| is_tested[sequence] = true);
        let left_out =
            Vec::from_iter((0..self.count).filter(|&row| is_tested[held.sequences[row]]));
        let mut targets = self.targets.scaled(&held.sequences, self.scaler);
        let truths = targets.select_rows(&left_out);
        let target_means = self.remove_means(&mut targets);
        let solution =
            match self
                .take_products(&mut held)?
                .solve(alpha, &targets, &left_out, self.engine)
            {
                Err(resdag_core::Error::IllConditioned { .. }) => return Ok(None),
                solution => solution?,
            };
        let coefficients = solution.coefficients(&held.features, self.engine)?;
        self.tested = Tested {
            sequences: left_out.iter().map(|&row| held.sequences[row]).collect(),
            outputs: truths - solution.misses,
        };
        let intercept = (target_means - held.means * &coefficients).transpose();
        let readout = Readout {
            coefficients,
            intercept,
        };
        Ok(Some(Solution::unsolved(readout, self.count)))
    }

    fn empty_accumulator(&self, solver: Solver) -> Result<Accumulator> {
        let Size {
            features, outputs, ..
        } = self.size();
        Ok(Accumulator::new(
            solver,
            features,
            outputs,
            self.has_intercept,
            self.engine,
        )?)
    }

    fn add_to(
        &self,
        accumulator: &mut Accumulator,
        chosen: impl IntoIterator<Item = usize>,
    ) -> Result<()> {
        for block in self.sequences.in_running_order(chosen).chunks(BLOCK) {
            let features = self.features_of(block)?;
            let targets = self.targets.scaled(block, self.scaler);
            let added = accumulator.add_pairs(features.as_view(), targets.as_view(), self.engine);
            added.map_err(Error::from_run)?;
        }
        Ok(())
    }

    /// A summary of all the sequences. Those to calibrate on go in last, after a readout of the
    /// others has been tested on them.
    fn stream(&mut self, alpha: f64) -> Result<Accumulator> {
        self.held = None;
        let mut sequences = self.to_test(TESTED_SPACING);
        sequences.sort_unstable();
        let others = (0..self.count).filter(|index| sequences.binary_search(index).is_err());
        let mut accumulator = self.empty_accumulator(Solver::for_alpha(alpha))?;
        self.add_to(&mut accumulator, others)?;
        if !sequences.is_empty()
            && let Some(readout) = accumulator
                .solve_each(&[alpha], self.engine)?
                .pop()
                .flatten()
        {
            let sequences = self.sequences.in_running_order(sequences.iter().copied());
            let mut outputs = self.features_of(&sequences)? * readout.coefficients;
            outputs
                .row_iter_mut()
                .for_each(|mut row| row += readout.intercept.transpose());
            self.tested = Tested { sequences, outputs };
        }
        self.add_to(&mut accumulator, sequences)?;
        Ok(accumulator)
    }
}

impl Regression for SequenceExamples<'_> {
    fn size(&self) -> Size {
        Size {
            rows: self.count,
            features: self.gains.len(),
            outputs: self.scaler.len(),
        }
    }

    fn accumulate(&self, solver: Solver) -> Result<Accumulator> {
        let mut accumulator = self.empty_accumulator(solver)?;
        self.add_to(&mut accumulator, 0..self.count)?;
        Ok(accumulator)
    }

    fn engine(&self) -> &Engine {
        self.engine
    }
}

impl Examples for SequenceExamples<'_> {
    fn search_penalty(&mut self, _: &Graph) -> Result<Option<PenaltySearch>> {
        self.leave_one_out(None)
    }

    fn solve(&mut self, _: &Graph, _: ReadoutNode<'_>, trainer: Trainer) -> Result<Solution> {
        let alpha = trainer.fixed_penalty().unwrap_or(UNVALIDATED_PENALTY);
        let is_few = self.count <= self.gains.len().max(MOST_SAMPLED);
        let mut solution = match is_few
            .then(|| self.solve_dual(alpha))
            .transpose()?
            .flatten()
        {
            Some(solution) => solution,
            None => {
                let summary = self.stream(alpha)?;
                pipeline::solve(trainer, self, Some(summary))?
            }
        };
        for mut weights in solution.readout.coefficients.column_iter_mut() {
            weights.component_mul_assign(&self.gains);
        }
        Ok(solution)
    }
}
