//! The criterion suite. Each benchmark is named `CASE/RUNNER`, where the runner is a backend, or
//! `fused` for the core's own kernels.

use std::sync::Arc;
use std::time::Duration;

use criterion::{BatchSize, Bencher, Criterion};
use resdag::core::backend::Operand::Plain;
use resdag::core::random::Stream;
use resdag::core::{Real, Team, Topology, spectral};
use resdag::nalgebra::DMatrix;
use resdag::{BackendKind, Engine, Esn, EsnWeights, SimdLevel, Stepping, Weights};
use resdag_bench::sweep::{runner, weights};
use resdag_bench::workload::Workload;

fn bench(
    criterion: &mut Criterion,
    case: &str,
    runner: &str,
    routine: impl FnMut(&mut Bencher<'_>),
) {
    criterion
        .benchmark_group(case)
        .bench_function(runner, routine);
}

fn random(rows: usize, columns: usize) -> DMatrix<f64> {
    DMatrix::from_vec(
        rows,
        columns,
        Stream::new(0, "bench", 0).normals(rows * columns),
    )
}

/// One backend call each, so on one thread.
fn primitives(criterion: &mut Criterion, engine: &Engine) {
    let backend = f64::backend(engine);
    let square = random(500, 500);
    let rows = random(512, 1_000);
    let small = random(200, 200);
    let gram = square.tr_mul(&square) + DMatrix::identity(500, 500);
    let mut case = |name: &str, start: &DMatrix<f64>, call: &dyn Fn(&mut DMatrix<f64>)| {
        bench(criterion, name, engine.name(), |b| {
            b.iter_batched_ref(|| start.clone(), call, BatchSize::PerIteration)
        });
    };
    case("product, 500 x 500", &square, &|out| {
        backend
            .add_product(
                out.as_view_mut(),
                1.0,
                Plain(square.as_view()),
                Plain(square.as_view()),
            )
            .unwrap();
    });
    case(
        "rank update, 512 rows of 1000",
        &random(1_000, 1_000),
        &|gram| {
            backend
                .rank_update(gram.as_view_mut(), 1.0, rows.as_view())
                .unwrap();
        },
    );
    case("Cholesky, 500", &gram, &|matrix| {
        backend.cholesky(matrix.as_view_mut()).unwrap()
    });
    case("QR update, 500 rows of 500", &square, &|rows| {
        backend
            .qr_update(gram.clone().as_view_mut(), rows.as_view_mut())
            .unwrap();
    });
    case("SVD, 500", &square, &|matrix| {
        _ = backend.svd(matrix.as_view()).unwrap()
    });
    case("eigenvalues, 200", &small, &|matrix| {
        _ = backend.eigenvalues(matrix.as_view()).unwrap()
    });
}

fn step<T: Real>(
    criterion: &mut Criterion,
    case: &str,
    weights: &EsnWeights,
    lanes: usize,
    engine: &Engine,
) {
    let name = if engine.stepping() == Stepping::Fused {
        "fused"
    } else {
        engine.name()
    };
    bench(criterion, &format!("step, {case}"), name, |b| {
        let mut runner = runner::<T>(weights, lanes, engine).unwrap();
        b.iter(|| runner.advance(Team::alone()));
    });
}

/// On one thread.
fn steps(criterion: &mut Criterion, engine: &Engine) {
    let draw = |units, topology| weights(units, topology, 3, engine).unwrap();
    let dense = draw(500, Topology::Dense);
    let sparse = draw(1_000, Topology::ErdosRenyi { density: 0.1 });
    // Multiplying the scale in makes the entries need all 64 bits.
    let recurrent = Arc::new(Weights::from_matrix(dense.recurrent.to_matrix().as_view()).unwrap());
    step::<f64>(
        criterion,
        "100 dense",
        &draw(100, Topology::Dense),
        1,
        engine,
    );
    step::<f64>(criterion, "500 dense", &dense, 1, engine);
    step::<f64>(
        criterion,
        "500 dense, full-width weights",
        &EsnWeights {
            recurrent,
            ..dense.clone()
        },
        1,
        engine,
    );
    step::<f32>(criterion, "500 dense, f32", &dense, 1, engine);
    step::<f64>(criterion, "500 dense, 16 lanes", &dense, 16, engine);
    step::<f64>(criterion, "500 dense, 64 lanes", &dense, 64, engine);
    step::<f64>(
        criterion,
        "500 on 10 diagonals",
        &draw(500, Topology::Diagonals { density: 0.02 }),
        1,
        engine,
    );
    step::<f64>(criterion, "1000 at 10%", &sparse, 1, engine);
    step::<f64>(criterion, "1000 at 10%, 16 lanes", &sparse, 16, engine);
    if engine.stepping() == Stepping::Fused {
        step::<f64>(
            criterion,
            "5000 with 10 links",
            &draw(5_000, Topology::ErdosRenyi { density: 0.002 }),
            1,
            engine,
        );
        for level in SimdLevel::available().skip(1) {
            let engine = &engine.clone().with_simd(level).unwrap();
            step::<f64>(criterion, &format!("500 dense, {level}"), &dense, 1, engine);
            step::<f64>(
                criterion,
                &format!("500 dense, 16 lanes, {level}"),
                &dense,
                16,
                engine,
            );
            step::<f64>(
                criterion,
                &format!("1000 at 10%, {level}"),
                &sparse,
                1,
                engine,
            );
        }
    }
}

/// On all threads.
fn models(criterion: &mut Criterion, engine: &Engine) {
    let matrix = weights(1_000, Topology::Dense, 1, engine)
        .unwrap()
        .recurrent;
    bench(
        criterion,
        "spectral radius, 1000 dense",
        engine.name(),
        |b| b.iter(|| spectral::radius(&matrix, engine).unwrap()),
    );
    let [small, dense, medium, ngrc] =
        ["small", "dense", "medium", "ngrc"].map(|name| Workload::named(name).unwrap());
    let automatic_ridge = Esn::new(500).config().clone();
    let standard =
        [small, dense, medium, ngrc].map(|workload| (workload.name, workload, workload.config()));
    for (name, workload, config) in
        standard
            .into_iter()
            .chain([("500 units, automatic ridge", dense, automatic_ridge)])
    {
        let data = [workload.data().unwrap()];
        bench(criterion, &format!("fit, {name}"), engine.name(), |b| {
            b.iter(|| config.fit_on(&data, engine).unwrap())
        });
    }
}

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    steps(&mut criterion, &BackendKind::default().engine().unwrap());
    for backend in BackendKind::built() {
        let engine = backend.engine().unwrap();
        primitives(&mut criterion, &engine);
        steps(
            &mut criterion,
            &engine.clone().with_stepping(Stepping::Backend),
        );
        models(&mut criterion, &engine);
    }
}
