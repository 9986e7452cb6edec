use super::{DrawContext, Drawn};
use crate::{Result, Weights};

pub(super) fn draw(DrawContext { units, stream, .. }: DrawContext<'_>) -> Result<Drawn> {
    Ok(Weights::dense(units, units, stream.weights(units * units))?.into())
}
