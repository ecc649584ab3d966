"""median, quantile and percentile against NumPy."""

import warnings

import numpy as np
import pytest
from harness import OUTPUTS, TYPES, assert_same_bits, npy_bytes, random_shape, random_values

NAMES = ["median", "quantile", "percentile"]


def by_numpy(name, x, *q, **options):
    """In float64, rounded once; NumPy's own float32 rounds the rank too."""
    with warnings.catch_warnings(action="ignore"):
        exact = np.asarray(getattr(np, name)(x.astype("f8"), *q, **options))
    keeps_type = x.dtype.kind == "f" and not (q and np.ndim(q[0]))
    return exact.astype(np.promote_types(x.dtype, "f4") if keeps_type else "f8")


def assert_equal(got, want):
    np.testing.assert_array_equal(got, want, strict=True)


def moderate_values(rng, dtype, shape):
    x = random_values(rng, dtype, shape)
    if x.dtype.kind == "f":
        x = np.where(abs(x) > 1e4, 1, x).astype(dtype)
    return x[np.zeros(x.shape[0], int)] if x.ndim and rng.random() < 0.1 else x


@pytest.mark.parametrize("seed", range(400))
@pytest.mark.sweep(60, device=3)
def test_random_quantiles(each, seed):
    rng = np.random.default_rng(seed)
    shape = tuple(max(n, 1) for n in random_shape(rng))
    x = moderate_values(rng, rng.choice(TYPES), shape)
    name = rng.choice(["", "nan"]) + rng.choice(NAMES)
    axis = tuple(int(a) for a in range(x.ndim) if rng.random() < 0.5) or None
    q = [rng.random(rng.choice([1, 3, 12])).round(rng.integers(1, 4)).tolist()]
    q = [] if "median" in name else [q[0][0]] if rng.random() < 0.5 else q
    q = [(np.array(q[0]) * 100).tolist()] if "percentile" in name else q
    keepdims = bool(rng.random() < 0.3)
    formula = f"{name}(x, {''.join(f'{own}, ' for own in q)}axis={axis}, keepdims={keepdims})"
    options = [["--chunk", "64"], ["--chunk", "1K"], ["--memory", "200K"], []][seed % 4]
    operand = f"x={each.store_anyhow(x, rng)}"
    got = each.array("eval", formula, operand, *options, output=str(rng.choice(OUTPUTS)))
    assert_equal(got, by_numpy(name, x, *q, axis=axis, keepdims=keepdims))


