//! From the user's series to the scaled rows that cells take.

use resdag_core::sweep::{Feed, Place};
use serde::{Deserialize, Serialize};

use crate::bounds::Bounds;
use crate::columns::Slot;
use crate::scaler::Scaling;
use crate::{Columns, Config, Error, Result, Series};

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
}

/// A series, and where the wanted columns are in it.
struct Source<'a> {
    series: &'a Series,
    positions: Vec<usize>,
}

impl<'a> Source<'a> {
    /// The first `rows` rows of the wanted columns must be finite.
    fn new(series: &'a Series, label: &str, columns: &Columns, wanted: &[&Slot], rows: usize) -> Result<Self> {
        let positions = columns.locate(wanted, series, label)?;
        if resdag_core::Error::check_finite("", series.values()).is_err() {
            for (index, row) in series.rows().take(rows).enumerate() {
                if let Some(&position) = positions.iter().find(|&&position| !row[position].is_finite()) {
                    let column = series.names().swap_remove(position);
                    return Err(Error::NotFinite {
                        series: label.into(),
                        row: index + 1,
                        column,
                        value: row[position],
                    });
                }
            }
        }
        Ok(Self { series, positions })
    }

    fn all(series: &'a [Series], columns: &Columns, with_targets: bool) -> Result<Vec<Self>> {
        let wanted: Vec<&Slot> = columns.inputs().chain(columns.targets.iter().filter(|_| with_targets)).collect();
        (0..series.len())
            .map(|index| Self::new(&series[index], &label(series, index), columns, &wanted, usize::MAX))
            .collect()
    }

    #[inline]
    fn row(&self, row: usize) -> Option<&[f64]> {
        let width = self.series.width();
        self.series.values().get(row * width..(row + 1) * width)
    }
}

/// What messages call one of several series.
pub(crate) fn label(series: &[Series], index: usize) -> String {
    series[index].label_or(if series.len() == 1 { "the series".into() } else { format!("series {}", index + 1) })
}

impl Encoding {
    /// Selects the columns in the first series, and fits the scaler to every row of all.
    pub(crate) fn fit(config: &Config, series: &[Series]) -> Result<Self> {
        resdag_core::Error::check_positive("the number of series", series.len())?;
        let columns = Columns::select(config, &series[0], &label(series, 0))?;
        let sources = Source::all(series, &columns, true)?;
        let fit_column = |index: usize| {
            let values = sources.iter().flat_map(move |source| source.series.column(source.positions[index]));
            Scaling::fit(config.scaler.unwrap_or_default(), values)
        };
        let scaler = (0..sources[0].positions.len()).map(fit_column).collect();
        let bound = |index: usize| {
            Bounds::fit(
                sources.iter().map(move |source| (source.series.column(source.positions[index]), source.series.len())),
            )
        };
        let bounds = (0..columns.feedback.len()).filter(|_| config.bounded == Some(true)).map(bound).collect();
        let encoding = Self { columns, scaler, driver_lead: config.driver_lead.unwrap_or(0), bounds };
        encoding.validate()?;
        Ok(encoding)
    }

    pub(crate) fn validate(&self) -> Result<()> {
        self.columns.validate()?;
        let columns = self.input_width() + self.columns.targets.len();
        resdag_core::Error::check_size("columns of the scaler", columns, self.scaler.len())?;
        if !self.bounds.is_empty() {
            resdag_core::Error::check_size("columns of the bounds", self.columns.feedback.len(), self.bounds.len())?;
        }
        if self.driver_lead > 1 {
            return Err(Error::invalid("driver_lead", self.driver_lead, "use 0 or 1"));
        }
        self.scaler.iter().try_for_each(|scaling| scaling.validate())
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

    /// Every row of the inputs, and of the targets too if asked.
    pub(crate) fn rows<'a>(&'a self, series: &'a [Series], with_targets: bool) -> Result<Rows<'a>> {
        let sources = Source::all(series, &self.columns, with_targets)?;
        Ok(Rows { encoding: self, sources, future: None, left_off: 0 })
    }

    /// Scaled outputs, row after row, as a series in the data's units.
    pub(crate) fn decode(&self, mut values: Vec<f64>) -> Result<Series> {
        let scaler = self.output_scaler();
        for row in values.chunks_exact_mut(scaler.len()) {
            row.iter_mut().zip(scaler).for_each(|(value, scaling)| *value = scaling.undo(*value));
        }
        let series = Series::new(values, scaler.len())?;
        // Made-up names must not pass for real ones, unless they say which of the data's columns these are.
        let says_more = self.columns.has_names() || self.columns.training_width() != scaler.len();
        if says_more { series.with_names(self.columns.outputs()) } else { Ok(series) }
    }
}

/// Checked series, scaled as they are read.
pub(crate) struct Rows<'a> {
    encoding: &'a Encoding,
    sources: Vec<Source<'a>>,
    /// The drivers after the last row.
    future: Option<Source<'a>>,
    /// The last rows of each series that a sweep does not take.
    left_off: usize,
}

