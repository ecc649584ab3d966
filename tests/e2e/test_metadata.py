"""Dimensions, coordinates and attributes, as h5py, netCDF4, xarray and NCO see them."""

import json
import os
import shutil
import subprocess

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
from harness import TYPES, assert_same_bits, npy_bytes
from netcdf_files import other_tool

DIMENSIONS = ("time", "lat", "lon")
STORED = np.arange(4 * 3 * 3, dtype="i2").reshape(4, 3, 3)


def write_netcdf(tool, name, days=range(4), *, order=DIMENSIONS, lat=(10, 20, 30), **options):
    """A packed variable t, as reanalysis files have them."""
    with netCDF4.Dataset(tool.folder / name, "w", format=options.get("format", "NETCDF4")) as file:
        for dimension, values in zip(DIMENSIONS, (days, lat, (0, 120, 240)), strict=True):
            file.createDimension(dimension, None if dimension == "time" else len(values))
            kind = "f4" if dimension == "lat" else "f8"
            file.createVariable(dimension, kind, dimension)[:] = list(values)
        file["time"].units = options.get("epoch", "days since 2020-01-01")
        file["lat"].setncatts({"units": "degrees_north", "actual_range": [10.0, 30.0]})
        t = file.createVariable("t", "i2", order, zlib=True, fill_value=7)
        t.setncatts({"units": "K", "long_name": "température", "source": name})
        t.setncatts({"valid_range": np.int16([0, 99]), "actual_range": [250.0, 267.5]})
        t.setncatts({"scale_factor": options.get("scale", 0.5), "add_offset": 250.0})
        t.set_auto_maskandscale(False)
        t[:] = STORED[: len(days)]
    return name


def load(tool, name, variable="data", **options):
    with xr.open_dataset(tool.folder / name, **options) as dataset:
        array = dataset[variable].load()
    array.attrs.pop("gpuproc_job", None)
    return array


def scales(dataset):
    return [[scale.name for scale in axis.values()] for axis in dataset.dims]


def test_convert_keeps_attributes_and_scales_and_arithmetic_only_the_scales(chunked):
    with chunked.hdf5("in.h5") as file:
        file["x"], file["t"] = np.float32([1, 2]), [5.0, 6.0]
        file["x"].attrs.update(units="m", long_name="length")
        file["t"].attrs["units"] = "s"
        file["x"].dims[0].attach_scale(file["t"])
    chunked.text("convert", "in.h5", "-o", "copy.h5")
    chunked.text("multiply", "in.h5", "in.h5", "-o", "square.h5")
    for name, kept in [("copy.h5", {"units": "m", "long_name": "length"}), ("square.h5", {})]:
        with chunked.hdf5(name, "r") as file:
            attributes = dict(file["data"].attrs)
            del attributes["history"], attributes["DIMENSION_LIST"], attributes["gpuproc_job"]
            assert attributes == kept
            assert scales(file["data"]) == [["/t"]]
            assert list(file["t"]) == [5, 6] and file["t"].attrs["units"] == "s"


@pytest.mark.parametrize(
    ("item", "formula", "expected"),
    [
        ("", "x * 2", lambda t: t * 2),
        ("[1:3, ::-1, ::2]", "x", lambda t: t[1:3, ::-1, ::2]),
        ("[2]", "x", lambda t: t[2]),
        ("[::-2, 1]", "x", lambda t: t[::-2, 1]),
        ("", 'mean(x, axis="time")', lambda t: t.mean("time", skipna=False)),
        ("", "nanmax(x, axis=('lon', 0))", lambda t: t.max(["lon", "time"])),
        ("", "x - nanmin(x, axis='time')", lambda t: t - t.min("time")),
        ("", "nansum(nansum(x, axis='lat'), axis='lon')", lambda t: t.sum(["lat", "lon"])),
        ("", "nanmin(x, axis='lat', keepdims=True)", lambda t: t.coarsen(lat=3).min()),
        ("", "nanmax(x)", lambda t: t.max()),
    ],
)
def test_results_are_those_of_xarray(host, item, formula, expected):
    name = write_netcdf(host, "in.nc")
    host.text("eval", formula, f"x={name}:/t{item}", "-o", "out.nc")
    got = load(host, "out.nc")
    xr.testing.assert_equal(got, expected(load(host, name, "t")))
    assert set(got.attrs) <= {"history", "units", "long_name", "cell_methods", "other_coordinates"}
    if "lat" in got.coords:
        assert ("actual_range" in got.lat.attrs) == (not item and "keepdims" not in formula)


