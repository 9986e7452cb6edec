//! Noise on the units of ESNs while a readout is fitted, which keeps its weights small and can make
//! forecasts more stable (Jaeger 2001).

use std::sync::Arc;

use resdag_core::sweep::Place;
use resdag_core::{Cell, Step};

use super::{Graph, Source};
use crate::plan::Noise;

/// The last inputs of a noisy graph, which hold the step's series and its row.
pub(crate) const PLACE_WIDTH: usize = 2;

/// An ESN that also reads the step's place.
struct NoisyUnits {
    esn: Arc<dyn Cell<f64>>,
    noise: Noise,
    /// What tells this node's random numbers from the others'.
    purpose: String,
}

impl Cell<f64> for NoisyUnits {
    fn input_width(&self) -> usize {
        self.esn.input_width() + PLACE_WIDTH
    }

    fn state_width(&self) -> usize {
        self.esn.state_width()
    }

    fn output_width(&self) -> usize {
        self.esn.output_width()
    }

    fn scratch_width(&self) -> usize {
        self.esn.scratch_width()
    }

    fn step(&self, step: Step<'_, f64>) {
        self.step_batch(step);
    }

    fn step_batch(&self, step: Step<'_, f64>) {
        let lanes = step.lanes;
        let (input, places) = step.input.split_at(self.esn.input_width() * lanes);
        self.esn.step_batch(Step {
            input,
            state: &mut *step.state,
            output: &mut *step.output,
            ..step
        });
        // A draw from U(−1, 1) has a variance of a third.
        let reach = 3f64.sqrt() * self.noise.deviation;
        for lane in 0..lanes {
            let place = Place {
                series: places[lane] as usize,
                row: places[lanes + lane] as usize,
            };
            let mut stream = self.noise.stream(&self.purpose, place);
            for unit in step.output[lane..].iter_mut().step_by(lanes) {
                *unit += reach * f64::from(stream.weight());
            }
        }
        step.state.copy_from_slice(step.output);
    }

    fn precision(&self) -> f64 {
        self.esn.precision()
    }

    fn cost(&self, lanes: usize) -> usize {
        self.esn.cost(lanes) + 32 * lanes * self.output_width()
    }
}

impl Graph {
    /// The graph for fitting with this noise. It has [`PLACE_WIDTH`] further inputs.
    pub(crate) fn with_state_noise(&self, noise: Noise) -> Self {
        let first = self.input_widths.total() + self.fitting_width;
        let mut graph = self.clone();
        graph.fitting_width += PLACE_WIDTH;
        for (index, node) in graph.nodes.iter_mut().enumerate() {
            if node
                .spec
                .kind
                .as_cell()
                .is_some_and(|cell| cell.as_esn().is_some())
            {
                node.sources.push(Source::Input(first..first + PLACE_WIDTH));
                node.cell = Arc::new(NoisyUnits {
                    esn: node.cell.clone(),
                    noise,
                    purpose: format!("state noise {index}"),
                });
            }
        }
        graph
    }
}
