//! A plotters backend that paints pixels. It places every shape and label where the SVG backend does.

use std::io;

use anyhow::{Context, Result};
use plotters_backend::text_anchor::{HPos, VPos};
use plotters_backend::{
    BackendColor, BackendCoord, BackendStyle, BackendTextStyle, DrawingBackend, FontTransform,
};
use tiny_skia::{FillRule, Paint, Path, PathBuilder, Pixmap, Rect, Stroke, Transform};

use super::font::Font;
use super::page::Drawn;

/// plotters gives the size of text as the height of a line, which is this many ems.
const LINE_HEIGHT: f32 = 1.24;
/// How far the baseline lies below the top of a line, in ems.
const ASCENT: f32 = 0.76;
/// The height of a small letter, in ems.
const X_HEIGHT: f32 = 0.42;

pub(super) struct Raster {
    pixels: Pixmap,
    /// The width and height in plotters' units.
    size: (u32, u32),
    /// From plotters' units to pixels.
    to_pixels: Transform,
    font: Font,
}

fn paint(colour: BackendColor) -> Paint<'static> {
    let (red, green, blue) = colour.rgb;
    let mut paint = Paint::default();
    paint.set_color_rgba8(red, green, blue, (255.0 * colour.alpha).round() as u8);
    paint
}

/// The straight lines from each point to the next. Fewer than two points give `None`.
fn polyline(points: impl IntoIterator<Item = BackendCoord>) -> Option<Path> {
    let mut path = PathBuilder::new();
    for (x, y) in points {
        if path.is_empty() {
            path.move_to(x as f32, y as f32);
        } else {
            path.line_to(x as f32, y as f32);
        }
    }
    path.finish()
}

impl Raster {
    /// An image of `size` units, with `scale` pixels to the unit.
    pub(super) fn new(size: (u32, u32), scale: f32) -> Result<Self> {
        let in_pixels = |units: u32| (units as f32 * scale) as u32;
        let (width, height) = size;
        Ok(Self {
            pixels: Pixmap::new(in_pixels(width), in_pixels(height))
                .context("the plot is empty")?,
            size,
            to_pixels: Transform::from_scale(scale, scale),
            font: Font::new()?,
        })
    }

    pub(super) fn to_png(&self) -> Result<Vec<u8>> {
        Ok(self.pixels.encode_png()?)
    }

    /// Fills the pixels nearest to a rectangle, so that no seam shows between it and its neighbours.
    pub(super) fn fill_tile(&mut self, tile: Rect, colour: BackendColor) {
        let Some(tile) = tile.transform(self.to_pixels) else {
            return;
        };
        let [left, top, right, bottom] =
            [tile.left(), tile.top(), tile.right(), tile.bottom()].map(f32::round);
        if left < right
            && top < bottom
            && let Some(snapped) = Rect::from_ltrb(left, top, right, bottom)
        {
            let mut paint = paint(colour);
            paint.anti_alias = false;
            self.pixels
                .fill_rect(snapped, &paint, Transform::identity(), None);
        }
    }

    /// Fills a path or draws its outline. A shape with no extent has no path, and leaves no mark.
    fn draw(&mut self, path: Option<Path>, style: &impl BackendStyle, is_filled: bool) -> Drawn {
        let Some(path) = path else { return Ok(()) };
        let paint = paint(style.color());
        if is_filled {
            self.pixels
                .fill_path(&path, &paint, FillRule::Winding, self.to_pixels, None);
        } else {
            let stroke = Stroke {
                width: style.stroke_width() as f32,
                ..Stroke::default()
            };
            self.pixels
                .stroke_path(&path, &paint, &stroke, self.to_pixels, None);
        }
        Ok(())
    }
}

impl DrawingBackend for Raster {
    type ErrorType = io::Error;

    fn get_size(&self) -> (u32, u32) {
        self.size
    }

    fn ensure_prepared(&mut self) -> Drawn {
        Ok(())
    }

    fn present(&mut self) -> Drawn {
        Ok(())
    }

    fn draw_pixel(&mut self, (x, y): BackendCoord, colour: BackendColor) -> Drawn {
        self.draw_rect((x, y), (x + 1, y + 1), &colour, true)
    }

    fn draw_line<S: BackendStyle>(
        &mut self,
        from: BackendCoord,
        to: BackendCoord,
        style: &S,
    ) -> Drawn {
        self.draw_path([from, to], style)
    }

    fn draw_rect<S: BackendStyle>(
        &mut self,
        (left, top): BackendCoord,
        (right, bottom): BackendCoord,
        style: &S,
        is_filled: bool,
    ) -> Drawn {
        let rectangle = Rect::from_ltrb(left as f32, top as f32, right as f32, bottom as f32);
        self.draw(rectangle.map(PathBuilder::from_rect), style, is_filled)
    }

    fn draw_path<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(
        &mut self,
        points: I,
        style: &S,
    ) -> Drawn {
        self.draw(polyline(points), style, false)
    }

    fn draw_circle<S: BackendStyle>(
        &mut self,
        (x, y): BackendCoord,
        radius: u32,
        style: &S,
        is_filled: bool,
    ) -> Drawn {
        let circle = PathBuilder::from_circle(x as f32, y as f32, radius as f32);
        self.draw(circle, style, is_filled)
    }

    fn fill_polygon<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(
        &mut self,
        corners: I,
        style: &S,
    ) -> Drawn {
        self.draw(polyline(corners), style, true)
    }

    fn draw_text<S: BackendTextStyle>(
        &mut self,
        text: &str,
        style: &S,
        (x, y): BackendCoord,
    ) -> Drawn {
        let Some(label) = self.font.typeset(text) else {
            return Ok(());
        };
        let rightward = match style.anchor().h_pos {
            HPos::Left => 0.0,
            HPos::Center => -label.width / 2.0,
            HPos::Right => -label.width,
        };
        let downward = match style.anchor().v_pos {
            VPos::Top => ASCENT,
            VPos::Center => X_HEIGHT / 2.0,
            VPos::Bottom => -X_HEIGHT / 2.0,
        };
        let degrees = match style.transform() {
            FontTransform::None => 0.0,
            FontTransform::Rotate90 => 90.0,
            FontTransform::Rotate180 => 180.0,
            FontTransform::Rotate270 => 270.0,
        };
        let em = style.size() as f32 / LINE_HEIGHT;
        let placement = Transform::from_translate(rightward, downward)
            .post_scale(em, em)
            .post_rotate(degrees)
            .post_translate(x as f32, y as f32);
        self.draw(label.outline.transform(placement), &style.color(), true)
    }
}
