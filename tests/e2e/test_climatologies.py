"""Slips in everyday climate jobs that would give a plausible but wrong result."""

import numpy as np
import pytest
import xarray as xr
from dated_files import load, write_field

MONTHS = np.arange(24) * 30.0 + 15
OUT = ["-o", "out.h5", "-f"]
LOOKUP = 't - c[ravel(coord(t, "time.month")) - 1]'


@pytest.fixture
def monthly(host):
    """in.nc has two years. c.nc has their climatology, and cdo.nc one that is dated as CDO's."""
    write_field(host.folder / "in.nc", MONTHS, calendar="360_day")
    write_field(host.folder / "cdo.nc", MONTHS[12:], calendar="360_day")
    host.text("eval", 'nanmean(t, by="time.month")', "t=in.nc:/t", "-o", "c.nc:/t")
    return host


@pytest.mark.parametrize("climatology", ["c=c.nc:/t", "c=cdo.nc:/t"])
def test_dates_that_meet_other_months(monthly, climatology):
    late = "t=in.nc:/t[time=2000-07..2001-06]"
    for formula in ("t - c", "c - t"):
        line = monthly.warning("eval", formula, late, climatology, *OUT)
        assert "time 2000-07-16 meets month 1 of" in line
    monthly.text("eval", "t - c", late, climatology, "--align", "position", *OUT)
    monthly.text("eval", "t - c", "t=in.nc:/t[time=2000]", climatology, *OUT)
    monthly.text("eval", LOOKUP, late, climatology, *OUT)
    spring = "t=in.nc:/t[time=2000-03..2000-05]"
    _, line = monthly.run("eval", LOOKUP.replace(" - 1", ""), spring, climatology, *OUT)
    assert "time 2000-03-16 meets month 4 of" in line


def test_lookups_in_a_climatology(monthly):
    t = load(monthly.folder / "in.nc").t
    want = t.groupby("time.month") - t.groupby("time.month").mean()
    got = monthly.array("eval", LOOKUP, "t=in.nc:/t", "c=c.nc:/t")
    np.testing.assert_allclose(got, want, atol=1e-4)
    spring = ["t=in.nc:/t[time=2000-03..2000-05]", "c=c.nc:/t[month=3..12]"]
    assert "meets month 5" in monthly.run("eval", LOOKUP, *spring, *OUT)[1]
    monthly.text("eval", LOOKUP.replace("1", "3"), *spring, *OUT)
    whole = ["t=in.nc:/t", "c=c.nc:/t", *OUT]
    assert "put ravel()" in monthly.warning("eval", LOOKUP.replace("ravel", ""), *whole)
    # Here the axes of length 1 are what makes it broadcast.
    monthly.text("eval", 't - c[:, 0, 0][coord(t, "time.month") - 1]', *whole)
    seasons = 'c = mean(t, by="time.season"); t - c[ravel(coord(t, "time.season")) - 1]'
    assert "meets season SON" in monthly.warning("eval", seasons, "t=in.nc:/t", *OUT)
    _, err = monthly.run("eval", 't[coord(t, "time.month") == 7]', "t=in.nc:/t", status=65)
    assert "ravel the mask" in err


def test_the_sum_of_a_period_without_steps(host):
    write_field(host.folder / "in.nc", np.delete(MONTHS, 14), calendar="360_day")
    line = host.warning("eval", 'sum(t, every="month")', "t=in.nc:/t", *OUT)
    assert "no step in the period from 2001-03-01, so its sum is 0" in line
    assert not host.array("eval", 'nansum(t, every="month")', "t=in.nc:/t")[14].any()
    host.text("eval", 'sum(t, every="season")', "t=in.nc:/t", *OUT)
    host.text("eval", 't / sum(t, every="month", keepdims=True)', "t=in.nc:/t", *OUT)


@pytest.mark.parametrize("angle", ['coord(t, "lat")', "lat[:, None]"])
def test_degrees_are_no_radians(monthly, angle):
    operands = ["t=in.nc:/t", "lat=in.nc:/lat", *OUT]
    formula = 'nanmean(t, axis=("lat", "lon"), weights=cos({}))'
    assert "cos takes radians" in monthly.warning("eval", formula.format(angle), *operands)
    for settled in (f"deg2rad({angle})", f"{angle} * pi / 180", f"1 * {angle}"):
        monthly.text("eval", formula.format(settled), *operands)


def test_ranges_that_mean_something_else(monthly):
    assert "does not wrap round" in monthly.error(65, "print", "c.nc:/t[month=12..2]")
    assert "ends before it starts" in monthly.error(65, "print", "in.nc:/t[time=2000-12..2000-02]")
    for item in ("lat=-30:30", "lon=0:90", "lon=-4:6"):
        assert f"write {item.replace(':', '..')}" in monthly.warning("stats", f"in.nc:/t[{item}]")
    monthly.text("stats", "in.nc:/t[time=20:30, lat=1:-1, lon=0:8]")


@pytest.mark.parametrize("labels", [np.arange(5) + 100, np.arange(5), list("abcde")], ids=str)
def test_the_last_block_of_indices_may_overshoot(host, labels):
    xr.DataArray(np.arange(5), {"cell": labels}, "cell", "t").to_netcdf(host.folder / "in.nc")
    assert host.text("print", "in.nc:/t[cell=3:6]") == "3\n4\n"


@pytest.mark.parametrize(
    "text",
    [
        "time,0.0,45.0,90.0\n2000-01-01,1.5,2,3\n2000-01-02,4,5,6\n",
        ",10,20,30\n2000-01-01,1.5,2,3\n2000-01-02,4,5,6\n",
        "Year,1,2,3\n1990,1.5,2,3\n1991,4,5,6\n",
        '"Country","1990","1991","1992"\n"Peru",1.5,2,3\n"Chad",4,5,6\n',
    ],
)
def test_a_wide_table_whose_columns_are_named_by_numbers(host, text):
    (host.folder / "x.csv").write_text(text)
    assert "names of the columns" in host.warning("stats", "x.csv[:, 1:]")
    for name in ("x.csv:header=1[:, 1:]", "x.csv[1:, 1:]"):
        assert host.array("convert", name).tolist() == [[1.5, 2, 3], [4, 5, 6]]


def test_rows_with_names_are_no_header(host):
    (host.folder / "x.csv").write_text("Peru,1990,2,3\nChad,4,5,6\n")
    assert host.array("convert", "x.csv[:, 1:]").tolist() == [[1990, 2, 3], [4, 5, 6]]
