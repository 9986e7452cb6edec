//! Line plots, as SVG or PNG. They need no system font or library.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail};
use plotters::prelude::*;
use resdag::Series;
use resvg::{tiny_skia, usvg};

use crate::Usage;
use crate::output::{Files, Output, has_extension};

const WIDTH: u32 = 1_000;
const MOST_PANELS: usize = 6;
/// Longer lines are thinned to the extremes of this many stretches, which looks the same.
const STRETCHES: usize = 2_000;
/// Axes overflow on larger values.
const LARGEST: f64 = 1e150;
const FONT: &str = "DejaVu Sans, Verdana, sans-serif";
const PNG_SCALE: f32 = 1.5;

/// The colours of what was observed, what the model gave, and what it should have given.
pub const OBSERVED: RGBColor = RGBColor(0x1f, 0x5f, 0xa8);
pub const MODELLED: RGBColor = RGBColor(0xe0, 0x60, 0x10);
pub const TRUTH: RGBColor = RGBColor(0x80, 0x88, 0x90);

/// A series, of which each panel shows one column.
pub struct Trace<'a> {
    pub label: &'a str,
    pub colour: RGBColor,
    /// The number of its first row on the horizontal axis.
    pub first_row: usize,
    pub series: &'a Series,
}

/// Stacked panels over one axis of rows.
pub struct Figure<'a> {
    pub title: String,
    pub panels: Vec<String>,
    pub traces: Vec<Trace<'a>>,
}

/// A checked place to put a plot.
pub struct PlotFile {
    output: Output,
    is_png: bool,
}

impl PlotFile {
    pub fn new(path: Option<&Path>, files: &mut Files) -> Result<Option<Self>> {
        let Some(path) = path else { return Ok(None) };
        if !has_extension(path, "png") && !has_extension(path, "svg") {
            bail!(Usage(format!("--plot is {}; use a name that ends in .png or .svg", path.display())));
        }
        Ok(Some(Self { output: files.output(path)?, is_png: has_extension(path, "png") }))
    }

    pub fn draw(self, figure: &Figure<'_>) -> Result<()> {
        let svg = figure.to_svg().context("cannot draw the plot")?;
        self.output.write_bytes(&if self.is_png { to_png(&svg)? } else { svg.into_bytes() })
    }
}

impl Trace<'_> {
    fn points(&self, column: usize) -> Vec<(f64, f64)> {
        let rows = (self.first_row..).map(|row| row as f64);
        let finite = rows.zip(self.series.column(column)).filter(|point| point.1.is_finite());
        let points: Vec<_> = finite.map(|(row, value)| (row, value.clamp(-LARGEST, LARGEST))).collect();
        if points.len() <= 2 * STRETCHES {
            return points;
        }
        let extremes = |stretch: &[(f64, f64)]| {
            let widen = |[low, high]: [(f64, f64); 2], &point: &(f64, f64)| {
                [if point.1 < low.1 { point } else { low }, if point.1 > high.1 { point } else { high }]
            };
            let [low, high] = stretch.iter().fold([stretch[0]; 2], widen);
            if low.0 <= high.0 { [low, high] } else { [high, low] }
        };
        points.chunks(points.len().div_ceil(STRETCHES)).flat_map(extremes).collect()
    }
}

/// A range around the values that is never empty.
fn axis(values: impl Iterator<Item = f64>, margin: f64) -> Range<f64> {
    let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    if low > high {
        return 0.0..1.0;
    }
    let size = low.abs().max(high.abs());
    let room =
        if high - low > (1e-9 * size).max(1.0 / LARGEST) { margin * (high - low) } else { (1e-3 * size).max(1.0) };
    low - room..high + room
}

/// A tick's value with the digits that its axis needs.
fn tick(value: f64, axis: &Range<f64>) -> String {
    let (span, size) = (axis.end - axis.start, axis.start.abs().max(axis.end.abs()));
    if value.abs() < 1e-6 * span {
        "0".into()
    } else if (1e-3..1e8).contains(&size) {
        format!("{value:.*}", (1.0 - span.log10().floor()).max(0.0) as usize)
    } else {
        format!("{value:.*e}", (size / span).log10().ceil().max(0.0) as usize + 1)
    }
}

