"""What netCDF and Zarr outputs keep of bounds, grids and attributes, against xarray."""

import netCDF4
import numpy as np
import pytest
import xarray as xr
from cf_files import POLE, QUANTITY, add, open_cf, write_model
from netcdf_files import other_tool, variables

both_formats = pytest.mark.parametrize("out", ["out.nc", "out.zarr"])


def evaluate(host, formula, *operands, out="out.nc"):
    host.text("eval", formula, *operands, "-o", f"{out}:/tas", "-f")
    return open_cf(host, out)


def assert_same(got, want):
    """In the order of every variable's axes too. A mapping's value means nothing."""
    assert set(got.variables) == set(want.variables)
    xr.testing.assert_equal(*(each.drop_vars("pole", errors="ignore") for each in (got, want)))


@pytest.mark.sweep(3)
@both_formats
@pytest.mark.parametrize(
    ("grid", "kind"),
    [("regular", "NETCDF4"), ("rotated", "NETCDF3_CLASSIC"), ("curvilinear", "NETCDF4")],
)
def test_convert_keeps_everything(host, out, grid, kind):
    host.text("convert", write_model(host, "in.nc", grid, format=kind), "-o", f"{out}:/tas")
    got, want = open_cf(host, out), open_cf(host, "in.nc")
    assert_same(got, want)
    for name in want.coords:
        assert got[name].attrs == want[name].attrs
    assert got.attrs.pop("history").endswith("\nmade")
    assert got.attrs == {k: v for k, v in want.attrs.items() if k not in ("history", "tracking_id")}
    # The output still has an only variable, and can be the input of another.
    host.text("convert", out, "-o", "back.nc:/tas")
    assert_same(open_cf(host, "back.nc"), want)


CUTS = [
    ("[1:4, ::-1, 1::3]", "x", lambda d: d.isel(time=slice(1, 4), y=np.s_[::-1], x=np.s_[1::3])),
    ("", "x.T", lambda d: d.transpose("x", "y", "time", ...)),
    ("[:, 2]", "x[3]", lambda d: d.isel(time=3, y=2)),
    (
        "[::-2]",
        "x[:, :4].T[::-1, 1]",
        lambda d: d.isel(time=np.s_[::-2], y=1, x=np.s_[::-1]).transpose("x", "time", ...),
    ),
    ("", "x[2, 3, 4]", lambda d: d.isel(time=2, y=3, x=4)),
    ("", "x[:, :0]", lambda d: d.isel(y=slice(0))),
]


@pytest.mark.sweep(6)
@both_formats
@pytest.mark.parametrize(("item", "formula", "expected"), CUTS)
def test_companions_are_cut_and_turned_with_the_data(host, out, item, formula, expected):
    name = write_model(host, "in.nc", "curvilinear")
    assert_same(
        evaluate(host, formula, f"x={name}{item}", out=out), expected(open_cf(host, "in.nc"))
    )


@both_formats
def test_bounds_follow_a_join(host, out):
    parts = [range(3), range(3, 4), range(4, 9)]
    for i, days in enumerate(parts):
        write_model(host, f"in{i}.nc", "rotated", days)
        with netCDF4.Dataset(host.folder / f"in{i}.nc", "a") as file:
            add(file, "lead", "time", days, "i2" if i else "f4", units="1")
            file["tas"].coordinates += " lead"
    files = [open_cf(host, f"in{i}.nc") for i in range(3)]
    want = xr.concat(files, "time", coords="minimal", compat="override")
    for cut, taken in [("", np.s_[:]), ("[::-2]", np.s_[::-2]), ("[5]", 5)]:
        got = evaluate(host, f"x{cut}", "x=in?.nc:/tas", out=out)
        assert_same(got, want.isel(time=taken))


def test_what_differs_among_files_or_operands_is_left_out(host):
    a = write_model(host, "a.nc", "curvilinear")
    b = write_model(host, "b.nc", "curvilinear", height=10, seed=1)
    for formula, *operands in [
        ("a - b", f"a={a}", f"b={b}"),
        ("mean(x, axis=0)", "x=?.nc:/tas,join=new"),
    ]:
        got = evaluate(host, formula, *operands)
        assert {"lat", "lon", "area"} <= set(got.coords) and "height" not in got.coords
        assert got.attrs["source"] == "a model" and "member" not in got.attrs
        (host.folder / "out.nc").unlink()


