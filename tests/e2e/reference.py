"""The rules of arithmetic, from NumPy and Python's exact integers and fractions."""

import math
from fractions import Fraction

import numpy as np


def computed(array):
    """float16 is computed as float32. Python numbers pass through."""
    is_half = getattr(array, "dtype", None) == np.float16
    return array.astype(np.float32) if is_half else array


def exact(array):
    return np.asarray(np.asarray(array).tolist(), dtype=object).reshape(np.shape(array)) * 1


def fit_integers(values, dtype, overflow):
    """Python integers as `dtype`, and the index of the first that does not fit, or None."""
    values = np.asarray(values, dtype=object)
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    flat = values.ravel().tolist()
    misfits = [i for i, value in enumerate(flat) if not low <= value <= high]
    if overflow == "wrap":
        flat = [(value - low) % (high - low + 1) + low for value in flat]
    else:
        flat = [min(max(value, low), high) for value in flat]
    first = np.unravel_index(misfits[0], values.shape) if misfits else None
    return np.array(flat, dtype).reshape(values.shape), first


def index_text(index):
    return f"[{', '.join(map(str, index))}]" if index else ""


def product(a, b):
    """a * b, as Python integers where NumPy's type is an integer; and that type."""
    a, b = computed(a), computed(b)
    dtype = np.result_type(a, b)
    return (exact(a) * exact(b) if dtype.kind in "iu" else np.asarray(a * b)), dtype


def dot(a, b):
    """The true sum of products: an integer, or rounded once to float64."""
    pairs = list(zip(a.ravel().tolist(), b.ravel().tolist(), strict=True))
    if a.dtype.kind != "f" and b.dtype.kind != "f":
        return sum(x * y for x, y in pairs)
    special = [x * y for x, y in pairs if not (math.isfinite(x) and math.isfinite(y))]
    if special:
        return sum(special)
    return float(sum((Fraction(x) * Fraction(y) for x, y in pairs), Fraction(0)))
