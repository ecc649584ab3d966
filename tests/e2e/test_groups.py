"""by=labels and weights=, against NumPy on each group's own elements."""

import math
import warnings

import h5py
import netcdf_files
import numpy as np
import pytest
from harness import OUTPUTS, TYPES, assert_same_bits, npy_bytes, random_values

AVERAGES = ["sum", "mean", "var", "std"]
EXTREMES = ["min", "max", "argmin", "argmax"]
PLAIN = [*AVERAGES, *EXTREMES, "any", "all", "count_nonzero", "norm"]
NAMES = PLAIN + ["nan" + name for name in AVERAGES + EXTREMES]
LABEL_TYPES = ["i1", "u1", "i2", "i4", "i8", "u8"]


def weighted(name, x, w, ddof=0):
    """Along the last axis, in double precision."""
    x, w = x.astype(np.result_type(x, "f8")), w.astype("f8")
    if name.startswith("nan"):
        x, w = np.where(np.isnan(x), 0, x), np.where(np.isnan(x), 0, w)
    total = np.sum(x * w, -1, keepdims=True)
    weight = np.sum(w, -1, keepdims=True)
    if name.endswith(("sum", "mean")):
        return (total if name.endswith("sum") else total / weight)[..., 0]
    freedom = np.where(weight > ddof, weight - ddof, np.nan)[..., 0]
    variance = np.sum(w * abs(x - total / weight) ** 2, -1) / freedom
    return variance if name.endswith("var") else np.sqrt(variance)


def of_one_group(name, x, places):
    if x.dtype.kind in "fc":
        x = x.astype(np.result_type(x, "f8"))
    if name.endswith(("min", "max")) and not places.size:
        return np.full(x.shape[:-1], np.nan if x.dtype.kind == "f" and "arg" not in name else 0)
    if name == "norm":
        return np.linalg.norm(x * 1.0, axis=-1)
    result = getattr(np, name)(x, axis=-1)
    return places[result] if "arg" in name else result


def by_numpy(name, x, labels, axis, size=None, keepdims=False, weights=None):
    """`axis` is a rising tuple."""

    def lines(array):
        moved = np.moveaxis(np.broadcast_to(array, x.shape), axis, range(-len(axis), 0))
        return moved.reshape(*moved.shape[: -len(axis)], labels.size)

    flat = labels.ravel().astype("i8")
    results = []
    with warnings.catch_warnings(action="ignore"):
        for group in range(flat.max(initial=-1) + 1 if size is None else size):
            places = np.flatnonzero(flat == group)
            own = lines(x)[..., places]
            results.append(
                of_one_group(name, own, places)
                if weights is None
                else weighted(name, own, lines(weights)[..., places])
            )
    results = np.stack(results, axis=-1)
    if not keepdims:
        return np.moveaxis(results, -1, axis[0])
    spread = (
        np.where(flat >= 0, results[..., flat.clip(0)], np.nan)
        if flat.min() < 0
        else results[..., flat]
    )
    return np.moveaxis(
        spread.reshape(*spread.shape[:-1], *labels.shape), range(-len(axis), 0), axis
    )


def assert_close(got, want, dtype=None):
    assert got.shape == np.shape(want)
    assert dtype is None or got.dtype == dtype
    if got.dtype.kind in "fc":
        tolerance = 4e-6 if np.finfo(got.dtype).bits == 32 else 1e-11
        scale = np.abs(np.nan_to_num(want)).max(initial=0)
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance * max(scale, 1))
    else:
        np.testing.assert_array_equal(got, want)


def result_type(name, dtype):
    x = np.ones(1, "f4" if dtype == "float16" else dtype)
    return np.asarray((np.linalg.norm if name == "norm" else getattr(np, name))(x)).dtype


def moderate_values(rng, name, dtype, shape):
    kind = np.dtype(dtype).kind
    if kind in "iub":
        x = random_values(rng, dtype, shape)
        return x if "m" in name[-3:] and "sum" not in name or x.itemsize < 8 else x >> 40
    x = rng.normal(size=shape).round(1) + (1j * rng.normal(size=shape) if kind == "c" else 0)
    if "nanarg" not in name:
        x[rng.random(shape) < rng.choice([0, 0.003, 0.3])] = np.nan
    return x.astype(dtype)


def random_problem(rng):
    rank = rng.integers(1, 5)
    shape = tuple(int(n) for n in rng.integers(1, [0, 6000, 300, 40, 14][rank], rank))
    axis = tuple(a for a in range(rank) if rng.random() < 0.5) or (int(rng.integers(rank)),)
    along = tuple(shape[a] for a in axis)
    groups = min(int(rng.choice([1, 3, 12, 100])), math.prod(along))
    labels = rng.permutation(np.arange(math.prod(along)) % groups)
    return shape, axis, (np.sort(labels) if rng.random() < 0.3 else labels).reshape(along)


