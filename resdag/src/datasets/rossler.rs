use crate::base::{Result, Series};

/// The Rössler system (1976): ẋ = −y − z, ẏ = x + ay, ż = b + z(x − c).
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rossler {
    /// Default 0.2.
    pub a: f64,
    /// Default 0.2.
    pub b: f64,
    /// Default 5.7.
    pub c: f64,
    /// The time between rows, which is one Runge–Kutta step. Default 0.05.
    pub dt: f64,
    /// The rows dropped while the orbit settles. Default 1,000.
    pub discard: usize,
    /// Selects the start, near (1, 1, 1). Default 0.
    pub seed: u64,
}

impl Default for Rossler {
    fn default() -> Self {
        Self {
            a: 0.2,
            b: 0.2,
            c: 5.7,
            dt: 0.05,
            discard: 1_000,
            seed: 0,
        }
    }
}

impl Rossler {
    /// The largest Lyapunov exponent at the default parameters.
    pub const LYAPUNOV_EXPONENT: f64 = 0.0714;

    /// `steps` rows of the columns x, y and z.
    ///
    /// # Errors
    /// If `dt` is not above 0, the integration overflows, or the rows would not fit in memory.
    pub fn generate(&self, steps: usize) -> Result<Series> {
        let Self {
            a,
            b,
            c,
            dt,
            discard,
            seed,
        } = *self;
        super::flow(dt, seed, (discard, steps), |[x, y, z]| {
            [-y - z, x + a * y, b + z * (x - c)]
        })
    }
}
