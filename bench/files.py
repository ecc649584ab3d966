"""Compressed HDF5 and netCDF files with default options, against h5py, Dask, xarray and NCO."""

import os
import shutil
import statistics
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from bench import file_data, file_peers
from bench.file_peers import SERIES_EDGE, VARIABLE, fahrenheit
from bench.rig import OUTPUT, Array, Check, Rig, print_race

LARGE_MACHINE = (os.cpu_count() or 1) >= 8
HDF5_OUTPUT = "out.h5"
FORMULA = "x * 1.8 - 459.67"


@dataclass
class Peer:
    name: str
    command: Sequence[object]
    output: str
    modules: Sequence[str] = ()
    check: Check | None = None  # if the race's own is too strict for it


def script(
    name: str, run: Callable[..., None], output: str, inputs: Sequence[str], *modules: str
) -> Peer:
    command = [sys.executable, file_peers.__file__, run.__name__, output, *inputs]
    return Peer(name, command, output, modules)


def has_modules(title: str, modules: Sequence[str]) -> bool:
    missing = [module for module in modules if not find_spec(module)]
    if missing:
        print(f"  skipped {title}: {missing[0]} is not installed")
    return not missing


def can_run(peer: Peer) -> bool:
    found = shutil.which(str(peer.command[0])) is not None
    if not found:
        print(f"  skipped {peer.name}: it is not installed")
    return found and has_modules(peer.name, peer.modules)


def mebibytes(*paths: Path) -> str:
    return f"{sum(path.stat().st_size for path in paths) / 2**20:.1f} MiB"


def race(
    rig: Rig,
    title: str,
    arguments: Sequence[object],
    check: Check,
    peers: Sequence[Peer],
    output: str = OUTPUT,
) -> None:
    """A peer's run of over two seconds is not repeated."""
    ours = rig.ours(arguments, check, "auto", output)
    sizes = [f"gpuproc {mebibytes(rig.folder / output)}"]
    times = {}
    for peer in filter(can_run, peers):
        runs = [rig.timed(*peer.command)]
        while runs[0] < 2 and len(runs) < rig.repeats:
            runs.append(rig.timed(*peer.command))
        if not (peer.check or check)(rig.load(peer.output)):
            raise SystemExit(f"wrong result from {peer.name} for {title}")
        times[peer.name] = statistics.median(runs)
        sizes.append(f"{peer.name} {mebibytes(rig.folder / peer.output)}")
    print_race(title, ours, times)
    if output != OUTPUT and times:
        print("  output: " + ", ".join(sizes))


def equal_to(want: Array) -> Check:
    return lambda got: np.array_equal(got, want)


def within(want: Array, tolerance: float) -> Check:
    return lambda got: got.size == want.size and np.allclose(got, want, 0, tolerance, True)


def gzip_in_and_out(rig: Rig) -> None:
    if not has_modules("gzip in and out", ["h5py"]):
        return
    field = file_data.weather((384 if LARGE_MACHINE else 128, 360, 720))
    file_data.write_netcdf(rig.folder / "x.nc", field, (1, 360, 720))
    # ncap2 keeps the input's chunks and filters.
    ncap2 = ["ncap2", "-v", "-s", f"{VARIABLE}={VARIABLE}*1.8f-459.67f", "x.nc", "out.nc"]
    peers = [
        script("h5py (whole)", file_peers.scale_whole, HDF5_OUTPUT, ["x.nc"]),
        script("h5py (chunks)", file_peers.scale_chunks, HDF5_OUTPUT, ["x.nc"]),
        script("Dask", file_peers.scale_dask, HDF5_OUTPUT, ["x.nc"], "dask"),
        Peer("ncap2", ncap2, "out.nc"),
    ]
    title = f"{FORMULA}, gzip in and out, {field.nbytes / 2**20:.0f} MiB float32"
    arguments = ["eval", FORMULA, f"x=x.nc:{VARIABLE}"]
    race(rig, title, arguments, equal_to(fahrenheit(field)), peers, HDF5_OUTPUT)


