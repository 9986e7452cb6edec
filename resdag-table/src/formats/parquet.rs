//! Parquet files. Nested columns and raw bytes are left out.

use bytes::Bytes;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;
use resdag::Series;
use serde_json::Value;

use super::Frame;
use crate::{Cause, Detail, Reader, Stamp, Table};

const NANOSECONDS_PER_DAY: i128 = 86_400_000_000_000;

/// A cell as it is stored, before its column's type gives it a meaning.
enum Stored {
    Null,
    Truth(bool),
    Integer(i128),
    Float(f64),
    Bytes(Vec<u8>),
}

/// What the cells of a column mean.
#[derive(Clone, Copy)]
enum Meaning {
    /// A number, after division by this.
    Number(f64),
    Text,
    /// So many nanoseconds for each unit since 1970.
    Time {
        unit: i128,
        is_utc: bool,
    },
    TimeOfDay {
        unit: i128,
    },
}

fn nanoseconds_in(unit: TimeUnit) -> i128 {
    match unit {
        TimeUnit::MILLIS => 1_000_000,
        TimeUnit::MICROS => 1_000,
        TimeUnit::NANOS => 1,
    }
}

fn meaning_of(column: &ColumnDescriptor) -> Option<Meaning> {
    use parquet::basic::Type::{BOOLEAN, BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY, INT96};
    if column.max_rep_level() > 0 || column.path().parts().len() > 1 {
        return None;
    }
    let time = |unit: i128, is_utc: bool| Meaning::Time { unit, is_utc };
    Some(match (column.logical_type_ref(), column.converted_type()) {
        (Some(LogicalType::Timestamp(own)), _) => {
            time(nanoseconds_in(own.unit), own.is_adjusted_to_u_t_c)
        }
        (Some(LogicalType::Time(own)), _) => Meaning::TimeOfDay {
            unit: nanoseconds_in(own.unit),
        },
        (_, ConvertedType::DATE) => time(NANOSECONDS_PER_DAY, false),
        (_, ConvertedType::TIMESTAMP_MILLIS) => time(1_000_000, true),
        (_, ConvertedType::TIMESTAMP_MICROS) => time(1_000, true),
        (_, ConvertedType::DECIMAL) => Meaning::Number(10f64.powi(column.type_scale())),
        (_, ConvertedType::UTF8 | ConvertedType::ENUM) => Meaning::Text,
        (Some(LogicalType::Float16), _) => Meaning::Number(1.0),
        _ => match column.physical_type() {
            INT96 => time(1, false),
            BOOLEAN => Meaning::Text,
            BYTE_ARRAY | FIXED_LEN_BYTE_ARRAY => return None,
            _ => Meaning::Number(1.0),
        },
    })
}

/// Reads one row group's part of a column.
fn read_part<T: DataType>(
    mut reader: ColumnReaderImpl<T>,
    rows: usize,
    column: &ColumnDescriptor,
    stored: impl Fn(&T::T) -> Stored,
) -> Result<Vec<Stored>, Cause> {
    let mut levels = Vec::new();
    let mut values = Vec::new();
    reader.read_records(rows, Some(&mut levels), None, &mut values)?;
    // A column that cannot have nulls has no levels.
    levels.resize(rows, 0);
    let mut values = values.iter().map(stored);
    let cell = |&level: &i16| match level == column.max_def_level() {
        true => values
            .next()
            .ok_or("a column is shorter than the others".into()),
        false => Ok(Stored::Null),
    };
    levels.iter().map(cell).collect()
}

fn read_any(
    reader: ColumnReader,
    rows: usize,
    column: &ColumnDescriptor,
) -> Result<Vec<Stored>, Cause> {
    use ColumnReader::*;
    let is_unsigned = matches!(
        column.converted_type(),
        ConvertedType::UINT_32 | ConvertedType::UINT_64
    );
    let integer =
        |signed: i128, unsigned: i128| Stored::Integer(if is_unsigned { unsigned } else { signed });
    let bytes = |bytes: &[u8]| match (column.converted_type(), bytes) {
        (ConvertedType::DECIMAL, [first, rest @ ..]) => {
            let digit = |sum: f64, &byte: &u8| 256.0 * sum + f64::from(byte);
            Stored::Float(rest.iter().fold(first.cast_signed().into(), digit))
        }
        (ConvertedType::NONE, &[low, high]) => {
            Stored::Float(npyz::half::f16::from_le_bytes([low, high]).into())
        }
        _ => Stored::Bytes(bytes.into()),
    };
    match reader {
        BoolColumnReader(own) => read_part(own, rows, column, |&truth| Stored::Truth(truth)),
        Int32ColumnReader(own) => read_part(own, rows, column, |&n| {
            integer(n.into(), n.cast_unsigned().into())
        }),
        Int64ColumnReader(own) => read_part(own, rows, column, |&n| {
            integer(n.into(), n.cast_unsigned().into())
        }),
        Int96ColumnReader(own) => read_part(own, rows, column, |time| {
            Stored::Integer(time.to_nanos().into())
        }),
        FloatColumnReader(own) => read_part(own, rows, column, |&x| Stored::Float(x.into())),
        DoubleColumnReader(own) => read_part(own, rows, column, |&x| Stored::Float(x)),
        ByteArrayColumnReader(own) => read_part(own, rows, column, |own| bytes(own.data())),
        FixedLenByteArrayColumnReader(own) => read_part(own, rows, column, |own| bytes(own.data())),
    }
}

