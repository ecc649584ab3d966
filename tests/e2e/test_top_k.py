"""top_k against a stable sort, and of products against float64."""

import os
import re

import numpy as np
import pytest
import reference
from harness import TYPES, assert_same_bits, npy_bytes, random_values
from searches import HAS_AVX2, best


def by_sorting(x, k, axis=-1, mode="largest"):
    keys = x if mode == "smallest" else -x if x.dtype.kind == "f" else ~x
    index = np.argsort(keys, axis=axis, kind="stable").take(range(k), axis)
    return np.take_along_axis(x, index, axis), index


def saving(call, *arguments):
    return ["eval", f"v, i = {call}", *arguments, "--save", "v=v.npy", "--save", "i=i.npy", "-f"]


def check(gpuproc, call, want, *arguments, **options):
    """Returns the report."""
    report = gpuproc.report(*saving(call, *arguments), **options)
    assert_same_bits(gpuproc.load("i.npy"), want[1])
    assert_same_bits(gpuproc.load("v.npy"), reference.computed(want[0]))
    return report


def whole_numbers(rng, shape):
    """Their products are exact in any order, and full of ties."""
    return rng.integers(-3, 4, shape).astype("f4")


@pytest.mark.parametrize("dtype", ["float32", *(name for name in TYPES if name != "float32")])
@pytest.mark.sweep(device=0)
def test_every_type_along_and_across_the_storage(each, dtype):
    x = random_values(np.random.default_rng(0), dtype, (2, 2500, 70))
    for axis, k, mode, array in [
        (1, 5, "largest", x),
        (-1, 9, "smallest", x.reshape(10, -1)),
        (-1, 70, "largest", x[0, :50]),
    ]:
        call = f"top_k(x, {k}, axis={axis}, mode='{mode}')"
        check(each, call, by_sorting(array, k, axis, mode), f"x={each.store(array)}")


@pytest.mark.parametrize("seed", range(200))
@pytest.mark.sweep(30, device=0)
def test_any_shape_layout_and_memory(each, seed):
    rng = np.random.default_rng(seed)
    rank = rng.integers(1, 5)
    shape = rng.integers(1, [40000, 300, 50, 16][rank - 1], rank)
    x = random_values(rng, rng.choice(["f4", "u1", "i8"]), shape)
    axis, mode = rng.integers(rank), rng.choice(["largest", "smallest"])
    k = min(rng.choice([1, 2, 7, 100, 1024]), shape[axis])
    options = ["--chunk", rng.choice(["256", "4K", "1M"]), "--memory", rng.choice(["200K", "1G"])]
    options += ["--threads", rng.choice([1, 4]), f"x={each.store_anyhow(x, rng)}"]
    check(each, f"top_k(x, {k}, {axis}, '{mode}')", by_sorting(x, k, axis, mode), *options)


