//! How far some times are from a calendar.

use super::Calendar;
use super::steps::Ruler;

/// A time that is off its slot by more than this share of a step could belong to none.
const FAR: f64 = 0.3;

/// A series may lack three rows for each that it has, and a hundred more.
pub(super) fn most_absent(rows: usize) -> usize {
    3 * rows + 100
}

/// What has to be done to rows to put them on a calendar.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Misfit {
    /// The slots without a row, between the first row and the last.
    pub absent: usize,
    /// The rows whose slot already has one.
    pub merged: usize,
    /// The rows that are off their slot by more than rounding.
    pub moved: usize,
    /// The rows at closed times, which are left out.
    pub closed: usize,
    /// The times that are far from any slot, or share one with another time.
    pub(super) strays: usize,
    /// The sum of the rows' distances from their slots, in steps.
    pub(super) shifts: f64,
    /// The largest of those distances.
    pub(super) largest_shift: f64,
}

impl Misfit {
    pub(super) fn of(sorted_times: &[f64], calendar: &Calendar, ruler: Ruler) -> Self {
        let step = calendar.step();
        let last_digit = (1.001 * ruler.resolution / step).min(0.1);
        // Plain numbers have often passed through single precision.
        let rounding = last_digit.max(if ruler.is_in_seconds { 1e-6 } else { 0.01 });
        let mut misfit = Self::default();
        let mut slot_before: Option<i64> = None;
        for rows in sorted_times.chunk_by(|a, b| a == b) {
            let time = rows[0];
            if calendar.is_closed(time) {
                misfit.closed += rows.len();
                continue;
            }
            let slot = calendar.slot(time);
            let steps = slot_before.map_or(1, |before| slot - before);
            slot_before = Some(slot);
            let is_shared = steps < 1;
            let shift = (time - calendar.expected(slot)).abs() / step;
            misfit.absent = misfit.absent.saturating_add((steps - 1).max(0) as usize);
            misfit.merged += rows.len() - 1 + usize::from(is_shared);
            misfit.moved += usize::from(shift > rounding);
            misfit.strays += usize::from(is_shared || shift > FAR || shift.is_nan());
            misfit.shifts += if shift < 1e-6 { 0.0 } else { shift.min(1.0) };
            misfit.largest_shift = misfit.largest_shift.max(shift);
        }
        misfit
    }

    /// Each absent, merged or closed row counts as one, and any other as its distance from its slot.
    pub(crate) fn total(&self) -> f64 {
        self.absent as f64 + (self.merged + self.closed) as f64 + self.shifts
    }
}
