"""The portable kernels, under Oclgrind's checks for races and stray accesses."""

import shutil

import filters
import frames
import graphs
import numpy as np
import pytest

pytestmark = [
    pytest.mark.skipif(not shutil.which("oclgrind"), reason="oclgrind is not installed"),
    pytest.mark.unsanitized,
]

X = np.random.default_rng(0).integers(-9, 9, (21, 40))


@pytest.fixture
def grind(host, request):
    """Oclgrind lacks some instructions that its optimiser makes, hence the build option.

    The parameter is the device's local memory, by default the least that OpenCL 1.2 allows.
    """
    host.device = "opencl"
    checks = "--data-races --check-api --build-options -cl-opt-disable --log log"
    checks += f" --local-mem-size {getattr(request, 'param', 32768)}"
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


@pytest.mark.sweep(0)
def test_copies_of_states_merged_on_the_device(grind):
    x = np.random.default_rng(0).integers(-99, 99, (2, 17000)).astype("f4")
    got = grind.array("eval", "x - max(x, axis=1, keepdims=True)", f"x={grind.store(x)}")
    np.testing.assert_array_equal(got, x - x.max(axis=1, keepdims=True))


@pytest.mark.parametrize("grind", [32768, 1024], indirect=True)
def test_stats_and_histogram(grind):
    assert f"sum {X.sum()}\n" in grind.text("stats", grind.store(X), "--histogram")


@pytest.mark.parametrize("grind", [32768, 1024], indirect=True)
def test_states_and_counters_share_the_local_memory(grind):
    formula = (
        "sum(x * x) + max(x) + min(x) + argmax(x) + argmin(x) + round(std(x)) + round(var(-x))"
    )
    got = grind.array("eval", formula, f"x={grind.store(X.astype('f4'))}")
    assert got == eval(formula, vars(np), {"x": X})


@pytest.mark.parametrize(
    ("function", "shape", "chunk"),
    [
        ("argsort", (2100, 1), "1M"),
        ("sort", (9, 30), "1M"),
        ("cumsum", (700, 2), "5K"),
        ("cumsum", (9, 30), "1K"),
    ],
)
@pytest.mark.sweep(0)
def test_sorts_and_running_sums(grind, function, shape, chunk):
    x = np.random.default_rng(0).permutation(np.prod(shape)).reshape(shape).astype("f8")
    got = grind.array("eval", f"{function}(x, 0)", f"x={grind.store(x)}", "--chunk", chunk)
    np.testing.assert_array_equal(got, getattr(np, function)(x, 0))


@pytest.mark.sweep(0)
def test_take_along_axis(grind):
    got = grind.array("eval", "take_along_axis(x, x[:1, :5])", f"x={grind.store(X)}")
    np.testing.assert_array_equal(got, np.take_along_axis(X, X[:1, :5], 1))


@pytest.mark.parametrize("grind", [64], indirect=True)
def test_a_device_too_small_for_one_work_item_is_refused(grind):
    grind.run("stats", grind.store(X.astype("f4")), status=69)


@pytest.mark.parametrize(("shape", "k", "axis"), [((1, 2500), 5, 1), ((1100, 2), 70, 0)])
@pytest.mark.sweep(0)
def test_top_k(grind, shape, k, axis):
    x = np.random.default_rng(9).integers(900, size=shape)
    got = grind.array("eval", f"v, i = top_k(x, {k}, {axis}); i", f"x={grind.store(x)}")
    np.testing.assert_array_equal(got, np.argsort(-x, axis, "stable").take(range(k), axis))


@pytest.mark.sweep(0)
def test_top_k_within_a_product(grind):
    """The query of zeros is swamped."""
    rng = np.random.default_rng(10)
    q, x = rng.integers(-9, 9, (3, 12)).astype("f4"), rng.integers(-9, 9, (900, 12)).astype("f4")
    q[1] = 0
    arrays = {"q": q, "x": x, "b": rng.normal(size=900).astype("f4")}
    names = [f"{name}={grind.store(array)}" for name, array in arrays.items()]
    job = ["eval", "v, i = top_k((q @ x.T) * b, 4); i", *names]
    got = grind.array(*job, env={"GPUPROC_GEMM_KERNEL": "split-reference"})
    np.testing.assert_array_equal(got, np.argsort(-(q @ x.T) * arrays["b"], kind="stable")[:, :4])


@pytest.mark.sweep(0)
def test_the_split_kernel(grind):
    """The right side is too deep for its work-items to hold."""
    a, b = (np.random.default_rng(n).integers(1, 9, (n, 1030)).astype("f4") for n in (1, 2))
    job = ["gemm", grind.store(a), grind.store(b.T.copy())]
    got = grind.array(*job, env={"GPUPROC_GEMM_KERNEL": "split-reference"})
    np.testing.assert_array_equal(got, a @ b.T)


