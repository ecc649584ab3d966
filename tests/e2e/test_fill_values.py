"""Missing values in netCDF inputs and outputs, as netCDF4 and CDO see them."""

import json

import netCDF4
import numpy as np
import pytest
from harness import INTEGERS, assert_same_bits
from netcdf_files import other_tool, read, stored, variables, write

NAN = np.nan
X = [0, 1, 2]
PACKED = {"scale_factor": 0.5}


def masked_by_netcdf(tool, name):
    return np.array(read(tool, name), float)


@pytest.mark.parametrize(
    ("dtype", "fill", "attributes"),
    [("f4", None, {}), ("f8", -9, {}), ("i2", -9, PACKED), ("i2", None, PACKED), ("u2", None, {})]
    + [(">i4", None, {}), ("i8", None, {"missing_value": 2})],
)
@pytest.mark.filterwarnings("ignore:endian")
def test_a_variable_is_as_long_as_its_unlimited_dimension(host, dtype, fill, attributes):
    values = np.arange(6).reshape(2, 3)
    name = write(host, "in.nc", values, dtype, fill=fill, attributes=attributes, time=range(5), x=X)
    want = masked_by_netcdf(host, "in.nc")
    assert want.shape == (5, 3) and np.isnan(want[2:]).all()
    np.testing.assert_array_equal(host.array("convert", name, "--chunk", 8), want)
    np.testing.assert_array_equal(host.array("convert", f"{name}[::-3, 1:]"), want[::-3, 1:])
    np.testing.assert_array_equal(host.array("convert", "i?.nc:/v"), want)
    assert host.array("convert", f"{name},decode=no").tolist() == stored(host, "in.nc").tolist()
    assert json.loads(host.text("info", name, "--json"))[0]["shape"] == [5, 3]
    for output in ("out.nc", "out.h5"):
        host.text("convert", name, "-o", f"{output}:/v")
        np.testing.assert_array_equal(host.array("convert", output), want)
    np.testing.assert_array_equal(masked_by_netcdf(host, "out.nc"), want)
    assert read(host, "out.nc", "time") == list(range(5))


def test_the_longest_variable_in_any_group_decides(host):
    with netCDF4.Dataset(host.folder / "in.nc", "w") as file:
        for dimension in ("n", "other"):
            file.createDimension(dimension, None)
        file.createVariable("v", "f4", ("other", "n"))[:2, :1] = [[1], [2]]
        file.createGroup("g").createVariable("longest", "i4", "n")[:3] = 7
        file.createVariable("n", "f4", "n")[:2] = [5, 6]
    assert host.text("print", "in.nc:/v") == "1 nan nan\n2 nan nan\n"
    assert host.text("print", "in.nc:/n") == "5\n6\nnan\n"
    assert "no coordinates for n" in host.warning("convert", "in.nc:/v", "-o", "out.nc")


@pytest.mark.parametrize(
    ("dtype", "attributes"),
    [("f4", {}), ("f8", {}), ("f4", {"missing_value": 2}), ("i2", PACKED), ("u2", PACKED)]
    + [("i4", {"add_offset": 1.5, "missing_value": 2})],
)
def test_the_default_fill_value_is_missing_and_stays_so(host, dtype, attributes):
    name = write(host, "in.nc", [1, 2], dtype, attributes=attributes, x=X)
    want = masked_by_netcdf(host, "in.nc")
    assert np.isnan(want[2])
    np.testing.assert_array_equal(host.array("convert", name), want)
    parts = host.shards(2, "convert", name)
    for job in (["convert", name], ["merge", *parts], ["merge", *parts, "--virtual"]):
        for output in ("out.nc", "out.h5"):
            host.text(*job, "-o", f"{output}:/v", "-f")
            np.testing.assert_array_equal(host.array("convert", output), want)
        np.testing.assert_array_equal(masked_by_netcdf(host, "out.nc"), want)


def test_where_the_default_fill_value_is_a_real_one(host):
    default = np.float32(netCDF4.default_fillvals["f4"])
    assert host.text("print", write(host, "a.nc", [65535], "u2", x=[0])) == "65535\n"
    assert host.array("convert", write(host, "b.nc", [default], fill=0, x=[0])) == default
    assert host.array("convert", host.store([default], "h5")) == default
    name = write(host, "c.nc", [255], "u1", attributes=PACKED, x=[0])
    assert host.text("print", name) == "127.5\n"
    name = write(host, "d.nc", [-32767], "i2", attributes=PACKED | {"_Unsigned": "true"}, x=[0])
    assert host.text("print", name) == "16384.5\n"


