//! A confusion matrix, shaded by the share of each true class.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use resdag::ClassEvaluation;

use crate::page::{FONT, WIDTH, printable, px, svg};
use crate::{MODELLED, OBSERVED, Result, TRUTH};

const TOP: i32 = 70;
/// The room for the names of the classes, beside and below the matrix.
const MARGIN: i32 = 190;
const LARGEST_SIDE: i32 = 720;
const LARGEST_CELL: i32 = 110;
/// The least pixels in a cell that holds a count, and between two names.
const ROOM_FOR_A_COUNT: i32 = 26;
const ROOM_FOR_A_NAME: i32 = 13;
const LONGEST_NAME: usize = 18;

struct ConfusionMatrix<'a> {
    title: String,
    evaluation: &'a ClassEvaluation,
}

impl ConfusionMatrix<'_> {
    fn to_svg(&self) -> Result<String> {
        let classes = &self.evaluation.classes;
        let count = classes.len() as i64;
        let side = i64::from(LARGEST_SIDE).min(i64::from(LARGEST_CELL) * count) as i32;
        let left = (WIDTH + MARGIN - side) / 2 - 40;
        // In the fine units of `px`, so that many classes still get cells of like size.
        let edge = |class: usize| (i64::from(px(side)) * class as i64 / count) as i32;
        let middle = |class: usize| edge(class).midpoint(edge(class + 1));
        let at = |x: i32, y: i32| (px(left) + x, px(TOP) + y);
        let names = Vec::from_iter(
            classes
                .iter()
                .map(|class| printable(&class.name, LONGEST_NAME)),
        );
        let longest = names
            .iter()
            .map(|name| name.chars().count())
            .fold(0, usize::max) as i32;
        let name_width = 9 * longest;
        let are_upright = px(name_width) < edge(1);
        let below = if are_upright { 20 } else { name_width };

        svg(TOP + side + below + 70, |root| {
            let style = |size, horizontal| {
                let style = (FONT, px(size)).into_text_style(root);
                style.pos(Pos::new(horizontal, VPos::Center))
            };
            let turned = |style: TextStyle<'static>| style.transform(FontTransform::Rotate270);
            root.draw_text(
                &printable(&self.title, 85),
                &style(22, HPos::Left),
                (px(20), px(28)),
            )?;
            for entry in &self.evaluation.confusion {
                let share = entry.count as f64 / classes[entry.truth].count as f64;
                let colour = if entry.truth == entry.predicted {
                    OBSERVED
                } else {
                    MODELLED
                };
                let corner = |step| at(edge(entry.predicted + step), edge(entry.truth + step));
                // Even one mistake in a large class should show.
                let shade = colour.mix(0.15 + 0.85 * share);
                root.draw(&Rectangle::new([corner(0), corner(1)], shade.filled()))?;
                if edge(1) >= px(ROOM_FOR_A_COUNT) {
                    let ink = if share > 0.55 { &WHITE } else { &BLACK };
                    let size = if edge(1) >= px(2 * ROOM_FOR_A_COUNT) {
                        16
                    } else {
                        10
                    };
                    let centre = at(middle(entry.predicted), middle(entry.truth));
                    root.draw_text(
                        &entry.count.to_string(),
                        &style(size, HPos::Center).color(ink),
                        centre,
                    )?;
                }
            }
            let corners = [(0, 0), (side, 0), (side, side), (0, side), (0, 0)];
            let frame = corners.map(|(x, y)| at(px(x), px(y)));
            root.draw(&PathElement::new(frame, TRUTH.stroke_width(px(1) as u32)))?;

            let spacing =
                (px(ROOM_FOR_A_NAME) as usize * classes.len()).div_ceil(px(side) as usize);
            let size = if edge(1) >= px(ROOM_FOR_A_COUNT) {
                14
            } else {
                11
            };
            for (class, name) in names.iter().enumerate().step_by(spacing) {
                root.draw_text(name, &style(size, HPos::Right), at(px(-8), middle(class)))?;
                let (style, gap) = match are_upright {
                    true => (style(size, HPos::Center), 16),
                    false => (turned(style(size, HPos::Right)), 8),
                };
                root.draw_text(name, &style, at(middle(class), px(side + gap)))?;
            }
            let heading = style(16, HPos::Center);
            root.draw_text(
                "predicted class",
                &heading,
                at(px(side / 2), px(side + below + 32)),
            )?;
            Ok(root.draw_text(
                "true class",
                &turned(heading),
                at(px(-name_width - 32), px(side / 2)),
            )?)
        })
    }
}

/// How often each class was given for each other.
///
/// # Errors
/// If it cannot be laid out.
pub fn confusion(title: String, evaluation: &ClassEvaluation) -> Result<String> {
    ConfusionMatrix { title, evaluation }.to_svg()
}
