"""Reservoir computing in Rust: give it a time series and get a forecast.

>>> import resdag_rs as rd
>>> series = rd.generate("lorenz", 2000)
>>> rd.fit(series).forecast(series, horizon=200).shape
(200, 3)
"""

from ._capacity import Capacities, capacities, state_rank
from ._estimators import ESN, NGRC, Graph, SequenceClassifier, SequenceRegressor, States
from ._functions import evaluate, fit, generate, load, nrmse, plot, tune, valid_steps
from ._keywords import Options
from ._model import Interval, Lyapunov, Model, Trajectory
from ._native import VERSION as __version__
from ._native import Stepper, Streamer
from ._pictures import Picture, Scores
from ._reservoir import Esp, Reservoir

__all__ = [
    "ESN",
    "NGRC",
    "Capacities",
    "Esp",
    "Graph",
    "Interval",
    "Lyapunov",
    "Model",
    "Options",
    "Picture",
    "Reservoir",
    "Scores",
    "SequenceClassifier",
    "SequenceRegressor",
    "States",
    "Stepper",
    "Streamer",
    "Trajectory",
    "__version__",
    "capacities",
    "evaluate",
    "fit",
    "generate",
    "load",
    "nrmse",
    "plot",
    "state_rank",
    "tune",
    "valid_steps",
]
