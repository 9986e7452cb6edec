//! The default classifier, its probabilities, classes of rows, and cross-validation.

use resdag::core::random::Stream;
use resdag::prelude::*;
use resdag::{ClassWeight, Labels};

use crate::support::*;

/// A small bank, which is quick to fit.
fn small() -> Config {
    toml::from_str("units = 16\nfilters = 12\ndilations = [1, 3]").unwrap()
}

/// Noise around a level of −1 for the class "low" and 1 for "high", which one in `rarity` is of.
fn levels(count: usize, rarity: usize, seed: u64) -> (Vec<Series>, Vec<&'static str>) {
    let mut stream = Stream::new(seed, "levels", 0);
    let example = |index: usize| {
        let (level, class) = if index.is_multiple_of(rarity) {
            (1.0, "high")
        } else {
            (-1.0, "low")
        };
        (
            Series::from(Vec::from_iter(
                (0..9).map(|_| level + 3.0 * stream.normal()),
            )),
            class,
        )
    };
    (0..count).map(example).unzip()
}

/// A burst of one of several rates, at a random place in noise of a random length.
fn bursts(count: usize, classes: usize, seed: u64) -> (Vec<Series>, Vec<String>) {
    let mut stream = Stream::new(seed, "bursts", 0);
    let example = |index: usize| {
        let rate = 0.4 * 1.6f64.powi((index % classes) as i32);
        let start = stream.below(60);
        let value =
            |row: usize| f64::from((start..start + 40).contains(&row)) * (rate * row as f64).sin();
        let rows = 0..100 + stream.below(50);
        let values = Vec::from_iter(rows.map(|row| value(row) + 0.2 * stream.normal()));
        (Series::from(values), (index % classes).to_string())
    };
    (0..count).map(example).unzip()
}

fn fit(config: &Config, (series, labels): &(Vec<Series>, Vec<impl AsRef<str>>)) -> Model {
    config.fit_classes_on(series, labels, &engine()).unwrap()
}

#[test]
fn the_default_finds_a_pattern_anywhere_and_is_the_same_from_its_file_and_its_options() {
    let training = bursts(40, 4, 0);
    let (series, labels) = bursts(40, 4, 1);
    let model = fit(&Config::default(), &training);
    assert_eq!(model.classify(&series).unwrap(), labels);
    let probabilities = model.probabilities(&series).unwrap();
    let loaded = Model::from_bytes(&model.to_bytes().unwrap(), &engine()).unwrap();
    let again = fit(
        &Config::from_toml(&model.config().to_toml().unwrap()).unwrap(),
        &training,
    );
    assert_eq!(loaded.probabilities(&series).unwrap(), probabilities);
    assert_eq!(again.probabilities(&series).unwrap(), probabilities);

    let row_by_row = model.predict(&series[0].slice(..50)).unwrap();
    for rows in [1, 20, 50] {
        let whole = model.predict_sequences(&[series[0].slice(..rows)]).unwrap();
        assert_close(
            row_by_row.slice(rows - 1..rows).values(),
            whole.values(),
            1e-4,
            "a prefix",
        );
    }
}

#[test]
fn padding_and_units_change_nothing_and_gaps_little() {
    let (series, labels) = bursts(30, 3, 0);
    let changed = |change: &dyn Fn(&[f64]) -> Vec<f64>| {
        Vec::from_iter(series.iter().map(|one| Series::from(change(one.values()))))
    };
    let scores = |series: &[Series]| {
        let model = fit(&small(), &(series.to_vec(), labels.clone()));
        model.predict_sequences(series).unwrap().into_values()
    };
    let padded = changed(&|values| [&[f64::NAN; 3], values, &[f64::NAN; 300]].concat());
    assert_eq!(scores(&padded), scores(&series));
    let in_other_units = changed(&|values| values.iter().map(|value| 1e9 * value + 5e9).collect());
    assert_close(
        &scores(&in_other_units),
        &scores(&series),
        1e-3,
        "other units",
    );

    let model = fit(&Config::default(), &bursts(30, 3, 1));
    let blank = |(row, &value): (usize, &f64)| if row % 20 == 7 { f64::NAN } else { value };
    let gappy = changed(&|values| values.iter().enumerate().map(blank).collect());
    assert_eq!(model.classify(&gappy).unwrap(), labels);
    assert_refused(
        model.classify(&[vec![f64::NAN; 4].into()]),
        &["every column is empty"],
    );
}

