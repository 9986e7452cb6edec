use resdag::Diagram;
use resdag::prelude::*;

use crate::support::*;

/// `name: kind, other keys` for each node, separated by `|`.
fn graph(options: &str, nodes: &str) -> String {
    let node = |text: &str| {
        let (name, rest) = text.trim().split_once(": ").unwrap();
        let (kind, keys) = rest.split_once(' ').unwrap_or((rest, ""));
        format!(
            ";[[nodes]]; name = '{name}'; kind = '{kind}'; {}",
            keys.replace("<-", "inputs =")
        )
    };
    nodes
        .split('|')
        .map(node)
        .fold(options.to_owned(), |text, node| text + &node)
}

fn reloaded(model: &Model) -> Model {
    let loaded = Model::from_bytes(&model.to_bytes().unwrap(), &engine()).unwrap();
    assert_eq!(
        Config::from_toml(&loaded.config().to_toml().unwrap()).unwrap(),
        *model.config()
    );
    loaded
}

#[test]
fn presets_equal_their_graphs_in_any_order_of_nodes() {
    let data = lorenz(500);
    for (preset, nodes) in [
        ("", "out: readout <- ['feedback', 'r'] | r: esn units = 40"),
        (
            "readout_input = 'ott'",
            "r: esn units = 40 | s: nlat1 <- ['r'] | out: readout <- ['x', 'y', 'z', 's']",
        ),
        (
            "readout_input = 'power'; exponent = 2",
            "r: esn units = 40 | s: power <- ['r']; exponent = 2 | out: readout <- ['feedback', 's']",
        ),
        (
            "layers = 2",
            "out: readout <- ['a', 'b'] | b: esn <- ['a']; units = 40; input_scaling = 0.5 | a: esn units = 40",
        ),
        (
            "learn = 'increment'",
            "r: esn units = 40 | out: readout <- ['feedback', 'r']; learn = 'increment'",
        ),
    ] {
        let forecast = |toml: &str| {
            reloaded(&fit(toml, &data, &engine()).unwrap())
                .forecast(&data, 20)
                .unwrap()
        };
        assert_close(
            forecast(&graph("", nodes)).values(),
            forecast(&format!("units = 40; {preset}")).values(),
            1e-7,
            preset,
        );
    }
    let arrays = Esn::deep(3, 20).fit(&data).unwrap().export().unwrap();
    let layer = |name: &str| {
        &arrays
            .iter()
            .find(|array| array.name == format!("{name}.weight_hh"))
            .unwrap()
            .values
    };
    assert!(layer("layer1") != layer("layer2") && layer("layer2") != layer("layer3"));
}

#[test]
fn readouts_that_share_out_the_columns_equal_one_for_all() {
    let data = lorenz(500);
    let cell = "r: esn units = 40; <- ['all'] | all: input columns = ['x', 'y', 'z']";
    let forecast = |readouts: &str| {
        let model = fit(
            &graph(
                "ridge = 1e-4; learn = 'increment'",
                &format!("{cell} | {readouts}"),
            ),
            &data,
            &engine(),
        );
        reloaded(&model.unwrap()).forecast(&data, 20).unwrap()
    };
    let shared =
        forecast("a: readout <- ['r']; columns = ['z', 'x'] | b: readout <- ['r']; columns = [2]");
    assert_close(
        shared.values(),
        forecast("a: readout <- ['r']").values(),
        1e-8,
        "columns",
    );
    let mean = forecast("a: readout <- ['r'] | b: readout <- ['r'] | m: mean <- ['a', 'b']");
    assert_close(shared.values(), mean.values(), 1e-8, "mean");
}

