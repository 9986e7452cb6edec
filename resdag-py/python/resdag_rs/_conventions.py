"""What scikit-learn expects of any estimator, without needing it."""

import inspect
import sys
from typing import Any, ClassVar, Self, Unpack

import numpy as np

from ._keywords import DEFAULTS, Options
from ._model import Model
from ._table import Data, Table


class _NotFitted(ValueError, AttributeError):
    pass


class Estimator:
    _defaults: ClassVar[dict[str, Any]] = {}
    _is_classifier: ClassVar[bool] = False
    _is_transformer: ClassVar[bool] = False
    _takes_sequences: ClassVar[bool] = False
    _has_nodes: ClassVar[bool] = False
    model_: Model

    def __init__(self, **options: Unpack[Options]) -> None:
        self._options: dict[str, Any] = dict(options)

    def __getattr__(self, name: str) -> Any:
        if name == ("reservoir_" if self._is_transformer else "model_"):
            # Only a program that has imported scikit-learn can be catching its error.
            error = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", _NotFitted)
            raise error(f"this {type(self).__name__} is not fitted; call fit first")
        if not name.startswith("_"):
            known = (
                self.get_params() | DEFAULTS.get((self._defaults | self._options).get("cell", ""), {}) | self._options
            )
            if name in known:
                return known[name]
        raise AttributeError(f"{type(self).__name__} has no {name}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or name.endswith("_"):
            self.__dict__[name] = value
        else:
            # Any other name is an option, which fitting checks. A new dict leaves copies of this estimator alone.
            self._options = self._options | {name: value}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self._options.items())})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The options that are set."""
        return dict(self._options)

    def set_params(self, **options: Any) -> Self:
        """Sets options; None restores a default."""
        for name in options:
            option = name.rpartition("__")[2] if self._has_nodes else name
            if option not in Options.__annotations__ and name not in self._options:
                raise ValueError(f"{type(self).__name__} has no option {name!r}")
        self._options = self._options | options
        return self

    def _description(self) -> dict[str, Any]:
        return self._defaults | {name: value for name, value in self._options.items() if value is not None}

    def __sklearn_clone__(self) -> Self:
        # Fitting never changes an option, and some cannot be copied, such as an open .npz file of weights.
        return type(self)(**self.get_params())

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags, TransformerTags

        inputs = InputTags(allow_nan=True)
        if self._is_transformer:
            return Tags(None, TargetTags(required=False), transformer_tags=TransformerTags(), input_tags=inputs)
        if self._is_classifier:
            return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags(), input_tags=inputs)
        targets = TargetTags(required=self._takes_sequences, multi_output=True)
        return Tags("regressor", targets, regressor_tags=RegressorTags(), input_tags=inputs)

    def get_metadata_routing(self) -> Any:
        """A pipeline offers `score` sample weights even if it has none, and fails unless their name is known."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=self)
        request.score.add_request(param="sample_weight", alias=None)
        if "sample_weight" in inspect.signature(self.fit).parameters:
            request.fit.add_request(param="sample_weight", alias=True)
        return request

    def _note_features(self, inputs: Table) -> None:
        self.n_features_in_ = inputs.width
        self.__dict__.pop("feature_names_in_", None)
        if inputs.names is not None:
            labels = [inputs.source.name] if inputs.is_flat else list(inputs.source.columns)
            if all(isinstance(label, str) for label in labels):
                self.feature_names_in_ = np.array(labels, dtype=object)

    def _check_features(self, inputs: Table) -> None:
        """Refuses another number of unnamed columns, in the words that scikit-learn's users know."""
        found = inputs.width
        if inputs.names is None and found != self.n_features_in_:
            raise ValueError(
                f"X has {found} features, but {type(self).__name__} is expecting {self.n_features_in_} features "
                "as input. Reshape your data to have a row for each time"
            )

    def _check_targets(self, y: Data | None) -> None:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
