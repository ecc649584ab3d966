"""Ten years of daily gzipped fields in yearly files, against CDO and xarray with flox and Dask."""

import os
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from bench import file_data
from bench.everyday import climate
from bench.files import has_modules, mebibytes
from bench.jobs import PERCENTILE, VARIABLE
from bench.peers import EVERYDAY, Peer, script
from bench.rig import Array, Check, Rig, print_race

YEARS, GRID = range(2001, 2011), (192, 288)
FILES, OUTPUT, FILL = "tas_*.nc", "out.nc", np.float32(1e20)
JOINED = f"-cat [ {FILES} ]"
CHECKED = np.s_[..., ::7, ::11]
# A child's peak memory starts from its parent's, so the parent must be small.
MEASURE = (
    "import os, sys; _, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[2], sys.argv[2:])"
    ", 0); print(usage.ru_maxrss, file=open(sys.argv[1], 'w')); sys.exit(status != 0)"
)


def write_years(rig: Rig) -> tuple[list[str], Array, Array]:
    """With a fifth missing, as land. Returns the files, the checked points, and the months."""
    import h5py

    rows, columns = max(GRID[0] // rig.shrink, 2), GRID[1]
    land = np.outer(np.sin(np.linspace(0, 9, rows)), np.sin(np.linspace(0, 11, columns))) > 0.45
    names, points, months = [], [], []
    for year in YEARS:
        days = np.arange(f"{year}-01", f"{year + 1}-01", dtype="datetime64[D]")
        field = file_data.weather((len(days), rows, columns), year - YEARS[0])
        field += 10 * np.cos(np.linspace(0, 2 * np.pi, len(days), dtype="f4"))[:, None, None]
        names.append(FILES.replace("*", str(year)))
        path = rig.folder / names[-1]
        first = int((days[0] - np.datetime64("2001-01-01")).astype(int))
        stored = np.where(land, FILL, field)
        file_data.write_netcdf(path, stored, (1, rows, columns), True, first, _FillValue=FILL)
        with h5py.File(path, "r+") as file:
            file["time"].attrs["units"] = np.bytes_("days since 2001-01-01")
        points.append(np.where(land, np.nan, field)[CHECKED].astype("f8"))
        months.append(days.astype("datetime64[M]").astype(int) % 12)
    return names, np.concatenate(points), np.concatenate(months)


def is_near(want: Array, tolerance: float) -> Check:
    def check(got: Array) -> bool:
        got = np.where(got == FILL, np.nan, got)[CHECKED].reshape(want.shape)
        return bool(np.allclose(got, want, rtol=0, atol=tolerance, equal_nan=True))

    return check


def measured(rig: Rig, peer: Peer) -> Peer:
    """It leaves its peak memory in a file of its name."""
    launcher = [sys.executable, "-S", "-c", MEASURE, peer.name]
    return peer if rig.lacks(peer) else replace(peer, command=[*launcher, *peer.command])


def race(
    rig: Rig,
    names: Sequence[str],
    formula: str,
    steps: Sequence[str],
    run: Callable[..., None],
    want: Array,
    their_tolerance: float = 1e-3,
) -> None:
    """Every output is netCDF-4 without compression."""
    operand = f"t={FILES}:/{VARIABLE},join=time"
    ours = rig.ours(
        ["eval", formula, operand, "--compress", "none"], is_near(want, 1e-4), "auto", OUTPUT
    )
    # HDF5 reports each attribute that CDO's threads look for in vain.
    cdo = f"cdo -s -w -O -f nc4 -P {os.cpu_count()}"
    lines = " && ".join(f"{cdo} {step} 2>CDO.log" for step in steps)
    peers = [
        Peer(EVERYDAY, "CDO", ["sh", "-c", lines] if shutil.which("cdo") else ["cdo"], OUTPUT),
        script("xarray", run, names, OUTPUT, ["xarray", "dask", "flox", "netCDF4"]),
    ]
    theirs = rig.theirs([measured(rig, peer) for peer in peers], is_near(want, their_tolerance))
    print_race(formula, ours, theirs)
    for name in (run.peer.name for run in theirs):
        print(f"  peak memory of {name} {int((rig.folder / name).read_text()) / 1024:.0f} MiB")


def ten_years(rig: Rig) -> None:
    if not has_modules("climate", ["h5py"]):
        return
    names, points, months = write_years(rig)
    print(f"{len(points)} days in {mebibytes(*(rig.folder / name for name in names))} of files")
    means = np.stack([points[months == month].mean(axis=0) for month in range(12)])
    race(
        rig,
        names,
        'nanmean(t, by="time.month")',
        [f"-ymonmean [ {JOINED} ] {OUTPUT}"],
        climate.climatology,
        means,
    )
    race(
        rig,
        names,
        't - nanmean(t, by="time.month", keepdims=True)',
        [f"-ymonmean [ {JOINED} ] out.means", f"-ymonsub [ {JOINED} out.means ] {OUTPUT}"],
        climate.anomalies,
        points - means[months],
    )
    # CDO only estimates it, from a histogram.
    race(
        rig,
        names,
        f'nanpercentile(t, {PERCENTILE}, axis="time")',
        [
            f"-timmin [ {JOINED} ] out.min",
            f"-timmax [ {JOINED} ] out.max",
            f"-timpctl,{PERCENTILE} [ {JOINED} out.min out.max ] {OUTPUT}",
        ],
        climate.percentile,
        np.percentile(points, PERCENTILE, axis=0),
        their_tolerance=0.5,
    )
