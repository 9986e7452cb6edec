use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use resdag::metrics::{VALID_ERROR, valid_steps};
use resdag::{Columns, Engine, Interval, Model, Series};
use resdag_table::{Block, Data, Dataset, Reader, TimeLabels, counted};

use super::fit::fitted;
use super::{DataAndModel, TableOutput, short_name};
use crate::Usage;
use crate::output::{Files, Output, say};
use crate::plot::{Figure, MODELLED, OBSERVED, PlotFile, SpaceTime, TRUTH, Trace};
use crate::table_options::{reader, tell};

/// A plot shows this many horizons of history, and at least this many rows.
const SHOWN_HORIZONS: usize = 3;
const LEAST_SHOWN: usize = 60;

#[derive(clap::Args)]
pub struct Forecast {
    /// The number of rows to forecast
    #[arg(long, value_name = "ROWS")]
    horizon: usize,
    /// The drivers' values in the rows to come
    #[arg(long, value_name = "FILE")]
    future: Option<PathBuf>,
    /// What really followed, to draw beside the forecast and to score it
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,
    /// Add the edges of a band that should hold this share of what happens, such as 0.9
    #[arg(long, value_name = "SHARE")]
    interval: Option<f64>,
    #[command(flatten)]
    output: TableOutput,
    #[command(flatten)]
    input: DataAndModel,
}

/// What is known of the rows to come, for each series.
struct Ahead {
    /// Empty without `--future`.
    drivers: Vec<Series>,
    /// Empty without `--truth`.
    truths: Vec<Series>,
}

/// What there is of one series' forecast, and why there is no more.
struct Outcome {
    forecast: Option<Series>,
    interval: Option<Interval>,
    failure: Option<anyhow::Error>,
}

impl Forecast {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let mut files = Files::reading(self.input.files().chain(&self.future).chain(&self.truth));
        let (output, plot) = self.output.check(&mut files)?;
        let (model, data, ahead) = self.prepare(engine)?;
        let washout = model.report().washout;
        if data.members.iter().any(|data| data.series.len() < washout)
            && model.config().pad_history != Some(true)
        {
            say(format_args!(
                "warning: the history is shorter than the washout of {washout} rows; see --pad-history"
            ));
        }

