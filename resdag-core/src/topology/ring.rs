use super::{DrawContext, Drawn};
use crate::Result;

pub(super) fn draw(context: DrawContext<'_>, link_weight: f64) -> Result<Drawn> {
    let units = context.units;
    Ok(context
        .linking((0..units).map(|from| (from, (from + 1) % units, 1.0)))?
        .scaled(link_weight)?
        .into())
}
