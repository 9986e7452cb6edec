//! Reservoirs on patches, where the columns are the points of a line.

use super::{Contest, Family};
use crate::base::{Result, Series};
use crate::data::{ScalerKind, Scaling};
use crate::options::{Proposal, ProposedCell};
use crate::plan::Boundary;
use crate::score::metrics::root_mean_square;

const LEAST_POINTS: usize = 16;
/// The lengths of a patch, best first. The first that divides the line is taken.
const LENGTHS: [usize; 9] = [8, 7, 6, 5, 4, 9, 10, 3, 2];
/// Neighbours vary alike within this factor. The ends meet if they differ by no more than it times
/// what neighbours do.
const ALIKE: f64 = 2.0;

/// On average, a point must be this correlated with the one at some distance up to this.
const LEAST_CORRELATION: f64 = 0.05;
const NEAR: usize = 3;

pub(super) struct Fields;

/// Whether points say anything of those near them, as they do in a field.
fn are_related(points: &Series) -> bool {
    let standardised = |column| {
        let scaling = Scaling::fit(ScalerKind::Standard, points.column(column));
        Vec::from_iter(points.column(column).map(|value| scaling.apply(value)))
    };
    let columns = Vec::from_iter((0..points.width()).map(standardised));
    (1..=NEAR).any(|distance| {
        let pairs = columns.iter().zip(&columns[distance..]);
        let products = pairs.flat_map(|(a, b)| a.iter().zip(b).map(|(a, b)| a * b));
        let count = (columns.len() - distance) * points.len();
        products.sum::<f64>().abs() >= LEAST_CORRELATION * count as f64
    })
}

/// What lies beyond the ends, if each column is like its neighbour.
fn boundary_of(points: &Series) -> Option<Boundary> {
    let spread = |column| Scaling::fit(ScalerKind::Standard, points.column(column)).scale;
    let spreads = Vec::from_iter((0..points.width()).map(spread));
    if spreads
        .array_windows()
        .any(|[a, b]| a.max(*b) > ALIKE * a.min(*b))
    {
        return None;
    }
    let gap = |a, b| root_mean_square(points.column(a).zip(points.column(b)).map(|(a, b)| a - b));
    let last = points.width() - 1;
    Some(
        match gap(0, last) <= ALIKE * gap(0, 1).max(gap(last - 1, last)) {
            true => Boundary::Periodic,
            false => Boundary::Bounded,
        },
    )
}

impl Family for Fields {
    fn refine(&self, contest: &mut Contest<'_>) -> Result<()> {
        let columns = &contest.constraints.data.columns;
        let points = columns.feedback.len();
        let length = LENGTHS.into_iter().find(|&own| points.is_multiple_of(own));
        let Some(length) = length.filter(|_| points >= LEAST_POINTS && contest.may_follow_a_law())
        else {
            return Ok(());
        };
        let points = columns.feedback_of(&contest.series[0])?;
        let Some(boundary) = boundary_of(&points).filter(|_| are_related(&points)) else {
            return Ok(());
        };
        contest.try_proposals([Proposal::of(ProposedCell::Patches { length, boundary })])
    }
}
