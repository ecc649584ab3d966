"""--all: one job for every variable of a file, against xarray, CDO and NCO."""

import os
import signal

import netCDF4
import numpy as np
import pytest
import xarray as xr
from harness import snapshot
from netcdf_files import other_tool, stored

MIB = 2**20


def weather(tool, name="in.nc", days=range(0, 70, 10), seed=0, form="NETCDF4", without=()):
    """Fields of several shapes, of which one is packed and two have missing values."""
    rng = np.random.default_rng(seed)
    axes = {"time": days, "lev": [850, 500], "lat": [-30, 0, 30], "lon": [0, 90, 180, 270]}
    units = {"time": "days since 2001-01-01", "lev": "hPa"}
    units |= {"lat": "degrees_north", "lon": "degrees_east"}
    fields = {"t": "time lev lat lon", "rain": "time lat lon", "orog": "lat lon", "co2": "time"}
    with netCDF4.Dataset(tool.folder / name, "w", format=form) as file:
        file.title = "Wetter über Land"
        for axis, points in axes.items():
            file.createDimension(axis, None if axis == "time" else len(points))
            file.createVariable(axis, "f8", axis).units = units[axis]
            file[axis][:] = list(points)
        for field, dimensions in fields.items():
            if field in without:
                continue
            values = np.ma.array(rng.uniform(1, 9, [len(axes[d]) for d in dimensions.split()]))
            if values.ndim > 2:
                values[1, ..., 0, 0] = np.ma.masked
            kind = "i2" if field == "rain" else "f4"
            variable = file.createVariable(field, kind, dimensions.split(), fill_value=-999)
            variable.units = "mm" if field == "rain" else "1"
            if field == "rain":
                variable.setncatts({"scale_factor": 0.01, "add_offset": 5.0})
            variable[:] = values
        file.createVariable("g", "f8")[...] = 9.81
    return name


def opened(tool, name, **options):
    if name.endswith(".zarr"):
        return xr.open_zarr(tool.folder / name, chunks=None, **options).load()
    return xr.load_dataset(tool.folder / name, **options)


def assert_like(got, want):
    assert set(got.data_vars) - {"time_bnds"} == set(want.data_vars)
    for name in want.data_vars:
        xr.testing.assert_allclose(
            got[name].reset_coords(drop=True), want[name].reset_coords(drop=True), atol=1e-5
        )


def along(data, dimensions, reduce):
    """What the manual promises: a variable with none of the dimensions stays."""
    return data.map(
        lambda v: reduce(v, own) if (own := [d for d in dimensions if d in v.dims]) else v
    )


@pytest.mark.parametrize("output", ["out.nc", "out.zarr"])
@pytest.mark.sweep(device=1)
def test_a_time_mean_is_xarrays(each, output):
    report = each.report(
        "eval", "nanmean(x, axis='time')", f"x={weather(each)}", "--all", "-o", output
    )
    data = opened(each, "in.nc")
    assert_like(opened(each, output), data.mean("time"))
    assert (report["passes"], report["warnings"]) == (1, [])
    # The packed values are read as float64.
    assert report["bytes_read"] == sum(v.nbytes for v in data.data_vars.values())


@pytest.mark.parametrize(
    ("formula", "dimensions", "reduce"),
    [
        ("nanmax(x, axis=('time', 'lat'))", ["time", "lat"], lambda v, d: v.max(d)),
        ("x - nanmean(x, 'time', keepdims=True)", ["time"], lambda v, d: v - v.mean(d)),
        ("x * coord(x, 'lat')", ["lat"], lambda v, d: v * v.lat),
        ("a = 'lev'; nanstd(x, axis=a)", ["lev"], lambda v, d: v.std(d)),
        ("nanmin(nanmax(x, axis='time'), axis='lon')", ["time", "lon"], None),
    ],
)
@pytest.mark.sweep(2)
def test_a_variable_is_worked_on_along_the_dimensions_that_it_has(
    host, formula, dimensions, reduce
):
    reduce = reduce or (lambda v, d: v.max([*{"time"} & {*d}]).min([*{"lon"} & {*d}]))
    host.text("eval", formula, f"x={weather(host)}", "--all", "-o", "out.nc")
    assert_like(opened(host, "out.nc"), along(opened(host, "in.nc"), dimensions, reduce))


