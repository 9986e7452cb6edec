use std::borrow::Cow;
use std::ops::{Bound, Deref, Range, RangeBounds};
use std::sync::Arc;

use resdag_core::nalgebra::DMatrixView;

use super::{Error, Result};

/// A time series: one row for each time and one column for each feature, stored row after row as in
/// NumPy. NaN marks a missing value.
///
/// ```
/// let series = resdag::Series::from_rows(&[[1.0, 10.0], [2.0, 20.0], [3.0, 30.0]])?.with_names(["a", "b"])?;
/// let (head, tail) = series.split_at(2);
/// assert_eq!((head.len(), tail.values()), (2, &[3.0, 30.0][..]));
/// # Ok::<(), resdag::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    values: Values,
    width: usize,
    names: Option<Arc<[String]>>,
    label: Option<String>,
    seasons: Vec<usize>,
}

#[derive(Clone)]
enum Values {
    Owned(Vec<f64>),
    Shared {
        owner: Arc<dyn AsRef<[f64]> + Send + Sync>,
        range: Range<usize>,
        is_known_finite: bool,
    },
}

impl Deref for Values {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        match self {
            Self::Owned(values) => values,
            Self::Shared { owner, range, .. } => &(**owner).as_ref()[range.clone()],
        }
    }
}

impl PartialEq for Values {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl std::fmt::Debug for Values {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(f)
    }
}

impl From<Vec<f64>> for Series {
    /// A series of one column.
    fn from(values: Vec<f64>) -> Self {
        Self {
            values: Values::Owned(values),
            width: 1,
            names: None,
            label: None,
            seasons: Vec::new(),
        }
    }
}

impl Series {
    /// A series of `width` columns from its values, row after row.
    ///
    /// # Errors
    /// If `width` is 0 or the values do not fill whole rows.
    pub fn new(values: Vec<f64>, width: usize) -> Result<Self> {
        Self::checked(Values::Owned(values), width)
    }