def test_cdo_leaves_out_what_was_missing(host):
    rng = np.random.default_rng(5)
    kelvin = np.where(rng.random((3, 6, 8)) < 0.3, 1e20, rng.normal(280, 9, (3, 6, 8)))
    grid = {"time": range(3), "lat": np.linspace(-75, 75, 6), "lon": np.arange(0.0, 360, 45)}
    name = write(host, "in.nc", kelvin, fill=1e20, **grid)
    parts = host.shards(2, "eval", "t - 273.15", f"t={name}")
    host.text("eval", "t - 273.15", f"t={name}", "-o", "nan.nc")
    host.text("eval", "t - 273.15", f"t={name}", "-o", "number.nc", "--fill-value", "-999")
    host.text("eval", "t - 273.15", f"t={name}", "-o", "attr.nc", "--attr", "_FillValue=-999")
    by_hand = ["where(isnan(t), -999, t - 273.15)", f"t={name}", "--attr", "missing_value=-999"]
    host.text("eval", *by_hand, "-o", "hand.nc")
    host.text("merge", *parts, "-o", "merged.nc")
    for figure in ("-fldmean", "-fldmin", "-fldmax"):
        cdo = ["cdo", "-s", "outputf,%.9g", figure]
        want = np.array(other_tool(host, *cdo, "-subc,273.15", "in.nc").split(), float)
        for output in ("nan.nc", "number.nc", "attr.nc", "hand.nc", "merged.nc"):
            got = np.array(other_tool(host, *cdo, output).split(), float)
            np.testing.assert_allclose(got, want, atol=1e-4)


def test_a_fill_value_in_every_type(each):
    name = each.store(np.float32([1.5, NAN, 100]))
    for dtype in [*INTEGERS, "float32", "float64"] if each.device == "host" else ["int32"]:
        fill = np.iinfo(dtype).max if dtype in INTEGERS else 1e20
        each.text("convert", name, "--dtype", dtype, "--fill-value", fill, "-o", "out.nc:/v", "-f")
        first = 2 if dtype in INTEGERS else 1.5
        assert_same_bits(stored(each, "out.nc"), np.array([first, fill, 100], dtype))
        assert read(each, "out.nc") == [first, None, 100]
    message = each.error(65, "convert", name, "--dtype=int32", "--fill-value=100", "-o", "x.h5")
    assert "[2] equals --fill-value" in message


def test_an_integer_that_equals_the_fill_value_is_not_masked(each):
    job = ["convert", each.store(np.int16([0, 1, -999])), "-o", "out.nc:/v"]
    assert "[2] equals --fill-value" in each.error(65, *job, "--fill-value=-999")
    each.text(*job, "--fill-value=-5")
    assert read(each, "out.nc") == [0, 1, -999]


def test_only_an_integers_own_mark_may_equal_the_fill_value(host):
    x = host.store([[2, 1], [0, 3]])
    for job in (["eval", "argmax(x, axis=1)", f"x={x}"], ["gemm", x, x], ["convert", 0]):
        assert "equals --fill-value" in host.error(65, *job, "--fill-value=0", "-o", "out.nc")
        host.text(*job, "--fill-value=0")
    name = write(host, "in.nc", [1, -9, 3], "i2", fill=-9, x=X)
    for job in ([name], [f"{name},decode=no"], [name, "--dtype=int32"]):
        host.text("convert", *job, "--fill-value=-9", "-o", "out.nc:/v", "-f")
        assert read(host, "out.nc") == [1, None, 3]


def marks(tool, name):
    with netCDF4.Dataset(tool.folder / name) as file:
        return {key: str(value) for key, value in vars(file["v"]).items() if "alue" in key}


