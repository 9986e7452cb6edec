//! Gives each node of a plan its first weights.

use std::sync::Arc;

use resdag_core::cell::{CellSpec, DrawnArrays, EsnSpec, EsnWeights, InputWidths, Plasticity};
use resdag_core::random::WeightSeed;
use resdag_core::sweep::{Feed, Place};
use resdag_core::{Arrays, Engine, Runner, Team, Warning};

use super::{Graph, embedding, readout};
use crate::base::{Error, Result, Series};
use crate::data::{Encoding, Rows};
use crate::plan::{
    GraphPlan, NodeKind, NodePlan, PlasticityPlan, Precision, WeightPlan, WeightSource,
    check_weights_fit,
};

impl Graph {
    /// The plan's graph with the readouts to fit at zero, and what its user should know. Plasticity and a
    /// bank's thresholds come from `series`.
    pub(crate) fn draw(
        plan: &GraphPlan,
        precision: Precision,
        encoding: &Encoding,
        series: &[Series],
        engine: &Engine,
    ) -> Result<(Self, Vec<Warning>)> {
        check_weights_fit(std::slice::from_ref(plan), engine)?;
        let mut graph = Self::new(encoding.widths(), precision, engine);
        let mut warnings = Vec::new();
        for node in &plan.nodes {
            let named = |error: Error| {
                if plan.has_named_nodes {
                    error.in_node(&node.spec.name)
                } else {
                    error
                }
            };
            warnings.extend(graph.push_drawn(node, encoding, series).map_err(named)?);
        }
        Ok((graph, warnings))
    }

    fn push_drawn(
        &mut self,
        node: &NodePlan,
        encoding: &Encoding,
        series: &[Series],
    ) -> Result<Option<Warning>> {
        let mut spec = node.spec.clone();
        let (arrays, warning) = match &mut spec.kind {
            NodeKind::Cell(cell) => self.draw_cell(node, cell, encoding, series)?,
            NodeKind::Bank(bank) => {
                let seed = node.weights.as_ref().map_or(0, |weights| weights.seed);
                let sequences = &encoding.trimmed(series)?;
                bank.draw(
                    sequences,
                    series.len(),
                    node.input_width,
                    seed,
                    &self.engine,
                )?
            }
            NodeKind::Readout(plan) => match plan.supplied.take() {
                Some(arrays) => (arrays, None),
                None => (readout::zeros(node.input_width, plan.columns.len())?, None),
            },
            NodeKind::Physics(physics) => {
                physics.scaler = encoding.input_scaler().to_vec();
                DrawnArrays::default()
            }
            _ => DrawnArrays::default(),
        };
        self.push(spec, arrays)?;
        Ok(warning)
    }

    fn draw_cell(
        &self,
        node: &NodePlan,
        cell: &CellSpec,
        encoding: &Encoding,
        series: &[Series],
    ) -> Result<DrawnArrays> {
        let Some(plan) = &node.weights else {
            return Ok(DrawnArrays::default());
        };
        let widths = NodeKind::reservoir_inputs(&self.widths(&node.spec.inputs)?);
        // Reservoirs count their streams among themselves, so that other nodes change no weights.
        let reservoirs_before = self
            .nodes
            .iter()
            .filter(|node| node.spec.kind.is_reservoir())
            .count();
        let seed = WeightSeed {
            seed: plan.seed,
            reservoir: reservoirs_before as u64,
        };
        let Some(esn) = cell.as_esn() else {
            let (arrays, warning) = cell.draw(widths, seed, &self.engine)?;
            return Ok((scaled_by_column(arrays, plan, widths)?, warning));
        };

        let (mut weights, warning) = esn_weights(esn, &plan.source, widths, seed, &self.engine)?;
        if let Some(taps) = plan.embedding {
            let rows = encoding.steppable_rows(series)?;
            weights.feedback = embedding::on_differences(&weights.feedback, taps, &rows)?.into();
        }
        let mut arrays = scaled_by_column(weights.into(), plan, widths)?;
        if let Some(plasticity) = &plan.plasticity {
            let checked = EsnWeights::from_arrays(&arrays, esn.units, widths)?;
            let rows = encoding.steppable_rows(series)?;
            arrays = self
                .adapt(checked, esn, plasticity, &node.spec.inputs, &rows)?
                .into();
        }
        Ok((arrays, warning))
    }

