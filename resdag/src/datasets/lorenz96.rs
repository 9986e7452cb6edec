use crate::base::{Result, Series, runge_kutta};

/// The Lorenz-96 model on a ring: ẋᵢ = (xᵢ₊₁ − xᵢ₋₂)·xᵢ₋₁ − xᵢ + F.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lorenz96 {
    /// Default 36.
    pub points: usize,
    /// Default 8.
    pub forcing: f64,
    /// The time between rows, which is one Runge–Kutta step. Default 0.01.
    pub dt: f64,
    /// The first rows, which are dropped. Default 1,000.
    pub discard: usize,
    /// Selects the start, near F everywhere. Default 0.
    pub seed: u64,
}

impl Default for Lorenz96 {
    fn default() -> Self {
        Self {
            points: 36,
            forcing: 8.0,
            dt: 0.01,
            discard: 1_000,
            seed: 0,
        }
    }
}

impl Lorenz96 {
    /// `steps` rows of one column for each point.
    ///
    /// # Errors
    /// If an option is out of range, the series overflows, or the rows would not fit in memory.
    pub fn generate(&self, steps: usize) -> Result<Series> {
        let Self {
            points,
            forcing,
            dt,
            discard,
            seed,
        } = *self;
        super::check_positive("dt", dt)?;
        let mut point = super::perturbed_field(points, seed, |_| forcing)?;
        let mut scratch = vec![0.0; 3 * points];
        super::record(points, ("dt", dt), (discard, steps), |row| {
            runge_kutta::step(&mut point, dt, &mut scratch, |_, x, slope| {
                let at = |index: usize| {
                    x[if index < points {
                        index
                    } else {
                        index - points
                    }]
                };
                (0..points).for_each(|i| {
                    slope[i] =
                        (at(i + 1) - at(i + points - 2)) * at(i + points - 1) - x[i] + forcing
                });
            });
            row.copy_from_slice(&point);
        })
    }
}
