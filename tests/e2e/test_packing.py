"""Packed and missing values, by the CF conventions."""

import numpy as np
import pytest
from harness import TYPES, assert_same_bits, big_endian, random_values

NAN = np.nan


def store(gpuproc, values, name="x.h5", chunks=None, **attributes):
    with gpuproc.hdf5(name) as file:
        file.create_dataset("x", data=values, chunks=chunks).attrs.update(attributes)
    return name


def test_operands_are_unpacked_each_in_its_own_way(chunked):
    stored = np.array([0, 100], "i2")
    a = store(chunked, stored, "a.h5", scale_factor=0.5, add_offset=250.0)
    b = store(chunked, stored, "b.h5", scale_factor=0.25, add_offset=2.0)
    assert chunked.array("multiply", a, b, output="out.h5").tolist() == [500, 8100]
    with chunked.hdf5("out.h5", "r") as file:
        assert not {"scale_factor", "add_offset"} & set(file["data"].attrs)
    assert chunked.text("gemm", a, b) == "8600\n"
    assert chunked.text("print", f"{a}:x,decode=no") == "0\n100\n"


def test_missing_values_become_nan(chunked):
    name = store(chunked, np.array([2, -9999, 4], "f4"), _FillValue=np.float32(-9999))
    assert chunked.text("multiply", name, 2) == "4\nnan\n8\n"
    assert chunked.text("eval", "nanmean(x)", f"x={name}") == "3\n"


@pytest.mark.parametrize("scale", [None, np.float32(0.1), np.float64(0.1), np.int8(3)])
@pytest.mark.parametrize("dtype", TYPES[1:])
def test_every_stored_type(host, dtype, scale):
    rng = np.random.default_rng(71)
    x = rng.integers(0, 100, (9, 700)).astype(dtype)
    x[0] = random_values(rng, dtype, 700) if dtype not in ("int64", "uint64") else 2**53
    attributes = {"_FillValue": x.dtype.type(7), "missing_value": np.array([8.0, 9.0])}
    result = np.promote_types(scale.dtype if isinstance(scale, np.floating) else dtype, "f4")
    if scale is not None and dtype not in ("int8", "uint8", "int16", "uint16"):
        result = np.dtype("f8")  # float32 would merge some of their values
    want = np.where(np.isin(x, [7, 8, 9, 10]), NAN, x.astype("f8")).astype(result)
    if scale is not None:
        attributes.update(scale_factor=scale, add_offset=2.5)
        want = want * result.type(scale) + result.type(2.5)
    for stored, chunks in [(x, None), (big_endian(x), (2, 300))]:
        name = store(host, stored, chunks=chunks, **attributes)
        got = host.array("convert", f"{name}:x,missing=10[::-1]", "--chunk", "9000")
        assert got.dtype == result
        np.testing.assert_array_equal(got, want[::-1])


