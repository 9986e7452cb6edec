use super::{Cell, Step};

/// Runs an `f32` cell behind `f64` buffers, so that it can sit beside `f64` readouts.
pub struct SinglePrecision<C>(pub C);

/// Rounded up to whole cache lines of `f32`, to keep each part of the scratch aligned.
fn padded(width: usize) -> usize {
    width.next_multiple_of(16)
}

fn take<'a>(scratch: &mut &'a mut [f32], len: usize) -> &'a mut [f32] {
    let (part, rest) = std::mem::take(scratch).split_at_mut(padded(len));
    *scratch = rest;
    &mut part[..len]
}

fn convert<A: Copy, B>(from: &[A], to: &mut [B], cast: impl Fn(A) -> B) {
    to.iter_mut()
        .zip(from)
        .for_each(|(to, &from)| *to = cast(from));
}

/// Runs `advance` on single-precision copies of the buffers.
fn narrowed(step: Step<'_, f64>, advance: impl FnOnce(Step<'_, f32>)) {
    let mut scratch = bytemuck::cast_slice_mut(step.scratch);
    let lengths = [step.input.len(), step.state.len(), step.output.len()];
    let [input, state, output] = lengths.map(|len| take(&mut scratch, len));
    convert(step.input, input, |value| value as f32);
    convert(step.state, state, |value| value as f32);
    advance(Step {
        lanes: step.lanes,
        input,
        state,
        output,
        scratch,
        team: step.team,
    });
    convert(state, step.state, f64::from);
    convert(output, step.output, f64::from);
}

impl<C: Cell<f32>> Cell<f64> for SinglePrecision<C> {
    fn input_width(&self) -> usize {
        self.0.input_width()
    }

    fn state_width(&self) -> usize {
        self.0.state_width()
    }

    fn output_width(&self) -> usize {
        self.0.output_width()
    }

    fn scratch_width(&self) -> usize {
        let widths = [
            self.input_width(),
            self.state_width(),
            self.output_width(),
            self.0.scratch_width(),
        ];
        widths.into_iter().map(padded).sum::<usize>() / 2
    }

    fn step(&self, step: Step<'_, f64>) {
        self.step_batch(step);
    }

    fn step_batch(&self, step: Step<'_, f64>) {
        narrowed(step, |step| self.0.step_batch(step));
    }

    fn step_tangent(&self, step: Step<'_, f64>) {
        narrowed(step, |step| self.0.step_tangent(step));
    }

    fn memory(&self) -> Option<usize> {
        self.0.memory()
    }

    fn precision(&self) -> f64 {
        self.0.precision()
    }

    fn cost(&self, lanes: usize) -> usize {
        self.0.cost(lanes)
    }
}
