use std::ops::Range;

use nalgebra::{DMatrix, DMatrixView};

use crate::{Error, Real, Result};

/// The stored entries of a matrix, row after row.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// Entries that are exactly `f32` values, at half the memory traffic.
    Narrow(Vec<f32>),
    /// Any entries.
    Wide(Vec<f64>),
}

impl Values {
    fn len(&self) -> usize {
        match self {
            Self::Narrow(values) => values.len(),
            Self::Wide(values) => values.len(),
        }
    }

    #[inline]
    fn get(&self, index: usize) -> f64 {
        match self {
            Self::Narrow(values) => f64::from(values[index]),
            Self::Wide(values) => values[index],
        }
    }
}

impl From<Vec<f32>> for Values {
    fn from(values: Vec<f32>) -> Self {
        Self::Narrow(values)
    }
}

impl From<Vec<f64>> for Values {
    /// Narrows the values if that changes none of them.
    fn from(values: Vec<f64>) -> Self {
        if values.iter().all(|&value| f64::from(value as f32) == value) {
            Self::Narrow(values.into_iter().map(|value| value as f32).collect())
        } else {
            Self::Wide(values)
        }
    }
}

/// Where the entries of a sparse matrix lie, in compressed-row form.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    /// Row `i` owns entries `row_starts[i]..row_starts[i + 1]`.
    pub row_starts: Vec<usize>,
    /// Each entry's column, rising within a row.
    pub columns: Vec<u32>,
}

/// A dense or sparse weight matrix: stored entries times one `f64` scale.
///
/// Entry (i, j) carries signal from j to i. Keeping the scale apart lets `f32` draws be rescaled
/// without rounding. Construction checks every index and value, and the kernels rely on that.
#[derive(Clone, Debug, PartialEq)]
pub struct Weights {
    rows: usize,
    columns: usize,
    pattern: Option<Pattern>,
    values: Values,
    scale: f64,
}

impl Weights {
    /// The most rows or columns that a matrix may have: BLAS counts in 32 bits.
    pub const MAX_SIDE: usize = i32::MAX as usize;

    /// A dense matrix from its entries, row after row.
    ///
    /// # Errors
    /// If the count is not `rows × columns`, or an entry is not finite.
    pub fn dense(rows: usize, columns: usize, values: impl Into<Values>) -> Result<Self> {
        let values = values.into();
        Error::check_size(
            "entries of a dense matrix",
            rows.saturating_mul(columns),
            values.len(),
        )?;
        Self::checked(rows, columns, None, values)
    }

    /// A sparse matrix in compressed-row form.
    ///
    /// # Errors
    /// If the pattern is inconsistent, or an entry is not finite.
    pub fn sparse(
        rows: usize,
        columns: usize,
        pattern: Pattern,
        values: impl Into<Values>,
    ) -> Result<Self> {
        let values = values.into();
        let starts = &pattern.row_starts;
        Error::check_size(
            "row starts of a sparse matrix",
            rows.saturating_add(1),
            starts.len(),
        )?;
        Error::check_size(
            "column indices of a sparse matrix",
            values.len(),
            pattern.columns.len(),
        )?;
        if starts[0] != 0 || starts[rows] != values.len() || !starts.is_sorted() {
            return Err(Error::invalid(
                "row_starts",
                "out of order",
                "make it rise from 0 to the number of entries",
            ));
        }
        for (row, bounds) in starts.windows(2).enumerate() {
            let indices = &pattern.columns[bounds[0]..bounds[1]];
            if !indices.is_sorted_by(|a, b| a < b)
                || indices.last().is_some_and(|&last| last as usize >= columns)
            {
                let cure = format!("make them rise within the row and stay below {columns}");
                return Err(Error::invalid(
                    "columns",
                    format_args!("inconsistent in row {row}"),
                    cure,
                ));
            }
        }
        Self::checked(rows, columns, Some(pattern), values)
    }