@pytest.mark.parametrize("dtype", ["f4", "i8"])
@pytest.mark.sweep(1)
def test_matrix_products(grind, dtype):
    a, b = grind.store(X.astype(dtype)), grind.store(X.T[:, :19].astype(dtype))
    np.testing.assert_array_equal(grind.array("gemm", a, b), X @ X.T[:, :19])
    np.testing.assert_array_equal(grind.array("gemm", a, a, "--trans-b"), X @ X.T)


@pytest.mark.parametrize("scale", [np.int8(1), 1 + 2j])
@pytest.mark.sweep(0)
def test_the_int8_kernel(grind, scale):
    a = X.astype("i1") * scale
    job = ["gemm", grind.store(a), grind.store(a.T[:, :19])]
    got = grind.array(*job, env={"GPUPROC_GEMM_KERNEL": "s8-reference"})
    np.testing.assert_array_equal(got, a @ a.T[:, :19].astype("c16"))


@pytest.mark.parametrize(
    "formula",
    [
        "p = x @ x.T; p[::-1, 1:] - p[:, :-1] + p[3, 1:] + x[:, :20]",
        "argmax(x @ x.T - x[:, 0], axis=1)",
    ],
)
@pytest.mark.sweep(0)
def test_what_stays_on_the_device(grind, formula):
    got = grind.array("eval", formula, f"x={grind.store(X.astype('f4'))}", "--chunk", "512")
    np.testing.assert_array_equal(got, graphs.by_numpy(formula, x=X))


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.sweep(1)
def test_quantiles(grind, axis):
    got = grind.array(
        "eval", f"quantile(x, [0.3], axis={axis})", f"x={grind.store(X.astype('i1'))}"
    )
    np.testing.assert_array_equal(got, np.quantile(X, [0.3], axis=axis))


@pytest.mark.sweep(0)
def test_quantiles_of_a_long_line(grind):
    x = np.random.default_rng(0).permutation(np.repeat(np.int8([-5, 9]), 2**14))
    assert grind.array("eval", "median(x)", f"x={grind.store(x)}") == 2


@pytest.mark.parametrize(
    "formula",
    [
        'uniform_filter(x, (2, 23), mode="constant")[::2]',
        "convolve1d(ravel(x), hanning(200))",
        "gaussian_filter(x, 0.7)",
        "median_filter(x[:9], (3, 2))",
        "median_filter(x[:3], (3, 17))[0, ::4]",
        'maximum_filter(x, footprint=x[:3, :4] > 0, mode="wrap")',
    ],
)
@pytest.mark.sweep(1)
def test_filters(grind, formula):
    got = grind.array("eval", formula, f"x={grind.store(X.astype('f4'))}", "--chunk", "2K")
    filters.assert_close(got, eval(formula, filters.SCIPY, {"x": X.astype("f8")}))


@pytest.mark.parametrize("name", ["nanmean", "argmax"])
@pytest.mark.sweep(0)
def test_groups(grind, name):
    """Two segments of labels, each with its own copy of the states."""
    x = np.resize(X, (1100, 3)).astype("f4")
    k = X.ravel()[np.arange(1100) % 800] % 4 - 1
    job = [f"{name}(x, axis=0, by=k * int8(x[:, 0] < 99), size=3)", f"x={grind.store(x)}"]
    got = grind.array("eval", *job, f"k={grind.store(k)}")
    mean = [x[k == i].mean(0, "f8").astype("f4") for i in range(3)]
    first = [np.where(k[:, None] == i, x, -99).argmax(0) for i in range(3)]
    np.testing.assert_array_equal(got, mean if name == "nanmean" else first)


@pytest.mark.sweep(0)
@pytest.mark.parametrize("dtype", ["u2", "u4"])
def test_bitshuffle_into_a_slab(grind, dtype):
    x = frames.counts((6, 7, 43), dtype)
    name = frames.store(grind, x, block=256)
    got = grind.array("eval", "sum(x, axis=0)", f"x={name}", "--chunk", "128")
    np.testing.assert_array_equal(got, x.sum(0))


@pytest.mark.sweep(0)
@pytest.mark.parametrize("seed", range(4))
def test_mutated_chunks_of_bitshuffle(grind, seed):
    """One tile has them all, so the device decodes every one. They keep their framing, which the
    host checks first."""
    rng = np.random.default_rng(seed)
    name = frames.store(grind, frames.counts((48, 8, 64), seed=seed))
    with grind.hdf5(name, "r+") as file:
        for index in range(1, len(file["x"])):
            stored = file["x"].id.read_direct_chunk((index, 0, 0))[1]
            block = np.frombuffer(stored[16:], "u1").copy()
            for at in rng.integers(0, len(block), 4):
                block[at : at + rng.integers(1, 4)] = rng.choice([0, 15, 240, 255, at % 256])
            block = np.resize(block, max(len(block) + rng.choice([0, 0, -1, -2, -9, 5, -999]), 0))
            mutant = stored[:12] + len(block).to_bytes(4, "big") + block.tobytes()
            file["x"].id.write_direct_chunk((index, 0, 0), mutant)
    _, said = grind.run("convert", name, "-o", "out.npy", status=65)
    assert said == (grind.folder / "log").read_text() == ""
    assert not (grind.folder / "out.npy").exists()
