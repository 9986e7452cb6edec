//! From the structs of the newest format to a model. Nothing in them is trusted.

use std::collections::BTreeMap;

use resdag_core::bank::{BankSpec, ScaleSpec};
use resdag_core::cell::{CellKind, CellSpec, CommonOptions, CommonSpec, EsnSpec, NgrcSpec};
use resdag_core::readout::Solver;
use resdag_core::{Arrays, Engine, Parameters, Warning};
use safetensors::SafeTensors;

use super::{corrupt, tensors, v1, v2, v3};
use crate::base::Result;
use crate::data::{Bounds, Columns, Encoding, Scaling, SequenceOutput, Slot, Span};
use crate::graph::Graph;
use crate::model::{FitReport, Model, Reservoir, Selection};
use crate::options::Trial;
use crate::plan::{
    BANK, Baseline, DRIVER, Direct, Extent, FEEDBACK, Field, Law, NodeKind, NodeSpec, Noise,
    OnlineRule, PatchLayout, Physics, ReadoutPlan, Ridge, Trainer, Transform,
};
use crate::train::{Candidate, Validation};

/// What a model is made of.
pub(super) struct Parts {
    pub reservoir: Reservoir,
    washout: usize,
    config: v1::Options,
    report: v1::Report,
}

pub(super) fn model(
    file: v3::Description,
    tensors: &SafeTensors<'_>,
    engine: &Engine,
) -> Result<Model> {
    let parts = parts(file, tensors, engine)?;
    Model::new(
        parts.reservoir,
        parts.washout,
        options(parts.config)?,
        report(parts.report)?,
    )
}

pub(super) fn parts(
    mut file: v3::Description,
    tensors: &SafeTensors<'_>,
    engine: &Engine,
) -> Result<Parts> {
    let encoding = encoding(file.encoding, file.keeps_sign, file.sharpness);
    encoding.validate()?;
    let mut graph = Graph::new(encoding.widths(), file.precision, engine);
    let outputs = encoding.output_scaler().len();
    let mut specs = Vec::new();
    if !file.bank.is_empty() {
        specs.push(bank(file.bank)?);
    }
    for stored in file.nodes {
        specs.push(node(stored, "", outputs, &mut file.training)?);
    }
    if let Some(stored) = file.direct {
        if !specs.is_empty() || encoding.is_open_loop() {
            return Err(corrupt("its direct model has other nodes, or targets"));
        }
        let direct = Direct {
            seasons: stored.seasons,
            keeps_sign: stored.keeps_sign,
            taps: stored.taps,
            own_horizon: stored.own_horizon,
        };
        specs.push(direct.into_node());
    }
    for spec in specs {
        let mut arrays = Arrays::default();
        for (name, layout) in file.arrays.get(&spec.name).into_iter().flatten() {
            arrays = arrays.with(
                name,
                tensors::load(&format!("{}.{name}", spec.name), layout, tensors)?,
            );
        }
        graph.push(spec, arrays)?;
    }
    let mut config = file.config;
    // Version 2 said this only in its report.
    if file.report.supplied_weights && config.contains_key("cell") {
        config.entry("supplied").or_insert("weights".into());
    }
    let warnings = file.warnings.into_iter().map(warning).collect();
    Ok(Parts {
        reservoir: Reservoir {
            encoding,
            graph,
            warnings,
        },
        washout: file.washout,
        config,
        report: file.report,
    })
}

fn options<T: serde::de::DeserializeOwned>(options: v1::Options) -> Result<T> {
    serde_json::from_value(options.into()).map_err(corrupt)
}

fn scaling(v1::Scaling { offset, scale }: v1::Scaling) -> Scaling {
    Scaling { offset, scale }
}

fn encoding(stored: v2::Encoding, keeps_sign: bool, sharpness: Option<f64>) -> Encoding {
    let slots = |columns: Vec<v1::Column>| {
        columns
            .into_iter()
            .map(|v1::Column { name, position }| Slot { name, position })
            .collect()
    };
    let bounds = |v1::Bounds { low, high, room }| Bounds {
        span: Span { low, high },
        room,
        keeps_sign: keeps_sign && low >= 0.0,
    };
    Encoding {
        columns: Columns {
            training_width: stored.columns.training_width,
            has_names: stored.columns.has_names,
            feedback: slots(stored.columns.feedback),
            drivers: slots(stored.columns.drivers),
            targets: slots(stored.columns.targets),
        },
        scaler: stored.scaler.into_iter().map(scaling).collect(),
        driver_lead: stored.driver_lead,
        bounds: stored.bounds.into_iter().map(bounds).collect(),
        padded_history: stored.padded_history,
        weight_column: None,
        sharpness,
        sequence_output: stored.task.map(|task| match task {
            v2::Task::Classes => SequenceOutput::Classes,
            v2::Task::Values => SequenceOutput::Values,
        }),
    }
}

