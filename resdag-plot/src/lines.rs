//! Lines over one axis of rows.

use std::ops::Range;

use plotters::prelude::*;
use resdag::{Interval, Series};
use resdag_table::Timeline;

use crate::page::{
    Area, FONT, LARGEST, WIDTH, axis, common_part, printable, px, style_mesh, svg, tick,
};
use crate::row_axis::RowAxis;
use crate::{MODELLED, Result};

/// Further panels are left out.
pub(crate) const MOST_PANELS: usize = 6;
/// Longer lines are thinned to the extremes of this many stretches, which looks the same.
const STRETCHES: usize = 2_000;
/// A gap of more than this share of the axis is bridged by a faint line, which is no data.
const VISIBLE_GAP: f64 = 0.005;
/// The width of half a letter of a tick's label, before scaling.
const HALF_A_LETTER: i32 = 4;

/// A series, of which each panel shows one column.
pub struct Trace<'a> {
    /// Its name in the legend, or nothing.
    pub label: &'a str,
    /// The colour of its line.
    pub colour: RGBColor,
    /// The number of its first row on the horizontal axis.
    pub first_row: usize,
    /// Its values.
    pub series: &'a Series,
}

/// Stacked panels over one axis of rows.
pub struct Figure<'a> {
    /// The heading.
    pub title: String,
    /// The name of each column.
    pub panels: Vec<String>,
    /// The lines, from back to front.
    pub traces: Vec<Trace<'a>>,
    /// Shaded around the last trace.
    pub band: Option<&'a Interval>,
    /// Labels the rows with their times.
    pub timeline: Option<&'a Timeline>,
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

impl Figure<'_> {
    /// Draws it.
    ///
    /// # Errors
    /// If it cannot be laid out.
    pub fn to_svg(&self) -> Result<String> {
        self.to_svg_across(self.timeline.map_or("row", |timeline| &timeline.name))
    }

    /// Draws it with this name under the horizontal axis.
    pub(crate) fn to_svg_across(&self, axis_name: &str) -> Result<String> {
        let shown = self.panels.len().min(MOST_PANELS);
        let height = if shown == 1 {
            420
        } else {
            110 + 170 * shown as i32
        };
        svg(height, |root| {
            self.draw_captions(root, shown, height, axis_name)?;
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
            // The last tick may stand at the edge, with half its label beyond.
            let overhang = HALF_A_LETTER * self.row_label(rows.end).len() as i32;
            let areas = root
                .margin(px(64), px(26), px(10), px(overhang.max(30)))
                .split_evenly((shown, 1));
            areas.iter().enumerate().try_for_each(|(column, area)| {
                self.draw_panel(area, column, &rows, if shown == 1 { 40 } else { 20 })
            })
        })
    }

    fn row_label(&self, row: f64) -> String {
        match self.timeline {
            Some(timeline) if row >= 1.0 => timeline.label(row as usize - 1),
            Some(_) => String::new(),
            None => format!("{row:.0}"),
        }
    }

    fn draw_captions(
        &self,
        root: &Area<'_>,
        shown: usize,
        height: i32,
        axis_name: &str,
    ) -> Result<()> {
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
            &printable(axis_name, 40),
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
        let base = common_part(&values);
        let shown = values.start - base..values.end - base;
        let mut name = printable(&self.panels[column], longest_name);
        if base != 0.0 {
            name += &format!(" {:+e}", -base);
        }
        let across = RowAxis {
            rows: rows.clone(),
            timeline: self.timeline,
        };
        let mut chart = ChartBuilder::on(area)
            .margin_top(px(8))
            .x_label_area_size(px(24))
            .y_label_area_size(px(90))
            .build_cartesian_2d(across, values.clone())?;
        style_mesh(&mut chart.configure_mesh())
            .x_labels(
                (110 / self.row_label(rows.end).len().max(11))
                    .min((rows.end - rows.start) as usize + 1),
            )
            .x_label_formatter(&|&row| self.row_label(row))
            .y_label_formatter(&|&value| tick(value - base, &shown))
            .y_desc(name)
            .draw()?;
        chart
            .draw_series((!outline.is_empty()).then(|| Polygon::new(outline, MODELLED.mix(0.2))))?;
        let is_short = rows.end - rows.start <= 300.0;
        for (points, colour) in lines {
            let dot = if points.len() <= 60 { px(2) } else { 0 };
            let stroke = px(if is_short { 7 } else { 5 }) / 4;
            let style = |colour: RGBAColor| colour.filled().stroke_width(stroke as u32);
            let longest_step = f64::max(1.0, VISIBLE_GAP * (rows.end - rows.start));
            let runs = Vec::from_iter(points.chunk_by(|a, b| b.0 - a.0 <= longest_step));
            for [before, after] in runs.array_windows() {
                let ends = [before[before.len() - 1], after[0]];
                chart.draw_series(LineSeries::new(ends, style(colour.mix(0.25))))?;
            }
            for run in runs {
                let dot = if run.len() == 1 { px(2) } else { dot };
                let line = LineSeries::new(run.iter().copied(), style(colour.into()));
                chart.draw_series(line.point_size(dot as u32))?;
            }
        }
        Ok(())
    }
}
