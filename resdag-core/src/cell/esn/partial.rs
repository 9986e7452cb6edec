//! Some of an echo state network's weights, to use in place of drawn ones.

use std::sync::Arc;

use super::EsnWeights;
use crate::Weights;

/// Any of the arrays of [`EsnWeights`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PartialWeights {
    /// `weight_hh`: units × units.
    pub recurrent: Option<Arc<Weights>>,
    /// `weight_feedback`: units × feedback width.
    pub feedback: Option<Arc<Weights>>,
    /// `weight_input`: units × driver width.
    pub driver: Option<Arc<Weights>>,
    /// `bias_h`: one value for each unit.
    pub bias: Option<Vec<f64>>,
}

impl PartialWeights {
    /// The size of the reservoir, unless there are no arrays.
    pub fn units(&self) -> Option<usize> {
        let matrices = [&self.recurrent, &self.feedback, &self.driver];
        let rows = matrices
            .into_iter()
            .flatten()
            .map(|matrix| matrix.rows())
            .next();
        rows.or(self.bias.as_ref().map(Vec::len))
    }

    /// These arrays, and those of `drawn` in place of any that are missing.
    pub fn over(&self, drawn: EsnWeights) -> EsnWeights {
        let own = self.clone();
        EsnWeights {
            recurrent: own.recurrent.unwrap_or(drawn.recurrent),
            feedback: own.feedback.unwrap_or(drawn.feedback),
            driver: own.driver.or(drawn.driver),
            bias: own.bias.unwrap_or(drawn.bias),
        }
    }

    /// The whole weights, if both the recurrent and the feedback matrix are here. A bias that is
    /// missing is then zero.
    pub fn as_whole(&self) -> Option<EsnWeights> {
        let recurrent = self.recurrent.clone()?;
        Some(EsnWeights {
            feedback: self.feedback.clone()?,
            driver: self.driver.clone(),
            bias: self
                .bias
                .clone()
                .unwrap_or_else(|| vec![0.0; recurrent.rows()]),
            recurrent,
        })
    }
}
