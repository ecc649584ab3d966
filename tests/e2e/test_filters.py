"""Filters against SciPy, and against NumPy over sliding windows."""

import filters
import numpy as np
import pytest
import xarray as xr
from filters import MODES, SCIPY, assert_close, ranked, windows
from harness import TYPES, assert_same_bits, npy_bytes, random_values
from scipy import ndimage

RNG = np.random.default_rng(0)
X = RNG.normal(size=(11, 23, 70)).astype("f4")
W = RNG.normal(size=(3, 4, 2))


def evaluate(gpuproc, formulas, *options, **arrays):
    """The results of several formulas, from one run."""
    script = "; ".join(f"r{i} = {formula}" for i, formula in enumerate(formulas))
    saves = [f"--save=r{i}=r{i}.npy" for i in range(len(formulas))]
    names = [f"{name}={gpuproc.store(array)}" for name, array in arrays.items()]
    assert gpuproc.text("eval", script, *names, *saves, "--force", *options) == ""
    return [gpuproc.load(f"r{i}.npy") for i in range(len(formulas))]


def check_against_scipy(gpuproc, formulas, *options, **arrays):
    wide = {name: a.astype(np.result_type(a, "f8")) for name, a in arrays.items()}
    for formula, got in zip(formulas, evaluate(gpuproc, formulas, *options, **arrays), strict=True):
        print(formula)
        assert got.dtype == arrays["x"].dtype
        want = eval(formula, SCIPY, wide)
        if any(kind in formula for kind in ("median", "imum", "rank", "percentile")):
            np.testing.assert_array_equal(got, want)
        else:
            assert_close(got, want)


LINEAR = [
    "convolve1d(x, w[0, :, 0], axis=1, {}, origin=1)",
    "correlate1d(x, w[:, 0, 0], 0, {}, origin=-1)",
    "convolve1d(x, [1, 0, -2], {})[:, ::2, 1::4]",
    "ndimage.convolve(x, w, {}, origin=(1, -2, 0))",
    "scipy.ndimage.correlate(x, w[0] * (w[1] > 0), {}, axes=(0, 2))",
    "gaussian_filter(x, 1.5, {})",
    "gaussian_filter(x, (2, 1), order=(1, 2), {}, truncate=3, axes=(2, 1))",
    "gaussian_filter1d(x, 20, -1, 3, {}, radius=65)",
]
BOXES = ["uniform_filter(x, {})", "uniform_filter1d(x, 31, {}, origin=-15)[..., ::3]"]
EXTREMES = [
    "minimum_filter(x, (2, 1, 29), {}, origin=(0, 0, 3))",
    "maximum_filter1d(x, 4, axis=0, {})",
    "maximum_filter(x, footprint=w > 0, {})",
]
RANKS = [
    "median_filter(x, (1, 5, 5), {})",
    "median_filter(x, 3, {}, axes=(0, 1))",
    "percentile_filter(x, -20, (1, 7, 9), {})",
    "rank_filter(x, -30, (3, 3, 6), {}, origin=(1, 0, -3))[::2, 5]",
]


@pytest.mark.parametrize("calls", [LINEAR, RANKS, BOXES, EXTREMES], ids=lambda calls: calls[0][:9])
@pytest.mark.sweep(device=1)
def test_every_mode_and_seam(each, calls):
    formulas = [call.format(f'mode="{mode}", cval=0.5') for call in calls for mode in MODES]
    check_against_scipy(each, formulas, "--chunk", "4K", x=X, w=W)


@pytest.mark.parametrize("seed", range(150))
@pytest.mark.sweep(20, device=0)
def test_random_calls_from_any_storage(each, seed):
    rng = np.random.default_rng(seed)
    rank = int(rng.integers(1, 4))
    shape = tuple(rng.integers(1, {1: 3000, 2: 150, 3: 30}[rank], rank).tolist())
    # Each type and window is a kernel to build.
    x = filters.random_array(rng, str(rng.choice(TYPES)) if seed % 2 else "f4", shape)
    formula, w, want, scale = filters.random_call(rng, x)
    names = [f"x={each.store_anyhow(x, rng)}", f"w={each.store(w)}"]
    options = ["--chunk", rng.choice(["64", "1K", "1M"]), "--memory", rng.choice(["4M", "1G"])]
    print(formula, x.shape, x.dtype, names, options)
    output = str(rng.choice(["-", "out.npy", "out.h5"]))
    unit = {"GPUPROC_SIMD": rng.choice(["portable", "avx2", ""])}
    got = each.array("eval", formula, *names, *options, output=output, env=unit)
    if scale is None:
        assert got.dtype == ("f4" if x.dtype == "f2" else x.dtype)
        np.testing.assert_array_equal(got, want)
    else:
        assert got.dtype == ("f4" if x.dtype in ("f2", "f4") else "f8")
        assert_close(got, want, scale)


