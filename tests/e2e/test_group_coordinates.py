"""Coordinates that xarray names only in the `coordinates` of their file or group."""

import netCDF4
import numpy as np
import pytest
import xarray as xr
from test_scalar_coordinates import opened


def write(host, name, step=0, shift=0.0, **options):
    """xarray does that for any that the encoding of a variable leaves out, as after a reading."""
    whole = xr.Dataset(
        {"t": (("time", "x"), np.arange(6.0).reshape(2, 3) + step)},
        {
            "time": ("time", np.array([0.0, 1]) + 2 * step),
            "height": ((), 2.0, {"positive": "up"}),
            "run": 7.0 + step,
            "depth": ("x", np.array([1.0, 2, 4]) + shift),
            "label": ("x", ["a", "bb", "c"]),
            "station": ("site", [5.0, 6]),
        },
    )
    whole.t.encoding["coordinates"] = "height"
    if name.endswith(".zarr"):
        whole.to_zarr(host.folder / name, consolidated=False, zarr_format=2)
        return whole
    whole.to_netcdf(host.folder / name, **options)
    with netCDF4.Dataset(host.folder / name) as file:
        group = file[options["group"]] if "group" in options else file
        assert set(group.coordinates.split()) == {"run", "depth", "label", "station"}
    return whole


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("in.nc", {}),
        pytest.param("in.nc", {"format": "NETCDF3_CLASSIC"}, marks=pytest.mark.sweep(0)),
        pytest.param("in.nc", {"group": "g"}, marks=pytest.mark.sweep(0)),
        pytest.param("in.zarr", {}, marks=pytest.mark.sweep(0)),
    ],
)
def test_they_follow_a_result(host, name, options):
    want = write(host, name, **options).t
    operand = f"t={name}" + (":/g" if "group" in options else "")
    for formula, result in {"t[:, 1:]": want[:, 1:], "sum(t, axis=1)": want.sum("x")}.items():
        host.text("eval", formula, operand, "-o", "out.nc:/t", "--force", "--strict")
        xr.testing.assert_equal(opened(host).t, result)
        (host.folder / "out.nc").unlink()


def test_they_are_no_data_for_all(host):
    want = write(host, "in.nc")
    host.text("eval", "2 * x", "x=in.nc", "--all", "-o", "out.nc", "--strict")
    xr.testing.assert_equal(opened(host).set_coords("station"), 2 * want)


def test_they_may_differ_between_joined_files(host):
    first, second = write(host, "a.nc"), write(host, "b.nc", step=1)
    assert "run" in host.warning("convert", "?.nc:/t", "-o", "joined.nc")
    second.assign_coords(time=first.time.values).to_netcdf(host.folder / "b.nc")
    host.text("convert", "?.nc:/t,join=new", "-o", "out.nc:/t", "--strict")
    assert opened(host).run.values.tolist() == [7, 8]
    write(host, "b.nc", step=1, shift=10)
    assert "its depth has other coordinates" in host.warning("convert", "?.nc:/t", "-o", "out.npy")


def test_one_that_only_a_later_file_has_is_missed_aloud(host):
    write(host, "a.nc").t.reset_coords(drop=True).drop_encoding().to_netcdf(host.folder / "a.nc")
    write(host, "b.nc", step=1)
    assert "has no coordinate run" in host.run("convert", "?.nc:/t", "-o", "out.nc")[1]


def test_the_scalar_of_one_result_is_not_taken_for_another(host):
    want = write(host, "in.nc").t
    host.text("convert", "in.nc:/t[1]", "-o", "both.nc:/step")
    host.text("eval", "sum(t, axis=0)", "t=in.nc:/t", "-o", "both.nc:/total")
    host.text("convert", "both.nc:/total", "-o", "out.nc:/total")
    xr.testing.assert_equal(opened(host).total, want.sum("time"))
