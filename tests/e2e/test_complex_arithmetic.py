"""Complex formulas, reductions and products, against NumPy and exact arithmetic."""

import itertools
import json
from fractions import Fraction

import numpy as np
import pytest
from harness import TYPES

COMPLEX = ["complex64", "complex128"]
NAMES = vars(np)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def normal(dtype, shape, seed=0):
    parts = np.random.default_rng(seed).normal(size=(2, *shape)) * 3
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def all_pairs(values, dtype):
    return np.array([complex(*parts) for parts in itertools.product(values, values)], dtype)


def specials(dtype):
    return all_pairs([0.0, -0.0, 1, -2, np.inf, -np.inf, np.nan], dtype)


def widened(array):
    return array.astype(np.result_type(array, np.longdouble))


def bindings(gpuproc, arrays):
    return [f"{name}={gpuproc.store(array)}" for name, array in arrays.items()]


def assert_near(got, want, ulps=4, scale=None):
    """Each element is within so many ULP of `scale`, or else of its own magnitude."""
    assert got.shape == np.shape(want)
    got, want = np.atleast_1d(got, want)
    if got.dtype.kind not in "fc":
        np.testing.assert_array_equal(got, want)
        return
    info = np.finfo(got.dtype)
    bound = ulps * (info.eps * (abs(want) if scale is None else scale) + info.smallest_subnormal)
    wrong = ~((abs(got - want) <= bound) | (np.isnan(got) & np.isnan(want)))
    assert not wrong.any(), (got[wrong], want[wrong])


def check(gpuproc, formulas, arrays, *options, ulps=4, scale=None):
    """The types are NumPy's, and the values are near those of its long doubles."""
    given = bindings(gpuproc, arrays)
    for formula in formulas:
        got = gpuproc.array("eval", f"({formula})", *given, *options)
        assert got.dtype == eval(formula, NAMES | arrays).dtype, formula
        wide = {name: widened(array) for name, array in arrays.items()}
        assert_near(got, eval(formula, NAMES | wide), ulps, scale)


def assert_same_parts(got, want, message):
    """Infinities, NaNs and the signs of zeros agree in each part."""
    assert got.dtype == want.dtype
    got, want = (np.stack([z.real, z.imag]) for z in (got, want))
    np.testing.assert_allclose(got, want, rtol=1e-6, err_msg=message)
    assert np.all((np.signbit(got) == np.signbit(want)) | np.isnan(want)), message


FUNCTIONS = ["abs", "angle", "conj", "real", "imag", "sign", "sqrt", "round"]
FUNCTIONS += ["exp", "log", "log2", "log10", "sin", "cos", "tan", "sinh", "cosh", "tanh"]
INVERSES = ["arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh"]
FUNCTIONS += [*INVERSES, "expm1", "log1p"]


@pytest.mark.parametrize("dtype", COMPLEX)
def test_operators_and_functions(host, dtype):
    arrays = {"z": normal(dtype, (40, 9)), "w": normal(dtype, (9,), 1)}
    formulas = [f"{name}(z)" for name in FUNCTIONS]
    formulas += [f"z {operator} w" for operator in ["+", "-", "*", "/", "==", "!="]]
    formulas += [f"z ** {exponent}" for exponent in [0, 1, 2, 3, -1, -2, 0.5]]
    formulas += ["-z", "+z", "2 / z", "z * (1 - 2j) ** 2", "where(real(z) > 0, z, 1j)"]
    formulas += ["where(round(z / 4), 1, 2)", "round(z) == 1j", "round(z, 1)", "z != conj(z)"]
    check(host, formulas, arrays)
    check(host, ["z ** 13", "z ** w", "2 ** z", "z ** 2.5", "z ** -1j"], arrays, ulps=64)


@pytest.mark.parametrize("dtype", COMPLEX)
def test_engines_compute(each, dtype):
    arrays = {"z": normal(dtype, (300,)), "w": normal(dtype, (300,), 1)}
    check(each, ["sqrt(z) * exp(w) / log(z) * abs(w) * 2j"], arrays, ulps=12)


