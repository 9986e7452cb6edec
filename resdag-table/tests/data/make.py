"""Writes one small table in each format. It needs pandas, polars, pyarrow and openpyxl."""

import pandas as pd
import polars as pl

sample = pd.DataFrame(
    {
        "day": pd.date_range("2024-03-27", periods=6),
        "y": [1.234, 2.5, None, 4.0, -3.25, 1e-3],
        "count": [3, 1, 4, 1, 5, 9],
        "wind": ["NE", "#5", "NE", None, 'a "b"', "NE"],
        "sale": [True, False, False, True, False, True],
    }
)
sample.to_csv("sample.csv", index=False)

with pd.ExcelWriter("sample.xlsx", engine="openpyxl") as workbook:
    pd.DataFrame().to_excel(workbook, sheet_name="Empty")
    sample.to_excel(workbook, sheet_name="Sales", index=False, startrow=2, startcol=1)
    workbook.sheets["Sales"]["B1"] = "Sales by day"
    log = pd.DataFrame({"when": pd.date_range("2024-01-01", periods=4, freq="10min"), "y": [3, 1, 4, 1]})
    log.to_excel(workbook, sheet_name="Log")
    pd.DataFrame({"y": [3, 1, "#DIV/0!", 1]}).to_excel(workbook, sheet_name="Broken", index=False)

zoned = sample.set_index(pd.DatetimeIndex(sample.day, name=None).tz_localize("Europe/Berlin").as_unit("ns"))
zoned.drop(columns="day").rename_axis(None).to_parquet("pandas.parquet", row_group_size=4)
typed = pl.from_pandas(sample).cast({"day": pl.Date, "count": pl.Decimal(20, 2), "wind": pl.Categorical})
typed.with_columns(nested=pl.Series([[1, 2]] * 6)).write_parquet("polars.parquet")

falling = pd.DataFrame({"y": [3.5, 1.5, 2.5]})
falling.set_axis(pd.period_range("2024-10", periods=3, freq="M")[::-1]).to_parquet(
    "periods.parquet", compression="brotli"
)
falling.set_axis(pd.RangeIndex(2024, 2021, -1, name="year")).to_parquet("range.parquet")
months = pd.date_range("2024-08-01", periods=3, freq="MS", tz="Europe/Berlin")
pl.from_pandas(falling.assign(month=months)).write_parquet("zone.parquet")
