"""sort and argsort against NumPy's stable sort, bit for bit."""

import json

import netCDF4
import numpy as np
import pytest
from harness import TYPES, assert_same_bits, npy_bytes, random_shape, random_values
from test_memory import MIB


def awkward_values(rng, dtype, shape):
    """Many ties, near ties, zeros of both signs, and NaNs that differ."""
    x = random_values(rng, dtype, shape)
    if x.size and x.dtype.kind != "b":
        flat = x.reshape(-1)
        bits = flat.view(f"u{x.itemsize}")
        near = rng.random(x.size) < 0.3
        bits[near] = rng.choice(bits[:5], near.sum()) ^ rng.integers(0, 4, near.sum(), bits.dtype)
        if x.dtype.kind == "f":
            flat[np.isnan(flat)] = np.nan
            flat[::2][np.isnan(flat[::2])] = -np.nan
    return x


def check(gpuproc, x, axis, *options, name=None):
    name = name or gpuproc.store(x)
    got = gpuproc.array("eval", f"argsort(x, axis={axis})", f"x={name}", *options)
    assert_same_bits(got, np.argsort(x, axis, kind="stable"))
    got = gpuproc.array("eval", f"sort(x, {axis})", f"x={name}", *options, output="out.npy")
    want = np.sort(x, axis, kind="stable")
    assert_same_bits(got, want.astype("f4") if want.dtype == "f2" else want)


@pytest.mark.parametrize("seed", range(150))
@pytest.mark.sweep(12, device=0)
def test_random_arrays_in_any_layout(each, seed):
    rng = np.random.default_rng(seed)
    x = awkward_values(rng, rng.choice(TYPES), random_shape(rng) or (1,))
    axis = None if seed % 5 == 0 else int(rng.integers(-x.ndim, x.ndim))
    options = [[], ["--chunk", "64"], ["--memory", "1M"], ["--chunk", "16", "--threads", "5"]]
    check(each, x, axis, *options[seed % 4], name=each.store_anyhow(x, rng))


SHAPES = [((5000,), 0), ((700, 3), 1), ((3, 700), 0), ((2, 2100, 19), 1), ((9, 37, 3), 1)]
SHAPES += [((700, 1), 1), ((11, 1024), 1), ((2, 50), 1), ((0, 3), 0), ((3, 0), 0)]


@pytest.mark.parametrize("dtype", ["float32", *(t for t in TYPES if t != "float32")])
@pytest.mark.parametrize(("shape", "axis"), SHAPES)
@pytest.mark.sweep(12, device=1)
def test_types_and_shapes(each, dtype, shape, axis):
    check(each, awkward_values(np.random.default_rng(1), dtype, shape), axis)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64", "uint8"])
@pytest.mark.parametrize(("shape", "axis"), [((30011,), 0), ((3001, 7), 0), ((40, 3, 50), None)])
@pytest.mark.sweep(4, device=1)
def test_long_lines_take_several_passes(each, dtype, shape, axis):
    x = awkward_values(np.random.default_rng(2), dtype, shape)
    check(each, x, axis, "--chunk", "128")


@pytest.mark.parametrize("dtype", ["float32", "int64", "uint16"])
@pytest.mark.parametrize("shape", [(1, 9000, 1), (1, 3000, 3), (2, 9000, 1)])
@pytest.mark.sweep(3, device=0)
def test_few_threads_sort_long_lines_whole(each, dtype, shape):
    x = awkward_values(np.random.default_rng(11), dtype, shape)
    name = each.store(x)
    check(each, x, 1, "--memory", "4M", "--threads", 2, name=name)
    job = ["eval", "sort(x, 1)", f"x={name}", "--memory", "4M", "-o", "sorted.npy", "-f"]
    assert each.report(*job, "--threads", 2)["passes"] == 1
    assert each.report(*job, "--threads", 5)["passes"] > 1


@pytest.mark.parametrize("least", [-3, 2**63 - 1025, -(2**63)])
def test_wide_integers_within_a_small_range(host, least):
    x = least + np.random.default_rng(12).integers(0, [[7], [1024], [1024]], (3, 2000))
    x[2, -1] = 2**40
    got = host.array("eval", "sort(x)", f"x={host.store(x)}")
    assert_same_bits(got, np.sort(x))