@pytest.mark.parametrize(
    ("formula", "gone"),
    [
        ("x[1] - x[0]", {"time", "time_bnds"}),
        ("x[0] - mean(x, axis=0)", {"time", "time_bnds"}),
        ("x - x[0]", set()),
        ("mean(x, axis=2)", {"rlon", "lat", "lon", "lat_corners", "lon_corners", "pole"}),
        ("diff(x, axis=2)", {"rlon", "lat", "lon", "lat_corners", "lon_corners", "pole"}),
    ],
)
def test_what_is_no_longer_true_is_left_out(host, formula, gone):
    got = evaluate(host, formula, f"x={write_model(host, 'in.nc', 'rotated')}")
    assert set(got.variables) == set(open_cf(host, "in.nc").variables) - gone


def test_a_grid_that_must_go_is_a_warning(host):
    name = write_model(host, "in.nc", "curvilinear")
    assert "no grid" in host.warning("eval", "x[:, [0, 3, 1]]", f"x={name}", "-o", "out.nc")
    assert "lat" not in variables(host, "out.nc")
    line = host.warning("eval", "x[0]", f"x={name}", "-o", "one.zarr")
    assert "no grid" in line and "x.zarr:/data" in line


@both_formats
def test_a_kept_axis_has_its_period(host, out):
    name = write_model(host, "in.nc", days=range(10), calendar="360_day")
    got = evaluate(
        host, "nanmax(x, axis=('time', 'lon'), keepdims=True)", f"x={name}[8:1:-1]", out=out
    )
    assert (got.time.item(), got.time_bnds.values.tolist()) == (5.5, [[2, 9]])
    assert (got.lon.item(), got.lon_bnds.values.tolist()) == (180, [[0, 360]])
    assert got.time.attrs == open_cf(host, "in.nc").time.attrs
    assert "frequency" not in got.attrs


NAMES, UNITS = set(QUANTITY), {"units"}


@pytest.mark.parametrize(
    ("formula", "kept", "methods"),
    [
        ("x.T[::2]", NAMES, "area: mean"),
        ("where(x > 280, float64(x), nan)", NAMES, "area: mean"),
        ("maximum(x, y)", NAMES - {"long_name"}, "area: mean"),
        ("nanmax(mean(x, axis=(1, 2)))", NAMES, "area: mean lat: lon: mean time: maximum"),
        ("median(stack([x, x]), axis=(0, 1))", NAMES, "area: mean time: median"),
        ("percentile(x, 90, axis='time')", NAMES, "area: mean time: point (percentile 90)"),
        ("quantile(x, 1, axis='time')", NAMES, "area: mean time: maximum"),
        ("sort(x, axis=0)[-1]", NAMES, "area: mean"),
        ("argsort(x, axis=0)[-1]", set(), None),
        ("top_k(x, 2, axis=0)[0]", NAMES, "area: mean"),
        ("top_k(x, 2, axis=0)[1]", set(), None),
        ("mean(x, axis=0, by=[0, 0, 1, 1, 1])", NAMES, "area: mean time: mean"),
        ("min(x, axis=0, by=[0, 0, 1, 1, 1], keepdims=True)", NAMES, "area: mean time: minimum"),
        ("mean(x, axis=2, weights=y)", NAMES, "area: mean lon: mean"),
        ("median_filter(x, 3)", NAMES, "area: mean"),
        ("gaussian_filter(x, 1)", NAMES, "area: mean"),
        ("convolve1d(x, [1, 0, -1])", set(), None),
        ("cumsum(x, axis=0)", UNITS, None),
        ("nansum(x, axis=0)", UNITS, "area: mean time: sum"),
        ("sum(x, axis=0, by=[0, 0, 1, 1, 1])", UNITS, "area: mean time: sum"),
        ("nansum(x, axis=0, weights=y)", set(), "time: sum"),
        ("std(x, axis=0)", UNITS, "area: mean time: standard_deviation"),
        ("var(x, axis=0)", set(), "area: mean time: variance"),
        ("x - mean(y, axis=0)", UNITS, None),
        ("hypot(x, y)", UNITS, None),
        ("mean(x * x, axis=0)", set(), "time: mean"),
        ("sqrt(mean(x, axis=0))", set(), None),
        ("x - 273.15", set(), None),
        ("x > y", set(), None),
        ("argmax(x, axis=0)", set(), None),
        ("where(x > 280, 1, 0)", set(), None),
    ],
)
def test_units_names_and_methods(host, formula, kept, methods):
    x = write_model(host, "x.nc")
    y = write_model(host, "y.nc", attributes={"units": "kelvin", "long_name": "another"})
    operands = [f"x={x}"] + [f"y={y}"] * ("y" in formula.replace("by=", ""))
    got = evaluate(host, formula, *operands).tas.attrs
    assert got.get("cell_methods") == methods and "comment" not in got
    assert {name: got[name] for name in NAMES & set(got)} == {name: QUANTITY[name] for name in kept}


