use std::ops::Range;

use super::schedule::JoinedSeries;
use super::{Observer, Place};
use crate::cell::read_lane;
use crate::{Engine, Error, Result, Runner};

/// Writes one thread's outputs straight into their final place.
pub(super) struct Recorder<'a> {
    width: usize,
    first: Place,
    /// This recorder's rows of each series, from the series of `first` on.
    shares: Vec<&'a mut [f64]>,
}

impl<'a> Recorder<'a> {
    /// A recorder for each of `spans`, which must cover the joined series in order.
    pub(super) fn share_out(
        outputs: &'a mut [Vec<f64>],
        width: usize,
        joined: &JoinedSeries,
        spans: impl Iterator<Item = Range<usize>>,
    ) -> Vec<Self> {
        let mut rests: Vec<&mut [f64]> = outputs.iter_mut().map(Vec::as_mut_slice).collect();
        let recorder = |span: Range<usize>| {
            let first = joined.place(span.start);
            let last = joined.place(span.end - 1);
            let mut left = span.len() * width;
            let share = |rest: &mut &'a mut [f64]| {
                let share = rest
                    .split_off_mut(..left.min(rest.len()))
                    .unwrap_or_default();
                left -= share.len();
                share
            };
            Self {
                width,
                first,
                shares: rests[first.series..=last.series]
                    .iter_mut()
                    .map(share)
                    .collect(),
            }
        };
        spans.map(recorder).collect()
    }
}

impl Observer for Recorder<'_> {
    fn observe(
        &mut self,
        runner: &Runner<f64>,
        places: &[Option<Place>],
        _: &Engine,
    ) -> Result<()> {
        for (lane, place) in places.iter().enumerate() {
            let Some(place) = place else { continue };
            let row = place.row
                - if place.series == self.first.series {
                    self.first.row
                } else {
                    0
                };
            let values = &mut self.shares[place.series - self.first.series][row * self.width..]
                [..self.width];
            read_lane(runner.output(), places.len(), lane, values);
            Error::check_finite("the cell's output", &*values)?;
        }
        Ok(())
    }
}
