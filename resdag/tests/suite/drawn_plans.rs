//! Models of randomly drawn options, through everything that a model can do. Each step either agrees
//! with the others, or is refused.

use resdag::core::random::Stream;
use resdag::prelude::*;
use resdag::{Error, Precision, Result};

use crate::support::*;

const DRAWS: u64 = 200;
const ROWS: usize = 260;
const HORIZON: usize = 4;
/// A power of two, which changes no digit of a scaled row.
const OTHER_UNIT: f64 = 1_024.0;

const KINDS: [&str; 10] = [
    "cell = 'esn'; units = 12",
    "cell = 'esn'; units = 8; layers = 2",
    "cell = 'esn'; units = 12; spectral_radius = 0; leak_rate = 1",
    "cell = 'gated'; units = 10",
    "cell = 'legendre'; order = 3; theta = 5",
    "cell = 'ngrc'; degree = 1; delays = 3",
    "cell = 'ngrc'; delays = 1",
    "cell = 'esn'; units = 10; patch = [2]; halo = 1",
    "direct = true",
    "baseline = 'last-value'",
];
const TASKS: [&str; 5] = [
    "",
    "",
    "drivers = ['d']",
    "drivers = ['d']; driver_lead = 1",
    "targets = ['d']",
];
const TRAINERS: [&str; 9] = [
    "",
    "",
    "",
    "ridge = 1e-2",
    "ridge = 1e-2; keep_accumulator = true",
    "learning = 'rls'",
    "learning = 'lms'",
    "learning = 'sparse'",
    "learning = 'smoothing'",
];
const EXTRAS: [&str; 9] = [
    "",
    "",
    "",
    "ensemble = 2",
    "ensemble = 3; combine = 'median'; ensemble_feedback = 'joint'",
    "learn = 'increment'",
    "scaler = 'minmax'",
    "training_noise = 0.01",
    "bounded = true",
];

struct Case {
    options: String,
    series: Vec<Series>,
    /// Rows that follow the first series, and have no gaps.
    later: Series,
}

impl Case {
    fn draw(seed: u64) -> Self {
        let mut stream = Stream::new(seed, "plan", 0);
        let lists: [&[&str]; 4] = [&KINDS, &TASKS, &TRAINERS, &EXTRAS];
        let options = lists.map(|list| list[stream.below(list.len())]).join(";");
        let has_gaps = stream.below(3) == 0;
        let count = 1 + 2 * usize::from(stream.below(3) == 0);
        let mut waves = |rows: std::ops::Range<usize>, has_gaps: bool| {
            let value = |index: usize| {
                let column = (index % 4) as f64;
                let wave = ((0.2 + 0.13 * column) * (index / 4) as f64).sin();
                let is_missing = has_gaps && index % 301 == 150;
                let jitter = if is_missing {
                    f64::NAN
                } else {
                    0.02 * stream.normal()
                };
                5.0 + column + wave + jitter
            };
            let series = Series::new((4 * rows.start..4 * rows.end).map(value).collect(), 4);
            series.unwrap().with_names(["a", "b", "c", "d"]).unwrap()
        };
        Self {
            options,
            series: (0..count)
                .map(|own| waves(30 * own..ROWS, has_gaps))
                .collect(),
            later: waves(ROWS..2 * ROWS, false),
        }
    }

    fn fit(&self, series: &[Series]) -> Result<Model> {
        Config::from_toml(&self.options.replace(';', "\n"))?.fit_on(series, &engine())
    }

    fn has(&self, option: &str) -> bool {
        self.options.contains(option)
    }

    /// The forecast after a history, or an open-loop model's estimates of its last rows.
    fn outputs(&self, model: &Model, history: &Series, later: &Series) -> Series {
        let outcome = if self.has("targets") {
            let estimates = model.predict(history);
            estimates.map(|own| own.slice(own.len() - HORIZON..))
        } else if self.has("drivers") {
            model.forecast_with_drivers(history, later, HORIZON)
        } else {
            model.forecast(history, HORIZON)
        };
        outcome.unwrap_or_else(|error| panic!("{}: {error}", self.options))
    }

    /// `None` for a refusal that names its cause. Any other error fails the test.
    fn unless_refused<T>(&self, step: &str, outcome: Result<T>) -> Option<T> {
        match outcome {
            Ok(value) => Some(value),
            Err(Error::Inapplicable { .. } | Error::Core(resdag::core::Error::Invalid { .. })) => {
                None
            }
            Err(error) => panic!("{step} of {}: {error}", self.options),
        }
    }
}

