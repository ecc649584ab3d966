"""Fails the n-th call of each kind, for every n, in a small job of each kind."""

import os

import frames
import h5py
import hdf5plugin  # noqa: F401 (registers bitshuffle)
import netCDF4
import netcdf_files
import numpy as np
import pytest
from cf_files import write_model
from containers import WRITERS
from dated_files import write_field
from fault_trials import REPORT, TRACE, Job, Trial, replacing
from harness import npy_bytes
from test_auxiliary_dates import write_ocean
from test_metadata import write_netcdf
from test_shards import kind_of

pytestmark = pytest.mark.faults

STRIDE = int(os.environ.get("GPUPROC_TEST_FAULT_STRIDE", "1"))
OPENCL_STRIDE = int(os.environ.get("GPUPROC_TEST_OPENCL_STRIDE", "1"))
VALUES = np.arange(1, 25, dtype="f4").reshape(4, 6)


def multiply(tool):
    return replacing(tool, "out.npy", "multiply", tool.store(VALUES), tool.store(VALUES[0]))


def mapped_output(tool):
    values = tool.store(np.arange(1 << 19, dtype="f8"))
    return replacing(tool, "out.npy", "convert", values, "--threads", "4", "--chunk", "2M")


def netcdf_mean(tool):
    for number in range(2):
        write_netcdf(tool, f"day{number}.nc", range(4 * number, 4 * number + 4))
    write_netcdf(tool, "out.nc")
    return Job(["eval", "mean(t, axis='time')", "t=day*.nc:t", "-o", "out.nc:mean"], "out.nc")


def hdf5_convert(tool):
    name = write_netcdf(tool, "in.nc")
    options = ["--compress", "gzip", "--chunks", "2x3x3", "--attr", "note=new"]
    return Job(["convert", name, "-o", "out.h5", "--sync", *options], "out.h5")


def bitshuffled(tool):
    options = ["--compress", "bitshuffle", "--chunks", "3x4", "--threads", "2"]
    return Job(["convert", tool.store(VALUES), "-o", "out.h5", *options], "out.h5")


def hdf5_replace(tool):
    with tool.hdf5("out.h5") as file:
        file["kept"], file["g/data"], file["x"] = VALUES, VALUES[0], VALUES[1]
        file["x"].make_scale()
        file["g/data"].dims[0].attach_scale(file["x"])
    return Job(["convert", tool.store(VALUES, "h5"), "-o", "out.h5:g/data", "-f"], "out.h5")


def virtual_outline(tool):
    """Enough mappings for gpuproc to decode them itself. They overlap, so it does that twice."""
    layout = h5py.VirtualLayout(VALUES.shape, VALUES.dtype)
    source = h5py.VirtualSource(tool.store(VALUES, "h5"), "x", VALUES.shape)
    for row in [*range(len(VALUES))] * 12:
        layout[row] = source[row]
    with tool.hdf5("virtual.h5") as file:
        file.create_virtual_dataset("v", layout).attrs["scale_factor"] = "2"
    return replacing(tool, "out.npy", "convert", "virtual.h5:v")


def virtual(tool):
    layout = h5py.VirtualLayout(VALUES.shape, VALUES.dtype)
    layout[:2] = h5py.VirtualSource(tool.store(VALUES[:2], "h5"), "x", (2, 6))
    # If this one fails, HDF5 goes on to look for it in other folders.
    (tool.folder / "far").mkdir()
    far = (tool.folder / tool.store(VALUES[2:], "h5")).rename(tool.folder / "far/part.h5")
    layout[2:] = h5py.VirtualSource(far, "x", (2, 6))
    with tool.hdf5("virtual.h5") as file:
        file.create_virtual_dataset("v", layout).attrs["scale_factor"] = "2"
    return replacing(tool, "out.npy", "convert", "virtual.h5:v")


def virtual_cut_short(tool):
    with tool.hdf5("aborted.h5") as file:
        file.create_dataset("x", data=VALUES[:3], maxshape=(None, 6))
    layout = h5py.VirtualLayout(VALUES.shape, VALUES.dtype)
    layout[:] = h5py.VirtualSource("aborted.h5", "x", VALUES.shape)[:4]
    with tool.hdf5("virtual.h5") as file:
        file.create_virtual_dataset("v", layout)
    return replacing(tool, "out.npy", "convert", "virt*.h5:v", "-q")


