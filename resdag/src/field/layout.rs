//! How a field is cut into patches.

use serde::{Deserialize, Serialize};

use crate::{Config, Error, Result};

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
    /// Whose readout a patch has. All patches have the same reservoir, each with a state of its own.
    pub enum Readouts {
        /// One for all, which suits a system that is the same everywhere and learns from every patch.
        #[default]
        Shared,
        /// One for each.
        PerPatch,
    }
}

/// Rows and columns; a line is one row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Layout {
    grid: [usize; 2],
    patch: [usize; 2],
    halo: usize,
    boundary: Boundary,
}

impl Layout {
    /// For a field of this many points. It fills in the defaults.
    pub(crate) fn of(config: &mut Config, points: usize) -> Result<Self> {
        let (grid, patch) = (
            config.grid.get_or_insert(vec![points]),
            config.patch.as_deref().unwrap_or_default(),
        );
        let (grid, patch) = match (&grid[..], patch) {
            (&[length], &[patch]) => ([1, length], [1, patch]),
            (&[rows, columns], &[side]) => ([rows, columns], [side; 2]),
            (&[rows, columns], &[height, width]) => ([rows, columns], [height, width]),
            _ => {
                return Err(Error::invalid(
                    "patch",
                    format_args!("{patch:?} on a grid of {grid:?}"),
                    "give one or two sizes for each",
                ));
            }
        };
        let layout = Self {
            grid,
            patch,
            halo: *config.halo.get_or_insert(patch[1]),
            boundary: *config.boundary.get_or_insert_default(),
        };
        layout.validate(points).map(|()| layout)
    }

    pub(crate) fn validate(&self, points: usize) -> Result<()> {
        resdag_core::Error::check_size(
            "points of the grid, one for each column",
            points,
            self.grid[0].saturating_mul(self.grid[1]),
        )?;
        if let Some(axis) = (0..2).find(|&axis| {
            self.patch[axis] == 0 || !self.grid[axis].is_multiple_of(self.patch[axis])
        }) {
            return Err(Error::invalid(
                "patch",
                self.patch[axis],
                format!("use a divisor of the grid's {}", self.grid[axis]),
            ));
        }
        match self.grid[0].max(self.grid[1]) {
            longest if self.halo > longest => Err(Error::invalid(
                "halo",
                self.halo,
                format!("use at most {longest}"),
            )),
            _ => Ok(()),
        }
    }

    pub(crate) fn points(&self) -> usize {
        self.grid[0] * self.grid[1]
    }

    pub(crate) fn patches(&self) -> usize {
        self.points() / self.widths()[0]
    }

    fn reach(&self) -> [usize; 2] {
        self.grid
            .map(|length| if length > 1 { self.halo } else { 0 })
    }

    /// The points in a patch, and in its halo.
    pub(crate) fn widths(&self) -> [usize; 2] {
        let (core, [above, beside]) = (self.patch[0] * self.patch[1], self.reach());
        [
            core,
            (self.patch[0] + 2 * above) * (self.patch[1] + 2 * beside) - core,
        ]
    }

    /// The field's columns that a patch reads: its own, and then its halo's, each row after row.
    pub(crate) fn columns(&self, patch: usize) -> Vec<usize> {
        let (across, reach) = (self.grid[1] / self.patch[1], self.reach());
        let along = |axis: usize, start: usize| {
            let (length, first) = (
                self.grid[axis] as isize,
                (start * self.patch[axis]) as isize,
            );
            (-(reach[axis] as isize)..(self.patch[axis] + reach[axis]) as isize).map(
                move |offset| {
                    let point = first + offset;
                    let point = if self.boundary == Boundary::Periodic {
                        point.rem_euclid(length)
                    } else {
                        point.clamp(0, length - 1)
                    };
                    (
                        point as usize,
                        (0..self.patch[axis] as isize).contains(&offset),
                    )
                },
            )
        };
        let points = along(0, patch / across).flat_map(|row| {
            along(1, patch % across)
                .map(move |column| (row.0 * self.grid[1] + column.0, row.1 && column.1))
        });
        let (core, halo): (Vec<_>, Vec<_>) = points.partition(|point| point.1);
        core.into_iter().chain(halo).map(|point| point.0).collect()
    }

    /// Where a column is when the patches' own points follow one another.
    pub(crate) fn place(&self, column: usize) -> usize {
        let ([height, width], row, column) =
            (self.patch, column / self.grid[1], column % self.grid[1]);
        (row / height * (self.grid[1] / width) + column / width) * height * width
            + row % height * width
            + column % width
    }
}