/// A node of a graph with this many `outputs`. A readout takes its training, under its name after
/// `prefix`.
fn node(
    stored: v2::Node,
    prefix: &str,
    outputs: usize,
    all_training: &mut BTreeMap<String, v3::Training>,
) -> Result<NodeSpec> {
    let name = format!("{prefix}{}", stored.name);
    let kind = match stored.kind {
        kind @ (v2::Kind::Esn(_) | v2::Kind::Ngrc(_) | v2::Kind::Cell { .. }) => {
            NodeKind::Cell(cell(kind)?)
        }
        v2::Kind::SquareEven => NodeKind::Transform {
            transform: Transform::Nlat1,
            parameters: Parameters::default(),
        },
        v2::Kind::Transform {
            transform,
            parameters,
        } => NodeKind::Transform {
            transform,
            parameters,
        },
        v2::Kind::Select(entries) => NodeKind::Select(entries),
        v2::Kind::Add => NodeKind::Add,
        v2::Kind::Delay { of, width } => NodeKind::Delay { of, width },
        v2::Kind::RunningMean => NodeKind::RunningMean,
        v2::Kind::Combine { combine, feedback } => NodeKind::Combine { combine, feedback },
        v2::Kind::Physics {
            equations,
            time_step,
            columns,
            outputs,
        } => {
            let (names, scaler) = columns
                .into_iter()
                .map(|(name, stored)| (name, scaling(stored)))
                .unzip();
            NodeKind::Physics(Physics {
                law: Law::Equations(equations),
                time_step,
                names,
                scaler,
                outputs,
            })
        }
        v2::Kind::Field { layout, nodes } => {
            let layout = patch_layout(layout);
            layout.validate(outputs)?;
            let of_patch = |stored| {
                node(
                    stored,
                    &format!("{name}."),
                    layout.widths().feedback,
                    all_training,
                )
            };
            let nodes = nodes.into_iter().map(of_patch).collect::<Result<_>>()?;
            NodeKind::Field(Box::new(Field { layout, nodes }))
        }
        v2::Kind::Readout => {
            let training = all_training
                .remove(&name)
                .ok_or_else(|| corrupt(format_args!("it lacks the training of {name}")))?;
            let columns = if stored.columns.is_empty() {
                (0..outputs).collect()
            } else {
                stored.columns
            };
            NodeKind::Readout(readout(training, columns)?)
        }
    };
    Ok(NodeSpec {
        name: stored.name,
        inputs: stored.inputs,
        kind,
    })
}

fn cell(stored: v2::Kind) -> Result<CellSpec> {
    let none = Parameters::default();
    let (kind, common, parameters) = match stored {
        v2::Kind::Esn(esn) => (CellKind::Esn, CommonSpec::Units(units(esn)), none),
        v2::Kind::Ngrc(ngrc) => (CellKind::Ngrc, CommonSpec::Taps(taps(ngrc)), none),
        v2::Kind::Cell {
            kind,
            base,
            parameters,
        } => match kind.options().common {
            CommonOptions::Units(_) => (kind, CommonSpec::Units(units(base)), parameters),
            _ => (kind, CommonSpec::None, parameters),
        },
        _ => return Err(corrupt("its bank holds a node that is not a cell")),
    };
    Ok(CellSpec {
        kind,
        common,
        parameters,
    })
}

fn bank(stored: Vec<v3::Scale>) -> Result<NodeSpec> {
    let scale = |stored: v3::Scale| {
        Ok(ScaleSpec {
            cell: cell(stored.cell)?,
            dilation: stored.dilation,
            reads_changes: stored.reads_changes,
        })
    };
    let scales = stored.into_iter().map(scale).collect::<Result<_>>()?;
    Ok(NodeSpec::new(
        BANK,
        &[FEEDBACK, DRIVER],
        NodeKind::Bank(BankSpec { scales }),
    ))
}

fn patch_layout(stored: v2::FieldLayout) -> PatchLayout {
    let extent = |[height, width]: [usize; 2]| Extent { height, width };
    PatchLayout {
        grid: extent(stored.grid),
        patch: extent(stored.patch),
        halo: stored.halo,
        boundary: stored.boundary,
    }
}

