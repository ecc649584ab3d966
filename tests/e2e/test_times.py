"""Dates in CF's calendars: their parts, their ranges, and patterns that rebase and order them."""

import json

import cftime
import netCDF4
import numpy as np
import pytest
import xarray as xr
from dated_files import DAYS, load, write_field, write_years
from netcdf_files import read, set_attributes, write

CALENDARS = ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"]
PARTS = ["year", "month", "day", "hour", "minute", "second", "dayofyear", "days_in_month"]
ALL_PARTS = "stack([" + ", ".join(f'coord(v, "time.{part}")' for part in PARTS) + "])"


def write_times(host, name, times, units, calendar="standard"):
    write(host, name, np.arange(len(times)), time=times, units={"time": units})
    set_attributes(host, name, "time", calendar=calendar)
    return f"{name}:/v"


@pytest.mark.sweep(7)
@pytest.mark.filterwarnings("ignore::cftime.CFWarning")
@pytest.mark.parametrize(
    ("units", "calendar", "reach"),
    [
        *[("hours since 1700-03-01 06:30:15", calendar, 1e7) for calendar in CALENDARS],
        ("days since 1582-10-15", "Gregorian", 400),
        ("days since 1-1-1 0:0:0", "365_day", 1e6),
        ("d since 1850-1-1", "366_day", 1e5),
        ("Seconds since 1970-01-01T00:00:00Z", "standard", 4e9),
        ("minutes since 2000-01-01 00:00:00 +05:30", "standard", 1e7),
        ("hrs since 1900-01-01 00:00:00.0 UTC", "julian", 1e6),
        ("milliseconds since 1999-12-31 23:59:59.5", "noleap", 1e11),
        ("microseconds since 2000-01-01", "standard", 1e15),
        ("months since 1960-01-01", "360_day", 1e3),
        ("common_years since 0000-01-01", "noleap", 1e4),
        ("days since 2000-01-01", "tai", 1e4),
    ],
)
def test_the_parts_of_dates_are_cftimes(host, units, calendar, reach):
    times = np.unique(np.random.default_rng(0).integers(-reach, reach, 400))
    name = write_times(host, "in.nc", times, units, calendar)
    dates = cftime.num2date(times, units, calendar.lower())
    fields = [*PARTS[:6], "dayofyr", "daysinmonth"]
    want = np.array([[getattr(date, field) for date in dates] for field in fields])
    got = host.array("eval", ALL_PARTS, f"v={name}")
    # cftime counts on through the days that 1582 lacks.
    whole = want[0] != (1582 if calendar.lower() in ("standard", "gregorian") else -1e9)
    np.testing.assert_array_equal(got[:6], want[:6])
    np.testing.assert_array_equal(got[6:, whole], want[6:, whole])


def test_rounding_does_not_move_an_hour(host):
    name = write_times(host, "in.nc", 730121 + np.arange(48) / 24, "days since 1-1-1")
    assert host.array("eval", 'coord(v, "time.hour")', f"v={name}").tolist() == [*range(24)] * 2


def test_a_coordinate_follows_the_formula(host):
    write_field(host.folder / "in.nc", np.arange(5, dtype="i4"), lon=np.float32([0.1, 7, 9]))
    data = xr.load_dataset(host.folder / "in.nc", decode_times=False)

    def of(formula):
        return host.array("eval", formula, "t=in.nc:/t")

    got = of('coord(t, "lon")')
    assert (got.dtype, got.tolist()) == ("f4", [[data.lon.values.tolist()]])
    got = of('coord(t.T[..., ::-2], "time")')
    assert (got.dtype, got.tolist()) == ("i4", [[[4, 2, 0]]])
    assert of('coord(mean(t, axis="lon")[0], "lat")').tolist() == data.lat.values.tolist()
    want = data.t * np.cos(np.deg2rad(data.lat))
    np.testing.assert_allclose(of('t * cos(deg2rad(coord(t, "lat")))'), want)


