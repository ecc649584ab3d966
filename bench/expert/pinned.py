"""CuPy, fed from pinned buffers by threads that each have a stream, so that copies overlap."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from bench.expert.blocks import Input, Output
from bench.expert.workers import cut
from bench.jobs import COMPONENTS, JOBS, NUMEXPR, leading_vectors

LANES = 12
BLOCK_BYTES = 8 << 20
PANEL_BYTES = 256 << 20
ALLOCATING_THREADS = 4


def allocating(name: str, shape: Sequence[int], dtype: Any) -> Output:
    """Its pages are taken while CuPy starts."""
    out = Output(name, shape, dtype)
    threading.Thread(target=out.allocate_all, args=[ALLOCATING_THREADS]).start()
    return out


class Lanes:
    def __init__(self) -> None:
        import cupy

        cupy.cuda.runtime.free(0)  # makes the context
        self.cupy = cupy
        self.own = threading.local()
        self.pool = ThreadPoolExecutor(LANES, initializer=self.open_lane)

    def open_lane(self) -> None:
        self.own.stream = self.cupy.cuda.Stream(non_blocking=True)
        self.own.stream.use()
        memory = self.cupy.cuda.alloc_pinned_memory(BLOCK_BYTES)
        self.own.buffer = np.frombuffer(memory, np.uint8, BLOCK_BYTES)

    def up(self, x: Input, rows: range, to: Any = None) -> Any:
        block = x.read(rows, self.own.buffer)
        to = self.cupy.empty(block.shape, block.dtype) if to is None else to
        to.data.copy_from_host_async(block.ctypes.data, block.nbytes, self.own.stream)
        self.own.stream.synchronize()
        return to

    def down(self, block: Any, to: Any) -> None:
        block.data.copy_to_host_async(self.own.buffer.ctypes.data, block.nbytes, self.own.stream)
        self.own.stream.synchronize()
        to[...] = np.ndarray(to.shape, to.dtype, self.own.buffer)

    def each(self, work: Callable[[range], Any], rows: range, row_bytes: int) -> list[Future[Any]]:
        return [self.pool.submit(work, block) for block in cut(rows, BLOCK_BYTES // row_bytes)]

    def upload(self, x: Input, rows: range, to: Any) -> list[Future[Any]]:
        def work(block: range) -> None:
            self.up(x, block, to[block.start - rows.start : block.stop - rows.start])

        return self.each(work, rows, x.row_bytes)

    def download(self, array: Any, rows: range, out: Output) -> list[Future[Any]]:
        def work(block: range) -> None:
            self.down(array[block.start : block.stop], out[block])

        return self.each(work, rows, array.strides[0])


def results(futures: Sequence[Future[Any]]) -> list[Any]:
    return [future.result() for future in futures]


def stream(output: str, job: str, inputs: Sequence[Input]) -> None:
    x = inputs[0]
    row = JOBS[job](np, *(np.zeros((1, *x.shape[1:]), x.dtype) for x in inputs))
    out = allocating(output, (len(x.rows), *row.shape[1:]), row.dtype)
    lanes = Lanes()
    cupy = lanes.cupy
    function = partial(JOBS[job], cupy)
    if job == "formula":
        function = cupy.ElementwiseKernel("T a, T b", "T y", f"y = {NUMEXPR[job]}", job)

    def work(rows: range) -> None:
        blocks = [lanes.up(x, rows) for x in inputs]
        lanes.down(function(*blocks), out[rows])

    results(lanes.each(work, x.rows, max(x.row_bytes, row.nbytes)))


def dot(output: str, a: Input, b: Input) -> None:
    lanes = Lanes()
    cupy = lanes.cupy
    whole = cupy.empty((2, *a.shape), a.dtype)
    results(lanes.upload(a, a.rows, whole[0]) + lanes.upload(b, b.rows, whole[1]))
    np.save(output, cupy.dot(whole[0], whole[1]).get())


def gemm(output: str, a: Input, b: Input) -> None:
    """Panels of A go up, and those of the product come down, while others are multiplied."""
    out = allocating(output, (len(a.rows), b.shape[1]), a.dtype)
    lanes = Lanes()
    cupy = lanes.cupy
    left, right, product = (cupy.empty(x.shape, a.dtype) for x in (a, b, out.array))
    panels = [(rows, np.s_[rows.start : rows.stop]) for rows in cut(a.rows, a.rows_in(PANEL_BYTES))]
    copies = lanes.upload(b, b.rows, right)
    uploads = [lanes.upload(a, rows, left[part]) for rows, part in panels]
    cupy.cuda.device.get_cublas_handle()
    results(copies)
    for (rows, part), upload in zip(panels, uploads, strict=True):
        results(upload)
        cupy.matmul(left[part], right, out=product[part])
        cupy.cuda.Stream.null.synchronize()
        copies += lanes.download(product, rows, out)
    results(copies)


def gram(output: str, x: Input) -> None:
    """SYRK, which is half the work of a product, on one panel while the next goes up."""
    columns, step = x.shape[1], x.rows_in(PANEL_BYTES)
    out = allocating(output, (columns, columns), x.dtype)
    lanes = Lanes()
    cupy = lanes.cupy
    from cupy.cublas import syrk

    upper = cupy.zeros((columns, columns), x.dtype, order="F")
    buffers = cupy.empty((2, step, columns), x.dtype)
    for number, rows in enumerate(cut(x.rows, step)):
        panel = buffers[number % 2, : len(rows)]
        results(lanes.upload(x, rows, panel))
        cupy.cuda.Stream.null.synchronize()
        syrk("N", panel.T, upper, 1.0, 1.0)
    whole = cupy.ascontiguousarray(upper + cupy.triu(upper, 1).T)
    cupy.cuda.Stream.null.synchronize()
    results(lanes.download(whole, range(columns), out))


def pca(output: str, x: Input) -> None:
    """The data goes up once, while the libraries start, and is centred where it lies."""
    columns = x.shape[1]
    out = allocating(output, (len(x.rows), COMPONENTS), x.dtype)
    lanes = Lanes()
    cupy = lanes.cupy
    from cupy.cublas import syrk

    c = cupy.empty(x.shape, x.dtype)
    uploads = lanes.upload(x, x.rows, c)
    cupy.cuda.device.get_cublas_handle()
    cupy.cuda.device.get_cusolver_handle()
    results(uploads)
    c -= cupy.ones(len(c), x.dtype) @ c / len(c)
    upper = cupy.zeros((columns, columns), x.dtype, order="F")
    syrk("N", c.T, upper, 1.0, 1.0)
    projected = cupy.ascontiguousarray(c @ leading_vectors(cupy, upper.T))
    cupy.cuda.Stream.null.synchronize()
    results(lanes.download(projected, x.rows, out))


PRODUCTS: dict[str, Callable[..., None]] = {"dot": dot, "gemm": gemm, "gram": gram, "pca": pca}


def run(output: str, job: str, *names: str) -> None:
    inputs = [Input(name) for name in names]
    if job in PRODUCTS:
        PRODUCTS[job](output, *inputs)
    else:
        stream(output, job, inputs)
    # Python would free every buffer and handle in turn.
    os._exit(0)
