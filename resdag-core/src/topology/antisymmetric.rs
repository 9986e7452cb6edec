use super::{DrawContext, Drawn};
use crate::{Result, Weights};

pub(super) fn draw(DrawContext { units, stream, .. }: DrawContext<'_>) -> Result<Drawn> {
    let mut values = vec![0.0; units * units];
    for (row, column) in (0..units).flat_map(|row| (0..row).map(move |column| (row, column))) {
        let value = stream.normal() as f32;
        (values[row * units + column], values[column * units + row]) = (value, -value);
    }
    // An entry of G − Gᵀ has variance 2.
    Ok(Weights::dense(units, units, values)?
        .scaled(std::f64::consts::SQRT_2)?
        .into())
}