        let outcomes = self.forecast_each(&model, &data, &ahead, engine)?;
        let outcomes = write(&data, outcomes, output, &mut files)?;
        let forecasts = Vec::from_iter(outcomes.iter().flat_map(|outcome| &outcome.forecast));
        report_score(&forecasts, &ahead.truths)?;
        let Some(plot) = plot else { return Ok(()) };
        let interval = outcomes[0].interval.as_ref();
        self.draw(
            plot,
            &model,
            data.only()?,
            forecasts[0],
            interval,
            ahead.truths.first(),
        )
    }

    /// The model and what it forecasts from. All that can be refused is refused before a fit.
    fn prepare(&self, engine: &Engine) -> Result<(Model, Dataset, Ahead)> {
        if let Some((model, data)) = self.input.saved(engine)? {
            let reader = reader(&self.input.options.table.0, Some(&model), engine)?;
            let needed = model.future_rows(self.horizon);
            let ahead = self.read_ahead(&reader, &data, model.columns(), needed, engine)?;
            return Ok((model, data, ahead));
        }
        let mut training = self.input.described(engine)?;
        let config = &mut training.config;
        let columns = config.columns_in(&training.data.series())?;
        let reader = reader(&self.input.options.for_reading()?, None, engine)?;
        // Without a lead, the last row's drivers are never read.
        let needed = self
            .horizon
            .saturating_sub(usize::from(config.driver_lead != Some(1)));
        let ahead = self.read_ahead(&reader, &training.data, &columns, needed, engine)?;
        let fewest = ahead.drivers.iter().map(Series::len).min();
        if config.is_automatic() && fewest.unwrap_or(0) < self.horizon {
            config.driver_lead.get_or_insert(0);
        }
        config.horizon.get_or_insert(self.horizon.max(1));
        Ok((fitted(&training, false, engine)?, training.data, ahead))
    }

    /// Checks the request against the data, and reads `--future` and `--truth`. `needed` is the least
    /// number of rows of any drivers.
    fn read_ahead(
        &self,
        reader: &Reader,
        data: &Dataset,
        columns: &Columns,
        needed: usize,
        engine: &Engine,
    ) -> Result<Ahead> {
        let refuse = |reason: &str| Err(Usage(reason.into()).into());
        let drivers = columns.drivers();
        let histories = &data.members;
        if !columns.targets().is_empty() {
            return refuse("a model with targets cannot forecast; use fit and then predict");
        }
        if self.output.plot.is_some() && histories.len() > 1 {
            return refuse("--plot draws the rows of one series");
        }
        if self.future.is_some() && drivers.is_empty() {
            return refuse("--future does not apply to a model without drivers");
        }
        if self.future.is_none() && !drivers.is_empty() && needed > 0 {
            let rows = counted(needed, "row");
            return refuse(&format!(
                "give --future FILE with the next {rows} of {}",
                drivers.join(", ")
            ));
        }
        let longest = histories.iter().max_by_key(|history| history.series.len());
        if let Some((level, longest)) = self.interval.zip(longest) {
            Interval::check(&longest.series, self.horizon, level)?;
        }
        let values = histories.len() as f64 * self.horizon as f64 * columns.outputs().len() as f64;
        engine.check_memory(format_args!("a horizon of {}", self.horizon), 16.0 * values)?;

        let mut ahead = Ahead {
            drivers: Vec::new(),
            truths: Vec::new(),
        };
        if let Some(path) = &self.future {
            let future =
                reader
                    .open(path)?
                    .drivers_after(histories, columns, needed, self.horizon)?;
            tell(&future.notices);
            ahead.drivers = future.series;
        }
        if let Some(path) = &self.truth {
            let truth = reader
                .open(path)?
                .truth_after(histories, columns, self.horizon)?;
            tell(&truth.notices);
            ahead.truths = truth.series;
        }
        Ok(ahead)
    }

    fn forecast_each(
        &self,
        model: &Model,
        data: &Dataset,
        ahead: &Ahead,
        engine: &Engine,
    ) -> Result<Vec<Outcome>> {
        let histories = data.series();
        if let [history] = &histories[..] {
            return Ok(vec![self.outcome(
                model,
                history,
                ahead.drivers.first(),
                None,
            )]);
        }
        // A batch is fastest, but fails as a whole.
        let batch = ahead
            .drivers
            .is_empty()
            .then(|| model.forecast_many(&histories, self.horizon));
        let mut batch = batch.and_then(Result::ok).into_iter().flatten();
        let jobs = Vec::from_iter((0..histories.len()).map(|index| (index, batch.next())));
        let model = model.on(&engine.alone().with_threads(1))?;
        Ok(engine.map(jobs, |(index, forecast), _| {
            self.outcome(
                &model,
                &histories[index],
                ahead.drivers.get(index),
                forecast,
            )
        }))
    }

    /// Forecasts one series, unless its `forecast` is given, and adds the band.
    fn outcome(
        &self,
        model: &Model,
        history: &Series,
        drivers: Option<&Series>,
        forecast: Option<Series>,
    ) -> Outcome {
        let forecast = match (forecast, drivers) {
            (Some(forecast), _) => Ok(forecast),
            (None, Some(drivers)) => model.forecast_with_drivers(history, drivers, self.horizon),
            (None, None) => model.forecast(history, self.horizon),
        };
        let forecast = match forecast {
            Ok(forecast) => forecast,
            Err(error) => {
                return Outcome {
                    forecast: match &error {
                        resdag::Error::Diverged { rows, .. } => Some(*rows.clone()),
                        _ => None,
                    },
                    interval: None,
                    failure: Some(error.into()),
                };
            }
        };
        let interval = self
            .interval
            .map(|level| model.interval(history, &forecast, level));
        let (interval, failure) = match interval.transpose() {
            Ok(interval) => (interval, None),
            Err(error) => (
                None,
                Some(anyhow::Error::from(error).context("the forecast has no band")),
            ),
        };
        Outcome {
            forecast: Some(forecast),
            interval,
            failure,
        }
    }

    fn draw(
        &self,
        plot: PlotFile,
        model: &Model,
        data: &Data,
        forecast: &Series,
        interval: Option<&Interval>,
        truth: Option<&Series>,
    ) -> Result<()> {
        let rows = counted(self.horizon, "row");
        let title = format!("{}: the next {rows}", short_name(&self.input.data));
        if let Some(grid) = &model.config().grid {
            return draw_field(plot, title, grid, forecast, truth);
        }
        let history = &data.series;
        let shown_rows = self.horizon.saturating_mul(SHOWN_HORIZONS).max(LEAST_SHOWN);
        let first_shown = history.len().saturating_sub(shown_rows);
        let shown = model.columns().feedback_of(&history.slice(first_shown..))?;
        let trace = |label, colour, rows_before: usize, series| Trace {
            label,
            colour,
            first_row: rows_before + 1,
            series,
        };
        let mut traces =
            Vec::from_iter(truth.map(|truth| trace("truth", TRUTH, history.len(), truth)));
        traces.push(trace("history", OBSERVED, first_shown, &shown));
        traces.push(trace("forecast", MODELLED, history.len(), forecast));
        plot.draw(&Figure {
            title,
            panels: forecast.names(),
            band: interval,
            timeline: data.timeline.as_ref(),
            traces,
        })
    }
}

