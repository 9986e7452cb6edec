//! Whole models, stepped by each backend's own products and by the fused kernels at each SIMD
//! level.

use anyhow::{Context, Result};
use resdag::prelude::*;
use resdag::{Engine, SimdLevel, Stepping};

use super::Comparison;

const MODELS: [(&str, &str); 6] = [
    ("dense ESN", "units = 150\nleak_rate = 0.5\nridge = 1e-2"),
    (
        "sparse ESN, QR",
        "units = 60\ndensity = 0.05\nreadout_input = 'ott'\nridge = 1e-11",
    ),
    (
        "wide sparse ESN",
        "units = 450\ndensity = 0.02\nridge = 1.0",
    ),
    (
        "driven ESN",
        "units = 101\ntopology = 'diagonals'\nactivation = 'sigmoid'\ndrivers = [3]\nridge = 1e-2",
    ),
    (
        "ring ESN, SVD",
        "units = 30\ntopology = 'ring'\nlearn = 'increment'\nridge = 0",
    ),
    ("NG-RC", "cell = 'ngrc'\nstride = 3\nridge = 1e-2"),
];
/// Short, because chaos amplifies rounding.
const HORIZON: usize = 10;

/// What is compared, and its tolerance in `f64` and in `f32`. A fit amplifies rounding by its
/// condition number.
const QUANTITIES: [(&str, [f64; 2]); 4] = [
    ("states", [1e-11, 1e-4]),
    ("ESP index", [1e-11, 1e-4]),
    ("predictions", [1e-8, 1e-3]),
    ("forecast", [1e-7, 1e-2]),
];

fn quantities(config: &Config, data: &Series, engine: &Engine) -> Result<[Vec<f64>; 4]> {
    let (train, future) = data.split_at(data.len() - HORIZON);
    let model = config.fit_on(std::slice::from_ref(&train), engine)?;
    let forecast = match model.future_rows(HORIZON) {
        0 => model.forecast(&train, HORIZON)?,
        _ => model.forecast_with_drivers(&train, &future, HORIZON)?,
    };
    Ok([
        model.reservoir().states(&train)?.into_values(),
        vec![
            model
                .reservoir()
                .esp(&train.slice(..50), &EspOptions::default())?
                .index,
        ],
        model
            .predict(&train)?
            .slice(model.report().washout..)
            .into_values(),
        forecast.into_values(),
    ])
}

pub(super) fn compare(engines: &[Engine]) -> Result<Vec<Comparison>> {
    let mut runners: Vec<(String, Engine)> = engines
        .iter()
        .map(|engine| {
            (
                engine.name().into(),
                engine.clone().with_stepping(Stepping::Backend),
            )
        })
        .collect();
    for (level, engine) in SimdLevel::available().zip(engines.iter().cycle()) {
        runners.push((
            format!("fused {level} on {}", engine.name()),
            engine.clone().with_simd(level)?,
        ));
    }
    let data = Lorenz::default().generate(1_500)?;
    let mut comparisons = Vec::new();
    for (index, (precision, type_name)) in [(Precision::F64, "f64"), (Precision::F32, "f32")]
        .into_iter()
        .enumerate()
    {
        for (name, toml) in MODELS {
            let config = Config {
                precision: Some(precision),
                ..Config::from_toml(toml)?
            };
            let compute = |(runner, engine): &(String, Engine)| {
                quantities(&config, &data, engine).with_context(|| format!("{name} on {runner}"))
            };
            let results = runners.iter().map(compute).collect::<Result<Vec<_>>>()?;
            for (at, (quantity, tolerances)) in QUANTITIES.into_iter().enumerate() {
                let opinions = runners
                    .iter()
                    .zip(&results)
                    .map(|(runner, all)| (runner.0.clone(), all[at].clone()));
                comparisons.push(Comparison::new(
                    &format!("{name}: {quantity}"),
                    type_name,
                    tolerances[index],
                    opinions.collect(),
                ));
            }
        }
    }
    Ok(comparisons)
}
