use super::{check_positive, perturbed, reserve, runge_kutta, sample};
use crate::base::{Error, Result, Series};

/// The longest integration step. A row may take several.
const LONGEST_STEP: f64 = 0.25;
const MOST_STEPS_IN_A_ROW: f64 = 1e6;

/// The Mackey–Glass delay equation (1977): ẋ = β·x(t − τ) / (1 + x(t − τ)ⁿ) − γx.
///
/// It is integrated by Runge–Kutta in steps of at most 0.25, with the delayed value interpolated to
/// the same order, so neither τ nor the accuracy depends on `dt`.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MackeyGlass {
    /// The delay. Default 17.
    pub tau: f64,
    /// Default 0.2.
    pub beta: f64,
    /// Default 0.1.
    pub gamma: f64,
    /// Default 10.
    pub n: f64,
    /// The time between rows. Default 1.
    pub dt: f64,
    /// The rows dropped while the orbit settles. Default 1,000.
    pub discard: usize,
    /// Selects the constant history, near 1.2. Default 0.
    pub seed: u64,
}

impl Default for MackeyGlass {
    fn default() -> Self {
        Self {
            tau: 17.0,
            beta: 0.2,
            gamma: 0.1,
            n: 10.0,
            dt: 1.0,
            discard: 1_000,
            seed: 0,
        }
    }
}

impl MackeyGlass {
    /// `steps` rows of the column x.
    ///
    /// # Errors
    /// If `dt` or `tau` is not above 0, the integration overflows, or the rows would not fit in
    /// memory.
    pub fn generate(&self, steps: usize) -> Result<Series> {
        let Self {
            tau,
            beta,
            gamma,
            n,
            dt,
            discard,
            seed,
        } = *self;
        check_positive("dt", dt)?;
        check_positive("tau", tau)?;
        let steps_in_a_row = (dt / LONGEST_STEP.min(tau / 2.0)).ceil();
        if steps_in_a_row > MOST_STEPS_IN_A_ROW {
            return Err(Error::invalid(
                "dt",
                dt,
                "use a step that is less far above tau",
            ));
        }
        let step = dt / steps_in_a_row;
        let lag = tau / step;

        // A ring of the value and the slope at each of the last steps.
        let mut past = Vec::new();
        reserve(
            &mut past,
            2.0 * (lag + 3.0),
            format!("a delay of {lag:.0} integration steps"),
        )?;
        let slots = lag as usize + 3;
        past.resize(2 * slots, 0.0);
        let [start] = perturbed([1.2], seed);
        let mut x = start;
        let mut now = 0;
        let mut advance = || {
            let slope = |past: &[f64], part: f64, x: f64| {
                let time = now as f64 + part - lag;
                let at = |index: usize| {
                    (
                        past[2 * (index % slots)],
                        step * past[2 * (index % slots) + 1],
                    )
                };
                let delayed = if time <= 0.0 {
                    start
                } else {
                    hermite(at(time as usize), at(time as usize + 1), time.fract())
                };
                beta * delayed / (1.0 + delayed.powf(n)) - gamma * x
            };
            (past[2 * (now % slots)], past[2 * (now % slots) + 1]) = (x, slope(&past, 0.0, x));
            [x] = runge_kutta([x], step, |part, [x]| [slope(&past, part, x)]);
            now += 1;
            x
        };
        sample(["x"], dt, (discard, steps), || {
            [(0..steps_in_a_row as usize).fold(start, |_, _| advance())]
        })
    }
}

/// The cubic with the given values and slopes at 0 and 1, evaluated at `t`.
fn hermite((start, start_slope): (f64, f64), (end, end_slope): (f64, f64), t: f64) -> f64 {
    let rise = end - start;
    start + t * rise + t * (1.0 - t) * ((1.0 - t) * (start_slope - rise) - t * (end_slope - rise))
}
