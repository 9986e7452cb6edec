use crate::base::{Error, Result, Series};

const RATES: [f64; 8] = [0.2, 0.311, 0.42, 0.51, 0.63, 0.74, 0.85, 0.97];

/// Multiple superimposed oscillators: the mean of sin(ωt) over the first few of ω = 0.2, 0.311,
/// 0.42, 0.51, 0.63, 0.74, 0.85 and 0.97.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sines {
    /// The number of waves, from 1 to 8. Default 8.
    pub waves: usize,
    /// The time between rows. Default 1.
    pub dt: f64,
    /// The first rows, which are dropped. Default 0.
    pub discard: usize,
}

impl Default for Sines {
    fn default() -> Self {
        Self {
            waves: 8,
            dt: 1.0,
            discard: 0,
        }
    }
}

impl Sines {
    /// `steps` rows of the column x, from t = 0.
    ///
    /// # Errors
    /// If an option is out of range, the series overflows, or the rows would not fit in memory.
    pub fn generate(&self, steps: usize) -> Result<Series> {
        let Self { waves, dt, discard } = *self;
        let rates = RATES
            .get(..waves)
            .filter(|_| waves > 0)
            .ok_or_else(|| Error::invalid("waves", waves, "use 1 to 8"))?;
        let mut row = -1.0;
        super::sample(["x"], dt, (discard, steps), || {
            row += 1.0;
            [rates
                .iter()
                .map(|rate| (rate * row * dt).sin())
                .sum::<f64>()
                / waves as f64]
        })
    }
}
