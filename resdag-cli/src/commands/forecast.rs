use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use resdag::metrics::{VALID_ERROR, valid_steps};
use resdag::{Config, Engine, Interval, Model, Series};

use super::{DataAndModel, TableOutput, only, series_of, short_name};
use crate::Usage;
use crate::output::{Files, Output, say};
use crate::plot::{Figure, MODELLED, OBSERVED, PlotFile, SpaceTime, TRUTH, Trace};
use crate::table::{self, Block, Data, Table, TimeLabels, Timeline};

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

impl Forecast {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let mut files = Files::reading(self.input.files().chain(&self.future).chain(&self.truth));
        let (output, plot) = self.output.check(&mut files)?;
        // Before the fit, with the least that a row can take.
        engine.check_memory(
            format_args!("a horizon of {}", self.horizon),
            16.0 * self.horizon as f64,
        )?;
        let read_future = |path| Table::read(path, &self.input.options.columns.reading, engine);
        let future = self.future.as_deref().map(read_future).transpose()?;
        let (model, data) = self
            .input
            .model(engine, |config| self.adjust(config, future.as_ref()))?;
        let washout = model.report().washout;
        if data.iter().any(|data| data.series.len() < washout)
            && model.config().pad_history != Some(true)
        {
            say(format_args!(
                "warning: the history is shorter than the washout of {washout} rows; see --pad-history"
            ));
        }
        let [one] = &data[..] else {
            ensure!(
                future.is_none() && self.truth.is_none() && plot.is_none(),
                Usage("--future, --truth and --plot take one series".into())
            );
            return self.forecast_each(&model, &data, output, engine);
        };
        let history = &one.series;
        let timeline = &one.timeline;
        let forecast = match self.forecast(&model, history, timeline.as_ref(), future) {
            Ok(forecast) => forecast,
            Err(error) => {
                if let Some(resdag::Error::Diverged { rows, .. }) = error.downcast_ref() {
                    keep_partial(following(one, rows), output, &mut files)?;
                }
                return Err(error);
            }
        };
        let interval = match self
            .interval
            .map(|level| model.interval(history, &forecast, level))
            .transpose()
        {
            Ok(interval) => interval,
            Err(error) => {
                keep_partial(following(one, &forecast), output, &mut files)?;
                return Err(anyhow::Error::from(error).context("the forecast has no band"));
            }
        };
        output.write_blocks(&[following(one, &*with_band(&forecast, interval.as_ref())?)])?;

