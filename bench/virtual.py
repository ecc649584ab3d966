"""Virtual datasets, against a pattern of their sources' files."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bench.files import equal_to, has_modules
from bench.rig import Array, Rig

SOURCES = 4
TARGET = 1.3
GAP = 38

# Where a source goes in the virtual dataset, its number, and what is taken of it.
Mapping = tuple[Any, int, Any]


def store_sources(rig: Rig, shape: tuple[int, int, int], compressed: bool) -> Array:
    """Returns the sum of all their counts."""
    import h5py
    import hdf5plugin

    rng = np.random.default_rng(0)
    storage = {"chunks": (1, *shape[1:]), **hdf5plugin.Bitshuffle()} if compressed else {}
    total = 0
    for number in range(SOURCES):
        frames = rng.integers(16, size=shape, dtype=np.uint16)
        total += int(frames.sum())
        with h5py.File(rig.folder / f"source{number}.h5", "w") as file:
            file.create_dataset("x", data=frames, **storage)
    return np.array(total)


def store_virtual(
    rig: Rig, shape: Sequence[int], mappings: Sequence[Mapping], libver: str | None
) -> None:
    import h5py

    with h5py.File(rig.folder / "source0.h5") as file:
        each = file["x"].shape
    layout = h5py.VirtualLayout(tuple(shape), "u2")
    for place, number, taken in mappings:
        layout[place] = h5py.VirtualSource(f"source{number}.h5", "x", each)[taken]
    with h5py.File(rig.folder / "virtual.h5", "w", libver=libver) as file:
        file.create_virtual_dataset("x", layout)


def race_layouts(rig: Rig, each: tuple[int, int, int], compressed: bool) -> None:
    frames, rows, columns = each
    check = equal_to(store_sources(rig, each, compressed))
    sources = rig.ours(["eval", "sum(x)", "x=source*.h5:/x"], check, "auto").seconds
    kind = "bitshuffled" if compressed else "plain"
    print(f"sum of {SOURCES} x {frames} {kind} frames of {rows}x{columns}: {sources:.3f} s")
    stack = (SOURCES * frames, rows, columns)
    numbers = range(SOURCES)
    blocks = [(np.s_[i * frames : (i + 1) * frames], i, ...) for i in numbers]
    interleaved = [(np.s_[i::SOURCES], i, ...) for i in numbers]
    by_frame = [(i, i % SOURCES, i // SOURCES) for i in range(stack[0])]
    gap = GAP * rows // 512
    pitch = rows + gap
    modules = [(np.s_[:, i * pitch : i * pitch + rows], i, ...) for i in numbers]
    layouts: list[tuple[str, Sequence[int], Sequence[Mapping], str | None]] = [
        ("one after another", stack, blocks, None),
        ("side by side, with gaps", (frames, SOURCES * pitch - gap, columns), modules, None),
        ("interleaved", stack, interleaved, None),
        # This format states a stride, where h5py's default lists every block.
        ("interleaved, libver v110", stack, interleaved, "v110"),
        ("a mapping for each frame", stack, by_frame, None),
    ]
    for title, shape, mappings, libver in layouts:
        store_virtual(rig, shape, mappings, libver)
        run = rig.ours(["eval", "sum(x)", "x=virtual.h5:/x"], check, "auto")
        print(
            f"  {title}: {run.seconds:.3f} s, {run.seconds / sources:.2f}x its sources' time "
            f"(the target is {TARGET}); peak memory {run.report['peak_memory'] / 2**20:.0f} MiB"
        )
    rig.clear()


def against_sources(rig: Rig) -> None:
    if not has_modules("virtual datasets", ["h5py", "hdf5plugin"]):
        return
    for frames, rows, columns in ((256, 512, 1024), (5000, 128, 128)):
        for compressed in (True, False):
            race_layouts(rig, (max(frames // rig.shrink, 1), rows, columns), compressed)
