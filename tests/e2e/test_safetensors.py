"""Files that the safetensors package writes, and ones that it would refuse."""

import json

import numpy as np
import pytest
from containers import tensors, tensors_by_hand
from harness import TYPES, random_values


def test_every_type(host):
    arrays = {dtype: random_values(np.random.default_rng(2), dtype, (3, 5)) for dtype in TYPES}
    arrays |= {"layer.0/größe": np.array([1 + 2j], "c8"), "empty": np.zeros((0, 3))}
    arrays["scalar"] = np.array(1.5)
    host.write("x.safetensors", tensors(arrays, metadata={"format": "np"}))
    arrays["float16"] = arrays["float16"].astype("f4")
    for name, array in arrays.items():
        got = host.array("convert", f"x.safetensors:/{name}")
        assert (got.dtype, got.shape, got.tobytes()) == (
            array.dtype,
            array.shape,
            array.tobytes(),
        ), name


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
@pytest.mark.sweep(device=1)
def test_short_floats_become_float32(each, name):
    import ml_dtypes

    dtype = np.dtype(getattr(ml_dtypes, name))
    every = np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype).reshape(-1, 16)
    each.write("x.safetensors", tensors({"x": every}))
    assert json.loads(each.text("info", "x.safetensors", "--json"))[0]["dtype"] == name
    for text, want in ("", every), ("[1::3, 2::5]", every[1::3, 2::5]):
        got, want = each.array("convert", f"x.safetensors{text}"), want.astype("f4")
        np.testing.assert_array_equal(got, want, strict=True)
        assert (np.signbit(got) == np.signbit(want))[want == 0].all()


def entry(dtype="I16", shape=(2,), offsets=(0, 4)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


def test_an_unaligned_header_and_a_type_that_is_unknown(host):
    header = {"new": entry("F4", [2], [4, 5]), "known": entry()}
    text = json.dumps(header, indent=1).encode()
    host.write("x", tensors_by_hand(text + b" " * (1 - len(text) % 2), b"\1\0\2\0\3"))
    assert host.text("print", "x:known") == "1\n2\n"
    assert "holds F4 values" in host.error(65, "print", "x:new")
    assert "no numeric" in host.error(66, "print", host.write("none", tensors({})))


FAULTS = {
    "shape": ({"a": entry(shape=[3])}, "takes 6"),
    "huge shape": ({"a": entry(shape=[2**40, 2**40])}, "2^58"),
    "negative shape": ({"a": entry(shape=[-1, -2])}, "a lacks"),
    "fraction": ({"a": entry(shape=[2.5])}, "a lacks"),
    "no type": ({"a": entry(None)}, "a lacks"),
    "falling offsets": ({"a": entry(offsets=[4, 0])}, "a lacks"),
    "past the end": ({"a": entry(offsets=[2**62, 2**62 + 4])}, "truncated"),
    "overlap": ({"a": entry(), "b": entry()}, "overlap"),
    "gap": ({"a": entry(shape=[1], offsets=[2, 4])}, "gap"),
    "JSON": (b'{"abcdefg": {"dtype": ]}', "JSON is damaged"),
    "many values": (b'{"abcdefg": [' + b"{}," * 100_000 + b"{}]}", "too large"),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.sweep(8)
def test_a_header_that_lies(host, fault):
    header, message = FAULTS[fault]
    assert message in host.error(65, "stats", host.write("x", tensors_by_hand(header, bytes(4))))


@pytest.mark.parametrize("length", [2**25, 2**62, 2**64 - 1])
def test_a_length_that_lies(host, length):
    with open(host.folder / "x", "wb") as file:
        file.write(length.to_bytes(8, "little") + tensors({"a": np.ones(2)})[8:])
        file.truncate(2**26)
    assert "safetensors header" in host.error(65, "stats", "x")
