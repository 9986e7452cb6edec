//! Random streams that give the same numbers on every platform.

use rand_xoshiro::rand_core::{Rng, SeedableRng};
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};

/// A xoshiro256++ stream derived from a seed, a purpose and an index, so that no draw disturbs
/// another.
#[derive(Clone, Debug)]
pub struct Stream(Xoshiro256PlusPlus);

impl Stream {
    /// The stream for `purpose` (such as the name of a matrix) and `index` (such as a node or a
    /// restart).
    pub fn new(seed: u64, purpose: &str, index: u64) -> Self {
        let mix = |word: u64| SplitMix64::seed_from_u64(word).next_u64();
        let words = purpose.bytes().map(u64::from).chain([index]);
        Self(Xoshiro256PlusPlus::seed_from_u64(
            words.fold(mix(seed), |key, word| mix(key ^ word)),
        ))
    }

    /// A draw from U(−1, 1) that is never 0. Weights are `f32` values, which halves their storage
    /// without rounding.
    #[inline]
    pub fn weight(&mut self) -> f32 {
        const STEPS: i32 = 1 << 24;
        let odd = 2 * (self.0.next_u64() >> 40) as i32 + 1;
        (odd - STEPS) as f32 / STEPS as f32
    }

    /// `count` draws of [`weight`](Self::weight).
    pub fn weights(&mut self, count: usize) -> Vec<f32> {
        (0..count).map(|_| self.weight()).collect()
    }

    /// A uniform draw from (0, 1].
    #[inline]
    pub fn unit(&mut self) -> f64 {
        ((self.0.next_u64() >> 11) + 1) as f64 / (1u64 << 53) as f64
    }

    /// A uniform draw from `0..bound`.
    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.0.next_u64()) * bound as u128) >> 64) as usize
    }

    /// Moves `count` random items to the front, and returns them. Panics if there are fewer.
    pub fn choose<'a, T>(&mut self, items: &'a mut [T], count: usize) -> &'a mut [T] {
        (0..count).for_each(|index| items.swap(index, index + self.below(items.len() - index)));
        &mut items[..count]
    }

    /// Puts the items in random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        self.choose(items, items.len());
    }

    /// A draw from N(0, 1).
    pub fn normal(&mut self) -> f64 {
        // `libm`, unlike the system's library, rounds the same way everywhere.
        (-2.0 * libm::log(self.unit())).sqrt() * libm::cos(std::f64::consts::TAU * self.unit())
    }

    /// `count` draws of [`normal`](Self::normal).
    pub fn normals(&mut self, count: usize) -> Vec<f64> {
        (0..count).map(|_| self.normal()).collect()
    }
}

/// Selects the random weights of one of a model's reservoirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WeightSeed {
    /// The user's seed.
    pub seed: u64,
    /// The reservoir's number among the model's reservoirs, from 0.
    pub reservoir: u64,
}

impl WeightSeed {
    /// The stream of the reservoir's array of this name.
    pub fn stream(self, array: &str) -> Stream {
        Stream::new(self.seed, array, self.reservoir)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mean_and_variance(values: &[f64]) -> (f64, f64) {
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        (
            mean,
            values.iter().map(|v| (v - mean).powi(2)).sum::<f64>() / values.len() as f64,
        )
    }

    #[test]
    fn draws_have_the_moments_of_their_distributions() {
        let mut stream = Stream::new(1, "test", 0);
        let weights: Vec<f64> = stream.weights(200_000).into_iter().map(f64::from).collect();
        let (mean, variance) = mean_and_variance(&weights);
        assert!(mean.abs() < 0.005 && (variance - 1.0 / 3.0).abs() < 0.005);
        assert!(weights.iter().all(|w| w.abs() < 1.0 && *w != 0.0));
        let (mean, variance) = mean_and_variance(&stream.normals(200_000));
        assert!(mean.abs() < 0.01 && (variance - 1.0).abs() < 0.01);
    }

    #[test]
    fn seed_purpose_and_index_each_select_a_stream() {
        let draw = |seed, purpose, index| Stream::new(seed, purpose, index).weights(4);
        assert_eq!(draw(0, "a", 0), draw(0, "a", 0));
        for other in [draw(1, "a", 0), draw(0, "b", 0), draw(0, "a", 1)] {
            assert_ne!(draw(0, "a", 0), other);
        }
    }
}
