"""Keyword arguments as the plain data that the extension takes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._keywords import LISTS
from ._tables import Data, is_many, is_pandas, table

_WEIGHTS = ("weight_hh", "weight_feedback", "weight_input", "bias_h")


def plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        pairs = ((name, plain(own)) for name, own in value.items() if own is not None)
        return {name: [own] if name in LISTS and not isinstance(own, list) else own for name, own in pairs}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _matrix(matrix: Any) -> Any:
    if not hasattr(matrix, "tocoo"):
        return None if matrix is None else (table(matrix).values, None)
    entries = matrix.tocoo()
    return {
        "height": entries.shape[0],
        "width": entries.shape[1],
        "rows": entries.row.astype(np.uintp),
        "columns": entries.col.astype(np.uintp),
        "values": entries.data.astype(np.float64),
    }


def _weights(arrays: Mapping[str, Any]) -> dict[str, Any]:
    unknown = [
        name for name in arrays if name not in _WEIGHTS and not name.startswith(("readout_", "input_", "output_"))
    ]
    if unknown or not all(name in arrays for name in _WEIGHTS[:2]):
        raise ValueError(
            f"weights needs {_WEIGHTS[0]} and {_WEIGHTS[1]}, and may have {_WEIGHTS[2]} and {_WEIGHTS[3]}; "
            f"it has {', '.join(arrays)}"
        )
    bias = arrays.get("bias_h")
    bias = bias.toarray() if bias is not None and hasattr(bias, "toarray") else bias
    matrices = {name: _matrix(arrays.get(name)) for name in _WEIGHTS if name != "bias_h"}
    return matrices | {"bias_h": None if bias is None else np.ravel(bias).tolist()}


def _refuse_ambiguous_columns(options: Mapping[str, Any], series: Data) -> None:
    first = series[0] if is_many(series) else series
    labels = getattr(first, "columns", ()) if is_pandas(first) else ()
    for name in ("columns", "drivers", "targets"):
        for column in options.get(name, ()):
            if isinstance(column, int) and column in labels and list(labels).index(column) != column - 1:
                raise ValueError(
                    f'{name} has {column}, which could be a label or a position; give the label as "{column}"'
                )


def native(options: Mapping[str, Any], series: Data = None) -> dict[str, Any]:
    converted: dict[str, Any] = plain({**options, "weights": None})
    _refuse_ambiguous_columns(converted, series)
    if options.get("weights") is not None:
        converted["weights"] = _weights(options["weights"])
    return converted


def count(name: str, value: int) -> int:
    if value < 0:
        raise ValueError(f"{name} is {value}; use 0 or more")
    return value
