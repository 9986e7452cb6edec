//! One series as a model reads it: the wanted columns, checked, with their gaps filled.

use std::sync::OnceLock;

use super::{Columns, Slot};
use crate::base::{Error, Result, Series, label_among};

/// The wanted columns of one series.
pub(super) struct Selected<'a> {
    pub series: &'a Series,
    values: &'a [f64],
    /// The positions of the wanted columns in the series.
    pub positions: Vec<usize>,
    /// Whether a wanted column has a missing value.
    pub has_gaps: bool,
    /// The position of the column that weighs each row.
    weight_position: Option<usize>,
    /// The values without gaps, made when first needed.
    filled: OnceLock<Vec<f64>>,
}

impl<'a> Selected<'a> {
    fn new(series: &'a Series, label: &str, columns: &Columns, wanted: &[&Slot]) -> Result<Self> {
        let positions = columns.locate(wanted, series, label)?;
        Ok(Self::at(series, positions))
    }

    /// Some of the wanted columns, which must be complete.
    pub(super) fn part(&self, columns: &[usize]) -> Self {
        Self::at(
            self.series,
            columns
                .iter()
                .map(|&column| self.positions[column])
                .collect(),
        )
    }

    fn at(series: &'a Series, positions: Vec<usize>) -> Self {
        Self {
            series,
            values: series.values(),
            positions,
            has_gaps: false,
            weight_position: None,
            filled: OnceLock::new(),
        }
    }

    /// The drivers, whose first `rows` rows must all be finite.
    pub(super) fn drivers(
        series: &'a Series,
        label: &str,
        columns: &Columns,
        rows: usize,
    ) -> Result<Self> {
        let selected = Self::new(series, label, columns, &Vec::from_iter(&columns.drivers))?;
        selected.refuse(label, rows, |value| !value.is_finite())?;
        Ok(selected)
    }

    /// The inputs of each series, and with `with_targets` its targets too.
    pub(super) fn each(
        series: &'a [Series],
        columns: &Columns,
        with_targets: bool,
    ) -> Result<Vec<Self>> {
        let wanted: Vec<&Slot> = columns
            .inputs()
            .chain(columns.targets.iter().filter(|_| with_targets))
            .collect();
        let all = Self::checked(series, columns, &wanted)?;
        for (index, selected) in all.iter().enumerate().filter(|(_, own)| own.has_gaps) {
            selected.refuse_empty_column(&label_among(series, index))?;
        }
        Ok(all)
    }

    /// The inputs of each series, any of which may have no value in a column.
    pub(super) fn sequences(series: &'a [Series], columns: &Columns) -> Result<Vec<Self>> {
        Self::checked(series, columns, &Vec::from_iter(columns.inputs()))
    }

    fn checked(series: &'a [Series], columns: &Columns, wanted: &[&Slot]) -> Result<Vec<Self>> {
        let checked = |index: usize| {
            let label = label_among(series, index);
            let mut selected = Self::new(&series[index], &label, columns, wanted)?;
            if !selected.series.is_finite() {
                selected.refuse(&label, usize::MAX, f64::is_infinite)?;
                selected.has_gaps =
                    (0..selected.series.len()).any(|row| selected.misses(row, 0..wanted.len()));
            }
            Ok(selected)
        };
        (0..series.len()).map(checked).collect()
    }

    /// Takes the rows' weights from this column, in which none may be negative or infinite.
    pub(super) fn weigh_by(&mut self, slot: &Slot, columns: &Columns, label: &str) -> Result<()> {
        let position = columns.locate(&[slot], self.series, label)?[0];
        let is_bad = |&(_, weight): &(usize, f64)| weight < 0.0 || weight.is_infinite();
        if let Some((row, weight)) = self.series.column(position).enumerate().find(is_bad) {
            let found = format!("{weight} in row {} of {label}", row + 1);
            return Err(Error::invalid(
                "a weight",
                found,
                "use a finite number of 0 or more",
            ));
        }
        self.weight_position = Some(position);
        Ok(())
    }

    /// The weight of a row. One that is missing counts as 0.
    #[inline]
    pub(super) fn weight(&self, row: usize) -> f64 {
        match self.weight_position {
            Some(position) => self
                .row(row)
                .map_or(0.0, |values| values[position].max(0.0)),
            None => 1.0,
        }
    }

    fn refuse_empty_column(&self, label: &str) -> Result<()> {
        match (0..self.positions.len()).find(|&column| self.known(column).next().is_none()) {
            Some(empty) => Err(Error::NoValues {
                series: label.into(),
                column: self.name(self.positions[empty]),
            }),
            None => Ok(()),
        }
    }

    pub(super) fn name(&self, position: usize) -> String {
        self.series.names().swap_remove(position)
    }

    fn refuse(&self, label: &str, rows: usize, is_bad: impl Fn(f64) -> bool) -> Result<()> {
        for (index, row) in self.series.rows().take(rows).enumerate() {
            if let Some(&position) = self
                .positions
                .iter()
                .find(|&&position| is_bad(row[position]))
            {
                return Err(Error::NotFinite {
                    series: label.into(),
                    row: index + 1,
                    column: self.name(position),
                    value: row[position],
                });
            }
        }
        Ok(())
    }

    /// The values of a wanted column that are not missing.
    fn known(&self, column: usize) -> impl Iterator<Item = f64> + Clone + '_ {
        self.series
            .column(self.positions[column])
            .filter(|value| !value.is_nan())
    }

    pub(super) fn known_count(&self, column: usize) -> usize {
        if self.has_gaps {
            self.known(column).count()
        } else {
            self.series.len()
        }
    }

    /// Whether one of these wanted columns is missing in a row that exists.
    pub(super) fn misses(&self, row: usize, columns: std::ops::Range<usize>) -> bool {
        self.row(row).is_some_and(|values| {
            self.positions[columns]
                .iter()
                .any(|&position| values[position].is_nan())
        })
    }

    /// Whether all the wanted columns are missing in a row.
    pub(super) fn is_blank(&self, row: usize) -> bool {
        self.has_gaps
            && (0..self.positions.len()).all(|column| self.misses(row, column..column + 1))
    }

    /// A row as it was given.
    #[inline]
    pub(super) fn row(&self, row: usize) -> Option<&[f64]> {
        let width = self.series.width();
        self.values.get(row * width..(row + 1) * width)
    }

    /// A row with a value in every wanted column.
    #[inline]
    pub(super) fn filled_row(&self, row: usize) -> Option<&[f64]> {
        if !self.has_gaps {
            return self.row(row);
        }
        let width = self.series.width();
        self.filled
            .get_or_init(|| self.interpolated())
            .get(row * width..(row + 1) * width)
    }

    /// The values with straight lines across the gaps, and the nearest value at the ends.
    fn interpolated(&self) -> Vec<f64> {
        let mut values = self.series.values().to_vec();
        let width = self.series.width();
        for &position in &self.positions {
            let known = self
                .series
                .column(position)
                .enumerate()
                .filter(|(_, value)| !value.is_nan());
            let mut before: Option<(usize, f64)> = None;
            for (row, value) in known {
                let (first, start) = before.map_or((0, value), |(row, value)| (row + 1, value));
                for gap in first..row {
                    let share = (gap + 1 - first) as f64 / (row + 1 - first) as f64;
                    values[gap * width + position] = (1.0 - share) * start + share * value;
                }
                before = Some((row, value));
            }
            if let Some((last, value)) = before {
                (last..self.series.len()).for_each(|gap| values[gap * width + position] = value);
            }
        }
        values
    }
}
