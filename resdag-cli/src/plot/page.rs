//! One surface for plotters to draw on, whichever format the plot is saved in.

use std::io;

use anyhow::Result;
use plotters::prelude::*;
use plotters_backend::{
    BackendColor, BackendCoord, BackendStyle, BackendTextStyle, DrawingErrorKind,
};

use super::raster::Raster;
use super::{WIDTH, px};

/// The pixels of a PNG file for each pixel of the layout.
const PNG_SCALE: f32 = 1.5;

pub(super) type Area<'a> = DrawingArea<Canvas<'a>, plotters::coord::Shift>;
pub(super) type Drawn = Result<(), DrawingErrorKind<io::Error>>;

#[derive(Clone, Copy)]
pub(super) enum Format {
    Svg,
    Png,
}

/// A finished drawing.
pub(super) enum Page {
    Svg(String),
    Png(Raster),
}

impl Page {
    /// What `draw` puts on a white page of this height.
    pub(super) fn new(
        format: Format,
        height: i32,
        draw: impl FnOnce(&Area<'_>) -> Result<()>,
    ) -> Result<Self> {
        let size = (px(WIDTH) as u32, px(height) as u32);
        let draw_on = |canvas: Canvas<'_>| -> Result<()> {
            let root = canvas.into_drawing_area();
            root.fill(&WHITE)?;
            draw(&root)?;
            Ok(root.present()?)
        };
        match format {
            Format::Svg => {
                let mut svg = String::new();
                draw_on(Canvas::Svg(SVGBackend::with_string(&mut svg, size)))?;
                let sides = |scale: i32| {
                    format!(r#"width="{}" height="{}""#, scale * WIDTH, scale * height)
                };
                Ok(Self::Svg(svg.replacen(&sides(px(1)), &sides(1), 1)))
            }
            Format::Png => {
                let mut raster = Raster::new(size, PNG_SCALE / px(1) as f32)?;
                draw_on(Canvas::Png(&mut raster))?;
                Ok(Self::Png(raster))
            }
        }
    }

    /// The contents of the page's file.
    pub(super) fn into_bytes(self) -> Result<Vec<u8>> {
        match self {
            Self::Svg(svg) => Ok(svg.into_bytes()),
            Self::Png(raster) => raster.to_png(),
        }
    }
}

/// Passes each shape on to one of the two backends, so that plotters' generic code is compiled only once.
pub(super) enum Canvas<'a> {
    Svg(SVGBackend<'a>),
    Png(&'a mut Raster),
}

macro_rules! forward {
    ($canvas:ident.$method:ident($($argument:expr),*)) => {
        match $canvas {
            Canvas::Svg(svg) => svg.$method($($argument),*),
            Canvas::Png(raster) => raster.$method($($argument),*),
        }
    };
}

impl DrawingBackend for Canvas<'_> {
    type ErrorType = io::Error;

    fn get_size(&self) -> (u32, u32) {
        forward!(self.get_size())
    }

    fn ensure_prepared(&mut self) -> Drawn {
        forward!(self.ensure_prepared())
    }

    fn present(&mut self) -> Drawn {
        forward!(self.present())
    }

    fn draw_pixel(&mut self, point: BackendCoord, colour: BackendColor) -> Drawn {
        forward!(self.draw_pixel(point, colour))
    }

    fn draw_line<S: BackendStyle>(
        &mut self,
        from: BackendCoord,
        to: BackendCoord,
        style: &S,
    ) -> Drawn {
        forward!(self.draw_line(from, to, style))
    }

    fn draw_rect<S: BackendStyle>(
        &mut self,
        upper_left: BackendCoord,
        lower_right: BackendCoord,
        style: &S,
        is_filled: bool,
    ) -> Drawn {
        forward!(self.draw_rect(upper_left, lower_right, style, is_filled))
    }

    fn draw_path<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(
        &mut self,
        points: I,
        style: &S,
    ) -> Drawn {
        forward!(self.draw_path(points, style))
    }

    fn draw_circle<S: BackendStyle>(
        &mut self,
        centre: BackendCoord,
        radius: u32,
        style: &S,
        is_filled: bool,
    ) -> Drawn {
        forward!(self.draw_circle(centre, radius, style, is_filled))
    }

    fn fill_polygon<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(
        &mut self,
        corners: I,
        style: &S,
    ) -> Drawn {
        forward!(self.fill_polygon(corners, style))
    }

    fn draw_text<S: BackendTextStyle>(&mut self, text: &str, style: &S, at: BackendCoord) -> Drawn {
        forward!(self.draw_text(text, style, at))
    }
}