@pytest.mark.parametrize(
    ("formula", "status", "complaint"),
    [
        ('coord(t, "height")', 65, 'no dimension "height" in (time, lat, lon)'),
        ('coord(t, "time.week")', 64, '"dayofyear"'),
        ('coord(t, "lat.month")', 65, "lat has no dates, since its units are 'degrees_north'"),
        ('coord(roll(t, 1, axis=2), "lon")', 65, "lon has no coordinates any more"),
        ("coord(t, 0)", 64, "a coordinate's name"),
    ],
)
def test_a_coordinate_that_is_not_there(host, formula, status, complaint):
    write_field(host.folder / "in.nc", [0.0, 1.0])
    assert complaint in host.run("eval", formula, "t=in.nc:/t", status=status)[1]


@pytest.mark.parametrize(
    ("times", "units", "calendar", "complaint"),
    [
        ([0, 9.97e36], DAYS, "standard", "is no date"),
        ([0, np.nan], DAYS, "standard", "is no date"),
        ([0, 1], DAYS, "none", "'none', is none of CF's"),
        ([0, 1], "days since 2001-02-29", "standard", "has no dates"),
    ],
)
def test_times_that_are_no_dates(host, times, units, calendar, complaint):
    name = write_times(host, "in.nc", times, units, calendar)
    assert complaint in host.run("eval", 'coord(v, "time.year")', f"v={name}", status=65)[1]
    assert host.text("info", name) and host.text("convert", name, "-o", "out.nc") == ""


@pytest.mark.sweep(1)
@pytest.mark.parametrize(("calendar", "output"), [("standard", "nc"), ("360_day", "zarr")])
def test_files_are_put_in_order_and_rebased(host, calendar, output):
    want = write_years(host.folder, calendar)
    assert "give the item join=time" in host.warning("stats", "in_?.nc:/t")
    host.text("convert", "in_?.nc:/t,join=time", "-o", f"out.{output}:/t")
    got = load(host.folder / f"out.{output}")
    xr.testing.assert_equal(got, want)
    assert got.time.encoding["units"] == "days since 2003-01-01"


@pytest.mark.parametrize(
    ("first", "second", "units", "want"),
    [
        (np.int32([0, 1]), np.int32([12, 36]), "hours since 2000-01-03", [0, 1, 2.5, 3.5]),
        (np.int16([0, 1]), np.int16([0]), "days since 2100-01-01", [0, 1, 36525]),
        (np.float32([0]), np.float32([1]), "seconds since 2050-01-01", [0, 18263 + 1 / 86400]),
        ([0.0], [1.0, 2.0], "months since 2000-01-01", [0, 31, 60]),
        ([0.0], [20000301.5], "day as %Y%m%d.%f", [0, 60.5]),
    ],
)
def test_rebasing_loses_nothing(host, first, second, units, want):
    write_times(host, "d0.nc", first, DAYS)
    write_times(host, "d1.nc", second, units, "proleptic_gregorian")
    host.text("convert", "d?.nc:/v", "-o", "out.nc")
    np.testing.assert_allclose(read(host, "out.nc", "time"), want, rtol=1e-15)
    np.testing.assert_allclose(host.array("eval", 'coord(v, "time")', "v=d?.nc:/v"), want, 1e-15)


@pytest.mark.sweep(3)
@pytest.mark.parametrize("join", ["", ",join=0", ",join=time"])
@pytest.mark.parametrize(("year", "calendar"), [(2000, "noleap"), (1500, "proleptic_gregorian")])
def test_calendars_that_differ_are_refused(host, join, year, calendar):
    for day in range(3):
        units = f"days since {year}-01-01"
        write_times(host, f"d{day}.nc", [30 * day], units, calendar if day == 2 else "gregorian")
    message = host.error(65, "convert", f"d?.nc:/v{join}", "-o", "out.nc")
    assert f"d2.nc: its time is in the {calendar} calendar" in message
    if "time" not in join:
        assert host.text("print", f"d?.nc:/v{join}", "--align", "position") == "0\n0\n0\n"


