use std::collections::BTreeSet;

use super::{DrawContext, Drawn};
use crate::Result;

pub(super) fn draw(context: DrawContext<'_>, links: usize, rewiring: f64) -> Result<Drawn> {
    let units = context.units;
    let reach = links.div_ceil(2);
    context.check_below_units("links", 2 * reach, 1)?;
    let lattice =
        || (1..=reach).flat_map(|step| (0..units).map(move |unit| (unit, (unit + step) % units)));
    let mut neighbours = vec![BTreeSet::new(); units];
    for (near, far) in lattice() {
        neighbours[near].insert(far);
        neighbours[far].insert(near);
    }
    for (near, far) in lattice() {
        if context.stream.unit() <= rewiring && neighbours[near].len() + 1 < units {
            let mut strangers = std::iter::repeat_with(|| context.stream.below(units));
            let new = strangers
                .find(|new| *new != near && !neighbours[near].contains(new))
                .unwrap_or(far);
            neighbours[near].remove(&far);
            neighbours[far].remove(&near);
            neighbours[near].insert(new);
            neighbours[new].insert(near);
        }
    }
    let pairs = neighbours
        .iter()
        .enumerate()
        .flat_map(|(near, own)| own.range(near..).map(move |&far| (near, far)));
    context.linking_both_ways(pairs.collect())
}
