"""Arrays, lists and frames as the tables that the extension takes, and its results in the same form."""

import sys
from dataclasses import replace
from os import PathLike

import numpy as np

from ._table import Array, Data, Labels, Table


def _is_from(package: str, data: Data) -> bool:
    module = sys.modules.get(package)
    return module is not None and isinstance(data, (module.DataFrame, module.Series))


def is_frame(data: Data) -> bool:
    """Whether it is a frame or a series, of pandas or polars."""
    return _is_from("pandas", data) or _is_from("polars", data)


def refuse_sparse(data: Data) -> None:
    if hasattr(data, "tocoo"):
        raise ValueError("a series cannot be a sparse matrix; give its toarray()")


def _array(data: Data) -> Table:
    refuse_sparse(data)
    if isinstance(data, str | PathLike):
        raise ValueError("the data is text or a file's name; give its rows, such as from pandas.read_csv")
    if np.ma.isMaskedArray(data):
        data = np.ma.filled(data.astype(np.float64), np.nan)
    values = np.asarray(data)
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported: give real numbers, such as each part in a column")
    if values.dtype.kind not in "biufO":
        raise ValueError(f"the data's type is {values.dtype}; give real numbers")
    if values.ndim not in (1, 2):
        raise ValueError(f"a series has one or two dimensions, not {values.ndim}")
    if values.dtype.kind == "O" and "pandas" in sys.modules:
        values = np.where(sys.modules["pandas"].isna(values), np.nan, values)
    rows = np.require(values, np.float64, ["C", "A"])
    return Table(rows[:, None] if values.ndim == 1 else rows, values.ndim == 1)


def table(data: Data) -> Table:
    """Copies an array only if it is not already float64, row after row."""
    if _is_from("pandas", data):
        from . import _pandas

        given = _pandas.table(data)
    elif _is_from("polars", data):
        from . import _polars

        given = _polars.table(data)
    else:
        given = _array(data)
    if given.width == 0:
        shape = (len(given.values), 0)
        raise ValueError(f"the data has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    return given


def is_many(data: Data) -> bool:
    """Whether it is several tables: an array of three dimensions, or a list of arrays or of tables."""
    if isinstance(data, list | tuple):
        return len(data) > 0 and (getattr(data[0], "ndim", 0) > 0 or is_frame(data[0]) or np.ndim(data[0]) > 1)
    return getattr(data, "ndim", 0) == 3


def tables(data: Data) -> list[Table]:
    return [table(one) for one in (data if is_many(data) else [data])]


def sequence_tables(sequences: Data) -> list[Table]:
    """A table for each sequence, which may be a row of an array. A frame is one long table."""
    is_one_table = is_frame(sequences) and len(sequences.shape) == 2
    return [table(one) for one in ([sequences] if is_one_table else sequences)]


def optional_tables(data: Data | None) -> list[Table] | None:
    return None if data is None else tables(data)


def without_index(given: Table) -> Table:
    """The columns alone, which must all be numeric."""
    if (column := min(given.other_columns, default=given.width)) < given.width:
        name = "the series" if given.names is None else f"column {given.names[column]!r}"
        raise ValueError(f"{name} is not numeric")
    names = None if given.names is None else given.names[: given.width]
    return Table(np.ascontiguousarray(given.values[:, : given.width]), given.is_flat, names=names)


def numbers(data: Data) -> Array:
    return without_index(table(data)).values


def in_order_of(names: list[str] | None, given: Table) -> Array:
    """The columns of these names, if the table has them all, and otherwise all its columns."""
    if not names or not given.names or names == given.names or not set(names) <= set(given.names):
        return given.values
    return given.values.take([given.names.index(name) for name in names], axis=1)


def _with_columns(inputs: Table, values: Array, names: list[str]) -> Table:
    """The table with further columns after its own, and before its index."""
    width = inputs.width

    def moved(column: int) -> int:
        return column if column < width else column + len(names)

    return replace(
        inputs,
        values=np.hstack([inputs.values[:, :width], values, inputs.values[:, width:]]),
        names=None if inputs.names is None else inputs.names[:width] + names + inputs.names[width:],
        texts=[replace(text, column=moved(text.column)) for text in inputs.texts],
        times=[replace(times, column=moved(times.column)) for times in inputs.times],
    )


def beside(inputs: Table, targets: Table) -> Table:
    """The inputs followed by the targets, row by row, with names if the inputs have them."""
    if len(inputs.values) != len(targets.values):
        raise ValueError(f"there are {len(inputs.values)} rows of inputs, but {len(targets.values)} of targets")
    targets = without_index(targets)
    names = targets.names or [f"y{number + 1}" for number in range(targets.width)]
    return replace(_with_columns(inputs, targets.values, names), targets=targets.width)


def with_row_weights(given: list[Table], weights: Data) -> tuple[list[Table], str]:
    """The tables with their rows' weights as a further column, and that column's name."""
    each = [numbers(one) for one in (weights if is_many(weights) else [weights])]
    if [one.shape for one in each] != [(len(one.values), 1) for one in given]:
        raise ValueError("sample_weight must have one number for each row of each series")
    name = "sample_weight" if given[0].names is not None else f"x{given[0].width + 1}"
    return [_with_columns(one, own, [name]) for one, own in zip(given, each, strict=True)], name


def like(
    given: Table,
    values: Array,
    names: list[str],
    labels: Labels | None = None,
    *,
    follows: bool = False,
    is_flat: bool | None = None,
) -> Data:
    """A result in a table's form: for its rows, or for those that follow them."""
    is_flat = (given.is_flat if is_flat is None else is_flat) and values.shape[1] == 1
    if given.source is None:
        return values[:, 0] if is_flat else values
    if _is_from("pandas", given.source):
        from . import _pandas

        return _pandas.result(given, values, names, labels, is_flat, follows)
    from . import _polars

    return _polars.result(given, values, names, labels, is_flat)
