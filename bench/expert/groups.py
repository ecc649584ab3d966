"""Reductions by groups and with weights, each worker taking its own frames or rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bench.expert.workers import WORKERS, cut, deal

BLOCK_BYTES = 1 << 20


def radial_mean(output: str, workers: str, frames: str, rings: str) -> None:
    """bincount makes its weights float64, which for a block stay in the cache."""
    ring = np.load(rings).ravel().astype(np.intp, copy=False)
    x = np.load(frames, mmap_mode="r").reshape(-1, ring.size)
    counts = np.bincount(ring)
    blocks = [slice(span.start, span.stop) for span in cut(range(ring.size), BLOCK_BYTES // 16)]

    def work(frame: int) -> Any:
        return sum(np.bincount(ring[block], x[frame, block], len(counts)) for block in blocks)

    np.save(output, np.array(list(WORKERS[workers](work, range(len(x))))) / counts)


def k_means_step(output: str, workers: str, rows: str, centres: str) -> None:
    """A sparse matrix of the labels adds a block's rows up, while they are in the cache."""
    from scipy.sparse import csc_array

    x, c = np.load(rows, mmap_mode="r"), np.load(centres)
    halves = (c * c).sum(axis=1) / 2

    def work(spans: Sequence[range]) -> tuple[Any, Any]:
        sums, counts = np.zeros(c.shape), np.zeros(len(c))
        for span in spans:
            block = x[span.start : span.stop]
            scores = block @ c.T
            labels = np.subtract(halves, scores, out=scores).argmin(axis=1)
            members = (np.ones(len(block), x.dtype), labels, np.arange(len(block) + 1))
            sums += csc_array(members, shape=(len(c), len(block))) @ block
            counts += np.bincount(labels, minlength=len(c))
        return sums, counts

    spans = cut(range(len(x)), BLOCK_BYTES // x[0].nbytes)
    sums, counts = zip(*WORKERS[workers](work, deal(spans)), strict=True)
    np.save(output, np.sum(sums, axis=0) / np.sum(counts, axis=0)[:, None])


def area_mean(output: str, workers: str, fields: str, latitudes: str) -> None:
    """The weights are applied to the sums of rows, from which the NaNs are left out."""
    x = np.load(fields, mmap_mode="r")
    weights = np.cos(np.deg2rad(np.load(latitudes)))

    def work(step: int) -> Any:
        missing = np.isnan(x[step])
        sums = np.where(missing, 0, x[step]).sum(axis=1)
        return sums @ weights / ((x.shape[2] - missing.sum(axis=1, dtype="i4")) @ weights)

    np.save(output, list(WORKERS[workers](work, range(len(x)))))
