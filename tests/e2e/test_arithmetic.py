"""Seeded comparisons with NumPy over types, shapes, layouts and chunk sizes."""

import numpy as np
import pytest
import reference
from harness import (
    FLOATS,
    INTEGERS,
    OUTPUTS,
    TYPES,
    assert_same_bits,
    random_shape,
    random_values,
)


def random_options(rng):
    return [
        *("--chunk", rng.choice(["96", "1000", "4K", "1M"])),
        *("--threads", rng.integers(1, 6)),
        *("--queues", rng.integers(1, 5)),
    ]


def broadcastable(rng, shape):
    if rng.random() < 0.5:
        return shape
    return tuple(1 if rng.random() < 0.4 else n for n in shape[rng.integers(len(shape) + 1) :])


def check_integers(gpuproc, arguments, values, dtype, rng):
    overflow = str(rng.choice(["wrap", "saturate"]))
    want, misfit = reference.fit_integers(values, dtype, overflow)
    output = str(rng.choice(OUTPUTS))
    assert_same_bits(gpuproc.array(*arguments, "--overflow", overflow, output=output), want)
    if misfit is None:
        assert_same_bits(gpuproc.array(*arguments), want)
    else:
        assert reference.index_text(misfit) in gpuproc.error(65, *arguments, "-o", "-")


@pytest.mark.parametrize("seed", range(36))
@pytest.mark.sweep(12, device=6)
def test_multiply(each, seed):
    rng = np.random.default_rng([1, seed])
    shape = random_shape(rng)
    a = random_values(rng, TYPES[seed % len(TYPES)], shape)
    other = a.dtype if seed < len(TYPES) else rng.choice(TYPES)
    b = random_values(rng, other, broadcastable(rng, shape))
    if rng.random() < 0.5:
        a, b = b, a
    arguments = ["multiply", each.store_anyhow(a, rng), each.store_anyhow(b, rng)]
    arguments += random_options(rng)
    want, dtype = reference.product(a, b)
    if dtype.kind in "iu":
        check_integers(each, arguments, want, dtype, rng)
    else:
        assert_same_bits(each.array(*arguments, output=str(rng.choice(OUTPUTS))), want)


@pytest.mark.parametrize(
    ("dtype", "number"),
    [
        ("float32", 0.1),
        ("float32", 16777217),
        ("float16", 2.5),
        ("int32", 2.5),
        ("uint8", -3),
        ("bool", 3),
        ("int64", -(2**63)),
        ("uint64", 2**64 - 1),
    ],
)
@pytest.mark.sweep(device=3)
def test_a_number_takes_the_arrays_type(each, dtype, number):
    rng = np.random.default_rng(2)
    a = random_values(rng, dtype, (500,))
    want, result = reference.product(a, number)
    arguments = ["multiply", number, each.store(a)]
    if result.kind == "f":
        assert_same_bits(each.array(*arguments), want)
    else:
        check_integers(each, arguments, want, result, rng)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.sweep(device=4)
def test_scale_sqrt(each, dtype):
    rng = np.random.default_rng([3, TYPES.index(dtype)])
    for scale, offset in [(2.5, 25.0), (-0.1, 1e-40)]:
        a = random_values(rng, dtype, (37, 41))
        arguments = [each.store(a, "h5-gzip"), "--scale", scale, "--offset", offset]
        got = each.array("scale-sqrt", *arguments, *random_options(rng))
        assert_same_bits(got, np.sqrt(reference.computed(a) * scale + offset))


def test_scale_sqrt_keeps_integers_exact_until_the_root(each):
    a = np.array([2**62 + 1, 2**62 + 4, 2**62 + 9], np.int64)
    assert each.text("scale-sqrt", each.store(a), "--offset", -(2**62)) == "1\n2\n3\n"
    message = each.error(65, "scale-sqrt", each.store(a), "--scale", 4)
    assert "[0]" in message and "--dtype float64" in message
    got = each.array("scale-sqrt", each.store(a), "--scale", 4, "--dtype", "float64")
    assert_same_bits(got, np.sqrt(a * 4.0))


