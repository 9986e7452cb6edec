"""Reservoir computing in Rust: give it a time series and get a forecast.

>>> import resdag_rs as rd
>>> series = rd.generate("lorenz", 2000)
>>> rd.fit(series).forecast(series, horizon=200).shape
(200, 3)
"""

from ._estimators import ESN, NGRC, Graph, SequenceClassifier, SequenceRegressor
from ._functions import evaluate, fit, generate, load, nrmse, tune, valid_steps
from ._keywords import Options
from ._model import Interval, Lyapunov, Model
from ._native import VERSION as __version__
from ._native import Stepper, Streamer
from ._reservoir import Esp, Reservoir

__all__ = [
    "ESN",
    "NGRC",
    "Esp",
    "Graph",
    "Interval",
    "Lyapunov",
    "Model",
    "Options",
    "Reservoir",
    "SequenceClassifier",
    "SequenceRegressor",
    "Stepper",
    "Streamer",
    "__version__",
    "evaluate",
    "fit",
    "generate",
    "load",
    "nrmse",
    "tune",
    "valid_steps",
]
