use serde::{Deserialize, Serialize};

use crate::Result;

resdag_core::choice! {
    /// How each column is brought to a common scale before the model sees it. Outputs return in the data's units.
    pub enum ScalerKind {
        /// To mean 0 and sample standard deviation 1.
        #[default]
        Standard,
        /// Onto −1 to 1.
        Minmax,
        /// Not at all.
        None,
    }
}

/// The map `(x − offset) / scale` of one column. A constant column has scale 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Scaling {
    pub offset: f64,
    pub scale: f64,
}

impl Scaling {
    const IDENTITY: Self = Self { offset: 0.0, scale: 1.0 };

    /// `values` must be finite.
    pub(crate) fn fit(kind: ScalerKind, values: impl Iterator<Item = f64> + Clone) -> Self {
        if kind == ScalerKind::None {
            return Self::IDENTITY;
        }
        let widen = |(low, high): (f64, f64), x: f64| (if x < low { x } else { low }, if x > high { x } else { high });
        let (low, high) = values.clone().fold((f64::INFINITY, f64::NEG_INFINITY), widen);
        let range = Self { offset: low.midpoint(high), scale: high / 2.0 - low / 2.0 };
        if !range.scale.is_normal() {
            return Self { offset: if low <= high { range.offset } else { 0.0 }, scale: 1.0 };
        }
        if kind == ScalerKind::Minmax {
            return range;
        }
        // Summed on −1 to 1, where squares neither overflow nor cancel.
        let add = |(count, sum, squares): (f64, f64, f64), x: f64| (count + 1.0, sum + x, squares + x * x);
        let (count, sum, squares) = values.map(|x| range.apply(x)).fold((0.0, 0.0, 0.0), add);
        let variance = (squares - sum * sum / count) / (count - 1.0);
        Self { offset: range.undo(sum / count), scale: range.scale * variance.sqrt() }
    }

    pub(crate) fn validate(self) -> Result<()> {
        Ok(resdag_core::Error::check_finite("the scaler", &[self.offset, self.scale, 1.0 / self.scale])?)
    }

    #[inline]
    pub(crate) fn apply(self, value: f64) -> f64 {
        (value - self.offset) / self.scale
    }

    #[inline]
    pub(crate) fn undo(self, value: f64) -> f64 {
        value * self.scale + self.offset
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scalings_match_their_definitions_at_any_magnitude() {
        for size in [1e-200, 1.0, 1e200] {
            let values = [1.0, 2.0, 6.0].map(|value| value * size);
            let standard = Scaling::fit(ScalerKind::Standard, values.into_iter());
            assert!(
                (standard.offset / size - 3.0).abs() < 1e-14 && (standard.scale / size - 7f64.sqrt()).abs() < 1e-14
            );
            let minmax = Scaling::fit(ScalerKind::Minmax, values.into_iter());
            assert!((minmax.apply(values[0]) + 1.0).abs() < 1e-15 && (minmax.apply(values[2]) - 1.0).abs() < 1e-15);
            assert_eq!(Scaling::fit(ScalerKind::None, values.into_iter()), Scaling::IDENTITY);
        }
    }

    #[test]
    fn a_constant_column_becomes_exactly_zero() {
        assert_eq!(Scaling::fit(ScalerKind::Standard, [0.1; 7].into_iter()), Scaling { offset: 0.1, scale: 1.0 });
    }
}
