"""Formulas that Python can run too, so that NumPy gives their values; and random ones of that kind.

The arrays hold small whole numbers, so all but Fourier transforms are exact.
"""

from functools import partial

import numpy as np
from scipy import ndimage


def top_k(x, k, axis=-1, mode="largest"):
    order = np.argsort(-x if mode == "largest" else x, axis, stable=True)
    best = np.take(order, range(k), axis)
    return np.take_along_axis(x, best, axis), best


def with_groups(reduction):
    """Adds by= along one axis, and the weights of a sum."""

    def reduce(x, axis=None, by=None, weights=None, keepdims=False):
        x = x if weights is None else x * weights
        if by is None:
            return reduction(x, axis=axis, keepdims=keepdims)
        groups = [np.compress(by == label, x, axis) for label in range(max(by) + 1)]
        result = np.stack([reduction(group, axis=axis) for group in groups], axis)
        return np.take(result, by, axis) if keepdims else result

    return reduce


def in_floats(linear_filter):
    return lambda x, *rest, **named: linear_filter(x * 1.0, *rest, **named)


NAMES = {name: getattr(np, name) for name in dir(np) if not name.startswith("_")}
NAMES |= {name: getattr(np.fft, name) for name in np.fft.__all__}
NAMES |= {name: getattr(np.linalg, name) for name in ("norm", "solve")}
NAMES |= {"np": np, "sliding_window_view": np.lib.stride_tricks.sliding_window_view}
NAMES |= {"top_k": top_k, "argsort": partial(np.argsort, stable=True)}
NAMES |= {name: with_groups(NAMES[name]) for name in ("sum", "max", "median")}
NAMES |= {name: getattr(ndimage, name) for name in ("median_filter", "maximum_filter")}
NAMES |= {name: in_floats(getattr(ndimage, name)) for name in ("convolve1d", "uniform_filter")}
DTYPES = ["float32", "float64", "int32", "int64", "complex64"]
MOST_ELEMENTS = 20_000


def by_numpy(text, **arrays):
    *statements, last = text.split(";")
    names = {**NAMES, **arrays}
    for statement in statements:
        exec(statement.strip(), names)
    return np.asarray(eval(last.strip(), names))


