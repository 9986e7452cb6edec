//! The members' shares: those with the least error in backtests, held near a prior by how little
//! the backtests say.

use resdag_core::nalgebra::{SMatrix, SVector};
use strum::{EnumCount, VariantArray};

use super::{Backtest, Member, Shares};

type Vector = SVector<f64, { Member::COUNT }>;
type Matrix = SMatrix<f64, { Member::COUNT }, { Member::COUNT }>;

/// Backtests have shorter histories than the forecast will, so they count for this share.
const TRUST: f64 = 0.5;
/// However many series there are, they may all have had the same past, and the future may differ.
const MOST_EVIDENCE: f64 = 60.0;
/// A search moves these parts of the way towards a member, or away from it.
const MOVES: [f64; 5] = [1.0, 0.5, 0.2, 0.05, 0.01];
const MOST_SWEEPS: usize = 12;
/// A member with less than this share is not worth computing.
const LEAST_SHARE: f64 = 0.005;
/// A mean error below this many usual steps is rounding.
const ROUNDING: f64 = 1e-12;

/// The shares without any backtest. Smoothing is hard to beat on few rows, so the others must earn
/// theirs.
pub(crate) fn prior() -> Shares {
    let weights = Vector::from_fn(|index, _| match Member::VARIANTS[index] {
        Member::Theta => 1.0,
        Member::Drift => 1.0,
        Member::Damped => 1.0,
        Member::Smoothing => 0.5,
        Member::AdditiveSmoothing => 0.5,
        Member::SeasonalTaps => 0.3,
        Member::Autoregression => 0.1,
        Member::LastSeason => 0.1,
        Member::Mean => 0.02,
        Member::SharedReadout => 0.3,
    });
    (weights / weights.sum()).into()
}

/// The prior for one column or series among several, which is mostly the shares that suit them all.
pub(crate) fn prior_near(common: &Shares) -> Shares {
    Vector::from(*common).lerp(&prior().into(), 0.1).into()
}

/// What the shares minimise.
struct Objective {
    /// For each backtest, the products of the members' errors, times the number of those.
    products: Vec<Matrix>,
    errors: f64,
    evidence: f64,
    prior: Vector,
}

impl Objective {
    fn new(backtests: &[&Backtest], prior: &Shares) -> Self {
        let products_of = |backtest: &&Backtest| {
            let mut products = Matrix::zeros();
            for lead in 0..backtest.leads.len() {
                let errors = Vector::from_fn(|member, _| backtest.errors[member][lead]);
                products.ger(backtest.leads.len() as f64, &errors, &errors, 1.0);
            }
            products
        };
        let evidence = TRUST * backtests.iter().map(|own| own.evidence).sum::<f64>();
        Self {
            products: backtests.iter().map(products_of).collect(),
            errors: backtests.iter().map(|own| own.leads.len() as f64).sum(),
            evidence: 1.0 / (1.0 / evidence + 1.0 / MOST_EVIDENCE),
            prior: (*prior).into(),
        }
    }

    /// The log of the forecasts' mean root-mean-square error, times the evidence, plus the shares'
    /// divergence from the prior. The root keeps one wild series from deciding for all. `squares`
    /// are those of each backtest's errors under these shares.
    fn at(&self, shares: &Vector, squares: impl Iterator<Item = f64>) -> f64 {
        let error = squares.map(|own| own.max(0.0).sqrt()).sum::<f64>() / self.errors.max(1.0);
        let parts = shares.iter().zip(&self.prior).filter(|own| *own.0 > 0.0);
        let divergence: f64 = parts.map(|(own, prior)| own * (own / prior).ln()).sum();
        self.evidence * (error + ROUNDING).ln() + divergence
    }

    /// The shares after the moves of one member's that help, with the others' in proportion.
    fn improved(&self, shares: Vector, member: usize) -> Vector {
        let mut others = shares;
        others[member] = 0.0;
        if others.sum() <= 0.0 {
            return shares;
        }
        others /= others.sum();
        let with_share = |share: f64| {
            let mut moved = others * (1.0 - share);
            moved[member] = share;
            moved
        };
        // Along this line, each backtest's squared error is a quadratic in the share.
        let quadratics = Vec::from_iter(self.products.iter().map(|products| {
            let with_others = products * others;
            [
                with_others.dot(&others),
                with_others[member],
                products[(member, member)],
            ]
        }));
        let value_at = |share: f64| {
            let rest = 1.0 - share;
            let squares = quadratics.iter().map(|[of_others, of_both, of_own]| {
                rest * rest * of_others + 2.0 * rest * share * of_both + share * share * of_own
            });
            self.at(&with_share(share), squares)
        };

        let mut best = shares[member];
        let mut least = value_at(best);
        for part in MOVES {
            for share in [best + part * (1.0 - best), best - part * best] {
                let value = value_at(share);
                if value < least {
                    least = value;
                    best = share;
                }
            }
        }
        with_share(best)
    }
}

pub(crate) fn shares(backtests: &[&Backtest], prior: &Shares) -> Shares {
    let objective = Objective::new(backtests, prior);
    let mut best = objective.prior;
    for _ in 0..MOST_SWEEPS {
        let before = best;
        for member in 0..Member::COUNT {
            best = objective.improved(best, member);
        }
        if (best - before).amax() < LEAST_SHARE {
            break;
        }
    }
    let kept = best.map(|share| if share < LEAST_SHARE { 0.0 } else { share });
    (kept / kept.sum()).into()
}
