"""Everyday jobs against CDO and xarray: the same values, dates and grid, and no new warnings."""

import shutil
import subprocess

import numpy as np
import pytest
import xarray as xr
from cf_files import GRIDS, open_cf, write_model

pytestmark = pytest.mark.skipif(not shutil.which("cdo"), reason="cdo is not installed")

CALENDARS = ["360_day", "standard", "noleap"]
RUNNING = 'uniform_filter({}, 5, axes="time")'
# CDO's operators, the formula, and xarray's result.
JOBS = {
    "timmean": (
        "timmean in.nc",
        'nanmean(t, axis="time", keepdims=True)',
        lambda t: t.mean("time"),
    ),
    "runmean": (
        "runmean,5 in.nc",
        f"({RUNNING.format('nan_to_num(t)')} / {RUNNING.format('~isnan(t)')})[2:-2]",
        lambda t: t.rolling(time=5, center=True, min_periods=1).mean()[2:-2],
    ),
    "timpctl": (
        "timpctl,90 in.nc -timmin in.nc -timmax in.nc",
        'nanpercentile(t, 90, axis="time", keepdims=True)',
        lambda t: t.reduce(np.nanpercentile, "time", q=90),
    ),
    "trend": (
        "trend in.nc offset.nc",
        'd = where(isnan(t), nan, coord(t, "time")); d = d - nanmean(d, axis="time"); '
        'nanmean(d * t, axis="time", keepdims=True) / nanvar(d, axis="time")',
        lambda t: t.polyfit("time", 1).polyfit_coefficients[0],
    ),
}


def cdo(host, command):
    """What it prints, and its warnings."""
    words = ["cdo", "-s", *command.split()]
    done = subprocess.run(words, cwd=host.folder, capture_output=True, text=True, check=True)
    return done.stdout, set(done.stderr.splitlines())


def assert_reads_alike(host, *questions):
    for question in questions:
        (got, warned), (want, allowed) = (cdo(host, f"{question} {n}.nc") for n in ("out", "cdo"))
        assert got == want and warned <= allowed


def assert_close(got, want):
    np.testing.assert_allclose(np.squeeze(got), np.squeeze(want), rtol=1e-6, atol=1e-4)


@pytest.mark.sweep(1)
@pytest.mark.parametrize("calendar", CALENDARS)
@pytest.mark.parametrize(
    ("job", "grid"),
    [
        ("timmean", "rotated"),
        ("timpctl", "curvilinear"),
        ("runmean", "regular"),
        ("trend", "rotated"),
    ],
)
def test_a_job(host, job, grid, calendar):
    operators, formula, expected = JOBS[job]
    name = write_model(host, "in.nc", grid, range(21), calendar=calendar)
    host.text("eval", formula, f"t={name}", "-o", "out.nc:/tas")
    cdo(host, f"--percentile numpy {operators} cdo.nc")
    got, theirs = open_cf(host, "out.nc"), open_cf(host, "cdo.nc")
    assert_close(got.tas, expected(open_cf(host, "in.nc").tas.astype("f8")))
    assert_close(got.tas, theirs.tas)
    assert_reads_alike(host, "zaxisdes", "griddes")
    # CDO dates a trend by its end, and gives a running mean the bounds of its window.
    assert_reads_alike(host, "ntime" if job == "trend" else "showtimestamp")
    if job in ("timmean", "timpctl"):
        np.testing.assert_array_equal(got.time_bnds, theirs.time_bnds)
        assert_reads_alike(host, "showunit", "showstdname")


@pytest.mark.sweep(0)
@pytest.mark.parametrize(("grid", "calendar"), [*zip(GRIDS, CALENDARS, strict=True)])
def test_the_mean_of_a_field(host, grid, calendar):
    t = f"t={write_model(host, 'in.nc', grid, range(12), calendar=calendar)}"
    mean = "nanmean(t, axis=(1, 2), keepdims=True, weights={})"
    host.text("eval", mean.format('cos(deg2rad(coord(t, "lat")))'), t, "-o", "cos.nc:/tas")
    given = open_cf(host, "in.nc").tas.astype("f8")
    want = given.weighted(np.cos(np.deg2rad(given.lat))).mean(given.dims[1:])
    assert_close(open_cf(host, "cos.nc").tas, want)
    # CDO's cells are bounded by great circles, so its areas are not quite those cosines.
    cdo(host, "gridarea in.nc area.nc")
    cdo(host, "fldmean in.nc cdo.nc")
    host.text("eval", mean.format("a"), t, "a=area.nc:/cell_area", "-o", "out.nc:/tas")
    got, theirs = open_cf(host, "out.nc"), open_cf(host, "cdo.nc")
    assert_close(got.tas, theirs.tas)
    np.testing.assert_array_equal(got.time_bnds, theirs.time_bnds)
    assert_reads_alike(host, "zaxisdes", "showtimestamp", "showunit", "ngridpoints")


@pytest.mark.sweep(0)
@pytest.mark.parametrize("calendar", CALENDARS)
def test_the_mean_of_an_ensemble(host, calendar):
    names = [f"member{seed}.nc" for seed in range(3)]
    for seed, name in enumerate(names):
        write_model(host, name, "rotated", range(12), seed=seed, calendar=calendar)
    host.text("eval", "nanmean(t, axis=0)", "t=member?.nc:/tas,join=new", "-o", "out.nc:/tas")
    cdo(host, f"ensmean {' '.join(names)} cdo.nc")
    got, theirs = open_cf(host, "out.nc"), open_cf(host, "cdo.nc")
    assert_close(got.tas, theirs.tas)
    assert_close(got.tas, xr.concat([open_cf(host, n).tas for n in names], "member").mean("member"))
    np.testing.assert_array_equal(got.time_bnds, theirs.time_bnds)
    assert_reads_alike(host, "griddes", "zaxisdes", "showtimestamp", "showunit")


@pytest.mark.sweep(1)
@pytest.mark.parametrize("grid", ["rotated", "curvilinear", "regular"])
@pytest.mark.parametrize(
    ("cut", "operator"), [("[:, 1:5, 2:]", "selindexbox,3,8,2,5"), ("", "copy")]
)
def test_a_copy_has_the_same_cells(host, grid, cut, operator):
    host.text("convert", write_model(host, "in.nc", grid) + cut, "-o", "out.nc:/tas")
    cdo(host, f"{operator} in.nc cdo.nc")
    assert_reads_alike(host, "griddes", "output -fldmean", "showtimestamp")
