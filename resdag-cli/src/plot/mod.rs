//! Line plots, as SVG or PNG. They need no system font or library.

mod climate;
mod confusion;
mod space_time;

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail};
use plotters::chart::MeshStyle;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use resdag::{Interval, Series};
use resdag_table::Timeline;
use resvg::{tiny_skia, usvg};
use skrifa::{FontRef, MetadataProvider};

pub use climate::Climates;
pub use confusion::ConfusionMatrix;
pub use space_time::SpaceTime;

use crate::Usage;
use crate::output::{Files, Output, has_extension, is_silent, say};

const WIDTH: i32 = 1_000;
pub const MOST_PANELS: usize = 6;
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

type Area<'a> = DrawingArea<SVGBackend<'a>, plotters::coord::Shift>;

/// plotters rounds to whole units, which would make lines jagged, so a pixel is several of them.
const fn px(pixels: i32) -> i32 {
    8 * pixels
}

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
    /// Shaded around the last trace.
    pub band: Option<&'a Interval>,
    /// Labels the rows with their times.
    pub timeline: Option<&'a Timeline>,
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
            bail!(Usage(format!(
                "--plot is {}; use a name that ends in .png or .svg",
                path.display()
            )));
        }
        let file = Self {
            output: files.output(path, &["png", "svg"])?,
            is_png: has_extension(path, "png"),
        };
        Ok((!is_silent()).then_some(file))
    }

    pub fn draw(self, figure: &Figure<'_>) -> Result<()> {
        self.write(figure.to_svg())
    }

    pub fn draw_field(self, figure: &SpaceTime<'_>) -> Result<()> {
        self.write(figure.to_svg())
    }

    pub fn draw_climates(self, figure: &Climates<'_>) -> Result<()> {
        self.write(figure.to_svg())
    }

    pub fn draw_confusion(self, figure: &ConfusionMatrix<'_>) -> Result<()> {
        self.write(figure.to_svg())
    }

    fn write(self, svg: Result<String>) -> Result<()> {
        let svg = svg.context("cannot draw the plot")?;
        self.output.write_bytes(&if self.is_png {
            to_png(&svg)?
        } else {
            svg.into_bytes()
        })
    }
}

impl Trace<'_> {
    fn points(&self, column: usize) -> Vec<(f64, f64)> {
        let rows = (self.first_row..).map(|row| row as f64);
        let finite = rows
            .zip(self.series.column(column))
            .filter(|point| point.1.is_finite());
        let points: Vec<_> = finite
            .map(|(row, value)| (row, value.clamp(-LARGEST, LARGEST)))
            .collect();
        if points.len() <= 2 * STRETCHES {
            return points;
        }
        let extremes = |stretch: &[(f64, f64)]| {
            let widen = |[low, high]: [(f64, f64); 2], &point: &(f64, f64)| {
                [
                    if point.1 < low.1 { point } else { low },
                    if point.1 > high.1 { point } else { high },
                ]
            };
            let [low, high] = stretch.iter().fold([stretch[0]; 2], widen);
            if low.0 <= high.0 {
                [low, high]
            } else {
                [high, low]
            }
        };
        points
            .chunks(points.len().div_ceil(STRETCHES))
            .flat_map(extremes)
            .collect()
    }
}