@pytest.mark.sweep(3)
@pytest.mark.parametrize("attribute", ["_FillValue", "missing_value"])
@pytest.mark.parametrize("formula", ["x + 0", "max(x, axis=0)", "x"])
def test_a_merge_stores_nan_as_a_single_run_does(host, attribute, formula):
    values = np.float32([[NAN, 1]] * 40)
    name = host.store(values)
    job = ["convert", name] if formula == "x" else ["eval", formula, f"x={name}"]
    want = values[0] if "max" in formula else values
    parts = host.shards(2, *job, f"--attr={attribute}=-5")
    for run in ([*job, f"--attr={attribute}=-5"], ["merge", *parts]):
        np.testing.assert_array_equal(host.array(*run, output="out.h5"), want)
        host.text(*run, "-o", "out.nc:/v", "-f")
        assert_same_bits(stored(host, "out.nc"), np.nan_to_num(want, nan=-5))
        assert marks(host, "out.nc") == {"_FillValue": "-5.0", attribute: "-5.0"}
    np.testing.assert_array_equal(host.array("merge", *parts), want)
    host.text("merge", *parts, "--virtual", "-o", "virtual.nc")
    parts = host.shards(2, *job, f"--attr={attribute}=-5", "--dtype=int8")
    host.text("merge", *parts, "-o", "out.nc:/v", "-f")
    assert read(host, "out.nc") == np.ma.masked_invalid(want).tolist()


def test_a_new_missing_value_leaves_the_mask_under_the_fill_value(host):
    name = write(host, "in.nc", [7, 8, 2], fill=7, attributes={"missing_value": 8}, x=X)
    host.text("convert", name, "--attr", "missing_value=-1", "-o", "out.nc:/v")
    assert stored(host, "out.nc").tolist() == [7, 7, 2]


@pytest.mark.parametrize("dtype", ["f4", "i2"])
@pytest.mark.parametrize("unreadable", ["missing_value", "scale_factor"])
def test_an_unreadable_attribute_does_not_cost_the_fill_value(host, dtype, unreadable):
    name = write(host, "in.nc", [1, -9, 3], dtype, fill=-9, attributes={unreadable: "N/A"}, x=X)
    for options, mark in [([], -9), (["--fill-value=-5"], -5), (["--attr=_FillValue=-5"], -5)]:
        host.text("convert", name, *options, "-o", "out.nc:/v", "-f")
        assert stored(host, "out.nc").tolist() == [1, mark, 3]
        assert float(marks(host, "out.nc")["_FillValue"]) == mark