def test_dtype_widens_arithmetic_but_never_narrows_it(each):
    rng = np.random.default_rng(4)
    a, b = rng.normal(size=(2, 300))
    single = [each.store(x.astype("f4")) for x in (a, b)]
    want = a.astype("f4").astype("f8") * b.astype("f4")
    assert_same_bits(each.array("multiply", *single, "--dtype", "f64"), want)
    got = each.array("multiply", each.store(a), each.store(b), "--dtype", "f32")
    assert_same_bits(got, (a * b).astype("f4"))


def check_conversion(gpuproc, source, target):
    rng = np.random.default_rng([5, TYPES.index(source), TYPES.index(target)])
    a = random_values(rng, source, (2000,))
    if target in INTEGERS:
        a = a[np.isfinite(a)]
    arguments = ["convert", gpuproc.store(a, str(rng.choice(["npy", "h5-big"]))), "--dtype", target]
    if target in INTEGERS:
        check_integers(gpuproc, arguments, [round(x) for x in a.tolist()], target, rng)
        return
    want = a.astype(target)
    assert_same_bits(gpuproc.array(*arguments, "--overflow", "wrap"), want)
    overflowed = np.isinf(want) & ~np.isinf(a)
    if overflowed.any():
        assert f"[{overflowed.argmax()}]" in gpuproc.error(65, *arguments, "-o", "-")
        want[overflowed] = np.copysign(np.finfo(target).max, want[overflowed])
        assert_same_bits(gpuproc.array(*arguments, "--overflow", "saturate"), want)


@pytest.mark.parametrize("source", TYPES)
def test_every_conversion_on_the_host(host, source):
    for target in TYPES:
        check_conversion(host, source, target)


@pytest.mark.parametrize(
    "pair",
    [
        "float64>float16",
        "float64>float32",
        "float32>float16",
        "float16>float64",
        "float32>int16",
        "float64>uint64",
        "float64>int64",
        "uint64>float32",
        "int64>float32",
        "int32>float16",
        "int64>uint8",
        "float32>bool",
    ],
)
def test_each_kind_of_conversion_on_the_device(device, pair):
    check_conversion(device, *pair.split(">"))


def test_every_float16_and_every_tie_between_two(each):
    halves = np.arange(65536, dtype=np.uint16).view(np.float16)
    halves = halves[~np.isnan(halves)]
    assert_same_bits(each.array("convert", each.store(halves)), halves.astype("f4"))
    ordered = np.sort(halves[np.isfinite(halves)]).astype("f8")
    ties = (ordered[1:] + ordered[:-1]) / 2
    near = np.concatenate([ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)])
    assert_same_bits(each.array("convert", each.store(near), "--dtype", "f16"), near.astype("f2"))


@pytest.mark.parametrize("overflow", ["error", "wrap", "saturate"])
def test_nan_never_becomes_an_integer(each, overflow):
    name = each.store(np.array([[1, 2], [3, np.nan]], "f4"))
    message = each.error(65, "convert", name, "--dtype", "int16", "--overflow", overflow)
    assert "[1, 1]" in message and "NaN" in message


def test_infinity_saturates_but_does_not_wrap(each):
    arguments = ["convert", each.store(np.array([np.inf, -np.inf], "f4")), "--dtype", "int16"]
    assert each.text(*arguments, "--overflow", "saturate") == "32767\n-32768\n"
    assert "infinite" in each.error(65, *arguments, "--overflow", "wrap")


def test_a_number_that_float32_cannot_hold_is_refused(host):
    name = host.store(np.ones(2, "f4"))
    assert "--dtype float64" in host.error(65, "multiply", name, "1e300")
    assert host.text("multiply", name, "1e300", "--dtype", "float64") == "1e+300\n1e+300\n"


def test_numbers_alone(each):
    assert each.text("multiply", "-3", "2.5") == "-7.5\n"
    assert each.text("dot", "-3", "4") == "-12\n"


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.sweep(10, device=4)
def test_dot_is_exact(each, seed):
    rng = np.random.default_rng([6, seed])
    shape = random_shape(rng)
    first = TYPES[seed % len(TYPES)]
    a, b = (
        random_values(rng, t, shape) for t in (first, first if seed < 12 else rng.choice(TYPES))
    )
    a, b = (np.where(np.abs(x.astype("f8")) < 1e150, x, x.dtype.type(1)) for x in (a, b))
    names = each.store_anyhow(a, rng), each.store_anyhow(b, rng)
    want = reference.dot(a, b)
    assert type(want)(each.text("dot", *names, *random_options(rng))) == want


