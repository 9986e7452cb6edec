import doctest
import multiprocessing
import os
import pickle
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import resdag_rs as rd
from numpy.testing import assert_allclose, assert_array_equal
from reservoirpy.nodes import Reservoir

ROOT = Path(__file__).parents[2]
LORENZ = rd.generate("lorenz", 1500)
TRAIN, TEST = LORENZ[:1200], LORENZ[1200:]


def test_an_automatic_model_forecasts_and_its_config_fits_it_again():
    model = rd.fit(TRAIN)
    assert rd.valid_steps(model.forecast(TRAIN, 300), TEST) == 300
    assert_array_equal(rd.fit(TRAIN, **model.config).forecast(TRAIN, 9), model.forecast(TRAIN, 9))
    assert model.lyapunov_spectrum(TRAIN, dt=0.02).dimension == pytest.approx(2.06, abs=0.02)


def test_the_weights_of_a_reservoirpy_reservoir_give_its_states():
    peer = Reservoir(100, lr=0.3, sr=0.9, bias=np.linspace(-1, 1, 100), seed=1)
    expected = peer.run(TRAIN / 20)
    for recurrent in (peer.W, peer.W.toarray()):
        weights = {"weight_hh": recurrent, "weight_feedback": peer.Win, "bias_h": peer.bias}
        assert_allclose(
            rd.ESN(weights=weights, leak_rate=0.3, scaler="none").states(TRAIN / 20), expected, rtol=0, atol=1e-12
        )


def test_a_pickle_keeps_a_limit_on_threads():
    model = rd.fit(TRAIN, cell="ngrc", threads=1)
    _, machine = pickle.loads(pickle.dumps(model)).__getstate__()
    assert machine == ("faer", 1 if os.cpu_count() > 1 else None)


