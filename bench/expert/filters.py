"""Filters a frame or a stretch at a time: by OpenCV or SciPy on all cores, or by CuPy."""

import os
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from bench.expert import pinned
from bench.expert.blocks import SPAN_BYTES, Input, Output
from bench.expert.workers import CORES, WORKERS, cut, deal

SIGMA, RADIUS = 2, 8
GPU = "pinned CuPy"
STRETCH = 1 << 18


def by_ndimage(ndimage: Any, job: str, frame: Any, out: Any = None) -> Any:
    """The job is "gaussian", or the size of a median. OpenCV's median has only that mode."""
    if job == "gaussian":
        return ndimage.gaussian_filter(frame, SIGMA, output=out)
    return ndimage.median_filter(frame, int(job), output=out, mode="nearest")


def frame_filter(library: str, job: str) -> Callable[[Any, Any], Any]:
    module = import_module(library)
    if library != "cv2":
        return lambda frame, out: by_ndimage(module, job, frame, out)
    module.setNumThreads(0)
    if job == "gaussian":
        size, border = (2 * RADIUS + 1,) * 2, module.BORDER_REFLECT
        return lambda frame, out: module.GaussianBlur(frame, size, SIGMA, out, borderType=border)
    return lambda frame, out: module.medianBlur(frame, int(job), out)


def fill(workers: str, out: Output, step: int, start: Callable[[], Callable[[range], Any]]) -> None:
    """Each worker starts its own function, and gives it `step` rows at a time."""
    rows = range(len(out.array))
    per_span = min(SPAN_BYTES // out.array.strides[0], len(rows) // CORES) // step

    def work(spans: Sequence[range]) -> None:
        function = start()
        for span in spans:
            with out.filling(span):
                for block in cut(span, step):
                    function(block)

    list(WORKERS[workers](work, deal(cut(rows, max(per_span, 1) * step))))


def frames(output: str, workers: str, library: str, job: str, name: str) -> None:
    x, function = Input(name), frame_filter(library, job)
    out = Output(output, x.shape, x.dtype)

    def start() -> Callable[[range], Any]:
        buffer = x.buffer(1)
        return lambda rows: function(x.read(rows, buffer)[0], out[rows][0])

    fill(workers, out, 1, start)
    os._exit(0)


def with_halo(rows: range, radius: int, whole: range) -> range:
    return range(max(rows.start - radius, whole.start), min(rows.stop + radius, whole.stop))


def frames_with_cupy(output: str, job: str, name: str) -> None:
    """In bands, since a frame is larger than a pinned buffer."""
    x = Input(name)
    out = pinned.allocating(output, x.shape, x.dtype)
    count, height, width = x.shape
    x.shape, x.row_bytes = (count * height, width), x.row_bytes // height
    lines = out.array.reshape(x.shape)
    lanes = pinned.Lanes()
    ndimage = import_module("cupyx.scipy.ndimage")

    def work(band: range, frame: range) -> None:
        held = with_halo(band, RADIUS, frame)
        result = by_ndimage(ndimage, job, lanes.up(x, held))
        lanes.down(result[band.start - held.start :][: len(band)], lines[band.start : band.stop])

    step = x.rows_in(pinned.BLOCK_BYTES) * 2 // 3
    bands = [(band, frame) for frame in cut(range(len(lines)), height) for band in cut(frame, step)]
    pinned.results([lanes.pool.submit(work, *band) for band in bands])
    os._exit(0)


def convolve_stretch(xp: Any, method: Any, held: Any, taps: Any, rows: range, whole: range) -> Any:
    radius = len(taps) // 2
    missing = max(radius - rows.start, 0), max(rows.stop + radius - whole.stop, 0)
    return method(xp.pad(held, missing, "symmetric") if any(missing) else held, taps, "valid")


def fir(output: str, workers: str, function: str, name: str, weights: str) -> None:
    x, taps = Input(name), np.load(weights)
    out = Output(output, x.shape, x.dtype)
    module, _, attribute = function.rpartition(".")
    method = getattr(import_module(module), attribute)

    def start() -> Callable[[range], Any]:
        buffer = x.buffer(STRETCH + len(taps))

        def work(rows: range) -> None:
            held = x.read(with_halo(rows, len(taps) // 2, x.rows), buffer)
            out[rows][:] = convolve_stretch(np, method, held, taps, rows, x.rows)

        return work

    fill(workers, out, STRETCH, start)
    os._exit(0)


def fir_with_cupy(output: str, function: str, name: str, weights: str) -> None:
    x = Input(name)
    out = pinned.allocating(output, x.shape, x.dtype)
    lanes = pinned.Lanes()
    method = getattr(import_module("cupyx.scipy.signal"), function)
    taps = lanes.cupy.asarray(np.load(weights))
    lanes.cupy.cuda.Stream.null.synchronize()

    def work(rows: range) -> None:
        held = lanes.up(x, with_halo(rows, len(taps) // 2, x.rows))
        lanes.down(convolve_stretch(lanes.cupy, method, held, taps, rows, x.rows), out[rows])

    list(lanes.pool.map(work, cut(x.rows, x.rows_in(pinned.BLOCK_BYTES) - 2 * len(taps))))
    os._exit(0)
