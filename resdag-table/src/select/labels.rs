//! What a table's label column asks a model to learn.

use resdag::{Column, Labels, Series};

use super::{Data, Dataset, Training};
use crate::table::{Cell, Table};
use crate::{Error, Result, number};

pub use resdag::Targets;

impl Table {
    /// The label of each row of one of this table's series. Rows that were averaged keep one only if
    /// they agree.
    pub(super) fn labels_of_rows(&self, data: &Data, column: usize) -> Vec<String> {
        let mut cells = vec![None; data.series.len()];
        for placed in data.placed() {
            let cell = self.cell(placed.table_row, column);
            if let Some(kept) = cells.get_mut(placed.row).filter(|_| cell != Cell::Empty) {
                *kept = Some(if kept.is_none_or(|kept| kept == cell) {
                    cell
                } else {
                    Cell::Empty
                });
            }
        }
        let text = |cell: Option<Cell<'_>>| match cell {
            None | Some(Cell::Empty) => String::new(),
            Some(cell) => cell.text().into(),
        };
        cells.into_iter().map(text).collect()
    }
}

impl Dataset {
    fn series_labels(&self) -> Result<Vec<&str>> {
        let labels = self.members.iter().enumerate().map(|(index, data)| {
            data.label.as_deref().ok_or_else(|| {
                let name = data
                    .key
                    .as_ref()
                    .map_or((index + 1).to_string(), ToString::to_string);
                Error::at(format!("series {name}"), "it has no label")
            })
        });
        labels.collect()
    }

    /// The labels as classes, of the rows if the table was read so and otherwise of the series.
    ///
    /// # Errors
    /// If a series has no label.
    pub fn classes(&self) -> Result<Labels> {
        let of_rows = self.members.iter().map(|data| data.row_labels.as_ref());
        Ok(match of_rows.collect::<Option<Vec<_>>>() {
            Some(labels) => Labels::of_rows(labels),
            None => Labels::of_series(self.series_labels()?),
        })
    }
}

impl Training {
    /// What the label column holds, if there is one. Labels of series are classes, unless some are
    /// fractions or `regress` is set.
    ///
    /// # Errors
    /// If a series has no label, or `regress` is set for labels that are not numbers of series.
    pub fn targets(&self, regress: bool) -> Result<Option<Targets>> {
        let Some(column) = &self.config.label_column else {
            return Ok(None);
        };
        let numbers: Option<Vec<f64>> = match self.config.row_labels {
            Some(true) => None,
            _ => self.data.series_labels()?.into_iter().map(number).collect(),
        };
        Ok(Some(match numbers {
            Some(numbers) if regress || numbers.iter().any(|number| number.fract() != 0.0) => {
                let name = match column {
                    Column::Name(name) => name,
                    Column::Number(_) => "target",
                };
                Targets::Values(Series::from(numbers).with_names([name])?)
            }
            None if regress => {
                return Err(Error::at(
                    "the labels",
                    "a regression needs one number for each series",
                ));
            }
            _ => Targets::Classes(self.data.classes()?),
        }))
    }
}
