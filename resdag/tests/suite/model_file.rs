use resdag::core::random::Stream;
use resdag::prelude::*;
use resdag::{Error, FORMAT_VERSION};
use safetensors::SafeTensors;
use serde_json::{Value, json};

use crate::support::*;

const EVERYTHING_CHANGED: [&str; 4] = [
    "units = 4; seed = 7; ridge = 1e-4; washout = 9; scaler = 'minmax'; learn = 'increment'; precision = 'f32'; \
     spectral_radius = 0.7; leak_rate = [0.1, 0.2, 0.3, 1]; input_scaling = 0.3; bias_scaling = 0.2; \
     activation = 'sigmoid'; density = 0.7; readout_input = 'ott'; columns = ['y', 'x']; drivers = ['z']; driver_lead = 1",
    "cell = 'ngrc'; delays = 3; stride = 2; degree = 3; cumulative = true; no_constant = true; no_linear = true; \
     drivers = ['z']; horizon = 7; scaler = 'none'",
    "units = 9; topology = 'zero'; drivers = ['z']",
    "units = 9; drivers = ['z']",
];

#[test]
fn a_saved_model_comes_back_whole() {
    let folder = tempfile::tempdir().unwrap();
    let (history, future) = lorenz(320).split_at(300);
    let path = folder.path().join("model.safetensors");
    for toml in EVERYTHING_CHANGED {
        let model = fit(toml, &history, &engine()).unwrap();
        let expected = model.forecast_with_drivers(&history, &future, 20).unwrap();
        model.save(&path).unwrap();
        for engine in engines() {
            let loaded = Model::load_on(&path, &engine).unwrap();
            assert_eq!(
                loaded.forecast_with_drivers(&history, &future, 20).unwrap(),
                expected
            );
            assert_eq!(
                (loaded.config(), loaded.report(), loaded.warnings()),
                (model.config(), model.report(), model.warnings())
            );
            assert_eq!(loaded.to_bytes().unwrap(), std::fs::read(&path).unwrap());
        }
    }
    assert_eq!(
        std::fs::read_dir(folder.path()).unwrap().count(),
        1,
        "no temporary file is left"
    );
}

fn small_file(toml: &str) -> Vec<u8> {
    fit(toml, &lorenz(60), &engine())
        .unwrap()
        .to_bytes()
        .unwrap()
}

fn description(bytes: &[u8]) -> Value {
    serde_json::from_str(
        &SafeTensors::read_metadata(bytes)
            .unwrap()
            .1
            .metadata()
            .as_ref()
            .unwrap()["resdag"],
    )
    .unwrap()
}

/// The file with one value of its description replaced, and no checksum to give that away.
fn edited(bytes: &[u8], pointer: &str, value: Value) -> Vec<u8> {
    let mut json = description(bytes);
    json["crc32"] = Value::Null;
    *json.pointer_mut(pointer).unwrap() = value;
    let metadata = [("resdag".to_owned(), json.to_string())].into();
    safetensors::serialize(
        SafeTensors::deserialize(bytes).unwrap().tensors(),
        Some(metadata),
    )
    .unwrap()
}

#[test]
fn cut_corrupt_and_newer_files_are_refused() {
    let bytes = small_file(EVERYTHING_CHANGED[0]);
    for length in 0..bytes.len() {
        assert_refused(Model::from_bytes(&bytes[..length], &engine()), &["cut off"]);
    }
    let mut stream = Stream::new(0, "flips", 0);
    for _ in 0..2_000 {
        let mut flipped = bytes.clone();
        flipped[stream.below(bytes.len())] ^= 1 << stream.below(8);
        // A flip may only turn padding into other white space.
        assert!(
            Model::from_bytes(&flipped, &engine())
                .map_or(true, |model| model.to_bytes().unwrap() == bytes)
        );
    }
    let newer = edited(&bytes, "/format_version", json!(FORMAT_VERSION + 1));
    assert!(
        matches!(Model::from_bytes(&newer, &engine()), Err(Error::NewerFormat { found }) if found == FORMAT_VERSION + 1)
    );
    assert_refused(
        Model::load("no/such/model"),
        &["cannot read", "no/such/model"],
    );
}

fn pointers(value: &Value, path: String, found: &mut Vec<String>) {
    match value {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(key, value)| pointers(value, format!("{path}/{key}"), found)),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(at, value)| pointers(value, format!("{path}/{at}"), found)),
        _ => {}
    }
    found.push(path);
}