/// Says how far the forecasts are from the truth, in the rows where all of that is known.
fn report_score(forecasts: &[&Series], truths: &[Series]) -> Result<()> {
    let Some(first) = truths.first() else {
        return Ok(());
    };
    let mut forecast = Vec::new();
    let mut truth = Vec::new();
    for (own, known) in forecasts.iter().zip(truths) {
        let rows = own.rows().zip(known.rows());
        for (own, known) in rows.filter(|(_, known)| known.iter().all(|value| value.is_finite())) {
            forecast.extend(own);
            truth.extend(known);
        }
    }
    let forecast = Series::new(forecast, first.width())?;
    let truth = Series::new(truth, first.width())?;
    if truth.is_empty() {
        say("Not scored: the truth has no row without a missing value");
        return Ok(());
    }
    let mean_error = |(column, name): (usize, &String)| {
        let errors = forecast.column(column).zip(truth.column(column));
        let mean = errors.map(|(a, b)| (a - b).abs()).sum::<f64>() / truth.len() as f64;
        format!("{} in {name}", significant(mean))
    };
    let rows = counted(truth.len(), "row");
    let errors = Vec::from_iter(first.names().iter().enumerate().map(mean_error));
    say(format_args!(
        "Mean absolute error over {rows}: {}",
        resdag_table::listed(&errors)
    ));
    if truths.len() == 1 {
        let steps = valid_steps(&forecast, &truth, VALID_ERROR)?;
        say(format_args!(
            "Valid for {steps} of {rows}, with an error under {VALID_ERROR}"
        ));
    }
    Ok(())
}

/// A number to about four digits.
fn significant(value: f64) -> String {
    if (1e-3..1e7).contains(&value) {
        let decimals = (3.0 - value.log10().floor()).max(0.0) as usize;
        format!("{value:.decimals$}")
    } else {
        format!("{value:.3e}")
    }
}

/// Plots a field over space and time. Of a field of two dimensions, it shows the middle row.
fn draw_field(
    plot: PlotFile,
    title: String,
    grid: &[usize],
    forecast: &Series,
    truth: Option<&Series>,
) -> Result<()> {
    let width = grid
        .last()
        .copied()
        .filter(|width| (1..=forecast.width()).contains(width))
        .unwrap_or(forecast.width());
    let first = forecast.width() / width / 2 * width;
    let values = || truth.unwrap_or(forecast).values().iter().copied();
    let low = values().fold(f64::MAX, f64::min);
    let high = values().fold(f64::MIN, f64::max);
    let white = low.midpoint(high);
    let reach = (high / 2.0 - low / 2.0).max(f64::MIN_POSITIVE);
    let shown = forecast.slice(..truth.map_or(usize::MAX, Series::len));
    let misses = truth
        .map(|truth| {
            Series::new(
                shown
                    .values()
                    .iter()
                    .zip(truth.values())
                    .map(|(a, b)| a - b)
                    .collect(),
                truth.width(),
            )
        })
        .transpose()?;
    let panels = [
        truth.map(|truth| ("truth", truth, white)),
        Some(("forecast", &shown, white)),
        misses.as_ref().map(|misses| ("error", misses, 0.0)),
    ];
    plot.draw_field(&SpaceTime {
        title,
        panels: panels.into_iter().flatten().collect(),
        columns: first..first + width,
        reach,
    })
}

