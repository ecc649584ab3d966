"""An output that its disk cannot hold is refused at once, and one that may fit is tried."""

import numpy as np
import pytest

PLAIN = ["z.npy", "z.raw", "z.txt", "z.h5", "z.nc", "z.h5 --chunks 1000", "z.h5 --shard 0/2"]
PLAIN += ["z.h5 --compress gzip:0", "z.h5 --compress gzip --chunks 2"]
COMPRESSED = ["z.npy.gz", "z.raw.gz", "z.h5 --compress gzip", "z.nc --compress zstd"]


def zeros(shape, output):
    return ["generate", "zeros", "--shape", shape, "--dtype", "f8", "-o", *output.split()]


@pytest.mark.parametrize("output", PLAIN + COMPRESSED)
def test_an_output_that_no_disk_holds(host, output):
    shape = "1e6" if output in PLAIN else "1e10"
    assert "only 1" in host.error(74, *zeros(shape, output), shim="megabyte-free")
    assert "needs at least" in host.error(74, *zeros("2e17", output), shim="megabyte-free")
    assert host.files() == []


@pytest.mark.parametrize("output", COMPRESSED)
def test_an_output_that_fits_only_compressed(host, output):
    host.run(*zeros("1e7", output), shim="megabyte-free")
    assert (host.folder / output.split()[0]).stat().st_size < 2**20


def test_a_part_of_states_needs_room(host):
    """They take several words each, so the result itself would fit."""
    with host.hdf5("in.h5") as file:
        file.create_dataset("x", data=np.ones((64, 100_000), "u1"), chunks=(1, 100_000))
    job = ["eval", "var(x, axis=0)", "x=in.h5", "--shard", "0/2", "-o", "p.h5"]
    assert "needs at least" in host.error(74, *job, shim="megabyte-free")


def test_what_stores_little_needs_no_room(host):
    parts = host.shards(2, "generate", "zeros", "--shape", "1e6")
    for output in ("all.h5 --virtual", "all.png", "/dev/null"):
        host.run("merge", *parts, "-o", *output.split(), shim="megabyte-free")
