//! Ridge regression on streamed rows: minimise `‖X·W + c − Y‖² + α‖W‖²`, with the intercept `c`
//! unpenalised.

mod accumulator;
mod block;
mod centre;
mod cholesky;
mod dual;
mod online;
mod qr;
mod sparse;
mod spectrum;

pub use accumulator::Accumulator;
pub use block::Intake;
pub use dual::{DualSolution, RowProducts};
use nalgebra::{DMatrix, DVector};
pub use online::OnlineReadout;
use serde::{Deserialize, Serialize};
pub use sparse::{MOST_TERMS, sparse_readout};
pub use spectrum::Spectrum;

/// How rows are summarised and the summary is solved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
pub enum Solver {
    /// The normal equations. They are the fastest, but square the condition number, so a solve that
    /// rounding would spoil fails with [`IllConditioned`](crate::Error::IllConditioned).
    Cholesky,
    /// A QR factorisation updated block by block. It takes any α, and gives the minimum-norm
    /// solution at 0.
    #[strum(to_string = "QR")]
    Qr,
}

impl Solver {
    /// The least α at which the normal equations are worth trying.
    pub const LEAST_CHOLESKY_ALPHA: f64 = 1e-10;

    /// The α from which the normal equations can be trusted whatever the features are, if none has
    /// a larger sum of squares than this.
    pub fn safe_cholesky_alpha(features: usize, squares: f64) -> f64 {
        cholesky::rounding(features) * squares / cholesky::WORST_ERROR
    }

    /// The solver to try first for a penalty.
    pub fn for_alpha(alpha: f64) -> Self {
        if alpha >= Self::LEAST_CHOLESKY_ALPHA {
            Self::Cholesky
        } else {
            Self::Qr
        }
    }
}

/// A fitted linear map, `y = coefficientsᵀ · x + intercept`.
#[derive(Clone, Debug, PartialEq)]
pub struct Readout {
    /// Features × outputs.
    pub coefficients: DMatrix<f64>,
    /// One value for each output.
    pub intercept: DVector<f64>,
}
