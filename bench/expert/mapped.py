"""Libraries that use all cores by themselves, from mapped files straight into a mapped output."""

from typing import Any

import numpy as np

from bench.expert.blocks import Output
from bench.jobs import JOBS, NUMEXPR

DASK_BLOCK_BYTES = 16 << 20


def allocated(name: str, shape: tuple[int, ...], dtype: Any) -> Any:
    out = Output(name, shape, dtype)
    out.allocate_all()
    return out.array


def with_numexpr(output: str, job: str, *names: str) -> None:
    import numexpr

    a, b = (np.load(name, mmap_mode="r") for name in names)
    numexpr.evaluate(NUMEXPR[job], {"a": a, "b": b}, out=allocated(output, a.shape, a.dtype))


def with_dask(output: str, job: str, *names: str) -> None:
    import dask.array as da

    # from_array would copy and hash the whole file first.
    def lazy(name: str) -> Any:
        array = np.load(name, mmap_mode="r")

        def block(block_info: Any) -> Any:
            return array[tuple(slice(*span) for span in block_info[None]["array-location"])]

        rows = max(1, DASK_BLOCK_BYTES // array[:1].nbytes)
        chunks = da.core.normalize_chunks((rows, *array.shape[1:]), array.shape)
        meta = np.empty((0,) * array.ndim, array.dtype)
        return da.map_blocks(block, chunks=chunks, meta=meta, name=name)

    result = JOBS[job](da, *map(lazy, names))
    if result.nbytes > DASK_BLOCK_BYTES:
        da.store(result, allocated(output, result.shape, result.dtype), lock=False)
    else:
        np.save(output, result.compute())


def with_blas(output: str, job: str, *names: str) -> None:
    a, b = (np.load(name, mmap_mode="r") for name in names)
    np.matmul(a, b, out=allocated(output, (len(a), b.shape[1]), a.dtype))
