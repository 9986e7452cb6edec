//! Sparse readouts, and NG-RCs as formulas.

use resdag::core::random::Stream;
use resdag::datasets::Henon;
use resdag::prelude::*;

use crate::support::*;

fn sparse() -> Config {
    Config {
        learning: Some(Learning::Sparse),
        ..Config::default()
    }
}

#[test]
fn the_map_of_henon_is_found_from_both_columns_or_from_one() {
    let rows = Henon::default().generate(400).unwrap();
    let model = sparse().fit(&rows).unwrap();
    let loaded = Model::from_bytes(&model.to_bytes().unwrap(), &engine()).unwrap();
    assert_eq!(loaded.equations().unwrap(), ["1 + y - 1.4*x^2", "0.3*x"]);
    let of_one = Config {
        columns: Some(vec!["x".into()]),
        ..sparse()
    };
    assert_eq!(
        of_one.fit(&rows).unwrap().equations().unwrap(),
        ["1 + 0.3*{x[t-1]} - 1.4*x^2"]
    );
    assert_refused(Esn::new(5).fit(&rows).unwrap().equations(), &["NG-RC"]);
}

#[test]
fn only_the_true_terms_are_kept_under_noise() {
    for seed in 0..5 {
        let mut stream = Stream::new(seed, "law", 0);
        let row = |_| {
            let [a, b, c] = [(); 3].map(|()| 1.0 + stream.normal());
            [a, b, c, 2.0 * a * b - c.powi(3) + 0.3 * stream.normal()]
        };
        let rows = Series::from_rows(&Vec::from_iter((0..800).map(row))).unwrap();
        let config = Config {
            targets: Some(vec![4.into()]),
            ..sparse()
        };
        let equation = config.fit(&rows).unwrap().equations().unwrap().remove(0);
        let terms = Vec::from_iter(
            equation
                .split(" - ")
                .map(|term| term.split_once('*').unwrap()),
        );
        assert_eq!([terms[0].1, terms[1].1], ["x1*x2", "x3^3"], "{equation}");
        let coefficients = Vec::from_iter(terms.iter().map(|term| term.0.parse().unwrap()));
        assert_close(&coefficients, &[2.0, 1.0], 0.02, "coefficients");
    }
}

#[test]
fn equations_that_are_taken_back_give_the_predictions_of_their_model() {
    let plain = lorenz(300);
    let far = Series::new(plain.values().iter().map(|value| value + 1e5).collect(), 3).unwrap();
    let models = [
        Ngrc::new()
            .degree(3)
            .cumulative(true)
            .learn(Learn::Increment),
        Ngrc::new().degree(3).scaler(ScalerKind::Minmax),
    ];
    for (ngrc, rows) in models
        .iter()
        .flat_map(|ngrc| [(ngrc, &plain), (ngrc, &far)])
    {
        let model = ngrc.clone().delays(1).ridge(1e-3).fit(rows).unwrap();
        let mut law = Node::new("law", "physics", &[]);
        law.options.equations = Some(model.equations().unwrap());
        let graph = Config {
            nodes: Some(vec![law]),
            scaler: Some(ScalerKind::None),
            ..Config::default()
        };
        let reservoir = graph
            .reservoir_on(std::slice::from_ref(rows), &engine())
            .unwrap();
        let expected = model.predict(rows).unwrap();
        assert_close(
            reservoir.states(rows).unwrap().values(),
            expected.values(),
            1e-9,
            "formulas",
        );
    }
}

#[test]
fn features_are_named_as_they_are_computed() {
    let rows = Series::from_rows(&[[2.0, 3.0], [5.0, 7.0]])
        .unwrap()
        .with_names(["a", "b"])
        .unwrap();
    let ngrc = Ngrc::new().degree(3).scaler(ScalerKind::None);
    let states = ngrc.reservoir(&rows).unwrap().states(&rows).unwrap();
    let value_of = |name: &str| -> f64 {
        let factor = |power: &str| {
            let (name, exponent) = power.split_once('^').unwrap_or((power, "1"));
            let base = ["1", "a[t-1]", "b[t-1]", "a", "b"]
                .iter()
                .position(|own| *own == name)
                .unwrap();
            [1.0f64, 2.0, 3.0, 5.0, 7.0][base].powi(exponent.parse().unwrap())
        };
        name.split('*').map(factor).product()
    };
    let expected = Vec::from_iter(states.names().iter().map(|name| value_of(name)));
    assert_eq!(states.slice(1..).values(), expected);
}