/// The SVG writer escapes markup, but XML has no way to hold control characters.
fn printable(text: &str, most: usize) -> String {
    let shown =
        text.chars().take(most).map(|c| if c.is_control() || c == '\u{fffe}' || c == '\u{ffff}' { ' ' } else { c });
    shown.chain(text.chars().nth(most).map(|_| '…')).collect()
}

impl Figure<'_> {
    fn to_svg(&self) -> Result<String> {
        let shown = self.panels.len().min(MOST_PANELS);
        let mut title = printable(&self.title, 85);
        if shown < self.panels.len() {
            title += &format!(" (first {shown} of {})", self.panels.len());
        }
        let mut svg = String::new();
        let height = if shown == 1 { 420 } else { 110 + 170 * shown as u32 };
        let root = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
        root.fill(&WHITE)?;
        let text = |size: i32| (FONT, size).into_text_style(&root);
        root.draw_text(&title, &text(22), (20, 14))?;
        let mut left = 100;
        for trace in self.traces.iter().filter(|trace| !trace.label.is_empty()) {
            root.draw(&PathElement::new([(left, 53), (left + 24, 53)], trace.colour.stroke_width(3)))?;
            root.draw_text(trace.label, &text(16), (left + 30, 47))?;
            left += 55 + 7 * trace.label.len() as i32;
        }
        root.draw_text("row", &text(16), (WIDTH as i32 / 2 + 20, height as i32 - 24))?;

        let ends =
            self.traces.iter().flat_map(|trace| [trace.first_row, trace.first_row + trace.series.len().max(1) - 1]);
        let rows = axis(ends.map(|row| row as f64), 0.005);
        for (column, area) in root.margin(64, 26, 10, 30).split_evenly((shown, 1)).iter().enumerate() {
            let lines: Vec<_> = self.traces.iter().map(|trace| (trace.points(column), trace.colour)).collect();
            let values = axis(lines.iter().flat_map(|line| &line.0).map(|point| point.1), 0.05);
            let mut chart = ChartBuilder::on(area)
                .margin_top(8)
                .x_label_area_size(24)
                .y_label_area_size(90)
                .build_cartesian_2d(rows.clone(), values.clone())?;
            chart
                .configure_mesh()
                .max_light_lines(0)
                .bold_line_style(BLACK.mix(0.08))
                .x_labels(10.min((rows.end - rows.start) as usize + 1))
                .y_labels(6)
                .x_label_formatter(&|row| format!("{row:.0}"))
                .y_label_formatter(&|&value| tick(value, &values))
                .y_desc(printable(&self.panels[column], if shown == 1 { 40 } else { 20 }))
                .label_style((FONT, 14))
                .axis_desc_style((FONT, 16))
                .draw()?;
            for (points, colour) in lines {
                let dot = if points.len() <= 60 { 2 } else { 0 };
                let stroke = if points.len() <= 600 { 2 } else { 1 };
                chart.draw_series(LineSeries::new(points, colour.filled().stroke_width(stroke)).point_size(dot))?;
            }
        }
        root.present()?;
        drop(root);
        Ok(svg)
    }
}

fn to_png(svg: &str) -> Result<Vec<u8>> {
    let mut fonts = usvg::fontdb::Database::new();
    fonts.load_font_data(dejavu::sans::regular().to_vec());
    let font = usvg::FontdbResolver::new(|| fonts);
    let tree = usvg::Tree::from_str(svg, &Default::default(), &usvg::Resolvers { font: &font, ..Default::default() })?;
    let (width, height) = (tree.size().width() * PNG_SCALE, tree.size().height() * PNG_SCALE);
    let mut image = tiny_skia::Pixmap::new(width as u32, height as u32).context("the plot is empty")?;
    resvg::render(&tree, tiny_skia::Transform::from_scale(PNG_SCALE, PNG_SCALE), &mut image.as_mut());
    Ok(image.encode_png()?)
}
