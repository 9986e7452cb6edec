import numpy as np
import pandas as pd
import pytest
import resdag_rs as rd
from numpy.testing import assert_allclose, assert_array_equal
from resdag_rs._tables import table

LINEAR = {"cell": "ngrc", "delays": 1, "degree": 1, "cumulative": True, "ridge": 1e-12}


def test_any_type_or_layout_gives_the_same_and_float64_is_not_copied():
    values = np.random.default_rng(0).integers(0, 100, (60, 2))
    model = rd.fit(values, cell="esn", units=10)
    forms = [values.astype(kind) for kind in ("f4", ">f8", "u1", "f2")]
    for form in [*forms, np.asfortranarray(values, "f8"), np.repeat(values, 2, 0)[::2], values.tolist()]:
        assert_array_equal(model.forecast(form, 3), model.forecast(values, 3))
    floats = values.astype(float)
    assert np.shares_memory(table(floats).values, floats)
    for bad, message in [(values * 1j, "real numbers"), (np.zeros((2, 2, 2, 2)), "dimensions")]:
        with pytest.raises(ValueError, match=message):
            model.predict(bad)


def test_one_dimension_in_one_out_and_lists_of_unequal_series():
    model = rd.fit([np.arange(9.0), np.arange(20.0, 25)], **LINEAR)
    assert model.report["rows"] == 12
    assert_allclose(model.forecast([1, 2], 2), [3, 4])
    assert model.forecast(np.array([[1], [2]]), 2).shape == (2, 1)
    assert [len(outputs) for outputs in model.predict([np.ones(3), np.ones(5)])] == [3, 5]
    assert_allclose(model.forecast(np.ma.array([1, 2, 99], mask=[0, 0, 1]), 1), [4])
    assert model.stepper().step(4) == pytest.approx(5)


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2020-01-31", periods=14, freq="ME"),
        pd.date_range("2020-01-01", periods=14, freq="QS"),
        pd.bdate_range("2024-01-01", periods=14),
        pd.date_range("2024-03-30 20:00", periods=14, freq="h", tz="Europe/Paris", name="when"),
        pd.period_range("2020-01", periods=14, freq="M"),
    ],
)
def test_an_index_is_continued_over_its_gaps(index):
    whole = pd.Series(np.arange(14.0), index, name=7)
    holed = whole[:12].drop(index[[3, 10]])
    pd.testing.assert_series_equal(rd.fit(holed, **LINEAR).forecast(holed, 2), whole[12:], check_freq=False)


def test_frames_keep_their_columns():
    frame = pd.DataFrame(rd.generate("lorenz", 300), columns=["x", "y", "z"], index=0.5 * np.arange(300))
    model = rd.fit(frame, cell="esn", units=20, drivers="z")
    forecast = model.forecast(frame[["z", "y", "x"]], 2, future=frame[["z"]])
    assert list(forecast.columns) == ["x", "y"] and list(forecast.index) == [150, 150.5]
    assert_array_equal(forecast, model.forecast(frame.to_numpy(), 2, frame["z"].to_numpy()))
    estimates = rd.ESN(20).fit(frame[["x", "y"]], frame["z"]).predict(frame[["y", "x"]])
    assert estimates.name == "z" and estimates.index.equals(frame.index)


def test_what_would_be_misread_is_refused():
    dates = pd.to_datetime(["2020-01-01 00:00", "2020-01-01 00:07", "2020-01-01 00:10", "2020-01-01 00:21"])
    for bad, message in [
        (pd.Series(range(4), dates), "evenly"),
        (pd.Series(range(4), dates[::-1]), "sort_index"),
        (pd.DataFrame({"when": dates, "y": range(4)}), "'when'"),
    ]:
        with pytest.raises(ValueError, match=message):
            rd.fit(bad)


def test_numbers_as_labels_are_never_taken_for_positions():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)))
    with pytest.raises(ValueError, match="a label or a position"):
        rd.fit(frame, columns=[1], **LINEAR)
    assert list(rd.fit(frame, columns=["1"], **LINEAR).forecast(frame, 1).columns) == [1]
    doubled = 2 * frame[[0]]
    assert_allclose(rd.fit(frame, doubled, **LINEAR).predict(frame), doubled, atol=1e-9)
