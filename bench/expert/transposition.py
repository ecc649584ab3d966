"""Exchanges the first two axes of a stack, each worker filling its own spans of the output."""

import os
from collections.abc import Callable, Sequence

import numpy as np

from bench.expert.blocks import SPAN_BYTES, Input, Output
from bench.expert.workers import WORKERS, cut, deal


def fill(output: str, workers: str, x: Input, copy: Callable[[range, Output], None]) -> None:
    out = Output(output, (x.shape[1], x.shape[0], *x.shape[2:]), x.dtype)

    def work(spans: Sequence[range]) -> None:
        for span in spans:
            with out.filling(span):
                copy(span, out)

    step = max(1, SPAN_BYTES // out.array.strides[0])
    list(WORKERS[workers](work, deal(cut(range(x.shape[1]), step))))


def by_reading(output: str, workers: str, name: str) -> None:
    """One call scatters a frame's rows straight into their places."""
    x = Input(name)
    line_bytes = x.row_bytes // x.shape[1]

    def copy(span: range, out: Output) -> None:
        for frame in x.rows:
            start = x.offset + frame * x.row_bytes + span.start * line_bytes
            os.preadv(x.file, list(out[span][:, frame]), start)

    fill(output, workers, x, copy)


def by_mapping(output: str, workers: str, name: str) -> None:
    turned = np.load(name, mmap_mode="r").swapaxes(0, 1)
    fill(
        output,
        workers,
        Input(name),
        lambda span, out: np.copyto(out[span], turned[span.start : span.stop]),
    )
