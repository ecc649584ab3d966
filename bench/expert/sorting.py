"""Sorts and running sums on all cores, straight into a mapped output. Sums are kept in float64."""

from collections.abc import Sequence

import numpy as np

from bench.expert.blocks import SPAN_BYTES, Input, Output
from bench.expert.workers import CORES, cut, deal, on_threads

BLOCK_BYTES = 256 << 10


def rows(output: str, job: str, name: str) -> None:
    x = Input(name)
    out = Output(output, x.shape, np.int64 if job == "argsort" else x.dtype)
    step = x.rows_in(BLOCK_BYTES)

    def work(spans: Sequence[range]) -> None:
        buffer = x.buffer(step)
        for span in spans:
            with out.filling(span):
                for block in cut(span, step):
                    out[block][...] = getattr(np, job)(x.read(block, buffer))

    list(on_threads(work, deal(cut(x.rows, x.rows_in(SPAN_BYTES)))))


def one_line(output: str, job: str, name: str) -> None:
    """Partitions halve the line until each core has a part to sort."""
    x = np.load(name, mmap_mode="r")
    out = Output(output, x.shape, x.dtype)
    out.allocate_all()
    list(
        on_threads(
            lambda span: np.copyto(out[span], x[span.start : span.stop]),
            cut(range(len(x)), SPAN_BYTES // x.itemsize),
        )
    )
    parts = [out.array]
    while len(parts) < CORES:
        list(on_threads(lambda part: part.partition(len(part) // 2), parts))
        parts = [half for part in parts for half in np.split(part, [len(part) // 2])]
    list(on_threads(lambda part: getattr(part, job)(), parts))


def frames(output: str, _job: str, name: str) -> None:
    x = np.load(name, mmap_mode="r")
    out = Output(output, x.shape, x.dtype)
    out.allocate_all()

    def work(span: range) -> None:
        total = np.zeros(len(span))
        for frame in range(len(x)):
            total += x[frame, span.start : span.stop]
            out.array[frame, span.start : span.stop] = total

    list(on_threads(work, cut(range(x.shape[1]), BLOCK_BYTES // x.itemsize)))


def signal(output: str, job: str, name: str) -> None:
    """A first pass gives each block the sum that it starts from."""
    x = np.load(name, mmap_mode="r")
    out = Output(output, x.shape, x.dtype)
    out.allocate_all()
    spans = cut(range(len(x)), 4 * BLOCK_BYTES // x.itemsize)
    starts = np.cumsum(
        [0, *on_threads(lambda span: x[span.start : span.stop].sum(dtype="f8"), spans)]
    )

    def work(number: int) -> None:
        block = x[spans[number].start : spans[number].stop].astype("f8")
        block[0] += starts[number]
        out[spans[number]][...] = getattr(np, job)(block, out=block)

    list(on_threads(work, range(len(spans))))