/// A range around the values that is never empty.
fn axis(values: impl Iterator<Item = f64>, margin: f64) -> Range<f64> {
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
fn common_part(axis: &Range<f64>) -> f64 {
    let span = axis.end - axis.start;
    if axis.start.abs() < 1e7 * span {
        return 0.0;
    }
    let unit = 10f64.powf(span.log10().ceil() + 1.0);
    (axis.start / unit).round() * unit
}

/// A tick's value with the digits that its axis needs.
fn tick(value: f64, axis: &Range<f64>) -> String {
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
fn svg(height: i32, draw: impl FnOnce(&Area<'_>) -> Result<()>) -> Result<String> {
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

type Mesh<'a, 'b, 'c> = MeshStyle<'a, 'b, RangedCoordf64, RangedCoordf64, SVGBackend<'c>>;

/// The grid, the axes and the lettering of every chart.
fn style_mesh<'m, 'a, 'b, 'c>(mesh: &'m mut Mesh<'a, 'b, 'c>) -> &'m mut Mesh<'a, 'b, 'c> {
    mesh.max_light_lines(0)
        .bold_line_style(BLACK.mix(0.08).stroke_width(px(1) as u32))
        .axis_style(BLACK.stroke_width(px(1) as u32))
        .set_all_tick_mark_size(px(4))
        .y_labels(6)
        .label_style((FONT, px(14)))
        .axis_desc_style((FONT, px(16)))
}

impl Figure<'_> {
    fn to_svg(&self) -> Result<String> {
        let shown = self.panels.len().min(MOST_PANELS);
        let height = if shown == 1 {
            420
        } else {
            110 + 170 * shown as i32
        };
        svg(height, |root| {
            self.draw_captions(root, shown, height)?;
            let ends = |trace: &Trace<'_>| {
                [
                    trace.first_row,
                    trace.first_row + trace.series.len().max(1) - 1,
                ]
            };
            let rows = axis(
                self.traces.iter().flat_map(ends).map(|row| row as f64),
                0.005,
            );
            let areas = root
                .margin(px(64), px(26), px(10), px(30))
                .split_evenly((shown, 1));
            areas.iter().enumerate().try_for_each(|(column, area)| {
                self.draw_panel(area, column, &rows, if shown == 1 { 40 } else { 20 })
            })
        })
    }

    fn draw_captions(&self, root: &Area<'_>, shown: usize, height: i32) -> Result<()> {
        let write = |text: &str, size, (x, y)| {
            root.draw_text(
                text,
                &(FONT, px(size)).into_text_style(root),
                (px(x), px(y)),
            )
        };
        let more = if shown < self.panels.len() {
            format!(" (first {shown} of {})", self.panels.len())
        } else {
            String::new()
        };
        write(&(printable(&self.title, 85) + &more), 22, (20, 14))?;
        let mut left = 100;
        for trace in self.traces.iter().filter(|trace| !trace.label.is_empty()) {
            root.draw(&Rectangle::new(
                [(px(left), px(52)), (px(left + 24), px(55))],
                trace.colour.filled(),
            ))?;
            write(trace.label, 16, (left + 30, 47))?;
            left += 55 + 7 * trace.label.len() as i32;
        }
        Ok(write(
            &self
                .timeline
                .map_or("row".into(), |timeline| printable(&timeline.name, 40)),
            16,
            (WIDTH / 2 + 20, height - 24),
        )?)
    }

    fn draw_panel(
        &self,
        area: &Area<'_>,
        column: usize,
        rows: &Range<f64>,
        longest_name: usize,
    ) -> Result<()> {
        let lines: Vec<_> = self
            .traces
            .iter()
            .map(|trace| (trace.points(column), trace.colour))
            .collect();
        let mut outline = Vec::new();
        if let Some((Interval { lower, upper }, trace)) = self.band.zip(self.traces.last()) {
            outline.extend(
                Trace {
                    series: lower,
                    ..*trace
                }
                .points(column),
            );
            outline.extend(
                Trace {
                    series: upper,
                    ..*trace
                }
                .points(column)
                .into_iter()
                .rev(),
            );
        }
        let values = axis(
            lines
                .iter()
                .flat_map(|line| &line.0)
                .chain(&outline)
                .map(|point| point.1),
            0.05,
        );
        let row_label = |row: &f64| match self.timeline {
            Some(timeline) if *row >= 1.0 => timeline.label(*row as usize - 1),
            Some(_) => String::new(),
            None => format!("{row:.0}"),
        };
        let base = common_part(&values);
        let shown = values.start - base..values.end - base;
        let mut name = printable(&self.panels[column], longest_name);
        if base != 0.0 {
            name += &format!(" {:+e}", -base);
        }
        let mut chart = ChartBuilder::on(area)
            .margin_top(px(8))
            .x_label_area_size(px(24))
            .y_label_area_size(px(90))
            .build_cartesian_2d(rows.clone(), values.clone())?;
        style_mesh(&mut chart.configure_mesh())
            .x_labels(
                (110 / row_label(&rows.end).len().max(11))
                    .min((rows.end - rows.start) as usize + 1),
            )
            .x_label_formatter(&row_label)
            .y_label_formatter(&|&value| tick(value - base, &shown))
            .y_desc(name)
            .draw()?;
        chart
            .draw_series((!outline.is_empty()).then(|| Polygon::new(outline, MODELLED.mix(0.2))))?;
        let is_short = rows.end - rows.start <= 300.0;
        for (points, colour) in lines {
            let dot = if points.len() <= 60 { px(2) } else { 0 };
            let stroke = px(if is_short { 7 } else { 5 }) / 4;
            chart.draw_series(
                LineSeries::new(points, colour.filled().stroke_width(stroke as u32))
                    .point_size(dot as u32),
            )?;
        }
        Ok(())
    }
}

fn to_png(svg: &str) -> Result<Vec<u8>> {
    let letters = FontRef::new(dejavu::sans::regular())?.charmap();
    if let Some(letter) = svg
        .chars()
        .find(|&c| !c.is_ascii() && letters.map(c).is_none())
    {
        say(format_args!(
            "warning: the font of PNG plots has no {letter:?}; an .svg plot shows it"
        ));
    }
    let mut fonts = usvg::fontdb::Database::new();
    fonts.load_font_data(dejavu::sans::regular().to_vec());
    let font = usvg::FontdbResolver::new(|| fonts);
    let tree = usvg::Tree::from_str(
        svg,
        &Default::default(),
        &usvg::Resolvers {
            font: &font,
            ..Default::default()
        },
    )?;
    let width = tree.size().width() * PNG_SCALE;
    let height = tree.size().height() * PNG_SCALE;
    let mut image =
        tiny_skia::Pixmap::new(width as u32, height as u32).context("the plot is empty")?;
    resvg::render(
        &tree,
        tiny_skia::Transform::from_scale(PNG_SCALE, PNG_SCALE),
        &mut image.as_mut(),
    );
    Ok(image.encode_png()?)
}