def test_values_that_go_with_an_absent_axis_are_dropped(host):
    formula = "roll(x, (1, 2), axis=('time', 'lon'))"
    host.run("eval", formula, f"x={weather(host)}", "--all", "-o", "out.h5")
    np.testing.assert_array_equal(host.load("out.h5:co2"), np.roll(stored(host, "in.nc", "co2"), 1))
    want = np.roll(stored(host, "in.nc", "orog"), 2, 1)
    np.testing.assert_array_equal(host.load("out.h5:orog"), want)


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_CLASSIC"])
@pytest.mark.sweep(1)
def test_convert_keeps_packing_and_attributes_through_zarr(host, form):
    host.text("convert", weather(host, form=form), "--all", "-o", "out.zarr", "--chunks", "2x3x4")
    host.text("convert", "out.zarr", "--all", "-o", "out.nc", "--compress", "gzip")
    for name in ("out.zarr", "out.nc"):
        xr.testing.assert_equal(opened(host, name), opened(host, "in.nc"))
        assert opened(host, name).rain.units == "mm"
    assert opened(host, "out.zarr").rain.encoding["chunks"] == (2, 3, 4)
    np.testing.assert_array_equal(stored(host, "out.nc", "rain"), stored(host, "in.nc", "rain"))


def test_options_that_change_values_spare_the_copies(host):
    job = ["eval", "nanmax(x, axis='lev')", f"x={weather(host)}", "--all", "-o", "out.nc"]
    host.text(*job, "--dtype", "f8", "--attr", "units=K", "--fill-value", "-1")
    got = opened(host, "out.nc", decode_cf=False)
    assert (got.t.dtype, got.t.units, got.t._FillValue) == ("f8", "K", -1)
    assert (got.rain.dtype, got.rain.units, got.rain._FillValue) == ("i2", "mm", -999)


def test_a_pattern_joins_only_the_variables_that_have_the_joined_dimension(host):
    names = [weather(host, f"in{i}.nc", range(3 * i, 3 * i + 3), seed=i) for i in range(3)]
    host.text("convert", "in*.nc", "--all", "-o", "out.nc")
    other_tool(host, "ncrcat", *names, "nco.nc")
    xr.testing.assert_equal(opened(host, "out.nc"), opened(host, "nco.nc"))
    host.text("eval", "nanmean(x, axis=0)", "x=in*.nc:join=new", "--all", "-o", "mean.h5")
    want = np.mean([stored(host, name, "orog") for name in names], axis=0)
    np.testing.assert_allclose(host.load("mean.h5:orog"), want, rtol=1e-6)


@pytest.mark.parametrize("items", ["", ":join=time"])
def test_a_pattern_s_files_may_each_have_their_epoch(host, items):
    for i in range(2):
        with netCDF4.Dataset(host.folder / weather(host, f"in{i}.nc", range(3), seed=i), "a") as f:
            f["time"].units = f"days since 2001-0{i + 1}-01"
    job = ["convert", f"in?.nc{items}", "--all", "-o", "out.nc", "--strict", "--update"]
    host.text(*job)
    assert stored(host, "out.nc", "time").tolist() == [0, 1, 2, 31, 32, 33]
    want = np.concatenate([stored(host, f"in{i}.nc", "co2") for i in range(2)])
    np.testing.assert_array_equal(stored(host, "out.nc", "co2"), want)
    made = (host.folder / "out.nc").stat().st_ino
    host.text(*job)
    assert (host.folder / "out.nc").stat().st_ino == made


def test_coordinates_that_can_be_neither_carried_nor_copied_are_an_error(host):
    for i, units in enumerate(["hPa", "K"]):
        with netCDF4.Dataset(host.folder / weather(host, f"in{i}.nc"), "a") as file:
            file.createDimension("band", 1)
            file.createVariable("band", "f8", "band").units = units
    job = ["convert", "in?.nc:join=new", "--all", "-o", "out.nc"]
    assert "has units 'K'" in host.error(65, *job)
    assert not (host.folder / "out.nc").exists()