fn units(stored: v1::Esn) -> EsnSpec {
    EsnSpec {
        units: stored.units,
        topology: stored.topology,
        spectral_radius: stored.spectral_radius,
        leak_rate: stored.leak_rate,
        input_scaling: stored.input_scaling,
        bias_scaling: stored.bias_scaling,
        activation: stored.activation,
        input_weights: stored.input_weights,
        input_density: stored.input_density,
    }
}

fn taps(stored: v1::Ngrc) -> NgrcSpec {
    NgrcSpec {
        delays: stored.delays,
        stride: stored.stride,
        degree: stored.degree,
        cumulative: stored.cumulative,
        include_constant: stored.include_constant,
        include_linear: stored.include_linear,
    }
}

fn readout(stored: v3::Training, columns: Vec<usize>) -> Result<ReadoutPlan> {
    let rls = |forgetting, delta, is_free_running| {
        Trainer::Online(OnlineRule::Rls {
            forgetting,
            delta,
            is_free_running,
        })
    };
    let trainer = match stored.trainer {
        v3::Trainer::Ridge {
            penalty,
            keeps_accumulator,
        } => {
            resdag_core::Error::check_non_negative("a readout's penalty", penalty)?;
            Trainer::Ridge {
                penalty: Ridge::Fixed(penalty),
                keeps_accumulator,
            }
        }
        v3::Trainer::Rls { forgetting, delta } => rls(forgetting, delta, false),
        v3::Trainer::Force { forgetting, delta } => rls(forgetting, delta, true),
        v3::Trainer::Lms { learning_rate } => Trainer::Online(OnlineRule::Lms {
            rate: learning_rate,
        }),
        v3::Trainer::Smoothing { memory } => Trainer::Smoothing { memory },
        v3::Trainer::Sparse => Trainer::Sparse,
        v3::Trainer::Supplied => Trainer::Supplied,
        v3::Trainer::LastValue => Trainer::Baseline(Baseline::LastValue),
        v3::Trainer::LastSeason { period } => Trainer::Baseline(Baseline::LastSeason { period }),
    };
    let noise = |v3::Noise { deviation, seed }| Noise { deviation, seed };
    Ok(ReadoutPlan {
        columns,
        learn: stored.learn,
        has_intercept: stored.intercept,
        washout: stored.washout,
        noise: stored.noise.map(noise),
        state_noise: stored.state_noise.map(noise),
        trainer,
        supplied: None,
    })
}

fn report(stored: v1::Report) -> Result<FitReport> {
    Ok(FitReport {
        series: stored.series,
        rows: stored.rows,
        features: stored.features,
        washout: stored.washout,
        ridge: stored.ridge,
        solver: match stored.solver {
            v1::Solver::Cholesky => Solver::Cholesky,
            v1::Solver::Qr => Solver::Qr,
        },
        supplied_weights: stored.supplied_weights,
        validation: stored.validation.map(validation),
        selection: stored.selection.map(selection).transpose()?,
        members: stored
            .members
            .into_iter()
            .map(report)
            .collect::<Result<_>>()?,
    })
}

fn validation(stored: v1::Validation) -> Validation {
    let candidate = |v1::Candidate { ridge, error }| Candidate { ridge, error };
    Validation {
        rows: stored.rows,
        origins: stored.origins,
        horizon: stored.horizon,
        candidates: stored.candidates.into_iter().map(candidate).collect(),
    }
}

fn selection(stored: v1::Selection) -> Result<Selection> {
    let trial = |stored: v1::Trial| {
        Ok(Trial {
            config: options(stored.config)?,
            error: stored.error,
            is_chosen: stored.is_chosen,
        })
    };
    Ok(Selection {
        origins: stored.origins,
        horizon: stored.horizon,
        trials: stored
            .trials
            .into_iter()
            .map(trial)
            .collect::<Result<_>>()?,
    })
}

fn warning(stored: v3::Warning) -> Warning {
    let earlier = match stored {
        v3::Warning::MisreadEquation { written, computed } => {
            return Warning::MisreadEquation { written, computed };
        }
        v3::Warning::OfVersion1(earlier) => earlier,
    };
    match earlier {
        v1::Warning::Unscaled { radius, target } => Warning::Unscaled { radius, target },
        v1::Warning::LostEsp { distance } => Warning::LostEsp { distance },
        v1::Warning::ManyFeatures { features } => Warning::ManyFeatures { features },
    }
}
