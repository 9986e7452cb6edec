"""polars objects as tables, and results as polars objects. It is imported only once the user has imported polars."""

from typing import Any

import numpy as np
import polars as pl

from ._table import NANOSECONDS_IN, Array, Instants, Labels, Table, Text, Times, are_whole, datetimes

_NOT_A_TIME = np.iinfo(np.int64).min


def _ticks(cells: Any) -> Any:
    return cells.to_physical().cast(pl.Int64).fill_null(_NOT_A_TIME).to_numpy()


def _times(column: int, cells: Any) -> Times:
    if cells.dtype == pl.Date:
        return Times(column, _ticks(cells), NANOSECONDS_IN["D"])
    tick = NANOSECONDS_IN[cells.dtype.time_unit]
    if cells.dtype.time_zone is None:
        return Times(column, _ticks(cells), tick)
    local = _ticks(cells.dt.replace_time_zone(None))
    offsets = (local - _ticks(cells)) // (NANOSECONDS_IN["s"] // tick)
    return Times(column, local, tick, offsets.astype(np.int32), cells.dtype.time_zone)


def _text(column: int, cells: Any) -> Text:
    text = cells.dt.to_string("%T%.f") if cells.dtype == pl.Time else cells.cast(pl.String)
    words = text.drop_nulls().unique()
    codes = text.cast(pl.Enum(words)).to_physical().cast(pl.Int64).fill_null(-1)
    return Text(column, codes.to_numpy(), words.to_list())


def table(data: Any) -> Table:
    is_flat = isinstance(data, pl.Series)
    frame = data.to_frame() if is_flat else data
    values = np.full(frame.shape, np.nan)
    texts, times = [], []
    for column, cells in enumerate(frame.get_columns()):
        dtype = cells.dtype
        if dtype.is_numeric() or dtype == pl.Boolean:
            values[:, column] = cells.cast(pl.Float64).to_numpy()
        elif dtype == pl.Duration:
            values[:, column] = cells.dt.total_seconds(fractional=True).to_numpy()
        elif dtype in (pl.Date, pl.Datetime):
            times.append(_times(column, cells))
        elif dtype in (pl.String, pl.Categorical, pl.Enum, pl.Time):
            texts.append(_text(column, cells))
    names = None if is_flat and not data.name else frame.columns
    flags = [column for column, dtype in enumerate(frame.dtypes) if dtype == pl.Boolean]
    return Table(values, is_flat, source=data, names=names, texts=texts, times=times, flags=flags)


def _times_like(dtype: Any, times: Array | Instants | list[str]) -> Any:
    """A column of these times, of the type that the table's own have."""
    if isinstance(times, list):
        return pl.Series(times).str.to_time() if dtype == pl.Time else pl.Series(times)
    if isinstance(times, dict):
        dates = pl.Series(datetimes(times, getattr(dtype, "time_unit", "us")))
        if times["offset"] is not None:
            return dates.dt.replace_time_zone("UTC").dt.convert_time_zone(getattr(dtype, "time_zone", "UTC"))
        return dates.cast(pl.Date) if dtype == pl.Date and not (times["seconds"] % 86_400).any() else dates
    if dtype == pl.Duration:
        return pl.Series(np.round(times * NANOSECONDS_IN["s"]).astype("m8[ns]")).cast(dtype)
    return pl.Series(times.astype(np.int64) if dtype.is_integer() and are_whole(times) else times)


def result(given: Table, values: Array, names: list[str], labels: Labels | None, is_flat: bool) -> Any:
    """The keys and the times come first, as columns."""
    if labels is None and is_flat:
        return pl.Series(names[0] if given.names else "", values[:, 0])
    leading = []
    if labels is not None:
        frame = given.source
        leading = [frame.to_series(key).gather(labels["key_rows"]) for key in labels["key_columns"]]
        if labels["times"] is not None:
            times = _times_like(frame.dtypes[labels["time_columns"][0]], labels["times"])
            leading.append(times.alias(labels["time_name"] or "time"))
    return pl.DataFrame([*leading, *pl.DataFrame(values, schema=names, orient="row").get_columns()])
