"""The portable kernels, under Oclgrind's checks for races and stray accesses."""

import shutil

import numpy as np
import pytest

pytestmark = [
    pytest.mark.skipif(not shutil.which("oclgrind"), reason="oclgrind is not installed"),
    pytest.mark.unsanitized,
]

X = np.random.default_rng(0).integers(-9, 9, (21, 40))


@pytest.fixture
def grind(host):
    """Oclgrind lacks some instructions that its optimiser makes, hence the build option."""
    host.device = "opencl"
    checks = "--data-races --check-api --build-options -cl-opt-disable --log log"
    checks += " --local-mem-size 65536"  # unused arrays stay in too
    script = f'touch log; oclgrind {checks} "$@" 2> /dev/null && cat log >&2'
    host.launcher = ["env", "GPUPROC_CACHE=cache", "sh", "-c", script, "sh"]
    assert "Oclgrind" in host.text("devices")
    return host


@pytest.mark.parametrize(
    ("formula", "dtype", "layout"),
    [
        ("x * x + 1", "i2", "npy-F"),
        ("x - max(x, axis=1, keepdims=True)", "f4", "npy-big"),
        ("sum(x, axis=0) + argmax(x, axis=0)", "f8", "npy"),
        ("sum(x * x) + min(x)", "f4", "npy"),
    ],
)
def test_formulas(grind, formula, dtype, layout):
    name = grind.store(X.astype(dtype), layout)
    got = grind.array("eval", formula, f"x={name}", "--chunk", "2K")
    np.testing.assert_array_equal(got, eval(formula, vars(np), {"x": X}))


def test_stats_and_histogram(grind):
    assert f"sum {X.sum()}\n" in grind.text("stats", grind.store(X), "--histogram")


@pytest.mark.parametrize("dtype", ["f4", "i8"])
def test_matrix_products(grind, dtype):
    a, b = grind.store(X.astype(dtype)), grind.store(X.T[:, :19].astype(dtype))
    np.testing.assert_array_equal(grind.array("gemm", a, b), X @ X.T[:, :19])
    np.testing.assert_array_equal(grind.array("gemm", a, a, "--trans-b"), X @ X.T)
