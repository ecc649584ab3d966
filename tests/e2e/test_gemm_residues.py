"""The int8 kernels: integers must be exact, and float64 as accurate as DGEMM on any data.

The rival is a float64 running sum of exact products, which is what DGEMM computes, and the truth is
summed in long double. On a GPU the matrices are larger, so only some rows get those.
"""

from functools import cache

import numpy as np
import pytest
import test_gemm_accuracy as float32
from harness import DEVICE, assert_same_bits
from test_gemm_accuracy import K, M, N, multiply, multiply_arrays

KERNELS = ["wgmma-s8", "mma-s8"] if DEVICE == "gpu" else ["s8-reference"]
ROWS = np.r_[:8, 8 : M - 1 : M // 4, M - 1]
COLUMNS = np.r_[: min(N, 300) - 8, N - 8 : N]
ROUNDING = 2.0**-53

every_kernel = pytest.mark.parametrize("kernel", KERNELS)
needs_long_double = pytest.mark.skipif(
    np.finfo(np.longdouble).nmant < 63, reason="long double is no wider than float64"
)


def decades(rng, shape, most=140):
    return 10 ** rng.uniform(-most, most, shape)


def picker_of(most):
    def make(rng, a, b):
        scale = decades(rng, K, most)
        return a * scale, b * (scale < 1)[:, None]

    return make


def unsampled_giants(rng, a, b):
    """They lie in a block that the samples skip, and meet only zeros."""
    a[:, 130], b[130] = 1e9, 0
    return a, b


def overlapping_in(terms):
    def make(rng, a, b):
        a[:, terms : K // 2], b[K // 2 :] = 0, 0
        return a, b

    return make


def equal_roundings(rng, a, b):
    """All the terms round the same way."""
    return np.full(a.shape, 0.1) * decades(rng, (M, 1), 1), np.full(b.shape, 0.7)


def zero_lines(rng, a, b):
    a[2], b[:, 3] = 0, 0
    return a, b


CASES = {
    "normal": None,
    "unsampled giants": unsampled_giants,
    **float32.CASES,
    "widely scaled lines": lambda rng, a, b: (a * decades(rng, (M, 1)), b * decades(rng, N)),
    "widely mixed rows": lambda rng, a, b: (a * decades(rng, a.shape), b),
    "both widely mixed": lambda rng, a, b: (a * decades(rng, a.shape), b * decades(rng, b.shape)),
    **{f"{most} decades against a picker": picker_of(most) for most in (0.5, 1, 2, 140)},
    **{f"overlapping in {terms}": overlapping_in(terms) for terms in (1, 3, 20)},
    "heavy tails": lambda rng, a, b: (rng.standard_t(2, a.shape), rng.standard_t(2, b.shape)),
    "one side whole": lambda rng, a, b: (a, np.round(b * 9)),
    "equal roundings": equal_roundings,
    "zero lines": zero_lines,
    "triangles": lambda rng, a, b: (np.triu(a), np.triu(b)),
    "float64's subnormal inputs": lambda rng, a, b: (a * 1e-315, b * 1e300),
    "float64's subnormal results": lambda rng, a, b: (a * 1e-158, b * 1e-158),
    "the least that is scaled": lambda rng, a, b: (a * 1e-145, b * 1e-145),
    "the most that is scaled": lambda rng, a, b: (a * 1e142, b * 1e142),
    "near float64's overflow": lambda rng, a, b: (a * 1e152, b * 1e153),
}


def references(a, b):
    """The rival's product, the true one and |A||B|, for some of the rows and columns."""
    a, b = a[ROWS].astype(np.longdouble), b[:, COLUMNS].astype(np.longdouble)
    rival = np.zeros((len(a), b.shape[1]))
    for column, row in zip(a.T, b, strict=True):
        rival = (rival + np.outer(column, row)).astype("f8")
    return rival, a @ b, abs(a) @ abs(b)


def assert_as_accurate(got, a, b):
    """Returns the worst error, relative to |A||B|."""
    rival, *wanted = references(a, b)
    ours, theirs = (float32.errors(x, *wanted) for x in (got[np.ix_(ROWS, COLUMNS)], rival))
    print("errors in roundings", *(f"{x / ROUNDING:.2f}" for x in (*ours, *theirs)))
    assert ours[0] <= max(1.1 * theirs[0], ROUNDING) and ours[1] <= max(1.5 * theirs[1], ROUNDING)
    assert (abs(got - a @ b) <= 1e-13 * (abs(a) @ abs(b)) + K * 5e-324).all()
    return ours[1]


@cache
def normal():
    rng = np.random.default_rng(1)
    return rng.normal(size=(M, K)), rng.normal(size=(K, N))


def full_range(rng, dtype, shape):
    if dtype == "?":
        return rng.random(shape) < 0.5
    limits = np.iinfo(dtype)
    values = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    values[0], values[:, 0] = [limits.min or limits.max] * 2
    return values


@needs_long_double
@every_kernel
@pytest.mark.parametrize("name", CASES)
@pytest.mark.sweep(2)
def test_float64_is_as_accurate_as_dgemm(device, name, kernel):
    a, b = CASES[name](np.random.default_rng(2), *(x.copy() for x in normal()))
    worst = assert_as_accurate(multiply_arrays(device, kernel, a, b), a, b)
    # No kernel that adds floats does so well, so ordinary data was not left to one.
    assert name != "normal" or worst < 0.3 * ROUNDING


@needs_long_double
@every_kernel
@pytest.mark.parametrize("imaginary", [1, 0.01, 1e-20])
@pytest.mark.parametrize("flags", [[], ["--trans-a", "--trans-b"]], ids=str)
@pytest.mark.sweep(0)
def test_each_part_of_a_complex_product_is_accurate(device, flags, imaginary, kernel):
    a, b = (x + 1j * imaginary * x[::-1, ::-1] for x in normal())
    got = multiply_arrays(device, kernel, *(x.T.copy() if flags else x for x in (a, b)), *flags)
    left = a.view("f8")
    for part, rows in [(got.real, (b.real, -b.imag)), (got.imag, (b.imag, b.real))]:
        worst = assert_as_accurate(part, left, np.stack(rows, 1).reshape(2 * K, N))
        assert imaginary != 1 or worst < 0.3 * ROUNDING


@every_kernel
@pytest.mark.sweep(0)
def test_an_identity_changes_nothing(device, kernel):
    a = normal()[0]
    assert_same_bits(multiply_arrays(device, kernel, a, np.eye(K)), a)


@every_kernel
@pytest.mark.parametrize("dtype", ["f8", "c16"])
@pytest.mark.sweep(0)
def test_infinities_and_nan_reach_only_their_lines_and_results_repeat(device, dtype, kernel):
    rng = np.random.default_rng(3)
    a, b = (rng.normal(size=s).view(dtype) for s in [(600, 640), (640, 1200)])
    b = b[: a.shape[1]]
    clean = multiply_arrays(device, kernel, a, b)
    assert_same_bits(multiply_arrays(device, kernel, a, b).view("f8"), clean.view("f8"))
    a[3, 10], a[9], a[11, 300], b[20, 5], b[10, 6] = np.inf, 0, np.nan, -np.inf, 0
    a[7, 30], b[30, 9] = 1e200, -1e200
    got = multiply_arrays(device, kernel, a, b)
    np.testing.assert_allclose(
        got.view("f8"), np.einsum("ik,kj->ij", a, b).view("f8"), 1e-12, 1e-12
    )
    np.testing.assert_array_equal(got[256:, 256:], clean[256:, 256:])


@every_kernel
@pytest.mark.parametrize(
    "dtypes", [("u1", "i1"), ("i1", "i1"), ("i1", "u1"), ("u1", "?"), ("i2", "u2")], ids=str
)
@pytest.mark.sweep(1)
@pytest.mark.needs("float64")
def test_small_integers_are_exact(device, dtypes, kernel):
    """Through a stack, with lines that are and are not aligned."""
    rng = np.random.default_rng(4)
    a, b = full_range(rng, dtypes[0], (2, 259, 332)), full_range(rng, dtypes[1], (332, 131))
    np.testing.assert_array_equal(multiply_arrays(device, kernel, a, b), a.astype("f8") @ b)


@every_kernel
@pytest.mark.sweep(0)
def test_sums_of_bytes_pass_the_range_of_int32(device, kernel):
    a = np.full((3, 70_000), 255, "u1")
    assert set(multiply_arrays(device, kernel, a, a.T).flat) == {70_000 * 255**2}


@every_kernel
@pytest.mark.parametrize(
    ("dtypes", "depth"),
    [(("i4", "i4"), 300), (("i8", "u8"), 300), (("u8", "u8"), 17_000), (("i8", "i1"), 300)],
    ids=str,
)
@pytest.mark.sweep(0)
def test_wide_integers_are_exact_and_rounded_once(device, dtypes, depth, kernel):
    rng = np.random.default_rng(5)
    side = 1 + 12_000 // depth
    a, b = full_range(rng, dtypes[0], (side, depth)), full_range(rng, dtypes[1], (depth, side + 1))
    exact = a.astype(object) @ b.astype(object)
    assert_same_bits(multiply_arrays(device, kernel, a, b, "--dtype", "f64"), exact.astype("f8"))
    wrapped = multiply_arrays(device, kernel, a, b, "--overflow", "wrap")
    np.testing.assert_array_equal(wrapped.view("u8"), (exact % 2**64).astype("u8"))


@every_kernel
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2"])
@pytest.mark.sweep(0)
def test_sides_that_outgrow_their_type_get_enough_moduli(device, dtype, kernel):
    a = full_range(np.random.default_rng(9), dtype, (5, 512))
    formula = "(a * a - 3 * a) @ (-a).T"
    env = {"GPUPROC_GEMM_KERNEL": kernel}
    got = device.array("eval", formula, f"a={device.store(a)}", "--dtype", "f64", env=env)
    np.testing.assert_array_equal(got, eval(formula, {"a": a.astype("i8")}).astype("f8"))


@every_kernel
@pytest.mark.parametrize("dtype", ["i8", "f8"])
@pytest.mark.sweep(0)
def test_sums_as_large_as_the_moduli_allow(device, dtype, kernel):
    """Equal lines reach the bound by which the moduli are counted. A run tries one size."""
    for value in np.geomspace(1, 2**50, 16).astype(np.int64) | 1:
        a = np.full((2, 128), value, dtype) * np.array([[1], [-1]], dtype)
        got = multiply_arrays(device, kernel, a, a.T, "--dtype", "f64")
        np.testing.assert_array_equal(got[0], [float(s * 128 * int(value) ** 2) for s in (1, -1)])


@every_kernel
@pytest.mark.parametrize(("dtype", "limit"), [("i1", "4M"), ("i8", "40M"), ("f8", "40M")])
@pytest.mark.sweep(0)
def test_every_element_is_in_its_place(device, dtype, limit, kernel):
    """Through slabs, both orientations and the symmetric path."""
    x = np.random.default_rng(6).integers(-128, 128, (3000, 530)).astype(dtype)
    want = x.T.astype("f8") @ x.astype("f8")
    for stored, flag, memory in [(x, "--trans-a", limit), (x.T.copy(), "--trans-b", "1G")]:
        name = device.store(stored)
        got = multiply(device, kernel, name, name, flag, "--device-memory", memory)
        np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("shim", [None, "miscompiles-products"])
@pytest.mark.sweep(0)
def test_the_portable_kernel_and_the_host_take_panels_of_bytes(device, shim):
    rng = np.random.default_rng(7)
    a, b = full_range(rng, "i1", (70, 90)), full_range(rng, "u1", (90, 50))
    env = {"GPUPROC_GEMM_KERNEL": "portable", "GPUPROC_CACHE": device.folder / "cache"}
    job = ["gemm", device.store(a), device.store(b), "-o", "out.npy"]
    assert ("wrong answers" in device.run(*job, env=env, shim=shim)[1]) == bool(shim)
    np.testing.assert_array_equal(device.load("out.npy"), a.astype("i8") @ b)


@pytest.mark.sweep(0)
def test_a_wrong_int8_kernel_gives_way(device):
    a = np.random.default_rng(8).integers(99, size=(9, 200), dtype="i4")
    env = {"GPUPROC_GEMM_KERNEL": "s8-reference", "GPUPROC_CACHE": device.folder / "cache"}
    job = ["gemm", device.store(a), device.store(a.T), "-o", "out.npy", "-v"]
    _, log = device.run(*job, env=env, shim="miscompiles-tensors")
    assert "s8-reference gave wrong answers; falling back to portable" in log
    np.testing.assert_array_equal(device.load("out.npy"), a @ a.T)