/// Rows that come after the data's last.
fn following<'a>(data: &'a Data, series: &'a Series) -> Block<'a> {
    let rows = (data.series.len()..).take(series.len());
    Block {
        series,
        key: data.key.as_ref(),
        times: data.timeline.as_ref().map(|timeline| TimeLabels {
            timeline,
            rows: rows.collect(),
        }),
    }
}

/// The forecast beside the edges of its band, which are NaN if it has none.
fn with_band(forecast: &Series, interval: Option<&Interval>) -> Result<Series> {
    let names = ["", "_lower", "_upper"]
        .map(|side| Vec::from_iter(forecast.names().into_iter().map(|name| name + side)));
    let all = match interval {
        Some(Interval { lower, upper }) => forecast.beside(lower)?.beside(upper)?,
        None => {
            let unknown = vec![f64::NAN; 2 * forecast.values().len()];
            forecast.beside(&Series::new(unknown, 2 * forecast.width())?)?
        }
    };
    Ok(all.with_names(names.concat())?)
}

/// Writes the forecasts. If any failed, it writes what there is of them all, but never over an
/// earlier and whole result, and then fails too.
fn write(
    data: &Dataset,
    mut outcomes: Vec<Outcome>,
    output: Output,
    files: &mut Files,
) -> Result<Vec<Outcome>> {
    let failures = Vec::from_iter(outcomes.iter_mut().filter_map(|own| own.failure.take()));
    let has_bands = outcomes.iter().any(|outcome| outcome.interval.is_some());
    let banded = outcomes.iter().filter(|_| has_bands).flat_map(|outcome| {
        let forecast = outcome.forecast.as_ref();
        forecast.map(|forecast| with_band(forecast, outcome.interval.as_ref()))
    });
    let banded = banded.collect::<Result<Vec<Series>>>()?;
    let mut banded = banded.iter();
    let blocks = data
        .members
        .iter()
        .zip(&outcomes)
        .filter_map(|(data, outcome)| {
            let forecast = outcome.forecast.as_ref()?;
            Some(following(data, banded.next().unwrap_or(forecast)))
        });
    let blocks = Vec::from_iter(blocks);

    let failed = failures.len();
    let Some(failure) = failures.into_iter().next() else {
        output.write_blocks(&blocks)?;
        return Ok(outcomes);
    };
    match output
        .path()
        .filter(|path| path.is_file() || !path.exists())
    {
        _ if blocks.is_empty() => {}
        None => output.write_blocks(&blocks)?,
        Some(path) => {
            let path = partial_path(path);
            files.table(Some(&path))?.write_blocks(&blocks)?;
            let rows = counted(blocks.iter().map(|block| block.series.len()).sum(), "row");
            say(format_args!("Kept {rows} in {}", path.display()));
        }
    }
    if outcomes.len() > 1 {
        bail!(
            "{failed} of {} series failed, and the first because {failure:#}",
            outcomes.len()
        );
    }
    Err(failure)
}

/// Such as `out.partial.csv.gz` for `out.csv.gz`.
fn partial_path(path: &Path) -> PathBuf {
    match path.extension() {
        Some(packed) if packed.eq_ignore_ascii_case("gz") => {
            partial_path(&path.with_extension("")).with_added_extension(packed)
        }
        suffix => path
            .with_extension("partial")
            .with_added_extension(suffix.unwrap_or_default()),
    }
}