@pytest.mark.parametrize("seed", range(800))
@pytest.mark.sweep(60, device=1)
def test_random_groups(each, seed):
    rng = np.random.default_rng(seed)
    name = NAMES[seed % len(NAMES)]
    shape, axis, labels = random_problem(rng)
    is_extreme = name.endswith(("min", "max"))
    dtype = str(rng.choice(TYPES + ["float32"] * 4 + ([] if is_extreme else ["complex64"])))
    x = moderate_values(rng, name, dtype, shape)
    wanted = result_type(name, dtype)
    keepdims = bool(rng.random() < 0.3)
    label_type = np.dtype(rng.choice(LABEL_TYPES))
    size = int(labels.max()) + 1 if rng.random() < 0.5 else None
    if wanted.kind in "fc" or not (is_extreme or keepdims):
        size = size and size + 2
        if label_type.kind == "i":
            labels.flat[1:] = np.where(rng.random(labels.size - 1) < 0.2, -3, labels.flat[1:])
    operands = {"x": x, "k": labels.astype(label_type)}
    formula = f"{name}(x, axis={axis}, by=k, size={size}, keepdims={keepdims})"
    if name.removeprefix("nan") in AVERAGES and rng.random() < 0.4:
        operands["w"] = rng.random([n if rng.random() < 0.6 else 1 for n in shape]).astype("f4")
        formula = formula[:-1] + ", weights=w)"
        wanted = result_type(name, np.result_type(x, "f4"))
    options = [["--chunk", "256"], ["--chunk", "4K"], ["--memory", "300K"], []][rng.integers(4)]
    given = [f"{own}={each.store_anyhow(array, rng)}" for own, array in operands.items()]
    if seed // len(NAMES) % 3 == 2 and not keepdims and ".gz" not in "".join(given):
        got = each.array("merge", *each.shards(3, "eval", formula, *given, *options))
    else:
        got = each.array("eval", formula, *given, *options, output=str(rng.choice(OUTPUTS)))
    assert_close(got, by_numpy(name, x, labels, axis, size, keepdims, operands.get("w")), wanted)


