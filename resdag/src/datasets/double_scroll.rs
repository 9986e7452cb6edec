use crate::base::{Result, Series};

/// The diodes make the equations stiff.
const LONGEST_STEP: f64 = 0.0125;

/// The double-scroll circuit as in Gauthier et al. (2021). With Δ = V₁ − V₂ and g = Δ/r₂ +
/// iᵣ·sinh(βΔ): V̇₁ = V₁/r₁ − g, V̇₂ = g − I, İ = V₂ − r₄·I.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DoubleScroll {
    /// Default 1.2.
    pub r1: f64,
    /// Default 3.44.
    pub r2: f64,
    /// Default 0.193.
    pub r4: f64,
    /// Default 4.5e-05.
    pub ir: f64,
    /// Default 11.6.
    pub beta: f64,
    /// The time between rows. Default 0.25.
    pub dt: f64,
    /// The first rows, which are dropped. Default 1,000.
    pub discard: usize,
    /// Selects the start. Default 0.
    pub seed: u64,
}

impl Default for DoubleScroll {
    fn default() -> Self {
        Self {
            r1: 1.2,
            r2: 3.44,
            r4: 0.193,
            ir: 4.5e-05,
            beta: 11.6,
            dt: 0.25,
            discard: 1_000,
            seed: 0,
        }
    }
}

impl DoubleScroll {
    /// `steps` rows of the columns v1, v2 and i.
    ///
    /// # Errors
    /// If an option is out of range, the series overflows, or the rows would not fit in memory.
    pub fn generate(&self, steps: usize) -> Result<Series> {
        let Self {
            r1,
            r2,
            r4,
            ir,
            beta,
            dt,
            discard,
            seed,
        } = *self;
        if dt > 1e4 {
            return Err(crate::base::Error::invalid("dt", dt, "use at most 10,000"));
        }
        let mut point = super::perturbed([0.379_265_45, 0.058_339, -0.081_676_91], seed);
        let parts = (dt / LONGEST_STEP).ceil();
        let slope = |_, [v1, v2, i]: [f64; 3]| {
            let current = (v1 - v2) / r2 + ir * (beta * (v1 - v2)).sinh();
            [v1 / r1 - current, current - i, v2 - r4 * i]
        };
        super::sample(["v1", "v2", "i"], dt, (discard, steps), || {
            (0..parts as usize).for_each(|_| point = super::runge_kutta(point, dt / parts, slope));
            point
        })
    }
}
