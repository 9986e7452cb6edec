use resdag::Engine;
use resdag::core::Error;
use resdag::core::random::Stream;
use resdag::core::readout::{Accumulator, RowProducts, Solver};
use resdag::nalgebra::DMatrix;

use crate::support::*;

const SOLVERS: [Solver; 2] = [Solver::Cholesky, Solver::Qr];

fn accumulate(
    solver: Solver,
    x: &DMatrix<f64>,
    y: &DMatrix<f64>,
    has_intercept: bool,
    engine: &Engine,
) -> Accumulator {
    let mut sums = Accumulator::new(solver, x.ncols(), y.ncols(), has_intercept, engine).unwrap();
    sums.add_pairs(x.as_view(), y.as_view(), engine).unwrap();
    sums
}

fn random(rows: usize, columns: usize, seed: u64) -> DMatrix<f64> {
    noise(rows, columns, seed).view().transpose()
}

#[test]
fn equal_columns_share_their_weight() {
    let x = DMatrix::from_column_slice(3, 2, &[1.0, 2.0, 3.0, 1.0, 2.0, 3.0]);
    let y = DMatrix::from_column_slice(3, 1, &[2.0, 4.0, 6.0]);
    for engine in engines() {
        for (alpha, expected) in [(1.0, 28.0 / 29.0), (1e-12, 1.0), (1e-300, 1.0), (0.0, 1.0)] {
            let readout = accumulate(Solver::for_alpha(alpha), &x, &y, false, &engine)
                .solve(alpha, &engine)
                .unwrap();
            assert_close(readout.coefficients.as_slice(), &[expected; 2], 1e-9, alpha);
        }
        let singular = accumulate(Solver::Cholesky, &x, &y, false, &engine).solve(0.0, &engine);
        assert_eq!(singular, Err(Error::IllConditioned { alpha: 0.0 }));
    }
}

#[test]
fn any_chunks_and_any_merges_give_the_same_readout() {
    let x = random(1_500, 21, 0).add_scalar(50.0);
    let y = random(1_500, 2, 1);
    for (engine, solver) in engines()
        .iter()
        .flat_map(|engine| SOLVERS.map(|solver| (engine, solver)))
    {
        let whole = accumulate(solver, &x, &y, true, engine)
            .solve(1e-3, engine)
            .unwrap();
        for chunk in [1, 7, 1_000] {
            let mut parts =
                [(); 4].map(|()| Accumulator::new(solver, 21, 2, true, engine).unwrap());
            let mut stream = Stream::new(0, "parts", 0);
            for first in (0..1_500).step_by(chunk) {
                let count = chunk.min(1_500 - first);
                parts[1 + stream.below(3)]
                    .add_pairs(x.rows(first, count), y.rows(first, count), engine)
                    .unwrap();
            }
            let merged = parts
                .into_iter()
                .reduce(|mut all, part| all.merge(part, engine).map(|()| all).unwrap());
            let readout = merged.unwrap().solve(1e-3, engine).unwrap();
            assert_close(
                readout.coefficients.as_slice(),
                whole.coefficients.as_slice(),
                1e-11,
                (solver, chunk),
            );
            assert_close(
                readout.intercept.as_slice(),
                whole.intercept.as_slice(),
                1e-9,
                (solver, chunk),
            );
        }
    }
}

#[test]
fn wide_problems_meet_the_optimality_condition_on_any_number_of_threads() {
    let x = random(700, 613, 0);
    for (engine, solver) in engines()
        .iter()
        .flat_map(|engine| SOLVERS.map(|solver| (engine, solver)))
    {
        for (threads, outputs) in [(1, 3), (2, 3), (5, 3), (2, 70)] {
            let engine = engine.clone().with_threads(threads);
            let y = random(700, outputs, 1);
            let sums = accumulate(solver, &x, &y, true, &engine);
            let readout = sums.clone().solve(0.5, &engine).unwrap();
            let mut misses = &x * &readout.coefficients - &y;
            misses
                .row_iter_mut()
                .for_each(|mut row| row += readout.intercept.transpose());
            assert!(
                (x.tr_mul(&misses) + &readout.coefficients * 0.5).amax() < 1e-10
                    && misses.row_sum().amax() < 1e-10
            );
            assert_close(
                &[sums.mean_squared_error(&readout).unwrap()],
                &[misses.norm_squared() / y.len() as f64],
                1e-11,
                solver,
            );
        }
    }
}

