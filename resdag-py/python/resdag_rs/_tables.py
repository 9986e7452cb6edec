"""Arrays, lists and pandas objects as the tables that the extension takes, and its results in the same form."""

import sys
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _index

Array: TypeAlias = NDArray[np.float64]
Data: TypeAlias = Any
"""An array or a pandas object with a row for each time, or anything that NumPy can make one of."""


def is_pandas(data: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame | pandas.Series)


@dataclass(frozen=True)
class Table:
    values: Array
    is_flat: bool
    source: Any
    """The pandas object that it came from, or None."""

    @property
    def labels(self) -> list[Any] | None:
        if self.source is None or (self.is_flat and self.source.name is None):
            return None
        return [self.source.name] if self.is_flat else list(self.source.columns)

    @property
    def native(self) -> tuple[Array, list[str] | None]:
        labels = self.labels
        return self.values, None if labels is None else [str(label) for label in labels]

    def like(self, output: tuple[Array, list[str]], follows: bool = False, may_flatten: bool = True) -> Data:
        """A result for this table's rows, or for those that follow them."""
        values, names = output
        is_flat = may_flatten and self.is_flat and values.shape[1] == 1
        if self.source is None:
            return values[:, 0] if is_flat else values
        pandas, own = sys.modules["pandas"], {str(label): label for label in self.labels or []}
        index = _index.following(self.source.index, len(values)) if follows else self.source.index[: len(values)]
        labels = [own.get(name, name) for name in names]
        if is_flat:
            return pandas.Series(values[:, 0], index=index, name=labels[0] if own else None, copy=False)
        return pandas.DataFrame(values, index=index, columns=labels, copy=False)


def refuse_sparse(data: Data) -> None:
    if hasattr(data, "tocoo"):
        raise ValueError("a series cannot be a sparse matrix; give its toarray()")


def table(data: Data, fills_gaps: bool = False) -> Table:
    """Copies only what is not already float64, row after row. `fills_gaps` adds the times that an index skips."""
    refuse_sparse(data)
    source = None
    if is_pandas(data):
        _index.check_order(data.index)
        source = _index.on_a_grid(data) if fills_gaps else data
        for name, dtype in source.to_frame().dtypes.items() if source.ndim == 1 else source.dtypes.items():
            if dtype.kind not in "biuf":
                raise ValueError(f"column {name!r} is not numeric; drop it, or make the time the index")
        data = source.to_numpy(dtype=np.float64, na_value=np.nan)
    elif np.ma.isMaskedArray(data):
        data = np.ma.filled(data.astype(np.float64), np.nan)
    values = np.asarray(data)
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported: give real numbers, such as each part in a column")
    if values.dtype.kind not in "biufO":
        raise ValueError(f"the data's type is {values.dtype}; give real numbers")
    if values.ndim not in (1, 2):
        raise ValueError(f"a series has one or two dimensions, not {values.ndim}")
    if values.shape[1:] == (0,):
        raise ValueError(f"the data has 0 feature(s) (shape={values.shape}) while a minimum of 1 is required.")
    rows = np.require(values, np.float64, ["C", "A"])
    return Table(rows[:, None] if values.ndim == 1 else rows, values.ndim == 1, source)


def is_many(data: Data) -> bool:
    """Whether it is several series: an array of three dimensions, or a list of arrays or of tables."""
    if isinstance(data, list | tuple):
        return len(data) > 0 and (getattr(data[0], "ndim", 0) > 0 or np.ndim(data[0]) > 1)
    return getattr(data, "ndim", 0) == 3


def tables(data: Data, fills_gaps: bool = False) -> list[Table]:
    return [table(one, fills_gaps) for one in (data if is_many(data) else [data])]


def natives(series: list[Table]) -> list[tuple[Array, list[str] | None]]:
    return [one.native for one in series]


def after(history: Table, rows: Table) -> tuple[Array, list[str] | None]:
    """The history followed by the rows, as the extension takes a table. Named columns are paired by name."""
    earlier = history.values
    if history.labels is not None and rows.labels is not None:
        lacking = [label for label in rows.labels if label not in history.labels]
        if lacking:
            raise ValueError(f"the history has no column {lacking[0]!r}")
        earlier = earlier[:, [history.labels.index(label) for label in rows.labels]]
    if earlier.shape[1] != rows.values.shape[1]:
        raise ValueError(f"the history has {earlier.shape[1]} columns, but the series has {rows.values.shape[1]}")
    if history.source is not None and rows.source is not None:
        _index.check_precedes(history.source.index, rows.source.index)
    return np.vstack([earlier, rows.values]), rows.native[1]


def beside(inputs: Table, targets: Table) -> Table:
    """The inputs followed by the targets, with names if the inputs have them."""
    if len(inputs.values) != len(targets.values):
        raise ValueError(f"there are {len(inputs.values)} rows of inputs, but {len(targets.values)} of targets")
    values = np.hstack([inputs.values, targets.values])
    if inputs.labels is None:
        return Table(values, False, None)
    labels = inputs.labels + (targets.labels or [f"y{number + 1}" for number in range(targets.values.shape[1])])
    return Table(values, False, sys.modules["pandas"].DataFrame(columns=labels))
