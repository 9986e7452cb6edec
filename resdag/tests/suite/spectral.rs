use std::sync::Arc;

use resdag::core::cell::EsnSpec;
use resdag::core::random::Stream;
use resdag::core::{Real, Topology, spectral};
use resdag::nalgebra::{ComplexField, DMatrix};
use resdag::{Engine, Warning, Weights};

use crate::support::*;

fn draw(
    units: usize,
    topology: Topology,
    radius: Option<f64>,
    seed: u64,
    engine: &Engine,
) -> (Arc<Weights>, Option<Warning>) {
    let spec = EsnSpec {
        topology,
        spectral_radius: radius,
        ..EsnSpec::new(units)
    };
    spec.draw(1, 0, seed, 0, engine)
        .map(|(weights, warning)| (weights.recurrent, warning))
        .unwrap()
}

fn of_matrix(matrix: &DMatrix<f64>, engine: &Engine) -> resdag::core::Result<f64> {
    spectral::radius(&Weights::from_matrix(matrix.as_view()).unwrap(), engine)
}

/// Gelfand's formula, by squaring sixty times. It shares nothing with an eigenvalue solver.
fn by_squaring(mut matrix: DMatrix<f64>) -> f64 {
    let mut log_radius = 0.0;
    for squarings in 0..60 {
        let size = matrix.amax();
        if size == 0.0 {
            return 0.0;
        }
        log_radius += size.ln() / 2f64.powi(squarings);
        matrix = (&matrix / size).pow(2);
    }
    log_radius.exp()
}

fn random_rotation(size: usize) -> DMatrix<f64> {
    noise(size, size, 1).view().qr().q()
}

#[test]
fn very_sparse_matrices_get_their_radius_or_are_reported_as_nilpotent() {
    for engine in engines() {
        let mut nilpotent = 0;
        for seed in 0..100 {
            let (weights, warning) = draw(
                20,
                Topology::ErdosRenyi { density: 0.02 },
                Some(0.9),
                seed,
                &engine,
            );
            let radius = by_squaring(weights.to_matrix());
            if warning.is_some() {
                assert_eq!((radius, weights.scale()), (0.0, 1.0), "seed {seed}");
                nilpotent += 1;
            } else {
                assert_close(&[radius], &[0.9], 1e-9, seed);
            }
        }
        assert!((10..90).contains(&nilpotent));
    }
}

#[test]
fn rings_zeros_and_rotations_have_closed_forms() {
    for engine in engines() {
        for units in [1, 2, 500, 200_000] {
            let (ring, _) = draw(
                units,
                Topology::Ring { link_weight: -3.0 },
                Some(0.9),
                0,
                &engine,
            );
            assert_close(&[ring.scale()], &[-0.9], 1e-12, units);
        }
        for (topology, scale) in [
            (Topology::Zero, 1.0),
            (Topology::DelayLine { link_weight: 0.1 }, 0.1),
        ] {
            let (weights, warning) = draw(200, topology, Some(0.9), 0, &engine);
            assert_eq!(
                (weights.scale(), warning),
                (
                    scale,
                    Some(Warning::Unscaled {
                        radius: 0.0,
                        target: 0.9
                    })
                )
            );
        }
        assert_eq!(
            of_matrix(
                &DMatrix::from_row_slice(2, 2, &[0.0, -2.0, 2.0, 0.0]),
                &engine
            ),
            Ok(2.0)
        );
        assert_close(
            &[of_matrix(&(random_rotation(150) * 3.0), &engine).unwrap()],
            &[3.0],
            1e-10,
            "orthogonal",
        );
        assert_close(
            &[of_matrix(&DMatrix::from_element(90, 90, 0.5), &engine).unwrap()],
            &[45.0],
            1e-10,
            "rank 1",
        );
    }
}

