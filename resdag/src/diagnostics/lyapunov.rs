use resdag_core::nalgebra::DMatrix;
use resdag_core::random::Stream;
use resdag_core::sweep::{Feed, Place};
use resdag_core::{Runner, Team};

use crate::model::starts_at;
use crate::{Error, Model, Result, Series};

/// The options of [`Model::lyapunov_spectrum`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LyapunovOptions {
    /// The number of exponents. Default none: one for each column, and at least 3 and at most 16.
    pub exponents: Option<usize>,
    /// The steps to average over. Default 20,000.
    pub steps: usize,
    /// The time between rows. Default 1, which gives exponents for each step.
    pub dt: f64,
}

impl Default for LyapunovOptions {
    fn default() -> Self {
        Self {
            exponents: None,
            steps: 20_000,
            dt: 1.0,
        }
    }
}

/// The steps in which the perturbations turn to their directions, before the average begins.
const TRANSIENT: usize = 500;

/// The number of exponents whose sum is zero, interpolated (Kaplan and Yorke 1979). `None` if all of them together
/// are still positive, so that more are needed.
///
/// ```
/// assert_eq!(resdag::kaplan_yorke_dimension(&[1.0, 0.0, -4.0]), Some(2.25));
/// ```
pub fn kaplan_yorke_dimension(exponents: &[f64]) -> Option<f64> {
    let mut sum = 0.0;
    for (count, exponent) in exponents.iter().enumerate() {
        if sum + exponent < 0.0 {
            return Some(count as f64 - sum / exponent);
        }
        sum += exponent;
    }
    None
}

impl Model {
    /// The largest Lyapunov exponents of the model running in closed loop from the end of `history`, largest first.
    /// If it has learnt the system, its leading ones are the system's.
    ///
    /// Nearby runs are stepped beside the main one and made orthonormal again at each step (Benettin et al. 1980).
    /// An ensemble is fed its joint output, and no bounds apply.
    ///
    /// # Errors
    /// If an option is out of range, the model has drivers or targets, or the run overflows.
    pub fn lyapunov_spectrum(
        &self,
        history: &Series,
        options: &LyapunovOptions,
    ) -> Result<Vec<f64>> {
        let (cell, encoding, engine) = (
            &self.cell,
            &self.reservoir().encoding,
            self.reservoir().graph.engine(),
        );
        let history = &*self.prepared(history, history.len())?;
        if !encoding.columns.drivers.is_empty() {
            return Err(Error::Inapplicable {
                option: "the Lyapunov spectrum",
                reason: "to a model with drivers".into(),
            });
        }
        if !(options.dt.is_finite() && options.dt > 0.0) {
            return Err(Error::invalid("dt", options.dt, "use a value above 0"));
        }
        // A point of the closed loop is the next input and the state.
        let (width, size) = (cell.input_width(), cell.input_width() + cell.state_width());
        let count = options.exponents.unwrap_or(width.clamp(3, 16)).min(size);
        resdag_core::Error::check_positive("exponents", count)?;
        resdag_core::Error::check_positive("steps", options.steps)?;
        engine.check_memory(
            format_args!("{count} Lyapunov exponents"),
            64.0 * count as f64 * size as f64,
        )?;

        let rows = encoding.rows(std::slice::from_ref(history), false)?;
        let place = Place {
            series: 0,
            row: history.len() - 1,
        };
        let state = starts_at(cell, &rows, &[place], engine)?
            .swap_remove(0)
            .state;
        let mut point = [
            vec![0.0; width],
            state.unwrap_or_else(|| vec![0.0; size - width]),
        ]
        .concat();
        rows.write(place, &mut point, 1);

        // Small enough to be linear, and large enough to stand out from rounding.
        let (lanes, distance) = (count + 1, cell.precision().powf(0.4));
        let mut runner = Runner::new(cell.clone(), lanes);
        let mut directions = DMatrix::from_vec(
            size,
            count,
            Stream::new(0, "lyapunov", 0).normals(size * count),
        )
        .qr()
        .q();
        let (mut sums, steps) = (vec![0.0; count], options.steps.saturating_add(TRANSIENT));
        Team::scope(engine.threads(), cell.cost(lanes), steps, |team| {
            for step in 0..steps {
                for lane in 0..lanes {
                    let offset = |at: usize| {
                        if lane < count {
                            distance * directions[(at, lane)]
                        } else {
                            0.0
                        }
                    };
                    let moved: Vec<f64> = point
                        .iter()
                        .enumerate()
                        .map(|(at, value)| value + offset(at))
                        .collect();
                    runner
                        .set_state(lane, &moved[width..])
                        .map_err(Error::from_run)?;
                    runner
                        .input_and_output()
                        .0
                        .chunks_exact_mut(lanes)
                        .zip(moved)
                        .for_each(|(slots, value)| slots[lane] = value);
                }
                runner.advance(team);
                let point_of = |lane| {
                    runner
                        .output()
                        .chunks_exact(lanes)
                        .map(move |slots| slots[lane])
                        .chain(runner.state(lane))
                };
                point = point_of(count).collect();
                let gaps = (0..count).flat_map(|lane| {
                    point_of(lane)
                        .zip(&point)
                        .map(|(moved, main)| (moved - main) / distance)
                });
                let gaps = DMatrix::from_vec(size, count, gaps.collect());
                resdag_core::Error::check_finite("", &gaps).map_err(Error::from_run)?;
                let (turned, growth) = gaps.qr().unpack();
                directions = turned;
                if step >= TRANSIENT {
                    sums.iter_mut()
                        .zip(&growth.diagonal())
                        .for_each(|(sum, factor)| *sum += factor.abs().max(f64::EPSILON).ln());
                }
            }
            Ok::<(), Error>(())
        })?;
        sums.sort_by(|a, b| b.total_cmp(a));
        Ok(sums
            .into_iter()
            .map(|sum| sum / (options.steps as f64 * options.dt))
            .collect())
    }
}
