//! Held-out rows, and forecasts of them.
//!
//! The last steps of each series are held out, in one or several folds. Each fold is forecast by a
//! fit to all the steps before it. A forecasting model is judged in closed loop, because the one
//! that predicts one step best is often unstable.

use std::ops::ControlFlow;

use resdag_core::sweep::Place;
use resdag_core::{Engine, Ranks, Runner};

use super::held_steps::{held_series, held_steps, spread_origins};
use super::metrics::{VALID_ERROR, count_valid_steps, measured, root_mean_square};
use super::own_metric::Metric;
use super::roughness::are_smooth;
use super::typical_error::{WORST_MISS, typical_error};
use crate::base::{Result, Series};
use crate::data::Rows;
use crate::graph::Graph;
use crate::run::{Start, forecast_batch, open_loop, starts_at};

/// The number of folds, where several are wanted and the longest series has this many usable steps.
const FOLDS: usize = 3;
const LEAST_STEPS_FOR_FOLDS: usize = 39;

/// The number of origins times the number of columns, since a wider forecast says more and costs
/// more.
const ORIGINS_TIMES_COLUMNS: usize = 512;
const LEAST_ORIGINS: usize = 8;
const MOST_ORIGINS: usize = 32;
/// Each fold after the first allows this many more origins.
const ORIGINS_FOR_A_FURTHER_FOLD: usize = 8;

const DEFAULT_HORIZON: usize = 128;
const LONGEST_HORIZON: usize = 200;
/// A simulator drifts slowly, so it is judged on longer runs, of about this many rows in all.
const SIMULATED_ROWS: usize = 1_200;
const ROWS_OF_ALL_RUNS: usize = 9_600;
/// Forecasts are scored whole if the user's horizon is at most this.
const SHORT_HORIZON: usize = 64;
/// Longer forecasts, and those of unknown length, are also scored on their first parts, where chaos
/// has not yet made all models alike. Each part is the horizon divided by one of these.
const PARTS: [usize; 5] = [64, 16, 4, 2, 1];

/// Forecast minus truth in standard deviations, by fold, then origin, step and column. NaN where
/// there is no truth.
pub(crate) type Misses = Vec<f64>;

/// What a hold-out is for.
#[derive(Clone, Copy)]
pub(crate) struct HoldOutRequest {
    /// The first steps of each series, which are neither fitted nor scored.
    pub washout: usize,
    /// The steps that a missing input spoils.
    pub memory: usize,
    /// How far ahead the user will forecast, if that is known.
    pub horizon: Option<usize>,
    pub wants_folds: bool,
}

pub(crate) struct HoldOut {
    /// For each series, the first step of each fold.
    splits: Vec<Vec<usize>>,
    /// The number of steps that are held out.
    pub rows: usize,
    /// The last true row of each forecast, in rising order. An open-loop model has none.
    pub origins: Vec<Place>,
    pub horizon: usize,
    /// Whether the rows seem to be free of noise.
    pub is_smooth: bool,
    /// The lengths at which forecasts are scored.
    checkpoints: Vec<usize>,
    /// The standard deviation of each forecast column.
    deviations: Vec<f64>,
    /// The user's metric, which replaces the typical error.
    metric: Option<Metric>,
    /// For a metric, the truth of each forecast in the data's units, laid out like [`Misses`].
    truths: Vec<f64>,
}

/// Writes the scaled truth of a step, unless it has none or has no weight. Returns whether it did.
fn write_scored_truth(rows: &Rows<'_>, place: Place, slots: &mut [f64]) -> bool {
    rows.weight(place) > 0.0 && rows.write_truth(place, slots, 1)
}

