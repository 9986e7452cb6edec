//! One entry point of the library, timed on data that the survey has prepared.

use std::hint::black_box;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::Result;
use resdag::prelude::*;
use resdag::{Engine, LyapunovOptions, Tuning};
use serde::Deserialize;

use crate::measure::best_of;

/// The library's counterpart of each command.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Entry {
    Generate,
    Fit,
    Tune,
    Classes,
    Classify,
    Forecast,
    Interval,
    Evaluate,
    Predict,
    Stream,
    Update,
    States,
    Esp,
    Diagnose,
    Export,
}

/// What `peers/survey.py` asks for.
#[derive(Deserialize)]
pub struct Job {
    entry: Entry,
    options: Config,
    /// Raw `f64`, in this shape: series, rows, columns.
    data: PathBuf,
    shape: [usize; 3],
    model: PathBuf,
    horizon: usize,
    trials: usize,
}

impl Job {
    /// Runs the job, and returns the seconds that it took.
    ///
    /// # Errors
    /// If the files cannot be read, or the entry point fails.
    pub fn time(&self, engine: &Engine) -> Result<f64> {
        let Self {
            options,
            horizon,
            shape: [_, rows, width],
            ..
        } = self;
        let values = Vec::from_iter(
            std::fs::read(&self.data)?
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(f64::from_ne_bytes),
        );
        let all = values
            .chunks(rows * width)
            .map(|values| Series::new(values.into(), *width));
        let all = &all.collect::<resdag::Result<Vec<_>>>()?;
        let first = &all[0];
        let model = Model::load_on(&self.model, engine)?;
        let labels = Vec::from_iter((0..all.len()).map(|index| (index % 4).to_string()));
        let tuning = Tuning {
            trials: Some(self.trials),
            ..Tuning::default()
        };
        match self.entry {
            Entry::Generate => seconds(|| Rossler::default().generate(*rows)),
            Entry::Fit => seconds(|| options.fit_on(all, engine)),
            Entry::Tune => {
                seconds(|| options.tune_on(all, &tuning, engine, |_| ControlFlow::Continue(())))
            }
            Entry::Classes => seconds(|| options.fit_classes_on(all, &labels, engine)),
            Entry::Classify => seconds(|| model.classify(all)),
            Entry::Forecast => seconds(|| model.forecast_many(all, *horizon)),
            Entry::Interval => {
                seconds(|| model.interval(first, &model.forecast(first, *horizon)?, 0.9))
            }
            Entry::Evaluate => seconds(|| model.evaluate(first, &Backtest::new(*horizon))),
            Entry::Predict => seconds(|| model.predict_many(all)),
            Entry::Stream => seconds(|| {
                let mut streamer = model.streamer();
                first
                    .rows()
                    .try_for_each(|row| streamer.push(row).map(drop))
            }),
            Entry::Update => seconds(|| model.update(all)),
            Entry::States => seconds(|| model.reservoir().states_many(all)),
            Entry::Esp => seconds(|| model.reservoir().esp(first, &EspOptions::default())),
            Entry::Diagnose => seconds(|| {
                model.reservoir().memory_capacity(100)?;
                model.reservoir().effective_spectral_radius(first)?;
                model.lyapunov_spectrum(first, &LyapunovOptions::default())
            }),
            Entry::Export => seconds(|| Model::load_on(&self.model, engine)?.export()),
        }
    }
}

fn seconds<R>(job: impl Fn() -> resdag::Result<R>) -> Result<f64> {
    Ok(best_of(|| Ok(black_box(job()?)))?.0)
}
