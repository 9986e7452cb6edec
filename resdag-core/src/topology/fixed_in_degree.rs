use super::{Drawing, Drawn};
use crate::Result;

pub(super) fn draw(drawing: Drawing<'_>, links: usize) -> Result<Drawn> {
    drawing.check_below_units("links", links, 0)?;
    let mut sources = Vec::from_iter(0..drawing.units);
    let mut pairs = Vec::new();
    for to in 0..drawing.units {
        pairs.extend(
            drawing
                .stream
                .choose(&mut sources, links)
                .iter()
                .map(|&from| (from, to)),
        );
    }
    drawing.linking_randomly(pairs)
}
