"""Keyword arguments as the plain data that the extension takes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._keywords import LISTS
from ._table import Table
from ._tables import numbers

_WEIGHTS = ("weight_hh", "weight_feedback", "weight_input", "bias_h")
_COLUMN_OPTIONS = ("columns", "drivers", "targets", "series_column", "label_column", "time_column")


class FromOne(int):
    """A column's number in a description that the command line could read, where it counts from 1."""


def with_numbers_from_one(description: Mapping[str, Any]) -> dict[str, Any]:
    def marked(value: Any) -> Any:
        if isinstance(value, list):
            return [marked(item) for item in value]
        return FromOne(value) if isinstance(value, int) else value

    return {name: marked(own) if name in _COLUMN_OPTIONS else own for name, own in description.items()}


def plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        pairs = ((name, plain(own)) for name, own in value.items() if own is not None)
        return {name: [own] if name in LISTS and not isinstance(own, list) else own for name, own in pairs}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _matrix(matrix: Any) -> Any:
    if not hasattr(matrix, "tocoo"):
        return None if matrix is None else numbers(matrix)
    entries = matrix.tocoo()
    return {
        "height": entries.shape[0],
        "width": entries.shape[1],
        "rows": entries.row.astype(np.uintp),
        "columns": entries.col.astype(np.uintp),
        "values": entries.data.astype(np.float64),
    }


def _weights(arrays: Mapping[str, Any] | None) -> dict[str, Any] | None:
    if arrays is None:
        return None
    unknown = [
        name
        for name in arrays
        if name not in (*_WEIGHTS, "leak_rate") and not name.startswith(("readout_", "input_", "output_"))
    ]
    if unknown:
        raise ValueError(f"weights has {', '.join(unknown)}; it may have {', '.join(_WEIGHTS)} and leak_rate")
    bias = arrays.get("bias_h")
    bias = bias.toarray() if bias is not None and hasattr(bias, "toarray") else bias
    matrices = {name: _matrix(arrays.get(name)) for name in _WEIGHTS if name != "bias_h"}
    return matrices | {"bias_h": None if bias is None else np.ravel(bias).tolist()}


def _names_for(number: int, given: Table) -> str:
    """The names that a column's number could stand for."""
    names = given.names[: given.width] if given.names else [f"x{column + 1}" for column in range(given.width)]
    if str(number) in names:
        return f'"{number}"'
    choices = [f'"{names[number]}" for [:, {number}]'] if -len(names) <= number < len(names) else []
    if 1 <= number <= len(names):
        choices.append(f'"{names[number - 1]}" for [:, {number - 1}]')
    return ", or ".join(choices) or f'such as "{names[0]}"'


def _refuse_bare_numbers(options: Mapping[str, Any], given: Table) -> None:
    for name in _COLUMN_OPTIONS:
        columns = options.get(name, [])
        for column in columns if isinstance(columns, list) else [columns]:
            if isinstance(column, int) and not isinstance(column, FromOne):
                raise ValueError(
                    f"{name} has the number {column}, which could count from 0 or from 1; "
                    f"give the column's name: {_names_for(column, given)}"
                )


def _without_weights(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options of a model or a node as plain data, with any leak rate from its weights."""
    converted: dict[str, Any] = plain({**options, "weights": None, "nodes": None})
    for name, value in converted.items():
        if callable(value):
            raise ValueError(f"{name} is a function; give a name or numbers")
    if options.get("weights") is not None and "leak_rate" in options["weights"]:
        converted.setdefault("leak_rate", np.squeeze(options["weights"]["leak_rate"]).tolist())
    if isinstance(converted.get("input_scaling"), list) and "column_scaling" not in converted:
        converted |= {"column_scaling": converted["input_scaling"], "input_scaling": 1.0}
    return converted


def native(options: Mapping[str, Any], given: list[Table]) -> dict[str, Any]:
    converted = _without_weights(options)
    if given:
        _refuse_bare_numbers(converted, given[0])
    if isinstance(weights := converted.get("class_weight"), Mapping):
        converted["class_weight"] = {str(label): float(weight) for label, weight in weights.items()}
    if "equations" in converted:
        converted["equations"] = [formula for text in converted["equations"] for formula in str(text).split(";")]
    if options.get("nodes") is not None:
        nodes = [options["nodes"]] if isinstance(options["nodes"], Mapping) else options["nodes"]
        converted["nodes"] = [_without_weights(node) for node in nodes]
        converted["node_weights"] = [_weights(node.get("weights")) for node in nodes]
    return converted | {"weights": _weights(options.get("weights"))}


def count(name: str, value: int) -> int:
    if value < 0:
        raise ValueError(f"{name} is {value}; use 0 or more")
    return value


def backtest_of(
    horizon: int | None,
    labels: Any,
    origins: int | None,
    test_share: float | None,
    season: int | None,
    interval: float | None,
) -> tuple[int, int | None, float | None, int | None, float | None] | None:
    """The options of a backtest, or None if it is classes that are to be scored."""
    if hasattr(horizon, "__len__"):
        raise TypeError("the horizon is one number; give a classifier's labels as labels=")
    if horizon is not None and labels is not None:
        raise TypeError("give a horizon to test forecasts, or labels to test a classifier, but not both")
    if horizon is not None:
        return count("horizon", horizon), origins, test_share, season, interval
    if (origins, test_share, season, interval) != (None,) * 4:
        raise TypeError("origins, test_share, season and interval need a horizon")
    return None