def test_an_empty_matlab_variable_is_left_out(host):
    with host.hdf5("in.mat") as file:
        file["x"] = [[2.0]]
        file["none"] = np.uint64([0, 0])
        file["none"].attrs["MATLAB_empty"] = np.uint8(1)
    warning = host.warning("multiply", "in.mat", 3, "--all", "-o", "out.h5")
    assert "leaves out its /none" in warning and host.text("print", "out.h5") == "6\n"


def test_two_files_pair_by_name_and_one_array_serves_all(host):
    names = [f"a={weather(host)}", f"b={weather(host, 'b.nc', seed=1, without=['co2'])}"]
    job = ["eval", "(a - b) * g * k", *names, "g=in.nc:/g", "k=2", "--all", "-o", "out.nc"]
    assert "refused by --strict" in host.error(65, *job, "--strict")
    assert host.warning(*job).startswith("b.nc: has no /co2, so --all leaves that out")
    got = opened(host, "out.nc") / (2 * 9.81)
    assert_like(got, opened(host, "in.nc") - opened(host, "b.nc"))


def test_the_other_commands_take_it(host):
    with host.hdf5("in.h5") as file:
        file["g/a"] = a = np.arange(9.0).reshape(3, 3)
        file["g/deep/b, [c]=*"] = b = np.eye(2) + 1
        file["other"] = 1
    jobs = [
        (["multiply", "in.h5:g", 3], lambda x: x * 3),
        (["scale-sqrt", "in.h5:/g/", "--offset", 1], lambda x: np.sqrt(x + 1)),
        (["dot", "in.h5:/g", "in.h5:/g"], lambda x: np.sum(x * x)),
        (["gemm", "in.h5:/g", "in.h5:/g"], lambda x: x @ x),
        (["fft", "in.h5:/g[::-1]"], lambda x: np.fft.fft(x[::-1])),
    ]
    for job, _ in jobs:
        host.text(*job, "--all", "-o", f"out.h5:/{job[0]}")
    for job, function in jobs:
        np.testing.assert_allclose(host.load(f"out.h5:/{job[0]}/a"), function(a), atol=1e-12)
        np.testing.assert_allclose(host.load(f"out.h5:/{job[0]}/deep/b, [c]=*"), function(b))


@pytest.mark.parametrize("axis", [2, -3])
def test_a_variable_without_the_numbered_axis_is_copied(host, axis):
    with host.hdf5("in.h5") as file:
        file["cube"] = cube = np.arange(24.0).reshape(2, 3, 4)
        file["plane"] = plane = cube[1]
    host.text("eval", f"sum(x, axis={axis})", "x=in.h5", "--all", "-o", "out.h5")
    np.testing.assert_array_equal(host.load("out.h5:cube"), cube.sum(axis))
    np.testing.assert_array_equal(host.load("out.h5:plane"), plane)


@pytest.mark.parametrize("job", [["mean(x, axis=0)", "x=in.nc"], ["x", "x=in.nc[0]"]])
def test_a_number_that_means_two_dimensions_is_a_warning(host, job):
    weather(host)
    assert "axis 0 is time in one variable and" in host.warning(
        "eval", *job, "--all", "-o", "out.h5"
    ).replace("is lat in one variable and time", "is time in one variable and")
    assert (host.load("out.h5:orog").shape, host.load("out.h5:g")) == ((4,), 9.81)


@pytest.mark.parametrize(
    ("status", "job", "words"),
    [
        (65, ["mean(x, axis=('lat', 'tme'))", "x=in.nc"], "no variable has a dimension 'tme'"),
        (65, ["mean(x, axis=7)", "x=in.nc"], "there is no axis 7"),
        (65, ["x * w", "x=in.nc", "w=in.nc:/lon"], "/co2"),
        (65, ["x * w", "x=in.nc", "w=w.npz"], "have no variable in common"),
        (64, ["x", "x=in.nc:/t"], "names a file or group"),
        (64, ["x * w", "x=in.nc", "w=-"], "is a stream"),
        (64, ["x", "x=in.nc", "-o", "out.npy"], "netCDF, HDF5 or Zarr output"),
        (64, ["x", "x=in.nc", "--save", "x=x.nc"], "takes no --save"),
        (64, ["x", "x=in.nc", "--shard", "0/2"], "a part holds one result"),
        (64, ["x", "x=in.nc", "--chunks", "1x1x1x1x1"], "no result has 5 axes"),
        (64, ["x", "x=in.nc", "--report", "in.nc"], "uses that file"),
    ],
)
def test_what_cannot_be_done_is_refused(host, status, job, words):
    weather(host)
    np.savez(host.folder / "w.npz", w=2)
    output = [] if "-o" in job else ["-o", "out.nc"]
    assert words in host.run("eval", *job, *output, "--all", status=status)[1]
    assert host.files() == ["in.nc", "w.npz"]


