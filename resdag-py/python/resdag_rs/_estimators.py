"""Descriptions of models that follow scikit-learn's conventions, without needing it."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _native, _options
from ._conventions import Estimator
from ._functions import fit, nrmse
from ._keywords import Options
from ._model import announced, warn
from ._reservoir import Reservoir
from ._tables import Array, Data, is_many, natives, refuse_sparse, table, tables


def _r_squared(estimates: Data, truth: Data) -> float:
    known = table(truth).values
    is_known = ~np.isnan(known).any(axis=1)
    return 1 - nrmse(table(estimates).values[is_known], known[is_known]) ** 2


class _Regressor(Estimator):
    def fit(self, X: Data, y: Data | None = None) -> Self:
        """Fits `model_` to estimate each row of `y` from `X` up to that row, or without `y`, to forecast `X`."""
        self.model_ = fit(X, y, **self._description())
        self._note_features(tables(X)[0])
        self._is_flat = None if y is None else tables(y)[0].is_flat
        return self

    def predict(self, X: Data, history: Data | None = None) -> Data:
        """As `Model.predict`: for each row, the estimate of `y`, or else of the next row."""
        outputs = self._outputs(X, history)
        return [self._as_y(one) for one in outputs] if is_many(X) else self._as_y(outputs)

    def _outputs(self, X: Data, history: Data | None) -> Data:
        model = self.model_
        try:
            return model.predict(X, history)
        except ValueError:
            # The model also takes some other widths, such as with its targets, so the check has to come second.
            self._check_features(tables(X)[0])
            raise

    def _as_y(self, outputs: Data) -> Data:
        if self._is_flat is None or self._is_flat == (outputs.ndim == 1):
            return outputs
        if isinstance(outputs, np.ndarray):
            return outputs[:, 0] if self._is_flat else outputs[:, None]
        return outputs.iloc[:, 0] if self._is_flat else outputs.to_frame()

    def score(self, X: Data, y: Data | None = None, history: Data | None = None) -> float:
        """R², averaged over the outputs: of the estimates of `y`, or without `y`, of each next row.

        It leaves out the warm-up of each series: the model's washout, less the rows of any `history`.
        """
        estimates = [one.values for one in tables(self._outputs(X, history))]
        if y is not None:
            truths = [one.values for one in tables(y)]
        elif self.model_.drivers or self.model_.targets:
            raise ValueError("give y to score a model that has drivers or targets")
        else:
            estimates = [rows[:-1] for rows in estimates]
            truths = [one.values[1:] for one in tables(X)]
        if [len(rows) for rows in estimates] != [len(rows) for rows in truths]:
            raise ValueError("X and y have different numbers of rows")

        washout = self.model_.report["washout"]
        rows_before = [0] * len(truths) if history is None else [len(one.values) for one in tables(history)]
        is_warm = np.concatenate(
            [before + np.arange(len(rows)) >= washout for before, rows in zip(rows_before, truths, strict=True)]
        )
        if is_warm.sum() < 2:
            raise ValueError(
                f"too few rows are left to score after the warm-up of {washout}; "
                "give more rows or their history, or fit with a smaller washout"
            )
        return _r_squared(np.vstack(estimates)[is_warm], np.vstack(truths)[is_warm])

    def forecast(self, history: Data, horizon: int, future: Data | None = None) -> Data:
        """As `Model.forecast`."""
        return self.model_.forecast(history, horizon, future)

    def reservoir(self, X: Data) -> Reservoir:
        """The reservoir that fitting to `X` would build, without the fit."""
        native = _native.Reservoir(natives(tables(X)), _options.native(self._description(), X))
        warn(native.warnings())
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
        return (_native.parse_toml(described) if isinstance(described, str) else dict(described)) | options


def _sequences(X: Data) -> list[tuple[Array, list[str] | None]]:
    return [table(one).native for one in _each(X)]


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
        self.model_ = announced(_native.fit_classes(_sequences(X), labels, _options.native(self._description())))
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
        self.model_ = announced(
            _native.fit_sequences(_sequences(X), targets.native, _options.native(self._description()))
        )
        return self

    def predict(self, X: Data) -> Array:
        """The targets of each sequence."""
        outputs = self.model_.predict_sequences(_each(X))
        return outputs[:, 0] if self._is_flat else outputs

    def score(self, X: Data, y: Data) -> float:
        """R², averaged over the outputs."""
        return _r_squared(self.predict(X), np.asarray(y))
