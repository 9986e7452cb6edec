//! Fits each member of an ensemble alone, and joins their graphs.

use resdag_core::Engine;

use super::{Context, Fitted, Threads, series};
use crate::base::Result;
use crate::graph::Graph;
use crate::plan::{EnsemblePlan, GraphPlan, check_weights_fit};

pub(super) fn fit(plan: &EnsemblePlan, context: Context<'_>, threads: Threads) -> Result<Fitted> {
    let engine = context.engine;
    check_weights_fit(&plan.members, engine)?;
    let fit_member = |member: &GraphPlan, engine: &Engine| {
        series::fit(
            member,
            Context {
                engine: &threads.limit(engine),
                ..context
            },
        )
    };
    // Ranks share each member's rows. Threads do better with a member each, unless one is so large
    // that the others would wait for it.
    let work = |member: &GraphPlan| (member.features() as f64).powi(2);
    let largest = plan.members.iter().map(work).fold(0.0, f64::max);
    let is_lopsided = largest > plan.members.iter().map(work).sum::<f64>() / 2.0;
    let members = if engine.ranks().size() > 1 || is_lopsided && threads == Threads::Shared {
        let in_turn = plan.members.iter();
        in_turn.map(|member| fit_member(member, engine)).collect()
    } else {
        engine.map(plan.members.iter().collect(), fit_member)
    };
    let members = members.into_iter().collect::<Result<Vec<Fitted>>>()?;

    let facts = Vec::from_iter(members.iter().map(|member| member.facts.clone()));
    let warnings = members
        .iter()
        .flat_map(|member| member.warnings.clone())
        .collect();
    let warm_up = members
        .iter()
        .map(|member| member.warm_up)
        .max()
        .unwrap_or(0);
    let graphs = members.into_iter().map(|member| member.graph).collect();
    Ok(Fitted {
        calibration: None,
        graph: Graph::ensemble(graphs, plan.combine, plan.feedback, engine)?,
        warnings,
        warm_up,
        facts: facts[0].clone(),
        members: facts,
    })
}
