//! Tells of a model's remarks in the table's own terms.

use resdag::{Model, Remark, Series};

use super::{Data, Dataset};
use crate::{Notice, counted};

/// The most remarks of one kind that are spelt out.
const MOST_TOLD: usize = 5;

impl Dataset {
    /// Where the table has a row of one of its series.
    fn place(&self, data: &Data, row: usize) -> String {
        let placed = data.placed().find(|placed| placed.row == row);
        let table_row = placed.map_or(row, |placed| placed.table_row);
        let mut place = match self.lines.get(table_row) {
            Some(line) => format!("line {line}"),
            None => format!("row {}", table_row + 1),
        };
        if let Some(timeline) = &data.timeline {
            place += &format!(" ({})", timeline.label(row));
        }
        place
    }

    /// Warnings of the outliers that `model` left out, and of the forecasts that its bounds cut.
    /// There is one forecast for each series, unless that has failed.
    pub fn remarks(&self, model: &Model, forecasts: &[Option<&Series>]) -> Vec<Notice> {
        let jobs = Vec::from_iter(self.members.iter().zip(forecasts));
        let remarks = model.engine().map(jobs, |(data, forecast), _| {
            // Whatever keeps a series from being read has also failed its forecast.
            let remarks = forecast.and_then(|own| model.remarks(&data.series, own).ok());
            (data, remarks.unwrap_or_default())
        });
        let mut outliers = Told::default();
        let mut cuts = Told::default();
        for (data, remarks) in remarks {
            let of_series = data.key.as_ref().map(|key| format!(" of series {key}"));
            let of_series = of_series.unwrap_or_default();
            for remark in remarks {
                match remark {
                    Remark::Outlier { row, column, value } => {
                        outliers
                            .add(|| format!("{value} in {column} at {}", self.place(data, row)));
                    }
                    Remark::Bounded { row, column, .. } => {
                        cuts.add(|| format!("{column}{of_series} at row {}", row + 1));
                    }
                    _ => {}
                }
            }
        }
        let outliers = outliers
            .listed()
            .map(|list| format!("{} left out: {list}", counted(outliers.count, "outlier")));
        let cuts = cuts.listed().map(|list| {
            format!("the forecast is held near the data's range, first in {list}; `bounded` turns that off")
        });
        outliers
            .into_iter()
            .chain(cuts)
            .map(Notice::Warning)
            .collect()
    }
}

/// The first few remarks of one kind, and the number of all.
#[derive(Default)]
struct Told {
    first: Vec<String>,
    count: usize,
}

impl Told {
    fn add(&mut self, words: impl FnOnce() -> String) {
        self.count += 1;
        if self.count <= MOST_TOLD {
            self.first.push(words());
        }
    }

    fn listed(&self) -> Option<String> {
        let more = if self.count > MOST_TOLD {
            ", and others"
        } else {
            ""
        };
        (self.count > 0).then(|| self.first.join(", ") + more)
    }
}
