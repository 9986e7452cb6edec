use super::{Drawing, Drawn};
use crate::Result;

pub(super) fn draw(drawing: Drawing<'_>, link_weight: f64) -> Result<Drawn> {
    let units = drawing.units;
    Ok(drawing
        .linking((0..units).map(|from| (from, (from + 1) % units, 1.0)))?
        .scaled(link_weight)?
        .into())
}
