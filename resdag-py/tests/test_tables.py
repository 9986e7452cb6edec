import numpy as np
import pandas as pd
import polars as pl
import pytest
import resdag_rs as rd
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal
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
    forecast = model.forecast(frame[["z", "y", "x"]], 2, future=pd.DataFrame({"z": [1.0]}, [150.0]))
    assert list(forecast.columns) == ["x", "y"] and list(forecast.index) == [150, 150.5]
    assert_array_equal(forecast, model.forecast(frame.to_numpy(), 2, [1.0]))
    estimates = rd.ESN(20).fit(frame[["x", "y"]], frame["z"]).predict(frame[["y", "x"]])
    assert estimates.name == "z" and estimates.index.equals(frame.index)


DAYS = pd.date_range("2024-03-01", periods=64)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(range(1960, 2024)),
        pd.Index(DAYS.date),
        pd.to_timedelta(np.arange(64) * 250, unit="ms"),
        pd.period_range("2020-01", periods=64, freq="2M"),
        pd.date_range("2020-01-05", periods=64, freq="W").to_period("D"),
        pd.bdate_range("2020-01-01", periods=64).to_period("D"),
        DAYS.tz_localize("Europe/Berlin"),
        DAYS.tz_localize("dateutil/Europe/Berlin"),
        DAYS.tz_localize("UTC").tz_convert("Europe/Berlin"),
        DAYS.tz_localize("Europe/Berlin").tz_convert("UTC").tz_convert("Europe/Berlin").as_unit("s"),
        pd.date_range("2023-08-20", periods=64, freq="W", tz="Europe/Berlin"),
        pd.date_range("2018-09-03", periods=64).tz_localize("America/Sao_Paulo", nonexistent="shift_forward"),
        pd.DatetimeIndex([month + pd.DateOffset(day=30) for month in pd.date_range("2019", periods=64, freq="MS")]),
        pd.DatetimeIndex(np.arange("1500-01", "1505-05", dtype="M8[M]").astype("M8[s]")),
    ],
    ids=lambda index: str(index.dtype),
)
@pytest.mark.parametrize("order", [1, -1])
def test_any_index_of_times_is_sorted_filled_and_continued(index, order):
    whole = pd.Series(np.arange(64.0), index)
    holed = whole.iloc[:60].drop(index[[5, 40]]).iloc[::order]
    pd.testing.assert_series_equal(rd.fit(holed, **LINEAR).forecast(holed, 4), whole.iloc[60:], check_freq=False)


def test_row_numbers_are_no_time_but_their_gaps_are_missing_rows():
    line = pd.Series(np.arange(40.0))
    model = rd.fit(line.drop([7, 30]), **LINEAR)
    pd.testing.assert_series_equal(model.forecast(line[10:38], 2), line[38:])
    for relabelled in (line.set_axis(range(39, -1, -1)), line.set_axis(np.random.default_rng(0).permutation(40))):
        assert_allclose(model.forecast(relabelled, 1), [40])


def test_a_frequency_continues_a_history_too_short_to_show_it():
    days = pd.Series(np.arange(30.0), pd.bdate_range("2024-01-01", periods=30))
    model = rd.fit(days, **LINEAR)
    for history in (days[20:25], days[24:25]):
        pd.testing.assert_series_equal(model.forecast(history, 2), days[25:27])


def shops(days=40):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"shop": np.repeat([7, 3], days), "ds": DAYS[:days].append(DAYS[:days])})
    frame["weather"] = rng.choice(["sun", "rain"], 2 * days)
    return frame.assign(y=10.0 + 3 * (frame.weather == "sun"))


@pytest.mark.parametrize("index", [[], ["ds"], ["shop", "ds"], ["ds", "shop"]])
def test_a_long_table_gives_a_long_table(index):
    whole = shops()
    is_past = whole.ds < DAYS[38]

    def indexed(frame):
        return frame.set_index(index) if index else frame.reset_index(drop=True)

    key = {} if len(index) == 2 else {"series_column": "shop"}
    model = rd.fit(indexed(whole[is_past]), drivers="weather", driver_lead=1, **key, **LINEAR)
    forecast = model.forecast(indexed(whole[is_past]), 2, indexed(whole[::-1].drop(columns="y")))
    forecast = forecast if index else forecast.reset_index(drop=True)
    pd.testing.assert_frame_equal(forecast, indexed(whole[~is_past].drop(columns="weather")), atol=1e-4)


def test_polars_gives_polars():
    whole = pl.DataFrame(shops().to_dict("list")).cast({"ds": pl.Date, "weather": pl.Categorical})
    is_past = pl.col("ds") < DAYS[38].date()
    model = rd.fit(whole.filter(is_past), series_column="shop", drivers="weather", driver_lead=1, **LINEAR)
    forecast = model.forecast(whole.filter(is_past).select("y", "weather", "ds", "shop"), 2, whole)
    assert_frame_equal(forecast, whole.filter(~is_past).drop("weather"), abs_tol=1e-4)
    line = pl.Series("v", np.arange(9.0))
    assert rd.fit(line, **LINEAR).forecast(line, 1).round(6).equals(pl.Series("v", [9.0]), check_names=True)


