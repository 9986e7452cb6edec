//! Each column's range and moments. A rank reads only its share of the rows.

use resdag_core::Ranks;

use super::scaler::Moments;
use super::selected::Selected;
use super::{Bounds, ScalerKind, Scaling, Span};
use crate::base::Result;

/// A statistic of one column whose parts can be taken separately, sent between ranks and merged.
trait Statistic: Copy {
    const EMPTY: Self;

    fn merged(self, other: Self) -> Self;

    fn to_values(self) -> Vec<f64>;

    fn from_values(values: &[f64]) -> Self;
}

impl Statistic for Span {
    const EMPTY: Self = Span::EMPTY;

    fn merged(self, other: Self) -> Self {
        self.joined(other)
    }

    fn to_values(self) -> Vec<f64> {
        vec![self.low, self.high]
    }

    fn from_values(values: &[f64]) -> Self {
        Self {
            low: values[0],
            high: values[1],
        }
    }
}

impl Statistic for Moments {
    const EMPTY: Self = Moments::EMPTY;

    fn merged(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            sum: self.sum + other.sum,
            squares: self.squares + other.squares,
        }
    }

    fn to_values(self) -> Vec<f64> {
        vec![self.count, self.sum, self.squares]
    }

    fn from_values(values: &[f64]) -> Self {
        Self {
            count: values[0],
            sum: values[1],
            squares: values[2],
        }
    }
}

/// Gives every column the statistic of all the columns together.
fn share_among_columns<S: Statistic>(statistics: &mut [S]) {
    let all = statistics.iter().copied().fold(S::EMPTY, S::merged);
    statistics.fill(all);
}

/// The first `width` selected columns of some series, whose rows the ranks share.
pub(super) struct Sample<'a> {
    pub series: &'a [Selected<'a>],
    pub width: usize,
    pub ranks: &'a Ranks,
}

impl Sample<'_> {
    /// A statistic of each column, over the first `rows_of(length)` rows of each series. `take`
    /// adds one value of the column at the given index.
    fn gather<S: Statistic>(
        &self,
        rows_of: fn(usize) -> usize,
        take: impl Fn(S, usize, f64) -> S,
    ) -> Result<Vec<S>> {
        let lengths = Vec::from_iter(self.series.iter().map(|one| one.series.len()));
        let mut own = vec![S::EMPTY; self.width];
        for (index, own_rows) in self.ranks.own_rows(&lengths) {
            let selected = &self.series[index];
            let end = own_rows.end.min(rows_of(lengths[index]));
            for row in selected.series.rows().take(end).skip(own_rows.start) {
                for (column, (statistic, &position)) in
                    own.iter_mut().zip(&selected.positions).enumerate()
                {
                    *statistic = take(*statistic, column, row[position]);
                }
            }
        }

        let own_values = own.into_iter().flat_map(S::to_values).collect();
        let size = S::EMPTY.to_values().len();
        let mut merged = vec![S::EMPTY; self.width];
        for of_rank in self.ranks.gather_values("statistics", own_values)? {
            for (statistic, values) in merged.iter_mut().zip(of_rank.chunks_exact(size)) {
                *statistic = statistic.merged(S::from_values(values));
            }
        }
        Ok(merged)
    }

    fn spans(&self, rows_of: fn(usize) -> usize) -> Result<Vec<Span>> {
        self.gather(rows_of, |span: Span, _, value| span.with(value))
    }

    /// Each column's scaling. With `is_shared`, all get the scaling of their values together.
    pub(super) fn scalings(&self, kind: ScalerKind, is_shared: bool) -> Result<Vec<Scaling>> {
        if kind == ScalerKind::None {
            return Ok(vec![Scaling::IDENTITY; self.width]);
        }
        let mut spans = self.spans(|rows| rows)?;
        if is_shared {
            share_among_columns(&mut spans);
        }
        let onto_unit = Vec::from_iter(spans.iter().map(|span| span.scaling()));
        if kind == ScalerKind::Minmax {
            return Ok(onto_unit);
        }
        let take =
            |moments: Moments, column: usize, value| moments.with(onto_unit[column].apply(value));
        let mut moments = self.gather(|rows| rows, take)?;
        if is_shared {
            share_among_columns(&mut moments);
        }
        Ok(moments
            .into_iter()
            .zip(spans)
            .map(|(moments, span)| moments.scaling(span))
            .collect())
    }

    /// The number of columns that leave the range of their first half for long. A late spike does
    /// not count, however far it reaches.
    pub(super) fn trending_columns(&self) -> Result<usize> {
        /// Of all rows, so twice this share of the second half.
        const LEAST_SHARE_OUTSIDE: f64 = 0.1;
        let first_halves = self.spans(|rows| rows.div_ceil(2))?;
        let take = |moments: Moments, column: usize, value: f64| {
            let Span { low, high } = first_halves[column];
            match value.is_nan() || low > high {
                true => moments,
                false => moments.with(f64::from(value < low || value > high)),
            }
        };
        let outside = self.gather(|rows| rows, take)?;
        let trends = |own: &&Moments| own.sum > LEAST_SHARE_OUTSIDE * own.count;
        Ok(outside.iter().filter(trends).count())
    }

    pub(super) fn bounds(&self) -> Result<Vec<Bounds>> {
        let whole = self.spans(|rows| rows)?;
        let first_halves = self.spans(|rows| rows.div_ceil(2))?;
        let pairs = whole.into_iter().zip(first_halves);
        Ok(pairs
            .map(|(whole, first_half)| Bounds::new(whole, first_half))
            .collect())
    }
}
