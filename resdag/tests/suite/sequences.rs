use resdag::prelude::*;

use crate::support::*;

/// Noisy waves of unequal length, each with the number of its frequency.
fn waves(count: usize, seed: u64) -> (Vec<Series>, Vec<usize>) {
    let wave = |index: usize| {
        let rate = 0.3 + 0.4 * (index % 3) as f64;
        let noise = noise(20 + index * 7 % 25, 1, seed + index as u64);
        let value = |(row, noise): (usize, &f64)| (rate * (row + index) as f64).sin() + 0.1 * noise;
        (
            Series::from(Vec::from_iter(noise.values().iter().enumerate().map(value))),
            index % 3,
        )
    };
    (0..count).map(wave).unzip()
}

#[test]
fn classes_keep_their_names_through_a_file() {
    let named = |classes: Vec<usize>| {
        Vec::from_iter(
            classes
                .into_iter()
                .map(|class| ["slow", "01", "=fast"][class]),
        )
    };
    let (train, known) = waves(45, 0);
    let (test, unknown) = waves(30, 100);
    let known = named(known);
    let unknown = named(unknown);
    for config in [
        Config {
            units: Some(60),
            ..Config::default()
        },
        Esn::new(60).pooling(Pooling::Mean).into(),
        Esn::of(CellKind::Gated).units(60).into(),
    ] {
        let model = config.fit_classes_on(&train, &known, &engine()).unwrap();
        let loaded = Model::from_bytes(&model.to_bytes().unwrap(), &engine()).unwrap();
        let found = loaded.classify(&test).unwrap();
        assert_eq!(found, model.classify(&test).unwrap());
        assert!(
            found
                .iter()
                .zip(&unknown)
                .filter(|(found, truth)| found == truth)
                .count()
                >= 27,
            "{config:?}"
        );
        assert_eq!(loaded.classes().unwrap(), ["01", "=fast", "slow"]);
    }
    assert_refused(
        Esn::new(5).fit_classes(&train, &known[1..]),
        &["expected 45, found 44"],
    );
    assert_refused(
        Esn::new(5).washout(3).fit_classes(&train, &known),
        &["washout does not apply"],
    );
    assert_refused(
        Esn::new(5).fit_classes(&train[..2], &["a", "a"]),
        &["classes is 1"],
    );
}

#[test]
fn pooling_gives_the_last_and_the_mean_output() {
    let (series, _) = waves(20, 0);
    let summary = |series: &Series| [series.values()[series.len() - 1], series.view().mean()];
    let targets = Series::from(Vec::from_iter(
        series
            .iter()
            .map(summary)
            .map(|[last, mean]| 2.0 * last - 3.0 * mean + 1.0),
    ));
    let linear = Ngrc::new().delays(1).degree(1).cumulative(true);
    let error = |pooling| {
        nrmse(
            &linear
                .clone()
                .pooling(pooling)
                .fit_sequences(&series, &targets)
                .unwrap()
                .predict_sequences(&series)
                .unwrap(),
            &targets,
        )
        .unwrap()
    };
    assert!(
        error(Pooling::Both) < 1e-6 && error(Pooling::Last) > 0.05 && error(Pooling::Mean) > 0.5
    );
}

#[test]
fn the_leave_one_out_error_is_that_of_leaving_one_out() {
    let (series, _) = waves(12, 0);
    let targets = noise(12, 1, 9);
    let esn = Esn::new(8).scaler(ScalerKind::None);
    let candidates = esn
        .fit_sequences(&series, &targets)
        .unwrap()
        .report()
        .validation
        .clone()
        .unwrap()
        .candidates;
    let square = |left: usize| {
        let others =
            Series::from([&targets.values()[..left], &targets.values()[left + 1..]].concat());
        let model = esn
            .clone()
            .ridge(candidates[5].ridge)
            .fit_sequences(&[&series[..left], &series[left + 1..]].concat(), &others)
            .unwrap();
        (model
            .predict_sequences(&series[left..=left])
            .unwrap()
            .values()[0]
            - targets.values()[left])
            .powi(2)
    };
    assert_close(
        &[candidates[5].error],
        &[((0..12).map(square).sum::<f64>() / 12.0).sqrt()],
        1e-9,
        "leave one out",
    );
}
