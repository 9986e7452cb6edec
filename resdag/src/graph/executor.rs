//! Runs a graph as one cell, so that fitting, prediction, forecasting and the ESP index share one code path.

use std::ops::Range;
use std::sync::Arc;

use resdag_core::cell::copy_values;
use resdag_core::{Cell, Step};

use super::{Node, NodeKind};
use crate::{Error, Result};

/// The time that a node takes beside its own work, in dense multiply-adds.
const NODE_OVERHEAD: usize = 300;

/// Where a node gets part of its input.
#[derive(Clone, Debug)]
pub(super) enum Source {
    Input(Range<usize>),
    Node(usize),
}

impl Source {
    pub(super) fn width(&self, nodes: &[Node]) -> usize {
        match self {
            Self::Input(columns) => columns.len(),
            Self::Node(index) => nodes[*index].cell.output_width(),
        }
    }
}

/// A source's place at run time. Here and below, positions are for one lane and scale with the lanes.
#[derive(Clone)]
enum Part {
    Input(Range<usize>),
    Scratch(Range<usize>),
}

impl Part {
    #[inline]
    fn get<'a>(&self, lanes: usize, input: &'a [f64], scratch: &'a [f64]) -> &'a [f64] {
        match self {
            Self::Input(at) => &input[at.start * lanes..at.end * lanes],
            Self::Scratch(at) => &scratch[at.start * lanes..at.end * lanes],
        }
    }
}

#[inline]
fn join(parts: &[Part], lanes: usize, input: &[f64], scratch: &[f64], mut joined: &mut [f64]) {
    for part in parts {
        let values = part.get(lanes, input, scratch);
        let (own, rest) = joined.split_at_mut(values.len());
        copy_values(own, values);
        joined = rest;
    }
}

struct Stage {
    cell: Arc<dyn Cell<f64>>,
    /// Several parts that are first copied side by side, to `input`.
    to_join: Vec<Part>,
    input: Part,
    state: Range<usize>,
    /// In the scratch, after everything that this stage reads; `None` writes straight to the graph's output.
    output: Option<Range<usize>>,
    /// Where the scratch stops being in use by earlier stages and this one's input.
    free: usize,
}

pub(super) struct Executor {
    stages: Vec<Stage>,
    /// The parts of the output, unless the last stage writes it.
    output_parts: Vec<Part>,
    /// For each delay, where its node's output is in the scratch, and where its state starts.
    delays: Vec<(Range<usize>, usize)>,
    input_width: usize,
    state_width: usize,
    output_width: usize,
    scratch_width: usize,
}

/// Whole cache lines, which keeps every buffer in the scratch aligned.
fn padded(width: usize) -> usize {
    width.next_multiple_of(8)
}

/// The sources as parts, without empty ones and with neighbouring input columns merged.
fn parts(sources: &[Source], outputs: &[Range<usize>]) -> Vec<Part> {
    let mut parts = Vec::new();
    for source in sources {
        match (source, parts.last_mut()) {
            (Source::Input(columns), _) if columns.is_empty() => {}
            (Source::Input(columns), Some(Part::Input(last))) if last.end == columns.start => {
                last.end = columns.end
            }
            (Source::Input(columns), _) => parts.push(Part::Input(columns.clone())),
            (Source::Node(index), _) => parts.push(Part::Scratch(outputs[*index].clone())),
        }
    }
    parts
}

