"""Selection by coordinate, against xarray and a search of every longitude."""

import netCDF4
import numpy as np
import pytest
import xarray as xr
from dated_files import LON, load, write_field
from netcdf_files import read, write


@pytest.mark.parametrize(
    ("items", "selection"),
    [
        ("time=2001", {"time": "2001"}),
        ("time=2000-02..2000-03", {"time": slice("2000-02", "2000-03")}),
        ("time = ..2000-01-02T06", {"time": slice(None, "2000-01-02T06")}),
        ("time=2000-12-30T18:00..", {"time": slice("2000-12-30T18:00", None)}),
        ("time=2000-03-01T06:00:00", {"time": slice("2000-03-01T06", "2000-03-01T06")}),
        ("time=2000-03-01T07:00+01:00", {"time": slice("2000-03-01T06", "2000-03-01T06")}),
        ("time=2000-02-01..2000-02-31", {"time": "2000-02"}),
        ("lat=-20..60, lon=45", {"lat": slice(60, -20), "lon": 45}),
        ("lat=30..-90, lon=..100", {"lat": slice(30, -90), "lon": slice(None, 100)}),
        ("lon=1:3, time=2001-01-01", {"lon": slice(45, 90), "time": "2001-01-01"}),
        ("..., 0, lat=20", {"lat": 20, "lon": 0}),
    ],
)
@pytest.mark.parametrize("calendar", ["standard", "360_day"])
@pytest.mark.sweep(4)
def test_as_xarray_selects(host, calendar, items, selection):
    write_field(host.folder / "in.nc", np.arange(1500) / 4, calendar=calendar, step=0.25)
    host.text("convert", f"in.nc:/t[{items}]", "-o", "out.nc:/t")
    got, want = load(host.folder / "out.nc"), load(host.folder / "in.nc").sel(selection)
    xr.testing.assert_equal(got.t, want.t)
    xr.testing.assert_equal(got.time_bnds, want.time_bnds)


GRIDS = {
    "from 0": LON,
    "from -180": LON - 180,
    "falling": LON[::-1],
    "with both ends": np.arange(9) * 45.0,
    "rolled": np.roll(LON, 3),
    "regional": np.array([135.0, 180.0, -135.0, -90.0]),
    "with a gap": np.array([0.0, 225.0, 270.0, 315.0]),
    "unsigned": LON.astype("u2"),
}


@pytest.mark.sweep(3)
@pytest.mark.parametrize("grid", GRIDS)
def test_longitudes_wrap_and_rise(host, grid):
    lon = GRIDS[grid]
    write(host, "in.nc", [lon % 360], time=[0], lon=lon)
    for west, east in [(-100, 50), (-180, 180), (100, 400), (170, -130), (-700, -490), (90, 225)]:
        end = min(east + 360 * (east < west), west + 359)
        want = [x for x in range(west, end + 1) if x % 360 in lon % 360]
        host.text("convert", f"in.nc:/v[lon={west}..{east}]", "-o", "out.nc:/v", "-f")
        assert read(host, "out.nc", "lon") == want
        assert read(host, "out.nc") == [[x % 360 for x in want]]
    assert host.text("print", "in.nc:/v[0, lon=-135]") == "225\n"


