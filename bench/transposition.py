"""A stack of frames with its first two axes exchanged, as for sinograms."""

import numpy as np

from bench.everyday import arrays
from bench.expert import transposition
from bench.expert.workers import WORKERS, cut, on_threads
from bench.peers import script
from bench.rig import Array, Rig, print_race
from bench.streaming import scaled

EDGE = 2048


def sinograms(rig: Rig) -> None:
    frames = scaled(rig, 256)
    name = rig.generate("x.npy", "uniform", f"{frames}x{EDGE}x{EDGE}", "float32")
    want = rig.load(name).transpose(1, 0, 2)

    def check(got: Array) -> bool:
        def matches(rows: range) -> bool:
            return bool(np.array_equal(got[rows.start : rows.stop], want[rows.start : rows.stop]))

        return got.shape == want.shape and all(on_threads(matches, cut(range(EDGE), 16)))

    peers = [script("NumPy", arrays.with_numpy, ["mapped", "sinograms", name])]
    for workers in WORKERS:
        peers.append(script(workers, transposition.by_reading, [workers, name]))
        peers.append(script(f"mapped, on {workers}", transposition.by_mapping, [workers, name]))
    ours = rig.ours(["eval", "transpose(x, (1, 0, 2))", f"x={name}"], check, "auto")
    title = f"axes of {frames}x{EDGE}x{EDGE} float32 to (1, 0, 2)"
    print_race(title, ours, rig.theirs(peers, check))
