//! The pictures of resdag's command line and Python package, as SVG text. They need no system font or
//! library, and the user's text in them stays text.

mod climate;
mod confusion;
mod forecast;
mod lines;
mod page;
mod row_axis;
mod scores;
mod space_time;

use plotters::drawing::DrawingAreaErrorKind;
use plotters::style::RGBColor;

pub use climate::climate;
pub use confusion::confusion;
pub use forecast::{Shown, forecast};
pub use lines::{Figure, Trace};
pub use page::printable;
pub use scores::{errors_by_lead, memory_by_delay};

/// The colour of what was observed.
pub const OBSERVED: RGBColor = RGBColor(0x1f, 0x5f, 0xa8);
/// The colour of what a model gave.
pub const MODELLED: RGBColor = RGBColor(0xe0, 0x60, 0x10);
/// The colour of what a model should have given.
pub const TRUTH: RGBColor = RGBColor(0x80, 0x88, 0x90);

/// A result whose error is this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Why a picture could not be drawn.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// What was to be shown could not be worked out.
    #[error(transparent)]
    Library(#[from] resdag::Error),
    /// The chart could not be laid out.
    #[error("cannot draw the plot: {0}")]
    Layout(#[from] DrawingAreaErrorKind<std::io::Error>),
    /// The text could not be written.
    #[error("cannot draw the plot: {0}")]
    Text(#[from] std::fmt::Error),
}
