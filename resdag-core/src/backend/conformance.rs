//! The tests that every backend must pass. They judge by residuals and closed forms, and panic on a
//! failure.
//!
//! [`conformance_tests!`](crate::conformance_tests) stamps them onto a backend, in both precisions.

use nalgebra::{Complex, DMatrix, DMatrixView, DMatrixViewMut};

use super::Operand::{Plain, Transposed};
use super::threaded_qr::{Fill, qr_update};
use crate::cell::{Activation, EsnCell, EsnSpec};
use crate::random::Stream;
use crate::{Engine, Error, Real, Runner, Stepping};

/// Defines a `#[test]` for each check in [`backend::conformance`](crate::backend::conformance) and
/// each precision. The argument is an expression that gives the [`Engine`](crate::Engine).
#[macro_export]
macro_rules! conformance_tests {
    ($engine:expr) => {
        $crate::conformance_tests!(
            $engine; products, rank_updates, cholesky, triangular_solves, qr_updates, svd, eigenvalues,
            semidefinite_eigen,
            symmetric_eigenvalues, cell_steps, refusals
        );

        #[test]
        fn shared_qr_updates() {
            $crate::backend::conformance::shared_qr_updates(&$engine);
        }
    };
    ($engine:expr; $($check:ident),+) => {$(
        mod $check {
            use super::*;

            #[test]
            fn in_f32() {
                $crate::backend::conformance::$check::<f32>(&$engine);
            }

            #[test]
            fn in_f64() {
                $crate::backend::conformance::$check::<f64>(&$engine);
            }
        }
    )+};
}

const SIZES: [usize; 6] = [0, 1, 2, 7, 33, 101];

fn size_pairs() -> impl Iterator<Item = (usize, usize)> {
    SIZES
        .into_iter()
        .flat_map(|first| SIZES.map(|second| (first, second)))
}

fn random<T: Real>(rows: usize, columns: usize, index: u64) -> DMatrix<T> {
    let mut stream = Stream::new(rows as u64, "conformance", 10 * columns as u64 + index);
    DMatrix::from_fn(rows, columns, |_, _| T::narrow(stream.weight().into()))
}

/// A matrix inside a border of NaN, which shows any access that ignores the stride.
struct Framed<T>(DMatrix<T>);

impl<T: Real> Framed<T> {
    fn new(matrix: &DMatrix<T>) -> Self {
        let mut framed = Self(DMatrix::from_element(
            matrix.nrows() + 3,
            matrix.ncols() + 3,
            T::narrow(f64::NAN),
        ));
        framed.view_mut().copy_from(matrix);
        framed
    }

    /// An upper triangle, with NaN below the diagonal to catch any read of it.
    fn upper(matrix: &DMatrix<T>) -> Self {
        Self::new(&matrix.map_with_location(|row, column, value| {
            if row > column {
                T::narrow(f64::NAN)
            } else {
                value
            }
        }))
    }

    fn view(&self) -> DMatrixView<'_, T> {
        self.0
            .view((1, 1), (self.0.nrows() - 3, self.0.ncols() - 3))
    }

    fn view_mut(&mut self) -> DMatrixViewMut<'_, T> {
        let shape = self.view().shape();
        self.0.view_mut((1, 1), shape)
    }

    /// The content, after checking that all the NaN around it is still there.
    fn take(self, only_upper: bool) -> DMatrix<T> {
        let size = self.view().nrows();
        let written = if only_upper {
            size * (size + 1) / 2
        } else {
            self.view().len()
        };
        assert_eq!(
            self.0.iter().filter(|value| value.is_finite()).count(),
            written,
            "wrote or read out of bounds"
        );
        if only_upper {
            self.view().upper_triangle()
        } else {
            self.view().into_owned()
        }
    }
}

#[track_caller]
fn assert_close<T: Real>(got: &DMatrix<T>, expected: &DMatrix<T>) {
    let tolerance = 200.0 * T::PRECISION * expected.norm().widen().max(1.0);
    let error = (got - expected).norm().widen();
    assert!(
        error <= tolerance,
        "off by {error:e} at shape {:?}",
        got.shape()
    );
}

