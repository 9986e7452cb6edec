//! A field's forecast. Each rank steps only its patches, and trades halos with its neighbours after
//! each step.
//!
//! A point is known here by its place in the order of the patches, in which each rank owns one
//! range.

use std::collections::BTreeSet;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use resdag_core::cell::Patches;
use resdag_core::sweep::{Feed, Place};
use resdag_core::{Arrays, Cell, Engine, Ranks, Runner, Team};

use super::closed_loop;
use crate::base::Result;
use crate::data::Rows;
use crate::plan::{Field, Precision};

/// What this rank trades with another after each step.
struct Neighbour {
    rank: usize,
    /// The points of this rank that the neighbour's halos reach, counted from this rank's first.
    sent: Vec<usize>,
    /// How many of the neighbour's points this rank's halos reach.
    received: usize,
}

pub(crate) struct FieldForecaster<'a> {
    /// This rank's patches. The cell takes the rank's own points, and then the others that its
    /// halos reach.
    cell: Arc<dyn Cell<f64>>,
    /// The field's column for each of the cell's inputs.
    columns: Vec<usize>,
    neighbours: Vec<Neighbour>,
    /// The place of each of the field's columns.
    places: Vec<usize>,
    engine: &'a Engine,
}

/// The ranks to trade with, given each rank's own points and the `foreign` ones that this rank
/// needs.
fn neighbours(
    ranks: &Ranks,
    points_of: impl Fn(usize) -> Range<usize>,
    foreign: &[usize],
) -> Result<Vec<Neighbour>> {
    let own = points_of(ranks.rank());
    let needs = ranks.gather("halos", bytemuck::cast_slice(foreign))?;
    let neighbour = |(rank, bytes): (usize, Vec<u8>)| {
        let (points, _) = bytes.as_chunks();
        let needed = points.iter().copied().map(usize::from_ne_bytes);
        Neighbour {
            rank,
            sent: needed
                .filter(|point| own.contains(point))
                .map(|point| point - own.start)
                .collect(),
            received: foreign
                .iter()
                .filter(|point| points_of(rank).contains(point))
                .count(),
        }
    };
    let all = needs.into_iter().enumerate().map(neighbour);
    Ok(all
        .filter(|other| !other.sent.is_empty() || other.received > 0)
        .collect())
}

impl<'a> FieldForecaster<'a> {
    pub(crate) fn new(
        field: &Field,
        arrays: &Arrays,
        precision: Precision,
        engine: &'a Engine,
    ) -> Result<Self> {
        let layout = &field.layout;
        let ranks = engine.ranks();
        let places = layout.places();
        let points_each = layout.widths().feedback;
        let points_of = |rank| {
            let patches = ranks.share_of(rank, layout.patches());
            patches.start * points_each..patches.end * points_each
        };
        let read_by = |patch| {
            layout
                .columns(patch)
                .into_iter()
                .map(|column| places[column])
        };
        let patches = ranks.share_of(ranks.rank(), layout.patches());
        let own = points_of(ranks.rank());
        let reached = patches.clone().flat_map(read_by);
        let foreign = Vec::from_iter(BTreeSet::from_iter(
            reached.filter(|point| !own.contains(point)),
        ));
        let neighbours = neighbours(ranks, points_of, &foreign)?;

        let input_of = |point: usize| {
            if own.contains(&point) {
                point - own.start
            } else {
                own.len() + foreign.partition_point(|&other| other < point)
            }
        };
        let inputs = patches
            .clone()
            .map(|patch| read_by(patch).map(input_of).collect())
            .collect();
        let cells = field.patch_cells(arrays, patches, precision, engine)?;
        let cell = Arc::new(Patches::new(&cells, inputs, own.len() + foreign.len()));

        let mut column_at = vec![0; places.len()];
        for (column, &place) in places.iter().enumerate() {
            column_at[place] = column;
        }
        let columns = own.chain(foreign).map(|place| column_at[place]).collect();
        Ok(Self {
            cell,
            columns,
            neighbours,
            places,
            engine,
        })
    }

    /// The scaled rows of the whole field that follow the row at `origin`. The run starts at
    /// `first_row`.
    pub(crate) fn run(
        &self,
        rows: &Rows<'_>,
        first_row: usize,
        origin: Place,
        horizon: usize,
    ) -> Result<Vec<f64>> {
        let own_points = self.cell.output_width();
        let history = rows.of_columns(origin.series, &self.columns);
        let mut runner = Runner::new(self.cell.clone(), 1);
        let mut forecast = Vec::with_capacity(horizon * own_points);
        let steps = origin.row + 1 - first_row + horizon;
        Team::scope(self.engine.threads(), self.cell.cost(1), steps, |team| {
            for row in first_row..=origin.row {
                history.write(Place { series: 0, row }, runner.input_and_output().0, 1);
                // The closed loop takes the step at the origin.
                if row < origin.row {
                    runner.advance(team);
                }
            }
            _ = closed_loop(&mut runner, horizon, team, |_, runner| {
                let (own, halos) = runner.input_and_output().0.split_at_mut(own_points);
                forecast.extend_from_slice(own);
                self.trade_halos(own, halos);
                ControlFlow::<()>::Continue(())
            });
        });
        self.gather(forecast, horizon)
    }

    fn trade_halos(&self, own: &[f64], mut halos: &mut [f64]) {
        let values_for =
            |neighbour: &Neighbour| Vec::from_iter(neighbour.sent.iter().map(|&point| own[point]));
        let outgoing = Vec::from_iter(self.neighbours.iter().map(values_for));
        let mut sends = Vec::new();
        let mut receives = Vec::new();
        for (neighbour, values) in self.neighbours.iter().zip(&outgoing) {
            sends.push((neighbour.rank, &values[..]));
            let (from_neighbour, rest) = halos.split_at_mut(neighbour.received);
            receives.push((neighbour.rank, from_neighbour));
            halos = rest;
        }
        self.engine.ranks().exchange(&sends, &mut receives);
    }

    /// Joins the ranks' forecasts of their own points into rows of the field's columns.
    fn gather(&self, own_forecast: Vec<f64>, horizon: usize) -> Result<Vec<f64>> {
        let parts = self
            .engine
            .ranks()
            .gather_values("a forecast", own_forecast)?;
        let mut whole = Vec::with_capacity(horizon * self.places.len());
        let mut by_place = Vec::new();
        for step in 0..horizon {
            by_place.clear();
            for part in &parts {
                let points = part.len() / horizon;
                by_place.extend_from_slice(&part[step * points..][..points]);
            }
            whole.extend(self.places.iter().map(|&place| by_place[place]));
        }
        Ok(whole)
    }
}
