"""Seeded formulas over random types, shapes, slices, layouts and chunk sizes, against NumPy."""

import os
import re

import formulas
import numpy as np
import pytest
import reference
from harness import LAYOUTS, OUTPUTS, random_shape

COUNT = int(os.environ.get("GPUPROC_TEST_FORMULAS", "200"))

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def random_options(rng):
    options = ["--chunk", rng.choice(["24", "96", "1000", "4K", "1M"])]
    options += ["--threads", rng.integers(1, 6)]
    return options + (["--memory", "64K"] if rng.random() < 0.3 else [])


def assert_agrees(got, term):
    dtype, want = formulas.stored(term)
    assert (got.dtype, got.shape) == (dtype, want.shape)
    if term.slack is None:
        np.testing.assert_array_equal(got, want)
        if dtype.kind == "f" and term.signed_zeros:
            assert (np.isnan(want) | (np.signbit(got) == np.signbit(want))).all()
        return
    slack = term.slack + formulas.ulps(want, 1)
    near = np.abs(got.astype("f8") - want) <= slack
    finite = np.isfinite(want)
    assert (near | ~np.isfinite(slack) | ~finite).all(), (got[~near], want[~near])
    if not term.compounded:
        np.testing.assert_array_equal(got[~finite], want[~finite])


def check_in_shards(gpuproc, arguments, term, rng):
    count = int(rng.integers(1, 7))
    arguments += ["--compress", "gzip", "-v"] if rng.random() < 0.2 else ["-v"]
    for index in range(count):
        with gpuproc.start(*arguments, "--shard", f"{index}/{count}", "-o", "p{shard}.h5") as run:
            err = run.communicate(timeout=60)[1].decode()
        print(err)
        if run.returncode == 64 and "of all the data" in err:
            assert index == 0 and sum(term.text.count(name) for name in formulas.REDUCERS)
            return
        assert run.returncode == 0, err
    output = str(rng.choice(OUTPUTS))
    virtual = ["--virtual"] if ".h5" in output and rng.random() < 0.5 else []
    assert_agrees(gpuproc.array("merge", "p*.h5", *virtual, output=output), term)


def check_formula(gpuproc, seed, sharded=False):
    rng = np.random.default_rng([11, seed])
    overflow = str(rng.choice(["error", "wrap", "saturate"]))
    generator = formulas.Generator(rng, random_shape(rng), overflow)
    term = generator.term(int(rng.integers(1, 5)))
    arguments = ["eval", term.text, "--overflow", overflow, *random_options(rng)]
    layouts = [layout for layout in LAYOUTS if not (sharded and layout.endswith(".gz"))]
    for name, array in generator.arrays.items():
        if re.search(rf"\b{name}\b", term.text):
            whole, key = formulas.random_slice(rng, array) if rng.random() < 0.4 else (array, "")
            arguments.append(f"{name}={gpuproc.store(whole, str(rng.choice(layouts)), rng)}{key}")
    print(*arguments)
    dtype, want = formulas.stored(term)
    if dtype.kind in "iu":
        want, misfit = reference.fit_integers(want, dtype, overflow)
        if misfit is not None and overflow == "error":
            assert "does not fit" in gpuproc.error(65, *arguments, "-o", "-")
            return
        term.value = want
    if sharded:
        check_in_shards(gpuproc, arguments, term, rng)
        return
    assert_agrees(gpuproc.array(*arguments, output=str(rng.choice(OUTPUTS))), term)


@pytest.mark.parametrize("seed", range(COUNT))
@pytest.mark.sweep(40, device=4)
def test_a_random_formula(each, seed):
    check_formula(each, seed)


@pytest.mark.parametrize("seed", range(COUNT, 3 * COUNT))
@pytest.mark.sweep(60)
def test_more_on_each_of_the_hosts_vector_units(host, seed, monkeypatch):
    monkeypatch.setenv("GPUPROC_SIMD", ["portable", "avx2", "avx512"][seed % 3])
    check_formula(host, seed)


@pytest.mark.parametrize("seed", range(2 * COUNT))
@pytest.mark.sweep(40)
def test_formulas_in_shards(host, seed):
    check_formula(host, 100_000 + seed, sharded=True)