fn with_columns_reversed(series: &Series) -> Series {
    let values = series.rows().flat_map(|row| row.iter().rev().copied());
    let reversed = Series::new(values.collect(), series.width()).unwrap();
    reversed
        .with_names(series.names().into_iter().rev())
        .unwrap()
}

fn in_other_unit(series: &Series) -> Series {
    let scaled = mapped(series, |value| OTHER_UNIT * value);
    scaled.with_names(series.names()).unwrap()
}

fn check_saving_and_units(case: &Case, model: &Model, outputs: &Series) {
    let Case {
        options,
        series,
        later,
    } = case;
    let loaded = Model::from_bytes(&model.to_bytes().unwrap(), &engine()).unwrap();
    let [history, future] = [&series[0], later].map(with_columns_reversed);
    assert_eq!(
        &case.outputs(&loaded, &history, &future),
        outputs,
        "{options}"
    );

    let scaled = Vec::from_iter(series.iter().map(in_other_unit));
    let refitted = case.fit(&scaled).unwrap();
    let in_proportion = case.outputs(&refitted, &scaled[0], &in_other_unit(later));
    assert_close(
        in_proportion.values(),
        in_other_unit(outputs).values(),
        1e-6,
        options,
    );
}

fn check_forecasts(case: &Case, model: &Model, forecast: &Series) {
    let Case {
        options, series, ..
    } = case;
    let backwards = Vec::from_iter(series.iter().rev().cloned());
    let together = model.forecast_many(&backwards, HORIZON).unwrap();
    assert_close(
        together[series.len() - 1].values(),
        forecast.values(),
        1e-8,
        options,
    );

    let band = model.interval(&series[0], forecast, 0.8);
    if let Some(band) = case.unless_refused("interval", band) {
        let edges = band.lower.values().iter().zip(band.upper.values());
        for ((lower, upper), value) in edges.zip(forecast.values()) {
            assert!(
                lower <= value && value <= upper && lower < upper,
                "{options}"
            );
        }
    }
}

/// A stream, `predict` and a forecast all give the same row after the same rows.
fn check_steps(case: &Case, model: &Model) {
    let rows = case.later.slice(..120);
    let mut streamer = model.streamer();
    let mut streamed = Vec::new();
    for row in rows.rows() {
        streamed = streamer.push(row).unwrap().to_vec();
    }
    let predicted = model.predict(&rows).unwrap();
    // With a lead, a stream estimates the row that it has just been given.
    let same_row = rows.len() - 1 - usize::from(case.has("driver_lead"));
    let expected = predicted.slice(same_row..=same_row);
    assert_close(&streamed, expected.values(), 1e-8, &case.options);
    if !case.has("targets") && !case.has("bounded") {
        let (history, future) = case.later.split_at(same_row + 1);
        let forecast = case.outputs(model, &history, &future);
        assert_close(
            forecast.slice(..1).values(),
            expected.values(),
            1e-8,
            &case.options,
        );
    }
}

fn check_update_and_export(case: &Case, model: &Model) {
    let Case {
        options,
        series,
        later,
    } = case;
    let more = std::slice::from_ref(later);
    if let Some(updated) = case.unless_refused("update", model.update(more)) {
        assert_eq!(updated.report().series, series.len() + 1, "{options}");
        let outputs = case.outputs(&updated, &series[0], later);
        assert!(
            outputs.values().iter().all(|own| own.is_finite()),
            "{options}"
        );
    }
    if let Some(arrays) = case.unless_refused("export", model.export()) {
        let mut values = arrays.iter().flat_map(|array| &array.values);
        assert!(
            !arrays.is_empty() && values.all(|own| own.is_finite()),
            "{options}"
        );
    }
    if let Some(source) = case.unless_refused("C", model.to_c("drawn", Precision::F64)) {
        assert!(source.contains("drawn_step"), "{options}");
    }
}

#[test]
fn any_model_works_throughout_or_is_refused() {
    let mut fitted = 0;
    for seed in 0..DRAWS {
        let case = Case::draw(seed);
        let Some(model) = case.unless_refused("fit", case.fit(&case.series)) else {
            continue;
        };
        fitted += 1;
        let outputs = case.outputs(&model, &case.series[0], &case.later);
        check_saving_and_units(&case, &model, &outputs);
        if !case.has("targets") && !case.has("drivers") {
            check_forecasts(&case, &model, &outputs);
        }
        check_steps(&case, &model);
        check_update_and_export(&case, &model);
    }
    assert!(fitted > DRAWS / 3, "only {fitted} models were fitted");
}
