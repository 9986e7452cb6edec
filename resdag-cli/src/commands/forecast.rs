use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use resdag::metrics::{VALID_ERROR, valid_steps};
use resdag::{Attempt, Columns, Engine, Interval, Model, Scorecard, Series};
use resdag_table::{Block, Data, Dataset, Reader, TimeLabels, counted};

use resdag_plot::Shown;

use super::fit::fitted;
use super::{DataAndModel, TableOutput, short_name};
use crate::Usage;
use crate::output::{Files, Output, say};
use crate::scorecard::describe_scorecard;
use crate::table_options::{reader, tell};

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
    /// Add the edges of a band that should hold this share of what happens, such as 0.9 or 0.8,0.95
    #[arg(long, value_name = "SHARE,…", value_delimiter = ',')]
    interval: Vec<f64>,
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
    /// One for each level, or none.
    intervals: Vec<Interval>,
    failure: Option<anyhow::Error>,
}

impl Forecast {
    pub fn run(mut self, engine: &Engine) -> Result<()> {
        self.interval.sort_by(f64::total_cmp);
        self.interval.dedup();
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
        let made = Vec::from_iter(outcomes.iter().map(|own| own.forecast.as_ref()));
        tell(&data.remarks(&model, &made));
        let outcomes = write(&data, outcomes, &self.interval, output, &mut files)?;
        report_score(model.columns(), &data, &outcomes, &ahead.truths)?;
        let Some(plot) = plot else { return Ok(()) };
        let shown = data.members.iter().zip(&outcomes).enumerate();
        let shown = shown.filter_map(|(index, (data, outcome))| {
            Some(Shown {
                data,
                forecast: outcome.forecast.as_ref()?,
                interval: outcome.intervals.last(),
                truth: ahead.truths.get(index),
            })
        });
        let rows = counted(self.horizon, "row");
        let title = format!("{}: the next {rows}", short_name(&self.input.data));
        plot.write(resdag_plot::forecast(
            title,
            &model,
            &Vec::from_iter(shown),
            self.interval.last().copied(),
        )?)
    }

    /// The model and what it forecasts from. All that can be refused is refused before a fit.
    fn prepare(&self, engine: &Engine) -> Result<(Model, Dataset, Ahead)> {
        if let Some((model, data)) = self.input.saved(engine)? {
            let reader = reader(&self.input.options.table.0, Some(&model), engine)?;
            let needed = model.future_rows(self.horizon);
            self.check_interval(&data, model.mixture().is_some())?;
            let ahead = self.read_ahead(&reader, &data, model.columns(), needed, engine)?;
            return Ok((model, data, ahead));
        }
        let mut training = self.input.described(engine)?;
        let config = &mut training.config;
        let columns = config.columns_in(&training.data.series())?;
        let reader = reader(&self.input.options.for_reading()?, None, engine)?;
        self.check_interval(
            &training.data,
            config.may_be_direct(&training.data.series()),
        )?;
        // Without a lead, the last row's drivers are never read. A chosen model may have one.
        let is_chosen = config.is_automatic() || config.direct == Some(true);
        let may_lead = config.driver_lead.map_or(is_chosen, |lead| lead > 0);
        let needed = self.horizon.saturating_sub(usize::from(!may_lead));
        let ahead = self.read_ahead(&reader, &training.data, &columns, needed, engine)?;
        config.horizon.get_or_insert(self.horizon.max(1));
        Ok((fitted(&training, false, engine)?, training.data, ahead))
    }

    /// A direct model gives a band for any history, and others need a long one.
    fn check_interval(&self, data: &Dataset, may_be_direct: bool) -> Result<()> {
        let longest = data.members.iter().max_by_key(|own| own.series.len());
        for &level in &self.interval {
            match longest.filter(|_| !may_be_direct) {
                Some(longest) => Interval::check(&longest.series, self.horizon, level)?,
                None => Interval::check_level(level)?,
            }
        }
        Ok(())
    }

    /// Checks the request against the data, and reads `--future` and `--truth`. `needed` is the
    /// least number of rows of any drivers.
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
        let forecasts = model.forecast_each(&histories, &ahead.drivers, self.horizon);
        let jobs = Vec::from_iter(histories.iter().zip(forecasts));
        // The bands of several series are made side by side, each on one thread.
        let model = match jobs.len() {
            1 => model.clone(),
            _ => model.on(&engine.alone().with_threads(1))?,
        };
        Ok(engine.map(jobs, |(history, forecast), _| {
            self.outcome(&model, history, forecast)
        }))
    }

    /// Adds the band to one series' forecast.
    fn outcome(
        &self,
        model: &Model,
        history: &Series,
        forecast: resdag::Result<Series>,
    ) -> Outcome {
        let forecast = match forecast {
            Ok(forecast) => forecast,
            Err(error) => {
                return Outcome {
                    forecast: match &error {
                        resdag::Error::Diverged { rows, .. } => Some(*rows.clone()),
                        _ => None,
                    },
                    intervals: Vec::new(),
                    failure: Some(error.into()),
                };
            }
        };
        let intervals = match self.interval[..] {
            [] => Ok(Vec::new()),
            _ => model.intervals(history, &forecast, &self.interval),
        };
        let (intervals, failure) = match intervals.context("the forecast has no band") {
            Ok(intervals) => (intervals, None),
            Err(error) => (Vec::new(), Some(error)),
        };
        Outcome {
            forecast: Some(forecast),
            intervals,
            failure,
        }
    }
}

