"""Reductions: their accuracy, their passes, and their memory."""

import math
import subprocess
from fractions import Fraction

import numpy as np
import pytest
import reference
from harness import PROGRAM, assert_same_bits, npy_bytes, random_values

UNITS = ["portable", "avx2", "avx512"]


def awkward_floats(rng, dtype, kind):
    info = np.finfo(dtype)
    count = 5000
    if kind == "wide":
        exponents = rng.integers(info.minexp - info.nmant, info.maxexp - 14, count)
        return np.ldexp(rng.uniform(-1, 1, count), exponents).astype(dtype)
    if kind == "subnormal":
        return (rng.integers(-1000, 1000, count) * info.smallest_subnormal).astype(dtype)
    if kind == "largest":
        half = rng.uniform(0.5, 1, count // 2).astype(dtype) * info.max
        return rng.permutation(np.concatenate([half, -half, [1, info.tiny]]).astype(dtype))
    half = (rng.normal(size=count // 2) * 10.0 ** rng.integers(-12, 12, count // 2)).astype(dtype)
    return rng.permutation(np.concatenate([half, -np.nextafter(half, 0)]))


def check_exact_sums(gpuproc, dtype, kind):
    rng = np.random.default_rng([21, len(kind)])
    a = awkward_floats(rng, dtype, kind)
    name = gpuproc.store(a)
    total = sum(map(Fraction, a.tolist()))
    for chunk in ("52", "1M"):
        assert float(gpuproc.text("eval", "sum(x)", f"x={name}", "--chunk", chunk)) == float(total)
    mean = gpuproc.text("eval", "mean(x)", f"x={name}", "--dtype", "float64")
    assert float(mean) == float(total / a.size)
    for b in (np.ones_like(a), rng.uniform(-1, 1, a.size).astype(dtype) / 8192):
        assert float(gpuproc.text("dot", name, gpuproc.store(b))) == reference.dot(a, b)


@pytest.mark.parametrize("kind", ["wide", "subnormal", "largest", "cancelling"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
class TestExactSums:
    @pytest.mark.sweep(device=2)
    def test_on_each_engine(self, each, dtype, kind):
        check_exact_sums(each, dtype, kind)

    @pytest.mark.parametrize("unit", UNITS)
    @pytest.mark.sweep(6)
    def test_on_each_vector_unit(self, host, dtype, kind, unit, monkeypatch):
        monkeypatch.setenv("GPUPROC_SIMD", unit)
        check_exact_sums(host, dtype, kind)


@pytest.mark.parametrize(
    ("special", "total", "without_nans"),
    [
        ([np.inf], "inf", "inf"),
        ([-np.inf, -np.inf], "-inf", "-inf"),
        ([np.inf, -np.inf], "nan", "nan"),
        ([np.nan], "nan", "3000"),
        ([np.nan, np.inf], "nan", "inf"),
    ],
)
@pytest.mark.sweep(5, device=3)
def test_sums_of_what_is_not_finite(chunked, special, total, without_nans):
    for dtype in ("f4", "f8"):
        a = np.insert(np.ones(3000, dtype), [100, 2900][: len(special)], special)
        name = chunked.store(a)
        assert chunked.text("eval", "sum(x)", f"x={name}") == total + "\n"
        assert chunked.text("eval", "nansum(x)", f"x={name}") == without_nans + "\n"
        got = chunked.text("eval", "sum(x, axis=0)", f"x={name}[:, None]")
        assert got == total + "\n"


def test_an_integer_sum_has_every_digit(each):
    name = each.store(np.full((3, 2), 2**64 - 1, np.uint64))
    assert each.text("eval", "sum(x)", f"x={name}") == f"{6 * (2**64 - 1)}\n"
    assert "[0] does not fit uint64" in each.error(65, "eval", "sum(x, axis=0)", f"x={name}")
    got = each.array("eval", "sum(x, axis=0)", f"x={name}", "--dtype", "float64")
    assert_same_bits(got, np.full(2, 3.0 * 2**64))
    assert_same_bits(each.array("eval", "mean(x, axis=0)", f"x={name}"), np.full(2, 2.0**64))


def test_a_whole_reduction_is_a_plain_number_in_a_formula(host):
    x = np.arange(1, 5, dtype="f4")
    name = f"x={host.store(x)}"
    assert_same_bits(host.array("eval", "x / sum(x)", name), x / np.float32(10))
    assert_same_bits(host.array("eval", "x / sqrt(sum(x * x))", name), x / np.float32(30**0.5))
    assert_same_bits(host.array("eval", "sum(x)", name), np.float64(10))
    assert_same_bits(host.array("eval", "mean(x)", name), np.float32(2.5))
    counts = f"x={host.store(np.array([200, 100], 'u1'))}"
    assert host.text("eval", "min(x) - sum(x)", counts) == "-200\n"


def test_float64_sums_along_an_axis_are_compensated(chunked):
    x = np.full((3001, 2), 0.1)
    x[0], x[-1] = 1e9, -1e9
    got = chunked.array("eval", "sum(x, axis=0)", f"x={chunked.store(x)}")
    assert_same_bits(got, np.full(2, math.fsum(x[:, 0])))


@pytest.mark.sweep(device=1)
def test_a_large_mean_costs_the_variance_nothing(chunked):
    steps = np.random.default_rng(22).integers(-50, 50, (2000, 3))
    steps[:, 2] = 7
    name = chunked.store(2.0**30 + steps * 2.0**-22)
    got = chunked.array("eval", "var(x, axis=0)", f"x={name}")
    np.testing.assert_allclose(got, steps.var(axis=0) * 2.0**-44, rtol=1e-14)


def test_results_do_not_depend_on_timing(each):
    name = each.store(np.random.default_rng(23).normal(size=(3000, 50)))
    arguments = ["eval", "std(x, axis=0)", f"x={name}", "--chunk", "2K", "--threads"]
    first = each.array(*arguments, 1)
    for _ in range(3):
        assert_same_bits(each.array(*arguments, 7), first)


@pytest.mark.parametrize(
    "formula",
    [
        "x[:, 0, 0] + argmax(x, axis=(1, 2)) + var(x, axis=(1, 2))",
        "x - mean(x, axis=(1, 2), keepdims=True)",
        "sum(x, axis=(1, 2)) + min(x, axis=(1, 2))",
    ],
)
@pytest.mark.sweep(device=1)
def test_work_groups_share_a_large_frame(each, formula):
    def argmax(x, axis):
        return x.reshape(len(x), -1).argmax(axis=1)

    x = np.random.default_rng(26).integers(0, 5000, (5, 130, 200)).astype("f8")
    got = each.array("eval", formula, f"x={each.store(x)}", "--chunk", "500K")
    np.testing.assert_allclose(got, eval(formula, vars(np), {"x": x, "argmax": argmax}), 1e-12)


@pytest.mark.parametrize("dtype", ["float32", "int16", "uint64"])
@pytest.mark.sweep(device=2)
def test_the_first_of_equal_extremes_is_found(chunked, dtype):
    x = np.random.default_rng(24).integers(0, 3, (90, 70)).astype(dtype)
    for layout in ("npy", "npy-F"):
        formula = "argmax(x) * 10000 + argmin(x, axis=0) * 100 + argmax(x, axis=1, keepdims=True)"
        want = x.argmax() * 10000 + x.argmin(axis=0) * 100 + x.argmax(axis=1, keepdims=True)
        assert_same_bits(chunked.array("eval", formula, f"x={chunked.store(x, layout)}"), want)


@pytest.mark.parametrize("dtype", ["int8", "bool", "uint64", "uint8", "int16", "uint32", "int64"])
@pytest.mark.parametrize(
    ("shape", "axis"), [((3, 5000), 0), ((90, 32), 1), ((4, 70, 9), 1), ((50, 101), 1)]
)
@pytest.mark.sweep(12, device=1)
def test_extremes_and_truth_along_short_axes(each, dtype, shape, axis):
    rng = np.random.default_rng(22)
    x = random_values(rng, dtype, shape)
    x[rng.random(shape) < rng.choice([0, 0.5, 0.99, 1], np.sum(x, axis, keepdims=True).shape)] = 0
    names = ["max", "min", "any", "all", "argmax", "argmin"]
    formula = "; ".join(f"r{i} = {name}(x, axis={axis})" for i, name in enumerate(names))
    saves = [f"--save=r{i}={name}.npy" for i, name in enumerate(names)]
    each.run("eval", formula, f"x={each.store(x)}", *saves)
    for name in names:
        assert_same_bits(each.load(f"{name}.npy"), getattr(np, name)(x, axis))


@pytest.mark.parametrize("length", [64, 101, 256, 257])
def test_sums_of_short_rows_do_not_depend_on_the_tiles(host, length):
    x = np.random.default_rng(23).normal(size=(300, length))
    job = ["eval", "sum(x, axis=1) + var(x, axis=1)", f"x={host.store(x)}"]
    got = host.array(*job)
    np.testing.assert_allclose(got, x.sum(1) + x.var(1), atol=1e-13)
    assert_same_bits(host.array(*job, "--chunk", "7K"), got)


def test_reductions_of_nothing(host):
    name = f"x={host.store(np.zeros((0, 2), 'f4'))}"
    assert host.text("eval", "sum(x, axis=0)", name) == "0\n0\n"
    assert host.text("eval", "isnan(mean(x)) & all(x) & ~any(x)", name) == "1\n"
    for formula in ("max(x)", "argmin(x, axis=0)"):
        assert "no elements" in host.run("eval", formula, name, status=65)[1]
    name = f"x={host.store(np.array([[1, 2], [np.nan, np.nan]]))}"
    assert host.text("eval", "nanmax(x, axis=1)", name) == "2\nnan\n"
    assert "[1]" in host.error(65, "eval", "nanargmax(x, axis=1)", name)


def softmax(x):
    powers = np.exp(x - x.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


POWERS = "exp(x - max(x, axis=1, keepdims=True))"
PASSES = {
    "(x - mean(x, axis=0)) / std(x, axis=0)": (2, lambda x: (x - x.mean(0)) / x.std(0)),
    "(x - min(x)) / (max(x) - min(x))": (2, lambda x: (x - x.min()) / np.ptp(x)),
    "mean(x, axis=0) / std(x)": (1, lambda x: x.mean(0) / x.std()),
    "mean((x - mean(x)) ** 2) + max(x)": (2, lambda x: x.var() + x.max()),
    f"{POWERS} / sum({POWERS}, axis=1, keepdims=True)": (1, softmax),
    "max(sum(x, axis=1))": (1, lambda x: x.sum(1).max()),
}


@pytest.mark.parametrize("formula", PASSES)
@pytest.mark.sweep(device=2)
def test_nested_reductions_take_the_fewest_passes(each, formula):
    passes, want = PASSES[formula]
    x = np.random.default_rng(25).normal(size=(500, 40))
    options = ["-o", "out.npy", "--chunk", "4K", "-f"]
    report = each.report("eval", formula, f"x={each.store(x)}", *options)
    assert (report["passes"], report["bytes_read"]) == (passes, passes * x.nbytes)
    np.testing.assert_allclose(each.load("out.npy"), want(x), rtol=1e-11)

    # A pipe is copied only if it is needed twice.
    piped = ["eval", formula, "x=-:dtype=f64,shape=-1x40", *options]
    nowhere = {"stdin": x.tobytes(), "env": {"TMPDIR": "/nonexistent", "GPUPROC_DEVICE": "host"}}
    if passes > 1:
        assert "TMPDIR" in each.error(74, *piped, **nowhere)
    else:
        each.run(*piped, **nowhere)
    each.run(*piped, stdin=x.tobytes())
    np.testing.assert_allclose(each.load("out.npy"), want(x), rtol=1e-11)


@pytest.mark.parametrize("piped", [False, True])
def test_small_operands_are_read_once(each, piped):
    rng = np.random.default_rng(26)
    x = random_values(rng, "uint16", (50, 30, 20))
    dark, flat = random_values(rng, "uint16", (30, 20)), rng.normal(size=(30, 20)).astype("f4")
    names = [f"x={each.store(x)}", f"dark={each.store(dark, 'h5-gzip')}"]
    names.append("flat=-" if piped else f"flat={each.store(flat, 'npy-F')}")
    arguments = ["eval", "(x - dark) / (flat - dark)", *names, "-o", "out.npy", "--chunk", "1000"]
    report = each.report(*arguments, stdin=npy_bytes(flat))
    assert report["bytes_read"] == x.nbytes + dark.nbytes + flat.nbytes
    assert_same_bits(each.load("out.npy"), (x.astype("f4") - dark) / (flat - dark))


@pytest.mark.parametrize("layout", ["npy", "npy.gz", "npy-F", "h5-chunked"])
@pytest.mark.sweep(device=1)
def test_results_larger_than_memory(each, layout):
    x = np.random.default_rng(27).integers(-999, 999, (40, 3, 7000)).astype("i2")
    x = x.T.copy() if layout == "npy-F" else x
    axis = 2 if layout == "npy-F" else 0
    formula = f"sum(x, axis={axis}) - max(x, axis={axis}) + argmin(x) + sum(min(x, axis=(0, 2)))"
    arguments = ["eval", formula, f"x={each.store(x, layout)}", "--memory", "128K", "-o", "out.npy"]
    assert "in bands of" in each.run(*arguments, "-v")[1]
    want = x.sum(axis) - x.max(axis) + x.argmin() + x.min(axis=(0, 2)).sum()
    assert_same_bits(each.load("out.npy"), want)


@pytest.mark.large
@pytest.mark.parametrize("shape", ["40000x4096", "40x4096000"])
@pytest.mark.sweep(1)
def test_a_mean_of_ten_times_the_memory_stays_within_it(host, shape):
    host.run("generate", "ramp", "--shape", shape, "--dtype", "int32", "-o", "x.npy")
    idle = host.report("eval", "mean(x, axis=0)", "x=x.npy[:2, :2]")["peak_memory"]
    arguments = ["eval", "mean(x, axis=0)", "x=x.npy", "-o", "out.npy", "--threads", 8]
    assert host.report(*arguments, "--memory", "62M")["peak_memory"] - idle < 62 * 2**20
    rows, columns = map(int, shape.split("x"))
    assert_same_bits(host.load("out.npy"), np.arange(columns) + columns * (rows - 1) / 2)
    (host.folder / "x.npy").unlink()


@pytest.mark.sweep(device=1)
def test_a_fault_inside_a_reduction_gives_its_index(chunked):
    x = np.ones((30, 7, 5), "i4")
    x[17, 4, 2] = 0
    for layout in ("npy", "npy-F"):
        name = f"x={chunked.store(x, layout)}"
        for axis in (None, 1):
            message = chunked.error(65, "eval", f"sum(1 // x, axis={axis})", name, "-o", "-")
            assert "[17, 4, 2]" in message and "division by zero" in message


@pytest.mark.sweep(device=1)
def test_the_spread_of_large_numbers(chunked):
    steps = np.array([0, 100, 200, 300, 1001] * 30)
    got = chunked.array("eval", "std(x)", f"x={chunked.store(1700000000000000001 + steps)}")
    assert got == pytest.approx(steps.std(), rel=1e-14)
    x = np.array([[1e308, 1], [-1e308, np.inf], [1e308, 2]] * 30)
    assert chunked.text("eval", "var(x, axis=0)", f"x={chunked.store(x)}") == "inf\nnan\n"


def run_in_bash(gpuproc, script):
    command = ["timeout", "100", "bash", "-ec", script.replace("gpuproc", str(PROGRAM))]
    return subprocess.check_output(
        command, cwd=gpuproc.folder, env=gpuproc.environment(), text=True
    )


def test_separate_streams_may_differ_in_length(host):
    script = "gpuproc eval 'sum(a) - sum(b)' a=<(echo ab):dtype=uint8 b=<(echo a):dtype=uint8"
    assert run_in_bash(host, script) == f"{ord('b')}\n"


def test_streams_may_have_one_writer(each):
    name = each.store(np.arange(10**6))
    script = f"""mkfifo p q
        tee p q < {name} > /dev/null & gpuproc compare q p
        tee p < {name} | gpuproc eval 'sum(x - y + 1)' x=p y=-"""
    assert run_in_bash(each, script) == "1000000\n"
