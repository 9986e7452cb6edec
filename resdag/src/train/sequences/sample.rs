//! Which sequences stand for all of them, where using all would cost too much.

use resdag_core::random::Stream;

use crate::data::SequenceTargets;

/// Leaving one out needs others of its class, so a sample takes about this many of each, even if it
/// must then leave out whole classes.
const WANTED_OF_A_CLASS: usize = 8;

/// The sequences of each class, with both in random order. Numbers as targets are one class.
fn shuffled_classes(targets: SequenceTargets<'_>) -> Vec<Vec<usize>> {
    let mut classes = match targets {
        SequenceTargets::Values(values) => vec![Vec::from_iter(0..values.len())],
        SequenceTargets::Classes(labels, _) => labels.members(),
    };
    let mut stream = Stream::new(0, "compared", 0);
    for members in &mut classes {
        stream.shuffle(members);
    }
    stream.shuffle(&mut classes);
    classes
}

/// The first of every class, then the second of every class, and so on.
fn in_turns(classes: &[Vec<usize>]) -> impl Iterator<Item = usize> {
    let largest = classes.iter().map(Vec::len).max().unwrap_or(0);
    (0..largest).flat_map(move |turn| classes.iter().filter_map(move |own| own.get(turn).copied()))
}

/// Up to `most` sequences on which to compare readouts. Rare classes get as many as common ones.
pub(super) fn for_comparing(targets: SequenceTargets<'_>, most: usize) -> Vec<usize> {
    let classes = shuffled_classes(targets);
    let rounds = classes.chunks(most / WANTED_OF_A_CLASS);
    rounds.flat_map(in_turns).take(most).collect()
}

/// Up to `most` sequences from all classes, in order, and at most one in `spacing` of any.
pub(super) fn for_testing(targets: SequenceTargets<'_>, most: usize, spacing: usize) -> Vec<usize> {
    let mut classes = shuffled_classes(targets);
    // A class of one could never be recognised without that one.
    classes.retain(|members| members.len() > 1);
    for members in &mut classes {
        members.truncate(members.len().div_ceil(spacing));
    }
    let mut chosen = Vec::from_iter(in_turns(&classes).take(most));
    chosen.sort_unstable();
    chosen
}