def test_models_pickle_and_share_their_files_with_the_command_line(tmp_path):
    folder = ROOT / "resdag/tests/data/version-1"
    inputs, expected = (np.loadtxt(folder / name, delimiter=",", skiprows=1) for name in ("input.csv", "esn.csv"))
    model = rd.load(folder / "esn.safetensors")
    model.save(tmp_path / "model")
    for copy in (model, rd.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_allclose(copy.predict(inputs), expected.reshape(len(inputs), -1), rtol=1e-10)


def test_steps_streams_and_updates_agree():
    esn = rd.ESN(30, ridge=1e-4, scaler="none", washout=20, keep_accumulator=True)
    data = TRAIN / 20
    model = esn.fit(data[:600]).model_
    stepper, learner = model.stepper(), model.learner()
    assert_allclose([stepper.step(row) for row in np.asfortranarray(data)], model.predict(data), atol=1e-9)
    for row in data[579:].tolist():
        learner.push(row)
    for wiser in (learner.model(), model.update(data[579:])):
        assert_allclose(wiser.predict(data), esn.fit(data).predict(data), atol=1e-7)
    stepper.state = np.zeros(30)
    assert_allclose(stepper.step(data[0]), model.predict(data[:1])[0])


def test_graphs_come_from_dicts_and_toml():
    nodes = [{"name": "r", "kind": "esn", "units": 20}, {"name": "out", "kind": "readout", "inputs": ["feedback", "r"]}]
    text = "[[nodes]]\nname='r'\nkind='esn'\nunits=20\n[[nodes]]\nname='out'\nkind='readout'\ninputs=['feedback','r']"
    expected = rd.ESN(20, ridge=1e-3).fit(TRAIN).forecast(TRAIN, 5)
    for description in ({"nodes": nodes}, text):
        assert_array_equal(rd.Graph(description, ridge=1e-3).fit(TRAIN).forecast(TRAIN, 5), expected)


def test_searches_backtests_intervals_and_diagnostics():
    noisy = np.sin(0.5 * np.arange(400)) + 0.1 * np.random.default_rng(0).standard_normal(400)
    model = rd.tune(noisy, trials=4, space={"units": [10, 20], "leak_rate": {"low": 0.2, "high": 1}})
    assert len(model.report["selection"]["trials"]) == 4
    backtest = rd.evaluate(noisy, 6)
    assert backtest["model"]["overall"] < 0.2 < backtest["last_value"]["overall"]
    forecast, lower, upper = rd.fit(noisy, direct=False).interval(noisy, 6)
    assert_allclose([upper - forecast, forecast - lower], np.full((2, 6), 0.17), atol=0.06)
    reservoir = rd.ESN(40).reservoir(noisy)
    assert reservoir.esp(noisy, window=50).value < 1e-12 and reservoir.spectral_radius() == pytest.approx(0.9)


def test_errors_carry_their_cause(tmp_path):
    for options, message in [
        ({"leak_rate": 1.5}, "leak_rate is 1.5"),
        ({"unitz": 3}, "unitz"),
        ({"units": -1}, "units"),
    ]:
        with pytest.raises(ValueError, match=message):
            rd.ESN(**options).fit(TRAIN)
    with pytest.raises(FileNotFoundError, match="cannot read"):
        rd.load(tmp_path / "absent")
    with pytest.raises(ValueError, match="not fitted"):
        rd.ESN().predict(TRAIN)
    with pytest.raises(ValueError, match="diverged") as caught:
        rd.NGRC(delays=1, degree=1, ridge=0).fit(2.0 ** np.arange(6)).forecast([1, 2], 2000)
    assert_allclose(caught.value.rows[:2, 0], [4, 8])
    with pytest.warns(UserWarning, match="nilpotent"):
        rd.ESN(5, topology="zero").fit(TRAIN)


def test_ctrl_c_ends_a_search_that_other_threads_run_beside():
    # The timer can only fire if the GIL is free, and without the signal the search would take an hour.
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.warns(UserWarning, match="interrupted"):
        assert rd.tune(
            TRAIN, time=3600, space={"units": {"low": 5, "high": 50}, "seed": {"low": 0, "high": 1e9}}
        ).trials

    # A second Ctrl-C does not wait for the first batch, which takes many seconds at this size.
    for delay in (0.2, 0.5):
        threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        rd.tune(rd.generate("lorenz", 10_000), time=3600, space={"units": list(range(900, 910))})
    before = time.process_time()
    time.sleep(0.2)
    assert time.process_time() - before < 0.05, "the search went on"


def _fit_in_child(_):
    return rd.ESN(200, ridge=1e-3).fit(LORENZ).forecast(TRAIN, 2)


def test_a_forked_process_can_fit():
    expected = _fit_in_child(None)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_allclose(pool.map_async(_fit_in_child, [0]).get(60)[0], expected, rtol=1e-6)


def test_a_forked_process_can_use_a_reservoir_that_it_inherits():
    reservoir = rd.ESN(200, threads=2).reservoir(LORENZ)
    reservoir.esp([LORENZ, LORENZ])
    child = multiprocessing.get_context("fork").Process(target=reservoir.esp, args=([LORENZ, LORENZ],))
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def test_the_docstring_runs():
    assert doctest.testmod(rd) == (0, 3)


def test_a_dated_collection_gets_a_direct_model_with_its_calendars_season():
    shape = 1 + 0.3 * np.sin(np.arange(60) * np.pi / 6)
    noise = np.random.default_rng(0).normal(1, 0.01, (3, 48))
    months = pd.date_range("2020-01-01", periods=48, freq="MS")
    shops = [pd.Series(10.0**size * shape[:48] * noise[size], months) for size in range(3)]
    shops[1].iloc[30] = 5000
    model = rd.fit(shops, horizon=12)
    assert model.mixture["seasons"] == [12] and sum(model.mixture["shares"].values()) == pytest.approx(1)
    with pytest.warns(UserWarning, match=r"1 outlier left out: 5000 in .* at row 31 \(2022-07"):
        forecasts = model.forecast(shops, 12)
    assert_allclose(forecasts, np.outer([1, 10, 100], shape[48:]), rtol=0.04)
    backtest = rd.evaluate(shops[::2], 6, interval=0.9)
    assert 0.75 < backtest["scorecard"]["coverage"] <= 1
    assert backtest["series"] == 2 and backtest["scorecard"]["against_last_value"] < 0.2


def test_a_series_that_fails_leaves_the_others_their_forecasts():
    doubling = rd.NGRC(delays=1, degree=1, ridge=0).fit(2.0 ** np.arange(6))
    with pytest.warns(UserWarning, match="diverged"):
        small, huge = doubling.forecast([np.array([1.0, 2.0]), np.array([1e300, 2e300])], 100)
    assert_allclose(small[:2], [4, 8])
    assert np.isfinite(small).all()
    assert_allclose(huge[0], 4e300)
    assert np.isnan(huge[-1])

    series = [np.arange(30.0), np.full(30, np.nan)]
    with pytest.warns(UserWarning, match="NaN stands"):
        band = rd.fit(series).interval(series, 2)
    assert_allclose(band.forecast[0], [30, 31], atol=0.1)
    assert np.isnan(band.upper[1]).all()


def test_denoise_keeps_the_form_of_its_input():
    clean = rd.generate("lorenz", 1000)
    seen = clean + 0.1 * np.random.default_rng(0).standard_normal(clean.shape)
    model = rd.fit(seen, cell="ngrc", delays=1, degree=4, cumulative=True, learning="smoothing")
    assert_allclose(list(model.noise.values()), 0.1, rtol=0.1)
    first, second = model.denoise([seen, seen[:300]])
    assert second.shape == (300, 3)
    assert (first - clean).std() < 0.02


def test_any_weights_may_be_supplied_and_are_never_dropped():
    x = rd.generate("lorenz", 300)
    drawn = rd.ESN(20).fit(x).model_.export()
    names = ("weight_hh", "weight_feedback", "bias_h")
    for supplied in names:
        weights = {supplied: 0.5 * drawn[supplied]}
        model = rd.fit(x, weights=weights)
        for name in names:
            np.testing.assert_allclose(model.export()[name], weights.get(name, drawn[name]))
        np.testing.assert_allclose(rd.fit(x, **model.config, weights=weights).predict(x), model.predict(x))
        with pytest.raises(ValueError, match="give that again"):
            rd.fit(x, **model.config)
    with pytest.raises(ValueError, match="topology does not apply"):
        rd.fit(x, weights={"weight_hh": drawn["weight_hh"]}, topology="ring")

    reservoir = {"name": "a", "kind": "esn", "weights": {"weight_hh": np.eye(7) / 2}}
    graph = rd.Graph({"nodes": [reservoir, {"name": "b", "kind": "readout", "inputs": ["a"]}]}).fit(x)
    np.testing.assert_array_equal(graph.model_.export()["weight_hh"], np.eye(7) / 2)


def test_each_column_and_driver_may_have_its_own_input_scaling():
    x = rd.generate("lorenz", 300)
    for cell in ("esn", "gated"):
        plain = rd.ESN(20, cell=cell, drivers=["x3"]).fit(x).model_.export()
        scaled = rd.ESN(20, cell=cell, drivers=["x3"], input_scaling=[1, 0.5, 0.1]).fit(x).model_.export()
        np.testing.assert_allclose(scaled["weight_feedback"], plain["weight_feedback"] * [1, 0.5])
        np.testing.assert_allclose(scaled["weight_input"], plain["weight_input"] * 0.1)
    with pytest.raises(ValueError, match="column_scaling"):
        rd.ESN(20, input_scaling=[1, 2]).fit(x)


def test_a_trial_over_seeds_has_the_mean_of_their_errors():
    x = rd.generate("mackey-glass", 500)
    space = {"units": [10, 30]}
    each = [
        {row["units"]: row["error"] for row in rd.tune(x, trials=2, space=space, seed=seed, seeds=1).trials}
        for seed in (4, 5, 6)
    ]
    model = rd.tune(x, trials=2, space=space, seed=4, seeds=3)
    assert {row["units"]: row["error"] for row in model.trials} == pytest.approx(
        {units: np.mean([errors[units] for errors in each]) for units in space["units"]}
    )
    assert model.trials[0]["is_chosen"] and model.config["units"] == model.trials[0]["units"]
