//! A bank's features, against their definitions in plain arithmetic.

use resdag::SimdLevel;
use resdag::core::bank::{BankSpec, ScaleSpec, Sequences};
use resdag::core::cell::{CellSpec, CommonSpec, EsnSpec, InputWidths};
use resdag::core::{Arrays, Parameters, Runner};
use resdag::prelude::*;

use crate::support::*;

const COLUMNS: usize = 2;

/// Series in which every fifth row, but for the ends, only bridges a gap.
struct Gappy(Vec<Series>);

impl Gappy {
    fn is_present(&self, sequence: usize, row: usize) -> bool {
        row % 5 != 3 || row + 1 == self.0[sequence].len()
    }
}

impl Sequences for Gappy {
    fn rows(&self, sequence: usize) -> usize {
        self.0[sequence].len()
    }

    fn write(&self, sequence: usize, row: usize, slots: &mut [f64]) -> bool {
        slots.copy_from_slice(self.0[sequence].rows().nth(row).unwrap());
        self.is_present(sequence, row)
    }
}

fn spec() -> BankSpec {
    let scale = |kind, common, parameters, dilation, reads_changes| ScaleSpec {
        cell: CellSpec {
            kind,
            common,
            parameters,
        },
        dilation,
        reads_changes,
    };
    let units = || {
        CommonSpec::Units(EsnSpec {
            spectral_radius: Some(0.9),
            ..EsnSpec::new(5)
        })
    };
    let filters = Parameters::default().with("filters", 3);
    BankSpec {
        scales: vec![
            scale(CellKind::Esn, units(), Parameters::default(), 1, false),
            scale(CellKind::Filters, CommonSpec::None, filters, 4, false),
            scale(CellKind::Esn, units(), Parameters::default(), 7, true),
        ],
    }
}

/// The outputs of one scale at each row, with a runner for each phase of its dilation.
fn outputs_of(scale: &ScaleSpec, arrays: &Arrays, gains: &[f64], series: &Series) -> Vec<Vec<f64>> {
    let widths = InputWidths {
        feedback: COLUMNS,
        driver: 0,
    };
    let cell = scale.cell.build(arrays, widths, false, &engine()).unwrap();
    let mut runners = vec![Runner::new(cell, 1); scale.dilation];
    let rows = Vec::from_iter(series.rows());
    let output = |row: usize| {
        let change =
            |column: usize| (rows[row][column] - rows[row.max(1) - 1][column]) * gains[column];
        let input = match scale.reads_changes {
            true => (0..COLUMNS).map(change).collect(),
            false => rows[row].to_vec(),
        };
        runners[row % scale.dilation].step(&input).unwrap().to_vec()
    };
    (0..rows.len()).map(output).collect()
}

/// The eleven features of one output, from its rows and values.
fn features_of(points: &[(f64, f64)], thresholds: &[f64]) -> Vec<f64> {
    let mean = |term: &dyn Fn(f64, f64) -> f64| {
        points
            .iter()
            .map(|&(row, value)| term(row, value))
            .sum::<f64>()
            / points.len() as f64
    };
    let values = || points.iter().map(|point| point.1);
    let middle = mean(&|row, _| row);
    let mut features = Vec::from_iter(
        thresholds
            .iter()
            .map(|&limit| mean(&|_, value| f64::from(value > limit))),
    );
    features.extend([
        mean(&|row, value| {
            f64::from(value > thresholds[0]) * (row - middle) / (2.0 * middle + 1.0)
        }),
        values().fold(f64::MIN, f64::max),
        values().fold(f64::MAX, f64::min),
        mean(&|_, value| value),
        values().next_back().unwrap(),
    ]);
    features
}

#[test]
fn features_are_as_defined_for_any_lengths_and_gaps_at_every_level() {
    let lengths = (0..19).map(|index| 1 + index * 37 % 230);
    let data = Gappy(
        lengths
            .map(|rows| noise(rows, COLUMNS, rows as u64))
            .collect(),
    );
    let spec = spec();
    let (arrays, _) = spec
        .draw(&data, data.0.len(), COLUMNS, 3, &engine())
        .unwrap();
    let expected = |sequence: usize| {
        let mut of_outputs = Vec::new();
        for (scale, number) in spec.scales.iter().zip(1..) {
            let own = arrays.under(&format!("scale{number}."));
            let rows = outputs_of(
                scale,
                &own,
                arrays.vector("change_gains").unwrap(),
                &data.0[sequence],
            );
            let width = rows[0].len();
            for output in 0..width {
                let present = (0..rows.len()).filter(|&row| data.is_present(sequence, row));
                let points = Vec::from_iter(present.map(|row| (row as f64, rows[row][output])));
                let thresholds = own.vector("thresholds").unwrap()[output..]
                    .iter()
                    .step_by(width);
                of_outputs.push(features_of(&points, &Vec::from_iter(thresholds.copied())));
            }
        }
        Vec::from_iter((0..11).flat_map(|kind| of_outputs.iter().map(move |own| own[kind])))
    };
    for level in SimdLevel::available() {
        let engine = &engine().with_simd(level).unwrap();
        for (is_single, tolerance) in [(false, 1e-12), (true, 1e-4)] {
            let bank = spec.build(&arrays, COLUMNS, is_single, engine).unwrap();
            for chosen in [Vec::from_iter(0..19), vec![5], vec![]] {
                let features = bank.features(&data, &chosen, engine).unwrap();
                for (row, &sequence) in features.row_iter().zip(&chosen) {
                    let found = Vec::from_iter(row.iter().copied());
                    assert_close(&found, &expected(sequence), tolerance, "features");
                }
            }
        }
    }
}

#[test]
fn a_filter_ignores_the_level_once_its_taps_are_full() {
    let filters = Esn::of(CellKind::Filters)
        .parameter("filters", 40)
        .scaler(ScalerKind::None);
    let level = Series::new([3.0, -7.0, 0.5].repeat(12), 3).unwrap();
    let states = filters.reservoir(&level).unwrap().states(&level).unwrap();
    assert!(states.slice(8..).values().iter().all(|&value| value == 0.0));
    assert!(
        states
            .slice(7..8)
            .values()
            .iter()
            .all(|&value| value != 0.0)
    );
}
