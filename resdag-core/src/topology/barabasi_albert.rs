use super::{DrawContext, Drawn};
use crate::Result;

pub(super) fn draw(context: DrawContext<'_>, links: usize) -> Result<Drawn> {
    context.check_below_units("links", links, 1)?;
    // The first new unit can only join all of the first clique.
    let mut pairs = Vec::from_iter((1..=links).flat_map(|new| (0..new).map(move |old| (new, old))));
    for new in links + 1..context.units {
        let earlier = pairs.len();
        while pairs.len() < earlier + links {
            // An end of a random link is a unit chosen in proportion to its degree.
            let end = context.stream.below(2 * earlier);
            let old = if end.is_multiple_of(2) {
                pairs[end / 2].0
            } else {
                pairs[end / 2].1
            };
            if !pairs[earlier..].contains(&(new, old)) {
                pairs.push((new, old));
            }
        }
    }
    context.linking_both_ways(pairs)
}
