//! Strongly connected components, by Tarjan's algorithm without recursion.

use crate::{Pattern, Result, Weights};

const UNSEEN: usize = usize::MAX;
const FINISHED: usize = usize::MAX - 1;

/// Calls `visit` with each diagonal block that has a link.
pub(super) fn for_each_block(
    weights: &Weights,
    mut visit: impl FnMut(&Weights) -> Result<()>,
) -> Result<()> {
    let units = weights.rows();
    if units > 0 && weights.non_zeros() == units * units {
        return visit(weights);
    }
    let mut position = vec![UNSEEN; units];
    for mut members in components(weights) {
        if members.len() == units && units > 1 {
            return visit(weights);
        }
        members.sort_unstable();
        members
            .iter()
            .enumerate()
            .for_each(|(index, &unit)| position[unit] = index);
        let mut pattern = Pattern {
            row_starts: vec![0],
            columns: Vec::new(),
        };
        let mut values = Vec::new();
        for &unit in &members {
            for (column, value) in weights
                .row(unit)
                .filter(|entry| position[entry.0] != UNSEEN)
            {
                pattern.columns.push(position[column] as u32);
                values.push(value);
            }
            pattern.row_starts.push(values.len());
        }
        members.iter().for_each(|&unit| position[unit] = UNSEEN);
        if !values.is_empty() {
            visit(
                &Weights::sparse(members.len(), members.len(), pattern, values)?
                    .scaled(weights.scale())?,
            )?;
        }
    }
    Ok(())
}

fn components(weights: &Weights) -> Vec<Vec<usize>> {
    // A unit's place on the `open` stack, until its component is finished.
    let mut place = vec![UNSEEN; weights.rows()];
    let mut open = Vec::new();
    let mut path = Vec::new();
    let mut found = Vec::new();
    for root in 0..weights.rows() {
        let mut next = (place[root] == UNSEEN).then_some(root);
        loop {
            if let Some(unit) = next {
                place[unit] = open.len();
                path.push((unit, open.len(), weights.row(unit)));
                open.push(unit);
            }
            let Some((unit, lowest, links)) = path.last_mut() else {
                break;
            };
            next = links.map(|link| link.0).find(|&other| {
                *lowest = place[other].min(*lowest);
                place[other] == UNSEEN
            });
            if next.is_none() {
                let unit = *unit;
                let lowest = *lowest;
                path.pop();
                if lowest == place[unit] {
                    let members = open.split_off(lowest);
                    members.iter().for_each(|&member| place[member] = FINISHED);
                    found.push(members);
                } else if let Some(parent) = path.last_mut() {
                    parent.1 = parent.1.min(lowest);
                }
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;

    #[test]
    fn units_share_a_component_exactly_when_each_reaches_the_other() {
        const UNITS: usize = 24;
        for seed in 0..200 {
            let mut stream = Stream::new(seed, "test", 0);
            let links = (0..12 + seed / 3).map(|_| (stream.below(UNITS), stream.below(UNITS), 1.0));
            let weights = Weights::from_triplets(UNITS, UNITS, links).unwrap();
            let links =
                weights.to_matrix::<f64>().abs() + nalgebra::DMatrix::identity(UNITS, UNITS);
            let reach = links.pow(UNITS as u32);
            let found = components(&weights);
            assert_eq!(found.iter().map(Vec::len).sum::<usize>(), UNITS);
            for (a, b) in (0..UNITS).flat_map(|a| (0..UNITS).map(move |b| (a, b))) {
                let together = found
                    .iter()
                    .any(|members| members.contains(&a) && members.contains(&b));
                assert_eq!(together, reach[(a, b)] > 0.0 && reach[(b, a)] > 0.0);
            }
        }
    }
}
