//! A field's closed loop. Each rank steps only its patches, and trades halos with its neighbours after each step.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use resdag_core::cell::Patches;
use resdag_core::sweep::{Feed, Place};
use resdag_core::{Arrays, Cell, Engine, Runner, Team};

use super::Field;
use crate::encoding::Rows;
use crate::{Precision, Result};

/// Points are known here by their place in the order of the patches, in which each rank owns one range.
pub(crate) struct Forecaster<'a> {
    /// It takes this rank's points, and then the others that its halos reach.
    cell: Arc<dyn Cell<f64>>,
    /// The field's column for each of those.
    columns: Vec<usize>,
    /// For each neighbour, the points of this rank's that it needs.
    sends: Vec<(usize, Vec<usize>)>,
    /// For each neighbour, how many of the other points it owns.
    receives: Vec<(usize, usize)>,
    places: Vec<usize>,
    engine: &'a Engine,
}

impl<'a> Forecaster<'a> {
    pub(crate) fn new(
        field: &Field,
        arrays: &Arrays,
        precision: Precision,
        engine: &'a Engine,
    ) -> Result<Self> {
        let (layout, ranks, places) = (&field.layout, engine.ranks(), field.places());
        let patches_of = |rank| ranks.share_of(rank, layout.patches());
        let points_of = |rank| {
            patches_of(rank).start * layout.widths()[0]..patches_of(rank).end * layout.widths()[0]
        };
        let read_by = |patch| {
            Vec::from_iter(
                layout
                    .columns(patch)
                    .into_iter()
                    .map(|column| places[column]),
            )
        };
        let (patches, own) = (patches_of(ranks.rank()), points_of(ranks.rank()));
        let others = Vec::from_iter(BTreeSet::from_iter(
            patches
                .clone()
                .flat_map(read_by)
                .filter(|point| !own.contains(point)),
        ));

        let wanted =
            ranks.gather_values("halos", others.iter().map(|&point| point as f64).collect())?;
        let of_own = |points: Vec<f64>| {
            Vec::from_iter(
                points
                    .into_iter()
                    .map(|point| point as usize)
                    .filter(|point| own.contains(point))
                    .map(|point| point - own.start),
            )
        };
        let sends = wanted
            .into_iter()
            .map(of_own)
            .enumerate()
            .filter(|(_, points)| !points.is_empty())
            .collect();
        let owned_by = |rank| {
            others
                .iter()
                .filter(|point| points_of(rank).contains(point))
                .count()
        };
        let receives = (0..ranks.size())
            .map(|rank| (rank, owned_by(rank)))
            .filter(|&(_, count)| count > 0)
            .collect();

        let entry = |point: usize| {
            if own.contains(&point) {
                point - own.start
            } else {
                own.len() + others.partition_point(|&other| other < point)
            }
        };
        let entries = patches
            .clone()
            .map(|patch| read_by(patch).into_iter().map(entry).collect())
            .collect();
        let cell = Arc::new(Patches::new(
            &field.cells(arrays, patches, precision, engine)?,
            entries,
            own.len() + others.len(),
        ));
        let mut columns = vec![0; places.len()];
        places
            .iter()
            .enumerate()
            .for_each(|(column, &place)| columns[place] = column);
        let columns = own
            .clone()
            .chain(others.iter().copied())
            .map(|place| columns[place])
            .collect();
        Ok(Self {
            cell,
            columns,
            sends,
            receives,
            places,
            engine,
        })
    }

    /// The scaled rows of the whole field that follow the given rows of one series.
    pub(crate) fn run(
        &self,
        rows: &Rows<'_>,
        series: usize,
        history: Range<usize>,
        horizon: usize,
    ) -> Result<Vec<f64>> {
        let (ranks, own, mut runner) = (
            self.engine.ranks(),
            self.cell.output_width(),
            Runner::new(self.cell.clone(), 1),
        );
        let (rows, mut forecast) = (
            rows.of_columns(series, &self.columns),
            Vec::with_capacity(horizon * own),
        );
        let mut outgoing =
            Vec::from_iter(self.sends.iter().map(|(_, points)| vec![0.0; points.len()]));
        Team::scope(
            self.engine.threads(),
            self.cell.cost(1),
            history.len() + horizon,
            |team| {
                for row in history.clone() {
                    rows.write(Place { series: 0, row }, runner.input_and_output().0, 1);
                    runner.advance(team);
                }
                for step in 1..=horizon {
                    let (input, output) = runner.input_and_output();
                    forecast.extend_from_slice(output);
                    if step == horizon {
                        break;
                    }
                    let (fed_back, mut halos) = input.split_at_mut(own);
                    fed_back.copy_from_slice(output);
                    for (values, (_, points)) in outgoing.iter_mut().zip(&self.sends) {
                        values
                            .iter_mut()
                            .zip(points)
                            .for_each(|(value, &point)| *value = output[point]);
                    }
                    let sends = Vec::from_iter(
                        self.sends
                            .iter()
                            .zip(&outgoing)
                            .map(|((rank, _), values)| (*rank, &values[..])),
                    );
                    let mut receives =
                        Vec::from_iter(self.receives.iter().filter_map(|&(rank, count)| {
                            Some((rank, halos.split_off_mut(..count)?))
                        }));
                    ranks.exchange(&sends, &mut receives);
                    runner.advance(team);
                }
            },
        );

        let (parts, mut whole, mut by_place) = (
            ranks.gather_values("a forecast", forecast)?,
            Vec::new(),
            Vec::new(),
        );
        for step in 0..horizon {
            by_place.clear();
            parts.iter().for_each(|part| {
                by_place.extend_from_slice(
                    &part[step * (part.len() / horizon)..][..part.len() / horizon],
                )
            });
            whole.extend(self.places.iter().map(|&place| by_place[place]));
        }
        Ok(whole)
    }
}