#[test]
fn the_rule_is_to_rescale_only_above_1e_8() {
    let (mut weights, _) = EsnSpec::new(1).draw(1, 0, 0, 0, &engine()).unwrap();
    for (radius, expected) in [(1e-8, 1e-8), (1.1e-8, 0.9)] {
        weights.recurrent = Arc::new(Weights::dense(1, 1, vec![radius]).unwrap());
        assert_eq!(
            weights.rescale(0.9, &engine()).unwrap().is_some(),
            radius == expected
        );
        assert_close(
            &[weights.recurrent.to_matrix::<f64>()[0] / expected],
            &[1.0],
            1e-11,
            radius,
        );
    }
}

#[test]
fn iteration_agrees_with_all_eigenvalues_over_many_seeds() {
    for engine in engines() {
        for seed in 0..120 {
            let units = 41 + Stream::new(seed, "size", 0).below(200);
            let links = [1.5, 3.0, 10.0][seed as usize / 3 % 3] / units as f64;
            let topologies = [
                Topology::Dense,
                Topology::ErdosRenyi { density: links },
                Topology::Diagonals {
                    density: 2.0 * links,
                },
            ];
            let (weights, _) = draw(units, topologies[seed as usize % 3], None, seed, &engine);
            let all = f64::backend(&engine)
                .eigenvalues(weights.to_matrix().as_view())
                .unwrap();
            let expected = all
                .into_iter()
                .map(ComplexField::modulus)
                .fold(0.0, f64::max);
            assert_close(
                &[spectral::radius(&weights, &engine).unwrap() / expected],
                &[1.0],
                1e-9,
                (seed, &engine),
            );
        }
    }
}

#[test]
fn connected_nilpotent_matrices_give_zero() {
    let shift = |size| DMatrix::from_fn(size, size, |row, column| f64::from(row == column + 1));
    for engine in engines() {
        assert_eq!(
            of_matrix(
                &DMatrix::from_row_slice(2, 2, &[0.1, 0.1, -0.1, -0.1]),
                &engine
            ),
            Ok(0.0)
        );
        for size in [3, 12, 40, 70] {
            let hidden = random_rotation(size) * shift(size) * random_rotation(size).transpose();
            assert_eq!(of_matrix(&hidden, &engine), Ok(0.0), "size {size}");
        }
    }
}

#[test]
fn hard_matrices_give_the_true_radius_or_an_error() {
    for engine in engines() {
        for size in [5, 30, 100, 300] {
            let entry = |row: usize, column: usize| {
                0.9 * f64::from(row == column + 1) + 0.1 * f64::from(column == row + 1)
            };
            let lopsided = (
                DMatrix::from_fn(size, size, entry),
                0.6 * (std::f64::consts::PI / (size + 1) as f64).cos(),
            );
            let jordan = DMatrix::from_fn(size, size, |row, column| {
                f64::from(row == column || row == column + 1)
            });
            let defective = (
                random_rotation(size) * jordan * random_rotation(size).transpose(),
                1.0,
            );
            for (matrix, radius) in [lopsided, defective] {
                match of_matrix(&matrix, &engine) {
                    Ok(found) => assert_close(&[found / radius], &[1.0], 1e-8, size),
                    refusal => {
                        // The lopsided matrix's eigenvalues are only 3^size times as sensitive as a
                        // symmetric one's.
                        assert!(
                            size > 5 || radius == 1.0,
                            "a radius that can be found was refused"
                        );
                        assert_refused(refusal, &["spectral radius", "sensitive"]);
                    }
                }
            }
        }
    }
}

#[test]
fn the_radius_scales_with_the_matrix_however_large_or_small() {
    for size in [10, 60] {
        let matrix = noise(size, size, 0).view().into_owned();
        for factor in [1e-200, 1e200] {
            let radius = of_matrix(&(&matrix * factor), &engine()).unwrap();
            assert_close(
                &[radius / factor],
                &[by_squaring(matrix.clone())],
                1e-9,
                factor,
            );
        }
    }
}
