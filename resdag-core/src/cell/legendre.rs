//! For each channel, `m ← Ā·m + B̄·x`: the Legendre coefficients of its last θ of time. That is a
//! linear ESN.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::catalogue::{
    BuildContext, CatalogueEntry, CellOptions, CommonOptions, DrawContext, DrawnArrays,
};
use super::{Activation, Cell, CellSpec, EsnCell, EsnWeights, InputWidths, LeakRate};
use crate::{Allowed, Arrays, Error, Parameter, Real, Result, Weights};

const ORDER: Parameter = Parameter::new(
    "order",
    16.0,
    Allowed::Count(1, 512),
    "the coefficients for each channel",
);
const THETA: Parameter = Parameter::new(
    "theta",
    100.0,
    Allowed::Positive,
    "the length of the window",
);
const TIME_STEP: Parameter = Parameter::new(
    "time_step",
    1.0,
    Allowed::Positive,
    "the cell's time for each row",
);
const CHANNELS: Parameter = Parameter::new(
    "channels",
    0.0,
    Allowed::Count(0, u32::MAX),
    "mixes the inputs into this many channels; 0 keeps them",
);
/// The arrays that mix the inputs into the channels.
const FEEDBACK_MIXER: &str = "weight_feedback";
const DRIVER_MIXER: &str = "weight_input";

pub(super) struct Legendre;

fn channels(spec: &CellSpec, inputs: usize) -> Result<usize> {
    Ok(Some(spec.parameters.get(&CHANNELS)? as usize)
        .filter(|&channels| channels > 0)
        .unwrap_or(inputs))
}

/// `[Ā, B̄]`, with the input held over the step.
fn discretised(order: usize, rows_in_window: f64) -> Result<DMatrix<f64>> {
    if !(1e-3..=1e12).contains(&rows_in_window) {
        return Err(Error::invalid(
            "theta",
            format_args!("{rows_in_window} time steps"),
            "use 0.001 to 10¹² of them",
        ));
    }
    let sign = |is_plus: bool| if is_plus { 1.0 } else { -1.0 };
    let entry = |i: usize, j: usize| match (i == order, j == order) {
        (true, _) => 0.0,
        (_, true) => sign(i.is_multiple_of(2)),
        _ => sign(i >= j && !(i - j).is_multiple_of(2)),
    };
    Ok(DMatrix::from_fn(order + 1, order + 1, |i, j| {
        entry(i, j) * (2 * i + 1) as f64 / rows_in_window
    })
    .exp())
}

impl CatalogueEntry for Legendre {
    const OPTIONS: CellOptions = CellOptions {
        common: CommonOptions::None,
        parameters: &[ORDER, THETA, TIME_STEP, CHANNELS],
    };

    fn output_width(spec: &CellSpec, inputs: usize) -> Result<usize> {
        Ok(channels(spec, inputs)?.saturating_mul(spec.parameters.get(&ORDER)? as usize))
    }

    fn draw(context: &DrawContext<'_>) -> Result<DrawnArrays> {
        let InputWidths { feedback, driver } = context.widths;
        let inputs = context.widths.total();
        let channels = channels(context.spec, inputs)?;
        let mixer = |name: &str, first_input: usize, width: usize| {
            if channels == inputs {
                let ones = (0..width).map(|column| (first_input + column, column, 1.0));
                return Weights::from_triplets(channels, width, ones);
            }
            let bytes = 4.0 * channels as f64 * width as f64;
            context
                .engine
                .check_memory(format_args!("{channels} channels"), bytes)?;
            let values = context.stream(name).weights(channels * width);
            Weights::dense(channels, width, values)?.scaled((inputs as f64).sqrt().recip())
        };
        let mut arrays =
            Arrays::default().with(FEEDBACK_MIXER, mixer(FEEDBACK_MIXER, 0, feedback)?);
        if driver > 0 {
            arrays = arrays.with(DRIVER_MIXER, mixer(DRIVER_MIXER, feedback, driver)?);
        }
        Ok((arrays, None))
    }

    fn build<T: Real>(context: &BuildContext<'_>) -> Result<impl Cell<T> + use<T>> {
        let InputWidths { feedback, driver } = context.widths;
        let order = context.number::<f64>(&ORDER)? as usize;
        let channels = channels(context.spec, context.widths.total())?;
        let units = channels * order;
        let is_mixed = context.number::<f64>(&CHANNELS)? > 0.0;
        let inputs_per_unit = if is_mixed { context.widths.total() } else { 1 };
        context.engine.check_memory(
            format_args!("{channels} channels of order {order}"),
            60.0 * units as f64 * (order + inputs_per_unit) as f64,
        )?;

        let rows_in_window = context.number::<f64>(&THETA)? / context.number::<f64>(&TIME_STEP)?;
        let step = &discretised(order, rows_in_window)?;
        let input_weights = |name: &'static str, width: usize| {
            let mixer = context.arrays.matrix_of_shape(name, channels, width)?;
            let into_unit = |unit: usize| {
                let gain = step[(unit % order, order)];
                mixer
                    .row(unit / order)
                    .map(move |(column, value)| (unit, column, value * gain))
            };
            let weights = Weights::from_triplets(units, width, (0..units).flat_map(into_unit))?;
            weights.scaled(mixer.scale()).map(Arc::new)
        };
        let links_into = |unit: usize| {
            let first_of_channel = unit - unit % order;
            (0..order).map(move |from| (unit, first_of_channel + from, step[(unit % order, from)]))
        };
        let weights = EsnWeights {
            feedback: input_weights(FEEDBACK_MIXER, feedback)?,
            driver: (driver > 0)
                .then(|| input_weights(DRIVER_MIXER, driver))
                .transpose()?,
            recurrent: Arc::new(Weights::from_triplets(
                units,
                units,
                (0..units).flat_map(links_into),
            )?),
            bias: vec![0.0; units],
        };
        EsnCell::new(
            &weights,
            Activation::Identity,
            &LeakRate::default(),
            context.engine,
        )
    }
}