def test_convert_keeps_stored_values_with_their_packing(each):
    name = write_netcdf(each, "in.nc")
    for output in ("out.nc", "out.h5"):
        each.text("convert", name, "-o", f"{output}:/t", "--chunks", "4x1x1")
        with each.hdf5(output, "r") as file:
            assert_same_bits(file["t"][()], STORED)
        got = load(each, output, "t")
        del got.attrs["history"]
        xr.testing.assert_identical(got, load(each, name, "t"))


@pytest.mark.parametrize(
    ("item", "options", "lost"),
    [
        ("[1:]", [], {"actual_range"}),
        ("", ["--dtype", "float64"], {"actual_range", "packing"}),
        (",missing=3", [], {"actual_range", "packing"}),
        (",decode=no", ["--dtype", "int32"], {"actual_range", "packing", "units"}),
    ],
)
def test_convert_drops_what_it_makes_untrue(host, item, options, lost):
    name = write_netcdf(host, "in.nc")
    host.text("convert", f"{name}:/t{item}", *options, "-o", "out.nc")
    packing = {"scale_factor", "add_offset", "_FillValue", "valid_range"}
    with netCDF4.Dataset(host.folder / name) as old, netCDF4.Dataset(host.folder / "out.nc") as new:
        kept = set(old["t"].ncattrs()) - lost - (packing if "packing" in lost else set())
        if new["data"].dtype.kind == "f":
            assert np.isnan(new["data"]._FillValue)
            kept.add("_FillValue")
        assert set(new["data"].ncattrs()) == kept | {"history", "gpuproc_job"}
    seen = host.array("convert", f"{name}:/t{item}", *options)
    np.testing.assert_array_equal(load(host, "out.nc"), seen)


def test_netcdf_output_works_in_ncdump_and_nco(host):
    for day in (0, 4):
        name = write_netcdf(host, f"in{day}.nc", range(day, day + 4))
        host.text("multiply", name, 2, "-o", f"out{day}.nc:/t", "--fill-value", -999)
    header = other_tool(host, "ncdump", "-h", "out0.nc")
    assert "double t(time, lat, lon)" in header and "time = UNLIMITED ; // (4 currently)" in header
    other_tool(host, "ncrcat", "out0.nc", "out4.nc", "both.nc")
    assert load(host, "both.nc", "t", decode_times=False).time.values.tolist() == list(range(8))
    other_tool(host, "ncatted", "-a", "units,t,c,c,K", "out0.nc")
    other_tool(host, "ncap2", "-A", "-s", "u=t+lat", "out0.nc", "out0.nc")
    t, u = load(host, "out0.nc", "t"), load(host, "out0.nc", "u")
    xr.testing.assert_equal(u, t + t.lat)


@pytest.mark.parametrize("shape", [(), (0,), (2, 0), (3, 3)])
def test_every_type_and_shape_opens_as_netcdf(host, shape):
    for dtype in TYPES:
        values = np.ones(shape, dtype)
        host.text("convert", host.store(values), "-o", f"out.nc:/a/b/{dtype}")
    for dtype in TYPES:
        got = load(host, "out.nc", dtype, group="a/b")
        assert_same_bits(got.values, np.ones(shape, "f4" if dtype == "float16" else dtype))
        assert got.dims == ("dim_0", "dim_1")[: len(shape)]
    assert "float16" in host.error(64, "convert", "in1.npy", "--dtype", "f2", "-o", "half.nc")
    with netCDF4.Dataset(host.folder / "out.nc", "a") as file:
        file["a/b"].createVariable("more", "i4")


def test_a_stream_of_unknown_length_becomes_a_record_variable(host):
    values = np.arange(12, dtype="f4").reshape(4, 3)
    arguments = ["convert", "-:dtype=f4,shape=-1x3", "--format", "netcdf", "-o", "out"]
    host.text(*arguments, stdin=values.tobytes())
    with netCDF4.Dataset(host.folder / "out") as file:
        assert file.dimensions["dim_0"].isunlimited()
        np.testing.assert_array_equal(file["data"][:], values)


