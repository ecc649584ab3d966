"""Inputs that other tools for this job have got wrong, and the classic first programs."""

import os
import subprocess

import numpy as np
import pytest
import reference
from harness import PROGRAM, assert_same_bits


def test_integers_do_not_wrap(chunked):
    name = chunked.store(np.array([65535, 300], np.uint16))
    message = chunked.error(65, "multiply", name, name, "-o", "out.npy")
    assert all(part in message for part in ("[0]", "uint16", "--dtype", "--overflow", name))
    assert chunked.files() == [name]
    assert chunked.text("multiply", name, name, "--dtype", "float64") == "4294836225\n90000\n"
    assert chunked.text("multiply", name, name, "--overflow", "saturate") == "65535\n65535\n"


@pytest.mark.parametrize("chunk", ["300K", "8M"])
@pytest.mark.sweep(1)
def test_float32_sums_do_not_stall(each, chunk):
    ones = np.ones((20_000_000, 2), np.float32).tobytes()
    name = "-:dtype=float32,shape=-1x2"
    assert each.text("dot", name, name, "--chunk", chunk, stdin=ones) == "40000000\n"
    sums = each.array("eval", "sum(a, axis=0)", f"a={name}", "--chunk", chunk, stdin=ones)
    assert sums.tolist() == [2e7, 2e7]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_cancellation(chunked, dtype):
    a = chunked.store(np.array([1e30, 1, -1e30], dtype))
    assert chunked.text("dot", a, chunked.store(np.ones(3, dtype))) == "1\n"


def sparse_square(gpuproc, side):
    with open(gpuproc.folder / "big.raw", "wb") as file:
        file.seek(side * side - 1)
        file.write(b"\3")
    return f"big.raw:dtype=uint8,shape={side}x{side}"


@pytest.mark.large
@pytest.mark.parametrize("chunk", ["300K", "8M"])
@pytest.mark.sweep(0)
def test_dot_of_over_2_to_the_31_elements(each, chunk):
    name = sparse_square(each, 46341)
    assert each.text("dot", name, name, "--chunk", chunk) == "9\n"


@pytest.mark.large
@pytest.mark.sweep(0)
def test_dot_of_over_2_to_the_32_elements(each):
    name = sparse_square(each, 65537)
    assert each.text("dot", name, name) == "9\n"


@pytest.mark.large
@pytest.mark.sweep(device=0)
def test_an_index_past_2_to_the_32(each):
    sparse_square(each, 65537)
    message = each.error(65, "multiply", "big.raw:dtype=uint8", 100, "-o", "/dev/null")
    assert f"[{65537**2 - 1}]" in message


def test_square_roots_are_correctly_rounded(chunked):
    got = chunked.array("scale-sqrt", chunked.store(np.array([2, 3], np.float32)))
    assert got.view(np.uint32).tolist() == [0x3FB504F3, 0x3FDDB3D7]


def test_multiply_and_add_are_not_fused(chunked):
    a, c = 1 + 2**-12, 1 + 2**-11
    name = chunked.store(np.array([a], np.float32))
    assert chunked.text("scale-sqrt", name, "--scale", a, "--offset", -c) == "0\n"
    other = chunked.store(np.array([c], np.float32))
    assert chunked.text("eval", "a*a - c", f"a={name}", f"c={other}") == "0\n"


@pytest.mark.parametrize("layout", ["npy-big", "h5-big", "raw-odd"])
@pytest.mark.sweep(device=3)
def test_byte_order(chunked, layout):
    a = chunked.store([1.5, 2.5, -3], layout)
    assert chunked.text("multiply", a, chunked.store([2.0, 2, 2])) == "3\n5\n-6\n"


def test_fortran_order(chunked):
    a = np.array([[1, 2, 3], [4, 5, 6]])
    names = chunked.store(a, "npy-F"), chunked.store(a)
    assert chunked.text("multiply", *names) == "1 4 9\n16 25 36\n"
    assert chunked.text("dot", *names) == "91\n"


def test_gemm_does_not_read_c_when_beta_is_zero(chunked):
    arrays = np.ones((17, 19)), np.ones((19, 33)), np.full((17, 33), np.nan)
    got = chunked.array("gemm", *map(chunked.store, arrays), "--beta", 0)
    assert_same_bits(got, np.full((17, 33), 19.0))


def test_chunks_that_cross(chunked):
    a, b = np.random.default_rng(0).random((2, 64, 64, 64), np.float32)
    with chunked.hdf5("in.h5") as file:
        file.create_dataset("a", data=a, chunks=(1, 64, 64), compression="gzip")
        file.create_dataset("b", data=b, chunks=(64, 8, 8), compression="gzip")
    report = chunked.report("multiply", "in.h5:a", "in.h5:b", "-o", "out.h5")
    assert_same_bits(chunked.load("out.h5"), a * b)
    assert report["chunks_decoded"] == 128


def test_killed_while_fed_by_a_fifo(chunked):
    chunked.run("convert", chunked.store([7]), "-o", "out.h5")
    os.mkfifo(chunked.folder / "fifo")
    arguments = ["convert", "fifo:dtype=uint8,shape=1e7", "-o", "out.h5", "--force"]
    with chunked.start(*arguments) as run, open(chunked.folder / "fifo", "wb", 0) as fifo:
        # More than the FIFO holds, so the run has begun to read.
        fifo.write(bytes(200_000))
        run.kill()
        assert run.wait(timeout=60) == -9
    assert chunked.load("out.h5").tolist() == [7]
    assert chunked.array("convert", chunked.store([8]), output="out.h5").tolist() == [8]


def test_without_an_opencl_driver(host):
    (host.folder / "empty").mkdir()
    env = {"OCL_ICD_VENDORS": host.folder / "empty", "OCL_ICD_FILENAMES": None}
    arguments = ["dot", host.store([1, 2, 3]), host.store([4, 5, 6])]
    assert host.text(*arguments, "--device", "auto", env=env) == "32\n"
    assert "driver" in host.error(69, *arguments, "--device", "gpu", env=env)
    assert host.text("devices", "--json", env=env) == "[]\n"


@pytest.mark.parametrize("home", [{}, {"HOME": "/proc/nonexistent"}])
@pytest.mark.sweep(1)
def test_four_runs_at_once_from_cron_on_a_cold_cache(each, home):
    arguments = ["dot", each.store([1, 2, 3]), each.store([4, 5, 6]), "--device", each.device]
    needed = ("LD_LIBRARY_PATH", "ASAN_OPTIONS", "LSAN_OPTIONS")
    env = {name: value for name, value in each.environment().items() if name in needed}
    env.update(home, TMPDIR=str(each.folder))
    runs = [
        subprocess.Popen([PROGRAM, *arguments], cwd=each.folder, env=env, stdout=subprocess.PIPE)
        for _ in range(4)
    ]
    assert [(run.communicate()[0], run.returncode) for run in runs] == [(b"32\n", 0)] * 4


def test_hundred_integers_times_ten(each):
    a = np.arange(100, dtype=np.int32)
    assert_same_bits(each.array("multiply", each.store(a), 10), a * 10)


def test_dot_of_ten_thousand_floats(each):
    a, b = np.random.default_rng(0).random((2, 10_000), np.float32) - np.float32(0.5)
    assert float(each.text("dot", each.store(a), each.store(b))) == reference.dot(a, b)
