//! Any bytes give a table or an error, and a table can be continued and written. The last byte
//! chooses the options.
#![no_main]

use resdag::{BackendKind, Config};
use resdag_table::{Block, Reader, TableFormat, TimeLabels, Training};

const OPTIONS: [&str; 8] = [
    "",
    "series_column = 1",
    "drivers = [2]",
    "resample = '1h'",
    "resample = 'month'",
    "resample = 0.5",
    "time_zone = 'Europe/Berlin'",
    "time_column = [1, 2]",
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let engine = BackendKind::Faer
        .engine()
        .unwrap()
        .with_memory_limit(1 << 28);
    let choice = bytes.last().and_then(|last| last.checked_sub(b'\n'));
    let options = choice.and_then(|choice| OPTIONS.get(usize::from(choice)));
    let config = Config::from_toml(options.unwrap_or(&"")).unwrap();
    let reader = Reader::new(&config, &engine).unwrap();
    let Ok(table) = reader.parse("data", bytes) else {
        return;
    };
    _ = table.summary().map(|(summary, _)| summary.to_string());
    let Ok(Training { config, data }) = Training::new(std::slice::from_ref(&table), &config) else {
        return;
    };
    for member in &data.members {
        let series = &member.series;
        assert!(!series.is_empty());
        let times = member.timeline.as_ref().map(|timeline| TimeLabels {
            timeline,
            rows: (series.len()..2 * series.len()).collect(),
        });
        let block = Block {
            key: member.key.as_ref(),
            times,
            ..Block::from(series)
        };
        TableFormat::default()
            .write(&mut Vec::new(), &[block])
            .unwrap();
    }
    if let Ok(columns) = config.columns_in(&data.series()) {
        _ = table.for_model(&columns, false);
        _ = table.truth_after(&data.members, &columns, 10);
    }
});
