//! The outputs of one model of every kind, as they were recorded. They show what a change to the
//! code has altered.
//!
//! Rounding differs between CPUs, so the comparison allows for it. To demand equal bits, run the
//! test with `RESDAG_RECORDED=write` before the change and with `RESDAG_RECORDED=exact` after it.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use resdag::datasets::KuramotoSivashinsky;
use resdag::prelude::*;
use resdag::{Result, Tuning};

use crate::support::*;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/recorded");
const HORIZON: usize = 4;
const ROWS: usize = 400;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    #[serde(default)]
    data: String,
    options: String,
    /// Whether the model is updated with further rows before it forecasts.
    #[serde(default)]
    update: bool,
    /// The trials of a search, if the model comes from one.
    trials: Option<usize>,
}

fn changed(series: &Series, change: impl Fn(usize, f64) -> f64) -> Series {
    let values = series.values().iter().enumerate();
    let values = values.map(|(index, &value)| change(index, value)).collect();
    let changed = Series::new(values, series.width()).unwrap();
    changed.with_names(series.names()).unwrap()
}

fn series_named(name: &str) -> Vec<Series> {
    let flow = lorenz(ROWS);
    let jitter = noise(ROWS, 3, 0).into_values();
    let one_column =
        |value: &dyn Fn(usize) -> f64| Series::from(Vec::from_iter((0..ROWS).map(value)));
    match name {
        "" => vec![flow],
        "pieces" => vec![flow.slice(..150), flow.slice(170..)],
        "gaps" => vec![changed(&flow, |index, value| {
            if index % 97 == 50 { f64::NAN } else { value }
        })],
        "noisy" => vec![changed(&flow, |index, value| value + 0.1 * jitter[index])],
        "seasons" => vec![one_column(&|t| {
            0.01 * t as f64 + (0.52 * t as f64).sin() + 0.2 * jitter[t]
        })],
        "walk" => vec![one_column(&|t| {
            jitter[..=t].iter().sum::<f64>() + 0.3 * t as f64
        })],
        "field" => {
            let system = KuramotoSivashinsky {
                points: 16,
                length: 12.0,
                discard: 20,
                ..Default::default()
            };
            // Rounded, because the Fourier transform's last bits depend on the CPU.
            let rough = |index: usize, value: f64| {
                (value * 64.0).round() / 64.0 + 0.01 * jitter[index % jitter.len()]
            };
            vec![changed(&system.generate(200).unwrap(), rough)]
        }
        "classes" | "values" => (0..12)
            .map(|index| flow.slice(30 * index..30 * index + 25 + index))
            .collect(),
        _ => panic!("there is no series named {name}"),
    }
}

fn outputs_of(case: &Case) -> Result<Vec<f64>> {
    let config: Config = toml::from_str(&case.options.replace(';', "\n")).unwrap();
    let series = series_named(&case.data);
    let engine = engine();
    let heights = Vec::from_iter(series.iter().map(|series| series.values()[2]));
    let mut model = match (case.data.as_str(), case.trials) {
        ("classes", _) => {
            let labels = Vec::from_iter(
                heights
                    .iter()
                    .map(|&z| if z > 24.0 { "high" } else { "low" }),
            );
            config.fit_classes_on(&series, &labels, &engine)?
        }
        ("values", _) => config.fit_sequences_on(&series, &heights.into(), &engine)?,
        (_, None) => config.fit_on(&series, &engine)?,
        (_, trials) => {
            let tuning = Tuning {
                trials,
                ..Tuning::default()
            };
            config.tune_on(&series, &tuning, &engine, |_| ControlFlow::Continue(()))?
        }
    };
    if case.update {
        model = model.update(&[lorenz(2 * ROWS).slice(ROWS..)])?;
    }

    let history = &series[0];
    let outputs = if model.is_for_sequences() {
        model.predict_sequences(&series[..HORIZON])?
    } else if !model.columns().targets().is_empty() {
        model.predict(history)?.slice(history.len() - HORIZON..)
    } else if model.columns().drivers().is_empty() {
        model.forecast(history, HORIZON)?
    } else {
        model.forecast_with_drivers(history, &lorenz(ROWS + HORIZON).slice(ROWS..), HORIZON)?
    };
    Ok(outputs.into_values())
}

#[test]
fn every_kind_of_model_gives_its_recorded_outputs() {
    let read = |name: &str| std::fs::read_to_string(format!("{FOLDER}/{name}")).unwrap();
    let cases: BTreeMap<String, Case> = toml::from_str(&read("cases.toml")).unwrap();
    let run = |(name, case): (String, Case)| {
        let outputs = outputs_of(&case).unwrap_or_else(|error| panic!("{name}: {error}"));
        (name, outputs)
    };
    let outputs: BTreeMap<String, Vec<f64>> = cases.into_iter().map(run).collect();

    let mode = std::env::var("RESDAG_RECORDED").unwrap_or_default();
    if mode == "write" {
        let text = toml::to_string(&outputs).unwrap();
        std::fs::write(format!("{FOLDER}/outputs.toml"), text).unwrap();
    }
    let recorded: BTreeMap<String, Vec<f64>> = toml::from_str(&read("outputs.toml")).unwrap();
    let tolerance = if mode == "exact" { 0.0 } else { 1e-3 };
    let differs = |name: &&String| {
        let is_near =
            |(got, want): (&f64, &f64)| (got - want).abs() <= tolerance * want.abs().max(1.0);
        let got = &outputs[*name];
        let want = &recorded[*name];
        got.len() != want.len() || !got.iter().zip(want).all(is_near)
    };
    let altered = Vec::from_iter(outputs.keys().filter(differs));
    assert!(
        altered.is_empty(),
        "these outputs have changed: {altered:?}"
    );
}
