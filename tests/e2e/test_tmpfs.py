"""Outputs on tmpfs, which are written in huge pages as far as the kernel gives them."""

import errno
import os
import re
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from harness import assert_same_bits

MIB = 2**20
POLICY = Path("/sys/kernel/mm/transparent_hugepage/shmem_enabled")


@pytest.fixture
def folder():
    if shutil.disk_usage("/dev/shm").free < 1024 * MIB:
        pytest.skip("/dev/shm is too small")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        yield name


def kernel_gives_huge_pages():
    release = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    allowed = "THP_enabled:\t1" in Path("/proc/self/status").read_text()
    return release >= (6, 1) and allowed and POLICY.exists() and "[deny]" not in POLICY.read_text()


@pytest.mark.parametrize(
    "shim", [None, "no-populate", "no-huge-pages", "few-huge-pages", "busy-huge-pages"]
)
@pytest.mark.parametrize(("order", "suffix"), [("C", "npy"), ("F", "npy"), ("C", "h5")])
@pytest.mark.sweep(5)
def test_many_writers_or_one_fill_a_file(host, folder, order, suffix, shim):
    x = np.arange(2100 * 2501, dtype="i4").reshape(2100, 2501)
    name = host.store(x, "npy-F" if order == "F" else "npy")
    for threads in (6, 1):
        output = f"{folder}/{threads}.{suffix}"
        got = host.array("convert", name, "--threads", threads, output=output, shim=shim)
        assert_same_bits(got, x)


def test_threads_that_write_their_own_tiles_leave_nothing_after_a_fault(host, folder):
    x = np.ones(5_000_000, "i4")
    x[[3_000_000, 4_000_000]] = 0
    job = ["eval", "7 // x", f"x={host.store(x)}", "--threads", 4, "-o", f"{folder}/out.npy"]
    assert "3000000" in host.error(65, *job)
    assert os.listdir(folder) == []


def test_an_added_dataset_spares_its_neighbours(host, folder):
    x = np.arange(5_000_001, dtype="i4")
    name, path = host.store(x), f"{folder}/out.h5"
    for factor in (1, 2, 3):
        host.run("multiply", name, factor, "-o", f"{path}:/times{factor}", "--threads", 6)
    for factor in (1, 2, 3):
        assert_same_bits(host.load(f"{path}:/times{factor}"), x * factor)


@pytest.mark.skipif(not kernel_gives_huge_pages(), reason="this kernel gives tmpfs no huge pages")
@pytest.mark.parametrize("threads", [1, 6])
def test_all_but_the_ends_of_a_large_file_is_huge_pages(host, folder, threads):
    job = ["generate", "ramp", "--shape", 4 * MIB, "--dtype", "int64", "--threads", threads]
    _, log = host.run(*job, "-o", f"{folder}/out.npy", shim="log-huge-pages")
    sizes, causes = np.array([line.split() for line in log.splitlines()], int).T
    if errno.ENOMEM in causes:
        pytest.skip("memory is too fragmented for huge pages")
    assert 0 in causes and set(causes) <= {0, errno.EAGAIN}
    assert sizes.sum() == 30 * MIB


@pytest.mark.parametrize("shim", ["full-disk", "nearly-full-disk,busy-huge-pages"])
@pytest.mark.parametrize("threads", [1, 6])
def test_running_out_of_room_is_an_error_not_a_crash(host, folder, threads, shim):
    job = ["generate", "ones", "--shape", "1e7", "-o", f"{folder}/out.npy", "--threads", threads]
    assert "No space" in host.error(74, *job, shim=shim)
    assert os.listdir(folder) == []


@pytest.mark.large
@pytest.mark.parametrize("order", "CF")
def test_huge_pages_stay_within_the_memory(host, folder, order):
    with open(host.folder / "zeros.raw", "wb") as file:
        file.truncate(256 * MIB)
    job = ["convert", f"zeros.raw:dtype=f4,shape=8192x8192,order={order}", "--threads", 64]
    report = host.report(*job, "-o", f"{folder}/out.npy", "--memory", "24M")
    assert report["peak_memory"] < (24 + 64) * MIB
