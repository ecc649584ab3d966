"""eval's syntax, errors and functions."""

import formulas
import numpy as np
import pytest
import reference
from harness import INTEGERS, assert_same_bits, random_values


@pytest.mark.parametrize(
    "text",
    [
        "1 + 2 * 3 - 4 / 8",
        "-2 ** 2 + 2 ** 3 ** 2 + 2 ** -1",
        "-7 // 2 * 10 + -7 % 3 + 7.5 % -2",
        "1 | 6 ^ 3 & 5 << 1 + 1",
        "~5 >> 1",
        "2 ** 64 - 1",
        "-9223372036854775808",
        "10 ** 30 // 10 ** 20",
        "0x_ff + 0b101 + 0o17 + 1_000 + .5 + 1. + 2e-1 + 1E+2",
        "1 + 2 < 4 & 7",
        "- - +3",
    ],
)
def test_numbers_and_precedence_are_pythons(host, text):
    want = eval(text)
    assert host.array("eval", text).item() == want


def test_names_options_and_numbers(host):
    x = np.array([1.5, -2.25], "f4")
    name = host.store(x)
    assert_same_bits(host.array("eval", "-x * k", f"x={name}", "k=3", "unused=missing.npy"), -x * 3)
    assert_same_bits(host.array("eval", "-v*np.pi + e", f"v={name}", f"e={name}"), -x * np.pi + x)
    assert_same_bits(host.array("eval", "x * sqrt(2)", f"x={name}"), x * np.sqrt(2))
    assert_same_bits(host.array("eval", "round(x, 1)", f"x={name}"), x.round(1))
    assert_same_bits(host.array("eval", "clip(x, None, 1)", f"x={name}"), x.clip(None, 1))
    assert_same_bits(host.array("eval", "clip(x, -1, 1,)", f"x={name}"), x.clip(-1, 1))
    assert_same_bits(host.array("eval", "angle(x) + imag(x)", f"x={name}"), np.angle(x))
    assert_same_bits(host.array("eval", "x ** 0.5", f"x={name}[:1]"), np.sqrt(x[:1]))
    assert host.text("eval", "round(x, -1)", f"x={host.store(np.array([15, 25, -14]))}") == (
        "20\n20\n-10\n"
    )


@pytest.mark.parametrize(
    ("status", "marked", "words"),
    [
        (64, "x + >sqr(x)", "did you mean sqrt?"),
        (64, "x + >nanmaen(x)", "did you mean nanmean?"),
        (64, ">prod(x)", "there is no prod"),
        (64, "sqrt(>out=x)", "give the value alone"),
        (64, "x - >drak", "did you mean dark?"),
        (64, "x - >y", "y=FILE"),
        (64, "2 * >mean", "is a function"),
        (64, "x + >", "it ends"),
        (64, "(x + 1>", "')'"),
        (64, "x >x", "an operator"),
        (64, "x >and x", "(a) & (b)"),
        (65, "x>[2]", "axis 0 of shape 2x3 has no index 2"),
        (65, "x>[:, [0, 1, -4]]", "no index -4, which is at [2]"),
        (65, "x>[0, 0, 0]", "too many axes"),
        (65, "x>[x[0]]", "indexes are integers, not float32"),
        (65, "x>[x[0] < 1]", "a mask of shape 3 does not fit axis 0"),
        (64, "x[>1 / 2]", "write // to divide"),
        (64, "x[>argmax(x):]", "known in advance"),
        (64, "int(>x)", "as in int64(x)"),
        (64, "int(>inf)", "known in advance"),
        (64, ">inv(x)", "use solve"),
        (64, ">import numpy; x", "leave imports out"),
        (64, "x[::>0]", "a step other than 0"),
        (64, "x[[0], >[1]]", "only one array"),
        (64, "x * >(2,5)", "decimal point"),
        (64, ">x; x + 1", "only the last statement"),
        (64, ">a, b = (x, x, x); a", "a tuple of as many"),
        (65, ">a, b = x.T; a", "as many rows, not shape 3x2"),
        (65, ">a, b = 1; a", "as many rows"),
        (64, "sum(x, axis=>time)", 'in quotes: axis="time"'),
        (65, "x >@ x", "the inner sizes differ"),
        (65, ">reshape(x, (4, -1))", "6 elements"),
        (65, ">concatenate([x, x.T])", "must agree on every axis but 0"),
        (65, ">sliding_window_view(x, 4, axis=1)", "a window of 4 does not fit"),
        (65, "1 + >solve(x.T @ x, x[0])", "singular"),
        (65, ">eigh(x)[0]", "square"),
        (65, "1 + >rfft(x * 1j)", "is complex"),
        (64, "x>.mean()", "mean(x)"),
        (64, "x * 2>,5", "decimal point"),
        (64, "x * >1e999", "not a number"),
        (64, "x >× 2", "'×'"),
        (64, "0 < x & x >< 5", "do not chain"),
        (64, "max(x, >0)", "maximum(a, b)"),
        (64, "sum(x, >ddof=1)", "takes axis=, keepdims=, by="),
        (64, "sum(x, axis=0, >axis=1)", "each once"),
        (64, "sum(x, axis=>x)", "an axis"),
        (64, ">hypot(x)", "takes 2 arguments"),
        (64, "fft(x, n=>(3, 4))", "one length"),
        (64, ">_dot(x, x)", "unknown function"),
        (65, "1 + >sum(x, axis=2)", "no axis 2 in shape 2x3"),
        (65, ">sum(x, axis=(1, -1))", "twice"),
        (65, "x >- mean(x, axis=1)", "shape 2x3 and the other has shape 2"),
        (65, "x >^ 2", "a power is written **"),
        (65, "(x < 0) >- (x < 1)", "bools"),
        (65, "x + 1 >// 0", "division by zero"),
        (64, "x + " * 40 + ">foo + " + "x + " * 40 + "1", "unknown name"),
    ],
)
def test_an_error_points_at_its_place(host, status, marked, words):
    before, _, after = marked.partition(">")
    name = host.store(np.ones((2, 3), "f4"))
    _, err = host.run("eval", before + after, f"x={name}", f"dark={name}", status=status)
    shown, pointer = err.splitlines()
    assert shown.startswith("gpuproc: ") and pointer.startswith("gpuproc: ")
    assert words in pointer
    column = pointer.index("^")
    assert shown[:column].endswith(before[-20:])
    assert shown[column:].startswith(after[:20] if after.isascii() else "?")