@pytest.mark.parametrize("dtype", COMPLEX)
def test_special_values_follow_numpy(host, dtype):
    arrays = {"z": specials(dtype), "w": specials(dtype)[:, None]}
    given = bindings(host, arrays)
    formulas = ["z + w", "z - w", "z * w", "z / w", "z * 2", "z / 2", "1 - z", "-z", "z == w"]
    formulas += [
        f"{name}(z)"
        for name in ["abs", "angle", "conj", "sqrt", "log", "isnan", "isinf", "isfinite"]
    ]
    for formula in formulas:
        got = host.array("eval", f"({formula})", *given)
        assert_same_parts(got, eval(formula, NAMES | arrays), formula)
    z = np.array([0, np.inf, -np.inf, complex(1, -np.inf), np.nan], dtype)
    assert_same_parts(host.array("eval", "sign(z)", f"z={host.store(z)}"), np.sign(z), "sign")
    z = np.array([0, 1000, -1000, np.inf], dtype)
    for formula in ["exp(z)", "cosh(z)", "sinh(z)", "z ** 0"]:
        got = host.array("eval", formula, f"z={host.store(z)}")
        assert_same_parts(got, eval(formula, NAMES | {"z": z}), formula)
    assert host.text("eval", "0j ** 2.5 + 0j ** 0j") == "1+0j\n"


@pytest.mark.parametrize("dtype", COMPLEX)
def test_nothing_overflows_or_underflows_needlessly(host, dtype):
    info = np.finfo(dtype)
    z = all_pairs([info.max, -info.max / 3, 1, info.tiny, -3 * info.smallest_subnormal], dtype)
    check(host, ["sqrt(z)", "log(z)", "sign(z)", "angle(z)", "abs(z / 2)"], {"z": z})
    check(host, ["z / conj(z)"], {"z": all_pairs([info.max / 8, info.tiny * 8], dtype)})
    check(host, ["log(z)"], {"z": (1 + normal(dtype, (50,)) / 1e4)})
    check(host, ["exp(z) / 2"], {"z": np.array([np.log(info.max) + 0.2 + 0.8j], dtype)})


@pytest.mark.parametrize("dtype", COMPLEX)
def test_inverses_and_tangents_hold_over_the_whole_plane(each, dtype):
    """The zeros lie on both sides of the branch cuts; the ones are branch points and poles."""
    info = np.finfo(dtype)
    sizes = [0.0, 3 * info.smallest_subnormal, info.tiny, 1e-25, 1e-9, 0.3, 0.6, 1 - info.epsneg, 1]
    sizes += [1 + info.eps, np.pi / 2, 21, 23, 100, 1e10, 2.0**64, 2.0**65, 1e30, info.max, np.inf]
    z = all_pairs([sign * float(size) for size in sizes for sign in (1, -1)], dtype)
    builds_slowly = each.device not in ("host", "gpu")
    for name in ["arccos", "arctanh"] if builds_slowly else [*INVERSES, "tan", "tanh"]:
        values = z if name in INVERSES else z[np.isfinite(z)]
        got = each.array("eval", f"{name}(z)", f"z={each.store(values)}")
        want = NAMES[name](widened(values))
        finite = np.isfinite(want)
        assert_near(got[finite], want[finite], ulps=6)
        assert_same_parts(got[~finite], want[~finite].astype(dtype), name)
        for part in (np.real, np.imag):
            np.testing.assert_array_equal(np.signbit(part(got)), np.signbit(part(want)), name)


@pytest.mark.parametrize("name", [*INVERSES, "tan", "tanh"])
def test_a_nan_is_never_lost(host, name):
    z = specials("complex128")
    got, want = host.array("eval", f"{name}(z)", f"z={host.store(z)}"), NAMES[name](z)
    known = ~np.isnan(got)
    for part in (np.real, np.imag):
        np.testing.assert_allclose(part(got[known]), part(want[known]), rtol=1e-14)
    assert name not in ("tan", "tanh") or (known == ~np.isnan(want)).all()


@pytest.mark.parametrize("dtype", COMPLEX)
def test_expm1_and_log1p_keep_small_values(each, dtype):
    """Against their series, since NumPy's log1p rounds 1 + z first."""
    z = normal(dtype, (50,)) * np.logspace(-30, -7, 50).astype(dtype)
    given, w = f"z={each.store(z)}", widened(z)
    assert_near(each.array("eval", "expm1(z)", given), w + w**2 / 2 + w**3 / 6)
    assert_near(each.array("eval", "log1p(z)", given), w - w**2 / 2 + w**3 / 3)


