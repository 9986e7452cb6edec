//! Running pieces of a series side by side changes no result.

use std::sync::Arc;

use resdag::core::sweep::{Feed, Place, Sweep};
use resdag::core::{Cell, Runner};
use resdag::prelude::*;

use crate::support::*;

struct Inputs<'a>(&'a [Series]);

impl Feed for Inputs<'_> {
    fn lengths(&self) -> Vec<usize> {
        self.0.iter().map(Series::len).collect()
    }

    fn write(&self, place: Place, slots: &mut [f64], stride: usize) {
        let row = self.0[place.series].rows().nth(place.row).unwrap();
        slots
            .iter_mut()
            .step_by(stride)
            .zip(row)
            .for_each(|(slot, value)| *slot = *value);
    }
}

fn cell(esn: Esn, inputs: &Series) -> Arc<dyn Cell<f64>> {
    esn.scaler(ScalerKind::None)
        .reservoir(inputs)
        .unwrap()
        .cell()
        .unwrap()
}

/// Checks the sweep against plain stepping. Returns its seams at the start and at the end, and its
/// repeats.
fn check(
    cell: &Arc<dyn Cell<f64>>,
    series: &[Series],
    overlap: Option<usize>,
    threads: usize,
) -> (usize, usize, usize) {
    let feed = Inputs(series);
    let engine = engine().with_threads(threads);
    let mut sweep = Sweep::new(cell.clone(), &feed, threads, &engine);
    if let Some(overlap) = overlap {
        sweep = sweep.with_overlap(overlap);
    }
    let planned_seams = sweep.seams();
    for (outputs, series) in sweep.outputs().unwrap().iter().zip(series) {
        let sequential = Runner::new(cell.clone(), 1).run(series.view()).unwrap();
        assert_close(
            outputs,
            sequential.as_slice(),
            if cell.precision() > 1e-9 { 1e-4 } else { 1e-12 },
            threads,
        );
    }
    (planned_seams, sweep.seams(), sweep.repeats())
}

#[test]
fn forgetful_reservoirs_run_in_pieces_and_match() {
    let one = [noise(6_000, 2, 0)];
    let several = [noise(2_500, 2, 1), noise(3, 2, 2), noise(3_100, 2, 3)];
    for esn in [
        Esn::new(150).leak_rate(0.3),
        Esn::new(333).density(0.05),
        Esn::new(200)
            .topology(TopologyKind::Diagonals)
            .activation(Activation::Relu),
        Esn::new(200).density(0.1).precision(Precision::F32),
    ] {
        let cell = cell(esn, &one[0]);
        for (series, threads) in [(&one[..], 2), (&several[..], 3), (&one[..], 1)] {
            let (_, seams, repeats) = check(&cell, series, None, threads);
            assert!(
                (seams > 0 || threads == 1) && repeats == 0,
                "{seams} seams, {repeats} repeats"
            );
        }
    }
}

#[test]
fn reservoirs_that_remember_fail_the_seam_check_and_run_in_sequence() {
    let series = [noise(4_000, 1, 0)];
    let sparse = Esn::new(200).density(0.05);
    for esn in [
        sparse
            .clone()
            .spectral_radius(3.0)
            .input_scaling(0.01)
            .bias_scaling(0.01),
        sparse.clone().leak_rate(0.001),
        sparse.activation(Activation::Identity).spectral_radius(1.0),
    ] {
        let cell = cell(esn, &series[0]);
        let (planned, seams, repeats) = check(&cell, &series, Some(50), 2);
        assert!(
            planned > 0 && seams == 0 && repeats == 2,
            "{planned}, {seams}, {repeats}"
        );
        assert_eq!(
            check(&cell, &series, None, 2),
            (0, 0, 0),
            "the pilot run sees it coming"
        );
    }
}

#[test]
fn a_stretch_without_the_esp_that_the_pilot_misses_is_caught_at_a_seam() {
    let strong = noise(8_000, 1, 0).into_values().into_iter().enumerate();
    let series = [Series::from(
        strong
            .map(|(row, x)| if row % 2_000 < 500 { 50.0 * x } else { 0.0 })
            .collect::<Vec<_>>(),
    )];
    let cell = cell(
        Esn::new(200)
            .density(0.05)
            .spectral_radius(3.0)
            .bias_scaling(0.01),
        &series[0],
    );
    let (planned, _, repeats) = check(&cell, &series, None, 2);
    assert!(planned > 0 && repeats > 0);
}

#[test]
fn a_slightly_short_overlap_is_lengthened() {
    let series = [noise(6_000, 1, 0)];
    let (_, seams, repeats) = check(
        &cell(Esn::new(200).density(0.05).leak_rate(0.5), &series[0]),
        &series,
        Some(50),
        2,
    );
    assert!(seams > 0 && repeats == 1, "{seams}, {repeats}");
}

#[test]
fn threads_change_no_forecast_beyond_rounding_and_no_step_at_all() {
    let data = lorenz(3_000);
    for toml in [
        "units = 450; ridge = 1e-2",
        "units = 800; density = 0.1; ridge = 1e-2",
        "cell = 'ngrc'; ridge = 1e-2",
    ] {
        let alone = fit(toml, &data, &engine().with_threads(1)).unwrap();
        for engine in [2, 3].map(|threads| engine().with_threads(threads)) {
            let forecast = fit(toml, &data, &engine)
                .unwrap()
                .forecast(&data, 10)
                .unwrap();
            assert_close(
                forecast.values(),
                alone.forecast(&data, 10).unwrap().values(),
                1e-8,
                toml,
            );
            let long = |model: &Model| model.forecast(&data.slice(..100), 150).unwrap();
            assert_eq!(long(&alone.on(&engine).unwrap()), long(&alone));
        }
    }
}
