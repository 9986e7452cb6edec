//! Fits the readouts of a field's patches.

use resdag_core::nalgebra::{DMatrix, DVector};
use resdag_core::readout::{Accumulator, Readout, Solver};
use resdag_core::sweep::Place;
use resdag_core::{Arrays, Engine};

use super::collect::Problem;
use super::hold_out::HoldOut;
use super::ridge_search::{self, COSTLY_PENALTIES};
use super::single::UNVALIDATED_RIDGE;
use crate::config::{Blueprint, Purpose, refuse};
use crate::encoding::{Encoding, Rows};
use crate::field::{Field, Forecaster, Layout, Readouts};
use crate::graph::{FEEDBACK, Graph, NodeKind, NodeSpec};
use crate::{
    Candidate, CellKind, Config, Error, FitReport, Learn, Model, Reservoir, Result, Ridge, Series,
    TopologyKind, Validation,
};

const NOT_FOR_FIELDS: &[&str] = &[
    "drivers",
    "targets",
    "bounded",
    "pad_history",
    "learning",
    "keep_accumulator",
    "plasticity",
    "equations",
    "physical_model",
    "nodes",
    "ensemble",
    "members",
    "combine",
    "ensemble_feedback",
];

/// Where no cell is named: a nearly linear reservoir of short memory, as suits a smooth field that is seen whole.
fn usual_options(given: &Config, inputs: usize) -> Config {
    Config {
        cell: Some(CellKind::Esn),
        units: Some(1_000),
        topology: given.density.is_none().then_some(TopologyKind::Diagonals),
        spectral_radius: Some(0.1),
        input_scaling: Some(super::auto::rounded(0.26 / (inputs as f64).sqrt())),
        learn: Some(Learn::Increment),
        training_noise: Some(3e-5),
        ..Config::default()
    }
}

struct Unfitted<'a> {
    field: Field,
    config: &'a Config,
    /// A patch's model, with its readout at zero.
    patch: Reservoir,
    /// Of the whole field.
    rows: &'a Rows<'a>,
    washout: usize,
}

impl Unfitted<'_> {
    /// For each penalty, largest first, the readout that the given patches have together.
    fn readouts_of(
        &self,
        patches: std::ops::Range<usize>,
        alphas: &[f64],
        hold_out: Option<&HoldOut>,
        engine: &Engine,
    ) -> Result<Vec<Readout>> {
        let (graph, count) = (self.patch.graph.clone().running_on(engine), patches.len());
        let rows = self.rows.of_patches(
            &self.patch.encoding,
            patches.map(|patch| self.field.layout.columns(patch)),
        );
        let problem = Problem::new(&graph, graph.readouts()[0], rows, self.washout, self.config)?
            .with_noisy_drivers();
        let part_of = |place: Place| {
            hold_out.map_or(0, |hold_out| {
                hold_out.part(Place {
                    series: place.series / count,
                    ..place
                })
            })
        };
        let collect = |solver| Ok(problem.collect(solver, 1, &part_of)?.swap_remove(0));
        if let [alpha] = *alphas {
            return Ok(vec![
                problem
                    .solve(collect(Solver::for_alpha(alpha))?, alpha, collect)?
                    .0,
            ]);
        }
        let solve_each = |solver, alphas| {
            collect(solver)?
                .solve_each(alphas, engine)
                .map_err(Error::from_run)
        };
        let mut readouts = Vec::from_iter(
            solve_each(Solver::Cholesky, alphas)?
                .into_iter()
                .map_while(|trusted| trusted),
        );
        // Many patches' rows put the smallest penalties, often the best, beyond the normal equations.
        if readouts.len() < alphas.len() {
            readouts.extend(
                solve_each(Solver::Qr, &alphas[readouts.len()..])?
                    .into_iter()
                    .flatten(),
            );
        }
        Ok(readouts)
    }

    /// For each penalty, the field's arrays.
    fn arrays(&self, alphas: &[f64], hold_out: Option<&HoldOut>) -> Result<Vec<Arrays>> {
        let (engine, layout) = (self.patch.graph.engine(), &self.field.layout);
        let ranks = engine.ranks();
        let readouts = if self.config.readouts == Some(Readouts::PerPatch) {
            let own = ranks.share_of(ranks.rank(), layout.patches()).collect();
            let own = engine.map(own, |patch, engine| {
                self.readouts_of(patch..patch + 1, alphas, hold_out, engine)
            });
            let own = own.into_iter().collect::<Result<Vec<_>>>()?;
            let stacked = |penalty: usize| {
                let all = |values: fn(&Readout) -> &[f64]| {
                    ranks
                        .gather_values(
                            "readouts",
                            own.iter()
                                .flat_map(|own| values(&own[penalty]))
                                .copied()
                                .collect(),
                        )
                        .map(|parts| parts.concat())
                };
                let (coefficients, intercept) = (
                    all(|own| own.coefficients.as_slice())?,
                    all(|own| own.intercept.as_slice())?,
                );
                let coefficients = DMatrix::from_vec(
                    coefficients.len() / intercept.len(),
                    intercept.len(),
                    coefficients,
                );
                Ok(Readout {
                    coefficients,
                    intercept: DVector::from_vec(intercept),
                })
            };
            (0..alphas.len()).map(stacked).collect::<Result<_>>()?
        } else {
            self.readouts_of(0..layout.patches(), alphas, hold_out, engine)?
        };
        readouts
            .iter()
            .map(|readout| Field::arrays(&self.patch.graph, readout))
            .collect()
    }

    /// Each penalty's error in forecasts of the whole field.
    fn validate(&self, hold_out: &HoldOut) -> Result<Validation> {
        let (graph, mut candidates) = (&self.patch.graph, Vec::new());
        let warm_up = self.washout.max(graph.cell()?.memory().unwrap_or(0));
        for (&ridge, arrays) in COSTLY_PENALTIES
            .iter()
            .zip(self.arrays(&COSTLY_PENALTIES, Some(hold_out))?)
        {
            let (forecaster, mut misses) = (
                Forecaster::new(&self.field, &arrays, graph.precision(), graph.engine())?,
                Vec::new(),
            );
            for &origin in &hold_out.origins {
                let forecast = forecaster.run(
                    self.rows,
                    origin.series,
                    origin.row.saturating_sub(warm_up)..origin.row + 1,
                    hold_out.horizon,
                )?;
                misses.extend(hold_out.misses_of(&forecast, self.rows, origin));
            }
            candidates.push(Candidate {
                ridge,
                error: hold_out.error(&misses),
            });
        }
        Ok(Validation {
            rows: hold_out.rows,
            origins: hold_out.origins.len(),
            horizon: hold_out.horizon,
            candidates,
        })
    }
}

