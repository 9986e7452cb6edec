//! Whole sequences as a bank reads them, and their targets.

use std::ops::Range;

use resdag_core::bank::Sequences;
use resdag_core::nalgebra::DMatrix;

use super::selected::Selected;
use super::{Encoding, Labels, Scaling};
use crate::base::{Error, Result, Series, label_among};

/// What a model of whole sequences is to give for each.
#[derive(Clone, Copy)]
pub(crate) enum SequenceTargets<'a> {
    /// A row of numbers for each sequence.
    Values(&'a Series),
    /// A class for each sequence, and the weight of each class.
    Classes(&'a Labels, &'a [f64]),
}

impl SequenceTargets<'_> {
    /// The scaled targets of the chosen sequences, as a row for each. A class is a 1 among zeros.
    pub(crate) fn scaled(self, chosen: &[usize], scaler: &[Scaling]) -> DMatrix<f64> {
        DMatrix::from_fn(chosen.len(), scaler.len(), |row, column| match self {
            Self::Values(values) => {
                scaler[column].apply(values.values()[chosen[row] * scaler.len() + column])
            }
            Self::Classes(labels, _) => f64::from(labels.codes()[chosen[row]] == Some(column)),
        })
    }
}

/// Checked sequences without the empty rows at their ends, which only pad them to one length. They
/// are scaled as they are read.
pub(crate) struct Trimmed<'a> {
    scaler: &'a [Scaling],
    sequences: Vec<(Selected<'a>, Range<usize>)>,
}

impl Encoding {
    /// The inputs of these series. One may lack a whole column, which then reads as its mean.
    pub(crate) fn trimmed<'a>(&'a self, series: &'a [Series]) -> Result<Trimmed<'a>> {
        let mut sequences = Vec::new();
        for (index, selected) in Selected::sequences(series, &self.columns)?
            .into_iter()
            .enumerate()
        {
            let has_values = |&row: &usize| !selected.is_blank(row);
            let rows = 0..series[index].len();
            let (Some(first), Some(last)) =
                (rows.clone().find(has_values), rows.rev().find(has_values))
            else {
                let empty = format_args!("empty in {}", label_among(series, index));
                return Err(Error::invalid(
                    "every column",
                    empty,
                    "leave that series out",
                ));
            };
            sequences.push((selected, first..last + 1));
        }
        Ok(Trimmed {
            scaler: self.input_scaler(),
            sequences,
        })
    }
}

impl Sequences for Trimmed<'_> {
    fn rows(&self, sequence: usize) -> usize {
        self.sequences[sequence].1.len()
    }

    fn write(&self, sequence: usize, row: usize, slots: &mut [f64]) -> bool {
        let (selected, kept) = &self.sequences[sequence];
        let row = kept.start + row;
        let values = selected.filled_row(row).unwrap_or_default();
        for ((slot, &position), scaling) in
            slots.iter_mut().zip(&selected.positions).zip(self.scaler)
        {
            let value = scaling.apply(values[position]);
            *slot = if value.is_nan() { 0.0 } else { value };
        }
        !selected.is_blank(row)
    }
}
