use resdag_core::random::Stream;

use crate::base::{Error, Result, Series};

/// Beyond this, y never returns, and the rows that led there are drawn again.
const RUNAWAY: f64 = 10.0;
const RETRIED_ROWS: usize = 500;

/// The NARMA system of order n (Atiya and Parlos 2000), driven by u from U(0, 0.5):
/// y(t + 1) = a·y(t) + b·y(t)·(the sum of the last n values of y) + c·u(t)·u(t − n + 1) + d.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Narma {
    /// Default 10. Orders above 10 need smaller coefficients.
    pub order: usize,
    /// Default 0.3.
    pub a: f64,
    /// Default 0.05.
    pub b: f64,
    /// Default 1.5.
    pub c: f64,
    /// Default 0.1.
    pub d: f64,
    /// The first rows, which are dropped. Default 200.
    pub discard: usize,
    /// Selects the input. Default 0.
    pub seed: u64,
}

impl Default for Narma {
    fn default() -> Self {
        Self {
            order: 10,
            a: 0.3,
            b: 0.05,
            c: 1.5,
            d: 0.1,
            discard: 200,
            seed: 0,
        }
    }
}

impl Narma {
    /// `steps` rows of the columns u and y. Now and then the system runs away; its last rows are
    /// then drawn again, which leaves every row true to the equation.
    ///
    /// # Errors
    /// If an option is out of range, the series overflows, or the rows would not fit in memory.
    pub fn generate(&self, steps: usize) -> Result<Series> {
        let Self {
            order,
            a,
            b,
            c,
            d,
            discard,
            seed,
        } = *self;
        if !(1..=1_000).contains(&order) {
            return Err(Error::invalid("order", order, "use 1 to 1000"));
        }
        let mut stream = Stream::new(seed, "input", 0);
        let total = discard.saturating_add(steps);
        let mut values = Vec::new();
        super::reserve(
            &mut values,
            2.0 * (total as f64 + order as f64),
            format!("{steps} steps"),
        )?;
        values.resize(2 * order, 0.0);
        let mut retries = 0;
        while values.len() < 2 * (order + total) {
            let past = &values[values.len() - 2 * order..];
            let u = past[past.len() - 2];
            let y = past[past.len() - 1];
            let sum = past[1..].iter().step_by(2).sum::<f64>();
            let next = a * y + b * y * sum + c * u * past[0] + d;
            if next.abs() < RUNAWAY {
                values.extend([0.5 * stream.unit(), next]);
            } else if retries < 10 + total / 1_000 {
                retries += 1;
                values.truncate(values.len().saturating_sub(2 * RETRIED_ROWS).max(2 * order));
            } else {
                return Err(Error::invalid(
                    "order",
                    order,
                    "the series keeps running away; lower a or b",
                ));
            }
        }
        Series::new(values.split_off(2 * (order + discard)), 2)?.with_names(["u", "y"])
    }
}
