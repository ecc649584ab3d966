"""Formulas and reductions with default options, against every peer."""

import math
from collections.abc import Sequence

import numpy as np

from bench.array_peers import array_peers
from bench.jobs import JOBS
from bench.rig import Array, Check, Rig, Setting, as_it_is, print_race
from bench.streaming import SMALL_PEERS, Streaming, over_slabs, same_as, scaled

# numexpr reduces on one thread. CuPy, which loses at multiply and dot, races those in streaming.py.
REDUCING_PEERS = ("NumPy", "threads", "processes", "mapped Dask")
PEERS = (*REDUCING_PEERS, "numexpr", "mapped numexpr")
FORMULA = "sqrt(a*a+b*b)*exp(-a)+sin(b)"
LENGTH = 2**30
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


def size_of(length: int) -> str:
    return f"{4 * length / 2**30:g} GiB float32"


def two_operands(rig: Rig, length: int) -> list[str]:
    return [rig.generate(f"{n}.npy", "uniform", length, "float32", n) for n in (1, 2)]


def elementwise(rig: Rig) -> None:
    track, length = Streaming(rig, "auto"), scaled(rig, LENGTH)
    names = two_operands(rig, 100)
    check = same_as(np.multiply, [rig.load(name) for name in names])
    track.race("multiply, 100 elements", ["multiply", *names], "multiply", check, None, SMALL_PEERS)

    names, size = two_operands(rig, length), f"2 x {size_of(length)}"
    a, b = map(rig.load, names)
    check = same_as(np.multiply, [a, b])
    track.race(f"multiply, {size}", ["multiply", *names], "multiply", check, None, PEERS)
    arguments = ["eval", FORMULA, f"a={names[0]}", f"b={names[1]}"]
    peers = (*PEERS, "pinned CuPy")
    track.race(f"{FORMULA}, {size}", arguments, "formula", formula_check(a, b), None, peers)


def race_mean(rig: Rig, name: str, peers: Sequence[str], setting: Setting = as_it_is) -> None:
    length = scaled(rig, LENGTH)
    rig.generate(name, "uniform", f"{length // COLUMNS}x{COLUMNS}", "float32")
    want = rig.load(name).mean(axis=0, dtype="f8")
    arguments = ["eval", "mean(x, axis=0)", f"x={name}"]
    ours = rig.ours(arguments, near(want, 1e-7), "auto", setting=setting)
    theirs = rig.theirs(array_peers(rig, peers, "mean", [name]), near(want, 1e-3), setting)
    print_race(f"mean along axis 0, {size_of(length)}", ours, theirs)


def reductions(rig: Rig) -> None:
    track, length = Streaming(rig, "auto"), scaled(rig, LENGTH)
    track.race_dot(f"dot, 2 x {size_of(length)}", two_operands(rig, length), REDUCING_PEERS)
    rig.clear()
    race_mean(rig, "x.npy", REDUCING_PEERS)
    want = true_stats(rig.load("x.npy"))
    checks = near(want, 1e-12), near(want, 1e-3)
    arguments = ["stats", "x.npy", "--json"]
    track.race(f"stats, {size_of(length)}", arguments, "stats", *checks, (*REDUCING_PEERS, "CuPy"))
