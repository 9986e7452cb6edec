//! How unusual the error of a stream's prediction is.

/// The errors before the first surprise, and the most that the usual error averages over.
const LEAST_ERRORS: f64 = 20.0;
const MOST_ERRORS: f64 = 1_000.0;
/// An error counts as at most this many usual ones, so that one alarm does not hide the next.
const LARGEST_COUNTED: f64 = 10.0;

/// One column's earlier errors. Each prediction was made before its row came, so they are held out.
#[derive(Clone, Copy, Default)]
pub(crate) struct UsualError {
    mean_square: f64,
    count: f64,
}

impl UsualError {
    /// The numbers in a [`position`](Self::position).
    pub(crate) const WIDTH: usize = 2;

    /// The size of an error in root mean squares of the earlier ones. NaN if those are too few.
    #[inline]
    pub(crate) fn surprise(self, error: f64) -> f64 {
        match self.count >= LEAST_ERRORS {
            true if error == 0.0 => 0.0,
            true => error.abs() / self.mean_square.sqrt(),
            false => f64::NAN,
        }
    }

    #[inline]
    pub(crate) fn add(&mut self, error: f64) {
        let mut square = error * error;
        if !square.is_finite() {
            return;
        }
        if self.count >= LEAST_ERRORS && self.mean_square > 0.0 {
            square = square.min(LARGEST_COUNTED.powi(2) * self.mean_square);
        }
        self.count = MOST_ERRORS.min(self.count + 1.0);
        self.mean_square += (square - self.mean_square) / self.count;
    }

    /// What changes from row to row.
    pub(crate) fn position(&self) -> [f64; Self::WIDTH] {
        [self.mean_square, self.count]
    }

    pub(crate) fn set_position(&mut self, position: [f64; Self::WIDTH]) {
        [self.mean_square, self.count] = position;
    }
}
