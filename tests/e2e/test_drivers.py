"""Drivers that build kernels wrongly, devices that lack features, and GPUs that are slow."""

import json
import re

import numpy as np
import pytest
from harness import ROOT, assert_same_bits, random_values
from poor_drivers import IS_POOR
from scipy import ndimage
from test_devices import needs_pocl, only_pocl

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

POOR = "no-float64 no-subnormals no-exact-sqrt"
X = np.random.default_rng(0).integers(-99, 99, (30, 40)).astype("f4")


def own_cache(device):
    return {"GPUPROC_CACHE": device.folder / "cache"}


def awkward_floats(seed):
    """A third are subnormal, or nearly so."""
    rng = np.random.default_rng(seed)
    tiny = (rng.normal(size=3000) * 2.0 ** rng.integers(-149, -120, 3000)).astype("f4")
    return np.where(rng.random(3000) < 0.3, tiny, random_values(rng, "f4", 3000))


def on_the_device(device, *job, shim=POOR):
    _, log = device.run(*job, "-o", "out.npy", "-f", "-v", shim=shim)
    assert "stands in" not in log
    return device.load("out.npy")


def assert_same_numbers(got, want):
    assert_same_bits(*(np.where(np.isnan(a), a.dtype.type("nan"), a) for a in (got, want)))


def test_the_main_operations_are_exact_on_a_poor_device(device):
    a, b = awkward_floats(1), awkward_floats(2)
    x, y = device.store(a), device.store(b)
    assert_same_numbers(on_the_device(device, "multiply", x, y), a * b)
    got = on_the_device(device, "scale-sqrt", x, "--scale", 0.3)
    assert_same_numbers(got, np.sqrt(a * np.float32(0.3) + 0))
    tiny = device.store(np.float32([1e-45, 3e-45, 1e30, -1e30]))
    assert on_the_device(device, "dot", tiny, device.store(np.ones(4, "f4"))) == 3 * 2.0**-149
    name = device.store(X)
    np.testing.assert_array_equal(on_the_device(device, "gemm", name, device.store(X.T)), X @ X.T)
    assert "lacks     float64, float32 sub" in device.run("multiply", x, y, "-v", shim=POOR)[1]


def test_a_filter_keeps_subnormals_on_a_poor_device(device):
    x = np.full(9, 2.0**-140, "f4")
    job = ["eval", "uniform_filter(x, 3)", f"x={device.store(x)}"]
    assert_same_bits(device.array(*job, shim=POOR), x)


def test_a_dot_of_small_integers_keeps_their_signs(device):
    """Mesa 22 builds this kernel wrongly."""
    name = device.store(np.int16([-5, 7, -9]))
    assert device.text("dot", name, name) == "155\n"


@pytest.mark.sweep(0)
@pytest.mark.parametrize("overflow", ["error", "wrap"])
def test_mesa_keeps_every_kind_of_fault(device, overflow):
    """Mesa 22 loses this check, and keeps that for overflow."""
    names = f"x={device.store(np.uint16([5, 3]))}", f"dark={device.store(np.uint16([9, 1]))}"
    assert "negative" in device.error(65, "eval", "2 ** (x - dark)", *names, "--overflow", overflow)


@pytest.mark.sweep(0)
def test_mesa_builds_the_matrix_kernel_of_gpus(device):
    job = ["gemm", device.store(X), device.store(X.T)]
    got = device.array(*job, env={"GPUPROC_GEMM_KERNEL": "portable"})
    np.testing.assert_array_equal(got, X @ X.T)


@pytest.mark.sweep(1)
@pytest.mark.parametrize("shim", [POOR, "no-subnormals", "no-float64"])
def test_a_poor_device_accumulates_in_float64(device, shim):
    x = np.float32([[1e8, 1e-45], [1, 1e-45], [-1e8, 6e-45]])
    got = on_the_device(device, "eval", "mean(x, axis=0)", f"x={device.store(x)}", shim=shim)
    assert_same_bits(got, x.astype("f8").mean(axis=0).astype("f4"))


