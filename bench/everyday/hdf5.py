"""HDF5 and netCDF files through h5py, Dask, netCDF4 and xarray."""

from typing import Any

import numpy as np

from bench.jobs import SERIES_EDGE, VARIABLE, fahrenheit

DASK_BLOCK_BYTES = 64 << 20


def open_dataset(name: str) -> Any:
    import h5py

    return h5py.File(name)[VARIABLE]


def create_like(name: str, x: Any, chunks: tuple[int, ...] | None = None) -> Any:
    import h5py

    filters = {"compression": x.compression_opts, "shuffle": x.shuffle}
    file = h5py.File(name, "w")
    return file.create_dataset(VARIABLE, x.shape, x.dtype, chunks=chunks or x.chunks, **filters)


def lazy(x: Any) -> Any:
    import dask.array as da

    rows = max(1, DASK_BLOCK_BYTES // (x.nbytes // len(x)) // x.chunks[0]) * x.chunks[0]
    return da.from_array(x, chunks=(rows, *x.shape[1:]))


def scale_whole(output: str, name: str) -> None:
    x = open_dataset(name)
    create_like(output, x)[...] = fahrenheit(x[...])


def scale_chunks(output: str, name: str) -> None:
    x = open_dataset(name)
    y = create_like(output, x)
    for chunk in x.iter_chunks():
        y[chunk] = fahrenheit(x[chunk])


def scale_dask(output: str, name: str) -> None:
    x = open_dataset(name)
    fahrenheit(lazy(x)).store(create_like(output, x))


def rechunk_whole(output: str, name: str) -> None:
    x = open_dataset(name)
    create_like(output, x, (len(x), SERIES_EDGE, SERIES_EDGE))[...] = x[...]


def open_frames(name: str) -> Any:
    import hdf5plugin  # noqa: F401

    return open_dataset(name)


def sum_frames(output: str, name: str) -> None:
    frames = open_frames(name)
    frame = np.empty(frames.shape[1:], frames.dtype)
    # The narrowest type that these counts cannot overflow is the fastest.
    total = np.zeros(frame.shape, np.uint32)
    for index in range(len(frames)):
        frames.read_direct(frame, np.s_[index])
        total += frame
    np.save(output, total)


def sum_whole(output: str, name: str) -> None:
    np.save(output, open_frames(name)[...].sum(axis=0, dtype=np.uint32))


def sum_dask(output: str, name: str) -> None:
    np.save(output, lazy(open_frames(name)).sum(axis=0, dtype=np.uint32).compute())


def mean_h5py(output: str, *names: str) -> None:
    """Sums each file's stored integers, and unpacks only that sum."""
    total, count = 0.0, 0
    for name in names:
        x = open_dataset(name)
        fill = x.attrs["_FillValue"].item()
        stored = np.zeros(x.shape[1:], np.int32)
        missing = np.zeros(x.shape[1:], np.int32)
        for step in x:
            stored += step
            missing += step == fill
        valid = len(x) - missing
        total += (stored - missing * fill) * x.attrs["scale_factor"] + valid * x.attrs["add_offset"]
        count += valid
    with np.errstate(invalid="ignore"):
        np.save(output, total / count)


def mean_netcdf4(output: str, *names: str) -> None:
    import netCDF4

    total: Any = 0.0
    count: Any = 0
    for name in names:
        with netCDF4.Dataset(name) as file:
            for step in file[VARIABLE]:
                total += step.filled(0)
                count += ~np.ma.getmaskarray(step)
    with np.errstate(invalid="ignore"):
        np.save(output, total / count)


def mean_xarray(output: str, *names: str) -> None:
    import xarray

    joined = xarray.open_mfdataset(names, combine="nested", concat_dim="time", chunks={"time": 6})
    np.save(output, joined[VARIABLE].mean("time").values)