#[test]
fn a_sequence_may_lack_a_column() {
    let (series, labels) = bursts(20, 2, 0);
    let with_noise = |(index, one): (usize, &Series)| match index % 5 {
        0 => one.beside(&vec![f64::NAN; one.len()].into()).unwrap(),
        _ => one.beside(&noise(one.len(), 1, index as u64)).unwrap(),
    };
    let data = (
        Vec::from_iter(series.iter().enumerate().map(with_noise)),
        labels,
    );
    assert_eq!(fit(&small(), &data).classify(&data.0).unwrap(), data.1);
}

/// With nine rows of deviation 3, the log odds of "high" are twice their mean, plus the prior's.
#[test]
fn probabilities_follow_the_true_ones_whether_sequences_are_held_or_streamed() {
    let (series, _) = levels(500, 2, 1);
    let balanced = Config {
        class_weight: Some(ClassWeight::Balanced),
        ..small()
    };
    let weighted = Config {
        class_weight: "high=8".parse().ok(),
        ..small()
    };
    let cases = [
        (small(), 900, 0.25),
        (small(), 4_000, 0.25),
        (balanced, 4_000, 1.0),
        (weighted, 4_000, 2.0),
    ];
    for (config, count, prior_odds) in cases {
        let found = fit(&config, &levels(count, 5, 0))
            .probabilities(&series)
            .unwrap();
        let miss = |(one, found): (&Series, &[f64])| {
            let odds = prior_odds * (2.0 * one.view().mean()).exp();
            assert!((found[0] + found[1] - 1.0).abs() < 1e-12);
            (found[0] - odds / (1.0 + odds)).abs()
        };
        let mean_miss = series.iter().zip(found.rows()).map(miss).sum::<f64>() / 500.0;
        assert!(mean_miss < 0.08, "{mean_miss} for {count} and {prior_odds}");
    }
    let (series, labels) = levels(10, 2, 0);
    for (weight, fault) in [("hgih=2", "no label"), ("high=0", "above 0")] {
        let config = Config {
            class_weight: weight.parse().ok(),
            ..small()
        };
        assert_refused(config.fit_classes_on(&series, &labels, &engine()), &[fault]);
    }
}

#[test]
fn memory_does_not_grow_with_the_square_of_the_classes() {
    let classes = 2_500;
    let point = |index: usize| {
        let (sine, cosine) = ((index % classes) as f64).sin_cos();
        Series::from(vec![sine, cosine])
    };
    let series = Vec::from_iter((0..2 * classes).map(point));
    let labels = Vec::from_iter((0..2 * classes).map(|index| (index % classes).to_string()));
    let limited = engine().with_memory_limit((2 * classes * classes) as u64);
    let model = Esn::new(10)
        .config()
        .fit_classes_on(&series, &labels, &limited)
        .unwrap();
    assert_eq!(model.classes().unwrap().len(), classes);
}

#[test]
fn cross_validation_counts_every_label_once_and_cannot_learn_random_ones() {
    let (series, mut labels) = bursts(60, 3, 0);
    let evaluate = |labels: &[String]| {
        small()
            .evaluate_classes_on(&series, &Labels::of_series(labels), 4, &engine())
            .unwrap()
    };
    let honest = evaluate(&labels);
    assert!(honest.accuracy > 0.9 && honest.count == 60);
    assert!(honest.classes.iter().all(|class| class.count == 20));
    Stream::new(0, "labels", 0).shuffle(&mut labels);
    let random = evaluate(&labels);
    assert!(
        random.accuracy < 0.5 && (random.log_loss.unwrap() - 3f64.ln()).abs() < 0.2,
        "{random:?}"
    );
}

