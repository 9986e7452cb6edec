//! The bar chart of speed-ups.

use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::peers::{BACKENDS, Ratio};

const COLOURS: [RGBColor; 2] = [RGBColor(0x1f, 0x5f, 0xa8), RGBColor(0xe0, 0x60, 0x10)];
const FONT: &str = "DejaVu Sans, Verdana, sans-serif";
const LEFT: i32 = 150;
const PLOT_WIDTH: f64 = 560.0;
const TOP: i32 = 70;
const BAR: i32 = 12;
const ROW: i32 = 32;

pub fn draw(ratios: &[Ratio], path: &Path) -> Result<()> {
    let bottom = TOP + ROW * ratios.len() as i32;
    let root = SVGBackend::new(path, (780, bottom as u32 + 30)).into_drawing_area();
    root.fill(&WHITE)?;
    let text = |size: i32, side| {
        (FONT, size)
            .into_text_style(&root)
            .pos(Pos::new(side, VPos::Center))
    };
    let largest = ratios
        .iter()
        .flat_map(|ratio| &ratio.speed_ups)
        .copied()
        .fold(1.0, f64::max);
    let x = |speed_up: f64| LEFT + (PLOT_WIDTH * speed_up / largest) as i32;

    root.draw_text(
        "Times faster than the fastest peer",
        &text(22, HPos::Left),
        (LEFT, 22),
    )?;
    for (index, (backend, colour)) in (0..).zip(BACKENDS.into_iter().zip(COLOURS)) {
        let left = LEFT + 90 * index;
        root.draw(&Rectangle::new(
            [(left, 44), (left + BAR, 44 + BAR)],
            colour.filled(),
        ))?;
        root.draw_text(backend, &text(16, HPos::Left), (left + 18, 50))?;
    }
    for (row, ratio) in (0..).zip(ratios) {
        let top = TOP + ROW * row;
        root.draw_text(
            &format!("{} {}", ratio.workload, ratio.phase),
            &text(16, HPos::Right),
            (LEFT - 8, top + BAR),
        )?;
        for (index, (&speed_up, colour)) in (0..).zip(ratio.speed_ups.iter().zip(COLOURS)) {
            let top = top + BAR * index;
            root.draw(&Rectangle::new(
                [(LEFT, top), (x(speed_up), top + BAR - 1)],
                colour.filled(),
            ))?;
            root.draw_text(
                &format!("{speed_up:.1}"),
                &text(13, HPos::Left),
                (x(speed_up) + 5, top + BAR / 2),
            )?;
        }
    }
    root.draw(&PathElement::new(
        [(x(1.0), TOP - 4), (x(1.0), bottom)],
        BLACK,
    ))?;
    root.draw_text(
        "fastest peer",
        &text(14, HPos::Center),
        (x(1.0), bottom + 12),
    )?;
    Ok(root.present()?)
}