def test_crossed_dimensions_are_refused(host):
    a = write_netcdf(host, "a1.nc")
    b = write_netcdf(host, "a2.nc", order=("time", "lon", "lat"))
    for arguments in (["multiply", a, b], ["dot", a, b], ["compare", a, b], ["print", "a?.nc"]):
        message = host.error(65, *arguments)
        assert "(time, lat, lon)" in message and "(time, lon, lat)" in message
    assert "[:, None]" in host.error(65, "multiply", a, f"{a}:/lat")
    assert "crosswise" in host.error(65, "gemm", f"{a}[0]", f"{a}[1]", f"{b}[0]")
    formula = "x - mean(x, axis='lon')"
    assert "keepdims" in host.run("eval", formula, f"x={a}[0]", status=65)[1]
    t = load(host, a, "t")
    host.text("multiply", a, f"{a}:/lat[:, None]", "-o", "weighted.nc")
    xr.testing.assert_equal(load(host, "weighted.nc"), t * t.lat)


@pytest.mark.parametrize(
    ("axis", "status", "words"),
    [
        ('"depth"', 65, "(time, lat, lon)"),
        ("('time', 0)", 65, "twice"),
        ("time", 64, 'axis="time"'),
        ("'time", 64, "quote"),
        ("''", 64, "name"),
    ],
)
def test_bad_axis_names_are_explained(host, axis, status, words):
    name = write_netcdf(host, "in.nc")
    assert words in host.run("eval", f"sum(x, axis={axis})", f"x={name}", status=status)[1]


def test_coordinates_are_dropped_where_operands_disagree(host):
    name = write_netcdf(host, "in.nc")
    for output in ("out.nc", "out.h5"):
        host.text("eval", "a - b", f"a={name}[1:, 1:]", f"b={name}[:-1, :-1]", "-o", output)
    got = load(host, "out.nc")
    assert (got.dims, set(got.coords)) == (DIMENSIONS, {"time", "lon"})
    with host.hdf5("out.h5", "r") as file:
        assert scales(file["data"]) == [["/time"], [], ["/lon"]]
        assert file["data"].dims[1].label == "lat"
    for output in ("out.nc", "out.h5"):
        assert host.array("eval", "sum(x, axis='lat')", f"x={output}").shape == (3, 3)


@pytest.mark.parametrize("rows", ["::", "1:8:3", "7:0:-2", "::-5", "4:5", "0:0"])
def test_a_pattern_joins_coordinates(host, rows):
    for number, days in enumerate([range(3), range(3, 4), range(4, 8), range(8, 10)]):
        write_netcdf(host, f"d{number}.nc", days, scale=1.0 + number)
    host.text("convert", f"d?.nc[{rows}]", "-o", "out.nc")
    whole = xr.concat([load(host, f"d{n}.nc", "t", decode_times=False) for n in range(4)], "time")
    got = load(host, "out.nc", decode_times=False)
    xr.testing.assert_equal(got, whole[slice(*(int(n) if n else None for n in rows.split(":")))])
    assert set(got.attrs) == {"units", "long_name", "history"}


def test_a_pattern_drops_coordinates_that_its_files_disagree_on(host):
    write_netcdf(host, "d1.nc")
    write_netcdf(host, "d2.nc", lat=(10, 20, 31), epoch="days since 2020-01-05")
    _, warnings = host.run("convert", "d?.nc", "-o", "out.nc")
    assert "its lat has other" in warnings
    got = load(host, "out.nc")
    assert (got.dims, set(got.coords)) == (DIMENSIONS, {"time", "lon"})
    assert "2020-01-05" in host.error(65, "print", "d?.nc:/time")
    assert json.loads(host.text("info", "d?.nc", "--json"))[0]["dimensions"] == list(DIMENSIONS)


