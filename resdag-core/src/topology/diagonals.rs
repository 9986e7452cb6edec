use super::{DrawContext, Drawn};
use crate::{Pattern, Result, Weights};

pub(super) fn draw(
    DrawContext { units, stream, .. }: DrawContext<'_>,
    density: f64,
) -> Result<Drawn> {
    let count = ((density * units as f64).round() as usize).clamp(1, units);
    let mut offsets = stream.choose(&mut Vec::from_iter(0..units), count).to_vec();
    offsets.sort_unstable();

    let mut columns = Vec::with_capacity(units * count);
    for row in 0..units {
        let (straight, wrapping) =
            offsets.split_at(offsets.partition_point(|offset| row + offset < units));
        columns.extend(wrapping.iter().map(|offset| (row + offset - units) as u32));
        columns.extend(straight.iter().map(|offset| (row + offset) as u32));
    }
    let pattern = Pattern {
        row_starts: (0..=units).map(|row| row * count).collect(),
        columns,
    };
    Weights::sparse(units, units, pattern, stream.weights(units * count)).map(Drawn::from)
}
