//! Gives each node its weights.

use std::sync::Arc;

use resdag_core::cell::{EsnSpec, Plasticity};
use resdag_core::random::Stream;
use resdag_core::sweep::{Feed, Place};
use resdag_core::{Arrays, Runner, Team};

use super::Reservoir;
use crate::config::Wired;
use crate::encoding::{Encoding, Rows};
use crate::graph::{Graph, NodeKind};
use crate::{Config, Engine, Error, EsnWeights, Result, Series, Warning};

impl Reservoir {
    /// The whole graph, with its readouts at zero. Plasticity learns from `series`.
    pub(crate) fn build(
        config: &Config,
        nodes: &[Wired],
        encoding: Encoding,
        series: &[Series],
        engine: &Engine,
    ) -> Result<Self> {
        let mut graph = Graph::new(
            encoding.widths(),
            config.precision.unwrap_or_default(),
            engine,
        );
        let (mut warnings, mut reservoirs) = (Vec::new(), 0);
        for node in nodes {
            let mut add = || {
                let (options, widths) = (&node.options, graph.widths(&node.spec.inputs)?);
                // Reservoirs count their streams among themselves, so that other nodes change no weights.
                let stream = [options.seed.or(config.seed).unwrap_or_default(), reservoirs];
                let (mut arrays, warning) = match &node.spec.kind {
                    NodeKind::Esn(spec)
                        if options.weights.is_some() || options.custom_topology.is_some() =>
                    {
                        supplied(spec, options, &widths, stream, engine)?
                    }
                    kind => kind.draw(&widths, node.widths[1], stream, engine)?,
                };
                if let (NodeKind::Esn(spec), Some(1..)) = (&node.spec.kind, options.plasticity) {
                    let rows = encoding
                        .rows(series, false)?
                        .leaving_off(encoding.driver_lead);
                    arrays = adapted(&arrays, spec, node, &graph, &rows)?;
                }
                warnings.extend(warning);
                graph.push(node.spec.clone(), arrays)
            };
            add().map_err(|error| {
                if config.nodes.is_some() {
                    error.in_node(&node.spec.name)
                } else {
                    error
                }
            })?;
            reservoirs += u64::from(node.spec.kind.is_reservoir());
        }
        Ok(Self {
            encoding,
            graph,
            warnings,
        })
    }
}

/// The user's weights, or drawn ones around the user's recurrent matrix.
fn supplied(
    spec: &EsnSpec,
    options: &Config,
    widths: &[usize],
    [seed, index]: [u64; 2],
    engine: &Engine,
) -> Result<(Arrays, Option<Warning>)> {
    let mut weights = match &options.weights {
        Some(weights) => weights.clone(),
        None => {
            EsnSpec {
                spectral_radius: None,
                ..spec.clone()
            }
            .draw(widths[0], widths[1..].iter().sum(), seed, index, engine)?
            .0
        }
    };
    if let Some(topology) = &options.custom_topology {
        weights.recurrent = Arc::new(topology(
            spec.units,
            &mut Stream::new(seed, "weight_hh", index),
        )?);
    }
    let warning = spec
        .spectral_radius
        .map(|target| weights.rescale(target, engine))
        .transpose()?;
    Ok((weights.into(), warning.flatten()))
}

/// The weights after intrinsic plasticity on what the `graph` so far gives this node.
fn adapted(
    arrays: &Arrays,
    spec: &EsnSpec,
    node: &Wired,
    graph: &Graph,
    rows: &Rows<'_>,
) -> Result<Arrays> {
    if graph.follows(&node.spec.inputs, |kind| {
        matches!(kind, NodeKind::Readout | NodeKind::Delay { .. })
    }) {
        return Err(Error::Inapplicable {
            option: "plasticity",
            reason: "after a readout or a delay".into(),
        });
    }
    let widths = graph.widths(&node.spec.inputs)?;
    let weights =
        EsnWeights::from_arrays(arrays, spec.units, [widths[0], widths[1..].iter().sum()])?;
    let mut plasticity = Plasticity::new(
        weights,
        &spec.leak_rate,
        &node.options.parameters,
        graph.engine(),
    )?;
    let mut inputs = Runner::new(graph.cell_for(&node.spec.inputs)?, 1);
    let passes = node.options.plasticity.unwrap_or(0);
    let mut pass = graph
        .engine()
        .pass(passes.saturating_mul(rows.lengths().iter().sum()));
    for _ in 0..passes {
        for (series, length) in rows.lengths().into_iter().enumerate() {
            inputs.reset(0);
            plasticity.restart();
            for row in 0..length {
                rows.write(Place { series, row }, inputs.input_and_output().0, 1);
                pass.step()?;
                inputs.advance(Team::alone());
                plasticity.step(inputs.output())?;
            }
        }
    }
    Ok(plasticity.finish().map_err(Error::from_run)?.into())
}