@pytest.mark.parametrize("seed", range(150))
@pytest.mark.sweep(20, device=1)
def test_random_groups(each, seed):
    rng = np.random.default_rng(seed)
    x = moderate_values(rng, rng.choice(["f4", "i2", "f8"]), rng.integers(1, 40, 3))
    axes = [(0,), (1, 2), (1,), (0, 2), (2,), (0, 1, 2)][seed % 6]
    labels = rng.integers(-1, rng.integers(1, 9), [x.shape[axis] for axis in axes])
    name, q = [("nanmedian", []), ("nanquantile", [[0.9, 0.25]]), ("median", [])][seed // 6 % 3]
    lines = np.moveaxis(x, axes, range(len(axes)))
    lines = [lines[labels == group] for group in range(8)]
    lines = [own if len(own) else np.full((1, *own.shape[1:]), np.nan, "f4") for own in lines]
    want = [by_numpy(name, own, *q, axis=0) for own in lines]
    formula = f"{name}(x, {''.join(f'{own}, ' for own in q)}axis={axes}, by=g, size=8)"
    operands = [f"x={each.store_anyhow(x, rng)}", f"g={each.store(labels)}"]
    got = each.array("eval", formula, *operands, *(["--chunk", "64"] if seed % 5 > 2 else []))
    np.testing.assert_array_equal(got, np.stack(want, axes[0] + len(q)))


@pytest.mark.parametrize("dtype", ["f4", "u1", "i8"])
@pytest.mark.parametrize("name", ["nanquantile", "quantile"])
@pytest.mark.parametrize("case", ["rows", "columns", "groups", "many"])
@pytest.mark.sweep(1, device=0)
def test_lines_that_a_device_shares_among_work_groups(each, dtype, name, case):
    rng = np.random.default_rng(10)
    x = rng.normal(100, 20, (3, 40_001)).astype(dtype)
    if dtype == "f4":
        x[1, ::9] = np.nan
    q = np.linspace(0, 1, 200).tolist() if case == "many" else [0, 0.33333, 0.5, 1]
    labels = np.arange(x.shape[1]) % 7 // 6 * 2
    x, axis = (x.T.copy(), 0) if case == "columns" else (x, 1)
    options, want = "", by_numpy(name, x, q, axis=axis)
    if case == "groups":
        options = f", by=arange({len(labels)}) % 7 // 6 * 2"
        want = [by_numpy(name, x[:, labels == group], q, axis=1) for group in (0, 2)]
        want = np.stack([want[0], want[0] * np.nan, want[1]], 2)
    formula = f"{name}(x, {q}, axis={axis}{options})"
    assert_equal(each.array("eval", formula, f"x={each.store(x)}"), want)


def test_bands_of_groups_read_only_where_their_labels_occur(host):
    x = np.random.default_rng(7).integers(0, 256, (2, 400, 50), "u1")
    labels = np.arange(20_000).reshape(400, 50) // 125 + 40
    job = ["eval", "median(x, axis=(1, 2), by=g)", f"x={host.store(x)}", f"g={host.store(labels)}"]
    report = host.report(*job, "--memory", "512K", "--threads", "2", "-o", "out.npy")
    got = host.load("out.npy")
    assert np.isnan(got[:, :40]).all()
    assert_equal(got[:, 40:], np.median(x.reshape(2, 160, 125), axis=2))
    assert report["passes"] > 10 and report["bytes_read"] < 4 * x.nbytes + 3 * labels.nbytes


def test_percentiles_are_unpacked(host):
    x = np.random.default_rng(8).normal(size=(12, 5))
    low, high = np.percentile(x, [1, 99.8], axis=0)
    formula = "low, high = percentile(x, [1, 99.8], axis=0); (x - low) / (high - low)"
    assert_equal(host.array("eval", formula, f"x={host.store(x)}"), (x - low) / (high - low))


def test_each_element_gets_its_groups_median(host):
    x = np.random.default_rng(9).normal(size=(12, 5))
    formula = "x - median(x, axis=0, by=arange(12) % 3, keepdims=True)"
    want = x - np.tile(np.median(x.reshape(4, 3, 5), axis=0), (4, 1))
    assert_equal(host.array("eval", formula, f"x={host.store(x)}"), want)


@pytest.mark.parametrize("simd", ["portable", "avx2"])
@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "i8", "f8"])
def test_keys_that_differ_in_any_digit(host, dtype, simd):
    """Digits at their extremes tie with those that a search has ruled out."""
    rng = np.random.default_rng(1)
    size = np.dtype(dtype).itemsize
    x = rng.choice(
        np.array([0, 1, 127, 128, 255], "u1"), (50, 70 * size), p=[0.4] + [0.05] * 3 + [0.45]
    )
    x = x.view(dtype)
    x = np.where(abs(x) < 1e300, x, 0).astype(dtype) if dtype == "f8" else x
    x = np.where(np.isfinite(x), x, 0).astype(dtype)
    formula = "quantile(x, [0, 0.1, 0.5, 0.77, 1], axis=0)"
    got = host.array("eval", formula, f"x={host.store(x)}", env={"GPUPROC_SIMD": simd})
    assert_equal(got, by_numpy("quantile", x, [0, 0.1, 0.5, 0.77, 1], axis=0))


PATTERNS = {
    "normal": lambda rng, n: rng.normal(280, 10, n),
    "sorted": lambda rng, n: np.arange(n) / 7,
    "constant": lambda rng, n: np.full(n, 2.5),
    "two values": lambda rng, n: rng.integers(0, 2, n) * 1e300,
    "close together": lambda rng, n: 1 + rng.integers(0, 50, n) * 2.0**-52,
    "organ pipe": lambda rng, n: abs(np.arange(n) - n / 2),
}


@pytest.mark.parametrize("memory", ["1M", "1G"])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_long_line(host, pattern, memory):
    x = PATTERNS[pattern](np.random.default_rng(2), 400_000)
    q = [0.01, 0.5, 0.500001, 1]
    job = ["eval", f"quantile(x, {q})", f"x={host.store(x)}", "--memory", memory]
    # Each thread has counters of its own, so more threads count fewer bits in a pass.
    assert host.report(*job, "--threads", 2, "-o", "out.npy")["passes"] <= 7
    assert_equal(host.load("out.npy"), np.quantile(x, q))


def test_several_quantiles_of_float32_share_two_passes(host):
    x = np.random.default_rng(3).normal(size=2_000_000).astype("f4")
    job = ["eval", "percentile(x, [5, 50, 95])", f"x={host.store(x)}", "--memory", "32M"]
    assert host.report(*job, "-o", "out.npy")["bytes_read"] <= 2 * x.nbytes + 64
    assert_equal(host.load("out.npy"), by_numpy("percentile", x, [5, 50, 95]))


