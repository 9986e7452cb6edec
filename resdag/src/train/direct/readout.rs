//! Fits the shared readout to windows of all the series, each measured from its own level and
//! scale.

use resdag_core::backend::Operand;
use resdag_core::nalgebra::{DMatrix, DVector};
use resdag_core::readout::{Accumulator, Solver};
use resdag_core::{Engine, Real};

use super::first_held;
use crate::base::Result;
use crate::direct::{Cleaned, Frame, HELD_ONE_IN, SharedReadout};
use crate::plan::Direct;

/// With fewer rows in all, a readout has nothing to add to smoothing.
const LEAST_ROWS: usize = 600;
const LEAST_ROWS_PER_TAP: usize = 16;
const MOST_LEADS: usize = 1_024;
/// The multiply-adds of one pass over the windows, and the most windows in it.
const BUDGET: f64 = 8e9;
const MOST_WINDOWS: usize = 20_000;
const MOST_HELD_WINDOWS: usize = 500;
/// The penalties to try, for each window.
const PENALTIES: [f64; 5] = [1e-4, 3e-3, 0.03, 0.3, 1.5];
/// The strongest penalty is taken whose error is within this factor of the least.
const AS_GOOD: f64 = 1.01;
/// A window that errs by less than this share of the median is not weighted further up.
const SOFTNESS: f64 = 0.2;

#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub taps: usize,
    leads: usize,
}

impl Layout {
    /// As many taps and leads as the early rows of a usual series have room for.
    pub(super) fn new(series: &[Cleaned], usual_length: usize, horizon: usize) -> Self {
        let rows: usize = series.iter().map(|own| own.values.len()).sum();
        let room = usual_length / HELD_ONE_IN;
        let taps = room.min(rows / LEAST_ROWS_PER_TAP).min(Direct::MOST_TAPS);
        Self {
            taps: if rows < LEAST_ROWS { 0 } else { taps },
            leads: horizon.min(room * 2 / 3).clamp(1, MOST_LEADS),
        }
    }

    fn width(self) -> usize {
        self.taps + self.leads
    }

    fn affordable_windows(self) -> usize {
        MOST_WINDOWS.min((BUDGET / (self.width() as f64).powi(2)) as usize)
    }

    /// At most `most` windows from these stretches of rows, as the rows of a matrix.
    fn windows<'a>(self, stretches: impl Iterator<Item = &'a [f64]>, most: usize) -> Windows {
        /// Steps of the golden ratio spread evenly, and never fall in with a season.
        const GOLDEN: f64 = 0.618_033_988_749_895;
        let stretches = Vec::from_iter(stretches.filter(|own| own.len() >= self.width()));
        let all: usize = stretches
            .iter()
            .map(|own| own.len() + 1 - self.width())
            .sum();
        let kept_share = most as f64 / all as f64;
        let mut turn = 0.0f64;
        let mut values = Vec::new();
        for stretch in stretches {
            let floor = Frame::floor(stretch);
            for window in stretch.windows(self.width()) {
                turn = (turn + GOLDEN).fract();
                if turn < kept_share {
                    let frame = Frame::of(&window[..self.taps], floor);
                    values.extend(window.iter().map(|&value| frame.measure(value)));
                }
            }
        }
        Windows {
            rows: DMatrix::from_row_slice(values.len() / self.width(), self.width(), &values),
            layout: self,
        }
    }
}

/// One row for each window: its taps, and then what followed.
struct Windows {
    rows: DMatrix<f64>,
    layout: Layout,
}

impl Windows {
    /// The mean size of each window's errors.
    fn errors(&self, coefficients: &DMatrix<f64>, engine: &Engine) -> Result<DVector<f64>> {
        let Layout { taps, leads } = self.layout;
        let mut errors = self.rows.columns(taps, leads).into_owned();
        f64::backend(engine).add_product(
            errors.as_view_mut(),
            -1.0,
            Operand::Plain(self.rows.columns(0, taps)),
            Operand::Plain(coefficients.as_view()),
        )?;
        Ok(errors.abs().column_mean())
    }

