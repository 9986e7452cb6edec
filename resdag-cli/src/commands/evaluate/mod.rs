mod classes;

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Result;
use resdag::{Backtest, ClassEvaluation, Engine, Evaluation};
use resdag_table::{Training, counted};

use super::{DataAndModel, short_name};
use crate::output::{Files, report};
use crate::plot::PlotFile;
use crate::scorecard::describe_scorecard;

/// The most lead times in the printed table.
const SHOWN_LEADS: usize = 12;

#[derive(clap::Args)]
pub struct Evaluate {
    /// The length of each forecast. A model that forecasts needs it
    #[arg(long, value_name = "ROWS")]
    horizon: Option<usize>,
    #[arg(long, value_name = "N", requires = "horizon", help = format!("The most forecasts to make [default: {}]", Backtest::new(1).origins))]
    origins: Option<usize>,
    #[arg(long, value_name = "NUMBER", requires = "horizon", help = format!(
        "The share of the series, at its end, that is forecast and never fitted [default: {}]",
        Backtest::new(1).test_share
    ))]
    test_share: Option<f64>,
    #[arg(long, value_name = "N", conflicts_with_all = ["horizon", "model"], help = format!(
        "With --label-column, the parts that are each tested on a fit to the others [default: {}]",
        ClassEvaluation::USUAL_FOLDS
    ))]
    folds: Option<usize>,
    /// Also score how often a band of this level, such as 0.9, holds what happens
    #[arg(long, value_name = "SHARE", requires = "horizon")]
    interval: Option<f64>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Draw the errors by lead time, or the confusion matrix, to this .png or .svg file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    input: DataAndModel,
}

impl Evaluate {
    pub fn run(mut self, engine: &Engine) -> Result<()> {
        let plot = PlotFile::new(
            self.plot.as_deref(),
            &mut Files::reading(self.input.files()),
        )?;
        let Some(horizon) = self.horizon else {
            let evaluation = classes::evaluation(&self.input, self.folds, engine)?;
            return classes::show(&evaluation, self.json, plot, &self.input.data);
        };
        let usual = Backtest::new(horizon);
        // The first season is the baseline's, with any model. A model that can have them gets all.
        let seasons = self.input.options.take_seasons();
        let season = seasons.iter().flatten().next().copied();
        let backtest = Backtest {
            horizon,
            origins: self.origins.unwrap_or(usual.origins),
            test_share: self.test_share.unwrap_or(usual.test_share),
            season,
            interval: self.interval,
        };
        let evaluation = if let Some((model, data)) = self.input.saved_with(true, engine)? {
            model.evaluate_many(&data.series(), &backtest)?
        } else {
            let Training { mut config, data } = self.input.described(engine)?;
            if config.may_be_direct(&data.series()) {
                config.season = seasons.or(config.season);
            }
            config.evaluate_many_on(&data.series(), &backtest, engine)?
        };
        report(
            self.json,
            &serde_json::to_value(&evaluation)?,
            describe(&evaluation)?,
        )?;

        let Some(plot) = plot else { return Ok(()) };
        let title = format!("{}: error by rows ahead", short_name(&self.input.data));
        plot.write(resdag_plot::errors_by_lead(title, &evaluation)?)
    }
}

fn describe(
    Evaluation {
        training_rows,
        origins,
        model,
        last_value,
        seasonal,
        season,
        series,
        scorecard,
        ..
    }: &Evaluation,
) -> Result<String> {
    let all = [model, last_value, seasonal];
    let horizon = model.by_lead.len();
    let source = match series {
        1 => format!("from after row {training_rows}"),
        _ => format!("of {series} series"),
    };
    let mut text = format!(
        "{} {source}. Root-mean-square errors, in standard deviations:\n\n",
        counted(*origins, "forecast")
    );
    writeln!(
        text,
        "{:<12}{:>12}{:>12}{:>12}",
        "Rows ahead",
        "Model",
        "Last value",
        format!("Season {season}")
    )?;
    let shown = SHOWN_LEADS.min(horizon);
    let leads = (0..shown).map(|index| index * (horizon - 1) / (shown - 1).max(1));
    let rows = leads.map(|lead| {
        (
            (lead + 1).to_string(),
            all.map(|errors| errors.by_lead[lead]),
        )
    });
    for (name, errors) in rows.chain([("all".into(), all.map(|errors| errors.overall))]) {
        let cell = |error: f64| {
            if (1e-3..1e4).contains(&error) {
                format!("{error:>12.4}")
            } else {
                format!("{error:>12.2e}")
            }
        };
        writeln!(text, "{name:<12}{}", errors.map(cell).concat())?;
    }
    write!(
        text,
        "{:<12}{}",
        "Valid steps",
        all.map(|errors| format!("{:>12}", errors.valid_steps))
            .concat()
    )?;
    write!(text, "\n\n{}", describe_scorecard(scorecard))?;
    Ok(text)
}
