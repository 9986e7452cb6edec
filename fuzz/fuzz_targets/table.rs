//! Any bytes give a table or an error, and a table can be continued and written.
#![no_main]

use resdag::{BackendKind, Config};
use resdag_cli::table::{Block, ReadOptions, Table, TimeLabels, for_fitting, write_csv};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let engine = BackendKind::Faer
        .engine()
        .unwrap()
        .with_memory_limit(1 << 28);
    let Ok(table) = Table::parse("data".into(), bytes, &ReadOptions::default(), &engine) else {
        return;
    };
    _ = table
        .summary(&Config::default())
        .map(|(summary, _)| summary.to_string());
    let Ok(data) = for_fitting(vec![table], &mut Config::default()) else {
        return;
    };
    let series = &data[0].series;
    let timeline = data[0].timeline.as_ref();
    assert!(!series.is_empty());
    let times = timeline.map(|timeline| TimeLabels {
        timeline,
        rows: (series.len()..2 * series.len()).collect(),
    });
    write_csv(
        &mut Vec::new(),
        &[Block {
            series,
            key: None,
            times,
        }],
    )
    .unwrap();
});
