"""Elementwise work in the loads and the store of a matrix product, against NumPy."""

import re

import graphs
import numpy as np
import pytest
from harness import LAYOUTS, OUTPUTS, assert_same_bits, npy_bytes
from test_random_formulas import random_options

RNG = np.random.default_rng(17)


def whole(shape, dtype="f4", rng=RNG):
    """Small whole numbers, whose sums are exact in any order."""
    array = rng.integers(-4, 5, shape).astype(dtype)
    return array + 1j * rng.integers(-4, 5, shape).astype("f4") if dtype == "c8" else array


ARRAYS = {
    **{"x": whole((64, 12)), "y": whole((64, 12)), "w": whole((12, 9)), "sq": whole((12, 12))},
    **{"v": whole(12), "bias": whole(9), "col": whole((64, 1)), "st": whole((3, 1, 12))},
    **{"z": whole((64, 12), "c8"), "i": whole((64, 12), "i2"), "j": whole((12, 9), "i8")},
}


def named(gpuproc, text, arrays=ARRAYS):
    used = set(re.findall(r"\w+", text))
    return [f"{name}={gpuproc.store(array)}" for name, array in arrays.items() if name in used]


def kept(gpuproc, *arguments):
    """The shapes of the temporaries."""
    return re.findall(r"keeps (\S+)", gpuproc.run("eval", *arguments, "-v", "-o", "-")[1])


@pytest.mark.parametrize(
    "text",
    [
        "abs((x * col - v) @ (w + 1)) + bias * col",
        *["(z * x) @ (w - 1j) + bias", "(x - y).T @ (x - y)", "x.T @ (x * y)", "(x > 0) @ w"],
        *[
            "(sq + sq.T) @ w",
            "(x.T * 2) @ y",
            "(col + v) @ w",
            "(x * st) @ w - 1",
            "(x * 2)[::3] @ w",
        ],
        *["(v * 2) @ w + bias", "x @ (v - 1) * 3", "v @ (v + 1) - 2", "imag(x) @ w", "imag(x @ w)"],
        *["(i * 2) @ w", "(i - 1) @ j % 7", "float64(x) @ w", "int16(x @ w)", "x @ w > bias"],
        *["p = x @ w; where(p > 0, p, p * bias)", "conj(z).T @ z", "(x[:0] * 2) @ w + bias"],
    ],
)
@pytest.mark.sweep(device=2)
def test_work_around_a_product_is_one_stage(each, text):
    names = named(each, text)
    _, err = each.run("eval", text, *names, "-v", "-o", "out.npy")
    assert "keeps" not in err
    got, want = each.load("out.npy"), graphs.by_numpy(text, **ARRAYS)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize(
    ("text", "shapes"),
    [
        ("c = x - mean(x, axis=0); c.T @ c / 64", ["12"]),
        ("maximum(x @ w + bias, 0) @ w.T - v", ["64x9"]),
        ("x @ w + y @ w", ["64x9"]),
        ("p = x @ w; p - max(p, axis=1, keepdims=True)", ["64x9"]),
        ("p = abs(x @ w); concatenate([p, p * 2])", ["64x9", "64x9", "64x9"]),
        ("(v @ w) * col", ["9"]),
        ("p = x @ w; sum(p - max(p, axis=1, keepdims=True), axis=0)", ["64x9"]),
        ("p = x @ w; sum(p, axis=0) + p[3]", ["64x9"]),
        ("sum((v @ w) * col, axis=0)", ["9"]),
        ("sum((x @ w) * (y @ w), axis=1)", ["64x9"]),
        ("max(x @ w, axis=0)[:3] + min(x @ sq, axis=0)[:3]", ["9", "12"]),
        ("max(x @ sq @ w, axis=1) + min(y @ sq @ sq, axis=1)", ["64x12", "64x12"]),
        ("ravel(i @ j * 3 - 1)", ["64x9"]),
        # A plain number takes the type of the array that it meets.
        ("(x - sum(j)) @ w", ["64x12"]),
        ("x @ w * (sum(j) + 1)", ["64x9"]),
        ("(" + " + ".join(f"x[{n}:{n + 9}]" for n in range(9)) + ") @ w", ["9x12"]),
    ],
)
def test_only_what_cannot_be_fused_is_kept(host, text, shapes):
    names = named(host, text)
    assert kept(host, text, *names) == shapes
    got, want = host.array("eval", text, *names), graphs.by_numpy(text, **ARRAYS)
    assert got.dtype == ("f4" if "sum(j)" in text else want.dtype)
    np.testing.assert_allclose(got, want, atol=1e-5)


