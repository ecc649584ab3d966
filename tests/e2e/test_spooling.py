"""Outputs in another order than their inputs take a bounded number of passes."""

import json

import numpy as np
import pytest
from harness import assert_same_bits

X = np.random.default_rng(5).integers(0, 999, (61, 70, 130)).astype("f4")


def spooled(gpuproc, *arguments, output):
    """The result of a job that must go through a spool, and its report."""
    _, err = gpuproc.run(*arguments, "-o", output, "-f", "-v", "--report", "report.json")
    assert "goes through TMPDIR" in err
    return gpuproc.load(output), json.loads((gpuproc.folder / "report.json").read_text())


@pytest.mark.parametrize(
    ("output", "options"), [("out.h5", ["--chunks", "1x61x130"]), ("out.npy.gz", [])]
)
@pytest.mark.sweep(device=1)
def test_a_transposition_decodes_each_chunk_once(each, output, options):
    with each.hdf5("x.h5") as file:
        file.create_dataset("x", data=X, chunks=(1, 70, 130), compression="gzip")
    arguments = ["eval", "transpose(x + 1, (1, 0, 2))", "x=x.h5", "--memory", "256K", *options]
    got, report = spooled(each, *arguments, output=output)
    assert_same_bits(got, X.transpose(1, 0, 2) + 1)
    assert report["chunks_decoded"] <= 2 * len(X) and report["passes"] == 1
    assert report["bytes_read"] == report["bytes_written"] == X.nbytes


@pytest.mark.parametrize("dtype", ["u1", "f2", "f8", "c8"])
def test_fortran_order_to_a_stream(host, dtype):
    x = X.reshape(610, -1).astype(dtype)
    name = host.store(x, "npy-F")
    got, _ = spooled(
        host, "convert", name, "--dtype", x.dtype, "--memory", "64K", output="o.npy.gz"
    )
    assert_same_bits(got, x)


def test_many_files_into_chunks_across_them(host):
    rows = X.reshape(305, 1, -1)
    for row in rows:
        host.store(row)
    arguments = ["convert", "in*.npy", "--chunks", "305x1", "--memory", "128K"]
    assert_same_bits(spooled(host, *arguments, output="out.h5")[0], rows[:, 0])


def test_enough_memory_needs_no_temporary_folder(host):
    name = host.store(X, "npy-F")
    missing = {"TMPDIR": host.folder / "missing"}
    assert_same_bits(host.array("convert", name, env=missing), X)
    assert "TMPDIR" in host.error(74, "convert", name, "-o", "-", "--memory", "64K", env=missing)


@pytest.mark.parametrize("dtype", [">f4", "i2"])
def test_shuffled_picks_decode_each_chunk_once(host, dtype):
    rng = np.random.default_rng(0)
    x, order = rng.integers(0, 99, (1000, 800)).astype(dtype), rng.permutation(1000)
    with host.hdf5("x.h5") as file:
        file.create_dataset("x", data=x, chunks=(50, 800), compression="gzip", compression_opts=1)
    job = ["eval", "x[p]", "x=x.h5", f"p={host.store(order)}", "--memory=1M", "-oout.h5"]
    assert host.report(*job)["chunks_decoded"] == 20
    with host.hdf5("out.h5", "r") as file:
        assert (file["data"].chunks, file["data"].compression) == ((50, 800), "gzip")
        np.testing.assert_array_equal(file["data"], x[order])
