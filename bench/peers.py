"""The scripts that users would write instead, each run as a process of its own.

usage: python peers.py LIBRARY load|map JOB OUTPUT INPUT...
"""

import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np


def scale_sqrt(xp: Any, x: Any) -> Any:
    y = x * 2.5
    y += 25
    return xp.sqrt(y, out=y)


def stats(xp: Any, x: Any) -> Any:
    """With the plain functions, which are faster than those that leave NaNs out."""
    total = x.sum()
    return xp.stack([xp.isnan(x).sum(), x.min(), x.max(), total, total / x.size, x.std()])


JOBS: dict[str, Callable[..., Any]] = {
    "multiply": lambda xp, a, b: a * b,
    "times-10": lambda xp, a: a * 10,
    "times-2.5": lambda xp, a: a * 2.5,
    "scale-sqrt": scale_sqrt,
    "dot": lambda xp, a, b: xp.dot(a, b),
    "gemm": lambda xp, a, b: a @ b,
    "gram": lambda xp, x: x.T @ x,
    "formula": lambda xp, a, b: xp.sqrt(a * a + b * b) * xp.exp(-a) + xp.sin(b),
    "mean": lambda xp, x: x.mean(axis=0),
    "stats": stats,
    "fft": lambda xp, x: xp.fft.fft(x),
    "rfft": lambda xp, x: xp.fft.rfft(x),
}

NUMEXPR = {
    "multiply": "a * b",
    "dot": "sum(a * b)",
    "formula": "sqrt(a*a + b*b) * exp(-a) + sin(b)",
    "mean": "sum(a, axis=0)",
}


def open_output(name: str, like: Any) -> Any:
    return np.lib.format.open_memmap(name, "w+", like.dtype, like.shape)


def run_numexpr(job: str, output: str, arrays: list[Any], mapped: bool) -> None:
    import numexpr

    operands = dict(zip("ab", arrays, strict=False))
    if mapped and "sum" not in NUMEXPR[job]:
        numexpr.evaluate(NUMEXPR[job], operands, out=open_output(output, arrays[0]))
    else:
        result = numexpr.evaluate(NUMEXPR[job], operands)
        np.save(output, result / len(arrays[0]) if job == "mean" else result)


def run_dask(job: str, output: str, arrays: list[Any]) -> None:
    import dask.array as da

    # from_array would copy and hash the whole file first.
    def lazy(array: Any) -> Any:
        def block(block_info: Any) -> Any:
            return array[tuple(slice(*span) for span in block_info[None]["array-location"])]

        rows = max(1, (16 << 20) // array[:1].nbytes)
        chunks = da.core.normalize_chunks((rows, *array.shape[1:]), array.shape)
        meta = np.empty((0,) * array.ndim, array.dtype)
        return da.map_blocks(block, chunks=chunks, meta=meta, name=f"file-{id(array)}")

    result = JOBS[job](da, *map(lazy, arrays))
    if result.nbytes > 1 << 24:
        da.store(result, open_output(output, result), lock=False)
    else:
        np.save(output, result.compute())


def run_scipy(job: str, output: str, x: Any, in_blocks: bool) -> None:
    """On all cores: one call, or threads that each write their rows into a mapped file."""
    from concurrent.futures import ThreadPoolExecutor

    import scipy.fft

    transform = getattr(scipy.fft, job)
    if not in_blocks:
        return np.save(output, transform(x, workers=-1))
    first = transform(x[0])
    out = np.lib.format.open_memmap(output, "w+", first.dtype, (len(x), len(first)))
    step = max(1, (4 << 20) // first.nbytes)

    def on_block(start: int) -> None:
        out[start : start + step] = transform(x[start : start + step])

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(on_block, range(0, len(x), step)))


def main(library: str, reading: str, job: str, output: str, *inputs: str) -> None:
    arrays = [np.load(name, mmap_mode="c" if reading == "map" else None) for name in inputs]
    if library == "numexpr":
        return run_numexpr(job, output, arrays, reading == "map")
    if library.startswith("SciPy"):
        return run_scipy(job, output, arrays[0], library != "SciPy")
    if library == "Dask":
        return run_dask(job, output, arrays)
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