def test_a_covariance_reads_its_data_twice(host):
    x = RNG.normal(3, size=(4000, 50)).astype("f4")
    job = ["eval", "c = x - mean(x, axis=0); c.T @ c", f"x={host.store(x)}", "--memory", "1M"]
    assert 2 <= host.report(*job, "-o", "out.npy")["bytes_read"] / x.nbytes < 2.05
    assert "(symmetric)" in host.run(*job, "-v", "-o", "-")[1]
    got = host.load("out.npy")
    assert_same_bits(got, got.T.copy())
    np.testing.assert_allclose(got, 3999 * np.cov(x.T), atol=0.02)


@pytest.mark.parametrize(
    "text", ["c = x - v; c.T @ c", "x.T @ (x - v)", "y @ sq + x", "x @ sq + x"]
)
def test_a_pipe_may_be_any_operand(host, text):
    others = named(host, text, {name: a for name, a in ARRAYS.items() if name != "x"})
    got = host.array("eval", text, "x=-", *others, "--chunk", "1K", stdin=npy_bytes(ARRAYS["x"]))
    np.testing.assert_array_equal(got, graphs.by_numpy(text, **ARRAYS))


def test_integers_stay_exact(host):
    big = RNG.integers(2**29, 2**30, (3, 4)).astype("u4")
    name, exact = f"u={host.store(big)}", big.astype(object)
    want = (exact * 3 - 2**31) @ (exact + 1).T
    assert host.array("eval", "(u * 3 - 2**31) @ (u + 1).T", name).tolist() == want.tolist()
    got = host.array("eval", "u @ u.T & 255", name, "--dtype", "float32")
    assert got.tolist() == (exact @ exact.T & 255).tolist()
    got = host.array("eval", "(u * 999) @ u.T / 2.0", name)
    np.testing.assert_allclose(got, (exact * 999 @ exact.T / 2).astype("f8"), rtol=1e-15)
    assert "over 64 bits" in host.error(65, "eval", "(u * u * u / 2) @ u.T", name)


def test_a_float_dtype_does_not_round_a_product_that_is_kept(host):
    text = "a = [[2**55 + 1, 3], [1, 1]] @ [[1, 0], [0, 1]]; a.T % 2"
    assert_same_bits(host.array("eval", text, "--dtype", "float64"), np.ones((2, 2)))


def test_a_product_of_bools_is_a_mask(host):
    text = "m = [[True, False], [True, True]] @ [False, True]; [10, 20][m]"
    assert host.array("eval", text).tolist() == [20]


@pytest.mark.parametrize(
    "text, expected",
    [
        ("roll(uint8([300, 1]), 1)", [1, 255]),
        ("uint8([300, 1]) @ [1, 1]", 256),
        ("ravel(uint8([[20], [1]] @ [[20, 1]]))", [255, 20, 20, 1]),
        ("ravel(uint64([[0, 1], [2, 3]]) - 1) * 1.0", [-1, 0, 1, 2]),
        ("uint64([[2**63 + 5, 1], [2, 3]])", [[2**63 + 5, 1], [2, 3]]),
        ("(uint64([0, 2**62]) - 1) @ [1, 0]", -1),
    ],
)
def test_only_casts_saturate_on_the_way_to_a_result(host, text, expected):
    assert host.array("eval", text, "--overflow", "saturate").tolist() == expected


def test_what_a_temporary_cannot_hold_never_wraps(host):
    text = "ravel(uint64([[2**63 + 5, 1], [2, 3]]) - 1) * 1.0"
    assert "does not fit" in host.error(65, "eval", text, "--overflow", "wrap")


def test_a_temporary_has_room_for_a_plain_sum(host):
    u = np.full((300, 300), 200)
    got = host.array("eval", "(u - sum(u)) @ u", f"u={host.store(u.astype('u1'))}")
    assert_same_bits(got, (u - u.sum()) @ u)


def test_a_wider_dtype_widens_the_loads_and_the_store(host):
    x = ARRAYS["x"].astype("f8")
    text = "(x / 3).T @ sin(x) / 7"
    got = host.array("eval", text, *named(host, text), "--dtype", "float64")
    np.testing.assert_allclose(got, graphs.by_numpy(text, x=x), atol=1e-13)


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("(7 // d) @ d.T", "the left side of a product"),
        ("d @ (7 // d).T", "the right side of a product"),
        ("d @ e // d", "the result"),
    ],
)
@pytest.mark.parametrize("layout", ["npy", "npy-F"])
@pytest.mark.sweep(device=1)
def test_a_fault_has_its_place(each, text, subject, layout):
    d = np.ones((90, 40), "i4")
    d[77, 31] = 0
    job = ["eval", text, f"d={each.store(d, layout)}", *named(each, text, {"e": d[:40]})]
    place = rf"{subject} from .* at index \W77, 31\W is an integer division by zero"
    assert re.search(place, each.error(65, *job, "--chunk", "1K", "-o", "out.npy"))
    if each.device == "host":
        with each.start(*job, "--shard", "1/2", "-o", "p{shard}.h5") as run:
            assert re.search(place, run.communicate(timeout=60)[1].decode())


