//! Each column's range and moments. A rank reads only its share of the rows.

use resdag_core::Ranks;

use super::Source;
use crate::bounds::Bounds;
use crate::scaler::{Moments, Range, Scaling};
use crate::{Result, ScalerKind};

/// Folds the first `width` wanted columns of the first `part` of each series, and then the ranks' results together.
fn fold<const N: usize>(
    (sources, width, ranks): (&[Source<'_>], usize, &Ranks),
    part: fn(usize) -> usize,
    start: [f64; N],
    take: impl Fn([f64; N], usize, f64) -> [f64; N],
    merge: impl Fn([f64; N], [f64; N]) -> [f64; N],
) -> Result<Vec<[f64; N]>> {
    let mut own = vec![start; width];
    for (index, rows) in ranks.own_rows(&Vec::from_iter(
        sources.iter().map(|source| source.series.len()),
    )) {
        let Source {
            series, positions, ..
        } = &sources[index];
        for row in series
            .rows()
            .take(rows.end.min(part(series.len())))
            .skip(rows.start)
        {
            own.iter_mut()
                .zip(positions)
                .enumerate()
                .for_each(|(column, (own, &position))| *own = take(*own, column, row[position]));
        }
    }
    let all = ranks.gather_values("statistics", own.into_flattened())?;
    Ok((0..width)
        .map(|column| {
            all.iter()
                .map(|part| part.as_chunks().0[column])
                .fold(start, &merge)
        })
        .collect())
}

fn ranges(columns: (&[Source<'_>], usize, &Ranks), part: fn(usize) -> usize) -> Result<Vec<Range>> {
    Ok(fold(
        columns,
        part,
        Range::EMPTY.0,
        |range, _, value| Range(range).with(value).0,
        |a, b| Range(a).merged(Range(b)).0,
    )?
    .into_iter()
    .map(Range)
    .collect())
}

/// With `is_pooled`, all the columns get the scaling of their values together.
pub(super) fn scalings(
    kind: ScalerKind,
    sources: &[Source<'_>],
    width: usize,
    is_pooled: bool,
    ranks: &Ranks,
) -> Result<Vec<Scaling>> {
    if kind == ScalerKind::None {
        return Ok(vec![Scaling::IDENTITY; width]);
    }
    let mut ranges = ranges((sources, width, ranks), |rows| rows)?;
    if is_pooled {
        ranges = vec![ranges.iter().copied().fold(Range::EMPTY, Range::merged); width];
    }
    let scalings = Vec::from_iter(ranges.iter().map(|range| range.scaling()));
    if kind == ScalerKind::Minmax {
        return Ok(scalings);
    }
    let take = |sums, column: usize, value| Moments(sums).with(scalings[column].apply(value)).0;
    let merge = |a: [f64; 3], b: [f64; 3]| [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
    let mut moments = fold((sources, width, ranks), |rows| rows, [0.0; 3], take, merge)?;
    if is_pooled {
        moments = vec![moments.iter().copied().fold([0.0; 3], merge); width];
    }
    Ok(ranges
        .into_iter()
        .zip(moments)
        .map(|(range, sums)| Moments(sums).scaling(range))
        .collect())
}

pub(super) fn bounds(sources: &[Source<'_>], width: usize, ranks: &Ranks) -> Result<Vec<Bounds>> {
    let (whole, early) = (
        ranges((sources, width, ranks), |rows| rows)?,
        ranges((sources, width, ranks), |rows| rows.div_ceil(2))?,
    );
    Ok(whole
        .into_iter()
        .zip(early)
        .map(|(whole, early)| Bounds::new(whole, early))
        .collect())
}
