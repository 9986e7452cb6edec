"""Searches by own metrics, in graphs, fields and classifiers, and from a log."""

import numpy as np
import pytest
import resdag_rs as rd

LORENZ = rd.generate("lorenz", 600)
GRAPH = [{"name": "a", "kind": "esn", "units": 3}, {"name": "out", "kind": "readout", "inputs": ["a"]}]


def test_a_metric_gets_held_out_rows_in_the_datas_units():
    ramp = np.arange(400.0)
    seen = []

    def too_high(estimates, truth):
        seen.append(truth)
        return np.mean(estimates - truth)

    space = {"ridge": [1e-9, 1e9]}
    options = {"cell": "ngrc", "degree": 1, "learn": "value", "bounded": False, "space": space, "trials": 2}
    # Only by this metric is it good to fall back to the mean.
    model = rd.tune(ramp, horizon=5, metric=too_high, **options)
    assert model.config["ridge"] == 1e9
    assert model.trials[0]["error"] < -100
    assert model.trials[1]["error"] == pytest.approx(0, abs=1e-6)
    assert all(truth.shape == (5, 1) and np.allclose(np.diff(truth[:, 0]), 1) and truth.min() > 200 for truth in seen)

    del options["bounded"]
    model = rd.tune(ramp, 2 * ramp, metric=too_high, **options)
    assert model.trials[0]["error"] == pytest.approx(-400, rel=0.1)
    with pytest.raises(ValueError, match="metric is not finite"):
        rd.tune(ramp, metric=lambda estimates, truth: np.nan, **options)
    with pytest.raises(ZeroDivisionError):
        rd.tune(ramp, metric=lambda estimates, truth: 1 / 0, **options)


def test_a_space_reaches_nodes_and_fields():
    model = rd.tune(LORENZ, nodes=GRAPH, space={"a.units": [2, 50]}, trials=4)
    assert [trial["nodes"][0]["units"] for trial in model.trials] == [50, 2]
    assert model.config["nodes"][0]["units"] == 50
    with pytest.raises(ValueError, match='node in the space is "b"'):
        rd.tune(LORENZ, nodes=GRAPH, space={"b.units": [2]})
    with pytest.raises(ValueError, match="without a space"):
        rd.tune(LORENZ, nodes=GRAPH)

    field = rd.generate("lorenz96", 400)
    model = rd.tune(field, patch=1, units=30, space={"halo": [0, 2]}, trials=2, horizon=3)
    best, other = model.trials
    assert {best["halo"], other["halo"]} == {0, 2}
    assert best["error"] < other["error"] < 0.1
    assert model.config["halo"] == best["halo"]


def test_a_space_reaches_models_of_sequences():
    rates = np.linspace(0.2, 1.2, 30)
    waves = [np.sin(rate * np.arange(40) + 7 * index) for index, rate in enumerate(rates)]
    options = {"cell": "esn", "units": 20, "space": {"input_scaling": [0, 1]}, "trials": 2}
    classifier = rd.tune(waves, labels=np.where(rates > 0.7, "fast", "slow"), **options)
    regressor = rd.tune(waves, labels=rates, **options)
    assert classifier.classify([np.sin(1.1 * np.arange(40))]) == ["fast"]
    for model in (classifier, regressor):
        assert [trial["input_scaling"] for trial in model.trials] == [1, 0]
        assert model.trials[1]["error"] == pytest.approx(1, abs=0.1)
    with pytest.raises(TypeError, match="labels="):
        rd.tune(waves, rates)
    with pytest.raises(ValueError, match="space is missing"):
        rd.tune(waves, labels=rates)


def test_a_search_goes_on_from_its_log(tmp_path):
    calls = []

    def counted(estimates, truth):
        calls.append(1)
        return rd.nrmse(estimates, truth)

    nodes = [GRAPH[0] | {"units": 8, "weights": {"weight_hh": np.eye(8) / 2}}, GRAPH[1]]
    options = {"nodes": nodes, "space": {"a.input_scaling": {"low": 0.1, "high": 2}}, "metric": counted, "ridge": 1e-6}
    whole = rd.tune(LORENZ, trials=16, **options)
    calls_for_all = len(calls)
    rd.tune(LORENZ, trials=8, log=tmp_path / "log", **options)
    resumed = rd.tune(LORENZ, trials=16, log=tmp_path / "log", **options)
    assert len(calls) == 2 * calls_for_all
    assert resumed.trials == whole.trials
    np.testing.assert_array_equal(resumed.export()["weight_hh"], np.eye(8) / 2)
    with pytest.raises(ValueError, match="for other data"):
        rd.tune(LORENZ[1:], trials=16, log=tmp_path / "log", **options)


def test_a_search_says_when_it_has_found_nothing_better():
    with pytest.warns(UserWarning, match="nothing better"):
        rd.tune(np.sin(0.3 * np.arange(200)), trials=2)
