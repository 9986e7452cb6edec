import pickle

import numpy as np
import pandas as pd
import pytest
import resdag_rs as rd
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import confusion_matrix, log_loss
from sklearn.model_selection import cross_val_score


def waves(count, seed):
    random = np.random.default_rng(seed)
    labels = np.resize([10, 2, 33], count)
    rates = np.resize([0.5, 0.6, 0.7], count)[:, None]
    return np.sin(rates * np.arange(40) + random.uniform(0, 6, (count, 1))) + random.normal(0, 0.9, (count, 40)), labels


def test_probabilities_and_scores_agree_with_scikit_learn():
    (x, y), (later, truth) = waves(90, 0), waves(60, 1)
    classifier = pickle.loads(pickle.dumps(rd.SequenceClassifier().fit(x, y)))
    probabilities = classifier.predict_proba(later)
    assert_array_equal(classifier.classes_[probabilities.argmax(axis=1)], classifier.predict(later))
    scores = classifier.model_.evaluate(later, labels=truth)
    assert 0.5 < scores["accuracy"] == classifier.score(later, truth) < 1
    assert scores["log_loss"] == pytest.approx(log_loss(truth, probabilities))
    assert_array_equal(scores["confusion"], confusion_matrix(truth, classifier.predict(later)))
    assert cross_val_score(rd.SequenceClassifier(), x, y, cv=3, scoring="roc_auc_ovr").mean() > 0.7

    weighted = rd.SequenceClassifier(class_weight={10: 4}).fit(x, y).predict_proba(later)
    assert_allclose(weighted[:, 1] / weighted[:, 0], 4 * probabilities[:, 1] / probabilities[:, 0])


def test_a_long_frame_is_cross_validated_as_its_arrays_are():
    x, y = waves(30, 0)
    frame = pd.DataFrame({"id": np.repeat(range(30), 40), "kind": np.repeat(y, 40), "value": x.ravel()})
    of_frame = rd.evaluate(frame, series_column="id", label_column="kind", folds=3)
    assert_array_equal(of_frame["confusion"], rd.evaluate(x, labels=y, folds=3)["confusion"])
    with pytest.raises(TypeError, match="labels="):
        rd.evaluate(x, y)
    with pytest.raises(ValueError, match="sequence 2 has no label"):
        rd.SequenceClassifier().fit(x[:3], ["a", None, "b"])


def test_labels_of_rows_follow_their_rows_in_any_order():
    values = np.random.default_rng(0).normal(size=400)
    labels = np.where(np.roll(values, 1) > 0, "up", "down").astype(object)
    labels[::9] = None
    frame = pd.DataFrame({"value": values}, pd.date_range("2024-01-01", periods=400))
    options = {"cell": "ngrc", "degree": 1, "cumulative": True}
    plain = rd.SequenceClassifier(**options).fit([values], [labels])
    backwards = rd.SequenceClassifier(**options).fit([frame[::-1]], [labels[::-1]])
    assert list(plain.classes_) == ["down", "up"] and plain.score([values], [labels]) > 0.9
    assert_allclose(backwards.predict_proba([frame[::-1]])[0][::-1], plain.predict_proba([values])[0])
    assert plain.predict(values.reshape(4, 100)).shape == (4, 100)
    assert backwards.model_.classify(frame) == list(plain.predict([values])[0])
    assert backwards.model_.probabilities(frame).index.equals(frame.index)
    with pytest.raises(ValueError, match="400 rows has 399 labels"):
        rd.SequenceClassifier().fit([values], [labels[1:]])


def test_a_table_in_place_of_sequences_is_refused_with_the_cure():
    sequences = [np.full((10, 2), float(level)) + np.arange(10)[:, None] % 3 for level in range(6)]
    classifier = rd.SequenceClassifier().fit(sequences, list("aaabbb"))
    with pytest.raises(ValueError, match=r"as \[X\]"):
        classifier.predict(pd.DataFrame(sequences[0]))
    long = pd.DataFrame({"cycle": [1, 1, 2, 2], "x": [0.0, 1.0, 2.0, 3.0]})
    with pytest.raises(ValueError, match="label_column"):
        rd.SequenceClassifier(series_column="cycle").fit(long, ["a", "b"])
    with pytest.raises(ValueError, match="read_csv"):
        rd.fit("cycles.csv")