#[test]
fn qr_keeps_directions_that_the_normal_equations_lose() {
    // Singular values from 1 down to 1e-11, and a target that needs them all.
    let values =
        DMatrix::from_diagonal(&Vec::from_iter((0..12).map(|power| 0.1f64.powi(power))).into());
    let x = random(3_000, 12, 0).qr().q() * values * random(12, 12, 1).qr().q();
    let expected = random(12, 1, 2);
    for engine in engines() {
        let solve = |solver| {
            accumulate(solver, &x, &(&x * &expected), false, &engine).solve(1e-28, &engine)
        };
        assert_close(
            solve(Solver::Qr).unwrap().coefficients.as_slice(),
            expected.as_slice(),
            1e-3,
            &engine,
        );
        assert_eq!(
            solve(Solver::Cholesky),
            Err(Error::IllConditioned { alpha: 1e-28 })
        );
    }
}

#[test]
fn a_fit_turns_to_qr_when_cholesky_cannot_be_trusted_and_keeps_its_penalty() {
    let data = mapped(&lorenz(500), |x| 1e3 * x);
    for engine in engines() {
        let model = fit(
            "cell = 'ngrc'; scaler = 'none'; ridge = 1e-6",
            &data,
            &engine,
        )
        .unwrap();
        assert_eq!(
            (model.report().solver, model.report().ridge),
            (Solver::Qr, 1e-6)
        );
        let model = fit("cell = 'ngrc'; ridge = 1e-6", &data, &engine).unwrap();
        assert_eq!(model.report().solver, Solver::Cholesky);
    }
}

#[test]
fn the_dual_form_and_the_cut_off_accumulator_agree_with_qr() {
    let engine = &engine();
    let x = DMatrix::from_vec(30, 50, noise(30, 50, 0).into_values());
    let y = DMatrix::from_vec(30, 40, noise(30, 40, 1).into_values());
    for has_intercept in [true, false] {
        let summary = |solver, x: &DMatrix<f64>, y: &DMatrix<f64>| {
            let mut all = Accumulator::new(solver, 50, 40, has_intercept, engine).unwrap();
            let mut rest = all.clone();
            all.add_pairs(x.rows_range(..9), y.rows_range(..9), engine)
                .unwrap();
            rest.add_pairs(x.rows_range(9..), y.rows_range(9..), engine)
                .unwrap();
            all.merge_values(&rest.to_values(), engine).unwrap();
            all
        };
        let [exact, cut_off] = [Solver::Qr, Solver::Cholesky].map(|solver| summary(solver, &x, &y));
        let readout = exact.clone().solve(0.3, engine).unwrap();
        let errors = [&exact, &cut_off].map(|own| own.mean_squared_error(&readout).unwrap());
        assert_close(&errors[..1], &errors[1..], 1e-9, "errors");
        let expected = readout.coefficients.as_slice();
        assert_close(
            cut_off.solve(0.3, engine).unwrap().coefficients.as_slice(),
            expected,
            1e-9,
            "cut off",
        );

        let centred = |own: &DMatrix<f64>| {
            let means = own.row_mean() * f64::from(has_intercept);
            own.map_with_location(|_, column, value| value - means[column])
        };
        let products =
            RowProducts::new(&centred(&x), &[0..20, 20..50], has_intercept, engine).unwrap();
        let dual = products.solve(0.3, &centred(&y), &[4], engine).unwrap();
        assert_close(
            dual.coefficients(&centred(&x), engine).unwrap().as_slice(),
            expected,
            1e-9,
            "dual",
        );
        let others = summary(
            Solver::Qr,
            &x.clone().remove_row(4),
            &y.clone().remove_row(4),
        );
        let others = others.solve(0.3, engine).unwrap();
        let miss = y.row(4) - x.row(4) * others.coefficients - others.intercept.transpose();
        assert_close(dual.misses.as_slice(), miss.as_slice(), 1e-9, "left out");
    }
}

#[test]
fn the_jobs_that_are_left_over_share_all_the_threads() {
    let shares = |threads: usize, jobs: usize| {
        let engine = engine().with_threads(threads);
        engine.map(vec![(); jobs], |(), share| share.threads())
    };
    assert_eq!(shares(2, 3), [1, 1, 2]);
    assert_eq!(shares(2, 4), [1, 1, 1, 1]);
    assert_eq!(shares(4, 6), [1, 1, 1, 1, 2, 2]);
    assert_eq!(shares(7, 2), [3, 3]);
    assert_eq!(shares(3, 1), [3]);
}
