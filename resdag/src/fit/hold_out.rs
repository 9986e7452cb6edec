//! Held-out rows, and how forecasts of them are scored.
//!
//! A forecasting model is judged in closed loop, because the one that predicts one step best is often unstable.

use resdag_core::sweep::Place;

use crate::encoding::Rows;
use crate::graph::Graph;
use crate::metrics::{VALID_ERROR, root_mean_square};
use crate::model::{Start, closed_loop};
use crate::{Engine, Result};

/// The first fold follows this many times its own length of fitted rows.
const FOLDS_BEFORE_THE_FIRST: usize = 3;
const FOLDS: usize = 3;
const LEAST_STEPS_FOR_FOLDS: usize = 39;
/// With many columns there are fewer origins, since each says more and costs more.
const MOST_ORIGINS: usize = 32;
const LEAST_ORIGINS: usize = 8;
const DEFAULT_HORIZON: usize = 128;
const LONGEST_HORIZON: usize = 200;
/// Up to this horizon, a user's forecasts are scored whole. Longer ones, and those of unknown length, are also scored
/// on their first parts, where chaos has not yet made all models alike.
const SHORT_HORIZON: usize = 64;
/// Misses count up to this many standard deviations, so that one runaway forecast is bad but not everything.
const WORST_MISS: f64 = 10.0;
/// Errors well below one of these average geometrically, as valid times do; those above it as root mean squares. The
/// second goes with scoring in parts, where late errors must not make forecasting the mean look best.
const LARGE_ERRORS: [f64; 2] = [0.3, 1.2];

/// A first part earns no more for being better than this, so that a precise start cannot hide a later runaway.
const ACCURATE: f64 = 0.02;
/// A model whose forecasts mostly start this well is judged by how long they last: past the second error, one is
/// simply lost.
const GOOD_START: f64 = 0.1;
const LOST: f64 = 0.6;
/// Two unrelated runs of a system differ by √2 deviations, so more than this is worse than being lost.
const RUNAWAY: f64 = 1.5;

pub(super) struct HoldOut {
    /// For each series, the first step of each fold. A fold is forecast by a fit to all the steps before it.
    splits: Vec<Vec<usize>>,
    /// The steps that are held out.
    pub rows: usize,
    /// They rise, and are empty for an open-loop model.
    pub origins: Vec<Place>,
    pub horizon: usize,
    /// The lengths at which forecasts are scored.
    checkpoints: Vec<usize>,
    /// The standard deviation of each forecast column.
    spreads: Vec<f64>,
}

/// Forecast minus truth in standard deviations, by fold, then origin, step and column. NaN where there is no truth.
pub(super) type Misses = Vec<f64>;

impl HoldOut {
    /// `None` if no series has two usable steps. `warm_up` is the washout, and the steps that a gap spoils.
    pub(super) fn new(
        rows: &Rows<'_>,
        warm_up: [usize; 2],
        wanted_horizon: Option<usize>,
        wants_folds: bool,
        ranks: &resdag_core::Ranks,
    ) -> Result<Option<Self>> {
        let listed =
            |usable: &Vec<bool>| Vec::from_iter((0..usable.len()).filter(|&row| usable[row]));
        let steps: Vec<Vec<usize>> = rows
            .usable_steps(warm_up[0], warm_up[1])
            .iter()
            .map(listed)
            .collect();
        let Some(longest) = steps
            .iter()
            .map(Vec::len)
            .max()
            .filter(|&longest| longest > 1)
        else {
            return Ok(None);
        };
        let folds = if wants_folds && longest >= LEAST_STEPS_FOR_FOLDS {
            FOLDS
        } else {
            1
        };
        let held_of = |steps: &Vec<usize>| {
            let one_fold = (steps.len() / (FOLDS_BEFORE_THE_FIRST + folds)).max(1);
            steps[steps.len() - folds * one_fold.min(steps.len().saturating_sub(1) / folds)..]
                .to_vec()
        };
        let held: Vec<Vec<usize>> = steps.iter().map(held_of).collect();
        let split = |held: &[usize], fold: usize| {
            held.get(fold * held.len() / folds)
                .copied()
                .unwrap_or(usize::MAX)
        };
        let splits = held
            .iter()
            .map(|held| (0..folds).map(|fold| split(held, fold)).collect())
            .collect();
        let (spreads, held_rows) = (
            rows.feedback_spreads(ranks)?,
            held.iter().map(Vec::len).sum(),
        );
        if rows.encoding().is_open_loop() {
            return Ok(Some(Self {
                splits,
                rows: held_rows,
                origins: Vec::new(),
                horizon: 0,
                checkpoints: Vec::new(),
                spreads,
            }));
        }

        let most_held = held.iter().map(Vec::len).max().unwrap_or(0);
        // Drivers keep a forecast on track however long it is, so such a model is judged as a simulator.
        let is_driven = rows.encoding().widths()[1] > 0;
        let horizon = match wanted_horizon.or(is_driven.then_some(LONGEST_HORIZON)) {
            Some(wanted) => wanted.min(LONGEST_HORIZON).min(most_held.div_ceil(2)),
            None => DEFAULT_HORIZON.min(most_held.div_ceil(3 * folds.min(2))),
        };
        let parts: &[usize] =
            if is_driven || wanted_horizon.is_some_and(|wanted| wanted <= SHORT_HORIZON) {
                &[1]
            } else {
                &[64, 16, 4, 2, 1]
            };
        let checkpoints = parts.iter().map(|part| horizon.div_ceil(*part)).collect();

        // Origins leave room for a whole forecast where they can, and each series has its share of them.
        let room = |held: &Vec<usize>| {
            (held.len() + 1)
                .saturating_sub(horizon)
                .max(held.len().min(1))
        };
        let wanted = (512 / spreads.len()).clamp(LEAST_ORIGINS, MOST_ORIGINS * (folds + 3) / 4);
        let (total, mut origins) = (held.iter().map(room).sum(), Vec::new());
        for (series, held) in held.iter().enumerate() {
            let count = (wanted * room(held)).div_ceil(total).min(room(held));
            origins.extend((0..count).map(|index| Place {
                series,
                row: held[index * room(held) / count],
            }));
        }
        let origins = origins
            .iter()
            .step_by(origins.len().div_ceil(2 * wanted))
            .copied()
            .collect();
        Ok(Some(Self {
            splits,
            rows: held_rows,
            origins,
            horizon,
            checkpoints,
            spreads,
        }))
    }

