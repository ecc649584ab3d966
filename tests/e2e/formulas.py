"""Random formulas, each with its value from NumPy and Python's exact integers.

NumPy gives every type and every float. Where results may differ from NumPy's in the last places,
a term also carries a bound on that difference, and only continuous operations are applied to it.
"""

import math
import operator
from dataclasses import dataclass

import numpy as np
import reference
from harness import TYPES, random_values

# OpenCL's limits in ULP, which are the loosest that any engine is allowed.
FUNCTIONS = {
    **dict(cbrt=2, exp=3, expm1=3, log=3, log1p=2, log2=3, log10=3, sin=4, cos=4, tan=5),
    **dict(arcsin=4, arccos=4, arctan=5, sinh=4, cosh=4, tanh=5, arcsinh=4, arccosh=4),
    **dict(arctanh=5, erf=16, arctan2=6, hypot=4, power=16),
}
OPERATORS = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv},
    **{"//": operator.floordiv, "%": operator.mod, "**": operator.pow},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor},
    **{"<<": operator.lshift, ">>": operator.rshift},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"==": operator.eq, "!=": operator.ne, "minimum": np.minimum, "maximum": np.maximum},
}
UNARY = ["negative", "invert", "abs", "sign", "floor", "ceil", "trunc", "round", "sqrt"]
UNARY += ["isnan", "isfinite", "isinf", "real", "conj"]
REDUCERS = ["sum", "mean", "var", "std", "min", "max", "argmin", "argmax"]
REDUCERS += [f"nan{name}" for name in REDUCERS] + ["sum", "mean", "any", "all", "count_nonzero"]


class Unsuitable(Exception):
    """The formula would be an error, or its value is not defined closely enough to check."""


def require(condition):
    if not np.all(condition):
        raise Unsuitable


@dataclass
class Term:
    text: str
    dtype: np.dtype
    value: np.ndarray  # integers are Python's
    weak: bool = False
    written: bool = False
    slack: np.ndarray | None = None
    signed_zeros: bool = True  # whether the sign of a zero is defined
    compounded: bool = False  # whether it was computed from inexact terms

    def __post_init__(self):
        self.dtype = np.dtype(self.dtype)
        is_integer = self.dtype.kind in "iu"
        self.value = np.array(self.value, object if is_integer else self.dtype)
        if is_integer:
            self.value = np.array(reference.exact(self.value), object)
            require((self.value >= -(2**63)) & (self.value < 2**64))

    @property
    def is_float(self):
        return self.dtype.kind == "f"

    def stand_in(self):
        if self.weak and self.dtype.kind != "b":
            return 1.0 if self.is_float else 1
        return np.ones(1, self.dtype)

    def as_float(self, dtype):
        if self.dtype.kind in "iu":
            if self.weak:
                return self.value.astype("f8").astype(dtype)
            unsigned = np.where(self.value > 0, self.value, 0).astype("u8").astype(dtype)
            signed = np.where(self.value > 0, 0, self.value).astype("i8").astype(dtype)
            return np.where(self.value > 0, unsigned, signed)
        converted = self.value.astype(dtype)
        require(np.isinf(converted) == np.isinf(self.value))
        return converted

    def integers(self):
        return np.array(reference.exact(self.value), object)


def number(value):
    dtype = "f8" if isinstance(value, float) else "u8" if value >= 2**63 else "i8"
    return Term(f"({value!r})", dtype, value, weak=True, written=True)


def numpy_type(function, *terms):
    try:
        dtype = np.asarray(function(*(term.stand_in() for term in terms))).dtype
    except TypeError:
        raise Unsuitable from None
    if all(term.weak for term in terms) and dtype.kind == "i":
        return np.dtype("u8" if any(term.dtype == "u8" for term in terms) else "i8")
    return dtype


def made_of(text, dtype, value, *terms, slack=None, signed_zeros=True):
    require(not all(term.written for term in terms))
    weak = all(term.weak for term in terms)
    signed_zeros &= all(term.signed_zeros for term in terms)
    compounded = any(term.slack is not None for term in terms)
    return Term(text, dtype, value, weak, False, slack, signed_zeros, compounded)


def ulps(value, count):
    return count * np.abs(np.spacing(value)).astype("f8")


def slack_of(term):
    return 0 if term.slack is None else term.slack


