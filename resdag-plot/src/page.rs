//! The page, the axes and the lettering that all plots share.

use std::ops::Range;

use plotters::chart::MeshStyle;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use crate::Result;

pub(crate) const WIDTH: i32 = 1_000;
/// Axes overflow on larger values.
pub(crate) const LARGEST: f64 = 1e150;
pub(crate) const FONT: &str = "DejaVu Sans, Verdana, sans-serif";

pub(crate) type Area<'a> = DrawingArea<SVGBackend<'a>, plotters::coord::Shift>;

/// plotters rounds to whole units, which would make lines jagged, so a pixel is several of them.
pub(crate) const fn px(pixels: i32) -> i32 {
    8 * pixels
}

/// A range around the values that is never empty.
pub(crate) fn axis(values: impl Iterator<Item = f64>, margin: f64) -> Range<f64> {
    let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), value| {
        (low.min(value), high.max(value))
    });
    if low > high {
        return 0.0..1.0;
    }
    let size = low.abs().max(high.abs());
    let room = if high - low > (1e-14 * size).max(1.0 / LARGEST) {
        margin * (high - low)
    } else {
        (1e-3 * size).max(1.0)
    };
    low - room..high + room
}

/// What to subtract from the ticks of an axis whose values would otherwise need too many digits.
pub(crate) fn common_part(axis: &Range<f64>) -> f64 {
    let span = axis.end - axis.start;
    if axis.start.abs() < 1e7 * span {
        return 0.0;
    }
    let unit = 10f64.powf(span.log10().ceil() + 1.0);
    (axis.start / unit).round() * unit
}

/// A tick's value with the digits that its axis needs.
pub(crate) fn tick(value: f64, axis: &Range<f64>) -> String {
    let span = axis.end - axis.start;
    let size = axis.start.abs().max(axis.end.abs());
    if value.abs() < 1e-6 * span {
        "0".into()
    } else if (1e-3..1e8).contains(&size) {
        format!("{value:.*}", (1.0 - span.log10().floor()).max(0.0) as usize)
    } else {
        format!(
            "{value:.*e}",
            (size / span).log10().ceil().max(0.0) as usize + 1
        )
    }
}

/// The SVG writer escapes markup, but XML has no way to hold control characters.
pub fn printable(text: &str, most: usize) -> String {
    let shown = text.chars().take(most).map(|c| {
        if c.is_control() || c == '\u{fffe}' || c == '\u{ffff}' {
            ' '
        } else {
            c
        }
    });
    shown.chain(text.chars().nth(most).map(|_| '…')).collect()
}

/// What `draw` puts on a white page of this height.
pub(crate) fn svg(height: i32, draw: impl FnOnce(&Area<'_>) -> Result<()>) -> Result<String> {
    let mut svg = String::new();
    let root = SVGBackend::with_string(&mut svg, (px(WIDTH) as u32, px(height) as u32))
        .into_drawing_area();
    root.fill(&WHITE)?;
    draw(&root)?;
    root.present()?;
    drop(root);
    let size = |scale: i32| format!(r#"width="{}" height="{}""#, scale * WIDTH, scale * height);
    Ok(svg.replacen(&size(px(1)), &size(1), 1))
}

type Mesh<'a, 'b, 'c, X> = MeshStyle<'a, 'b, X, RangedCoordf64, SVGBackend<'c>>;

/// The grid, the axes and the lettering of every chart.
pub(crate) fn style_mesh<'m, 'a, 'b, 'c, X: Ranged>(
    mesh: &'m mut Mesh<'a, 'b, 'c, X>,
) -> &'m mut Mesh<'a, 'b, 'c, X> {
    mesh.max_light_lines(0)
        .bold_line_style(BLACK.mix(0.08).stroke_width(px(1) as u32))
        .axis_style(BLACK.stroke_width(px(1) as u32))
        .set_all_tick_mark_size(px(4))
        .y_labels(6)
        .label_style((FONT, px(14)))
        .axis_desc_style((FONT, px(16)))
}
