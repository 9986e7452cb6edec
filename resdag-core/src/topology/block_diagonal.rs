use super::{Drawing, Drawn};
use crate::Result;

pub(super) fn draw(drawing: Drawing<'_>, block_size: usize) -> Result<Drawn> {
    let units = drawing.units;
    let block = move |unit: usize| {
        unit - unit % block_size..units.min(unit - unit % block_size + block_size)
    };
    drawing.linking_randomly(
        (0..units)
            .flat_map(|to| block(to).map(move |from| (from, to)))
            .collect(),
    )
}