def propagate(name, a, b, x, y, value):
    """Bounds the error of a continuous operation on inexact terms."""
    if a.slack is None and b.slack is None:
        return None
    da, db = (slack_of(t) + (0 if t.slack is None else ulps(v, 1)) for t, v in ((a, x), (b, y)))
    x, y = np.abs(x.astype("f8")), np.abs(y.astype("f8"))
    require(name in ("+", "-", "*", "/", "minimum", "maximum"))
    if name == "*":
        return da * y + db * x + da * db + ulps(value, 1)
    if name == "/":
        return np.where(db < y / 2, 2 * (da + db * x / y) / y, np.inf) + ulps(value, 1)
    return da + db + ulps(value, 1)


def binary(name, a, b):
    function = OPERATORS[name]
    text = f"{name}({a.text}, {b.text})" if name.isalpha() else f"({a.text} {name} {b.text})"
    dtype = numpy_type(function, a, b)
    if dtype.kind == "f" or a.is_float or b.is_float:
        common = dtype if dtype.kind == "f" else numpy_type(operator.add, a, b)
        x, y = a.as_float(common), b.as_float(common)
        require(name != "**" or (b.written and float(b.value) in (2, 1, -1)))
        require(name not in ("/", "//", "%", "**") or (a.signed_zeros and b.signed_zeros))
        value = np.asarray(function(x, y))
        if name == "**":
            value = {2: x * x, 1: x, -1: 1 / x}[float(b.value)]
        slack = propagate(name, a, b, x, y, value)
        return made_of(text, dtype, value, a, b, slack=slack, signed_zeros=not name.isalpha())
    if a.dtype == b.dtype == dtype == "bool":
        return made_of(text, dtype, function(a.value, b.value), a, b)
    x, y = np.broadcast_arrays(a.integers(), b.integers())
    require(name not in ("//", "%") or y != 0)
    require(name not in ("**", "<<", ">>") or (y >= 0) & (y < 200))
    exact = {"minimum": min, "maximum": max}.get(name, function)
    return made_of(text, dtype, np.frompyfunc(exact, 2, 1)(x, y), a, b)


def unary(name, a):
    text = {"negative": f"(-{a.text})", "invert": f"(~{a.text})"}.get(name, f"{name}({a.text})")
    require(a.slack is None or name in ("negative", "abs", "real"))
    if name == "sqrt" or a.is_float:
        require(name != "invert")
        value = np.asarray(getattr(np, name)(a.as_float(a.dtype if a.is_float else "f8")))
        return made_of(text, value.dtype, value, a, slack=a.slack)
    if name.startswith("is"):
        return made_of(text, bool, np.full(a.value.shape, name == "isfinite"), a)
    if a.dtype == bool:
        require(name in ("invert", "abs"))
        return made_of(text, bool, getattr(np, name)(a.value), a)
    ones = int(np.iinfo(a.dtype).max) if a.dtype.kind == "u" and not a.weak else -1
    rule = {"negative": operator.neg, "invert": lambda v: ones - v, "abs": abs}
    rule["sign"] = lambda v: (v > 0) - (v < 0)
    return made_of(text, a.dtype, np.frompyfunc(rule.get(name, int), 1, 1)(a.value), a)


def precise(name, *arrays):
    """A function of the library in extended precision."""
    if name == "erf":
        return np.vectorize(math.erf, otypes="d")(arrays[0])
    return getattr(np, name)(*(array.astype(np.longdouble) for array in arrays))


def function(name, *terms):
    require(all(term.slack is None and term.signed_zeros for term in terms))
    common = numpy_type(operator.add, terms[0], terms[-1])
    require(name != "power" or (common.kind == "f" and not terms[1].written))
    dtype = common if common.kind == "f" else np.dtype("f8")
    value = np.asarray(precise(name, *(term.as_float(dtype) for term in terms))).astype(dtype)
    text = f"{name}({', '.join(term.text for term in terms)})"
    return made_of(text, dtype, value, *terms, slack=ulps(value, FUNCTIONS[name] + 1))


def where(condition, a, b):
    require(all(term.slack is None for term in (condition, a, b)))
    dtype = numpy_type(np.maximum, a, b)
    x, y = (t.as_float(dtype) if dtype.kind == "f" else t.integers() for t in (a, b))
    text = f"where({condition.text}, {a.text}, {b.text})"
    return made_of(text, dtype, np.where(condition.value != 0, x, y), condition, a, b)