@pytest.mark.parametrize("seed", range(100))
@pytest.mark.sweep(8)
def test_random_chains_in_shards_or_from_a_pipe(host, seed):
    rng = np.random.default_rng(seed)
    x = filters.random_array(rng, "f8", [(3000,), (90, 70), (17, 20, 13)][seed % 3])
    formula, want, names = "x", x, []
    for name in "uv":
        call, w, result, _ = filters.random_call(rng, want)
        # Shards refuse what each would have to compute whole.
        if result.size > 200 and (seed % 2 or name == "u" or "wrap" not in call):
            call = call.replace("x, w", f"x, {name}").replace("=w,", f"={name},")
            formula, want = call.replace("(x,", f"({formula} + 0,"), result
            names.append(f"{name}={host.store(w)}")
    options = ["--memory", rng.choice(["512K", "1G"]), "--chunk", rng.choice(["256", "8K"])]
    print(formula, options)
    if seed % 2:
        got = host.array("eval", formula, "x=-", *names, *options, stdin=npy_bytes(x))
    else:
        source = host.store(x, str(rng.choice(["npy", "npy-F", "h5-gzip"])), rng)
        job = ["eval", formula, f"x={source}", *names, *options]
        got = host.array("merge", *host.shards(int(rng.integers(2, 8)), *job))
    np.testing.assert_allclose(got, want, rtol=1e-10, atol=1e-9)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.sweep(device=0)
def test_rank_filters_are_exact_over_each_types_whole_range(each, dtype):
    x = random_values(np.random.default_rng(1), dtype, (20, 300))
    if x.dtype.kind == "f":
        x[:, :200] = np.where(np.isnan(x), 1, x)[:, :200]
    cases = [((3, 3), 4), ((5, 5), 12), ((1, 7), 2), ((12, 13), 100), ((1, 17), 0), ((2, 3), 5)]
    results = evaluate(each, [f"rank_filter(x, {rank}, {size})" for size, rank in cases], x=x)
    for (size, rank), got in zip(cases, results, strict=True):
        assert got.dtype == ("f4" if x.dtype == "f2" else x.dtype)
        np.testing.assert_array_equal(got, ranked(windows(x, size, "reflect"), rank))


@pytest.mark.parametrize("dtype", ["float32", "uint8", "int64"])
@pytest.mark.sweep(device=1)
def test_ranks_far_from_their_neighbours_or_tied(each, dtype):
    rng = np.random.default_rng(2)
    ramp = np.add.outer(np.arange(40) * 5, rng.integers(0, 5, 45))
    x = np.stack([ramp, ramp[::-1], rng.integers(0, 3, ramp.shape), ramp % 7 * 40]).astype(dtype)
    cases = [((1, 3, 20), 30), ((1, 2, 40), 9), ((3, 5, 5), 73), ((1, 1, 51), 25)]
    results = evaluate(each, [f"rank_filter(x, {rank}, {size})" for size, rank in cases], x=x)
    for (size, rank), got in zip(cases, results, strict=True):
        np.testing.assert_array_equal(got, ranked(windows(x, size, "reflect"), rank))


def test_windows_much_larger_than_their_axis(host):
    x = X[0, :2, :5]
    for mode in MODES:
        calls = [f'{kind}_filter(x, (9, 44), mode="{mode}")' for kind in ("median", "uniform")]
        median, mean, single = evaluate(host, [*calls, calls[0].replace("x", "x[:1, :1]", 1)], x=x)
        assert_same_bits(median, ranked(windows(x, (9, 44), mode), 198))
        assert_close(mean, windows(x, (9, 44), mode).mean(axis=-1, dtype="f8"))
        assert single == (0 if mode == "constant" else x[0, 0])


