//! Holds the resolver to the table: no model ignores any option.

use super::*;
use crate::datasets::Lorenz;
use crate::options::{OptionGroup, OptionInfo, ValueKind};

/// A model of each kind that takes a different set of options.
const MODELS: [&str; 17] = [
    "cell = 'esn'",
    "cell = 'ngrc'",
    "cell = 'legendre'",
    "cell = 'cornn'",
    "cell = 'gated'",
    "baseline = 'last-season'",
    "layers = 2; topology = 'ring'",
    "drivers = ['y']; topology = 'cycle-jumps'; input_weights = 'sparse'",
    "targets = ['y']; readout_input = 'power'",
    "learning = 'rls'; plasticity = 1",
    "learning = 'lms'; activation = 'relu'",
    "equations = ['x', 'y', 'z']",
    "ensemble = 2",
    "members = [{ cell = 'esn' }, { cell = 'ngrc' }]",
    "patch = [1]",
    "nodes = [{ name = 'a', kind = 'esn' }, { name = 'b', kind = 'readout', inputs = ['a'] }]",
    "nodes = [{ name = 'a', kind = 'ngrc' }, { name = 'b', kind = 'readout', inputs = ['a'] }]; learning = 'force'",
];

/// Two values of an option, at most one of which can be a model's default.
fn two_values(option: &OptionInfo) -> Option<[&'static str; 2]> {
    Some(match option.kind {
        // Reading comes before the plan.
        _ if option.group == OptionGroup::Reading => return None,
        ValueKind::Switch | ValueKind::Boolean => ["true", "false"],
        ValueKind::Word(words) => [words[0], words[1]],
        ValueKind::Count if option.name == "driver_lead" => ["0", "1"],
        ValueKind::Count => ["2", "5"],
        ValueKind::Counts => ["1", "3"],
        ValueKind::Number | ValueKind::Numbers | ValueKind::NumberOrAuto => ["0.25", "0.35"],
        ValueKind::Formulas => ["y;z;x", "z;x;y"],
        ValueKind::Columns => ["x", "z"],
        // The rest cannot be typed.
        _ => return None,
    })
}

#[test]
fn every_model_either_refuses_an_option_or_changes_its_plan() {
    let outline = Outline::of(&[Lorenz::default().generate(100).unwrap()]).unwrap();
    let sequences = Goal::Sequences {
        output: SequenceOutput::Values,
        targets: vec!["size".into()],
    };
    let mut refusals = 0;
    let mut changes = 0;
    for model in MODELS
        .into_iter()
        .chain(["pooling = 'shares'; dilations = [1]; filters = 1"])
    {
        let base: Config = toml::from_str(&model.replace(';', "\n")).unwrap();
        for goal in [Goal::Rows, Goal::States, sequences.clone()] {
            if base.resolve(&goal, &outline).is_err() {
                let own_goal = if base.pooling.is_some() {
                    &sequences
                } else {
                    &Goal::Rows
                };
                assert_ne!(goal, *own_goal, "{model} is no model");
                continue;
            }
            for option in Config::options() {
                let Some(values) = two_values(option) else {
                    continue;
                };
                let plans = values.map(|value| {
                    let mut config = base.clone();
                    config.set(option.name, value).unwrap();
                    config
                        .resolve(&goal, &outline)
                        .map(|resolved| resolved.plan)
                });
                if let [Ok(first), Ok(second)] = plans {
                    assert_ne!(
                        first, second,
                        "{model} for {goal:?} ignores {}",
                        option.name
                    );
                    changes += 1;
                } else {
                    refusals += 1;
                }
            }
        }
    }
    assert!(
        changes > 300 && refusals > 1_000,
        "{changes} changes and {refusals} refusals"
    );
}

#[test]
fn settled_options_resolve_to_the_same_plan_whatever_the_length_of_the_data() {
    let outline = |rows| Outline::of(&[Lorenz::default().generate(rows).unwrap()]).unwrap();
    for model in MODELS {
        let config: Config = toml::from_str(&model.replace(';', "\n")).unwrap();
        let first = config.resolve(&Goal::Rows, &outline(100)).unwrap();
        let again = first.config.resolve(&Goal::Rows, &outline(700)).unwrap();
        assert_eq!(again.plan, first.plan, "{model}");
        assert_eq!(again.config, first.config, "{model}");
    }
}