#[test]
fn an_inconsistent_description_gives_an_error_or_a_model_that_runs() {
    let (history, future) = lorenz(40).split_at(30);
    for toml in &EVERYTHING_CHANGED[..2] {
        let bytes = small_file(toml);
        let mut paths = Vec::new();
        let mut refusals = 0;
        pointers(&description(&bytes)["model"], "/model".into(), &mut paths);
        for path in &paths {
            for value in [
                json!(0),
                json!(1),
                json!(5),
                json!(u64::MAX),
                json!(-1e300),
                json!([]),
                json!("driver"),
                json!("add"),
            ] {
                match Model::from_bytes(&edited(&bytes, path, value), &engine()) {
                    Ok(model) => {
                        _ = (
                            model.forecast_with_drivers(&history, &future, 10),
                            model.predict(&history),
                            model.export(),
                        )
                    }
                    Err(_) => refusals += 1,
                }
            }
        }
        assert!(refusals > 4 * paths.len());
    }
    let bytes = small_file(EVERYTHING_CHANGED[0]);
    assert_refused(
        Model::from_bytes(
            &edited(&bytes, "/model/nodes/0/kind/esn/units", json!(5)),
            &engine(),
        ),
        &["model file", "weight_hh"],
    );
    assert_refused(
        Model::from_bytes(
            &edited(&bytes, "/model/encoding/scaler/0/scale", json!(0)),
            &engine(),
        ),
        &["model file", "scaler"],
    );
}

/// These files are never rewritten: every later release must read them.
fn kept_file(name: &str) -> String {
    format!("{}/tests/data/version-{name}", env!("CARGO_MANIFEST_DIR"))
}

fn numbers(name: &str) -> Vec<f64> {
    let text = std::fs::read_to_string(kept_file(name)).unwrap();
    text.lines()
        .skip(1)
        .flat_map(|line| line.split(','))
        .map(|cell| cell.parse().unwrap())
        .collect()
}

#[test]
fn a_stream_of_version_3_goes_on_learning_as_recorded() {
    let bytes = std::fs::read(kept_file("3/stream.state")).unwrap();
    let mut streamer = resdag::Streamer::from_bytes(&bytes, &engine()).unwrap();
    let mut outputs = Vec::new();
    for row in numbers("1/input.csv").chunks(3) {
        outputs.extend_from_slice(streamer.push(row).unwrap());
    }
    assert_close(&outputs, &numbers("3/stream.csv"), 1e-10, "stream");
}

#[test]
fn files_of_every_version_give_their_recorded_outputs() {
    for name in [
        "1/esn",
        "1/ngrc",
        "2/classes",
        "2/field",
        "2/gated",
        "2/graph",
        "2/hybrid",
        "2/last-value",
        "2/lms",
        "2/kept",
        "2/misread",
        "3/bank",
        "3/direct",
        "3/mixed",
        "3/smoothed",
    ] {
        let model = Model::load(kept_file(&format!("{name}.safetensors"))).unwrap();
        let input = Series::new(numbers("1/input.csv"), 3).unwrap();
        let predictions = model.predict(&input).unwrap();
        let saved_again = Model::from_bytes(&model.to_bytes().unwrap(), &engine()).unwrap();
        assert_eq!(saved_again.predict(&input).unwrap(), predictions);
        assert_eq!(saved_again.config(), model.config());
        assert_eq!(saved_again.report(), model.report());
        assert_eq!(saved_again.warnings(), model.warnings());
        assert_close(
            predictions.values(),
            &numbers(&format!("{name}.csv")),
            1e-10,
            name,
        );
    }
}

#[test]
fn files_of_version_2_go_on_learning_as_new_models_do() {
    let (first, second) = lorenz(120).split_at(60);
    let load = |name: &str| Model::load(kept_file(&format!("2/{name}.safetensors"))).unwrap();
    for name in ["lms", "kept"] {
        let old = load(name);
        let predictions = |model: &Model| {
            model
                .update(std::slice::from_ref(&second))
                .unwrap()
                .predict(&first)
                .unwrap()
        };
        let new = old.config().fit(&first).unwrap();
        assert_close(
            predictions(&old).values(),
            predictions(&new).values(),
            1e-6,
            name,
        );
    }

    let last_value = load("last-value");
    assert!(last_value.config().is_last_value());
    assert_eq!(last_value.report().ridge, 0.0);
    let learnt = |model: &Model| {
        let mut learner = model.learner(&Default::default()).unwrap();
        Vec::from_iter(
            second
                .rows()
                .flat_map(|row| learner.push(row).unwrap().to_vec()),
        )
    };
    assert_close(
        &learnt(&last_value),
        &learnt(&last_value.config().fit(&first).unwrap()),
        1e-8,
        "last value",
    );
}