@pytest.mark.parametrize(
    ("parts", "outcome"),
    [
        ([[5, 6], [], [1], [2, 3]], [1, 2, 3, 5, 6]),
        ([[1, 0], [9], [4, 3]], [9, 4, 3, 1, 0]),
        ([[3, 4], [0, 1], [1, 2]], "d2.nc: its time overlaps that of d1.nc, from 2000-01-02 on"),
        ([[0, 2], [1, 3]], "overlaps"),
        ([[1], [1]], "overlaps"),
        ([[0, 1], [3, 2]], "d1.nc: its time runs the other way than that in d0.nc"),
        ([[0, 1], [np.nan]], "d1.nc: its time has a value that is no number"),
    ],
)
def test_the_order_of_files(host, parts, outcome):
    for number, times in enumerate(parts):
        write(host, f"d{number}.nc", times, time=np.float64(times), units={"time": DAYS})
    if isinstance(outcome, str):
        assert outcome in host.error(65, "print", "d?.nc:/v,join=time")
    else:
        assert host.array("convert", "d?.nc:/v,join=time").tolist() == outcome


def test_joining_along_any_dimension(host):
    for name, lat in (("a", [30, 40]), ("b", [10]), ("c", [-5, 0])):
        write(host, f"{name}.nc", [lat, lat], time=[0, 1], lat=lat)
    host.text("convert", "?.nc:/v,join=lat[lat=0..30]", "-o", "out.nc:/v")
    assert read(host, "out.nc") == [read(host, "out.nc", "lat")] * 2 == [[0, 10, 30]] * 2
    assert 'no dimension "lon" in (time, lat)' in host.error(65, "print", "?.nc:/v,join=lon")
    xr.Dataset({"v": (("time", "lat"), np.zeros((2, 1), "f4"))}).to_netcdf(host.folder / "d.nc")
    assert "d.nc: has no coordinates for lat" in host.error(65, "print", "?.nc:/v,join=lat")


def test_info_shows_ranges(host):
    write_years(host.folder, "360_day", (2003, 2004))
    lines = host.text("info", "in_c.nc").splitlines()
    assert sorted(line.strip() for line in lines if " from " in line) == [
        "lat from 60 to -60",
        "lon from 0 to 315",
        "time from 2003-01-01T12:00 to 2003-12-30T12:00",
    ]
    assert "to 2004-12-30T12:00, not in order" in host.text("info", "in_?.nc:/t")
    name = "in_?.nc:/t,join=time[time=2004-02, lon=-50..50, lat=20]"
    assert json.loads(host.text("info", name, "--json"))[0]["ranges"] == {
        "time": ["2004-02-01T12:00", "2004-02-30T12:00"],
        "lon": [-45, 45],
    }


def test_a_float32_time_that_repeats_is_an_overlap(host):
    times = (60000 + np.arange(3) / 24).astype("f4")
    write_field(host.folder / "a.nc", times, "days since 1850-01-01", step=None)
    write_field(host.folder / "b.nc", [2.0, 3.0], "hours since 2014-04-11", step=None)
    assert "from 2014-04-11T02:00 on" in host.error(65, "print", "?.nc:/t,join=time")


@pytest.mark.parametrize("bare", ["a.nc", "b.nc"])
def test_times_without_units_are_not_given_another_files_epoch(host, bare):
    write_field(host.folder / "a.nc", [0.0, 1.0])
    write_field(host.folder / "b.nc", [5.0, 6.0])
    with netCDF4.Dataset(host.folder / bare, "a") as file:
        file["time"].delncattr("units")
    assert "no coordinates for time" in host.warning("convert", "?.nc:/t", "-o", "out.nc:/t")
    assert "cannot be converted" in host.error(65, "print", "?.nc:/t,join=time")


def test_the_first_files_valid_range_hides_no_later_time(host):
    for name, times in ("a.nc", [0.0, 1.0]), ("b.nc", [2.0, 3.0]):
        write_field(host.folder / name, times)
        with netCDF4.Dataset(host.folder / name, "a") as file:
            file["time"].valid_range = times
    host.text("convert", "?.nc:/t", "-o", "out.nc:/t")
    with netCDF4.Dataset(host.folder / "out.nc") as file:
        assert file["time"][:].tolist() == [0, 1, 2, 3]