def linked_blocks(tool):
    """A pattern of datasets, of which one is linked and the other interleaves two sources."""
    layout = h5py.VirtualLayout(VALUES.shape, VALUES.dtype)
    layout[::2] = h5py.VirtualSource(tool.store(VALUES[::2], "h5-gzip"), "x", (2, 6))
    layout[1::2] = h5py.VirtualSource(tool.store(VALUES[1::2].astype("u1"), "h5"), "x", (2, 6))
    with tool.hdf5("master.h5") as file:
        file["run1/x"] = h5py.ExternalLink(tool.store(VALUES, "h5"), "x")
        file.create_virtual_dataset("run2/x", layout)
    return replacing(tool, "out.npy", "convert", "master.h5:/run*/x")


def median(tool):
    return replacing(tool, "out.npy", "eval", "median(x, axis=0)", f"x={tool.store(VALUES)}")


def quantiles(tool):
    """One in blocks, and one that takes passes."""
    formula = "median(x, axis=0) + quantile(arange(400.0) * max(x), 0.3)"
    return replacing(tool, "out.npy", "eval", formula, f"x={tool.store(VALUES)}", "--memory", "64K")


def sorting(tool):
    """In several passes, and then with a carry."""
    formula = "take_along_axis(x, [[1]]) + cumsum(argsort(arange(70.0) % 7 * max(x)))"
    return replacing(tool, "out.npy", "eval", formula, f"x={tool.store(VALUES)}", "--chunk", "32")


def filters_from_pipe(tool):
    formula = "convolve1d(ravel(median_filter(x, 3)), hanning(200))[::2] + 1"
    return replacing(
        tool, "out.npy", "eval", formula, "x=-", stdin=npy_bytes(np.tile(VALUES, (99, 1)))
    )


def anomalies(tool):
    """With known labels, which the blocks take in turn."""
    formula = "x - nanmean(x, axis=0, by=arange(24) % 12, keepdims=True)"
    x = tool.store(np.resize(VALUES, (24, 300)))
    return replacing(
        tool, "out.npy", "eval", formula, f"x={x}", "--memory", "100K", "--chunk", "1K"
    )


def by_groups(tool):
    x = tool.store(np.tile(VALUES, (30, 1)))
    return ["eval", "2 * mean(x, axis=0, by=x[:, 0] > 9, size=2)", f"x={x}"]


def groups(tool):
    return replacing(tool, "out.npy", *by_groups(tool))


def groups_part(tool):
    return Job([*by_groups(tool), "--shard", "0/2", "-o", "out.h5"], "out.h5")


def merge_groups(tool):
    return replacing(tool, "out.npy", "merge", *parts_of_kind(tool, "states", *by_groups(tool)))


def dot_from_pipe(tool):
    return Job(["dot", "-", tool.store(VALUES.ravel())], stdin=npy_bytes(VALUES.ravel()))


def spooled_stream(tool):
    return replacing(tool, "out.npy", "eval", "x - mean(x)", "x=-", stdin=npy_bytes(VALUES))


def gemm(tool):
    return replacing(tool, "out.npy", "gemm", tool.store(VALUES), tool.store(VALUES.T))


def kept_on_device(tool):
    names = [f"a={tool.store(VALUES)}", f"b={tool.store(VALUES.T)}"]
    formula = "max((a @ b)[::-1] @ a, axis=1) - mean(b, axis=0)[::-1]"
    return replacing(tool, "out.npy", "eval", formula, *names)


def coded_frames(tool):
    """They fill a slab on the device."""
    name = frames.store(tool, frames.counts((6, 8, 16)))
    return replacing(tool, "out.npy", "eval", "max(x, axis=0)", f"x={name}", "--chunk", "64")


def neighbours(tool):
    """With so little memory that the heaps go through TMPDIR."""
    x = tool.store(np.arange(2400.0).reshape(4, 600) % 7, "npy-F")
    return replacing(
        tool, "out.npy", "eval", "v, i = top_k(x, 400); v + i", f"x={x}", "--memory", "80K"
    )


def few_best(tool):
    x = tool.store(np.arange(3000.0) % 7)
    return ["eval", "v, i = top_k(x, 3); v[1:] + i[1:]", f"x={x}"]


