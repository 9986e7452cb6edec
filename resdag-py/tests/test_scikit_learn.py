import pickle
import subprocess
import sys

import numpy as np
import pytest
import resdag_rs as rd
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def test_a_regressor_works_in_a_grid_search_over_a_pipeline():
    u = np.random.default_rng(0).standard_normal((900, 1))
    y = np.convolve(u[:, 0], [0, 0, 1])[:900]
    esn = rd.ESN(units=40, input_scaling=0.1, bias_scaling=0)
    assert is_regressor(esn) and clone(esn).get_params() == esn.get_params()
    grid = {"esn__spectral_radius": [0.0, 0.8], "esn__leak_rate": np.array([1.0, 0.5])}
    search = GridSearchCV(make_pipeline(StandardScaler(), esn), grid, cv=TimeSeriesSplit(3)).fit(u, y)
    assert search.best_params_["esn__spectral_radius"] == 0.8 and search.best_score_ > 0.95
    best = pickle.loads(pickle.dumps(search.best_estimator_))
    assert best.predict(u).shape == y.shape and best.score(u, y) == pytest.approx(r2_score(y, best.predict(u)))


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
