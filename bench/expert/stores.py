"""Zarr stores through tensorstore, and through zarr-python with zarrs, a slab at a time."""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

CORES = len(os.sched_getaffinity(0))


def tensorstore_array(path: str, **options: Any) -> Any:
    import tensorstore

    # gpuproc does not flush a new output either.
    context = {"data_copy_concurrency": {"limit": CORES}, "file_io_sync": False}
    spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": path}, "context": context}
    return tensorstore.open(spec, **options).result()


def zarr_with_zarrs() -> Any:
    import zarr

    zarr.config.set({"codec_pipeline.path": "zarrs.ZarrsCodecPipeline"})
    return zarr


def slabs(length: int, depth: int) -> list[slice]:
    return [slice(start, min(start + depth, length)) for start in range(0, length, depth)]


def save_mean(output: str, read: Callable[[slice], NDArray[Any]], length: int, depth: int) -> None:
    with ThreadPoolExecutor(CORES) as pool:
        sums = pool.map(lambda slab: read(slab).sum(axis=0, dtype="f8"), slabs(length, depth))
        np.save(output, (sum(sums, np.float64(0)) / length).astype("f4"))


def mean_with_tensorstore(output: str, name: str) -> None:
    x = tensorstore_array(name)
    depth = x.chunk_layout.read_chunk.shape[0]
    save_mean(output, lambda slab: x[slab].read().result(), x.shape[0], depth)


def mean_with_zarrs(output: str, name: str) -> None:
    x = zarr_with_zarrs().open_array(name, mode="r")
    save_mean(output, lambda slab: x[slab], x.shape[0], x.chunks[0])


def double_with_tensorstore(output: str, name: str) -> None:
    x = tensorstore_array(name)
    y = tensorstore_array(output, create=True, schema=x.schema)
    writes: deque[Any] = deque()
    for slab in slabs(x.shape[0], x.chunk_layout.write_chunk.shape[0]):
        block = x[slab].read().result()
        block *= 2
        writes.append(y[slab].write(block, can_reference_source_data_indefinitely=True))
        if len(writes) > CORES:
            writes.popleft().result()
    for write in writes:
        write.result()


def double_with_zarrs(output: str, name: str) -> None:
    zarr = zarr_with_zarrs()
    x = zarr.open_array(name, mode="r")
    layout = {"chunks": x.chunks, "shards": x.shards, "compressors": x.compressors}
    y = zarr.create_array(output, shape=x.shape, dtype=x.dtype, **layout)

    def double(slab: slice) -> None:
        block = x[slab]
        block *= 2
        y[slab] = block

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(double, slabs(x.shape[0], x.shards[0])))
