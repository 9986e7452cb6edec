use nalgebra::{DMatrix, DMatrixView, DMatrixViewMut, DVector};

use super::centre::Centre;
use super::{Readout, Solver, cholesky, qr};
use crate::backend::threaded;
use crate::backend::threaded_qr::{Fill, qr_update};
use crate::kernels::{Dispatcher, untouched_zeros};
use crate::{Engine, Error, Real, Result};

/// Up to this many penalties, a QR solve for each is quicker than one SVD for all.
const FEW_PENALTIES: usize = 10;
/// Nothing reads the product of two different targets. Beyond this many, it pays to leave those
/// out.
const FEW_TARGETS: usize = 32;

/// All that ridge regression needs to know of any number of rows, in memory that does not grow with
/// them.
///
/// With Z the centred rows `[features, targets]`, it holds the upper triangle of `ZᵀZ` or of the R
/// in `Z = QR`. With many targets, `ZᵀZ` is cut off one row below the features, and that row holds
/// the rest of the diagonal, so that memory does not grow with the square of the targets.
#[derive(Clone, Debug)]
pub struct Accumulator {
    solver: Solver,
    features: usize,
    has_intercept: bool,
    rows: usize,
    /// The sum of the rows' weights, each of which is 1 by default.
    weight: f64,
    /// Zero without an intercept.
    mean: DVector<f64>,
    upper: DMatrix<f64>,
}

impl Accumulator {
    /// The memory of one accumulator.
    pub fn bytes(features: usize, outputs: usize) -> f64 {
        8.0 * (features as f64 + outputs as f64).powi(2)
    }

    /// An accumulator of no rows.
    ///
    /// # Errors
    /// If it would not fit in memory.
    pub fn new(
        solver: Solver,
        features: usize,
        outputs: usize,
        has_intercept: bool,
        engine: &Engine,
    ) -> Result<Self> {
        let width = features.saturating_add(outputs);
        let is_cut_off = solver == Solver::Cholesky && outputs > FEW_TARGETS;
        let height = if is_cut_off { features + 1 } else { width };
        engine.check_memory(
            format_args!("fitting a readout on {features} features"),
            8.0 * height as f64 * width as f64,
        )?;
        let upper = DMatrix::from_vec(height, width, untouched_zeros(height * width));
        Ok(Self {
            solver,
            features,
            has_intercept,
            rows: 0,
            weight: 0.0,
            mean: DVector::zeros(width),
            upper,
        })
    }

    /// The accumulator's rows, means and triangle as plain numbers, for a model file. The total weight
    /// follows, unless it is the number of rows.
    pub fn to_values(&self) -> Vec<f64> {
        let triangle = self
            .upper
            .column_iter()
            .enumerate()
            .flat_map(|(index, column)| column.into_iter().take(index + 1).copied());
        [self.rows as f64]
            .into_iter()
            .chain(self.mean.iter().copied())
            .chain(triangle)
            .chain((self.weight != self.rows as f64).then_some(self.weight))
            .collect()
    }

    /// Takes in the rows of an accumulator like this one that [`to_values`](Self::to_values) wrote.
    ///
    /// # Errors
    /// If they are not finite, or not as many as it writes.
    pub fn merge_values(&mut self, values: &[f64], engine: &Engine) -> Result<()> {
        let (height, width) = self.upper.shape();
        let length = 1 + width + height * (height + 1) / 2 + height * (width - height);
        let found = values.len() - usize::from(values.len() == length + 1);
        Error::check_size("values of the accumulator", length, found)?;
        Error::check_finite("the accumulator", values)?;
        let rows = (values[0] as usize).min(1 << 53);
        let mean = DVector::from_column_slice(&values[1..=width]);
        let mut triangle = values[1 + width..].iter();
        let upper = DMatrix::from_fn(height, width, |row, column| {
            if row <= column {
                *triangle.next().unwrap_or(&0.0)
            } else {
                0.0
            }
        });
        self.merge(
            Self {
                rows,
                weight: values.get(length).copied().unwrap_or(rows as f64),
                mean,
                upper,
                ..*self
            },
            engine,
        )
    }

