//! What the topologies share.

use crate::random::Stream;
use crate::{Engine, Error, Result, Weights};

/// What a draw depends on.
pub(super) struct DrawContext<'a> {
    pub units: usize,
    pub stream: &'a mut Stream,
    pub engine: &'a Engine,
}

/// A recurrent matrix, and its spectral radius where that has a closed form.
pub(crate) struct Drawn {
    pub weights: Weights,
    pub radius: Option<f64>,
}

impl From<Weights> for Drawn {
    fn from(weights: Weights) -> Self {
        Self {
            weights,
            radius: None,
        }
    }
}

impl DrawContext<'_> {
    /// Fails unless there are `spare` more units than `count`.
    pub(super) fn check_below_units(
        &self,
        name: &'static str,
        count: usize,
        spare: usize,
    ) -> Result<()> {
        if count + spare > self.units {
            return Err(Error::invalid(
                name,
                count,
                format!(
                    "use at most {} with {} units",
                    self.units - spare,
                    self.units
                ),
            ));
        }
        Ok(())
    }

    /// The matrix of links given as (from, to, weight).
    pub(super) fn linking(
        &self,
        links: impl IntoIterator<Item = (usize, usize, f64)>,
    ) -> Result<Weights> {
        Weights::from_triplets(
            self.units,
            self.units,
            links
                .into_iter()
                .map(|(from, to, weight)| (to, from, weight)),
        )
    }

    /// Links given as (from, to), with weights from U(−1, 1).
    pub(super) fn linking_randomly(self, pairs: Vec<(usize, usize)>) -> Result<Drawn> {
        let weights = self.stream.weights(pairs.len());
        self.linking(
            pairs
                .into_iter()
                .zip(weights)
                .map(|((from, to), weight)| (from, to, weight.into())),
        )
        .map(Drawn::from)
    }

    /// The matrix that links each pair of units in both directions, with one weight for both.
    pub(super) fn linking_both_ways(self, pairs: Vec<(usize, usize)>) -> Result<Drawn> {
        let weights = self.stream.weights(pairs.len());
        let both = |((one, other), weight): (_, f32)| {
            [(one, other, weight.into()), (other, one, weight.into())]
        };
        self.linking(pairs.into_iter().zip(weights).flat_map(both))
            .map(Drawn::from)
    }
}
