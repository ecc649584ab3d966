"""Dates and labels that lie along the time axis without being its coordinates."""

import shutil
import subprocess

import netCDF4
import numpy as np
import pytest
import xarray as xr
from cf_files import add, write_model
from dated_files import load
from netcdf_files import other_tool

needs_cdo = pytest.mark.skipif(not shutil.which("cdo"), reason="cdo is not installed")


def write_ocean(host, name="in.nc", year=2000, *, counts=True, epoch=2000):
    """As NEMO does: every ten days for two years, along a counter that has no units."""
    days = 360 * (year - epoch) + np.arange(5.0, 720, 10)
    with netCDF4.Dataset(host.folder / name, "w") as file:
        file.Conventions = "CF-1.5"
        for dimension, length in (("time_counter", None), ("y", 2), ("x", 3), ("bnds", 2)):
            file.createDimension(dimension, length)
        time = {"units": f"days since {epoch}-01-01", "calendar": "360_day"}
        add(
            file,
            "time_centered",
            "time_counter",
            days,
            standard_name="time",
            bounds="edges",
            **time,
        )
        add(file, "edges", ("time_counter", "bnds"), days[:, None] + [-5, 5])
        if counts:
            add(file, "time_counter", "time_counter", np.zeros(len(days)), axis="T")
        values = np.random.default_rng(year).normal(size=(len(days), 2, 3))
        add(file, "tos", ("time_counter", "y", "x"), values, coordinates="time_centered")
        add(file, "unnamed", ("time_counter", "x"), values[:, 0])
        add(file, "depth", ("y", "x"), values[0])
    return load(host.folder / name).swap_dims(time_counter="time_centered")


def cdo(host, *words, skipped=None):
    """What it prints, which must come with no warning but of the dates that are `skipped`."""
    done = subprocess.run(["cdo", "-s", *words], cwd=host.folder, capture_output=True, text=True)
    others = [line for line in done.stderr.splitlines() if f"variable {skipped}" not in line]
    assert (done.returncode, others) == (0, [])
    return done.stdout.split()


@pytest.mark.parametrize("counts", [True, False])
@pytest.mark.sweep(1)
def test_periods_are_those_of_the_auxiliary_dates(host, counts):
    want = write_ocean(host, counts=counts)[["tos", "unnamed"]].resample(time_centered="MS").mean()
    host.text("eval", 'mean(x, every="month")', "x=in.nc", "--all", "-o", "out.nc", "--strict")
    got = load(host.folder / "out.nc")
    np.testing.assert_array_equal(got.time_counter, want.time_centered)
    np.testing.assert_allclose(got.tos, want.tos)
    np.testing.assert_allclose(got.unnamed, want.unnamed)
    assert got.depth.shape == (2, 3) and "time_centered" not in got.variables


@pytest.mark.parametrize("name", ["time_counter", "time_centered"])
@pytest.mark.sweep(1)
def test_either_name_selects_and_groups(host, name):
    want = write_ocean(host).sel(time_centered=slice("2000-03", "2001-05"))
    operand = f"in.nc[{name}=2000-03..2001-05]"
    host.text("convert", operand, "--all", "-o", "cut.nc", "--strict")
    got = load(host.folder / "cut.nc")
    for variable in ("tos", "unnamed", "time_centered", "edges"):
        np.testing.assert_array_equal(got[variable], want[variable])
    host.text("eval", f'max(x, by="{name}.month")', f"x={operand}", "--all", "-o", "out.nc")
    months = want.tos.groupby("time_centered.month").max()
    np.testing.assert_array_equal(load(host.folder / "out.nc").tos, months)
    years = host.array("eval", f'ravel(coord(x, "{name}.year"))', "x=cut.nc:/tos")
    np.testing.assert_array_equal(years, want.time_centered.dt.year)


