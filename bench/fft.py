"""Fourier transforms of rows, from file to file."""

import numpy as np

from bench.array_peers import array_peers
from bench.rig import Array, Check, Rig, print_race

LENGTH = 4096
CHECKED_ROWS = 64
TOLERANCE = 1e-6
PEERS = ("SciPy", "CuPy", "SciPy on threads", "SciPy on processes", "pinned CuPy")


def is_spectrum_of(x: Array, job: str) -> Check:
    """Against NumPy in float64, on rows from all over the array."""
    rows = np.linspace(0, len(x) - 1, CHECKED_ROWS).astype(int)
    want = getattr(np.fft, job)(x[rows].astype(np.result_type(x, np.float64)))
    return lambda z: bool(
        len(z) == len(x) and np.linalg.norm(z[rows] - want) < TOLERANCE * np.linalg.norm(want)
    )


def rows(rig: Rig) -> None:
    size = (4 << 30 if rig.gpu else 256 << 20) // rig.shrink
    for job, dtype, options in [("fft", "complex64", []), ("rfft", "float32", ["--real"])]:
        count = size // LENGTH // np.dtype(dtype).itemsize
        rig.clear()
        real = rig.generate("real.npy", "normal", size // 4, "float32")
        np.save(rig.folder / "x.npy", rig.load(real).view(dtype).reshape(count, LENGTH))
        (rig.folder / real).unlink()
        check = is_spectrum_of(rig.load("x.npy"), job)
        ours = rig.ours(["fft", "x.npy", *options], check)
        theirs = rig.theirs(array_peers(rig, PEERS, job, ["x.npy"]), check)
        print_race(f"{job} of {size / 2**30:g} GiB of {dtype}, rows of {LENGTH}", ours, theirs)
