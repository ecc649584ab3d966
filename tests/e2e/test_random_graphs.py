"""Seeded formulas of views, products, transforms, sorts, filters and groups, against NumPy."""

import os

import graphs
import numpy as np
import pytest
from harness import LAYOUTS, OUTPUTS
from test_random_formulas import random_options

COUNT = int(os.environ.get("GPUPROC_TEST_FORMULAS", "200"))
FUSED = ["view", "view", "view", "elementwise", "elementwise", "reduction", "join"]
ALL = [*FUSED, "product", "transform"]
CHAINS = ["transform", "transform", "elementwise", "reduction", "rows"]
ROUTINES = ["ranking", "ranking", "filtering", "filtering", "scan", "grouping"]
MIXED = [*ALL, *ROUTINES, *ROUTINES]
MAY_REFUSE_SHARDS = ["@", "fft", "sum", "max", "[", "roll", "reshape", "sort", "median", "wrap"]


def draw(gpuproc, seed, kinds, layouts=LAYOUTS):
    rng = np.random.default_rng([12, seed])
    generator = graphs.Generator(rng)
    arguments = ["eval", generator.formula(kinds), *random_options(rng)]
    # A smaller --chunk leaves most transforms to stages of their own.
    if kinds is CHAINS:
        arguments[arguments.index("--chunk") + 1] = rng.choice(["4K", "32K", "1M"])
    if "64K" in arguments and "fft" in arguments[1]:
        arguments[arguments.index("64K")] = "1M"
    for name, array in generator.arrays.items():
        arguments.append(f"{name}={gpuproc.store(array, str(rng.choice(layouts)), rng)}")
    print(*arguments)
    return rng, generator, arguments


def assert_agrees(got, generator):
    want = generator.values[generator.last]
    # Integer products have 64 bits here, and so has all that follows them.
    is_widened = "@" in "".join(generator.statements) and want.dtype == "i4"
    assert got.shape == want.shape and got.dtype in [want.dtype, *["i8"] * is_widened]
    np.testing.assert_allclose(got, want, rtol=0, atol=generator.tolerance())


@pytest.mark.parametrize("seed", range(COUNT))
@pytest.mark.sweep(60, device=3)
def test_a_random_graph(each, seed):
    rng, generator, arguments = draw(each, seed, [ALL, MIXED, CHAINS, MIXED][seed % 4])
    assert_agrees(each.array(*arguments, output=str(rng.choice(OUTPUTS))), generator)


@pytest.mark.parametrize("seed", range(COUNT, 2 * COUNT))
@pytest.mark.sweep(25)
def test_a_random_graph_in_shards(host, seed):
    layouts = [layout for layout in LAYOUTS if not layout.endswith(".gz")]
    rng, generator, arguments = draw(host, seed, [FUSED, ALL, CHAINS, MIXED][seed % 4], layouts)
    count = int(rng.integers(1, 5))
    for index in range(count):
        with host.start(*arguments, "--shard", f"{index}/{count}", "-o", "p{shard}.h5") as run:
            err = run.communicate(timeout=60)[1].decode()
        if run.returncode == 64 and index == 0 and "--shard" in err:
            assert any(word in arguments[1] for word in MAY_REFUSE_SHARDS)
            return
        assert run.returncode == 0, err
    assert_agrees(host.array("merge", "p*.h5"), generator)