class Generator:
    """Adds statements one by one. Each works on the last value, and perhaps on earlier ones."""

    def __init__(self, rng):
        self.rng = rng
        self.arrays = {}
        self.values = {}
        self.statements = []
        self.is_exact = True
        shape = rng.integers(1, [300, 24, 9, 6][rank := rng.integers(4)], rank + 1)
        self.last = self.operand(shape.tolist())

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def operand(self, shape):
        name = f"x{len(self.arrays)}"
        array = self.rng.integers(-4, 5, shape).astype(self.pick(DTYPES))
        if array.dtype.kind == "c":
            array += 1j * self.rng.integers(-4, 5, shape)
        self.arrays[name] = self.values[name] = array
        return name

    def partner(self, shape):
        """An earlier value of that shape, or else a new operand."""
        alike = [name for name, value in self.values.items() if value.shape == tuple(shape)]
        return self.pick(alike) if alike and self.rng.random() < 0.6 else self.operand(shape)

    def index(self, extent):
        start, stop = sorted(self.rng.integers(-1, extent + 2, 2).tolist())
        step = self.pick([2, 3, 7])
        some = self.rng.integers(-extent, extent, self.rng.integers(1, 9)).tolist()
        ranges = [f"{start // 2}:{stop + extent // 2}", f"::{step}", "::-1", f"{stop}::-{step}"]
        return self.pick([":", ":", *ranges, *ranges, "None", str(some[0]), str(some)])

    def reshaping(self, x, shape):
        size, parts = int(np.prod(shape)), []
        for _ in range(self.rng.integers(3)):
            parts.append(self.pick([n for n in range(1, 40) if size % n == 0]))
            size //= parts[-1]
        parts.insert(self.rng.integers(len(parts) + 1), -1)
        return f"reshape({x}, {tuple(parts)})"

    def view(self, x, shape, axis):
        rank, extent = len(shape), shape[axis]
        indexes = [self.index(n) for n in shape[: self.rng.integers(1, rank + 1)]]
        indexes = [index.replace("None", "None, :") for index in indexes]
        choices = [
            f"{x}[{', '.join(indexes)}]" if sum("[" in i for i in indexes) < 2 else f"{x}.T",
            f"{x}[..., {self.index(shape[-1])}]",
            f"transpose({x}, {self.rng.permutation(rank).tolist()})",
            f"moveaxis({x}, {axis}, -1)",
            f"swapaxes({x}, 0, {axis})",
            f"flip({x}, {axis})",
            f"roll({x}, {self.rng.integers(-9, 9)}, {axis})",
            f"diff({x}, axis={axis})",
            f"sliding_window_view({x}, {self.rng.integers(1, min(extent, 9) + 1)}, axis={axis})",
            f"take({x}, {self.rng.integers(0, extent, (2, 3)).tolist()}, axis={axis})",
            f"{x}[{':, ' * axis}arange({extent}) % 3 != 1]",
            self.reshaping(x, shape),
            self.reshaping(x, shape),
        ]
        return self.pick(choices)

    def transform(self, x, shape, axis):
        self.is_exact = False
        real = self.values[x].dtype.kind != "c"
        length = self.pick(["None", "None", 4, 8, 12])
        choices = [f"{name}({x}, {length}, {axis})" for name in ["fft", "ifft", *["rfft"] * real]]
        choices += [f"irfft({x}, 8, {axis})", f"fftshift({x}, {axis})"]
        choices += [f"{name}({x})" for name in ["ifft2", *["rfft2"] * real] if len(shape) > 1]
        axes = self.rng.permutation(len(shape))[: self.rng.integers(1, 5)].tolist()
        lengths = [self.pick([shape[own], shape[own], 1, 2, 5]) for own in axes]
        names = ["fftn", "ifftn", "irfftn", *["rfftn"] * real]
        choices += [f"{name}({x}, {lengths}, {axes})" for name in names]
        choices += [f"abs(fft({x}, axis={axis})) ** 2"]
        return self.pick(choices)

    def ranking(self, x, shape, axis):
        """Quantiles are scaled to stay whole."""
        axes = tuple(self.rng.permutation(len(shape))[: self.rng.integers(1, 3)].tolist())
        mode = self.pick(["largest", "smallest"])
        best = f"top_k({x}, {self.rng.integers(1, shape[axis] + 1)}, {axis}, '{mode}')"
        choices = [
            f"sort({x}, {self.pick([axis, axis, None])})",
            f"2 * ({x} - median({x}, axis={axes}, keepdims=True))",
            f"2 * median({x}, axis={axis})",
            f"4 * quantile({x}, [0.75, 0, 0.5], axis={axes})",
            f"{best}[0]",
        ]
        # Rounding would break ties.
        if self.is_exact:
            order = f"argsort({x}, {axis})"
            choices += [order, f"take_along_axis({self.partner(shape)}, {order}, {axis})"]
            choices += [f"{best}[1]"]
        return self.pick(choices)

    def filtering(self, x, shape, axis):
        mode = f"mode='{self.pick(['reflect', 'mirror', 'nearest', 'wrap', 'constant'])}'"
        size = tuple(min(self.pick([1, 1, 2, 3, 5]), extent) for extent in shape)
        taps = self.rng.integers(-2, 3, self.pick([1, 2, 3, 20])).tolist()
        choices = [f"{name}_filter({x}, {size}, {mode})" for name in ("median", "maximum")]
        choices += [f"convolve1d({x}, {taps}, {axis}, {mode})"]
        choices += [f"uniform_filter({x}, {self.pick([2, 4])}, {mode}, axes=[{axis}]) * 4"]
        return self.pick(choices)

    def grouping(self, x, shape, axis):
        count = min(self.pick([1, 3, 40]), shape[axis])
        labels = self.pick([f"% {count}", f"// {count}"])
        groups = f"axis={axis}, by=arange({shape[axis]}) {labels}"
        options = f"{groups}, keepdims={self.pick([False, True])}"
        weights = f"weights=real({self.partner(shape)})"
        choices = [f"max({x}, {options})", f"2 * median({x}, {options})", f"sum({x}, {options})"]
        choices += [f"sum({x}, {self.pick([options, f'axis={axis}'])}, {weights})"]
        return self.pick(choices)

    def expression(self, kinds):
        x = self.last
        shape = self.values[x].shape
        axis = int(self.rng.integers(len(shape)))
        kind = self.pick(kinds)
        if kind == "view":
            return self.view(x, shape, axis)
        if kind == "transform":
            return self.transform(x, shape, axis)
        if kind in ("ranking", "filtering", "grouping"):
            real = f"real({x})" if self.values[x].dtype.kind == "c" else x
            return getattr(self, kind)(real, shape, axis)
        if kind == "scan":
            return f"cumsum({x}, {self.pick([axis, axis, None])})"
        if kind == "join":
            join = self.pick(["concatenate", "stack"])
            return f"{join}([{self.partner(shape)}, {x}], axis={axis})"
        if kind == "product":
            other = self.partner([int(self.rng.integers(1, 9)), shape[-1]])
            gram = f"swapaxes({x}, -1, -2) @ {x}" if len(shape) > 1 else f"{other} @ {x}"
            return self.pick([f"{x} @ {other}.T", gram])
        if kind == "rows":
            axes = tuple(range(axis, len(shape)))
            other = self.partner([*shape[:axis], *self.rng.integers(1, 6, len(axes)).tolist()])
            return f"{x} - sum({self.pick([x, other])}, axis={axes}, keepdims=True)"
        if kind == "reduction":
            kept = f"{x} - sum({x}, axis={axis}, keepdims=True)"
            return self.pick([kept, f"sum({x}, axis={axis})", f"max(real({x}), axis={axis})"])
        other = [1 if self.rng.random() < 0.2 else n for n in shape[self.pick([0, axis]) :]]
        return f"{x} {self.pick('+-*')} {self.pick([self.partner(other), '2'])}"

    def formula(self, kinds):
        for _ in range(self.rng.integers(1, 7)):
            text = self.expression(kinds)
            value = by_numpy(text, **self.values)
            if 0 < value.size <= MOST_ELEMENTS and value.ndim and np.abs(value).max() < 2**17:
                self.last = f"t{len(self.statements)}"
                self.values[self.last] = value
                self.statements.append(f"{self.last} = {text}")
        return "; ".join([*self.statements, self.last])

    def tolerance(self):
        """Each step that is not exact errs by a few roundings of the largest value so far."""
        return 0 if self.is_exact else 1e-4 * max(np.abs(v).max() for v in self.values.values())
