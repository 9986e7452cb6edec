//! Files that are not plain text. `tests/data/make.py` writes those that are read here.

use std::path::Path;

use resdag::Series;
use resdag_table::{Reader, TableFormat};

use crate::support::*;

#[cfg(any(feature = "xlsx", feature = "parquet"))]
#[track_caller]
fn assert_is_the_sample(bytes: &[u8], options: &str, next: &str) {
    let data = first(bytes, &format!("drivers = ['wind', 'sale']; {options}"));
    let expected = first(
        include_bytes!("../data/sample.csv"),
        "drivers = ['wind', 'sale']",
    );
    assert_eq!(data.series.names(), expected.series.names());
    assert!(same(data.series.values(), expected.series.values()));
    assert_eq!(times_after(&data, 1), [next]);
}

#[test]
fn a_written_table_reads_back_in_each_format() {
    let series = Series::new(vec![0.1, 2.0, -3e-9, 4.0, 5.5, 1.0], 2).unwrap();
    let series = series.with_names(["a,\tb", "=c"]).unwrap();
    for name in ["t.csv", "t.TSV", "t.csv.gz", "t.npy", "t.npy.gz"] {
        let format = TableFormat::of(Path::new(name));
        let mut bytes = Vec::new();
        format.write(&mut bytes, &[(&series).into()]).unwrap();
        assert_eq!(bytes.starts_with(b"\x1f\x8b"), name.ends_with("gz"));
        let read = first(&bytes, "").series;
        assert_eq!(read.values(), series.values(), "{name}");
        assert!(
            format.is_array() || read.names() == series.names(),
            "{name}"
        );
    }
}

#[test]
fn gzip_is_refused_if_it_is_cut_off_or_unpacks_beyond_memory() {
    let zeros = Series::from(vec![0.0; 500_000]);
    let mut bytes = Vec::new();
    let format = TableFormat::of(Path::new("t.npy.gz"));
    format.write(&mut bytes, &[(&zeros).into()]).unwrap();
    assert!(refusal(&bytes[..bytes.len() - 4], "").starts_with("cannot read"));
    let reader = Reader::new(&config(""), &engine().with_memory_limit(1 << 20)).unwrap();
    let message = reader.parse("data", &bytes).err().unwrap().to_string();
    assert!(message.contains("the file"), "{message}");
}

#[test]
#[cfg(feature = "xlsx")]
fn a_workbook_is_read_as_its_text_would_be() {
    let workbook = include_bytes!("../data/sample.xlsx");
    assert_is_the_sample(workbook, "", "2024-04-02");
    assert_is_the_sample(workbook, "sheet = 'sales'", "2024-04-02");
    assert_eq!(
        times_after(&first(workbook, "sheet = 3"), 1),
        ["2024-01-01 00:40:00"]
    );
    assert!(refusal(workbook, "sheet = 'broken'").contains("sheet Broken, line 4"));
    assert!(refusal(workbook, "sheet = 'other'").contains("Sales, Log"));
    assert!(refusal(&workbook[..900], "").starts_with("cannot read"));
    assert!(refusal(b"\xd0\xcf\x11\xe0\0\0", "").contains("save it as .xlsx"));
}

#[test]
#[cfg(feature = "parquet")]
fn parquet_keeps_its_types_and_its_zone() {
    assert_is_the_sample(
        include_bytes!("../data/pandas.parquet"),
        "",
        "2024-04-02 00:00:00+02:00",
    );
    assert_is_the_sample(include_bytes!("../data/polars.parquet"), "", "2024-04-02");
    for (bytes, first_value, next) in [
        (
            &include_bytes!("../data/periods.parquet")[..],
            2.5,
            "2025-01",
        ),
        (include_bytes!("../data/range.parquet"), 2.5, "2025"),
        (
            include_bytes!("../data/zone.parquet"),
            3.5,
            "2024-11-01 00:00:00+01:00",
        ),
    ] {
        let data = first(bytes, "");
        assert_eq!(
            (data.series.values()[0], &*times_after(&data, 1)[0]),
            (first_value, next)
        );
    }
}

#[test]
#[cfg(not(feature = "parquet"))]
fn a_build_without_parquet_names_the_feature() {
    assert!(refusal(include_bytes!("../data/pandas.parquet"), "").contains("--features parquet"));
}