@pytest.mark.parametrize(
    ("stored", "attributes", "want"),
    [
        (np.array([-1, -2], "i1"), {"_Unsigned": "true"}, np.array([255, 254], "u1")),
        (np.array([255], "u1"), {"_Unsigned": np.bytes_("False")}, np.array([-1], "i1")),
        (
            np.array([-1, -2], "i2"),
            {"_Unsigned": "true", "_FillValue": -1},
            np.float32([NAN, 65534]),
        ),
        (np.float32([1e20, -0.0]), {"missing_value": 1e20}, np.float32([NAN, -0.0])),
        (np.float16([0.1, 6e-8]), {"missing_value": 0.1}, np.float32([NAN, 2.0**-24])),
        (np.float32([np.inf, 1]), {"missing_value": 1e39}, np.float32([np.inf, 1])),
        (np.float16([-np.inf, 1]), {"missing_value": -1e5}, np.float32([-np.inf, 1])),
        (np.float32([np.inf, -np.inf]), {"missing_value": np.inf}, np.float32([NAN, -np.inf])),
        (np.array([1, 0], "i2"), {"missing_value": 65537}, np.float32([1, 0])),
        (np.array([0, 1], "i2"), {"missing_value": 1e-30}, np.float32([0, 1])),
        (np.array([1, 2], "i2"), {"missing_value": 1.5}, np.float32([1, 2])),
        (np.array([157, 1], "u1"), {"missing_value": -99}, np.float32([157, 1])),
        (np.array([157, 1], "u1"), {"missing_value": np.int8(-99)}, np.float32([NAN, 1])),
        (np.array([-1, 1], "i8"), {"_FillValue": np.uint64(2**64 - 1)}, np.float64([NAN, 1])),
        (np.array([-1, 1], "i1"), {"_Unsigned": "true", "_FillValue": 255}, np.float32([NAN, 1])),
        (np.array([1, 2], "i2"), {"add_offset": 1.7e9}, np.float64([1700000001, 1700000002])),
        (np.array([1, 2], "u2"), {"add_offset": 2**24 - 2**16}, np.float32([1, 2]) + 16711680),
        (np.array([1, 2], "u2"), {"add_offset": 2**24 - 2**15}, np.float64([1, 2]) + 16744448),
        (np.array([2**24 + 1], "i4"), {"scale_factor": np.float32(1)}, np.float64([2**24 + 1])),
        (np.float32([0.1]), {"scale_factor": np.float32(1), "add_offset": 0}, np.float32([0.1])),
        (np.array([-99, 1], "i4"), {"missing_value": "-99"}, np.float64([NAN, 1])),
        (np.array([1 - 2**63, 2**60]), {"_FillValue": 1 - 2**63}, np.float64([NAN, 2**60])),
        (np.float64([NAN, 5]), {"_FillValue": NAN, "valid_range": [0, 1]}, np.float64([NAN, 5])),
    ],
)
def test_the_corners_of_the_conventions(host, stored, attributes, want):
    assert_same_bits(host.array("convert", store(host, stored, **attributes)), want)


@pytest.mark.parametrize(
    ("stored", "attributes", "want"),
    [
        (np.int16([-1, 0, 9, 10]), {"valid_range": np.int16([0, 9])}, [NAN, 0, 9, NAN]),
        (np.float32([0.1, 0.2, 7]), {"valid_min": 0.1, "valid_max": 0.2}, [0.1, 0.2, NAN]),
        (np.int16([8, 12]), {"valid_max": np.int16(10), "scale_factor": 0.5}, [4, NAN]),
        (np.int16([12, 22]), {"valid_max": 10.0, "scale_factor": 0.5}, [6, NAN]),
        (np.int8([-7, -5]), {"valid_range": np.int8([0, -6]), "_Unsigned": "true"}, [249, NAN]),
        (np.int16([1]), {}, [1]),
    ],
)
def test_the_valid_range_on_request(host, stored, attributes, want):
    name = store(host, stored, **attributes)
    assert not np.isnan(host.array("convert", name)).any()
    for output in ("-", "out.h5"):
        got = host.array("convert", f"{name}:valid=yes", output=output)
        np.testing.assert_array_equal(got, np.array(want, got.dtype))


def test_missing_in_other_formats(host):
    x = np.array([[1, 2**32 - 1], [3, 4]], "u4")
    assert host.text("print", f"{host.store(x)}:missing=4294967295") == "1 nan\n3 4\n"
    piped = ["-:dtype=uint32,shape=-1x2,missing=3"]
    assert host.text("print", *piped, stdin=x.tobytes()) == "1 4294967295\nnan 4\n"
    assert host.text("dot", *piped, host.store(x), stdin=x.tobytes()) == "nan\n"
    assert (
        host.text("eval", "nansum(x) - nanmax(x - nanmin(x))", f"x={piped[0]}", stdin=x.tobytes())
        == "6\n"
    )
    host.error(65, "dot", *piped, host.store(x), stdin=x.tobytes()[:8])


def test_what_cannot_be_decoded_is_refused(host):
    message = host.error(65, "print", store(host, np.array([0, 2**53 + 1]), _FillValue=-1))
    assert "[1]" in message and "decode=no" in message
    for attribute in [{"scale_factor": "big"}, {"add_offset": [1, 2]}, {"_Unsigned": "maybe"}]:
        name = store(host, np.array([1], "i2"), **attribute)
        assert next(iter(attribute)) in host.error(65, "print", name)
        assert host.text("print", f"{name}:decode=no") == "1\n"
    for missing in ("70000", "0.5", "nan"):
        assert "int16" in host.error(65, "print", f"{name}:decode=no,missing={missing}")
    assert "a number" in host.error(64, "print", f"{name}:missing=none")
    assert "float32" in host.error(65, "print", f"{host.store(np.float32([np.inf]))}:missing=1e39")
