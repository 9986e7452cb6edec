//! The shapes of recurrent matrices.

mod chain;
mod diagonals;
mod erdos_renyi;

use serde::{Deserialize, Serialize};

use crate::random::Stream;
use crate::{Error, Result, Weights};

/// How the units of a reservoir are linked. Random weights are U(−1, 1). Every shape but the dense one is built and
/// stored in time and memory proportional to its links.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Topology {
    /// Every unit feeds every unit.
    Dense,
    /// Each link, self-links included, is present with probability `density`.
    ErdosRenyi {
        /// Above 0, and at most 1.
        density: f64,
    },
    /// Random weights on `density × units` randomly chosen wrapped diagonals, and at least one. It is the fastest
    /// random topology, because it needs no indices.
    Diagonals {
        /// Above 0, and at most 1.
        density: f64,
    },
    /// Unit i feeds unit i + 1, and the last feeds the first, all with one weight.
    Ring {
        /// The weight before any rescaling.
        link_weight: f64,
    },
    /// Unit i feeds unit i + 1. The matrix is nilpotent, so it is never rescaled.
    DelayLine {
        /// The weight of every link.
        link_weight: f64,
    },
    /// No links.
    Zero,
}

impl Topology {
    pub(crate) fn validate(self) -> Result<()> {
        match self {
            Self::ErdosRenyi { density } | Self::Diagonals { density } if !(density > 0.0 && density <= 1.0) => {
                Err(Error::invalid("density", density, "use a value above 0 and at most 1"))
            }
            Self::Ring { link_weight } | Self::DelayLine { link_weight } if !link_weight.is_finite() => {
                Err(Error::invalid("link_weight", link_weight, "use a finite value"))
            }
            _ => Ok(()),
        }
    }

    /// About how much memory the matrix takes, as drawn and as packed for the kernels together.
    pub(crate) fn bytes(self, units: usize) -> f64 {
        let units = units as f64;
        match self {
            Self::Dense => 8.0 * units * units,
            Self::ErdosRenyi { density } | Self::Diagonals { density } => 20.0 * density * units * units + 40.0 * units,
            Self::Ring { .. } | Self::DelayLine { .. } | Self::Zero => 60.0 * units,
        }
    }

    /// Draws a `units × units` matrix. The options must be valid and the memory available.
    pub(crate) fn draw(self, units: usize, stream: &mut Stream) -> Result<Weights> {
        match self {
            Self::Dense => Weights::dense(units, units, stream.weights(units * units)),
            Self::ErdosRenyi { density } => erdos_renyi::draw(units, density, stream),
            Self::Diagonals { density } => diagonals::draw(units, density, stream),
            Self::Ring { link_weight } => chain::build(units, units, link_weight),
            Self::DelayLine { link_weight } => chain::build(units, units - 1, link_weight),
            Self::Zero => chain::build(units, 0, 1.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn draw(topology: Topology, units: usize) -> Weights {
        topology.draw(units, &mut Stream::new(3, "test", 0)).unwrap()
    }

    #[test]
    fn chains_carry_signal_to_the_next_unit() {
        let ring = draw(Topology::Ring { link_weight: 0.5 }, 3).to_matrix::<f64>();
        assert_eq!(ring.transpose().as_slice(), [0.0, 0.0, 0.5, 0.5, 0.0, 0.0, 0.0, 0.5, 0.0]);
        let line = draw(Topology::DelayLine { link_weight: 0.1 }, 3).to_matrix::<f64>();
        assert_eq!(line.transpose().as_slice(), [0.0, 0.0, 0.0, 0.1, 0.0, 0.0, 0.0, 0.1, 0.0]);
        assert_eq!(draw(Topology::Zero, 3).non_zeros(), 0);
    }

    #[test]
    fn erdos_renyi_links_are_binomial() {
        for (units, density) in [(300, 0.001), (300, 0.1), (200, 0.9), (50, 1.0), (100_000, 1e-5), (10, 1e-300)] {
            let weights = draw(Topology::ErdosRenyi { density }, units);
            let expected = density * (units as f64).powi(2);
            let deviation = (expected * (1.0 - density)).sqrt();
            assert!((weights.non_zeros() as f64 - expected).abs() <= 4.0 * deviation, "{units} at {density}");
            let in_first_half = (0..units).flat_map(|row| weights.row(row)).filter(|entry| entry.0 < units / 2).count();
            assert!((in_first_half as f64 - expected / 2.0).abs() <= 4.0 * deviation);
        }
    }

    #[test]
    fn diagonals_are_whole_and_distinct() {
        for (units, density, count) in [(100, 0.1, 10), (7, 1.0, 7), (50, 1e-9, 1)] {
            let weights = draw(Topology::Diagonals { density }, units);
            let offsets = |row: usize| -> std::collections::BTreeSet<usize> {
                weights.row(row).map(|(column, _)| (column + units - row) % units).collect()
            };
            assert_eq!(offsets(0).len(), count);
            assert!((1..units).all(|row| offsets(row) == offsets(0)));
        }
    }
}
