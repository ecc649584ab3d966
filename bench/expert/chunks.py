"""HDF5's stored chunks, read and written directly, and coded on all cores."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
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


def rewrite(output: str, workers: str, name: str, change: Callable[[Any], None]) -> None:
    x = Stored(name)

    def rewrite_batch(batch: range) -> list[bytes]:
        codec, planes = Deflate(x.level), x.planes(len(batch))
        values = np.empty((len(batch), x.elements), x.dtype)
        codec.decode([x[index] for index in batch], planes)
        unshuffle(planes, values)
        change(values)
        shuffle(values, planes)
        return codec.encode(planes)

    batches = cut(x.indices, max(1, BATCH_BYTES // (x.elements * x.dtype.itemsize)))
    origins = [place.chunk_offset for place in x.places]
    write_chunks(create_like(output, x.dataset), origins, WORKERS[workers](rewrite_batch, batches))


def scale(output: str, workers: str, name: str) -> None:
    def change(values: Any) -> None:
        values *= 1.8
        values -= 459.67

    rewrite(output, workers, name, change)


def scale_sqrt(output: str, name: str) -> None:
    def change(values: Any) -> None:
        values *= 2.5
        values += 25
        np.sqrt(values, out=values)

    rewrite(output, "threads", name, change)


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


def stored_frames(names: Sequence[str]) -> tuple[list[Any], Any]:
    """The chunks of all the files, and an array that one of them would fill."""
    files = [Stored(name) for name in names]
    like = np.empty(files[0].dataset.shape[1:], files[0].dtype)
    return [x[index] for x in files for index in x.indices], like


def sum_frames(output: str, *names: str) -> None:
    (stored, like), codec = stored_frames(names), Bitshuffle()

    def add_up(share: Sequence[Any]) -> Any:
        # The narrowest type that these counts cannot overflow is the fastest.
        frame, total = np.empty_like(like), np.zeros_like(like, np.uint32)
        for chunk in share:
            codec.decode(chunk, frame)
            total += frame
        return total

    total, *others = on_threads(add_up, deal(stored))
    for other in others:
        total += other
    np.save(output, total)


def radial_mean(output: str, flat: str, rings: str, *names: str) -> None:
    """As pyFAI does it: a sparse matrix has the flat field, and sums each ring."""
    from scipy.sparse import csc_array

    (stored, like), codec = stored_frames(names), Bitshuffle()
    ring, gain = np.load(rings).ravel(), 1 / np.load(flat).ravel()
    sums = csc_array((gain, ring, np.arange(ring.size + 1, dtype=ring.dtype))).tocsr()
    means = np.empty((len(stored), sums.shape[0]))

    def work(indices: Sequence[int]) -> None:
        frame, values = np.empty_like(like), np.empty_like(gain)
        for index in indices:
            codec.decode(stored[index], frame)
            values[:] = frame.ravel()
            means[index] = sums @ values

    list(on_threads(work, deal(range(len(stored)))))
    np.save(output, means / np.diff(sums.indptr))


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