@pytest.mark.parametrize("chunk", ["64", "1M"])
@pytest.mark.sweep(device=1)
def test_infinities_and_extremes(each, chunk):
    inf, most = np.inf, np.finfo("f8").max
    pairs = [(inf, inf), (1, inf), (-inf, 1), (-inf, inf), (most, most / 2), (-most, most)]
    x = each.store(np.repeat(np.array(pairs), 500, axis=1))
    for formula in ["median(x, axis=1)", "quantile(x, 0.5, axis=1)"]:
        got = each.array("eval", formula, f"x={x}", "--chunk", chunk)
        np.testing.assert_allclose(got, [inf, inf, -inf, np.nan, most * 0.75, 0], rtol=1e-15)


def test_nothing_has_no_median(host):
    x = f"x={host.store(np.zeros((0, 3), 'f4'))}"
    assert_equal(host.array("eval", "median(x, axis=0)", x), np.full(3, np.nan, "f4"))
    assert host.array("eval", "median(x, axis=1)", x).shape == (0,)


@pytest.mark.sweep(device=1)
@pytest.mark.parametrize("options", [[], ["--chunk", "64"]])
def test_work_on_both_sides_is_fused(each, options):
    x = np.random.default_rng(4).integers(0, 256, (900, 40), dtype="u1")
    formula = "median(abs(x - d), axis=0) * 2 + d"
    job = ["eval", formula, f"x={each.store(x)}", f"d={each.store(x[0])}", *options]
    assert_equal(each.array(*job), np.median(abs(x - x[0].astype(int)), axis=0) * 2 + x[0])
    assert options or "stage" not in each.run(*job, "-v")[1]


@pytest.mark.parametrize("axis", [0, 1, None])
def test_pipes(host, axis):
    x = np.random.default_rng(5).normal(size=(300, 50))
    formula = f"quantile(x, [0.2, 0.6], axis={axis})"
    got = host.array("eval", formula, "x=-", "--chunk", "256", stdin=npy_bytes(x))
    assert_equal(got, np.quantile(x, [0.2, 0.6], axis=axis))


def test_frames_that_are_chunks_are_decoded_once(host):
    x = np.random.default_rng(6).integers(0, 99, (40, 100, 100), dtype="u2")
    with host.hdf5("x.h5") as file:
        file.create_dataset("x", data=x, chunks=(1, 100, 100), compression="gzip")
    job = ["eval", "median(x, axis=0)", "x=x.h5", "--memory", "400K", "-o", "out.npy"]
    assert host.report(*job)["chunks_decoded"] == 40
    assert_equal(host.load("out.npy"), np.median(x, axis=0))


@pytest.mark.parametrize(
    "formula",
    ["median(x, axis=0)", "quantile(x, [0.1, 0.9], axis=(0, 2))", "x - median(x, axis=0)"],
)
def test_shards(host, formula):
    x = np.random.default_rng(7).normal(size=(9, 30, 11))
    job = ["eval", formula, f"x={host.store(x)}"]
    assert_same_bits(host.array("merge", *host.shards(3, *job)), eval(formula, vars(np), {"x": x}))


def test_fractions_may_be_computed(host):
    x = np.random.default_rng(8).normal(size=101)
    got = host.array("eval", "quantile(x, linspace(0, 1, 5))", f"x={host.store(x)}")
    assert_equal(got, np.sort(x)[::25])


@pytest.mark.parametrize(
    ("formula", "status", "words"),
    [
        ("quantile(x, 90)", 65, "q must be from 0 to 1, not 90; percentile takes"),
        ("percentile(x, [5, -1])", 65, "from 0 to 100, not -1"),
        ("quantile(x, nan)", 65, "not nan"),
        ("quantile(x, [[0.5]])", 64, "a number, or a list"),
        ("quantile(x, 0.5, method='lower')", 64, "linear"),
        ("median(x * 1j)", 65, "is complex"),
        ("median(x, axis=1)", 65, "no axis 1"),
    ],
)
def test_refusals(host, formula, status, words):
    assert words in host.run("eval", formula, f"x={host.store([1.0, 2.0])}", status=status)[1]


@pytest.mark.large
@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.sweep(1)
def test_memory_does_not_grow_with_the_input(host, axis):
    peaks = []
    for rows in (400, 4000):
        with open(host.folder / "in.raw", "wb") as file:
            file.truncate(rows * 80_000)
        job = ["eval", f"median(x, axis={axis})", "x=in.raw:dtype=f4,shape=-1x20000", "-o", "o.npy"]
        peaks.append(host.report(*job, "-f", "--memory", "16M")["peak_memory"])
    assert 0 < peaks[1] < peaks[0] + (16 << 20)
