//! Tables whose columns already have types.

use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use resdag::{Decimal, Series};

use crate::table::Content;
use crate::text::{Meaning, Words};
use crate::{Error, Reader, Result, Stamp, Table, codes};

/// A table in memory: numbers, with text or times in place of some columns.
///
/// ```
/// use resdag::{BackendKind, Config, Series};
/// use resdag_table::{Frame, Reader, Training};
///
/// let numbers = Series::new(vec![0.0, 7.0, 0.0, 5.0, 0.0, 6.0], 2)?.with_names(["month", "sales"])?;
/// let mut frame = Frame::new(numbers);
/// frame.set_text(0, ["2024-03", "2024-01", "2024-02"].map(Some));
/// let config = Config::default();
/// let table = Reader::new(&config, &BackendKind::default().engine()?)?.frame("sales", frame)?;
/// let training = Training::new(&[table], &config)?;
/// assert_eq!(training.data.series()[0].values(), [5.0, 6.0, 7.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Frame {
    numbers: Series,
    texts: Vec<(usize, Words)>,
    times: Vec<(usize, Vec<Option<Stamp>>)>,
    zone: Option<TimeZone>,
    flags: Vec<usize>,
    usual_times: Vec<Stamp>,
    index: Vec<Option<String>>,
    targets: usize,
}

impl Frame {
    /// A frame of these numbers, under their names. Without names or any other kind of column it is
    /// an array, whose columns are all data.
    pub fn new(numbers: Series) -> Self {
        Self {
            numbers,
            texts: Vec::new(),
            times: Vec::new(),
            zone: None,
            flags: Vec::new(),
            usual_times: Vec::new(),
            index: Vec::new(),
            targets: 0,
        }
    }

    /// Puts text in place of a column, from 0. It is read as a file's cells are.
    pub fn set_text<'a>(
        &mut self,
        column: usize,
        cells: impl IntoIterator<Item = Option<&'a str>>,
    ) {
        let mut words = Words::default();
        for (row, cell) in cells.into_iter().enumerate().take(self.numbers.len()) {
            if let Some(cell) = cell {
                words.push(row, cell.trim());
            }
        }
        self.texts.push((column, words));
    }

    /// Puts times in place of a column, from 0. `zone` names the zone that their offsets are of; one
    /// that is not known is left out.
    pub fn set_times(&mut self, column: usize, mut stamps: Vec<Option<Stamp>>, zone: Option<&str>) {
        stamps.resize(self.numbers.len(), None);
        self.times.push((column, stamps));
        self.zone = self
            .zone
            .take()
            .or_else(|| DateTimeParser::new().parse_time_zone(zone?).ok());
    }

    /// Says which columns, from 0, are true and false as 1 and 0. They are not forecast by default.
    pub fn set_flags(&mut self, columns: Vec<usize>) {
        self.flags = columns;
    }

    /// Gives a longer run of the times at which rows come, for a frame that may be too short to show
    /// its calendar.
    pub fn set_usual_times(&mut self, stamps: Vec<Stamp>) {
        self.usual_times = stamps;
    }

    /// Makes the last columns the index, one for each of these names. An index is never data. It may
    /// hold the time, and if it has several columns, the others tell series apart.
    pub fn set_index(&mut self, names: Vec<Option<String>>) {
        self.index = names;
    }

    /// Makes this many columns before the index the targets, and all other numbers their inputs.
    pub fn set_targets(&mut self, count: usize) {
        self.targets = count;
    }
}

impl Reader {
    /// Reads a frame, which messages call `label`.
    ///
    /// # Errors
    /// If it has text, times, an index or targets beyond its last column.
    pub fn frame(&self, label: &str, frame: Frame) -> Result<Table> {
        let width = frame.numbers.width();
        let text_columns = frame.texts.iter().map(|(column, _)| *column);
        let others =
            Vec::from_iter(text_columns.chain(frame.times.iter().map(|(column, _)| *column)));
        if others.iter().any(|&column| column >= width) || frame.index.len() + frame.targets > width
        {
            return Err(Error::Usage(format!("{label} has only {width} columns")));
        }
        let first_of_index = width - frame.index.len();
        let is_array = !frame.numbers.has_names() && others.is_empty() && frame.index.is_empty();
        let mut table = Table::new(self, label, "a data frame", frame.numbers);
        table.is_frame = !is_array;
        table.zone = frame.zone;
        table.usual_times = frame.usual_times;
        table.index = (first_of_index..width).collect();
        table.own_targets = (first_of_index - frame.targets..first_of_index).collect();
        for (level, name) in frame.index.iter().enumerate() {
            table.names[first_of_index + level] = match name {
                Some(name) => name.clone(),
                None if frame.index.len() > 1 => format!("level_{level}"),
                None => "the index".into(),
            };
        }
        table.unnamed_index = (frame.index == [None]).then_some(first_of_index);

        if !is_array {
            let has_numbers =
                |column| table.rows() == 0 || table.cells.column(column).any(|own| !own.is_nan());
            let content = |column: usize| Content {
                is_numeric: !others.contains(&column)
                    && !frame.flags.contains(&column)
                    && has_numbers(column),
                ..Content::default()
            };
            table.contents = (0..width).map(content).collect();
        }
        for (column, stamps) in frame.times {
            table.contents[column].stamps = stamps;
        }
        let is_filled = |&column: &usize| table.cells.column(column).any(|value| !value.is_nan());
        if frame.texts.is_empty()
            && !codes::has_numbers(&self.missing)
            && !others.iter().any(is_filled)
        {
            return Ok(table);
        }
        let mut values = table.cells.values().to_vec();
        for &column in &others {
            values
                .iter_mut()
                .skip(column)
                .step_by(width)
                .for_each(|value| *value = f64::NAN);
        }
        let meanings = self.meanings(&table.names);
        for (column, cells) in frame.texts {
            // The levels of an index of several may be the names of series.
            let is_level = frame.index.len() > 1 && column >= first_of_index;
            let meaning = if is_level {
                Meaning::Key
            } else {
                meanings[column]
            };
            let decimal = self.decimal.unwrap_or(Decimal::Point);
            let content = &mut table.contents[column];
            for (row, cell) in cells.iter() {
                values[row * width + column] =
                    self.read_cell(cell, row, meaning, decimal, &mut content.words);
            }
            if meaning == Meaning::Value {
                content.settle(&mut values, column, width, decimal);
            }
        }
        self.mark_missing(&mut values);
        table.cells = Series::shared(values, width)?;
        Ok(table)
    }
}
