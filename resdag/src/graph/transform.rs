//! Fixed maps of a vector's entries, which give a readout nonlinear features.

use std::sync::Arc;

use resdag_core::{Allowed, Cell, Parameter, Parameters};

use super::stateless::Stateless;
use crate::Result;

const EXPONENT: Parameter = Parameter::new("exponent", 3.0, Allowed::Finite, "the power");
const KEEP_SIGN: Parameter = Parameter::new(
    "keep_sign",
    0.0,
    Allowed::Flag,
    "takes the power of the size, and keeps the sign",
);
const PADDING: Parameter = Parameter::new("padding", 1.0, Allowed::Finite, "the constant");
const SHARE: Parameter = Parameter::new(
    "share",
    0.5,
    Allowed::Share,
    "the share of the entries that is squared",
);

resdag_core::choice! {
    /// A map of a vector `x`, whose entries count from 0.
    #[non_exhaustive]
    pub enum Transform {
        /// The inputs side by side.
        #[default]
        Concatenate,
        /// `[x, padding]`.
        Pad,
        /// Each entry to the power `exponent`.
        Power,
        /// Even entries squared (Pathak et al. 2018).
        Nlat1,
        /// Each even entry from 2 on replaced by the product of the two before it (Chattopadhyay et al. 2020).
        Nlat2,
        /// Each inner even entry replaced by the product of its neighbours (the same).
        Nlat3,
        /// `[x, x²]` (Herteux and Räth 2020).
        ExtendedSquare,
        /// The first `share` of the entries squared (Barbosa et al. 2021).
        PartialSquare,
    }
}

/// A copy of the input in which `count` entries, `step` apart from entry `first` on, are products of the input's
/// entries that lie as far from `factors`.
fn products(
    widths: [usize; 2],
    [first, count, step]: [usize; 3],
    factors: [usize; 2],
) -> Arc<dyn Cell<f64>> {
    let apply = move |lanes: usize, input: &[f64], output: &mut [f64]| {
        output[..input.len()].copy_from_slice(input);
        // Neighbouring entries are one run of values, whatever the lanes.
        let (runs, length) = if step == 1 {
            (count.min(1), count * lanes)
        } else {
            (count, lanes)
        };
        for at in (0..runs).map(|run| run * step) {
            if length == 1 {
                output[first + at] = input[factors[0] + at] * input[factors[1] + at];
            } else {
                let [a, b] = factors.map(|factor| &input[(factor + at) * lanes..][..length]);
                output[(first + at) * lanes..]
                    .iter_mut()
                    .zip(a.iter().zip(b))
                    .for_each(|(slot, (a, b))| *slot = a * b);
            }
        }
    };
    Arc::new(Stateless { widths, apply })
}

fn power(width: usize, exponent: f64, keeps_sign: bool) -> Arc<dyn Cell<f64>> {
    let apply = move |_, input: &[f64], output: &mut [f64]| {
        if (1.0..=8.0).contains(&exponent) && exponent.fract() == 0.0 {
            output.copy_from_slice(input);
            (1..exponent as usize).for_each(|_| {
                output
                    .iter_mut()
                    .zip(input)
                    .for_each(|(power, x)| *power *= x)
            });
        } else {
            let base = |x: &f64| if keeps_sign { x.abs() } else { *x };
            output
                .iter_mut()
                .zip(input)
                .for_each(|(power, x)| *power = base(x).powf(exponent));
        }
        if keeps_sign {
            output
                .iter_mut()
                .zip(input)
                .for_each(|(power, x)| *power = power.copysign(*x));
        }
    };
    Arc::new(Stateless {
        widths: [width; 2],
        apply,
    })
}

impl Transform {
    /// Its options.
    #[doc(hidden)]
    pub fn parameters(self) -> &'static [Parameter] {
        match self {
            Self::Pad => &[PADDING],
            Self::Power => &[EXPONENT, KEEP_SIGN],
            Self::PartialSquare => &[SHARE],
            _ => &[],
        }
    }

    pub(super) fn cell(self, width: usize, parameters: &Parameters) -> Result<Arc<dyn Cell<f64>>> {
        let same = [width; 2];
        Ok(match self {
            Self::Concatenate => products(same, [0, 0, 1], [0, 0]),
            Self::Pad => {
                let padding = parameters.get(&PADDING)?;
                let apply = move |_, input: &[f64], output: &mut [f64]| {
                    output[..input.len()].copy_from_slice(input);
                    output[input.len()..].fill(padding);
                };
                Arc::new(Stateless {
                    widths: [width, width.saturating_add(1)],
                    apply,
                })
            }
            Self::Power => power(
                width,
                parameters.get(&EXPONENT)?,
                parameters.get(&KEEP_SIGN)? > 0.0,
            ),
            Self::Nlat1 => products(same, [0, width.div_ceil(2), 2], [0, 0]),
            Self::Nlat2 => products(same, [2, width.saturating_sub(1) / 2, 2], [1, 0]),
            Self::Nlat3 => products(same, [2, width.saturating_sub(2) / 2, 2], [1, 3]),
            Self::ExtendedSquare => {
                products([width, width.saturating_mul(2)], [width, width, 1], [0, 0])
            }
            Self::PartialSquare => products(
                same,
                [0, (parameters.get(&SHARE)? * width as f64) as usize, 1],
                [0, 0],
            ),
        })
    }
}
