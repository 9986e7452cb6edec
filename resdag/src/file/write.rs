//! From a model to the structs of the newest format.

use std::collections::BTreeMap;

use resdag_core::Warning;
use resdag_core::cell::{CellKind, CellSpec, CommonSpec, EsnSpec, NgrcSpec};
use resdag_core::readout::Solver;

use super::tensors::{self, Tensor};
use super::{corrupt, v1, v2, v3};
use crate::base::{Error, Result};
use crate::data::{Bounds, Encoding, Scaling, SequenceOutput, Slot};
use crate::model::{FitReport, Reservoir, Selection};
use crate::options::Trial;
use crate::plan::{
    Baseline, Field, Law, NodeKind, NodeSpec, Noise, OnlineRule, ReadoutPlan, Trainer,
};
use crate::train::{Candidate, Validation};

/// The description of the model with these parts. Its weights are added to `tensors`.
pub(super) fn describe(
    reservoir: &Reservoir,
    washout: usize,
    config: &impl serde::Serialize,
    fit: &FitReport,
    tensors: &mut BTreeMap<String, Tensor>,
) -> Result<v3::Description> {
    let graph = &reservoir.graph;
    let direct = graph.direct().map(|(spec, _)| v3::Direct {
        seasons: spec.seasons.clone(),
        keeps_sign: spec.keeps_sign,
        taps: spec.taps,
        own_horizon: spec.own_horizon,
    });
    let mut nodes = Vec::new();
    let mut bank = Vec::new();
    let mut training = BTreeMap::new();
    let mut arrays = v1::Layouts::new();
    for built in graph.nodes() {
        let name = &built.spec.name;
        if let NodeKind::Bank(spec) = &built.spec.kind {
            bank.extend(spec.scales.iter().map(|scale| v3::Scale {
                cell: cell(scale.cell.clone()),
                dilation: scale.dilation,
                reads_changes: scale.reads_changes,
            }));
        } else if direct.is_none() {
            nodes.push(node(&built.spec, "", &mut training)?);
        }
        for (array_name, array) in &built.arrays.0 {
            let layout = tensors::store(&format!("{name}.{array_name}"), array, tensors);
            arrays
                .entry(name.clone())
                .or_default()
                .insert(array_name.clone(), layout);
        }
    }
    Ok(v3::Description {
        config: options(config)?,
        encoding: encoding(&reservoir.encoding),
        keeps_sign: reservoir.encoding.bounds.iter().any(|own| own.keeps_sign),
        precision: graph.precision(),
        washout,
        nodes,
        direct,
        bank,
        sharpness: reservoir.encoding.sharpness,
        training,
        arrays,
        report: report(fit)?,
        warnings: reservoir
            .warnings()
            .iter()
            .map(warning)
            .collect::<Result<_>>()?,
    })
}

fn options(config: &impl serde::Serialize) -> Result<v1::Options> {
    serde_json::to_value(config)
        .and_then(serde_json::from_value)
        .map_err(corrupt)
}

fn scaling(&Scaling { offset, scale }: &Scaling) -> v1::Scaling {
    v1::Scaling { offset, scale }
}

fn encoding(encoding: &Encoding) -> v2::Encoding {
    let column = |slot: &Slot| v1::Column {
        name: slot.name.clone(),
        position: slot.position,
    };
    let bounds = |&Bounds { span, room, .. }: &Bounds| v1::Bounds {
        low: span.low,
        high: span.high,
        room,
    };
    let columns = &encoding.columns;
    v2::Encoding {
        columns: v1::Columns {
            training_width: columns.training_width,
            has_names: columns.has_names,
            feedback: columns.feedback.iter().map(column).collect(),
            drivers: columns.drivers.iter().map(column).collect(),
            targets: columns.targets.iter().map(column).collect(),
        },
        scaler: encoding.scaler.iter().map(scaling).collect(),
        driver_lead: encoding.driver_lead,
        bounds: encoding.bounds.iter().map(bounds).collect(),
        padded_history: encoding.padded_history,
        task: encoding.sequence_output.map(|output| match output {
            SequenceOutput::Classes => v2::Task::Classes,
            SequenceOutput::Values => v2::Task::Values,
        }),
    }
}

