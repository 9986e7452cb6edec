"""One table gives the same numbers, times, warnings and refusals through the command line, pandas and polars."""

import io
import os
import re
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import resdag_rs as rd
from numpy.testing import assert_allclose

PROGRAM = os.environ.get("RESDAG", Path(__file__).parents[2] / "target/debug/resdag")
MODEL = {"cell": "ngrc", "delays": 3, "degree": 1, "ridge": 0.01}
HORIZON = 12
DAYS = pd.date_range("2024-01-01", periods=120)
HOURS = pd.date_range("2024-10-10", periods=600, freq="h", tz="Europe/Berlin").tz_localize(None)
MINUTES = pd.date_range("2024-05-01", periods=120, freq="5min")
JITTER = pd.to_timedelta(np.random.default_rng(0).integers(-20, 20, 120), unit="s")


def dated(times, **others):
    noise = np.random.default_rng(1).normal(size=len(times))
    return pd.DataFrame({"ds": times, "y": (20 + 5 * np.sin(np.arange(len(times))) + noise).round(3), **others})


SHOPS = pd.concat([dated(DAYS[:60], shop="#1"), dated(DAYS[10:90], shop="B")], ignore_index=True)
CODED = dated(DAYS).assign(y=lambda frame: frame.y.mask(frame.index == 50, -9999))

# Each is a table, its options, and a phrase of its warning or refusal.
CASES = {
    "notes": (dated(DAYS, site="A", kind="x y", sale=DAYS.day < 9), {}, None),
    "shuffled with gaps": (dated(DAYS).drop([7, 50]).sample(frac=1, random_state=0), {}, None),
    "newest first": (dated(DAYS)[::-1], {}, None),
    "six days": (dated(DAYS[DAYS.day_of_week < 6]), {}, None),
    "opening hours": (dated(HOURS[(HOURS.hour >= 8) & (HOURS.hour < 18)]), {}, None),
    "twice a month": (dated(pd.date_range("2020", periods=60, freq="SMS")), {}, None),
    "last weekday": (dated(pd.date_range("2020", periods=60, freq="BME")), {}, None),
    "autumn": (dated(HOURS), {}, None),
    "autumn ahead": (dated(HOURS[:405]), {"time_zone": "Europe/Berlin"}, None),
    "a number": (dated(0.25 * np.arange(60)).drop(9), {}, None),
    "jitter": (dated(MINUTES + JITTER), {}, "grid of 5 minutes"),
    "a repeat": (dated(MINUTES.insert(9, MINUTES[9])), {}, "1 row averaged"),
    "resampled": (dated(MINUTES + JITTER), {"resample": "15min"}, None),
    "shops": (SHOPS, {"series_column": "shop"}, None),
    "shops unnamed": (SHOPS, {}, "shop seems to tell several series apart"),
    "unreadable": (dated([f"{year}/{year + 1}" for year in range(1950, 2000)]), {}, "looks like a time"),
    "a stray year": (dated(DAYS.insert(0, pd.Timestamp("1900-01-01"))), {}, "most rows are absent"),
    "a missing time": (dated(DAYS.insert(30, pd.NaT)), {}, "the time is missing"),
    "a code": (CODED, {}, "-9999 comes once"),
    "a declared code": (CODED, {"missing": -9999}, None),
    "a word": (dated(DAYS).astype({"y": str}).replace({"y": {str(dated(DAYS).y[9]): "oops"}}), {}, "oops"),
}


def gist(message):
    """A message without its place, and with options and rows named alike for all doors."""
    fault = message.split(": ", 1)[1]
    return re.sub(r"--|[-_=\" ]|(line|row) \d+", "", fault)


def through_the_command_line(path, options):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in (MODEL | options).items()]
    done = subprocess.run([PROGRAM, "forecast", path, f"--horizon={HORIZON}", *flags], capture_output=True, text=True)
    messages = re.findall(r"^(?:warning|error): (.*)", done.stderr, re.MULTILINE)
    return pd.read_csv(io.StringIO(done.stdout)) if done.returncode == 0 else None, messages


def through_python(frame, options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            model = rd.fit(frame, **MODEL, **options)
        except ValueError as error:
            return None, [str(error)]
        messages = [str(warning.message) for warning in caught]
        assert all(warning.filename == __file__ for warning in caught)
        forecast = model.forecast(frame, HORIZON)
    if isinstance(forecast, pl.DataFrame):
        return pd.DataFrame(forecast.to_dict(as_series=False)), messages
    return forecast.reset_index(drop=forecast.index.name is None), messages


@pytest.mark.parametrize("case", CASES)
def test_each_door_reads_a_table_alike(case, tmp_path):
    frame, options, phrase = CASES[case]
    path = tmp_path / "table.csv"
    frame.to_csv(path, index=False)
    expected, said = through_the_command_line(path, options)
    assert [phrase in message for message in said] == ([] if phrase is None else [True])

    as_text = pl.read_csv(path, infer_schema_length=None)
    typed = pl.read_csv(path, infer_schema_length=None, try_parse_dates=True)
    for form in (frame, frame.set_index("ds"), pd.read_csv(path), as_text, typed):
        forecast, messages = through_python(form, options)
        assert [gist(message) for message in messages] == [gist(message) for message in said]
        assert (forecast is None) == (expected is None)
        if expected is not None:
            assert sorted(forecast.columns) == sorted(expected.columns)
            assert_allclose(forecast.y, expected.y, rtol=1e-12)
            for label in expected.columns.drop("y"):
                assert list(forecast[label].astype(str)) == list(expected[label].astype(str))
