//! How a field is cut into patches.

use resdag_core::cell::InputWidths;

use super::NodeSpec;
use crate::base::{Error, Result};

resdag_core::choice! {
    /// What lies beyond a field's edges.
    pub enum Boundary {
        /// The opposite side.
        #[default]
        Periodic,
        /// Nothing: a halo repeats the value at the edge.
        Bounded,
    }
}

resdag_core::choice! {
    /// Whose readout a patch has. All patches have the same reservoir, each with a state of its
    /// own.
    pub enum Readouts {
        /// One readout for all patches, which suits a system that is the same everywhere and learns
        /// from every patch.
        #[default]
        Shared,
        /// One readout for each patch.
        PerPatch,
    }
}

/// A whole field as one node of a graph. Its output has the points of one patch after another.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Field {
    pub layout: PatchLayout,
    /// The nodes of one patch.
    pub nodes: Vec<NodeSpec>,
}

/// The size of a rectangle of points. A line has a height of 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Extent {
    pub height: usize,
    pub width: usize,
}

impl Extent {
    fn points(self) -> usize {
        self.height.saturating_mul(self.width)
    }
}

/// A field's points are the data's columns, which list the grid row after row.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PatchLayout {
    pub grid: Extent,
    pub patch: Extent,
    /// The points on each side of a patch that it reads too.
    pub halo: usize,
    pub boundary: Boundary,
}

/// A position along one axis of the grid that a patch reads.
#[derive(Clone, Copy)]
struct Reading {
    position: usize,
    is_in_halo: bool,
}

impl PatchLayout {
    /// Checks the layout for a field of this many points.
    pub(crate) fn validate(&self, points: usize) -> Result<()> {
        let Self {
            grid, patch, halo, ..
        } = *self;
        resdag_core::Error::check_size(
            "points of the grid, one for each column",
            points,
            grid.points(),
        )?;
        for (patch_side, grid_side) in [(patch.height, grid.height), (patch.width, grid.width)] {
            if patch_side == 0 || !grid_side.is_multiple_of(patch_side) {
                return Err(Error::invalid(
                    "patch",
                    patch_side,
                    format!("use a divisor of the grid's {grid_side}"),
                ));
            }
        }
        let longest = grid.height.max(grid.width);
        if halo > longest {
            return Err(Error::invalid(
                "halo",
                halo,
                format!("use at most {longest}"),
            ));
        }
        Ok(())
    }

    pub(crate) fn points(&self) -> usize {
        self.grid.points()
    }

    pub(crate) fn patches(&self) -> usize {
        self.points() / self.patch.points()
    }

    fn patches_across(&self) -> usize {
        self.grid.width / self.patch.width
    }

    /// How far the halo reaches along an axis of this length. A line has no halo above or below it.
    fn reach(&self, grid_side: usize) -> usize {
        if grid_side > 1 { self.halo } else { 0 }
    }

    /// The inputs of a patch's graph: its own points are the feedback, and its halo's are the
    /// driver.
    pub(crate) fn widths(&self) -> InputWidths {
        let with_halo = Extent {
            height: self.patch.height + 2 * self.reach(self.grid.height),
            width: self.patch.width + 2 * self.reach(self.grid.width),
        };
        InputWidths {
            feedback: self.patch.points(),
            driver: with_halo.points() - self.patch.points(),
        }
    }

    /// What the patch at `index` along an axis reads of that axis.
    fn readings(&self, grid_side: usize, patch_side: usize, index: usize) -> Vec<Reading> {
        let reach = self.reach(grid_side) as isize;
        let own = 0..patch_side as isize;
        let reading = |offset: isize| {
            let position = (index * patch_side) as isize + offset;
            let position = match self.boundary {
                Boundary::Periodic => position.rem_euclid(grid_side as isize),
                Boundary::Bounded => position.clamp(0, grid_side as isize - 1),
            };
            Reading {
                position: position as usize,
                is_in_halo: !own.contains(&offset),
            }
        };
        (-reach..own.end + reach).map(reading).collect()
    }

    /// The field's columns that a patch reads: its own, and then its halo's, each row after row.
    pub(crate) fn columns(&self, patch: usize) -> Vec<usize> {
        let downwards = self.readings(
            self.grid.height,
            self.patch.height,
            patch / self.patches_across(),
        );
        let across = self.readings(
            self.grid.width,
            self.patch.width,
            patch % self.patches_across(),
        );
        let mut own = Vec::new();
        let mut halo = Vec::new();
        for y in &downwards {
            for x in &across {
                let part = if y.is_in_halo || x.is_in_halo {
                    &mut halo
                } else {
                    &mut own
                };
                part.push(y.position * self.grid.width + x.position);
            }
        }
        [own, halo].concat()
    }

    /// For each column, its place when the patches' own points follow one another.
    pub(crate) fn places(&self) -> Vec<usize> {
        let Extent { height, width } = self.patch;
        let place = |column: usize| {
            let y = column / self.grid.width;
            let x = column % self.grid.width;
            let patch = y / height * self.patches_across() + x / width;
            patch * height * width + y % height * width + x % width
        };
        (0..self.points()).map(place).collect()
    }
}
