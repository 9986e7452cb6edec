use std::ops::{Bound, RangeBounds};

use resdag_core::nalgebra::DMatrixView;

use crate::{Error, Result};

/// A time series: one row for each time and one column for each feature, stored row after row as in NumPy. NaN marks
/// a missing value.
///
/// ```
/// let series = resdag::Series::from_rows(&[[1.0, 10.0], [2.0, 20.0], [3.0, 30.0]])?.with_names(["a", "b"])?;
/// let (head, tail) = series.split_at(2);
/// assert_eq!((head.len(), tail.values()), (2, &[3.0, 30.0][..]));
/// # Ok::<(), resdag::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    values: Vec<f64>,
    width: usize,
    names: Option<Vec<String>>,
    label: Option<String>,
}

impl From<Vec<f64>> for Series {
    /// A series of one column.
    fn from(values: Vec<f64>) -> Self {
        Self { values, width: 1, names: None, label: None }
    }
}

impl Series {
    /// A series of `width` columns from its values, row after row.
    ///
    /// # Errors
    /// If `width` is 0 or the values do not fill whole rows.
    pub fn new(values: Vec<f64>, width: usize) -> Result<Self> {
        resdag_core::Error::check_positive("width", width)?;
        if !values.len().is_multiple_of(width) {
            return Err(Error::invalid("the number of values", values.len(), format!("give whole rows of {width}")));
        }
        Ok(Self { values, width, names: None, label: None })
    }

    /// A series from its rows.
    ///
    /// # Errors
    /// If there are none, or they are empty or differ in length.
    pub fn from_rows<R: AsRef<[f64]>>(rows: &[R]) -> Result<Self> {
        resdag_core::Error::check_positive("the number of rows", rows.len())?;
        let width = rows[0].as_ref().len();
        for (index, row) in rows.iter().enumerate() {
            resdag_core::Error::check_size(format_args!("values in row {}", index + 1), width, row.as_ref().len())?;
        }
        Self::new(rows.iter().flat_map(AsRef::as_ref).copied().collect(), width)
    }

    /// Names the columns. A model finds named columns in any order.
    ///
    /// # Errors
    /// If there is not one name for each column.
    pub fn with_names(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        resdag_core::Error::check_size("column names", self.width, names.len())?;
        self.names = Some(names);
        Ok(self)
    }

    /// Sets what error messages call this series, such as its file's name.
    #[must_use]
    pub fn with_label(mut self, label: impl Into<String>) -> Self {
        self.label = Some(label.into());
        self
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.values.len() / self.width
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Whether the columns were given names.
    pub fn has_names(&self) -> bool {
        self.names.is_some()
    }

    /// The columns' names: `x1`, `x2` and so on, unless others were given.
    pub fn names(&self) -> Vec<String> {
        self.names.clone().unwrap_or_else(|| (1..=self.width).map(|number| format!("x{number}")).collect())
    }

    /// All values, row after row.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// All values, row after row, without a copy.
    pub fn into_values(self) -> Vec<f64> {
        self.values
    }

    /// The rows, in order.
    pub fn rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.width)
    }

    /// The values of the column at `index`, from 0; none if there is no such column.
    pub fn column(&self, index: usize) -> impl Iterator<Item = f64> + Clone + '_ {
        self.rows().filter_map(move |row| row.get(index).copied())
    }

    /// The same memory as a features × time matrix.
    pub fn view(&self) -> DMatrixView<'_, f64> {
        DMatrixView::from_slice(&self.values, self.width, self.len())
    }

    /// The same columns with other values, which must fill whole rows.
    pub(crate) fn with_values(&self, values: Vec<f64>) -> Self {
        Self { values, width: self.width, names: self.names.clone(), label: self.label.clone() }
    }

    /// A copy of those of the given rows that exist.
    #[must_use]
    pub fn slice(&self, rows: impl RangeBounds<usize>) -> Self {
        let start = match rows.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let kept = self.rows().enumerate().skip(start).take_while(|(index, _)| rows.contains(index));
        self.with_values(kept.flat_map(|(_, row)| row).copied().collect())
    }

    /// Copies of the first `rows` rows and of the rest.
    pub fn split_at(&self, rows: usize) -> (Self, Self) {
        (self.slice(..rows), self.slice(rows..))
    }

    /// This series with the columns of `other` after its own. It has names if both have.
    ///
    /// # Errors
    /// If the two differ in length.
    pub fn beside(&self, other: &Self) -> Result<Self> {
        resdag_core::Error::check_size("rows of the second series", self.len(), other.len())?;
        let values = self.rows().zip(other.rows()).flat_map(|(own, other)| own.iter().chain(other)).copied().collect();
        let names = (self.has_names() && other.has_names()).then(|| [self.names(), other.names()].concat());
        Ok(Self { values, width: self.width + other.width, names, label: self.label.clone() })
    }

    /// What messages call this series, if it has no label of its own.
    pub(crate) fn label_or(&self, fallback: impl std::fmt::Display) -> String {
        self.label.clone().unwrap_or_else(|| fallback.to_string())
    }
}
