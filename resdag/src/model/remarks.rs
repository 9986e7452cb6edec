//! What a forecast's user should know about it.

use resdag_core::sweep::Place;

use super::Model;
use crate::base::{Result, Series};

/// Something that was done to the data or to a forecast. Rows count from 0.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Remark {
    /// A value of the history lay so far from its neighbours that it was taken as missing.
    Outlier {
        /// The row of the history.
        row: usize,
        /// The column's name.
        column: String,
        /// The value.
        value: f64,
    },
    /// A forecast would have left the range that a bounded model keeps to, and was held there.
    Bounded {
        /// The first row of the forecast that was held.
        row: usize,
        /// The column's name.
        column: String,
        /// The bound.
        value: f64,
    },
}

impl Model {
    /// What was done to `history`, or to the `forecast` that this model made from it.
    ///
    /// # Errors
    /// As [`forecast`](Self::forecast), or if the forecast has other columns than the model's.
    pub fn remarks(&self, history: &Series, forecast: &Series) -> Result<Vec<Remark>> {
        let names = self.columns().feedback();
        resdag_core::Error::check_size("columns of the forecast", names.len(), forecast.width())?;
        let mut remarks = Vec::new();
        if let Some(direct) = self.direct_history(history, None)? {
            let positions = self.columns().feedback_positions_in(history)?;
            for (column, rows) in direct.outliers()?.into_iter().enumerate() {
                remarks.extend(rows.into_iter().map(|row| Remark::Outlier {
                    row,
                    column: names[column].clone(),
                    value: history.values()[row * history.width() + positions[column]],
                }));
            }
        } else if !self.encoding().bounds.is_empty() {
            let rows = (self.encoding()).history_rows(std::slice::from_ref(history))?;
            let end = Place {
                series: 0,
                row: history.len().saturating_sub(1),
            };
            let limits = rows.limits_after(&[end]).swap_remove(0);
            for (column, limit) in limits.iter().enumerate() {
                let scaling = self.encoding().output_scaler()[column];
                let [low, high] = [limit.low, limit.high].map(|own| scaling.undo(own));
                // A constant column is at its bounds by right, and so is a count of zero.
                let is_at_zero = low.abs() <= 1e-9 * (high - low);
                let is_held =
                    |value: f64| low < high && (value >= high || value <= low && !is_at_zero);
                let held = forecast
                    .column(column)
                    .enumerate()
                    .find(|own| is_held(own.1));
                remarks.extend(held.map(|(row, value)| Remark::Bounded {
                    row,
                    column: names[column].clone(),
                    value,
                }));
            }
        }
        Ok(remarks)
    }
}