def best_part(tool):
    return Job([*few_best(tool), "--shard", "0/2", "-o", "out.h5"], "out.h5")


def merge_best(tool):
    return replacing(tool, "out.npy", "merge", *parts_of_kind(tool, "states", *few_best(tool)))


def searched_product(tool):
    formula = "v, i = top_k(a @ a.T - a[:, 0], 2); v + i"
    return replacing(tool, "out.npy", "eval", formula, f"a={tool.store(VALUES)}")


def fft(tool):
    return replacing(tool, "out.npy", "fft", tool.store(VALUES), "--real", "--length", "12")


def gzip_to_gzip(tool):
    return replacing(tool, "out.npy.gz", "convert", tool.store(VALUES, "npy.gz"))


def picture(tool):
    return replacing(tool, "out.png", "convert", tool.store(VALUES))


def text_with_report(tool):
    return Job(["convert", tool.store(VALUES), "-o", "out.txt", "--report", REPORT], "out.txt")


def csv_to_csv(tool):
    text = tool.write("in.csv", b'Title\n"a";b\n#0,5;1\n1,5;2\n#2,5;3\nNA;"4"\n')
    return replacing(tool, "out.csv", "convert", text)


def piped_column_to_tsv(tool):
    return replacing(tool, "out.tsv", "convert", "-:/b", stdin="a\tb\n1\t2\n".encode("utf-16"))


def tiff_stacks(tool):
    import tifffile

    stack = np.stack([VALUES, -VALUES])
    nodata = [(42113, "s", 0, "3", True)]
    tifffile.imwrite(tool.folder / "a.tif", stack, ome=True, compression="lzw", extratags=nodata)
    tifffile.imwrite(tool.folder / "b.tif", stack, compression="zlib", predictor=True)
    return replacing(tool, "out.npy", "multiply", "a.tif", "b.tif")


def containers(tool):
    for name, writer in WRITERS.items():
        tool.write(f"in-{name}", writer({"a": VALUES, "b": VALUES}))
    return replacing(tool, "out.npy", "convert", "in-*:/a")


def stats(tool):
    return Job(["stats", tool.store(VALUES[:2], "h5-gzip")])


def info(tool):
    with tool.hdf5("in.h5") as file:
        data = file.create_dataset("g/data", data=VALUES, compression="gzip")
        data.attrs.update(units="K", limits=[1.5, 2])
        file["x"] = VALUES[0]
        file["x"].make_scale()
        data.dims[1].attach_scale(file["x"])
    return Job(["info", "in.h5", tool.store(VALUES, "npy.gz")])


def info_of_pattern(tool):
    write_netcdf(tool, "day1.nc")
    return Job(["info", "day*.nc:t", "--json"])


def compare_unequal(tool):
    return Job(["compare", tool.store(VALUES), tool.store(VALUES % 24), "--atol", "1"], status=1)


def compare_equal(tool):
    return Job(["compare", "-", tool.store(VALUES, "h5"), "--json"], stdin=npy_bytes(VALUES))


def update_current(tool, output="out.h5"):
    arguments = ["multiply", tool.store(VALUES), "2", "-o", output, "--update"]
    tool.run(*arguments)
    return Job(arguments, output)


def update_stale(tool, output="out.h5"):
    job = update_current(tool, output)
    np.save(tool.folder / job.arguments[1], -VALUES)
    os.utime(tool.folder / output, (1000, 1000))
    return job


def update_by_time(tool):
    return update_stale(tool, "out.npy")


def traced(tool):
    return replacing(tool, "out.npy", "convert", tool.store(VALUES), "--trace", TRACE)


def long_trace(tool):
    """So long that parts are written while the job runs."""
    values = tool.store(np.ones(8000))
    return Job(["dot", values, values, "--chunk", "64", "--trace", TRACE])


def block_part(tool):
    return Job(["multiply", tool.store(VALUES), "2", "--shard", "0/2", "-o", "out.h5"], "out.h5")


def sum_by_rows(tool):
    """Its chunks make shards cut the axis that is summed over."""
    with tool.hdf5("in.h5") as file:
        file.create_dataset("x", data=np.tile(VALUES, (20, 1)), chunks=(40, 6))
    return ["eval", "nanmean(x, axis=0) * w", "x=in.h5", f"w={tool.store(VALUES[0])}"]


