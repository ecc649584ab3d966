"""Classic netCDF, against netCDF's own library and against the same data in netCDF-4."""

import json
import struct

import netCDF4
import numpy as np
import pytest
from containers import CLASSIC, classic, patched
from harness import assert_same_bits, random_values
from netcdf_files import other_tool

OLD_TYPES = ["i1", "i2", "i4", "f4", "f8"]


@pytest.mark.parametrize(("version", "records"), [(5, True), (1, False), (2, True), (1, True)])
@pytest.mark.sweep(1)
def test_every_type(host, version, records):
    """The odd sizes need padding, and leave the doubles unaligned."""
    rng = np.random.default_rng(version)
    types = OLD_TYPES + (["u1", "u2", "u4", "i8", "u8"] if version == 5 else [])
    arrays = {dtype: random_values(rng, dtype, (7, 3)) for dtype in types}
    arrays["scalar"] = np.array(2.5)
    host.write("x.nc", classic(arrays, version, records))
    for name, array in arrays.items():
        assert_same_bits(host.array("convert", f"x.nc:/{name},decode=no", "--chunk", 40), array)


@pytest.mark.parametrize("shape", [(20000,), (300, 101), (9, 40, 70)])
@pytest.mark.sweep(device=1)
def test_records_of_any_length(each, shape):
    rng = np.random.default_rng(0)
    arrays = {name: rng.normal(size=shape).astype(name) for name in ("f4", "f8")}
    each.write("x.nc", classic(arrays, 2))
    for name, array in arrays.items():
        assert_same_bits(each.array("convert", f"x.nc:/{name}", "--chunk", "70K"), array)
    assert_same_bits(each.array("convert", "x.nc:/f4[1::3]"), arrays["f4"][1::3])


@pytest.mark.parametrize("version", [1, 5])
@pytest.mark.parametrize("names", ["a", "ab"], ids=["lone and unpadded", "interleaved"])
def test_records_with_and_without_a_count(host, version, names):
    arrays = {name: np.arange(15, dtype="i2").reshape(5, 3) + ord(name) for name in names}
    content = classic(arrays, version)
    size = 8 if version == 5 else 4
    streamed = content[:4] + b"\xff" * size + content[4 + size :]
    for file in (content, streamed):
        assert_same_bits(host.array("convert", host.write("x.nc", file) + ":a"), arrays["a"])
    assert "truncated" in host.error(65, "print", host.write("x.nc", streamed[:-4]) + ":a")


def test_no_records_yet(host):
    host.write("x.nc", classic({"a": np.zeros((0, 3)), "b": np.zeros(0)}))
    assert host.array("convert", "x.nc:/a").shape == (0, 3)


def write_weather(host, name, model, first_day=0, lat=(-30, 0, 30)):
    with netCDF4.Dataset(host.folder / name, "w", format=model) as file:
        file.set_auto_maskandscale(False)
        for dimension, points, units in [
            ("time", first_day + np.arange(4), "days since 2001-01-01"),
            ("lat", lat, "degrees_north"),
            ("lon", (0, 180), "degrees_east"),
        ]:
            file.createDimension(dimension, None if dimension == "time" else len(points))
            file.createVariable(dimension, "f8", dimension).units = units
            file[dimension][:] = points
        file.createVariable("crs", "S1")
        axes = tuple(file.dimensions)
        file.createVariable("t", "i2", axes, fill_value=-99)[:] = np.arange(-99, -75).reshape(
            4, 3, 2
        )
        file["t"].setncatts({"scale_factor": np.float32(0.5), "add_offset": np.float32(300)})
        file["t"].setncatts({"units": "K", "note": "größer", "none": "", "range": [1.5, 2]})
        file.createVariable("unwritten", "f4", axes)[:2] = 7
        file.createVariable("packed", "i2", axes)[:2] = 7
        file["packed"].scale_factor = 0.25
        file.createVariable("unsigned", "i1", axes)[:] = -3
        file["unsigned"]._Unsigned = "true"


@pytest.mark.parametrize("name", ["t", "unwritten", "packed", "unsigned"])
@pytest.mark.sweep(2)
def test_a_copy_is_that_of_netcdf4(host, name):
    described = []
    for folder, model in ("old", CLASSIC[1]), ("new", "NETCDF4"):
        write_weather(host, f"{folder}.nc", model)
        host.text("convert", f"{folder}.nc:/{name}[1:]", "-o", f"{folder}-copy.nc:/{name}")
        copy = json.loads(host.text("info", f"{folder}-copy.nc", "--json"))
        for variable in copy:
            variable["attributes"].pop("history", None)
        described.append([(v["name"], v["dtype"], v["dimensions"], v["attributes"]) for v in copy])
    assert described[0] == described[1]
    with netCDF4.Dataset(host.folder / "old.nc") as old:
        want = old[name][:].astype(float).filled(np.nan)
    np.testing.assert_array_equal(host.array("eval", "x", f"x=old.nc:/{name}"), want)
    with netCDF4.Dataset(host.folder / "old-copy.nc") as copy:
        assert copy.dimensions["time"].isunlimited()
        np.testing.assert_array_equal(copy[name][:].astype(float).filled(np.nan), want[1:])


