"""The signal jobs, a block at a time: by scipy.fft on all cores, or by CuPy from pinned buffers."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bench.expert import pinned
from bench.expert.blocks import Input
from bench.expert.workers import WORKERS, cut, deal
from bench.signal_jobs import HOP, SEGMENT, count_segments, peaks, summed_power

GPU = "pinned CuPy"
SEGMENTS_AT_ONCE = {"threads": 32, "processes": 8, GPU: 256}
FRAME_BYTES_AT_ONCE = {"threads": 1 << 20, "processes": 1 << 20, GPU: pinned.BLOCK_BYTES}

# Given the array library and its fft, makes the function that takes a block.
Recipe = Callable[[Any, Any], Callable[[Any], Any]]


def on_cores(workers: str, x: Input, blocks: Sequence[range], recipe: Recipe, join: Any) -> Any:
    import scipy.fft

    function = recipe(np, scipy.fft)

    def work(share: Sequence[range]) -> Any:
        buffer = x.buffer(len(blocks[0]))
        return join(function(x.read(rows, buffer)) for rows in share)

    spans = cut(range(len(blocks)), -(-len(blocks) // len(deal(blocks))))
    return join(WORKERS[workers](work, [blocks[span.start : span.stop] for span in spans]))


def on_gpu(x: Input, blocks: Sequence[range], recipe: Recipe, join: Any) -> Any:
    lanes = pinned.Lanes()
    function = recipe(lanes.cupy, lanes.cupy.fft)
    lanes.cupy.cuda.Stream.null.synchronize()
    return join(lanes.pool.map(lambda rows: function(lanes.up(x, rows)).get(), blocks))


def run(workers: str, x: Input, blocks: Sequence[range], recipe: Recipe, join: Any) -> Any:
    if workers == GPU:
        return on_gpu(x, blocks, recipe, join)
    return on_cores(workers, x, blocks, recipe, join)


def welch(output: str, workers: str, name: str) -> None:
    def recipe(xp: Any, fft: Any) -> Callable[[Any], Any]:
        # CuPy's own window is only as exact as float32.
        window = xp.asarray(np.hanning(SEGMENT))
        return lambda block: summed_power(xp, fft, block, window)

    x = Input(name)
    segments = range(count_segments(len(x.rows)))
    step = min(SEGMENTS_AT_ONCE[workers], x.rows_in(pinned.BLOCK_BYTES) // HOP - 1)
    blocks = [range(part.start * HOP, part[-1] * HOP + SEGMENT) for part in cut(segments, step)]
    total = run(workers, x, blocks, recipe, sum)
    np.save(output, total / len(segments) / np.sum(np.hanning(SEGMENT) ** 2))
    os._exit(0)


def correlate(output: str, workers: str, frames: str, reference: str) -> None:
    def recipe(xp: Any, fft: Any) -> Callable[[Any], Any]:
        kernel = fft.rfft2(xp.asarray(np.load(reference))).conj()
        return lambda block: peaks(fft, block, kernel)

    x = Input(frames)
    blocks = cut(x.rows, x.rows_in(FRAME_BYTES_AT_ONCE[workers]))
    np.save(output, run(workers, x, blocks, recipe, lambda parts: np.concatenate(list(parts))))
    os._exit(0)