def test_operands_in_other_units(host):
    k = f"k={write_model(host, 'k.nc')}"
    c = f"c={write_model(host, 'c.nc', attributes={'units': 'degC'})}"
    for formula in ("max(k - c)", "any(nanmean(k, axis=0) > c[1:])"):
        assert "k.nc:/tas is in K and c.nc:/tas is in degC" in host.warning("eval", formula, k, c)
    host.error(65, "eval", "k + c", k, c, "--strict", "-o", "out.nc")
    for formula in (
        "k - 273.15 - c",
        "k - c - 273.15",
        "k / c",
        "1 * k - c",
        "c + (k - mean(k))",
        "c + std(k)",
    ):
        host.text("eval", f"max({formula})", k, c)
    for units in ("kelvin", "", "furlongs"):
        other = write_model(host, "c.nc", attributes={"units": units})
        host.text("eval", "max(k - c)", k, f"c={other}")


@both_formats
def test_variables_share_their_companions_if_those_are_the_same(host, out):
    name = write_model(host, "in.nc", "rotated")
    host.text("convert", name, "-o", f"{out}:/a")
    host.text(
        "eval", "b = 2 * x; c = x[0]", f"x={name}", "--save", f"b={out}:/b", "--save", f"c={out}:/c"
    )
    assert set(open_cf(host, out).coords) == set(open_cf(host, "in.nc").coords)
    with netCDF4.Dataset(host.folder / "in.nc", "a") as file:
        file["pole"].grid_north_pole_latitude = 50.0
        file["lat"][5, 7] = 0
    host.text("convert", name, "-o", f"{out}:/d")
    got = open_cf(host, out, decode_coords=False)
    assert (got.d.coordinates, got.d.grid_mapping) == ("height lat_2 lon", "pole_2")
    assert got.pole.attrs == POLE and got.lat_2[5, 7] == 0 != got.lat[5, 7]


@pytest.mark.sweep(3)
@pytest.mark.parametrize("out", ["out.nc", "out.zarr", "two.zarr"])
@pytest.mark.parametrize("together", [False, True])
def test_a_rerun_on_a_longer_input_leaves_one_time_axis(host, out, together):
    options = ["-f", *["--format", "zarr2"] * (out == "two.zarr")]
    for days in (3, 5, 8):
        x = f"x={write_model(host, 'in.nc', 'rotated', range(days))}"
        if together:
            host.text(
                "eval",
                "a = x; b = -x",
                x,
                "--save",
                f"a={out}:/a",
                "--save",
                f"b={out}:/b",
                *options,
            )
        else:
            host.text("eval", "x", x, "-o", f"{out}:/a", *options)
            host.text("eval", "0 - x", x, "-o", f"{out}:/b", *options)
        got, want = open_cf(host, out), open_cf(host, "in.nc")
        assert_same(got, want.assign(a=want.tas, b=-want.tas).drop_vars("tas"))


def test_a_replacement_spares_what_it_does_not_renew(host):
    name = write_model(host, "in.nc", "curvilinear")
    before = variables(host, "in.nc")
    host.text("eval", "nanmean(x, axis=(1, 2))", f"x={name}", "-o", name, "-f")
    assert variables(host, "in.nc") == before
    name = write_model(host, "in.nc", "curvilinear")
    host.text("convert", host.store(np.ones(3)), "-o", name, "-f")
    assert variables(host, "in.nc") == before