@pytest.mark.parametrize("order", ["rising", "falling", "equal", "two runs", "sawtooth"])
@pytest.mark.sweep(2)
def test_data_that_is_partly_in_order(host, order):
    n = np.arange(20000)
    x = {"rising": n, "falling": -n, "equal": 0 * n, "two runs": n % 13000, "sawtooth": n % 700}
    for options in [], ["--memory", "1M"]:
        check(host, x[order], 0, *options)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_without_highway_or_vectors(host, dtype):
    x = awkward_values(np.random.default_rng(3), dtype, (9, 3000))
    (host.folder / "libhwy_contrib.so.1").write_bytes(b"")
    env = {"LD_LIBRARY_PATH": host.folder, "GPUPROC_SIMD": "portable"}
    assert "install libhwy1" in host.text("--version", env=env)
    for axis in 0, 1:
        got = host.array("eval", f"sort(x, {axis})", f"x={host.store(x)}", env=env)
        assert_same_bits(got, np.sort(x, axis, kind="stable"))


@pytest.mark.parametrize("options", [[], ["--chunk", "64"]])
def test_fused_with_its_neighbours(host, options):
    x, y = np.random.default_rng(4).integers(0, 256, (2, 6, 900), "u1")
    operands = [f"x={host.store(x)}", f"y={host.store(y)}", *options]
    got = host.array("eval", "sort(x - y) * 2 + y", *operands, "--dtype", "int16")
    assert_same_bits(got, np.sort(x.astype("i2") - y) * 2 + y)
    assert_same_bits(host.array("eval", "~sort(x > y)", *operands), ~np.sort(x > y))
    assert_same_bits(host.array("eval", "sort(x // 2)", *operands), np.sort(x // 2))
    if not options:
        report = host.report("eval", "sort(x - y) * 2.0 + y", *operands, "-o", "fused.npy")
        assert report["passes"] == 1


def test_a_pipe_is_sorted_into_a_pipe(host):
    x = np.random.default_rng(5).normal(size=50000)
    got = host.array("eval", "sort(x)[::-1]", "x=-", "--memory", "1M", stdin=npy_bytes(x))
    assert_same_bits(got, np.sort(x)[::-1])


@pytest.mark.large
@pytest.mark.parametrize("function", ["sort", "argsort", "cumsum"])
@pytest.mark.sweep(0)
def test_memory_is_flat_at_ten_times_the_input(host, function):
    peaks = []
    for length in 2**20, 10 * 2**20:
        x = np.random.default_rng(0).integers(0, 2**30, length, "i4")
        job = ["eval", f"{function}(x)", f"x={host.store(x)}", "--memory", "16M", "--threads", 4]
        # To a pipe, since the pages of a mapped file count as memory, up to a window of them.
        got = host.array(*job, "--report", "report.json")
        peaks.append(json.loads((host.folder / "report.json").read_text())["peak_memory"])
        want = np.cumsum(x) if function == "cumsum" else np.sort(x)
        assert np.array_equal(x[got] if function == "argsort" else got, want)
    assert peaks[1] < peaks[0] + 8 * MIB


@pytest.mark.parametrize(
    ("formula", "keeps_times"),
    [
        ("sort(x, 'time')", False),
        ("take_along_axis(x, argsort(x, 0), 'time')", False),
        ("cumsum(x, 'time')", True),
    ],
)
@pytest.mark.parametrize("options", [[], ["--chunk", "16"]])
def test_dimensions_and_coordinates(host, formula, keeps_times, options):
    x = np.random.default_rng(9).integers(0, 99, (70, 3)).astype("f4")
    with netCDF4.Dataset(host.folder / "x.nc", "w") as file:
        for name, extent in zip(("time", "lat"), x.shape, strict=True):
            file.createDimension(name, extent)
            file.createVariable(name, "f8", name)[:] = np.arange(extent) * 2
        file.createVariable("x", "f4", ("time", "lat"))[:] = x
        file["x"].units = "K"
    host.run("eval", formula, "x=x.nc:/x", "-o", "out.nc:/y", *options)
    with netCDF4.Dataset(host.folder / "out.nc") as file:
        assert file["y"].dimensions == ("time", "lat")
        assert file["y"].units == "K"
        assert ("time" in file.variables, list(file["lat"][:])) == (keeps_times, [0, 2, 4])
        np.testing.assert_array_equal(file["y"][:], (np.cumsum if keeps_times else np.sort)(x, 0))


@pytest.mark.parametrize(
    ("function", "shape", "chunks", "axis"),
    [
        ("cumsum", (30, 64, 64), (1, 64, 64), 0),
        ("sort", (30, 64, 64), (1, 64, 64), 0),
        ("sort", (40, 9000), (40, 100), 1),
    ],
)
def test_each_chunk_is_decoded_once(host, function, shape, chunks, axis):
    x = np.random.default_rng(10).integers(0, 99, shape)
    with host.hdf5("x.h5") as file:
        file.create_dataset("x", data=x, chunks=chunks, compression="gzip", compression_opts=1)
    job = ["eval", f"{function}(x, {axis})", "x=x.h5", "--memory", "2M", "-o", "out.npy"]
    assert host.report(*job)["chunks_decoded"] == x.size // np.prod(chunks)
    assert_same_bits(host.load("out.npy"), getattr(np, function)(x, axis))


@pytest.mark.parametrize("options", [[], ["--chunk", "64"]])
@pytest.mark.parametrize("axis", [0, 1])
def test_shards(host, axis, options):
    x = np.random.default_rng(6).integers(0, 50, (400, 7)).swapaxes(0, axis)
    parts = host.shards(3, "eval", f"argsort(x, {axis})", f"x={host.store(x)}", *options)
    assert_same_bits(host.array("merge", *parts), np.argsort(x, axis, kind="stable"))


@pytest.mark.parametrize(
    ("formula", "status", "message"),
    [
        ("sort(x)", 65, "no order"),
        ("argsort(abs(x), 2)", 65, "axis 2"),
        ("take_along_axis(x, abs(x))", 65, "indexes are integers"),
        ("take_along_axis(x, [0, 1])", 65, "as many axes"),
        ("sort(abs(x), kind='fast')", 64, "stable"),
    ],
)
def test_refusals(host, formula, status, message):
    x = host.store(np.ones((2, 3), "c8"))
    assert message in host.run("eval", formula, f"x={x}", status=status)[1]


@pytest.mark.parametrize(
    ("shape", "picks", "axis", "dtype", "index_dtype"),
    [
        ((5, 40, 30), (5, 7, 30), 1, "f4", "i8"),
        ((1, 300), (90, 4), -1, "c16", "i1"),
        ((50, 60), (70, 1), 0, "u1", "u8"),
        ((6, 7), (100,), None, "i2", "u1"),
        ((4, 3), (4, 0), 1, "f8", "i4"),
    ],
)
@pytest.mark.sweep(device=1)
def test_take_along_axis(each, shape, picks, axis, dtype, index_dtype):
    rng = np.random.default_rng(7)
    x = rng.integers(0, 200, shape).astype(dtype)
    most = min(x.size if axis is None else shape[axis], 128)
    index = rng.integers(-most * (index_dtype[0] == "i"), most, picks).astype(index_dtype)
    operands = [f"x={each.store(x)}", f"i={each.store(index, 'npy-F')}", "--chunk", "1K"]
    got = each.array("eval", f"take_along_axis(x, i, {axis})", *operands)
    np.testing.assert_array_equal(got, np.take_along_axis(x, index, axis), strict=True)


def test_one_array_is_put_in_the_order_of_another(host):
    x, y = np.random.default_rng(8).normal(size=(2, 30, 40))
    job = [
        "eval",
        "take_along_axis(y, argsort(x)[:, :5]) * 2",
        f"x={host.store(x)}",
        f"y={host.store(y)}",
    ]
    got = host.array("merge", *host.shards(2, *job))
    assert_same_bits(got, np.take_along_axis(y, np.argsort(x)[:, :5], 1) * 2)


@pytest.mark.parametrize("index", [3, -4, 2**40, -(2**63)])
@pytest.mark.sweep(device=0)
def test_an_index_beyond_the_axis_is_an_error(each, index):
    operands = [f"x={each.store(np.ones((2, 3)))}", f"i={each.store([[0, 2], [-3, index]])}"]
    message = each.error(65, "eval", "take_along_axis(x, i)", *operands, "--overflow", "wrap")
    assert "at index [1, 1] is an index beyond the axis" in message
