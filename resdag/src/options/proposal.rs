//! A model that automatic fitting proposes, before the user's options are laid over it.

use resdag_core::TopologyKind;
use resdag_core::cell::CellKind;

use super::{BaselineKind, Config, Learning};
use crate::data::ScalerKind;
use crate::plan::{Boundary, Learn, Readouts, Ridge};

/// A value to three digits, so that a chosen model's options read well.
pub(crate) fn rounded(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}

/// What a family says about a model. Where a field is `None`, the family has no opinion, and the
/// default holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Proposal {
    pub cell: ProposedCell,
    pub learn: Option<Learn>,
    pub washout: Option<usize>,
    pub scaler: Option<ScalerKind>,
    pub driver_lead: Option<usize>,
    pub learning: Option<Learning>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ProposedCell {
    Baseline(BaselineKind),
    /// An NG-RC with every degree up to `degree`.
    Taps {
        delays: usize,
        stride: usize,
        degree: usize,
    },
    /// An ESN on diagonals.
    Units(ProposedUnits),
    /// The usual reservoir of a field, on patches of this length.
    Patches {
        length: usize,
        boundary: Boundary,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct ProposedUnits {
    pub units: usize,
    pub spectral_radius: f64,
    pub leak_rate: f64,
    pub input_scaling: f64,
    pub bias_scaling: Option<f64>,
    pub embedding: Option<usize>,
}

impl Proposal {
    pub(crate) fn of(cell: ProposedCell) -> Self {
        Self {
            cell,
            learn: None,
            washout: None,
            scaler: None,
            driver_lead: None,
            learning: None,
        }
    }

    pub(crate) fn learning(self, learn: Learn) -> Self {
        Self {
            learn: Some(learn),
            ..self
        }
    }

    /// The options of a plain linear model of the last rows.
    pub(crate) fn autoregression(delays: usize) -> Config {
        let taps = Self::of(ProposedCell::Taps {
            delays,
            stride: 1,
            degree: 1,
        });
        Config {
            ridge: Some(Ridge::Fixed(1e-6)),
            ..taps.to_config()
        }
    }

    pub(super) fn to_config(self) -> Config {
        let Self {
            cell,
            learn,
            washout,
            scaler,
            driver_lead,
            learning,
        } = self;
        let common = Config {
            learn,
            washout,
            scaler,
            driver_lead,
            learning,
            ..Config::default()
        };
        match cell {
            ProposedCell::Baseline(kind) => Config {
                baseline: Some(kind),
                ..common
            },
            ProposedCell::Taps {
                delays,
                stride,
                degree,
            } => Config {
                cell: Some(CellKind::Ngrc),
                delays: Some(delays),
                stride: Some(stride),
                degree: Some(degree),
                cumulative: Some(true),
                no_constant: Some(true),
                ..common
            },
            ProposedCell::Patches { length, boundary } => Config {
                patch: Some(vec![length]),
                boundary: Some(boundary),
                // The patches at an edge are unlike the rest.
                readouts: (boundary == Boundary::Bounded).then_some(Readouts::PerPatch),
                ..common
            },
            ProposedCell::Units(units) => Config {
                cell: Some(CellKind::Esn),
                topology: Some(TopologyKind::Diagonals),
                units: Some(units.units),
                spectral_radius: Some(units.spectral_radius),
                leak_rate: Some(units.leak_rate.into()),
                input_scaling: Some(units.input_scaling),
                bias_scaling: units.bias_scaling,
                embedding: units.embedding,
                ..common
            },
        }
    }
}
