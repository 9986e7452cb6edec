"""The group `measured`: backtests on single measured series, beside simple baselines."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import recordings
from attempts import Attempt, capped
from baselines import Autoregression, last_season
from cases import Array, Case, Group, Metric, Outcome, Settings

TRAINING_SHARE = 0.7
ORIGINS = 24
# In standard deviations.
TOTAL_MISS = 10.0


def score(table: pd.DataFrame, horizon: int, season: int) -> Outcome:
    rows: Array = table.to_numpy()
    training_rows = int(TRAINING_SHARE * len(rows))
    deviations = rows[:training_rows].std(axis=0)
    origins = np.unique(np.linspace(training_rows, len(rows) - horizon, ORIGINS, dtype=int))

    def error(forecast_from: Callable[[int], Array]) -> float:
        """The root-mean-square error over all origins, lead times and columns."""
        misses = np.array([forecast_from(origin) - rows[origin : origin + horizon] for origin in origins])
        errors = capped(np.abs(misses) / deviations, TOTAL_MISS)
        return float(np.sqrt(np.mean(errors**2)))

    attempt = Attempt(table.iloc[:training_rows], horizon=horizon)
    ours = error(lambda origin: attempt.forecast(table.iloc[:origin], (horizon, rows.shape[1])))

    autoregression = Autoregression(rows[:training_rows])
    references = {
        "last value": error(lambda origin: last_season(rows[:origin], horizon, season=1)),
        "last season": error(lambda origin: last_season(rows[:origin], horizon, season)),
        "autoregression": error(lambda origin: autoregression.forecast(rows[:origin], horizon)),
    }
    references["best baseline"] = min(references.values())
    return Outcome(ours, references, attempt.failures)


def cases(settings: Settings) -> list[Case]:
    chosen = recordings.HELD_OUT if settings.held_out else recordings.USUAL
    return [
        Case(recording.name, partial(score, recording.table(settings.wheels), recording.horizon, recording.season))
        for recording in chosen[:: settings.every]
    ]


MEASURED = Group("measured", Metric("error in deviations", higher_is_better=False), cases)