    /// Takes in the rows of every other rank's accumulator.
    ///
    /// # Errors
    /// As [`merge_values`](Self::merge_values), on any rank.
    pub fn merge_ranks(&mut self, engine: &Engine) -> Result<()> {
        engine
            .ranks()
            .reduce(self, Self::to_values, |own, values, replaces| {
                if replaces {
                    own.rows = 0;
                    own.weight = 0.0;
                }
                own.merge_values(values, engine)
            })
    }

    /// The covariance with which recursive least squares goes on from the solution at this penalty,
    /// as [`OnlineReadout::covariance`](super::OnlineReadout::covariance) gives it.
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

    /// The solver that this accumulator serves.
    pub fn solver(&self) -> Solver {
        self.solver
    }

    /// The features and targets in a row.
    pub(super) fn width(&self) -> usize {
        self.mean.len()
    }

    pub(super) fn features(&self) -> usize {
        self.features
    }

    /// A few rows `[constant, features, targets]` with the same products as all the uncentred ones.
    /// Without an intercept, the constant is zero.
    pub(super) fn equivalent_rows(&self) -> Result<DMatrix<f64>> {
        if self.solver != Solver::Qr {
            return Err(Error::invalid(
                "the solver",
                self.solver,
                "sparse readouts need QR",
            ));
        }
        let mut rows = self
            .upper
            .upper_triangle()
            .insert_row(0, 0.0)
            .insert_column(0, 0.0);
        let root = self.weight.sqrt();
        rows[(0, 0)] = root * f64::from(self.has_intercept);
        rows.view_range_mut(..1, 1..)
            .tr_copy_from(&(&self.mean * root));
        Error::check_finite("a feature or target", &rows)?;
        Ok(rows)
    }

    /// The row of `upper` that holds a column's entry on the diagonal.
    fn diagonal_row(&self, column: usize) -> usize {
        column.min(self.upper.nrows() - 1)
    }

    fn diagonal(&self, column: usize) -> f64 {
        self.upper[(self.diagonal_row(column), column)]
    }

    /// The rows taken in so far.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The sum of their weights.
    pub fn weight(&self) -> f64 {
        self.weight
    }

    /// Takes in a block whose rows are `[features, targets]`, and leaves it overwritten.
    ///
    /// # Errors
    /// If the block has the wrong width or is not finite.
    pub fn add(&mut self, block: DMatrixViewMut<'_, f64>, engine: &Engine) -> Result<()> {
        self.add_weighted(block, &[], engine)
    }

    /// As [`add`](Self::add), where a row of weight 2 counts as two rows. `weights` has a positive
    /// number for each row, or is empty.
    pub(super) fn add_weighted(
        &mut self,
        mut block: DMatrixViewMut<'_, f64>,
        weights: &[f64],
        engine: &Engine,
    ) -> Result<()> {
        Error::check_size(
            "features and targets in a row",
            self.mean.len(),
            block.ncols(),
        )?;
        if block.is_empty() {
            return Ok(());
        }
        let weight = match weights {
            [] => block.nrows() as f64,
            _ => weights.iter().sum(),
        };
        self.weight += weight;
        if self.has_intercept {
            let share = weight / self.weight;
            let mean = self.mean.as_mut_slice();
            Dispatcher::new(engine.simd()).run(&mut Centre {
                block: block.as_view_mut(),
                weights,
                mean,
                share,
            });
            Error::check_finite("a feature or target", &self.mean)?;
        }
        if !weights.is_empty() {
            let roots = DVector::from_column_slice(weights).map(f64::sqrt);
            for mut column in block.column_iter_mut() {
                column.component_mul_assign(&roots);
            }
        }
        if self.rows == 0 {
            threaded::touch_upper(engine, self.upper.as_view_mut())?;
        }
        self.rows += block.nrows();
        self.add_centred(block, engine)
    }

