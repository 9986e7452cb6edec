//! Puts each row of a table at its place in the time of its series.

use jiff::civil::Date;
use resdag::Series;

use super::groups::Group;
use super::picks::columns_of;
use super::{Data, Dataset, Groups, Pick, Placed};
use crate::calendar::{Arrangement, Fault, FaultKind, Resample, Rules, arrange};
use crate::table::Table;
use crate::time::{Search, TimeColumns, Times};
use crate::{Error, Notice, Result, Stamp, Timeline, counted};

/// Rows of values, each the mean of those that were added to it.
pub(super) struct Averages {
    values: Vec<f64>,
    counts: Vec<u32>,
    width: usize,
}

impl Averages {
    pub(super) fn new(rows: usize, width: usize) -> Self {
        Self {
            values: vec![f64::NAN; rows * width],
            counts: vec![0; rows * width],
            width,
        }
    }

    /// Missing values add nothing.
    pub(super) fn add(&mut self, row: usize, values: &[f64]) {
        let means = self.values[row * self.width..].iter_mut();
        let counts = &mut self.counts[row * self.width..];
        for ((mean, count), &value) in means.zip(counts).zip(values) {
            if !value.is_nan() {
                *count = count.saturating_add(1);
                // A running mean leaves equal values exactly as they are.
                let weight = 1.0 / f64::from(*count);
                *mean = match *count {
                    1 => value,
                    _ => *mean + (weight * value - weight * *mean),
                };
            }
        }
    }

    pub(super) fn into_series(self) -> Result<Series> {
        Ok(Series::shared(self.values, self.width)?)
    }
}

pub(super) fn row_of(series: &Series, row: usize) -> &[f64] {
    &series.values()[row * series.width()..][..series.width()]
}

/// What all series of a table have in common while they are placed.
pub(super) struct Placing<'a> {
    pub table: &'a Table,
    pub groups: &'a Groups,
    pub time: &'a TimeColumns,
    /// The picked values of each row of the table.
    pub values: Series,
}

