//! Runs a graph as one cell, so that fitting, prediction, forecasting and the ESP index share one
//! code path.

use std::ops::Range;
use std::sync::Arc;

use resdag_core::cell::copy_values;
use resdag_core::{Cell, Step};

use super::BuiltNode;
use crate::base::{Error, Result};
use crate::plan::NodeKind;

/// The time that a node takes beside its own work, in dense multiply-adds.
const NODE_OVERHEAD: usize = 300;

/// Where a node gets part of its input.
#[derive(Clone, Debug)]
pub(super) enum Source {
    Input(Range<usize>),
    Node(usize),
}

impl Source {
    pub(super) fn width(&self, nodes: &[BuiltNode]) -> usize {
        match self {
            Self::Input(columns) => columns.len(),
            Self::Node(index) => nodes[*index].cell.output_width(),
        }
    }
}

/// A source's place at run time. All positions in this file are for one lane, and scale with the
/// lanes.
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
    /// The output's place in the scratch, after all that the stage reads. `None` writes straight to
    /// the graph's output.
    output: Option<Range<usize>>,
    /// Where the scratch stops being in use by earlier stages and this one's input.
    free: usize,
}

/// What the end of each step copies into a delay's state.
struct DelayCopy {
    /// Where the delayed node's output is in the scratch.
    from_scratch: Range<usize>,
    /// Where the delay's state starts.
    to_state: usize,
}

/// A delay, and the node whose output it repeats, by their positions.
struct DelayLink {
    delay: usize,
    delayed: usize,
}

pub(super) struct Executor {
    stages: Vec<Stage>,
    /// The parts of the output, unless the last stage writes it.
    output_parts: Vec<Part>,
    delays: Vec<DelayCopy>,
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

/// The first nodes, up to the last one that `outputs` or a delay among them names, and the links of
/// those delays.
fn needed_nodes<'a>(
    nodes: &'a [BuiltNode],
    outputs: &[Source],
) -> Result<(&'a [BuiltNode], Vec<DelayLink>)> {
    let nodes_up_to = |source: &Source| match source {
        Source::Node(index) => index + 1,
        Source::Input(_) => 0,
    };
    let mut count = outputs.iter().map(nodes_up_to).max().unwrap_or(0);
    let mut links = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        if index >= count {
            break;
        }
        if let NodeKind::Delay { of, width } = &node.spec.kind {
            let is_delayed =
                |node: &BuiltNode| node.spec.name == *of && node.cell.output_width() == *width;
            let missing =
                || Error::invalid("a delay's node", of, format!("name one of width {width}"));
            let delayed = nodes.iter().position(is_delayed).ok_or_else(missing)?;
            links.push(DelayLink {
                delay: index,
                delayed,
            });
            count = count.max(delayed + 1);
        }
    }
    Ok((&nodes[..count], links))
}

/// Takes the next `width` values of a scratch of which `used` are taken.
fn reserve(used: &mut usize, width: usize) -> Range<usize> {
    let start = *used;
    *used += padded(width);
    start..start + width
}

impl Executor {
    /// The cell whose output joins `outputs`. It runs only as many of the nodes as those need.
    pub(super) fn new(input_width: usize, nodes: &[BuiltNode], outputs: &[Source]) -> Result<Self> {
        let (needed, links) = needed_nodes(nodes, outputs)?;
        let last_writes_output = matches!(outputs, [Source::Node(_)]) && links.is_empty();
        let mut stages = Vec::<Stage>::new();
        // Each node's output in the scratch.
        let mut frames = Vec::new();
        let mut used = 0;
        let mut state_width = 0;
        let mut scratch_width = 0;
        for (index, BuiltNode { sources, cell, .. }) in needed.iter().enumerate() {
            let mut to_join = parts(sources, &frames);
            let input = match to_join.len() {
                1 => to_join.swap_remove(0),
                _ => Part::Scratch(reserve(&mut used, cell.input_width())),
            };
            let free = used;
            let writes_output = last_writes_output && index + 1 == needed.len();
            let output = (!writes_output).then(|| reserve(&mut used, cell.output_width()));
            frames.extend(output.clone());
            let state = state_width..state_width + cell.state_width();
            state_width = state.end;
            scratch_width = scratch_width.max(used + cell.scratch_width());
            stages.push(Stage {
                cell: cell.clone(),
                to_join,
                input,
                state,
                output,
                free,
            });
        }
        let copy_for = |link: &DelayLink| DelayCopy {
            from_scratch: frames[link.delayed].clone(),
            to_state: stages[link.delay].state.start,
        };
        Ok(Self {
            delays: links.iter().map(copy_for).collect(),
            output_parts: if last_writes_output {
                Vec::new()
            } else {
                parts(outputs, &frames)
            },
            output_width: outputs.iter().map(|source| source.width(nodes)).sum(),
            stages,
            input_width,
            state_width,
            scratch_width,
        })
    }
}

impl Executor {
    /// Runs the stages in order, where `take` steps one stage's cell.
    #[inline(always)]
    fn run(&self, step: Step<'_, f64>, take: impl Fn(&dyn Cell<f64>, Step<'_, f64>)) {
        let Step {
            lanes,
            input,
            state,
            output,
            scratch,
            team,
        } = step;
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
            take(
                &*stage.cell,
                Step {
                    lanes,
                    input,
                    state,
                    output,
                    scratch,
                    team,
                },
            );
        }
        join(&self.output_parts, lanes, input, scratch, output);
        for DelayCopy {
            from_scratch: from,
            to_state: to,
        } in &self.delays
        {
            state[to * lanes..][..from.len() * lanes]
                .copy_from_slice(&scratch[from.start * lanes..from.end * lanes]);
        }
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

    fn step_batch(&self, step: Step<'_, f64>) {
        self.run(step, |cell, step| cell.step_batch(step));
    }

    fn step_tangent(&self, step: Step<'_, f64>) {
        self.run(step, |cell, step| cell.step_tangent(step));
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