def test_types_promote_as_in_numpy(host):
    z = normal("complex64", (3,))
    for dtype in TYPES + COMPLEX:
        check(host, ["x * z", "x + 2j"], {"x": np.array([1, 0, 5], dtype), "z": z})
    check(host, ["z * 2.5", "z * exp(1j)", "z * complex64(1j)", "z * True"], {"z": z})
    got = host.array("eval", "z / sum(z)", f"z={host.store(z)}")
    assert got.dtype == z.dtype
    got = host.array("multiply", host.store(z), host.store(z), "--dtype", "c16")
    assert_near(got, widened(z) ** 2)


def test_numbers_are_read_as_they_are_printed(host):
    for text in ["1.5+2j", "-0-0j", "-inf+nanj", "1e+300-1e-300j"]:
        assert host.text("print", text) == text + "\n"
    z = normal("complex64", (5,))
    assert_near(host.array("multiply", host.store(z), "-2J"), z * -2j)
    assert_near(host.array("scale-sqrt", host.store(z), "--scale", "1-2j"), np.sqrt(z * (1 - 2j)))
    for text in ["j", "1+j", "1j+2", "1+2", "1jj"]:
        host.error(64, "scale-sqrt", "1", "--scale", text)
    assert "does not fit" in host.run("multiply", host.store(z), "1e300j", status=65)[1]
    host.run("eval", "var(z, ddof=1j)", f"z={host.store(z)}", status=64)


def test_update_sees_the_imaginary_part(host):
    name = host.store([1.0])
    for factor in ["2j", "3j"]:
        host.text("multiply", name, factor, "-o", "out.h5", "--update")
        assert host.load("out.h5") == complex(factor)


def random_formula(rng, depth):
    """Without sums, whose cancellation would need a bound of its own."""
    if depth == 0:
        return str(rng.choice(["z", "w", "(z + w)", "(x - 2j)", "(w - n)"]))
    forms = ["({} * {})", "({} / {})", "conj({})", "(-{})", "sign({})", "({} * abs({}))"]
    forms += ["({} ** 2)", "({} ** -1)", "where(x > 0, {}, {})", "({} * (0.5 - 1j))"]
    return rng.choice(forms).format(*(random_formula(rng, depth - 1) for _ in range(2)))


def test_random_formulas(host):
    rng = np.random.default_rng(5)
    for dtype in COMPLEX:
        arrays = {"z": normal(dtype, (20, 7)), "w": normal(dtype, (7,), 1)}
        arrays |= {"x": normal(np.finfo(dtype).dtype, (20, 1), 2), "n": normal("int8", (7,), 3)}
        check(host, [random_formula(rng, 3) for _ in range(20)], arrays, ulps=24)


def test_what_needs_real_numbers_is_refused(host):
    z, x = host.store(np.ones((2, 2), "c8")), host.store(np.ones((2, 2)))
    formulas = [f"x {operator} z" for operator in ["<", ">=", "//", "%", "&", "|", "^", "<<", ">>"]]
    formulas += ["~z", "clip(x, 0, z)", "minimum(z, x)", "hypot(x, 1j)", "round(x, 1j)", "1j < 2"]
    formulas += ["nan_to_num(x, nan=1j)", "nan_to_num(z, posinf=1j)"]
    formulas += [f"{name}(z)" for name in ["floor", "cbrt", "erf", "nanmax", "argmin"]]
    for formula in formulas:
        assert "abs(), real()" in host.run("eval", formula, f"z={z}", f"x={x}", status=65)[1]
    for operand in [z, "1j"]:
        assert "abs(), real()" in host.error(65, "stats", operand)


REDUCERS = [prefix + name for prefix in ["", "nan"] for name in ["sum", "mean", "var", "std"]]
REDUCERS += ["any", "all", "count_nonzero"]


def with_gaps(dtype, shape):
    z = normal(dtype, shape) + 20 - 30j
    z.flat[[3, 50, 51, 52]] = [complex(1, np.nan), complex(np.nan, 2), 0, 1j]
    return z


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("options", [[], ["--chunk", "256"]])
def test_reductions_along_axes(host, dtype, options):
    formulas = [f"{name}(z, axis={axis})" for name in REDUCERS for axis in [0, 1]]
    formulas += ["var(z, axis=0, ddof=1)", "nanmean(z, keepdims=True)", "nanstd(z)", "all(z)"]
    formulas += ["z / nanmean(z, axis=1, keepdims=True)", "z / nansum(z, axis=0)"]
    check(host, formulas, {"z": with_gaps(dtype, (70, 45))}, *options, ulps=8)