@both_formats
def test_coordinates_that_are_saved_by_hand(host, out):
    write_model(host, "in.nc")
    formula = "i = [3, 0]; tas = x[i]; time = t[i]"
    saves = ["--save", f"tas={out}:/tas", "--save", f"time={out}:/time"]
    host.text("eval", formula, "x=in.nc:/tas", "t=in.nc:/time", *saves)
    got = open_cf(host, out, decode_times=True)
    xr.testing.assert_equal(got.tas, open_cf(host, "in.nc", decode_times=True).tas[[3, 0]])


@both_formats
def test_labels_and_hybrid_levels(host, out):
    with netCDF4.Dataset(host.folder / "in.nc", "w") as file:
        for dimension in ("lev", "station"):
            file.createDimension(dimension, 3)
        add(file, "lev", "lev", [0.9, 0.5, 0.1], formula_terms="sigma: lev ps: ps ptop: top")
        add(file, "ps", "station", [990, 1000, 1010], units="hPa")
        add(file, "top", (), 10, units="hPa")
        add(file, "site", "station", np.array(["Oslo", "Łódź", ""], object), str)
        add(file, "kind", (), "land", str)
        add(file, "tas", ("lev", "station"), np.eye(3), coordinates="site kind")
    want = open_cf(host, "in.nc")
    for i, (formula, cut) in enumerate([("x[1:, ::-1]", np.s_[::-1]), ("x[1:, 1]", 1)]):
        got = evaluate(host, formula, "x=in.nc:/tas", out=f"{i}{out}")
        assert_same(got, want.isel(lev=np.s_[1:], station=cut))
    assert set(evaluate(host, "mean(x, axis=1)", "x=in.nc:/tas", out=out).coords) == {"lev", "kind"}


@pytest.mark.sweep(2)
@pytest.mark.parametrize("grid", ["rotated", "curvilinear"])
@pytest.mark.parametrize("formula", ["x[:, ::-1].T", "nanmean(x, axis=0, keepdims=True)", "x[2]"])
def test_a_merge_is_described_as_the_whole_job_is(host, grid, formula):
    job = ["eval", formula, f"x={write_model(host, 'in.nc', grid)}"]
    host.text(*job, "-o", "whole.nc:/tas")
    parts = host.shards(2, *job)
    for out in ("out.nc", "out.zarr"):
        host.text("merge", *parts, "-o", f"{out}:/tas")
        got, want = open_cf(host, out), open_cf(host, "whole.nc")
        for attributes in (got.attrs, want.attrs, got.tas.attrs, want.tas.attrs):
            del attributes["history"]
            attributes.pop("gpuproc_job", None)
        if out == "out.zarr":
            want.tas.attrs.pop("other_coordinates", None)
        xr.testing.assert_identical(got, want)
    host.text("merge", *parts, "-o", "plain.h5")
    with host.hdf5("plain.h5", "r") as file:
        assert "lat" not in file and "coordinates" not in file["data"].attrs


def test_nco_can_go_on_from_an_output(host):
    for i in range(2):
        name = write_model(host, "in.nc", "rotated", range(3 * i, 3 * i + 3))
        host.text("eval", "mean(x, axis=0, keepdims=True)", f"x={name}", "-o", f"{i}.nc:/tas")
    other_tool(host, "ncrcat", "0.nc", "1.nc", "both.nc")
    assert open_cf(host, "both.nc").time_bnds.values.tolist() == [[0, 3], [3, 6]]


