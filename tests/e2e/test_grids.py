"""Auxiliary coordinates and projections: when inputs differ in them, and outputs lack them."""

import shlex
import shutil

import h5py
import netCDF4
import numpy as np
import pytest
from netcdf_files import advised, other_tool, read, write

Y, X = np.mgrid[:70, :5]
LAT, LON = Y + 0.1 * X, 10.0 * X + 0.1 * Y
NAMES = ["--attr", "coordinates=nav_lat nav_lon"]


def write_curved(host, name, lat=LAT, lon=LON, *, day=0, prefix="nav_", dtype="f4", area=False):
    """v holds each cell's latitude."""
    with netCDF4.Dataset(host.folder / name, "w") as file:
        for dimension, length in [("time", None), ("y", 70), ("x", 5), ("corner", 4)]:
            file.createDimension(dimension, length)
        file.createVariable("time", "f8", "time").units = "days since 2001-01-01"
        file.createVariable("lead", "f8", "time").units = "hours"
        file["time"][:] = file["lead"][:] = [day]
        for axis, values, units, corners in [
            ("lat", lat, "degrees_north", [-1, -1, 1, 1]),
            ("lon", lon, "degrees_east", [-1, 1, 1, -1]),
        ]:
            variable = file.createVariable(prefix + axis, dtype, ("y", "x"), zlib=True)
            variable.setncatts({"units": units, "bounds": f"{axis}_edges"})
            variable[:] = values
            edges = file.createVariable(f"{axis}_edges", dtype, ("y", "x", "corner"))
            edges[:] = values[..., None] + np.multiply(corners, 0.5)
        file.createVariable("v", "f4", ("time", "y", "x"))[:] = lat[None]
        file["v"].coordinates = f"lead {prefix}lat {prefix}lon"
        if area:
            file.createVariable("area", "f4", ("y", "x")).units = "m2"
            file["area"][:] = 1 + Y
            file["v"].cell_measures = "area: area"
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
        file["counts"] = [[1, 2, 4]]
    for name, energy, units in [("a", [1, 2, 3], "keV"), ("b", [3000, 2000, 1000], "eV")]:
        with host.hdf5(f"{name}.nxs") as file:
            group = file.create_group("data")
            group.attrs.update(NX_class="NXdata", signal="counts", axes=axes)
            group["counts"] = h5py.ExternalLink("frames.h5", "counts")
            group.create_dataset("energy", data=energy).attrs["units"] = units
    assert "energy runs the other way" in host.warning("dot", "a.nxs:/data", "b.nxs:/data")
    assert "energy runs the other way" in host.warning("stats", "?.nxs:/data")
    assert host.text("dot", "a.nxs:/data", "b.nxs:/data[:, ::-1]") == "12\n"


def test_a_damaged_grid_does_not_stop_the_job(host):
    a, b = write_curved(host, "a.nc"), write_curved(host, "b.nc")
    with host.hdf5("b.nc", "r+") as file:
        file["nav_lat"].id.write_direct_chunk((0, 0), b"not gzip")
    assert "the grid cannot be checked" in host.warning("dot", a, b)


def write_rotated(host, name="in.nc", mapping="rotated_latitude_longitude", pole=40.0):
    write(host, name, np.ones((2, 3, 2)), time=[0, 1], rlat=[-30, 0, 30], rlon=[0, 10])
    with netCDF4.Dataset(host.folder / name, "a") as file:
        file.createVariable("pole", "i4").grid_mapping_name = mapping
        file["pole"].grid_north_pole_latitude = pole
        file.createVariable("height", "f4").units = "m"
        file["v"].setncatts({"grid_mapping": "pole", "coordinates": "height"})
    return f"{name}:/v"


def test_a_dropped_grid_mapping(host):
    name = write_rotated(host)
    for job in (["convert", name], ["eval", "mean(v, axis=0)", f"v={name}"]):
        assert "-v pole " in host.warning(*job, "-o", "out.nc", "-f")
        merge = ["merge", *host.shards(2, *job), "-o", "out.nc", "-f"]
        assert "-v pole " in host.warning(*merge)
        host.text(*merge, "--attr", "grid_mapping=pole")
    host.text("eval", "mean(v, axis=(1, 2))", f"v={name}", "-o", "series.nc")
    host.text("convert", name, "-o", "in.nc:/copy")
    host.text("convert", name, "-o", "out.h5")
    other = write_rotated(host, "other.nc", pole=50.0)
    assert "new file" in host.warning("convert", other, "-o", "in.nc:/other")
    host.text("convert", write_rotated(host, mapping="latitude_longitude"), "-o", "plain.nc")


def follow_advice(host, name, source):
    job = ["multiply", name, 1, "-o", "out.nc:/v", "-f"]
    line = host.warning(*job)
    host.text(*job, *shlex.split(line.partition(", and give ")[2]))
    other_tool(host, *advised(line, "ncks")[:-2], source, "out.nc")
    assert read(host, "out.nc", "nav_lat") == read(host, "out.nc")[0]


def field_mean(host, name):
    return other_tool(host, "cdo", "-s", "-w", "output", "-fldmean", name)


@pytest.mark.parametrize("area", [False, True])
def test_the_advice_restores_a_curvilinear_grid(host, area):
    follow_advice(host, write_curved(host, "in.nc", area=area), "in.nc")
    assert field_mean(host, "out.nc") == field_mean(host, "in.nc")


def test_the_advice_restores_a_part_of_a_grid(host):
    name = write_curved(host, "in.nc")
    follow_advice(host, f"{name}[:, 10:60:3, 1:]", "in.nc")
    host.text("convert", f"{name}[:, 0]", "-o", "row.nc")
    host.text("eval", "a - b", f"a={name}[:, 1:]", f"b={name}[:, :-1]", "-o", "shifted.nc")


def test_the_advice_restores_a_flipped_grid(host):
    name = write_curved(host, "in.nc")
    line = host.warning("convert", f"{name}[:, ::-1]", "-o", "first.nc:/v")
    other_tool(host, *advised(line, "ncpdq")[:-2], "in.nc", "flipped.nc")
    follow_advice(host, "flipped.nc:/v", "flipped.nc")
    assert read(host, "out.nc") == read(host, "first.nc")
    line = host.warning("multiply", f"{name}[:, ::-1]", "flipped.nc:/v", "-o", "both.nc")
    assert "grid of flipped.nc" in line and "ncks" in line


def test_a_file_that_has_a_grid_already(host):
    name = write_curved(host, "in.nc")
    shutil.copy(host.folder / "in.nc", host.folder / "out.nc")
    line = host.warning("multiply", name, 2, "-o", "out.nc:/twice")
    assert "ncks" not in line and line.endswith(shlex.join(NAMES))
    host.text("multiply", name, 2, "-o", "out.nc:/twice", "-f", *NAMES)
    host.text("convert", name, "-o", "out.nc:/copy")
    for cut in ("[:, ::-1]", "[:, 1:]"):
        assert "new file" in host.warning("convert", name + cut, "-o", "out.nc:/cut", "-f")
