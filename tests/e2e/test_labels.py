"""The names of stations, where netCDF stores them as rows of characters."""

import netCDF4
import numpy as np
import pytest
import xarray as xr

NAMES = ["Oslo", "São Paulo", "Köln"]
T = xr.DataArray(np.arange(6.0).reshape(3, 2), {"station": NAMES}, ("station", "n"), "t")
FORMS = pytest.mark.parametrize("form", ["NETCDF3_64BIT", "NETCDF4_CLASSIC"])


def load(host, name):
    return xr.load_dataset(host.folder / name)


@FORMS
@pytest.mark.parametrize(("encoding", "unlimited"), [(None, []), ("latin1", ["station"])])
def test_labels_that_are_named_as_their_dimension(host, form, encoding, unlimited):
    """xarray gives strings an _Encoding, and bytes none."""
    t = T.assign_coords(station=[name.encode(encoding) for name in NAMES]) if encoding else T
    for name, own in (("in.nc", t), ("other.nc", t[[1, 0, 2]])):
        own.to_netcdf(host.folder / name, format=form, unlimited_dims=unlimited)
    with netCDF4.Dataset(host.folder / "in.nc") as file:
        assert file["station"].ndim == 2
    assert host.text("print", "in.nc:/t[station=São Paulo]") == "2\n3\n"
    host.text("eval", "2 * t", "t=in.nc:/t[::-2]", "-o", "out.nc:/t")
    xr.testing.assert_equal(load(host, "out.nc").t, 2 * T[::-2])
    host.text("convert", "in.nc", "--all", "-o", "all.nc")
    xr.testing.assert_equal(load(host, "all.nc"), T.to_dataset())
    host.text("convert", "in.nc:/t", "-o", "out.zarr:/t")
    xr.testing.assert_equal(
        xr.open_zarr(host.folder / "out.zarr", consolidated=False, chunks=None).t, T
    )
    assert "another order" in host.error(65, "multiply", "in.nc:/t", "other.nc:/t")


def test_a_result_joins_the_file_that_has_its_labels(host):
    T.to_netcdf(host.folder / "in.nc", format="NETCDF4_CLASSIC")
    host.text("eval", "2 * t", "t=in.nc:/t", "-o", "in.nc:/twice")
    xr.testing.assert_equal(load(host, "in.nc").twice, 2 * T)
    with netCDF4.Dataset(host.folder / "in.nc") as file:
        assert file.data_model == "NETCDF4_CLASSIC"
    host.text("eval", "t", "t=in.nc:/t[1:]", "-o", "in.nc:/some")
    assert load(host, "in.nc").some.station_2.values.tolist() == NAMES[1:]


@FORMS
def test_labels_in_a_rare_encoding(host, form):
    T.to_netcdf(host.folder / "in.nc", format=form)
    with netCDF4.Dataset(host.folder / "in.nc", "a") as file:
        file["station"].setncattr("_Encoding", "gbk")
    assert "no coordinates for station" in host.warning("convert", "in.nc:/t", "-o", "out.nc:/t")


@FORMS
def test_labels_with_a_role(host, form):
    name = ("station", NAMES, {"cf_role": "timeseries_id"})
    data = xr.Dataset({"t": T.variable, "name": name}, attrs={"featureType": "timeSeries"})
    data.to_netcdf(host.folder / "in.nc", format=form)
    expected = data.set_coords("name")
    host.text("eval", "2 * t", "t=in.nc:/t[::-1]", "-o", "out.nc:/t")
    xr.testing.assert_equal(load(host, "out.nc").t, 2 * expected.t[::-1])
    host.text("eval", "2 * t", "t=in.nc", "--all", "-o", "all.nc")
    xr.testing.assert_equal(load(host, "all.nc"), 2 * expected)


def test_a_quoted_label_may_hold_a_comma(host):
    names = ["Oslo", "Oslo, Blindern", "'s-Hertogenbosch"]
    t = xr.DataArray([[0, 1], [2, 3], [4, 5]], {"station": names}, ("station", "day"), "t")
    t.to_netcdf(host.folder / "in.nc")
    for selection, want in {
        'station="Oslo, Blindern"': "2\n3\n",
        "station = 'Oslo, Blindern' , day=1:": "3\n",
        "station=Oslo, day=1:": "1\n",
        "station='s-Hertogenbosch, day=1:": "5\n",
    }.items():
        assert host.text("print", f"in.nc:/t[{selection}]") == want


@pytest.mark.parametrize("length", [2, None])
def test_labels_of_one_letter_in_a_classic_file(host, length):
    with netCDF4.Dataset(host.folder / "in.nc", "w", format="NETCDF3_CLASSIC") as file:
        file.createDimension("pol", length)
        file.createVariable("pol", "S1", ("pol",))[:] = np.array([b"H", b"V"])
        file.createVariable("t", "f4", ("pol",))[:] = [3, 4]
    assert host.text("print", "in.nc:/t[pol=V]") == "4\n"
    want = xr.Dataset({"t": ("pol", [3, 4])}, {"pol": ["H", "V"]})
    for name in ("all.nc", "all.zarr"):
        host.text("convert", "in.nc", "--all", "-o", name)
        xr.testing.assert_equal(load(host, name), want)


def test_roles_in_a_pattern(host):
    """The last file's role is on a variable of another name."""
    for number, name in enumerate(["name", "name", "code"]):
        role = ("station", NAMES, {"cf_role": "timeseries_id"})
        data = xr.Dataset({"t": T.variable, name: role}, attrs={"featureType": "timeSeries"})
        data.to_netcdf(host.folder / f"in{number}.nc")
    host.text("convert", "in[01].nc:/t,join=1", "-o", "out.nc:/t")
    assert load(host, "out.nc").t["name"].values.tolist() == NAMES
    assert host.array("convert", "in?.nc:/t,join=1").tolist() == np.tile(T, 3).tolist()
