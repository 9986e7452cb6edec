//! A direct model as a node's named arrays.

use resdag_core::nalgebra::DMatrix;
use resdag_core::{Arrays, Error};

use super::{Band, ColumnModel, Forecaster, SharedReadout};
use crate::base::Result;
use crate::plan::Direct;

// Each of these has the values of one column after those of the column before.
const SHARES: &str = "shares";
const BAND_SCALES: &str = "band_scales";
const BAND_QUANTILES: &str = "band_quantiles";
/// The shared readout's coefficients, lead time after lead time.
const READOUT: &str = "readout";

/// An array of `N` sizes for each of these columns.
fn sizes<'a, const N: usize>(
    arrays: &'a Arrays,
    name: &'static str,
    columns: usize,
) -> Result<&'a [[f64; N]]> {
    let values = arrays.vector(name)?;
    Error::check_size(name, columns.saturating_mul(N), values.len())?;
    for &value in values {
        Error::check_non_negative(name, value)?;
    }
    Ok(values.as_chunks().0)
}

impl Forecaster {
    pub(crate) fn to_arrays(&self) -> Arrays {
        let joined = |part: fn(&ColumnModel) -> &[f64]| {
            Vec::from_iter(self.columns.iter().flat_map(part).copied())
        };
        let arrays = Arrays::default()
            .with(SHARES, joined(|column| &column.shares))
            .with(BAND_SCALES, joined(|column| &column.band.scales))
            .with(BAND_QUANTILES, joined(|column| &column.band.quantiles));
        match &self.readout {
            Some(readout) => arrays.with(READOUT, readout.coefficients.as_slice().to_vec()),
            None => arrays,
        }
    }

    /// Checks everything, for the arrays may come from a file.
    pub(crate) fn from_arrays(spec: &Direct, arrays: &Arrays, columns: usize) -> Result<Self> {
        spec.validate()?;
        let shares = sizes(arrays, SHARES, columns)?;
        let scales = sizes(arrays, BAND_SCALES, columns)?;
        let quantiles = sizes(arrays, BAND_QUANTILES, columns)?;
        let column = |index: usize| ColumnModel {
            shares: shares[index],
            band: Band {
                scales: scales[index],
                quantiles: quantiles[index],
            },
        };
        let mut readout = None;
        if spec.taps > 0 {
            let values = arrays.vector(READOUT)?;
            let leads = values.len().div_ceil(spec.taps).max(1);
            Error::check_size(READOUT, spec.taps * leads, values.len())?;
            Error::check_finite(READOUT, values)?;
            let coefficients = DMatrix::from_column_slice(spec.taps, leads, values);
            readout = Some(SharedReadout { coefficients });
        }
        Ok(Self {
            spec: spec.clone(),
            readout,
            columns: (0..columns).map(column).collect(),
        })
    }
}