def test_engines_reduce(each):
    formula = "nanmean(z, axis=1, keepdims=True) * nanstd(z, axis=0)"
    check(each, [formula], {"z": with_gaps("complex128", (70, 45))}, ulps=8)


def test_a_power_spectrum_from_a_pipe(host):
    z = normal("complex64", (500, 33))
    stream = host.run("convert", host.store(z), "-o", "-")[0]
    got = host.array("eval", "mean(abs(z)**2, axis=0)", "z=-", stdin=stream)
    assert got.dtype == "float32"
    assert_near(got, np.mean(abs(widened(z)) ** 2, axis=0))


def exact_dot(a, b):
    def total(x, y):
        return sum(Fraction(p) * Fraction(q) for p, q in zip(x.tolist(), y.tolist(), strict=True))

    real = total(a.real, b.real) - total(a.imag, b.imag)
    return complex(float(real), float(total(a.real, b.imag) + total(a.imag, b.real)))


def cancelling(dtype, seed):
    """Large terms that cancel within a dot's real part, and small ones that remain."""
    z = normal(dtype, (400,), seed)
    if z.dtype.kind == "c":
        z[:2] = [2**60 * (1 + 1j), 2**60 * (1 + 1j) * (-1) ** seed]
    return z


def test_dot_is_exact(each):
    a, b = cancelling("complex64", 0), cancelling("complex128", 1)
    got = each.array("dot", each.store(a), each.store(b), "--chunk", "1K")
    assert (got.dtype, got) == ("complex128", exact_dot(a, b))


@pytest.mark.parametrize("dtype", COMPLEX)
def test_whole_sums_are_exact(host, dtype):
    z = cancelling(dtype, 1)
    name = host.store(z)
    assert complex(host.text("eval", "sum(z)", f"z={name}")) == exact_dot(z, np.ones(400))
    assert complex(host.text("dot", name, name)) == exact_dot(z, z)
    for other in [normal("f4", (400,)), normal("i8", (400,)) + 2**60, normal("f8", (400,)) > 0]:
        assert host.array("dot", host.store(other), name) == exact_dot(z, other)
        assert host.array("dot", name, host.store(other), "--dtype", "c16") == exact_dot(z, other)
    assert host.text("eval", "sum(z)", f"z={host.store(z[:0])}") == "0+0j\n"
    assert host.text("dot", host.store([complex(np.inf, 1)]), host.store([1 - 1j])) == "inf-infj\n"


def test_compare_measures_the_distance(host):
    a = host.store(np.complex64([1j, 30 + 40j, complex(np.nan, 1), np.inf]))
    b = host.store(np.complex128([1j, 33 + 44j, complex(2, np.nan), np.inf]))
    verdict = json.loads(host.run("compare", a, b, "--json", status=1)[0])
    assert verdict == {"equal": False, "count": 1, "worst_index": [1], "worst_difference": 5}
    host.run("compare", a, b, "--rtol", "0.091")
    host.run("compare", a, b, "--rtol", "0.09", status=1)
    host.run("compare", host.store([1.0]), host.store([1 + 0j]))
    host.run("compare", host.store([1.0]), "1+1e-300j", status=1)
    host.run("compare", host.store(np.complex64([0.1 + 0.2j])), "0.1+0.2j")


def merged(gpuproc, kind, *job):
    parts = gpuproc.shards(3, *job)
    with gpuproc.hdf5(parts[0], "r") as file:
        assert np.bytes_(file["gpuproc_part"].attrs["kind"]) == kind.encode()
    return gpuproc.array("merge", *parts)


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.sweep(1)
def test_shards_of_formulas(host, dtype):
    z, x = host.store(with_gaps(dtype, (3000, 4))), host.store(normal("int16", (3000, 4)))
    w = host.store(normal(dtype, (3000, 4), 1))
    given = [f"z={z}", f"w={w}", "k=-1.2345678901234567e-10-1.2345678901234567e-10j"]
    for job in [["dot", w, w], ["dot", x, w], ["eval", "nanmean(z) * k + sum(w)", *given]]:
        assert merged(host, "states", *job) == host.array(*job)
    for formula in [f"{name}(z, axis=0)" for name in REDUCERS] + ["std(w)"]:
        want = host.array("eval", formula, *given)
        got = merged(host, "states", "eval", formula, *given)
        assert got.dtype == want.dtype
        assert_near(got, want)
    assert_near(merged(host, "block", "multiply", z, w), host.array("multiply", z, w), 0)


