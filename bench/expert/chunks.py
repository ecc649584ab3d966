"""HDF5's stored chunks, read and written directly, and coded on all cores."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bench.everyday.hdf5 import create_like, open_dataset
from bench.expert.codecs import Bitshuffle, Deflate, shuffle, unshuffle
from bench.expert.workers import WORKERS, cut, deal, on_threads
from bench.jobs import SERIES_EDGE

BATCH_BYTES = 1 << 20


class Stored:
    """A dataset's chunks in a mapping of its file, so that workers never wait for h5py's lock."""

    def __init__(self, name: str) -> None:
        self.dataset = open_dataset(name)
        self.file = np.memmap(name, mode="r").view(np.ndarray)
        self.places: list[Any] = []
        self.dataset.id.chunk_iter(self.places.append)
        self.indices = range(len(self.places))
        self.dtype, self.level = self.dataset.dtype, self.dataset.compression_opts
        self.elements = math.prod(self.dataset.chunks)

    def __getitem__(self, index: int) -> Any:
        place = self.places[index]
        return self.file[place.byte_offset : place.byte_offset + place.size]

    def planes(self, chunks: int) -> Any:
        return np.empty((chunks, self.dtype.itemsize, self.elements), np.uint8)


def write_chunks(y: Any, origins: Sequence[Any], batches: Iterator[list[bytes]]) -> None:
    for origin, stored in zip(origins, itertools.chain.from_iterable(batches), strict=True):
        y.id.write_direct_chunk(origin, stored)


def scale(output: str, workers: str, name: str) -> None:
    x = Stored(name)

    def scale_batch(batch: range) -> list[bytes]:
        codec, planes = Deflate(x.level), x.planes(len(batch))
        values = np.empty((len(batch), x.elements), x.dtype)
        codec.decode([x[index] for index in batch], planes)
        unshuffle(planes, values)
        values *= 1.8
        values -= 459.67
        shuffle(values, planes)
        return codec.encode(planes)

    batches = cut(x.indices, max(1, BATCH_BYTES // (x.elements * x.dtype.itemsize)))
    origins = [place.chunk_offset for place in x.places]
    write_chunks(create_like(output, x.dataset), origins, WORKERS[workers](scale_batch, batches))


def rechunk(output: str, name: str) -> None:
    """From a chunk for each step to one for each patch, moving bytes in their shuffled order."""
    x = Stored(name)
    steps, rows, columns = x.dataset.shape
    planes = x.planes(steps)
    runs = planes.reshape(steps, -1, rows, columns).view(f"u{SERIES_EDGE}")

    def decode(step: int) -> None:
        Deflate().decode([x[step]], planes[step : step + 1])

    def encode(row: int) -> list[bytes]:
        band = runs[:, :, row : row + SERIES_EDGE].transpose(3, 1, 0, 2)
        return Deflate(x.level).encode(np.ascontiguousarray(band))

    bands = range(0, rows, SERIES_EDGE)
    origins = list(itertools.product([0], bands, range(0, columns, SERIES_EDGE)))
    y = create_like(output, x.dataset, (steps, SERIES_EDGE, SERIES_EDGE))
    list(on_threads(decode, x.indices))
    write_chunks(y, origins, on_threads(encode, bands))


def sum_frames(output: str, name: str) -> None:
    x, codec = Stored(name), Bitshuffle()
    shape = x.dataset.shape[1:]

    def add_up(indices: range) -> Any:
        # The narrowest type that these counts cannot overflow is the fastest.
        frame, total = np.empty(shape, x.dtype), np.zeros(shape, np.uint32)
        for index in indices:
            codec.decode(x[index], frame)
            total += frame
        return total

    total, *others = on_threads(add_up, deal(x.indices))
    for other in others:
        total += other
    np.save(output, total)


def mean(output: str, *names: str) -> None:
    """A thread sums a file's stored integers, and unpacks only that sum."""

    def add_up(name: str) -> tuple[Any, Any]:
        x, codec = Stored(name), Deflate()
        packing = ("_FillValue", "scale_factor", "add_offset")
        fill, scale, offset = (x.dataset.attrs[key].item() for key in packing)
        planes, step = x.planes(1), np.empty(x.elements, x.dtype)
        stored = np.zeros(x.elements, np.int32)
        missing = np.zeros(x.elements, np.min_scalar_type(len(x.indices)))
        for index in x.indices:
            if x.level:
                codec.decode([x[index]], planes)
                unshuffle(planes, step)
            else:
                step = x[index].view(x.dtype)
            stored += step
            missing += (step == fill).view(np.uint8)
        stored -= missing * np.int32(fill)
        valid = len(x.indices) - missing
        total = stored * scale
        total += valid * offset
        return total.reshape(x.dataset.shape[1:]), valid.reshape(x.dataset.shape[1:])

    total: Any = 0
    count: Any = np.int32(0)
    for part, valid in on_threads(add_up, names):
        total += part
        count += valid
    with np.errstate(invalid="ignore"):
        np.save(output, total / count)