@pytest.mark.sweep(1)
@pytest.mark.parametrize(
    "storage",
    [
        {"chunksizes": (2, 3, 36), "zlib": True},
        {"format": "NETCDF3_64BIT_OFFSET"},
        {"chunksizes": (3, 2, 5), "zlib": True},
    ],
    ids=["rows", "classic", "tiles"],
)
def test_across_the_meridian(host, storage):
    for number in range(2):
        times = np.arange(7.0) + 7 * number
        write_field(host.folder / f"in{number}.nc", times, lon=np.arange(36) * 10.0, **storage)
    data = xr.concat([load(host.folder / f"in{n}.nc") for n in (0, 1)], "time", data_vars="minimal")
    want = data.isel(time=slice(3, 11), lon=[*range(29, 36), *range(5)])
    want["lon_bnds"] -= 360 * (want.lon > 180)
    want["lon"] = (want.lon + 180) % 360 - 180
    name = "in?.nc:/t[time=2000-01-04..2000-01-11, lon=-70..40]"
    for output in ("out.nc", "out.zarr"):
        host.text("convert", name, "-o", f"{output}:/t", "--chunk", "64")
        xr.testing.assert_equal(load(host.folder / output), want)
    host.text("eval", "t[:, ::-1, ::-5].T", f"t={name}", "-o", "turned.nc:/t")
    turned = load(host.folder / "turned.nc")
    xr.testing.assert_equal(turned.t, want.t[:, ::-1, ::-5].T)
    xr.testing.assert_equal(turned.lon_bnds, want.lon_bnds[::-5])
    host.text("merge", *host.shards(3, "eval", "t * 1", f"t={name}"), "-o", "merged.nc:/t")
    xr.testing.assert_equal(load(host.folder / "merged.nc").t, want.t)


@pytest.mark.parametrize(("chunks", "touched"), [((1, 4, 36), 3), ((1, 2, 6), 3 * 1 * 2)])
def test_only_what_is_selected_is_decoded(host, chunks, touched):
    lon = np.arange(36) * 10.0
    write_field(host.folder / "in.nc", np.arange(40.0), lon=lon, chunksizes=chunks, zlib=True)
    name = "in.nc:/t[time=2000-02-01..2000-02-03, lat=0.., lon=-30..30]"
    assert host.report("convert", name, "-o", "out.npy")["chunks_decoded"] == touched


def test_files_side_by_side_wrap_too(host):
    for name, lon in zip("abc", np.split(np.arange(12) * 30.0, 3), strict=True):
        write(host, f"{name}.nc", [lon], time=[0], lon=lon)
    host.text("convert", "?.nc:/v,join=lon[lon=-60..30]", "-o", "out.nc:/v")
    assert read(host, "out.nc", "lon") == [-60, -30, 0, 30]
    assert read(host, "out.nc") == [[300, 330, 0, 30]]


def test_what_lies_along_longitudes_wraps_with_them(host):
    write_field(host.folder / "in.nc", [0.0])
    with netCDF4.Dataset(host.folder / "in.nc", "a") as file:
        file.createVariable("height", "i2", ("lat", "lon"))[:] = np.arange(32).reshape(4, 8)
        file["t"].coordinates = "height"
    host.text("convert", "in.nc:/t[lat=20.., lon=-90..45]", "-o", "out.nc:/t")
    assert read(host, "out.nc", "height") == [[6, 7, 0, 1], [14, 15, 8, 9]]
    got = host.array("eval", 'coord(t[:, ::-1].T, "height")', "t=in.nc:/t[lat=20.., lon=-90..0]")
    assert got.tolist() == [[[14], [6]], [[15], [7]], [[8], [0]]]
    host.text("convert", "in.nc:/t[lon=-45]", "-o", "one.nc:/t")
    assert (read(host, "one.nc", "lon"), read(host, "one.nc", "lon_bnds")) == (-45, [-67.5, -22.5])
    assert host.text("eval", 'coord(t, "lon")', "t=in.nc:/t[lon=-45]") == "-45\n"


