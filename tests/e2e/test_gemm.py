import re
import resource

import numpy as np
import pytest
import reference
from harness import OUTPUTS, assert_same_bits, npy_bytes, random_values


def small_integers(rng, shape, dtype):
    """Values whose products every kernel sums exactly, so that any misplaced one shows."""
    return rng.integers(-8, 9, shape).astype(dtype)


def transposed(array, flag):
    return np.swapaxes(array, -1, -2) if flag and array.ndim > 1 else array


def passes(gpuproc, *arguments, **options):
    _, log = gpuproc.run("gemm", *arguments, "-v", "-o", "out.npy", "-f", **options)
    return tuple(map(int, re.search(r"over A: (\d+), over B: (\d+)", log).groups()))


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.sweep(device=4)
def test_transposes_orders_and_blocks(each, seed):
    rng = np.random.default_rng([1, seed])
    m, n, k = rng.integers(33, 150, 3)
    a, b = small_integers(rng, (m, k), "f4"), small_integers(rng, (k, n), "f4")
    c = small_integers(rng, [(m, n), (n,), (m, 1)][seed % 3], "f4")
    trans_a, trans_b = seed & 1, seed & 2
    layouts = ["npy", "npy-F", "npy.gz", "raw", "h5", "h5-gzip"]
    arrays = transposed(a, trans_a), transposed(b, trans_b), c
    arguments = [each.store(x, str(rng.choice(layouts)), rng) for x in arrays]
    arguments += ["--trans-a"] * bool(trans_a) + ["--trans-b"] * bool(trans_b)
    arguments += ["--memory", rng.choice(["64K", "100K", "1G"]), "--device-memory", "128K"][
        : 4 if seed & 4 else 2
    ]
    got = each.array("gemm", *arguments, "--alpha", 0.5, "--beta", -2, output=rng.choice(OUTPUTS))
    assert_same_bits(got, 0.5 * (a @ b) + -2 * c)


@pytest.mark.parametrize(
    "shapes",
    [
        ((7,), (7,)),
        ((300, 70), (70,)),
        ((70,), (70, 9)),
        ((5, 0), (0, 4)),
        ((0, 3), (3, 4)),
        ((1, 1), (1, 1)),
        ((3, 50_000), (50_000, 2)),
        ((1000, 3, 3), (1000, 3, 3)),
        ((6, 4, 5), (5, 2)),
        ((5,), (6, 5, 2)),
        ((2, 1, 4, 5), (3, 5, 6)),
        ((0, 4, 5), (5, 6)),
    ],
    ids=str,
)
@pytest.mark.sweep(device=4)
def test_the_shapes_of_matmul(each, shapes):
    rng = np.random.default_rng(2)
    a, b = (small_integers(rng, shape, "f4") for shape in shapes)
    want = np.asarray(a @ b) + np.float32(0)
    assert_same_bits(each.array("gemm", each.store(a), each.store(b)) + np.float32(0), want)
    streams = each.store(a, "npy.gz"), each.store(b, "raw.gz")
    got = each.array("gemm", *streams, "--memory", "64K", "--chunk", 500, output="out.h5")
    assert_same_bits(got + np.float32(0), want)


def test_stacks_in_fortran_order(host):
    rng = np.random.default_rng(3)
    a, b, c = (rng.normal(size=s) for s in [(4, 3, 5, 6), (3, 7, 6), (4, 1, 5, 7)])
    got = host.array("gemm", *(host.store(x, "npy-F") for x in (a, b, c)), "--trans-b")
    np.testing.assert_allclose(got, a @ transposed(b, True) + c, atol=1e-13)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_real_data_is_accurate(each, dtype):
    rng = np.random.default_rng(4)
    a, b = rng.normal(size=(130, 700)).astype(dtype), rng.normal(size=(700, 150)).astype(dtype)
    got = each.array("gemm", each.store(a), each.store(b))
    assert got.dtype == reference.computed(a).dtype
    a, b = a.astype(np.longdouble), b.astype(np.longdouble)
    assert (abs(got - a @ b) <= 4 * np.finfo(got.dtype).eps * (abs(a) @ abs(b))).all()


def test_infinities_and_nan_reach_only_their_rows_and_columns(each):
    rng = np.random.default_rng(5)
    a, b = small_integers(rng, (40, 37), "f4"), small_integers(rng, (37, 45), "f4")
    a[3, 36], a[9, 0], b[5, 44] = np.inf, np.nan, -np.inf
    want = (a[:, :, None] * b).sum(axis=1)
    np.testing.assert_array_equal(each.array("gemm", each.store(a), each.store(b)), want)


