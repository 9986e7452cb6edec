//! The current `I = W·s + p` charges `v ← β·v + (1 − β)·I`, a spike `s = [v > θ]` resets it, and
//! `r ← κ·r + s` traces the spikes. The state is `[v, s, r]`, after `I` if the current decays too.

use super::catalogue::{BuildContext, CatalogueEntry, CellOptions, UnitOptions};
use super::drive::{Batch, Drive, driven_cell};
use super::{Cell, Step};
use crate::{Allowed, Parameter, Real, Result};

const TAU_MEM: Parameter = Parameter::new(
    "tau_mem",
    20.0,
    Allowed::Positive,
    "the membrane's time constant, in rows",
);
const TAU_SYN: Parameter = Parameter::new(
    "tau_syn",
    0.0,
    Allowed::NonNegative,
    "the current's time constant, in rows; 0 gives it no memory",
);
const THRESHOLD: Parameter = Parameter::new(
    "threshold",
    1.0,
    Allowed::Positive,
    "the voltage above which a neuron fires",
);
const RESET: Parameter = Parameter::new(
    "reset",
    0.0,
    Allowed::Words(&["subtract", "zero"]),
    "what a spike does to the voltage",
);
const TRACE_DECAY: Parameter = Parameter::new(
    "trace_decay",
    0.9,
    Allowed::Share,
    "the share of the trace that a step keeps",
);
const EMITS: Parameter = Parameter::new(
    "emits",
    0.0,
    Allowed::Words(&["trace", "spikes", "voltage"]),
    "the cell's output",
);

pub(super) struct Lif;

impl CatalogueEntry for Lif {
    const OPTIONS: CellOptions = UnitOptions {
        activation: None,
        ..UnitOptions::USUAL
    }
    .with(&[TAU_MEM, TAU_SYN, THRESHOLD, RESET, TRACE_DECAY, EMITS]);

    fn build<T: Real>(context: &BuildContext<'_>) -> Result<impl Cell<T> + use<T>> {
        let decay = |tau: f64| T::narrow(libm::exp(-1.0 / tau));
        Ok(Neurons {
            drive: Drive::new(&context.unit_weights()?, context.engine),
            voltage_decay: decay(context.number(&TAU_MEM)?),
            current_decay: Some(context.number(&TAU_SYN)?)
                .filter(|&tau| tau > 0.0)
                .map(decay),
            trace_decay: context.number(&TRACE_DECAY)?,
            threshold: context.number(&THRESHOLD)?,
            resets_to_zero: context.number::<f64>(&RESET)? > 0.0,
            emitted: context.number::<f64>(&EMITS)? as usize,
        })
    }
}

struct Neurons<T> {
    drive: Drive<T>,
    voltage_decay: T,
    current_decay: Option<T>,
    trace_decay: T,
    threshold: T,
    resets_to_zero: bool,
    /// The part of the state that is the output, counted from its end.
    emitted: usize,
}

impl<T: Real> Neurons<T> {
    fn advance(&self, batch: Batch<'_>, step: Step<'_, T>) {
        let Step {
            input,
            state,
            output,
            ..
        } = step;
        let len = output.len();
        let (currents, rest) = state.split_at_mut(state.len() - 3 * len);
        let (voltages, rest) = rest.split_at_mut(len);
        let (spikes, traces) = rest.split_at_mut(len);
        self.drive.sums(batch, spikes, input, output);
        if let Some(decay) = self.current_decay {
            output
                .iter_mut()
                .zip(&*currents)
                .for_each(|(sum, &current)| *sum += decay * current);
            currents.copy_from_slice(output);
        }
        let Self {
            voltage_decay,
            trace_decay,
            threshold,
            resets_to_zero,
            ..
        } = *self;
        let charged = |v: T, current: T| voltage_decay * v + (T::one() - voltage_decay) * current;
        let step_neuron = |current: T, v: &mut T, s: &mut T, r: &mut T| {
            *v = charged(*v, current);
            *s = if *v > threshold { T::one() } else { T::zero() };
            *v -= *s * if resets_to_zero { *v } else { threshold };
            // A silent neuron's trace would sink into subnormal numbers, which are slow.
            *r = if *r > T::narrow(1e-30) {
                trace_decay * *r + *s
            } else {
                *s
            };
        };
        if batch.is_tangent {
            for point in (0..len).step_by(batch.lanes) {
                step_neuron(
                    output[point],
                    &mut voltages[point],
                    &mut spikes[point],
                    &mut traces[point],
                );
                let kept = if resets_to_zero {
                    T::one() - spikes[point]
                } else {
                    T::one()
                };
                // A small change moves no spike.
                for at in point + 1..point + batch.lanes {
                    voltages[at] = kept * charged(voltages[at], output[at]);
                    spikes[at] = T::zero();
                    traces[at] *= trace_decay;
                }
            }
        } else {
            self.drive.dispatcher.vectorise(
                #[inline(always)]
                || {
                    let neurons = output
                        .iter()
                        .zip(&mut *voltages)
                        .zip(&mut *spikes)
                        .zip(&mut *traces);
                    for (((&current, v), s), r) in neurons {
                        step_neuron(current, v, s, r);
                    }
                },
            );
        }
        output.copy_from_slice([traces, spikes, voltages][self.emitted]);
    }
}

impl<T: Real> Cell<T> for Neurons<T> {
    driven_cell!(cell: state 3 + usize::from(cell.current_decay.is_some()), scratch 0);

    fn cost(&self, lanes: usize) -> usize {
        self.drive.cost(lanes)
    }
}