        let truth = self
            .truth
            .as_deref()
            .map(|path| self.scored_truth(path, &model, &forecast, engine))
            .transpose()?;
        let Some(plot) = plot else { return Ok(()) };
        let title = format!(
            "{}: the next {} rows",
            short_name(&self.input.data),
            self.horizon
        );
        if let Some(grid) = &model.config().grid {
            return draw_field(plot, title, grid, &forecast, truth.as_ref());
        }
        let first_shown = history
            .len()
            .saturating_sub(self.horizon.saturating_mul(SHOWN_HORIZONS).max(LEAST_SHOWN));
        let shown = model.columns().feedback_of(&history.slice(first_shown..))?;
        plot.draw(&Figure {
            title,
            panels: forecast.names(),
            band: interval.as_ref(),
            timeline: timeline.as_ref(),
            traces: truth
                .iter()
                .map(|series| Trace {
                    label: "truth",
                    colour: TRUTH,
                    first_row: history.len() + 1,
                    series,
                })
                .chain([
                    Trace {
                        label: "history",
                        colour: OBSERVED,
                        first_row: first_shown + 1,
                        series: &shown,
                    },
                    Trace {
                        label: "forecast",
                        colour: MODELLED,
                        first_row: history.len() + 1,
                        series: &forecast,
                    },
                ])
                .collect(),
        })
    }

    /// As many rows of the truth as the forecast has, if there are that many.
    fn scored_truth(
        &self,
        path: &Path,
        model: &Model,
        forecast: &Series,
        engine: &Engine,
    ) -> Result<Series> {
        let options = &self.input.options.columns;
        let whole = only(table::for_model(
            &Table::read(path, &options.reading, engine)?,
            model.columns(),
            options,
            false,
        )?)?;
        let truth = model.columns().feedback_of(&whole)?.slice(..forecast.len());
        match valid_steps(&forecast.slice(..truth.len()), &truth, VALID_ERROR) {
            Ok(steps) => say(format_args!(
                "Valid for {steps} of {} rows, with an error under {VALID_ERROR}",
                truth.len()
            )),
            Err(error) => say(format_args!("Not scored: {error}")),
        }
        Ok(truth)
    }

    /// The forecasts of a long table's series, one after another.
    fn forecast_each(
        &self,
        model: &Model,
        data: &[Data],
        output: Output,
        engine: &Engine,
    ) -> Result<()> {
        let bytes =
            24.0 * data.len() as f64 * self.horizon as f64 * model.columns().outputs().len() as f64;
        engine.check_memory(
            format_args!("{} forecasts of {} rows", data.len(), self.horizon),
            bytes,
        )?;
        self.check_needs_no_future(model)?;
        let histories = series_of(data);
        let mut forecasts = model.forecast_many(&histories, self.horizon)?;
        if let Some(level) = self.interval {
            let model = model.on(&engine.alone().with_threads(1))?;
            let banded = engine.map(
                histories.iter().zip(forecasts).collect(),
                |(history, forecast), _| {
                    Ok(
                        with_band(&forecast, Some(&model.interval(history, &forecast, level)?))?
                            .into_owned(),
                    )
                },
            );
            forecasts = banded.into_iter().collect::<Result<_>>()?;
        }
        let blocks = data.iter().zip(&forecasts).map(|(data, forecast)| Block {
            key: data.key(),
            ..following(data, forecast)
        });
        output.write_blocks(&Vec::from_iter(blocks))
    }

    fn adjust(&self, config: &mut Config, future: Option<&Table>) -> Result<()> {
        if config
            .targets
            .as_ref()
            .is_some_and(|targets| !targets.is_empty())
        {
            bail!(Usage(
                "a model with targets cannot forecast; use fit and then predict".into()
            ));
        }
        if config.is_automatic() && future.map_or(0, Table::rows) < self.horizon {
            // A lead of 1 would need a row of future drivers that is not there.
            config.driver_lead.get_or_insert(0);
        }
        config.horizon.get_or_insert(self.horizon.max(1));
        Ok(())
    }

    fn check_needs_no_future(&self, model: &Model) -> Result<()> {
        let drivers = model.columns().drivers().join(", ");
        let needed = model.future_rows(self.horizon);
        ensure!(
            needed == 0 || !model.columns().targets().is_empty(),
            Usage(format!(
                "give --future FILE with the next {needed} rows of {drivers}"
            ))
        );
        Ok(())
    }

    fn forecast(
        &self,
        model: &Model,
        history: &Series,
        timeline: Option<&Timeline>,
        future: Option<Table>,
    ) -> Result<Series> {
        match future {
            None => self
                .check_needs_no_future(model)
                .and_then(|()| Ok(model.forecast(history, self.horizon)?)),
            Some(_) if model.columns().drivers().is_empty() => {
                bail!(Usage(
                    "--future does not apply to a model without drivers".into()
                ))
            }
            Some(table) => {
                let future = table::future_for_model(
                    table,
                    model.columns(),
                    &self.input.options.columns.drivers,
                )?;
                if let Some((past, next)) = timeline.zip(future.timeline.as_ref())
                    && past
                        .date_of(history.len())
                        .zip(next.date_of(0))
                        .is_some_and(|(due, given)| due != given)
                {
                    bail!(
                        "--future starts at {}, but the row after the history is at {}",
                        next.label(0),
                        past.label(history.len())
                    );
                }
                Ok(model.forecast_with_drivers(history, &future.series, self.horizon)?)
            }
        }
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
        key: None,
        times: data.timeline.as_ref().map(|timeline| TimeLabels {
            timeline,
            rows: rows.collect(),
        }),
    }
}

fn with_band<'a>(forecast: &'a Series, interval: Option<&Interval>) -> Result<Cow<'a, Series>> {
    let Some(Interval { lower, upper }) = interval else {
        return Ok(Cow::Borrowed(forecast));
    };
    let names = ["", "_lower", "_upper"]
        .map(|side| Vec::from_iter(forecast.names().into_iter().map(|name| name + side)));
    Ok(Cow::Owned(
        forecast
            .beside(lower)?
            .beside(upper)?
            .with_names(names.concat())?,
    ))
}

/// Writes what there is of a forecast that diverged or lacks its band, but never over an earlier,
/// whole forecast.
fn keep_partial(rows: Block<'_>, output: Output, files: &mut Files) -> Result<()> {
    let Some(path) = output
        .path()
        .filter(|path| path.is_file() || !path.exists())
    else {
        return output.write_blocks(&[rows]);
    };
    let path = path
        .with_extension(Path::new("partial").with_extension(path.extension().unwrap_or_default()));
    let count = rows.series.len();
    files.output(&path)?.write_blocks(&[rows])?;
    say(format_args!(
        "The first {count} rows are in {}",
        path.display()
    ));
    Ok(())
}
