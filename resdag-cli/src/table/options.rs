//! The flags that say how a table is read.

use resdag::{Column, Config};

fn column(text: &str) -> Result<Column, std::convert::Infallible> {
    Ok(text
        .trim()
        .parse()
        .map_or_else(|_| text.trim().into(), Column::Number))
}

/// Which columns to use.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Columns (names, or numbers from 1)")]
pub struct ColumnOptions {
    /// The columns to forecast, or with --targets the inputs [default: every numeric column but
    /// time]
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = column)]
    pub columns: Option<Vec<Column>>,
    /// Inputs that are known in advance
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = column)]
    pub drivers: Option<Vec<Column>>,
    /// The outputs of an open-loop model, estimated in each row from the inputs up to it
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = column)]
    pub targets: Option<Vec<Column>>,
    #[command(flatten)]
    pub reading: ReadOptions,
}

/// What a file cannot always say of itself.
#[derive(clap::Args, Clone, Default)]
pub struct ReadOptions {
    /// The columns that hold the time; none takes the rows as they come [default: found from the
    /// file]
    #[arg(long, value_name = "A,B|none", value_delimiter = ',', value_parser = column)]
    pub time_column: Vec<Column>,
    /// A number or word that marks a missing value, and may be given again; none says that no
    /// number does
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    pub missing: Vec<String>,
    /// The order of day, month and year in dates such as 01/02/03 [default: found from the dates]
    #[arg(long, value_name = "ORDER")]
    pub date_order: Option<DateOrder>,
    /// The decimal mark [default: found from the numbers]
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<Decimal>,
    /// The column that says which series each row belongs to, in a table of several
    #[arg(long, value_name = "A", value_parser = column)]
    pub series_column: Option<Column>,
    /// The column with each series' class or target, which makes a model of whole series
    #[arg(long, value_name = "A", value_parser = column)]
    pub label_column: Option<Column>,
    /// The series column that a model was fitted with.
    #[arg(skip)]
    pub remembered_series_column: Option<Column>,
    /// The label column that a model was fitted with.
    #[arg(skip)]
    pub remembered_label_column: Option<Column>,
}

impl ReadOptions {
    pub fn remembering(&self, config: &Config) -> Self {
        Self {
            remembered_series_column: config.series_column.clone(),
            remembered_label_column: config.label_column.clone(),
            ..self.clone()
        }
    }

    /// The columns whose cells are names, even where they look like numbers.
    pub(super) fn identity_columns(&self) -> impl Iterator<Item = &Column> {
        let series = self
            .series_column
            .as_ref()
            .or(self.remembered_series_column.as_ref());
        let label = self
            .label_column
            .as_ref()
            .or(self.remembered_label_column.as_ref());
        series.into_iter().chain(label)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Decimal {
    #[default]
    Point,
    Comma,
}
