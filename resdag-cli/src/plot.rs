//! Puts plots in files, as SVG or PNG.

use std::path::Path;

use anyhow::{Context, Result, bail};
use resdag_plot::Figure;
use resvg::{tiny_skia, usvg};
use skrifa::{FontRef, MetadataProvider};

use crate::Usage;
use crate::output::{Files, Output, has_extension, is_silent, say};

const PNG_SCALE: f32 = 1.5;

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
        self.write(figure.to_svg()?)
    }

    pub fn write(self, svg: String) -> Result<()> {
        self.output.write_bytes(&if self.is_png {
            to_png(&svg)?
        } else {
            svg.into_bytes()
        })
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
