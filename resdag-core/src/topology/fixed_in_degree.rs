use super::{DrawContext, Drawn};
use crate::Result;

pub(super) fn draw(context: DrawContext<'_>, links: usize) -> Result<Drawn> {
    context.check_below_units("links", links, 0)?;
    let mut sources = Vec::from_iter(0..context.units);
    let mut pairs = Vec::new();
    for to in 0..context.units {
        pairs.extend(
            context
                .stream
                .choose(&mut sources, links)
                .iter()
                .map(|&from| (from, to)),
        );
    }
    context.linking_randomly(pairs)
}
