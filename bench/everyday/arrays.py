"""Load or map the .npy files, make one call, and save the result."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bench.jobs import JOBS, NUMEXPR


def read(reading: str, names: Sequence[str]) -> list[Any]:
    return [np.load(name, mmap_mode="c" if reading == "mapped" else None) for name in names]


def with_numpy(output: str, reading: str, job: str, *names: str) -> None:
    np.save(output, JOBS[job](np, *read(reading, names)))


def with_numexpr(output: str, reading: str, job: str, *names: str) -> None:
    import numexpr

    operands = dict(zip("ab", read(reading, names), strict=True))
    np.save(output, numexpr.evaluate(NUMEXPR[job], operands))


def with_scipy(output: str, reading: str, job: str, *names: str) -> None:
    import scipy.fft

    np.save(output, getattr(scipy.fft, job)(*read(reading, names), workers=-1))


def with_cupy(output: str, reading: str, job: str, *names: str) -> None:
    import cupy

    np.save(output, JOBS[job](cupy, *map(cupy.asarray, read(reading, names))).get())


def with_pytorch(output: str, reading: str, job: str, *names: str) -> None:
    import torch

    operands = (torch.from_numpy(array).cuda() for array in read(reading, names))
    np.save(output, JOBS[job](torch, *operands).cpu().numpy())
