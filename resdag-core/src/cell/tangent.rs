//! What the cells' tangent steps share. Lane 0 is the point, and each other lane a direction.

use super::{Activation, Cell, Step, read_lane, write_lane};
use crate::Real;
use crate::kernels::{Activate, Dispatcher, LeakRates};

/// A [tangent step](Cell::step_tangent) from central differences of ordinary ones.
pub fn by_differences<T: Real, C: Cell<T> + ?Sized>(cell: &C, step: Step<'_, T>) {
    let Step { lanes, team, .. } = step;
    let input_width = cell.input_width();
    let state_width = cell.state_width();
    // A point is an input and a state, and what a step makes of it is a state and an output.
    let in_lane = |lane: usize| {
        let mut point = vec![T::zero(); input_width + state_width];
        read_lane(step.input, lanes, lane, &mut point[..input_width]);
        read_lane(step.state, lanes, lane, &mut point[input_width..]);
        point
    };
    let mut stepped = |point: &[T]| {
        let mut result = point[input_width..].to_vec();
        result.resize(state_width + cell.output_width(), T::zero());
        let (state, output) = result.split_at_mut(state_width);
        cell.step(Step {
            lanes: 1,
            input: &point[..input_width],
            state,
            output,
            scratch: step.scratch,
            team,
        });
        result
    };
    let size_of = |values: &[T]| values.iter().fold(T::zero(), |a, b| a.max(b.abs()));
    let point = in_lane(0);
    let reach = T::narrow(cell.precision().cbrt()) * size_of(&point).max(T::one());
    let mut results = vec![stepped(&point)];
    for direction in (1..lanes).map(in_lane) {
        let distance = reach / size_of(&direction).max(T::narrow(1e-30));
        let [ahead, behind] = [distance, -distance].map(|distance| {
            let pairs = point.iter().zip(&direction);
            stepped(&Vec::from_iter(
                pairs.map(|(&at, &along)| at + distance * along),
            ))
        });
        let slope = |(&ahead, &behind): (&T, &T)| (ahead - behind) / (distance + distance);
        results.push(ahead.iter().zip(&behind).map(slope).collect());
    }
    for (lane, result) in results.iter().enumerate() {
        write_lane(step.state, lanes, lane, &result[..state_width]);
        write_lane(step.output, lanes, lane, &result[state_width..]);
    }
}

/// Adds constants, which only the point has.
pub(super) fn add_to_point<T: Real>(values: &mut [T], lanes: usize, constants: &[T]) {
    for (slots, &constant) in values.chunks_exact_mut(lanes).zip(constants) {
        slots[0] += constant;
    }
}

impl Activation {
    /// The function's slope at `sum`, where its value is `value`.
    fn slope<T: Real>(self, sum: T, value: T) -> T {
        match self {
            Self::Sin => sum.cos(),
            Self::Tanh => T::one() - value * value,
            Self::Sigmoid => value * (T::one() - value),
            Self::Relu if value <= T::zero() => T::zero(),
            Self::Relu | Self::Identity => T::one(),
        }
    }

    /// Applies the function to the point, and its slope to the directions.
    pub(super) fn apply_tangent<T: Real>(
        self,
        values: &mut [T],
        lanes: usize,
        dispatcher: Dispatcher,
    ) {
        const UNITS_AT_ONCE: usize = 64;
        let unused = [T::zero(); UNITS_AT_ONCE];
        let mut points = unused;
        for units in values.chunks_mut(UNITS_AT_ONCE * lanes) {
            let points = &mut points[..units.len() / lanes];
            read_lane(units, lanes, 0, points);
            dispatcher.run(&mut Activate {
                activation: self,
                leak: LeakRates::None,
                lanes: 1,
                previous: &unused[..points.len()],
                values: points,
            });
            for (slots, &value) in units.chunks_exact_mut(lanes).zip(&*points) {
                let slope = self.slope(slots[0], value);
                slots.iter_mut().for_each(|slot| *slot *= slope);
                slots[0] = value;
            }
        }
    }
}