def test_operands_are_checked(host):
    assert "NAME=ARRAY" in host.error(64, "eval", "x", "+", "1")
    assert "twice" in host.error(64, "eval", "x", "x=1", "x=2")
    assert "missing.npy" in host.error(66, "eval", "x", "x=missing.npy")
    name = host.store(np.ones(2))
    assert "uses that file" in host.error(64, "eval", "x", f"x={name}", "--report", name)


def test_limits_are_refusals(host):
    name = f"x={host.store(np.ones(2, 'i8'))}"
    for text, words in [
        ("(" * 20000 + "x", "deep"),
        ("-" * 20000 + "x", "deep"),
        ("+".join(f"x*{i}" for i in range(6000)), "terms"),
        ("+".join(f"sum(x*{i})" for i in range(17)), "reductions"),
    ]:
        assert words in host.run("eval", "--", text, name, status=64)[1]


def test_a_thousand_operands(host):
    arrays = np.random.default_rng(30).integers(0, 256, (1000, 5), dtype="u1")
    names = [f"x{i}={host.store(array)}" for i, array in enumerate(arrays)]
    # The partial sums that join the stages lie outside uint8, on both sides.
    text = " + ".join(f"x{i}" for i in range(500)) + "".join(f" - x{i}" for i in range(500, 1000))
    want = arrays[:500].sum(0, "i8") - arrays[500:].sum(0, "i8")
    assert_same_bits(host.array("eval", f"({text}) % 251", *names), (want % 251).astype("u1"))
    listed = ", ".join(f"x{i}" for i in range(1000))
    assert_same_bits(host.array("eval", f"stack([{listed}], axis=1)", *names), arrays.T)


def test_a_long_formula_of_many_arrays(each):
    arrays = np.random.default_rng(31).normal(size=(32, 3, 700))
    names = [f"x{i}={each.store(array)}" for i, array in enumerate(arrays)]
    text = " + ".join(f"x{i % 32} * {i}.5" for i in range(100))
    assert_same_bits(
        each.array("eval", text, *names), eval(text, {f"x{i}": a for i, a in enumerate(arrays)})
    )


def test_integers_are_exact_on_the_way(each):
    x, dark = np.array([5, 65535], "u2"), np.array([9, 1], "u2")
    names = f"x={each.store(x)}", f"dark={each.store(dark)}"
    assert each.text("eval", "(x - dark) / 2", *names) == "-2\n32767\n"
    assert "[0] does not fit uint16" in each.error(65, "eval", "x - dark", *names)
    assert each.text("eval", "x - dark", *names, "--dtype", "int32") == "-4\n65534\n"
    assert each.text("eval", "~x", *names) == "65530\n0\n"
    assert "[1] does not fit int8" in each.error(65, "eval", "int8(x) / 2", *names)
    assert "negative" in each.error(65, "eval", "2 ** (x - dark)", *names)
    assert "over 64 bits" in each.error(65, "eval", "x ** 5 % 7", *names)