impl HoldOut {
    /// The hold-out of these training rows, or `None` if no series has two usable steps.
    pub(crate) fn new(
        rows: &Rows<'_>,
        request: HoldOutRequest,
        ranks: &Ranks,
    ) -> Result<Option<Self>> {
        let listed = |is_usable: &Vec<bool>| {
            Vec::from_iter((0..is_usable.len()).filter(|&row| is_usable[row]))
        };
        let usable = Vec::from_iter(
            rows.usable_steps(request.washout, request.memory)
                .iter()
                .map(listed),
        );
        let longest = usable.iter().map(Vec::len).max().unwrap_or(0);
        if longest < 2 {
            return Ok(None);
        }
        let whole = held_series(rows).filter(|_| usable.iter().all(|steps| steps.len() >= 2));
        let folds = if request.wants_folds && longest >= LEAST_STEPS_FOR_FOLDS && whole.is_none() {
            FOLDS
        } else {
            1
        };
        let held_of = |series: usize| match &whole {
            Some(is_held) if is_held[series] => &usable[series][..],
            Some(_) => &[],
            None => held_steps(&usable[series], folds),
        };
        let held = Vec::from_iter((0..usable.len()).map(held_of));
        let splits_of = |steps: &&[usize]| {
            if whole.is_some() && !steps.is_empty() {
                // Not even its warm-up may show a model the setting.
                return vec![0];
            }
            let first_step = |fold: usize| steps.get(fold * steps.len() / folds).copied();
            (0..folds)
                .map(|fold| first_step(fold).unwrap_or(usize::MAX))
                .collect()
        };
        let mut hold_out = Self {
            splits: held.iter().map(splits_of).collect(),
            rows: held.iter().map(|steps| steps.len()).sum(),
            origins: Vec::new(),
            horizon: 0,
            is_smooth: are_smooth(rows),
            checkpoints: Vec::new(),
            deviations: rows.feedback_deviations(ranks)?,
            metric: None,
            truths: Vec::new(),
        };
        if !rows.encoding().is_open_loop() {
            let is_driven = rows.encoding().widths().driver > 0 && whole.is_none();
            hold_out.plan_forecasts(&held, request.horizon, is_driven);
        }
        Ok(Some(hold_out))
    }

    /// Settles the horizon, the checkpoints and the origins.
    fn plan_forecasts(
        &mut self,
        held: &[&[usize]],
        wanted_horizon: Option<usize>,
        is_driven: bool,
    ) {
        let most_held = held.iter().map(|steps| steps.len()).max().unwrap_or(0);
        // Drivers keep a forecast on track however long it is, so such a model is judged as a
        // simulator.
        self.horizon = match wanted_horizon {
            None if is_driven => SIMULATED_ROWS.min(most_held.div_ceil(2)),
            Some(wanted) => wanted.min(LONGEST_HORIZON).min(most_held.div_ceil(2)),
            // The held-out steps have room for three forecasts end to end, or for six if they are
            // several folds.
            None => DEFAULT_HORIZON.min(most_held.div_ceil(3 * self.folds().min(2))),
        };
        let is_short = wanted_horizon.is_some_and(|wanted| wanted <= SHORT_HORIZON);
        let parts: &[usize] = if is_driven || is_short { &[1] } else { &PARTS };
        self.checkpoints = parts
            .iter()
            .map(|&part| self.horizon.div_ceil(part))
            .collect();

        // A driven system may yet be chaotic, and then only the start of a run tells models apart.
        if is_driven && wanted_horizon.is_none() && self.horizon > LONGEST_HORIZON {
            self.checkpoints.insert(0, SHORT_HORIZON);
        }

        let most = MOST_ORIGINS + ORIGINS_FOR_A_FURTHER_FOLD * (self.folds() - 1);
        let wanted = (ORIGINS_TIMES_COLUMNS / self.deviations.len()).clamp(LEAST_ORIGINS, most);
        let wanted = wanted.min(ROWS_OF_ALL_RUNS / self.horizon.max(1));
        self.origins = spread_origins(held, self.horizon, wanted);
    }

    /// Judges models of these rows by the user's metric.
    pub(crate) fn judge_by(&mut self, metric: &Metric, rows: &Rows<'_>) {
        let mut origins = self.origins.clone();
        origins.sort_by_key(|&origin| self.fold_of(origin));
        for origin in origins {
            for row in origin.row..origin.row + self.horizon {
                let mut truth = vec![f64::NAN; self.deviations.len()];
                write_scored_truth(rows, Place { row, ..origin }, &mut truth);
                self.truths.extend(rows.encoding().unscaled(truth));
            }
        }
        self.metric = Some(metric.clone());
    }

