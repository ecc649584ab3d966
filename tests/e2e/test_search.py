"""top_k within a product. Whatever the filter, it must leave out nothing."""

import json
import re

import numpy as np
import pytest
from harness import npy_bytes
from searches import FILTERS, HAS_AVX2, HOST_FILTER, best, search

pytestmark = [
    pytest.mark.parametrize("kernel", FILTERS),
    pytest.mark.needs("subnormals", "correct rounding", "long loops"),
]


@pytest.fixture
def engine(request, kernel):
    if kernel == HOST_FILTER and not HAS_AVX2:
        pytest.skip("needs AVX2")
    return request.getfixturevalue("host" if kernel == HOST_FILTER else "device")


def normal(rng, *shape):
    return rng.normal(size=shape).astype("f4")


def assert_finds(got, want):
    np.testing.assert_array_equal(got[1], want[1], strict=True)
    np.testing.assert_array_equal(got[0], want[0], strict=True)


def check(engine, kernel, arrays, *options, value="s", k=10, mode="largest"):
    """Returns the log."""
    used = {"q", "x", *re.findall(r"\w+", value)}
    names = [f"{name}={engine.store(array)}" for name, array in arrays.items() if name in used]
    formula = re.sub(r"\bs\b", "(q @ x.T)", value)
    call = f"top_k({formula}, {k}, mode='{mode}')"
    got = search(engine, kernel, call, *names, *options)
    assert_finds(got, best(value, k, mode, arrays))
    return got[2]


def rounding_one_way(rng, sign, kernel):
    """Once these lines have one length, 63 of their 65 values lie just beside the middle between
    two packed ones, and round against `sign`. So a filter is off by 0.8 to 0.93 of its margin."""
    half_step = 0.5 / 32000 if kernel == HOST_FILTER else 2.0**-14
    value = 1 / 8 + half_step * (1 - sign * 0.01)
    rest = np.sqrt(1 - 63 * value**2)
    q = np.outer(rng.uniform(0.1, 10, 5), [value] * 63 + [rest, 0])
    x = np.outer(1 + sign * 2.0**-22 * rng.permutation(3000), [value] * 63 + [0, rest])
    return {"q": q.astype("f4"), "x": x.astype("f4")}


def rough(rng):
    """A few of everything that a filter cannot judge, among ordinary lines."""
    q, x = normal(rng, 150, 70), normal(rng, 3000, 70)
    for lines in (q, x):
        odd = rng.choice(len(lines), 24, replace=False)
        lines[odd[:16]] *= np.float32([0, 1e-42, 1e-25, 1e-16, 1e13, 1e16, 1e25, 1e37] * 2)[:, None]
        lines[odd[16:], 3] = [np.nan, np.inf, -np.inf, 1e30] * 2
    x[2000:2100] = x[rng.integers(0, 30, 100)]
    return {"q": q, "x": x}


def with_terms(rng, arrays):
    with np.errstate(all="ignore"):
        qq, xx = (np.sum(np.square(arrays[name]), axis=1) for name in "qx")
    signed = {"a": normal(rng, len(qq), 1), "b": normal(rng, len(xx))}
    return {**arrays, **signed, "qq": qq[:, None], "xx": xx, "n": np.int8(signed["b"] * 9)}


@pytest.mark.sweep(2)
def test_the_margin_is_wide_enough_and_odd_lines_hide_nothing(engine, kernel):
    rng = np.random.default_rng(0)
    check(engine, kernel, rounding_one_way(rng, 1, kernel))
    check(engine, kernel, rough(rng))


@pytest.mark.parametrize(
    ("value", "mode", "sign"),
    [
        ("s", "smallest", -1),
        ("1 - s", "smallest", 1),
        ("s * -3", "largest", -1),
        ("-sqrt(s / 7)", "smallest", 1),
    ],
)
@pytest.mark.sweep(0)
def test_the_margin_lies_on_the_side_of_the_better_score(engine, kernel, value, mode, sign):
    arrays = rounding_one_way(np.random.default_rng(1), sign, kernel)
    check(engine, kernel, arrays, value=value, mode=mode)


@pytest.mark.parametrize(
    ("value", "mode"),
    [
        ("sqrt(maximum(qq + xx - 2 * s, 0))", "smallest"),
        ("s / (sqrt(qq) * sqrt(xx))", "largest"),
        ("xx - 2 * s", "smallest"),
        ("1 - s / sqrt(xx) / sqrt(qq)", "smallest"),
        ("s / maximum(sqrt(qq * xx), 1e-8)", "largest"),
        ("minimum(s * b, 20) * a + n", "largest"),
        ("(s - a * b) / (qq * xx)", "smallest"),
    ],
)
@pytest.mark.sweep(0)
def test_terms_for_each_query_and_entry(engine, kernel, value, mode):
    rng = np.random.default_rng(2)
    arrays = with_terms(rng, rough(rng))
    check(engine, kernel, arrays, "--device-memory", "1M", value=value, mode=mode)