@pytest.mark.parametrize("model", ["NETCDF4", "NETCDF4_CLASSIC"])
def test_variables_are_added_to_and_replaced_in_a_netcdf_file(host, model):
    name = write_netcdf(host, "f.nc", format=model)
    t = load(host, name, "t")
    host.text("multiply", "f.nc:/t", 2, "-o", "f.nc:/twice")
    host.text("convert", "f.nc:/t[:, 1:]", "-o", "f.nc:/north")
    host.text("convert", "f.nc:/t[..., 1:]", "-o", "f.nc:/east")
    xr.testing.assert_equal(load(host, name, "twice"), t * 2)
    xr.testing.assert_equal(load(host, name, "north"), t[:, 1:].rename(lat="lat_2"))
    host.text("convert", "f.nc:/t[0]", "-o", "f.nc:/north", "--force")
    host.text("eval", "x - 180", "x=f.nc:/lon", "-o", "f.nc:/lon", "--force")
    assert "shape" in host.error(73, "convert", "f.nc:/lon[1:]", "-o", "f.nc:/lon", "--force")
    with netCDF4.Dataset(host.folder / name, "a") as file:
        assert set(file.dimensions) == {*DIMENSIONS, "lon_2"}
        assert file["east"].dimensions == ("time", "lat", "lon_2")
        assert file["north"].dimensions == ("lat", "lon")
    xr.testing.assert_equal(load(host, name, "t"), t.assign_coords(lon=t.lon - 180))
    with host.hdf5(name, "r") as file:
        users = [file[user].name for user, _ in file["time"].attrs["REFERENCE_LIST"]]
        assert sorted(users) == ["/east", "/t", "/twice"]


def test_recompressing_in_place_leaves_the_coordinates_alone(host):
    with host.hdf5("f.h5") as file:
        file["x"], file["lev"], file["hpa"], file["ps"] = [1, 2], [0.5, 0.9], [500, 900], 1000
        file["lev"].attrs["formula_terms"] = "sigma: lev ps: ps"
        file["x"].attrs.update(coordinates="lev ps", cell_measures="area: absent")
        for scale in ("lev", "hpa"):
            file["x"].dims[0].attach_scale(file[scale])
    host.text("convert", "f.h5:/x", "--compress", "gzip", "-o", "f.h5:/x", "--force")
    with host.hdf5("f.h5", "r") as file:
        assert scales(file["x"]) == [["/lev", "/hpa"]] and "formula_terms" in file["lev"].attrs
        assert "coordinates" in file["x"].attrs and "cell_measures" not in file["x"].attrs
    host.text("convert", "f.h5:/x[::-1]", "-o", "f.h5:/x", "--force")
    with host.hdf5("f.h5", "r") as file:
        assert set(file) == {"x", "lev", "ps"} and list(file["lev"]) == [0.9, 0.5]


def test_an_axis_that_stays_in_place_keeps_scales_of_every_kind(host):
    with host.hdf5("f.h5") as file:
        file["v"], file["axes/x"], file["edges"] = np.ones((2, 3)), [1, 2], [0, 1, 2, 3]
        for axis, scale in zip(file["v"].dims, ("axes/x", "edges"), strict=True):
            axis.attach_scale(file[scale])
        file["v"].dims[0].label = "energy"
    host.text("multiply", "f.h5:v", 2, "-o", "f.h5:/v", "--force")
    with host.hdf5("f.h5", "r") as file:
        assert scales(file["v"]) == [["/axes/x"], ["/edges"]]
        assert file["v"].dims[0].label == "energy"
    host.text("convert", "f.h5:v[:, 1:]", "-o", "f.h5:/v", "--force")
    assert list(host.load("f.h5:edges")) == [0, 1, 2, 3]


def test_replacing_a_netcdf_variable_spares_the_odd_ones(host):
    with netCDF4.Dataset(host.folder / "f.nc", "w") as file:
        for name, length in [("z", 2), ("x", 3), ("y", 2), ("t", None)]:
            file.createDimension(name, length)
        for name, dimensions in [("z", "zx"), ("v", "zx"), ("y", "z"), ("w", "y")]:
            file.createVariable(name, "f8", tuple(dimensions))[:] = 4
        file.createVariable("t", "f8", "t")[:] = range(5)
        file.createVariable("short", "f8", "t")[:3] = 1
    host.text("eval", "sum(v, axis=1)", "v=f.nc:v", "-o", "f.nc:v", "--force")
    for name in ("y", "short"):
        host.text("multiply", f"f.nc:{name}", 2, "-o", f"f.nc:{name}", "--force")
    with netCDF4.Dataset(host.folder / "f.nc") as file:
        assert (file["z"].dimensions, file["y"].dimensions) == (("z", "x"), ("z",))
        assert [list(file[name][:]) for name in "vyt"] == [[12, 12], [8, 8], list(range(5))]