@pytest.mark.sweep(0)
@pytest.mark.parametrize("shim", [POOR, "no-subnormals", "no-exact-sqrt"])
@pytest.mark.parametrize(
    "formula",
    [
        "(x + y) / (x - y)",
        "where(x < y, floor(x), ceil(y)) + sign(x) + (x == y)",
        "maximum(x, y) - minimum(x, y)",
        "sqrt(i * 0.1) / 7",
    ],
)
def test_arithmetic_is_exact_on_a_poor_device(device, shim, formula):
    arrays = {"x": awkward_floats(3), "y": awkward_floats(4), "i": np.arange(-9, 999, dtype="i2")}
    operands = [f"{name}={device.store(array)}" for name, array in arrays.items()]
    used = [operand for operand in operands if (operand[0] == "i") == ("i *" in formula)]
    got = on_the_device(device, "eval", formula, *used, shim=shim)
    assert_same_numbers(got, eval(formula, vars(np), arrays))


@pytest.mark.sweep(0)
@pytest.mark.parametrize("name", ["log", "log2", "log10", "cbrt", "sin", "expm1", "exp"])
def test_functions_keep_subnormals_on_a_poor_device(device, name):
    x = np.float32([1e-45, 3e-41, 1e-38, 0.5, 0] + [-88, -95, -103, -200] * (name == "exp"))
    got = on_the_device(device, "eval", f"{name}(x)", f"x={device.store(x)}")
    np.testing.assert_array_max_ulp(got, getattr(np, name)(x.astype("f8")).astype("f4"), 4)


def test_only_float64_data_is_refused(device):
    name = device.store(np.float64([4]))
    assert "lacks float64" in device.error(69, "eval", "log2(x)", f"x={name}", shim=POOR)
    assert device.text("eval", "log2(x)", f"x={name}", "--device", "auto", shim=POOR) == "2\n"
    job = ["eval", "var(x, axis=0) + median(x, axis=0)", f"x={device.store(X)}", "-o", "out.npy"]
    assert "the host stands in" in device.run(*job, "-v", shim=POOR)[1]
    np.testing.assert_allclose(device.load("out.npy"), X.var(0) + np.median(X, 0), rtol=1e-5)


def test_a_wrong_kernel_is_avoided_and_a_right_one_is_tried_once(device):
    job = ["eval", "x + 1", f"x={device.store(X)}", "-o", "out.npy", "-f"]
    wrong = {"env": {"GPUPROC_CACHE": device.folder / "wrong"}, "shim": "miscompiles-sums"}
    for _ in range(2):
        assert "wrong answers" in device.warning(*job, **wrong)
        np.testing.assert_array_equal(device.load("out.npy"), X + 1)
    assert device.text(*job, env=own_cache(device)) == ""
    (verdict,) = (device.folder / "cache").glob("*.verdict")
    written = verdict.stat().st_mtime_ns
    assert device.text(*job, env=own_cache(device)) == ""
    assert verdict.stat().st_mtime_ns == written


def test_a_wrong_matrix_kernel_is_avoided(device):
    job = ["gemm", device.store(X), device.store(X.T), "-o", "out.npy"]
    message = device.warning(*job, env=own_cache(device), shim="miscompiles-products")
    assert "wrong answers" in message
    np.testing.assert_array_equal(device.load("out.npy"), X @ X.T)


@pytest.mark.sweep(0)
@pytest.mark.parametrize("shim", ["miscompiles-tensors", None])
def test_a_tensor_kernel_gives_way_only_if_it_is_wrong(device, shim):
    env = {**own_cache(device), "GPUPROC_GEMM_KERNEL": "split-reference"}
    x = X.reshape(6, 200)
    job = ["gemm", device.store(x), device.store(x.T), "-o", "out.npy", "-v"]
    _, log = device.run(*job, env=env, shim=shim)
    assert ("split-reference gave wrong answers" in log) == bool(shim)
    np.testing.assert_array_equal(device.load("out.npy"), x @ x.T)


@pytest.mark.sweep(0)
def test_the_host_stands_in_for_a_wrong_filter(device):
    env = {**own_cache(device), "GPUPROC_GEMM_KERNEL": "split-reference"}
    x = np.random.default_rng(2).integers(-9, 9, (300, 20)).astype("f4")
    job = ["eval", "v, i = top_k(x @ x.T, 3); i", f"x={device.store(x)}", "-o", "out.npy", "-v"]
    _, log = device.run(*job, env=env, shim="miscompiles-tensors")
    assert "the host stands in for the search of a product" in log
    want = np.argsort(-x @ x.T, kind="stable")[:, :3]
    np.testing.assert_array_equal(device.load("out.npy"), want)


