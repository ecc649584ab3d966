"""Yearly netCDF files through xarray and Dask. xarray groups with flox if that is installed."""

from typing import Any

from bench.jobs import PERCENTILE, VARIABLE


def open_years(names: tuple[str, ...]) -> Any:
    import xarray

    joined = xarray.open_mfdataset(
        names,
        combine="nested",
        concat_dim="time",
        data_vars="minimal",
        coords="minimal",
        compat="override",
        chunks={"time": 73},
    )
    return joined[VARIABLE].drop_encoding()


def climatology(output: str, *names: str) -> None:
    open_years(names).groupby("time.month").mean().to_netcdf(output)


def anomalies(output: str, *names: str) -> None:
    months = open_years(names).groupby("time.month")
    (months - months.mean().compute()).drop_vars("month").to_netcdf(output)


def percentile(output: str, *names: str) -> None:
    series = open_years(names).chunk(time=-1, lat=16)
    series.quantile(PERCENTILE / 100, "time").astype("f4").to_netcdf(output)
