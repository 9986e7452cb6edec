//! The cells of the [`Transform`]s.

use std::sync::Arc;

use resdag_core::{Cell, Parameters};

use super::stateless::Stateless;
use crate::base::Result;
use crate::plan::{EXPONENT, KEEP_SIGN, PADDING, SHARE, Transform};

/// Evenly spaced entries of the output, each the product of two entries of the input. The rest are
/// a copy of it.
#[derive(Clone, Copy)]
pub(crate) struct Products {
    /// The first entry that is a product.
    pub first: usize,
    pub count: usize,
    pub spacing: usize,
    /// The two entries of the input whose product comes first. Later factors have the products'
    /// spacing.
    pub left: usize,
    pub right: usize,
}

impl Products {
    /// Those of a transform whose input has this width. Padding and powers have none.
    pub(crate) fn of(transform: Transform, width: usize, parameters: &Parameters) -> Result<Self> {
        Ok(match transform {
            Transform::Concatenate | Transform::Pad | Transform::Power => Self::squares(0, 0, 1),
            Transform::Nlat1 => Self::squares(0, width.div_ceil(2), 2),
            Transform::Nlat2 => Self::of_neighbours(width.saturating_sub(1) / 2, 1, 0),
            Transform::Nlat3 => Self::of_neighbours(width.saturating_sub(2) / 2, 1, 3),
            Transform::ExtendedSquare => Self::squares(width, width, 1),
            Transform::PartialSquare => {
                Self::squares(0, (parameters.get(&SHARE)? * width as f64) as usize, 1)
            }
        })
    }

    /// Products that are the squares of the input's entries from 0 on.
    fn squares(first: usize, count: usize, spacing: usize) -> Self {
        Self {
            first,
            count,
            spacing,
            left: 0,
            right: 0,
        }
    }

    /// Products in the even entries from 2 on.
    fn of_neighbours(count: usize, left: usize, right: usize) -> Self {
        Self {
            first: 2,
            count,
            spacing: 2,
            left,
            right,
        }
    }

    fn apply(self, lanes: usize, input: &[f64], output: &mut [f64]) {
        let Self {
            first,
            count,
            spacing,
            left,
            right,
        } = self;
        output[..input.len()].copy_from_slice(input);
        // Neighbouring entries are one run of values, whatever the lanes.
        let runs = if spacing == 1 { count.min(1) } else { count };
        let length = if spacing == 1 { count * lanes } else { lanes };
        for offset in (0..runs).map(|run| run * spacing) {
            if length == 1 {
                output[first + offset] = input[left + offset] * input[right + offset];
                continue;
            }
            let lefts = &input[(left + offset) * lanes..][..length];
            let rights = &input[(right + offset) * lanes..][..length];
            for (slot, (a, b)) in output[(first + offset) * lanes..]
                .iter_mut()
                .zip(lefts.iter().zip(rights))
            {
                *slot = a * b;
            }
        }
    }

    /// The product rule, for the lanes after the first.
    fn differentiate(self, lanes: usize, input: &[f64], output: &mut [f64]) {
        for offset in (0..self.count).map(|index| index * self.spacing) {
            let [a, b] = [self.left, self.right].map(|first| &input[(first + offset) * lanes..]);
            for lane in 1..lanes {
                output[(self.first + offset) * lanes + lane] = a[0] * b[lane] + b[0] * a[lane];
            }
        }
    }
}

fn slope_of_power(exponent: f64, keeps_sign: bool, x: f64) -> f64 {
    match exponent {
        0.0 => 0.0,
        _ => exponent * if keeps_sign { x.abs() } else { x }.powf(exponent - 1.0),
    }
}

fn raise(exponent: f64, keeps_sign: bool, input: &[f64], output: &mut [f64]) {
    if (1.0..=8.0).contains(&exponent) && exponent.fract() == 0.0 {
        output.copy_from_slice(input);
        for _ in 1..exponent as usize {
            output
                .iter_mut()
                .zip(input)
                .for_each(|(power, x)| *power *= x);
        }
    } else {
        for (power, &x) in output.iter_mut().zip(input) {
            *power = if keeps_sign { x.abs() } else { x }.powf(exponent);
        }
    }
    if keeps_sign {
        output
            .iter_mut()
            .zip(input)
            .for_each(|(power, x)| *power = power.copysign(*x));
    }
}

/// The cell of a transform whose input has this width.
pub(super) fn cell(
    transform: Transform,
    width: usize,
    parameters: &Parameters,
) -> Result<Arc<dyn Cell<f64>>> {
    let output_width = transform.output_width(width);
    let products = match transform {
        Transform::Pad => {
            let padding = parameters.get(&PADDING)?;
            let apply = move |_, input: &[f64], output: &mut [f64]| {
                output[..input.len()].copy_from_slice(input);
                output[input.len()..].fill(padding);
            };
            let differentiate = |_, input: &[f64], output: &mut [f64]| {
                output[input.len() + 1..].fill(0.0);
            };
            return Ok(Arc::new(Stateless::new(
                width,
                output_width,
                apply,
                differentiate,
            )));
        }
        Transform::Power => {
            let exponent = parameters.get(&EXPONENT)?;
            let keeps_sign = parameters.get(&KEEP_SIGN)? > 0.0;
            let apply = move |_, input: &[f64], output: &mut [f64]| {
                raise(exponent, keeps_sign, input, output)
            };
            let differentiate = move |lanes, input: &[f64], output: &mut [f64]| {
                for (x, powers) in input
                    .chunks_exact(lanes)
                    .zip(output.chunks_exact_mut(lanes))
                {
                    let slope = slope_of_power(exponent, keeps_sign, x[0]);
                    (1..lanes).for_each(|lane| powers[lane] = slope * x[lane]);
                }
            };
            return Ok(Arc::new(Stateless::new(
                width,
                output_width,
                apply,
                differentiate,
            )));
        }
        _ => Products::of(transform, width, parameters)?,
    };
    let apply =
        move |lanes, input: &[f64], output: &mut [f64]| products.apply(lanes, input, output);
    let differentiate = move |lanes, input: &[f64], output: &mut [f64]| {
        products.differentiate(lanes, input, output)
    };
    Ok(Arc::new(Stateless::new(
        width,
        output_width,
        apply,
        differentiate,
    )))
}
