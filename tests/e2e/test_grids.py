"""Auxiliary coordinates: when inputs differ in them."""

import h5py
import netCDF4
import numpy as np
import pytest

Y, X = np.mgrid[:70, :5]
LAT, LON = Y + 0.1 * X, 10.0 * X + 0.1 * Y


def write_curved(host, name, lat=LAT, lon=LON, *, day=0, prefix="nav_", dtype="f4"):
    """v holds each cell's latitude."""
    with netCDF4.Dataset(host.folder / name, "w") as file:
        for dimension, length in [("time", None), ("y", 70), ("x", 5)]:
            file.createDimension(dimension, length)
        file.createVariable("time", "f8", "time").units = "days since 2001-01-01"
        file.createVariable("lead", "f8", "time").units = "hours"
        file["time"][:] = file["lead"][:] = [day]
        for axis, values, units in [("lat", lat, "degrees_north"), ("lon", lon, "degrees_east")]:
            file.createVariable(prefix + axis, dtype, ("y", "x"), zlib=True).units = units
            file[prefix + axis][:] = values
        file.createVariable("v", "f4", ("time", "y", "x"))[:] = lat[None]
        file["v"].coordinates = f"lead {prefix}lat {prefix}lon"
    return f"{name}:/v"


def test_operands_on_other_curvilinear_grids(host):
    a = write_curved(host, "a.nc")
    b = write_curved(host, "b.nc", LAT[::-1], LON[::-1], prefix="")
    c = write_curved(host, "c.nc", lon=LON + 1)
    same = write_curved(host, "same.nc", lon=LON - 360, day=365, dtype="f8")
    line = host.warning("dot", a, b)
    assert "its lat runs the other way than nav_lat" in line and "[:, ::-1]" in line
    assert "its nav_lon has other coordinates" in host.warning("dot", a, c)
    for index in ("[:, 0]", "[:, 0, 0]"):
        assert "nav_lat" in host.warning("dot", a + index, b + index)
    for other in (f"{b}[:, ::-1]", same):
        assert not host.array("eval", "a - b", f"a={a}", f"b={other}").any()
    host.text("dot", a, f"{a}[:, ::-1]")
    host.text("dot", f"{a}[:, 1:]", f"{same}[:, :-1]")
    host.text("dot", a, b, "--align", "position")
    host.text("eval", "a - mean(b)", f"a={a}", f"b={b}")


def test_a_pattern_on_curvilinear_grids(host):
    write_curved(host, "d0.nc")
    write_curved(host, "d1.nc", day=1)
    write_curved(host, "d2.nc", LAT[::-1], LON[::-1], day=2)
    write_curved(host, "d3.nc", LAT + 70)
    assert host.warning("stats", "d[012].nc:/v").startswith("d2.nc: its nav_lat runs the other")
    host.text("stats", "d[012].nc:/v[:2]")
    host.text("stats", "d[03].nc:/v,join=1")


@pytest.mark.parametrize("axes", [[".", "energy"], ".:energy"])
def test_nexus_axes(host, axes):
    with host.hdf5("frames.h5") as file:
        file["a"] = file["b"] = [[1, 2, 4]]
    for name, energy, units in [("a", [1, 2, 3], "keV"), ("b", [3000, 2000, 1000], "eV")]:
        with host.hdf5(f"{name}.nxs") as file:
            group = file.create_group("data")
            group.attrs.update(NX_class="NXdata", signal="counts", axes=axes)
            group["counts"] = h5py.ExternalLink("frames.h5", name)
            group.create_dataset("energy", data=energy).attrs["units"] = units
    assert "energy runs the other way" in host.warning("dot", "a.nxs:/data", "b.nxs:/data")
    assert "energy runs the other way" in host.warning("stats", "?.nxs:/data")
    assert host.text("dot", "a.nxs:/data", "b.nxs:/data[:, ::-1]") == "12\n"


def test_a_damaged_grid_does_not_stop_the_job(host):
    a, b = write_curved(host, "a.nc"), write_curved(host, "b.nc")
    with host.hdf5("b.nc", "r+") as file:
        file["nav_lat"].id.write_direct_chunk((0, 0), b"not gzip")
    assert "the grid cannot be checked" in host.warning("dot", a, b)