    pub(crate) fn has_own_metric(&self) -> bool {
        self.metric.is_some()
    }

    pub(crate) fn folds(&self) -> usize {
        self.splits[0].len()
    }

    /// About how many independent forecasts the held-out rows have room for.
    pub(crate) fn independent_forecasts(&self) -> f64 {
        let end_to_end = self.rows as f64 / self.horizon.max(1) as f64;
        end_to_end.min(self.origins.len() as f64).max(1.0)
    }

    /// The steps of a series that come before any that is held out. It may have fewer.
    pub(crate) fn steps_to_fit(&self, series: usize) -> usize {
        self.splits[series][0]
    }

    /// Each of these series up to its first held-out truth.
    pub(crate) fn rows_before(&self, series: &[Series]) -> Vec<Series> {
        let each = series.iter().zip(&self.splits);
        each.map(|(own, splits)| own.slice(..=splits[0])).collect()
    }

    /// The fold that a step lies in, from 1, or 0 for a step before the first fold.
    pub(crate) fn fold_of(&self, place: Place) -> usize {
        self.splits[place.series].partition_point(|&split| split <= place.row)
    }

    /// The misses of the graph's forecasts from these starts.
    pub(crate) fn misses(
        &self,
        graph: &Graph,
        rows: &Rows<'_>,
        starts: &[Start],
        engine: &Engine,
    ) -> Result<Misses> {
        let lanes = starts.len();
        if lanes == 0 {
            return Ok(Misses::new());
        }
        let width = self.deviations.len();
        let mut misses = vec![f64::NAN; lanes * self.horizon * width];
        let take = |step: usize, outputs: &[f64], _: &Runner<f64>| {
            for (lane, start) in starts.iter().enumerate() {
                let place = Place {
                    row: start.place.row + step,
                    ..start.place
                };
                let row = &mut misses[(lane * self.horizon + step) * width..][..width];
                self.write_misses(outputs[lane..].iter().step_by(lanes), rows, place, row);
            }
            ControlFlow::Continue(())
        };
        forecast_batch(
            &graph.free_running_cell()?,
            rows,
            starts,
            self.horizon,
            engine,
            take,
        )?;
        Ok(misses)
    }

    /// The misses of one scaled forecast that is already made.
    pub(crate) fn misses_of(&self, forecast: &[f64], rows: &Rows<'_>, origin: Place) -> Misses {
        let width = self.deviations.len();
        let mut misses = vec![f64::NAN; forecast.len()];
        let steps = forecast
            .chunks_exact(width)
            .zip(misses.chunks_exact_mut(width));
        for (step, (outputs, row)) in steps.enumerate() {
            let place = Place {
                row: origin.row + step,
                ..origin
            };
            self.write_misses(outputs.iter(), rows, place, row);
        }
        misses
    }