/// Products of every shape and transposition.
pub fn products<T: Real>(engine: &Engine) {
    let scale = T::narrow(-0.5);
    for ((rows, columns), depth) in
        size_pairs().flat_map(|pair| [0, 1, 19].map(|depth| (pair, depth)))
    {
        let left = random::<T>(rows, depth, 0);
        let right = random(depth, columns, 1);
        let start = random(rows, columns, 2);
        let stored = [&left, &left.transpose(), &right, &right.transpose()].map(Framed::new);
        for a in [Plain(stored[0].view()), Transposed(stored[1].view())] {
            for b in [Plain(stored[2].view()), Transposed(stored[3].view())] {
                let mut out = Framed::new(&start);
                T::backend(engine)
                    .add_product(out.view_mut(), scale, a, b)
                    .unwrap();
                assert_close(&out.take(false), &(&start + &left * &right * scale));
            }
        }
    }
}

/// Symmetric rank-k updates.
pub fn rank_updates<T: Real>(engine: &Engine) {
    let scale = T::narrow(-2.0);
    for (count, size) in size_pairs() {
        let rows = random::<T>(count, size, 0);
        let start = random(size, size, 1);
        let mut gram = Framed::upper(&start);
        T::backend(engine)
            .rank_update(gram.view_mut(), scale, Framed::new(&rows).view())
            .unwrap();
        assert_close(
            &gram.take(true),
            &(start + rows.tr_mul(&rows) * scale).upper_triangle(),
        );
    }
}

/// Cholesky factors, and the refusal of singular and indefinite matrices.
pub fn cholesky<T: Real>(engine: &Engine) {
    for size in SIZES {
        let rows = random::<T>(2 * size + 3, size, 0);
        let mut factor = Framed::upper(&rows.tr_mul(&rows));
        T::backend(engine).cholesky(factor.view_mut()).unwrap();
        let factor = factor.take(true);
        assert_close(&factor.tr_mul(&factor), &rows.tr_mul(&rows));
    }
    for entries in [[1.0, 1.0, 1.0, 1.0], [1.0, 2.0, 2.0, 1.0], [0.0; 4]] {
        let mut matrix = DMatrix::from_row_slice(2, 2, &entries.map(T::narrow));
        assert_eq!(
            T::backend(engine).cholesky(matrix.as_view_mut()),
            Err(Error::NotPositiveDefinite)
        );
    }
}

/// Triangular solves, plain and transposed.
pub fn triangular_solves<T: Real>(engine: &Engine) {
    for (size, count) in size_pairs() {
        let upper = random::<T>(size, size, 0).upper_triangle()
            + DMatrix::identity(size, size) * T::narrow(8.0);
        let stored = Framed::upper(&upper);
        let right = random(size, count, 1);
        for (operand, matrix) in [
            (Plain(stored.view()), upper.clone()),
            (Transposed(stored.view()), upper.transpose()),
        ] {
            let mut solution = Framed::new(&right);
            T::backend(engine)
                .solve_triangular(operand, solution.view_mut())
                .unwrap();
            assert_close(&(matrix * solution.take(false)), &right);
        }
    }
}

/// QR updates, of singular matrices too, and of columns that are all but dependent.
pub fn qr_updates<T: Real>(engine: &Engine) {
    for (count, size) in size_pairs() {
        let mut rows = random::<T>(count, size, 0);
        let mut factor = Framed::upper(&DMatrix::zeros(size, size));
        if size > 2 {
            rows.column_mut(0).fill(T::zero());
            let copy = rows.column(1).into_owned();
            rows.set_column(2, &copy);
        }
        let more = random(3, size, 1);
        for block in [&rows, &more] {
            T::backend(engine)
                .qr_update(factor.view_mut(), Framed::new(block).view_mut())
                .unwrap();
        }
        let factor = factor.take(true);
        assert_close(
            &factor.tr_mul(&factor),
            &(rows.tr_mul(&rows) + more.tr_mul(&more)),
        );
    }
    let count = 1_024;
    let gap = 64.0 * T::PRECISION;
    let entry = |row: usize, column: usize| {
        T::narrow(1.0 + column as f64 * if row.is_multiple_of(2) { gap } else { -gap })
    };
    let mut factor = DMatrix::zeros(2, 2);
    T::backend(engine)
        .qr_update(
            factor.as_view_mut(),
            DMatrix::from_fn(count, 2, entry).as_view_mut(),
        )
        .unwrap();
    assert!(
        (factor[(1, 1)].widen().abs() / (32.0 * gap) - 1.0).abs() < 0.2,
        "a small column was lost"
    );
}

