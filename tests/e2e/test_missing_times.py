"""xarray's NaT: the least int64 among dates or durations, which no attribute marks."""

import h5py
import numpy as np
import pytest
import xarray as xr

NAT = -(2**63)
DATES = np.array(["NaT", "2001-01-01", "2001-01-05", "2001-02-03"], "M8[ns]")
FINE = DATES + np.arange(4).astype("m8[ns]")


def write(host, name, dates=DATES, **encoding):
    values = {"d": dates, "span": dates - dates[1], "x": [1.0, 2, 4, 8]}
    data = xr.Dataset({key: ("time", own) for key, own in values.items()}, {"time": dates})
    data.coords["seen"] = ("time", dates)
    encoding = {key: encoding for key in ("d", "time", "seen")}
    if name.endswith(".zarr"):
        data.to_zarr(host.folder / name, encoding=encoding, consolidated=False)
    else:
        data.to_netcdf(host.folder / name, encoding=encoding)
    return data


@pytest.mark.parametrize("variable", ["in.nc:/d", "in.nc:/span", "in.zarr:/d"])
def test_values_with_nat(host, variable):
    write(host, variable.split(":")[0])
    assert f"missing={NAT}" in host.warning("eval", "min(d)", f"d={variable}")
    assert "NaT" in host.warning("eval", "diff(d[::-1])", f"d={variable}")
    assert "NaT" in host.error(65, "eval", "d + 1", f"d={variable}", "--strict", "-o", "out.npy")
    assert "out.npy" not in host.files()
    assert host.text("print", f"{variable},missing={NAT}") == "nan\n0\n4\n33\n"
    assert host.text("print", f"{variable}[1:]") == "0\n4\n33\n"
    assert host.text("eval", "min(d)", f"d={variable},decode=no") == f"{NAT}\n"


def test_nanoseconds_stay_exact_and_copies_keep_nat(host):
    data = write(host, "in.nc", FINE, units="nanoseconds since 1970-01-01")
    got = host.array("eval", "d", "d=in.nc:/d[1:]")
    assert got.dtype == np.int64 and got.tolist() == FINE[1:].astype(np.int64).tolist()
    host.text("convert", "in.nc", "--all", "-o", "all.nc")
    xr.testing.assert_equal(xr.load_dataset(host.folder / "all.nc"), data)


def test_other_storage_of_nat(host):
    with h5py.File(host.folder / "in.h5", "w") as file:
        for name, dtype in ("big", ">i8"), ("marked", "<i8"), ("count", "<i8"):
            file[name] = np.array([NAT, 128, -1], dtype)
        file["big"].attrs["units"] = file["marked"].attrs["units"] = "hours"
        file["marked"].attrs["_FillValue"] = -1
    assert "NaT" in host.warning("stats", "in.h5:/big")
    assert host.text("print", "in.h5:/big[1:]") == "128\n-1\n"
    assert host.text("print", "in.h5:/marked") == "nan\n128\nnan\n"
    assert host.text("eval", "min(x)", "x=in.h5:/count") == f"{NAT}\n"


def test_a_time_axis_with_nat(host):
    data = write(host, "in.nc")
    assert "time from 2001-01-01" in host.text("info", "in.nc:/x")
    assert host.text("print", "in.nc:/x[time=..2001-01]") == "2\n4\n"
    assert host.text("eval", 'coord(x, "time")', "x=in.nc:/x") == "nan\n0\n4\n33\n"
    assert host.text("eval", 'coord(x, "seen")', "x=in.nc:/x") == "nan\n0\n4\n33\n"
    assert "no date" in str(host.run("eval", 'sum(x, every="month")', "x=in.nc:/x", status=65))
    assert "no order" in host.error(65, "print", "in.nc:/x,join=time")
    write(host, "other.nc", units="hours since 2000-01-01")
    host.text("multiply", "in.nc:/x", "other.nc:/x", "-o", "out.nc:/x")
    xr.testing.assert_equal(xr.load_dataset(host.folder / "out.nc").x, data.x**2)


def test_a_pattern_with_nat_and_two_epochs(host):
    later = DATES + np.timedelta64(100, "D")
    parts = [write(host, "a0.nc"), write(host, "a1.nc", later)]
    assert "NaT" in host.warning("eval", "min(d)", "d=a?.nc:/span,join=0[1:]")
    host.text("convert", "a?.nc:/x,join=0", "-o", "out.nc:/x")
    xr.testing.assert_equal(xr.load_dataset(host.folder / "out.nc").x, xr.concat(parts, "time").x)
