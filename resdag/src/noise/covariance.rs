//! The algebra of a Kalman filter whose state is a window of the last rows, newest first.
//!
//! A step puts a new row on top, which is the Jacobian times the window, and drops the oldest.
//! Matrices are slices, row after row, so that a cell can keep them in its state.

/// `to += factor · from`.
#[inline]
pub(super) fn add_scaled(to: &mut [f64], factor: f64, from: &[f64]) {
    to.iter_mut()
        .zip(from)
        .for_each(|(to, from)| *to += factor * from);
}

#[derive(Clone, Copy)]
pub(super) struct Window {
    /// The values in one row, and in the whole window.
    pub width: usize,
    pub size: usize,
}

impl Window {
    /// The window of a model that reads `memory` rows before the present one.
    pub(super) fn new(width: usize, memory: usize) -> Self {
        Self {
            width,
            size: width * (memory + 1),
        }
    }

    /// Takes in a measurement of one entry. It writes the gain, and returns the variance with which
    /// the measurement was predicted.
    pub(super) fn observe(
        self,
        covariance: &mut [f64],
        entry: usize,
        noise: f64,
        gain: &mut [f64],
    ) -> f64 {
        gain.copy_from_slice(&covariance[entry * self.size..][..self.size]);
        let variance = gain[entry] + noise * noise;
        gain.iter_mut().for_each(|own| *own /= variance);
        for (row, own) in covariance.chunks_exact_mut(self.size).zip(&*gain) {
            add_scaled(row, -own * variance, gain);
        }
        variance
    }

    /// Multiplies a matrix, with a row for each entry, by the step from the left.
    pub(super) fn advance(self, jacobian: &[f64], matrix: &mut [f64], scratch: &mut [f64]) {
        let columns = matrix.len() / self.size;
        let top = &mut scratch[..self.width * columns];
        top.fill(0.0);
        for (new, slopes) in top
            .chunks_exact_mut(columns)
            .zip(jacobian.chunks_exact(self.size))
        {
            for (old, &slope) in matrix.chunks_exact(columns).zip(slopes) {
                add_scaled(new, slope, old);
            }
        }
        matrix.copy_within(..matrix.len() - top.len(), top.len());
        matrix[..top.len()].copy_from_slice(top);
    }

    /// As [`advance`](Self::advance), by the step's transpose.
    pub(super) fn retreat(self, jacobian: &[f64], matrix: &mut [f64], scratch: &mut [f64]) {
        let length = matrix.len();
        let columns = length / self.size;
        let top = &mut scratch[..self.width * columns];
        top.copy_from_slice(&matrix[..top.len()]);
        matrix.copy_within(top.len().., 0);
        matrix[length - top.len()..].fill(0.0);
        for (old, slopes) in top
            .chunks_exact(columns)
            .zip(jacobian.chunks_exact(self.size))
        {
            for (new, &slope) in matrix.chunks_exact_mut(columns).zip(slopes) {
                add_scaled(new, slope, old);
            }
        }
    }

    /// Applies a product from the left to both sides of a symmetric matrix.
    pub(super) fn on_both_sides(self, matrix: &mut [f64], mut multiply: impl FnMut(&mut [f64])) {
        let pairs = || {
            let below = |row| {
                (0..row).map(move |column| (row * self.size + column, column * self.size + row))
            };
            (0..self.size).flat_map(below)
        };
        multiply(matrix);
        pairs().for_each(|(below, above)| matrix.swap(below, above));
        multiply(matrix);
        // Chaos would amplify any asymmetry that rounding leaves.
        pairs().for_each(|(below, above)| matrix[below] = matrix[above]);
    }

    /// The covariance after a step whose new row has this variance of its own.
    pub(super) fn advance_covariance(
        self,
        jacobian: &[f64],
        covariance: &mut [f64],
        variance: f64,
        scratch: &mut [f64],
    ) {
        self.on_both_sides(covariance, |matrix| self.advance(jacobian, matrix, scratch));
        (0..self.width).for_each(|entry| covariance[entry * (self.size + 1)] += variance);
    }
}
