//! What a direct model does at once, where other models step.

use resdag_core::Engine;

use super::Model;
use crate::base::{Error, Result, Series};
use crate::direct::{Forecaster, Member, Past, aligned_drivers};

/// What a direct model is made of.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mixture {
    /// The periods of its seasons, in rows.
    pub seasons: Vec<usize>,
    /// The members that have a share in the forecast, largest first. With several columns, the
    /// shares are the columns' means.
    pub shares: Vec<(Member, f64)>,
}

/// A history as a direct model reads it.
pub(crate) struct DirectHistory<'a> {
    model: &'a Model,
    forecaster: &'a Forecaster,
    label: String,
    columns: Vec<Vec<f64>>,
    drivers: Vec<Vec<f64>>,
}

impl Model {
    /// The seasons and the members of a direct model. `None` for any other.
    pub fn mixture(&self) -> Option<Mixture> {
        let forecaster = self.direct.as_ref()?;
        let share_of = |&member: &Member| {
            let shares = forecaster
                .columns
                .iter()
                .map(|own| own.shares[member as usize]);
            (
                member,
                shares.sum::<f64>() / forecaster.columns.len() as f64,
            )
        };
        let members = <Member as strum::VariantArray>::VARIANTS.iter();
        let mut shares = Vec::from_iter(members.map(share_of).filter(|own| own.1 > 0.0));
        shares.sort_by(|a, b| b.1.total_cmp(&a.1));
        Some(Mixture {
            seasons: forecaster.spec.seasons.clone(),
            shares,
        })
    }

    /// The history, with the drivers of any `future`, if this is a direct model.
    pub(crate) fn direct_history(
        &self,
        history: &Series,
        future: Option<&Series>,
    ) -> Result<Option<DirectHistory<'_>>> {
        let Some(forecaster) = &self.direct else {
            return Ok(None);
        };
        let encoding = self.encoding();
        encoding.history_rows(std::slice::from_ref(history))?;
        let positions = self.columns().positions_in(history, false)?;
        let (feedback, drivers) = positions.split_at(encoding.widths().feedback);
        let later = future.map(|own| self.columns().driver_positions_in(own));
        let later = later.transpose()?;
        let driver = |(index, &position): (usize, &usize)| {
            let coming = future.zip(later.as_ref()).into_iter();
            let coming = coming.flat_map(|(future, positions)| future.column(positions[index]));
            aligned_drivers(history.column(position).chain(coming), encoding.driver_lead)
        };
        Ok(Some(DirectHistory {
            model: self,
            forecaster,
            label: history.label_or("the history"),
            columns: (feedback.iter().map(|&own| history.column(own).collect())).collect(),
            drivers: drivers.iter().enumerate().map(driver).collect(),
        }))
    }
}

impl DirectHistory<'_> {
    /// What `work` makes of each column's first `rows` rows, where it finds a value in them.
    fn each_column<T: Send>(
        &self,
        rows: usize,
        engine: &Engine,
        work: impl Fn(usize, Past<'_>) -> Option<T> + Sync,
    ) -> Result<Vec<T>> {
        if rows == 0 {
            return Err(Error::TooShort {
                series: self.label.clone(),
                rows,
                needed: 1,
                purpose: "a forecast with this model".into(),
            });
        }
        let of_column = |column: usize, _: &Engine| {
            engine.check_stop()?;
            let past = Past {
                values: &self.columns[column][..rows],
                drivers: &self.drivers,
            };
            work(column, past).ok_or_else(|| Error::NoValues {
                series: self.label.clone(),
                column: self.model.columns().feedback().swap_remove(column),
            })
        };
        let columns = Vec::from_iter(0..self.columns.len());
        engine.map(columns, of_column).into_iter().collect()
    }

    fn series_of(&self, columns: &[impl AsRef<[f64]>]) -> Result<Series> {
        let row = |row: usize| columns.iter().map(move |own| own.as_ref()[row]);
        let rows = 0..columns[0].as_ref().len();
        self.model.encoding().decode(rows.flat_map(row).collect())
    }

    /// The forecast after the first `origin` rows.
    pub(crate) fn forecast(
        &self,
        origin: usize,
        horizon: usize,
        engine: &Engine,
    ) -> Result<Series> {
        // Each member's forecast is held twice, beside the result.
        let values = horizon as f64 * (24.0 + 2.0 * self.columns.len() as f64);
        engine.check_memory(format_args!("a horizon of {horizon}"), 8.0 * values)?;
        let forecast = |column, past: Past<'_>| self.forecaster.forecast(column, past, horizon);
        self.series_of(&self.each_column(origin, engine, forecast)?)
    }

    /// For each level, the lower and upper edges of the band around a forecast from the whole
    /// history.
    pub(crate) fn bands(&self, forecast: &Series, levels: &[f64]) -> Result<Vec<[Series; 2]>> {
        let of_column = |column, past: Past<'_>| {
            let own = Vec::from_iter(forecast.column(column));
            self.forecaster.bands(column, past, &own, levels)
        };
        let columns = self.each_column(self.columns[0].len(), self.model.engine(), of_column)?;
        let edge = |level: usize, side: usize| {
            let edge = Vec::from_iter(columns.iter().map(|own| &own[level][side]));
            self.series_of(&edge)?.with_names(forecast.names())
        };
        let band = |level: usize| Ok([edge(level, 0)?, edge(level, 1)?]);
        (0..levels.len()).map(band).collect()
    }

    /// For each column, the rows that a forecast from the whole history leaves out.
    pub(super) fn outliers(&self) -> Result<Vec<Vec<usize>>> {
        let outliers = |_, past: Past<'_>| Some(self.forecaster.cleaned(past, 0)?.outliers);
        self.each_column(self.columns[0].len(), self.model.engine(), outliers)
    }
}
