"""Files of one step or one member each, which a scalar coordinate tells apart."""

import netCDF4
import numpy as np
import pytest
import xarray as xr
from test_auxiliary_dates import cdo, needs_cdo

DATES = np.array(["2001-01-30", "2001-01-31T12", "2001-02-01", "2001-03-05"], "M8[ns]")
HOURS = np.timedelta64(3600 * 10**9, "ns")


def series():
    values = np.random.default_rng(0).normal(size=(2, len(DATES), 2, 3))
    return xr.Dataset(
        {"t": (("time", "lat", "lon"), values[0]), "u": (("time", "lat", "lon"), values[1])},
        {
            "time": ("time", DATES, {"standard_name": "time", "bounds": "time_bnds"}),
            "time_bnds": (("time", "bnds"), DATES[:, None] + np.array([-6, 6]) * HOURS),
            "lat": ("lat", [10.0, 20], {"units": "degrees_north"}),
            "lon": ("lon", [0.0, 5, 10], {"units": "degrees_east"}),
            "height": ((), 2.0, {"units": "m", "positive": "up"}),
        },
    )


def write_steps(host, whole, names="abcd", form="NETCDF4"):
    """Each has an epoch of its own."""
    for i, name in enumerate(names):
        step = whole.isel(time=i).reset_coords("time_bnds")
        step.time.encoding.update(units=f"hours since 200{i}-01-01", dtype="f8")
        if form == "zarr":
            step.to_zarr(host.folder / f"{name}.zarr", consolidated=False, zarr_format=2)
        else:
            step.to_netcdf(host.folder / f"{name}.nc", format=form)
    return whole


def opened(host, name="out.nc"):
    options = {"engine": "zarr", "consolidated": False} if name.endswith("zarr") else {}
    return xr.load_dataset(host.folder / name, decode_coords="all", **options)


@pytest.mark.parametrize(("join", "names"), [("new", "abcd"), ("time", "cadb")])
def test_the_files_times_become_the_new_axis(host, join, names):
    want = write_steps(host, series(), names)
    host.text("convert", f"?.nc:join={join}", "--all", "-o", "out.nc", "--strict")
    xr.testing.assert_equal(opened(host), want)


@pytest.mark.sweep(0)
@pytest.mark.parametrize("output", ["out.nc", "out.zarr"])
@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_CLASSIC", "zarr"])
def test_other_scalars_lie_along_it_in_every_format(host, form, output):
    whole = series().assign_coords(
        run=("time", ["x", "yy", "x", "zzz"]), lead=("time", [6.0, 6, 12, 0])
    )
    write_steps(host, whole, "dcab", form)
    operand = f"?.{'zarr' if form == 'zarr' else 'nc'}:/t,join=time"
    host.text("eval", "t[::-1]", f"t={operand}", "-o", f"{output}:/t", "--strict")
    xr.testing.assert_equal(
        opened(host, output), whole.drop_vars("u").isel(time=slice(None, None, -1))
    )
    leads = host.array("eval", 'ravel(coord(t, "lead"))', f"t={operand}")
    np.testing.assert_array_equal(leads, whole.lead)


@pytest.mark.sweep(0)
@pytest.mark.parametrize("join", ["new", "time"])
def test_they_are_selected_and_grouped(host, join):
    want = write_steps(host, series()).drop_vars("time_bnds")

    def result(formula, cut=""):
        job = ["eval", formula, f"x=?.nc:join={join}{cut}", "--all", "--strict"]
        host.text(*job, "-o", "out.nc", "--force")
        return opened(host).drop_vars("time_bnds", errors="ignore")

    xr.testing.assert_equal(result("x", "[time=2001-01]"), want.sel(time="2001-01"))
    xr.testing.assert_equal(result("x", "[2]"), want.isel(time=2))
    xr.testing.assert_allclose(result('mean(x, every="month")'), want.resample(time="MS").mean())
    xr.testing.assert_allclose(result('max(x, by="time.month")'), want.groupby("time.month").max())
    xr.testing.assert_allclose(result('mean(x, axis="time")'), want.mean("time"))
    result("mean(x, axis=0, keepdims=True)")
    np.testing.assert_array_equal(
        opened(host).time_bnds, [DATES[[0, -1]] + np.array([-6, 6]) * HOURS]
    )


@needs_cdo
@pytest.mark.sweep(0)
def test_cdo_reads_the_stack_as_it_does_the_whole(host):
    whole = write_steps(host, series(), "badc").reset_coords("time_bnds")
    whole.time_bnds.encoding["coordinates"] = None
    whole.to_netcdf(
        host.folder / "whole.nc", encoding={"time": {"units": "hours since 2001-01-01"}}
    )
    host.text("convert", "?.nc:join=time", "--all", "-o", "out.nc")
    for operators in (["showtimestamp"], ["showlevel"], ["outputf,%.9g", "-monmean"]):
        assert cdo(host, *operators, "out.nc") == cdo(host, *operators, "whole.nc")


@pytest.mark.sweep(0)
def test_times_out_of_order_are_auxiliary_as_in_xarray(host):
    write_steps(host, series(), "badc")
    host.text("convert", "?.nc:/t,join=new", "-o", "out.nc:/t", "--strict")
    steps = [opened(host, f"{name}.nc").drop_vars("u") for name in "abcd"]
    want = xr.concat(steps, "dim_0", coords="different", compat="equals")
    xr.testing.assert_equal(opened(host), want)


