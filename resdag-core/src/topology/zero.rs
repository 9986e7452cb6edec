use super::{DrawContext, Drawn};
use crate::Result;

pub(super) fn draw(context: DrawContext<'_>) -> Result<Drawn> {
    Ok(context.linking([])?.into())
}