impl Placing<'_> {
    fn rules<'a>(&'a self, like: Option<&'a Timeline>) -> Rules<'a> {
        let reader = &self.table.reader;
        Rules {
            zone: reader.zone.as_ref().or(self.table.zone.as_ref()),
            resample: reader.resample,
            like,
        }
    }

    /// Where a row's time is, to start a message.
    pub(super) fn place_of_time(&self, row: usize) -> String {
        self.table.place(row, self.time.read()[0])
    }

    /// The time of each row of the table, if it has one.
    fn times(&self) -> Result<Option<Times>> {
        let mut readings = self.table.time_readings(self.time)?;
        if let [day_first, month_first] = &readings[..] {
            let is_day_first = self.is_day_first(day_first, month_first)?;
            readings.remove(usize::from(is_day_first));
        }
        if let Some(Times::Stamps(stamps)) = readings.first() {
            self.refuse_half_swapped(stamps)?;
        }
        let step = self.table.reader.spell("resample", &[]);
        let fault = match (readings.first(), self.table.reader.resample) {
            (Some(Times::Stamps(_)), Some(Resample::Number(_))) => {
                format!("the times are dates, so give {step} a unit, as in 15min or 1d")
            }
            (Some(Times::Numbers(_)), Some(Resample::Duration(_) | Resample::Months(_))) => {
                format!("the times are plain numbers, so give {step} one too")
            }
            _ => return Ok(readings.pop()),
        };
        Err(Error::Usage(format!("{}: {fault}", self.table.label)))
    }

    /// Fails if the dates are in order only once day and month are swapped wherever they can be,
    /// which is what a spreadsheet of another country leaves. Sorting them would hide that.
    fn refuse_half_swapped(&self, stamps: &[Stamp]) -> Result<()> {
        let rows = &self.groups.longest().rows;
        let dates = || rows.iter().map(|&row| stamps[row].local.date());
        let swapped =
            || dates().map(|date| Date::new(date.year(), date.day(), date.month()).unwrap_or(date));
        if dates().is_sorted() || dates().rev().is_sorted() || dates().all(|date| date.day() <= 12)
        {
            return Ok(());
        }
        if !swapped().is_sorted() && !swapped().rev().is_sorted() {
            return Ok(());
        }
        let first = dates().zip(swapped()).position(|(own, other)| own != other);
        let fault = "day and month seem to be swapped up to the 12th of each month, as a spreadsheet \
                     does to another country's dates; export the table again with dates as 2024-01-31";
        Err(Error::at(
            self.place_of_time(rows[first.unwrap_or(0)]),
            fault,
        ))
    }

    /// Which order of day and month makes a series, or by far the better one.
    fn is_day_first(&self, day_first: &Times, month_first: &Times) -> Result<bool> {
        let rows = &self.groups.longest().rows;
        let judge = |times: &Times| {
            let own = arrange(&times.of_rows(rows), self.rules(None)).ok()?;
            let is_sorted = own.places.is_sorted() || own.places.iter().rev().is_sorted();
            Some((is_sorted, own.timeline.misfit.total()))
        };
        match (judge(day_first), judge(month_first)) {
            (Some(_), None) => Ok(true),
            (None, Some(_)) => Ok(false),
            (Some((one, _)), Some((other, _))) if one != other => Ok(one),
            (Some((_, one)), Some((_, other))) if (one - other).abs() > rows.len() as f64 / 2.0 => {
                Ok(one < other)
            }
            _ => {
                let order = |order| self.table.reader.spell("date_order", &[order]);
                let fault = format!(
                    "the dates may have the day or the month first; give {} or {}",
                    order("dmy"),
                    order("mdy")
                );
                Err(Error::at(self.place_of_time(0), fault))
            }
        }
    }

    fn refusal(&self, group: &Group, fault: Fault) -> Error {
        let reader = &self.table.reader;
        let before = self.table.line(group.rows[fault.earlier]);
        let resample = reader.spell("resample", &[]);
        let series_column = reader.spell("series_column", &[]);
        let what = match fault.kind {
            FaultKind::NoStep => format!(
                "this time is repeated in every row; give {series_column} if the table holds several series"
            ),
            FaultKind::Uneven => format!(
                "the times keep to no even step, such as here after {before}; give {resample} with \
                 a step to average them over, {series_column} if the table holds several series"
            ),
            FaultKind::Sparse => format!(
                "most rows are absent, with the longest gap after {before}; split the table there, \
                 give {resample} a longer step"
            ),
        };
        let place = self.place_of_time(group.rows[fault.later]);
        Error::at(place, format!("{what}, {}", reader.cure_for_time()))
    }

    /// `None` for a lone row, which has no step.
    fn arrangement(
        &self,
        group: &Group,
        times: &Times,
        like: Option<&Timeline>,
    ) -> Result<Option<Arrangement>> {
        let arranged = match self.groups.all.len() {
            1 => arrange(times, self.rules(like)),
            _ => arrange(&times.of_rows(&group.rows), self.rules(like)),
        };
        let mut arrangement = match arranged {
            Err(_) if group.rows.len() == 1 => return Ok(None),
            arranged => arranged.map_err(|fault| self.refusal(group, fault))?,
        };
        self.check_repeats(group, &arrangement)?;
        let table = self.table;
        let read = self.time.read();
        let is_named = |&column: &usize| table.unnamed_index != Some(column);
        let timeline = &mut arrangement.timeline;
        if (table.has_names || table.is_frame) && read.iter().all(is_named) {
            timeline.columns = table.names_at(&read);
        }
        timeline.name = match &timeline.columns[..] {
            [name] => name.clone(),
            _ => "time".into(),
        };
        Ok(Some(arrangement))
    }

    fn member(&self, group: &Group, arrangement: Option<Arrangement>) -> Result<Data> {
        let mut data = Data {
            series: self.values.clone(),
            timeline: None,
            key: group.key.clone(),
            label: group.label.clone(),
            row_labels: None,
            placement: None,
        };
        let mut places = Vec::new();
        let mut left_out = Vec::new();
        let mut rows = group.rows.len();
        if let Some(arrangement) = arrangement {
            places = arrangement.places;
            left_out = arrangement.left_out;
            rows = arrangement.timeline.rows();
            data.timeline = Some(arrangement.timeline);
        }
        if self.groups.all.len() == 1
            && left_out.is_empty()
            && places.iter().copied().eq(0..places.len())
        {
            return Ok(data);
        }
        let width = self.values.width();
        let what = format_args!("{rows} rows of {width} columns");
        let engine = &self.table.reader.engine;
        engine.check_memory(what, 12.0 * rows as f64 * width as f64)?;
        let placed = |(index, &table_row): (usize, &usize)| Placed {
            table_row,
            row: places.get(index).copied().unwrap_or(index),
        };
        let placement = Vec::from_iter(group.rows.iter().enumerate().map(placed));
        let mut averages = Averages::new(rows, width);
        for (index, placed) in placement.iter().enumerate() {
            if left_out.binary_search(&index).is_err() {
                averages.add(placed.row, row_of(&self.values, placed.table_row));
            }
        }
        data.series = averages.into_series()?;
        data.placement = Some(placement);
        Ok(data)
    }

    /// Each series. The longest sets the calendar that the others keep to where they can.
    fn members(&self, like: Option<&Timeline>) -> Result<Vec<Data>> {
        let Some(times) = self.times()?.filter(|times| times.len() > 0) else {
            let all = self.groups.all.iter();
            return all.map(|group| self.member(group, None)).collect();
        };
        let longest = self.groups.longest();
        let usual = Times::Stamps(self.table.usual_times.clone());
        let usual = (usual.len() > 0).then(|| arrange(&usual, self.rules(None)).ok());
        let usual = usual.flatten().map(|usual| usual.timeline);
        let leading = self.arrangement(longest, &times, like.or(usual.as_ref()))?;
        if self.groups.all.len() == 1 {
            return Ok(vec![self.member(longest, leading)?]);
        }
        let like = leading.as_ref().map(|leading| &leading.timeline);
        let member = |group| self.member(group, self.arrangement(group, &times, like)?);
        let engine = &self.table.reader.engine;
        let members = engine.map(self.groups.all.iter().collect(), |group, _| member(group));
        members.into_iter().collect()
    }

    /// One line on the rows that were moved, averaged or left out to put them on their calendar.
    fn changes(&self, members: &[Data]) -> Option<String> {
        let timelines = || members.iter().filter_map(|data| data.timeline.as_ref());
        let is_asked_for = self.table.reader.resample.is_some();
        let counts = |timeline: &Timeline| match timeline.misfit {
            misfit if is_asked_for => [0, 0, misfit.closed],
            misfit => [misfit.moved, misfit.merged, misfit.closed],
        };
        let kinds = [
            ("time", "moved to the nearest step"),
            ("row", "averaged with another of the same step"),
            ("row", "left out as on a closed day"),
        ];
        let describe = |(kind, (noun, fate)): (usize, (&str, &str))| {
            let count = timelines().map(|timeline| counts(timeline)[kind]).sum();
            (count > 0).then(|| format!("{} {fate}", counted(count, noun)))
        };
        let step = timelines().find(|own| counts(own) != [0; 3])?.step();
        let changes = Vec::from_iter(kinds.into_iter().enumerate().filter_map(describe));
        let label = &self.table.label;
        Some(format!(
            "{label}: the rows were put on a grid of {step}: {}",
            changes.join(", and ")
        ))
    }

    /// What rests on trust in a table whose rows are taken as they come.
    fn doubts(&self, picks: &[Pick]) -> Vec<String> {
        let table = self.table;
        let empty_line = table.empty_line.map(|line| {
            format!(
                "{}: line {line} has only empty cells, and is passed over; \
                 write NA in it if it is a row of missing values",
                table.label
            )
        });
        let column = table.unreadable_time(Search {
            rows: &self.groups.longest().rows,
            identity: &self.groups.columns(),
            taken: &columns_of(picks),
            ..Search::default()
        });
        let unreadable = column.filter(|_| !table.reader.ignores_time).and_then(|column| {
            let (row, _) = table.words(column).next()?;
            Some(format!(
                "{}: {:?} looks like a time but cannot be read as one, so the rows are taken as \
                 they come, oldest first; write times as 2024-01-31 18:00",
                table.place(row, column),
                table.cell(row, column).excerpt()
            ))
        });
        empty_line.into_iter().chain(unreadable).collect()
    }
}

