//! An axis of rows, whose ticks fall on round times if the rows have times.

use std::ops::Range;

use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint, Ranged};
use plotters::coord::types::RangedCoordf64;
use resdag_table::Timeline;

/// Its rows are numbered from 1.
pub(crate) struct RowAxis<'a> {
    pub rows: Range<f64>,
    pub timeline: Option<&'a Timeline>,
}

impl Ranged for RowAxis<'_> {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, pixels: (i32, i32)) -> i32 {
        RangedCoordf64::from(self.range()).map(value, pixels)
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let from_zero = (self.rows.start.ceil() as usize).saturating_sub(1)..self.rows.end as usize;
        let round =
            (self.timeline).and_then(|own| own.round_rows(from_zero, hint.max_num_points()));
        match round {
            Some(rows) => rows.into_iter().map(|row| row as f64 + 1.0).collect(),
            None => RangedCoordf64::from(self.range()).key_points(hint),
        }
    }

    fn range(&self) -> Range<f64> {
        self.rows.clone()
    }
}
