"""Groups and weights: a radial mean, a step of k-means, and a mean over the globe."""

from collections.abc import Callable

import numpy as np

from bench.expert import groups
from bench.expert.workers import WORKERS
from bench.peers import script
from bench.rig import Array, Check, Rig

RINGS = 1000
EDGE = 2048
CENTRES, COLUMNS = 100, 128
LATITUDES, LONGITUDES = 721, 1440


def race(
    rig: Rig, title: str, formula: str, peer: Callable[..., None], check: Check, **operands: str
) -> None:
    job = ["eval", formula, *(f"{name}={file}" for name, file in operands.items())]
    peers = [script(workers, peer, [workers, *operands.values()]) for workers in WORKERS]
    rig.race(title, job, check, peers)


def ends_in(want: Array, length: int) -> Check:
    return lambda got: len(got) == length and np.allclose(got[-1], want, 1e-6, 0)


def radial_mean(rig: Rig) -> None:
    frames = max((256 if rig.gpu else 64) // rig.shrink, 1)
    shape = f"{frames}x{EDGE}x{EDGE}"
    x = rig.load(rig.generate("x.npy", "uniform", shape, "float32"))
    radius = np.hypot(*(np.ogrid[:EDGE, :EDGE][axis] - 0.49 * EDGE for axis in (0, 1)))
    ring = (radius / (radius.max() + 1) * RINGS).astype("i4")
    np.save(rig.folder / "ring.npy", ring)
    want = np.bincount(ring.ravel(), x[-1].ravel()) / np.bincount(ring.ravel())
    title = f"radial mean, {RINGS} rings, {shape} float32"
    formula = "mean(x, axis=(1, 2), by=ring)"
    race(rig, title, formula, groups.radial_mean, ends_in(want, frames), x="x.npy", ring="ring.npy")


def k_means_step(rig: Rig) -> None:
    rows = (2**23 if rig.gpu else 2**21) // rig.shrink
    x = rig.load(rig.generate("x.npy", "uniform", f"{rows}x{COLUMNS}", "float32"))
    c = np.array(x[:CENTRES])
    np.save(rig.folder / "c.npy", c)
    blocks = np.array_split(x, 256)
    labels = np.concatenate([np.argmin((c * c).sum(1) - 2 * own @ c.T, 1) for own in blocks])
    want = np.array([x[labels == group].mean(0, "f8") for group in range(CENTRES)])
    nearest = "argmin(sum(c * c, axis=1) - 2 * (x @ c.T), axis=1)"
    formula = f"mean(x, axis=0, by={nearest}, size=c.shape[0])"

    def check(got: Array) -> bool:
        """Rounding may move a row that is nearly halfway between two centres."""
        return (
            got.shape == want.shape
            and bool(np.median(abs(got - want)) < 1e-5)
            and np.allclose(got, want, 0, 1e-2)
        )

    title = f"k-means step, {CENTRES} centres, {rows}x{COLUMNS} float32"
    race(rig, title, formula, groups.k_means_step, check, x="x.npy", c="c.npy")


def area_mean(rig: Rig) -> None:
    steps = max((1024 if rig.gpu else 256) // rig.shrink, 1)
    shape = f"{steps}x{LATITUDES}x{LONGITUDES}"
    x = np.load(rig.folder / rig.generate("x.npy", "uniform", shape, "float32"), mmap_mode="r+")
    x[:, 200:400, 100:700] = np.nan
    latitudes = np.linspace(-90, 90, LATITUDES, dtype="f4")
    np.save(rig.folder / "lat.npy", latitudes)
    weights = np.cos(np.deg2rad(latitudes.astype("f8")))[:, None] * ~np.isnan(x[-1])
    want = np.average(np.nan_to_num(x[-1]), weights=weights)
    formula = "nanmean(x, axis=(1, 2), weights=cos(deg2rad(lat))[:, None])"
    title = f"weighted mean with NaNs, {shape} float32"
    race(rig, title, formula, groups.area_mean, ends_in(want, steps), x="x.npy", lat="lat.npy")


def all_jobs(rig: Rig) -> None:
    for job in (radial_mean, k_means_step, area_mean):
        job(rig)
        rig.clear()