def assert_product(got, a, b, alpha=1, added=0):
    scale = abs(alpha) * (abs(widened(a)) @ abs(widened(b))) + abs(added)
    assert_near(got, alpha * (widened(a) @ widened(b)) + added, 4, scale)


def check_gemm(gpuproc, a, b, transposes, *options):
    stored = [np.swapaxes(x, -1, -2) if t else x for x, t in zip((a, b), transposes, strict=True)]
    flags = itertools.compress(["--trans-a", "--trans-b"], transposes)
    got = gpuproc.array("gemm", *(gpuproc.store(x.copy()) for x in stored), *flags, *options)
    assert got.dtype == np.result_type(a, b)
    assert_product(got, a, b)


TRANSPOSES = list(itertools.product([False, True], repeat=2))


@pytest.mark.parametrize(
    "types", ["c8 c8", "c16 c16", "c8 c16", "f4 c8", "c8 f2", "i4 c8", "c8 f8"]
)
def test_gemm_in_every_orientation(host, types):
    left, right = types.split()
    for transposes, options in itertools.product(TRANSPOSES, [[], ["--chunk", "200"]]):
        check_gemm(host, normal(left, (13, 21)), normal(right, (21, 17), 1), transposes, *options)


@pytest.mark.parametrize("transposes", [(False, False), (True, True)])
def test_gemm_in_blocks(device, transposes):
    a, b = normal("c8", (70, 90)), normal("c8", (90, 50), 1)
    check_gemm(device, a, b, transposes, "--device-memory", "64K")


def test_gemm_of_stacks_and_vectors(host):
    shapes = [((3, 1, 4, 5), (2, 5, 6)), ((4, 5), (7, 5, 2)), ((5,), (5, 3)), ((3, 5), (5,))]
    shapes += [((5,), (5,)), ((3, 0), (0, 2)), ((0, 3), (3, 2))]
    for (left, right), dtype in itertools.product(shapes, ["c16", "f8"]):
        check_gemm(host, normal(dtype, left), normal("c16", right, 1), (False, False))
    check_gemm(host, normal("c8", (3, 4, 5)), normal("c8", (3, 5, 6), 1), (True, True))


def test_gemm_larger_than_memory(host):
    a, b = normal("c16", (200, 300)), normal("c16", (300, 150), 1)
    for transposes in TRANSPOSES:
        check_gemm(host, a, b, transposes, "--memory", "1M")


def test_gemm_of_one_array_is_not_conjugated(host):
    z = normal("c8", (30, 8))
    for layout in ["npy-F", "h5-big", "npy.gz"]:
        name = host.store(z, layout)
        assert_product(host.array("gemm", name, name, "--trans-a"), z.T, z)
    got = host.array("gemm", name, name, "--trans-a", "--dtype", "c16")
    assert got.dtype == "complex128"
    assert_product(got, z.T, z)
    assert "imaginary part" in host.error(65, "gemm", name, name, "--trans-a", "--dtype", "f8")


@pytest.mark.parametrize("dtype", ["c8", "c16", "f4", "i8"])
def test_gemm_scales_adds_and_shards(host, dtype):
    for kind, (rows, depth) in {"block": (600, 4), "states": (5, 20000)}.items():
        a, b, c = normal(dtype, (rows, depth)), normal(dtype, (depth, 3), 1), normal("c8", (3,))
        job = ["gemm", *map(host.store, (a, b, c)), "--alpha", "1-2j", "--beta", "4j"]
        for got in [host.array(*job), merged(host, kind, *job)]:
            assert got.dtype == np.result_type(a, c)
            assert_product(got, a, b, 1 - 2j, 4j * c)
        assert_product(merged(host, kind, *job, "--dtype", "c16"), a, b, 1 - 2j, 4j * c)


@pytest.mark.parametrize("dtype", COMPLEX)
def test_a_sum_of_the_parts_squares_rounds_each_step(host, dtype):
    z = np.concatenate([normal(dtype, (1001,)), specials(dtype)])
    arrays = {"z": z, "w": z[::-1].copy()}
    for other in arrays:
        formula = f"real(z) * real(z) + imag({other}) * imag({other})"
        got = host.array("eval", formula, *(f"{n}={host.store(arrays[n])}" for n in {"z", other}))
        np.testing.assert_array_equal(got, eval(formula, NAMES, arrays))
