//! From the user's series to the scaled rows that cells take.

mod rows;
mod source;
mod statistics;

use resdag_core::Ranks;
use serde::{Deserialize, Serialize};

pub(crate) use rows::Rows;
use source::Source;

use crate::bounds::Bounds;
use crate::scaler::Scaling;
use crate::{Columns, Config, Error, Result, ScalerKind, Series};

/// What a model knows of its data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Encoding {
    pub columns: Columns,
    /// One for each feedback column, driver and target, in that order.
    pub scaler: Vec<Scaling>,
    /// 1 if the step that takes row t sees the drivers of row t + 1.
    pub driver_lead: usize,
    /// One for each feedback column, if forecasts are bounded.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    bounds: Vec<Bounds>,
    /// A shorter history is preceded by copies of its first row, up to this length.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub padded_history: Option<usize>,
    /// Set if the targets belong to whole series, and are not among their columns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<Task>,
}

/// What a model gives for a whole series.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Task {
    /// A score for each class, whose names are the targets'.
    Classes,
    Values,
}

/// What messages call one of several series.
pub(crate) fn label(series: &[Series], index: usize) -> String {
    series[index].label_or(if series.len() == 1 {
        "the series".into()
    } else {
        format!("series {}", index + 1)
    })
}

impl Encoding {
    /// Selects the columns in the first series, and fits the scaler to every row of all.
    pub(crate) fn fit(config: &Config, series: &[Series], ranks: &Ranks) -> Result<Self> {
        Self::fit_columns(config, series, false, ranks)
    }

    /// The same, with one scaling for all the points of a field, so that its patches are alike.
    pub(crate) fn fit_field(config: &Config, series: &[Series], ranks: &Ranks) -> Result<Self> {
        Self::fit_columns(config, series, true, ranks)
    }

    fn fit_columns(
        config: &Config,
        series: &[Series],
        is_pooled: bool,
        ranks: &Ranks,
    ) -> Result<Self> {
        resdag_core::Error::check_positive("the number of series", series.len())?;
        let columns = Columns::select(config, &series[0], &label(series, 0))?;
        let sources = Source::all(series, &columns, true)?;
        let scaler = statistics::scalings(
            config.scaler.unwrap_or_default(),
            &sources,
            sources[0].positions.len(),
            is_pooled,
            ranks,
        )?;
        let bounds = if config.bounded == Some(true) {
            statistics::bounds(&sources, columns.feedback.len(), ranks)?
        } else {
            Vec::new()
        };
        let encoding = Self {
            columns,
            scaler,
            driver_lead: config.driver_lead.unwrap_or(0),
            bounds,
            padded_history: None,
            task: None,
        };
        encoding.validate()?;
        Ok(encoding)
    }

    /// That of a patch of this field, with its halo as drivers.
    pub(crate) fn of_patch(&self, [core, halo]: [usize; 2]) -> Result<Self> {
        let config = Config {
            drivers: Some((core + 1..=core + halo).map(Into::into).collect()),
            ..Config::default()
        };
        let columns = Columns::select(&config, &Series::new(Vec::new(), core + halo)?, "a patch")?;
        Ok(Self {
            columns,
            scaler: vec![self.scaler[0]; core + halo],
            driver_lead: 0,
            bounds: Vec::new(),
            padded_history: None,
            task: None,
        })
    }

    /// With one row of `targets` for each series. Classes are not scaled.
    pub(crate) fn with_sequence_targets(
        mut self,
        targets: &Series,
        task: Task,
        scaler: ScalerKind,
    ) -> Self {
        let scaler = if task == Task::Classes {
            ScalerKind::None
        } else {
            scaler
        };
        self.scaler.extend(
            (0..targets.width()).map(|column| Scaling::fit(scaler, targets.column(column))),
        );
        self.columns.append_targets(targets.names());
        Self {
            task: Some(task),
            ..self
        }
    }

