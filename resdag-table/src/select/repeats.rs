//! Tells a log that repeats some of its times from a table of several series.

use std::collections::HashSet;

use super::groups::Group;
use super::placing::{Placing, row_of};
use crate::calendar::Arrangement;
use crate::table::Cell;
use crate::{Error, Result};

/// Repeats are many if more than one row in this many is one.
const ROWS_PER_REPEAT: usize = 10;

/// Whether two rows have different values in a column that both have one in.
pub(super) fn differ(one: &[f64], other: &[f64]) -> bool {
    one.iter()
        .zip(other)
        .any(|(a, b)| a != b && !a.is_nan() && !b.is_nan())
}

/// The pairs of a series' rows that have the same time. Rows are the table's.
struct Repeats<'a> {
    rows: &'a [usize],
    pairs: Vec<(usize, usize)>,
}

impl Repeats<'_> {
    fn are_many(&self, count: usize) -> bool {
        ROWS_PER_REPEAT * count > self.rows.len()
    }

    fn most_rows_at_one_time(&self) -> usize {
        let at_one_time = self
            .pairs
            .chunk_by(|(_, later), (earlier, _)| later == earlier);
        at_one_time.map(|pairs| pairs.len() + 1).max().unwrap_or(1)
    }
}

impl Placing<'_> {
    /// Whether a column would do as the series column: it differs where times repeat, and has about
    /// one value for each series that those suggest, or one for each block of rows.
    fn tells_apart(&self, repeats: &Repeats<'_>, column: usize) -> bool {
        let cell = |row: usize| self.table.cell(row, column);
        let cells = || repeats.rows.iter().map(|&row| cell(row));
        let is_name = |cell: Cell<'_>| cell.number().is_none_or(|number| number.fract() == 0.0);
        let alike = repeats.pairs.iter().filter(|&&(a, b)| cell(a) == cell(b));
        if ROWS_PER_REPEAT * alike.count() > repeats.pairs.len()
            || !cells().all(|cell| cell != Cell::Empty && is_name(cell))
        {
            return false;
        }
        let names = HashSet::<Cell<'_>>::from_iter(cells()).len();
        let blocks = 1 + cells().zip(cells().skip(1)).filter(|(a, b)| a != b).count();
        // Small whole numbers often differ by chance where one or two times repeat.
        let is_telling = !self.table.is_numeric(column) || repeats.are_many(repeats.pairs.len());
        let has_one_for_each = is_telling && names <= 2 * repeats.most_rows_at_one_time();
        2 * names <= repeats.rows.len() && (has_one_for_each || blocks == names)
    }

    /// Fails if the rows that share a time seem to be of several series.
    pub(super) fn check_repeats(&self, group: &Group, arrangement: &Arrangement) -> Result<()> {
        let in_table = |&(a, b): &(usize, usize)| (group.rows[a], group.rows[b]);
        let repeats = Repeats {
            rows: &group.rows,
            pairs: arrangement.repeats.iter().map(in_table).collect(),
        };
        let Some(&first) = repeats.pairs.first() else {
            return Ok(());
        };
        let table = self.table;
        let reader = &table.reader;
        let pairs = repeats.pairs.iter().copied();
        let differs =
            |&(a, b): &(usize, usize)| differ(row_of(&self.values, a), row_of(&self.values, b));
        let differing = Vec::from_iter(pairs.filter(differs));
        let is_everywhere = repeats.are_many(repeats.pairs.len());
        let mut others = table
            .index_first()
            .filter(|&column| !self.time.holds(column));
        let key = others.find(|&column| self.tells_apart(&repeats, column));

        let resample = reader.spell("resample", &[]);
        let cure = match key {
            _ if reader.resample.is_some() && !is_everywhere => return Ok(()),
            Some(column) => {
                let keys = self.groups.key_columns.iter().chain([&column]);
                let keys = Vec::from_iter(keys.map(|&key| table.names[key].as_str()));
                let option = reader.spell("series_column", &keys);
                let or_else = match is_everywhere {
                    true => String::new(),
                    false => format!(", or if it is one series, {resample} with its step"),
                };
                format!(
                    "{} seems to tell several series apart; give {option}{or_else}",
                    table.names[column]
                )
            }
            None if reader.resample.is_none() && repeats.are_many(differing.len()) => format!(
                "{} of {} rows repeat a time with other values; give {} if the table holds several \
                 series, {resample} with a step to average them over, {}",
                differing.len(),
                group.rows.len(),
                reader.spell("series_column", &[]),
                reader.cure_for_time()
            ),
            None => return Ok(()),
        };
        let (one, other) = differing.first().copied().unwrap_or(first);
        let earlier = table.line(one.min(other));
        let fault = format!("this time is repeated from {earlier}, and {cure}");
        Err(Error::at(self.place_of_time(one.max(other)), fault))
    }
}