@pytest.mark.parametrize(("name", "counts"), [("time_counter", True), ("time_centered", False)])
@pytest.mark.sweep(1)
def test_they_order_files_and_date_a_mean(host, name, counts):
    late = write_ocean(host, "a.nc", 2002, counts=counts, epoch=1990)
    early = write_ocean(host, "b.nc", counts=counts)
    operand = f"?.nc:/tos,join={name}"
    host.text("convert", operand, "-o", "all.nc:/tos", "--strict")
    got = load(host.folder / "all.nc")
    np.testing.assert_array_equal(got.tos, np.concatenate([early.tos, late.tos]))
    np.testing.assert_array_equal(got.edges, np.concatenate([early.edges, late.edges]))
    host.text("eval", "mean(x, axis=0, keepdims=True)", "x=all.nc:/tos", "-o", "mean.nc:/tos")
    mean = load(host.folder / "mean.nc")
    ends = [str(date)[:10] for date in mean.time_counter_bnds.values[0]]
    assert ends == ["2000-01-01", "2004-01-01"]
    assert mean.time_counter.encoding["units"] == "days since 2000-01-01"
    assert "cdi" not in mean.time_counter.attrs


def test_a_file_without_them_is_named(host):
    write_ocean(host, "a.nc")
    write_ocean(host, "b.nc", 2002)
    with netCDF4.Dataset(host.folder / "b.nc", "a") as file:
        file["time_centered"].delncattr("units")
    message = host.error(65, "print", "?.nc:/tos,join=time_centered")
    assert "b.nc: lacks the dates time_centered" in message


def write_forecast(host):
    write_model(host, "in.nc")
    with netCDF4.Dataset(host.folder / "in.nc", "a") as file:
        add(file, "start", "time", np.arange(5) - 400, units="days since 2000-01-01")
        add(file, "lead", "time", np.arange(5), units="m")
        add(file, "expver", "time", np.array(list("aabbc"), object), str)
        file["tas"].coordinates = "height start lead expver"
    return load(host.folder / "in.nc")


def test_an_axis_with_dates_keeps_to_its_own(host):
    want = write_forecast(host).tas
    assert host.text("eval", 'coord(x, "time.year")[0]', "x=in.nc:/tas").split() == ["2000"]
    assert host.text("eval", 'coord(x, "start.year")[0]', "x=in.nc:/tas").split() == ["1998"]
    np.testing.assert_array_equal(host.array("convert", "in.nc:/tas[start=1998-11-29..]"), want[2:])


@needs_cdo
def test_xarray_has_them_and_cdo_passes_over_them(host):
    want = write_forecast(host)
    host.text("eval", "x[1:]", "x=in.nc:/tas", "-o", "first.nc:/tas")
    host.text("convert", "first.nc", "--all", "-o", "out.nc")
    for name in ("first.nc", "out.nc"):
        xr.testing.assert_equal(load(host.folder / name).tas, want.tas[1:])
        assert cdo(host, "showname", name, skipped="start") == ["tas"]
    host.text("convert", "out.nc:/tas", "-o", "out.zarr:/tas")
    start = xr.open_zarr(host.folder / "out.zarr", decode_times=False).start
    assert start.attrs == {"units": "days since 2000-01-01"}


def test_the_input_s_own_are_left_alone(host):
    write_forecast(host)
    host.text("eval", "2 * x", "x=in.nc:/tas", "-o", "in.nc:/twice")
    with netCDF4.Dataset(host.folder / "in.nc") as file:
        assert file["start"].__dict__ == {"units": "days since 2000-01-01"}
        assert "start" in file["twice"].coordinates


@needs_cdo
def test_cdo_keeps_the_only_dates_that_it_has(host):
    write_ocean(host, counts=False)
    host.text("convert", "in.nc:/tos[:2]", "-o", "out.nc:/tos")
    dates = cdo(host, "showdate", "out.nc", skipped="time_centered")
    assert dates == ["2000-01-06", "2000-01-16"]


@pytest.mark.sweep(1)
def test_nco_can_read_their_units(host):
    write_forecast(host)
    host.text("convert", "in.nc:/tas", "-o", "out.nc:/tas")
    assert "1998-11-27" in other_tool(host, "ncks", "--cal", "-H", "-C", "-v", "start", "out.nc")


@pytest.mark.parametrize("counts", [True, False])
@pytest.mark.sweep(1)
def test_nco_takes_the_only_dates_along(host, counts):
    want = write_ocean(host, counts=counts)
    host.text("eval", "2 * x", "x=in.nc:/tos", "-o", "out.nc:/tos")
    other_tool(host, "ncks", "-v", "tos", "out.nc", "nco.nc")
    np.testing.assert_array_equal(load(host.folder / "nco.nc").time_centered, want.time_centered)
