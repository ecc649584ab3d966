"""Products with one long axis, whose tiles the host's threads multiply side by side."""

import re

import graphs
import numpy as np
import pytest
from harness import LAYOUTS, OUTPUTS, assert_same_bits, npy_bytes
from test_fused_products import named, whole

LONG = 40_000
SMALL_TILES = ["--chunk", "8K", "--threads", 3]
SIDE_BY_SIDE = "one to a thread"
RNG = np.random.default_rng(16)
SHAPES = {
    **{"x": (LONG, 5), "y": (LONG, 4), "t": (3, LONG), "long": LONG, "col": (LONG, 1)},
    **{"w": (5, 4), "v": 5, "bias": 4, "tall": (2, LONG, 5), "ws": (2, 5, 4)},
    **{"s": (3000, 4, 5), "r": (3000, 5, 3), "pairs": (2, 1, 5, 3)},
}
ARRAYS = {name: whole(shape, rng=RNG) for name, shape in SHAPES.items()}
ARRAYS |= {"z": whole((LONG, 3), "c8", RNG), "i": whole((LONG, 3), "i8", RNG)}
FORMULAS = [
    *["x @ w", "abs((x - v) @ w) * col + bias", "c = x - v; c.T @ c", "x.T @ y + bias", "t @ x"],
    *["v @ x.T", "argmax(w.T @ x.T, axis=1)", "max(x @ w, axis=0)", "sum(x.T @ y, axis=1)"],
    *["s @ r", "s @ w", "w @ s", "s @ pairs", "s @ swapaxes(s, 1, 2)", "tall @ ws"],
    *["swapaxes(tall, 1, 2) @ y", "conj(z).T @ z", "z @ z[:3]", "i.T @ i", "i @ i[:3]"],
    *["t.T @ w[:3]", "long @ col", "float64(x) @ v"],
]


@pytest.mark.parametrize("text", FORMULAS)
def test_each_axis_can_be_the_long_one(host, text):
    _, log = host.run("eval", text, *named(host, text, ARRAYS), *SMALL_TILES, "-v", "-o", "out.npy")
    assert SIDE_BY_SIDE in log
    np.testing.assert_array_equal(host.load("out.npy"), graphs.by_numpy(text, **ARRAYS))


@pytest.mark.parametrize("seed", range(5 * len(FORMULAS)))
@pytest.mark.sweep(4)
def test_any_storage_and_memory(host, seed):
    rng = np.random.default_rng([16, seed])
    text = FORMULAS[seed % len(FORMULAS)]
    used = [name for name in ARRAYS if name in re.findall(r"\w+", text)]
    names = [f"{name}={host.store(ARRAYS[name], str(rng.choice(LAYOUTS)), rng)}" for name in used]
    memory = ["--memory", rng.choice(["4M", "16M", "1G"])]
    got = host.array("eval", text, *names, *SMALL_TILES, *memory, output=rng.choice(OUTPUTS))
    np.testing.assert_array_equal(got, graphs.by_numpy(text, **ARRAYS))


@pytest.mark.parametrize("text", ["x @ w", "x.T @ x"])
def test_pipes_are_neither_copied_nor_reordered(host, text):
    job = ["eval", text, "x=-", *named(host, text, {"w": ARRAYS["w"]}), *SMALL_TILES]
    got = host.array(*job, stdin=npy_bytes(ARRAYS["x"]), env={"TMPDIR": "missing"})
    assert_same_bits(got, graphs.by_numpy(text, **ARRAYS))


def test_a_long_sum_has_the_same_bits_on_any_threads(host):
    x = RNG.normal(size=(LONG, 24)).astype("f4")
    job = ["eval", "x.T @ x", f"x={host.store(x)}", "--chunk", "16K"]
    alone, *others = (host.array(*job, "--threads", threads) for threads in (1, 2, 7))
    np.testing.assert_allclose(alone, x.T.astype("f8") @ x, rtol=2e-6, atol=0.005)
    for other in others:
        assert_same_bits(other, alone)


@pytest.mark.parametrize(
    ("text", "side"), [("(7 // d).T @ (e + 1)", "left"), ("(e + 1).T @ (7 // d)", "right")]
)
def test_a_fault_in_either_side_of_a_tile_has_its_place(host, text, side):
    d = np.ones((LONG, 3), "i4")
    d[31_000, 2] = d[39_000, 0] = 0
    names = named(host, text, {"d": d, "e": np.ones((LONG, 2), "i4")})
    message = host.error(65, "eval", text, *names, *SMALL_TILES, "-o", "out.npy")
    assert re.search(rf"the {side} side of a product from .* at index \W31000, 2\W", message)