def test_predictions_are_in_the_order_of_the_rows_and_have_the_time_that_they_estimate():
    line = pd.Series(np.arange(30.0), DAYS[:30], name="y")
    shuffled = line.drop(DAYS[9]).sample(frac=1, random_state=0)
    predictions = rd.fit(shuffled, **LINEAR).predict(shuffled)
    pd.testing.assert_series_equal(predictions, (shuffled + 1).set_axis(shuffled.index + pd.Timedelta(days=1)))

    u = pd.Series(np.random.default_rng(0).normal(size=30), DAYS[:30], name="u")
    frame = pd.DataFrame({"month": np.arange(30) % 12 + 1, "u": u, "y": u.shift(1)}).drop(DAYS[9])[::-1]
    model = rd.NGRC(degree=1, ridge=1e-12).fit(frame[["month", "u"]], frame.y)
    assert model.model_.columns == ["month", "u"]
    is_known = frame.index > DAYS[10]
    pd.testing.assert_series_equal(model.predict(frame)[is_known], frame.y[is_known], atol=1e-6)
    assert_allclose(model.predict(frame[:1], history=frame[1:]), frame.y[:1], atol=1e-6)


def test_a_code_for_missing_values_is_refused_until_it_is_declared():
    wave = 20 + 10 * np.sin(0.3 * np.arange(200))
    coded = np.where(np.arange(200) == 150, -9999, wave)
    with pytest.raises(ValueError, match=r"row 151.*missing=-9999"):
        rd.fit(coded)
    model = rd.fit(coded, missing=-9999, **LINEAR | {"delays": 2})
    assert_allclose(model.forecast(coded[:190], 10), wave[190:], atol=1e-6)
    assert np.isfinite(model.streamer().push([20.0])).all()
    with pytest.raises(ValueError, match="NaN"):
        model.stepper().step(-9999)
    assert rd.fit(np.array([1, pd.NA, 3, 4, 5, 6], dtype=object), **LINEAR).report["rows"] == 3


def test_a_step_takes_its_row_by_name_and_heeds_a_mask():
    frame = shops()[:40].assign(x=np.arange(40) % 7)
    model = rd.fit(frame, columns=["y", "x"], drivers="weather", cell="esn", units=5)
    row = frame.iloc[3]
    expected = model.stepper().step([row.y, row.x, row.weather == "rain", row.weather == "sun"])
    for form in (
        row[::-1],
        row.to_dict(),
        next(frame[3:].itertuples()),
        frame.to_records()[3],
        frame[3:4],
        pl.DataFrame(frame[3:4].to_dict("list")),
    ):
        assert_array_equal(model.stepper().step(form), expected)
        assert_array_equal(model.streamer().push(form), expected)
    with pytest.raises(ValueError, match='no column "x"'):
        model.stepper().step(row.drop("x"))
    masked = np.ma.masked_equal([1.0, -9999, 0, 1], -9999)
    assert_array_equal(model.streamer().push(masked), model.streamer().push([1, np.nan, 0, 1]))


def test_columns_are_named_and_never_counted():
    values = np.random.default_rng(0).normal(size=(30, 3))
    with pytest.raises(ValueError, match=r'"x3" for \[:, 2\], or "x2" for \[:, 1\]'):
        rd.fit(values, drivers=[np.int64(2)])
    assert rd.fit(values, drivers="x3", **LINEAR).columns == ["x1", "x2"]
    assert rd.Graph("cell = 'ngrc'\ndrivers = [2]").fit(values).model_.drivers == ["x2"]
    open_loop = rd.fit(values[:, :2], values[:, 2], **LINEAR)
    assert_array_equal(rd.fit(values, **open_loop.config).predict(values), open_loop.predict(values))

    frame = pd.DataFrame(values)
    with pytest.raises(ValueError, match='name: "1"'):
        rd.fit(frame, columns=[1], **LINEAR)
    assert list(rd.fit(frame, columns=["1"], **LINEAR).forecast(frame, 1).columns) == [1]
    doubled = 2 * frame[[0]]
    assert_allclose(rd.fit(frame, doubled, **LINEAR).predict(frame), doubled, atol=1e-9)


def test_scores_pair_by_name_and_date():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), DAYS[:30], ["a", "b"])
    assert rd.nrmse(frame[10:20], frame[["b", "a"]][::-1]) == 0
    targets = (2 * frame).add_prefix("y")
    assert rd.NGRC(degree=1, ridge=1e-12).fit(frame, targets).score(frame, targets[["yb", "ya"]]) == pytest.approx(1)


def test_inputs_may_be_flags_and_text_among_them_is_warned_of():
    frame = shops()[:40].assign(sale=np.arange(40) % 3 == 0)
    with pytest.warns(UserWarning, match='drivers="weather"'):
        assert rd.fit(frame[["weather", "sale"]], frame.y, **LINEAR).columns == ["sale"]
