"""Sorts and running sums, of many lines and of one. sweep.py has other types and shapes."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bench.array_peers import array_peers
from bench.expert import sorting
from bench.jobs import JOBS
from bench.peers import script
from bench.rig import Array, Rig

# Each race's shape, with N for the extent that gives it its size; its formula; and its expert.
RACES: dict[str, list[tuple[str, str, Callable[..., None]]]] = {
    "sort": [("Nx4096", "sort(x)", sorting.rows), ("N", "sort(x)", sorting.one_line)],
    "argsort": [("Nx4096", "argsort(x)", sorting.rows)],
    "cumsum": [("Nx1048576", "cumsum(x, 0)", sorting.frames), ("N", "cumsum(x)", sorting.signal)],
}


def agrees(job: str, x: Array, want: Array, got: Array) -> bool:
    """NumPy's argsort may put equal values in any order."""
    if job == "argsort":
        return bool(np.array_equal(np.take_along_axis(x, got, -1), np.take_along_axis(x, want, -1)))
    return bool(
        np.allclose(got, want, 1e-6, 1e-6) if job == "cumsum" else np.array_equal(got, want)
    )


def lines(rig: Rig) -> None:
    elements = (2**28 if rig.gpu else 2**26) // rig.shrink
    for job, races in RACES.items():
        for pattern, formula, expert in races:
            row = int(pattern.partition("x")[2] or 1)
            shape = pattern.replace("N", str(max(elements // row, 1)))
            name = rig.generate("x.npy", "normal", shape, "float32")
            x = rig.load(name)
            check = partial(agrees, job, x, JOBS[job](np, x))
            peers = array_peers(rig, ["NumPy", "CuPy"], job, [name])
            peers.append(script("threads", expert, [job, name]))
            ours = ["eval", formula, f"x={name}"]
            title = f"{formula} of {shape} float32"
            rig.race(title, ours, check, peers)
