//! The choice of the penalty for whole sequences, first on a sample and then on all of them.

use resdag_core::nalgebra::DMatrix;
use resdag_core::readout::{RowProducts, Solver, Spectrum};

use super::source::{Held, Source};
use super::whole::{Test, Whole};
use super::{balance, centre, sample, scale_columns};
use crate::base::Result;
use crate::data::SequenceTargets;
use crate::graph::{Graph, ReadoutNode};
use crate::plan::Trainer;
use crate::train::Context;
use crate::train::penalty::{
    self, HeldOut, PenaltyGrid, PenaltySearch, Score, UNVALIDATED_PENALTY,
};
use crate::train::pipeline::{Examples, Solution};

/// The most sequences in the sample.
const MOST_SAMPLED: usize = 1_000;
/// The most of those that a bank's weights and penalty are chosen on. Each trial costs their cube.
const MOST_WEIGHED: usize = 500;
/// The factor between the penalties that are tried on all the sequences.
const PENALTY_STEP: f64 = 4.0;
const MOST_PENALTY_STEPS: usize = 6;

/// The sequences that a bank's features were weighed on.
struct Weighed {
    products: RowProducts,
    /// Centred, as the features were.
    targets: DMatrix<f64>,
}

pub(super) struct SequenceExamples<'a> {
    source: Source<'a>,
    /// The sample, until all the sequences take its place.
    sample: Option<Held>,
    weighed: Option<Weighed>,
    whole: Option<Whole>,
    /// For a bank, the limits of its features that the sample suggests.
    pub limits: Option<Vec<f64>>,
    /// The test of the best penalty so far.
    pub test: Option<Test>,
}

/// Settles the factors of a bank's features on a sample, and applies them to it.
fn balance(source: &mut Source<'_>, held: &mut Held, kinds: &[balance::Kind]) -> Result<Weighed> {
    let equalising = balance::equalise(&mut held.features, kinds);
    let weighed = sample::for_comparing(source.targets, MOST_WEIGHED);
    let is_weighed = |&row: &usize| weighed.contains(&held.sequences[row]);
    let rows = Vec::from_iter((0..held.sequences.len()).filter(is_weighed));
    let weighed = Vec::from_iter(rows.iter().map(|&row| held.sequences[row]));
    let mut targets = source.varying_targets(&weighed);
    centre(&mut targets);
    let weighing = if weighed == held.sequences && source.has_intercept {
        let weighing = balance::weigh(&held.features, kinds, &targets, source.engine)?;
        held.products = Some(weighing.products.clone());
        weighing
    } else {
        let mut features = held.features.select_rows(&rows);
        centre(&mut features);
        balance::weigh(&features, kinds, &targets, source.engine)?
    };
    scale_columns(&mut held.features, &weighing.gains);
    source.gains = weighing.gains.component_mul(&equalising);
    held.means.component_mul_assign(&source.gains.transpose());
    let products = weighing.products;
    Ok(Weighed { products, targets })
}

fn score(ridge: f64, error: f64) -> Score {
    Score {
        evidence: None,
        ridge,
        error,
        misses: Vec::new(),
    }
}

impl<'a> SequenceExamples<'a> {
    /// Runs the graph over a sample of the context's series.
    pub(super) fn new(
        graph: &'a Graph,
        targets: SequenceTargets<'a>,
        context: Context<'a>,
    ) -> Result<Self> {
        let mut source = Source::new(graph, targets, context)?;
        let mut held = source.hold(sample::for_comparing(targets, MOST_SAMPLED))?;
        let limits = graph.bank().map(|_| held.limits());
        let weighed = graph
            .bank()
            .map(|bank| balance(&mut source, &mut held, &bank.kinds()));
        Ok(Self {
            weighed: weighed.transpose()?,
            source,
            sample: Some(held),
            limits,
            whole: None,
            test: None,
        })
    }