#[inline]
fn write_scaled(row: &[f64], positions: &[usize], scaler: &[Scaling], slots: &mut [f64], stride: usize) {
    for (index, (&position, scaling)) in positions.iter().zip(scaler).enumerate() {
        slots[index * stride] = scaling.apply(row[position]);
    }
}

impl<'a> Rows<'a> {
    /// Continues the drivers with the first `needed` rows of `future`.
    pub(crate) fn with_future(mut self, future: &'a Series, needed: usize, purpose: String) -> Result<Self> {
        let (label, columns) = (future.label_or("the table of future drivers"), &self.encoding.columns);
        self.future = Some(Source::new(future, &label, columns, &Vec::from_iter(&columns.drivers), needed)?);
        if future.len() < needed {
            return Err(Error::TooShort { series: label, rows: future.len(), needed, purpose });
        }
        Ok(self)
    }

    /// Makes a sweep stop this many rows before the end of each series.
    pub(crate) fn leaving_off(mut self, rows: usize) -> Self {
        self.left_off = rows;
        self
    }

    pub(crate) fn encoding(&self) -> &Encoding {
        self.encoding
    }

    /// Writes the drivers that the step at `place` sees, which may lie in the future. Past all rows it writes nothing.
    #[inline]
    pub(crate) fn write_drivers(&self, place: Place, slots: &mut [f64], stride: usize) {
        let (source, row) = (&self.sources[place.series], place.row + self.encoding.driver_lead);
        let [feedback, drivers] = self.encoding.widths();
        if drivers == 0 {
            return;
        }
        let (scaler, slots) = (&self.encoding.scaler[feedback..][..drivers], &mut slots[feedback * stride..]);
        if let Some(values) = source.row(row) {
            write_scaled(values, &source.positions[feedback..], scaler, slots, stride);
        } else if let Some(future) = &self.future
            && let Some(values) = future.row(row - source.series.len())
        {
            write_scaled(values, &future.positions, scaler, slots, stride);
        }
    }

    /// Writes what the step at `place` should output: this row's targets, or else the next row's feedback. Returns
    /// whether there is such a row.
    #[inline]
    pub(crate) fn write_truth(&self, place: Place, slots: &mut [f64], stride: usize) -> bool {
        let source = &self.sources[place.series];
        let (row, first) =
            if self.encoding.is_open_loop() { (place.row, self.encoding.input_width()) } else { (place.row + 1, 0) };
        let write =
            |values| write_scaled(values, &source.positions[first..], self.encoding.output_scaler(), slots, stride);
        source.row(row).map(write).is_some()
    }

    /// The least and the most for each scaled column of a forecast from `place`; nothing if it is not bounded.
    pub(crate) fn limits_after(&self, place: Place) -> Vec<[f64; 2]> {
        let Source { series, positions } = &self.sources[place.series];
        let limits = |((bounds, scaling), &position): ((&Bounds, &Scaling), &usize)| {
            bounds.after(series.column(position).take(place.row + 1)).map(|limit| scaling.apply(limit))
        };
        self.encoding.bounds.iter().zip(&self.encoding.scaler).zip(positions).map(limits).collect()
    }

    /// The standard deviation of each feedback column, or 1 where it is constant.
    pub(crate) fn feedback_spreads(&self) -> Vec<f64> {
        let spread = |index: usize| {
            let values = self.sources.iter().flat_map(move |source| source.series.column(source.positions[index]));
            Scaling::fit(crate::ScalerKind::Standard, values).scale
        };
        (0..self.encoding.columns.feedback.len()).map(spread).collect()
    }
}

impl Feed for Rows<'_> {
    fn lengths(&self) -> Vec<usize> {
        self.sources.iter().map(|source| source.series.len().saturating_sub(self.left_off)).collect()
    }

    #[inline]
    fn write(&self, place: Place, slots: &mut [f64], stride: usize) {
        let (source, feedback) = (&self.sources[place.series], self.encoding.columns.feedback.len());
        if let Some(values) = source.row(place.row) {
            write_scaled(values, &source.positions[..feedback], &self.encoding.scaler, slots, stride);
        }
        self.write_drivers(place, slots, stride);
    }
}
