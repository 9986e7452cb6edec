"""Pictures for notebooks."""

import json
import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import resdag_rs as rd


def words_in(picture):
    return {text.strip() for text in ElementTree.fromstring(picture._repr_svg_()).itertext()}


def test_each_picture_is_svg_in_which_names_stay_text(tmp_path):
    frame = pd.DataFrame(rd.generate("lorenz", 500)[:, :2], pd.date_range("2020-01-01", periods=500), ["<x>", "y&"])
    model = rd.fit(frame[:480], cell="esn", units=30, bounded=True)
    forecast = model.plot(frame[:480], 20, level=0.8, truth=frame)
    assert {"<x>", "y&", "history", "forecast", "truth"} <= words_in(forecast)
    assert any(word.startswith("2021-") for word in words_in(forecast))
    assert {"<x>", "<script>"} <= words_in(rd.plot(frame, "<script>"))
    assert "A run of 300 rows" in words_in(model.plot_climate(frame, 300))
    assert "capacity" in words_in(model.reservoir.capacities(max_degree=1).plot())

    forecast.save(tmp_path / "forecast.svg")
    assert (tmp_path / "forecast.svg").read_text(encoding="utf-8") == forecast.svg
    with pytest.raises(ValueError, match=r"\.svg"):
        forecast.save(tmp_path / "forecast.png")


def test_scores_are_a_plain_dict_with_a_picture():
    backtest = rd.evaluate(rd.generate("lorenz", 300), 5, cell="ngrc")
    assert "last value" in words_in(pickle.loads(pickle.dumps(backtest)).plot())
    assert json.loads(json.dumps(backtest))["season"] == backtest["season"]
    waves = [np.sin(rate * np.arange(30) + phase) for phase in range(5) for rate in (0.2, 1.0)]
    assert {"slow", "fast"} <= words_in(rd.evaluate(waves, labels=["slow", "fast"] * 5, cell="esn", units=9).plot())
