//! How wide a band is, in multiples of the deviation that smoothing expects.

/// The lead times are calibrated in groups that double in length: 1, 2 to 3, 4 to 7 and so on.
pub(crate) fn lead_group(lead: usize) -> usize {
    ((lead + 1).ilog2() as usize).min(Band::GROUPS - 1)
}

#[derive(Clone)]
pub(crate) struct Band {
    /// The usual size of the errors in each group of lead times.
    pub scales: [f64; Self::GROUPS],
    /// The quantiles of the errors' sizes over those scales, at each [`level`](Self::level).
    pub quantiles: [f64; Self::KNOTS],
}

impl Band {
    pub(crate) const GROUPS: usize = 10;
    pub(crate) const KNOTS: usize = 12;
    const KNOT_SPACING: f64 = 0.5;

    /// The knots are evenly spaced quantiles of the size of a logistic variable. Errors are near
    /// enough to that for straight lines between the knots, and beyond them.
    pub(crate) fn logistic_quantile(knot: usize) -> f64 {
        (knot + 1) as f64 * Self::KNOT_SPACING
    }

    /// The share of the errors that a knot's quantile holds.
    pub(crate) fn level(knot: usize) -> f64 {
        (Self::logistic_quantile(knot) / 2.0).tanh()
    }

    pub(super) fn half_width(&self, lead: usize, level: f64) -> f64 {
        let knots = 2.0 * level.atanh() / Self::KNOT_SPACING;
        let below = knots as usize;
        let quantile = if below >= Self::KNOTS {
            self.quantiles[Self::KNOTS - 1] * knots / Self::KNOTS as f64
        } else {
            let low = below.checked_sub(1).map_or(0.0, |own| self.quantiles[own]);
            low + knots.fract() * (self.quantiles[below] - low)
        };
        quantile * self.scales[lead_group(lead)]
    }
}