#[test]
fn a_given_model_is_scored_by_the_definitions() {
    let model = fit(&Config::default(), &bursts(20, 2, 0));
    let (series, _) = bursts(6, 2, 1);
    let truths = Labels::of_series(["0", "1", "0", "0", "0", "2"]);
    let scores = model.evaluate_classes(&series, &truths).unwrap();
    let entries = scores
        .confusion
        .iter()
        .map(|own| (own.truth, own.predicted, own.count));
    assert_eq!(
        Vec::from_iter(entries),
        [(0, 0, 3), (0, 1, 1), (1, 1, 1), (2, 1, 1)]
    );
    assert_eq!([scores.accuracy, scores.majority_accuracy], [4.0 / 6.0; 2]);
    assert_eq!(scores.balanced_accuracy, 1.75 / 3.0);
    assert_eq!(scores.classes[1].precision, Some(1.0 / 3.0));
    assert_eq!(scores.classes[2].precision, None);
}

#[test]
fn rows_are_classified_by_what_came_before_them() {
    let data = |seed| {
        let series = noise(500, 1, seed).with_names(["up"]).unwrap();
        let class = |row: usize| match row.checked_sub(2).map(|earlier| series.values()[earlier]) {
            Some(value) if value > series.values()[row] => "down",
            Some(_) => "up",
            None => "",
        };
        let labels = Labels::of_rows([(0..500).map(class)]);
        ([series], labels)
    };
    let (series, labels) = data(0);
    let config = Config {
        units: Some(40),
        ..Config::default()
    };
    let model = config.fit_labels_on(&series, &labels, &engine()).unwrap();
    let model = Model::from_bytes(&model.to_bytes().unwrap(), &engine()).unwrap();
    let (later, truths) = data(1);
    let scores = model.evaluate_classes(&later, &truths).unwrap();
    assert!(
        scores.count == 498 && scores.accuracy > 0.9 && scores.log_loss < Some(0.25),
        "{scores:?}"
    );
    let again = model
        .config()
        .evaluate_classes_on(&series, &labels, 3, &engine())
        .unwrap();
    assert!(again.count == 498 && again.accuracy > 0.9);
    assert_refused(model.update(&series), &["classifiers"]);
    let too_few = Labels::of_rows([["up", "down"]]);
    assert_refused(
        config.fit_labels_on(&series, &too_few, &engine()),
        &["expected 500, found 2"],
    );
}

#[test]
fn a_classifier_of_release_0_2_0_keeps_its_classes_and_has_no_probabilities() {
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/data/version-2/classes.safetensors"
    );
    let model = Model::load(path).unwrap();
    let series = [lorenz(6)];
    let scores = model.predict(&series[0]).unwrap().slice(5..).into_values();
    let expected = if scores[0] > scores[1] { "r28" } else { "r60" };
    assert_eq!(model.classify(&series).unwrap(), [expected]);
    assert_refused(model.probabilities(&series), &["fit it again"]);
}

#[test]
fn one_wild_row_does_not_make_a_wrong_class_certain() {
    let model = fit(&Config::default(), &bursts(40, 2, 0));
    let (series, labels) = bursts(30, 2, 1);
    let with_spike = |one: &Series| {
        let mut values = one.values().to_vec();
        values[10] = 50.0;
        Series::from(values)
    };
    let spiked = Vec::from_iter(series.iter().map(with_spike));
    let as_floats = Labels::of_series(labels.iter().map(|label| format!("{label}.0")));
    let scores = model.evaluate_classes(&spiked, &as_floats).unwrap();
    assert!(
        scores.log_loss < Some(1.5) && scores.classes.len() == 2,
        "{scores:?}"
    );
}
