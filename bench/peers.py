"""The scripts that users would write instead, each run as a process of its own.

usage: python peers.py LIBRARY load|map JOB OUTPUT INPUT...
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np


def scale_sqrt(xp: Any, x: Any) -> Any:
    y = x * 2.5
    y += 25
    return xp.sqrt(y, out=y)


JOBS: dict[str, Callable[..., Any]] = {
    "multiply": lambda xp, a, b: a * b,
    "times-10": lambda xp, a: a * 10,
    "times-2.5": lambda xp, a: a * 2.5,
    "scale-sqrt": scale_sqrt,
    "dot": lambda xp, a, b: xp.dot(a, b),
    "gemm": lambda xp, a, b: a @ b,
    "gram": lambda xp, x: x.T @ x,
}


def main(library: str, reading: str, job: str, output: str, *inputs: str) -> None:
    arrays = [np.load(name, mmap_mode="c" if reading == "map" else None) for name in inputs]
    if library == "CuPy":
        import cupy

        result = JOBS[job](cupy, *map(cupy.asarray, arrays)).get()
    elif library == "PyTorch":
        import torch

        result = JOBS[job](torch, *(torch.from_numpy(a).cuda() for a in arrays)).cpu().numpy()
    else:
        result = JOBS[job](np, *arrays)
    np.save(output, result)


if __name__ == "__main__":
    main(*sys.argv[1:])
