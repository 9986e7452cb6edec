//! Each backend method, with nalgebra's own algorithms as a further opinion.

use anyhow::{Context, Result};
use resdag::Engine;
use resdag::core::backend::Operand::{Plain, Transposed};
use resdag::core::random::Stream;
use resdag::core::{Backend, Real};
use resdag::nalgebra::{Complex, DMatrix};

use super::Comparison;

const SIZE: usize = 75;
const ROWS: usize = 203;
/// The tolerance, in roundings of the largest value.
const ROUNDINGS: f64 = 500.0;

fn sorted<T: Real>(values: impl IntoIterator<Item = T>) -> DMatrix<T> {
    let mut values: Vec<T> = values.into_iter().collect();
    values.sort_by(|a, b| a.widen().total_cmp(&b.widen()));
    DMatrix::from_vec(values.len(), 1, values)
}

/// Eigenvalues in a form that does not depend on their order.
fn spectrum<T: Real>(values: &[Complex<T>]) -> DMatrix<T> {
    let [real, imaginary] = [
        sorted(values.iter().map(|z| z.re)),
        sorted(values.iter().map(|z| z.im)),
    ];
    DMatrix::from_columns(&[real.column(0), imaginary.column(0)])
}

/// An R factor with the signs of its rows settled.
fn positive_diagonal<T: Real>(upper: &DMatrix<T>) -> DMatrix<T> {
    upper
        .upper_triangle()
        .map_with_location(|row, _, value| value * upper[(row, row)].signum())
}

pub(super) fn compare<T: Real>(engines: &[Engine]) -> Result<Vec<Comparison>> {
    let mut stream = Stream::new(0, "cross-validation", 0);
    let mut random =
        |rows, columns| DMatrix::from_fn(rows, columns, |_, _| T::narrow(stream.normal()));
    let tall = random(ROWS, SIZE);
    let square = random(SIZE, SIZE);
    let vector = random(SIZE, 1);
    let gram = tall.tr_mul(&tall);
    let one = T::one();
    let upper = gram
        .clone()
        .cholesky()
        .context("nalgebra's Cholesky failed")?
        .l()
        .transpose();

    let mut comparisons = Vec::new();
    type InPlace<'a, T> = &'a dyn Fn(&dyn Backend<T>, &mut DMatrix<T>) -> resdag::core::Result<()>;
    let mut compare = |name: &str,
                       third: DMatrix<T>,
                       start: &DMatrix<T>,
                       compute: InPlace<'_, T>|
     -> Result<()> {
        let widened = |matrix: &DMatrix<T>| matrix.iter().map(|value| value.widen()).collect();
        let mut results = Vec::new();
        for engine in engines {
            let mut result = start.clone();
            compute(T::backend(engine), &mut result)
                .with_context(|| format!("{name} on {}", engine.name()))?;
            results.push((engine.name().to_owned(), widened(&result)));
        }
        results.push(("nalgebra".into(), widened(&third)));
        comparisons.push(Comparison::new(
            name,
            std::any::type_name::<T>(),
            ROUNDINGS * T::PRECISION,
            results,
        ));
        Ok(())
    };

    compare(
        "matrix product",
        &tall + &tall * square.transpose(),
        &tall,
        &|backend, out| {
            backend.add_product(
                out.as_view_mut(),
                one,
                Plain(tall.as_view()),
                Transposed(square.as_view()),
            )
        },
    )?;
    compare(
        "matrix-vector product",
        &vector + &square * &vector,
        &vector,
        &|backend, out| {
            backend.add_product(
                out.as_view_mut(),
                one,
                Plain(square.as_view()),
                Plain(vector.as_view()),
            )
        },
    )?;
    compare(
        "rank update",
        gram.upper_triangle() + &upper,
        &upper,
        &|backend, out| backend.rank_update(out.as_view_mut(), one, tall.as_view()),
    )?;
    compare(
        "Cholesky",
        upper.clone(),
        &gram.upper_triangle(),
        &|backend, out| backend.cholesky(out.as_view_mut()),
    )?;
    let solution = upper
        .solve_upper_triangular(&square)
        .context("nalgebra's triangular solve failed")?;
    compare("triangular solve", solution, &square, &|backend, out| {
        backend.solve_triangular(Plain(upper.as_view()), out.as_view_mut())
    })?;
    compare(
        "QR update",
        positive_diagonal(&tall.clone().qr().r()),
        &DMatrix::zeros(SIZE, SIZE),
        &|backend, out| {
            let mut rows = tall.clone();
            backend.qr_update(out.as_view_mut(), rows.rows_range_mut(..ROWS / 2))?;
            backend.qr_update(out.as_view_mut(), rows.rows_range_mut(ROWS / 2..))?;
            *out = positive_diagonal(out);
            Ok(())
        },
    )?;
    compare(
        "singular values",
        sorted(tall.singular_values().iter().copied()),
        &tall,
        &|backend, out| {
            backend
                .svd(tall.as_view())
                .map(|svd| *out = sorted(svd.values))
        },
    )?;
    compare(
        "singular vectors, multiplied out",
        tall.clone(),
        &tall,
        &|backend, out| {
            backend.svd(tall.as_view()).map(|svd| {
                *out = svd.u * DMatrix::from_diagonal(&svd.values.into()) * svd.v.transpose()
            })
        },
    )?;
    let products = tall.tr_mul(&tall);
    compare(
        "eigenvectors, multiplied out",
        products.clone(),
        &products,
        &|backend, out| {
            let (values, vectors) = backend.semidefinite_eigen(products.as_view())?;
            *out = &vectors * DMatrix::from_diagonal(&values.into()) * vectors.transpose();
            Ok(())
        },
    )?;
    compare(
        "eigenvalues",
        spectrum(square.complex_eigenvalues().as_slice()),
        &square,
        &|backend, out| {
            backend
                .eigenvalues(square.as_view())
                .map(|values| *out = spectrum(&values))
        },
    )?;
    compare(
        "symmetric eigenvalues",
        sorted(gram.symmetric_eigenvalues().iter().copied()),
        &gram,
        &|backend, out| {
            backend
                .symmetric_eigenvalues(gram.as_view())
                .map(|values| *out = sorted(values))
        },
    )?;
    Ok(comparisons)
}
