"""Principal components of a mapped file, centred a block at a time, so that no copy is made.

NumPy gives c.T @ c to SYRK, which spares importing SciPy.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from bench.expert.blocks import Output
from bench.expert.workers import CORES, cut, deal, on_threads
from bench.jobs import COMPONENTS, leading_vectors

SYRK_BYTES = 12 << 20
CACHED_BYTES = 384 << 10


def centred(x: Any, mean: Any, blocks: Sequence[range]) -> Iterator[tuple[range, Any]]:
    buffer = np.empty((len(blocks[0]), x.shape[1]), x.dtype)
    for rows in blocks:
        yield rows, np.subtract(x[rows.start : rows.stop], mean, out=buffer[: len(rows)])


def run(output: str, threads: str, job: str, name: str) -> None:
    """`threads` is "own", or "blas" for one that leaves the cores to OpenBLAS."""
    x = np.asarray(np.load(name, mmap_mode="r"))
    out = Output(output, (len(x), COMPONENTS), x.dtype)
    out.allocate_all()

    def add_up(work: Callable[[Sequence[range]], Any], block_bytes: int) -> Any:
        blocks = cut(range(len(x)), max(1, block_bytes // x.strides[0]))
        return sum(on_threads(work, deal(blocks, CORES if threads == "own" else 1)))

    def total(blocks: Sequence[range]) -> Any:
        ones = np.ones(len(blocks[0]), x.dtype)
        return sum((ones[: len(rows)] @ x[rows.start : rows.stop]).astype("f8") for rows in blocks)

    def scatter(blocks: Sequence[range]) -> Any:
        return sum(c.T @ c for _, c in centred(x, mean, blocks))

    def project(blocks: Sequence[range]) -> int:
        for rows, c in centred(x, mean, blocks):
            np.matmul(c, vectors, out=out[rows])
        return 0

    mean = (add_up(total, SYRK_BYTES) / len(x)).astype(x.dtype)
    vectors = np.ascontiguousarray(leading_vectors(np, add_up(scatter, SYRK_BYTES)))
    add_up(project, CACHED_BYTES if threads == "own" else SYRK_BYTES)