def states_part(tool):
    return Job([*sum_by_rows(tool), "--shard", "0/2", "-o", "out.h5"], "out.h5")


def deep_product(tool):
    name = tool.store(np.tile(VALUES.reshape(12, 2), (20, 1)))
    return ["gemm", name, name, "--trans-a"]


def product_part(tool):
    return Job([*deep_product(tool), "--shard", "0/2", "-o", "out.h5"], "out.h5")


def parts_of_kind(tool, kind, *arguments):
    parts = tool.shards(2, *arguments)
    assert {kind_of(tool, part) for part in parts} == {kind}
    return parts


def merge_blocks(tool):
    parts = parts_of_kind(tool, "block", "convert", tool.store(VALUES))
    return replacing(tool, "out.npy", "merge", *parts)


def merge_states(tool):
    return replacing(tool, "out.npy", "merge", *parts_of_kind(tool, "states", *sum_by_rows(tool)))


def merge_products(tool):
    return replacing(tool, "out.npy", "merge", *parts_of_kind(tool, "states", *deep_product(tool)))


def merge_chunks(tool):
    storage = ["--compress", "gzip", "--chunks", "2x6"]
    parts = parts_of_kind(tool, "block", "convert", tool.store(VALUES), *storage)
    return Job(["merge", *parts, "-o", "out.h5"], "out.h5")


def merge_virtually(tool):
    parts_of_kind(tool, "block", "convert", tool.store(VALUES))
    return Job(["merge", "part*.h5", "--virtual", "-o", "out.h5"], "out.h5")


def several_results(tool):
    """A new file, a replaced one, and in a third a new plain dataset and a replaced chunked one."""
    with tool.hdf5("out.h5") as file:
        file["kept"], file["a"] = VALUES, VALUES[0]
    formula = tool.write("formula.txt", b"a = x + 1\nb = x[0]\n")
    saves = ["a=out.h5:a", "b=out.h5:b", "a=new.npy", "b=" + tool.write("old.npy", b"old")]
    job = ["eval", "--file", formula, f"x={tool.store(VALUES)}", "-f", "--chunks", "2x3"]
    return Job(
        [*job, *(f"--save={save}" for save in saves)], saved=("out.h5", "new.npy", "old.npy")
    )


def dates(tool):
    """Out of order and of two epochs, across the meridian, by dates and by coordinates."""
    for name, year in (("a.nc", 2001), ("b.nc", 2000)):
        write_field(tool.folder / name, [0.0, 40.0], f"days since {year}-01-01")
    formula = 't - nanmean(t, by="time.season", keepdims=True) * coord(t, "lat")'
    operand = "t=?.nc:/t,join=time[time=2000-02.., lon=-50..50]"
    return Job(["eval", formula, operand, "-o", "out.nc:/t", "--threads", "1"], "out.nc")


def auxiliary_dates(tool):
    write_ocean(tool)
    operand = "t=in.nc:/unnamed[time_counter=2000-02..2000-03]"
    formula = 't - mean(t, every="month", keepdims=True)'
    return Job(["eval", formula, operand, "-o", "out.nc:/t", "--threads", "1"], "out.nc")


def labels(tool, form="NETCDF4_CLASSIC"):
    """Rows of characters: a dimension's own, and some with a role."""
    with netCDF4.Dataset(tool.folder / "in.nc", "w", format=form) as file:
        file.featureType = "timeSeries"
        file.createDimension("station", 3)
        file.createDimension("length", 2)
        for name in ("station", "name"):
            rows = file.createVariable(name, "S1", ("station", "length"))
            rows[:] = np.frombuffer(b"a\0b\xf6cd", "S1").reshape(3, 2)
        file["name"].cf_role = "timeseries_id"
        file["station"].setncattr("_Encoding", "latin1")
        file.createVariable("t", "f4", "station")[:] = VALUES[0, :3]
    return Job(["convert", "in.nc:/t[::-1]", "-o", "out.nc:/t", "--threads", "1"], "out.nc")


def classic_labels(tool):
    return labels(tool, "NETCDF3_CLASSIC")