SPECIAL = np.float32([0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 1e-45, -1e-45, 3e38, -3e38])


def special_terms(rng):
    """Each pair of special values is some query's a and c, and some entry's b and d. Those entries
    come last, when there is a threshold to pass, and are too few to swamp a query."""
    pairs = np.reshape(np.meshgrid(SPECIAL, SPECIAL), (2, -1))
    a, c = np.hstack([pairs, normal(rng, 2, 7)])[..., None]
    b, d = np.hstack([1 + rng.random((2, 1200), "f4"), pairs])
    q, x = (rng.integers(-3, 4, (len(term), 4)).astype("f4") for term in (a, b))
    return {"q": q, "x": x, "a": a, "b": b, "c": c, "d": d}


@pytest.mark.parametrize(
    ("value", "mode"),
    [
        ("s + 1 / minimum(a, b)", "largest"),
        ("s + c / maximum(a, b)", "smallest"),
        ("s - d / sqrt(minimum(a * b, c))", "smallest"),
        ("(s * b + a) / (c * d)", "largest"),
        ("minimum(a * b - s, c / d)", "smallest"),
        ("sqrt(maximum(s / a, b)) * -0.0 + d", "largest"),
        ("maximum((s + a) / -0.0, b) - c * d", "smallest"),
    ],
)
@pytest.mark.sweep(1)
def test_zeros_infinities_and_nan_in_terms_hide_nothing(engine, kernel, value, mode):
    check(engine, kernel, special_terms(np.random.default_rng(9)), value=value, mode=mode, k=130)


DATABASES = {
    "rising": lambda rng, q, x: x[np.argsort(x @ q[0])],
    "falling": lambda rng, q, x: x[np.argsort(x @ -q[0])],
    "equal": lambda rng, q, x: x * 0 + x[0],
    "nearly equal": lambda rng, q, x: x * np.float32(1e-6) + x[0],
    "zeros": lambda rng, q, x: x * (rng.random((len(x), 1)) < 0.001),
    "NaN": lambda rng, q, x: np.where(rng.random((len(x), 1)) < 0.001, x, np.nan),
    "tiny": lambda rng, q, x: x * np.float32(1e-41),
    "wide": lambda rng, q, x: np.ldexp(x, rng.integers(-60, 60, x.shape)),
}


@pytest.mark.parametrize("kind", DATABASES)
@pytest.mark.parametrize("k", [10, 1024])
@pytest.mark.sweep(0)
def test_databases_that_defeat_a_threshold(engine, kernel, kind, k):
    rng = np.random.default_rng(3)
    q = normal(rng, 40, 20) + 3
    x = DATABASES[kind](rng, q, normal(rng, 16000, 20))
    check(engine, kernel, {"q": q, "x": x}, k=k)


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.sweep(0)
def test_no_shape_layout_or_memory_changes_a_bit(engine, kernel, seed):
    rng = np.random.default_rng(seed)
    queries, entries, depth = (
        rng.integers(1, rng.choice(most)) for most in ([4, 700], [40, 4000], [9, 200])
    )
    k = min(rng.choice([1, 7, 64, 65, 300]), entries)
    arrays = {"q": normal(rng, queries, depth), "x": normal(rng, entries, depth)}
    names = [f"{name}={engine.store_anyhow(array, rng)}" for name, array in arrays.items()]
    options = ["--chunk", rng.choice(["1K", "1M"]), "--device-memory", rng.choice(["2M", "1G"])]
    if seed % 2:
        got = [
            part.T
            for part in search(engine, kernel, f"top_k(x @ q.T, {k}, 0)", *names, *options)[:2]
        ]
    else:
        got = search(engine, kernel, f"top_k(q @ x.T, {k})", *names, *options)
    assert_finds(got, best("s", k, "largest", arrays))


@pytest.mark.sweep(0)
def test_one_query_one_set_and_float16(engine, kernel):
    x = normal(np.random.default_rng(4), 900, 24).astype("f2")
    want = best("s", 5, "largest", {"q": x, "x": x})
    name = f"x={engine.store(x)}"
    for memory in ("1G", "400K"):
        got = search(engine, kernel, "top_k(x @ x.T, 5)", name, "--device-memory", memory)
        assert_finds(got, want)
    for call in ("top_k(x @ x[3], 5)", "top_k(x[3] @ x.T, 5)"):
        assert_finds(search(engine, kernel, call, name), [part[3] for part in want])
    got = search(engine, kernel, "top_k(x[None, :7] @ x.T, 5)", name)
    assert_finds(got, [part[None, :7] for part in want])


