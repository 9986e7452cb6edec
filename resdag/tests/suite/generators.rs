use resdag::prelude::*;

use crate::support::*;

/// The slope of a finely sampled column, by a five-point difference.
fn slope(series: &Series, column: usize, row: usize, dt: f64) -> f64 {
    let at = |row: usize| series.view()[(column, row)];
    (8.0 * (at(row + 1) - at(row - 1)) - (at(row + 2) - at(row - 2))) / (12.0 * dt)
}

#[test]
fn flows_satisfy_their_equations() {
    let dt = 1e-3;
    let lorenz = Lorenz {
        dt,
        ..Lorenz::default()
    }
    .generate(500)
    .unwrap();
    let rossler = Rossler {
        dt,
        ..Rossler::default()
    }
    .generate(500)
    .unwrap();
    for row in 2..498 {
        let slopes = |series| [0, 1, 2].map(|column| slope(series, column, row, dt));
        let [x, y, z] = lorenz.slice(row..=row).values().try_into().unwrap();
        assert_close(
            &slopes(&lorenz),
            &[10.0 * (y - x), x * (28.0 - z) - y, x * y - 8.0 / 3.0 * z],
            1e-6,
            row,
        );
        let [x, y, z] = rossler.slice(row..=row).values().try_into().unwrap();
        assert_close(
            &slopes(&rossler),
            &[-y - z, x + 0.2 * y, 0.2 + z * (x - 5.7)],
            1e-6,
            row,
        );
    }
}

#[test]
fn mackey_glass_satisfies_its_equation_at_any_sampling() {
    let fine = MackeyGlass {
        dt: 0.05,
        ..MackeyGlass::default()
    }
    .generate(3_000)
    .unwrap();
    for row in 340..2_998 {
        let now = fine.values()[row];
        let delayed = fine.values()[row - 340];
        assert_close(
            &[slope(&fine, 0, row, 0.05)],
            &[0.2 * delayed / (1.0 + delayed.powi(10)) - 0.1 * now],
            1e-6,
            row,
        );
    }
    let generate = |dt, rows| {
        MackeyGlass {
            dt,
            discard: 0,
            ..MackeyGlass::default()
        }
        .generate(rows)
        .unwrap()
    };
    let every_tenth: Vec<f64> = generate(0.07, 2_000)
        .column(0)
        .skip(9)
        .step_by(10)
        .collect();
    assert_close(
        generate(0.7, 200).values(),
        &every_tenth,
        1e-3,
        "a delay that is no multiple of the step",
    );
}

#[test]
fn seeds_select_orbits_and_bad_steps_are_refused() {
    assert_eq!(lorenz(10), lorenz(20).slice(..10));
    assert_ne!(
        lorenz(10),
        Lorenz {
            seed: 1,
            ..Lorenz::default()
        }
        .generate(10)
        .unwrap()
    );
    for dt in [0.0, -1.0, f64::NAN, 5.0] {
        assert_refused(
            Lorenz {
                dt,
                ..Lorenz::default()
            }
            .generate(10),
            &["dt"],
        );
    }
    assert_refused(
        MackeyGlass {
            tau: 0.0,
            ..MackeyGlass::default()
        }
        .generate(10),
        &["tau"],
    );
    assert_refused(Rossler::default().generate(usize::MAX), &["memory"]);
}

#[test]
fn maps_satisfy_their_equations() {
    use resdag::datasets::{Henon, Logistic, Narma, Sines};
    let henon = Henon::default().generate(50).unwrap();
    for (now, next) in henon.rows().zip(henon.rows().skip(1)) {
        assert_close(
            next,
            &[1.0 - 1.4 * now[0] * now[0] + now[1], 0.3 * now[0]],
            1e-14,
            "Hénon",
        );
    }
    assert!(
        Logistic::default()
            .generate(50)
            .unwrap()
            .values()
            .windows(2)
            .all(|x| (x[1] - 3.9 * x[0] * (1.0 - x[0])).abs() < 1e-14)
    );
    // Long enough to run away a few times.
    let narma = Narma::default().generate(300_000).unwrap();
    let [u, y] = [0, 1].map(|column| Vec::from_iter(narma.column(column)));
    let expected = (9..299_999).map(|t| {
        0.3 * y[t] + 0.05 * y[t] * y[t - 9..=t].iter().sum::<f64>() + 1.5 * u[t] * u[t - 9] + 0.1
    });
    assert_close(&y[10..], &Vec::from_iter(expected), 1e-13, "NARMA");
    assert!(y.iter().all(|&y| y < 2.0) && u.iter().all(|u| (0.0..=0.5).contains(u)));
    let sines = Sines {
        waves: 2,
        ..Sines::default()
    }
    .generate(4)
    .unwrap();
    assert_close(
        &sines.values()[3..],
        &[(0.6f64.sin() + 0.933f64.sin()) / 2.0],
        1e-15,
        "sines",
    );
}

#[test]
fn fields_and_the_circuit_satisfy_their_equations() {
    use resdag::datasets::{DoubleScroll, KuramotoSivashinsky, Lorenz96};
    let middle_and_slope = |series: Series, dt: f64| {
        let rows = Vec::from_iter(series.rows());
        (
            rows[1].to_vec(),
            Vec::from_iter(
                rows[0]
                    .iter()
                    .zip(rows[2])
                    .map(|(before, after)| (after - before) / (2.0 * dt)),
            ),
        )
    };
    let (x, slope) = middle_and_slope(
        Lorenz96 {
            points: 7,
            dt: 1e-4,
            discard: 50_000,
            ..Default::default()
        }
        .generate(3)
        .unwrap(),
        1e-4,
    );
    assert_close(
        &slope,
        &Vec::from_iter(
            (0..7).map(|i| (x[(i + 1) % 7] - x[(i + 5) % 7]) * x[(i + 6) % 7] - x[i] + 8.0),
        ),
        1e-4,
        "Lorenz-96",
    );
    let (v, slope) = middle_and_slope(
        DoubleScroll {
            dt: 1e-3,
            ..Default::default()
        }
        .generate(3)
        .unwrap(),
        1e-3,
    );
    let g = (v[0] - v[1]) / 3.44 + 4.5e-5 * (11.6 * (v[0] - v[1])).sinh();
    assert_close(
        &slope,
        &[v[0] / 1.2 - g, g - v[2], v[1] - 0.193 * v[2]],
        1e-5,
        "double scroll",
    );

    let (u, slope) = middle_and_slope(
        KuramotoSivashinsky {
            points: 512,
            dt: 0.01,
            discard: 4_000,
            ..Default::default()
        }
        .generate(3)
        .unwrap(),
        0.01,
    );
    let h: f64 = 22.0 / 512.0;
    let expected = (0..512).map(|i| {
        let [a, b, c, d, e] = [510, 511, 0, 1, 2].map(|shift| u[(i + shift) % 512]);
        -c * (d - b) / (2.0 * h)
            - (b - 2.0 * c + d) / h.powi(2)
            - (a - 4.0 * b + 6.0 * c - 4.0 * d + e) / h.powi(4)
    });
    assert!(slope.iter().any(|slope| slope.abs() > 0.05));
    assert_close(
        &slope,
        &Vec::from_iter(expected),
        1e-2,
        "Kuramoto–Sivashinsky",
    );
}
