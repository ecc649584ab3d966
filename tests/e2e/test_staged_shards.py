"""Shards of formulas that take several stages."""

import json
import re

import graphs
import numpy as np
import pytest
from harness import assert_same_bits

RNG = np.random.default_rng(5)
ARRAYS = {
    "x": RNG.integers(-9, 10, (900, 12)).astype("f8"),
    "q": RNG.integers(-9, 10, (7, 12)).astype("f8"),
    "w": RNG.integers(-9, 10, (12, 12)).astype("f8"),
    "n": RNG.integers(-120, 120, (900, 12)).astype("i1"),
}
CUT = [
    "(x @ w).T",
    "(x @ w) @ q.T",
    "diff(x @ w, axis=0)",
    "(x @ w)[::-3, 1:]",
    "ravel(x @ w)",
    "concatenate([x @ w, x[::2]])",
    "argmax(q @ x.T, axis=1)",
    "argmax(x @ q.T, axis=1)",
    "sum(abs(x @ w), axis=0)",
    "p = x @ w; p.T @ p",
    "q @ (x / max(abs(x) + 1, axis=1, keepdims=True) // 0.25).T",
    # The merge reads a temporary, which is also reduced.
    "p = q @ w; sum(x, axis=0) + p * sum(p)",
    # Integers on their way are held in a wider type than the result has.
    "max(reshape(n + n - n, (450, 24)), axis=0)",
    "c = n + n - n; min(reshape(c, (600, 18)))",
]


def job_for(gpuproc, text):
    names = set(re.findall(r"\b[xqwn]\b", text))
    return ["eval", text, *(f"{name}={gpuproc.store(ARRAYS[name])}" for name in sorted(names))]


@pytest.mark.parametrize("text", CUT)
@pytest.mark.sweep(device=1)
def test_the_parts_make_the_whole(each, text):
    job = job_for(each, text)
    assert each.run(*job, "-v", "-o", "whole.npy")[1].count("stage ") > 1
    merged = each.array("merge", *each.shards(3, *job))
    assert_same_bits(merged, each.load("whole.npy"))
    np.testing.assert_array_equal(merged, graphs.by_numpy(text, **ARRAYS))


def test_a_shard_reads_only_its_share_of_an_earlier_stages_input(host):
    job = job_for(host, "sum(abs(x @ w), axis=0)")
    _, err = host.run(*job, "--shard=1/3", "-op{shard}.h5", "--report=r{shard}.json", "-v")
    assert "folds its blocks" in err
    read = json.loads((host.folder / "r1.json").read_text())["bytes_read"]
    assert read == ARRAYS["x"].nbytes // 3 + ARRAYS["w"].nbytes


def test_a_fault_in_an_earlier_stage_has_its_place_in_the_whole(host):
    d = np.ones((90, 40), "i4")
    d[77, 31] = 0
    job = ["eval", "reshape(7 // d, (60, 60))", f"d={host.store(d)}"]
    assert "index [77, 31]" in host.error(65, *job, "--shard=1/2", "-op{shard}.h5")


def test_a_stage_that_every_shard_would_repeat_is_pointed_at(host):
    job = job_for(host, "c = x - 1; e, v = eigh(c.T @ c); c @ v[:, -1]")
    _, err = host.run(*job, "--shard=0/2", "-op{shard}.h5", status=64)
    formula, pointer = err.splitlines()
    assert "every shard would have to compute all of this" in pointer
    assert formula[pointer.index("^") :].startswith("@ c);")
    assert not (host.folder / "p0.h5").exists()
