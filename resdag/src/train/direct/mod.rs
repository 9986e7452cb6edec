//! Fits a direct model: its seasons, its shared readout, and from backtests its shares and bands.

mod backtests;
mod calibration;
mod readout;
mod seasons;
mod stacking;

use resdag_core::Engine;
use resdag_core::readout::Solver;

use super::{Context, FitFacts, Fitted};
use crate::base::{Error, Result, Series};
use crate::data::Encoding;
use crate::direct::{Cleaned, ColumnModel, Forecaster, Member, Past, aligned_drivers};
use crate::graph::Graph;
use crate::plan::{Direct, DirectPlan};
use backtests::Backtest;
use readout::Layout;

/// The few numbers that all series share are settled by about this many columns of series, and this
/// many of the last rows of each.
const MOST_SAMPLES: usize = 3_000;
const MOST_ROWS: usize = 50_000;
/// One in this many rows of each series, at its end, is held out.
const HELD_ONE_IN: usize = 3;
/// Without a horizon, backtests are this share of a series long, up to this many rows.
const USUAL_HORIZON_ONE_IN: usize = 8;
const LONGEST_USUAL_HORIZON: usize = 48;

/// One column of one series.
struct Sample {
    column: usize,
    values: Vec<f64>,
    drivers: Vec<Vec<f64>>,
}

impl Sample {
    fn before(&self, origin: usize) -> Past<'_> {
        Past {
            values: &self.values[..origin],
            drivers: &self.drivers,
        }
    }

    fn cleaned(&self, seasons: &[usize]) -> Option<Cleaned> {
        Cleaned::new(self.before(self.values.len()), seasons, MOST_ROWS, 0)
    }
}

/// The first of these rows that is held out.
fn first_held(rows: usize) -> usize {
    rows - rows / HELD_ONE_IN
}

/// The columns of evenly spaced series, but for those without a value.
fn samples(series: &[Series], encoding: &Encoding) -> Result<Vec<Sample>> {
    let widths = encoding.widths();
    let spacing = series
        .len()
        .div_ceil((MOST_SAMPLES / widths.feedback).max(1));
    let mut samples = Vec::new();
    for own in series.iter().step_by(spacing) {
        let recent = own.slice(own.len().saturating_sub(MOST_ROWS)..);
        let inputs = encoding.columns.inputs_of(&recent)?;
        let aligned = |column| aligned_drivers(inputs.column(column), encoding.driver_lead);
        let drivers = Vec::from_iter((widths.feedback..widths.total()).map(aligned));
        samples.extend((0..widths.feedback).map(|column| Sample {
            column,
            values: inputs.column(column).collect(),
            drivers: drivers.clone(),
        }));
    }
    samples.retain(|sample| sample.values.iter().any(|value| !value.is_nan()));
    Ok(samples)
}

pub(super) fn fit(
    plan: &DirectPlan,
    horizon: Option<usize>,
    context: Context<'_>,
) -> Result<Fitted> {
    let series = context.data.series;
    let engine = &context.engine.alone();
    let samples = samples(series, context.encoding)?;
    let mut lengths = Vec::from_iter(samples.iter().map(|sample| sample.values.len()));
    lengths.sort_unstable();
    let Some(&usual_length) = lengths.get(lengths.len() / 2) else {
        return Err(Error::NoValues {
            series: "the data".into(),
            column: context.encoding.columns.feedback().swap_remove(0),
        });
    };
    let usual_horizon = (usual_length / USUAL_HORIZON_ONE_IN).min(LONGEST_USUAL_HORIZON);
    let horizon = horizon.unwrap_or(usual_horizon);
    let horizon = horizon.min(lengths[lengths.len() - 1] / HELD_ONE_IN).max(1);

    let seasons = match &plan.seasons {
        Some(given) => given.clone(),
        None => seasons::find(series, &samples, engine),
    };
    let cleaned = engine.map(samples.iter().collect(), |own, _| own.cleaned(&seasons));
    let cleaned = Vec::from_iter(cleaned.into_iter().flatten());
    let layout = Layout::new(&cleaned, usual_length, horizon);
    let early = readout::fit_to_early_rows(layout, &cleaned, engine)?;
    let mut forecaster = Forecaster {
        spec: Direct {
            seasons,
            keeps_sign: plan.keeps_sign,
            taps: 0,
        },
        readout: early.as_ref().map(|early| early.readout.clone()),
        columns: Vec::new(),
    };

    let backtests = backtests::run(&forecaster, &samples, &cleaned, horizon, engine);
    engine.check_stop()?;
    forecaster.columns = settle_columns(&backtests, context.encoding.widths().feedback, engine);
    let is_shared = |own: &ColumnModel| own.shares[Member::SharedReadout as usize] > 0.0;
    let early = early.filter(|_| forecaster.columns.iter().any(is_shared));
    forecaster.readout = None;
    if let Some(early) = &early {
        forecaster.readout = early.refitted(&cleaned, engine)?;
        forecaster.spec.taps = forecaster.readout.as_ref().map_or(0, |_| layout.taps);
    }

    let mut graph = Graph::new(context.encoding.widths(), context.precision, context.engine);
    graph.push(forecaster.spec.clone().into_node(), forecaster.to_arrays())?;
    Ok(Fitted {
        graph,
        warnings: Vec::new(),
        warm_up: 0,
        facts: FitFacts {
            series: series.len(),
            rows: series.iter().map(Series::len).sum(),
            features: forecaster.spec.taps,
            washout: 0,
            ridge: 0.0,
            solver: Solver::Cholesky,
            has_supplied_weights: false,
            validation: None,
        },
        members: Vec::new(),
    })
}

/// Each column's shares and band. Among several, each starts from the shares that suit them all.
fn settle_columns(backtests: &[Backtest], columns: usize, engine: &Engine) -> Vec<ColumnModel> {
    let mut prior = stacking::prior();
    if columns > 1 {
        prior = stacking::prior_from(&Vec::from_iter(backtests));
    }
    let mut of_column = vec![Vec::new(); columns];
    for backtest in backtests {
        of_column[backtest.column].push(backtest);
    }
    engine.map(of_column, |own, _| ColumnModel {
        shares: stacking::shares(&own, &prior),
        band: calibration::band(&own, &prior),
    })
}
