import copy
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import resdag_rs as rd
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.linear_model import Lasso
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks


def test_a_regressor_works_in_a_grid_search_over_a_pipeline():
    u = np.random.default_rng(0).standard_normal((900, 1))
    y = np.convolve(u[:, 0], [0, 0, 1])[:900]
    esn = rd.ESN(units=40, input_scaling=0.1, bias_scaling=0)
    assert is_regressor(esn) and clone(esn).get_params() == esn.get_params()
    grid = {"esn__spectral_radius": [0.0, 0.8], "esn__leak_rate": np.array([1.0, 0.5])}
    search = GridSearchCV(make_pipeline(StandardScaler(), esn), grid, cv=TimeSeriesSplit(3)).fit(u, y)
    assert search.best_params_["esn__spectral_radius"] == 0.8 and search.best_score_ > 0.95
    best = pickle.loads(pickle.dumps(search.best_estimator_))
    assert best.predict(u).shape == y.shape
    assert best.score(u, y) == pytest.approx(r2_score(y[100:], best.predict(u)[100:]))
    with config_context(enable_metadata_routing=True):
        assert cross_val_score(best, u, y, cv=TimeSeriesSplit(3)).min() > 0.95


def test_a_score_leaves_out_the_warm_up_that_no_history_has_taken():
    series = rd.generate("mackey-glass", 1600)[:, 0]
    x, y = series[:-10], series[10:].copy()
    esn = rd.ESN(50, leak_rate=0.3).fit(x[:1000], y[:1000])
    warm = esn.predict(x)[1000:]
    assert r2_score(y[1000:], esn.predict(x[1000:])) < 0.9 < esn.score(x[1000:], y[1000:])
    assert_allclose(esn.predict(x[1000:], history=x[:1000]), warm)
    assert esn.score(x[1000:], y[1000:], history=x[:1000]) == pytest.approx(r2_score(y[1000:], warm))
    partly_warm = esn.predict(x[970:])[100:]
    assert esn.score(x[1000:], y[1000:], history=x[970:1000]) == pytest.approx(r2_score(y[1070:], partly_warm))
    assert esn.score([x[1000:]] * 2, [y[1000:]] * 2) == pytest.approx(esn.score(x[1000:], y[1000:]))
    with pytest.raises(ValueError, match="warm-up of 100"):
        esn.score(x[1000:1090], y[1000:1090])
    expected = r2_score(y[1000:-1], warm[:-1])
    y[-1] = np.nan
    assert esn.score(x[1000:], y[1000:], history=x[:1000]) == pytest.approx(expected)


def test_a_history_is_paired_by_name_and_must_come_first():
    frame = pd.DataFrame(rd.generate("lorenz", 300), pd.date_range("2020-01-01", periods=300), ["x", "y", "z"])
    esn = rd.ESN(20).fit(frame[["x", "y"]], frame.z)
    assert list(esn.feature_names_in_) == ["x", "y"]
    later = esn.predict(frame[["x", "y"]][200:], history=frame[["z", "y", "x"]][:200])
    pd.testing.assert_series_equal(later, esn.predict(frame)[200:])
    with pytest.raises(ValueError, match="the history ends at"):
        esn.predict(frame[200:], history=frame)


ROWS_IN_ORDER = {
    "check_methods_sample_order_invariance": "an output depends on the rows before it",
    "check_methods_subset_invariance": "an output depends on the rows before it",
    "check_sample_weight_equivalence_on_dense_data": "an output depends on the rows before it",
    "check_fit1d": "a series of one column may be flat",
}


def expected_failures(estimator):
    own = {"check_fit2d_1sample": "the refusal speaks of rows"} if isinstance(estimator, rd.NGRC) else {}
    return ROWS_IN_ORDER | own


@parametrize_with_checks([rd.ESN(20), rd.NGRC()], expected_failed_checks=expected_failures)
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


def test_options_are_checked_and_copies_are_apart(tmp_path):
    esn = rd.ESN()
    copy.copy(esn).set_params(units=5).leak_rate = 0.5
    assert esn.units == 500 and esn.get_params() == {"units": None}
    with pytest.raises(ValueError, match="no option 'nope'"):
        esn.set_params(nope=1)
    np.savez(tmp_path / "weights.npz", weight_hh=np.eye(3) / 2, weight_feedback=np.ones((3, 1)))
    assert clone(rd.ESN(weights=np.load(tmp_path / "weights.npz"))).states(np.arange(9.0)).shape == (9, 3)


def test_sequences_of_unequal_length_are_classified_and_regressed():
    rates = np.tile([0.3, 0.9], 15)
    waves = [np.sin(rate * np.arange(index, 30 + 2 * index)) for index, rate in enumerate(rates)]
    labels = np.tile([10, 2], 15)
    classifier = rd.SequenceClassifier(units=30)
    assert is_classifier(classifier) and cross_val_score(classifier, waves, labels, cv=3).mean() == 1
    assert list(classifier.fit(waves, labels).predict(waves[:2])) == [10, 2]
    assert list(classifier.decision_function(waves[:2]) > 0) == [True, False]
    assert rd.SequenceRegressor(units=30).fit(waves, rates).score(waves, rates) > 0.95


def test_pandas_and_scikit_learn_are_optional():
    script = (
        "import sys, resdag_rs as rd; rd.ESN(5).fit(range(50)); assert not {'pandas', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_any_readout_can_follow_a_reservoir():
    u = np.random.default_rng(0).standard_normal((500, 1))
    y = u[:, 0] * np.roll(u[:, 0], 1)
    pipeline = make_pipeline(rd.States(cell="ngrc", scaler="none"), Lasso(1e-3))
    search = GridSearchCV(pipeline, {"states__delays": [1, 2]}, cv=TimeSeriesSplit(3)).fit(u, y)
    states, lasso = search.best_estimator_
    assert list(states.get_feature_names_out()[abs(lasso.coef_) > 0.01]) == ["x1*x1[t-1]"]
    assert_allclose(states.transform(u)[:50], states.transform(u[:50]))
