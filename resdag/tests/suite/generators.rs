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
    let lorenz = Lorenz { dt, ..Lorenz::default() }.generate(500).unwrap();
    let rossler = Rossler { dt, ..Rossler::default() }.generate(500).unwrap();
    for row in 2..498 {
        let slopes = |series| [0, 1, 2].map(|column| slope(series, column, row, dt));
        let [x, y, z] = lorenz.slice(row..=row).values().try_into().unwrap();
        assert_close(&slopes(&lorenz), &[10.0 * (y - x), x * (28.0 - z) - y, x * y - 8.0 / 3.0 * z], 1e-6, row);
        let [x, y, z] = rossler.slice(row..=row).values().try_into().unwrap();
        assert_close(&slopes(&rossler), &[-y - z, x + 0.2 * y, 0.2 + z * (x - 5.7)], 1e-6, row);
    }
}

#[test]
fn mackey_glass_satisfies_its_equation_at_any_sampling() {
    let fine = MackeyGlass { dt: 0.05, ..MackeyGlass::default() }.generate(3_000).unwrap();
    for row in 340..2_998 {
        let (now, delayed) = (fine.values()[row], fine.values()[row - 340]);
        assert_close(&[slope(&fine, 0, row, 0.05)], &[0.2 * delayed / (1.0 + delayed.powi(10)) - 0.1 * now], 1e-6, row);
    }
    let generate = |dt, rows| MackeyGlass { dt, discard: 0, ..MackeyGlass::default() }.generate(rows).unwrap();
    let every_tenth: Vec<f64> = generate(0.07, 2_000).column(0).skip(9).step_by(10).collect();
    assert_close(generate(0.7, 200).values(), &every_tenth, 1e-3, "a delay that is no multiple of the step");
}

#[test]
fn seeds_select_orbits_and_bad_steps_are_refused() {
    assert_eq!(lorenz(10), lorenz(20).slice(..10));
    assert_ne!(lorenz(10), Lorenz { seed: 1, ..Lorenz::default() }.generate(10).unwrap());
    for dt in [0.0, -1.0, f64::NAN, 5.0] {
        assert_refused(Lorenz { dt, ..Lorenz::default() }.generate(10), &["dt"]);
    }
    assert_refused(MackeyGlass { tau: 0.0, ..MackeyGlass::default() }.generate(10), &["tau"]);
    assert_refused(Rossler::default().generate(usize::MAX), &["memory"]);
}
