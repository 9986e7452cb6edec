use resdag::datasets::KuramotoSivashinsky;
use resdag::prelude::*;
use resdag::{Boundary, Readouts};

use crate::support::*;

/// A linear rule on a grid: each point takes from its left and upper neighbours, at a rate that
/// depends on `place`.
fn linear_field([rows, columns]: [usize; 2], boundary: Boundary, place: f64, seed: u64) -> Series {
    let before = |at: usize, length: usize| {
        if boundary == Boundary::Periodic {
            (at + length - 1) % length
        } else {
            at.saturating_sub(1)
        }
    };
    let mut values = noise(1, rows * columns, seed).into_values();
    for at in 0..5 * rows * columns {
        let start = at - at % (rows * columns);
        let row = at / columns % rows;
        let column = at % columns;
        let left = values[start + row * columns + before(column, columns)];
        let upper = values[start + before(row, rows) * columns + column];
        values.push(0.5 * values[at] + (0.3 + place * column as f64) * left - 0.2 * upper);
    }
    Series::new(values, rows * columns).unwrap()
}

#[test]
fn patches_learn_a_local_rule_exactly() {
    for (grid, patch) in [([1, 12], vec![3]), ([1, 40], vec![2]), ([4, 6], vec![2, 3])] {
        for (boundary, readouts) in [Boundary::Periodic, Boundary::Bounded]
            .into_iter()
            .flat_map(|b| [(b, Readouts::Shared), (b, Readouts::PerPatch)])
        {
            let field = |seed| {
                linear_field(
                    grid,
                    boundary,
                    if readouts == Readouts::PerPatch {
                        0.01
                    } else {
                        0.0
                    },
                    seed,
                )
            };
            let linear = Ngrc::new()
                .delays(1)
                .degree(1)
                .cumulative(true)
                .ridge(1e-14)
                .halo(1)
                .boundary(boundary)
                .readouts(readouts);
            let linear = linear
                .grid(&grid[usize::from(grid[0] == 1)..])
                .patch(patch.clone());
            let model = linear
                .fit_many(&Vec::from_iter((1..30).map(field)))
                .unwrap();
            let model = Model::from_bytes(&model.to_bytes().unwrap(), &engine()).unwrap();
            let (start, rest) = field(0).split_at(1);
            assert_close(
                model.forecast(&start, 5).unwrap().values(),
                rest.values(),
                1e-7,
                (grid, boundary, readouts),
            );
            assert_close(
                model.predict(&field(0)).unwrap().slice(..5).values(),
                rest.values(),
                1e-7,
                "open loop",
            );
        }
    }
}

#[test]
fn a_turbulent_field_is_forecast_alike_alone_and_in_a_batch() {
    let data = KuramotoSivashinsky {
        length: 50.0,
        points: 128,
        ..Default::default()
    }
    .generate(1_100)
    .unwrap();
    let (train, test) = data.split_at(1_000);
    let model = Config {
        patch: Some(vec![8]),
        halo: Some(10),
        ..Config::default()
    }
    .fit(&train)
    .unwrap();
    let forecast = model.forecast(&train, 100).unwrap();
    assert!(valid_steps(&forecast, &test, 0.3).unwrap() > 60);
    assert_close(
        model.forecasts_from(&data, &[900, 1_000], 20).unwrap()[1].values(),
        forecast.slice(..20).values(),
        1e-6,
        "batch",
    );
}

#[test]
fn a_field_that_cannot_be_cut_says_why() {
    let data = noise(50, 12, 0);
    for (options, words) in [
        ("patch = [5]", "divisor"),
        ("patch = [2]; grid = [5, 2]", "expected 12, found 10"),
        ("patch = [2, 2]", "patch is"),
        ("halo = 2", "a field, which needs patch"),
        ("patch = [2]; drivers = [1]", "drivers does not apply"),
    ] {
        assert_refused(fit(options, &data, &engine()), &[words]);
    }
}
