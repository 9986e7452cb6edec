use std::fmt::Display;

use jiff::ToSpan;
use jiff::civil::{Date, DateTime, date};
use resdag::{BackendKind, Config, Engine};
use resdag_table::{Data, Notice, Reader, Spelling, Table, Training};

pub fn engine() -> Engine {
    BackendKind::default().engine().unwrap().with_threads(3)
}

/// Options as TOML, with `;` between them.
pub fn config(options: &str) -> Config {
    Config::from_toml(&options.replace(';', "\n")).unwrap()
}

pub fn table(bytes: impl AsRef<[u8]>, options: &str) -> Result<Table, String> {
    let reader = Reader::new(&config(options), &engine()).map_err(|error| error.to_string())?;
    let table = reader
        .with_spelling(Spelling::Flags)
        .parse("data", bytes.as_ref());
    table.map_err(|error| error.to_string())
}

pub fn fitting(bytes: &(impl AsRef<[u8]> + ?Sized), options: &str) -> Result<Training, String> {
    Training::new(&[table(bytes, options)?], &config(options)).map_err(|error| error.to_string())
}

#[track_caller]
pub fn first(bytes: &(impl AsRef<[u8]> + ?Sized), options: &str) -> Data {
    fitting(bytes, options).unwrap().data.members.remove(0)
}

pub fn values_in(bytes: &[u8]) -> Result<Vec<f64>, String> {
    Ok(fitting(bytes, "")?.data.series()[0].values().to_vec())
}

#[track_caller]
pub fn values(text: &str, options: &str) -> Vec<f64> {
    first(text, options).series.into_values()
}

#[track_caller]
pub fn refusal(bytes: &(impl AsRef<[u8]> + ?Sized), options: &str) -> String {
    fitting(bytes, options).err().expect("it was read")
}

pub fn warnings_among(notices: &[Notice]) -> String {
    let warnings = notices
        .iter()
        .filter(|own| matches!(own, Notice::Warning(_)));
    Vec::from_iter(warnings.map(Notice::to_string)).join("\n")
}

#[track_caller]
pub fn warnings(text: &str, options: &str) -> String {
    warnings_among(&fitting(text, options).unwrap().data.notices)
}

pub fn keys(members: &[Data]) -> Vec<String> {
    let keys = members.iter().flat_map(|data| &data.key);
    keys.map(ToString::to_string).collect()
}

pub fn same(found: &[f64], expected: &[f64]) -> bool {
    let is_same = |(a, b): (&f64, &f64)| a == b || a.is_nan() && b.is_nan();
    found.len() == expected.len() && found.iter().zip(expected).all(is_same)
}

/// A table with these times and one column of values. An empty header gives none.
pub fn dated(header: &str, times: impl IntoIterator<Item = impl Display>) -> String {
    let rows = times.into_iter().enumerate();
    let rows = rows.map(|(row, time)| format!("{time},{}.5\n", row * row % 7));
    let header = (!header.is_empty()).then(|| format!("{header},y\n"));
    header.into_iter().chain(rows).collect()
}

pub fn times_after(data: &Data, count: usize) -> Vec<String> {
    let timeline = data.timeline.iter();
    let labels = timeline.flat_map(|own| (0..count).map(|ahead| own.label(own.rows() + ahead)));
    labels.collect()
}

#[track_caller]
pub fn next_times(text: &str, options: &str, count: usize) -> Vec<String> {
    times_after(&first(text, options), count)
}

/// The days from Monday, 1 January 2024.
pub fn days() -> impl Iterator<Item = Date> + Clone {
    date(2024, 1, 1).series(1.day())
}

pub fn every(minutes: i64, from: Date) -> impl Iterator<Item = DateTime> + Clone {
    DateTime::from(from).series(minutes.minutes())
}

/// A time as labels show it.
pub fn shown(time: DateTime) -> String {
    time.strftime("%F %T").to_string()
}
