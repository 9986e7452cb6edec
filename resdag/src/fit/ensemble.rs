//! Fits each member of an ensemble alone, and joins their graphs.

use super::{FitReport, single};
use crate::config::refuse;
use crate::graph::{Graph, NodeKind, NodeSpec};
use crate::{Config, Engine, Error, Model, Reservoir, Result, Series};

const MOST_MEMBERS: usize = 1_000;

/// Fits a model whose options are settled, whether it is an ensemble or not.
pub(super) fn fit(config: &Config, series: &[Series], engine: &Engine) -> Result<Model> {
    let (shared, own) = config.clone().split_shared();
    let members = match (&shared.members, shared.ensemble) {
        (None, None) => {
            refuse(
                config,
                &["combine", "ensemble_feedback"],
                "without an ensemble",
            )?;
            return single::fit(config, series, engine);
        }
        (Some(_), Some(_)) => {
            return Err(Error::Inapplicable {
                option: "ensemble",
                reason: "beside members".into(),
            });
        }
        (Some(members), None) => members.clone(),
        (None, Some(count)) => vec![Config::default(); count.min(MOST_MEMBERS + 1)],
    };
    if !(1..=MOST_MEMBERS).contains(&members.len()) {
        let count = shared.ensemble.unwrap_or(members.len());
        return Err(Error::invalid(
            "ensemble",
            count,
            format!("use 1 to {MOST_MEMBERS} members"),
        ));
    }

    let (combine, feedback) = (
        shared.combine.unwrap_or_default(),
        shared.ensemble_feedback.unwrap_or_default(),
    );
    let for_members = Config {
        members: None,
        ensemble: None,
        combine: None,
        ensemble_feedback: None,
        ..shared
    };
    let fit_member = |(member, index): (Config, u64), engine: &Engine| {
        let (misplaced, member) = member.split_shared();
        refuse(
            &misplaced,
            &Vec::from_iter(misplaced.given()),
            "to one member; set it for the whole ensemble",
        )?;
        let seed = Some(own.seed.unwrap_or_default().wrapping_add(index));
        single::fit(
            &member
                .or(Config {
                    seed,
                    ..own.clone()
                })
                .or(for_members.clone()),
            series,
            engine,
        )
    };
    let members = members.into_iter().zip(0..);
    // Ranks share each member's rows; threads alone do better with a member each.
    let models = match engine.ranks().size() {
        1 => engine.map(members.collect(), fit_member),
        _ => members.map(|member| fit_member(member, engine)).collect(),
    };
    let models = models.into_iter().collect::<Result<Vec<Model>>>()?;

    let first = &models[0];
    let graphs: Vec<&Graph> = models
        .iter()
        .map(|model| &model.reservoir().graph)
        .collect();
    let (mut graph, outputs) = Graph::side_by_side(&graphs, engine);
    graph.push(
        NodeSpec::new("ensemble", outputs, NodeKind::Combine { combine, feedback }),
        Default::default(),
    )?;
    let warnings = models.iter().flat_map(Model::warnings).cloned().collect();
    let config = Config {
        members: Some(
            models
                .iter()
                .map(|model| model.config().clone().split_shared().1)
                .collect(),
        ),
        combine: Some(combine),
        ensemble_feedback: Some(feedback),
        ..first.config().clone().split_shared().0
    };
    let report = FitReport {
        members: models.iter().map(|model| model.report().clone()).collect(),
        ..first.report().clone()
    };
    let mut encoding = first.reservoir().encoding.clone();
    encoding.padded_history = models
        .iter()
        .filter_map(|model| model.reservoir().encoding.padded_history)
        .max();
    Model::new(
        Reservoir {
            encoding,
            graph,
            warnings,
        },
        config,
        report,
    )
}