LONG = np.random.default_rng(1).permutation(40000).astype("i4")
JOBS = {
    "sum(x * x) + argmax(x)": lambda: (X * X).sum() + X.argmax(),
    "argsort(x, axis=0)": lambda: X.argsort(axis=0, kind="stable"),
    "std(x, axis=1)": lambda: X.std(axis=1),
    "sum(exp(x / 99), axis=0)": lambda: np.exp(X / 99).sum(axis=0),
    "median(x, axis=0)": lambda: np.median(X, axis=0),
    "cumsum(x, axis=1)": lambda: X.cumsum(axis=1),
    "take_along_axis(x, argsort(x, axis=1), axis=1)": lambda: np.sort(X, axis=1),
    "median_filter(x, 3)": lambda: ndimage.median_filter(X, 3),
    "gaussian_filter(x, 1)": lambda: ndimage.gaussian_filter(X, 1),
    "sum(n % 7, by=n % 3)": lambda: np.bincount(LONG % 3, LONG % 7),
    "v, i = top_k(n, 3); i": lambda: np.argsort(-LONG)[:3],
    "(x @ x.T)[::-1]": lambda: (X @ X.T)[::-1],
    "abs(fft(x))": lambda: abs(np.fft.fft(X)),
}


@pytest.mark.sweep(1)
@pytest.mark.parametrize("formula", JOBS)
def test_the_host_stands_in_for_kernels_that_do_nothing(device, formula):
    operand = f"n={device.store(LONG)}" if "(n" in formula else f"x={device.store(X)}"
    job = ["eval", formula, operand, "-o", "out.npy"]
    assert "wrong answers" in device.warning(*job, env=own_cache(device), shim="idle-kernels")
    np.testing.assert_allclose(device.load("out.npy"), JOBS[formula](), rtol=1e-5, atol=1e-3)


def test_the_host_finds_faults_in_a_devices_place(device):
    job = ["multiply", device.store(np.int8([1, 2, 100, 3])), 2, "-o", "-"]
    message = device.error(65, *job, env=own_cache(device), shim="idle-kernels")
    assert message == device.error(65, *job, "--device", "host")


@needs_pocl
@pytest.mark.sweep(0)
def test_the_table_tells_of_every_kind_of_kernel(host):
    env = {**only_pocl(host), **own_cache(host)}
    (listed,) = json.loads(host.text("devices", "--test", "--json", env=env))
    assert set(listed["kernels"].values()) == {"passed"}
    assert {"top_k of products", "bitshuffle with LZ4"} < set(listed["kernels"])
    table, message = host.run("devices", "--test", status=69, env=env, shim="idle-kernels")
    assert table.count(b" wrong") == len(listed["kernels"]) and "did not pass" in message


@needs_pocl
@pytest.mark.parametrize("choice", ["gpu", "1,2"])
def test_only_the_chosen_devices_are_tested(host, choice):
    env = only_pocl(host)
    table, message = host.run("devices", "--test", "--device", choice, status=69, env=env)
    assert table == host.run("devices", env=env)[0] and "no such device" in message


@pytest.mark.sweep(0)
@pytest.mark.skipif(not IS_POOR, reason="needs Mesa's driver")
def test_mesa_has_wrong_kernels_but_a_lack_is_no_failure(device):
    (listed,) = json.loads(device.run("devices", "--test", "--json", status=69)[0])
    assert set(listed["kernels"].values()) == {"passed", "wrong", "on the host"}


@needs_pocl
@pytest.mark.parametrize(
    ("shim", "reason"),
    [
        ("many-units", "enough arithmetic"),
        ("one-unit", "this GPU is slower"),
        ("many-units no-subnormals", "no GPU can run"),
    ],
)
def test_auto_judges_a_gpu_by_what_it_reports(host, shim, reason):
    """The job is long only on paper: its input ends at once."""
    job = ["eval", "sum(x ** x)", "x=-:dtype=float32,shape=1e10", "--threads", 4, "-v"]
    options = {"env": only_pocl(host), "shim": f"last-is-gpu {shim}", "status": 65}
    assert reason in host.run(*job, "--device", "auto", **options)[1]


def test_no_kernel_has_a_variadic_macro():
    """OpenCL C 1.2 forbids them. PoCL does not mind, but NVIDIA's driver 535 does."""
    texts = {file.name: file.read_text() for file in ROOT.glob("kernels/cl/*.cl")}
    variadic = re.compile(r"#define \w+\([^)]*\.\.\.")
    assert texts and not [name for name, text in texts.items() if variadic.search(text)]