@pytest.mark.parametrize("dtype", FLOATS[1:])
def test_dot_survives_cancellation_across_the_whole_range(chunked, dtype):
    rng = np.random.default_rng(7)
    a, b = np.nan_to_num(random_values(rng, dtype, (2, 400)))
    tiny = np.finfo(dtype).smallest_subnormal
    a = np.concatenate([a, [tiny, tiny], a]).astype(dtype)
    b = np.concatenate([b, [0.5, 2], -b]).astype(dtype)
    order = rng.permutation(a.size)
    got = chunked.array("dot", chunked.store(a[order]), chunked.store(b[order]))
    assert_same_bits(got, np.float64(reference.dot(a, b)))


@pytest.mark.parametrize(
    ("a", "b", "want"),
    [
        ([1, 2.0**-53], [1, 1], "1"),
        ([1, 2.0**-53, 5e-324], [1, 1, 5e-324], "1.0000000000000002"),
        ([1 + 2.0**-52, 2.0**-53], [1, 1], "1.0000000000000004"),
        ([np.inf, -1e308], [2, 1e308], "inf"),
        ([np.inf, 1], [-1, 1], "-inf"),
        ([np.inf, np.inf], [1, -1], "nan"),
        ([np.inf, 1], [0, 1], "nan"),
        ([np.nan, 1], [1, 1], "nan"),
    ],
)
@pytest.mark.sweep(device=4)
def test_dot_rounds_once_and_follows_ieee(each, a, b, want):
    assert each.text("dot", *(each.store(np.array(x, "f8")) for x in (a, b))) == want + "\n"


def test_a_dot_too_large_for_its_output(each):
    name = each.store(np.full(5, 2**64 - 1, np.uint64))
    want = 5 * (2**64 - 1) ** 2
    assert each.text("dot", name, name) == f"{want}\n"
    assert "does not fit uint64" in each.error(65, "dot", name, name, "-o", "out.npy")
    assert each.array("dot", name, name, "--overflow", "wrap") == want % 2**64
    assert each.array("dot", name, name, "--dtype", "float64") == float(want)
    name = each.store(np.array([1e200]))
    assert "does not fit float64" in each.error(65, "dot", name, name)
    assert each.text("dot", name, name, "--overflow", "wrap") == "inf\n"


@pytest.mark.parametrize("real", ["float32", "float64"])
@pytest.mark.parametrize("whole", ["int32", "uint32", "int64", "uint64"])
def test_floats_become_wide_integers_up_to_their_ends(host, real, whole):
    """Each row is a block of its own, since one large number sends its block the slow way."""
    ends = [sign * 2.0**bits for bits in (0, 31, 32, 51, 52, 63, 64) for sign in (1, -1)]
    x = np.repeat([[end + step] for end in ends for step in (-1.5, -1, -0.5, 0, 0.5, 1)], 1024, 1)
    x = x.astype(real)
    info = np.iinfo(whole)
    want = [min(max(round(float(row[0])), info.min), info.max) for row in x]
    got = host.array("convert", host.store(x), "--dtype", whole, "--overflow", "saturate")
    assert got.tolist() == [[number] * 1024 for number in want]


@pytest.mark.sweep(device=1)
@pytest.mark.parametrize("dtype", ["uint64", "int64", "int8", "uint8", "int32", "bool"])
def test_bitwise_count(each, dtype):
    rng = np.random.default_rng(0)
    x, y = (random_values(rng, dtype, (500,)) for _ in range(2))
    if dtype != "bool":
        x[:2] = np.iinfo(dtype).min, np.iinfo(dtype).max
    y[:2] = 0
    got = each.array("eval", "bitwise_count(x ^ y)", "x=" + each.store(x), "y=" + each.store(y))
    assert got.dtype == np.uint8
    assert got.tolist() == [int(value).bit_count() for value in x ^ y]


def test_bitwise_count_takes_only_integers(host):
    assert host.text("eval", "bitwise_count(-255)") == "8\n"
    assert "needs an integer" in host.run("eval", "bitwise_count([1.5])", status=65)[1]
