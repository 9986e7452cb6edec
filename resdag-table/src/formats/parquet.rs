//! Parquet files. Nested columns and raw bytes are left out.

use arrow_schema::{DataType as ArrowType, TimeUnit as ArrowUnit};
use bytes::Bytes;
use parquet::arrow::parquet_to_arrow_schema;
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

/// A column that has been read.
struct Column {
    name: String,
    meaning: Meaning,
    zone: Option<String>,
    cells: Vec<Stored>,
}

impl Column {
    /// Takes in what Parquet's own types leave out: a time's zone, and the unit of a duration.
    fn refine(&mut self, kind: &ArrowType) {
        match kind {
            ArrowType::Timestamp(_, zone) => self.zone = zone.as_deref().map(String::from),
            ArrowType::Duration(unit) => {
                self.meaning = Meaning::Number(match unit {
                    ArrowUnit::Second => 1.0,
                    ArrowUnit::Millisecond => 1e3,
                    ArrowUnit::Microsecond => 1e6,
                    ArrowUnit::Nanosecond => 1e9,
                });
            }
            _ => {}
        }
    }

    /// Writes out pandas' periods, which it stores as their number since 1970.
    fn spell_periods(&mut self, frequency: &str) -> Result<(), Cause> {
        let spell: fn(i128) -> String = match frequency {
            "D" => {
                self.meaning = Meaning::Time {
                    unit: NANOSECONDS_PER_DAY,
                    is_utc: false,
                };
                return Ok(());
            }
            "M" => |months| {
                format!(
                    "{}-{:02}",
                    1970 + months.div_euclid(12),
                    months.rem_euclid(12) + 1
                )
            },
            "Q-DEC" => |quarters| {
                format!(
                    "{}-Q{}",
                    1970 + quarters.div_euclid(4),
                    quarters.rem_euclid(4) + 1
                )
            },
            "Y-DEC" | "A-DEC" => |years| format!("{}-01", 1970 + years),
            _ => {
                return Err(format!(
                    "{} holds periods of {frequency}; save their to_timestamp()",
                    self.name
                )
                .into());
            }
        };
        self.meaning = Meaning::Text;
        for cell in &mut self.cells {
            if let Stored::Integer(number) = *cell {
                *cell = Stored::Bytes(spell(number).into());
            }
        }
        Ok(())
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

    fn of_column(&self, column: &str) -> &Value {
        let mut all = self.0["columns"].as_array().into_iter().flatten();
        all.find(|own| own["field_name"] == column)
            .unwrap_or(&Value::Null)
    }

    fn period_of(&self, column: &str) -> Option<&str> {
        let kind = self.of_column(column)["numpy_type"].as_str()?;
        kind.strip_prefix("period[")?.strip_suffix(']')
    }

    /// Moves the index's columns to the end, and returns their names. A range is only noted.
    fn put_index_last(&self, columns: &mut Vec<Column>, rows: usize) -> Vec<Option<String>> {
        let mut names = Vec::new();
        for level in self.0["index_columns"].as_array().into_iter().flatten() {
            let is_unmoved = |at: usize| at + names.len() < columns.len();
            if let Some(at) = columns
                .iter()
                .position(|own| *level == *own.name)
                .filter(|&at| is_unmoved(at))
            {
                names.push(
                    self.of_column(&columns[at].name)["name"]
                        .as_str()
                        .map(String::from),
                );
                columns[at..].rotate_left(1);
            } else if let (Some(start), Some(step)) =
                (level["start"].as_f64(), level["step"].as_f64())
                && (step != 1.0 || level["name"].is_string())
                && names.is_empty()
            {
                names.push(level["name"].as_str().map(String::from));
                columns.push(Column {
                    name: String::new(),
                    meaning: Meaning::Number(1.0),
                    zone: None,
                    cells: (0..rows)
                        .map(|row| Stored::Float(start + row as f64 * step))
                        .collect(),
                });
            }
        }
        names
    }
}

fn read_columns(file: &impl FileReader, notes: &PandasNotes) -> Result<Vec<Column>, Cause> {
    let metadata = file.metadata().file_metadata();
    let schema = metadata.schema_descr();
    let arrow_schema = parquet_to_arrow_schema(schema, metadata.key_value_metadata())?;
    let mut columns = Vec::new();
    for (position, descriptor) in schema.columns().iter().enumerate() {
        let Some(meaning) = meaning_of(descriptor) else {
            continue;
        };
        let mut column = Column {
            name: descriptor.name().into(),
            meaning,
            zone: None,
            cells: Vec::new(),
        };
        for (number, group) in file.metadata().row_groups().iter().enumerate() {
            let reader = file.get_row_group(number)?.get_column_reader(position)?;
            column
                .cells
                .extend(read_any(reader, group.num_rows().try_into()?, descriptor)?);
        }
        if let Ok(field) = arrow_schema.field_with_name(&column.name) {
            column.refine(field.data_type());
        }
        if let Some(frequency) = notes.period_of(&column.name) {
            column.spell_periods(frequency)?;
        }
        columns.push(column);
    }
    Ok(columns)
}

fn frame_of(columns: &[Column], rows: usize) -> Result<Frame, Cause> {
    let number = |row: usize, column: &Column| match column.meaning {
        Meaning::Number(divisor) => column.cells[row].number() / divisor,
        _ => f64::NAN,
    };
    let numbers = (0..rows).flat_map(|row| columns.iter().map(move |column| number(row, column)));
    let numbers = Series::shared(Vec::from_iter(numbers), columns.len())?;
    let mut frame = Frame::new(numbers.with_names(columns.iter().map(|own| &own.name))?);
    for (
        position,
        Column {
            meaning,
            zone,
            cells,
            ..
        },
    ) in columns.iter().enumerate()
    {
        match *meaning {
            Meaning::Number(_) => {}
            Meaning::Text => frame.set_text(position, cells.iter().map(Stored::text)),
            Meaning::Time { unit, is_utc } => {
                let stamps = cells.iter().map(|cell| cell.stamp(unit, is_utc));
                frame.set_times(position, stamps.collect(), zone.as_deref());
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
                frame.set_text(position, clocks.iter().map(Option::as_deref));
            }
        }
    }
    Ok(frame)
}

impl Reader {
    pub(super) fn parse_parquet(&self, label: &str, bytes: &[u8]) -> Result<Table, Cause> {
        let file = SerializedFileReader::new(Bytes::copy_from_slice(bytes))?;
        let groups = file.metadata().row_groups().iter();
        let rows: f64 = groups
            .map(|group| group.num_rows().unsigned_abs() as f64)
            .sum();
        let width = file.metadata().file_metadata().schema_descr().num_columns();
        let what = format_args!("{rows} rows of {width} columns");
        self.engine
            .check_memory(what, 56.0 * rows * (width as f64 + 1.0))?;

        let notes = PandasNotes::of(&file);
        let mut columns = read_columns(&file, &notes)?;
        if rows == 0.0 || columns.is_empty() {
            return Err("it has no rows, or only nested columns".into());
        }
        let index = notes.put_index_last(&mut columns, rows as usize);
        let mut frame = frame_of(&columns, rows as usize)?;
        frame.set_index(index);
        let mut table = self.frame(label, frame)?;
        table.format = "a Parquet file".into();
        Ok(table)
    }
}
