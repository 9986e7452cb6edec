"""Descriptions of models that follow scikit-learn's conventions, without needing it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _native, _options
from ._conventions import Estimator
from ._functions import nrmse, training
from ._keywords import Options
from ._labels import accuracy, class_labels
from ._messages import warn
from ._model import announced
from ._reservoir import Reservoir
from ._table import Array, Data, Table
from ._tables import (
    in_order_of,
    is_frame,
    is_many,
    numbers,
    optional_tables,
    refuse_sparse,
    table,
    tables,
    without_index,
)


def _r_squared(estimates: Array, truth: Array) -> float:
    is_known = ~np.isnan(truth).any(axis=1)
    return 1 - nrmse(estimates[is_known], truth[is_known]) ** 2


class _Regressor(Estimator):
    def fit(self, X: Data, y: Data | None = None, sample_weight: Data | None = None) -> Self:
        """Fits `model_` to estimate each row of `y` from `X` up to that row, or without `y`, to forecast `X`.

        `sample_weight` says how much the estimate of each row counts.
        """
        options = self._description() | ({} if sample_weight is None else {"sample_weight": sample_weight})
        given = tables(X)
        targets = optional_tables(y)
        self.model_ = announced(_native.fit(*training(given, targets, options)))
        self._note_features(given[0])
        self._is_flat = None if targets is None else targets[0].is_flat
        return self

    @contextmanager
    def _explaining_width(self, given: list[Table]) -> Iterator[None]:
        """The model also takes some other widths, such as with its targets, so the check has to come second."""
        try:
            yield
        except ValueError:
            self._check_features(given[0])
            raise

    def predict(self, X: Data, history: Data | None = None) -> Data:
        """As `Model.predict`: for each row, the estimate of `y`, or else of the next row."""
        model = self.model_
        given = tables(X)
        with self._explaining_width(given):
            outputs = model._predictions(given, history, self._is_flat)
        return outputs if is_many(X) else outputs[0]

    def score(self, X: Data, y: Data | None = None, history: Data | None = None) -> float:
        """R², averaged over the outputs: of the estimates of `y`, or without `y`, of each next row.

        It leaves out the warm-up of each series: the model's washout, less the rows of any `history`.
        """
        model = self.model_
        given = tables(X)
        with self._explaining_width(given):
            outputs = model._native.scored(given, optional_tables(history))
        if y is not None:
            truths = [in_order_of(model._native.output_names(), without_index(one)) for one in tables(y)]
        else:
            truths = [output["next_rows"] for output in outputs if output["next_rows"] is not None]
        if not truths:
            raise ValueError("give y to score a model that has targets")
        if [len(one.values) for one in given] != [len(rows) for rows in truths]:
            raise ValueError("X and y have different numbers of rows")

        washout = model.report["washout"]
        truth = np.vstack(truths)
        estimates = np.vstack([output["estimates"] for output in outputs])
        is_warm = np.vstack([output["rows_before"] for output in outputs])[:, 0] >= washout
        if (is_warm & ~np.isnan(truth).any(axis=1)).sum() < 2:
            raise ValueError(
                f"too few rows are left to score after the warm-up of {washout}; "
                "give more rows or their history, or fit with a smaller washout"
            )
        return _r_squared(estimates[is_warm], truth[is_warm])

    def forecast(self, history: Data, horizon: int, future: Data | None = None) -> Data:
        """As `Model.forecast`."""
        return self.model_.forecast(history, horizon, future)

    def reservoir(self, X: Data) -> Reservoir:
        """The reservoir that fitting to `X` would build, without the fit."""
        native = _native.Reservoir(*training(tables(X), None, self._description()))
        for message in native.warnings():
            warn(message)
        return Reservoir(native)

    def states(self, X: Data) -> Data:
        """The reservoir's output for every row: the fitted model's, or else that of one scaled to `X`."""
        return (self.model_.reservoir if hasattr(self, "model_") else self.reservoir(X)).states(X)


class ESN(_Regressor):
    """A leaky echo state network with a ridge readout, or with `cell`, another recurrent cell.

    It takes `units` (500), `spectral_radius` (0.9), `leak_rate` (1), `input_scaling` (1), `ridge` ("auto"), `seed` (0)
    and every other option of the command line, with underscores. `weights` maps any of the names of `Model.export`,
    such as `weight_hh`, to arrays or SciPy sparse matrices.
    """

    _defaults: ClassVar[dict[str, Any]] = {"cell": "esn"}

    def __init__(self, units: int | None = None, /, **options: Unpack[Options]) -> None:
        if units is not None and "units" in options:
            raise TypeError("ESN got multiple values for units")
        super().__init__(**options)
        if units is not None:
            self._options["units"] = units

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"units": None} | self._options


class NGRC(_Regressor):
    """A next-generation reservoir: `delays` (2) taps, `stride` (1) rows apart, and their monomials of `degree` (2)."""

    _defaults: ClassVar[dict[str, Any]] = {"cell": "ngrc"}


class Graph(_Regressor):
    """A model described by a dict with `nodes`, by TOML text, or by a path to a TOML file.

    `options` override it. One such as `reservoir__units` is for the node of that name.
    """

    _has_nodes = True

    def __init__(self, description: Mapping[str, Any] | str | PathLike[str], **options: Unpack[Options]) -> None:
        super().__init__(**options)
        self._options["description"] = description

    def _description(self) -> dict[str, Any]:
        options = super()._description()
        described = options.pop("description")
        if isinstance(described, PathLike) or (isinstance(described, str) and "=" not in described):
            described = Path(described).read_text(encoding="utf-8-sig")
        if isinstance(described, str):
            described = _options.with_numbers_from_one(_native.parse_toml(described))
        merged = dict(described) | {name: value for name, value in options.items() if "__" not in name}
        for name in (name for name in options if "__" in name):
            owner, _, option = name.rpartition("__")
            nodes = merged.get("nodes", [])
            if owner not in (node.get("name") for node in nodes):
                raise ValueError(f"{name} is for a node named {owner!r}, and the graph has none")
            merged["nodes"] = [{**node, option: options[name]} if node.get("name") == owner else node for node in nodes]
        return merged


class States(Estimator):
    """A reservoir as a transformer, for any readout to follow. It takes the options of `ESN` or `NGRC`.

    Every call starts from the zero state, so its first rows are a warm-up.
    """

    _is_transformer = True

    def fit(self, X: Data, y: Data | None = None) -> Self:
        """Draws `reservoir_`, and scales it to `X`."""
        self.reservoir_ = ESN(**self._description()).reservoir(X)
        self._note_features(tables(X)[0])
        return self

    def transform(self, X: Data) -> Data:
        """The reservoir's output for every row."""
        return self.reservoir_.states(X)

    def fit_transform(self, X: Data, y: Data | None = None) -> Data:
        """`fit` and then `transform`."""
        return self.fit(X).transform(X)

    def get_feature_names_out(self, input_features: Data | None = None) -> NDArray[Any]:
        """The name of each column of the output."""
        return np.array(self.reservoir_.feature_names, dtype=object)


