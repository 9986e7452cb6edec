use crate::base::{Result, Series};

/// The Hénon map (1976): x′ = 1 − ax² + y, y′ = bx.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Henon {
    /// Default 1.4.
    pub a: f64,
    /// Default 0.3.
    pub b: f64,
    /// The first rows, which are dropped. Default 1,000.
    pub discard: usize,
    /// Selects the start, near (0, 0). Default 0.
    pub seed: u64,
}

impl Default for Henon {
    fn default() -> Self {
        Self {
            a: 1.4,
            b: 0.3,
            discard: 1_000,
            seed: 0,
        }
    }
}

impl Henon {
    /// `steps` rows of the columns x and y.
    ///
    /// # Errors
    /// If an option is out of range, the series overflows, or the rows would not fit in memory.
    pub fn generate(&self, steps: usize) -> Result<Series> {
        let Self {
            a,
            b,
            discard,
            seed,
        } = *self;
        let mut point = super::perturbed([0.0; 2], seed);
        let next = |row: &mut [f64]| {
            point = [1.0 - a * point[0] * point[0] + point[1], b * point[0]];
            row.copy_from_slice(&point);
        };
        super::record(2, ("a", a), (discard, steps), next)?.with_names(["x", "y"])
    }
}