def detector_frames(rig: Rig) -> None:
    if not has_modules("detector frames", ["h5py", "hdf5plugin"]):
        return
    for count, rows, columns, dtype in [(400, 2167, 2070, "uint16"), (800, 1065, 1030, "uint32")]:
        count *= 2 if LARGE_MACHINE else 1
        want = file_data.write_frames(rig.folder / "x.h5", (count, rows, columns), dtype)
        peers = [
            script("h5py (frames)", file_peers.sum_frames, OUTPUT, ["x.h5"]),
            script("Dask", file_peers.sum_dask, OUTPUT, ["x.h5"], "dask"),
        ]
        if count * want.size * np.dtype(dtype).itemsize < 4 << 30:
            peers.append(script("h5py (whole)", file_peers.sum_whole, OUTPUT, ["x.h5"]))
        title = f"sum of {count} bitshuffle-LZ4 frames of {rows}x{columns} {dtype}"
        title += f", {mebibytes(rig.folder / 'x.h5')} stored"
        race(rig, title, ["eval", "sum(x, axis=0)", "x=x.h5"], equal_to(want), peers)


def write_days(rig: Rig, days: int) -> Array:
    """Hourly fields on a quarter-degree grid, gzipped and not. Returns their mean."""
    shape = (24, 721, 1440)
    total, count = np.zeros(shape[1:]), np.zeros(shape[1:], int)
    for day in range(days):
        stored, packing = file_data.pack(file_data.weather(shape, day))
        for step in stored:
            valid = step != file_data.FILL
            total += valid * (step * packing["scale_factor"] + packing["add_offset"])
            count += valid
        for kind in ("gzipped", "uncompressed"):
            path = rig.folder / f"{kind}-{day:02}.nc"
            file_data.write_netcdf(path, stored, (1, *shape[1:]), kind == "gzipped", **packing)
    mean: Array = total / np.where(count > 0, count, np.nan)
    return mean


def packed_netcdf(rig: Rig) -> None:
    if not has_modules("packed netCDF", ["h5py"]):
        return
    want = write_days(rig, 12)
    for kind in ("gzipped", "uncompressed"):
        paths = sorted(rig.folder.glob(f"{kind}-*.nc"))
        names = [path.name for path in paths]

        def ncra_check(got: Array) -> bool:
            return within(want, 1e-9)(np.where(got == file_data.FILL, np.nan, got))

        peers = [
            script("h5py", file_peers.mean_h5py, OUTPUT, names),
            script("netCDF4", file_peers.mean_netcdf4, OUTPUT, names, "netCDF4"),
            script("xarray", file_peers.mean_xarray, OUTPUT, names, "xarray", "dask", "netCDF4"),
            Peer("ncra", ["ncra", "-L", 0, *names, "out.nc"], "out.nc", check=ncra_check),
        ]
        title = f"time mean of {len(names)} {kind} netCDF files of int16, {mebibytes(*paths)}"
        arguments = ["eval", "nanmean(x, axis=0)", f"x={kind}-*.nc:{VARIABLE}"]
        race(rig, title, arguments, within(want, 1e-9), peers)


def contiguous_against_npy(rig: Rig) -> None:
    length = 2**28 if LARGE_MACHINE else 2**27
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
    field = file_data.weather((96, 360, 720))
    size = f"{field.nbytes / 2**20:.0f} MiB float32"
    peers = [script("h5py", file_peers.scale_whole, HDF5_OUTPUT, ["x.nc"])]
    for chunks in [(1, 18, 36), (24, 360, 720)]:
        file_data.write_netcdf(rig.folder / "x.nc", field, chunks)
        title = f"{FORMULA}, {size} in {field.size // np.prod(chunks):,} gzipped chunks"
        arguments = ["eval", FORMULA, f"x=x.nc:{VARIABLE}"]
        race(rig, title, arguments, equal_to(fahrenheit(field)), peers, HDF5_OUTPUT)

    file_data.write_netcdf(rig.folder / "x.nc", field, (1, 360, 720))
    series = f"{len(field)}x{SERIES_EDGE}x{SERIES_EDGE}"
    peers = [script("h5py", file_peers.rechunk_whole, HDF5_OUTPUT, ["x.nc"])]
    arguments = ["convert", f"x.nc:{VARIABLE}", "--chunks", series]
    title = f"rechunk 1x360x720 to {series}, {size}, gzipped"
    race(rig, title, arguments, equal_to(field), peers, HDF5_OUTPUT)
