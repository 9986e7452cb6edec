"""Keyword arguments as the plain data that the extension takes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._callables import on_batches
from ._keywords import LISTS
from ._table import Table
from ._tables import numbers

_COLUMN_OPTIONS = ("columns", "drivers", "targets", "series_column", "label_column", "time_column", "weight_column")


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


def _array(array: Any) -> Any:
    if not hasattr(array, "tocoo"):
        return numbers(np.atleast_1d(array))[:, 0] if np.ndim(array) < 2 else numbers(array)
    if array.ndim < 2:
        return _array(array.toarray())
    entries = array.tocoo()
    return {
        "height": entries.shape[0],
        "width": entries.shape[1],
        "rows": entries.row.astype(np.uintp),
        "columns": entries.col.astype(np.uintp),
        "values": entries.data.astype(np.float64),
    }


def _take_supplied(options: dict[str, Any]) -> dict[str, Any]:
    """Takes what is not plain data out of the options of a model or a node."""
    arrays = options.pop("weights", None)
    if arrays is not None and not len(arrays):
        raise ValueError("weights is empty; give any of the arrays that Model.export gives")
    law = options.pop("physical_model", None)
    return {
        "weights": {name: _array(arrays[name]) for name in arrays or () if arrays[name] is not None},
        "physical_model": None if law is None else on_batches("physical_model", law),
        "function": None,
    }


def _take_function(node: dict[str, Any]) -> tuple[Any, int | None] | None:
    """Takes a node's own function, and the units of a cell."""
    kind = node.get("kind")
    if kind not in ("transform", "cell"):
        return None
    name = f"the function of node {node.get('name')!r}"
    units = node.pop("units", None) if kind == "cell" else None
    if kind == "cell" and (units is None or units < 1):
        raise ValueError(f"node {node.get('name')!r} needs units, the width of its state")
    return on_batches(name, node.pop("function", None), units), units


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


def _as_plain_data(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options of a model or a node."""
    converted: dict[str, Any] = plain(options)
    for name, value in converted.items():
        if callable(value):
            raise ValueError(
                f"{name} is a function; give a name or numbers. "
                'A function can be a physical_model, or that of a node of kind "transform" or "cell"'
            )
    if isinstance(converted.get("input_scaling"), list) and "column_scaling" not in converted:
        converted |= {"column_scaling": converted["input_scaling"], "input_scaling": 1.0}
    if "equations" in converted:
        converted["equations"] = [formula for text in converted["equations"] for formula in str(text).split(";")]
    return converted


def native(options: Mapping[str, Any], given: list[Table]) -> dict[str, Any]:
    options = dict(options)
    listed = options.pop("nodes", None)
    of_model = _take_supplied(options)
    converted = _as_plain_data(options)
    if given:
        _refuse_bare_numbers(converted, given[0])
    if isinstance(weights := converted.get("class_weight"), Mapping):
        converted["class_weight"] = {str(label): float(weight) for label, weight in weights.items()}
    nodes = [dict(node) for node in ([listed] if isinstance(listed, Mapping) else listed or ())]
    of_nodes = [_take_supplied(node) | {"function": _take_function(node)} for node in nodes]
    if listed is not None:
        converted["nodes"] = [_as_plain_data(node) for node in nodes]
    return converted | {"supplied to model": of_model, "supplied to nodes": of_nodes}


def state(values: Any) -> list[float] | None:
    return None if values is None else np.ravel(np.asarray(values, np.float64)).tolist()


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
