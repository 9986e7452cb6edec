//! One output for each whole series.

use std::sync::Arc;

use resdag_core::sweep::{Feed, Observer, Place, Sweep};
use resdag_core::{Cell, Runner};

use super::Reservoir;
use crate::encoding::label;
use crate::{Engine, Error, Result, Series};

struct Ends<'a> {
    lengths: &'a [usize],
    /// Each with the number of its series.
    outputs: Vec<(usize, Vec<f64>)>,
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
                self.outputs.push((place.series, output.copied().collect()));
            }
        }
        Ok(())
    }
}

impl Reservoir {
    /// The output of `cell` after the last row of each series, row after row.
    pub(crate) fn last_outputs(
        &self,
        cell: Arc<dyn Cell<f64>>,
        series: &[Series],
    ) -> Result<Vec<f64>> {
        let (rows, engine) = (self.steppable_rows(series)?, self.graph.engine());
        let lengths = &rows.lengths();
        if let Some(empty) = lengths.iter().position(|&length| length == 0) {
            let (rows, needed) = (series[empty].len(), self.encoding.driver_lead + 1);
            return Err(Error::TooShort {
                series: label(series, empty),
                rows,
                needed,
                purpose: "an output".into(),
            });
        }
        let ends = || {
            Ok(Ends {
                lengths,
                outputs: Vec::new(),
            })
        };
        let observers = Sweep::new(cell, &rows, engine.threads(), engine)
            .observe(ends)
            .map_err(Error::from_run)?;
        let mut ends = Vec::from_iter(observers.into_iter().flat_map(|ends| ends.outputs));
        ends.sort_by_key(|end| end.0);
        let outputs = Vec::from_iter(ends.into_iter().flat_map(|end| end.1));
        resdag_core::Error::check_finite("", &outputs)
            .map_err(Error::from_run)
            .map(|()| outputs)
    }
}