/// The node. The training of any readout in it is added to `all_training`, under its name after
/// `prefix`.
fn node(
    spec: &NodeSpec,
    prefix: &str,
    all_training: &mut BTreeMap<String, v3::Training>,
) -> Result<v2::Node> {
    let name = format!("{prefix}{}", spec.name);
    let mut columns = Vec::new();
    let kind = match spec.kind.clone() {
        NodeKind::Cell(spec) => cell(spec),
        NodeKind::Transform {
            transform,
            parameters,
        } => v2::Kind::Transform {
            transform,
            parameters,
        },
        NodeKind::Select(entries) => v2::Kind::Select(entries),
        NodeKind::Add => v2::Kind::Add,
        NodeKind::Delay { of, width } => v2::Kind::Delay { of, width },
        NodeKind::RunningMean => v2::Kind::RunningMean,
        NodeKind::Combine { combine, feedback } => v2::Kind::Combine { combine, feedback },
        NodeKind::Field(whole) => field(&whole, &format!("{name}."), all_training)?,
        NodeKind::Readout(plan) => {
            all_training.insert(name, training(&plan));
            columns = plan.columns;
            v2::Kind::Readout
        }
        NodeKind::Physics(physics) => v2::Kind::Physics {
            equations: match physics.law {
                Law::Equations(equations) => equations,
                Law::Function(_) | Law::Batch(_) => return Err(Error::Unsavable { node: name }),
            },
            time_step: physics.time_step,
            columns: physics
                .names
                .into_iter()
                .zip(physics.scaler.iter().map(scaling))
                .collect(),
            outputs: physics.outputs,
        },
        NodeKind::Bank(_) | NodeKind::Direct(_) | NodeKind::Custom(_) | NodeKind::Batch(_) => {
            return Err(Error::Unsavable { node: name });
        }
    };
    Ok(v2::Node {
        name: spec.name.clone(),
        inputs: spec.inputs.clone(),
        kind,
        columns,
    })
}

fn field(
    field: &Field,
    prefix: &str,
    all_training: &mut BTreeMap<String, v3::Training>,
) -> Result<v2::Kind> {
    let layout = &field.layout;
    Ok(v2::Kind::Field {
        layout: v2::FieldLayout {
            grid: [layout.grid.height, layout.grid.width],
            patch: [layout.patch.height, layout.patch.width],
            halo: layout.halo,
            boundary: layout.boundary,
        },
        nodes: field
            .nodes
            .iter()
            .map(|spec| node(spec, prefix, all_training))
            .collect::<Result<_>>()?,
    })
}

fn cell(
    CellSpec {
        kind,
        common,
        parameters,
    }: CellSpec,
) -> v2::Kind {
    match common {
        CommonSpec::Units(spec) if kind == CellKind::Esn => v2::Kind::Esn(units(spec)),
        CommonSpec::Units(spec) => v2::Kind::Cell {
            kind,
            base: units(spec),
            parameters,
        },
        CommonSpec::None => v2::Kind::Cell {
            kind,
            base: units(EsnSpec::new(1)),
            parameters,
        },
        CommonSpec::Taps(spec) => v2::Kind::Ngrc(taps(spec)),
    }
}

fn units(spec: EsnSpec) -> v1::Esn {
    v1::Esn {
        units: spec.units,
        topology: spec.topology,
        spectral_radius: spec.spectral_radius,
        leak_rate: spec.leak_rate,
        input_scaling: spec.input_scaling,
        bias_scaling: spec.bias_scaling,
        activation: spec.activation,
        input_weights: spec.input_weights,
        input_density: spec.input_density,
    }
}

