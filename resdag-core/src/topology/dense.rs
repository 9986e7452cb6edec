use super::{Drawing, Drawn};
use crate::{Result, Weights};

pub(super) fn draw(Drawing { units, stream, .. }: Drawing<'_>) -> Result<Drawn> {
    Ok(Weights::dense(units, units, stream.weights(units * units))?.into())
}
