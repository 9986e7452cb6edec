use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use resdag::{Engine, Space, Trial, Tuning};

use super::fit::{FitTarget, announce};
use crate::Usage;
use crate::output::{is_silent, say};
use crate::text_file;
use crate::trial_log::TrialLog;

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args)]
pub struct Tune {
    /// The number of models to try after those that fit tries; the result is then the same for any --threads
    #[arg(long, value_name = "N")]
    trials: Option<usize>,
    /// About how long to search, such as 90s, 5m or 2h [default: 60s, without --trials]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    time: Option<Duration>,
    /// The options to vary, each as a list of values or as { low = …, high = …, log = true }
    #[arg(long, value_name = "FILE.toml")]
    space: Option<PathBuf>,
    /// The trial log, from which a rerun goes on [default: MODEL.trials.jsonl, which another search for MODEL replaces]
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    #[command(flatten)]
    target: FitTarget,
}

impl Tune {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let started = Instant::now();
        let (output, mut files) = self.target.check(&self.space)?;
        let space = self
            .space
            .as_deref()
            .map(|path| text_file::read(path, Space::from_toml))
            .transpose()?;
        let (config, series, labels) = self.target.read(engine)?;
        ensure!(
            labels.is_empty(),
            Usage("--label-column applies only to fit and predict".into())
        );
        let log_path = self
            .log
            .clone()
            .unwrap_or_else(|| format!("{}.trials.jsonl", self.target.output.display()).into());
        files.output(&log_path)?;
        let opened = (!is_silent()).then(|| {
            TrialLog::open(
                &log_path,
                &series,
                &config,
                space.as_ref(),
                self.log.is_none(),
            )
        });
        let (log, resume, unreported) = opened.transpose()?.unwrap_or_default();
        let mut made: usize = resume.iter().skip(1).map(Vec::len).sum();
        if !resume.is_empty() {
            say(format_args!(
                "Going on after the {} trials in {}",
                made + unreported.len(),
                log_path.display()
            ));
        }

        // The first Ctrl-C ends the search and keeps its best; the second ends the program.
        ctrlc::set_handler(|| {
            if IS_INTERRUPTED.swap(true, Relaxed) {
                std::process::exit(130)
            }
        })?;
        let time = self
            .time
            .or(self.trials.is_none().then_some(Tuning::DEFAULT_TIME));
        let bar = ProgressBar::new(1_000)
            .with_style(ProgressStyle::with_template("{bar:40} {elapsed} {msg}")?);
        if is_silent() {
            bar.set_draw_target(indicatif::ProgressDrawTarget::hidden());
        }
        bar.enable_steady_tick(Duration::from_millis(500));
        let (mut is_portfolio, mut logged, mut batch_started) =
            (resume.is_empty(), Ok(()), Instant::now());
        let mut best = resume
            .iter()
            .flatten()
            .map(|trial| trial.error)
            .fold(f64::INFINITY, f64::min);
        // A write that fails here fails again for the whole batch, and is reported then.
        let (tuning, finished) = (
            Tuning {
                trials: self.trials,
                space,
                resume,
            },
            |trial: &Trial| _ = log.append(trial),
        );
        let model =
            config.tune_trial_by_trial(&series, &tuning, &unreported, engine, finished, |batch| {
                logged = log.append(&batch);
                made += if std::mem::take(&mut is_portfolio) {
                    0
                } else {
                    batch.len()
                };
                best = batch.iter().map(|trial| trial.error).fold(best, f64::min);
                // The final fits take about as long as a batch.
                let foreseen = started.elapsed()
                    + 2 * std::mem::replace(&mut batch_started, Instant::now()).elapsed();
                let by_time = time.map_or(0.0, |time| foreseen.div_duration_f64(time));
                bar.set_position(
                    (1e3 * by_time.max(
                        self.trials
                            .map_or(0.0, |trials| made as f64 / trials as f64),
                    )) as u64,
                );
                bar.set_message(format!("{made} trials, best error {best:.3e}"));
                let is_over = by_time >= 1.0 || IS_INTERRUPTED.load(Relaxed) || logged.is_err();
                if is_over {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            });
        bar.finish_and_clear();
        let model = model?;
        announce(&model);
        self.target.save(&model, output)?;
        logged
    }
}
