"""Every operation over types and awkward shapes, in processor time against NumPy or SciPy.

Both sides read .npy files and write one. Neither is charged for starting: Python has started
already, and from gpuproc's time goes that of a job on one element. All of its threads count.
"""

import math
import re
import resource
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.rig import Array, Rig, small_pages
from bench.sweep_table import ROWS, Row

LIMIT = 1.5
MOST_ELEMENTS = 2**25
MOST_BYTES = 2**26
# A cell that is this far from the limit is timed only once.
CLEAR_RATIO = 1.2


@dataclass(frozen=True)
class Cell:
    row: Row
    dtype: str
    pattern: str

    def __str__(self) -> str:
        return f"{self.row.formula} {self.dtype} {self.pattern}"

    def elements(self) -> int:
        return min(MOST_ELEMENTS, MOST_BYTES // np.dtype(self.dtype).itemsize) // self.row.shrink

    def shape(self, shrink: int) -> tuple[int, ...]:
        extents = self.pattern.split("x")
        fixed = math.prod(int(extent) for extent in extents if extent != "N")
        free = max(self.elements() // shrink // fixed, 1)
        return tuple(free if extent == "N" else int(extent) for extent in extents)

    def operands(self) -> list[str]:
        return [name for name in "xy" if re.search(rf"\b{name}\b", self.row.formula)]


def cells(wanted: str) -> Iterator[Cell]:
    for row in ROWS:
        every = (Cell(row, dtype, shape) for dtype in row.types for shape in row.shapes)
        yield from (cell for cell in every if re.search(wanted, str(cell)))


def values(dtype: str, seed: int) -> Array:
    """From 1 to 11, so that no product overflows where NumPy would wrap."""
    rng = np.random.default_rng(seed)
    count = min(MOST_ELEMENTS, MOST_BYTES // np.dtype(dtype).itemsize)
    if np.dtype(dtype).kind in "fc":
        return (rng.random(count, np.float32) * 10 + 1).astype(dtype)
    whole = rng.integers(1, 12, count, np.uint8)
    return whole > 6 if dtype == "bool" else whole.astype(dtype)


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Sweep:
    def __init__(self, rig: Rig) -> None:
        from scipy import ndimage

        self.rig = rig
        self.names: dict[str, Any] = {**vars(np), "fft": np.fft, "norm": np.linalg.norm}
        self.names |= {"rng": np.random.default_rng(0), "ndimage": ndimage}
        self.values: dict[str, Array] = {}
        self.stored: dict[str, object] = {}
        np.save(rig.folder / "one.npy", [1])

    def run(self, *arguments: object) -> float:
        (self.rig.folder / "ours.npy").unlink(missing_ok=True)
        before = children_seconds()
        self.rig.call(self.rig.build / "gpuproc", "--device", "host", *arguments, "-o", "ours.npy")
        return children_seconds() - before

    def store_operands(self, cell: Cell) -> None:
        shape = cell.shape(self.rig.shrink)
        for seed, name in enumerate(cell.operands()):
            if self.stored.get(name) == (cell.dtype, shape):
                continue
            if name not in self.values or self.values[name].dtype != cell.dtype:
                self.values[name] = values(cell.dtype, seed)
            array = self.values[name][: math.prod(shape)].reshape(shape)
            with small_pages():
                np.save(self.rig.folder / f"{name}.npy", array)
            self.stored[name] = cell.dtype, shape

    def ours(self, cell: Cell) -> float:
        if cell.operands():
            job = ["eval", cell.row.formula, *(f"{name}={name}.npy" for name in cell.operands())]
        else:
            (length,) = cell.shape(self.rig.shrink)
            job = [*cell.row.formula.split(), "--shape", str(length), "--dtype", cell.dtype]
        return self.run(*job)

    def theirs(self, cell: Cell) -> float:
        output = self.rig.folder / "theirs.npy"
        output.unlink(missing_ok=True)
        given: dict[str, Any] = {"n": cell.shape(self.rig.shrink)[0], "dtype": cell.dtype}
        before = time.process_time()
        given |= {name: np.load(self.rig.folder / f"{name}.npy") for name in cell.operands()}
        with np.errstate(over="ignore"):
            np.save(output, eval(cell.row.peer or cell.row.formula, self.names, given))
        given.clear()
        return time.process_time() - before

    def check(self, cell: Cell) -> None:
        """On a sample. NumPy's random numbers are others, and its float32 sums are rough."""
        got, want = self.rig.load("ours.npy"), self.rig.load("theirs.npy")
        agrees = got.shape == want.shape
        got, want = (array.reshape(-1)[:: array.size // 5000 | 1] for array in (got, want))
        if agrees and "rng." not in (cell.row.peer or "") and np.isfinite(want).all():
            is_rough = want.dtype.kind in "fc"
            agrees = np.allclose(got, want, 0.05, 1e-2) if is_rough else bool((got == want).all())
        if not agrees:
            raise SystemExit(f"gpuproc and NumPy differ on {cell}")

    def trial(self, cell: Cell) -> tuple[float, float, float]:
        return self.run("eval", "x + 1", "x=one.npy"), self.ours(cell), self.theirs(cell)

    def race(self, cell: Cell) -> tuple[float, float]:
        """The least time of each."""
        self.store_operands(cell)
        start, ours, theirs = self.trial(cell)
        self.check(cell)
        for _ in range(self.rig.repeats - 1):
            if ours - start > CLEAR_RATIO * theirs:
                start, ours, theirs = map(min, (start, ours, theirs), self.trial(cell))
        return max(ours - start, 0), theirs


def every_operation(rig: Rig) -> None:
    sweep = Sweep(rig)
    print(f"{'ratio':>6}{'gpuproc':>9}{'NumPy':>9}  milliseconds of processor time")
    ratios = {}
    for cell in sorted(cells(rig.cells), key=lambda c: (c.dtype, c.pattern, c.row.shrink)):
        ours, theirs = sweep.race(cell)
        ratios[cell] = ours / theirs
        print(f"{ratios[cell]:6.2f}{1e3 * ours:9.1f}{1e3 * theirs:9.1f}  {cell}", flush=True)
    slow = [cell for cell, ratio in ratios.items() if ratio > LIMIT]
    print(f"{len(slow)} of {len(ratios)} cells take over {LIMIT} times NumPy's time")
    for cell in sorted(slow, key=lambda cell: -ratios[cell]):
        print(f"{ratios[cell]:6.2f}  {cell}")
