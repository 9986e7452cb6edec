//! Any bytes give an error, or a model that runs and saves again.
#![no_main]

use resdag::{BackendKind, Model, Series};

/// The checksum would refuse nearly every change before the loader met it.
fn without_checksum(bytes: &[u8]) -> Vec<u8> {
    let key = br#"crc32\":"#;
    let mut bytes = bytes.to_vec();
    if let Some(start) = bytes
        .windows(key.len())
        .position(|window| window == key)
        .map(|at| at + key.len())
    {
        let digits = bytes[start..]
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        bytes[start..][..digits]
            .iter_mut()
            .zip(b"null".iter().chain(b" ".iter().cycle()))
            .for_each(|(a, b)| *a = *b);
    }
    bytes
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let engine = BackendKind::Faer
        .engine()
        .unwrap()
        .with_threads(1)
        .with_memory_limit(1 << 24);
    let Ok(model) = Model::from_bytes(&without_checksum(bytes), &engine) else {
        return;
    };
    let width = model.columns().training_width().clamp(1, 50);
    let value = |at: usize| {
        if at == 9 * width {
            f64::NAN
        } else {
            (at as f64).sin()
        }
    };
    let series = Series::new((0..12 * width).map(value).collect(), width).unwrap();
    _ = (
        model.predict(&series),
        model.forecast(&series, 3),
        model.forecast_with_drivers(&series, &series, 3),
    );
    _ = (model.export(), model.reservoir().states(&series));
    Model::from_bytes(&model.to_bytes().unwrap(), &engine).unwrap();
});