@pytest.mark.parametrize("k", [10, 1024, 1, 1025])
@pytest.mark.sweep(device=2)
def test_lines_that_defeat_a_threshold(each, k):
    rising = np.arange(70000, dtype="f4")
    zeros = np.where(rising % 3, np.float32(0), np.float32(-0.0))
    late = np.where(rising > 69996, -np.inf, np.nan).astype("f4")
    close = (np.float32(1).view("i4") + rising.astype("i4") % 5).view("f4")
    tiny = np.select([rising == 60000, rising == 65000], np.float32([1e-45, -1e-45]), zeros)
    ends = np.where(rising % 2, np.inf, -np.inf).astype("f4")
    x = np.stack([rising, -rising, tiny, late, close, ends, rising * np.nan, rising // 3000])
    name = f"x={each.store(x)}"
    for mode in ("largest", "smallest"):
        check(each, f"top_k(x, {k}, mode='{mode}')", by_sorting(x, k, mode=mode), name)


@pytest.mark.parametrize("dtype", ["float32", "uint64", "int64", "bool", "uint8", "int32"])
@pytest.mark.sweep(3)
def test_a_large_part_of_each_line_is_sorted(host, dtype):
    x = random_values(np.random.default_rng(10), dtype, (3000, 2))
    name = f"x={host.store(x)}"
    for mode in ("largest", "smallest"):
        check(host, f"top_k(x, 2950, 0, '{mode}')", by_sorting(x, 2950, 0, mode), name)


def test_a_heap_that_would_not_fit_gives_way_to_a_sort(host):
    x = np.random.default_rng(11).integers(100, 256, 100000, "u1")
    want = by_sorting(x - 100, 6000)
    check(host, "top_k(x - 100, 6000)", want, f"x={host.store(x)}", "--memory", "500K")


def test_the_portable_loops(host):
    x = random_values(np.random.default_rng(1), "f4", (300, 200))
    for axis in (0, 1):
        want = by_sorting(x, 4, axis)
        name = f"x={host.store(x)}"
        check(host, f"top_k(x, 4, {axis})", want, name, env={"GPUPROC_SIMD": "portable"})


@pytest.mark.parametrize(
    ("value", "axis", "mode"),
    [
        ("q @ x.T", -1, "largest"),
        ("b - 2 * (q @ x.T) + a", -1, "smallest"),
        ("x @ q.T", 0, "largest"),
        ("(x @ q.T).T", 1, "largest"),
    ],
)
@pytest.mark.sweep(device=1)
def test_scores_are_never_stored_and_the_database_is_read_once(each, value, axis, mode):
    rng = np.random.default_rng(2)
    arrays = {"q": whole_numbers(rng, (50, 16)), "x": whole_numbers(rng, (40000, 16))}
    arrays |= {"a": whole_numbers(rng, (50, 1)), "b": whole_numbers(rng, 40000).astype("i1")}
    arrays = {name: array for name, array in arrays.items() if name in value}
    scores = eval(value, arrays.copy())
    names = [f"{name}={each.store(array)}" for name, array in arrays.items()]
    call, want = f"top_k({value}, 10, {axis}, '{mode}')", by_sorting(scores, 10, axis, mode)
    want = (want[0] + np.float32(0), want[1])
    report = check(each, call, want, *names, "--memory", "24M", env={"TMPDIR": "missing"})
    assert report["bytes_read"] < 2 * arrays["x"].nbytes
    assert report["bytes_downloaded"] < scores.nbytes / 10


@pytest.mark.sweep(device=0)
def test_cosine_neighbours_are_within_the_bound_of_a_product(each):
    rng = np.random.default_rng(3)
    q, x = rng.normal(size=(20, 96)).astype("f4"), rng.normal(size=(5000, 96)).astype("f4")
    x[100:200] = q[0] * (1 + 1e-7 * rng.normal(size=(100, 96)))
    x[7] = 0
    call = "top_k(q @ (x / norm(x, axis=1, keepdims=True)).T, 10)"
    each.run(*saving(call, f"q={each.store(q)}", f"x={each.store(x)}"))
    score, index = each.load("v.npy"), each.load("i.npy")
    with np.errstate(invalid="ignore"):
        true = q.astype("f8") @ (x / np.linalg.norm(x.astype("f8"), axis=1, keepdims=True)).T
    np.testing.assert_allclose(score, np.take_along_axis(true, index, 1), rtol=2e-6)
    np.testing.assert_allclose(score, by_sorting(true, 10)[0], rtol=2e-6)
    assert all(len(set(row)) == 10 for row in index)


def test_neighbours_within_one_set_in_narrow_tiles(host):
    x = whole_numbers(np.random.default_rng(9), (2100, 6)) + 4
    arguments = [f"x={host.store(x)}", "--chunk", "64K"]
    check(host, "top_k(x @ x.T, 70)", by_sorting(x @ x.T, 70), *arguments)
    assert "one to a thread" in host.run(*saving("top_k(x @ x.T, 70)", *arguments), "-v")[1]


@pytest.mark.skipif(not HAS_AVX2, reason="needs AVX2")
def test_the_host_filters_many_queries_to_the_same_bits_for_any_threads(host):
    rng = np.random.default_rng(10)
    queries = 256 * len(os.sched_getaffinity(0)) + 3
    q, x = (rng.normal(size=(lines, 9)).astype("f4") for lines in (queries, 2100))
    arrays = {"q": q, "x": x, "b": rng.normal(size=len(x)).astype("f4")}
    names = [f"{name}={host.store(array)}" for name, array in arrays.items()]
    want = best("s - b", 2, "largest", arrays)
    for threads in (1, 5):
        job = saving("top_k(q @ x.T - b, 2)", *names, "--threads", threads, "--chunk", "4K")
        assert "searched within" in host.run(*job, "-v", env={"GPUPROC_SIMD": "avx2"})[1]
        assert_same_bits(host.load("v.npy"), want[0])
        assert_same_bits(host.load("i.npy"), want[1])
    assert "searched within" not in host.run(*job, "-v", env={"GPUPROC_SIMD": "portable"})[1]


def test_auto_knows_what_a_gpu_would_search(host):
    """The jobs are long only on paper: their input ends at once."""
    names = [f"q={host.store(np.ones((9000, 64), 'f4'))}", "x=-:dtype=float32,shape=1e8x64"]
    seconds = []
    for value in ("1 - q @ x.T", "abs(q @ x.T)"):
        job = saving(f"top_k({value}, 10)", *names, "--device", "auto", "--threads", 8, "-v")
        seconds.append(float(re.search(r"([\d.]+) s on a GPU", host.run(*job, status=65)[1])[1]))
    assert seconds[0] < seconds[1] / 4


def test_heaps_that_exceed_the_memory_wait_in_tmpdir(host):
    x = whole_numbers(np.random.default_rng(4), (600, 5000))
    name = f"x={host.store(x, 'npy-F')}"
    check(host, "top_k(x, 300)", by_sorting(x, 300), name, "--memory", "1M")
    check(host, "top_k(x, 3, 0)", by_sorting(x, 3, 0), f"x={host.store(x)}", "--memory", "300K")


@pytest.mark.parametrize(
    "value",
    [
        "n - 200",
        "x > 2",
        "sum(x, axis=0)",
        "x - max(x, axis=1, keepdims=True)",
        "max(x @ x.T, axis=1)",
        "x[::-1, 3:]",
        "cumsum(x, axis=0)",
        "median(x, axis=0)",
        "abs(rfft(x))",
        "n @ n.T",
    ],
)
def test_of_other_values(host, value):
    rng = np.random.default_rng(5)
    if value.startswith("n"):
        name = f"n={host.store(rng.integers(200, 256, (40, 40), 'u1'))}"
    else:
        name = f"x={host.store(whole_numbers(rng, (40, 40)))}"
    check(host, f"top_k({value}, 3)", by_sorting(host.array("eval", value, name), 3), name)


def test_its_results_are_values_like_any_other(host):
    x = np.random.default_rng(6).normal(size=(30, 50))
    formula = "v, i = top_k(x, 5); w, j = top_k(v[:, -1] + i[:, 0], 4); x[j, 0] + w"
    v, i = by_sorting(x, 5)
    w, j = by_sorting(v[:, -1] + i[:, 0], 4)
    assert_same_bits(host.array("eval", formula, f"x={host.store(x)}"), x[j, 0] + w)


def test_a_database_from_a_pipe(host):
    rng = np.random.default_rng(7)
    q, x = np.abs(whole_numbers(rng, (3, 8))), np.abs(whole_numbers(rng, (9000, 8)))
    names = [f"q={host.store(q)}", "x=-"]
    check(host, "top_k(q @ x.T, 5)", by_sorting(q @ x.T, 5), *names, stdin=npy_bytes(x))


@pytest.mark.parametrize(("shape", "k"), [((4, 5), 0), ((0, 5), 2), ((4, 0), 0)])
def test_empty_results(host, shape, k):
    x = np.ones(shape, "f4")
    want = np.empty((shape[0], k), "f4"), np.empty((shape[0], k), "i8")
    check(host, f"top_k(x, {k})", want, f"x={host.store(x)}")


@pytest.mark.parametrize(
    ("call", "status", "words"),
    [
        ("top_k(x, 6)", 65, "cannot keep 6 of the 5 elements along axis 1"),
        ("top_k(x, -1)", 64, "how many to keep"),
        ("top_k(x, 1.5)", 64, "how many to keep"),
        ("top_k(x, 1, 2)", 65, "axis 2"),
        ("top_k(sum(x), 1)", 65, "axis"),
        ("top_k(x, 1, mode='best')", 64, "smallest"),
        ("top_k(x * 1j, 1)", 65, "complex"),
    ],
)
def test_what_is_refused(host, call, status, words):
    assert words in host.run(*saving(call, f"x={host.store(np.ones((4, 5)))}"), status=status)[1]
    assert host.files() == ["in1.npy"]


@pytest.mark.parametrize(
    ("value", "axis"), [("q @ x.T", 1), ("x @ q.T", 0), ("x * q[0]", 0), ("x * q[0]", 1)]
)
def test_shards_share_the_lines(host, value, axis):
    rng = np.random.default_rng(8)
    q, x = whole_numbers(rng, (200, 12)), whole_numbers(rng, (500, 12))
    job = ["eval", f"v, i = top_k({value}, 4, {axis}); i", f"q={host.store(q)}"]
    job += [f"x={host.store(x)}"]
    got = host.array("merge", *host.shards(3, *job))
    assert_same_bits(got, by_sorting(eval(value), 4, axis)[1])
    own = host.report(*job, "--shard", "1/3", "-o", "again.h5")
    assert own["bytes_read"] < q.nbytes + x.nbytes


@pytest.mark.parametrize(
    "formula",
    [
        "v, i = top_k(q @ x.T, 4); i",
        "v, i = top_k(sum(x * x, axis=1) - 2 * (q @ x.T), 4, mode='smallest');"
        "sqrt(v + sum(q * q, axis=1, keepdims=True))",
        "v, i = top_k(x @ q.T, 4, 0); i * 1000 + v",
        "v, i = top_k(x[:, 0], 2500); i",
        "v, i = top_k(x @ q.T, 5, 0); i[:0:-2, None] - mean(v)",
        "v, i = top_k(x @ q[0], 2); i[1]",
        "v, i = top_k(uint8(x + 3)[:, 1] - uint8(q + 3)[0, 0], 3, mode='smallest'); v + 100",
        "v, i = top_k(x[:, :2] / x[:, 2:4], 900, 0); 1 / v",
    ],
)
@pytest.mark.sweep(2)
def test_shards_share_a_long_searched_axis(host, formula):
    rng = np.random.default_rng(8)
    arrays = {"q": whole_numbers(rng, (3, 12)), "x": whole_numbers(rng, (60000, 12))}
    job = [
        "eval",
        formula,
        *(f"{n}={host.store(a)}" for n, a in arrays.items() if re.search(rf"\b{n}\b", formula)),
    ]
    got = host.array("merge", *host.shards(3, *job))
    assert_same_bits(got, host.array(*job))
    own = host.report(*job, "--shard", "1/3", "-o", "again.h5")
    assert own["bytes_read"] < 0.7 * arrays["x"].nbytes
    with host.hdf5("again.h5", "r") as part:
        assert "best" in part["gpuproc_part"]


@pytest.mark.parametrize(
    ("shape", "k", "count"), [((900,), 400, 7), ((2, 70000), 6, 12), ((5,), 5, 8)]
)
@pytest.mark.sweep(1, device=0)
def test_shares_that_are_shorter_than_k_or_cut_both_ways(each, shape, k, count):
    x = random_values(np.random.default_rng(12), "f4", shape)
    name = f"x={each.store(x)}"
    for field, want in zip("vi", by_sorting(x, k), strict=True):
        parts = each.shards(count, "eval", f"v, i = top_k(x, {k}); {field}", name)
        assert_same_bits(each.array("merge", *parts), reference.computed(want))


def test_shards_cannot_share_a_line_that_another_stage_needs_whole(host):
    job = ["eval", "top_k(cumsum(x), 4)[1]", f"x={host.store(np.ones(900))}"]
    assert "every shard" in host.run(*job, "--shard", "0/2", "-o", "part.h5", status=64)[1]