    /// Finds the best penalty by each sampled sequence's error when the readout is fitted to the
    /// rest of the sample. With `only`, just that penalty is tried.
    pub(super) fn leave_one_out(&self, only: Option<f64>) -> Result<Option<PenaltySearch>> {
        let source = &self.source;
        let (spectrum, targets, grid) = match (&self.weighed, &self.sample) {
            (Some(Weighed { products, targets }), _) => {
                let spectrum = Spectrum::of_products(products, source.engine)?;
                (spectrum, targets.clone(), PenaltyGrid::Bank)
            }
            (None, Some(held)) => {
                let spectrum = match held.features.nrows() < held.features.ncols() {
                    true => Spectrum::of_products(&source.products_of(held)?, source.engine)?,
                    false => {
                        Spectrum::of_features(&held.features, source.has_intercept, source.engine)?
                    }
                };
                let mut targets = source.varying_targets(&held.sequences);
                source.remove_means(&mut targets);
                (spectrum, targets, PenaltyGrid::LeaveOneOut)
            }
            (None, None) => return Ok(None),
        };
        let penalties = only.map_or(grid, PenaltyGrid::Only).penalties();
        let errors = spectrum.leave_one_out(&targets, &penalties, source.engine)?;
        let scores = penalties
            .into_iter()
            .zip(errors)
            .map(|(ridge, error)| score(ridge, error));
        penalty::choose(scores.collect(), HeldOut::Sequences(targets.nrows())).map(Some)
    }

    /// Moves a penalty up or down for as long as a readout of all the sequences gains by it. The
    /// best penalty grows with the sequences while they are fewer than the features.
    fn refine(&mut self, start: f64) -> Result<Option<PenaltySearch>> {
        let source = &self.source;
        let whole = self
            .whole
            .insert(Whole::new(source, self.sample.take(), start)?);
        let Some(mut best) = whole
            .test(source, start)?
            .filter(|test| !test.sequences.is_empty())
        else {
            return Ok(None);
        };
        let mut scores = vec![score(start, best.error(source))];
        for factor in [PENALTY_STEP, 1.0 / PENALTY_STEP] {
            for _ in 0..MOST_PENALTY_STEPS {
                let Some(next) = whole.test(source, factor * best.alpha)? else {
                    break;
                };
                scores.push(score(next.alpha, next.error(source)));
                if next.error(source) >= best.error(source) {
                    break;
                }
                best = next;
            }
            if best.alpha != start {
                break;
            }
        }
        scores.sort_by(|a, b| b.ridge.total_cmp(&a.ridge));
        let search = penalty::choose(scores, HeldOut::Sequences(best.sequences.len()))?;
        self.test = Some(best);
        Ok(Some(search))
    }
}

impl Examples for SequenceExamples<'_> {
    fn search_penalty(&mut self, _: &Graph) -> Result<Option<PenaltySearch>> {
        match self.leave_one_out(None)? {
            Some(search) if self.source.count > 2 * search.validation.rows => Ok(self
                .refine(PENALTY_STEP * search.best.ridge)?
                .or(Some(search))),
            search => Ok(search),
        }
    }

    fn solve(&mut self, _: &Graph, _: ReadoutNode<'_>, trainer: Trainer) -> Result<Solution> {
        let source = &self.source;
        let alpha = trainer.fixed_penalty().unwrap_or(UNVALIDATED_PENALTY);
        let mut whole = match self.whole.take() {
            Some(whole) => whole,
            None => Whole::new(source, self.sample.take(), alpha)?,
        };
        self.test.take_if(|test| test.alpha != alpha);
        if self.test.is_none() {
            self.test = whole.test(source, alpha)?;
        }
        if self.test.is_none() {
            whole = Whole::streamed(source, Solver::Qr)?;
            self.test = whole.test(source, alpha)?;
        }
        let mut solution = whole.solve(source, trainer, self.test.as_ref())?;
        for mut weights in solution.readout.coefficients.column_iter_mut() {
            weights.component_mul_assign(&source.gains);
        }
        Ok(solution)
    }
}