def test_a_spike_leaves_no_trace_in_a_running_mean(host):
    x = np.ones(5000, "f4")
    x[[1000, 2000, 3000]] = 1e30, np.nan, np.inf
    got = host.array("eval", "uniform_filter1d(x, 365)", f"x={host.store(x)}")
    want = windows(x, (365,), "reflect").mean(axis=-1, dtype="f8")
    assert_close(got, want, want)
    np.testing.assert_array_equal(got[want == 1], 1)


def long_signal(rng, dtype):
    """With all that a transform must not smear, each further apart than the taps reach."""
    x = rng.normal(size=40_000)
    x[[3000, 6000, 9000, 9100, 12_000, 15_000]] = np.nan, np.inf, np.inf, -np.inf, 1e15, 1e35
    x[18_000:22_000] = 0
    x[24_000:28_000] *= 1e-12
    x[31_000:32_000:7] = np.nan
    return x.astype(dtype)


@pytest.mark.parametrize(
    ("dtype", "count"),
    [("f4", 1001), ("f4", 101), ("f8", 300), ("f8", 90), ("f4", 1200), ("f4", 127)],
)
@pytest.mark.sweep(4, device=0)
def test_long_weights_smear_nothing(each, dtype, count):
    rng = np.random.default_rng(count)
    x, w = long_signal(rng, dtype), rng.random(count) + 0.1
    names = f"x={each.store(x)}", f"w={each.store(w)}"
    _, notes = each.run("eval", "convolve1d(x, w)", *names, "-o", "out.npy", "-v", "--chunk=32K")
    assert "through the FFT" in notes
    padded = np.pad(x.astype("f8"), (count - 1 - count // 2, count // 2), "symmetric")
    want, scale = (np.convolve(a, w, "valid") for a in (padded, np.abs(padded)))
    assert_close(each.load("out.npy"), want, scale)


@pytest.mark.sweep(1, device=0)
@pytest.mark.parametrize("mode", ["constant", "wrap", "mirror"])
def test_long_weights_along_any_axis(each, mode):
    rng = np.random.default_rng(2)
    x = rng.normal(size=(2, 9000, 3)).astype("f4")
    options = f'mode="{mode}", cval=1'
    formulas = [
        f"correlate1d(x, w, axis=1, {options}, origin=-700)",
        f"convolve1d(x, w, axis=1, {options})[:, 5::3]",
        f"gaussian_filter(x, (0.5, 200, 1), {options})",
    ]
    w = rng.normal(size=2500) / 50
    check_against_scipy(each, formulas, x=x, w=w)
    check_against_scipy(each, formulas[:1], "--chunk", "16K", x=x + 1j * x[::-1], w=w)


@pytest.mark.parametrize("dtype", ["f4", "i2"])
def test_long_medians(host, dtype):
    x = filters.random_array(np.random.default_rng(3), dtype, (2500, 2))
    wide, narrow = evaluate(
        host, ["median_filter(x, 401, axes=0)", "rank_filter(x[:, 1], 7, 330)"], x=x
    )
    np.testing.assert_array_equal(wide, ranked(windows(x, (401, 1), "reflect"), 200))
    np.testing.assert_array_equal(narrow, ranked(windows(x[:, 1], (330,), "reflect"), 7))


@pytest.mark.parametrize("chunk", ["256", "40K"])
@pytest.mark.parametrize(
    "formula",
    [
        "convolve1d(x, [1, 2, 3, 4, 5], axis=0)[3::4]",
        "median_filter(x * 2, (1, 3, 3))",
        'uniform_filter(x, (3, 2, 4), mode=("mirror", "constant", "nearest"), origin=(1, -1, 0))',
        "maximum_filter1d(x, 9)[::2, 1:, 3::20]",
        "minimum_filter1d(x, 2, axis=0)[7::9]",
    ],
)
@pytest.mark.sweep(5)
def test_a_pipe_needs_no_copy(host, formula, chunk):
    x = np.tile(X, (4, 1, 1))
    options = {"stdin": npy_bytes(x), "env": {"TMPDIR": "absent"}, "output": "out.npy"}
    got = host.array("eval", formula, "x=-", "--chunk", chunk, **options)
    assert_close(got, eval(formula, SCIPY, {"x": x.astype("f8")}))


def test_complex_numbers(host):
    formulas = [
        'gaussian_filter(x, 1, mode="constant", cval=2)',
        'uniform_filter(x, (1, 3, 15), mode="constant", cval=2)[..., ::2]',
        'correlate1d(x, w[0, :, 0], mode="constant", cval=2)',
        "ndimage.convolve(x, w)",
    ]
    check_against_scipy(host, formulas, x=X + 1j * X[::-1], w=W + 1j * W[::-1])


@pytest.mark.sweep(0)
def test_every_engine_and_block_gives_the_same_bits(each, host):
    formulas = ["gaussian_filter(x, 2)", "uniform_filter(x, (3, 9, 50))"]
    here = evaluate(each, formulas, "--chunk", "2K", x=X)
    for got, want in zip(here, evaluate(host, formulas, x=X), strict=True):
        assert_same_bits(got, want)


def test_types(host):
    counts = (X * 100 + 500).astype("u2")
    formulas = ["uniform_filter(x)", "gaussian_filter(x, 0)", "median_filter(x - 500 > 0, 3)"]
    formulas += ['maximum_filter(x - x[::-1], 3, mode="constant", cval=-inf) < 9']
    mean, same, mask, difference = evaluate(host, formulas, x=counts)
    assert_close(mean, ndimage.uniform_filter(counts.astype("f8")))
    assert_same_bits(same, counts.astype("f8"))
    assert_same_bits(mask, ndimage.median_filter(counts > 500, 3))
    want = ndimage.maximum_filter(counts.astype("i8") - counts[::-1], 3, mode="nearest")
    assert_same_bits(difference, want < 9)
    wide = host.array("eval", "uniform_filter(x)", f"x={host.store(X)}", "--dtype", "float64")
    assert_close(wide, ndimage.uniform_filter(X.astype("f8")))


def test_scalars_and_empty_arrays(host):
    formulas = ["median_filter(x[0, 0, 0], 3)", 'gaussian_filter(x[:, :0], 2, mode="wrap")']
    scalar, empty = evaluate(host, formulas, x=X)
    assert scalar == X[0, 0, 0] and empty.shape == (11, 0, 70)


@pytest.mark.parametrize(
    "formula",
    [
        "m = median_filter(x * 2, (1, 3, 3)); where(x > m + 1, m, x)",
        "abs(convolve1d(x - 1, [1, 2, 1], axis=0))[::4]",
        "gaussian_filter(x, 1)[::2, ::-3, 4]",
    ],
)
def test_neighbours_and_slices_take_no_pass_of_their_own(host, formula):
    report = host.report("eval", formula, f"x={host.store(X)}", "-o", "out.npy")
    assert report["passes"] == (2 if "-3" in formula else 1)
    *statements, last = formula.split("; ")
    names = {"x": X.astype("f8")}
    exec("\n".join(statements), SCIPY, names)
    assert_close(host.load("out.npy"), eval(last, SCIPY, names))


def test_frames_that_a_slice_drops_are_not_read(host):
    formula = "median_filter(x, (1, 3, 3))[::5]"
    report = host.report("eval", formula, f"x={host.store(X)}", "-o", "out.npy")
    assert report["bytes_read"] == X[::5].nbytes


@pytest.mark.parametrize(
    "formula",
    [
        'uniform_filter1d(x, 8, axis=0, mode="wrap", origin=2)',
        'x - gaussian_filter(median_filter(x, 3, mode="mirror"), (1, 2, 0), mode="wrap")',
        "maximum_filter(uniform_filter(x, 4, origin=-2), (5, 1, 2))[1::3] + x[0]",
        'mean(convolve1d(x, [1, 2, 3, 4], axis=0, mode="constant", cval=3)**2, axis=0)',
        "median_filter(x[0, :, 0], 30)[::-2]",
        "minimum_filter(x, 3)[7, 9:] * uniform_filter(x, 3)[2:3, 9:]",
    ],
)
@pytest.mark.parametrize("count", [3, 13])
@pytest.mark.sweep(5)
def test_shards_of_files_in_a_pattern(host, formula, count):
    for number, part in enumerate(np.split(X, [1, 5, 6])):
        host.write(f"x{number}.npy", npy_bytes(part))
    parts = host.shards(count, "eval", formula, "x=x?.npy", "--chunk", "512")
    want = eval(formula, SCIPY, {"x": X.astype("f8")})
    assert_close(host.array("merge", *parts), want)


def test_dimensions_and_coordinates_stay(host):
    coordinates = {"time": np.arange(11.0), "lat": np.arange(23.0), "lon": np.arange(70.0) * 5}
    xr.DataArray(X, coordinates, name="t", attrs={"units": "K"}).to_netcdf(host.folder / "t.nc")
    formula = 'uniform_filter(t, (3, 4), mode=("wrap", "nearest"), axes=("lon", "time"))[::2]'
    assert host.text("eval", formula, "t=t.nc:/t", "-o", "out.nc:/t", "--chunk", "1K") == ""
    with xr.open_dataarray(host.folder / "out.nc") as got:
        want = ndimage.uniform_filter(X, (4, 1, 3), mode=("nearest", "wrap", "wrap"))[::2]
        assert_close(got.values, want)
        assert got.dims == tuple(coordinates)
        np.testing.assert_array_equal(got.time, coordinates["time"][::2])
        np.testing.assert_array_equal(got.lon, coordinates["lon"])
        assert got.units == "K"
    for order in (0, 1):
        formula = f'gaussian_filter1d(t, 1, "lat", {order})'
        host.text("eval", formula, "t=t.nc", "--all", "-o", "all.nc", "-f")
        assert ("units" in xr.load_dataset(host.folder / "all.nc").t.attrs) == (order == 0)


def test_a_running_mean_decodes_each_frame_about_once(host):
    x = np.tile(X, (30, 1, 1))
    with host.hdf5("x.h5") as file:
        file.create_dataset("x", data=x, chunks=(1, *x.shape[1:]), compression="lzf")
    options = "-o", "out.h5", "--chunk", "4K", "-v"
    _, notes = host.run("eval", "uniform_filter1d(x, 31, axis=0)", "x=x.h5", *options)
    assert "in blocks of 64x23x70" in notes and "spool" not in notes
    assert_close(host.load("out.h5"), ndimage.uniform_filter1d(x, 31, axis=0))


@pytest.mark.parametrize(
    ("formula", "status", "words"),
    [
        ("median_filter(x)", 64, "either a size or a footprint"),
        ("median_filter(x, (3, 3))", 65, "size has 2 items"),
        ("uniform_filter(x, 0)", 65, "not 0"),
        ("uniform_filter(x, 4, origin=2)", 65, "from -2 to 1"),
        ('uniform_filter(x, mode="same")', 64, '"reflect"'),
        ("median_filter(x, 10**6)", 65, "at most"),
        ("rank_filter(x, 27, 3)", 65, "no such rank"),
        ("percentile_filter(x, 101, 3)", 64, "percentile"),
        ("gaussian_filter(x, -1)", 64, "sigma"),
        ("gaussian_filter(x, 1e300)", 65, "radius"),
        ("convolve1d(x, x[0])", 65, "not shape 23x70"),
        ("ndimage.convolve(x, x[0], axes=(2, 0))", 64, "in the array's order"),
        ("np.convolve(x, [1, 2])", 64, "use convolve1d"),
        ("minimum_filter(x, footprint=0 * x)", 65, "not all zeros"),
        ("median_filter(x * 1j, 3)", 65, "no order"),
        ('median_filter(uint8(x > 0), 3, mode="constant", cval=-1)', 65, "does not fit uint8"),
    ],
)
def test_mistakes(host, formula, status, words):
    assert words in host.run("eval", formula, f"x={host.store(X)}", status=status)[1]


@pytest.mark.parametrize("memory", ["2M", "3M"])
def test_a_window_that_nearly_fills_the_memory_still_gives_long_blocks(host, memory):
    x = np.random.default_rng(1).integers(99, size=100_000).astype("f8")
    job = ["eval", "uniform_filter1d(x * x, 20000)", f"x={host.store(x)}", "-o", "y.npy"]
    assert host.report(*job, "--memory", memory)["bytes_read"] < 8 * x.nbytes
    sums = np.cumsum(np.pad(x * x, (10001, 9999), "symmetric"))
    assert_close(host.load("y.npy"), (sums[20000:] - sums[:-20000]) / 20000)
