//! The files that follow from the table of options. `RESDAG_GENERATED=write` rewrites them.

use std::fmt::Write;

use resdag::{Config, OptionInfo, Ridge, ValueKind};

use crate::support::{engine, fit, lorenz};

const COMMAND: &str = "RESDAG_GENERATED=write cargo test --workspace generated";

fn assert_current(path: &str, expected: &str) {
    let path = format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var("RESDAG_GENERATED").is_ok_and(|mode| mode == "write") {
        std::fs::write(&path, expected).unwrap();
    }
    let found = std::fs::read_to_string(&path)
        .unwrap()
        .replace("\r\n", "\n");
    assert!(found == expected, "{path} is out of date; run `{COMMAND}`");
}

fn sentence(text: &str) -> String {
    let mut letters = text.trim_end_matches('.').chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    String::from_iter(first.chain(letters)) + "."
}

#[test]
fn the_manual_lists_every_option() {
    let mut page = format!(
        "<!-- Written from the table of options by `{COMMAND}`. -->\n\n# Options\n\n\
         An option has one name everywhere: `leak_rate` in TOML, Python and Rust, and `--leak-rate` \
         as a flag. Nodes, their\noptions and members need TOML or Python, and functions need Python or Rust. \
         A model refuses any option that is not for it.\n\n\
         The defaults are those of a model that you name. Without `cell`, the model is \
         [chosen](choice.md), and the options\nthat you give stay fixed.\n"
    );
    for group in Config::options().chunk_by(|a, b| a.group == b.group) {
        writeln!(page, "\n## {}\n", group[0].group).unwrap();
        page += "| Option | Meaning | Value | Default | For |\n|---|---|---|---|---|\n";
        for OptionInfo {
            name,
            help,
            kind,
            default,
            scope,
            ..
        } in group
        {
            writeln!(
                page,
                "| `{name}` | {} | {kind} | {default} | {scope} |",
                sentence(help)
            )
            .unwrap();
        }
    }
    assert_current("docs/options.md", &page);
}

fn python_type(kind: ValueKind) -> String {
    match kind {
        ValueKind::Switch | ValueKind::Boolean => "bool".into(),
        ValueKind::Count => "int".into(),
        ValueKind::Number => "float".into(),
        ValueKind::NumberOrAuto => "float | Literal[\"auto\"]".into(),
        ValueKind::Word(words) => format!("Literal{words:?}"),
        ValueKind::Numbers => "ArrayLike".into(),
        ValueKind::Counts => "int | Sequence[int]".into(),
        ValueKind::Formulas => "str | Sequence[str]".into(),
        ValueKind::Text => "str | float".into(),
        ValueKind::ClassWeights => "str | Mapping[Any, float]".into(),
        ValueKind::Texts => "str | float | Sequence[str | float]".into(),
        ValueKind::Column => "str".into(),
        ValueKind::Columns => "str | Sequence[str]".into(),
        ValueKind::Tables => "Sequence[Mapping[str, Any]]".into(),
        ValueKind::Arrays => "Mapping[str, Any]".into(),
        ValueKind::Code => "Callable[[Any], ArrayLike]".into(),
        _ => panic!("Python has no type for {kind}"),
    }
}

#[test]
fn python_has_a_keyword_for_every_option() {
    let options = Vec::from_iter(Config::options().iter().filter(|option| match option.kind {
        // `weights` takes all arrays.
        ValueKind::Arrays | ValueKind::Code => ["weights", "physical_model"].contains(&option.name),
        _ => true,
    }));
    let mut module = format!(
        "# Written from the table of options by `{COMMAND}`.\n# fmt: off\n# ruff: noqa: E501\n\
         \"\"\"The keywords that describe a model.\"\"\"\n\n\
         from collections.abc import Callable, Mapping, Sequence\nfrom typing import Any, Literal, TypedDict\n\n\
         from numpy.typing import ArrayLike\n\n\n\
         class Options(TypedDict, total=False):\n    \
         \"\"\"The options of a model, and where it runs. None stands for the default.\"\"\"\n\n    \
         backend: Literal[\"faer\", \"blas\"] | None\n    threads: int | None\n    \
         sample_weight: Any\n    \"\"\"The rows' weights, in place of a weight_column.\"\"\"\n"
    );
    for option in &options {
        writeln!(
            module,
            "    {}: {} | None",
            option.name,
            python_type(option.kind)
        )
        .unwrap();
        let help = sentence(&option.help).replace('−', "-").replace('×', "x");
        writeln!(
            module,
            "    \"\"\"{help} Default: {}.\"\"\"",
            option.default.replace('−', "-").replace('×', "x")
        )
        .unwrap();
    }
    let is_list = |option: &&&OptionInfo| {
        matches!(
            option.kind,
            ValueKind::Counts | ValueKind::Formulas | ValueKind::Columns
        )
    };
    let lists = Vec::from_iter(options.iter().filter(is_list).map(|option| option.name));
    writeln!(
        module,
        "\n\n# The options that take a list, for which a single value may stand.\nLISTS = {lists:?}"
    )
    .unwrap();
    module +=
        "\n# The defaults of each estimator's cell.\nDEFAULTS: dict[str, dict[str, Any]] = {\n";
    for cell in ["esn", "ngrc"] {
        let model = fit(
            &format!("cell = '{cell}'; ridge = 1"),
            &lorenz(10),
            &engine(),
        );
        let defaults = Config {
            ridge: Some(Ridge::Auto),
            washout: None,
            ..model.unwrap().config().clone()
        };
        let json = serde_json::to_string(&defaults).unwrap();
        writeln!(module, "    {cell:?}: {},", json.replace("false", "False")).unwrap();
    }
    module += "}\n";
    assert_current("resdag-py/python/resdag_rs/_keywords.py", &module);
}
