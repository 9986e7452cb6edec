use crate::{Result, Weights};

/// The first `links` links of the ring 0 → 1 → … → 0, all of one weight.
pub(super) fn build(units: usize, links: usize, weight: f64) -> Result<Weights> {
    Weights::from_triplets(units, units, (0..links).map(|from| ((from + 1) % units, from, 1.0)))?.scaled(weight)
}
