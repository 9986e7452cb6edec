"""One row for a stepper. The extension calls this for what is not a plain array, list or number."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._tables import is_frame


def _cells_by_label(row: Any) -> Mapping[Any, Any] | None:
    if isinstance(row, Mapping):
        return row
    if not is_frame(row):
        fields = getattr(row, "_fields", None) or getattr(getattr(row, "dtype", None), "names", None)
        return None if fields is None else dict(zip(fields, row, strict=True))
    is_pandas = hasattr(row, "iloc")
    if len(row.shape) == 1:
        return dict(zip(row.index, row.tolist(), strict=True)) if is_pandas else None
    if len(row) != 1:
        raise ValueError(f"a step takes one row, not {len(row)}")
    return dict(zip(row.columns, row.iloc[0].tolist() if is_pandas else row.row(0), strict=True))


def plain(row: Any, names: list[str], has_names: bool) -> Any:
    """A dict if the row's labels are to be matched with the model's `names`, and otherwise its values in order."""
    if np.ma.isMaskedArray(row):
        return np.ma.filled(row.astype(np.float64), np.nan)
    cells = _cells_by_label(row)
    if cells is None:
        return row
    absent = getattr(sys.modules.get("pandas"), "NA", None)
    by_name = {str(label): None if cell is absent else cell for label, cell in cells.items()}
    are_labels_names = has_names and any(isinstance(label, str) for label in cells)
    return by_name if are_labels_names or all(name in by_name for name in names) else list(by_name.values())
