use super::{DrawContext, Drawn};
use crate::Result;

pub(super) fn draw(context: DrawContext<'_>, link_weight: f64, back_weight: f64) -> Result<Drawn> {
    let links =
        (1..context.units).flat_map(|to| [(to - 1, to, link_weight), (to, to - 1, back_weight)]);
    // With unequal weights the eigenvalues are far too sensitive to be measured.
    let cosine = libm::sin(std::f64::consts::PI * (0.5 - 1.0 / (context.units + 1) as f64));
    Ok(Drawn {
        weights: context.linking(links)?,
        radius: Some(2.0 * (link_weight * back_weight).abs().sqrt() * cosine),
    })
}
