"""Arrays are paired by position, and their coordinates say when that is a mistake."""

import cftime
import numpy as np
import pytest
from netcdf_files import advised, other_tool, read, set_attributes, variables, write

LAT = [-30.0, 0.0, 30.0]
FIELD = np.array([[1, 2], [3, 4], [8, 9]], "f4")
LON = np.arange(0, 360, 0.3)


@pytest.fixture
def mirrored(host):
    """One field, stored from the south and from the north."""
    south = write(host, "a.nc", FIELD, lat=LAT, lon=[0, 10])
    return south, write(host, "b.nc", FIELD[::-1], lat=np.float32(LAT[::-1]), lon=[0, 10])


def test_every_command_refuses_a_mirror_image(host, mirrored):
    a, b = mirrored
    formulas = ["a - b", "sum(a * b)", "where(a > 0, 0, b)", "a - mean(b, axis=1, keepdims=True)"]
    jobs = [["eval", formula, f"a={a}", f"b={b}"] for formula in formulas]
    jobs += [["multiply", a, b], ["dot", a, b], ["gemm", a, b, "--trans-a"]]
    jobs += [["gemm", a, host.store(np.eye(2)), b], ["multiply", f"{a}[::-1]", f"{b}[::-1]"]]
    for job in jobs:
        for shard in ([], ["--shard", "1/2"]):
            message = host.error(65, *job, *shard, "-o", "out.h5")
            assert "lat runs the other way" in message and "[::-1]" in message
    assert "out.h5" not in host.files()
    assert "lat" in host.warning("compare", a, b, status=1)
    assert "lat" in host.error(65, "compare", a, b, "--strict")


def test_what_the_user_has_lined_up_or_shifted_is_silent(host, mirrored):
    a, b = mirrored
    for left, right, options, want in [
        (a, f"{b}[::-1]", [], FIELD * 0),
        (a, f"{a}[::-1]", [], FIELD - FIELD[::-1]),
        (a, b, ["--align", "position"], FIELD - FIELD[::-1]),
        (f"{a}[1:]", f"{a}[:-1]", [], np.diff(FIELD, axis=0)),
        (f"{a}[1:2]", f"{b}[1:2]", [], [[0, 0]]),
        (a, f"{b}[:1]", [], FIELD - FIELD[-1]),
    ]:
        got = host.array("eval", "a - b", f"a={left}", f"b={right}", "--strict", *options)
        np.testing.assert_array_equal(got, want)
    assert host.text("eval", "a - mean(b)", f"a={a}[0, 0]", f"b={b}") == "-3.5\n"


