"""A detector's run of bitshuffle-LZ4 frames, which a GPU decodes itself."""

from collections.abc import Sequence

import numpy as np

from bench import file_data
from bench.expert import chunks
from bench.expert.workers import on_processes
from bench.files import equal_to, has_modules, mebibytes
from bench.peers import script
from bench.rig import Array, Check, Rig, print_race

ROWS, COLUMNS = 2167, 2070  # an Eiger 4M's
FILES = 4
RINGS = 1000
SUM = ["eval", "sum(x, axis=0)", "x=run_*.h5"]
RADIAL_MEAN = ["eval", "mean(x / flat, axis=(1, 2), by=ring)", "x=run_*.h5"]
RADIAL_MEAN += ["flat=flat.npy", "ring=ring.npy"]


def write_run(rig: Rig, count: int) -> tuple[Array, list[str]]:
    """Files of `count` frames. Returns the frames that repeat in each, and their names."""
    frames = file_data.draw_frames(ROWS, COLUMNS, "uint16")
    names = [f"run_{number}.h5" for number in range(FILES)]
    list(on_processes(lambda name: file_data.write_frames(rig.folder / name, frames, count), names))
    return frames, names


def write_geometry(rig: Rig, frames: Array, count: int) -> Check:
    """The flat field and the rings. Returns the check of the means."""
    flat = np.random.default_rng(0).uniform(0.9, 1.1, (ROWS, COLUMNS)).astype("f4")
    y, x = np.ogrid[:ROWS, :COLUMNS]
    radius = np.hypot(y - 0.49 * ROWS, x - 0.49 * COLUMNS)
    ring = (radius / (radius.max() + 1) * RINGS).astype("i4")
    np.save(rig.folder / "flat.npy", flat)
    np.save(rig.folder / "ring.npy", ring)
    sums = np.array([np.bincount(ring.ravel(), (frame / flat).ravel()) for frame in frames])
    want = (sums / np.bincount(ring.ravel()))[np.tile(np.arange(count) % len(frames), FILES)]
    return lambda got: got.shape == want.shape and np.allclose(got, want, 1e-4, 0)


def against_host(rig: Rig, job: Sequence[str], check: Check, seconds: float) -> None:
    if rig.gpu:
        host = rig.ours(job, check, "host").seconds
        print(f"  {host / seconds:.2f}x the host engine: {host:.3f} s")


def whole_run(rig: Rig) -> None:
    if not has_modules("a detector's run", ["h5py", "hdf5plugin", "scipy"]):
        return
    count = max((892 if rig.gpu else 64) // rig.shrink, file_data.DISTINCT_FRAMES)
    frames, names = write_run(rig, count)
    size = f"{FILES * count} frames, {FILES * count * frames[0].nbytes / 1e9:.1f} GB"
    size += f" stored in {mebibytes(*(rig.folder / name for name in names))}"

    check = equal_to(FILES * file_data.sum_of_frames(frames, count))
    ours = rig.ours(SUM, check, "auto")
    peer = script("bitshuffle on threads", chunks.sum_frames, names)
    print_race(f"sum of {size}", ours, rig.theirs([peer], check))
    against_host(rig, SUM, check, ours.seconds)

    check = write_geometry(rig, frames, count)
    ours = rig.ours(RADIAL_MEAN, check, "auto")
    peer = script(
        "a sparse matrix on threads", chunks.radial_mean, ["flat.npy", "ring.npy", *names]
    )
    print_race(f"flat field and radial mean over {RINGS} rings", ours, rig.theirs([peer], check))