def test_a_float_result_keeps_the_difference_of_large_integers(host):
    names = [f"{n}={host.store(np.array([2**63 - k], 'i8'))}" for n, k in (("a", 1), ("b", 3))]
    assert host.text("eval", "(a + a) - (b + b)", *names, "--dtype", "float64") == "4\n"


def test_casts_truncate_and_dtype_rounds(each):
    name = f"x={each.store(np.array([-1.7, 2.5, 3.5], 'f4'))}"
    assert each.text("eval", "int16(x)", name) == "-1\n2\n3\n"
    assert each.text("eval", "x", name, "--dtype", "int16") == "-2\n2\n4\n"
    assert each.text("eval", "x == -1.7", name, "--dtype", "float64") == "1\n0\n0\n"


def check_operator(gpuproc, name, dtypes, overflow="wrap"):
    rng = np.random.default_rng([32, *(np.dtype(dtype).num for dtype in dtypes)])
    a, b = (random_values(rng, dtype, (1500,)) for dtype in dtypes)
    if b.dtype.kind != "f" and name in ("//", "%"):
        b[b == 0] = 1
    if name in ("**", "<<", ">>"):
        b = (b % 70).astype(b.dtype)
    names = f"a={gpuproc.store(a)}", f"b={gpuproc.store(b)}"
    text = f"{name}(a, b)" if name.isalpha() else f"a {name} b"
    try:
        want = formulas.OPERATORS[name](a, b)
    except TypeError:
        assert "common type" in gpuproc.run("eval", text, *names, status=65)[1]
        return
    if want.dtype.kind in "iu":
        exact = formulas.OPERATORS[name](reference.exact(a), reference.exact(b))
        want, _ = reference.fit_integers(exact, want.dtype, overflow)
    got = gpuproc.array("eval", text, *names, "--overflow", overflow)
    assert got.dtype == want.dtype
    np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("name", formulas.OPERATORS)
def test_every_operator_on_extreme_values_on_the_host(host, name):
    pairs = [(dtype, dtype) for dtype in INTEGERS] + [("int8", "uint32"), ("int16", "uint8")]
    if name not in ("**", "<<", ">>"):
        pairs += [("int64", "uint64"), ("f4", "f4"), ("f8", "f8"), ("int64", "f4")]
    for i, pair in enumerate(pairs):
        check_operator(host, name, pair, ["saturate", "wrap"][i % 2])
        if pair[0].endswith("64"):
            check_operator(host, name, pair, ["wrap", "saturate"][i % 2])


@pytest.mark.parametrize("name", ["//", "%", "/", "**", "<<", ">>"])
def test_the_intricate_operators_on_the_device(device, name):
    for dtype in ["f4", "f8"] * (name in "// %") + ["int16", "int64"] * (name != "/"):
        check_operator(device, name, (dtype, dtype), "saturate")


def function_arguments(dtype):
    rng = np.random.default_rng(33)
    edges = [1, -1, 0.5, 2, -2, 3, 88.5, -89.3, 89.4, 709.9, -710.4, 1e19, 1e38, -104, -745]
    edges = np.array([*edges, 0.0, -0.0, np.inf, -np.inf, np.nan], dtype)
    pairs = [np.repeat(edges, edges.size), np.tile(edges, edges.size)]
    parts = [random_values(rng, dtype, (2, 2000)), rng.uniform(-1, 1, (2, 1000)), pairs]
    return np.concatenate(parts, axis=1).astype(dtype)


def check_functions(gpuproc, dtype):
    """One formula holds them all, each in a row of its own, to spare building kernels."""
    a, b = function_arguments(dtype)
    names = list(formulas.FUNCTIONS)
    text = "nan"
    for i, name in enumerate(names):
        text = f"where(row == {i}, {name}({'a, b' if name in names[-3:] else 'a'}), {text})"
    arrays = {"a": a, "b": b, "row": np.arange(len(names), dtype="u1")[:, None]}
    rows = gpuproc.array("eval", text, *(f"{k}={gpuproc.store(v)}" for k, v in arrays.items()))
    for name, got in zip(names, rows, strict=True):
        exact = formulas.precise(name, *([a, b] if name in names[-3:] else [a]))
        want = exact.astype(dtype)
        near = np.abs(got - exact) <= formulas.ulps(want, formulas.FUNCTIONS[name])
        right = near | (got == want) | (np.isnan(got) & np.isnan(want))
        assert right.all(), (name, a[~right], b[~right], got[~right], want[~right])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_functions_keep_within_their_limits_on_the_device(device, dtype):
    check_functions(device, dtype)