/// QR updates that threads share, of full rows and of triangles, with columns that need no reflector.
pub fn shared_qr_updates(engine: &Engine) {
    for (threads, count, size) in [(1, 70, 70), (2, 500, 211), (5, 512, 290)] {
        let engine = engine.clone().with_threads(threads);
        let mut rows = random::<f64>(count, size, 0);
        rows.column_mut(0).fill(0.0);
        rows.column_mut(40).fill(0.0);
        let mut triangle = random::<f64>(size, size, 1).upper_triangle();
        triangle.column_mut(0).fill(0.0);
        let mut factor = Framed::upper(&DMatrix::zeros(size, size));
        for (block, fill) in [(&triangle, Fill::UpperTriangle), (&rows, Fill::Everywhere)] {
            for _ in 0..2 {
                qr_update(
                    &engine,
                    factor.view_mut(),
                    Framed::new(block).view_mut(),
                    fill,
                )
                .unwrap();
            }
        }
        let factor = factor.take(true);
        let expected = (rows.transpose() * &rows + triangle.transpose() * &triangle) * 2.0;
        assert_close(&(factor.transpose() * &factor), &expected);
    }
}

/// Singular value decompositions, of full and of lower rank.
pub fn svd<T: Real>(engine: &Engine) {
    for (rows, columns) in size_pairs() {
        for matrix in [
            random::<T>(rows, columns, 0),
            random::<T>(rows, 1, 1) * random::<T>(1, columns, 2),
        ] {
            let svd = T::backend(engine).svd(Framed::new(&matrix).view()).unwrap();
            let identity = DMatrix::identity(rows.min(columns), rows.min(columns));
            assert!(
                svd.values.is_sorted_by(|a, b| a >= b)
                    && svd.values.iter().all(|&value| value >= T::zero())
            );
            assert_close(&svd.u.tr_mul(&svd.u), &identity);
            assert_close(&svd.v.tr_mul(&svd.v), &identity);
            assert_close(
                &(svd.u * DMatrix::from_diagonal(&svd.values.into()) * svd.v.transpose()),
                &matrix,
            );
        }
    }
}

/// Products of rows, of full and of low rank, from their eigenvalues and eigenvectors.
pub fn semidefinite_eigen<T: Real>(engine: &Engine) {
    for (rows, columns) in size_pairs() {
        let factor = random::<T>(rows, columns, 0);
        let matrix = factor.tr_mul(&factor);
        let found = T::backend(engine).semidefinite_eigen(Framed::upper(&matrix).view());
        let (values, vectors) = found.unwrap();
        assert_close(
            &vectors.tr_mul(&vectors),
            &DMatrix::identity(columns, columns),
        );
        let values = DMatrix::from_diagonal(&values.into());
        assert_close(&(&vectors * values * vectors.transpose()), &matrix);
    }
}

/// `matrix` in a random orthonormal basis.
fn rotated<T: Real>(matrix: DMatrix<T>) -> DMatrix<T> {
    if matrix.is_empty() {
        return matrix;
    }
    let basis = random::<T>(matrix.nrows(), matrix.nrows(), 0).qr().q();
    &basis * matrix * basis.transpose()
}

/// Eigenvalues of matrices built from known real values and complex pairs, and of the zero matrix.
pub fn eigenvalues<T: Real>(engine: &Engine) {
    for size in SIZES {
        let value = |index: usize| {
            let imaginary = if index / 2 * 2 + 1 == size {
                0.0
            } else {
                [0.5, -0.5][index % 2]
            };
            Complex::new((index / 2) as f64 / size as f64 - 0.25, imaginary)
        };
        let entry = |row: usize, column: usize| match row ^ column {
            0 => T::narrow(value(row).re),
            1 => T::narrow(value(row).im),
            _ => T::zero(),
        };
        let matrix = Framed::new(&rotated(DMatrix::from_fn(size, size, entry)));
        let found = T::backend(engine).eigenvalues(matrix.view()).unwrap();
        assert_eq!(found.len(), size);
        for expected in (0..size).map(value) {
            let distance =
                |z: &Complex<T>| (z.re.widen() - expected.re).hypot(z.im.widen() - expected.im);
            assert!(
                found.iter().any(|z| distance(z) < 200.0 * T::PRECISION),
                "{expected} is missing"
            );
        }
        let zeros = T::backend(engine)
            .eigenvalues(DMatrix::zeros(size, size).as_view())
            .unwrap();
        assert_eq!(zeros, vec![Complex::new(T::zero(), T::zero()); size]);
    }
}

