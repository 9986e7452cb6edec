//! The tangent step of every kind of cell and node, against finite differences.

use resdag_core::cell::{CellKind, by_differences};
use resdag_core::random::Stream;
use resdag_core::{Cell, Step, Stepping, Team};
use strum::VariantArray;

use crate::base::formula::{Formula, Function, Operator};
use crate::base::{BackendKind, Series};
use crate::options::Config;
use crate::plan::Transform;

const LANES: usize = 4;

fn assert_exact(options: &str, width: usize, stepping: Stepping) {
    let data = Series::new(Stream::new(0, "rows", 0).normals(150 * width), width).unwrap();
    let engine = BackendKind::default()
        .engine()
        .unwrap()
        .with_stepping(stepping);
    let config =
        Config::from_toml(&format!("ridge = 1.0\n{}", options.replace(';', "\n"))).unwrap();
    let model = config
        .fit_on(&[data], &engine)
        .unwrap_or_else(|error| panic!("{options}: {error}"));
    let cell = &*model.cell;
    let draw = |name, width: usize| {
        let values = Stream::new(1, name, 0).normals(width * LANES);
        // A state may count rows, or hold a trace that is never negative.
        Vec::from_iter(values.into_iter().map(|value: f64| 0.5 * value.abs()))
    };
    let input = draw("input", cell.input_width());
    let results = [true, false].map(|is_exact| {
        let mut state = draw("state", cell.state_width());
        let mut output = vec![0.0; cell.output_width() * LANES];
        let step = Step {
            lanes: LANES,
            input: &input,
            state: &mut state,
            output: &mut output,
            scratch: &mut vec![0.0; cell.scratch_width() * LANES],
            team: Team::alone(),
        };
        if is_exact {
            cell.step_tangent(step)
        } else {
            by_differences(cell, step)
        }
        [output, state].concat()
    });
    let tolerance = 100.0 * Cell::precision(cell).powf(0.6);
    assert!(
        results[0][1] != 0.0 || options.contains("lif"),
        "{options} has no slope"
    );
    for (exact, estimate) in results[0].iter().zip(&results[1]) {
        assert!(
            (exact - estimate).abs() <= tolerance * (1.0 + exact.abs()),
            "{options}: {exact}, not {estimate}"
        );
    }
}

#[test]
fn every_cell_gives_its_derivative() {
    for kind in CellKind::VARIANTS {
        let size = match kind {
            CellKind::Ngrc | CellKind::Legendre => "",
            CellKind::Filters => "filters = 20",
            _ => "units = 20",
        };
        assert_exact(
            &format!("cell = '{kind}'; drivers = [3]; {size}"),
            3,
            Stepping::Fused,
        );
    }
    for options in [
        "leak_rate = 0.4; activation = 'sigmoid'",
        "leak_rate = [0.1, 0.2, 0.3, 0.4, 0.5]; activation = 'relu'",
        "activation = 'identity'; layers = 2",
        "embedding = 3; drivers = [2]",
        "precision = 'f32'",
    ] {
        for stepping in [Stepping::Fused, Stepping::Backend] {
            assert_exact(&format!("cell = 'esn'; units = 5; {options}"), 2, stepping);
        }
    }
    assert_exact(
        "cell = 'lif'; units = 20; threshold = 0.3; reset = 'zero'; tau_syn = 2.0; emits = 'voltage'",
        2,
        Stepping::Fused,
    );
    assert_exact(
        "cell = 'ngrc'; degree = 3; delays = 3; stride = 2",
        2,
        Stepping::Fused,
    );
}

#[test]
fn every_node_gives_its_derivative() {
    for options in [
        "ensemble = 4; combine = 'median'",
        "ensemble = 3",
        "equations = ['x1 * x2', 'sin(x1) - x2^2']",
        "equations = ['x1 * x2', 'sin(x1) - x2^2']; equation_step = 0.1",
        "readout_input = 'power'; exponent = 2.5; keep_sign = true",
        "learn = 'increment'",
    ] {
        assert_exact(
            &format!("cell = 'esn'; units = 9; {options}"),
            2,
            Stepping::Fused,
        );
    }
    assert_exact("cell = 'esn'; units = 9; patch = [2]", 24, Stepping::Fused);
    let transforms = Transform::VARIANTS.iter().map(ToString::to_string);
    for kind in transforms.chain(["running-mean".into()]) {
        let nodes = format!(
            "nodes = [{{ name = 'last', kind = 'delay', inputs = ['out'] }}, \
             {{ name = 'units', kind = 'esn', units = 9, inputs = ['feedback', 'last'] }}, \
             {{ name = 'changed', kind = '{kind}', inputs = ['units'] }}, \
             {{ name = 'out', kind = 'readout', inputs = ['changed'] }}]"
        );
        assert_exact(&nodes, 2, Stepping::Fused);
    }
}

#[test]
fn every_function_of_a_formula_gives_its_derivative() {
    let first = || Formula::Column(0);
    let calls = Function::VARIANTS.iter().map(|&own| first().passed_to(own));
    let operations = Operator::VARIANTS
        .iter()
        .map(|&own| first().negated().negated().joined(own, Formula::Column(1)));
    for formula in calls.chain(operations) {
        let mut checked = 0;
        for x in [0.3, 1.7] {
            let along = |distance: f64| formula.value(&[x + distance, 0.9 - 2.0 * distance]);
            let estimate = (along(1e-6) - along(-1e-6)) / 2e-6;
            if estimate.is_finite() {
                let (value, change) = formula.value_and_change(&[x, 0.9], &[1.0, -2.0]);
                assert_eq!(value, along(0.0));
                assert!(
                    (change - estimate).abs() < 1e-7 * (1.0 + change.abs()),
                    "{formula:?} at {x}"
                );
                checked += 1;
            }
        }
        assert!(checked > 0, "{formula:?}");
    }
}
