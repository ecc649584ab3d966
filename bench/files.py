"""Compressed HDF5 and netCDF files with default options, against scripts and NCO."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench import file_data
from bench.everyday import hdf5
from bench.expert import chunks
from bench.expert.workers import on_processes
from bench.jobs import SERIES_EDGE, VARIABLE, fahrenheit
from bench.peers import EVERYDAY, OUTPUT, Peer, first_missing, script
from bench.rig import Array, Check, Rig, print_race

LARGE_MACHINE = (os.cpu_count() or 1) >= 8
HDF5_OUTPUT = "out.h5"
FORMULA = "x * 1.8 - 459.67"
LIBDEFLATE = ["libdeflate.so.0"]
SCALING_EXPERTS = [
    script(f"libdeflate on {workers}", chunks.scale, [workers, "x.nc"], HDF5_OUTPUT, LIBDEFLATE)
    for workers in ("threads", "processes")
]


def has_modules(title: str, modules: Sequence[str]) -> bool:
    if missing := first_missing(modules):
        print(f"  skipped {title}: no {missing}")
    return not missing


def mebibytes(*paths: Path) -> str:
    return f"{sum(path.stat().st_size for path in paths) / 2**20:.1f} MiB"


def race(
    rig: Rig,
    title: str,
    arguments: Sequence[object],
    check: Check,
    peers: Sequence[Peer],
    output: str = OUTPUT,
    peer_check: Check | None = None,
) -> None:
    ours = rig.ours(arguments, check, "auto", output)
    size = mebibytes(rig.folder / output)
    theirs = rig.theirs(peers, peer_check or check)
    print_race(title, ours, theirs)
    if output != OUTPUT and theirs:
        sizes = (f"{run.peer.name} {run.output_bytes / 2**20:.1f} MiB" for run in theirs)
        print(f"  output: gpuproc {size}, " + ", ".join(sizes))


def equal_to(want: Array) -> Check:
    return lambda got: np.array_equal(got, want)


def within(want: Array, tolerance: float) -> Check:
    return lambda got: got.size == want.size and np.allclose(got, want, 0, tolerance, True)


def gzip_in_and_out(rig: Rig) -> None:
    if not has_modules("gzip in and out", ["h5py"]):
        return
    field = file_data.weather(((384 if LARGE_MACHINE else 128) // rig.shrink, 360, 720))
    file_data.write_netcdf(rig.folder / "x.nc", field, (1, 360, 720))
    # ncap2 keeps the input's chunks and filters.
    ncap2 = ["ncap2", "-v", "-s", f"{VARIABLE}={VARIABLE}*1.8f-459.67f", "x.nc", "out.nc"]
    peers = [
        script("h5py (whole)", hdf5.scale_whole, ["x.nc"], HDF5_OUTPUT),
        script("h5py (chunks)", hdf5.scale_chunks, ["x.nc"], HDF5_OUTPUT),
        script("Dask", hdf5.scale_dask, ["x.nc"], HDF5_OUTPUT, ["dask"]),
        Peer(EVERYDAY, "ncap2", ncap2, "out.nc"),
        *SCALING_EXPERTS,
    ]
    title = f"{FORMULA}, gzip in and out, {field.nbytes / 2**20:.0f} MiB float32"
    arguments = ["eval", FORMULA, f"x=x.nc:{VARIABLE}"]
    race(rig, title, arguments, equal_to(fahrenheit(field)), peers, HDF5_OUTPUT)


def large_gzip(rig: Rig) -> None:
    if not has_modules("scale-sqrt with gzip", ["h5py"]):
        return
    steps = max((512 if LARGE_MACHINE else 64) // rig.shrink, 1)
    field = file_data.weather((steps, 1024, 1024))
    file_data.write_netcdf(rig.folder / "x.nc", field, (1, 256, 1024), level=1)
    peer = script("libdeflate on threads", chunks.scale_sqrt, ["x.nc"], HDF5_OUTPUT, LIBDEFLATE)
    title = f"scale-sqrt, gzip 1 in and out, {field.nbytes / 2**30:g} GiB float32"
    arguments = ["scale-sqrt", f"x.nc:{VARIABLE}", "--scale", 2.5, "--offset", 25]
    race(rig, title, arguments, equal_to(np.sqrt(field * 2.5 + 25)), [peer], HDF5_OUTPUT)


def detector_frames(rig: Rig) -> None:
    if not has_modules("detector frames", ["h5py", "hdf5plugin"]):
        return
    for count, rows, columns, dtype in [(400, 2167, 2070, "uint16"), (800, 1065, 1030, "uint32")]:
        count = max(file_data.DISTINCT_FRAMES, count * (2 if LARGE_MACHINE else 1) // rig.shrink)
        frames = file_data.draw_frames(rows, columns, dtype)
        file_data.write_frames(rig.folder / "x.h5", frames, count)
        want = file_data.sum_of_frames(frames, count)
        peers = [
            script("h5py (frames)", hdf5.sum_frames, ["x.h5"]),
            script("Dask", hdf5.sum_dask, ["x.h5"], needs=["dask"]),
            script("bitshuffle on threads", chunks.sum_frames, ["x.h5"]),
        ]
        if count * want.size * np.dtype(dtype).itemsize < 4 << 30:
            peers.append(script("h5py (whole)", hdf5.sum_whole, ["x.h5"]))
        title = f"sum of {count} bitshuffle-LZ4 frames of {rows}x{columns} {dtype}"
        title += f", {mebibytes(rig.folder / 'x.h5')} stored"
        race(rig, title, ["eval", "sum(x, axis=0)", "x=x.h5"], equal_to(want), peers)


def write_days(rig: Rig, days: int) -> Array:
    """Hourly fields on a quarter-degree grid, gzipped and not. Returns their mean."""
    shape = (24, 721, 1440)

    def write_day(day: int) -> tuple[Array, Array]:
        total, count = np.zeros(shape[1:]), np.zeros(shape[1:], int)
        stored, packing = file_data.pack(file_data.weather(shape, day))
        for step in stored:
            valid = step != file_data.FILL
            total += valid * (step * packing["scale_factor"] + packing["add_offset"])
            count += valid
        for kind in ("gzipped", "uncompressed"):
            path = rig.folder / f"{kind}-{day:02}.nc"
            chunk, gzip = (1, *shape[1:]), kind == "gzipped"
            file_data.write_netcdf(path, stored, chunk, gzip, day * shape[0], **packing)
        return total, count

    total, count = np.sum(list(on_processes(write_day, range(days))), axis=0)
    mean: Array = total / np.where(count > 0, count, np.nan)
    return mean


def packed_netcdf(rig: Rig) -> None:
    if not has_modules("packed netCDF", ["h5py"]):
        return
    want = write_days(rig, max(2, 12 // rig.shrink))
    check = within(want, 1e-9)

    def peer_check(got: Array) -> bool:
        """ncra leaves the fill value where the others give NaN."""
        return check(np.where(got == file_data.FILL, np.nan, got))

    for kind in ("gzipped", "uncompressed"):
        paths = sorted(rig.folder.glob(f"{kind}-*.nc"))
        names = [path.name for path in paths]
        peers = [
            script("h5py", hdf5.mean_h5py, names),
            script("netCDF4", hdf5.mean_netcdf4, names, needs=["netCDF4"]),
            script("xarray", hdf5.mean_xarray, names, needs=["xarray", "dask", "netCDF4"]),
            Peer(EVERYDAY, "ncra", ["ncra", "-L", 0, *names, "out.nc"], "out.nc"),
            script("chunks on threads", chunks.mean, names, needs=LIBDEFLATE),
        ]
        title = f"time mean of {len(names)} {kind} netCDF files of int16, {mebibytes(*paths)}"
        arguments = ["eval", "nanmean(x, axis=0)", f"x={kind}-*.nc:{VARIABLE}"]
        race(rig, title, arguments, check, peers, peer_check=peer_check)


def contiguous_against_npy(rig: Rig) -> None:
    length = (2**28 if LARGE_MACHINE else 2**27) // rig.shrink
    for suffix in ("npy", "h5"):
        name = rig.generate(f"x.{suffix}", "uniform", length, "float32")
        check = equal_to(fahrenheit(rig.load(name)))
        title = f"{FORMULA}, {length / 2**28:g} GiB float32, contiguous .{suffix} in and out"
        race(rig, title, ["eval", FORMULA, f"x={name}"], check, [], f"out.{suffix}")
        rig.clear()


def layouts(rig: Rig) -> None:
    if not has_modules("layouts", ["h5py"]):
        return
    contiguous_against_npy(rig)
    field = file_data.weather((4 * max(1, 24 // rig.shrink), 360, 720))
    size = f"{field.nbytes / 2**20:.0f} MiB float32"
    peers = [script("h5py", hdf5.scale_whole, ["x.nc"], HDF5_OUTPUT), *SCALING_EXPERTS]
    for chunk in [(1, 18, 36), (len(field) // 4, 360, 720)]:
        file_data.write_netcdf(rig.folder / "x.nc", field, chunk)
        title = f"{FORMULA}, {size} in {field.size // np.prod(chunk):,} gzipped chunks"
        arguments = ["eval", FORMULA, f"x=x.nc:{VARIABLE}"]
        race(rig, title, arguments, equal_to(fahrenheit(field)), peers, HDF5_OUTPUT)

    file_data.write_netcdf(rig.folder / "x.nc", field, (1, 360, 720))
    series = f"{len(field)}x{SERIES_EDGE}x{SERIES_EDGE}"
    peers = [
        script("h5py", hdf5.rechunk_whole, ["x.nc"], HDF5_OUTPUT),
        script("libdeflate on threads", chunks.rechunk, ["x.nc"], HDF5_OUTPUT, LIBDEFLATE),
    ]
    arguments = ["convert", f"x.nc:{VARIABLE}", "--chunks", series]
    title = f"rechunk 1x360x720 to {series}, {size}, gzipped"
    race(rig, title, arguments, equal_to(field), peers, HDF5_OUTPUT)