    /// As [`new`](Self::new), on values that stay with their `owner`, such as a mapped file. Clones
    /// and slices share them.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn shared(owner: impl AsRef<[f64]> + Send + Sync + 'static, width: usize) -> Result<Self> {
        let range = 0..owner.as_ref().len();
        let values = Values::Shared {
            owner: Arc::new(owner),
            range,
            is_known_finite: false,
        };
        Self::checked(values, width)
    }

    /// Whether every value is finite.
    pub(crate) fn is_finite(&self) -> bool {
        matches!(
            self.values,
            Values::Shared {
                is_known_finite: true,
                ..
            }
        ) || resdag_core::Error::check_finite("", self.values()).is_ok()
    }

    pub(crate) fn first_row_not_finite(&self) -> Option<usize> {
        Some(self.values.iter().position(|value| !value.is_finite())? / self.width)
    }

    /// The series, marked if the ranks have each found their own rows finite, so that none has to
    /// read the others.
    pub(crate) fn checked_by<'a>(
        series: &'a [Self],
        ranks: &resdag_core::Ranks,
    ) -> Result<Cow<'a, [Self]>> {
        if !series
            .iter()
            .all(|series| matches!(series.values, Values::Shared { .. }))
        {
            return Ok(series.into());
        }
        let own = ranks.own_rows(&Vec::from_iter(series.iter().map(Self::len)));
        let is_finite = ranks.all(
            "finite",
            own.into_iter()
                .all(|(index, rows)| series[index].slice(rows).is_finite()),
        )?;
        let mut series = series.to_vec();
        for series in &mut series {
            if let Values::Shared {
                is_known_finite, ..
            } = &mut series.values
            {
                *is_known_finite = is_finite;
            }
        }
        Ok(series.into())
    }

    fn checked(values: Values, width: usize) -> Result<Self> {
        resdag_core::Error::check_positive("width", width)?;
        if !values.len().is_multiple_of(width) {
            return Err(Error::invalid(
                "the number of values",
                values.len(),
                format!("give whole rows of {width}"),
            ));
        }
        Ok(Self {
            values,
            width,
            names: None,
            label: None,
            seasons: Vec::new(),
        })
    }

    /// A series from its rows.
    ///
    /// # Errors
    /// If there are none, or they are empty or differ in length.
    pub fn from_rows<R: AsRef<[f64]>>(rows: &[R]) -> Result<Self> {
        resdag_core::Error::check_positive("the number of rows", rows.len())?;
        let width = rows[0].as_ref().len();
        for (index, row) in rows.iter().enumerate() {
            resdag_core::Error::check_size(
                format_args!("values in row {}", index + 1),
                width,
                row.as_ref().len(),
            )?;
        }
        Self::new(
            rows.iter().flat_map(AsRef::as_ref).copied().collect(),
            width,
        )
    }

    /// Names the columns. A model finds named columns in any order.
    ///
    /// # Errors
    /// If there is not one name for each column.
    pub fn with_names(
        mut self,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self> {
        let names: Arc<[String]> = names.into_iter().map(Into::into).collect();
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

    /// Says which seasons its calendar could have, such as 24 and 168 for hourly rows. A fit looks
    /// for those, beside any that the rows show clearly.
    #[must_use]
    pub fn with_seasons(mut self, periods: impl IntoIterator<Item = usize>) -> Self {
        self.seasons = periods.into_iter().filter(|&period| period > 1).collect();
        self.seasons.sort_unstable();
        self.seasons.dedup();
        self
    }

    /// The periods of the seasons that its calendar could have, shortest first.
    pub fn seasons(&self) -> &[usize] {
        &self.seasons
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
        let made_up = || {
            (1..=self.width)
                .map(|number| format!("x{number}"))
                .collect()
        };
        self.given_names().map_or_else(made_up, <[String]>::to_vec)
    }

    /// The names that the columns were given, if any.
    pub(crate) fn given_names(&self) -> Option<&[String]> {
        self.names.as_deref()
    }

    /// All values, row after row.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// All values, row after row, without a copy unless they are shared.
    pub fn into_values(self) -> Vec<f64> {
        if let Values::Owned(values) = self.values {
            values
        } else {
            self.values.to_vec()
        }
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
        Self {
            values: Values::Owned(values),
            width: self.width,
            names: self.names.clone(),
            label: self.label.clone(),
            seasons: self.seasons.clone(),
        }
    }

    /// A series of the given rows, as far as they exist.
    #[must_use]
    pub fn slice(&self, rows: impl RangeBounds<usize>) -> Self {
        let start = match rows.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match rows.end_bound() {
            Bound::Included(end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => usize::MAX,
        };
        let kept = start.min(end).min(self.len()) * self.width..end.min(self.len()) * self.width;
        match &self.values {
            Values::Owned(values) => self.with_values(values[kept].to_vec()),
            Values::Shared {
                owner,
                range,
                is_known_finite,
            } => {
                let values = Values::Shared {
                    owner: owner.clone(),
                    range: range.start + kept.start..range.start + kept.end,
                    is_known_finite: *is_known_finite,
                };
                Self {
                    values,
                    ..self.with_values(Vec::new())
                }
            }
        }
    }

    /// The first `rows` rows, and the rest.
    pub fn split_at(&self, rows: usize) -> (Self, Self) {
        (self.slice(..rows), self.slice(rows..))
    }

    /// This series with the columns of `other` after its own. It has names if both have.
    ///
    /// # Errors
    /// If the two differ in length.
    pub fn beside(&self, other: &Self) -> Result<Self> {
        resdag_core::Error::check_size("rows of the second series", self.len(), other.len())?;
        let values = self
            .rows()
            .zip(other.rows())
            .flat_map(|(own, other)| own.iter().chain(other))
            .copied()
            .collect();
        let names = (self.has_names() && other.has_names())
            .then(|| [self.names(), other.names()].concat().into());
        Ok(Self {
            values: Values::Owned(values),
            width: self.width + other.width,
            names,
            label: self.label.clone(),
            seasons: self.seasons.clone(),
        })
    }

    pub(crate) fn label(&self) -> Option<&str> {
        self.label.as_deref()
    }

    /// What messages call this series, if it has no label of its own.
    pub(crate) fn label_or(&self, fallback: impl std::fmt::Display) -> String {
        self.label.clone().unwrap_or_else(|| fallback.to_string())
    }
}

/// What messages call the series at `index` among these.
pub(crate) fn label_among(series: &[Series], index: usize) -> String {
    match series {
        [only] => only.label_or("the series"),
        _ => series[index].label_or(format_args!("series {}", index + 1)),
    }
}
