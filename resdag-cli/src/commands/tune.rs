use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use resdag::{Engine, SearchClock, SearchObserver, Space, Trial, TrialLog, Tuning};

use super::fit::{FitTarget, announce};
use crate::output::{is_silent, say};
use crate::signals::StopRequest;
use crate::text_file;

#[derive(clap::Args)]
pub struct Tune {
    /// The number of models to try after those that fit tries; the result is then the same for any
    /// --threads
    #[arg(long, value_name = "N")]
    trials: Option<usize>,
    /// About how long to search, such as 90s, 5m or 2h [default: 60s, without --trials]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    time: Option<Duration>,
    /// The options to vary, each as a list of values or as { low = …, high = …, log = true }; a
    /// node's come after its name and a dot
    #[arg(long, value_name = "FILE.toml")]
    space: Option<PathBuf>,
    /// Judge each trial by its mean error over this many seeds, and fit the best one alone
    #[arg(long, value_name = "N")]
    seeds: Option<usize>,
    /// The trial log, from which a rerun goes on [default: MODEL.trials.jsonl, which another search
    /// for MODEL replaces]
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    #[command(flatten)]
    target: FitTarget,
}

/// The positions of the progress bar.
const BAR_LENGTH: u64 = 1_000;

/// Shows how far the search has come, and stops it.
struct Supervisor {
    clock: SearchClock,
    stop: StopRequest,
    bar: ProgressBar,
    wanted_trials: Option<usize>,
    /// The trials after the first batch, which is that of automatic fitting. `None` until that
    /// batch has ended.
    made_trials: Option<usize>,
    least_error: f64,
    has_improved: bool,
}

impl Supervisor {
    fn count(&mut self, batch: &[Trial]) -> usize {
        self.least_error = batch
            .iter()
            .map(|trial| trial.error)
            .fold(self.least_error, f64::min);
        let made = self.made_trials.map_or(0, |made| made + batch.len());
        *self.made_trials.insert(made)
    }
}

impl SearchObserver for Supervisor {
    fn batch_ended(&mut self, batch: &[Trial]) -> ControlFlow<()> {
        let made = self.count(batch);
        let share_of_time = self.clock.batch_ended();
        let share_of_trials = self
            .wanted_trials
            .map_or(0.0, |wanted| made as f64 / wanted as f64);
        self.bar
            .set_position((BAR_LENGTH as f64 * share_of_time.max(share_of_trials)) as u64);
        self.bar.set_message(format!(
            "{made} trials, best error {:.3e}",
            self.least_error
        ));
        if share_of_time >= 1.0 || self.stop.is_made() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    fn found_nothing_better(&mut self) {
        self.has_improved = false;
    }
}

fn progress_bar() -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{bar:40} {elapsed} {msg}")?;
    let bar = ProgressBar::new(BAR_LENGTH).with_style(style);
    if is_silent() {
        bar.set_draw_target(indicatif::ProgressDrawTarget::hidden());
    }
    bar.enable_steady_tick(Duration::from_millis(500));
    Ok(bar)
}

impl Tune {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let clock = SearchClock::start(self.time, self.trials);
        let (output, mut files) = self.target.check(&self.space)?;
        let space = self
            .space
            .as_deref()
            .map(|path| text_file::read(path, Space::from_toml))
            .transpose()?;
        let training = self.target.read(engine)?;
        let config = &training.config;
        let series = training.data.series();
        let targets = training.targets(self.target.regress)?;
        let mut tuning = Tuning {
            seeds: self.seeds,
            trials: self.trials,
            space,
            ..Tuning::default()
        };
        let default_log = || format!("{}.trials.jsonl", self.target.output.display()).into();
        let log_path = self.log.clone().unwrap_or_else(default_log);
        files.output(&log_path, &["jsonl", "json"])?;
        let log = if is_silent() {
            TrialLog::default()
        } else {
            TrialLog::open(
                &log_path,
                config,
                &series,
                targets.as_ref(),
                &tuning,
                self.log.is_none(),
            )?
        };
        tuning.resume = log.batches().to_vec();

        let mut supervisor = Supervisor {
            clock,
            stop: StopRequest::listen()?,
            bar: progress_bar()?,
            wanted_trials: self.trials,
            made_trials: None,
            least_error: f64::INFINITY,
            has_improved: true,
        };
        for batch in log.batches() {
            supervisor.count(batch);
        }
        if let Some(made) = supervisor.made_trials {
            let logged = made + log.unbatched_trials().len();
            supervisor.bar.suspend(|| {
                say(format_args!(
                    "Going on after the {logged} trials in {}",
                    log_path.display()
                ))
            });
        }
        let mut observers = (log, supervisor);
        let model =
            config.tune_observed(&series, targets.as_ref(), &tuning, engine, &mut observers);
        let (log, supervisor) = observers;
        supervisor.bar.finish_and_clear();
        let model = model?;
        if !supervisor.has_improved {
            say(format_args!(
                "The search found nothing better than the models that fit tries"
            ));
        }
        announce(&model);
        self.target.save(&model, output)?;
        Ok(log.close()?)
    }
}
