"""Labels of any type as the text that the extension takes, and its scores of a classifier as arrays."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._table import Data


class ClassLabels(NamedTuple):
    classes: NDArray[Any]
    """The different labels, sorted, in their own type."""
    texts: list[str] | list[list[str]]
    """The label of each sequence, or for each sequence, that of each row. A row without one has no text."""


def _is_missing(labels: NDArray[Any]) -> NDArray[np.bool_]:
    if labels.dtype.kind == "O":
        return np.array([label is None or str(label) in ("", "nan", "<NA>") for label in labels], dtype=bool)
    missing: NDArray[np.bool_] = labels == "" if labels.dtype.kind == "U" else labels != labels
    return missing


def _as_array(labels: Data) -> NDArray[Any]:
    """NumPy would turn a NaN among texts into a text."""
    array = np.asarray(labels)
    if array.dtype.kind == "U" and isinstance(labels, list | tuple) and (array == "nan").any():
        array = np.asarray(labels, dtype=object)
    return array.ravel()


def _rows_of(y: Data) -> list[NDArray[Any]] | None:
    """The labels of each sequence's rows, or None if each sequence has just one."""
    each = np.asarray(y) if hasattr(y, "__array__") else y
    if getattr(each, "ndim", 0) == 1 and each.dtype.kind != "O":
        return None
    return [_as_array(one) for one in each] if any(np.size(one) > 1 for one in each) else None


def _joined(y: Data) -> NDArray[Any]:
    rows = _rows_of(y)
    return _as_array(y) if rows is None else np.concatenate(rows)


def accuracy(answers: Data, y: Data) -> float:
    given, truths = _joined(answers), _joined(y)
    if len(given) != len(truths):
        raise ValueError(f"there are {len(given)} answers, but {len(truths)} labels")
    is_known = ~_is_missing(truths)
    return float(np.mean(given[is_known] == truths[is_known]))


def class_labels(y: Data) -> ClassLabels:
    rows = _rows_of(y)
    labels = _joined(y)
    missing = _is_missing(labels)
    if rows is None and missing.any():
        raise ValueError(f"sequence {missing.argmax() + 1} has no label: y contains NaN, None or empty text")
    classes, codes = np.unique(labels[~missing], return_inverse=True)
    texts = np.full(len(labels), "", dtype=object)
    texts[~missing] = np.array([str(label) for label in classes], dtype=object)[codes]
    if rows is None:
        return ClassLabels(classes, texts.tolist())
    return ClassLabels(classes, [own.tolist() for own in np.split(texts, np.cumsum([len(one) for one in rows[:-1]]))])


def optional_texts(y: Data | None) -> list[str] | list[list[str]] | None:
    return None if y is None else class_labels(y).texts


def with_matrix(evaluation: dict[str, Any]) -> dict[str, Any]:
    """The confusion matrix as an array, with a row for each true class and a column for each that was given."""
    matrix = np.zeros((len(evaluation["classes"]),) * 2, dtype=np.int64)
    for entry in evaluation["confusion"]:
        matrix[entry["truth"], entry["predicted"]] = entry["count"]
    return evaluation | {"confusion": matrix}


def fractions(labels: Data) -> NDArray[np.float64] | None:
    """The labels as a row of numbers for each sequence, if any is a fraction and so no class."""
    if not all(np.shape(own) == np.shape(next(iter(labels))) for own in labels):
        return None
    values = np.asarray(labels)
    if values.dtype.kind != "f" or (np.nan_to_num(values) % 1 == 0).all():
        return None
    return np.ascontiguousarray(values.reshape(len(values), -1), np.float64)
