//! What a model knows of its data: the columns, their scaling and their bounds.

use std::ops::Range;

use resdag_core::Ranks;
use resdag_core::cell::InputWidths;

use super::selected::Selected;
use super::statistics::Sample;
use super::{Bounds, Columns, DataPlan, Scaling, SequenceOutput, SequenceTargets, Slot, Task};
use crate::base::{Error, Result, Series, label_among};

/// What a model is fitted to.
#[derive(Clone, Copy)]
pub(crate) struct TrainingData<'a> {
    pub series: &'a [Series],
    /// The targets of a model of whole sequences.
    pub sequence_targets: Option<SequenceTargets<'a>>,
}

impl<'a> From<&'a [Series]> for TrainingData<'a> {
    fn from(series: &'a [Series]) -> Self {
        Self {
            series,
            sequence_targets: None,
        }
    }
}

/// A [`DataPlan`] once it has seen the training data.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Encoding {
    pub columns: Columns,
    /// One scaling for each feedback column, driver and target, in that order.
    pub scaler: Vec<Scaling>,
    /// 1 if the step that takes row t sees the drivers of row t + 1.
    pub driver_lead: usize,
    /// The bounds of each feedback column, or none if forecasts are not bounded.
    pub bounds: Vec<Bounds>,
    /// A shorter history is preceded by copies of its first row, up to this length.
    pub padded_history: Option<usize>,
    /// Set if the targets belong to whole series, and are not among their columns.
    pub sequence_output: Option<SequenceOutput>,
    /// For a classifier, the factor that makes its scores the logarithms of probabilities, but for
    /// a constant. Without a `sequence_output`, it gives a class to each row.
    pub sharpness: Option<f64>,
    /// The column that weighs each training row. A fitted model has no more use for it.
    pub weight_column: Option<Slot>,
}

impl Encoding {
    /// An encoding with neither a driver lead, bounds nor padding.
    fn plain(columns: Columns, scaler: Vec<Scaling>) -> Self {
        Self {
            columns,
            scaler,
            driver_lead: 0,
            bounds: Vec::new(),
            padded_history: None,
            sequence_output: None,
            sharpness: None,
            weight_column: None,
        }
    }

    /// Fits the scaler and the bounds to every row of the data.
    pub(crate) fn fit(plan: &DataPlan, data: TrainingData<'_>, ranks: &Ranks) -> Result<Self> {
        let series = &match data.sequence_targets {
            Some(_) => Selected::sequences(data.series, &plan.columns)?,
            None => Selected::each(data.series, &plan.columns, true)?,
        };
        let all_columns = Sample {
            series,
            width: series[0].positions.len(),
            ranks,
        };
        let mut scaler = all_columns.scalings(plan.scaler, plan.shares_scaling)?;
        for (scaling, supplied) in scaler.iter_mut().zip(&plan.supplied_scaler) {
            *scaling = supplied.unwrap_or(*scaling);
        }
        let mut encoding = Self::plain(plan.columns.clone(), scaler);
        encoding.weight_column.clone_from(&plan.weight_column);
        match plan.task {
            Task::Forecast {
                driver_lead,
                is_bounded,
                ..
            } => {
                encoding.driver_lead = driver_lead;
                if is_bounded {
                    let feedback = Sample {
                        width: plan.columns.feedback.len(),
                        ..all_columns
                    };
                    encoding.bounds = feedback.bounds()?;
                }
            }
            Task::Estimate => {}
            Task::Sequences(output) => {
                encoding.sequence_output = Some(output);
                let scaling = |column| match data.sequence_targets {
                    Some(SequenceTargets::Values(own)) => {
                        Scaling::fit(plan.scaler, own.column(column))
                    }
                    _ => Scaling::IDENTITY,
                };
                encoding
                    .scaler
                    .extend((0..plan.columns.targets.len()).map(scaling));
            }
        }
        encoding.validate()?;
        Ok(encoding)
    }

    /// The encoding of a patch of this field, with its halo as drivers.
    pub(crate) fn of_patch(&self, widths: InputWidths) -> Self {
        Self::plain(
            Columns::of_patch(widths),
            vec![self.scaler[0]; widths.total()],
        )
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
            series: label_among(series, index),
            rows: series[index].len(),
            needed,
            purpose,
        })
    }

    pub(crate) fn check_driver_lead(lead: usize) -> Result<()> {
        if lead > 1 {
            return Err(Error::invalid("driver_lead", lead, "use 0 or 1"));
        }
        Ok(())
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
        Self::check_driver_lead(self.driver_lead)?;
        if let Some(sharpness) = self.sharpness {
            resdag_core::Error::check_non_negative("sharpness", sharpness)?;
            resdag_core::Error::check_positive(
                "the number of classes",
                self.columns.targets.len(),
            )?;
        }
        self.scaler
            .iter()
            .try_for_each(|scaling| scaling.validate())
    }

    #[inline]
    pub(crate) fn widths(&self) -> InputWidths {
        self.columns.widths()
    }

    #[inline]
    pub(crate) fn input_width(&self) -> usize {
        self.widths().total()
    }

    #[inline]
    pub(crate) fn is_open_loop(&self) -> bool {
        self.columns.is_open_loop()
    }

    /// The last rows of a series whose steps have nothing to be fitted to.
    pub(crate) fn rows_without_truth(&self) -> usize {
        usize::from(!self.is_open_loop())
    }

    pub(crate) fn input_scaler(&self) -> &[Scaling] {
        &self.scaler[..self.input_width()]
    }

    /// Where a row has the values that the model estimates: its targets, or else its feedback.
    pub(crate) fn output_places(&self) -> Range<usize> {
        if self.is_open_loop() {
            self.input_width()..self.scaler.len()
        } else {
            0..self.columns.feedback.len()
        }
    }

    pub(crate) fn output_scaler(&self) -> &[Scaling] {
        &self.scaler[self.output_places()]
    }

    /// Scaled outputs, row after row, in the data's units.
    pub(crate) fn unscaled(&self, mut values: Vec<f64>) -> Vec<f64> {
        let scaler = self.output_scaler();
        for row in values.chunks_exact_mut(scaler.len()) {
            for (value, scaling) in row.iter_mut().zip(scaler) {
                *value = scaling.undo(*value);
            }
        }
        values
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
        // Made-up names must not pass for real ones, unless they say which of the data's columns
        // these are.
        let says_more = self.columns.has_names() || self.columns.training_width() != scaler.len();
        let empty = if says_more {
            empty.with_names(self.columns.outputs())?
        } else {
            empty
        };
        let decode = |values| empty.with_values(self.unscaled(values));
        Ok(outputs.into_iter().map(decode).collect())
    }
}