def test_a_misuse_is_pointed_at(host):
    for text in ["(x & 1) @ w", "x @ w & 1"]:
        _, err = host.run("eval", text, *named(host, text), status=65)
        formula, pointer = err.splitlines()[-2:]
        assert formula[pointer.index("^")] == "&"


@pytest.mark.parametrize("dtype", ["f4", "i8", "c8"])
def test_a_merge_of_sums_does_the_store(host, dtype):
    arrays = {"a": whole((3000, 5), dtype), "v": whole(5), "u": whole((5, 1), "i2")}
    text = "c = a * 2 - 1; where(u > 0, -(c.T @ c), v) / 4 + u"
    job = ["eval", text, *named(host, text, arrays)]
    parts = host.shards(3, *job)
    with host.hdf5(parts[1], "r") as file:
        assert "data" not in file or file["data"].size == 0
    assert_same_bits(host.array("merge", *parts), host.array(*job))
    np.testing.assert_array_equal(host.array(*job), graphs.by_numpy(text, **arrays))


@pytest.mark.parametrize("seed", range(150))
@pytest.mark.sweep(12)
def test_a_random_fused_product(host, seed):
    rng = np.random.default_rng([17, seed])
    rows, columns, depth = rng.integers(1, rng.choice([9, 200], 3)).tolist()
    stack = rng.integers(1, 4, rng.integers(3)).tolist()
    arrays = {}

    def operand(shape):
        arrays[name := f"x{len(arrays)}"] = whole(shape, rng.choice(["f4", "f8", "i8", "c8"]), rng)
        return name

    def with_others(text, shape):
        for _ in range(rng.integers(3)):
            own = [n if rng.random() < 0.7 else 1 for n in shape[rng.integers(len(shape)) :]]
            text = f"({text} {rng.choice(list('+-*'))} {operand(own)})"
        return text

    def side(shape):
        own = [*stack[rng.integers(len(stack) + 1) :], *shape]
        if rng.random() < 0.5:
            return with_others(operand(own), own)
        own[-2:] = shape[::-1]
        return f"swapaxes({with_others(operand(own), own)}, -1, -2)"

    text = f"({side([rows, depth])} @ {side([depth, columns])})"
    text = with_others(text, graphs.by_numpy(text, **arrays).shape)
    layouts = [layout for layout in LAYOUTS if seed % 2 or not layout.endswith(".gz")]
    job = ["eval", text, *random_options(rng)]
    job += [f"{n}={host.store(a, str(rng.choice(layouts)), rng)}" for n, a in arrays.items()]
    print(*job)
    if seed % 2:
        got = host.array(*job, output=str(rng.choice(OUTPUTS)))
    else:
        got = host.array("merge", *host.shards(int(rng.integers(2, 6)), *job))
    want = graphs.by_numpy(text, **arrays)
    assert got.dtype == want.dtype
    np.testing.assert_allclose(got, want, rtol=0, atol=1e-6 * np.abs(want).max())


TALL = {
    **{"a": whole((310, 270)), "b": whole((270, 290)), "n2": whole(290), "y": whole((310, 290))},
    **{"st": whole((3, 2, 50, 270)), "v": whole(270), "z": whole((310, 270), "c8")},
    **{"i": whole((310, 270), "i8") << 40, "j": whole((270, 290), "i2")},
    **{"long": whole((9000, 3)), "few": whole((3, 300)), "holes": whole((310, 270))},
}
TALL["holes"][[5, 200], [7, 269]] = np.nan, np.inf


def folded(gpuproc, *job):
    """The result of a job that must keep no product."""
    _, err = gpuproc.run(*job, "-v", "-o", "out.npy", "--force")
    assert "folds its blocks" in err and "keeps" not in err
    return gpuproc.load("out.npy")


