"""Forecasts a collection with statsforecast. It runs in an environment of its own, which has an older pandas.

It reads the histories, the season and the horizon as JSON, and writes each model's forecasts and seconds.
"""

import json
import sys
import time
import warnings

import numpy as np
from statsforecast.models import AutoARIMA, AutoETS, AutoTheta


def main() -> None:
    warnings.simplefilter("ignore")
    task = json.load(sys.stdin)
    histories = [np.array(history) for history in task["histories"]]
    results = {}
    for kind in (AutoETS, AutoTheta, AutoARIMA):
        model = kind(season_length=task["season"])
        # The first call may compile.
        model.forecast(histories[0], task["horizon"])
        start = time.perf_counter()
        forecasts = [model.forecast(history, task["horizon"])["mean"].tolist() for history in histories]
        results[kind.__name__] = {"forecasts": forecasts, "seconds": time.perf_counter() - start}
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