@pytest.mark.sweep(0)
def test_a_time_that_the_data_does_not_name_counts(host):
    want = write_steps(host, series().drop_vars("height"))
    for name in "abcd":
        with netCDF4.Dataset(host.folder / f"{name}.nc", "a") as file:
            for variable in ("t", "u", "time_bnds"):
                file[variable].delncattr("coordinates")
    host.text("eval", "2 * x", "x=?.nc:join=new", "--all", "-o", "out.nc", "--strict")
    xr.testing.assert_equal(opened(host), 2 * want)


@pytest.mark.sweep(0)
def test_bounds_may_have_an_epoch_of_their_own(host):
    want = series()
    want.time.encoding.update(units="hours since 2000-01-01")
    want.time_bnds.encoding.update(units="minutes since 1990-01-01")
    want.to_zarr(host.folder / "in.zarr", consolidated=False, zarr_format=2)
    host.text("convert", "in.zarr:/t", "-o", "out.nc:/t")
    np.testing.assert_array_equal(opened(host).time_bnds, want.time_bnds)
    host.text("eval", "mean(t, axis=0, keepdims=True)", "t=in.zarr:/t", "-o", "mean.nc:/t")
    ends = want.time_bnds.values.ravel()[[0, -1]]
    np.testing.assert_array_equal(opened(host, "mean.nc").time_bnds, [ends])


def write_members(host, numbers=(3, 1, 2), **extra):
    members = []
    for name, number in zip("abc", numbers, strict=True):
        member = (series().drop_vars("time_bnds") + number).assign_coords(number=number)
        del member.time.attrs["bounds"]
        member = member.assign({key: make(number) for key, make in extra.items()})
        member.to_netcdf(host.folder / f"{name}.nc", format="NETCDF3_CLASSIC")
        members.append(member)
    return members


@pytest.mark.sweep(0)
def test_members_are_ordered_and_selected_by_their_number(host):
    want = xr.concat(write_members(host), "number").sortby("number").sel(number=[2, 3])
    host.text("convert", "?.nc:join=number[number=2..3]", "--all", "-o", "out.nc", "--strict")
    xr.testing.assert_equal(opened(host), want)


def test_text_is_stacked_only_where_it_differs_and_the_axis_remains(host):
    write_members(host, model=lambda _: "ICON", label=lambda number: f"r{number}")
    for output in ("out.nc", "out.zarr"):
        host.text("convert", "?.nc:join=new", "--all", "-o", output, "--strict")
        got = opened(host, output)
        assert got.model.values.tolist() == "ICON"
        assert got.label.values.tolist() == ["r3", "r1", "r2"]
        assert got.label.dims == got.number.dims == got.t.dims[:1]
    host.text("eval", "mean(x, axis=0)", "x=?.nc:join=new", "--all", "-o", "mean.nc", "--strict")
    got = opened(host, "mean.nc")
    assert (got.model.item(), got.label.item()) == ("ICON", "r3")
    assert "number" not in got.variables and "dim_0" not in got.dims


@pytest.mark.sweep(0)
def test_what_cannot_be_kept_or_ordered_is_told_of(host):
    write_members(host)
    line = host.warning("convert", "?.nc:/t,join=0", "-o", "joined.nc:/t")
    assert "no coordinate number, since that scalar differs" in line
    host.text("eval", "mean(t, axis=0)", "t=?.nc:/t,join=0", "-o", "mean.nc:/t")
    write_steps(host, series())
    with netCDF4.Dataset(host.folder / "c.nc", "a") as file:
        file["time"].calendar = "360_day"
    assert "no coordinate time, since" in host.warning(
        "convert", "?.nc:/t,join=new", "-o", "out.nc:/t"
    )
    assert "c.nc: its time is in the 360_day" in host.error(65, "stats", "?.nc:/t,join=time")
    with netCDF4.Dataset(host.folder / "c.nc", "a") as file:
        file.renameVariable("time", "date")
    assert "c.nc: has no scalar time" in host.error(65, "stats", "?.nc:/t,join=time")
    (host.folder / "c.nc").write_bytes((host.folder / "a.nc").read_bytes())
    assert "overlaps" in host.error(65, "stats", "?.nc:/t,join=time")


def test_all_warns_once_of_each_cause(host):
    write_members(host, (1, 1, 1))
    assert "turns back" in host.warning("convert", "?.nc", "--all", "-o", "out.nc")


@pytest.mark.parametrize("join", ["time", "new"])
def test_a_scalar_that_the_first_file_lacks_is_told_of(host, join):
    whole = series().drop_vars("time_bnds")
    del whole.time.attrs["bounds"]
    for i, name in enumerate("abc"):
        part = whole.isel(time=[i]) if join == "time" else whole.isel(time=0, drop=True)
        (part if i else part.drop_vars("height")).to_netcdf(host.folder / f"{name}.nc")
    files = f"?.nc:/t,join={join}"
    line = host.warning("convert", files, "-o", "out.nc:/t")
    assert "no coordinate height, since b.nc has that scalar and a.nc does not" in line
    host.text("convert", f"{files}[1:]", "-o", "later.nc:/t")
    assert opened(host, "later.nc").height == 2
    host.text("eval", "mean(t, axis=0)", f"t={files}", "-o", "mean.nc:/t")
