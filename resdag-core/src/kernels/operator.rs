//! A weight matrix packed for multiplication, and the rule that picks its layout.

use pulp::Simd;

use super::dense::Dense;
use super::diagonals::{self, Diagonals};
use super::product::{Checked, line};
use super::sparse::Sparse;
use super::thin::Thin;
use super::{Dispatcher, Kernel, Product};
use crate::{Real, SimdLevel, Weights};

/// A packed matrix.
pub(crate) trait Operator<T>: Send + Sync {
    /// Panics if the product's sizes do not fit the matrix.
    fn multiply(&self, product: &mut Product<'_, T>);

    /// The time of one product, in the multiply-adds of a dense single-lane one.
    fn cost(&self, lanes: usize) -> usize;
}

/// One way to store a matrix.
pub(super) trait MatrixLayout<T>: Send + Sync + 'static {
    fn cost(&self, lanes: usize) -> usize;

    /// # Safety
    /// The product must have one lane, and have been checked against this matrix.
    unsafe fn single<S: Simd>(&self, simd: S, product: Checked<'_, T>);

    /// # Safety
    /// The product must have been checked against this matrix.
    unsafe fn batch<S: Simd>(&self, simd: S, product: Checked<'_, T>);
}

struct Packed<T, L> {
    layout: L,
    shape: (usize, usize),
    scale: T,
    dispatcher: Dispatcher,
}

struct Multiply<'a, 'b, T, L, const BATCH: bool>(&'a Packed<T, L>, &'a mut Product<'b, T>);

impl<T: Real, L: MatrixLayout<T>, const BATCH: bool> Kernel for Multiply<'_, '_, T, L, BATCH> {
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S) {
        let Packed {
            layout,
            shape,
            scale,
            ..
        } = self.0;
        let product = Checked::new(self.1, *shape, *scale);
        // SAFETY: the product was just checked, and `Packed::multiply` picks `BATCH` by its lanes.
        unsafe {
            if BATCH {
                layout.batch(simd, product)
            } else {
                layout.single(simd, product)
            }
        }
    }
}

impl<T: Real, L: MatrixLayout<T>> Operator<T> for Packed<T, L> {
    fn multiply(&self, product: &mut Product<'_, T>) {
        if product.lanes == 1 {
            self.dispatcher
                .run(&mut Multiply::<T, L, false>(self, product));
        } else {
            self.dispatcher
                .run(&mut Multiply::<T, L, true>(self, product));
        }
    }

    fn cost(&self, lanes: usize) -> usize {
        self.layout.cost(lanes)
    }
}

fn boxed<T: Real>(
    layout: impl MatrixLayout<T>,
    weights: &Weights,
    level: SimdLevel,
) -> Box<dyn Operator<T>> {
    let shape = (weights.rows(), weights.columns());
    Box::new(Packed {
        layout,
        shape,
        scale: T::narrow(weights.scale()),
        dispatcher: Dispatcher::new(level),
    })
}

/// Packs a matrix in the layout that multiplies it fastest.
pub(crate) fn pack<T: Real>(weights: &Weights, level: SimdLevel) -> Box<dyn Operator<T>> {
    T::pack(weights, level)
}

/// As [`pack`], but a matrix of very few rows gets a layout whose sums depend on the number of
/// lanes.
pub(crate) fn pack_readout(weights: &Weights, level: SimdLevel) -> Box<dyn Operator<f64>> {
    if weights.rows() < line::<f64>() {
        boxed(Thin::new(weights), weights, level)
    } else {
        pack(weights, level)
    }
}

/// The layout depends on the pattern alone, so that AVX2 and AVX-512 sum each row in the same
/// order.
pub(super) fn pack_as<T: Real, W: Real>(
    weights: &Weights,
    level: SimdLevel,
) -> Box<dyn Operator<T>> {
    // Measured break-even points: a link costs three dense entries, and sorting a row back into
    // place twenty-four.
    let dense_cost = weights.rows() * weights.columns();
    let sparse_cost = 3 * weights.non_zeros() + 24 * weights.rows();
    if let Some(offsets) = diagonals::offsets_within(weights, dense_cost.min(sparse_cost)) {
        return boxed(Diagonals::<W>::new::<T>(weights, offsets), weights, level);
    }
    if dense_cost <= sparse_cost {
        return boxed(Dense::<W>::new::<T>(weights), weights, level);
    }
    let sparse = if weights.columns() <= 1 << u16::BITS {
        boxed(Sparse::<W, u16>::new::<T>(weights), weights, level)
    } else {
        boxed(Sparse::<W, u32>::new::<T>(weights), weights, level)
    };
    #[cfg(target_arch = "x86_64")]
    let sparse = super::windows::over::<T, W>(sparse, weights, level);
    sparse
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::panel;
    use crate::random::Stream;

    fn random_matrix(
        stream: &mut Stream,
        rows: usize,
        columns: usize,
        keep: impl Fn(usize, usize) -> f64,
    ) -> Weights {
        let wide = stream.below(2) == 0;
        let mut triplets = Vec::new();
        for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column)))
        {
            if stream.unit() <= keep(row, column) {
                triplets.push((
                    row,
                    column,
                    if wide {
                        stream.normal()
                    } else {
                        f64::from(stream.weight())
                    },
                ));
            }
        }
        Weights::from_triplets(rows, columns, triplets)
            .unwrap()
            .scaled(0.7)
            .unwrap()
    }

    fn multiply<T: Real>(
        operator: &dyn Operator<T>,
        x: &[T],
        lanes: usize,
        bias: &[T],
        as_bias: bool,
    ) -> Vec<T> {
        let mut out: Vec<T> = bias
            .iter()
            .flat_map(|&b| vec![if as_bias { T::one() } else { b }; lanes])
            .collect();
        for start in (0..bias.len()).step_by(2 * panel::<T>()) {
            let rows = start..bias.len().min(start + 2 * panel::<T>());
            let bias = as_bias.then(|| &bias[rows.clone()]);
            let out = &mut out[rows.start * lanes..rows.end * lanes];
            operator.multiply(&mut Product {
                rows,
                lanes,
                x,
                bias,
                out,
            });
        }
        out
    }

    fn check<T: Real>(
        operator: &dyn Operator<T>,
        weights: &Weights,
        same_bits: bool,
        stream: &mut Stream,
    ) {
        let mut draw = |count| {
            stream
                .weights(count)
                .into_iter()
                .map(|v| T::narrow(v.into()))
                .collect::<Vec<T>>()
        };
        for (lanes, as_bias) in [
            (1, true),
            (1, false),
            (2, true),
            (7, false),
            (8, true),
            (19, true),
            (70, false),
        ] {
            let x = draw(weights.columns() * lanes);
            let bias = draw(weights.rows());
            let out = multiply(operator, &x, lanes, &bias, as_bias);
            for lane in 0..lanes {
                let x: Vec<T> = x.iter().skip(lane).step_by(lanes).copied().collect();
                let alone = multiply(operator, &x, 1, &bias, as_bias);
                for row in 0..weights.rows() {
                    let sum: f64 = weights
                        .row(row)
                        .map(|(column, value)| value * x[column].widen())
                        .sum();
                    let got = out[row * lanes + lane];
                    let error = (got.widen() - (bias[row].widen() + weights.scale() * sum)).abs();
                    assert!(
                        error < 200.0 * T::PRECISION,
                        "row {row} of {}, {lanes} lanes",
                        weights.rows()
                    );
                    assert!(
                        !same_bits || got == alone[row],
                        "lane {lane} of {lanes} differs from its run alone"
                    );
                }
            }
        }
    }

    #[test]
    fn every_layout_matches_plain_arithmetic_at_every_level() {
        let stream = &mut Stream::new(0, "kernel test", 0);
        for level in SimdLevel::available() {
            for n in [1, 2, 7, 17, 41, 64, 100, 131, 290] {
                let matrices = [
                    random_matrix(stream, n, n, |_, _| 1.0),
                    random_matrix(stream, n, 3, |_, _| 1.0),
                    random_matrix(stream, n, n, |_, _| 0.0),
                    random_matrix(stream, n, n + 5, |_, _| 0.01),
                    random_matrix(stream, n, n + 5, |_, _| 0.15),
                    random_matrix(stream, n, n, |row, _| if row == 1 { 1.0 } else { 0.02 }),
                    random_matrix(stream, n, n, |r, c| {
                        f64::from([0, 5, n - 1].contains(&((c + n - r) % n)))
                    }),
                ];
                for weights in &matrices {
                    check::<f64>(&*pack(weights, level), weights, true, stream);
                    check::<f32>(&*pack(weights, level), weights, true, stream);
                }
                let readout = random_matrix(stream, n % 9 + 1, n, |_, _| 1.0);
                check(&*pack_readout(&readout, level), &readout, false, stream);
            }
        }
    }

    #[test]
    fn columns_beyond_sixteen_bits_are_reached() {
        let stream = &mut Stream::new(0, "kernel test", 1);
        for columns in [65_536, 65_537] {
            let weights =
                Weights::from_triplets(3, columns, [(0, columns - 1, 2.0), (2, 1, -1.0)]).unwrap();
            check::<f64>(&*pack(&weights, SimdLevel::best()), &weights, true, stream);
        }
    }
}