impl Stored {
    fn number(&self) -> f64 {
        match *self {
            Self::Integer(number) => number as f64,
            Self::Float(number) => number,
            _ => f64::NAN,
        }
    }

    fn text(&self) -> Option<&str> {
        match self {
            Self::Truth(truth) => Some(if *truth { "true" } else { "false" }),
            Self::Bytes(bytes) => str::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    fn stamp(&self, unit: i128, is_utc: bool) -> Option<Stamp> {
        let &Self::Integer(count) = self else {
            return None;
        };
        Stamp::from_unix(count.checked_mul(unit)?, is_utc.then_some(0))
    }
}

/// What pandas notes in a file beside its columns.
struct PandasNotes(Value);

impl PandasNotes {
    fn of(file: &impl FileReader) -> Self {
        let pairs = file.metadata().file_metadata().key_value_metadata();
        let pair = pairs.and_then(|pairs| pairs.iter().find(|pair| pair.key == "pandas"));
        let notes = pair.and_then(|pair| serde_json::from_str(pair.value.as_ref()?).ok());
        Self(notes.unwrap_or_default())
    }

    fn is_index(&self, column: &str) -> bool {
        let names = self.0["index_columns"].as_array();
        names.is_some_and(|names| names.iter().any(|name| name == column))
    }

    fn of_column(&self, column: &str) -> &Value {
        let mut all = self.0["columns"].as_array().into_iter().flatten();
        all.find(|own| own["field_name"] == column)
            .unwrap_or(&Value::Null)
    }
}

impl Reader {
    pub(super) fn parse_parquet(&self, label: &str, bytes: &[u8]) -> Result<Table, Cause> {
        let file = SerializedFileReader::new(Bytes::copy_from_slice(bytes))?;
        let notes = PandasNotes::of(&file);
        let schema = file.metadata().file_metadata().schema_descr();
        let known = schema.columns().iter().enumerate();
        let known = known.filter_map(|(position, own)| Some((position, own, meaning_of(own)?)));
        let mut columns = Vec::from_iter(known);
        columns.sort_by_key(|(_, own, _)| notes.is_index(own.name()));
        let groups = file.metadata().row_groups();
        let rows: f64 = groups
            .iter()
            .map(|group| group.num_rows().unsigned_abs() as f64)
            .sum();
        let width = columns.len();
        if rows == 0.0 || width == 0 {
            return Err("it has no rows, or only nested columns".into());
        }
        let what = format_args!("{rows} rows of {width} columns");
        self.engine
            .check_memory(what, rows * (24.0 * width as f64 + 64.0))?;

        let mut numbers = vec![f64::NAN; rows as usize * width];
        let mut others = Vec::new();
        for (column, &(position, descriptor, meaning)) in columns.iter().enumerate() {
            let mut cells = Vec::new();
            for (number, group) in groups.iter().enumerate() {
                let reader = file.get_row_group(number)?.get_column_reader(position)?;
                cells.extend(read_any(reader, group.num_rows().try_into()?, descriptor)?);
            }
            let Meaning::Number(divisor) = meaning else {
                others.push((column, cells));
                continue;
            };
            for (slot, cell) in numbers[column..].iter_mut().step_by(width).zip(&cells) {
                *slot = cell.number() / divisor;
            }
        }

        let names = columns.iter().map(|(_, own, _)| own.name());
        let mut frame = Frame::new(Series::shared(numbers, width)?.with_names(names.clone())?);
        for (column, cells) in others {
            let (_, descriptor, meaning) = columns[column];
            match meaning {
                Meaning::Time { unit, is_utc } => {
                    let zone = notes.of_column(descriptor.name())["metadata"]["timezone"].as_str();
                    let stamps = cells.iter().map(|cell| cell.stamp(unit, is_utc));
                    frame.set_times(column, stamps.collect(), zone);
                }
                Meaning::TimeOfDay { unit } => {
                    let clock = |stamp: Stamp| {
                        Stamp {
                            detail: Detail::Clock,
                            ..stamp
                        }
                        .to_string()
                    };
                    let clocks =
                        Vec::from_iter(cells.iter().map(|cell| cell.stamp(unit, false).map(clock)));
                    frame.set_text(column, clocks.iter().map(Option::as_deref));
                }
                _ => frame.set_text(column, cells.iter().map(Stored::text)),
            }
        }
        let index = names.filter(|name| notes.is_index(name));
        let own_name = |name| notes.of_column(name)["name"].as_str().map(String::from);
        frame.set_index(index.map(own_name).collect());
        let mut table = self.frame(label, frame)?;
        table.format = "a Parquet file".into();
        Ok(table)
    }
}
