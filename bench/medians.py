"""The median of a stack of frames, as for a dark frame."""

from functools import partial

import numpy as np

from bench.array_peers import array_peers
from bench.expert import median
from bench.expert.workers import WORKERS
from bench.peers import script
from bench.rig import Array, Rig

FRAMES = 256
CHECKED_STEP = 37


def is_median(x: Array, got: Array) -> bool:
    want = np.median(x[:, ::CHECKED_STEP], axis=0)
    return got.shape == x.shape[1:] and bool(np.array_equal(got[::CHECKED_STEP], want))


def of_frames(rig: Rig) -> None:
    shape = f"{FRAMES}x{(2048 if rig.gpu else 256) // rig.shrink}x2048"
    floats = rig.generate("x.npy", "normal", shape, "float32")
    counts = [(frame * 300 + 4000).astype("u2") for frame in rig.load(floats)]
    np.save(rig.folder / "counts.npy", counts)
    for name in (floats, "counts.npy"):
        check = partial(is_median, rig.load(name))
        peers = array_peers(rig, ["NumPy", "CuPy"], "median", [name])
        peers += [script(workers, median.by_sorting, [workers, name]) for workers in WORKERS]
        job = ["eval", "median(x, axis=0)", f"x={name}"]
        title = f"median along axis 0 of {shape} {rig.load(name).dtype}"
        rig.race(title, job, check, peers)