    /// The weights after intrinsic plasticity on what the nodes named in `inputs` give for these
    /// rows.
    fn adapt(
        &self,
        weights: EsnWeights,
        esn: &EsnSpec,
        plan: &PlasticityPlan,
        inputs: &[String],
        rows: &Rows<'_>,
    ) -> Result<EsnWeights> {
        if self.follows(inputs, |kind| kind.is_readout() || kind.delayed().is_some()) {
            return Err(Error::inapplicable(
                "plasticity",
                "after a readout or a delay",
            ));
        }
        let mut plasticity =
            Plasticity::new(weights, &esn.leak_rate, &plan.parameters, &self.engine)?;
        let mut inputs = Runner::new(self.cell_for(inputs)?, 1);
        let steps = plan.passes.saturating_mul(rows.lengths().iter().sum());
        let mut progress = self.engine.pass(steps);
        for _ in 0..plan.passes {
            for (series, length) in rows.lengths().into_iter().enumerate() {
                inputs.reset(0);
                plasticity.restart();
                for row in 0..length {
                    rows.write(Place { series, row }, inputs.input_and_output().0, 1);
                    progress.step()?;
                    inputs.advance(Team::alone());
                    plasticity.step(inputs.output())?;
                }
            }
        }
        plasticity.finish().map_err(Error::from_run)
    }
}

/// The arrays of a cell made of units, with the plan's factor on the weights of each input.
fn scaled_by_column(mut arrays: Arrays, plan: &WeightPlan, widths: InputWidths) -> Result<Arrays> {
    let Some(gains) = &plan.column_scaling else {
        return Ok(arrays);
    };
    let gains = &match gains[..] {
        [shared] => vec![shared; widths.total()],
        _ => gains.clone(),
    };
    let what = "values of column_scaling, one for each input";
    resdag_core::Error::check_size(what, widths.total(), gains.len())?;
    resdag_core::Error::check_finite("column_scaling", gains)?;
    let (of_feedback, of_drivers) = gains.split_at(widths.feedback);
    for (name, gains) in [
        ("weight_feedback", of_feedback),
        ("weight_input", of_drivers),
    ] {
        if let Ok(matrix) = arrays.matrix(name) {
            let scaled = matrix.with_column_gains(gains)?;
            arrays = arrays.with(name, scaled);
        }
    }
    Ok(arrays)
}

fn esn_weights(
    esn: &EsnSpec,
    source: &WeightSource,
    widths: InputWidths,
    seed: WeightSeed,
    engine: &Engine,
) -> Result<(EsnWeights, Option<Warning>)> {
    let draw = |esn: &EsnSpec| {
        esn.draw(
            widths.feedback,
            widths.driver,
            seed.seed,
            seed.reservoir,
            engine,
        )
    };
    let unscaled = || {
        let spec = EsnSpec {
            spectral_radius: None,
            ..esn.clone()
        };
        draw(&spec).map(|(weights, _)| weights)
    };
    let mut weights = match source {
        WeightSource::Drawn => return Ok(draw(esn)?),
        WeightSource::Supplied(weights) => weights.clone(),
        WeightSource::Partial(own) if own.recurrent.is_none() => {
            let (drawn, warning) = draw(esn)?;
            return Ok((own.over(drawn), warning));
        }
        WeightSource::Partial(own) => own.over(unscaled()?),
        WeightSource::CustomTopology(topology) => {
            let others = unscaled()?;
            let recurrent = Arc::new(topology(esn.units, &mut seed.stream("weight_hh"))?);
            EsnWeights {
                recurrent,
                ..others
            }
        }
    };
    let warning = match esn.spectral_radius {
        Some(target) => weights.rescale(target, engine)?,
        None => None,
    };
    Ok((weights, warning))
}
