"""What is written with gzip, against zlib: its bytes, and its size."""

import gzip
import zlib

import hdf5plugin
import numpy as np
import pytest
from harness import npy_bytes

COUNT = 60_000
WAVE = 280 + 20 * np.sin(np.arange(COUNT) / 900)
KINDS = {
    "field": lambda rng: rng.normal(WAVE, 0.1).astype("f4"),
    "difference": lambda rng: rng.normal(WAVE, 0.1).astype("f4") - np.float32(273.15),
    "packed": lambda rng: rng.normal((WAVE - 270) * 500, 50).astype("i2"),
    "drifting": lambda rng: rng.normal((WAVE - 280) * 150, 25).astype("i2"),
    "masked": lambda rng: np.where(np.arange(COUNT) % 700 < 300, np.nan, rng.normal(WAVE)),
    "noise": lambda rng: rng.integers(0, 2**32, COUNT, "u4"),
    "repeated noise": lambda rng: np.tile(rng.normal(size=COUNT // 12).astype("f4"), 12),
    "ramp": lambda rng: np.arange(COUNT, dtype="f4"),
    "counts": lambda rng: rng.poisson(3, COUNT).astype("u2"),
    "zeros": lambda rng: np.zeros(COUNT),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("level", [1, 4, 6])
@pytest.mark.parametrize("shuffle", [True, False])
@pytest.mark.sweep(8)
def test_zlib_reads_a_chunk_and_would_make_it_little_smaller(host, kind, level, shuffle):
    x = KINDS[kind](np.random.default_rng(0))
    with host.hdf5("in.h5") as file:
        file.create_dataset("x", data=x, chunks=x.shape, shuffle=shuffle, compression=1)
    host.text("convert", "in.h5", "--compress", f"gzip:{level}", "-o", "out.h5")
    with host.hdf5("out.h5", "r") as file:
        stored = file["data"].id.read_direct_chunk((0,))[1]
    plain = (x.view("u1").reshape(-1, x.itemsize).T if shuffle else x).tobytes()
    assert zlib.decompress(stored) == plain
    # Here libdeflate prefers other matches than zlib does.
    tolerance = 1.2 if (kind, level, shuffle) == ("ramp", 6, False) else 1.05
    assert len(stored) <= tolerance * len(zlib.compress(plain, level)) + 32


@pytest.mark.parametrize("chunk", ["20K", "1M"])
def test_a_stream_of_noise_and_order(host, chunk):
    rng = np.random.default_rng(1)
    x = np.concatenate([make(rng).view("u1") for make in reversed(KINDS.values())] * 2)
    host.text("convert", host.store(x), "-o", "out.npy.gz", "--chunk", chunk)
    assert gzip.decompress((host.folder / "out.npy.gz").read_bytes()) == npy_bytes(x)


@pytest.mark.parametrize(
    "codec", [hdf5plugin.Bitshuffle(), hdf5plugin.Blosc()], ids=["bits", "blosc"]
)
def test_what_came_shuffled_by_another_codec_goes_out_shuffled(host, codec):
    with host.hdf5("in.h5") as file:
        file.create_dataset("x", data=WAVE, compression=codec)
    np.testing.assert_array_equal(host.array("convert", "in.h5", output="out.h5"), WAVE)
    with host.hdf5("out.h5", "r") as file:
        assert (file["data"].compression, file["data"].shuffle) == ("gzip", True)