impl Executor {
    /// Runs the nodes up to the last one that `outputs` or a delay among them names.
    pub(super) fn new(input_width: usize, nodes: &[Node], outputs: &[Source]) -> Result<Self> {
        let node_count = |source: &Source| {
            if let Source::Node(index) = source {
                index + 1
            } else {
                0
            }
        };
        let (mut count, mut delayed, mut index) = (
            outputs.iter().map(node_count).max().unwrap_or(0),
            Vec::new(),
            0,
        );
        while index < count {
            if let NodeKind::Delay { of, width } = &nodes[index].spec.kind {
                let source = nodes
                    .iter()
                    .position(|node| node.spec.name == *of && node.cell.output_width() == *width);
                let source = source.ok_or_else(|| {
                    Error::invalid("a delay's node", of, format!("name one of width {width}"))
                })?;
                delayed.push((source, index));
                count = count.max(source + 1);
            }
            index += 1;
        }
        let (needed, is_direct) = (
            &nodes[..count],
            matches!(outputs, [Source::Node(_)]) && delayed.is_empty(),
        );
        let (mut stages, mut frames) = (Vec::<Stage>::new(), Vec::new());
        let (mut used, mut state_width, mut scratch_width) = (0, 0, 0);
        for (index, Node { sources, cell, .. }) in needed.iter().enumerate() {
            let mut reserve = |width: usize| {
                let start = used;
                used += padded(width);
                start..start + width
            };
            let mut to_join = parts(sources, &frames);
            let only_part = if to_join.len() == 1 {
                to_join.pop()
            } else {
                None
            };
            let input = only_part.unwrap_or_else(|| Part::Scratch(reserve(cell.input_width())));
            let free = reserve(0).start;
            let output =
                (!is_direct || index + 1 < needed.len()).then(|| reserve(cell.output_width()));
            frames.extend(output.clone());
            let state = state_width..state_width + cell.state_width();
            (state_width, scratch_width) =
                (state.end, scratch_width.max(used + cell.scratch_width()));
            stages.push(Stage {
                cell: cell.clone(),
                to_join,
                input,
                state,
                output,
                free,
            });
        }
        let output_parts = if is_direct {
            Vec::new()
        } else {
            parts(outputs, &frames)
        };
        let output_width = outputs.iter().map(|source| source.width(nodes)).sum();
        let delays = delayed
            .iter()
            .map(|&(source, delay)| (frames[source].clone(), stages[delay].state.start))
            .collect();
        Ok(Self {
            stages,
            output_parts,
            delays,
            input_width,
            state_width,
            output_width,
            scratch_width,
        })
    }
}

impl Cell<f64> for Executor {
    fn input_width(&self) -> usize {
        self.input_width
    }

    fn state_width(&self) -> usize {
        self.state_width
    }

    fn output_width(&self) -> usize {
        self.output_width
    }

    fn scratch_width(&self) -> usize {
        self.scratch_width
    }

    fn step(&self, step: Step<'_, f64>) {
        self.step_batch(step);
    }

    fn step_batch(
        &self,
        Step {
            lanes,
            input,
            state,
            output,
            scratch,
            team,
        }: Step<'_, f64>,
    ) {
        for stage in &self.stages {
            let (known, free) = scratch.split_at_mut(stage.free * lanes);
            if let (Part::Scratch(at), [_, ..]) = (&stage.input, &stage.to_join[..]) {
                let (earlier, joined) = known.split_at_mut(at.start * lanes);
                join(&stage.to_join, lanes, input, earlier, joined);
            }
            let (output, scratch) = match &stage.output {
                Some(at) => {
                    let (frame, rest) = free.split_at_mut(padded(at.len()) * lanes);
                    (&mut frame[..at.len() * lanes], rest)
                }
                None => (&mut *output, free),
            };
            let state = &mut state[stage.state.start * lanes..stage.state.end * lanes];
            let input = stage.input.get(lanes, input, known);
            stage.cell.step_batch(Step {
                lanes,
                input,
                state,
                output,
                scratch,
                team,
            });
        }
        join(&self.output_parts, lanes, input, scratch, output);
        for (from, to) in &self.delays {
            state[to * lanes..][..from.len() * lanes]
                .copy_from_slice(&scratch[from.start * lanes..from.end * lanes]);
        }
    }

    fn memory(&self) -> Option<usize> {
        self.stages.iter().map(|stage| stage.cell.memory()).sum()
    }

    fn precision(&self) -> f64 {
        self.stages
            .iter()
            .map(|stage| stage.cell.precision())
            .fold(f64::EPSILON, f64::max)
    }

    fn cost(&self, lanes: usize) -> usize {
        self.stages
            .iter()
            .map(|stage| stage.cell.cost(lanes) + NODE_OVERHEAD)
            .sum()
    }
}
