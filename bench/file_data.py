"""Makes HDF5 and netCDF files like those that people have."""

import itertools
import os
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from bench.jobs import VARIABLE
from bench.rig import Array

AXES = ("time", "lat", "lon")
GZIP_LEVEL = 4
FILL = -32767
DISTINCT_FRAMES = 16


def weather(shape: tuple[int, int, int], seed: int = 0) -> Array:
    """Temperatures in kelvin: moving waves on a gradient, with a tenth of a degree of noise."""
    steps, rows, columns = shape
    lat = np.linspace(-1.5, 1.5, rows, dtype="f4")[:, None]
    lon = np.linspace(0, 6.28, columns, dtype="f4")
    field = np.empty(shape, "f4")

    def fill(step: int) -> None:
        time = seed * steps + step
        field[step] = np.random.default_rng(time).standard_normal((rows, columns), "f4") / 10
        field[step] += 250 + 45 * np.cos(lat) + 6 * np.sin(5 * lat) * np.sin(4 * lon + time / 9)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(fill, range(steps)))
    return field


def write_gzipped(dataset: Any, array: Array) -> None:
    """The bytes that HDF5 would store, but on all cores. The chunks must divide the array."""
    chunks, level = dataset.chunks, dataset.compression_opts

    def encode(origin: tuple[int, ...]) -> bytes:
        chunk = array[tuple(slice(at, at + n) for at, n in zip(origin, chunks, strict=True))]
        planes = np.ascontiguousarray(chunk).view("u1").reshape(-1, array.itemsize).T
        return zlib.compress(planes.tobytes(), level)

    origins = list(itertools.product(*map(range, [0] * array.ndim, array.shape, chunks)))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for origin, stored in zip(origins, pool.map(encode, origins), strict=True):
            dataset.id.write_direct_chunk(origin, stored)


def write_netcdf(
    path: Path,
    array: Array,
    chunks: tuple[int, ...],
    gzip: bool = True,
    first_time: int = 0,
    level: int = GZIP_LEVEL,
    **attributes: object,
) -> None:
    """With time as the record dimension."""
    import h5py

    with h5py.File(path, "w", track_order=True) as file:
        filters = {"compression": level, "shuffle": True} if gzip else {}
        limits = (None, *array.shape[1:])
        dataset = file.create_dataset(
            VARIABLE, array.shape, array.dtype, chunks=chunks, maxshape=limits, **filters
        )
        dataset.attrs.update({name: [value] for name, value in attributes.items()})
        for axis, name in enumerate(AXES):
            values = np.arange(array.shape[axis], dtype="f8") + (first_time if axis == 0 else 0)
            scale = file.create_dataset(name, data=values, maxshape=limits[axis : axis + 1])
            scale.make_scale(name)
            dataset.dims[axis].attach_scale(scale)
        if gzip:
            write_gzipped(dataset, array)
        else:
            dataset[...] = array


def pack(field: Array) -> tuple[Array, dict[str, Any]]:
    """As int16 over the field's own range, with a fifth of it missing as if it were land."""
    low, high = float(field.min()), float(field.max())
    scale, offset = (high - low) / 65532, (high + low) / 2
    stored = np.rint((field - offset) / scale).astype("i2")
    _, rows, columns = np.ogrid[tuple(map(slice, field.shape))]
    stored[:, (np.sin(rows / 70) * np.sin(columns / 110) > 0.45)[0]] = FILL
    stored[::5, ::7, ::3] = FILL
    return stored, {"scale_factor": scale, "add_offset": offset, "_FillValue": np.int16(FILL)}


def draw_frames(rows: int, columns: int, dtype: str) -> Array:
    """Photon counts in rings. Drawing them is slow, so there are only a few."""
    y, x = np.ogrid[:rows, :columns]
    radius = np.hypot(y / rows - 0.5, x / columns - 0.5)
    rate = 0.3 + 8 * np.exp(-8 * radius) * (1 + np.cos(90 * radius))

    def draw(seed: int) -> Array:
        frame: Array = np.random.default_rng(seed).poisson(rate).astype(dtype)
        return frame

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return np.array(list(pool.map(draw, range(DISTINCT_FRAMES))))


def write_frames(path: Path, frames: Array, count: int) -> None:
    """A bitshuffle-LZ4 chunk for each. The frames repeat, but each is stored anew."""
    import h5py
    import hdf5plugin

    shape = frames.shape[1:]
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset(
            VARIABLE, (count, *shape), frames.dtype, chunks=(1, *shape), **hdf5plugin.Bitshuffle()
        )
        dataset[: len(frames)] = frames
        file.flush()
        stored = [dataset.id.read_direct_chunk((index, 0, 0))[1] for index in range(len(frames))]
        for index in range(len(frames), count):
            dataset.id.write_direct_chunk((index, 0, 0), stored[index % len(frames)])


def sum_of_frames(frames: Array, count: int) -> Array:
    """Of what write_frames stores."""
    rounds, rest = divmod(count, len(frames))
    total: Array = frames.sum(0, "u8") * rounds + frames[:rest].sum(0, "u8")
    return total