def test_cdo_and_xarray_take_a_copy(host):
    import xarray

    write_weather(host, "old.nc", CLASSIC[1])
    host.text("convert", "old.nc:/t", "-o", "new.nc:/t")
    old, new = (xarray.load_dataset(host.folder / name)["t"] for name in ("old.nc", "new.nc"))
    del new.attrs["history"], new.attrs["gpuproc_job"]
    xarray.testing.assert_identical(new, old)
    rows = other_tool(host, "cdo", "-s", "outputtab,date,lat,value", "new.nc")
    assert rows.splitlines()[7].split() == ["2001-01-02", "-30", "253.5"]


def test_dimensions_and_coordinates(host):
    write_weather(host, "day1.nc", CLASSIC[2])
    write_weather(host, "day2.nc", "NETCDF4", first_day=4)
    host.text("eval", "nanmean(t, axis=('lat', 'lon'))", "t=day?.nc:/t", "-o", "mean.nc:/t")
    with netCDF4.Dataset(host.folder / "mean.nc") as file:
        assert file["time"][:].tolist() == list(range(8))
        assert file["t"][1] == 300 + 0.5 * np.mean(range(-93, -87))
    write_weather(host, "mirrored.nc", CLASSIC[5], lat=(30, 0, -30))
    assert "lat" in host.error(65, "multiply", "day1.nc:/t", "mirrored.nc:/t")
    assert "holds char values" in host.error(65, "print", "day1.nc:/crs")


def words(*numbers):
    return struct.pack(f">{len(numbers)}I", *numbers)


def test_offsets_beyond_4_gib(host):
    """netCDF would write all the bytes, so a small file of its own is stretched over a hole."""
    small, large = 20, 2**32 + 20
    content = classic({"large": np.ones(small, "u1"), "after": np.array(-5)}, 5, records=False)
    header = content[: -small - 8]
    for old in small, len(header) + small:
        header = header.replace(struct.pack(">q", old), struct.pack(">q", old + large - small))
    with open(host.folder / "x.nc", "wb") as file:
        file.write(header)
        file.seek(len(header) + large - 1)
        file.write(b"\x09" + content[-8:])
    assert host.text("print", "x.nc:/large[-1]") + host.text("print", "x.nc:/after") == "9\n-5\n"


LIES = {
    "a shorter dimension": (b"a0\0\0" + words(6), b"a0\0\0" + words(5), "its shape takes 20"),
    "a huge dimension": (b"a0\0\0" + words(6), b"a0\0\0" + words(2**31 - 1), "out of place"),
    "two unlimited": (b"a0\0\0" + words(6), b"a0\0\0" + words(0), "two dimensions are unlimited"),
    "many dimensions": (words(10, 3), words(10, 2**31), "the limit is 65536"),
    "many variables": (words(11, 2), words(11, 2**31), "the limit is 65536"),
    "a long name": (words(4) + b"time", words(2**30) + b"time", "bytes in a name"),
    "a high rank": (b"a\0\0\0" + words(1), b"a\0\0\0" + words(33), "the limit is 32"),
    "no such dimension": (b"a\0\0\0" + words(1, 1), b"a\0\0\0" + words(1, 3), "not there"),
    "an unknown type": (words(4, 24), words(12, 24), "unknown type 12"),
    "a name twice": (b"b\0\0\0", b"a\0\0\0", "two arrays named /a"),
    "a wrong tag": (words(11, 2), words(12, 2), "wrong tag"),
}


@pytest.mark.parametrize("lie", LIES)
@pytest.mark.sweep(5)
def test_a_header_that_lies(host, lie):
    old, new, message = LIES[lie]
    content = classic({"a": np.ones(6, "i4"), "b": np.ones(2)}, records=False)
    assert message in host.error(65, "stats", host.write("x.nc", patched(content, old, new)) + ":a")


def test_counts_that_the_file_cannot_hold(host):
    content = classic({"a": np.ones(6, "i4")}, 5)
    host.write("x.nc", content[:4] + words(2**30, 0) + content[12:])
    assert "truncated" in host.error(65, "stats", "x.nc")
    attribute = words(1) + b"a\0\0\0" + words(6, 2**24)
    with open(host.folder / "x.nc", "wb") as file:
        file.write(b"CDF\1" + words(0, 0, 0, 12, 1) + attribute)
        file.truncate(2**28)
    assert "limit of 16 MiB" in host.error(65, "info", "x.nc")


def test_coordinates_may_be_unsigned(host):
    for name, band in ("a.nc", np.uint8([100, 150, 200])), ("b.nc", np.uint16([300, 40000, 50000])):
        with netCDF4.Dataset(host.folder / name, "w", format=CLASSIC[1]) as file:
            file.createDimension("band", 3)
            for coordinate in "band", "height":
                stored = band.view(f"i{band.itemsize}")
                file.createVariable(coordinate, stored.dtype, "band")[:] = stored
                file[coordinate]._Unsigned = "true"
            file["height"].scale_factor = 0.5
            file.createVariable("v", "f4", "band")[:] = [1, 2, 3]
            file["v"].coordinates = "height"
        for coordinate, want in ("band", band), ("height", band / 2):
            assert_same_bits(host.array("eval", f"coord(x, '{coordinate}')", f"x={name}:v"), want)
    assert host.array("convert", "a.nc:v[band=120..255]").tolist() == [2, 3]
    host.text("convert", "?.nc:v", "-o", "joined.nc:v")
    with netCDF4.Dataset(host.folder / "joined.nc") as joined:
        assert joined["band"][:].tolist() == [100, 150, 200, 300, 40000, 50000]
