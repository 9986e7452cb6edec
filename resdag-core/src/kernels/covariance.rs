//! The one pass over a covariance matrix that a step of recursive least squares needs.

use pulp::Simd;

use super::{Kernel, Vector};

/// `P ← (P − u·uᵀ) · scale`, and then `gain = P · x`, on the rows of the lower triangle of `P`,
/// packed end to end.
pub(crate) struct DowndateAndMultiply<'a> {
    pub triangle: &'a mut [f64],
    pub u: &'a [f64],
    pub scale: f64,
    pub x: &'a [f64],
    pub gain: &'a mut [f64],
}

impl Kernel for DowndateAndMultiply<'_> {
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S) {
        let width = Vector::<f64, S>::WIDTH;
        let scale = Vector::<f64, S>::splat(simd, self.scale);
        let mut rest = &mut *self.triangle;
        self.gain.fill(0.0);
        for (index, (&own_u, &own_x)) in self.u.iter().zip(self.x).enumerate() {
            let (row, later) = rest.split_at_mut(index + 1);
            let factor = Vector::splat(simd, -own_u * self.scale);
            let weight = Vector::splat(simd, own_x);
            let mut sum = Vector::constant(simd, 0.0);
            macro_rules! take {
                ($p:expr, $u:expr, $x:expr, $gain:expr) => {{
                    let entries =
                        factor.mul_add(Vector::load(simd, $u), Vector::load(simd, $p) * scale);
                    entries.store($p);
                    entries
                        .mul_add(weight, Vector::load(simd, $gain))
                        .store($gain);
                    sum = entries.mul_add(Vector::load(simd, $x), sum);
                }};
            }
            let whole = row.len() - row.len() % width;
            let others = self
                .u
                .chunks_exact(width)
                .zip(self.x.chunks_exact(width))
                .zip(self.gain.chunks_exact_mut(width));
            for (p, ((u, x), gain)) in row.chunks_exact_mut(width).zip(others) {
                take!(p, u, x, gain);
            }
            if whole <= index {
                take!(
                    &mut row[whole..],
                    &self.u[whole..=index],
                    &self.x[whole..=index],
                    &mut self.gain[whole..=index]
                );
            }
            // No earlier row reaches this entry, and the sum already has the diagonal's share.
            self.gain[index] = sum.total();
            rest = later;
        }
    }
}