def missing_times(tool):
    """NaT among values and coordinates, in files of two epochs."""
    for year in (2000, 2001):
        with netCDF4.Dataset(tool.folder / f"{year}.nc", "w") as file:
            file.createDimension("time", 2)
            for name in ("time", "seen"):
                file.createVariable(name, "i8", "time")[:] = [1, -(2**63)]
                file[name].units = f"days since {year if name == 'time' else 2000}-01-01"
    return Job(["convert", "200?.nc:/seen,join=0", "-o", "out.nc:/seen", "-q"], "out.nc")


def zarr_from_netcdf(tool):
    """A new store, with a shard and coordinates."""
    options = ["--chunks", "2x3x3", "--zarr-shards", "4x3x6", "--threads", "1", "--sync"]
    return Job(
        ["convert", write_netcdf(tool, "in.nc"), "-o", "out.zarr:/g/t", *options], "out.zarr"
    )


def zarr_to_itself(tool):
    """Reads a sharded array, and adds a result that shares its coordinates."""
    tool.run(*zarr_from_netcdf(tool).arguments)
    job = ["eval", "max(t, axis='time')", "t=out.zarr:/g/t", "-o", "out.zarr:/g/most"]
    return Job(job, "out.zarr")


def zarr_2_replace(tool):
    with tool.hdf5("in.h5") as file:
        file["x"], file["name"] = VALUES[:, 0], list("abcd")
        file["name"].make_scale()
        file["x"].dims[0].attach_scale(file["name"])
    job = ["convert", "in.h5:x", "--format", "zarr2", "-o", "out.zarr:/x", "-f"]
    tool.run(*job)
    return Job([job[0], "out.zarr:/x[::2]", *job[2:]], "out.zarr")


def all_variables(tool, output="out.nc"):
    """Replaces an output, from a pattern with a variable to work on and one to copy."""
    for number in range(2):
        netcdf_files.write(tool, f"day{number}.nc", VALUES[:1], time=[number], lon=range(6))
        with netCDF4.Dataset(tool.folder / f"day{number}.nc", "a") as file:
            file.createVariable("height", "f4", "lon")[:] = VALUES[0]
            file.createVariable("place", str)[...] = "Graz"
    job = ["eval", "max(x, axis=('time',))", "x=day*.nc", "--all", "-o", output, "-f"]
    tool.run(*job[:1], "x", *job[2:])
    return Job(job, output)


def all_variables_to_zarr(tool):
    return all_variables(tool, "out.zarr")


def grid(tool, output="out.nc"):
    """Replaces a result that has bounds and a grid, from a pattern."""
    job = ["eval", "max(t, axis=0, keepdims=True)", "t=day?.nc:/tas", "-o", f"{output}:/tas", "-f"]
    for day in range(2):
        write_model(tool, f"day{day}.nc", "rotated", [day], format="NETCDF3_CLASSIC")
        if day == 0:
            tool.run(*job)
    return Job(job, output)


def grid_to_zarr(tool):
    return grid(tool, "out.zarr")


def zarr_info(tool):
    tool.run(*zarr_from_netcdf(tool).arguments)
    return Job(["info", "out.zarr"])


@pytest.fixture
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("log") / "struck"


JOBS = [hdf5_replace, gemm, states_part, mapped_output, netcdf_mean, multiply, hdf5_convert]
JOBS += [linked_blocks, sorting, quantiles, filters_from_pipe]
JOBS += [virtual, dot_from_pipe, spooled_stream, gzip_to_gzip, text_with_report, stats, info]
JOBS += [info_of_pattern, compare_unequal, compare_equal, update_stale, update_by_time, traced]
JOBS += [block_part, product_part, merge_blocks, merge_states, merge_products]
JOBS += [anomalies, groups_part, merge_groups]
JOBS += [tiff_stacks, bitshuffled]
JOBS += [
    virtual_outline,
    virtual_cut_short,
    merge_chunks,
    merge_virtually,
    picture,
    fft,
    csv_to_csv,
    piped_column_to_tsv,
]
JOBS += [containers, all_variables, all_variables_to_zarr, neighbours, best_part, merge_best]
JOBS += [zarr_from_netcdf, zarr_to_itself, zarr_2_replace, zarr_info, dates, auxiliary_dates]
JOBS += [labels, classic_labels, missing_times]


