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


@pytest.mark.sweep(2)
@pytest.mark.parametrize(
    ("grid", "index", "picked"),
    [
        ("regular", "[..., 3]", {"lon": 3}),
        ("regular", "[2]", {"time": 2}),
        ("regular", "[:, 1]", {"lat": 1}),
        ("regular", "[:, 1, 3]", {"lat": 1, "lon": 3}),
        ("rotated", "[:, 1, 3]", {"rlat": 1, "rlon": 3}),
        ("rotated", "[2, 1]", {"time": 2, "rlat": 1}),
    ],
)
def test_what_an_index_leaves(host, grid, index, picked):
    host.text("eval", f"t{index}", f"t={write_model(host, 'in.nc', grid)}", "-o", "first.nc:/tas")
    host.text("convert", "first.nc", "--all", "-o", "out.nc")
    want = open_cf(host, "in.nc").tas.isel(picked).drop_vars("pole", errors="ignore")
    for name in ("first.nc", "out.nc"):
        got = open_cf(host, name)
        assert list(got.data_vars) == ["tas"]
        xr.testing.assert_equal(
            got.tas.reset_coords()[list(want.coords)], want.reset_coords()[list(want.coords)]
        )
        assert cdo(host, f"sinfon {name}")[1] == set()
    if "time" in picked:
        assert cdo(host, "showtimestamp out.nc")[0].split() == ["2000-02-22T12:00:00"]
    if list(picked) == ["lon"]:
        assert "yfirst    = -75\nyinc      = 30" in cdo(host, "griddes out.nc")[0]
        assert host.array("eval", 'coord(t, "lon")', "t=out.nc").item() == 157.5


def test_each_variable_keeps_its_own_scalars(host):
    data = xr.DataArray(np.ones((2, 2, 3), "f4"), dims=("number", "level", "x"), name="t")
    data = data.assign_coords(number=[7, 8], level=("level", [500, 850], {"units": "millibars"}))
    data.to_netcdf(host.folder / "in.nc")
    host.text("convert", "in.nc[number=7, level=850]", "-o", "out.nc:/a")
    assert cdo(host, "showlevel out.nc") == (" 850\n", set())
    host.text("convert", "in.nc[number=8, level=850]", "-o", "out.nc:/b")
    host.text("eval", "2 * b", "b=out.nc:/b", "-o", "b.zarr:/b")
    assert {c.item() for c in open_cf(host, "b.zarr").coords.values()} == {8, 850}
    host.text("convert", "in.nc[number=7, level=850]", "-o", "out.nc:/b", "-f")
    assert open_cf(host, "out.nc", decode_coords=False).attrs["coordinates"] == "number"


def test_several_percentiles_have_their_coordinate(host):
    name = write_model(host, "in.nc")
    formula = 'percentile(t, [10, 90], axis="time")'
    host.text("eval", formula, f"t={name}", "-o", "out.nc:/tas", "--strict")
    want = open_cf(host, "in.nc").tas.quantile([0.1, 0.9], "time", skipna=False)
    xr.testing.assert_allclose(open_cf(host, "out.nc").tas.drop_vars("height"), want, atol=1e-4)
    assert cdo(host, "nlevel out.nc") == ("2\n", set())
    host.text("eval", f"p = {formula}; p[1] - p[0]", f"t={name}", "-o", "range.nc", "--strict")
    assert "quantile" not in open_cf(host, "range.nc").variables


@pytest.mark.sweep(1)
@pytest.mark.parametrize("grouping", ['by="time.month"', 'every="month"', "axis=0, keepdims=True"])
def test_time_comes_before_several_percentiles(host, grouping):
    t = f"t={write_model(host, 'in.nc', days=range(20))}"
    formula = f"percentile(t, [10, 50, 90], {grouping})"
    host.text("eval", formula, t, "-o", "out.nc:/tas", "--strict")
    got = open_cf(host, "out.nc").tas
    np.testing.assert_array_equal(got, host.array("eval", formula, t).swapaxes(0, 1))
    assert got["quantile"].values.tolist() == [0.1, 0.5, 0.9]
    assert cdo(host, "nlevel out.nc") == ("3\n", set())
    assert cdo(host, "ntime out.nc") == (f"{len(got)}\n", set())


def write_basins(host, name, form, start=0):
    """With labels that are rows of characters: for the basins, the steps, and all."""
    days = ("time", [start, start + 1.0], {"units": "days since 2000-01-01"})
    labels = {
        "sector": ("basin", np.array([b"atlantic", b"", b"indian" * 50])),
        "stamp": ("time", np.array([b"%dx" % start, b"yy"])),
        "type": np.array(b"sea_ice"),
    }
    flux = (("time", "basin", "lat"), np.arange(12.0).reshape(2, 3, 2))
    lat = ("lat", [0.0, 1.0], {"units": "degrees_north"})
    data = xr.Dataset({"flux": flux}, {"time": days, "lat": lat, **labels})
    data.to_netcdf(host.folder / name, format=form, unlimited_dims=["time"])
    return open_cf(host, name)


@pytest.mark.sweep(1)
@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF4_CLASSIC"])
def test_labels_of_characters_are_kept(host, form):
    parts = [write_basins(host, f"in{i}.nc", form, 2 * i) for i in range(2)]
    want = xr.concat(parts, "time", coords="minimal").isel(time=[1, 2, 3], basin=[2, 1, 0])
    for name in ("flux", "again"):
        host.text("eval", "x[1:, ::-1]", "x=in?.nc:/flux", "-o", f"out.nc:/{name}")
    xr.testing.assert_equal(open_cf(host, "out.nc"), want.assign(again=want.flux))
    assert cdo(host, "showname out.nc") == (" flux again\n", set())
    host.text("convert", "in0.nc[basin=0:1]", "--all", "-o", "all.nc")
    xr.testing.assert_equal(open_cf(host, "all.nc"), parts[0].isel(basin=[0]))
    host.text("convert", "in0.nc:/flux[:, 0]", "-o", "out.zarr:/flux")
    got = open_cf(host, "out.zarr")
    assert (got.sector.item(), got.stamp.values.tolist()) == ("atlantic", ["0x", "yy"])


@pytest.mark.parametrize("words", [["a", "Köln", "bb"], ["Köln", "", "b"]])
@pytest.mark.sweep(1)
def test_labels_may_have_another_width_in_each_file(host, words):
    for i, word in enumerate(words):
        time = ("time", [i], {"units": "days since 2000-01-01"})
        data = xr.Dataset({"q": ("time", [1.0])}, {"time": time, "label": ("time", [word])})
        data.to_netcdf(host.folder / f"in{i}.nc", format="NETCDF3_CLASSIC")
    host.text("convert", "in?.nc:/q", "-o", "one.nc:/q", "--strict")
    host.text("convert", "in?.nc", "--all", "-o", "all.nc", "--strict")
    for name in ("one.nc", "all.nc"):
        assert open_cf(host, name).label.values.tolist() == words


def test_text_that_is_data_draws_no_warning(host):
    notes = ("time", np.array([b"dry", b"wet"]))
    data = xr.Dataset({"rain": (("time", "x"), [[0.0], [1.0]]), "note": notes})
    data.to_netcdf(host.folder / "in.nc", format="NETCDF3_CLASSIC")
    host.text("eval", "2 * x", "x=in.nc", "--all", "-o", "out.nc", "--strict")
    xr.testing.assert_equal(open_cf(host, "out.nc").note, data.note)
    assert not any("note" in line for line in cdo(host, "showname out.nc")[1])
