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

/// The least and the most of some values, NaN aside.
#[derive(Clone, Copy)]
pub(crate) struct Range(pub [f64; 2]);

impl Range {
    pub(crate) const EMPTY: Self = Self([f64::INFINITY, f64::NEG_INFINITY]);

    #[inline]
    pub(crate) fn with(self, value: f64) -> Self {
        self.merged(Self([value; 2]))
    }

    #[inline]
    pub(crate) fn merged(self, Self([other_low, other_high]): Self) -> Self {
        let [low, high] = self.0;
        Self([
            if other_low < low { other_low } else { low },
            if other_high > high { other_high } else { high },
        ])
    }

    fn half(self) -> Option<f64> {
        Some(self.0[1] / 2.0 - self.0[0] / 2.0).filter(|half| half.is_normal())
    }

    /// Onto −1 to 1.
    pub(crate) fn scaling(self) -> Scaling {
        let [low, high] = self.0;
        Scaling {
            offset: if low <= high { low.midpoint(high) } else { 0.0 },
            scale: self.half().unwrap_or(1.0),
        }
    }
}

/// The count, the sum and the sum of squares of values on −1 to 1, where squares neither overflow nor cancel.
pub(crate) struct Moments(pub [f64; 3]);

impl Moments {
    #[inline]
    pub(crate) fn with(self, value: f64) -> Self {
        let [count, sum, squares] = self.0;
        if value.is_nan() {
            self
        } else {
            Self([count + 1.0, sum + value, squares + value * value])
        }
    }

    /// The standard scaling of values that had this range.
    pub(crate) fn scaling(self, range: Range) -> Scaling {
        let ([count, sum, squares], onto) = (self.0, range.scaling());
        let variance = (squares - sum * sum / count) / (count - 1.0);
        range.half().map_or(onto, |half| Scaling {
            offset: onto.undo(sum / count),
            scale: half * variance.sqrt(),
        })
    }
}

impl Scaling {
    pub(crate) const IDENTITY: Self = Self {
        offset: 0.0,
        scale: 1.0,
    };

    /// `values` must be finite or NaN.
    pub(crate) fn fit(kind: ScalerKind, values: impl Iterator<Item = f64> + Clone) -> Self {
        let range = values.clone().fold(Range::EMPTY, Range::with);
        let onto = range.scaling();
        match kind {
            ScalerKind::None => Self::IDENTITY,
            ScalerKind::Minmax => onto,
            ScalerKind::Standard => values
                .map(|value| onto.apply(value))
                .fold(Moments([0.0; 3]), Moments::with)
                .scaling(range),
        }
    }

    pub(crate) fn validate(self) -> Result<()> {
        Ok(resdag_core::Error::check_finite(
            "the scaler",
            &[self.offset, self.scale, 1.0 / self.scale],
        )?)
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
                (standard.offset / size - 3.0).abs() < 1e-14
                    && (standard.scale / size - 7f64.sqrt()).abs() < 1e-14
            );
            let minmax = Scaling::fit(ScalerKind::Minmax, values.into_iter());
            assert!(
                (minmax.apply(values[0]) + 1.0).abs() < 1e-15
                    && (minmax.apply(values[2]) - 1.0).abs() < 1e-15
            );
            assert_eq!(
                Scaling::fit(ScalerKind::None, values.into_iter()),
                Scaling::IDENTITY
            );
        }
    }

    #[test]
    fn a_constant_column_becomes_exactly_zero() {
        assert_eq!(
            Scaling::fit(ScalerKind::Standard, [0.1; 7].into_iter()),
            Scaling {
                offset: 0.1,
                scale: 1.0
            }
        );
    }
}
