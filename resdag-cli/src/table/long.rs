//! Long tables, which hold several series that a column tells apart.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};
use resdag::Series;

use super::text::{Notes, Text};
use super::{ReadOptions, Table};
use crate::Usage;

/// One series of a long table.
#[derive(Clone, Default)]
pub struct Identity {
    pub key: Option<SeriesKey>,
    pub label: Option<String>,
}

/// What tells one series of a long table from the others.
#[derive(Clone)]
pub struct SeriesKey {
    /// The name of the series column.
    pub column: String,
    /// This series' cell in that column.
    pub cell: String,
}

/// The positions of the columns that say what each row belongs to.
#[derive(Clone, Copy)]
pub(super) struct IdentityColumns {
    pub series: Option<usize>,
    pub label: Option<usize>,
}

impl IdentityColumns {
    pub(super) fn holds(self, column: usize) -> bool {
        self.series == Some(column) || self.label == Some(column)
    }
}

/// The cells that identify a series.
struct Marks<'a> {
    key: Option<Mark<'a>>,
    label: Option<Mark<'a>>,
}

/// A cell that names a series or a class.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Mark<'a> {
    /// The bits of an `f64`, which unlike the number can be hashed.
    Number(u64),
    Word(&'a str),
}

impl Mark<'_> {
    fn text(self) -> String {
        match self {
            Self::Number(bits) => f64::from_bits(bits).to_string(),
            Self::Word(word) => word.into(),
        }
    }
}

impl Table {
    /// The series column and the label column. One that a model only remembers need not be there.
    pub(super) fn identity_columns(&self) -> Result<IdentityColumns> {
        let find = |given: &Option<_>, remembered: &Option<_>| -> Result<Option<usize>> {
            let found = match given {
                Some(_) => self.find(given.as_slice())?,
                None => self.find(remembered.as_slice()).unwrap_or_default(),
            };
            Ok(found.first().copied())
        };
        let options = &self.options;
        let series = find(&options.series_column, &options.remembered_series_column)?;
        let label = find(&options.label_column, &options.remembered_label_column)?;
        ensure!(
            series.is_none() || series != label,
            Usage("the series column cannot be the label column too".into())
        );
        Ok(IdentityColumns { series, label })
    }

    fn marks(&self, column: usize) -> Vec<Option<Mark<'_>>> {
        let number = |value: f64| (!value.is_nan()).then(|| Mark::Number(value.to_bits()));
        let mut marks = Vec::from_iter(self.cells.column(column).map(number));
        self.words(column)
            .for_each(|(row, word)| marks[row] = Some(Mark::Word(word)));
        marks
    }

    /// The identity of each series in the order of their first rows, and each row's series.
    fn identities(
        &self,
        IdentityColumns { series, label }: IdentityColumns,
    ) -> Result<(Vec<Identity>, Vec<usize>)> {
        let [keys, labels] = [series, label].map(|column| {
            column.map_or_else(|| vec![None; self.rows()], |column| self.marks(column))
        });
        let mut found = Vec::<Marks<'_>>::new();
        let mut numbers = HashMap::new();
        let mut of_rows = Vec::new();
        for (row, (key, own_label)) in keys.into_iter().zip(labels).enumerate() {
            if let (None, Some(series)) = (key, series) {
                bail!("{}: this row belongs to no series", self.place(row, series));
            }
            let same_as_before = of_rows
                .last()
                .copied()
                .filter(|&before: &usize| found[before].key == key);
            let number =
                same_as_before.unwrap_or_else(|| *numbers.entry(key).or_insert(found.len()));
            if number == found.len() {
                found.push(Marks { key, label: None });
            }
            match (found[number].label, own_label, label) {
                (Some(earlier), Some(own), Some(label)) if earlier != own => {
                    let place = self.place(row, label);
                    let own = own.text();
                    let earlier = earlier.text();
                    bail!(
                        "{place}: {own:?} differs from the label {earlier:?} in the series' earlier rows"
                    )
                }
                (None, own, _) => found[number].label = own,
                _ => {}
            }
            of_rows.push(number);
        }
        let name = series
            .map(|column| self.cells.names().swap_remove(column))
            .unwrap_or_default();
        let identity = |Marks { key, label }: Marks<'_>| Identity {
            key: key.map(|key| SeriesKey {
                column: name.clone(),
                cell: key.text(),
            }),
            label: label.map(Mark::text),
        };
        Ok((found.into_iter().map(identity).collect(), of_rows))
    }

    /// A table for each series, in which the series and label columns are empty. `None` if there
    /// are no such columns.
    pub(super) fn split(&self) -> Result<Option<Vec<(Identity, Self)>>> {
        let columns = self.identity_columns()?;
        if columns.series.is_none() && columns.label.is_none() {
            return Ok(None);
        }
        let (identities, of_rows) = self.identities(columns)?;
        let width = self.cells.width();
        let is_kept = |column: usize| !columns.holds(column);
        let empty = |column: usize| Notes::new(is_kept(column) && self.is_numeric(column));
        let text = Text {
            columns: (0..width).map(empty).collect(),
            lines: Vec::new(),
            ..self.text.as_ref().map_or_else(Text::default, Text::outline)
        };
        let mut parts = vec![(Vec::new(), text); identities.len()];
        let mut places = Vec::new();
        for (row, (cells, &number)) in self.cells.rows().zip(&of_rows).enumerate() {
            let (values, text) = &mut parts[number];
            values.extend((0..width).map(|column| {
                if is_kept(column) {
                    cells[column]
                } else {
                    f64::NAN
                }
            }));
            places.push(text.lines.len());
            text.lines.push(
                self.text
                    .as_ref()
                    .map_or(row as u64 + 1, |text| text.lines[row]),
            );
        }
        for column in (0..width).filter(|&column| is_kept(column)) {
            self.words(column).for_each(|(row, word)| {
                parts[of_rows[row]].1.columns[column].push(places[row], word)
            });
        }

        // A few rows say too little of what is far outside a column, so codes are looked for in the
        // whole table.
        let options = ReadOptions {
            missing: vec!["none".into()],
            ..self.options.clone()
        };
        let table = |(identity, (values, text)): (Identity, _)| {
            let cells = Series::new(values, width)?;
            let cells = if self.cells.has_names() {
                cells.with_names(self.cells.names())?
            } else {
                cells
            };
            let label = identity.key.as_ref().map_or(self.label.clone(), |key| {
                format!("{}, series {}", self.label, key.cell)
            });
            Ok((
                identity,
                Self {
                    label,
                    cells,
                    text: Some(text),
                    options: options.clone(),
                },
            ))
        };
        identities
            .into_iter()
            .zip(parts)
            .map(table)
            .collect::<Result<_>>()
            .map(Some)
    }
}
