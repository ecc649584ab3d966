"""Coordinates that are damaged or large."""

import zlib

import h5py
import numpy as np
import pytest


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