impl Table {
    /// The picks of each series. They get the picks' names if `is_named`, and keep to the calendar
    /// of `like` where they can.
    pub(crate) fn take(
        &self,
        picks: &[Pick],
        is_named: bool,
        groups: &Groups,
        time: &TimeColumns,
        like: Option<&Timeline>,
    ) -> Result<Dataset> {
        let placing = Placing {
            table: self,
            groups,
            time,
            values: self.picked(picks)?,
        };
        let mut members = placing.members(like)?;
        for data in &mut members {
            let mut series = data.series.clone().with_label(match &data.key {
                Some(key) => format!("{}, series {key}", self.label),
                None => self.label.clone(),
            });
            if is_named {
                series = series.with_names(picks.iter().map(|pick| &pick.name))?;
            }
            let seasons = data.timeline.as_ref().map(Timeline::seasons);
            data.series = series.with_seasons(seasons.unwrap_or_default());
            if let Some(column) = groups.label_column.filter(|_| self.reader.has_row_labels) {
                data.row_labels = Some(self.labels_of_rows(data, column));
            }
        }

        let has_time = members.iter().any(|data| data.timeline.is_some());
        let warnings = match has_time {
            true => Vec::from_iter(placing.changes(&members)),
            false => placing.doubts(picks),
        };
        let mut notices = self.notices.clone();
        notices.extend(warnings.into_iter().map(Notice::Warning));
        Ok(Dataset {
            members,
            notices,
            lines: self.lines.clone(),
            key_columns: groups.key_columns.clone(),
            time_columns: if has_time { time.read() } else { Vec::new() },
        })
    }
}