@pytest.mark.parametrize(
    ("name", "first", "second", "outcome"),
    [
        ("lon", LON, LON.astype("f4"), None),
        ("lon", LON, np.linspace(0, 359.7, LON.size), None),
        ("lon", [-20, -10], [340, 350], None),
        ("lon", LON, np.float32(LON - 180), "give it the slice [lon="),
        ("lon", LON, LON + 0.01, "other coordinates"),
        ("x", [0, 90, 180, 270], [-180, -90, 0, 90], "other coordinates"),
        ("x", [1, 2, 3], [2, 3, 1], "another order"),
        ("x", [1, np.nan, 3], [1, np.nan, 3], None),
        ("x", 1.4e9 + np.arange(3), 1.4e9 + np.arange(1, 4), "other coordinates"),
        ("x", np.arange(70_000), np.arange(70_000)[::-1], "other way"),
        ("x", np.arange(70_000), [*range(69_999), 9], "other coordinates"),
        ("station", ["Oslo", "Ås", "Bø"], ["Oslo", "Ås", "Bø"], None),
        ("station", ["Oslo", "Ås", "Bø"], ["Ås", "Oslo", "Bø"], "another order"),
        ("station", ["Oslo", "Ås"], ["Oslo", "Bø"], "other coordinates"),
        ("time", [0, 1, 2], [365, 366, 367], None),
        ("time", [0, 1, 2], [2, 1, 0], "other way"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_kinds_of_difference(host, name, first, second, outcome):
    ones = np.ones(len(first))
    job = [
        "dot",
        write(host, "a.nc", ones, **{name: first}),
        write(host, "b.nc", ones, **{name: second}),
    ]
    if outcome is None:
        assert host.text(*job) == f"{len(first)}\n"
    elif outcome == "other coordinates":
        assert outcome in host.warning(*job)
    else:
        assert outcome in host.error(65, *job)


def test_dimensions_need_not_share_a_name(host):
    a = write(host, "a.nc", [1, 2, 3], lat=LAT)
    b = write(host, "b.nc", [3, 2, 1], latitude=LAT[::-1])
    assert "its latitude runs the other way than lat" in host.error(65, "multiply", a, b)
    assert "b.nc" in host.error(65, "print", "?.nc:/v,join=new")


def test_gemm_sums_over_axes_of_one_name(host):
    x = write(host, "x.nc", np.eye(2), sample=[0, 1], feature=[0, 1])
    w = write(host, "w.nc", np.eye(2), unit=[0, 1], feature=[0, 1])
    assert "add --trans-b" in host.warning("gemm", x, w)
    assert "drop --trans-a" in host.warning("gemm", x, w, "--trans-a", "--trans-b")
    for job in ([x, w, "--trans-b"], [x, x], [x, x, "--trans-a"], [x, w, "--align", "position"]):
        assert host.text("gemm", *job) == "1 0\n0 1\n"


def write_days(host, lats, days=None, epochs=None):
    for n, lat in enumerate(lats):
        units = {"time": f"days since {epochs[n]}"} if epochs else None
        time = days[n] if days else [2 * n, 2 * n + 1]
        write(host, f"d{n}.nc", np.full((2, 3), n), units=units, time=time, lat=lat)


def test_the_files_of_a_pattern_must_be_on_one_grid(host):
    write_days(host, [LAT, [1, 2, 3], [1, 2, 3], LAT[::-1]])
    _, err = host.run("stats", "d?.nc:/v", status=65)
    warning, refusal = err.splitlines()
    assert "warning: d1.nc" in warning and refusal.startswith("gpuproc: d3.nc: its lat runs")
    assert "d1.nc" in host.warning("stats", "d?.nc:/v[:6]")
    assert "d3.nc" in host.warning("stats", "d[03].nc:/v[:, 0]")
    assert "d3.nc" in host.warning("compare", "d[03].nc:/v", 1, status=1)
    for job in (["d?.nc:/v[2:6]"], ["d[03].nc:/v[:, 1]"], ["d?.nc:/v", "--align", "position"]):
        assert host.text("stats", *job)
    host.text("convert", "d?.nc:/v[3:5]", "-o", "out.nc")
    assert (read(host, "out.nc", "lat"), read(host, "out.nc", "time")) == ([1, 2, 3], [3, 4])


@pytest.mark.parametrize(
    ("days", "culprit"),
    [([[0, 1], [1, 2]], "d1"), ([[2, 3], [0, 1]], "d1"), ([[0, 1], [2, 3], [3, 4]], "d2")],
)
def test_a_joined_coordinate_that_repeats_or_turns_back(host, days, culprit):
    write_days(host, [LAT] * len(days), days)
    assert f"time repeats or turns back in {culprit}" in host.warning("stats", "d?.nc:/v")
    for name in ("d?.nc:/v,join=0", "d?.nc:/v,join=new", "d?.nc:/v[:2]"):
        assert host.text("stats", name)


def test_times_that_fall_or_start_afresh_with_each_epoch_do_not_repeat(host):
    write_days(host, [LAT] * 2, [[3, 2], [1, 0]])
    assert host.text("stats", "d?.nc:/v")
    write_days(host, [LAT] * 2, [[0, 1]] * 2, ["2001-01-01", "2002-01-01"])
    assert host.text("stats", "d?.nc:/v")
    write_days(host, [LAT] * 2, [[0, 1]] * 2, ["the start", "the restart"])
    assert host.text("convert", "d?.nc:/v", "-o", "out.h5") == ""
    job = ["convert", "d?.nc:/v", "-o", "out.nc"]
    assert "no coordinates for time" in host.error(65, *job, "--strict")
    assert "out.nc" not in host.files()
    assert "units that are not understood" in host.warning(*job)
    assert variables(host, "out.nc") == {"data", "lat"}
    parts = host.shards(2, "eval", "sum(v, axis=1)", "v=d?.nc:/v")
    assert "no coordinates for time" in host.warning("merge", *parts, "-o", "merged.nc")
    assert host.text("merge", *parts, "-o", "merged.h5") == ""


def test_what_netcdf_output_keeps_of_operands_that_differ(host):
    a = write(host, "a.nc", FIELD.T, time=[0, 1], lat=LAT)
    b = write(
        host, "b.nc", FIELD.T, units={"lat": "degree_N"}, time=[365, 366], lat=np.float32(LAT)
    )
    c = write(host, "c.nc", FIELD.T, time=[0, 1], lat=[1, 2, 3])
    host.text("eval", "b - a", f"a={a}", f"b={b}", "-o", "years.nc")
    assert (read(host, "years.nc", "time"), read(host, "years.nc", "lat")) == ([365, 366], LAT)
    host.text("eval", "b - a", f"a={a}[:1, ::-1]", f"b={a}[1:]", "-o", "shifted.nc")
    assert variables(host, "shifted.nc") == {"data", "time"}
    assert read(host, "shifted.nc", "time") == [1]
    assert "--align position" in host.warning("multiply", a, c, "-o", "warned.nc")
    host.text("multiply", a, c, "--align", "position", "--strict", "-o", "grids.nc")
    assert variables(host, "grids.nc") == variables(host, "warned.nc") == {"data", "time"}


def test_an_index_hides_no_difference(host, mirrored):
    a, b = mirrored
    c = write(host, "c.nc", FIELD, lat=LAT, lon=[0, 10])
    for left, right in [("[0]", "[0]"), ("[0]", "[:1]"), ("[0, 1]", "[0, 1]")]:
        job = ["eval", "a - b", f"a={a}{left}", f"b={b}{right}"]
        assert "lat runs the other way" in host.warning(*job)
        assert host.text(*job, "--align", "position")
    for other, want in [(f"{b}[-1]", 0), (f"{a}[1]", -2), (f"{c}[1]", -2)]:
        assert host.array("eval", "a - b", f"a={a}[0]", f"b={other}").tolist() == [want] * 2
    for name, days in [("d", [0, 1]), ("e", [1, 0]), ("f", [365, 366])]:
        write(host, f"{name}.nc", [1, 2], time=days)
    assert "time runs the other way" in host.warning("multiply", "d.nc:/v[0]", "e.nc:/v[0]")
    assert host.text("multiply", "d.nc:/v[0]", "f.nc:/v[1]") == "2\n"


@pytest.mark.parametrize(
    ("first", "second", "factor", "agree"),
    [
        ("m", "km", 1, False),
        ("m", "hPa", 1, False),
        ("m", "Metres", 1, True),
        ("hPa", "millibars", 1, True),
        ("hPa", "Pa", 100, True),
        ("degrees north", "degree_N", 1, True),
    ],
)
def test_coordinates_in_other_units(host, first, second, factor, agree):
    a = write(host, "a.nc", [1, 2], units={"z": first}, z=[5, 7])
    b = write(host, "b.nc", [1, 2], units={"z": second}, z=[5 * factor, 7 * factor])
    if agree:
        host.text("multiply", a, b, "-o", "out.nc")
        assert read(host, "out.nc", "z") == [5, 7]
    else:
        assert f"({second} against {first})" in host.warning("multiply", a, b, "-o", "out.nc")


def write_times(host, name, days, units, calendar):
    """Those days of January 2001, in these units as cftime counts them."""
    dates = cftime.num2date(days, "days since 2001-01-01", calendar.lower())
    times = cftime.date2num(dates, units, calendar.lower())
    write(host, name, days, units={"time": units}, time=np.float64(times))
    set_attributes(host, name, "time", calendar=calendar)
    return f"{name}:/v"


@pytest.mark.parametrize(
    ("units", "calendars"),
    [
        ("days since 2001-01-01 00:00:00", ("standard", "Gregorian")),
        ("Day since 2001-1-1T00:00:00.0Z", ("noleap", "365_day")),
        ("hours since 1-1-1 00:00:0.0", ("standard", "standard")),
        ("seconds since 1970-03-01 06:30:00 -02:00", ("standard", "proleptic_gregorian")),
        ("hours since 2001-01-02", ("360_day", "360_day")),
    ],
)
def test_times_in_another_spelling(host, units, calendars):
    a = write_times(host, "d0.nc", [0, 1], "days since 2001-01-01", calendars[0])
    assert "other way" in host.error(
        65, "dot", a, write_times(host, "b.nc", [1, 0], units, calendars[1])
    )
    write_times(host, "d1.nc", [1, 2], units, calendars[1])
    assert "time repeats" in host.warning("stats", "d?.nc:/v")
    write_times(host, "d1.nc", [2, 3], units, calendars[1])
    host.text("convert", "d?.nc:/v", "-o", "out.nc")
    assert read(host, "out.nc", "time") == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("lats", "days", "complaint"),
    [
        ([[3, 4, 5], [0, 1, 2]], [[0, 1]] * 2, "lat repeats or turns back in d1"),
        ([[0, 1, 2], [2, 3, 4]], [[0, 1]] * 2, "lat repeats or turns back in d1"),
        ([[0, 1, 2], [3, 4, 5]], [[0, 1], [365, 366]], "d1.nc: its time has other"),
    ],
)
def test_bands_that_do_not_fit_together(host, lats, days, complaint):
    write_days(host, lats, days)
    job = ["convert", "d?.nc:/v,join=1", "-o", "out.nc", "-f"]
    assert complaint in host.warning(*job)
    host.text(*job, "--strict", "--align", "position")


def test_bands_are_told_their_join(host):
    write_days(host, [[0, 1, 2], [3, 4, 5]], [[0, 1]] * 2)
    assert host.warning("convert", "d?.nc:/v", "-o", "out.nc").endswith("join=1")
    host.text("convert", "d?.nc:/v,join=1", "-o", "out.nc", "-f")
    assert (read(host, "out.nc", "lat"), read(host, "out.nc", "time")) == ([*range(6)], [0, 1])
    write(host, "d2.nc", np.ones((2, 1)), time=[0, 1], lat=[6])
    assert "join=1" in host.error(65, "stats", "d?.nc:/v")


@pytest.mark.parametrize("wests", [(-180, 0), (0, -180), (-157.5, 22.5)])
def test_the_advice_lines_up_rolled_longitudes(host, wests):
    for name, west in zip("ab", wests, strict=True):
        lon = west + 45.0 * np.arange(8)
        write(host, f"{name}.nc", [lon % 360] * 3, lat=LAT, lon=lon)
    message = host.error(65, "eval", "a - b", "a=a.nc:/v", "b=b.nc:/v")
    assert "b.nc:/v: its lon" in message
    advice = message[message.index("[") : message.index("]") + 1]
    assert not host.array("eval", "a - b", "a=a.nc:/v", f"b=b.nc:/v{advice}").any()


def test_the_units_of_a_pattern(host):
    def write_units(*attributes):
        for n, own in enumerate(attributes):
            write(host, f"d{n}.nc", [4], "i2", attributes={"scale_factor": 0.5} | own, time=[n])

    def follow(message, name):
        other_tool(host, *advised(message, "ncatted")[:-1], name)
        assert host.text("print", "d?.nc:/v") == "2\n2\n"

    write_units({"units": "K"}, {"units": "kelvin"})
    host.text("convert", "d?.nc:/v", "-o", "out.h5")
    with host.hdf5("out.h5", "r") as file:
        assert list(file["data"]) == [2, 2] and file["data"].attrs["units"] in ("K", b"K")
    write_units({"units": "degrees_C"}, {"units": "degrees_K"})
    assert host.error(65, "print", "d?.nc:/v").endswith("convert its values first\n")
    write_units({"units": "m s-1"}, {"units": "m/s"})
    follow(host.error(65, "print", "d?.nc:/v"), "d1.nc")
    write_units({}, {"units": "K"})
    line = host.warning("print", "d?.nc:/v")
    assert line.startswith("d0.nc: has no units")
    follow(line, "d0.nc")


def test_coordinates_that_cannot_be_read_do_not_stop_the_job(host):
    for name in "ab":
        with host.hdf5(f"{name}.h5") as file:
            file["x"] = [1, 2]
            file.create_dataset("t", data=[1.0, 2.0], compression="gzip").make_scale()
            file["x"].dims[0].attach_scale(file["t"])
            file["t"].id.write_direct_chunk((0,), b"not gzip")
    assert "cannot be checked" in host.warning("dot", "a.h5", "b.h5")
    assert host.text("dot", "a.h5", "b.h5", "--align", "position") == "5\n"
