use super::{Drawing, Drawn};
use crate::Result;

pub(super) fn draw(drawing: Drawing<'_>) -> Result<Drawn> {
    Ok(drawing.linking([])?.into())
}
