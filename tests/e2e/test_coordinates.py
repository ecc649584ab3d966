"""Coordinates that are damaged, large or of an odd type."""

import zlib

import h5py
import numpy as np
import pytest
from netcdf_files import read


@pytest.mark.parametrize("dtype", ["f8", h5py.string_dtype()])
def test_a_short_chunk_of_coordinates(host, dtype):
    with host.hdf5("in.h5") as file:
        file["x"] = [1, 2, 3]
        values = np.array(["1", "2", "3"]).astype(dtype)
        file.create_dataset("t", data=values, compression="gzip").make_scale("t")
        file["x"].dims[0].attach_scale(file["t"])
    host.run("convert", "in.h5:x", "-o", "sound.h5")
    with host.hdf5("in.h5", "r+") as file:
        file["t"].id.write_direct_chunk((0,), zlib.compress(bytes(16)))
    assert "[0] is damaged" in host.error(65, "convert", "in.h5:x", "-o", "out.h5")


@pytest.mark.large
def test_long_strings_as_coordinates(host):
    labels = [f"{i:05}" * 1000 for i in range(16_000)]
    with host.hdf5("in.h5") as file:
        file["x"] = np.arange(len(labels))
        file.create_dataset("t", data=labels, dtype=h5py.string_dtype()).make_scale("t")
        file["x"].dims[0].attach_scale(file["t"])
    report = host.report("convert", "in.h5:x[::-1]", "-o", "out.h5", "--memory", "1M")
    assert report["peak_memory"] < 65 * 2**20
    with host.hdf5("out.h5", "r") as file:
        assert list(file["t"].asstr()) == labels[::-1]


@pytest.mark.parametrize("output", ["out.h5", "out.nc"])
def test_coordinates_larger_than_the_metadata_cache(host, output):
    labels = [f"station {i:050}" for i in range(8000)]
    with host.hdf5("in.h5") as file:
        file["x"] = np.arange(len(labels))
        file.create_dataset("t", data=labels, dtype=h5py.string_dtype()).make_scale("t")
        file["x"].dims[0].attach_scale(file["t"])
    for name in "ab":
        host.run("convert", "in.h5:x", "-o", f"{output}:{name}")
    with host.hdf5(output, "r") as file:
        assert sorted(file) == ["a", "b", "t"] and list(file["t"].asstr()) == labels


@pytest.mark.parametrize("base", ["i1", ">i2"])
def test_an_enum_as_coordinates(host, base):
    with host.hdf5("in.h5") as file:
        file["x"] = [1.0, 2.0]
        kind = h5py.enum_dtype({"sea": 3, "land": 7}, base)
        file.create_dataset("t", data=[7, 3], dtype=kind).make_scale("t")
        file["x"].dims[0].attach_scale(file["t"])
    host.text("convert", "in.h5:x", "-o", "out.nc")
    assert read(host, "out.nc", "t") == [7, 3]


def store_with_scale(gpuproc, libver):
    """Returns the address of the scale's header."""
    with gpuproc.hdf5("in.h5", libver=libver) as file:
        file["x"], file["grid/t"] = [[1, 2], [3, 4]], [5.0, 6.0]
        file["grid/t"].make_scale("t")
        file["x"].dims[0].attach_scale(file["grid/t"])
        return h5py.h5o.get_info(file["grid/t"].id).addr


@pytest.mark.parametrize("libver", ["earliest", "v108"])
def test_a_scale_that_will_not_open(host, libver):
    header = store_with_scale(host, libver)
    data = bytearray((host.folder / "in.h5").read_bytes())
    data[header] ^= 0x40
    host.write("in.h5", data)
    for output in ("out.h5", "out.nc"):
        message = host.error(65, "convert", "in.h5:x", "-o", output)
        assert "in.h5" in message and "coordinates" in message
    assert host.files() == ["in.h5"]
    assert host.array("convert", "in.h5:x").tolist() == [[1, 2], [3, 4]]
    assert host.array("eval", "sum(x, axis='t')", "x=in.h5:x", output="out.h5").tolist() == [4, 6]


@pytest.mark.parametrize("libver", ["earliest", "v108"])
def test_a_scale_that_was_deleted(host, libver):
    store_with_scale(host, libver)
    with host.hdf5("in.h5", "r+") as file:
        del file["grid/t"]
    assert host.array("convert", "in.h5:x", output="out.h5").tolist() == [[1, 2], [3, 4]]
