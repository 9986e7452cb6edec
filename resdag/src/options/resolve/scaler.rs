//! Resolves how the columns are scaled.

use resdag_core::Arrays;

use super::Goal;
use crate::base::{Error, Result};
use crate::data::{Columns, ScalerKind, Scaling};
use crate::options::unread::Unread;

/// The scaling of `width` columns by the arrays of these names, if either is there.
fn scalings(
    arrays: &Arrays,
    [offset, scale]: [&'static str; 2],
    width: usize,
) -> Result<Vec<Option<Scaling>>> {
    let read = |name| match arrays.vector(name) {
        Ok(values) => {
            let what = format_args!("values of {name}");
            resdag_core::Error::check_size(what, width, values.len()).map(|()| Some(values))
        }
        Err(_) => Ok(None),
    };
    let offsets = read(offset)?;
    let scales = read(scale)?;
    let of_column = |column: usize| Scaling {
        offset: offsets.map_or(0.0, |all| all[column]),
        scale: scales.map_or(1.0, |all| all[column]),
    };
    let is_given = offsets.or(scales).is_some();
    Ok((0..width)
        .map(|column| is_given.then(|| of_column(column)))
        .collect())
}

/// The user's scaling of each input and then each target. It is empty if there is none.
pub(super) fn take_supplied(
    options: &mut Unread,
    columns: &Columns,
    goal: &Goal,
) -> Result<Vec<Option<Scaling>>> {
    let Some(arrays) = options.scaler_arrays().take() else {
        return Ok(Vec::new());
    };
    let mut supplied = scalings(
        &arrays,
        ["input_offset", "input_scale"],
        columns.widths().total(),
    )?;
    if *goal == Goal::States {
        return Ok(supplied);
    }
    let outputs = columns.output_slots().len();
    let of_outputs = scalings(&arrays, ["output_offset", "output_scale"], outputs)?;
    if columns.is_open_loop() {
        return Ok([supplied, of_outputs].concat());
    }
    for (input, output) in supplied.iter_mut().zip(of_outputs) {
        if let Some(output) = output
            && *input.get_or_insert(output) != output
        {
            let cure = "a forecast is fed back, so give its columns one scaling";
            return Err(Error::invalid(
                "the output's scaling",
                "unlike the input's",
                cure,
            ));
        }
    }
    Ok(supplied)
}

/// How the columns that have no `supplied` scaling get one.
pub(super) fn take_kind(options: &mut Unread, supplied: &[Option<Scaling>]) -> Result<ScalerKind> {
    if supplied.is_empty() || supplied.contains(&None) {
        return Ok(options.scaler().take_or_default());
    }
    let changes_nothing = supplied.iter().all(|&own| own == Some(Scaling::IDENTITY));
    match options.scaler().take() {
        None => Ok(ScalerKind::None),
        Some(ScalerKind::None) if changes_nothing => Ok(ScalerKind::None),
        Some(_) => {
            let reason = "beside arrays that scale every column, such as input_scale";
            Err(Error::inapplicable("scaler", reason))
        }
    }
}