@pytest.mark.parametrize("output", ["out.nc", "out.zarr"])
@pytest.mark.sweep(1)
def test_update_replaces_the_output_when_an_input_has_grown(host, output):
    job = ["multiply", weather(host), 2, "--all", "-o", output]
    host.text(*job)
    old = snapshot(host.folder / output)
    assert "give --force" in host.error(73, *job)
    assert host.report(*job, "--update")["was_current"]
    assert snapshot(host.folder / output) == old
    weather(host, days=range(9))
    assert not host.report(*job, "--update")["was_current"]
    assert_like(opened(host, output), 2 * opened(host, "in.nc"))
    assert not host.report("multiply", "in.nc", 3, *job[3:], "--update")["was_current"]


@pytest.mark.parametrize("output", ["out.nc", "out.zarr"])
@pytest.mark.sweep(1)
def test_other_data_in_the_output_stays(host, output):
    host.text("convert", f"{weather(host)}:/orog", "-o", f"{output}:/kept")
    data = opened(host, "in.nc")
    for factor, options in [(2, []), (3, ["--force"])]:
        host.text("multiply", "in.nc", factor, "--all", "-o", output, *options)
        assert_like(opened(host, output), (factor * data).assign(kept=data.orog))


def test_the_input_may_be_the_output(host):
    want = opened(host, weather(host, form="NETCDF3_CLASSIC")) + 1
    host.text("eval", "x + 1", "x=in.nc", "--all", "-o", "in.nc", "--force")
    assert_like(opened(host, "in.nc"), want)


@pytest.mark.parametrize("output", ["out.h5", "out.zarr"])
def test_a_failure_in_the_last_variable_leaves_the_old_output(host, output):
    np.savez(host.folder / "in.npz", a=np.int8([1, 2]), z=np.int8([1, 100]))
    host.text("convert", "in.npz", "--all", "-o", output)
    old = snapshot(host.folder / output)
    assert "/z" in host.error(65, "eval", "x * x", "x=in.npz", "--all", "-o", output, "-f")
    assert (snapshot(host.folder / output), host.files()) == (old, ["in.npz", output])


def many_variables(tool, count):
    with netCDF4.Dataset(tool.folder / "in.nc", "w") as file:
        file.createDimension("time", 64)
        file.createDimension("x", 1024)
        for number in range(count):
            file.createVariable(f"v{number}", "f4", ("time", "x"), zlib=True)[:] = number
    return "in.nc"


@pytest.mark.parametrize("output", ["out.nc", "out.zarr"])
@pytest.mark.sweep(0)
def test_memory_holds_for_hundreds_of_variables(host, output):
    job = ["multiply", many_variables(host, 400), 2, "--all", "-o", output, "--memory", "4M"]
    assert host.report(*job)["peak_memory"] < (4 + 64) * MIB
    assert [np.unique(host.array("convert", f"{output}:/v{n}")) for n in (0, 399)] == [0, 798]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("output", ["out.nc", "out.zarr"])
@pytest.mark.sweep(1)
def test_a_kill_between_variables_leaves_the_old_output(host, output, how):
    job = ["multiply", many_variables(host, 40), "--all", "-o", output, "-f"]
    host.text(*job, 2)
    old = snapshot(host.folder / output)
    # It stalls once a small pipe is full of its notes.
    with host.start(*job, 3, "-v", pipesize=4096, env={"LSAN_OPTIONS": "detect_leaks=0"}) as run:
        notes = b""
        while notes.count(b"variable") < 3:
            notes += os.read(run.stderr.fileno(), 64)
        assert "try later" in host.error(75, *job, 4)
        run.send_signal(how)
        assert run.wait(60) == -how
    assert snapshot(host.folder / output) == old
    if how == signal.SIGKILL:
        host.text(*job, 2)
    assert host.files() == ["in.nc", output]