    /// A sparse matrix from (row, column, value) entries in any order. Repeated positions add up.
    ///
    /// # Errors
    /// If an entry lies outside the matrix or is not finite.
    pub fn from_triplets(
        rows: usize,
        columns: usize,
        triplets: impl IntoIterator<Item = (usize, usize, f64)>,
    ) -> Result<Self> {
        Self::from_triplet_list(rows, columns, triplets.into_iter().collect())
    }

    /// The body of [`Self::from_triplets`], which is not generic, so that its sort is compiled
    /// once.
    fn from_triplet_list(
        rows: usize,
        columns: usize,
        mut triplets: Vec<(usize, usize, f64)>,
    ) -> Result<Self> {
        check_sides(rows, columns)?;
        triplets.sort_by_key(|&(row, column, _)| (row, column));
        let mut pattern = Pattern {
            row_starts: vec![0; rows + 1],
            columns: Vec::new(),
        };
        let mut values = Vec::new();
        for repeats in triplets.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (row, column, _) = repeats[0];
            if row >= rows || column >= columns {
                let cure = format!("the matrix is {rows} × {columns}, counted from 0");
                return Err(Error::invalid(
                    "an entry's position",
                    format_args!("({row}, {column})"),
                    cure,
                ));
            }
            pattern.row_starts[row + 1] += 1;
            pattern.columns.push(column as u32);
            values.push(repeats.iter().map(|entry| entry.2).sum::<f64>());
        }
        for row in 0..rows {
            pattern.row_starts[row + 1] += pattern.row_starts[row];
        }
        Self::sparse(rows, columns, pattern, values)
    }

    /// A copy of an nalgebra matrix.
    ///
    /// # Errors
    /// If an entry is not finite.
    pub fn from_matrix(matrix: DMatrixView<'_, f64>) -> Result<Self> {
        Self::dense(
            matrix.nrows(),
            matrix.ncols(),
            Vec::from(matrix.transpose().data),
        )
    }

    fn checked(
        rows: usize,
        columns: usize,
        pattern: Option<Pattern>,
        values: Values,
    ) -> Result<Self> {
        check_sides(rows, columns)?;
        match &values {
            Values::Narrow(values) => Error::check_finite("a weight matrix", values)?,
            Values::Wide(values) => Error::check_finite("a weight matrix", values)?,
        }
        Ok(Self {
            rows,
            columns,
            pattern,
            values,
            scale: 1.0,
        })
    }

    /// The matrix times `factor`.
    ///
    /// # Errors
    /// If the resulting scale is not finite.
    pub fn scaled(mut self, factor: f64) -> Result<Self> {
        self.scale_by(factor).map(|()| self)
    }

    pub(crate) fn scale_by(&mut self, factor: f64) -> Result<()> {
        Error::check_finite("the scale of a weight matrix", [&(self.scale * factor)])?;
        self.scale *= factor;
        Ok(())
    }

    /// The matrix with each row times its gain. Entries that were `f32` values are rounded to such
    /// again.
    pub(crate) fn with_row_gains(&self, gains: &[f64]) -> Result<Self> {
        let values = (0..self.rows).flat_map(|row| {
            self.stored(row)
                .map(move |at| self.values.get(at) * gains[row])
        });
        let values = match self.values {
            Values::Narrow(_) => Values::Narrow(values.map(|value| value as f32).collect()),
            Values::Wide(_) => Values::Wide(values.collect()),
        };
        Self::checked(self.rows, self.columns, self.pattern.clone(), values)?.scaled(self.scale)
    }

    /// The matrix with each column times its gain.
    ///
    /// # Errors
    /// Unless there is one finite gain for each column.
    pub fn with_column_gains(&self, gains: &[f64]) -> Result<Self> {
        Error::check_size("gains, one for each column", self.columns, gains.len())?;
        let entries = |row| {
            self.row(row)
                .map(move |(column, value)| (row, column, value * gains[column]))
        };
        Self::from_triplets(self.rows, self.columns, (0..self.rows).flat_map(entries))?
            .scaled(self.scale)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The positions of the stored entries, or `None` if every entry is stored.
    pub fn pattern(&self) -> Option<&Pattern> {
        self.pattern.as_ref()
    }

    /// The stored entries, before scaling.
    pub fn values(&self) -> &Values {
        &self.values
    }

    /// The factor on every stored entry.
    pub fn scale(&self) -> f64 {
        self.scale
    }

    /// The number of entries that are not zero.
    pub fn non_zeros(&self) -> usize {
        match &self.values {
            Values::Narrow(values) => values.iter().filter(|&&value| value != 0.0).count(),
            Values::Wide(values) => values.iter().filter(|&&value| value != 0.0).count(),
        }
    }

    /// The scaled entries as an nalgebra matrix.
    pub fn to_matrix<T: Real>(&self) -> DMatrix<T> {
        let mut matrix = DMatrix::zeros(self.rows, self.columns);
        for row in 0..self.rows {
            for (column, value) in self.row(row) {
                matrix[(row, column)] = T::narrow(value * self.scale);
            }
        }
        matrix
    }

    /// The columns and unscaled values of a row's non-zero entries, left to right.
    #[inline]
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + '_ {
        let stored = self.stored(row);
        let first = stored.start;
        let column = move |index: usize| {
            self.pattern
                .as_ref()
                .map_or(index - first, |p| p.columns[index] as usize)
        };
        stored
            .map(move |index| (column(index), self.values.get(index)))
            .filter(|entry| entry.1 != 0.0)
    }

    fn stored(&self, row: usize) -> Range<usize> {
        match &self.pattern {
            Some(pattern) => pattern.row_starts[row]..pattern.row_starts[row + 1],
            None => row * self.columns..(row + 1) * self.columns,
        }
    }
}

