"""CDO's operators on times and places, against CDO itself and xarray."""

import shutil
import subprocess

import numpy as np
import pytest
import xarray as xr
from dated_files import load, write_years

YEARS = "in_?.nc:/t,join=time"


def climatology(t):
    return t.groupby("time.month").mean()


# For CDO's operators on the files that its mergetime joins: the formula, the selection, and xarray.
JOBS = {
    "seasmean": (
        'nanmean(t, every="season")',
        "",
        lambda t: t.resample(time="QS-DEC").mean(),
    ),
    "sellonlatbox,-100,50,-30,70": (
        "t",
        "[lon=-100..50, lat=-30..70]",
        lambda t: (
            t.assign_coords(lon=(t.lon + 180) % 360 - 180)
            .sortby("lon")
            .sel(lon=slice(-100, 50), lat=slice(70, -30))
        ),
    ),
    "ymonsub all.nc -ymonmean": (
        't - nanmean(t, by="time.month", keepdims=True)',
        "",
        lambda t: (t.groupby("time.month") - climatology(t)).drop_vars("month"),
    ),
    "copy": ("t", "", lambda t: t),
    "seldate,2003-02-28,2004-03-01T23:59:59": (
        "t",
        "[time=2003-02-28..2004-03-01]",
        lambda t: t.sel(time=slice("2003-02-28", "2004-03-01")),
    ),
    "monmean": ('nanmean(t, every="month")', "", lambda t: t.resample(time="MS").mean()),
    "yearmax": ('nanmax(t, every="year")', "", lambda t: t.resample(time="YS").max()),
    "ymonmean": ('nanmean(t, by="time.month")', "", climatology),
    # CDO 2.1 sometimes writes arbitrary times for these.
    "settaxis,2003-01-15,12:00:00,90day -yseasmean": (
        'nanmean(t, by="time.season")',
        "",
        lambda t: t.groupby("time.season").mean().sel(season=["DJF", "MAM", "JJA", "SON"]),
    ),
    "ydaymean": (
        'nanmean(t, by="time.dayofyear")',
        "",
        lambda t: t.groupby("time.dayofyear").mean(),
    ),
}
# CDO groups by month and day, which after a leap day are other days of the year.
BY_MONTH_AND_DAY = (
    'nanmean(t, axis=0, by=ravel(31 * coord(t, "time.month") + coord(t, "time.day")))'
)


def cdo(gpuproc, *words):
    """What it prints, and its warnings."""
    if not shutil.which("cdo"):
        pytest.skip("cdo is not installed")
    done = subprocess.run(["cdo", "-s", *words], cwd=gpuproc.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout, set(done.stderr.splitlines())


def assert_close(got, want):
    np.testing.assert_allclose(got, want, rtol=1e-6, atol=1e-4)


def assert_same_steps(got, theirs, formula):
    if "every=" in formula:
        # Ours are whole periods, and CDO's end where the data does.
        assert (got.time == got.time_bnds[:, 0]).all()
        assert (got.time_bnds.values[:, 0] <= theirs.time.values).all()
        assert (got.time_bnds.values[:, 1] > theirs.time.values).all()
        np.testing.assert_array_equal(got.time_bnds[1:, 0], theirs.time_bnds[1:, 0])
    elif "time" in got.dims:
        np.testing.assert_array_equal(got.time, theirs.time)
        np.testing.assert_array_equal(got.time_bnds, theirs.time_bnds)
    elif "month" in got.dims:
        np.testing.assert_array_equal(got.month, theirs.time.dt.month)


@pytest.mark.sweep(1)
@pytest.mark.parametrize("calendar", ["standard", "noleap", "360_day"])
@pytest.mark.parametrize("operators", JOBS)
def test_as_cdo_and_xarray(host, operators, calendar):
    formula, selection, in_xarray = JOBS[operators]
    want = in_xarray(write_years(host.folder, calendar).t)
    cdo(host, "mergetime", "in_a.nc", "in_b.nc", "in_c.nc", "all.nc")
    cdo(host, *operators.split(), "all.nc", "theirs.nc")
    host.text("eval", formula, f"t={YEARS}{selection}", "-o", "ours.nc:/t")
    got, theirs = load(host.folder / "ours.nc"), load(host.folder / "theirs.nc")
    xr.testing.assert_allclose(got.t, want, rtol=1e-6, atol=1e-4)
    if (operators, calendar) == ("ydaymean", "standard"):
        by_date = host.array("eval", BY_MONTH_AND_DAY, f"t={YEARS}")
        assert_close(by_date[~np.isnan(by_date).all(axis=(1, 2))], theirs.t)
    else:
        assert_close(got.t, theirs.t)
    assert_same_steps(got, theirs, formula)
    assert cdo(host, "griddes", "ours.nc") == cdo(host, "griddes", "theirs.nc")
    assert cdo(host, "ntime", "ours.nc") == cdo(host, "ntime", "theirs.nc")
    means = [cdo(host, "outputf,%.9g", "-fldmean", name) for name in ("ours.nc", "theirs.nc")]
    assert means[0][1] <= means[1][1]
    if (operators, calendar) != ("ydaymean", "standard"):
        assert_close(*(np.array(text.split(), float) for text, _ in means))