def cast(name, a, overflow):
    require(a.slack is None and not a.written)
    text = f"{name}({a.text})"
    if name == "bool":
        return made_of(text, bool, a.value != 0, a)
    require(not a.weak)
    if name.startswith("float"):
        value = a.value if a.is_float else a.as_float("f4" if name == "float16" else name)
        require(np.isinf(value.astype(name)) == np.isinf(value))
        return made_of(text, reference.computed(value.astype(name)).dtype, value.astype(name), a)
    require(not a.is_float or np.isfinite(a.value))
    value, misfit = reference.fit_integers(np.frompyfunc(int, 1, 1)(a.value), name, overflow)
    require(misfit is None or overflow != "error")
    return made_of(text, name, value, a)


def reduce_floats(name, a, rows, ddof):
    """`rows` has a row for each result. Returns them in extended precision, with their slack."""
    require(~(np.abs(rows) > 1e140) | np.isinf(rows))
    wide = rows.astype(np.longdouble)
    size = np.nansum(np.abs(wide), axis=1).astype("f8")
    value = getattr(np, name)(wide, axis=1, **({"ddof": ddof} if ddof else {}))
    if name.endswith(("var", "std")):
        slack = 1e-13 * np.abs(value)
        spread = np.nanmax(np.abs(wide), axis=1, initial=0) * 1e-18
        return value, (slack + (spread if name.endswith("std") else spread**2 * 4)).astype("f8")
    return value, size * (2.0**-62 if a.dtype == "f8" else 2.0**-53) * rows.shape[1]


def reduce(name, a, axis, keepdims, ddof):
    require(not a.weak)
    shape = a.value.shape
    named = range(len(shape)) if axis is None else np.atleast_1d(axis).astype(int)
    folded = sorted(i % len(shape) for i in named)
    kept = [i for i in range(len(shape)) if i not in folded]
    result_shape = [1 if i in folded else n for i, n in enumerate(shape) if keepdims or i in kept]

    def as_rows(array):
        depth = math.prod(shape[i] for i in folded)
        array = np.broadcast_to(array, shape).transpose(kept + folded)
        return array.reshape(math.prod(shape[i] for i in kept), depth)

    base = name.removeprefix("nan")
    options = [f"axis={axis}"] * (axis is not None) + ["keepdims=True"] * keepdims
    ddof = ddof if base in ("var", "std") else 0
    text = f"{name}({', '.join([a.text, *options, *[f'ddof={ddof}'] * bool(ddof)])})"
    dtype = getattr(np, name)(np.ones((2, 2), a.dtype), axis=1).dtype
    rows, slack = as_rows(a.value), None
    require(a.slack is None or (name in ("sum", "mean", "min", "max") and np.isfinite(rows).all()))
    if base in ("min", "max", "argmin", "argmax"):
        require(rows.shape[1] > 0)
        # NumPy's nanargmin cannot tell a NaN from an infinity.
        require(not name.startswith("nanarg") or not a.is_float or np.isfinite(rows).any(axis=1))
        value = getattr(np, name if a.is_float else base)(rows, axis=1)
    elif base in ("any", "all", "count_nonzero"):
        value = getattr(np, name)(rows != 0, axis=1)
    elif base == "sum" and not a.is_float:
        value = as_rows(a.integers()).sum(axis=1)
    else:
        floats = rows if a.is_float else as_rows(a.as_float("f8"))
        require(a.is_float or base != "mean" or np.abs(floats) < 2**53)
        value, slack = reduce_floats(name if a.is_float else base, a, floats, ddof)
    if a.slack is not None:
        slack = (0 if slack is None else slack) + as_rows(a.slack).sum(axis=1)

    plain = axis is None and not keepdims
    term = Term(
        text, "f8" if plain and dtype.kind == "f" else dtype, np.reshape(value, result_shape)
    )
    term.own_dtype = "f8" if plain and base == "sum" and a.is_float else dtype
    if plain and dtype.kind in "iu":
        term.dtype = np.dtype("u8" if dtype == a.dtype == "u8" else "i8")
    term.weak, term.signed_zeros = plain, dtype.kind != "f"
    term.compounded = a.slack is not None
    if slack is not None:
        require(np.isinf(np.asarray(value).astype(dtype)) == np.isinf(value))
        term.slack = np.reshape(slack, result_shape) + ulps(term.value, 2)
    return term