fn check_sides(rows: usize, columns: usize) -> Result<()> {
    if rows.max(columns) > Weights::MAX_SIDE {
        let cure = format!("use at most {} rows and columns", Weights::MAX_SIDE);
        return Err(Error::invalid(
            "a matrix's shape",
            format_args!("{rows} × {columns}"),
            cure,
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn triplets_are_sorted_and_summed() {
        let weights =
            Weights::from_triplets(2, 3, [(1, 2, 1.0), (0, 1, 0.1), (1, 2, 2.0)]).unwrap();
        let expected = DMatrix::from_row_slice(2, 3, &[0.0, 0.2, 0.0, 0.0, 0.0, 6.0]);
        assert_eq!(weights.scaled(2.0).unwrap().to_matrix::<f64>(), expected);
    }

    #[test]
    fn only_exact_values_are_narrowed() {
        assert_eq!(
            Values::from(vec![0.5f64, -3.0]),
            Values::Narrow(vec![0.5, -3.0])
        );
        assert_eq!(
            Values::from(vec![0.5f64, 0.1]),
            Values::Wide(vec![0.5, 0.1])
        );
    }

    #[test]
    fn inconsistent_patterns_are_refused() {
        let build = |row_starts: &[usize], columns: &[u32]| {
            let pattern = Pattern {
                row_starts: row_starts.to_vec(),
                columns: columns.to_vec(),
            };
            Weights::sparse(2, 2, pattern, vec![1f32, 2.0])
        };
        assert!(build(&[0, 1, 2], &[1, 0]).is_ok());
        assert!(build(&[0, 1, 2], &[2, 0]).is_err());
        assert!(build(&[0, 2, 2], &[1, 1]).is_err());
        assert!(build(&[0, 3, 2], &[0, 1]).is_err());
        assert!(build(&[1, 1, 2], &[0, 1]).is_err());
        assert!(build(&[0, 2], &[0, 1]).is_err());
        assert!(Weights::from_triplets(2, 2, [(2, 0, 1.0)]).is_err());
        assert!(Weights::dense(1, 1, vec![f64::NAN]).is_err());
    }
}
