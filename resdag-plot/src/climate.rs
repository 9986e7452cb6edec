//! A model's long run beside the data.

use std::ops::Range;

use plotters::prelude::*;
use resdag::{Climate, Model, Series};

use crate::page::{Area, FONT, LARGEST, axis, printable, px, style_mesh, svg, tick};
use crate::{MODELLED, OBSERVED, Result};

const HEIGHT: i32 = 1_100;
const MOST_POINTS: usize = 5_000;

struct Climates<'a> {
    title: String,
    columns: Vec<String>,
    data: &'a Climate,
    run: &'a Climate,
}

/// One picture, with the points of the data and those of the run.
struct View<'a> {
    name: &'static str,
    labels: [String; 2],
    points: [&'a [(f64, f64)]; 2],
    is_line: bool,
}

impl View<'_> {
    /// Draws the data, the run or both, on axes that hold both.
    fn draw(&self, area: &Area<'_>, shown: Range<usize>) -> Result<()> {
        let points = self.points.map(|own| {
            let drawable = own
                .iter()
                .filter(|(x, y)| x.abs() < LARGEST && y.abs() < LARGEST);
            // The end of a run shows where it has settled.
            Vec::from_iter(drawable.rev().take(MOST_POINTS).copied())
        });
        let across = axis(points.iter().flatten().map(|point| point.0), 0.04);
        let up = axis(points.iter().flatten().map(|point| point.1), 0.04);
        let caption = format!(
            "{}: {}",
            self.name,
            ["data", "model"][shown.clone()].join(" and ")
        );
        let mut chart = ChartBuilder::on(area)
            .caption(caption, (FONT, px(17)))
            .margin(px(8))
            .margin_right(px(20))
            .x_label_area_size(px(44))
            .y_label_area_size(px(76))
            .build_cartesian_2d(across.clone(), up.clone())?;
        style_mesh(&mut chart.configure_mesh())
            .x_labels(6)
            .x_label_formatter(&|&value| tick(value, &across))
            .y_label_formatter(&|&value| tick(value, &up))
            .x_desc(&self.labels[0])
            .y_desc(&self.labels[1])
            .draw()?;
        for (points, colour) in points[shown.clone()]
            .iter()
            .zip(&[OBSERVED, MODELLED][shown.clone()])
        {
            if self.is_line {
                let stroke = if shown.len() == 1 {
                    px(1) / 2
                } else {
                    px(3) / 2
                };
                chart.draw_series(LineSeries::new(
                    points.clone(),
                    colour.stroke_width(stroke as u32),
                ))?;
            } else {
                let radius = if points.len() > 1_000 { px(1) } else { px(2) };
                chart.draw_series(
                    points
                        .iter()
                        .map(|&point| Circle::new(point, radius, colour.filled())),
                )?;
            }
        }
        Ok(())
    }
}

impl Climates<'_> {
    fn to_svg(&self) -> Result<String> {
        let Self { data, run, .. } = self;
        let first = printable(&self.columns[0], 24);
        let partner = match data.partner {
            (column, 0) => printable(&self.columns[column], 24),
            (_, rows) => format!("{first}, {} later", resdag_table::counted(rows, "row")),
        };
        let returning = if data.is_flow { "peak" } else { "value" };
        let portrait = View {
            name: "Phase portrait",
            labels: [first.clone(), partner],
            points: [&data.portrait, &run.portrait],
            is_line: data.is_flow,
        };
        let return_map = View {
            name: "Return map",
            labels: [
                format!("{returning} of {first}"),
                format!("next {returning}"),
            ],
            points: [&data.return_map, &run.return_map],
            is_line: false,
        };
        let histogram = View {
            name: "Histogram",
            labels: [first, "density".into()],
            points: [&data.histogram, &run.histogram],
            is_line: true,
        };
        let spectrum = View {
            name: "Spectrum",
            labels: ["cycles in each row".into(), "log₁₀ of the power".into()],
            points: [&data.spectrum, &run.spectrum],
            is_line: true,
        };
        svg(HEIGHT, |root| {
            let style = (FONT, px(22)).into_text_style(root);
            root.draw_text(&printable(&self.title, 85), &style, (px(20), px(14)))?;
            let areas = root
                .margin(px(50), px(6), px(6), px(6))
                .split_evenly((3, 2));
            let panels = [
                (&portrait, 0..1),
                (&portrait, 1..2),
                (&return_map, 0..1),
                (&return_map, 1..2),
                (&histogram, 0..2),
                (&spectrum, 0..2),
            ];
            areas
                .iter()
                .zip(panels)
                .try_for_each(|(area, (view, shown))| view.draw(area, shown))
        })
    }
}

/// The climate of `series` beside that of a run of so many `steps` from its end.
///
/// # Errors
/// If the model cannot make that run.
pub fn climate(title: String, model: &Model, series: &Series, steps: usize) -> Result<String> {
    let observed = model.columns().feedback_of(series)?;
    let figure = Climates {
        title,
        columns: model.columns().feedback(),
        data: &Climate::of(&observed, &observed)?,
        run: &Climate::of(&model.long_run(series, steps)?, &observed)?,
    };
    figure.to_svg()
}
