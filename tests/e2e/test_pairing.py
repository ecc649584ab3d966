"""Arrays are paired by position, and their coordinates say when that is a mistake."""

import netCDF4
import numpy as np
import pytest
from netcdf_files import other_tool, read, variables, write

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
        ("lon", LON, np.float32(LON - 180), "cdo sellonlatbox"),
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
    assert host.text("convert", "d?.nc:/v", "-o", "out.h5") == ""
    job = ["convert", "d?.nc:/v", "-o", "out.nc"]
    assert "no coordinates for time" in host.error(65, *job, "--strict")
    assert "out.nc" not in host.files()
    assert "cdo mergetime" in host.warning(*job)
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
    assert variables(host, "shifted.nc") == {"data"}
    line = host.warning("multiply", a, c, "--align", "position", "-o", "grids.nc")
    assert "no coordinates for lat" in line and variables(host, "grids.nc") == {"data", "time"}


def write_rotated(host, mapping="rotated_latitude_longitude"):
    name = write(host, "in.nc", np.ones((2, 3, 2)), time=[0, 1], rlat=LAT, rlon=[0, 10])
    with netCDF4.Dataset(host.folder / "in.nc", "a") as file:
        file.createVariable("pole", "i4").grid_mapping_name = mapping
        file.createVariable("height", "f4").units = "m"
        file["v"].setncatts({"grid_mapping": "pole", "coordinates": "height"})
    return name


def test_a_dropped_grid_mapping(host):
    name = write_rotated(host)
    for job in (["convert", name], ["eval", "mean(v, axis=0)", f"v={name}"]):
        assert "-v pole " in host.warning(*job, "-o", "out.nc", "-f")
        assert "-v pole " in host.warning("merge", *host.shards(2, *job), "-o", "out.nc", "-f")
    host.text("eval", "mean(v, axis=(1, 2))", f"v={name}", "-o", "series.nc")
    host.text("convert", name, "-o", "in.nc:/copy")
    host.text("convert", name, "-o", "out.h5")
    host.text("convert", write_rotated(host, "latitude_longitude"), "-o", "plain.nc")


def test_the_advice_restores_a_curvilinear_grid(host):
    name = write_rotated(host, "latitude_longitude")
    with netCDF4.Dataset(host.folder / "in.nc", "a") as file:
        for axis, units in [("nav_lat", "degrees_north"), ("nav_lon", "degrees_east")]:
            file.createVariable(axis, "f4", ("rlat", "rlon")).units = units
            file[axis][:] = FIELD
        file["v"].coordinates = "height nav_lat nav_lon"
    line = host.warning("multiply", name, 2, "-o", "out.nc")
    assert "-v nav_lat,nav_lon " in line and line.endswith("--attr 'coordinates=nav_lat nav_lon'")
    host.text("convert", f"{name}[:, 0]", "-o", "row.nc")
    host.text("multiply", name, 2, "-o", "out.nc", "-f", "--attr", "coordinates=nav_lat nav_lon")
    other_tool(host, "ncks", "-A", "-C", "-v", "nav_lat,nav_lon", "in.nc", "out.nc")
    assert "curvilinear" in other_tool(host, "cdo", "-s", "griddes", "out.nc")


def test_coordinates_that_cannot_be_read_do_not_stop_the_job(host):
    for name in "ab":
        with host.hdf5(f"{name}.h5") as file:
            file["x"] = [1, 2]
            file.create_dataset("t", data=[1.0, 2.0], compression="gzip").make_scale()
            file["x"].dims[0].attach_scale(file["t"])
            file["t"].id.write_direct_chunk((0,), b"not gzip")
    assert "cannot be checked" in host.warning("dot", "a.h5", "b.h5")
    assert host.text("dot", "a.h5", "b.h5", "--align", "position") == "5\n"
