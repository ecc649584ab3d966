"""netCDF files with dates, a global grid, bounds and missing values."""

import cftime
import netCDF4
import numpy as np
import xarray as xr

LAT = np.array([60.0, 20.0, -20.0, -60.0])
LON = np.arange(8) * 45.0
DAYS = "days since 2000-01-01"


def write_field(path, times, units=DAYS, calendar="standard", *, lon=LON, step=1, **options):
    """A variable t. Each time has the `step` around it as its bounds, unless that is None."""
    times = np.asarray(times)
    seed = np.abs(np.asarray(times[:1], "i8")).tolist() + [len(units)]
    rng = np.random.default_rng(seed)
    t = rng.normal(280, 10, (len(times), LAT.size, len(lon))).astype("f4")
    gaps = rng.random(t.shape) < 0.1
    gaps[:, 1, 2 % len(lon)] = True
    kind = options.pop("format", "NETCDF4")
    with netCDF4.Dataset(path, "w", format=kind) as file:
        file.createDimension("bnds", 2)
        for name, values, width, unit in (
            ("time", times, step, units),
            ("lat", LAT, -40, "degrees_north"),
            ("lon", np.asarray(lon), 360 / len(lon), "degrees_east"),
        ):
            file.createDimension(name, None if name == "time" else len(values))
            variable = file.createVariable(name, values.dtype, name)
            variable[:], variable.units = values, unit
            if width:
                variable.bounds = f"{name}_bnds"
                edges = values[:, None] + np.array([-0.5, 0.5]) * width
                file.createVariable(variable.bounds, "f8", (name, "bnds"))[:] = edges
        file["time"].calendar = calendar
        variable = file.createVariable(
            "t", "f4", ("time", "lat", "lon"), fill_value=-999, **options
        )
        variable[:], variable.units = np.ma.array(t, mask=gaps), "K"


def write_years(folder, calendar, years=(2003, 2004, 2005)):
    """Daily files, each with its own epoch and unit, whose names do not sort as their times do.
    Returns them joined, in float64."""
    for year, name in zip(years, "cab", strict=False):
        unit, size = ("hours", 24) if name == "a" else ("days", 1.0)
        units = f"{unit} since {year}-01-01"
        end = cftime.date2num(cftime.datetime(year + 1, 1, 1, calendar=calendar), units, calendar)
        times = np.arange(size / 2, end, size)
        write_field(folder / f"in_{name}.nc", times, units, calendar, step=size)
    parts = [load(folder / f"in_{name}.nc") for name in "cab"[: len(years)]]
    joined = xr.concat(parts, "time", data_vars="minimal")
    return joined.assign(t=joined.t.astype("f8"))


def load(path):
    decoder = xr.coders.CFDatetimeCoder(use_cftime=True)
    return xr.load_dataset(path, decode_times=decoder)