    /// Writes the misses of the step at `place` into `row`, which must hold NaN.
    fn write_misses<'a>(
        &self,
        outputs: impl Iterator<Item = &'a f64>,
        rows: &Rows<'_>,
        place: Place,
        row: &mut [f64],
    ) {
        write_scored_truth(rows, place, row);
        let scaler = rows.encoding().output_scaler();
        for (column, (slot, output)) in row.iter_mut().zip(outputs).enumerate() {
            if slot.is_nan() {
                continue;
            }
            let miss = (output - *slot) * (scaler[column].scale / self.deviations[column]);
            *slot = if miss.is_nan() {
                WORST_MISS
            } else {
                miss.clamp(-WORST_MISS, WORST_MISS)
            };
        }
    }

    /// The mean number of steps for which the forecasts stay valid.
    pub(crate) fn valid_steps(&self, misses: &Misses) -> f64 {
        let width = self.deviations.len().max(1);
        let steps_of = |forecast: &[f64]| {
            let errors = forecast
                .chunks_exact(width)
                .map(|row| root_mean_square(row.iter().copied()));
            count_valid_steps(errors.map(measured), VALID_ERROR)
        };
        let forecasts = misses.chunks_exact((self.horizon * width).max(1));
        forecasts.map(steps_of).sum::<usize>() as f64 / self.origins.len().max(1) as f64
    }

    /// The size of one run's misses in standard deviations, where its truth is known.
    pub(crate) fn error_of_run(&self, run: &Series, truth: &Series) -> f64 {
        let pairs = run.values().iter().zip(truth.values());
        let miss = |((value, truth), deviation): ((&f64, &f64), &f64)| match value.is_finite() {
            true => (value - truth) / deviation,
            false => WORST_MISS,
        };
        root_mean_square(pairs.zip(self.deviations.iter().cycle()).map(miss))
    }

    /// The size of the misses of the forecasts' first rows.
    pub(crate) fn first_error(&self, misses: &Misses) -> f64 {
        let width = self.deviations.len();
        let forecasts = misses.chunks_exact((self.horizon * width).max(1));
        root_mean_square(forecasts.flat_map(|own| &own[..width]).copied())
    }

    /// The mean of the user's metric over the forecasts that had these misses.
    fn mean_of(&self, metric: &Metric, misses: &Misses) -> f64 {
        let width = self.deviations.len();
        let parts = self
            .truths
            .iter()
            .zip(misses)
            .zip(self.deviations.iter().cycle());
        let forecasts =
            Vec::from_iter(parts.map(|((truth, miss), deviation)| truth + miss * deviation));
        let length = self.horizon * width;
        let pairs = forecasts.chunks(length).zip(self.truths.chunks(length));
        let errors =
            pairs.filter_map(|(forecast, truth)| metric.of_known_rows(forecast, truth, width));
        let errors = Vec::from_iter(errors);
        errors.iter().sum::<f64>() / errors.len() as f64
    }

    /// The typical error of the forecasts that had these misses, or else the user's metric.
    pub(crate) fn error(&self, misses: &Misses) -> f64 {
        if let Some(metric) = &self.metric {
            return self.mean_of(metric, misses);
        }
        let width = self.deviations.len();
        let errors_of = |forecast: &[f64]| {
            let up_to =
                |&length: &usize| root_mean_square(forecast[..length * width].iter().copied());
            Vec::from_iter(self.checkpoints.iter().map(up_to))
        };
        let forecasts = Vec::from_iter(misses.chunks_exact(self.horizon * width).map(errors_of));
        typical_error(&forecasts, self.checkpoints.len())
    }

    /// The error of a fitted graph on all the held-out rows, and its misses if it forecasts.
    pub(crate) fn judge(&self, graph: &Graph, rows: &Rows<'_>) -> Result<(f64, Misses)> {
        let cell = graph.cell()?;
        let engine = graph.engine();
        if !self.origins.is_empty() {
            let mut starts = starts_at(&cell, rows, &self.origins, engine)?;
            starts.sort_by_key(|start| self.fold_of(start.place));
            let misses = self.misses(graph, rows, &starts, engine)?;
            return Ok((self.error(&misses), misses));
        }
        let width = cell.output_width();
        let mut truth = vec![0.0; width];
        let mut estimates = Vec::new();
        let mut truths = Vec::new();
        for (series, outputs) in open_loop(cell, rows, engine)?.iter().enumerate() {
            for (row, output) in outputs.chunks_exact(width).enumerate() {
                let place = Place { series, row };
                if self.fold_of(place) > 0 && write_scored_truth(rows, place, &mut truth) {
                    estimates.extend_from_slice(output);
                    truths.extend_from_slice(&truth);
                }
            }
        }
        let error = match &self.metric {
            Some(metric) => {
                let [estimates, truths] =
                    [estimates, truths].map(|own| rows.encoding().unscaled(own));
                metric
                    .of_known_rows(&estimates, &truths, width)
                    .unwrap_or(f64::NAN)
            }
            None => root_mean_square(estimates.iter().zip(&truths).map(|(a, b)| a - b)),
        };
        Ok((error, Misses::new()))
    }
}
