"""pandas objects as tables, and results as pandas objects. It is imported only once the user has imported pandas."""

import datetime
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ._table import NANOSECONDS_IN, Array, Instants, Labels, Table, Text, Times, are_whole, datetimes

# An index with a frequency shows its calendar in this many rows.
_ROWS_OF_A_CALENDAR = 60


def _counts_rows(index: Any) -> bool:
    return isinstance(index, pd.RangeIndex) and index.step == 1 and index.name is None


def _zone_name(zone: Any) -> str | None:
    """The name that a zone of zoneinfo, pytz or dateutil has."""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None) or getattr(zone, "_filename", None)
    return None if name is None else str(name).rpartition("zoneinfo/")[2]


def _times(column: int, cells: Any) -> Times:
    times = pd.PeriodIndex(cells).to_timestamp() if isinstance(cells.dtype, pd.PeriodDtype) else pd.DatetimeIndex(cells)
    tick = NANOSECONDS_IN[times.unit]
    if times.tz is None:
        return Times(column, times.asi8, tick)
    local = times.tz_localize(None).asi8
    offsets = (local - times.asi8) // (NANOSECONDS_IN["s"] // tick)
    return Times(column, local, tick, offsets.astype(np.int32), _zone_name(times.tz))


def _text(column: int, cells: Any) -> Text:
    try:
        codes, words = pd.factorize(cells)
    except TypeError:
        codes, words = pd.factorize(cells.map(str))
    return Text(column, codes.astype(np.int64), [str(word) for word in words.tolist()])


def _usual_times(index: Any) -> Times | None:
    if not isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) or index.freq is None:
        return None
    if not 0 < len(index) < _ROWS_OF_A_CALENDAR:
        return None
    make_range = pd.period_range if isinstance(index, pd.PeriodIndex) else pd.date_range
    with suppress(ValueError, OverflowError):
        return _times(0, make_range(end=index[-1], periods=_ROWS_OF_A_CALENDAR, freq=index.freq))
    return None


def _levels(index: Any) -> list[Any]:
    return [] if _counts_rows(index) else [index.get_level_values(level) for level in range(index.nlevels)]


def table(data: Any) -> Table:
    is_flat = data.ndim == 1
    frame = data.to_frame() if is_flat else data
    levels = _levels(frame.index)
    is_numeric = np.array([dtype.kind in "biuf" for dtype in frame.dtypes], dtype=bool)
    numeric = frame if is_numeric.all() else frame.iloc[:, is_numeric]
    values = numeric.to_numpy(dtype=np.float64, na_value=np.nan)
    if levels or not is_numeric.all():
        numbers = values
        values = np.full((len(frame), frame.shape[1] + len(levels)), np.nan)
        values[:, np.flatnonzero(is_numeric)] = numbers

    texts, times = [], []
    others = [(int(column), frame.iloc[:, column]) for column in np.flatnonzero(~is_numeric)]
    for column, cells in [*others, *enumerate(levels, frame.shape[1])]:
        if cells.dtype.kind == "c":
            raise ValueError("Complex data not supported: give real numbers, such as each part in a column")
        if cells.dtype.kind in "biuf":
            values[:, column] = cells.to_numpy(dtype=np.float64, na_value=np.nan)
        elif cells.dtype.kind == "m":
            values[:, column] = pd.TimedeltaIndex(cells) / pd.Timedelta(seconds=1)
        elif cells.dtype.kind == "M" or isinstance(cells.dtype, pd.PeriodDtype):
            times.append(_times(column, cells))
        else:
            texts.append(_text(column, cells))
    names = [str(label) for label in frame.columns] + [""] * len(levels)
    return Table(
        np.require(values, np.float64, ["C", "A"]),
        is_flat,
        source=data,
        names=None if is_flat and data.name is None else names,
        texts=texts,
        times=times,
        flags=[column for column, dtype in enumerate(frame.dtypes) if dtype.kind == "b"],
        usual_times=_usual_times(frame.index),
        index=[None if level.name is None else str(level.name) for level in levels],
    )


def _dates_like(cells: Any, instants: Instants) -> Any:
    own = pd.DatetimeIndex(cells[:1]) if cells.dtype.kind == "M" else None
    times = pd.DatetimeIndex(datetimes(instants, "us" if own is None else own.unit))
    if instants["offset"] is not None:
        fixed = datetime.timezone(datetime.timedelta(seconds=instants["offset"]))
        times = times.tz_localize("UTC").tz_convert(fixed if own is None else own.tz)
    if isinstance(cells.dtype, pd.PeriodDtype):
        return times.to_period(cells.dtype.freq)
    if type(cells[0]) is datetime.date:
        return pd.Index(times.date)
    with suppress(ValueError):
        times.freq = getattr(cells, "freq", None)
    return times


def _times_like(cells: Any, times: Array | Instants | list[str]) -> Any:
    """An index of these times, of the type that the table's own have."""
    if isinstance(times, dict):
        return _dates_like(cells, times)
    if isinstance(times, list):
        return pd.Index(times)
    if cells.dtype.kind == "m":
        return pd.to_timedelta(np.round(times * NANOSECONDS_IN["s"]), unit="ns").as_unit(
            pd.TimedeltaIndex(cells[:1]).unit
        )
    return pd.Index(times.astype(np.int64) if cells.dtype.kind in "iu" and are_whole(times) else times)


def _following_positions(index: Any, rows: int) -> Any:
    """The positions of the rows after a table that has no time."""
    counts = index.dtype.kind in "iu" and len(index) > 0 and (np.diff(index) == 1).all()
    start = index[-1] + 1 if counts else len(index)
    return pd.RangeIndex(start, start + rows)


def _labelling(given: Table, frame: Any, labels: Labels) -> list[tuple[int, Any]]:
    """The keys and the times of a result, each with the table's column that it stands for."""

    def cells(column: int) -> Any:
        level = column - given.width
        return pd.Index(frame.iloc[:, column]) if level < 0 else frame.index.get_level_values(level)

    labelling = [(key, cells(key).take(labels["key_rows"].astype(np.intp))) for key in labels["key_columns"]]
    if labels["times"] is not None:
        first, *others = labels["time_columns"]
        name = labels["time_name"] if others else cells(first).name
        labelling.append((first, _times_like(cells(first), labels["times"]).rename(name)))
    return sorted(labelling, key=lambda pair: pair[0])


def result(given: Table, values: Array, names: list[str], labels: Labels | None, is_flat: bool, follows: bool) -> Any:
    """The keys and the times go where the table has them: in its index, or in columns."""
    frame = given.source.to_frame() if given.source.ndim == 1 else given.source
    own_labels = {} if given.names is None else {str(label): label for label in frame.columns}
    columns = [own_labels.get(name, name) for name in names]
    labelling = [] if labels is None else _labelling(given, frame, labels)
    leading = [own for column, own in labelling if column < given.width]
    if levels := [own for column, own in labelling if column >= given.width]:
        index = levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
    else:
        index = _following_positions(frame.index, len(values)) if follows else frame.index

    if is_flat and not leading:
        return pd.Series(values[:, 0], index=index, name=columns[0] if own_labels else None, copy=False)
    output = pd.DataFrame(values, index=index, columns=columns, copy=False)
    for position, own in enumerate(leading):
        output.insert(position, own.name, own.array, allow_duplicates=True)
    return output