    /// Fails unless each series has a step to fit after the washout.
    pub(crate) fn check_lengths(&self, series: &[Series], washout: usize) -> Result<()> {
        resdag_core::Error::check_positive("the number of series", series.len())?;
        let needed = washout.saturating_add(self.rows_without_truth() + 1);
        let Some(index) = series.iter().position(|series| series.len() < needed) else {
            return Ok(());
        };
        let purpose = format!("fitting with a washout of {washout}");
        Err(Error::TooShort {
            series: label(series, index),
            rows: series[index].len(),
            needed,
            purpose,
        })
    }

    pub(crate) fn validate(&self) -> Result<()> {
        self.columns.validate()?;
        let columns = self.input_width() + self.columns.targets.len();
        resdag_core::Error::check_size("columns of the scaler", columns, self.scaler.len())?;
        if !self.bounds.is_empty() {
            resdag_core::Error::check_size(
                "columns of the bounds",
                self.columns.feedback.len(),
                self.bounds.len(),
            )?;
        }
        if self.driver_lead > 1 {
            return Err(Error::invalid(
                "driver_lead",
                self.driver_lead,
                "use 0 or 1",
            ));
        }
        self.scaler
            .iter()
            .try_for_each(|scaling| scaling.validate())
    }

    /// The widths of the feedback and of the drivers.
    pub(crate) fn widths(&self) -> [usize; 2] {
        [self.columns.feedback.len(), self.columns.drivers.len()]
    }

    pub(crate) fn input_width(&self) -> usize {
        self.columns.feedback.len() + self.columns.drivers.len()
    }

    pub(crate) fn is_open_loop(&self) -> bool {
        !self.columns.targets.is_empty()
    }

    /// Whether most of the bounded columns trend.
    pub(crate) fn has_trend(&self) -> bool {
        2 * self.bounds.iter().filter(|bounds| bounds.trends()).count() > self.bounds.len()
    }

    /// The last rows of a series whose steps have nothing to be fitted to.
    pub(crate) fn rows_without_truth(&self) -> usize {
        usize::from(!self.is_open_loop())
    }

    pub(crate) fn input_scaler(&self) -> &[Scaling] {
        &self.scaler[..self.input_width()]
    }

    pub(crate) fn output_scaler(&self) -> &[Scaling] {
        if self.is_open_loop() {
            &self.scaler[self.input_width()..]
        } else {
            &self.scaler[..self.columns.feedback.len()]
        }
    }

    /// Every row of the inputs, and of the targets too if they are training data.
    pub(crate) fn rows<'a>(&'a self, series: &'a [Series], with_targets: bool) -> Result<Rows<'a>> {
        Ok(Rows::new(
            self,
            Source::all(series, &self.columns, with_targets)?,
            with_targets,
        ))
    }

    /// Scaled outputs, row after row, as a series in the data's units.
    pub(crate) fn decode(&self, values: Vec<f64>) -> Result<Series> {
        Ok(self.decode_each([values])?.swap_remove(0))
    }

    pub(crate) fn decode_each(
        &self,
        outputs: impl IntoIterator<Item = Vec<f64>>,
    ) -> Result<Vec<Series>> {
        let scaler = self.output_scaler();
        let empty = Series::new(Vec::new(), scaler.len())?;
        // Made-up names must not pass for real ones, unless they say which of the data's columns these are.
        let says_more = self.columns.has_names() || self.columns.training_width() != scaler.len();
        let empty = if says_more {
            empty.with_names(self.columns.outputs())?
        } else {
            empty
        };
        let decode = |mut values: Vec<f64>| {
            for row in values.chunks_exact_mut(scaler.len()) {
                row.iter_mut()
                    .zip(scaler)
                    .for_each(|(value, scaling)| *value = scaling.undo(*value));
            }
            empty.with_values(values)
        };
        Ok(outputs.into_iter().map(decode).collect())
    }
}
