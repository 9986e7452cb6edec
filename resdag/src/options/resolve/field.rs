//! Resolves a field: how it is cut into patches, and the graph of a patch.

use resdag_core::TopologyKind;
use resdag_core::cell::CellKind;

use super::graph::{self, GraphContext, GraphUse};
use crate::base::{Error, Result};
use crate::data::Columns;
use crate::options::unread::Unread;
use crate::options::{Config, rounded};
use crate::plan::{Body, Extent, FieldPlan, Learn, PatchLayout};

pub(super) fn resolve(mut options: Unread, whole: GraphContext<'_>) -> Result<(Body, Config)> {
    let layout = take_layout(&mut options, whole.columns.feedback.len())?;
    let readouts = options.readouts().take_or_default();
    if !options.cell().is_given() && !options.given.has_weights() {
        let usual = usual_reservoir(layout.widths().total(), options.density().is_given());
        options.suggest(usual);
    }
    let context = GraphContext {
        usage: GraphUse::Patch,
        columns: &Columns::of_patch(layout.widths()),
        ..whole
    };
    let (patch, config) = graph::resolve(options, context, None)?;
    Ok((
        Body::Field(FieldPlan {
            layout,
            readouts,
            patch,
        }),
        config,
    ))
}

/// A nearly linear reservoir of short memory, as suits a smooth field that is seen whole.
fn usual_reservoir(inputs: usize, has_density: bool) -> Config {
    Config {
        cell: Some(CellKind::Esn),
        units: Some(1_000),
        topology: (!has_density).then_some(TopologyKind::Diagonals),
        spectral_radius: Some(0.1),
        input_scaling: Some(rounded(0.26 / (inputs as f64).sqrt())),
        learn: Some(Learn::Increment),
        training_noise: Some(3e-5),
        ..Config::default()
    }
}

fn take_layout(options: &mut Unread, points: usize) -> Result<PatchLayout> {
    let grid_sides = options.grid().take_or(vec![points]);
    let patch_sides = options.patch().take().unwrap_or_default();
    let extent = |height, width| Extent { height, width };
    let (grid, patch) = match (&grid_sides[..], &patch_sides[..]) {
        (&[length], &[side]) => (extent(1, length), extent(1, side)),
        (&[rows, columns], &[side]) => (extent(rows, columns), extent(side, side)),
        (&[rows, columns], &[height, width]) => (extent(rows, columns), extent(height, width)),
        _ => {
            let found = format!("{patch_sides:?} on a grid of {grid_sides:?}");
            return Err(Error::invalid(
                "patch",
                found,
                "give one or two sizes for each",
            ));
        }
    };
    let layout = PatchLayout {
        grid,
        patch,
        halo: options.halo().take_or(patch.width),
        boundary: options.boundary().take_or_default(),
    };
    layout.validate(points)?;
    Ok(layout)
}
