use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use resdag::{Engine, SearchClock, SearchObserver, Space, Trial, Tuning};
use resdag_table::Training;

use super::fit::{FitTarget, announce};
use crate::Usage;
use crate::output::{is_silent, say};
use crate::text_file;
use crate::trial_log::{Logged, TrialLog};

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args)]
pub struct Tune {
    /// The number of models to try after those that fit tries; the result is then the same for any
    /// --threads
    #[arg(long, value_name = "N")]
    trials: Option<usize>,
    /// About how long to search, such as 90s, 5m or 2h [default: 60s, without --trials]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    time: Option<Duration>,
    /// The options to vary, each as a list of values or as { low = …, high = …, log = true }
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

/// Logs the trials, shows how far the search has come, and stops it.
struct Supervisor {
    log: TrialLog,
    /// How the last write to the log went.
    log_outcome: Result<()>,
    unbatched: Vec<Trial>,
    clock: SearchClock,
    bar: ProgressBar,
    wanted_trials: Option<usize>,
    /// The trials after the first batch, which is that of automatic fitting. `None` until that
    /// batch has ended.
    made_trials: Option<usize>,
    least_error: f64,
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
        self.log_outcome = self.log.append(&batch);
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
        if share_of_time >= 1.0 || IS_INTERRUPTED.load(Relaxed) || self.log_outcome.is_err() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    fn trial_ended(&mut self, trial: &Trial) {
        // A write that fails here fails again for the whole batch, and is reported then.
        _ = self.log.append(trial);
    }

    fn unbatched_trials(&self) -> Vec<Trial> {
        self.unbatched.clone()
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

/// The first Ctrl-C ends the search and keeps its best; the second ends the program.
fn on_interrupt() {
    if IS_INTERRUPTED.swap(true, Relaxed) {
        std::process::exit(130)
    }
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
        let Training { config, data } = self.target.read(engine)?;
        let series = data.series();
        ensure!(
            config.label_column.is_none(),
            Usage("--label-column does not apply to tune".into())
        );
        let default_log = || format!("{}.trials.jsonl", self.target.output.display()).into();
        let log_path = self.log.clone().unwrap_or_else(default_log);
        files.output(&log_path, &["jsonl", "json"])?;
        let (log, Logged { batches, unbatched }) = if is_silent() {
            Default::default()
        } else {
            TrialLog::open(
                &log_path,
                &series,
                &config,
                space.as_ref(),
                self.seeds,
                self.log.is_none(),
            )?
        };

        ctrlc::set_handler(on_interrupt)?;
        let mut supervisor = Supervisor {
            log,
            log_outcome: Ok(()),
            unbatched,
            clock,
            bar: progress_bar()?,
            wanted_trials: self.trials,
            made_trials: None,
            least_error: f64::INFINITY,
        };
        for batch in &batches {
            supervisor.count(batch);
        }
        if let Some(made) = supervisor.made_trials {
            let logged = made + supervisor.unbatched.len();
            supervisor.bar.suspend(|| {
                say(format_args!(
                    "Going on after the {logged} trials in {}",
                    log_path.display()
                ))
            });
        }
        let tuning = Tuning {
            seeds: self.seeds,
            trials: self.trials,
            space,
            resume: batches,
        };
        let model = config.tune_observed(&series, &tuning, engine, &mut supervisor);
        supervisor.bar.finish_and_clear();
        let model = model?;
        announce(&model);
        self.target.save(&model, output)?;
        supervisor.log_outcome
    }
}