    pub(super) fn folds(&self) -> usize {
        self.splits[0].len()
    }

    /// 0 for a step that is never held out, or else its fold, from 1.
    pub(super) fn part(&self, place: Place) -> usize {
        self.splits[place.series].partition_point(|&split| split <= place.row)
    }

    /// Forecasts from the origins of one fold. `starts` are theirs.
    pub(super) fn misses(
        &self,
        graph: &Graph,
        rows: &Rows<'_>,
        starts: &[Start],
        engine: &Engine,
    ) -> Result<Misses> {
        let (lanes, width) = (starts.len(), self.spreads.len());
        if lanes == 0 {
            return Ok(Misses::new());
        }
        let mut misses = vec![f64::NAN; lanes * self.horizon * width];
        closed_loop(
            &graph.free_running_cell()?,
            rows,
            starts,
            self.horizon,
            engine,
            |step, outputs| {
                for (lane, Start { place, .. }) in starts.iter().enumerate() {
                    let row = &mut misses[(lane * self.horizon + step) * width..][..width];
                    self.write_misses(
                        outputs[lane..].iter().step_by(lanes),
                        rows,
                        Place {
                            row: place.row + step,
                            ..*place
                        },
                        row,
                    );
                }
                true
            },
        )?;
        Ok(misses)
    }

    /// Those of one scaled forecast.
    pub(super) fn misses_of(&self, forecast: &[f64], rows: &Rows<'_>, origin: Place) -> Misses {
        let (mut misses, width) = (vec![f64::NAN; forecast.len()], self.spreads.len());
        for (step, (outputs, row)) in forecast
            .chunks_exact(width)
            .zip(misses.chunks_exact_mut(width))
            .enumerate()
        {
            self.write_misses(
                outputs.iter(),
                rows,
                Place {
                    row: origin.row + step,
                    ..origin
                },
                row,
            );
        }
        misses
    }

    fn write_misses<'a>(
        &self,
        outputs: impl Iterator<Item = &'a f64>,
        rows: &Rows<'_>,
        place: Place,
        row: &mut [f64],
    ) {
        rows.write_truth(place, row, 1);
        let units = rows.encoding().output_scaler().iter().zip(&self.spreads);
        for ((slot, output), (scaling, spread)) in row
            .iter_mut()
            .zip(outputs)
            .zip(units)
            .filter(|at| !at.0.0.is_nan())
        {
            let miss = (output - *slot) * (scaling.scale / spread);
            *slot = if miss.is_nan() {
                WORST_MISS
            } else {
                miss.clamp(-WORST_MISS, WORST_MISS)
            };
        }
    }

    /// The mean number of steps for which the forecasts stay valid.
    pub(super) fn valid_steps(&self, misses: &Misses) -> f64 {
        let width = self.spreads.len().max(1);
        let is_valid = |row: &&[f64]| root_mean_square(row.iter().copied()) < VALID_ERROR;
        let steps = |forecast: &[f64]| forecast.chunks_exact(width).take_while(is_valid).count();
        let forecasts = misses.chunks_exact((self.horizon * width).max(1));
        forecasts.map(steps).sum::<usize>() as f64 / self.origins.len().max(1) as f64
    }

    /// The typical root-mean-square error of the forecasts.
    pub(super) fn error(&self, misses: &Misses) -> f64 {
        let large = LARGE_ERRORS[usize::from(self.checkpoints.len() > 1)];
        let cost = |error: f64| error.max(f64::EPSILON).ln() + (error / large).powi(2);
        let (width, parts) = (self.spreads.len(), self.checkpoints.len());
        let errors_of = |misses: &[f64]| {
            Vec::from_iter(
                self.checkpoints
                    .iter()
                    .map(|&length| root_mean_square(misses[..length * width].iter().copied())),
            )
        };
        let errors: Vec<Vec<f64>> = misses
            .chunks_exact(self.horizon * width)
            .map(errors_of)
            .collect();
        let good_starts = errors
            .iter()
            .filter(|errors| errors[0] < GOOD_START)
            .count();
        let ceiling = if parts > 1 && 2 * good_starts > errors.len() {
            LOST
        } else {
            WORST_MISS
        };
        let cost_of = |errors: &Vec<f64>| {
            let floor = errors[parts - 1].min(ACCURATE);
            errors
                .iter()
                .map(|error| cost(error.max(floor).min(ceiling + (error - RUNAWAY).max(0.0))))
                .sum::<f64>()
        };
        let total: f64 = errors.iter().map(cost_of).sum();
        // The error whose cost is the mean cost, by bisection.
        let mean = total / (errors.len() * parts) as f64;
        let narrow = |(low, high): (f64, f64), _| {
            let middle = (low * high).sqrt();
            if cost(middle) < mean {
                (middle, high)
            } else {
                (low, middle)
            }
        };
        (0..36).fold((f64::EPSILON, WORST_MISS), narrow).1
    }
}
