"""scipy.ndimage's filters by their definitions, and random calls of them.

SciPy itself is erratic where there are NaNs, and where a window is several times its axis.
"""

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

PADDINGS = {
    "reflect": "symmetric",
    "mirror": "reflect",
    "nearest": "edge",
    "wrap": "wrap",
    "constant": "constant",
}
MODES = list(PADDINGS)
SCIPY = {**vars(ndimage), **vars(np), "ndimage": ndimage, "scipy": scipy}


def windows(x, size, mode, cval=0, origin=0):
    """The window of each element, along one more axis."""
    before = np.array(size) // 2 + origin
    options = {"constant_values": cval} if mode == "constant" else {}
    padded = np.pad(x, list(zip(before, size - before - 1, strict=True)), PADDINGS[mode], **options)
    return sliding_window_view(padded, size).reshape(*x.shape, -1)


def ranked(values, rank):
    result = np.sort(values, axis=-1)[..., rank]
    if values.dtype.kind == "f":
        result[np.isnan(values).any(axis=-1)] = np.nan
    return result


def weighed(values, weights):
    with np.errstate(all="ignore"):
        return (values.astype(np.result_type(values, "f8")) * np.ravel(weights)).sum(axis=-1)


def assert_close(got, want, scale=None):
    """`scale` is the size of what was added up."""
    assert got.shape == want.shape
    scale = np.abs(want[np.isfinite(want)]).max(initial=1) if scale is None else scale
    is_finite = np.isfinite(want)
    np.testing.assert_array_equal(got[~is_finite], want[~is_finite])
    error = np.abs(got[is_finite] - want[is_finite])
    assert np.all(
        error <= 16 * np.finfo(got.dtype).eps * np.broadcast_to(scale, got.shape)[is_finite]
    )


def random_array(rng, dtype, shape):
    x = rng.normal(size=shape) * 40
    if np.dtype(dtype).kind != "f":
        return (x > 0 if dtype == "bool" else x.astype("i8")).astype(dtype)
    for special in rng.choice([np.nan, np.inf, -np.inf], rng.integers(4)):
        x.flat[rng.integers(x.size)] = special
    return x.astype(dtype)


def random_window(rng, shape):
    longest = {1: 90, 2: 9, 3: 5}[len(shape)]
    size = np.where(rng.random(len(shape)) < 0.75, rng.integers(1, longest, len(shape)), 1)
    if len(shape) > 1 and rng.random() < 0.3:
        size[:] = 1
        size[rng.choice(len(shape), 2, replace=False)] = rng.choice([3, 5])
    elif rng.random() < 0.3:
        size[rng.integers(len(shape))] = rng.integers(13, 40)
    origin = [int(rng.integers(-(n // 2), (n + 1) // 2) * (rng.random() < 0.4)) for n in size]
    return tuple(size.tolist()), tuple(origin)


def random_slices(rng, shape):
    def item(extent):
        start = int(rng.integers(extent))
        step = int(rng.choice([2, 3, 7, -2]))
        choices = [":", ":", f"::{step}", f"{start}::{step}", f"{start}", f"{start}:{start + 3}"]
        return str(rng.choice(choices))

    return "[" + ", ".join(map(item, shape)) + "]" if rng.random() < 0.4 else ""


def random_call(rng, x):
    """A formula of x and w, that w, the result, and for a linear filter the scale of its errors."""
    size, origin = random_window(rng, x.shape)
    mode = str(rng.choice(MODES))
    cval = int(rng.integers(2 if x.dtype == bool else 100))
    values = windows(x, size, mode, cval, origin)
    options = f'mode="{mode}", cval={cval}, origin={origin}'
    kind = rng.choice(["weigh", "mean", "median", "rank", "minimum", "maximum"])
    w, scale = rng.normal(size=size), None
    if kind in ("weigh", "mean"):
        w = w if kind == "weigh" else np.full(size, 1 / w.size)
        call = "ndimage.correlate(x, w" if kind == "weigh" else f"uniform_filter(x, {size}"
        want, scale = weighed(values, w), weighed(np.abs(values.astype("f8")), np.abs(w))
    else:
        w = w > 0 if rng.random() < 0.3 and w.max() > 0 else np.ones(size, bool)
        values = values[..., w.ravel()]
        count = values.shape[-1]
        rank = {"median": count // 2, "minimum": 0, "maximum": -1}.get(kind, rng.integers(count))
        window = f"size={size}" if w.all() else "footprint=w"
        call = f"{kind}_filter(x, {f'{rank}, ' if kind == 'rank' else ''}{window}"
        want = ranked(values, rank)
    slices = random_slices(rng, x.shape)
    want, scale = (a if a is None else np.asarray(eval("a" + slices)) for a in (want, scale))
    return f"{call}, {options}){slices}", w, want, scale