@pytest.mark.sweep(3)
@pytest.mark.parametrize("dtype", ["u1", "i1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_integers_are_masked_as_in_a_variable_that_is_not_filled(host, dtype):
    values = np.array([1, netCDF4.default_fillvals[dtype]], dtype)
    name = write(host, "in.nc", values, dtype, fill=False, time=values)
    want = read(host, "in.nc")
    assert (None in want) == (values.itemsize > 1)
    host.text("convert", name, "-o", "out.nc:/v")
    host.text("convert", host.store(values), "-o", "plain.nc:/v")
    assert read(host, "out.nc") == read(host, "out.nc", "time") == read(host, "plain.nc") == want


def test_nan_in_an_integer_type_is_told_of_the_fill_value(host):
    name = host.store([NAN])
    assert host.error(65, "print", name, "--dtype=int16").endswith("--fill-value X\n")
    assert "--dtype rather than a cast" in host.error(65, "eval", "int16(x)", f"x={name}")


def test_a_fill_value_in_every_command_and_format(host):
    name = host.store([[1.0, NAN], [0, 2]])
    assert host.text("print", name, "--fill-value", 0) == "1 0\n0 2\n"
    assert host.array("convert", name, "--dtype=f2", "--fill-value=-1").tolist() == [
        [1, -1],
        [0, 2],
    ]
    jobs = {
        ("gemm", name, host.store(np.ones(2))): [None, 2],
        ("eval", "sum(x, axis=0)", f"x={name}"): [1, None],
        ("dot", name, name): None,
    }
    for job, want in jobs.items():
        options = ["--dtype", "int16", "--fill-value", "-9"]
        host.text(*job, *options, "-o", "out.nc:/v", "-f")
        host.text("merge", *host.shards(2, *job, *options), "-o", "merged.nc:/v", "-f")
        assert read(host, "out.nc") == read(host, "merged.nc") == want
    parts = host.shards(2, "multiply", name, 1)
    host.text("merge", *parts, "--fill-value", 7, "-o", "merged.nc:/v", "-f")
    assert stored(host, "merged.nc").tolist() == [[1, 7], [0, 2]]
    assert "shards" in host.error(64, "merge", *parts, "--fill-value=7", "--virtual", "-o", "v.h5")
    for dtype, fill in [("uint8", -1), ("int8", 0.5), ("int8", "nan"), ("f4", 1e39), ("bool", 0)]:
        message = host.error(64, "print", name, "--dtype", dtype, "--fill-value", fill)
        assert "does not fit" in message


def test_a_fill_value_in_a_transform(host):
    job = ["fft", host.store(np.complex64([NAN, 0])), "--inverse", "--real", "--fill-value", 3]
    assert host.text(*job) == "3\n3\n"


@pytest.mark.parametrize("option", ["--fill-value=-99", "--attr=_FillValue=-99"])
@pytest.mark.parametrize(
    ("dtype", "fill", "attributes"),
    [("f4", 7, {}), ("i2", 7, PACKED), ("f8", None, {"missing_value": [7, 8]})]
    + [("i4", 8, {"missing_value": 7})],
)
def test_a_new_mark_takes_over_from_the_old_ones(host, option, dtype, fill, attributes):
    name = write(host, "in.nc", [2, 7], dtype, fill=fill, attributes=attributes, x=X)
    parts = host.shards(2, "convert", name)
    for job in (["convert", name], ["merge", *parts]):
        for output in ("out.nc", "out.h5"):
            host.text(*job, option, "-o", f"{output}:/v", "-f")
            np.testing.assert_array_equal(
                host.array("convert", output), host.array("convert", name)
            )
        assert_same_bits(stored(host, "out.nc"), np.array([2, -99, -99], dtype))


def test_a_mark_can_be_mended_without_touching_the_values(host):
    name = write(host, "in.nc", [0, -99, 2], fill=0, x=X)
    host.text("convert", f"{name},decode=no", "--attr", "_FillValue=-99", "-o", "out.nc:/v")
    assert read(host, "out.nc") == [0, None, 2]
    name = write(host, "in.nc", [0, 7, 2], attributes={"missing_value": 7}, x=X)
    host.text("convert", name, "--attr", "missing_value=-1", "-o", "other.nc:/v")
    assert read(host, "other.nc") == [0, None, 2]


@pytest.mark.parametrize(
    "job", [["convert"], ["multiply", 1], ["multiply", 1, "--dtype", "int16"]], ids=str
)
def test_records_that_another_program_skips_are_missing(host, job):
    name = write(host, "in.nc", [1, 2], fill=-9, time=[0.0, 1])
    host.text(job[0], name, *job[1:], "-o", "out.nc:/v")
    with netCDF4.Dataset(host.folder / "out.nc", "a") as file:
        file["v"][3] = file["time"][3] = 4
    assert (read(host, "out.nc"), read(host, "out.nc", "time")) == (
        [1, 2, None, 4],
        [0, 1, None, 4],
    )


def test_a_fill_value_has_its_variables_type(host):
    with host.hdf5("in.h5") as file:
        file["v"], file["w"], file["x"] = np.float32([1, -9]), np.uint8([1, 2]), np.float32([0, 1])
        file["v"].attrs["_FillValue"], file["w"].attrs["_FillValue"] = -9.0, 1e9
        file["x"].attrs["_FillValue"] = "-1"
        file["v"].dims[0].attach_scale(file["x"])
    for name in "vw":
        host.text("convert", f"in.h5:{name}", "-o", f"out.nc:{name}")
    with netCDF4.Dataset(host.folder / "out.nc") as file:
        assert_same_bits(
            np.array([file["v"]._FillValue, file["x"]._FillValue]), np.float32([-9, -1])
        )
        assert "_FillValue" not in file["w"].ncattrs()
    assert "number" in host.error(64, "convert", 1, "--attr", "_FillValue=none", "-o", "x.nc")


@pytest.mark.parametrize("name", ["caf\udce9", "a\tb", "-a", "a ", "a" * 257, "caf\udce9/a"])
def test_names_that_netcdf_forbids(host, name):
    host.text("convert", 1, "-o", "out.nc:/café 2-a")
    assert "forbids" in host.error(64, "convert", 1, "-o", f"out.nc:/{name}")
    assert "forbids" in host.error(64, "convert", 1, "-o", "out.nc:/b", f"--attr={name}=x")
    assert variables(host, "out.nc") == {"café 2-a"}
    host.text("convert", 1, "-o", f"out.h5:/{name}")


def test_inherited_names_are_mended_for_netcdf(host):
    with host.hdf5("in.h5") as file:
        file["v"], file[b"%\xe9"] = [1], [2]
        file["v"].dims[0].attach_scale(file[b"%\xe9"])
        file["v"].attrs[b"caf\xe9"] = 3
    host.text("convert", "in.h5:v", "-o", "out.nc:v")
    with netCDF4.Dataset(host.folder / "out.nc") as file:
        assert (file["v"].dimensions, file["v"].caf_) == (("__",), 3)
