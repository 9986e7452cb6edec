use super::{DrawContext, Drawn};
use crate::{Pattern, Result, Weights};

/// Jumps from link to link by geometric gaps, so that absent links cost nothing.
pub(super) fn draw(
    DrawContext { units, stream, .. }: DrawContext<'_>,
    density: f64,
) -> Result<Drawn> {
    let gap_per_log = 1.0 / libm::log1p(-density);
    let expected = (1.02 * density * (units as f64).powi(2)) as usize;
    let mut pattern = Pattern {
        row_starts: vec![0],
        columns: Vec::with_capacity(expected),
    };
    let mut gap = || (libm::log(stream.unit()) * gap_per_log) as usize;
    let mut column = gap();
    for _ in 0..units {
        while column < units {
            pattern.columns.push(column as u32);
            column = (column + 1).saturating_add(gap());
        }
        column -= units;
        pattern.row_starts.push(pattern.columns.len());
    }
    let values = stream.weights(pattern.columns.len());
    Weights::sparse(units, units, pattern, values).map(Drawn::from)
}
