//! Cross-validation passes a right backend, and fails one that is slightly wrong in any method.

use resdag::core::backend::{CellStepper, DenseStep, EigenSolver, MatrixOps, Operand, Svd};
use resdag::core::{Real, Result};
use resdag::nalgebra::{Complex, DMatrixView, DMatrixViewMut};
use resdag::{BackendKind, Engine};
use resdag_bench::cross_validate;

/// faer, with one method off by a few thousand roundings, or by enough to show in a whole model.
struct Wrong {
    right: Engine,
    method: &'static str,
}

impl Wrong {
    fn spoil<'a, T: Real>(&self, method: &str, values: impl IntoIterator<Item = &'a mut T>) {
        if method == self.method {
            let error = if method == "advance" { 1e-7 } else { 0.0 } + 4_000.0 * T::PRECISION;
            values
                .into_iter()
                .for_each(|value| *value *= T::narrow(1.0 + error));
        }
    }
}

impl<T: Real> MatrixOps<T> for Wrong {
    fn add_product(
        &self,
        mut out: DMatrixViewMut<'_, T>,
        scale: T,
        left: Operand<'_, T>,
        right: Operand<'_, T>,
    ) -> Result<()> {
        T::backend(&self.right)
            .add_product(out.as_view_mut(), scale, left, right)
            .map(|()| self.spoil("add_product", out.iter_mut()))
    }

    fn rank_update(
        &self,
        mut gram: DMatrixViewMut<'_, T>,
        scale: T,
        rows: DMatrixView<'_, T>,
    ) -> Result<()> {
        T::backend(&self.right)
            .rank_update(gram.as_view_mut(), scale, rows)
            .map(|()| self.spoil("rank_update", gram.iter_mut()))
    }

    fn cholesky(&self, mut matrix: DMatrixViewMut<'_, T>) -> Result<()> {
        T::backend(&self.right)
            .cholesky(matrix.as_view_mut())
            .map(|()| self.spoil("cholesky", matrix.iter_mut()))
    }

    fn solve_triangular(
        &self,
        upper: Operand<'_, T>,
        mut right: DMatrixViewMut<'_, T>,
    ) -> Result<()> {
        T::backend(&self.right)
            .solve_triangular(upper, right.as_view_mut())
            .map(|()| self.spoil("solve", right.iter_mut()))
    }

    fn qr_update(
        &self,
        mut upper: DMatrixViewMut<'_, T>,
        rows: DMatrixViewMut<'_, T>,
    ) -> Result<()> {
        T::backend(&self.right)
            .qr_update(upper.as_view_mut(), rows)
            .map(|()| self.spoil("qr_update", upper.iter_mut()))
    }

    fn svd(&self, matrix: DMatrixView<'_, T>) -> Result<Svd<T>> {
        let mut svd = T::backend(&self.right).svd(matrix)?;
        self.spoil("svd", &mut svd.values);
        Ok(svd)
    }
}

impl<T: Real> EigenSolver<T> for Wrong {
    fn eigenvalues(&self, matrix: DMatrixView<'_, T>) -> Result<Vec<Complex<T>>> {
        let mut values = T::backend(&self.right).eigenvalues(matrix)?;
        self.spoil("eigenvalues", values.iter_mut().map(|value| &mut value.im));
        Ok(values)
    }

    fn symmetric_eigenvalues(&self, matrix: DMatrixView<'_, T>) -> Result<Vec<T>> {
        let mut values = T::backend(&self.right).symmetric_eigenvalues(matrix)?;
        self.spoil("symmetric", &mut values);
        Ok(values)
    }
}

impl<T: Real> CellStepper<T> for Wrong {
    fn advance(&self, mut step: DenseStep<'_, T>) -> Result<()> {
        self.spoil("advance", step.sums().iter_mut());
        T::backend(&self.right).advance(step)
    }
}

fn against(method: &'static str) -> cross_validate::Report {
    let right = BackendKind::Faer.engine().unwrap();
    cross_validate::run(&[right.clone(), Engine::new("wrong", Wrong { right, method })]).unwrap()
}

#[test]
fn a_backend_with_nothing_spoilt_passes() {
    let report = against("none");
    assert!(report.verdict().is_ok(), "{report}");
}

#[test]
fn a_fault_in_any_method_fails_its_own_comparison_in_both_precisions() {
    for (method, comparison) in [
        ("add_product", "matrix product"),
        ("rank_update", "rank update"),
        ("cholesky", "Cholesky"),
        ("solve", "triangular solve"),
        ("qr_update", "QR update"),
        ("svd", "singular values"),
        ("eigenvalues", "eigenvalues"),
        ("symmetric", "symmetric eigenvalues"),
        ("advance", "dense ESN: states"),
    ] {
        let report = against(method);
        assert!(report.verdict().is_err() && report.to_string().contains("FAILED"));
        assert_eq!(
            report
                .0
                .iter()
                .filter(|row| row.name == comparison && !row.passes())
                .count(),
            2,
            "{method}\n{report}"
        );
    }
}