fn taps(spec: NgrcSpec) -> v1::Ngrc {
    v1::Ngrc {
        delays: spec.delays,
        stride: spec.stride,
        degree: spec.degree,
        cumulative: spec.cumulative,
        include_constant: spec.include_constant,
        include_linear: spec.include_linear,
    }
}

fn training(plan: &ReadoutPlan) -> v3::Training {
    let trainer = match plan.trainer {
        // A fitted readout's penalty is never still automatic.
        Trainer::Ridge {
            keeps_accumulator, ..
        } => v3::Trainer::Ridge {
            penalty: plan.trainer.fixed_penalty().unwrap_or(0.0),
            keeps_accumulator,
        },
        Trainer::Online(OnlineRule::Rls {
            forgetting,
            delta,
            is_free_running: false,
        }) => v3::Trainer::Rls { forgetting, delta },
        Trainer::Online(OnlineRule::Rls {
            forgetting, delta, ..
        }) => v3::Trainer::Force { forgetting, delta },
        Trainer::Online(OnlineRule::Lms { rate }) => v3::Trainer::Lms {
            learning_rate: rate,
        },
        Trainer::Smoothing { memory } => v3::Trainer::Smoothing { memory },
        Trainer::Sparse => v3::Trainer::Sparse,
        Trainer::Supplied => v3::Trainer::Supplied,
        Trainer::Baseline(Baseline::LastValue) => v3::Trainer::LastValue,
        Trainer::Baseline(Baseline::LastSeason { period }) => v3::Trainer::LastSeason { period },
    };
    let noise = |Noise { deviation, seed }| v3::Noise { deviation, seed };
    v3::Training {
        learn: plan.learn,
        intercept: plan.has_intercept,
        washout: plan.washout,
        noise: plan.noise.map(noise),
        state_noise: plan.state_noise.map(noise),
        trainer,
    }
}

fn report(fit: &FitReport) -> Result<v1::Report> {
    Ok(v1::Report {
        series: fit.series,
        rows: fit.rows,
        features: fit.features,
        washout: fit.washout,
        ridge: fit.ridge,
        solver: match fit.solver {
            Solver::Cholesky => v1::Solver::Cholesky,
            Solver::Qr => v1::Solver::Qr,
        },
        supplied_weights: fit.supplied_weights,
        validation: fit.validation.as_ref().map(validation),
        selection: fit.selection.as_ref().map(selection).transpose()?,
        members: fit.members.iter().map(report).collect::<Result<_>>()?,
    })
}

fn validation(validation: &Validation) -> v1::Validation {
    let candidate = |&Candidate { ridge, error }: &Candidate| v1::Candidate { ridge, error };
    v1::Validation {
        rows: validation.rows,
        origins: validation.origins,
        horizon: validation.horizon,
        candidates: validation.candidates.iter().map(candidate).collect(),
    }
}

fn selection(selection: &Selection) -> Result<v1::Selection> {
    let trial = |trial: &Trial| {
        Ok(v1::Trial {
            config: options(&trial.config)?,
            error: trial.error,
            is_chosen: trial.is_chosen,
        })
    };
    Ok(v1::Selection {
        origins: selection.origins,
        horizon: selection.horizon,
        trials: selection.trials.iter().map(trial).collect::<Result<_>>()?,
    })
}

fn warning(warning: &Warning) -> Result<v3::Warning> {
    Ok(v3::Warning::OfVersion1(match warning.clone() {
        Warning::MisreadEquation { written, computed } => {
            return Ok(v3::Warning::MisreadEquation { written, computed });
        }
        Warning::Unscaled { radius, target } => v1::Warning::Unscaled { radius, target },
        Warning::LostEsp { distance } => v1::Warning::LostEsp { distance },
        Warning::ManyFeatures { features } => v1::Warning::ManyFeatures { features },
        _ => {
            return Err(corrupt(format_args!(
                "the format cannot hold the warning {warning:?}"
            )));
        }
    }))
}
