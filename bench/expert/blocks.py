"""Reads and writes .npy files a block of rows at a time."""

import ctypes
import math
import mmap
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from bench.expert.workers import CORES, cut, deal, on_threads

HUGE_PAGE = 2 << 20
SPAN_BYTES = 16 * HUGE_PAGE
MAP_FIXED, MADV_POPULATE_WRITE, MADV_COLLAPSE = 0x10, 23, 25

# Through ctypes, since the mmap module's madvise holds the interpreter's lock.
libc = ctypes.CDLL(None)
libc.madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]


class Input:
    """Read into a buffer that stays in the cache, which is faster than faulting in a mapping."""

    def __init__(self, name: str, direct: bool = False) -> None:
        header = np.load(name, mmap_mode="r")
        self.shape, self.dtype, self.offset = header.shape, header.dtype, header.offset
        self.rows, self.row_bytes = range(len(header)), header.strides[0]
        self.file = os.open(name, os.O_RDONLY | (os.O_DIRECT if direct else 0))
        self.alignment = mmap.PAGESIZE if direct else 1

    def rows_in(self, size: int) -> int:
        return max(1, int(size // self.row_bytes))

    def buffer(self, rows: int) -> Any:
        size = rows * self.row_bytes + 2 * self.alignment
        return np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE), np.uint8)

    def read(self, rows: range, buffer: Any) -> Any:
        start, size = self.offset + rows.start * self.row_bytes, len(rows) * self.row_bytes
        skew = start % self.alignment
        padding = -(skew + size) % self.alignment
        os.preadv(self.file, [buffer[: skew + size + padding]], start - skew)
        return np.ndarray((len(rows), *self.shape[1:]), self.dtype, buffer, skew)


class Output:
    """One shared mapping, since writes to a file take turns. Like gpuproc, it asks tmpfs for
    huge pages, for which the mapping must be aligned."""

    def __init__(self, name: str, shape: Sequence[int], dtype: Any) -> None:
        self.offset = np.lib.format.open_memmap(name, "w+", dtype, tuple(shape)).offset
        self.size = self.offset + math.prod(shape) * np.dtype(dtype).itemsize
        room = np.frombuffer(mmap.mmap(-1, self.size + 2 * HUGE_PAGE, mmap.MAP_PRIVATE), np.uint8)
        skipped = -room.ctypes.data % HUGE_PAGE
        self.address = room.ctypes.data + skipped
        access, sharing = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED | MAP_FIXED
        libc.mmap(self.address, self.size, access, sharing, os.open(name, os.O_RDWR), 0)
        self.array: Any = np.ndarray(shape, dtype, room, skipped + self.offset)

    def __getitem__(self, rows: range) -> Any:
        return self.array[rows.start : rows.stop]

    def pages(self, rows: range) -> range:
        start, end = (self.offset + row * self.array.strides[0] for row in (rows.start, rows.stop))
        return range(self.address + start - start % HUGE_PAGE, self.address + end, HUGE_PAGE)

    def allocate(self, rows: range) -> None:
        pages = self.pages(rows)
        for page in pages:
            libc.madvise(page, 1, MADV_POPULATE_WRITE)
        libc.madvise(pages.start, len(pages) * HUGE_PAGE, MADV_COLLAPSE)
        libc.madvise(pages.start, pages.stop - pages.start, MADV_POPULATE_WRITE)

    @contextmanager
    def filling(self, rows: range) -> Iterator[None]:
        """Takes the pages in one go, and unmaps them here rather than on one thread at exit."""
        self.allocate(rows)
        yield
        pages = self.pages(rows)
        libc.madvise(pages.start, pages.stop - pages.start, mmap.MADV_DONTNEED)

    def allocate_all(self, threads: int = CORES) -> None:
        def work(spans: Sequence[range]) -> None:
            for span in spans:
                self.allocate(span)

        step = max(1, SPAN_BYTES // self.array.strides[0])
        list(on_threads(work, deal(cut(range(len(self.array)), step), threads)))