ALONG = [
    ("moveaxis(x, {}, -1)", "lat lon time"),
    ("swapaxes(x, {}, 2)", "lon lat time"),
    ("transpose(x, (1, {}, 2))", "lat time lon"),
    ("squeeze(x[:1], axis={})", "lat lon"),
    ("sliding_window_view(x, 2, axis={})[..., 0]", "time lat lon"),
    ("top_k(x, 2, axis={})[0]", "dim_0 lat lon"),
    ("abs(rfft(x, axis={}))", "dim_0 lat lon"),
    *[(f"{name}(x, axis={{}})", "lat lon") for name in ("norm", "nanmedian", "argmax")],
    *[
        (formula, "time lat lon")
        for formula in (
            "concatenate([zeros, x, x], axis={})",
            "roll(x, 1, axis={})",
            "flip(x, axis={})",
            "diff(x, axis={})",
            "take(x, [1, 0], axis={})",
            "sort(x, axis={})",
            "take_along_axis(x, argsort(x, axis={0}), axis={0})",
            "nancumsum(x, axis={})",
            "fftshift(x, axes={})",
            "convolve1d(x, [1, 2], axis={})[::2]",
            "median_filter(x, 3, axes={})[1:]",
        )
    ],
]


@pytest.mark.sweep(4)
@pytest.mark.parametrize(("formula", "dimensions"), ALONG)
def test_an_axis_by_its_name(host, formula, dimensions):
    operands = [f"x={write_model(host, 'in.nc')}"]
    if "zeros" in formula:
        operands.append(f"zeros={host.store(np.zeros((1, 6, 8), 'f4'))}")
    saves = ["--save", "a=out.nc:/a", "--save", "b=b.npy", "-q"]
    host.text(
        "eval", f"a = {formula.format(repr('time'))}; b = {formula.format(0)}", *operands, *saves
    )
    with netCDF4.Dataset(host.folder / "out.nc") as file:
        file.set_auto_mask(False)
        np.testing.assert_array_equal(file["a"][:], host.load("b.npy"))
        assert " ".join(file["a"].dimensions) == dimensions


@both_formats
def test_all_variables_share_one_grid(host, out):
    write_model(host, "in.nc", "curvilinear")
    with netCDF4.Dataset(host.folder / "in.nc", "a") as file:
        add(file, "pr", ("time", "y", "x"), 1, coordinates="lat lon", cell_measures="area: area")
    for _ in range(2):
        host.text("eval", "x[1:3, ::-1]", "x=in.nc", "--all", "-o", out, "-f")
        assert_same(open_cf(host, out), open_cf(host, "in.nc").isel(time=[1, 2], y=np.s_[::-1]))


@both_formats
def test_a_stream_takes_the_grid_of_another_operand(host, out):
    name = write_model(host, "in.nc", "rotated")
    job = ["eval", "s + x", "s=-:dtype=float32,shape=-1x6x8", f"x={name}[0]", "-o", f"{out}:/tas"]
    host.text(*job, stdin=bytes(4 * 3 * 6 * 8))
    assert {"lat", "lon_corners", "pole"} <= set(open_cf(host, out).coords)


def test_a_grid_that_does_not_fit_the_memory(host):
    with netCDF4.Dataset(host.folder / "in.nc", "w") as file:
        for dimension in "yx":
            file.createDimension(dimension, 600)
        file.createVariable("lat", "f8", ("y", "x"), zlib=True, complevel=1, chunksizes=(600, 600))
        file["lat"][:] = np.arange(600)
        add(file, "tas", ("y", "x"), 1, "i1", coordinates="lat")
    job = ["eval", "x.T", "x=in.nc:/tas", "-o", "out.nc:/tas", "-f", "--memory"]
    line = host.warning(*job, "8M")
    assert variables(host, "out.nc") == {"tas"}
    host.text(*job, line.rpartition(" ")[2])
    np.testing.assert_array_equal(open_cf(host, "out.nc").lat, np.mgrid[:600, :600][0])


@both_formats
def test_another_period_with_the_same_middle(host, out):
    name = write_model(host, "in.nc")
    job = ["eval", "mean(x, axis=0, keepdims=True)", "-o"]
    host.text(*job, f"{out}:/a", f"x={name}")
    assert "other bounds" in host.warning(*job, f"{out}:/b", f"x={name}[1:-1]")


def test_a_result_may_take_the_place_of_a_companion(host):
    """As scripts do that copy a grid one variable at a time."""
    write_model(host, "in.nc", "curvilinear")
    for name in ("tas", "lat", "lat_corners", "time_bnds", "height"):
        host.text("convert", f"in.nc:/{name}", "-o", f"out.nc:/{name}")
    assert_same(open_cf(host, "out.nc"), open_cf(host, "in.nc"))
    for target in ("out.nc:/lat", "in.nc:/lon"):
        assert "give --force" in host.error(73, "convert", "in.nc:/lat", "-o", target)


