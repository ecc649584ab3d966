import json
import math
import statistics

import numpy as np
import pytest
from harness import npy_bytes


def stats(gpuproc, array, *options):
    return json.loads(gpuproc.text("stats", gpuproc.store(array), "--json", *options))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16", "uint64", "bool"])
@pytest.mark.sweep(device=2)
def test_stats(chunked, dtype):
    x = np.random.default_rng(51).uniform(0, 3000 if dtype != "bool" else 2, (70, 50))
    x = (x if dtype != "bool" else x > 1).astype(dtype)
    if x.dtype.kind == "f":
        x[::3, ::7] = np.nan
    values = [value * 1 for value in x.ravel().tolist() if value == value]
    got = stats(chunked, x)
    assert got.pop("std") == pytest.approx(statistics.pstdev(values), rel=1e-14)
    assert got == {
        "min": min(values),
        "max": max(values),
        "count": len(values),
        "nan": x.size - len(values),
        "sum": math.fsum(values),
        "mean": statistics.mean(values),
    }


def test_stats_reads_a_pipe_once(host):
    options = {"stdin": np.array([1, np.nan, 3], "f4").tobytes(), "env": {"TMPDIR": "/nonexistent"}}
    text = host.text("stats", "-:dtype=f32", **options)
    assert text == "count 2\nnan 1\nmin 1\nmax 3\nsum 4\nmean 2\nstd 1\n"
    assert host.report("stats", "-:dtype=f32", "--range", "0:4", **options)["passes"] == 1


def test_stats_at_the_edges(host):
    nothing = dict(count=0, min="nan", max="nan", sum=0, mean="nan", std="nan")
    assert stats(host, np.zeros(0, "i4")) == {**nothing, "nan": 0}
    assert stats(host, np.full(3, np.nan), "--histogram") == {
        **nothing,
        "nan": 3,
        "histogram": {"edges": [], "counts": []},
    }
    got = stats(host, np.array([1, -np.inf]))
    assert (got["min"], got["sum"], got["std"]) == ("-inf", "-inf", "nan")
    got = stats(host, np.full(4, 2**64 - 1, "u8"))
    assert (got["max"], got["sum"], got["std"]) == (2**64 - 1, 2**66 - 4, 0)
    got = stats(host, np.full(4, 1e308))
    assert (got["sum"], got["mean"]) == ("inf", 1e308)


@pytest.mark.parametrize(
    ("options", "arguments"),
    [([], {"bins": 20}), (["--range", "-1:0.7", "--bins", 17], {"bins": 17, "range": (-1, 0.7)})],
)
@pytest.mark.sweep(device=1)
def test_the_histogram_is_numpys(chunked, options, arguments):
    x = np.round(np.random.default_rng(52).normal(size=4000), 1)
    x[:3] = np.nan, np.inf, -np.inf
    got = stats(chunked, x, "--histogram", *options)["histogram"]
    counts, edges = np.histogram(x[3:], **arguments)
    assert got == {"edges": edges.tolist(), "counts": counts.tolist()}


def test_histograms_of_odd_ranges(host):
    got = stats(host, np.full(5, 7, "u1"), "--bins", 2)["histogram"]
    assert got == {"edges": [6.5, 7, 7.5], "counts": [0, 5]}
    got = stats(host, np.array([-1.7e308, 1, 1.7e308]), "--bins", 2)["histogram"]
    assert got == {"edges": [-1.7e308, 0, 1.7e308], "counts": [1, 2]}
    assert sum(stats(host, np.full(5, 1e300), "--bins", 1000)["histogram"]["counts"]) == 5
    assert "--range" in host.error(64, "stats", "1", "--range", "3:3")
    assert "--bins" in host.error(64, "stats", "1", "--bins", "1025")


def test_the_histogram_is_drawn(host):
    text = host.text("stats", host.store(np.array([0, 0, 0, 0, 3, 3])), "--bins", 3)
    assert text.split("\n\n")[1].splitlines() == [
        "0 to 1  4 " + "#" * 60,
        "1 to 2  0",
        "2 to 3  2 " + "#" * 30,
    ]


def compare(gpuproc, a, b, *options, equal=False):
    names = gpuproc.store(a), gpuproc.store(b, "npy-F")
    out, err = gpuproc.run("compare", *names, "--json", *options, status=int(not equal))
    verdict = json.loads(out)
    assert err == "" and verdict.pop("equal") is equal
    return list(verdict.values())


@pytest.mark.sweep(device=1)
def test_compare(chunked):
    a = np.random.default_rng(53).uniform(1, 2, (40, 30)).astype("f4")
    a[0, :3] = np.nan, np.inf, 0.0
    a[20, 20] = 1024
    b = a.astype("f8")
    b[0, 2] = -0.0
    assert compare(chunked, a, b, equal=True) == [0, None, 0]
    b[3, 4] += 0.25
    b[20, 20] += 1
    assert compare(chunked, a, b) == [2, [20, 20], 1]
    assert compare(chunked, a, b, "--rtol", "1e-3") == [1, [3, 4], 0.25]
    assert compare(chunked, a, b, "--rtol", "1e-3", "--atol", "0.25", equal=True) == [
        0,
        [20, 20],
        1,
    ]
    b[0, 1] = -np.inf
    assert compare(chunked, a, b, "--rtol", "9") == [1, [0, 1], "inf"]
    b[39, 29] = np.nan
    assert compare(chunked, a, b, "--rtol", "9") == [2, [39, 29], "nan"]


def test_compare_sees_what_float64_would_round_away(each):
    large = np.array([2**63 - 1, 2**53 + 1], "i8")
    assert compare(each, large, large.astype("u8"), equal=True) == [0, None, 0]
    assert compare(each, large, large.astype("u8") + np.array([0, 2], "u8")) == [1, [1], 2]
    assert compare(each, large, large.astype("f8")) == [2, [0], 1]


def test_compare_shapes_numbers_and_text(host):
    assert compare(host, np.ones((1, 3)), np.ones(3)) == [None, None, None, [[1, 3], [3]]]
    assert compare(host, np.ones(0), np.ones(0), equal=True) == [0, None, 0]
    name = host.store(np.array([2, 2, 2]))
    assert host.text("compare", name, "2") == ""
    assert host.text("compare", "0.1", host.store(np.float32([0.1]))) == ""
    assert host.run("compare", name, "-:dtype=i32", status=1, stdin=bytes(8))[0].count(b"none") == 3
    out, err = host.run("compare", name, "-", status=1, stdin=npy_bytes(np.array([2, 5, 2])))
    assert (out, err) == (b"equal false\ncount 1\nworst_index [1]\nworst_difference 3\n", "")
    assert host.run("compare", name, "3", "-q", status=1) == (b"", "")
    host.error(66, "compare", name, "missing.npy")
    assert "--atol" in host.error(64, "compare", name, name, "--atol", "-1")
