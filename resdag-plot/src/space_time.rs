//! A field over time, in colour.

use std::fmt::Write;

use plotters::prelude::*;
use resdag::Series;

use crate::Result;
use crate::page::{FONT, WIDTH, printable, px, svg, tick};

/// Longer or wider fields are sampled.
const MOST_ROWS: usize = 420;
const MOST_POINTS: usize = 180;
/// The shades on each side of white.
const SHADES: i32 = 12;
const PANEL: [i32; 4] = [100, 830, 180, 240];

/// Panels on one scale of colours, each with the value that is white in it.
pub(crate) struct SpaceTime<'a> {
    pub title: String,
    pub panels: Vec<(&'a str, &'a Series, f64)>,
    /// The columns to show, from bottom to top.
    pub columns: std::ops::Range<usize>,
    /// How far from white the darkest shades are.
    pub reach: f64,
}

fn colour(shade: i32) -> RGBColor {
    let RGBColor(r, g, b) = if shade < 0 {
        RGBColor(0x12, 0x4a, 0x90)
    } else {
        RGBColor(0xb0, 0x28, 0x10)
    };
    let depth = shade.abs();
    let mixed = |full: u8| (255 - (255 - i32::from(full)) * depth / SHADES) as u8;
    RGBColor(mixed(r), mixed(g), mixed(b))
}

impl SpaceTime<'_> {
    /// One path for each shade, of runs along time, in a box that is `top` pixels down.
    fn image(&self, series: &Series, white: f64, top: i32) -> Result<String> {
        let rows = series.len().min(MOST_ROWS);
        let points = self.columns.len().min(MOST_POINTS);
        let mut paths = vec![String::new(); 2 * SHADES as usize + 1];
        for y in 0..points {
            let column = self.columns.end - 1 - y * self.columns.len() / points;
            let value =
                |x: usize| series.values()[x * series.len() / rows * series.width() + column];
            let shades = Vec::from_iter((0..rows).map(|x| {
                (((value(x) - white) / self.reach * f64::from(SHADES)).round() as i32)
                    .clamp(-SHADES, SHADES)
            }));
            let mut x = 0;
            for run in shades.chunk_by(|a, b| a == b) {
                write!(
                    paths[(run[0] + SHADES) as usize],
                    "M{x} {y}.5h{}",
                    run.len()
                )?;
                x += run.len();
            }
        }
        let [left, width, height] = [PANEL[0], PANEL[1], PANEL[2]].map(px);
        let mut svg = format!(
            r#"<svg x="{left}" y="{}" width="{width}" height="{height}" viewBox="0 0 {} {points}" preserveAspectRatio="none" shape-rendering="crispEdges">"#,
            px(top),
            rows.max(1)
        );
        for (shade, path) in (-SHADES..).zip(paths) {
            let RGBColor(r, g, b) = colour(shade);
            write!(
                svg,
                r##"<path stroke="#{r:02x}{g:02x}{b:02x}" d="{path}"/>"##
            )?;
        }
        Ok(svg + "</svg>")
    }

    pub(super) fn to_svg(&self) -> Result<String> {
        let [left, width, height, pitch] = PANEL;
        let mut images = String::new();
        svg(70 + pitch * self.panels.len() as i32, |root| {
            let write = |text: &str, size, (x, y)| {
                root.draw_text(
                    text,
                    &(FONT, px(size)).into_text_style(root),
                    (px(x), px(y)),
                )
            };
            write(&printable(&self.title, 85), 22, (20, 14))?;
            for (top, &(name, series, white)) in (80..).step_by(pitch as usize).zip(&self.panels) {
                write(name, 16, (left, top - 22))?;
                let area = root
                    .clone()
                    .shrink((px(left - 80), px(top)), (px(width + 80), px(height + 28)));
                let rows = 0.5..series.len().max(1) as f64 + 0.5;
                let points = 0.5..self.columns.len() as f64 + 0.5;
                let mut chart = ChartBuilder::on(&area)
                    .x_label_area_size(px(28))
                    .y_label_area_size(px(80))
                    .build_cartesian_2d(rows, points)?;
                let whole = |value: &f64| format!("{value:.0}");
                let mut mesh = chart.configure_mesh();
                mesh.disable_mesh()
                    .set_all_tick_mark_size(px(4))
                    .axis_style(BLACK.stroke_width(px(1) as u32))
                    .y_labels(4)
                    .y_desc("point");
                mesh.x_label_formatter(&whole)
                    .y_label_formatter(&whole)
                    .label_style((FONT, px(14)))
                    .axis_desc_style((FONT, px(16)))
                    .draw()?;
                for shade in -SHADES..=SHADES {
                    let edge =
                        |shade: i32| px(top) + px(height) * (SHADES - shade) / (2 * SHADES + 1);
                    root.draw(&Rectangle::new(
                        [
                            (px(left + width + 8), edge(shade)),
                            (px(left + width + 20), edge(shade - 1)),
                        ],
                        colour(shade).filled(),
                    ))?;
                }
                let scale = white - self.reach..white + self.reach;
                for (value, y) in [
                    (scale.end, top),
                    (white, top + height / 2 - 5),
                    (scale.start, top + height - 11),
                ] {
                    write(&tick(value, &scale), 13, (left + width + 24, y))?;
                }
                images += &self.image(series, white, top)?;
            }
            Ok(write(
                "rows ahead",
                16,
                (WIDTH / 2 - 20, 48 + pitch * self.panels.len() as i32),
            )?)
        })
        .map(|svg| svg.replace("</svg>", &(images + "</svg>")))
    }
}