#[test]
fn a_readout_is_fitted_after_those_that_it_reads() {
    // w = (2u + 1)² is linear only in the square of the first readout's output.
    let rows = Vec::from_iter(
        noise(200, 1, 0)
            .values()
            .iter()
            .map(|&u| [u, 2.0 * u + 1.0, (2.0 * u + 1.0).powi(2)]),
    );
    let data = Series::from_rows(&rows)
        .unwrap()
        .with_names(["u", "v", "w"])
        .unwrap();
    let nodes = "second: readout <- ['s']; columns = ['w'] | s: extended-square <- ['first'] | first: readout <- ['u']; columns = ['v']";
    let model = reloaded(&fit(&graph("targets = ['v', 'w']", nodes), &data, &engine()).unwrap());
    assert_close(
        model.predict(&data).unwrap().values(),
        &Vec::from_iter(rows.iter().flat_map(|row| [row[1], row[2]])),
        1e-7,
        "stacked",
    );
    assert!(model.report().validation.is_some());
}

#[test]
fn any_output_can_be_fed_back() {
    // y = 0.5·y(t − 1) + u, where only u is an input.
    let mut y = 0.0;
    let step = |&u: &f64| {
        y = 0.5 * y + u;
        [u, y]
    };
    let data =
        Series::from_rows(&Vec::from_iter(noise(300, 1, 1).values().iter().map(step))).unwrap();
    let nodes = "out: readout <- ['feedback', 'before'] | before: delay <- ['out']";
    let model = reloaded(
        &fit(
            &graph("targets = [2]; ridge = 1e-12; scaler = 'none'", nodes),
            &data,
            &engine(),
        )
        .unwrap(),
    );
    assert_close(
        model
            .predict(&Series::from(vec![1.0, 0.0, 0.0]))
            .unwrap()
            .values(),
        &[1.0, 0.5, 0.25],
        1e-9,
        "loop",
    );

    // Two reservoirs that feed each other, in lanes and row by row.
    let nodes = "a: esn <- ['feedback', 'd']; units = 30 | b: esn <- ['a']; units = 20; input_scaling = 0.1 | d: delay <- ['b'] | e: delay <- ['feedback'] | out: readout <- ['a', 'b', 'e']";
    let data = lorenz(3_000);
    let model = reloaded(&fit(&graph("ensemble = 2", nodes), &data, &engine()).unwrap());
    let mut stepper = model.stepper();
    let stepped = Vec::from_iter(
        data.rows()
            .flat_map(|row| stepper.step(row).unwrap().to_vec()),
    );
    assert_close(
        &stepped,
        model.predict(&data).unwrap().values(),
        1e-6,
        "coupled",
    );
    assert_close(
        model.forecast(&data, 1).unwrap().values(),
        &stepped[stepped.len() - 3..],
        1e-6,
        "forecast",
    );
}

#[test]
fn faults_name_their_node() {
    for (nodes, words) in [
        (
            "a: esn <- ['b'] | b: esn <- ['a'] | out: readout <- ['b']",
            &["cycle", "a → b → a"][..],
        ),
        (
            "a: esn units = 5 | m: mean <- ['a', 'feedback'] | out: readout <- ['m']",
            &["node \"m\"", "expected 5, found 3"],
        ),
        (
            "a: esn <- ['nothing'] | out: readout <- ['a']",
            &["node \"a\"", "\"nothing\""],
        ),
        ("a: lstm | out: readout <- ['a']", &["node \"a\"", "es2n"]),
        (
            "a: esn leak_rate = 2 | out: readout <- ['a']",
            &["node \"a\"", "leak_rate is 2"],
        ),
        (
            "a: esn unitz = 2 | out: readout <- ['a']",
            &["node \"a\"", "unitz"],
        ),
        (
            "a: esn units = 'many' | out: readout <- ['a']",
            &["node \"a\"", "units"],
        ),
        (
            "a: esn ridge = 2 | out: readout <- ['a']",
            &["node \"a\"", "ridge does not apply"],
        ),
        (
            "s: select <- ['feedback']; columns = [4] | out: readout <- ['s']",
            &["node \"s\"", "have 3"],
        ),
        (
            "a: esn units = 5 | b: esn units = 5 | out: readout <- ['a']",
            &["node \"b\"", "unused"],
        ),
        (
            "a: readout <- ['x'] | b: readout <- ['y']",
            &["node \"a\"", "unused"],
        ),
        ("out: readout <- ['x']; columns = ['x', 'z']", &["column y"]),
        (
            "out: readout <- ['x'] | p: pad <- ['out']",
            &["node \"p\"", "expected 3, found 4"],
        ),
        (
            "d: delay <- ['p'] | p: pad <- ['d'] | out: readout <- ['p']",
            &["node \"d\"", "depends on itself"],
        ),
        (
            "a: esn | a: esn | out: readout <- ['a']",
            &["\"a\"", "once"],
        ),
        ("a: esn", &["without a readout"]),
    ] {
        assert_refused(fit(&graph("", nodes), &lorenz(100), &engine()), words);
    }
    assert_refused(
        fit(
            &graph("units = 5", "out: readout <- ['x']"),
            &lorenz(100),
            &engine(),
        ),
        &["units does not apply"],
    );
    let misfit = Network::new([
        Node::function("f", &["feedback"], [2, 1], |_, _| ()),
        Node::readout("out", &["f"]),
    ]);
    assert_refused(
        misfit.fit(&lorenz(100)),
        &["node \"f\"", "expected 2, found 3"],
    );
}