def _each(X: Data, estimator: Estimator, columns: int = 1) -> Data:
    """The sequences. A table's rows are sequences of one column, as elsewhere in scikit-learn."""
    refuse_sparse(X)
    if is_frame(X) and estimator.get_params().get("series_column") is not None:
        raise ValueError(
            "an estimator takes a list of sequences; for a long table, use "
            "resdag_rs.fit(table, series_column=..., label_column=...)"
        )
    if getattr(X, "ndim", 0) == 2 and columns > 1:
        raise ValueError(f"X is one table, but the model takes sequences of {columns} columns; give one as [X]")
    return np.asarray(X) if hasattr(X, "__array__") else X


class SequenceClassifier(Estimator):
    """Gives each whole sequence a class, or each of its rows if `y` has a label for each.

    `X` is a list of sequences of any lengths, or an array with one for each of its rows. A sequence has a row for each
    time and a column for each channel. `class_weight` is "balanced", or a weight for some labels.
    """

    _is_classifier = True
    _takes_sequences = True

    def fit(self, X: Data, y: Data) -> Self:
        """Fits `model_` to one label for each sequence, or to one for each row, where None is no label."""
        self._check_targets(y)
        labels = class_labels(y)
        sequences = [table(one) for one in _each(X, self)]
        options = _options.native(self._description(), sequences)
        self.model_ = announced(_native.fit_classes(sequences, labels.texts, options))
        self.classes_: NDArray[Any] = labels.classes
        return self

    def _answers(self, X: Data, convert: Callable[[Array], Data], as_probabilities: bool = False) -> Data:
        """What `convert` makes of a column for each of `classes_`, for all the sequences or for each one's rows."""
        native = self.model_._native
        position = {name: column for column, name in enumerate(self.model_.targets)}
        order = [position[str(label)] for label in self.classes_]
        sequences = [table(one) for one in _each(X, self, len(self.model_.columns))]
        if not native.classifies_rows():
            run = native.probabilities if as_probabilities else native.predict_sequences
            return convert(run(sequences)[:, order])
        if as_probabilities:
            outputs = native.row_probabilities(sequences)
        else:
            outputs = [output["values"] for output in native.predict(sequences, None)]
        each = [convert(rows[:, order]) for rows in outputs]
        return np.stack(each) if getattr(X, "ndim", 0) > 1 else each

    def decision_function(self, X: Data) -> Data:
        """A score for each of `classes_`; with two classes, how far the second is ahead."""
        return self._answers(X, lambda scores: scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores)

    def predict_proba(self, X: Data) -> Data:
        """The probability of each of `classes_`, calibrated on examples that were held out from the fit."""
        return self._answers(X, lambda probabilities: probabilities, as_probabilities=True)

    def predict(self, X: Data) -> Data:
        """The class of each sequence, or for each sequence, that of each row."""
        return self._answers(X, lambda scores: self.classes_[scores.argmax(axis=1)])

    def score(self, X: Data, y: Data) -> float:
        """The share of the labels that it gets right."""
        return accuracy(self.predict(X), y)


class SequenceRegressor(Estimator):
    """Gives each whole sequence one or more numbers, as `SequenceClassifier` does a class."""

    _takes_sequences = True

    def fit(self, X: Data, y: Data) -> Self:
        """Fits `model_` to one value or row for each sequence."""
        self._check_targets(y)
        targets = table(np.asarray(y))
        self._is_flat = targets.is_flat
        sequences = [table(one) for one in _each(X, self)]
        options = _options.native(self._description(), sequences)
        self.model_ = announced(_native.fit_sequences(sequences, targets.values, options))
        return self

    def predict(self, X: Data) -> Array:
        """The targets of each sequence."""
        outputs = self.model_.predict_sequences(_each(X, self, len(self.model_.columns)))
        return outputs[:, 0] if self._is_flat else outputs

    def score(self, X: Data, y: Data) -> float:
        """R², averaged over the outputs."""
        return _r_squared(numbers(self.predict(X)), numbers(np.asarray(y)))
