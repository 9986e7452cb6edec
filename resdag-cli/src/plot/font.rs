//! The outlines of labels, in the font that is built into the program.

use anyhow::{Context, Result};
use rustybuzz::ttf_parser::{GlyphId, OutlineBuilder};
use rustybuzz::{Direction, Face, UnicodeBuffer};
use tiny_skia::{Path, PathBuilder, Transform};
use unicode_bidi::{Level, ParagraphBidiInfo};

/// DejaVu Sans.
pub(super) struct Font(Box<Face<'static>>);

/// One line of text, measured in ems from the left end of its baseline, with y downward.
pub(super) struct Label {
    pub outline: Path,
    pub width: f32,
}

impl Font {
    pub(super) fn new() -> Result<Self> {
        let face = Face::from_slice(dejavu::sans::regular(), 0).context("the font is damaged")?;
        Ok(Self(Box::new(face)))
    }

    /// Lays out text in any mix of scripts and directions. Text that leaves no mark gives `None`.
    pub(super) fn typeset(&self, text: &str) -> Option<Label> {
        // SVG viewers show any stretch of spaces as one.
        let words: Vec<&str> = text.split_ascii_whitespace().collect();
        if words.is_empty() {
            return None;
        }
        let text = words.join(" ");
        let paragraph = ParagraphBidiInfo::new(&text, Some(Level::ltr()));
        let (levels, runs) = paragraph.visual_runs(0..text.len());
        let mut pen = Pen::default();
        let mut width = 0;
        for run in runs {
            let mut letters = UnicodeBuffer::new();
            letters.set_direction(if levels[run.start].is_rtl() {
                Direction::RightToLeft
            } else {
                Direction::LeftToRight
            });
            letters.push_str(&text[run]);
            let glyphs = rustybuzz::shape(&self.0, &[], letters);
            for (glyph, position) in glyphs.glyph_infos().iter().zip(glyphs.glyph_positions()) {
                pen.x = (width + position.x_offset) as f32;
                pen.y = position.y_offset as f32;
                self.0
                    .outline_glyph(GlyphId(glyph.glyph_id as u16), &mut pen);
                width += position.x_advance;
            }
        }
        let to_ems = 1.0 / self.0.units_per_em() as f32;
        let upright = Transform::from_scale(to_ems, -to_ems);
        Some(Label {
            outline: pen.path.finish()?.transform(upright)?,
            width: width as f32 * to_ems,
        })
    }
}

/// Adds glyphs to a path, each with its origin at the pen's position.
#[derive(Default)]
struct Pen {
    path: PathBuilder,
    x: f32,
    y: f32,
}

impl OutlineBuilder for Pen {
    fn move_to(&mut self, x: f32, y: f32) {
        self.path.move_to(self.x + x, self.y + y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.path.line_to(self.x + x, self.y + y);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.path
            .quad_to(self.x + x1, self.y + y1, self.x + x, self.y + y);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.path.cubic_to(
            self.x + x1,
            self.y + y1,
            self.x + x2,
            self.y + y2,
            self.x + x,
            self.y + y,
        );
    }

    fn close(&mut self) {
        self.path.close();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(text: &str) -> Option<Path> {
        Some(Font::new().unwrap().typeset(text)?.outline)
    }

    #[test]
    fn blank_text_leaves_no_mark() {
        assert!(outline("").is_none() && outline("  ").is_none());
        assert!(outline("x").is_some());
    }

    #[test]
    fn hebrew_runs_from_right_to_left() {
        let forced_left_to_right = outline("\u{202d}\u{5d1}\u{5d0}\u{202c}");
        assert_eq!(outline("\u{5d0}\u{5d1}"), forced_left_to_right);
    }

    #[test]
    fn arabic_letters_join() {
        let initial_and_final_forms = outline("\u{fe91}\u{fe90}");
        assert_eq!(outline("\u{628}\u{628}"), initial_and_final_forms);
    }
}