#[test]
fn a_hybrid_corrects_an_imperfect_model() {
    let (train, test) = lorenz(1_800).split_at(1_000);
    let lasts = |esn: Esn| {
        valid_steps(
            &esn.fit(&train).unwrap().forecast(&train, 800).unwrap(),
            &test,
            0.3,
        )
        .unwrap()
    };
    let equations = |rho: f64| {
        [
            "10*(y - x)".into(),
            format!("-y + x*({rho} - z)"),
            "x*y - 8/3*z".into(),
        ]
    };
    let hybrid = |rho| {
        Esn::new(30)
            .equations(equations(rho))
            .parameter("equation_step", 0.02)
    };
    assert_eq!(lasts(hybrid(28.0).ridge(1e-14)), 800);
    assert!(lasts(hybrid(30.0)) > 2 * lasts(Esn::new(30)));
    let model = hybrid(30.0).fit(&train).unwrap();
    assert_eq!(
        reloaded(&model).forecast(&train, 9).unwrap(),
        model.forecast(&train, 9).unwrap()
    );

    // The same map as code and as formulas, where the minus is outside the square.
    let data = resdag::datasets::Henon::default().generate(300).unwrap();
    let code = Esn::hybrid(10, |row, next| {
        next.copy_from_slice(&[-row[0] * row[0] + row[1], row[0]])
    })
    .ridge(1e-6)
    .fit(&data)
    .unwrap();
    let formulas = Esn::new(10)
        .equations(["-x^2 + y", "x"])
        .ridge(1e-6)
        .fit(&data)
        .unwrap();
    assert_close(
        code.predict(&data).unwrap().values(),
        formulas.predict(&data).unwrap().values(),
        1e-7,
        "Hénon",
    );
    assert_refused(code.to_bytes(), &["cannot be saved", "physics"]);
    assert_refused(
        Esn::new(10).equations(["x + w", "x"]).fit(&data),
        &["w is not a column"],
    );
    assert_refused(
        Esn::new(10).equations(["x"]).fit(&data),
        &["expected 2, found 1"],
    );
}

#[test]
fn diagrams_show_every_edge_and_keep_names_as_text() {
    let nodes = "a\"<b>: esn units = 5; <- ['feedback', 'd'] | d: delay <- ['out'] | out: readout <- ['a\"<b>']";
    let model = fit(&graph("ridge = 1", nodes), &lorenz(100), &engine()).unwrap();
    let expected = "flowchart LR\n  n0[\"feedback<br>x, y, z\"]\n  n2[\"d<br>delay, width 3\"]\n  n4 -.-> n2\n  \
                    n3[\"a#34;#60;b#62;<br>esn, width 5\"]\n  n0 --> n3\n  n2 --> n3\n  n4[\"out<br>readout, width 3\"]\n  n3 --> n4\n  n4 -.-> n0\n";
    assert_eq!(model.diagram(Diagram::Mermaid), expected);
    assert!(
        model
            .diagram(Diagram::Dot)
            .contains("n3 [label=\"a&#34;&#60;b&#62;\\nesn, width 5\"]\n  n0 -> n3\n")
    );
}