class Generator:
    def __init__(self, rng, shape, overflow):
        self.rng, self.shape, self.overflow = rng, shape, overflow
        self.arrays = {}
        self.reductions = 0

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def operand(self):
        rng = self.rng
        if len(self.arrays) < 4 and (not self.arrays or rng.random() < 0.5):
            shape = self.shape
            if self.arrays and rng.random() < 0.5:
                shape = tuple(self.pick([1, n, n]) for n in shape[rng.integers(len(shape) + 1) :])
            dtype = self.pick([*TYPES, "float32", "float32", "float64", "float64"])
            array = random_values(rng, dtype, shape)
            if dtype != "bool" and rng.random() < 0.6:
                low = 1 if dtype.startswith("u") or rng.random() < 0.5 else -9
                array = np.asarray(rng.uniform(low, 12, shape)).astype(dtype)
            self.arrays["abcd"[len(self.arrays)]] = array
        name = self.pick(list(self.arrays))
        array = reference.computed(self.arrays[name])
        return Term(name, array.dtype, array)

    def value(self, depth):
        if self.rng.random() < 0.25:
            return number(self.pick([2, 2, 1, 3, -1, 7, 0, 255, -300, 2**40, 0.5, 0.1, -2.5, 1e6]))
        return self.term(depth)

    def reduction(self, depth):
        a = self.term(depth - 1)
        rank = a.value.ndim
        axis = None
        if rank and self.rng.random() < 0.8:
            axis = int(self.rng.integers(-rank, rank))
        if rank > 1 and self.rng.random() < 0.2:
            axis = tuple(self.rng.permutation(rank)[: self.rng.integers(1, rank + 1)].tolist())
        require(self.reductions < 10)
        term = reduce(self.pick(REDUCERS), a, axis, self.pick([0, 0, 1]), self.pick([0, 0, 1]))
        self.reductions += 1
        return term

    def attempt(self, depth):
        kind = self.rng.choice(8, p=[0.3, 0.11, 0.06, 0.07, 0.07, 0.02, 0.24, 0.13])
        if kind == 0:
            terms = [self.term(depth - 1), self.value(depth - 1)]
            return binary(self.pick([*OPERATORS, *"+-*/"]), *terms[:: self.pick([1, 1, -1])])
        if kind == 1:
            return unary(self.pick(UNARY), self.term(depth - 1))
        if kind == 2:
            return where(self.term(depth - 1), self.term(depth - 1), self.value(depth - 1))
        if kind == 3:
            return cast(self.pick(TYPES), self.term(depth - 1), self.overflow)
        if kind == 4:
            return function(self.pick(list(FUNCTIONS)[:-3]), self.term(depth - 1))
        if kind == 5:
            terms = self.term(depth - 1), self.value(depth - 1)
            return function(self.pick(list(FUNCTIONS)[-3:]), *terms)
        if kind == 6:
            return self.reduction(depth)
        return binary(self.pick("+-*/"), self.term(depth - 2), self.reduction(depth))

    def term(self, depth):
        for _ in range(6 if depth > 0 else 0):
            try:
                return self.attempt(depth)
            except Unsuitable:
                pass
            except ValueError as error:
                if "broadcast" not in str(error) and "shape mismatch" not in str(error):
                    raise
        return self.operand()


def stored(term):
    """The type and values that a formula's root is written with."""
    dtype = np.dtype(getattr(term, "own_dtype", term.dtype))
    if term.text.startswith("float16("):
        dtype = np.dtype("f2")
    return dtype, term.value if dtype.kind in "iu" else term.value.astype(dtype)


def random_slice(rng, array):
    """A larger array, and the text of the slice that gives `array` from it."""
    shape, key = [], []
    for n in array.shape:
        if rng.random() < 0.15:
            shape.append(3)
            key.append(int(rng.integers(-3, 3)))
        if n == 1 and rng.random() < 0.4:
            key.append(None)
            continue
        step = int(rng.choice([1, 1, 1, 2, 3, -1, -2]))
        before, after = rng.integers(0, 3, 2).tolist()
        shape.append(before + n * abs(step) + after)
        start = before if step > 0 else before + (n - 1) * -step
        stop = start + n * step
        start = start - shape[-1] if n and rng.random() < 0.3 else start
        key.append(slice(start, stop if stop >= 0 else None, step) if n else slice(0, 0, step))
    whole = random_values(rng, array.dtype, shape)
    whole[tuple(key)] = array
    items = [f"{k.start}:{k.stop}:{k.step}" if isinstance(k, slice) else str(k) for k in key]
    return whole, f"[{', '.join(items) or '...'}]"