pub(super) fn fit(given: &Config, series: &[Series], engine: &Engine) -> Result<Model> {
    refuse(given, NOT_FOR_FIELDS, "to a field")?;
    let (encoding, mut config) = (
        Encoding::fit_field(given, series, engine.ranks())?,
        given.clone(),
    );
    let layout = Layout::of(&mut config, encoding.input_width())?;
    config.readouts.get_or_insert_default();
    if config.cell.is_none() && config.weights.is_none() {
        config = config.or(usual_options(given, layout.widths().iter().sum()));
    }
    let blueprint = Blueprint::new(&config, Purpose::Field)?;
    let washout = blueprint.washout(series.iter().map(Series::len).min().unwrap_or(0));
    encoding.check_lengths(series, washout)?;
    let rows = encoding.rows(series, true)?.leaving_off(1);
    if rows.has_gaps() {
        return Err(Error::Inapplicable {
            option: "patch",
            reason: "to a field with missing values".into(),
        });
    }

    engine.check_memory(
        "the patches' halos",
        64.0 * series.len() as f64
            * layout.patches() as f64
            * layout.widths().iter().sum::<usize>() as f64,
    )?;
    let of_patch = encoding.of_patch(layout.widths())?;
    let (nodes, features) = (blueprint.wire(&of_patch)?, blueprint.features(&of_patch)?);
    let mut config = Config {
        washout: Some(washout),
        ..blueprint.config
    };
    let stacked = if config.readouts == Some(Readouts::PerPatch) {
        40.0 * features as f64 * layout.points() as f64
    } else {
        0.0
    };
    let bytes =
        2.0 * engine.threads() as f64 * Accumulator::bytes(features, layout.widths()[0]) + stacked;
    engine.check_memory(
        format_args!("fitting readouts on {features} features"),
        bytes,
    )?;
    let patch = Reservoir::build(&config, &nodes, of_patch, &[], engine)?;
    let field = Field {
        layout,
        nodes: nodes.into_iter().map(|node| node.spec).collect(),
    };
    let unfitted = Unfitted {
        field,
        config: &config,
        patch,
        rows: &rows,
        washout,
    };

    let hold_out = match config.ridge {
        Some(Ridge::Fixed(_)) => None,
        _ => HoldOut::new(&rows, [washout; 2], config.horizon, false, engine.ranks())?,
    };
    let validation = hold_out
        .map(|hold_out| unfitted.validate(&hold_out))
        .transpose()?;
    let ridge = match (config.ridge, &validation) {
        (Some(Ridge::Fixed(alpha)), _) => alpha,
        (_, Some(Validation { candidates, .. })) => {
            candidates[ridge_search::best(candidates)].ridge
        }
        _ => UNVALIDATED_RIDGE,
    };
    let arrays = unfitted.arrays(&[ridge], None)?.swap_remove(0);

    let Unfitted { field, patch, .. } = unfitted;
    let (mut graph, places) = (
        Graph::new(encoding.widths(), patch.graph.precision(), engine),
        field.places(),
    );
    graph.push(
        NodeSpec::new(
            "patches",
            vec![FEEDBACK.into()],
            NodeKind::Field(Box::new(field)),
        ),
        arrays,
    )?;
    graph.push(
        NodeSpec::new("field", vec!["patches".into()], NodeKind::Select(places)),
        Arrays::default(),
    )?;
    let report = FitReport {
        series: series.len(),
        rows: series.iter().map(|series| series.len() - 1 - washout).sum(),
        features,
        washout,
        ridge,
        solver: Solver::for_alpha(ridge),
        supplied_weights: config.take_weights(),
        validation,
        selection: None,
        members: Vec::new(),
    };
    Model::new(
        Reservoir {
            encoding,
            graph,
            warnings: patch.warnings,
        },
        config,
        report,
    )
}