/// Says how far the forecasts are from the truth, where that is known.
fn report_score(
    columns: &Columns,
    data: &Dataset,
    outcomes: &[Outcome],
    truths: &[Series],
) -> Result<()> {
    if truths.is_empty() {
        return Ok(());
    }
    let histories = data
        .members
        .iter()
        .map(|own| columns.feedback_of(&own.series));
    let histories = histories.collect::<Result<Vec<_>, _>>()?;
    let each = histories.iter().zip(outcomes).zip(truths);
    let attempts = Vec::from_iter(each.filter_map(|((history, outcome), truth)| {
        Some(Attempt {
            history,
            forecast: outcome.forecast.as_ref()?,
            interval: outcome.intervals.last(),
            truth,
        })
    }));
    let scorecard = Scorecard::new(&attempts)?;
    if scorecard.rows == 0 {
        say("Not scored: the truth has only missing values");
        return Ok(());
    }
    say(describe_scorecard(&scorecard));
    if let [only] = attempts[..] {
        report_valid_steps(only.forecast, only.truth)?;
    }
    Ok(())
}

/// Counts the rows where all of the truth is known.
fn report_valid_steps(forecast: &Series, truth: &Series) -> Result<()> {
    let pairs = forecast.rows().zip(truth.rows());
    let known = pairs.filter(|(_, truth)| truth.iter().all(|value| value.is_finite()));
    let (forecast, truth): (Vec<_>, Vec<_>) = known.unzip();
    if !truth.is_empty() {
        let rows = counted(truth.len(), "row");
        let steps = valid_steps(
            &Series::from_rows(&forecast)?,
            &Series::from_rows(&truth)?,
            VALID_ERROR,
        )?;
        say(format_args!(
            "Valid for {steps} of {rows}, with an error under {VALID_ERROR}"
        ));
    }
    Ok(())
}

/// Rows that come after the data's last.
fn following<'a>(data: &'a Data, series: &'a Series) -> Block<'a> {
    let rows = (data.series.len()..).take(series.len());
    Block {
        key: data.key.as_ref(),
        times: data.timeline.as_ref().map(|timeline| TimeLabels {
            timeline,
            rows: rows.collect(),
        }),
        ..Block::from(series)
    }
}

/// The forecast beside the edges of its bands, which are NaN if it has none. Several levels are
/// named as percentages.
fn with_bands(forecast: &Series, intervals: &[Interval], levels: &[f64]) -> Result<Series> {
    let unknown = Series::new(vec![f64::NAN; forecast.values().len()], forecast.width())?;
    let mut all = forecast.clone();
    let mut names = forecast.names();
    for (index, level) in levels.iter().enumerate() {
        let percentage = match levels {
            [_] => String::new(),
            _ => format!("_{}", (100.0 * level) as f32),
        };
        let band = intervals.get(index);
        all = all.beside(band.map_or(&unknown, |own| &own.lower))?;
        all = all.beside(band.map_or(&unknown, |own| &own.upper))?;
        for side in ["lower", "upper"] {
            names.extend(
                forecast
                    .names()
                    .iter()
                    .map(|name| format!("{name}_{side}{percentage}")),
            );
        }
    }
    Ok(all.with_names(names)?)
}

/// Writes the forecasts. If any failed, it writes what there is of them all, but never over an
/// earlier and whole result, and then fails too.
fn write(
    data: &Dataset,
    mut outcomes: Vec<Outcome>,
    levels: &[f64],
    output: Output,
    files: &mut Files,
) -> Result<Vec<Outcome>> {
    let failures = Vec::from_iter(outcomes.iter_mut().filter_map(|own| own.failure.take()));
    let has_bands = outcomes.iter().any(|outcome| !outcome.intervals.is_empty());
    let banded = outcomes.iter().filter(|_| has_bands).flat_map(|outcome| {
        let forecast = outcome.forecast.as_ref();
        forecast.map(|forecast| with_bands(forecast, &outcome.intervals, levels))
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
