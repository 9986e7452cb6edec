use super::{Drawing, Drawn};
use crate::Result;

pub(super) fn draw(drawing: Drawing<'_>, link_weight: f64) -> Result<Drawn> {
    Ok(drawing
        .linking((1..drawing.units).map(|to| (to - 1, to, 1.0)))?
        .scaled(link_weight)?
        .into())
}