@pytest.mark.sweep(0)
def test_shards_that_cut_the_database_give_the_same_bits(engine, kernel):
    """Each has fewer entries than k."""
    rng = np.random.default_rng(8)
    arrays = {"q": normal(rng, 2, 300), "x": normal(rng, 900, 300), "b": normal(rng, 900)}
    names = [f"{name}={engine.store(array)}" for name, array in arrays.items()]
    for field, want in zip("vi", best("s - b", 400, "largest", arrays), strict=True):
        job = ["eval", f"v, i = top_k(q @ x.T - b, 400); {field}", *names]
        parts = engine.shards(3, *job, env={"GPUPROC_GEMM_KERNEL": kernel})
        np.testing.assert_array_equal(engine.array("merge", *parts), want, strict=True)


@pytest.mark.sweep(0)
def test_the_queries_stay_and_a_pipe_passes_once(engine, kernel):
    rng = np.random.default_rng(5)
    arrays = {"q": normal(rng, 300, 32), "x": normal(rng, 20000, 32)}
    options = [f"q={engine.store(arrays['q'])}", "x=-", "--device-memory", "1M", "--report", "r"]
    got = search(engine, kernel, "top_k(q @ x.T, 10)", *options, stdin=npy_bytes(arrays["x"]))
    assert_finds(got, best("s", 10, "largest", arrays))
    report = json.loads((engine.folder / "r").read_text())
    assert report["bytes_uploaded"] < 1.05 * arrays["x"].nbytes
    assert report["bytes_downloaded"] < 2 * 300 * 10 * 16


@pytest.mark.parametrize(
    "value",
    [
        "(q @ x.T) / (norm(q, axis=1, keepdims=True) * norm(x, axis=1))",
        "q @ (x / norm(x, axis=1, keepdims=True)).T",
        "2 * q @ x.T - sum(q**2, axis=1)[:, None] - sum(x**2, axis=1)",
    ],
)
@pytest.mark.sweep(0)
def test_searches_as_users_write_them_against_float64(engine, kernel, value):
    rng = np.random.default_rng(6)
    q, x = normal(rng, 20, 384), normal(rng, 5000, 384)
    x[100:200] = q[0] * (1 + 1e-7 * normal(rng, 100, 384))
    names = [f"q={engine.store(q)}", f"x={engine.store(x)}"]
    score, index, _ = search(engine, kernel, f"top_k({value}, 10)", *names)
    true = eval(
        value, {"q": q.astype("f8"), "x": x.astype("f8"), "norm": np.linalg.norm, "sum": np.sum}
    )
    error = 4e-7 * np.abs(true).max()
    np.testing.assert_allclose(score, np.take_along_axis(true, index, 1), rtol=0, atol=error)
    np.testing.assert_allclose(score, -np.sort(-true)[:, :10], rtol=0, atol=error)
    assert all(len(set(row)) == 10 for row in index)


@pytest.mark.parametrize(
    ("value", "options"),
    [
        ("abs(q @ x.T)", []),
        ("q @ x.T + m", []),
        ("1 / (q @ x.T + 0.5)", []),
        ("(q @ x.T) * (q @ x.T)", []),
        ("q @ x.T", ["--precision", "strict"]),
        ("q @ x.T", ["--device-memory", "64K"]),
    ],
)
@pytest.mark.sweep(0)
def test_what_cannot_be_filtered_is_sieved(engine, kernel, value, options):
    rng = np.random.default_rng(7)
    shapes = {"q": (9, 70), "x": (700, 70), "m": (9, 700)}
    arrays = {
        name: rng.integers(-3, 4, shapes[name]).astype("f4") for name in shapes if name in value
    }
    if kernel == HOST_FILTER and "--device-memory" in options:
        pytest.skip("only limits a device")
    names = [f"{name}={engine.store(array)}" for name, array in arrays.items()]
    job = ["eval", f"v, i = top_k({value}, 4); i", *names, *options, "-v", "-o", "i.npy"]
    _, log = engine.run(*job, env={"GPUPROC_GEMM_KERNEL": kernel})
    assert "searched within" not in log
    np.testing.assert_array_equal(
        engine.load("i.npy"), np.argsort(-eval(value, arrays), kind="stable")[:, :4]
    )


@pytest.mark.sweep(0)
def test_a_fault_in_a_term_has_its_place(engine, kernel):
    q, x, b = np.ones((3, 8), "f4"), np.ones((9000, 8), "f4"), np.ones(9000, "f4")
    b[7777] = 300
    names = [f"{name}={engine.store(array)}" for name, array in (("q", q), ("x", x), ("b", b))]
    job = ["eval", "v, i = top_k(q @ x.T + int8(b), 2); i", *names, "--device-memory", "200K"]
    assert "[0, 7777]" in engine.error(65, *job, "-o", "i.npy", env={"GPUPROC_GEMM_KERNEL": kernel})
