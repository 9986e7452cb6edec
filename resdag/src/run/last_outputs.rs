//! One output for each whole series.

use std::sync::Arc;

use resdag_core::sweep::{Feed, Observer, Place, Sweep};
use resdag_core::{Cell, Engine, Runner};

use crate::base::{Error, Result, Series, label_among};
use crate::data::Encoding;

struct LastOutput {
    series: usize,
    values: Vec<f64>,
}

/// Watches a sweep for the last step of each series.
struct Ends<'a> {
    lengths: &'a [usize],
    outputs: Vec<LastOutput>,
}

impl Observer for Ends<'_> {
    fn observe(
        &mut self,
        runner: &Runner<f64>,
        places: &[Option<Place>],
        _: &Engine,
    ) -> resdag_core::Result<()> {
        for (lane, place) in places.iter().enumerate() {
            if let Some(place) = place.filter(|place| place.row + 1 == self.lengths[place.series]) {
                let output = runner.output()[lane..].iter().step_by(places.len());
                self.outputs.push(LastOutput {
                    series: place.series,
                    values: output.copied().collect(),
                });
            }
        }
        Ok(())
    }
}

/// The output of `cell` after the last row of each series, one after another.
pub(crate) fn last_outputs(
    cell: Arc<dyn Cell<f64>>,
    encoding: &Encoding,
    series: &[Series],
    engine: &Engine,
) -> Result<Vec<f64>> {
    let rows = encoding.steppable_rows(series)?;
    let lengths = &rows.lengths();
    if let Some(empty) = lengths.iter().position(|&length| length == 0) {
        return Err(Error::TooShort {
            series: label_among(series, empty),
            rows: series[empty].len(),
            needed: encoding.driver_lead + 1,
            purpose: "an output".into(),
        });
    }
    let mut sweep = Sweep::new(cell, &rows, engine.threads(), engine);
    let observers = sweep
        .observe(|| {
            Ok(Ends {
                lengths,
                outputs: Vec::new(),
            })
        })
        .map_err(Error::from_run)?;
    let mut outputs = Vec::from_iter(observers.into_iter().flat_map(|ends| ends.outputs));
    outputs.sort_by_key(|output| output.series);
    let values = Vec::from_iter(outputs.into_iter().flat_map(|output| output.values));
    resdag_core::Error::check_finite("", &values).map_err(Error::from_run)?;
    Ok(values)
}
