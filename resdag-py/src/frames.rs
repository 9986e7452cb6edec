//! The tables that `_table.py` describes, as the reader's frames.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use resdag_table::{Frame, Stamp};

use crate::arrays::Numbers;
use crate::calls::raised;

/// NumPy's mark for a missing time.
pub const NOT_A_TIME: i64 = i64::MIN;

#[derive(FromPyObject)]
struct Text<'py> {
    column: usize,
    codes: PyReadonlyArray1<'py, i64>,
    words: Vec<String>,
}

#[derive(FromPyObject)]
struct Times<'py> {
    column: usize,
    ticks: PyReadonlyArray1<'py, i64>,
    nanoseconds_per_tick: i64,
    offsets: Option<PyReadonlyArray1<'py, i32>>,
    zone: Option<String>,
}

impl Times<'_> {
    fn stamps(&self) -> Vec<Option<Stamp>> {
        let offsets = self.offsets.as_ref().map(|offsets| offsets.as_array());
        let stamp = |(row, &ticks): (usize, &i64)| {
            let ticks = (ticks != NOT_A_TIME).then_some(i128::from(ticks))?;
            let offset = offsets.as_ref().and_then(|all| all.get(row).copied());
            Stamp::from_unix(ticks * i128::from(self.nanoseconds_per_tick), offset)
        };
        self.ticks
            .as_array()
            .iter()
            .enumerate()
            .map(stamp)
            .collect()
    }
}

#[derive(FromPyObject)]
struct Described<'py> {
    values: Numbers,
    names: Option<Vec<String>>,
    texts: Vec<Text<'py>>,
    times: Vec<Times<'py>>,
    flags: Vec<usize>,
    usual_times: Option<Times<'py>>,
    index: Vec<Option<String>>,
    targets: usize,
}

pub struct Table(pub Frame);

impl<'py> FromPyObject<'_, 'py> for Table {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let table: Described<'py> = object.extract()?;
        let mut numbers = table.values.0;
        if let Some(names) = table.names {
            numbers = numbers.with_names(names).map_err(raised)?;
        }
        let mut frame = Frame::new(numbers);
        for text in &table.texts {
            let word = |&code: &i64| Some(text.words.get(usize::try_from(code).ok()?)?.as_str());
            frame.set_text(text.column, text.codes.as_array().iter().map(word));
        }
        for times in &table.times {
            frame.set_times(times.column, times.stamps(), times.zone.as_deref());
        }
        if let Some(usual) = table.usual_times {
            frame.set_usual_times(usual.stamps().into_iter().flatten().collect());
        }
        frame.set_flags(table.flags);
        frame.set_index(table.index);
        frame.set_targets(table.targets);
        Ok(Self(frame))
    }
}