@pytest.mark.parametrize(
    ("units", "values", "cells", "middle", "bounds"),
    [
        (
            "day as %Y%m%d.%f",
            [20001230, 20001231, 20010102],
            None,
            20001231.5,
            [20001230, 20010102],
        ),
        ("days since 2000-01-01", [5, 0, 9, 6], 1, 4.5, [-1, 10]),
        ("degrees_east", [340, 350, 0, 10], 5, 355, [335, 375]),
        ("degrees_east", [0, 90, 180, 270], 45, 135, [-45, 315]),
    ],
)
def test_a_reduced_axis_spans_all_its_coordinates(host, units, values, cells, middle, bounds):
    with netCDF4.Dataset(host.folder / "in.nc", "w") as file:
        file.createDimension("c", len(values))
        file.createDimension("bnds", 2)
        add(file, "c", "c", values, units=units, **({"bounds": "c_bnds"} if cells else {}))
        if cells:
            add(file, "c_bnds", ("c", "bnds"), np.add.outer(values, [-cells, cells]))
        add(file, "tas", "c", 1)
    got = evaluate(host, "mean(x, axis=0, keepdims=True)", "x=in.nc:/tas")
    assert got.c.values.tolist() == [middle]
    assert got.c_bnds.values.tolist() == [bounds]


def test_a_slice_in_a_formula_leaves_no_stale_range(host):
    write_model(host, "in.nc")
    with netCDF4.Dataset(host.folder / "in.nc", "a") as file:
        file["time"].actual_range = [0.5, 4.5]
        file["lat"].actual_range = [-75.0, 75.0]
    got = evaluate(host, "x[1:3]", "x=in.nc:/tas")
    assert "actual_range" not in got.time.attrs
    assert got.lat.actual_range.tolist() == [-75, 75]


def test_an_auxiliary_coordinate_may_have_missing_values(host):
    write_model(host, "in.nc", "curvilinear")
    with netCDF4.Dataset(host.folder / "in.nc", "a") as file:
        file["lat"].missing_value = np.float32(0.5)
    assert host.text("eval", 'coord(x, "lat")[0, 0, :3]', "x=in.nc:/tas").split() == [
        "0",
        "nan",
        "1",
    ]


def test_a_scalar_coordinate_gives_way_to_a_later_dimension(host):
    write_model(host, "in.nc")
    host.text("convert", "in.nc:/tas[0]", "-o", "out.nc:/first")
    host.text("convert", "in.nc:/tas", "-o", "out.nc:/tas")
    got = open_cf(host, "out.nc")
    assert_same(got.drop_vars("first"), open_cf(host, "in.nc"))
    with netCDF4.Dataset(host.folder / "out.nc") as file:
        assert file["first"].coordinates == "height"
        assert "other_coordinates" not in file["first"].ncattrs()


@pytest.mark.parametrize("form", ["zarr", "zarr2"])
@pytest.mark.sweep(1)
def test_so_it_does_in_a_store(host, form):
    write_model(host, "in.nc")
    host.text("convert", "in.nc:/tas[0]", "-o", "out.zarr:/first", "--format", form)
    host.text("convert", "in.nc:/tas", "-o", "out.zarr:/tas")
    got, want = open_cf(host, "out.zarr"), open_cf(host, "in.nc")
    assert set(got.variables) == {"first", *want.variables}
    xr.testing.assert_equal(got.tas, want.tas)
    np.testing.assert_array_equal(got.time_bnds, want.time_bnds)
    assert open_cf(host, "out.zarr", decode_coords=False)["first"].attrs["coordinates"] == "height"


def test_a_scalar_that_was_asked_for_stays_in_a_store(host):
    host.text("convert", 7, "-o", "out.zarr:/time")
    host.text("convert", write_model(host, "in.nc"), "-o", "out.zarr:/tas")
    assert host.text("print", "out.zarr:/time") == "7\n"
