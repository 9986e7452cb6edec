//! The summary of any number of rows, and how rows and other summaries are taken in.

mod solving;

use nalgebra::{DMatrix, DMatrixView, DMatrixViewMut, DVector};

use super::centre::Centre;
use super::{Solver, qr};
use crate::backend::threaded;
use crate::backend::threaded_qr::{Fill, qr_update};
use crate::kernels::{Dispatcher, untouched_zeros};
use crate::{Engine, Error, Result};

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
