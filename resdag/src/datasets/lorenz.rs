use crate::base::{Result, Series};

/// The Lorenz system (1963): ẋ = σ(y − x), ẏ = x(ρ − z) − y, ż = xy − βz.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lorenz {
    /// Default 10.
    pub sigma: f64,
    /// Default 28.
    pub rho: f64,
    /// Default 8/3.
    pub beta: f64,
    /// The time between rows, which is one Runge–Kutta step. Default 0.02.
    pub dt: f64,
    /// The rows dropped while the orbit settles. Default 1,000.
    pub discard: usize,
    /// Selects the start, near (1, 1, 1). Default 0.
    pub seed: u64,
}

impl Default for Lorenz {
    fn default() -> Self {
        Self {
            sigma: 10.0,
            rho: 28.0,
            beta: 8.0 / 3.0,
            dt: 0.02,
            discard: 1_000,
            seed: 0,
        }
    }
}

impl Lorenz {
    /// The largest Lyapunov exponent at the default parameters.
    pub const LYAPUNOV_EXPONENT: f64 = 0.9056;

    /// `steps` rows of the columns x, y and z.
    ///
    /// # Errors
    /// If `dt` is not above 0, the integration overflows, or the rows would not fit in memory.
    pub fn generate(&self, steps: usize) -> Result<Series> {
        let Self {
            sigma,
            rho,
            beta,
            dt,
            discard,
            seed,
        } = *self;
        super::flow(dt, seed, (discard, steps), |[x, y, z]| {
            [sigma * (y - x), x * (rho - z) - y, x * y - beta * z]
        })
    }
}
