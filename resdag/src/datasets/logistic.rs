use crate::base::{Result, Series};

/// The logistic map: x′ = rx(1 − x).
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Logistic {
    /// Default 3.9.
    pub r: f64,
    /// The first rows, which are dropped. Default 1,000.
    pub discard: usize,
    /// Selects the start, near 0.5. Default 0.
    pub seed: u64,
}

impl Default for Logistic {
    fn default() -> Self {
        Self {
            r: 3.9,
            discard: 1_000,
            seed: 0,
        }
    }
}

impl Logistic {
    /// `steps` rows of the column x.
    ///
    /// # Errors
    /// If an option is out of range, the series overflows, or the rows would not fit in memory.
    pub fn generate(&self, steps: usize) -> Result<Series> {
        let Self { r, discard, seed } = *self;
        let [mut x] = super::perturbed([0.5], seed);
        let next = |row: &mut [f64]| {
            x *= r * (1.0 - x);
            row[0] = x;
        };
        super::record(1, ("r", r), (discard, steps), next)?.with_names(["x"])
    }
}
