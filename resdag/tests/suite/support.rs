use resdag::core::random::Stream;
use resdag::prelude::*;
use resdag::{Engine, SimdLevel, Stepping};

pub fn engines() -> Vec<Engine> {
    BackendKind::built()
        .map(|backend| backend.engine().unwrap().with_threads(2))
        .collect()
}

pub fn engine() -> Engine {
    engines().remove(0)
}

/// Each backend, stepping by its own products and by the fused kernels at each level.
pub fn all_steppers() -> Vec<Engine> {
    let variants = |engine: Engine| {
        let own = engine.clone().with_stepping(Stepping::Backend);
        SimdLevel::available()
            .map(move |level| engine.clone().with_simd(level).unwrap())
            .chain([own])
    };
    engines().into_iter().flat_map(variants).collect()
}

pub fn lorenz(rows: usize) -> Series {
    Lorenz::default().generate(rows).unwrap()
}

pub fn noise(rows: usize, width: usize, seed: u64) -> Series {
    Series::new(
        Stream::new(seed, "test noise", 0).normals(rows * width),
        width,
    )
    .unwrap()
}

pub fn mapped(series: &Series, map: impl Fn(f64) -> f64) -> Series {
    Series::new(
        series.values().iter().copied().map(map).collect(),
        series.width(),
    )
    .unwrap()
}

pub fn fit(toml: &str, series: &Series, engine: &Engine) -> resdag::Result<Model> {
    Config::from_toml(&toml.replace(';', "\n"))?.fit_on(std::slice::from_ref(series), engine)
}

/// |got − want| ≤ tolerance · max(1, |want|), entry by entry.
#[track_caller]
pub fn assert_close(got: &[f64], want: &[f64], tolerance: f64, context: impl std::fmt::Debug) {
    assert_eq!(got.len(), want.len(), "{context:?}");
    for (index, (got, want)) in got.iter().zip(want).enumerate() {
        assert!(
            (got - want).abs() <= tolerance * want.abs().max(1.0),
            "{context:?}: entry {index} is {got}, not {want}"
        );
    }
}

/// The outcome is an error whose message holds all of `words`.
#[track_caller]
pub fn assert_refused<T, E: std::fmt::Display>(outcome: Result<T, E>, words: &[&str]) {
    let Err(error) = outcome else {
        panic!("expected an error about {words:?}")
    };
    assert!(
        words.iter().all(|word| error.to_string().contains(word)),
        "{error} lacks one of {words:?}"
    );
}
