"""Classic netCDF, .npz and safetensors, against the same array in .npy."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.files import has_modules
from bench.rig import Array, Rig

STEPS = 2048
GRID = (256, 512)


def write_classic(path: Path, values: Array, has_records: bool) -> None:
    """As a model writes it: with records, the times and a second field lie between the maps."""
    import netCDF4

    with netCDF4.Dataset(path, "w", format="NETCDF3_64BIT_OFFSET") as file:
        file.set_fill_off()
        dimensions = ("time", "lat", "lon")
        for name, length in zip(dimensions, values.shape, strict=True):
            file.createDimension(name, None if has_records and name == "time" else length)
        file.createVariable("time", "f8", "time")
        file.createVariable("other", "i1", dimensions)
        file.createVariable("x", values.dtype, dimensions)
        file["time"][:] = np.arange(len(values))
        file["x"][:] = values


def each_format(folder: Path, values: Array) -> Iterator[tuple[str, str]]:
    """Writes one file at a time, and gives its title and name."""
    from safetensors.numpy import save_file

    write_classic(folder / "x.nc", values, has_records=False)
    yield "classic netCDF", "x.nc"
    write_classic(folder / "x.nc", values, has_records=True)
    yield "classic netCDF with records", "x.nc"
    np.savez(folder / "x.npz", x=values)
    yield ".npz, with its checksum", "x.npz"
    save_file({"x": values}, folder / "x.safetensors")
    yield "safetensors", "x.safetensors"


def against_npy(rig: Rig) -> None:
    if not has_modules("containers", ["netCDF4", "safetensors"]):
        return
    values = np.random.default_rng(0).random((STEPS // rig.shrink, *GRID), np.float32)
    jobs = {"mean(x, axis=0)": values.mean(axis=0, dtype=np.float64), "2 * x": 2 * values}

    def seconds(formula: str, name: str) -> float:
        def check(got: Array) -> bool:
            return np.allclose(got, jobs[formula], rtol=1e-5, atol=0)

        return rig.ours(["eval", formula, f"x={name}"], check, "host").seconds

    np.save(rig.folder / "x.npy", values)
    print(f"{values.nbytes / 2**20:.0f} MiB of float32")
    for title, name in each_format(rig.folder, values):
        for formula in jobs:
            plain, own = seconds(formula, "x.npy"), seconds(formula, f"{name}:/x")
            print(f"{formula}, {title}: {own:.3f} s, {own / plain:.2f} times .npy's {plain:.3f} s")
        (rig.folder / name).unlink()
