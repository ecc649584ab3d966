"""cumsum and nancumsum against exact arithmetic, and their bits however the job is cut."""

from fractions import Fraction

import numpy as np
import pytest
from harness import INTEGERS, assert_same_bits, npy_bytes, random_shape, random_values

CUTS = [[], ["--chunk", "200", "--threads", "3"], ["--memory", "64K"], ["--threads", "1"]]


def exact_cumsum(x, axis):
    """Rounded once."""
    if x.dtype.kind == "c":
        return (exact_cumsum(x.real, axis) + 1j * exact_cumsum(x.imag, axis)).astype(x.dtype)
    return np.cumsum(np.vectorize(Fraction, "O")(x.astype("f8")), axis).astype(x.dtype)


@pytest.mark.parametrize("seed", range(150))
@pytest.mark.sweep(12, device=0)
def test_random_arrays_in_any_layout(each, seed):
    rng = np.random.default_rng(seed)
    dtype = np.dtype(rng.choice(["bool", *INTEGERS, "f4", "f8", "c8", "c16"]))
    x = rng.integers(-100 * (dtype.kind != "u"), 100, random_shape(rng)).astype(dtype)
    x = x + 1j * np.flip(x) if dtype.kind == "c" else x
    axis = None if seed % 5 == 0 or x.ndim == 0 else int(rng.integers(-x.ndim, x.ndim))
    name = each.store(x) if dtype.kind == "c" else each.store_anyhow(x, rng)
    output = ["-", "out.npy", "out.h5"][seed % 3]
    got = each.array("eval", f"cumsum(x, {axis})", f"x={name}", *CUTS[seed % 4], output=output)
    np.testing.assert_array_equal(got, np.cumsum(x, axis), strict=True)


@pytest.mark.parametrize("dtype", ["f8", "f4", "c8", "c16"])
@pytest.mark.parametrize(
    ("shape", "axis"), [((3000,), 0), ((2, 600, 9), 1), ((5, 1100), 0), ((700, 3), 0)]
)
@pytest.mark.sweep(4, device=1)
def test_accuracy_and_the_same_bits_everywhere(each, host, dtype, shape, axis):
    rng = np.random.default_rng(1)
    real, imaginary = rng.normal(size=(2, *shape)) * 10.0 ** rng.integers(-3, 3, (2, *shape))
    x = (real + 1j * imaginary if dtype[0] == "c" else real).astype(dtype)
    job = ["eval", f"cumsum(x, axis={axis})", f"x={host.store(x)}"]
    first = host.array(*job)
    part = x.real.dtype
    np.testing.assert_array_max_ulp(first.view(part), exact_cumsum(x, axis).view(part), 1)
    for options in CUTS:
        assert each.array(*job, *options, output="out.npy").tobytes() == first.tobytes()


def test_cancellation_loses_nothing(host):
    x = np.tile([1e16, 1.0, -1e16], 400)
    assert_same_bits(host.array("eval", "cumsum(x)", f"x={host.store(x)}"), exact_cumsum(x, 0))


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.sweep(device=1)
def test_nans_infinities_and_zeros(each, dtype):
    x = np.ones((4, 600), dtype)
    x[0, 300], x[1, 5], x[2, 5], x[2, 400], x[3] = np.nan, np.inf, np.inf, -np.inf, -0.0
    for function in np.cumsum, np.nancumsum:
        got = each.array("eval", f"{function.__name__}(x, 1)", f"x={each.store(x)}")
        with np.errstate(invalid="ignore"):
            want = function(x, 1)
        assert_same_bits(got, np.where(np.isnan(want), np.nan, want))


@pytest.mark.parametrize("dtype", ["int64", "uint64", "uint32", "int8"])
@pytest.mark.sweep(device=0)
def test_integers_are_exact(each, dtype):
    x = random_values(np.random.default_rng(2), dtype, (700, 2))
    exact = np.cumsum(x.astype(object), 0)
    job = ["eval", "cumsum(x, 0)", f"x={each.store(x)}", "--chunk", "2K"]
    assert_same_bits(each.array(*job, "--overflow", "wrap"), np.cumsum(x, 0))
    limits = np.iinfo(np.cumsum(x).dtype)
    want = np.clip(exact, limits.min, limits.max).astype(limits.dtype)
    assert_same_bits(each.array(*job, "--overflow", "saturate"), want)
    np.testing.assert_allclose(each.array(*job, "--dtype", "f8"), exact.astype("f8"), 1e-15)


@pytest.mark.parametrize(
    ("values", "dtype"), [([1, 2**63 - 2, 1, -5], "int64"), ([1, 3e38, 3e38, -3e38], "float32")]
)
def test_a_sum_that_does_not_fit_is_an_error(host, values, dtype):
    x = host.store(np.array(values, dtype))
    message = host.error(65, "eval", "cumsum(x)", f"x={x}", "-o", "out.npy")
    assert f"at index [2] does not fit {dtype}" in message


def test_differences_of_unsigned_integers_may_be_negative(host):
    x, y = np.random.default_rng(3).integers(0, 256, (2, 900), "u1")
    operands = [f"x={host.store(x)}", f"y={host.store(y)}"]
    got = host.array("eval", "flip(cumsum(x - y))", *operands, "--dtype", "int32")
    assert_same_bits(got, np.cumsum(x.astype("i4") - y, dtype="i4")[::-1])


@pytest.mark.parametrize("shape", [(40000,), (20, 50, 40)])
def test_fused_with_its_neighbours_in_one_pass(host, shape):
    x = np.random.default_rng(4).integers(0, 9, shape).astype("f4")
    job = ["eval", "nancumsum(x * x, 0) / 4 + 1", "x=-", "--chunk", "1K", "-o", "out.npy"]
    report = host.report(*job, stdin=npy_bytes(x), env={"TMPDIR": "/nonexistent"})
    assert_same_bits(host.load("out.npy"), np.cumsum(x * x, 0) / 4 + 1)
    assert (report["passes"], report["bytes_read"]) == (1, x.nbytes)


def test_frames_whose_sums_exceed_the_memory(host):
    x = np.random.default_rng(5).integers(0, 9, (3, 70, 300), "u2")
    got = host.array("eval", "cumsum(x, 0)", "x=-", "--memory", "128K", stdin=npy_bytes(x))
    assert_same_bits(got, np.cumsum(x, 0))


@pytest.mark.parametrize("axis", [0, 1])
def test_shards(host, axis):
    x = np.random.default_rng(6).normal(size=(300, 280))
    job = ["eval", f"cumsum(x, {axis})", f"x={host.store(x)}", "--chunk", "1K"]
    assert_same_bits(host.array("merge", *host.shards(3, *job)), host.array(*job))
