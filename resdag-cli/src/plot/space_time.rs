//! A field over time, in colour.

use std::fmt::Write;

use anyhow::Result;
use plotters::prelude::*;
use resdag::Series;
use tiny_skia::Rect;

use super::page::{Format, Page};
use super::raster::Raster;
use super::{FONT, WIDTH, printable, px, tick};

/// Longer or wider fields are sampled.
const MOST_ROWS: usize = 420;
const MOST_POINTS: usize = 180;
/// The shades on each side of white.
const SHADES: i32 = 12;
/// The place and size of each panel's image, in pixels.
const PANEL_LEFT: i32 = 100;
const PANEL_WIDTH: i32 = 830;
const PANEL_HEIGHT: i32 = 180;
/// The pixels from the top of one panel to the top of the next.
const PANEL_PITCH: i32 = 240;

/// Panels on one scale of colours, each with the value that is white in it.
pub struct SpaceTime<'a> {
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
    let mixed = |full: u8| (255 - (255 - i32::from(full)) * shade.abs() / SHADES) as u8;
    RGBColor(mixed(r), mixed(g), mixed(b))
}

/// A panel's field on a grid, with time across and points down.
struct Image {
    /// The pixels above the image.
    top: i32,
    width: usize,
    height: usize,
    runs: Vec<Run>,
}

/// Cells of one shade, side by side.
struct Run {
    x: usize,
    y: usize,
    length: usize,
    shade: i32,
}

impl Image {
    /// An element with one path for each shade, which is far smaller than a rectangle for each run.
    fn to_svg(&self) -> Result<String> {
        let mut paths = vec![String::new(); 2 * SHADES as usize + 1];
        for run in &self.runs {
            let path = &mut paths[(run.shade + SHADES) as usize];
            write!(path, "M{} {}.5h{}", run.x, run.y, run.length)?;
        }
        let [left, top, width, height] = [PANEL_LEFT, self.top, PANEL_WIDTH, PANEL_HEIGHT].map(px);
        let mut svg = format!(
            r#"<svg x="{left}" y="{top}" width="{width}" height="{height}" viewBox="0 0 {} {}" preserveAspectRatio="none" shape-rendering="crispEdges">"#,
            self.width.max(1),
            self.height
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

    fn paint(&self, raster: &mut Raster) {
        let across = |x: usize| {
            px(PANEL_LEFT) as f32 + px(PANEL_WIDTH) as f32 * x as f32 / self.width as f32
        };
        let down = |y: usize| {
            px(self.top) as f32 + px(PANEL_HEIGHT) as f32 * y as f32 / self.height as f32
        };
        for run in &self.runs {
            let right = across(run.x + run.length);
            let bottom = down(run.y + 1);
            if let Some(tile) = Rect::from_ltrb(across(run.x), down(run.y), right, bottom) {
                raster.fill_tile(tile, colour(run.shade).to_backend_color());
            }
        }
    }
}

impl SpaceTime<'_> {
    fn image(&self, series: &Series, white: f64, top: i32) -> Image {
        let width = series.len().min(MOST_ROWS);
        let height = self.columns.len().min(MOST_POINTS);
        let mut runs = Vec::new();
        for y in 0..height {
            let column = self.columns.end - 1 - y * self.columns.len() / height;
            let shade_at = |x: usize| {
                let value = series.values()[x * series.len() / width * series.width() + column];
                let shade = (value - white) / self.reach * f64::from(SHADES);
                (shade.round() as i32).clamp(-SHADES, SHADES)
            };
            let shades: Vec<i32> = (0..width).map(shade_at).collect();
            let mut x = 0;
            for run in shades.chunk_by(|a, b| a == b) {
                runs.push(Run {
                    x,
                    y,
                    length: run.len(),
                    shade: run[0],
                });
                x += run.len();
            }
        }
        Image {
            top,
            width,
            height,
            runs,
        }
    }

    pub(super) fn to_page(&self, format: Format) -> Result<Page> {
        let mut images = Vec::new();
        let mut page = Page::new(
            format,
            70 + PANEL_PITCH * self.panels.len() as i32,
            |root| {
                let write = |text: &str, size, (x, y)| {
                    root.draw_text(
                        text,
                        &(FONT, px(size)).into_text_style(root),
                        (px(x), px(y)),
                    )
                };
                write(&printable(&self.title, 85), 22, (20, 14))?;
                for (top, &(name, series, white)) in
                    (80..).step_by(PANEL_PITCH as usize).zip(&self.panels)
                {
                    write(name, 16, (PANEL_LEFT, top - 22))?;
                    let area = root.clone().shrink(
                        (px(PANEL_LEFT - 80), px(top)),
                        (px(PANEL_WIDTH + 80), px(PANEL_HEIGHT + 28)),
                    );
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
                        let edge = |shade: i32| {
                            px(top) + px(PANEL_HEIGHT) * (SHADES - shade) / (2 * SHADES + 1)
                        };
                        root.draw(&Rectangle::new(
                            [
                                (px(PANEL_LEFT + PANEL_WIDTH + 8), edge(shade)),
                                (px(PANEL_LEFT + PANEL_WIDTH + 20), edge(shade - 1)),
                            ],
                            colour(shade).filled(),
                        ))?;
                    }
                    let scale = white - self.reach..white + self.reach;
                    for (value, y) in [
                        (scale.end, top),
                        (white, top + PANEL_HEIGHT / 2 - 5),
                        (scale.start, top + PANEL_HEIGHT - 11),
                    ] {
                        write(&tick(value, &scale), 13, (PANEL_LEFT + PANEL_WIDTH + 24, y))?;
                    }
                    images.push(self.image(series, white, top));
                }
                Ok(write(
                    "rows ahead",
                    16,
                    (WIDTH / 2 - 20, 48 + PANEL_PITCH * self.panels.len() as i32),
                )?)
            },
        )?;
        match &mut page {
            Page::Svg(svg) => {
                let elements: Result<String> = images.iter().map(Image::to_svg).collect();
                *svg = svg.replace("</svg>", &(elements? + "</svg>"));
            }
            Page::Png(raster) => images.iter().for_each(|image| image.paint(raster)),
        }
        Ok(page)
    }
}
