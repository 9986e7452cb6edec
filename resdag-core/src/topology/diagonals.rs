use crate::random::Stream;
use crate::{Pattern, Result, Weights};

pub(super) fn draw(units: usize, density: f64, stream: &mut Stream) -> Result<Weights> {
    let count = ((density * units as f64).round() as usize).clamp(1, units);
    let mut offsets: Vec<usize> = (0..units).collect();
    for index in 0..count {
        offsets.swap(index, index + stream.below(units - index));
    }
    offsets.truncate(count);
    offsets.sort_unstable();

    let mut columns = Vec::with_capacity(units * count);
    for row in 0..units {
        let (straight, wrapping) = offsets.split_at(offsets.partition_point(|offset| row + offset < units));
        columns.extend(wrapping.iter().map(|offset| (row + offset - units) as u32));
        columns.extend(straight.iter().map(|offset| (row + offset) as u32));
    }
    let pattern = Pattern { row_starts: (0..=units).map(|row| row * count).collect(), columns };
    Weights::sparse(units, units, pattern, stream.weights(units * count))
}