def test_a_pattern_is_checked_against_the_first_file_that_says_anything(host):
    for number, units in enumerate([None, "K", "degC"]):
        with host.hdf5(f"d{number}.h5") as file:
            file.create_dataset("x", data=[1]).attrs.update({"units": units} if units else {})
    assert "degC" in host.error(65, "print", "d?.h5")


def test_files_that_would_be_spoilt_are_not_added_to(host):
    with netCDF4.Dataset(host.folder / "old.nc", "w", format="NETCDF3_CLASSIC") as file:
        file.createVariable("kept", "i4")
    assert "nccopy" in host.error(73, "convert", 1, "-o", "old.nc:x", "--force")
    with host.hdf5("w.mat") as file:
        file.create_dataset("a", data=np.eye(2)).attrs["MATLAB_class"] = "double"
    assert "MATLAB" in host.error(73, "convert", 1, "-o", "w.mat:a", "--format", "hdf5", "-f")


def test_a_dimension_without_values_is_not_read_as_zeros(host):
    with netCDF4.Dataset(host.folder / "in.nc", "w") as file:
        file.createDimension("n", 2)
        file.createDimension("m", 1)
        file.createVariable("m", "i4", ("n", "m"))[:] = [[4], [5]]
    assert "dimension" in host.error(65, "print", "in.nc:n")
    assert host.text("print", "in.nc:m") == "4\n5\n"


def test_a_new_dimension_never_hides_one_of_an_outer_group(host):
    name = write_netcdf(host, "f.nc")
    host.text("convert", "f.nc:/t", "-o", "f.nc:/g/whole")
    host.text("convert", "f.nc:/t[:, 1:]", "-o", "f.nc:/g/part")
    with netCDF4.Dataset(host.folder / name) as file:
        assert list(file["g"].dimensions) == ["lat_2"]
        assert (file["g/whole"].shape, file["g/part"].shape) == ((4, 3, 3), (4, 2, 3))


def test_replacing_spares_what_another_link_still_uses(host):
    host.text("convert", write_netcdf(host, "in.nc"), "-o", "out.h5:/a")
    with host.hdf5("out.h5", "a") as file:
        file["b"] = file["a"]
    host.text("convert", 1, "-o", "out.h5:/a", "--force")
    with host.hdf5("out.h5", "r") as file:
        assert scales(file["b"]) == [["/time"], ["/lat"], ["/lon"]]
    host.text("convert", 1, "-o", "out.h5:/b", "--force")
    with host.hdf5("out.h5", "r") as file:
        assert set(file) == {"a", "b"}


def test_gemm_keeps_the_outer_dimensions(host):
    name = write_netcdf(host, "in.nc")
    host.text("gemm", f"{name}[1:]", f"{name}[1:]", "--trans-a", "-o", "out.nc")
    got = load(host, "out.nc")
    assert got.dims == ("time", "lon", "lon_2") and list(got.lon_2) == [0, 120, 240]
    host.text("gemm", name, f"{name}:/lon", "-o", "vector.nc")
    assert load(host, "vector.nc").dims == ("time", "lat")


def test_long_and_textual_coordinates_and_labels(host):
    count = 300_000
    with host.hdf5("in.h5") as file:
        file["x"] = np.zeros((2, count), "u1")
        file["name"] = np.array(["Ås", "b"], h5py.string_dtype())
        file.create_dataset("ns", data=2**62 + np.arange(count), compression="lzf")
        for axis, scale in zip(file["x"].dims, ("name", "ns"), strict=True):
            axis.attach_scale(file[scale])
        file["x"].dims[1].label = "t/s"
    host.text("multiply", "in.h5[::-1, ::-1]", "in.h5:/x[::-1, ::-1]", "-o", "out.h5")
    with host.hdf5("out.h5", "r") as file:
        names, times = file["data"].dims
        assert list(names[0].asstr()) == ["b", "Ås"] and times.label == "t/s"
        assert_same_bits(times[0][()], 2**62 + np.arange(count)[::-1])


