//! The user's own arrays and functions in a model.

use std::sync::Arc;

use resdag::nalgebra::{DMatrix, DMatrixView};
use resdag::prelude::*;
use resdag::{Arrays, BatchFn, Code, Weights};

use crate::support::*;

fn exported(model: &Model, is_wanted: impl Fn(&str) -> bool) -> Arrays {
    let mut arrays = Arrays::default();
    for array in model
        .export()
        .unwrap()
        .into_iter()
        .filter(|array| is_wanted(&array.name))
    {
        arrays = match array.shape[..] {
            [rows, columns] => arrays.with(
                &array.name,
                Weights::dense(rows, columns, array.values).unwrap(),
            ),
            _ => arrays.with(&array.name, array.values),
        };
    }
    arrays
}

fn with_arrays(toml: &str, arrays: Arrays) -> resdag::Result<Config> {
    let mut config = Config::from_toml(&toml.replace(';', "\n"))?;
    config.set_arrays(arrays)?;
    Ok(config)
}

const STACK: &str = "nodes = [{ name = 'a', kind = 'esn' UNITS }, { name = 'b', kind = 'esn', inputs = ['a'] UNITS }, \
                     { name = 'out', kind = 'readout', inputs = ['b', 'feedback'] }]";

#[test]
fn an_export_makes_the_same_model_whatever_the_data() {
    let data = lorenz(300);
    let stack = |units: &str| STACK.replace("UNITS", units);
    for (fitted, supplied) in [
        ("units = 20; leak_rate = 0.4".into(), String::new()),
        (
            "units = 20; targets = ['z']; scaler = 'minmax'".into(),
            "targets = ['z']".into(),
        ),
        (
            "cell = 'ngrc'; learn = 'increment'".into(),
            "cell = 'ngrc'".into(),
        ),
        (
            "units = 20; drivers = ['z']; driver_lead = 1; learn = 'increment'".into(),
            "drivers = ['z']".into(),
        ),
        (stack(", units = 9"), stack("")),
    ] {
        let model = fit(&fitted, &data, &engine()).unwrap();
        let config = with_arrays(&supplied, exported(&model, |_| true)).unwrap();
        let other_data = noise(50, 3, 0).with_names(data.names()).unwrap();
        let bytes = config.fit(&other_data).unwrap().to_bytes().unwrap();
        let copy = Model::from_bytes(&bytes, &engine()).unwrap();
        let [got, want] = [&copy, &model].map(|model| model.predict(&data).unwrap().slice(..299));
        assert_close(got.values(), want.values(), 1e-6, &fitted);
        assert!(
            config
                .reservoir_on(std::slice::from_ref(&data), &engine())
                .is_ok()
        );
        assert_refused(copy.config().fit(&data), &["supplied", "give that again"]);
    }
}

#[test]
fn what_would_undo_supplied_arrays_is_refused() {
    let data = lorenz(100);
    let model = fit("units = 10", &data, &engine()).unwrap();
    let refit = |toml, arrays| with_arrays(toml, arrays)?.fit(&data);
    let all = || exported(&model, |_| true);
    assert_refused(
        refit("ridge = 1", all()),
        &["ridge does not apply", "supplied readout"],
    );
    assert_refused(refit("scaler = 'none'", all()), &["scaler does not apply"]);
    assert_refused(
        refit("", all().with("readout_bias", vec![0.0])),
        &["readout_bias"],
    );
    assert_refused(
        refit("", all().with("readout_weight", vec![0.0; 4])),
        &["readout_weight"],
    );
    assert_refused(
        refit("", all().with("output_scale", vec![1.0; 3])),
        &["unlike the input's"],
    );
    assert_refused(
        refit("", all().with("input_scale", vec![1.0])),
        &["input_scale", "3"],
    );

    let mut again = refit("", all()).unwrap().config().clone();
    again.readout_arrays = None;
    assert_refused(again.fit(&data), &["without readout_intercept"]);
}

fn batch(
    function: impl Fn(DMatrixView<'_, f64>) -> DMatrix<f64> + Send + Sync + 'static,
) -> Code<BatchFn> {
    Code(Arc::new(function))
}

#[test]
fn a_function_of_batches_is_a_cell_a_transform_or_a_physical_model() {
    let data = lorenz(3_000);
    let leaky_mean = batch(|rows| 0.5 * rows.columns(0, 3) + 0.5 * rows.columns(3, 3));
    let graph = Network::new([
        Node::batch("mean", &[], Some(3), leaky_mean),
        Node::batch(
            "squares",
            &["mean"],
            None,
            batch(|rows| rows.map(|own| own * own)),
        ),
    ]);
    let states = graph
        .scaler(ScalerKind::None)
        .reservoir(&data)
        .unwrap()
        .states(&data)
        .unwrap();
    let mut mean = [0.0; 3];
    for (row, got) in data.rows().zip(states.rows()) {
        mean = std::array::from_fn(|column| 0.5 * mean[column] + 0.5 * row[column]);
        assert_close(
            got,
            &mean.map(|own| own * own),
            1e-10,
            "squares of the mean",
        );
    }

    let toml = "units = 10; ridge = 1e-6; equation_step = 0.1";
    let by_formulas = fit(
        &format!("{toml}; equations = ['-x / 2', '-y / 2', '-z / 2']"),
        &data,
        &engine(),
    );
    let mut config = with_arrays(toml, Arrays::default()).unwrap();
    config.batch_model = Some(batch(|rows| rows / -2.0));
    let [got, want] =
        [config.fit(&data), by_formulas].map(|model| model.unwrap().forecast(&data, 5).unwrap());
    assert_close(got.values(), want.values(), 1e-5, "hybrid");
    config.batch_model = Some(batch(|rows| rows.columns(0, 2).into()));
    assert_refused(config.fit(&data), &["physical model", "3", "2"]);
}

#[test]
fn an_unknown_option_gets_the_likely_name() {
    for (toml, advice) in [
        ("sr = 0.9", "did you mean spectral_radius"),
        ("lr = 0.3", "did you mean leak_rate"),
        ("input_scale = 2", "did you mean input_scaling"),
        ("zebra = 1", "none of that name"),
    ] {
        assert_refused(Config::from_toml(toml), &[advice]);
    }
}
