//! For each channel, `m ← Ā·m + B̄·x`: the Legendre coefficients of its last θ of time. That is a linear ESN.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::catalogue::{CellDrawing, Design, Parts, Traits};
use super::{Activation, Cell, CellSpec, EsnCell, EsnWeights, LeakRate};
use crate::{Allowed, Arrays, Error, Parameter, Real, Result, Warning, Weights};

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
const MIXERS: [&str; 2] = ["weight_feedback", "weight_input"];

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

impl Design for Legendre {
    const TRAITS: Traits = Traits {
        lacks: &[
            "units",
            "spectral_radius",
            "leak_rate",
            "activation",
            "input_scaling",
            "bias_scaling",
            "topology",
            "density",
            "link_weight",
            "input_weights",
            "custom_topology",
            "interlayer_scaling",
        ],
        is_rescaled: false,
        ..Traits::with(&[ORDER, THETA, TIME_STEP, CHANNELS])
    };

    fn output_width(spec: &CellSpec, inputs: usize) -> Result<usize> {
        Ok(channels(spec, inputs)?.saturating_mul(spec.parameters.get(&ORDER)? as usize))
    }

    fn draw(drawing: &CellDrawing<'_>) -> Result<(Arrays, Option<Warning>)> {
        let (inputs, mut arrays) = (drawing.widths[0] + drawing.widths[1], Arrays::default());
        let channels = channels(drawing.spec, inputs)?;
        for ((name, width), first) in MIXERS
            .into_iter()
            .zip(drawing.widths)
            .zip([0, drawing.widths[0]])
        {
            let mixer = if channels == inputs {
                Weights::from_triplets(
                    channels,
                    width,
                    (0..width).map(|column| (first + column, column, 1.0)),
                )?
            } else {
                drawing.engine.check_memory(
                    format_args!("{channels} channels"),
                    4.0 * channels as f64 * width as f64,
                )?;
                let values = drawing.stream(name).weights(channels * width);
                Weights::dense(channels, width, values)?.scaled((inputs as f64).sqrt().recip())?
            };
            arrays = if width > 0 || first == 0 {
                arrays.with(name, mixer)
            } else {
                arrays
            };
        }
        Ok((arrays, None))
    }

    fn build<T: Real>(parts: &Parts<'_>) -> Result<impl Cell<T> + use<T>> {
        let (order, channels) = (
            parts.number::<f64>(&ORDER)? as usize,
            channels(parts.spec, parts.widths[0] + parts.widths[1])?,
        );
        let (units, per_unit) = (
            channels * order,
            order
                + if parts.number::<f64>(&CHANNELS)? > 0.0 {
                    parts.widths[0] + parts.widths[1]
                } else {
                    1
                },
        );
        parts.engine.check_memory(
            format_args!("{channels} channels of order {order}"),
            60.0 * units as f64 * per_unit as f64,
        )?;
        let step = &discretised(
            order,
            parts.number::<f64>(&THETA)? / parts.number::<f64>(&TIME_STEP)?,
        )?;
        let input = |side: usize| {
            let mixer = parts
                .arrays
                .matrix_of_shape(MIXERS[side], [channels, parts.widths[side]])?;
            let of_unit = |unit: usize| {
                mixer
                    .row(unit / order)
                    .map(move |(column, value)| (unit, column, value * step[(unit % order, order)]))
            };
            Weights::from_triplets(units, parts.widths[side], (0..units).flat_map(of_unit))?
                .scaled(mixer.scale())
                .map(Arc::new)
        };
        let (feedback, driver) = (
            input(0)?,
            (parts.widths[1] > 0).then(|| input(1)).transpose()?,
        );
        let of_unit = |unit: usize| {
            (0..order)
                .map(move |from| (unit, unit - unit % order + from, step[(unit % order, from)]))
        };
        let recurrent = Arc::new(Weights::from_triplets(
            units,
            units,
            (0..units).flat_map(of_unit),
        )?);
        let weights = EsnWeights {
            recurrent,
            feedback,
            driver,
            bias: vec![0.0; units],
        };
        EsnCell::new(
            &weights,
            Activation::Identity,
            &LeakRate::default(),
            parts.engine,
        )
    }
}
