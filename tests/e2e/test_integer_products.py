"""Integer products on the host, which cuts the values into limbs for the BLAS."""

import numpy as np
import pytest
import reference
from harness import assert_same_bits, random_values


def check(host, formula, exact, *options, **arrays):
    """Wrapping shows the low 64 bits of each sum, and float64 the high ones."""
    names = [f"{name}={host.store(*array)}" for name, array in arrays.items()]
    job = ["eval", formula, *names, *options]
    wrapped = host.array(*job, "--overflow", "wrap")
    assert_same_bits(wrapped.view("u8"), (exact % 2**64).astype("u8"))
    assert_same_bits(host.array(*job, "--dtype", "float64"), exact.astype("f8"))


@pytest.mark.parametrize("bits", [63, 26, 31, 22, 23, 44, 45, 1])
@pytest.mark.parametrize("depth", [128, 1025])
def test_the_largest_sums_of_each_width_are_exact(host, bits, depth):
    """Every limb is as large as it can be, and odd where it can be, so any rounding would show."""
    rng = np.random.default_rng(bits)
    extremes = np.int64([2**bits - 1, -(2**bits), -1, 2**bits - 2])
    a = np.repeat(rng.choice(extremes, (48, 1)), depth, axis=1)
    b = np.repeat(rng.choice(extremes, (1, 40)), depth, axis=0)
    a[:, 0] = b[0] = 1
    exact = reference.exact(a[:, 1:2]) * reference.exact(b[1:2]) * (depth - 1) + 1
    check(host, "a @ b", exact, a=(a,), b=(b,))


@pytest.mark.parametrize(
    ("left", "right", "layouts", "options"),
    [
        ("int64", "int64", ("npy", "npy"), []),
        ("uint64", "uint64", ("npy-F", "npy"), ["--memory", "2M"]),
        ("int32", "int32", ("npy", "npy-F"), ["--threads", "3"]),
        ("int16", "int64", ("npy-F", "npy-F"), ["--memory", "300K"]),
        ("uint32", "int32", ("npy", "npy"), ["--threads", "1"]),
    ],
)
def test_values_from_the_whole_range(host, left, right, layouts, options):
    rng = np.random.default_rng(1)
    a, b = random_values(rng, left, (2, 61, 150)), random_values(rng, right, (150, 53))
    exact = reference.exact(a) @ reference.exact(b)
    check(host, "a @ b", exact, *options, a=(a, layouts[0]), b=(b, layouts[1]))


@pytest.mark.parametrize("shape", [(30, 300), (3000, 24)])
def test_a_matrix_by_its_own_transpose(host, shape):
    """Over several tiles of one triangle, and in partial sums on several threads."""
    x = random_values(np.random.default_rng(2), "int64", shape)
    exact = reference.exact(x.T) @ reference.exact(x)
    check(host, "x.T @ x", exact, "--chunk", "8K", x=(x,))


def test_only_products_that_gain_load_the_blas(host):
    a, v = host.store(np.ones((100, 100), "i8")), host.store(np.ones(100, "i8"))
    assert "blas" in host.run("gemm", a, a, "-v")[1]
    assert "exact integer loops" in host.run("gemm", a, v, "-v")[1]
