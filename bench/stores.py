"""Zarr 3 with zstd at its usual level: a mean over time, and a sharded round trip."""

import numpy as np

from bench.expert import stores
from bench.expert.workers import on_threads
from bench.peers import script
from bench.rig import Array, Rig, print_race

DAYS, GRID = 1024, (512, 1024)
CHUNKS, SHARDS = (8, 128, 256), (32, 512, 512)


def write_temperatures(rig: Rig, shards: tuple[int, ...] | None) -> Array:
    """A smooth field with noise, rounded as measurements are. Returns its mean over time."""
    import zarr

    days = max(DAYS // rig.shrink // SHARDS[0], 1) * SHARDS[0]
    x = zarr.create_array(
        rig.folder / "x.zarr",
        shape=(days, *GRID),
        dtype="f4",
        chunks=CHUNKS,
        shards=shards,
        compressors=zarr.codecs.ZstdCodec(level=3),
    )
    field = 250 + 50 * np.outer(np.hanning(GRID[0]), np.hanning(GRID[1]) / 4 + 0.75)

    def write(slab: slice) -> Array:
        rng = np.random.default_rng(slab.start)
        block = np.empty((SHARDS[0], *GRID), "f4")
        for day in block:
            day[...] = np.round(field + rng.normal(size=GRID), 2)
        x[slab] = block
        return np.asarray(block.sum(axis=0, dtype="f8"))

    return np.asarray(sum(on_threads(write, stores.slabs(days, SHARDS[0]))) / days)


def mean(rig: Rig) -> None:
    want = write_temperatures(rig, None)

    def check(got: Array) -> bool:
        return bool(np.allclose(got, want, rtol=1e-6))

    ours = rig.ours(["eval", "mean(x, axis=0)", "x=x.zarr"], check, "auto")
    peers = [
        script("tensorstore", stores.mean_with_tensorstore, ["x.zarr"], needs=["tensorstore"]),
        script("zarrs", stores.mean_with_zarrs, ["x.zarr"], needs=["zarrs"]),
    ]
    print_race("mean over zstd chunks", ours, rig.theirs(peers, check))


def round_trip(rig: Rig) -> None:
    write_temperatures(rig, SHARDS)
    want = rig.load("x.zarr") * 2

    def check(got: Array) -> bool:
        return bool(np.array_equal(got, want))

    job = ["multiply", "x.zarr", 2, "--zarr-shards", "x".join(map(str, SHARDS))]
    ours = rig.ours(job, check, "auto", "out.zarr")
    peers = [
        script(name, run, ["x.zarr"], "out.zarr", [name])
        for name, run in (
            ("tensorstore", stores.double_with_tensorstore),
            ("zarrs", stores.double_with_zarrs),
        )
    ]
    print_race("x * 2, from shards to shards", ours, rig.theirs(peers, check))


def both(rig: Rig) -> None:
    mean(rig)
    rig.clear()
    round_trip(rig)
