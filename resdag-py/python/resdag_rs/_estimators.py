"""Descriptions of models that follow scikit-learn's conventions, without needing it."""

from collections.abc import Iterator, Mapping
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
from ._messages import warn
from ._model import announced
from ._reservoir import Reservoir
from ._table import Array, Data, Table
from ._tables import in_order_of, is_many, numbers, optional_tables, refuse_sparse, table, tables, without_index


def _r_squared(estimates: Array, truth: Array) -> float:
    is_known = ~np.isnan(truth).any(axis=1)
    return 1 - nrmse(estimates[is_known], truth[is_known]) ** 2


class _Regressor(Estimator):
    def fit(self, X: Data, y: Data | None = None) -> Self:
        """Fits `model_` to estimate each row of `y` from `X` up to that row, or without `y`, to forecast `X`."""
        given = tables(X)
        targets = optional_tables(y)
        self.model_ = announced(_native.fit(*training(given, targets, self._description())))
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
    and every other option of the command line, with underscores. `weights` maps `weight_hh`, `weight_feedback` and
    optionally `weight_input` and `bias_h` to arrays or SciPy sparse matrices.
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
    """A model described by a dict with `nodes`, by TOML text, or by a path to a TOML file. `options` override it."""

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
        return dict(described) | options


def _sequences(X: Data) -> list[Table]:
    return [table(one) for one in _each(X)]


def _each(X: Data) -> Data:
    """A table's rows are sequences of one column, as elsewhere in scikit-learn."""
    refuse_sparse(X)
    return np.asarray(X) if hasattr(X, "__array__") else X


class SequenceClassifier(Estimator):
    """Gives each whole sequence a class. Without `cell`, the reservoir is chosen by leave-one-out error.

    `X` is a list of sequences of any lengths, or an array with one for each of its rows.
    """

    _is_classifier = True
    _takes_sequences = True

    def fit(self, X: Data, y: Data) -> Self:
        """Fits `model_` to one label for each sequence."""
        self._check_targets(y)
        given = np.asarray(y).ravel()
        self.classes_: NDArray[Any] = np.unique(given)
        labels = [str(label) for label in given]
        sequences = _sequences(X)
        options = _options.native(self._description(), sequences)
        self.model_ = announced(_native.fit_classes(sequences, labels, options))
        return self

    def _scores(self, X: Data) -> Array:
        names = self.model_.targets
        return self.model_.predict_sequences(_each(X))[:, [names.index(str(label)) for label in self.classes_]]

    def decision_function(self, X: Data) -> Array:
        """A score for each of `classes_`; with two classes, how far the second is ahead."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Data) -> NDArray[Any]:
        """The class of each sequence."""
        best: NDArray[np.intp] = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Data, y: Data) -> float:
        """The share of the sequences that get their right class."""
        return float(np.mean(self.predict(X) == np.asarray(y).ravel()))


class SequenceRegressor(Estimator):
    """Gives each whole sequence one or more numbers, as `SequenceClassifier` does a class."""

    _takes_sequences = True

    def fit(self, X: Data, y: Data) -> Self:
        """Fits `model_` to one value or row for each sequence."""
        self._check_targets(y)
        targets = table(np.asarray(y))
        self._is_flat = targets.is_flat
        sequences = _sequences(X)
        options = _options.native(self._description(), sequences)
        self.model_ = announced(_native.fit_sequences(sequences, targets.values, options))
        return self

    def predict(self, X: Data) -> Array:
        """The targets of each sequence."""
        outputs = self.model_.predict_sequences(_each(X))
        return outputs[:, 0] if self._is_flat else outputs

    def score(self, X: Data, y: Data) -> float:
        """R², averaged over the outputs."""
        return _r_squared(numbers(self.predict(X)), numbers(np.asarray(y)))
