"""Own arrays, functions and weights; states and Jacobians; pickles."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import resdag_rs as rd
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Lasso, Ridge
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit

LORENZ = rd.generate("lorenz", 1500)


def graph(*nodes, **options):
    return rd.Graph({"nodes": [*nodes, {"name": "out", "kind": "readout", "inputs": [nodes[-1]["name"]]}]}, **options)


def test_a_readout_from_scikit_learn_runs_in_closed_loop():
    esn = rd.ESN(60, scaler="none", input_scaling=0.02, readout_input="state")
    lasso = Lasso(1e-3, tol=1e-1).fit(esn.states(LORENZ)[100:-1], LORENZ[101:])
    esn.set_params(weights={"readout_weight": lasso.coef_, "readout_intercept": lasso.intercept_})
    run = esn.fit(LORENZ).model_.trajectory(LORENZ, 20)
    assert_allclose(run.forecast, lasso.predict(run.states), atol=1e-9)
    with pytest.raises(ValueError, match="without readout_intercept"):
        rd.fit(LORENZ, **esn.model_.config)


def test_a_python_cell_matches_the_built_in_one():
    built_in = rd.ESN(30, readout_input="state", ridge=1e-3).fit(LORENZ).model_
    arrays = built_in.export()

    def step(states, inputs):
        return np.tanh(states @ arrays["weight_hh"].T + inputs @ arrays["weight_feedback"].T + arrays["bias_h"])

    own = graph({"name": "own", "kind": "cell", "function": step, "units": 30}, ridge=1e-3).fit(LORENZ).model_
    assert_allclose(own.forecast(LORENZ, 5), built_in.forecast(LORENZ, 5), rtol=1e-6)
    assert_allclose(own.jacobian(LORENZ), built_in.jacobian(LORENZ), atol=1e-4)
    with pytest.raises(ValueError, match="is code"):
        pickle.dumps(own)


def test_a_python_transform_and_hybrid_learn_henons_map():
    rows = rd.generate("henon", 300)
    terms = {"name": "terms", "kind": "transform", "inputs": ["feedback"], "function": lambda x: np.hstack([x, x**2])}
    by_terms = graph(terms, ridge=0).fit(rows[:290])
    hybrid = rd.ESN(5, physical_model=lambda r: np.column_stack([r[:, 1] - 1.4 * r[:, 0] ** 2, r[:, 0]]), ridge=0)
    for model in (by_terms, hybrid.fit(rows[:290])):
        assert_allclose(model.forecast(rows[:290], 10), rows[290:], atol=1e-8)
    with pytest.raises(ValueError, match="without physical_model"):
        rd.fit(rows, **hybrid.model_.config)


def test_an_exception_in_a_function_reaches_the_caller():
    calls = [0]

    def fragile(rows):
        calls[0] += 1
        if calls[0] > limit:
            raise KeyError("worn out")
        return rows

    limit = 30
    with pytest.raises(KeyError, match="worn out"):
        rd.fit(LORENZ, physical_model=fragile)
    limit = 10**9
    model = rd.ESN(5, physical_model=fragile).fit(LORENZ).model_
    limit = 0
    for call in (lambda: model.forecast([LORENZ, LORENZ], 5), lambda: model.stepper().step(LORENZ[0])):
        with pytest.raises(KeyError, match="worn out"):
            call()
    with pytest.raises(ValueError, match="a row of real numbers for each row"):
        rd.ESN(5, physical_model=lambda rows: rows.T).fit(LORENZ)


@pytest.mark.parametrize("form", [np.asarray, lambda rows: pd.DataFrame(rows, columns=["a", "b"])])
def test_sample_weights_are_those_of_scikit_learn(form):
    X, y = form(LORENZ[:, :2]), LORENZ[:, 2]
    weights = np.random.default_rng(0).uniform(0, 3, len(y))
    esn = rd.ESN(20, scaler="none", input_scaling=0.1, readout_input="state", washout=0, ridge=2.0)
    states = np.asarray(esn.fit(X, y, sample_weight=weights).states(X))
    assert_allclose(esn.predict(X), Ridge(2.0).fit(states, y, sample_weight=weights).predict(states), atol=1e-8)
    again = rd.fit(X, y, sample_weight=weights, **esn.model_.config | {"targets": None})
    assert_array_equal(np.ravel(again.predict(X)), esn.predict(X))
    with pytest.raises(ValueError, match="one number for each row"):
        esn.fit(X, y, sample_weight=weights[1:])


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda own: pickle.loads(pickle.dumps(own))])
def test_steppers_learners_and_reservoirs_pickle(clone):
    model = rd.ESN(20, washout=10).fit(LORENZ[:500]).model_
    for runner, method in [(model.stepper(), "step"), (model.learner(forgetting=0.99), "push")]:
        for row in LORENZ[500:600]:
            getattr(runner, method)(row)
        twin = clone(runner)
        for row in LORENZ[600:620]:
            assert_array_equal(getattr(twin, method)(row), getattr(runner, method)(row))
    transformer = rd.States(units=10).fit(LORENZ)
    assert_array_equal(clone(transformer).transform(LORENZ), transformer.transform(LORENZ))


def test_a_run_goes_on_from_a_state():
    frame = pd.DataFrame(LORENZ, pd.date_range("2020-01-01", periods=len(LORENZ)), ["x", "y", "z"])
    model = rd.ESN(30, ridge=1e-4, drivers="z").fit(frame).model_
    run = model.trajectory(frame, 6, future=25.0)
    pd.testing.assert_frame_equal(run.forecast, model.forecast(frame, 6, future=25.0))
    states = model.reservoir.states(LORENZ)
    assert_allclose(model.reservoir.states(LORENZ[3:], initial_state=states[2]), states[3:], atol=1e-12)
    assert_allclose(model.trajectory(LORENZ[-1:], 6, 25.0, initial_state=states[-2]).states, run.states, atol=1e-9)


def test_a_grid_search_reaches_a_node():
    estimator = graph({"name": "reservoir", "kind": "esn", "units": 2})
    search = GridSearchCV(estimator, {"reservoir__units": [1, 60]}, cv=TimeSeriesSplit(2)).fit(
        LORENZ[:, :2], LORENZ[:, 2]
    )
    assert search.best_estimator_.model_.config["nodes"][0]["units"] == 60


def test_defaults_show_and_names_stay_text_in_a_notebook():
    assert (rd.ESN().spectral_radius, rd.ESN(leak_rate=0.3).leak_rate, rd.NGRC().delays) == (0.9, 0.3, 2)
    assert not hasattr(rd.NGRC(), "spectral_radius")
    page = rd.fit(pd.DataFrame({"<b>": LORENZ[:, 0]}), cell="esn", units=5, ensemble=2)._repr_html_()
    assert "<b>" not in page
    assert "member 2</th><td>an ESN of 5 units" in page
