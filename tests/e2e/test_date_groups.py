"""by="time.month" and every="month", against xarray."""

from itertools import pairwise

import numpy as np
import pytest
import xarray as xr
from dated_files import load, write_field, write_years

YEARS = "t=in_?.nc:/t,join=time"
RULES = {"year": "YS", "season": "QS-DEC", "month": "MS", "day": "D", "hour": "h"}


def result(gpuproc, formula, operand="t=in.nc:/t", output="out.nc"):
    gpuproc.text("eval", formula, operand, "-o", f"{output}:/t", "-f")
    return load(gpuproc.folder / output)


def assert_close(got, want):
    xr.testing.assert_allclose(got.astype("f8"), want.astype("f8"), rtol=1e-6, atol=1e-4)


def write_irregular(gpuproc, calendar="standard"):
    """Some hours of three years, without any in the second spring."""
    hours = np.unique(np.random.default_rng(0).integers(-24 * 40, 24 * 800, 300))
    hours = hours[(hours < 24 * 420) | (hours > 24 * 520)]
    write_field(gpuproc.folder / "in.nc", hours, "hours since 2000-01-01", calendar)
    return load(gpuproc.folder / "in.nc").t


@pytest.mark.sweep(2)
@pytest.mark.parametrize("calendar", ["standard", "noleap", "360_day"])
@pytest.mark.parametrize("part", ["month", "season", "dayofyear", "hour", "year"])
def test_by_a_part_of_the_date(host, part, calendar):
    t = write_irregular(host, calendar)
    want = t.groupby(f"time.{part}").mean()
    want = want.sel(season=["DJF", "MAM", "JJA", "SON"]) if part == "season" else want
    assert_close(result(host, f'nanmean(t, by="time.{part}")').t, want)


@pytest.mark.sweep(2)
@pytest.mark.parametrize("calendar", ["standard", "noleap", "360_day"])
@pytest.mark.parametrize("period", ["month", "season", "year", "day"])
def test_every_period(host, period, calendar):
    t = write_irregular(host, calendar)
    got = result(host, f'nanmean(t, every="{period}")')
    assert_close(got.t, t.resample(time=RULES[period]).mean())
    edges = xr.date_range(
        got.time.values[0],
        None,
        got.time.size + 1,
        RULES[period],
        calendar=calendar,
        use_cftime=True,
    )
    assert got.time_bnds.values.tolist() == [list(pair) for pair in pairwise(edges)]


def test_every_hour_before_the_epoch_and_backwards(host):
    write_field(host.folder / "in.nc", np.arange(-150, 100, 20), "minutes since 1960-01-01")
    want = load(host.folder / "in.nc").t.resample(time="h").count()
    assert_close(result(host, 'count_nonzero(t[::-1] > 0, every="hour")').t, want)


@pytest.mark.sweep(device=0)
def test_anomalies_of_yearly_files(each):
    t = write_years(each.folder, "noleap").t
    months = t.groupby("time.month")
    got = result(each, 't - nanmean(t, by="time.month", keepdims=True)', YEARS)
    assert_close(got.t, (months - months.mean()).drop_vars("month"))


@pytest.mark.sweep(0)
@pytest.mark.filterwarnings("ignore:All-NaN")
def test_groups_go_with_other_work(host):
    t = write_years(host.folder, "standard", (2003, 2004)).t
    monthly = t.resample(time="MS").mean()
    got = result(host, 'nanmax(nanmean(t, every="month"), by="time.season")', YEARS, "out.zarr")
    assert_close(got.t.sortby("season"), monthly.groupby("time.season").max())
    got = result(host, 'nanmean(t.T[..., 40:100], by="time.month", axis=-1)', YEARS)
    assert_close(got.t, t[40:100].groupby("time.month").mean().T)
    days = monthly.time.dt.days_in_month
    formula = 'm = nanmean(t, every="month"); w = coord(m, "time.days_in_month")'
    got = result(host, formula + '; nanmean(m, every="year", weights=w)', YEARS)
    assert_close(
        got.t,
        (monthly * days).resample(time="YS").sum(min_count=1) / days.resample(time="YS").sum(),
    )
    got = result(host, 'nanmedian(t, by="time.month")', YEARS)
    assert_close(got.t, t.groupby("time.month").median())
    parts = host.shards(2, "eval", 'nanmean(t, every="month")', YEARS)
    host.text("merge", *parts, "-o", "merged.nc:/t")
    assert_close(load(host.folder / "merged.nc").t, monthly)


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        ('t, by="time"', 64, 'such as "time.month"'),
        ('t, by="date.month"', 65, 'no dimension "date"'),
        ('t, by="lat.month"', 65, "lat has no dates"),
        ('t, every="week"', 64, '"season", "month"'),
        ('t, every="month", by="time.month"', 64, "not both"),
        ('t, by="time.month", size=12', 64, "no size="),
        ('t, by="time.month", axis=(0, 1)', 64, "only the time axis"),
        ('t, every="day", axis="lat"', 65, "lat has no dates"),
        ('t[0], every="day"', 65, "has none"),
        ('roll(t, 1, axis=0), every="day"', 65, "no coordinates any more"),
    ],
)
def test_bad_groups(host, arguments, status, complaint):
    write_field(host.folder / "in.nc", [0.0, 1.0, 2.0])
    assert complaint in host.run("eval", f"mean({arguments})", "t=in.nc:/t", status=status)[1]
