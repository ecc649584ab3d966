"""NumPy and SciPy on all cores, over blocks that stay in the cache."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from bench.expert.blocks import SPAN_BYTES, Input, Output
from bench.expert.workers import WORKERS, cut, deal

# Threads take the interpreter's lock after each call, so they do better with fewer, longer ones.
BLOCK_BYTES = {"threads": 4 << 20, "processes": 256 << 10}

Blocks = Iterator[list[Any]]


def scale_sqrt(x: Any, out: Any) -> None:
    x *= 2.5
    x += 25
    np.sqrt(x, out=out)


def formula(a: Any, b: Any, out: Any) -> None:
    np.multiply(a, a, out=out)
    out += b * b
    np.sqrt(out, out=out)
    out *= np.exp(np.negative(a, out=a), out=a)
    out += np.sin(b, out=b)


# These may overwrite their operands.
ELEMENTWISE: dict[str, Callable[..., object]] = {
    "multiply": np.multiply,
    "times-10": lambda a, out: np.multiply(a, 10, out=out),
    "times-2.5": lambda a, out: np.multiply(a, 2.5, out=out),
    "scale-sqrt": scale_sqrt,
    "formula": formula,
}


class Sweep:
    """Deals spans of the inputs' rows to the workers, who read each span a block at a time."""

    def __init__(self, workers: str, inputs: Sequence[Input]) -> None:
        self.on_workers, self.inputs, self.first = WORKERS[workers], inputs, inputs[0]
        self.step = self.first.rows_in(BLOCK_BYTES[workers])
        self.shares = deal(cut(self.first.rows, self.first.rows_in(SPAN_BYTES)))

    def write(self, function: Callable[..., object], out: Output) -> None:
        def work(spans: Sequence[range]) -> None:
            feeds = [(x, x.buffer(self.step)) for x in self.inputs]
            for span in spans:
                with out.filling(span):
                    for rows in cut(span, self.step):
                        function(*(x.read(rows, buffer) for x, buffer in feeds), out[rows])

        list(self.on_workers(work, self.shares))

    def reduce(self, function: Callable[[Blocks], Any]) -> list[Any]:
        """What function makes of each worker's blocks."""

        def work(spans: Sequence[range]) -> Any:
            feeds = [(x, x.buffer(self.step)) for x in self.inputs]
            blocks = (rows for span in spans for rows in cut(span, self.step))
            return function([x.read(rows, buffer) for x, buffer in feeds] for rows in blocks)

        return list(self.on_workers(work, self.shares))


def transform(output: str, job: str, sweep: Sweep) -> None:
    import scipy.fft

    function, x = getattr(scipy.fft, job), sweep.first
    row = function(np.zeros(x.shape[1], x.dtype))
    out = Output(output, (len(x.rows), len(row)), row.dtype)
    sweep.write(lambda block, to: np.copyto(to, function(block, overwrite_x=True)), out)


def dot(sweep: Sweep) -> Any:
    """With np.dot, since @ on vectors holds the interpreter's lock."""
    return sum(sweep.reduce(lambda blocks: sum(float(np.dot(a, b)) for a, b in blocks)))


def mean(sweep: Sweep) -> Any:
    def add_up(blocks: Blocks) -> Any:
        total = np.zeros((sweep.step, *sweep.first.shape[1:]), sweep.first.dtype)
        for (block,) in blocks:
            total[: len(block)] += block
        return total.sum(axis=0)

    return np.sum(sweep.reduce(add_up), axis=0) / len(sweep.first.rows)


def stats(sweep: Sweep) -> Any:
    def figures(block: Any) -> tuple[float, ...]:
        least = block.min()
        nans = np.isnan(block).sum() if math.isnan(least) else 0
        return nans, least, block.max(), np.einsum("i->", block), np.dot(block, block)

    parts = sweep.reduce(lambda blocks: np.array([figures(x.ravel()) for (x,) in blocks], "f8"))
    nans, least, most, totals, squares = np.concatenate(parts).T
    count = math.prod(sweep.first.shape)
    mean = totals.sum() / count
    spread = math.sqrt(squares.sum() / count - mean**2)
    return [nans.sum(), least.min(), most.max(), totals.sum(), mean, spread]


REDUCTIONS = {"dot": dot, "mean": mean, "stats": stats}


def run(output: str, workers: str, reading: str, job: str, *names: str) -> None:
    sweep = Sweep(workers, [Input(name, reading == "direct") for name in names])
    if job in REDUCTIONS:
        np.save(output, REDUCTIONS[job](sweep))
    elif job in ELEMENTWISE:
        sweep.write(ELEMENTWISE[job], Output(output, sweep.first.shape, sweep.first.dtype))
    else:
        transform(output, job, sweep)