    fn add_centred(&mut self, block: DMatrixViewMut<'_, f64>, engine: &Engine) -> Result<()> {
        let first_target = self.features;
        match self.solver {
            Solver::Cholesky if self.width() - first_target > FEW_TARGETS => {
                let (features, targets) = block.columns_range_pair(..first_target, first_target..);
                for (index, target) in (first_target..).zip(targets.column_iter()) {
                    self.upper[(first_target, index)] += target.dot(&target);
                }
                let beside = self.upper.view_range_mut(..first_target, first_target..);
                threaded::add_cross_products(engine, beside, [features, targets])?;
                threaded::rank_update(
                    engine,
                    self.upper.view_range_mut(..first_target, ..first_target),
                    1.0,
                    features,
                )
            }
            Solver::Cholesky => {
                threaded::rank_update(engine, self.upper.as_view_mut(), 1.0, block.as_view())
            }
            Solver::Qr => qr_update(engine, self.upper.as_view_mut(), block, Fill::Everywhere),
        }
    }

    /// Takes in all the rows of `other`.
    ///
    /// # Errors
    /// If the two differ in solver, widths or intercept.
    pub fn merge(&mut self, mut other: Self, engine: &Engine) -> Result<()> {
        let kind = |a: &Self| (a.solver, a.features, a.mean.len(), a.has_intercept);
        if kind(self) != kind(&other) {
            return Err(Error::invalid(
                "the accumulator",
                "of another kind",
                "merge only equal solvers and widths",
            ));
        }
        if self.rows == 0 {
            std::mem::swap(self, &mut other);
        }
        if other.rows == 0 {
            return Ok(());
        }
        match self.solver {
            Solver::Cholesky => {
                for (index, (mut own, added)) in self
                    .upper
                    .column_iter_mut()
                    .zip(other.upper.column_iter())
                    .enumerate()
                {
                    own.as_mut_slice()
                        .iter_mut()
                        .take(index + 1)
                        .zip(added.as_slice())
                        .for_each(|(own, added)| *own += added);
                }
            }
            Solver::Qr => {
                qr::stack_triangle(self.upper.as_view_mut(), other.upper.as_view_mut(), engine)?
            }
        }
        let share = other.weight / (self.weight + other.weight);
        let gap = other.mean - &self.mean;
        let mut between_means =
            DMatrix::from_row_slice(1, gap.len(), gap.as_slice()) * (self.weight * share).sqrt();
        self.mean += gap * share;
        self.rows += other.rows;
        self.weight += other.weight;
        self.add_centred(between_means.as_view_mut(), engine)
    }

    /// One accumulator of all the parts' rows, merged in pairs side by side. `None` without parts.
    ///
    /// # Errors
    /// As [`merge`](Self::merge).
    pub fn merge_all(mut parts: Vec<Self>, engine: &Engine) -> Result<Option<Self>> {
        parts.dedup_by(|later, _| later.rows == 0);
        while parts.len() > 1 {
            let mut waiting = parts.into_iter();
            let pairs = std::iter::from_fn(|| Some((waiting.next()?, waiting.next())));
            let merged = engine.map(pairs.collect(), |(mut first, second), engine| {
                second.map_or(Ok(()), |second| first.merge(second, engine))?;
                Ok(first)
            });
            parts = merged.into_iter().collect::<Result<_>>()?;
        }
        Ok(parts.pop())
    }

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

    /// Takes in rows given as two matrices, rows × features and rows × outputs.
    ///
    /// # Errors
    /// As [`add`](Self::add).
    pub fn add_pairs(
        &mut self,
        x: DMatrixView<'_, f64>,
        y: DMatrixView<'_, f64>,
        engine: &Engine,
    ) -> Result<()> {
        Error::check_size("features in a row", self.features, x.ncols())?;
        Error::check_size("rows of targets", x.nrows(), y.nrows())?;
        let mut block = x.into_owned().insert_columns(x.ncols(), y.ncols(), 0.0);
        block.columns_range_mut(x.ncols()..).copy_from(&y);
        self.add(block.as_view_mut(), engine)
    }
}