def test_odd_attributes_are_copied_or_left_out(host):
    plain = {"matrix": np.eye(2), "flag": True, "half": np.float16(1.5), "words": ["a", "bc"]}
    plain |= {"long": np.arange(20000), "empty": "", "bytes": np.bytes_("abc")}
    with host.hdf5("in.h5") as file:
        x = file.create_dataset("x", data=np.ones((2, 3)), track_order=True)
        file["named"] = np.dtype([("a", "i4"), ("b", "f8")])
        x.attrs.update(plain, link=x.ref, nothing=h5py.Empty("f4"), MATLAB_class="double")
        x.attrs.create("record", (1, 2.5), dtype=file["named"])
    for output in ("out.h5", "out.nc"):
        host.text("convert", "in.h5", "-o", output)
    with host.hdf5("out.h5", "r") as file:
        got = file["data"].attrs
        assert set(got) == {*plain, "nothing", "record", "history", "gpuproc_job"}
        assert tuple(got["record"]) == (1, 2.5) and file["data"].shape == (3, 2)
        for name, value in plain.items():
            np.testing.assert_array_equal(got[name], value)
    got = load(host, "out.nc").attrs
    assert (list(got["matrix"]), got["flag"], got["half"]) == ([1, 0, 0, 1], 1, 1.5)
    assert (got["words"], got["empty"], got["bytes"]) == (["a", "bc"], "", "abc")


def test_history_is_a_command_that_a_shell_reads_back(host):
    name = host.write(os.fsdecode(b"it's $x\n\xff\\.npy"), npy_bytes(np.ones(2)))
    first = ["convert", name, "-o", "a.h5", "--attr", "note=it's é"]
    second = ["convert", "a.h5", "-o", "b.nc"]
    host.text(*first)
    host.text(*second)
    lines = load(host, "b.nc").history.split("\n")
    for line, arguments in zip(lines, [second, first], strict=True):
        stamp, command = line.split("Z: ", 1)
        assert abs(np.datetime64(stamp) - np.datetime64("now")) < np.timedelta64(1, "h")
        words = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {command}"])
        assert os.fsdecode(words).split("\0")[:-1] == ["gpuproc", *arguments]


def test_packing_given_by_hand_is_stored_as_numbers(host):
    name = host.store(np.int16([1, -9, 3]))
    packing = ["--attr", "scale_factor=0.5", "--attr", "_FillValue=-9", "--attr", "units=1"]
    host.text("convert", name, *packing, "-o", "out.nc")
    got = load(host, "out.nc")
    np.testing.assert_array_equal(got, [0.5, np.nan, 1.5])
    assert got.units == "1"
    assert "int16" in host.error(64, "convert", name, "--attr", "_FillValue=1e9", "-o", "x.nc")
    host.error(64, "convert", name, "--attr", "DIMENSION_LIST=x", "-o", "x.nc")


@pytest.mark.parametrize(
    ("dtype", "refused", "taken"),
    [
        ("float16", "1e20 -65520", "-65504 65519 2049 2047.9 1e-7 6.1e-5 inf nan"),
        ("float32", "1e39 -3.4028236e38", "3.4028235e38 -3.4028235e38 16777217 1e-45 inf nan"),
    ],
)
def test_a_fill_value_must_fit_and_is_rounded_as_the_data_is(host, dtype, refused, taken):
    convert = ["convert", host.store([1, 2]), "--dtype", dtype, "-f", "-o", "out.h5", "--attr"]
    for value in refused.split():
        assert dtype in host.error(64, *convert, f"_FillValue={value}")
    for value in taken.split():
        host.text(*convert, f"_FillValue={value}")
        with host.hdf5("out.h5", "r") as file:
            np.testing.assert_equal(file["data"].attrs["_FillValue"], np.dtype(dtype).type(value))


@pytest.mark.parametrize("writer", ["netCDF4", "gpuproc"])
def test_a_netcdf_file_stays_one_under_any_name(host, writer):
    """netCDF cannot open a file in which only some of a variable's axes have scales."""
    write_netcdf(host, "in.nc")
    host.run("convert", "in.nc:/t", "-o", "own.nc:/t")
    shutil.copy(host.folder / ("in.nc" if writer == "netCDF4" else "own.nc"), host.folder / "t.h5")
    host.run("convert", "in.nc:/t[..., None]", "-o", "t.h5:/f")
    with netCDF4.Dataset(host.folder / "t.h5") as file:
        assert file["f"].dimensions == (*DIMENSIONS, "dim_3")
        np.testing.assert_array_equal(file["f"][..., 0], file["t"][:])
