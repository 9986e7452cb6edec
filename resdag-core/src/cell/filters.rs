//! Random filters on the last nine inputs, each of which compares three of them with the other six
//! (Dempster et al. 2021). A filter's weights sum to zero, so it responds to shape and not to level.

use super::catalogue::{
    BuildContext, CatalogueEntry, CellOptions, CommonOptions, DrawContext, DrawnArrays,
};
use super::drive::{Batch, Matrix};
use super::{Cell, CellSpec, Step};
use crate::{Allowed, Arrays, Parameter, Real, Result, Weights};

/// The number of filters.
pub const FILTERS: Parameter = Parameter::new(
    "filters",
    384.0,
    Allowed::Count(0, u32::MAX),
    "the number of random filters; with pooling by shares, over all dilations and beside any cell",
);
/// The inputs that a filter reads, this one included.
pub const FILTER_TAPS: usize = 9;
const RAISED_TAPS: usize = 3;
/// A filter mixes from one to this many columns, and more often few than many.
const MOST_COLUMNS: usize = 9;
/// Filters × (taps · inputs), with the newest input first.
const WEIGHT: &str = "weight_taps";

pub(super) struct Filters;

impl CatalogueEntry for Filters {
    const OPTIONS: CellOptions = CellOptions {
        common: CommonOptions::None,
        parameters: &[FILTERS],
    };

    fn output_width(spec: &CellSpec, _inputs: usize) -> Result<usize> {
        Ok(spec.parameters.get(&FILTERS)? as usize)
    }

    fn draw(context: &DrawContext<'_>) -> Result<DrawnArrays> {
        let inputs = context.widths.total();
        let filters = Self::output_width(context.spec, inputs)?;
        let most_columns = inputs.min(MOST_COLUMNS);
        let bytes = 48.0 * filters as f64 * (FILTER_TAPS * most_columns) as f64;
        (context.engine).check_memory(format_args!("{filters} filters"), bytes)?;

        let mut stream = context.stream(WEIGHT);
        let mut columns = Vec::from_iter(0..inputs);
        let mut taps = Vec::from_iter(0..FILTER_TAPS);
        let mut entries = Vec::new();
        for filter in 0..filters {
            stream.choose(&mut taps, RAISED_TAPS);
            let count = libm::pow((most_columns + 1) as f64, stream.unit()) as usize;
            for &mut column in stream.choose(&mut columns, count.min(most_columns)) {
                // Sums bring out what columns have in common, and differences what they do not.
                let drawn = f64::from(stream.weight().signum());
                let sign = if filter.is_multiple_of(2) { drawn } else { 1.0 };
                for (rank, tap) in taps.iter().enumerate() {
                    let weight = if rank < RAISED_TAPS { 2.0 } else { -1.0 };
                    entries.push((filter, tap * inputs + column, sign * weight));
                }
            }
        }
        let weights = Weights::from_triplets(filters, FILTER_TAPS * inputs, entries)?;
        Ok((Arrays::default().with(WEIGHT, weights), None))
    }

    fn build<T: Real>(context: &BuildContext<'_>) -> Result<impl Cell<T> + use<T>> {
        let inputs = context.widths.total();
        let filters = Self::output_width(context.spec, inputs)?;
        let weights = (context.arrays).matrix_of_shape(WEIGHT, filters, FILTER_TAPS * inputs)?;
        Ok(FilterCell {
            weights: Matrix::new(weights, context.engine),
            no_bias: vec![T::zero(); filters],
            inputs,
        })
    }
}

/// Its state is the last inputs, newest first.
struct FilterCell<T> {
    weights: Matrix<T>,
    no_bias: Vec<T>,
    inputs: usize,
}

impl<T: Real> Cell<T> for FilterCell<T> {
    fn input_width(&self) -> usize {
        self.inputs
    }

    fn state_width(&self) -> usize {
        FILTER_TAPS * self.inputs
    }

    fn output_width(&self) -> usize {
        self.no_bias.len()
    }

    fn scratch_width(&self) -> usize {
        0
    }

    fn step(&self, step: Step<'_, T>) {
        self.step_batch(step);
    }

    fn step_batch(&self, step: Step<'_, T>) {
        let batch = Batch::of(&step, false);
        let newest = step.input.len();
        step.state.copy_within(..step.state.len() - newest, newest);
        step.state[..newest].copy_from_slice(step.input);
        (self.weights).multiply(batch, step.state, Some(&self.no_bias), step.output);
    }

    /// A linear map is its own derivative.
    fn step_tangent(&self, step: Step<'_, T>) {
        self.step_batch(step);
    }

    fn memory(&self) -> Option<usize> {
        Some(FILTER_TAPS - 1)
    }

    fn cost(&self, lanes: usize) -> usize {
        self.weights.cost(lanes) + lanes * self.state_width()
    }
}
