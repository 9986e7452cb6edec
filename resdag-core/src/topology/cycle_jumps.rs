use super::{DrawContext, Drawn};
use crate::{Error, Result};

pub(super) fn draw(
    context: DrawContext<'_>,
    link_weight: f64,
    jump_weight: f64,
    jump: usize,
) -> Result<Drawn> {
    let units = context.units;
    if 2 * jump >= units {
        return Err(Error::invalid(
            "jump",
            jump,
            format!("use less than half of the {units} units"),
        ));
    }
    let cycle = (0..units).map(|from| (from, (from + 1) % units, link_weight));
    // The last jump closes on unit 0 only if it lands there.
    let ends = (jump..=units)
        .step_by(jump)
        .map(|end| (end - jump, end % units));
    let jumps =
        ends.flat_map(|(start, end)| [(start, end, jump_weight), (end, start, jump_weight)]);
    let radius = (link_weight > 0.0).then(|| radius(units, link_weight, jump_weight, jump));
    Ok(Drawn {
        weights: context.linking(cycle.chain(jumps))?,
        radius,
    })
}

/// The eigenvalues of a long cycle crowd too closely to be measured. But with no negative weight, λ
/// is above the radius exactly if elimination on λ − W has only positive pivots, and the units
/// between the jumps drop out of that.
fn radius(units: usize, link_weight: f64, jump_weight: f64, jump: usize) -> f64 {
    let is_above = |lambda: f64| {
        let path = |links: usize| link_weight * libm::pow(link_weight / lambda, (links - 1) as f64);
        let forwards = jump_weight + path(jump);
        if units.is_multiple_of(jump) {
            return lambda > forwards + jump_weight;
        }
        // Each end of a jump is `next` times the next end plus `last` times the last one.
        let mut next = jump_weight / lambda;
        let mut last = path(units % jump) / lambda;
        for _ in 1..units / jump {
            let pivot = lambda - forwards * next;
            if pivot <= 0.0 {
                return false;
            }
            (next, last) = (jump_weight / pivot, forwards * last / pivot);
        }
        lambda > forwards * (next + last)
    };
    let halve = |(low, high): (f64, f64), _| {
        if is_above(low.midpoint(high)) {
            (low, low.midpoint(high))
        } else {
            (low.midpoint(high), high)
        }
    };
    (0..60)
        .fold((link_weight, link_weight + 2.0 * jump_weight), halve)
        .1
}
