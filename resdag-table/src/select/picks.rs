//! The columns of a series, each taken from a column of a table.

use std::collections::{BTreeMap, BTreeSet};

use resdag::{Column, Series};

use crate::codes::{Survey, Suspect};
use crate::table::{Cell, Table};
use crate::{Error, Notice, Result};

/// A column of a table as it is, or the indicator of one word in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Pick {
    pub column: usize,
    /// With this, the values are 1 where the column has this text, and 0 elsewhere.
    pub level: Option<String>,
    /// The name of the values in the series.
    pub name: String,
}

/// The ways in which a name such as `wind=NE` may be a column's and a word's, whose indicator it is.
pub fn indicator_parts(name: &str) -> impl Iterator<Item = (&str, &str)> {
    let signs = name.match_indices('=');
    signs.map(|(at, _)| (&name[..at], &name[at + 1..]))
}

/// The columns that some picks are from, in rising order.
pub(super) fn columns_of<'a>(picks: impl IntoIterator<Item = &'a Pick>) -> Vec<usize> {
    let mut columns = Vec::from_iter(picks.into_iter().map(|pick| pick.column));
    columns.sort_unstable();
    columns.dedup();
    columns
}

impl Table {
    pub(super) fn whole_column(&self, column: usize) -> Pick {
        Pick {
            column,
            level: None,
            name: self.names[column].clone(),
        }
    }

    /// The column of this name or number, or else the indicator of this name.
    pub(super) fn pick(&self, wanted: &Column) -> Result<Pick> {
        let indicator = |(name, level): (&str, &str)| {
            let column = self.find(&name.into()).ok()?;
            Some(Pick {
                column,
                level: Some(level.into()),
                name: format!("{}={level}", self.names[column]),
            })
        };
        match (self.find(wanted), wanted) {
            (Ok(column), _) => Ok(self.whole_column(column)),
            (Err(error), Column::Name(name)) => {
                indicator_parts(name).find_map(indicator).ok_or(error)
            }
            (Err(error), Column::Number(_)) => Err(error),
        }
    }

    pub(super) fn pick_all(&self, wanted: &[Column]) -> Result<Vec<Pick>> {
        wanted.iter().map(|column| self.pick(column)).collect()
    }

    /// Fails unless the picks hold only measurements and missing values, and counts those.
    pub(crate) fn check(&self, picks: &[Pick]) -> Result<usize> {
        let columns = columns_of(picks.iter().filter(|pick| pick.level.is_none()));
        let first_other = |&column: &usize| {
            let word = self.words(column).next().map(|(row, _)| row);
            let row = word.or_else(|| self.stamps(column).iter().position(Option::is_some))?;
            Some((row, column))
        };
        if let Some((row, column)) = columns.iter().filter_map(first_other).min() {
            let mut fault = format!(
                "expected a number, found {:?}; if that marks a missing value, give it to {}",
                self.cell(row, column).excerpt(),
                self.reader.spell("missing", &[])
            );
            let targets = self.reader.targets.as_deref().unwrap_or_default();
            if self
                .find_all(targets)
                .is_ok_and(|all| all.contains(&column))
            {
                let option = self.reader.spell("label_column", &[]);
                fault += &format!(", and if it is a class, give the column to {option}");
            }
            return Err(Error::at(self.place(row, column), fault));
        }

        let rows = self.rows_to_check();
        let cells = self.cells.slice(rows.clone());
        let surveys = Survey::of_each(&cells);
        let are_codes_real = self.reader.is_declared_missing("none");
        for &column in columns.iter().filter(|_| !are_codes_real) {
            if let Some(suspect) = surveys[column].suspect(cells.column(column)) {
                let row = cells.column(column).position(|value| value == suspect.code);
                let place = self.place(rows.start + row.unwrap_or_default(), column);
                return Err(Error::at(place, self.describe(suspect)));
            }
        }
        Ok(columns.iter().map(|&column| surveys[column].missing).sum())
    }

    fn describe(&self, Suspect { code, count }: Suspect) -> String {
        let code = match code as f32 {
            short if f64::from(short) == code => format!("{short:?}"),
            _ => format!("{code:?}"),
        };
        let code = code.trim_end_matches(".0");
        let times = match count {
            1 => "once".into(),
            _ => format!("{count} times"),
        };
        format!(
            "{code} comes {times}, far outside the other values; \
             give {} if it marks a missing value, or {} if it is real",
            self.reader.spell("missing", &[code]),
            self.reader.spell("missing", &["none"])
        )
    }

    /// The picks' values in each row of the table, without names.
    pub(crate) fn picked(&self, picks: &[Pick]) -> Result<Series> {
        let is_in_place =
            |(column, pick): (usize, &Pick)| pick.column == column && pick.level.is_none();
        if picks.len() == self.width() && picks.iter().enumerate().all(is_in_place) {
            return Ok(self.cells.clone());
        }
        let rows = self.rows();
        self.reader.engine.check_memory(
            format_args!("{rows} rows of {} columns", picks.len()),
            16.0 * rows as f64 * picks.len() as f64,
        )?;
        let mut values = Vec::with_capacity(rows * picks.len());
        for (row, cells) in self.cells.rows().enumerate() {
            values.extend(picks.iter().map(|pick| match &pick.level {
                None => cells[pick.column],
                Some(level) => (self.cell(row, pick.column).text() == **level).into(),
            }));
        }
        // Shared, so that series can be listed without being copied.
        Ok(Series::shared(values, picks.len())?)
    }

    /// A warning for each column of text with a word that none of the picks is the indicator of.
    pub(super) fn unknown_levels(&self, picks: &[Pick]) -> Vec<Notice> {
        let mut known = BTreeMap::<usize, BTreeSet<&str>>::new();
        for pick in picks {
            if let Some(level) = &pick.level {
                known.entry(pick.column).or_default().insert(level);
            }
        }
        let warning = |(column, levels): (usize, BTreeSet<&str>)| {
            let cells = (0..self.rows()).map(|row| (row, self.cell(row, column)));
            let mut filled = cells.filter(|(_, cell)| *cell != Cell::Empty);
            let (row, cell) = filled.find(|(_, cell)| !levels.contains(&*cell.text()))?;
            Some(Notice::Warning(format!(
                "{}: the model has no indicator for {:?}, and takes it as an empty cell",
                self.place(row, column),
                cell.excerpt()
            )))
        };
        known.into_iter().filter_map(warning).collect()
    }
}
