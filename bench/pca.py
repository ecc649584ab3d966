"""Principal components from file to file: centre, covariance, eigh, project."""

import numpy as np

from bench.array_peers import array_peers
from bench.expert.workers import cut, on_threads
from bench.jobs import COMPONENTS
from bench.rig import Array, Check, Rig

COLUMNS = 768
SLAB_ROWS = 2048
CHECKED_ROWS = 4096
TOLERANCE = 1e-3
FORMULA = f"c = x - mean(x, axis=0); w, v = eigh(c.T @ c); c @ v[:, :-{COMPONENTS + 1}:-1]"
PEERS = ("NumPy", "CuPy", "mapped SYRK", "SYRK on threads", "pinned CuPy")


def make_data(rig: Rig, rows: int) -> str:
    """Off centre, and with a spectrum that falls, so that the components are well defined."""
    rng = np.random.default_rng(0)
    rotation = np.linalg.qr(rng.normal(size=(COLUMNS, COLUMNS)))[0]
    mixing = (rotation / np.sqrt(np.arange(1, COLUMNS + 1))).T.astype("f4")
    centre = rng.normal(size=COLUMNS).astype("f4")
    name = rig.generate("x.npy", "normal", f"{rows}x{COLUMNS}", "float32")
    x = np.load(rig.folder / name, mmap_mode="r+")
    for slab in cut(range(rows), SLAB_ROWS):
        x[slab.start : slab.stop] = x[slab.start : slab.stop] @ mixing + centre
    return name


def is_projection_of(x: Array) -> Check:
    """Against NumPy in float64, on rows from all over the array. Each sign is free."""
    parts = [x[slab.start : slab.stop] for slab in cut(range(len(x)), SLAB_ROWS)]
    mean = sum(on_threads(lambda part: part.sum(axis=0, dtype="f8"), parts)) / len(x)
    slabs = (part - mean for part in parts)
    vectors = np.linalg.eigh(sum(c.T @ c for c in slabs))[1][:, : -COMPONENTS - 1 : -1]
    rows = np.linspace(0, len(x) - 1, CHECKED_ROWS).astype(int)
    want = (x[rows] - mean) @ vectors

    def check(y: Array) -> bool:
        if y.shape != (len(x), COMPONENTS) or y.dtype != x.dtype:
            return False
        got = y[rows] * np.sign(np.sum(y[rows] * want, axis=0))
        return bool(np.linalg.norm(got - want) < TOLERANCE * np.linalg.norm(want))

    return check


def project(rig: Rig) -> None:
    rows = (1_000_000 if rig.gpu else 200_000) // rig.shrink
    name = make_data(rig, rows)
    check = is_projection_of(rig.load(name))
    title = f"{COMPONENTS} principal components of {rows}x{COLUMNS} float32"
    rig.race(title, ["eval", FORMULA, f"x={name}"], check, array_peers(rig, PEERS, "pca", [name]))