@pytest.mark.parametrize(
    ("points", "item", "want"),
    [
        (np.float32([35.1, 35.2, 35.3, 35.4]), "35.2..35.3", [1, 2]),
        (np.float32([35.1, 35.2, 35.3]).astype("f8"), "35.1", 0),
        (np.arange(5) * 0.1, "0.3", 3),
        (np.int64([2**62, 2**62 + 1, 2**62 + 2]), str(2**62 + 1), 1),
        (np.float32([3e-9, 2e-9, 1e-9]), "..2e-9", [1, 2]),
        ([7, 3, 5, 1], "5", 2),
        (["Oslo", "Ås"], "Ås", 1),
        (["Oslo", "Ås"], "'Oslo'", 0),
        (np.arange(70_000), "65535..65537", [65535, 65536, 65537]),
        ([1000, 850, 500], "800", "there is no x=800; the nearest is 850"),
        ([5000000.25, 5000030.25], "5000000", "the nearest is 5000000.25"),
        ([1000, 850, 500], "0..100", "selects nothing, since x runs from 500 to 1000"),
        ([7, 3, 5, 1], "1..3", "x is not in order"),
        ([1, 1, 2], "1", "more than once"),
        ([1, 2], "35:70", "selects none of the 2 indices"),
        ([1, 2], "1991-01", "x takes a number"),
        (["Oslo", "Ås"], "Bø", "there is no x=Bø"),
        (["Oslo", "Ås"], "A..Z", "holds texts"),
    ],
)
def test_kinds_of_coordinates(host, points, item, want):
    name = write(host, "in.nc", np.arange(len(points)), x=points) + f"[x={item}]"
    if isinstance(want, str):
        assert want in host.error(65, "print", name)
    else:
        assert host.array("convert", name).tolist() == want


@pytest.mark.parametrize(
    ("items", "status", "complaint"),
    [
        ("time=1999", 65, "time runs from 2000-01-01 to 2000-03-10"),
        ("time=2000-02-30", 65, "selects nothing"),
        ("time=2000-02..2000-01", 65, "selects nothing"),
        ("time=2000-13", 65, "takes a date"),
        ("time=1.5", 65, "takes a date"),
        ("lon=10..20", 65, "selects nothing"),
        ("lon=-10", 65, "the nearest is 0"),
        ("level=1", 65, 'no dimension "level"'),
        ("lat=20, lat=60", 65, "along lat twice"),
        ("0, time=2000", 65, "along time twice"),
        ("lat=", 64, "NAME=LOW..HIGH"),
        ("lat=1...2", 64, "NAME=LOW..HIGH"),
        ("lat=::0", 64, "step cannot be 0"),
    ],
)
def test_bad_selections(host, items, status, complaint):
    write_field(host.folder / "in.nc", np.arange(70.0))
    assert complaint in host.error(status, "convert", f"in.nc:/t[{items}]", "-o", "out.nc")
    assert host.files() == ["in.nc"]


def test_arrays_without_coordinates(host):
    assert "no dimension" in host.error(65, "print", host.store([1, 2]) + "[x=1]")
    xr.Dataset({"v": ("x", [5, 6, 7])}).to_zarr(host.folder / "in.zarr", consolidated=False)
    assert "x has no coordinates" in host.error(65, "print", "in.zarr:/v[x=1]")
    assert host.text("print", "in.zarr:/v[x=::-2]") == "7\n5\n"


@pytest.mark.parametrize(
    ("values", "item", "want"),
    [
        (np.array([1e5, 5e4, 0.04, 0.02, 0.01], "f4"), "0.01", [4]),
        (np.array([1e5, 5e4, 0.04, 0.02, 0.01], "f4"), "0.04..1", [2]),
        (5e6 + np.arange(9) / 10, "5000000.1..5000000.3", [1, 2, 3]),
        (5e6 + np.arange(9.0), "5000000.2..5000002", [1, 2]),
    ],
)
def test_rounding_never_reaches_another_value(host, values, item, want):
    write(host, "in.nc", np.arange(len(values)), z=values)
    assert [float(x) for x in host.text("print", f"in.nc:/v[z={item}]").split()] == want


@pytest.mark.parametrize(
    ("units", "first", "step", "part", "want"),
    [
        ("days since 1850-01-01", 60000, 1 / 24, "hour", range(24)),
        ("seconds since 1970-01-01", 11000 * 86400, 3600, "hour", range(24)),
        ("years since 1850-01-01", 150, 1 / 12, "month", range(1, 13)),
    ],
)
def test_float32_times_are_the_round_ones_that_were_meant(host, units, first, step, part, want):
    times = (first + step * np.arange(len(want))).astype("f4")
    write_field(host.folder / "in.nc", times, units, step=None)
    parts = host.text("eval", f'coord(t, "time.{part}")', "t=in.nc:/t")
    assert parts.split() == [str(number) for number in want]
