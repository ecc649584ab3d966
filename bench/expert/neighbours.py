"""The rows of a database with the greatest inner products, a block of scores at a time."""

import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bench.expert.blocks import Input
from bench.expert.pinned import Lanes, results
from bench.expert.workers import CORES, cut, on_threads
from bench.jobs import NEIGHBOURS as K

# Queries by rows of the database.
HOST_BLOCK = (512, 4096)
GPU_BLOCK = (4096, 131072)
SEED_ROWS = 256


def by_partition(xp: Any, q: Any, x: Any, step: int) -> Any:
    scores, ids = [], []
    for rows in cut(range(len(x)), step):
        block = q @ x[rows.start : rows.stop].T
        best = xp.argpartition(block, -min(K, len(rows)), axis=1)[:, -K:]
        scores.append(xp.take_along_axis(block, best, 1))
        ids.append(best + rows.start)
    order = xp.argsort(-xp.hstack(scores), axis=1)[:, :K]
    return xp.take_along_axis(xp.hstack(ids), order, 1)


def growing_blocks(count: int, step: int) -> Iterator[slice]:
    """None is longer than all before it, so about K scores of each query beat its threshold."""
    start = SEED_ROWS
    while start < count:
        stop = start + min(start, step)
        yield slice(start, stop)
        start = stop


def by_threshold(xp: Any, q: Any, x: Any, step: int) -> Any:
    """Only the scores that beat a query's K-th best so far are sorted."""
    seed = q @ x[:SEED_ROWS].T
    ids = xp.argsort(-seed, axis=1)[:, :K]
    scores = xp.take_along_axis(seed, ids, 1)
    queries = xp.arange(len(q))
    for rows in growing_blocks(len(x), step):
        block = q @ x[rows].T
        hits = xp.flatnonzero(block > scores[:, -1:])
        query = xp.concatenate([xp.repeat(queries, K), hits // block.shape[1]])
        scores = xp.concatenate([scores.ravel(), block.ravel()[hits]])
        ids = xp.concatenate([ids.ravel(), hits % block.shape[1] + rows.start])
        order = xp.lexsort(xp.stack([-scores.astype("f8"), query.astype("f8")]))
        best = order[xp.searchsorted(query[order], queries)[:, None] + xp.arange(K)]
        scores, ids = scores[best], ids[best]
    return ids


METHODS: dict[str, Callable[..., Any]] = {"argpartition": by_partition, "thresholds": by_threshold}


def with_numpy(output: str, method: str, *names: str) -> None:
    q, x = (np.asarray(np.load(name, mmap_mode="r")) for name in names)

    def search(rows: range) -> Any:
        return METHODS[method](np, q[rows.start : rows.stop], x, HOST_BLOCK[1])

    blocks = cut(range(len(q)), min(HOST_BLOCK[0], -(-len(q) // CORES)))
    np.save(output, np.vstack(list(on_threads(search, blocks))))


def with_faiss(output: str, way: str, *names: str) -> None:
    """`way` is "index" for a flat index, or "knn" for its search without its copy of the data."""
    import faiss

    q, x = (np.load(name, mmap_mode="r") for name in names)
    if way == "knn":
        np.save(output, faiss.knn(q, x, K, faiss.METRIC_INNER_PRODUCT)[1])
    else:
        index = faiss.IndexFlatIP(x.shape[1])
        index.add(x)
        np.save(output, index.search(q, K)[1])


def by_pytorch(q: Any, x: Any) -> Any:
    import torch

    q, x = torch.from_dlpack(q), torch.from_dlpack(x)
    scores, ids = [], []
    for rows in cut(range(len(x)), GPU_BLOCK[1]):
        best = torch.topk(q @ x[rows.start : rows.stop].T, min(K, len(rows)), sorted=False)
        scores.append(best.values)
        ids.append(best.indices + rows.start)
    return torch.hstack(ids).gather(1, torch.hstack(scores).topk(K).indices).cpu().numpy()


def on_the_gpu(output: str, library: str, *names: str) -> None:
    """The data goes up from pinned buffers while the library starts."""
    lanes = Lanes()
    cupy = lanes.cupy
    inputs = [Input(name) for name in names]
    q, x = (cupy.empty(each.shape, each.dtype) for each in inputs)
    uploads = [lanes.upload(each, each.rows, to) for each, to in zip(inputs, (q, x), strict=True)]

    def by_cupy(q: Any, x: Any) -> Any:
        return by_threshold(cupy, q, x, GPU_BLOCK[1]).get()

    search = by_pytorch if library == "torch" else by_cupy
    __import__(library)
    results(uploads[0] + uploads[1])
    blocks = cut(range(len(q)), GPU_BLOCK[0])
    np.save(output, np.vstack([search(q[rows.start : rows.stop], x) for rows in blocks]))
    # Python would free every buffer and handle in turn.
    os._exit(0)
