"""Tables in text, as instruments, NumPy and counters write them."""

import numpy as np

from bench.everyday.text import with_loadtxt
from bench.peers import script
from bench.rig import Array, Rig, print_race

VALUES = 20_000_000


def race(rig: Rig, title: str, name: str, want: Array) -> None:
    size = (rig.folder / name).stat().st_size / 1e6
    for job, formula, result in (
        ("convert", "x", want),
        ("mean", "mean(x, axis=0)", want.mean(axis=0)),
    ):

        def check(got: Array, job: str = job, result: Array = result) -> bool:
            return bool((np.allclose if job == "mean" else np.array_equal)(got, result))

        ours = rig.ours(["eval", formula, f"x={name}:as={want.dtype}"], check, "auto")
        peer = script("numpy.loadtxt", with_loadtxt, [job, name, str(want.dtype)])
        print_race(f"{job} {title}, {size:.0f} MB", ours, rig.theirs([peer], check))
    rig.clear()


def tables(rig: Rig) -> None:
    rng = np.random.default_rng(0)
    count = VALUES // rig.shrink
    readings = np.round(rng.normal(0, 100, (count // 10, 10)), 4)
    np.savetxt(rig.folder / "x.csv", readings, "%.4f", ",")
    race(rig, "10 columns with 4 decimals", "x.csv", readings)
    vectors = rng.normal(size=(count // 200, 100))
    np.savetxt(rig.folder / "x.txt", vectors)
    race(rig, "100 columns with 19 digits", "x.txt", vectors)
    counts = rng.integers(100_000, size=count)
    (rig.folder / "n.txt").write_text("\n".join(map(str, counts.tolist())))
    race(rig, "one column of integers", "n.txt", counts)
