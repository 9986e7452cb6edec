//! Fits a direct model: its seasons, its shared readout, and from backtests its shares and bands.

mod calibration;
mod readout;
mod seasons;

use resdag_core::Engine;
use resdag_core::readout::Solver;

use super::{Context, FitFacts, Fitted};
use crate::base::{Error, Result, Series};
use crate::data::Encoding;
use crate::direct::{
    Backtest, Cleaned, ColumnModel, Forecaster, HELD_ONE_IN, Origin, Past, aligned_drivers,
    stacking,
};
use crate::graph::Graph;
use crate::plan::{Direct, DirectPlan};
use readout::Layout;

/// The few numbers that all series share are settled by about this many columns of series, and this
/// many of the last rows of each.
const MOST_SAMPLES: usize = 3_000;
const MOST_ROWS: usize = 50_000;
/// The backtests that are made in all, unless there are more series.
const BACKTESTS: usize = 6_000;
/// One series is forecast until about this many rows are, within these numbers of origins.
const ROWS_OF_ONE_SERIES: usize = 768;
const ORIGINS_OF_ONE_SERIES: [usize; 2] = [16, 96];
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
    fn past(&self) -> Past<'_> {
        Past {
            values: &self.values,
            drivers: &self.drivers,
        }
    }

    fn cleaned(&self, seasons: &[usize]) -> Option<Cleaned> {
        Cleaned::new(self.past(), seasons, MOST_ROWS, 0)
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
            own_horizon: (series.len() > 1).then_some(horizon),
        },
        readout: early.as_ref().map(|early| early.readout.clone()),
        columns: Vec::new(),
    };

    let mut of_column = Vec::from_iter((0..context.encoding.widths().feedback).map(|_| Vec::new()));
    for (column, backtest) in backtests(&forecaster, &samples, &cleaned, horizon, engine) {
        of_column[column].push(backtest);
    }
    engine.check_stop()?;
    forecaster.columns = settle_columns(&of_column, engine);
    let early = early.filter(|_| forecaster.needs_readout());
    forecaster.readout = None;
    if let Some(early) = &early {
        forecaster.readout = early.refitted(&cleaned, engine)?;
        forecaster.spec.taps = forecaster.readout.as_ref().map_or(0, |_| layout.taps);
    }

    let mut graph = Graph::new(context.encoding.widths(), context.precision, context.engine);
    graph.push(forecaster.spec.clone().into_node(), forecaster.to_arrays())?;
    Ok(Fitted {
        calibration: None,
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

/// The backtests of each sample in turn, latest first, each with its column.
fn backtests(
    forecaster: &Forecaster,
    samples: &[Sample],
    cleaned: &[Cleaned],
    horizon: usize,
    engine: &Engine,
) -> Vec<(usize, Backtest)> {
    let [least, most] = ORIGINS_OF_ONE_SERIES;
    let wanted = (ROWS_OF_ONE_SERIES / horizon).clamp(least, most);
    let wanted = wanted.min(BACKTESTS / samples.len()).max(1);
    let mut origins = Vec::new();
    for (sample, cleaned) in samples.iter().zip(cleaned) {
        let own = Origin::spread(sample.past(), cleaned, horizon, wanted);
        origins.extend(own.map(|origin| (sample.column, origin)));
    }
    let backtests = engine.map(origins, |(column, origin), _| {
        Some((column, origin.backtest(forecaster)?))
    });
    backtests.into_iter().flatten().collect()
}

/// Each column's shares and band. Among several, each starts from the shares that suit them all.
fn settle_columns(of_column: &[Vec<Backtest>], engine: &Engine) -> Vec<ColumnModel> {
    let mut prior = stacking::prior();
    if of_column.len() > 1 {
        let all = Vec::from_iter(of_column.iter().flatten());
        prior = stacking::prior_near(&stacking::shares(&all, &prior));
    }
    engine.map(of_column.iter().collect(), |own, engine| {
        let all = Vec::from_iter(own);
        let (first, second) = all.split_at(all.len() / 2);
        let chosen = engine.map(vec![&all[..], first, second], |part, _| {
            stacking::shares(part, &prior)
        });
        // Errors that chose the shares would be too small, so each half has those of the other.
        ColumnModel {
            shares: chosen[0],
            band: calibration::band([(first, &chosen[2]), (second, &chosen[1])]),
        }
    })
}