@pytest.mark.parametrize("seed", range(300))
@pytest.mark.sweep(24, device=0)
def test_random_weights(each, seed):
    rng = np.random.default_rng(seed)
    name = ["", "nan"][seed // 4 % 2] + AVERAGES[-seed % 4 - 2]
    shape, axis, _ = random_problem(rng)
    axis = axis if rng.random() < 0.7 else None
    x = moderate_values(rng, name, rng.choice(["f4", "f4", "f8", "i2", "i4", "c8", "c16"]), shape)
    own = [n if rng.random() < 0.6 else 1 for n in shape][rng.integers(len(shape) + 1) :]
    w = np.asarray(rng.random(own) * 3).astype(rng.choice(["f4", "f8", "u1", "?"]))
    ddof = int(rng.integers(2)) if name.endswith(("var", "std")) and w.dtype.kind != "f" else 0
    formula = f"{name}(x, axis={axis}, weights=w{', ddof=1' * ddof})"
    job = ["eval", "-q", formula, f"x={each.store_anyhow(x, rng)}", f"w={each.store(w)}"]
    if rng.random() < 0.3:
        job = ["eval", "-q", formula, f"x={each.store(x)}", job[-1]]
        got = each.array("merge", *each.shards(2, *job))
    else:
        got = each.array(*job, "--chunk", rng.choice(["256", "1M"]))
    along = axis or tuple(range(x.ndim))
    lines = [np.moveaxis(np.broadcast_to(a, shape), along, range(-len(along), 0)) for a in (x, w)]
    lines = [a.reshape(*a.shape[: -len(along)], -1) for a in lines]
    wanted = result_type(name, np.result_type(x, w))
    if name.endswith("sum") and axis is None and wanted.kind in "fc":
        got = got.astype(wanted)  # a whole sum is double, but its terms are not
    with warnings.catch_warnings(action="ignore"):
        assert_close(got, weighted(name, *lines, ddof), wanted)


def evaluate(gpuproc, formula, *options, **arrays):
    given = [f"{name}={gpuproc.store(array)}" for name, array in arrays.items()]
    return gpuproc.array("eval", formula, *given, *options)


@pytest.mark.parametrize(
    ("formula", "want"),
    [
        ("nanmean([1, nan, 4], weights=[1, nan, 2])", 3),
        ("nansum([1, nan, 4], weights=[nan, 1, 2])", np.nan),
        ("mean([1, 2], weights=[1, -1])", np.nan),
        ("var([1, nan, 4], weights=[1, 0, 2])", np.nan),
        ("var([1, 4, 4], ddof=1) - var([1, 4], weights=[1, 2], ddof=1)", 0),
        ("var([7, 1e15 + 1, 1e15 + 4], weights=[0, 1e-200, 2e-200])", 2),
        ("sum(uint8([200, 200]), weights=uint8([200, 100]))", 60000),
        ("sum([1, 2, 4], by=[2, -1, 2])", [0, 0, 5]),
        ("sum([1, 2, 4], by=[True, False, True])", [2, 5]),
        ("sum([1, 2], by=[-1, -1])", []),
        ("mean([1, 2], by=[-1, -1], keepdims=True)", [np.nan, np.nan]),
        ("mean(arange(0), by=arange(0), size=2)", [np.nan, np.nan]),
        ("max([1.0, 2], by=[2, 2])", [np.nan, np.nan, 2]),
        ("var([1, 2, 6], by=[0, 1, 1], ddof=1)", [np.nan, 8]),
        ("all([0, 1], by=[0, 2])", [False, True, True]),
        ("min(int8([5, 3, 4]), by=[3, 0, 3], keepdims=True)", [4, 3, 4]),
        ("nanargmax([nan, 3, 4], by=[3, 0, 3], keepdims=True)", [2, 1, 2]),
        ("sum([2**62, 1, 2**62 - 2], by=[0, 0, 0])", [2**63 - 1]),
        ("sum([1e100, 1, -1e100], by=[0, 0, 0])", [1]),
        ("norm([3, -4, 1], 1, 0, by=[0, 0, 1])", [7, 1]),
        ("sum([[1, 2], [4, 8]], axis=(1, 0), by=[[0, 0], [1, 1]])", [5, 10]),
    ],
)
def test_corners(host, formula, want):
    np.testing.assert_array_equal(evaluate(host, formula), want)


@pytest.mark.parametrize(
    ("status", "formula", "message"),
    [
        (65, "sum(x, by=k)", "shape 3x4, that of the reduced axes, not 3; name their axes"),
        (65, "sum(x, axis=1, by=k)", "needs labels of shape 4"),
        (65, "sum(x, axis=0, by=k / 1)", "labels are integers, not float64"),
        (65, "sum(x[:, 0], by=k / 1, size=9)", "labels are integers, not float64"),
        (65, "sum(x, axis=0, by=k, size=2)", "at index [1] is too large a label"),
        (65, "sum(x[:, 0], by=k, size=2)", "at index [1] is too large a label"),
        (65, "sum(x, axis=0, by=k * 2**40)", "is too large a label"),
        (69, "sum(x, axis=0, by=k * 10**9)", "2000000001 groups do not fit"),
        (74, "max(sum(k[:, None] + arange(10**9), 0, by=k * 10**6))", "too large for --memory"),
        (64, "sum(x, axis=0, by=k, size=-1)", "a count of groups"),
        (64, "sum(x, axis=0, size=3)", "by= with size="),
        (65, "sum(3, by=0)", "needs an axis"),
        (65, "max(x, axis=0, by=k)", "group 1 has no elements"),
        (65, "argmax(x[:, 0] / 1, by=k, size=3)", "group 1 has no elements"),
        (65, "nanargmax(x * nan, axis=0, by=k // 2)", "nothing but NaNs"),
        (65, "max(x, axis=0, by=k - 1, keepdims=True)", "gets NaN, which int64 cannot hold"),
        (65, "sum(7 // x, axis=0, by=k)", "at index [0, 0] is an integer division by zero"),
        (65, "sum(x + 2**62, axis=0, by=k)", "at index [0, 0] does not fit int64"),
        (65, "mean(x, weights=k)", "weights of shape 3 do not broadcast to 3x4"),
        (65, "mean(k[:, None], weights=x)", "do not broadcast to 3x1"),
        (65, "mean(x, weights=1j)", "real numbers"),
        (65, "std(x, weights=5 - x)", "at index [1, 2] has a negative weight"),
        (64, "max(x, weights=x)", "takes axis="),
    ],
)
def test_refusals(host, status, formula, message):
    x, k = host.store(np.arange(12).reshape(3, 4)), host.store(np.array([0, 2, 0]))
    _, err = host.run("eval", formula, f"x={x}", f"k={k}", "-q", "-oout.npy", status=status)
    assert message in err
    assert "out.npy" not in host.files()


def test_labels_must_lie_on_the_arrays_coordinates(host):
    grid = {"lat": [10.0, 20], "lon": [0.0, 5]}
    x = netcdf_files.write(host, "x.nc", [[1, 2], [4, 8]], **grid)
    for name, own, message in [
        ("mirrored", grid | {"lat": [20.0, 10]}, "lat"),
        ("turned", {"lon": grid["lon"], "lat": grid["lat"]}, "crosswise"),
    ]:
        k = netcdf_files.write(host, f"{name}.nc", [[0, 0], [1, 1]], "i1", **own)
        assert message in host.run("eval", "sum(x, by=k)", f"x={x}", f"k={k}", status=65)[1]


@pytest.mark.parametrize("groups", [10, 1000, 1_000_000])
@pytest.mark.sweep(3, device=1)
def test_one_pass_and_the_same_bits_for_any_threads(each, groups):
    rng = np.random.default_rng(groups)
    x, k = (
        rng.normal(size=300_000) * 10.0 ** rng.integers(-8, 8, 300_000),
        rng.integers(0, groups, 300_000),
    )
    job = [
        "eval",
        f"sum(x, by=k, size={groups})",
        f"x={each.store(x)}",
        f"k={each.store(k)}",
        "--chunk=64K",
    ]
    report = each.report(*job, "-oone.npy", "--threads=1")
    assert (report["passes"], report["bytes_read"]) == (1, x.nbytes + k.nbytes)
    got = each.array(*job, "--threads=5")
    assert_same_bits(got, each.load("one.npy"))
    np.testing.assert_allclose(got[:10], [math.fsum(x[k == i]) for i in range(10)], rtol=3e-16)


def test_many_plain_labels_are_counted_without_being_kept(host):
    x, y = np.random.default_rng(20).uniform(0, 9, (2, 300_000))
    job = ["eval", "max(x, by=int64(y))", f"x={host.store(x)}"]
    want = [x[y // 1 == group].max() for group in range(9)]
    np.testing.assert_array_equal(host.array(*job, f"y={host.store(y)}"), want)
    y[-1] = 2**40
    assert "[299999]" in host.run(*job, f"y={host.store(y)}", status=65)[1]


def test_a_pipe_is_read_once_without_a_copy(host):
    rng = np.random.default_rng(1)
    x, ring = rng.random((30, 40, 50), "f4"), rng.integers(0, 9, (40, 50))
    for axis, labels in [((1, 2), ring), ((0,), np.arange(30) // 7)]:
        formula = f"mean(x * 2, axis={axis}, by=k)"
        job = ["eval", formula, "x=-", f"k={host.store(labels)}", "--chunk=1K"]
        got = host.array(*job, stdin=npy_bytes(x), env={"TMPDIR": "missing"})
        assert_close(got, by_numpy("mean", x * 2, labels, axis))


@pytest.mark.parametrize("size", [7, None])
@pytest.mark.sweep(device=0)
def test_a_k_means_step_with_more_labels_than_memory(each, size):
    rng = np.random.default_rng(2)
    x, c = rng.integers(-9, 9, (60_000, 16)).astype("f4"), rng.integers(-9, 9, (7, 16)).astype("f4")
    nearest = "argmin(sum(c * c, axis=1) - 2 * x @ c.T, axis=1)"
    formula = f"m = mean(x, axis=0, by={nearest}, size={size}); m @ m.T"
    got = evaluate(each, formula, "--memory=1M", x=x, c=c)
    means = by_numpy("mean", x, np.argmin((c * c).sum(1) - 2 * x @ c.T, axis=1), (0,))
    assert_close(got, means @ means.T)


YEARS = [61, 60, 60, 61]
DAY = np.concatenate([np.arange(days) for days in YEARS])
CALENDARS = {"cycle": DAY, "rising": np.arange(DAY.size) // 3, "few": DAY // 16}


@pytest.mark.parametrize("chunks", [(1, 40, 64), (7, 40, 64), (50, 8, 16)], ids=str)
@pytest.mark.parametrize("labels", CALENDARS)
def test_climatologies_decode_each_chunk_once_a_pass(host, labels, chunks):
    """All the states would take over 2 MiB."""
    stored = np.random.default_rng(3).integers(-99, 99, (DAY.size, 40, 64), "i2")
    count = 0
    for year, part in enumerate(np.split(stored, np.cumsum(YEARS)[:-1])):
        with h5py.File(host.folder / f"t{year}.h5", "w") as file:
            data = file.create_dataset("t", data=part, chunks=chunks, compression=1)
            data.attrs.update(scale_factor=np.float32(0.5), _FillValue=np.int16(-99))
            count += data.id.get_num_chunks()
    t, k = np.where(stored == -99, np.nan, stored / 2), CALENDARS[labels]
    given = ["t=t*.h5:/t", f"k={host.store(k)}", "--memory=3M", "-f"]
    report = host.report("eval", "nanmean(t, axis=0, by=k)", *given, "-omean.npy")
    assert (report["passes"], report["chunks_decoded"]) == (1, count)
    assert_close(host.load("mean.npy"), by_numpy("nanmean", t, k, (0,)))
    formula = "t - nanmean(t, axis=0, by=k, keepdims=True)"
    assert host.report("eval", formula, *given, "-oanomaly.npy")["passes"] == 2
    assert_close(host.load("anomaly.npy"), t - by_numpy("nanmean", t, k, (0,), keepdims=True))


@pytest.mark.parametrize(
    "formula",
    [
        "mean(x - x[0], axis=(1, 2), by=ring)",
        "argmax(x, axis=0, by=k)",
        "x - min(x, axis=0, by=k, keepdims=True)",
        "sum(std(x, axis=0, by=k, weights=ring + 1) > 5, axis=(1, 2))",
    ],
)
def test_shards_cut_the_kept_axes(host, formula):
    rng = np.random.default_rng(4)
    arrays = {
        "x": rng.integers(0, 20, (24, 60, 200)),
        "ring": rng.integers(0, 5, (60, 200)),
        "k": np.arange(24) % 4,
    }
    job = [
        "eval",
        formula,
        *(
            f"{name}={host.store(own)}"
            for name, own in arrays.items()
            if name in formula.replace("keep", "")
        ),
    ]
    assert_same_bits(host.array("merge", *host.shards(3, *job)), host.array(*job))
    read = host.report(*job, "--shard=1/3", "-op{shard}.h5")["bytes_read"]
    assert read < 0.4 * host.report(*job, "-owhole.npy")["bytes_read"]


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("m = mean(x, axis=0, by=argmax(x @ c.T, axis=1), size=5); where(isnan(m), c, m)", []),
        ("nanargmin(x, axis=0, by=arange(40000) // 3000)", []),
        ("sum(int16(x), by=int8(x) + 9) // 7", ["--dtype=int32"]),
        ("round(var(x, axis=0, by=x[:, 0] > 0, ddof=1, weights=abs(x)), 9)", ["--dtype=float64"]),
    ],
)
def test_shards_cut_the_reduced_axes_into_states(host, formula, options):
    rng = np.random.default_rng(5)
    x, c = rng.integers(-9, 9, (40_000, 3)).astype("f4"), rng.integers(-9, 9, (5, 3)).astype("f4")
    c[4] = 0
    job = ["eval", formula, f"x={host.store(x)}", f"c={host.store(c)}", *options]
    job = [word for word in job if "c.T" in formula or not word.startswith("c=")]
    parts = host.shards(3, *job)
    with host.hdf5(parts[1], "r") as part:
        assert "groups_states" in part["gpuproc_part"]
    assert_same_bits(host.array("merge", *parts), host.array(*job))


def test_a_group_that_no_shard_has_seen_is_refused_by_the_merge(host):
    job = ["eval", "max(k, by=k, size=3)", f"k={host.store(np.repeat([0, 2], 5000))}"]
    assert "index [1] is that of a group with no" in host.error(65, "merge", *host.shards(2, *job))


def test_weights_that_are_broadcast_are_computed_once(host):
    x, lat = np.random.default_rng(6).random((8, 180, 360), "f4"), np.arange(-89.5, 90)
    formula = "mean(x, axis=(1, 2), weights=cos(deg2rad(lat))[:, None])"
    job = ["eval", formula, f"x={host.store(x)}", f"lat={host.store(lat)}"]
    assert "keeps 180x1 float64" in host.run(*job, "-v", "-omean.npy")[1]
    want = np.average(x.mean(2, "f8"), 1, np.cos(np.deg2rad(lat)))
    assert_close(host.load("mean.npy"), want)


def test_weights_that_numpy_would_lay_elsewhere_are_a_warning(host):
    x, w = np.arange(9.0).reshape(3, 3), np.array([1.0, 0, 3])
    operands = f"x={host.store(x)}", f"w={host.store(w)}"
    assert "numpy.average" in host.warning("eval", "mean(x, axis=0, weights=w)", *operands)
    for axis, weights in [(0, "w[:, None]"), (1, "w")]:
        got = host.array("eval", f"mean(x, axis={axis}, weights={weights})", *operands)
        np.testing.assert_array_equal(got, np.average(x, axis, w))
