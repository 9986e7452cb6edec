"""The time in a pandas index. Only called once the user has imported pandas."""

from typing import Any


def _frequency(index: Any) -> Any:
    """The step of a rising index of dates, which may skip some."""
    import pandas as pd

    known = index.freq or (pd.infer_freq(index) if len(index) > 2 else None)
    if known is not None or len(index) < 2:
        return known
    step = (index[1:] - index[:-1]).min()
    if step >= pd.Timedelta(days=28) and (index.day == index.day[0]).all() | index.is_month_end.all():
        months = int(pd.Series(12 * index.year + index.month).diff().min())
        return pd.offsets.MonthEnd(months) if index.is_month_end.all() else pd.DateOffset(months=months)
    if step == pd.Timedelta(days=1):
        skips_weekends = (index.dayofweek < 5).all() and index[-1] - index[0] > pd.Timedelta(days=4)
        return "B" if skips_weekends else "D"
    return step


def check_order(index: Any) -> None:
    import pandas as pd

    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) and not (index.is_monotonic_increasing and index.is_unique):
        raise ValueError("the index must rise, with each time once; see sort_index()")


def on_a_grid(table: Any) -> Any:
    """The table with a row of NaN for each time that its index skips."""
    import pandas as pd

    index = table.index
    check_order(index)
    if isinstance(index, pd.PeriodIndex) and len(index):
        return table.reindex(pd.period_range(index[0], index[-1], name=index.name))
    if not isinstance(index, pd.DatetimeIndex) or (frequency := _frequency(index)) is None:
        return table
    is_sparse = isinstance(frequency, pd.Timedelta) and (index[-1] - index[0]) / frequency > 4 * len(index) + 100
    grid = index[:0] if is_sparse else pd.date_range(index[0], index[-1], freq=frequency, name=index.name)
    if not index.isin(grid).all():
        raise ValueError(
            "the index is not evenly spaced; resample(), or take the rows as they come by reset_index(drop=True)"
        )
    return table.reindex(grid)


def following(index: Any, rows: int) -> Any:
    """The next `rows` entries of an index that is on a grid; for one that is not a time, the rows' positions."""
    import pandas as pd

    if isinstance(index, pd.PeriodIndex):
        return pd.period_range(index[-1] + 1, periods=rows, name=index.name)
    if isinstance(index, pd.DatetimeIndex) and (frequency := _frequency(index)) is not None:
        return pd.date_range(index[-1], periods=rows + 1, freq=frequency, name=index.name)[1:]
    if index.dtype.kind in "iufm" and index.is_monotonic_increasing and index.is_unique and len(index) > 1:
        step = (index[1:] - index[:-1]).min()
        return (index[-1] + step * pd.RangeIndex(1, rows + 1)).rename(index.name)
    return pd.RangeIndex(len(index), len(index) + rows)


def check_precedes(history: Any, index: Any) -> None:
    import pandas as pd

    are_times = all(isinstance(one, pd.DatetimeIndex | pd.PeriodIndex) and len(one) for one in (history, index))
    if are_times and history[-1] >= index[0]:
        raise ValueError(f"the history ends at {history[-1]}, but the series starts at {index[0]}")
