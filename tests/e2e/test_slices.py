"""Slices of every format, against NumPy's."""

import json

import numpy as np
import pytest
from harness import LAYOUTS, assert_same_bits, npy_bytes

KEYS = [
    "2:5, ::2, 3",
    "-1",
    "..., None, -2",
    "::-1, 4:1:-2",
    ":, None",
    "1, 2, 3",
    "-100:100:3, ..., ::-4",
    "5:2",
    " 1 : , : , ",
    "None:None:None, 1e1:",
    "::99999999999999999999",
]


def numpy_slice(array, key):
    return np.asarray(eval(f"array[{key.replace('1e1', '10')}]"))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_kind_of_slice(host, layout):
    x = np.arange(7 * 12 * 9, dtype="i2").reshape(7, 12, 9)
    name = host.store(x, layout)
    for i, key in enumerate(KEYS):
        got = host.array("convert", f"{name}[{key}]", "--chunk", ["20", "1M"][i % 2])
        assert_same_bits(got, numpy_slice(x, key))


@pytest.mark.parametrize("key", ["::3, ::700", "5:, 100:3000", ":, 1::2", "::-1, 4000", "::17"])
@pytest.mark.parametrize("layout", ["npy", "npy.gz", "h5"])
def test_gaps_of_every_size(host, layout, key):
    x = np.arange(40 * 9000, dtype="f8").reshape(40, 9000)
    assert_same_bits(host.array("convert", f"{host.store(x, layout)}[{key}]"), numpy_slice(x, key))


def test_steps_across_many_chunks(host):
    x = np.arange(300 * 200, dtype="i4").reshape(300, 200)
    with host.hdf5("x.h5") as file:
        file.create_dataset("x", data=x, chunks=(3, 5))
    for key in ("1::2, 3::2", "::7, ::-11"):
        assert_same_bits(host.array("convert", f"x.h5:/x[{key}]"), numpy_slice(x, key))


def test_chunks_outside_the_slice_are_not_read(host):
    x = np.arange(600, dtype="i4").reshape(6, 100)
    with host.hdf5("x.h5") as file:
        dataset = file.create_dataset("x", data=x, chunks=(1, 100), compression="gzip")
        for row in (0, 2, 4):
            dataset.id.write_direct_chunk((row, 0), b"damaged")
    assert_same_bits(host.array("convert", "x.h5[1::2]"), x[1::2])
    host.error(65, "convert", "x.h5[1:3]", "-o", "-")


def test_a_slice_of_a_terabyte_is_quick(host):
    with open(host.folder / "sparse.raw", "wb") as file:
        file.seek(2**40 - 1)
        file.write(b"\x07")
    name = "sparse.raw:dtype=uint8,shape=-1x1048576[::-262144, -2:]"
    assert host.text("print", name) == "0 7\n0 0\n0 0\n0 0\n"
    (host.folder / "sparse.raw").unlink()


def test_slices_of_pipes(host):
    x = np.arange(60, dtype="f4").reshape(20, 3)
    nowhere = {"TMPDIR": "/nonexistent"}
    got = host.array("convert", "-[3:9:2, 1]", stdin=npy_bytes(x), env=nowhere)
    assert_same_bits(got, x[3:9:2, 1])
    assert_same_bits(host.array("convert", "-[::-1]", stdin=npy_bytes(x)), x[::-1])
    got = host.array("convert", "-:dtype=f32,shape=-1x3[-2:]", stdin=x.tobytes())
    assert_same_bits(got, x[-2:])
    assert "truncated" in host.error(65, "convert", "-[:2]", "-o", "o.npy", stdin=npy_bytes(x)[:-4])


def test_two_slices_of_one_file_combine(each):
    x = np.random.default_rng(41).normal(size=(50, 30))
    name = each.store(x, "h5-gzip")
    got = each.array("eval", "a - b", f"a={name}[1:]", f"b={name}[:-1]", "--chunk", "500")
    assert_same_bits(got, np.diff(x, axis=0))
    got = each.array("gemm", f"{name}[:5, ::3]", f"{name}[10:20, 0]")
    np.testing.assert_allclose(got, x[:5, ::3] @ x[10:20, 0], rtol=1e-12)


def test_info_shows_a_slices_shape(host):
    for layout in ("npy", "h5"):
        name = host.store(np.zeros((10, 4)), layout)
        assert json.loads(host.text("info", f"{name}[::3, 0]", "--json"))[0]["shape"] == [4]


@pytest.mark.parametrize(
    ("status", "key", "words"),
    [
        (65, "[4]", "no index 4"),
        (65, "[0, -3]", "no index -3"),
        (65, "[0, 0, 0]", "too many axes"),
        (65, "[" + "None," * 31 + "]", "too many axes"),
        (64, "[::0]", "step"),
        (64, "[1.5]", "not an index"),
        (64, "[1:2:3:4]", "not an index"),
        (64, "[]", "not an index"),
        (64, "[1,,2]", "not an index"),
        (64, "[..., ...]", "at most one"),
        (64, "[1", "comes last"),
        (64, "[0][1]", "comes last"),
    ],
)
def test_a_bad_slice(host, status, key, words):
    assert words in host.error(status, "print", host.store(np.zeros((4, 2))) + key)
