//! What an accumulator gives: readouts, their errors, and the covariance for going on online.

use nalgebra::DMatrix;

use super::Accumulator;
use crate::backend::threaded;
use crate::readout::{Readout, Solver, cholesky, qr};
use crate::{Engine, Error, Real, Result};

/// Up to this many penalties, a QR solve for each is quicker than one SVD for all.
const FEW_PENALTIES: usize = 10;

impl Accumulator {
    /// The readout for one penalty.
    ///
    /// # Errors
    /// If there are no rows, `alpha` is negative, or the Cholesky solver cannot be trusted at this
    /// `alpha`.
    pub fn solve(mut self, alpha: f64, engine: &Engine) -> Result<Readout> {
        self.check_solvable(&[alpha])?;
        let coefficients = match self.solver {
            Solver::Cholesky => cholesky::solve(&mut self.upper, self.features, alpha, engine)?,
            Solver::Qr => qr::solve(&mut self.upper, self.features, self.rows, alpha, engine)?,
        };
        self.readout(coefficients)
    }

    /// The readout for each penalty, or `None` where the Cholesky solver cannot be trusted. The QR
    /// solver gets many from one SVD.
    ///
    /// # Errors
    /// If there are no rows or a penalty is negative.
    pub fn solve_each(&self, alphas: &[f64], engine: &Engine) -> Result<Vec<Option<Readout>>> {
        self.check_solvable(alphas)?;
        match self.solver {
            Solver::Qr if alphas.len() > FEW_PENALTIES => {
                let path = qr::solve_each(
                    self.upper.as_view(),
                    self.features,
                    self.rows,
                    alphas,
                    engine,
                )?;
                path.into_iter()
                    .map(|coefficients| self.readout(coefficients).map(Some))
                    .collect()
            }
            Solver::Qr => {
                let solve = |&alpha: &f64, engine: &Engine| self.clone().solve(alpha, engine);
                let readouts = engine.map(alphas.iter().collect(), solve);
                readouts.into_iter().map(|own| own.map(Some)).collect()
            }
            Solver::Cholesky => {
                let solve = |&alpha| match self.clone().solve(alpha, engine) {
                    Err(Error::IllConditioned { .. }) => Ok(None),
                    outcome => outcome.map(Some),
                };
                alphas.iter().map(solve).collect()
            }
        }
    }

    /// The least penalty that is worth trying. A smaller one is lost in the rounding of QR's rows.
    /// For the normal equations it is 0, since they refuse what they cannot take.
    pub fn least_useful_alpha(&self) -> f64 {
        match self.solver {
            Solver::Cholesky => 0.0,
            Solver::Qr => qr::rounding_of(&self.upper, self.features),
        }
    }

    /// The mean, over these rows and all outputs, of a readout's squared error.
    ///
    /// # Errors
    /// If the readout has other widths, or has an intercept where this accumulator has none.
    pub fn mean_squared_error(&self, readout: &Readout) -> Result<f64> {
        let (features, outputs) = readout.coefficients.shape();
        Error::check_size("features of the readout", self.features, features)?;
        Error::check_size(
            "outputs of the readout",
            self.mean.len() - features,
            outputs,
        )?;
        Error::check_size("length of the intercept", outputs, readout.intercept.len())?;
        if !self.has_intercept && readout.intercept.amax() > 0.0 {
            return Err(Error::invalid(
                "has_intercept",
                false,
                "errors need an accumulator with an intercept",
            ));
        }
        let weights = &readout.coefficients;
        let of_features = self.upper.view_range(..features, ..features) * weights;
        let of_targets = self.upper.view_range(..features, features..);
        let spread = match self.solver {
            Solver::Qr => {
                let unexplained = self.upper.view_range(features.., features..);
                (of_features - of_targets).norm_squared() + unexplained.norm_squared()
            }
            Solver::Cholesky => {
                // Twice the upper triangle has each product once, but the diagonal twice.
                let doubled = |row: usize| self.diagonal(row) * weights.row(row).norm_squared();
                let squares = (features..self.width()).map(|target| self.diagonal(target));
                let spread = 2.0 * weights.dot(&(of_features - of_targets))
                    - (0..features).map(doubled).sum::<f64>()
                    + squares.sum::<f64>();
                spread.max(0.0)
            }
        };
        let (feature_mean, target_mean) = self.mean.rows_range_pair(..features, features..);
        let offset = weights.tr_mul(&feature_mean) - target_mean + &readout.intercept;
        Ok((spread / self.weight + offset.norm_squared()) / outputs as f64)
    }

    fn check_solvable(&self, alphas: &[f64]) -> Result<()> {
        alphas
            .iter()
            .try_for_each(|&alpha| Error::check_non_negative("ridge", alpha))?;
        Error::check_positive("the number of rows to fit", self.rows)?;
        let squares = match self.solver {
            Solver::Cholesky => (0..self.width()).map(|column| self.diagonal(column)).sum(),
            Solver::Qr => self.upper.norm_squared(),
        };
        Error::check_finite("a feature or target, or its square,", [&squares])
    }

    fn readout(&self, coefficients: DMatrix<f64>) -> Result<Readout> {
        let (feature_mean, target_mean) =
            self.mean.rows_range_pair(..self.features, self.features..);
        let intercept = target_mean - coefficients.tr_mul(&feature_mean);
        Error::check_finite("the fitted readout", coefficients.iter().chain(&intercept))?;
        Ok(Readout {
            coefficients,
            intercept,
        })
    }

    /// The covariance with which recursive least squares goes on from the solution at this penalty,
    /// as [`OnlineReadout::covariance`](crate::readout::OnlineReadout::covariance) gives it.
    ///
    /// # Errors
    /// If the penalty is too small for the inverse to be found.
    pub fn covariance(&self, alpha: f64, engine: &Engine) -> Result<Vec<f64>> {
        let features = self.features;
        let backend = f64::backend(engine);
        let mut factor = self
            .upper
            .view_range(..features, ..features)
            .upper_triangle();
        if self.solver == Solver::Cholesky {
            (0..features).for_each(|index| factor[(index, index)] += alpha);
            threaded::cholesky(engine, factor.as_view_mut())?;
        } else {
            qr::stack_triangle(
                factor.as_view_mut(),
                DMatrix::from_diagonal_element(features, features, alpha.sqrt()).as_view_mut(),
                engine,
            )?;
        }
        // The intercept is the targets' mean less the weighted mean of the features.
        let mut root = DMatrix::identity(features, features + 1);
        root.set_column(features, &-self.mean.rows(0, features));
        backend.solve_triangular(
            crate::backend::Operand::Transposed(factor.as_view()),
            root.as_view_mut(),
        )?;
        let mut product = DMatrix::zeros(features + 1, features + 1);
        backend.rank_update(product.as_view_mut(), 1.0, root.as_view())?;
        product[(features, features)] += 1.0 / self.weight;
        Error::check_finite("the covariance", &product)?;
        Ok((0..=features)
            .flat_map(|column| product.column(column).into_iter().take(column + 1).copied())
            .collect())
    }
}
