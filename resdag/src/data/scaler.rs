//! Brings columns to a common scale.

use crate::base::Result;

resdag_core::choice! {
    /// How each column is brought to a common scale before the model sees it. Outputs return in the
    /// data's units.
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
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scaling {
    pub offset: f64,
    pub scale: f64,
}

/// The least and the most of some values, NaN aside.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Span {
    pub low: f64,
    pub high: f64,
}

impl Span {
    pub(crate) const EMPTY: Self = Self {
        low: f64::INFINITY,
        high: f64::NEG_INFINITY,
    };

    #[inline]
    pub(crate) fn with(self, value: f64) -> Self {
        self.joined(Self {
            low: value,
            high: value,
        })
    }

    #[inline]
    pub(super) fn joined(self, other: Self) -> Self {
        Self {
            low: if other.low < self.low {
                other.low
            } else {
                self.low
            },
            high: if other.high > self.high {
                other.high
            } else {
                self.high
            },
        }
    }

    pub(crate) fn is_empty(self) -> bool {
        self.low > self.high
    }

    /// Half the span's length, unless the values are all alike.
    fn radius(self) -> Option<f64> {
        Some(self.high / 2.0 - self.low / 2.0).filter(|radius| radius.is_normal())
    }

    /// The scaling that maps the span onto −1 to 1.
    pub(super) fn scaling(self) -> Scaling {
        Scaling {
            offset: if self.is_empty() {
                0.0
            } else {
                self.low.midpoint(self.high)
            },
            scale: self.radius().unwrap_or(1.0),
        }
    }
}

/// Sums over values that were first mapped onto −1 to 1, where squares neither overflow nor cancel.
#[derive(Clone, Copy)]
pub(super) struct Moments {
    pub count: f64,
    pub sum: f64,
    pub squares: f64,
}

impl Moments {
    pub(super) const EMPTY: Self = Self {
        count: 0.0,
        sum: 0.0,
        squares: 0.0,
    };

    #[inline]
    pub(super) fn with(self, value: f64) -> Self {
        if value.is_nan() {
            return self;
        }
        Self {
            count: self.count + 1.0,
            sum: self.sum + value,
            squares: self.squares + value * value,
        }
    }

    /// The standard scaling of the values, which had this span before they were mapped.
    pub(super) fn scaling(self, span: Span) -> Scaling {
        let Self {
            count,
            sum,
            squares,
        } = self;
        let onto_unit = span.scaling();
        let variance = (squares - sum * sum / count) / (count - 1.0);
        span.radius().map_or(onto_unit, |radius| Scaling {
            offset: onto_unit.undo(sum / count),
            scale: radius * variance.sqrt(),
        })
    }
}

impl Scaling {
    pub(crate) const IDENTITY: Self = Self {
        offset: 0.0,
        scale: 1.0,
    };

    /// The scaling of these values, which must be finite or NaN.
    pub(crate) fn fit(kind: ScalerKind, values: impl Iterator<Item = f64> + Clone) -> Self {
        let span = values.clone().fold(Span::EMPTY, Span::with);
        let onto_unit = span.scaling();
        match kind {
            ScalerKind::None => Self::IDENTITY,
            ScalerKind::Minmax => onto_unit,
            ScalerKind::Standard => {
                let mapped = values.map(|value| onto_unit.apply(value));
                mapped.fold(Moments::EMPTY, Moments::with).scaling(span)
            }
        }
    }

    pub(super) fn apply_to_span(self, span: Span) -> Span {
        Span {
            low: self.apply(span.low),
            high: self.apply(span.high),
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
