use super::{DrawContext, Drawn};
use crate::Result;

pub(super) fn draw(context: DrawContext<'_>, block_size: usize) -> Result<Drawn> {
    let units = context.units;
    let block = move |unit: usize| {
        unit - unit % block_size..units.min(unit - unit % block_size + block_size)
    };
    context.linking_randomly(
        (0..units)
            .flat_map(|to| block(to).map(move |from| (from, to)))
            .collect(),
    )
}