@pytest.mark.parametrize(
    ("dtype", "result"),
    [("int16", "int64"), ("int32", "int64"), ("int64", "int64"), ("uint64", "uint64")],
)
def test_integers_are_exact_or_refused(each, dtype, result):
    rng = np.random.default_rng(6)
    a, b = random_values(rng, dtype, (19, 300)), random_values(rng, dtype, (300, 27))
    exact = reference.exact(a) @ reference.exact(b)
    arguments = ["gemm", each.store(a), each.store(b), "--memory", "100K"]
    for overflow in ("wrap", "saturate"):
        want, misfit = reference.fit_integers(exact, result, overflow)
        assert_same_bits(each.array(*arguments, "--overflow", overflow), want)
    if misfit is not None:
        assert reference.index_text(misfit) in each.error(65, *arguments)


def test_integer_sums_may_pass_beyond_64_bits_and_return(each):
    a, b = each.store([[2**62, 2**62, 7]]), each.store([[2**62], [-(2**62)], [3]])
    assert each.text("gemm", a, b) == "21\n"


def test_integers_of_mixed_sign_and_float_output_are_still_summed_exactly(each):
    a, b = each.store(np.uint64([2**63 + 1, 2**63])), each.store(np.int8([1, -1]))
    assert_same_bits(each.array("gemm", a, b), np.int64(1))
    assert_same_bits(each.array("gemm", a, b, "--dtype", "float64"), np.float64(1))
    assert each.array("gemm", a, a, "--dtype", "float64") == float((2**63 + 1) ** 2 + 2**126)


@pytest.mark.large
def test_a_limit_on_address_space_does_not_hang_blas(host):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))

    a = host.store(np.ones((200, 200), "f4"))
    assert set(host.text("gemm", a, a, "--threads", 2, preexec_fn=limit).split()) == {"200"}


def test_integer_alpha_and_beta_stay_exact(host):
    a, b, c = host.store([[2**30 + 1]]), host.store([[2**30 + 1]]), host.store([[5]])
    assert (
        host.text("gemm", a, b, c, "--alpha", 3, "--beta", -2) == f"{3 * (2**30 + 1) ** 2 - 10}\n"
    )
    assert host.array("gemm", a, b, "--alpha", 0.5).dtype == np.float64
    assert "does not fit int64" in host.error(65, "gemm", a, b, "--alpha", 8)


@pytest.mark.parametrize("flag", ["--trans-a", "--trans-b"])
def test_a_matrix_by_its_own_transpose_is_read_once(each, flag):
    x = small_integers(np.random.default_rng(7), (3000, 140), "f4")
    stored = transposed(x, flag == "--trans-b")
    name = each.store(stored)
    report = each.report("gemm", name, name, flag, "-o", "out.npy", "--memory", "500K")
    assert report["bytes_read"] == x.nbytes
    assert_same_bits(each.load("out.npy"), x.T @ x)
    got = each.array("gemm", "-", "-", flag, "--memory", "64K", stdin=npy_bytes(stored.copy()))
    assert_same_bits(got, x.T @ x)


def test_a_tall_matrix_flows_through_pipes_without_a_temporary_file(each):
    rng = np.random.default_rng(8)
    a, b = small_integers(rng, (9000, 40), "f4"), small_integers(rng, (40, 35), "f4")
    arguments = ["gemm", "-", each.store(b), "--memory", "300K"]
    got = each.array(*arguments, stdin=npy_bytes(a), env={"TMPDIR": "/nonexistent"})
    assert_same_bits(got + np.float32(0), a @ b + np.float32(0))


def test_less_memory_means_more_passes_and_the_same_result(host):
    rng = np.random.default_rng(9)
    a, b = small_integers(rng, (2, 1024, 1024), "f4")
    names = host.store(a), host.store(b)
    assert passes(host, *names, "--memory", "8M") == (1, 1)
    assert sum(passes(host, *names, "--memory", "4800K")) == 3
    assert_same_bits(host.load("out.npy"), a @ b)


def test_host_memory_spares_the_files_when_the_device_is_small(device):
    a, b = small_integers(np.random.default_rng(10), (2, 600, 600), "f4")
    arguments = ["gemm", device.store(a), device.store(b), "-o", "out.npy", "-f"]
    arguments += ["--device-memory", "1200K", "--threads", 1]
    assert device.report(*arguments, "--memory", "1200K")["bytes_read"] > 2 * a.nbytes
    assert device.report(*arguments)["bytes_read"] == 2 * a.nbytes
    np.testing.assert_array_equal(device.load("out.npy"), a @ b)


def test_shapes_that_do_not_fit(host):
    a = host.store(np.ones((2, 3)))
    assert "--trans-a" in host.error(65, "gemm", a, a)
    assert "2x2" in host.error(65, "gemm", a, a, a, "--trans-b")
    assert "scalar" in host.error(65, "gemm", a, host.store(1.0))
    assert "--alpha" in host.error(64, "gemm", a, 2)
    assert "third" in host.error(64, "gemm", a, a, "--trans-b", "--beta", 2)