    /// The coefficients for each penalty, where a window counts less the more that it errs. That
    /// approaches the least absolute error, which a few wild windows cannot sway.
    fn solve(
        &self,
        errors: &DVector<f64>,
        penalties: &[f64],
        engine: &Engine,
    ) -> Result<Vec<Option<DMatrix<f64>>>> {
        let mut sorted = errors.as_slice().to_vec();
        let median = *sorted
            .select_nth_unstable_by(errors.len() / 2, f64::total_cmp)
            .1;
        let weights = errors.map(|error| 1.0 / (error + SOFTNESS * median + 1e-9));
        let roots = (&weights / weights.mean()).map(f64::sqrt);
        let mut weighted = self.rows.clone();
        for mut column in weighted.column_iter_mut() {
            column.component_mul_assign(&roots);
        }
        let Layout { taps, leads } = self.layout;
        let mut accumulator = Accumulator::new(Solver::Cholesky, taps, leads, false, engine)?;
        accumulator.add(weighted.as_view_mut(), engine)?;
        let penalties = Vec::from_iter(penalties.iter().map(|own| own * errors.len() as f64));
        let readouts = accumulator.solve_each(&penalties, engine)?.into_iter();
        Ok(readouts.map(|own| Some(own?.coefficients)).collect())
    }
}

/// A readout that has not seen the held-out rows, but for the choice of its penalty.
pub(super) struct EarlyReadout {
    pub readout: SharedReadout,
    layout: Layout,
    penalty: f64,
}

/// `None` if there are too few windows.
pub(super) fn fit_to_early_rows(
    layout: Layout,
    series: &[Cleaned],
    engine: &Engine,
) -> Result<Option<EarlyReadout>> {
    if layout.taps < 2 {
        return Ok(None);
    }
    let rows = || series.iter().map(|own| &own.values[..]);
    let early = rows().map(|own| &own[..first_held(own.len())]);
    let early = layout.windows(early, layout.affordable_windows());
    let held = rows().map(|own| &own[first_held(own.len()).saturating_sub(layout.taps)..]);
    let held = layout.windows(held, MOST_HELD_WINDOWS);
    if early.rows.nrows() < layout.taps || held.rows.is_empty() {
        return Ok(None);
    }
    let sizes = early.rows.columns(layout.taps, layout.leads).abs();
    let solved = early.solve(&sizes.column_mean().add_scalar(1.0), &PENALTIES, engine)?;
    let judged = (solved.into_iter().zip(PENALTIES)).filter_map(|(coefficients, penalty)| {
        let coefficients = coefficients?;
        let error = held
            .errors(&coefficients, engine)
            .ok()?
            .map(f64::ln_1p)
            .mean();
        let readout = SharedReadout { coefficients };
        Some((
            error,
            EarlyReadout {
                readout,
                layout,
                penalty,
            },
        ))
    });
    let judged = Vec::from_iter(judged);
    let least = judged.iter().map(|own| own.0).fold(f64::MAX, f64::min);
    let strongest = judged.into_iter().rfind(|own| own.0 <= AS_GOOD * least);
    Ok(strongest.map(|(_, early)| early))
}

impl EarlyReadout {
    /// The readout for all the rows, weighted by this one's errors.
    pub(super) fn refitted(
        &self,
        series: &[Cleaned],
        engine: &Engine,
    ) -> Result<Option<SharedReadout>> {
        let rows = series.iter().map(|own| &own.values[..]);
        let windows = self.layout.windows(rows, self.layout.affordable_windows());
        let errors = windows.errors(&self.readout.coefficients, engine)?;
        let coefficients = windows
            .solve(&errors, &[self.penalty], engine)?
            .swap_remove(0);
        Ok(coefficients.map(|coefficients| SharedReadout { coefficients }))
    }
}
