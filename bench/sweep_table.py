"""The jobs of the sweep. A formula is both gpuproc's and, with NumPy's names, Python."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

SIGNED = ("int8", "int16", "int32", "int64")
INTEGERS = (*SIGNED, "uint8", "uint16", "uint32", "uint64")
FLOATS = ("float32", "float64")
NUMBERS = (*INTEGERS, *FLOATS)
ALL = ("bool", *NUMBERS, "float16")
COMMON = ("uint8", "int16", "int64", "float32", "float64")
COMPLEX = ("complex64", "complex128")


@dataclass(frozen=True)
class Row:
    """A cell for each type and shape. N stands for the extent that gives the array its size."""

    formula: str
    types: Sequence[str]
    shapes: Sequence[str] = ("N",)
    peer: str | None = None  # what Python runs, where that is not the formula
    shrink: int = 1  # divides the size, for a job that takes the peer long


def along_axes(name: str, types: Sequence[str], awkward: Sequence[str]) -> Iterator[Row]:
    """Every type on the whole array, and some along each axis of each awkward shape."""
    yield Row(f"{name}(x)", types)
    yield Row(f"{name}(x, axis=0)", awkward, ("Nx4096", "Nx1", "3xN"))
    yield Row(f"{name}(x, axis=1)", awkward, ("Nx4096", "Nx1", "3xN", "Nx64x512"))
    yield Row(f"{name}(x, axis=0)", awkward, ("Nx3",), shrink=2)
    yield Row(f"{name}(x, axis=1)", awkward, ("Nx3", "Nx100", "Nx16x16"), shrink=2)


REDUCTIONS = [
    *along_axes("sum", (*ALL, *COMPLEX), (*COMMON, "uint64")),
    *along_axes("max", ALL, (*COMMON, "uint64")),
    *along_axes("argmax", ALL, ("bool", "uint16", "float32")),
    *along_axes("mean", ALL, ("uint16", "float32")),
    *along_axes("std", NUMBERS, ("uint8", "float32")),
    *along_axes("any", ALL, ("bool", "uint8")),
    *along_axes("count_nonzero", ALL, ("bool", "uint8")),
    *(Row(f"{name}(x)", COMMON) for name in ("min", "argmin", "var", "all", "norm")),
    *(
        Row(f"nan{name}(x, axis=0)", FLOATS, ("Nx4096",))
        for name in ("sum", "mean", "var", "std", "min", "max", "argmin", "argmax")
    ),
    Row("count_nonzero(x > 5)", COMMON),
    Row("sum(x * y)", COMMON),
]

FUNCTIONS = "sqrt cbrt exp expm1 log log1p log2 log10 sin cos tan arctan sinh cosh tanh arcsinh"
FUNCTIONS += " arccosh floor ceil trunc rint isnan isinf isfinite deg2rad nan_to_num"
ELEMENTWISE = [
    *(Row(formula, (*NUMBERS, *COMPLEX)) for formula in ("x + y", "x * y", "abs(x)")),
    *(Row(formula, NUMBERS) for formula in ("x // 3", "x % y", "x > y", "maximum(x, y)")),
    *(Row(formula, COMMON) for formula in ("x / y", "x ** 2", "x == 5", "where(x > 5, x, y)")),
    *(Row(formula, COMMON) for formula in ("clip(x, 2, 9)", "sign(x)", "x * 0.5")),
    *(Row(formula, (*SIGNED, *FLOATS)) for formula in ("x - y", "-x")),
    *(Row(formula, ("bool", "uint8", "int32", "uint64")) for formula in ("x & y", "x ^ y", "~x")),
    *(Row(formula, ("uint8", "int32", "uint64")) for formula in ("x >> 2", "x << 2")),
    *(Row(f"{name}(x)", FLOATS, shrink=2) for name in FUNCTIONS.split()),
    *(Row(f"{name}(x / 16)", FLOATS, shrink=2) for name in ("arcsin", "arccos", "arctanh")),
    *(Row(formula, FLOATS, shrink=2) for formula in ("x ** y", "hypot(x, y)", "arctan2(x, y)")),
    *(
        Row(f"{name}(x)", COMMON, peer=f"x.astype('{name}')")
        for name in ("uint8", "int32", "float16", "float32", "float64")
    ),
    Row("x + x[:1]", COMMON, ("Nx3", "3xN")),
    Row("x + x[:, :1]", COMMON, ("Nx3", "3xN")),
]

MOVES = [
    Row("x.T", COMMON, ("Nx4096", "Nx3", "3xN"), "ascontiguousarray(x.T)"),
    *(
        Row(formula, ("uint8", "float32"), ("Nx4096", "Nx3"), f"ascontiguousarray({formula})")
        for formula in ("x[::2]", "x[:, ::2]", "flip(x)", "roll(x, 1, axis=1)", "x[:, [2, 0]]")
    ),
    Row("concatenate([x, y], axis=1)", ("uint8", "float32"), ("Nx4096", "Nx3")),
    Row("diff(x, axis=1)", ("int8", "float32"), ("Nx4096", "Nx3")),
    Row("fft.rfft(x)", FLOATS, ("Nx4096", "Nx100")),
    Row("x.T @ x", FLOATS, ("Nx3", "Nx256")),
]

LINES = [
    Row(f"{name}(x, axis={axis}{kind})", types, shapes, shrink=shrink)
    for name, kind, types, shrink in [
        ("sort", "", ("uint8", "int64", *FLOATS), 4),
        ("argsort", ", kind='stable'", ("uint16", "float32"), 16),
        ("cumsum", "", ("uint8", "int64", *FLOATS, "complex64"), 4),
    ]
    for axis, shapes in enumerate(
        [("N", "Nx3", "3xN", "Nx4096"), ("Nx1", "Nx3", "Nx4096", "Nx64x512")]
    )
]

NARROW_AND_FLOAT = ("uint16", "float32")
TABLES = ("Nx4096", "Nx3", "3xN")
ORDERED = [
    Row("median(x)", COMMON, shrink=4),
    Row("quantile(x, [0.1, 0.9])", NARROW_AND_FLOAT, shrink=4),
    Row("nanmedian(x, axis=0)", FLOATS, ("Nx4096",), shrink=4),
    *(Row(f"median(x, axis={axis})", NARROW_AND_FLOAT, TABLES, shrink=4) for axis in (0, 1)),
    Row(
        "v, i = top_k(x, 10); v",
        NARROW_AND_FLOAT,
        ("N", "Nx4096", "Nx100"),
        "sort(partition(x, -10)[..., -10:])[..., ::-1]",
        shrink=2,
    ),
]

GROUPED = [
    Row("sum(x, by=int64(y))", COMMON, peer="bincount(y.astype(int64), x)", shrink=2),
    Row("count_nonzero(x > 5, by=y)", ("uint8", "int64"), peer="bincount(y, x > 5)", shrink=2),
    *(
        Row(
            f"mean(x, axis={axis}, weights=y)",
            NARROW_AND_FLOAT,
            TABLES,
            f"average(x, {axis}, y)",
            shrink=2,
        )
        for axis in (0, 1)
    ),
]

FRAMES = ("Nx2048", "Nx8")
FILTERS = [
    *(
        Row(f"ndimage.{call}", FLOATS, FRAMES, shrink=4)
        for call in (
            "gaussian_filter(x, 2)",
            "uniform_filter(x, 5)",
            "convolve1d(x, [1, 2, 3, 4, 5], axis=0)",
            "correlate1d(x, [1, 2, 3, 4, 5], axis=1)",
            "convolve(x, [[1, 2, 3], [4, 5, 6], [7, 8, 9]])",
        )
    ),
    *(
        Row(f"ndimage.{name}_filter(x, 3)", ("uint8", *NARROW_AND_FLOAT), FRAMES, shrink=16)
        for name in ("median", "minimum", "maximum")
    ),
]

GENERATED = [
    Row("generate zeros", COMMON, peer="zeros(n, dtype)"),
    Row("generate ones", COMMON, peer="ones(n, dtype)"),
    Row("generate ramp", ("int32", "int64", *FLOATS), peer="arange(n, dtype=dtype)"),
    Row("generate uniform", INTEGERS, peer="rng.integers(iinfo(dtype).max, size=n, dtype=dtype)"),
    Row("generate uniform", FLOATS, peer="rng.random(n, dtype)"),
    Row("generate normal", FLOATS, peer="rng.standard_normal(n, dtype)"),
]

ROWS = [*REDUCTIONS, *ELEMENTWISE, *MOVES, *LINES, *ORDERED, *GROUPED, *FILTERS, *GENERATED]
