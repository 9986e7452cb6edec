use super::{DrawContext, Drawn};
use crate::Result;

pub(super) fn draw(context: DrawContext<'_>, link_weight: f64) -> Result<Drawn> {
    Ok(context
        .linking((1..context.units).map(|to| (to - 1, to, 1.0)))?
        .scaled(link_weight)?
        .into())
}