@pytest.mark.parametrize(
    "text",
    [
        *["argmax(a @ b, axis=1)", "argmin(n2 - 2 * a @ b, axis=1)", "argmin(a @ b > 0, axis=0)"],
        *["sum(abs(a @ b)**2)", "mean(a @ b, axis=0)", "argmax(a @ b)", "var(a @ b - y, axis=1)"],
        *["argmax(holes @ b, axis=0)", "max(holes @ b, axis=1)", "nanmin(holes @ b, axis=0)"],
        *["max(st @ b, axis=(0, 2))", "argmax(st @ b, axis=-2)", "sum(st @ v, axis=1)"],
        *["argmin(a.T @ a, axis=1)", "sum(i @ j, axis=0)", "sum(z @ b, axis=1)", "max(v @ b)"],
        *["argmax(long @ few, axis=1)", "argmax(few.T @ long.T, axis=0)"],
        "argmin(sum(b * b, axis=0) - 2 * a @ b, axis=1)",
        "p = a @ b; max(p, axis=1) - min(p, axis=1) + max(p)",
    ],
)
@pytest.mark.parametrize("memory", ["256K", "1G"])
@pytest.mark.sweep(device=3)
def test_a_reduction_folds_the_blocks_of_a_product(each, text, memory):
    got = folded(each, "eval", text, *named(each, text, TALL), "--memory", memory)
    with np.errstate(invalid="ignore"):
        want = graphs.by_numpy(text, **TALL)
    if text.startswith("sum(abs"):
        want = want.astype("f8")  # a plain sum is not rounded to its elements' type
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    if re.match(r"sum\(abs|mean|var", text):
        np.testing.assert_allclose(got, want, rtol=1e-5)
    else:
        np.testing.assert_array_equal(got, want)


def test_a_folded_product_repeats_its_bits(host):
    arrays = {"a": RNG.normal(size=(700, 40)), "b": RNG.normal(size=(40, 600))}
    text = "std(a @ b, axis=0)"
    job = ["eval", text, *named(host, text, arrays), "--memory", "1M", "--threads", "8"]
    assert_same_bits(folded(host, *job), folded(host, *job))


def test_a_folded_product_reads_a_pipe(host):
    job = ["eval", "argmax(long @ few, axis=1)", "long=-", *named(host, "few", TALL)]
    got = host.array(*job, "--memory", "256K", stdin=npy_bytes(TALL["long"]))
    np.testing.assert_array_equal(got, np.argmax(TALL["long"] @ TALL["few"], axis=1))


def test_a_fault_in_a_folded_product_has_its_place(each):
    d = np.ones((90, 40), "i4")
    d[77, 31] = 0
    text = "sum(d @ e // d, axis=0)"
    job = ["eval", text, *named(each, text, {"d": d, "e": d[:40]}), "--chunk", "1K"]
    assert re.search(r"77, 31\W is an integer division", each.error(65, *job, "-o", "out.npy"))


def test_a_fault_in_a_long_folded_product_has_its_place(host):
    d = np.ones((20000, 40), "i4")
    d[7777, 31] = 0
    text = "sum(d @ e // d, axis=0)"
    job = ["eval", text, *named(host, text, {"d": d, "e": d[:40]}), "--chunk", "32K", "-v"]
    _, err = host.run(*job, "-o", "out.npy", status=65)
    assert "one to a thread" in err and re.search(r"7777, 31\W is an integer division", err)


@pytest.mark.parametrize("seed", range(150))
@pytest.mark.sweep(12)
def test_a_random_reduced_product(host, seed):
    rng = np.random.default_rng([18, seed])
    rows, columns, depth = rng.integers(1, rng.choice([4, 40, 400], 3)).tolist()
    stack = rng.integers(1, 4, rng.integers(3)).tolist()
    dtype = rng.choice(["f4", "f8", "i8"])
    arrays = {"a": whole([*stack, rows, depth], dtype, rng)}
    arrays["b"] = whole([depth, columns][: 1 + (rng.random() < 0.8)], dtype, rng)
    shape = (arrays["a"] @ arrays["b"]).shape
    arrays["c"] = whole([n if rng.random() < 0.6 else 1 for n in shape], dtype, rng)
    name = rng.choice(["sum", "min", "max", "argmin", "argmax"])
    axes = rng.permutation(len(shape))[: rng.integers(1, len(shape) + 1)].tolist()
    text = f"{name}(c + a @ b, axis={axes[0] if 'arg' in name else tuple(axes)})"
    job = ["eval", text, *random_options(rng)]
    job += [f"{n}={host.store(a, str(rng.choice(LAYOUTS)), rng)}" for n, a in arrays.items()]
    print(*job)
    got, want = host.array(*job), graphs.by_numpy(text, **arrays)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    np.testing.assert_array_equal(got, want)