def stations(tool, name, days, form="NETCDF4"):
    with netCDF4.Dataset(tool.folder / name, "w", format=form) as file:
        for dimension, length in {"time": None, "station": 3, "letters": 8}.items():
            file.createDimension(dimension, length)
        file.createVariable("time", "f8", "time").units = "days since 2001-01-01"
        file["time"][:] = days
        file.createVariable("rain", "f4", ("time", "station"))[:] = np.outer(days, [1, 2, 3])
        texts = {"station": ["Graz", "Zürich", ""], "time": [f"day {day}" for day in days]}
        for dimension, words in texts.items():
            letters = np.array([word.encode() for word in words], "S8").view("S1").reshape(-1, 8)
            variable = file.createVariable(f"{dimension}_name", "S1", (dimension, "letters"))
            variable.long_name = "name"
            variable[:] = letters
        if form == "NETCDF4":
            notes = [[f"{day}é{i}" for i in range(3)] for day in days]
            file.createVariable("note", str, ("time", "station"))[:] = np.array(notes, object)
            file.createVariable("owner", str)[...] = "Ångström"
    return name


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_CLASSIC"])
@pytest.mark.parametrize("output", ["out.nc", "out.zarr"])
@pytest.mark.sweep(2)
def test_text_is_copied_with_its_part_of_the_selection(host, form, output):
    files = [opened(host, stations(host, f"in{i}.nc", [2 * i, 2 * i + 1], form)) for i in range(2)]
    operand = "x=in*.nc:join=time[time=2001-01-02.., station=::-1]"
    host.text("eval", "2 * x", operand, "--all", "-o", output)
    want = xr.concat(files, "time", data_vars="minimal").isel(time=[1, 2, 3], station=[2, 1, 0])
    got = opened(host, output)
    assert (set(got.variables), got.station_name.long_name) == (set(want.variables), "name")
    xr.testing.assert_equal(got.rain, 2 * want.rain)
    for name in set(want.data_vars) - {"rain"}:
        texts = [
            [
                word.decode() if isinstance(word, bytes) else word
                for word in data.values.ravel().tolist()
            ]
            for data in (got[name], want[name])
        ]
        assert (got[name].dims, texts[0]) == (want[name].dims, texts[1])


def test_tables_are_copied_where_the_format_allows(host):
    table = np.array([(1, 2.5), (3, 4.5)], [("id", "i4"), ("mass", "f8")])
    with host.hdf5("in.h5") as file:
        file["x"], file["g/table"], file["g/name"] = [1.0, 2.0], table, "Si 111"
        file["pointer"] = file["x"].ref
    job = ["multiply", "in.h5", 2, "--all", "-o"]
    for output in ("out.h5", "out.nc"):
        assert "leaves out its /pointer" in host.warning(*job, output)
    with host.hdf5("out.h5", "r") as file:
        assert (file["g/table"][:].tolist(), file["g/name"][()]) == (table.tolist(), b"Si 111")
    assert stored(host, "out.nc", "g/table").tolist() == table.tolist()
    assert "/g/table, whose type only HDF5" in host.run(*job, "out.zarr")[1]
    host.text("convert", "out.zarr", "--all", "-o", "back.h5")
    assert host.load("back.h5:g/name") == b"Si 111"


def test_a_selection_cuts_the_copies_too(host):
    operand = f"x={weather(host)}[lat=0..40, lev=850]"
    host.text("eval", "x - nanmean(x, 'time', keepdims=True)", operand, "--all", "-o", "out.nc")
    data = opened(host, "in.nc").sel(lat=slice(0, 40), lev=850)
    assert_like(opened(host, "out.nc"), along(data, ["time"], lambda v, d: v - v.mean(d)))