@pytest.mark.parametrize("job", [*JOBS, update_current, several_results])
@pytest.mark.sweep(3)
def test_every_allocation_may_fail(host, job, log):
    assert Trial(host, job, log).fail_each("memory", 69, stride=STRIDE)


@pytest.mark.parametrize("job", [*JOBS, update_current, several_results])
@pytest.mark.sweep(3)
def test_every_read_may_fail(host, job, log):
    assert Trial(host, job, log).fail_each("read", 74, stride=STRIDE)


@pytest.mark.parametrize("job", [grid, grid_to_zarr])
@pytest.mark.sweep(0)
def test_a_sample_of_the_steps_that_copy_a_grid_may_fail(host, job, log):
    """They are over ten thousand, since each companion has its files opened again."""
    trial = Trial(host, job, log)
    assert trial.fail_each("memory", 69, stride=37 * STRIDE)
    assert trial.fail_each("read", 74, stride=5 * STRIDE)
    assert trial.fail_each("write", 74, stride=STRIDE)


OPENERS = [netcdf_mean, multiply, hdf5_replace, virtual, info, compare_unequal, traced]
OPENERS += [update_current, update_stale, update_by_time, block_part, merge_states, merge_virtually]
OPENERS += [several_results, zarr_from_netcdf, zarr_to_itself, zarr_2_replace, zarr_info]


@pytest.mark.parametrize("job", OPENERS)
@pytest.mark.sweep(3)
def test_every_opening_may_fail(host, job, log):
    trial = Trial(host, job, log)
    assert trial.fail_each("open", 74)
    # An operand whose file cannot be looked at counts as not found.
    assert trial.fail_each("stat", 66, 74)


@pytest.mark.parametrize("job", [several_results, *JOBS, long_trace])
@pytest.mark.sweep(5)
def test_every_step_of_writing_may_fail(host, job, log):
    trial = Trial(host, job, log)
    runs = {kind: trial.fail_each(kind, 74) for kind in ("write", "close", "sync", "rename")}
    assert runs["write"] and runs["close"]
    assert runs["rename"] or not trial.outputs
    assert runs["sync"] or not trial.old


@pytest.mark.parametrize(
    ("job", "kind"), [(virtual, "read"), (hdf5_replace, "write"), (csv_to_csv, "write")]
)
def test_a_disk_may_fail_for_good(host, job, kind, log):
    """HDF5 tries some things twice, and so hides a single failure."""
    assert Trial(host, job, log).fail_each(kind, 74, suffix="+")


@pytest.mark.parametrize(
    "job", [multiply, dot_from_pipe, gemm, fft, kept_on_device, median, groups, coded_frames]
)
@pytest.mark.sweep(1)
def test_every_opencl_call_may_fail(device, job, log):
    assert Trial(device, job, log).fail_each("opencl", 69, stride=OPENCL_STRIDE)


@pytest.mark.sweep(0)
@pytest.mark.parametrize("kind", ["opencl", "memory"])
def test_a_search_within_a_product_may_fail(device, kind, log, monkeypatch):
    monkeypatch.setenv("GPUPROC_GEMM_KERNEL", "split-reference")
    assert Trial(device, searched_product, log).fail_each(kind, 69, stride=5 * STRIDE)


def product_with_an_infinity(tool):
    """Its first patch is left to the portable kernel, and its second is not."""
    left = np.resize(VALUES, (260, 6)).astype("f8")
    left[0, 0] = np.inf
    return replacing(tool, "out.npy", "gemm", tool.store(left), tool.store(left[1:3].T))


@pytest.mark.sweep(0)
@pytest.mark.parametrize("kind", ["opencl", "memory"])
def test_a_product_by_residues_may_fail(device, kind, log, monkeypatch):
    monkeypatch.setenv("GPUPROC_GEMM_KERNEL", "s8-reference")
    assert Trial(device, product_with_an_infinity, log).fail_each(kind, 69, stride=5 * STRIDE)


@pytest.mark.sweep(0)
@pytest.mark.parametrize("kind", ["opencl", "memory"])
def test_a_gpus_background_builds_may_fail(device, kind, log):
    """The calls come in any order, so a run's faults are a sample."""
    assert Trial(device, gemm, log, shim="last-is-gpu").fail_each(kind, 69, stride=5 * STRIDE)
