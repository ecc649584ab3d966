"""Formulas and reductions with default options, against every peer."""

import math

import numpy as np

from bench.peers import JOBS
from bench.rig import Array, Check, Rig
from bench.streaming import Streaming, over_slabs, same_as

EVERY_PEER = ("NumPy", "numexpr", "Dask", "CuPy")
FORMULA = "sqrt(a*a+b*b)*exp(-a)+sin(b)"
COLUMNS = 65536


def formula_check(a: Array, b: Array) -> Check:
    """On a sample, since NumPy takes longer over this than everything else together."""
    sample = slice(None, None, 1009)
    want = JOBS["formula"](np, a[sample].astype("f8"), b[sample].astype("f8"))
    return lambda got: got.shape == a.shape and np.allclose(got[sample], want, 1e-6, 0)


def near(want: Array, tolerance: float) -> Check:
    return lambda got: got.shape == want.shape and np.allclose(got, want, tolerance, 0)


def true_stats(x: Array) -> Array:
    def sums(slab: Array) -> tuple[float, ...]:
        wide = slab.astype("f8")
        return wide.min(), wide.max(), wide.sum(), np.square(wide).sum()

    least, most, totals, squares = zip(*over_slabs(sums, [x.reshape(-1)]), strict=True)
    mean = math.fsum(totals) / x.size
    spread = math.sqrt(math.fsum(squares) / x.size - mean**2)
    return np.array([0, min(least), max(most), math.fsum(totals), mean, spread])


def races(rig: Rig) -> None:
    track = Streaming(rig, "auto")
    length = 2**30 // track.shrink
    size = f"{4 * length / 2**30:g} GiB float32"
    for count, title in [(100, "100 elements"), (length, f"2 x {size}")]:
        names = [rig.generate(f"{n}.npy", "uniform", count, "float32", n) for n in (1, 2)]
        a, b = map(rig.load, names)
        check = same_as(np.multiply, [a, b])
        track.race(f"multiply, {title}", ["multiply", *names], "multiply", check, None, EVERY_PEER)
        arguments = ["eval", FORMULA, f"a={names[0]}", f"b={names[1]}"]
        track.race(
            f"{FORMULA}, {title}", arguments, "formula", formula_check(a, b), None, EVERY_PEER
        )
    track.race_dot(f"dot, 2 x {size}", names, EVERY_PEER)

    rig.clear()
    name = rig.generate("x.npy", "uniform", f"{length // COLUMNS}x{COLUMNS}", "float32")
    want = rig.load(name).mean(axis=0, dtype="f8")
    arguments = ["eval", "mean(x, axis=0)", f"x={name}"]
    track.race(
        f"mean along axis 0, {size}",
        arguments,
        "mean",
        near(want, 1e-7),
        near(want, 1e-3),
        EVERY_PEER,
    )
    want = true_stats(rig.load(name))
    peers = [peer for peer in EVERY_PEER if peer != "numexpr"]
    track.race(
        f"stats, {size}",
        ["stats", name, "--json"],
        "stats",
        near(want, 1e-12),
        near(want, 1e-3),
        peers,
    )