/// Eigenvalues of symmetric matrices built from known ones.
pub fn symmetric_eigenvalues<T: Real>(engine: &Engine) {
    for size in SIZES {
        let values = DMatrix::from_fn(size, 1, |index, _| T::narrow((index / 2) as f64 - 3.0));
        let matrix = Framed::upper(&rotated(DMatrix::from_diagonal(&values.column(0))));
        let found = T::backend(engine)
            .symmetric_eigenvalues(matrix.view())
            .unwrap();
        assert_close(&DMatrix::from_vec(size, 1, found), &values);
    }
}

/// Single and batched steps against the update written out in nalgebra.
pub fn cell_steps<T: Real>(engine: &Engine) {
    let engine = engine.clone().with_stepping(Stepping::Backend);
    for (units, lanes) in [(1, 1), (1, 3), (7, 1), (33, 2), (101, 1), (101, 17)] {
        let spec = EsnSpec {
            spectral_radius: Some(0.9),
            ..EsnSpec::new(units)
        };
        let (weights, _) = spec.draw(2, 1, 0, 0, &engine).unwrap();
        let cell = EsnCell::<T>::new(&weights, Activation::Tanh, &0.25.into(), &engine).unwrap();
        let mut runner = Runner::new(std::sync::Arc::new(cell), lanes);
        let mut states = DMatrix::<T>::zeros(lanes, units);
        for step in 0..3 {
            let inputs = random::<T>(lanes, 3, step);
            let sums = &states * weights.recurrent.to_matrix::<T>().transpose()
                + inputs.columns(0, 2) * weights.feedback.to_matrix::<T>().transpose()
                + inputs.columns(2, 1)
                    * weights
                        .driver
                        .as_ref()
                        .unwrap()
                        .to_matrix::<T>()
                        .transpose();
            let activated =
                sums.map_with_location(|_, unit, sum| (sum + T::narrow(weights.bias[unit])).tanh());
            states = states * T::narrow(0.75) + activated * T::narrow(0.25);
            let output = runner.step(inputs.as_slice()).unwrap();
            assert_close(&DMatrix::from_column_slice(lanes, units, output), &states);
        }
    }
}

/// Wrong shapes and non-finite entries give errors, not panics or endless loops.
pub fn refusals<T: Real>(engine: &Engine) {
    let backend = T::backend(engine);
    let mut square = random::<T>(3, 3, 0);
    let mut wide = random::<T>(2, 4, 0);
    let wrong_shapes = [
        backend.add_product(
            square.as_view_mut(),
            T::one(),
            Plain(wide.as_view()),
            Transposed(wide.as_view()),
        ),
        backend.rank_update(square.as_view_mut(), T::one(), wide.as_view()),
        backend.cholesky(wide.as_view_mut()),
        backend.solve_triangular(Plain(square.as_view()), wide.as_view_mut()),
        backend.qr_update(square.as_view_mut(), wide.as_view_mut()),
        backend.eigenvalues(wide.as_view()).map(drop),
        backend.symmetric_eigenvalues(wide.as_view()).map(drop),
    ];
    assert!(
        wrong_shapes
            .iter()
            .all(|outcome| matches!(outcome, Err(Error::Size { .. }))),
        "{wrong_shapes:?}"
    );
    for bad in [f64::NAN, f64::INFINITY] {
        square[(0, 1)] = T::narrow(bad);
        let not_finite = [
            backend.cholesky(square.clone().as_view_mut()),
            backend.svd(square.as_view()).map(drop),
            backend.eigenvalues(square.as_view()).map(drop),
            backend.symmetric_eigenvalues(square.as_view()).map(drop),
        ];
        assert!(
            not_finite
                .iter()
                .all(|outcome| matches!(outcome, Err(Error::NotFinite { .. }))),
            "{not_finite:?}"
        );
    }
}