@pytest.mark.parametrize("unit", ["portable", "avx2", "avx512"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_functions_keep_within_their_limits_on_the_host(host, dtype, unit, monkeypatch):
    monkeypatch.setenv("GPUPROC_SIMD", unit)
    check_functions(host, dtype)


def test_a_float_dtype_keeps_integers_exact_while_they_fit(each):
    name = f"t={each.store(1700000000000000000 + np.arange(4))}"
    wide = ["--dtype", "float64"]
    assert each.text("eval", "t * (t > 0) - min(t) + t * 2 % 10", name, *wide) == "0\n3\n6\n9\n"
    got = each.array("eval", "where(t % 2, t * t * t - t, -t ** 2)", name, *wide)
    np.testing.assert_allclose(got, [-(1.7e18**2), 1.7e18**3] * 2, rtol=1e-15)
    for text in ("t * t % 10", "int8(t * t * t - 1)", "sum(t * 5) % 10"):
        assert (
            "over 64 bits"
            in each.run("eval", text, name, *wide, "--overflow", "wrap", status=65)[1]
        )


def test_numbers_beyond_64_bits(host):
    assert host.text("eval", "100000000000000000001 - 100000000000000000000") == "1\n"
    name = f"x={host.store(np.full(2, 2**64 - 1, 'u8'))}"
    assert "over 64 bits" in host.run("eval", "x == 18446744073709551616", name, status=65)[1]
    assert host.text("eval", "x / sum(x) + x / 2**64", name) == "1.5\n1.5\n"
    assert host.array("eval", "1.0 * x * 10**40", name)[0] == pytest.approx(2.0**64 * 1e40)


@pytest.mark.parametrize("overflow", ["wrap", "saturate"])
def test_overflow_does_not_change_numbers_on_the_way(host, overflow):
    for dtype, formula in [
        ("f4", "x / sum(x)"),
        ("f8", "x / sum(x)"),
        ("f4", "x / sum(x, axis=0)"),
        ("f4", "x / sum(x, keepdims=True)"),
        ("f4", "1 / x * 1e40"),
    ]:
        name = f"x={host.store(np.full((4, 2), np.finfo(dtype).max))}"
        assert "not fit" in host.run("eval", formula, name, "--overflow", overflow, status=65)[1]
    got = host.array("eval", "sum(x, axis=0)", name, "--overflow", overflow)
    assert (got == (np.inf if overflow == "wrap" else np.finfo("f4").max)).all()


def test_integers_round_exactly(host):
    values = [2**60 + 1, 25, 35, -25, -26, 104, 0]
    name = f"x={host.store(np.array(values))}"
    for digits in (-1, -2, -19, -25):
        got = host.array("eval", f"round(x * 3, {digits})", name)
        assert got.tolist() == [round(value * 3, digits) for value in values]


def test_planning_does_not_trip_on_reductions_that_it_does_not_know_yet(host):
    names = f"i={host.store(np.arange(6, dtype='i4'))}", f"f={host.store(np.full(6, 100, 'f4'))}"
    assert host.text("eval", "max(i, axis=0) // -1 - min(i, axis=0)", *names) == "-5\n"
    assert host.text("eval", "max(f * exp(100 - mean(f)))", *names) == "100\n"
    assert host.text("eval", "max(i * max(i) >> 1)", *names, "--dtype", "f32") == "12\n"


@pytest.mark.parametrize(
    "call",
    [
        *["eye(n)", "sinc(x)", "ptp(x)", "fmax(a, b)", "fmin(a, b)", "fliplr(x)", "flipud(x)"],
        *["isin(x, values)", "flatnonzero(x)", "fft.fftfreq(n, d)"],
    ],
)
def test_what_is_offered_for_an_absent_function_equals_it(host, call):
    arrays = {"x": np.array([[0, 0.5], [-2.5, 3]]), "values": np.array([3, 0.5, 7])}
    arrays |= {"a": np.array([1, np.nan, 3, 0]), "b": np.array([2, 1, np.nan, -1])}
    names = [f"{name}={host.store(array)}" for name, array in arrays.items()] + ["n=5", "d=0.5"]
    offered = host.run("eval", call, *names, status=64)[1].split("; write ")[1]
    want = eval(f"np.{call}", {"np": np, "n": 5, "d": 0.5, **arrays})
    np.testing.assert_allclose(host.array("eval", offered, *names), want, atol=1e-15)