def test_the_grid_is_not_worked_on(host):
    with netCDF4.Dataset(host.folder / weather(host), "a") as file:
        file.createDimension("bnds", 2)
        file.createVariable("lat_bnds", "f8", ("lat", "bnds"))[:] = [
            [-45, -15],
            [-15, 15],
            [15, 45],
        ]
        file.createVariable("area", "f4", ("lat", "lon"))[:] = 7
        file.createVariable("height", "f4")[...] = 2
        file.createVariable("crs", "i4").grid_mapping_name = "latitude_longitude"
        file.createDimension("band", 2)
        file.createVariable("band", "i4", "band")[:] = [4, 5]
        file["lat"].bounds = "lat_bnds"
        for name in ("t", "rain"):
            file[name].setncatts({"cell_measures": "area: area", "grid_mapping": "crs"})
            file[name].coordinates = "height"
    data = opened(host, "in.nc", decode_coords="all")
    for output in ("out.nc", "out.zarr"):
        host.text("multiply", "in.nc", 2, "--all", "-o", output)
        got = opened(host, output, decode_coords="all")
        xr.testing.assert_allclose(got.drop_vars("crs"), (2 * data).drop_vars("crs"))
        assert (got.t.encoding["grid_mapping"], got.title) == ("crs", data.title)
    host.text("eval", "nanmean(x, axis=('lat', 'lon'))", "x=in.nc", "--all", "-o", "mean.nc")
    assert not {"area", "lat_bnds"} & set(opened(host, "mean.nc").variables)


@pytest.mark.parametrize(
    ("formula", "theirs"),
    [
        ("nanmean(x, every='month')", "cdo -s -b F64 monmean"),
        ("nanmax(x, by='time.month')", "cdo -s -b F64 ymonmax"),
        ("x - nanmean(x, by='time.month', keepdims=True)", "cdo -s -b F64 ymonsub in.nc -ymonmean"),
        ("nanmean(x, axis=('lat', 'lon'))", "ncwa -a lat,lon"),
    ],
)
@pytest.mark.sweep(1)
def test_cdo_and_nco_agree(host, formula, theirs):
    host.text(
        "eval", formula, f"x={weather(host, form='NETCDF3_CLASSIC')}", "--all", "-o", "out.nc"
    )
    other_tool(host, "ncpdq", "-U", "-O", "in.nc", "in.nc")
    other_tool(host, *theirs.split(), "in.nc", "theirs.nc")
    got, want = opened(host, "out.nc"), opened(host, "theirs.nc")
    # Where CDO subtracts a constant field from itself, --all copies it.
    for name in ["t", "rain", "co2"] + ([] if "sub" in theirs else ["orog"]):
        np.testing.assert_allclose(got[name], want[name], atol=1e-5)
    if theirs.startswith("cdo") and "by=" not in formula:
        assert other_tool(host, "cdo", "-s", "ntime", "out.nc").split() == ["3"]


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_variables_keep_their_order(host, form):
    formula = "mean(x, every='month')"
    host.text("eval", formula, f"x={weather(host, form=form)}", "--all", "-o", "out.nc")
    got = opened(host, "out.nc", decode_coords="all")
    assert list(got.data_vars) == ["t", "rain", "orog", "co2", "g"]


@pytest.mark.parametrize("output", ["out.nc", "out.zarr"])
def test_a_rerun_beside_other_data_keeps_its_time_axis(host, output):
    host.text("convert", weather(host), "--all", "-o", output)
    host.text("convert", "in.nc:/co2[:2]", "-o", f"{output}:/other")
    other = opened(host, "in.nc").co2[:2].rename(time="time_2")
    host.text("convert", weather(host, days=range(9)), "--all", "-o", output, "-f")
    xr.testing.assert_equal(opened(host, output), opened(host, "in.nc").assign(other=other))


def test_a_grid_mapping_that_is_its_own_dimension(host):
    with netCDF4.Dataset(host.folder / weather(host), "a") as file:
        file.createDimension("crs", 1)
        file.createVariable("crs", "u2", "crs").grid_mapping_name = "latitude_longitude"
        file["t"].grid_mapping = file["orog"].grid_mapping = "crs"
    host.text("convert", "in.nc", "--all", "-o", "out.nc")
    got = opened(host, "out.nc")
    assert set(got.dims) == {"time", "lev", "lat", "lon"}
    assert got[got.t.grid_mapping].attrs == {"grid_mapping_name": "latitude_longitude"}
    assert got.orog.grid_mapping == "crs"
