"""--update does the work again exactly when something that decides the result has changed."""

import os
import shutil

import h5py
import netCDF4
import numpy as np
import pytest
from dated_files import write_field


def works(tool, *arguments, **options):
    """Whether a run with --update did anything, by its report and by its output's file."""
    path = tool.folder / str(arguments[arguments.index("-o") + 1]).split(":")[0]
    before = path.exists() and (path.stat().st_ino, path.stat().st_mtime_ns)
    report = tool.report(*arguments, "--update", **options)
    assert report["was_current"] == (before == (path.stat().st_ino, path.stat().st_mtime_ns))
    return not report["was_current"]


def set_time(tool, name, seconds):
    os.utime(tool.folder / name, (seconds, seconds))


@pytest.fixture
def xattrs(tmp_path):
    try:
        os.setxattr(tmp_path, "user.probe", b"")
    except OSError:
        pytest.skip("needs a temporary folder with extended attributes")


FORMATS = [
    "out.h5",
    "out.nc",
    "out.npy",
    "out.npy.gz",
    "out.raw",
    "out.raw.gz",
    "out.txt",
    "out.png",
]


@pytest.mark.parametrize("output", FORMATS)
def test_every_format_knows_its_job(host, xattrs, output):
    names = [host.store([n, n]) for n in range(3)]
    job = ["convert", "in*.npy", "-o", output]
    host.run(*job)
    assert not works(host, *job)
    os.remove(host.folder / names[1])
    assert works(host, *job) and not works(host, *job)
    set_time(host, host.store([7]), 1000)
    assert works(host, *job)
    host.run("convert", names[0], "-o", output, "-f")
    assert works(host, *job)
    host.run("convert", "-:dtype=u1,shape=2", "-o", output, "-f", stdin=b"ab")
    assert works(host, *job) and not works(host, *job)


@pytest.mark.parametrize("output", ["out.npy", "out.npy.gz", "out.raw", "out.txt"])
def test_an_output_that_another_program_wrote_is_stale(host, xattrs, output):
    job, path = ["convert", host.store([1, 2]), "-o", output], host.folder / output
    host.run(*job)
    path.write_bytes(path.read_bytes())
    assert works(host, *job) and not works(host, *job)
    os.replace(shutil.copy2(path, host.folder / "copy"), path)
    assert not works(host, *job)
    os.replace(shutil.copyfile(path, host.folder / "copy"), path)
    assert works(host, *job)


def test_a_dataset_stays_current_when_another_program_adds_to_its_file(host):
    job = ["convert", 1, "-o", "out.h5"]
    host.run(*job)
    with host.hdf5("out.h5", "r+") as file:
        file["data"].attrs["units"], file["more"] = "K", 2
    assert not works(host, *job)
    assert works(host, *job, "--fill-value", 7) and works(host, *job, "--fill-value", 8)


@pytest.mark.parametrize(
    ("output", "options"),
    [("out.h5", []), ("out.nc", ["--compress", "gzip", "--chunks", "2x2"])],
)
def test_a_dataset_whose_values_were_changed_is_stale(host, output, options):
    x = np.arange(15.0).reshape(3, 5)
    job = ["convert", host.store(x), "-o", f"{output}:/x", *options]
    assert works(host, *job) and not works(host, *job)
    with host.hdf5(output, "r+") as file:
        file["x"].attrs["units"] = "K"
    assert not works(host, *job)
    with host.hdf5(output, "r+") as file:
        file["x"][2, 4] = 0
    # Another job's write does not make it pass for untouched.
    assert works(host, "convert", 1, "-o", f"{output}:/other")
    assert works(host, *job) and not works(host, *job)
    with host.hdf5(output, "r") as file:
        np.testing.assert_array_equal(file["x"], x)


@pytest.mark.parametrize("name", ["scale_factor", "add_offset", "missing_value"])
def test_so_is_one_whose_numbers_were_given_another_meaning(host, name):
    job = ["convert", host.store(np.arange(3.0)), "-o", "out.nc:/x"]
    assert works(host, *job)
    with host.hdf5("out.nc", "r+") as file:
        file["x"].attrs[name] = 2.0
    assert works(host, *job) and not works(host, *job)
    assert host.text("print", "out.nc:/x").split() == ["0", "1", "2"]


def test_each_of_several_results_has_its_checksum(host):
    x = np.arange(300_000.0)
    saves = ["--save", "a=out.h5:/a", "-o", "out.h5:/b", "--threads", 4]
    job = ["eval", "a = x + 1; 2 * x", f"x={host.store(x)}", *saves]
    assert works(host, *job)
    set_time(host, "out.h5", 1000)
    assert not works(host, *job)
    with host.hdf5("out.h5", "r+") as file:
        assert (file["a"][:] == x + 1).all() and (file["b"][:] == 2 * x).all()
        file["a"][-1] = 0
    assert works(host, *job)


@pytest.mark.parametrize("output", ["out.npy", "out.h5"])
def test_an_output_written_through_a_mapping_is_current(host, xattrs, output):
    job = ["generate", "ones", "--shape", "5e6", "--threads", 4, "-o", output]
    assert works(host, *job) and not works(host, *job)


def test_options_of_the_format_count(host, xattrs):
    name = host.store([1, 2])
    formats = ["hdf5", "npy", "raw", "text", "png", "png --range 0:1", "png --range 0:2", "npy"]
    for options in formats:
        assert works(host, "convert", name, "-o", "out", "--format", *options.split()), options
    os.rename(host.folder / "out", host.folder / "out.npy.gz")
    for options in ([], ["--compress", "gzip:1"], ["--compress", "gzip:9"]):
        assert works(host, "convert", name, "-o", "out.npy.gz", *options), options


def test_a_picture_that_was_cut_short_is_made_again(host):
    output = "out.png"
    job = ["convert", host.store([1, 2]), "-o", output]
    host.run(*job)
    os.truncate(host.folder / output, os.path.getsize(host.folder / output) - 1)
    assert works(host, *job) and not works(host, *job)


@pytest.mark.parametrize("output", ["out.h5", "out.png"])
def test_a_format_that_names_its_job_needs_no_attribute(host, output):
    name = host.store([1, 2])
    for factor, is_stale in [(2, True), (2, False), (3, True)]:
        assert works(host, "multiply", name, factor, "-o", output, shim="no-xattrs") == is_stale


@pytest.mark.parametrize("output", ["out.h5:/a/b", "out.nc", "out.npy"])
def test_an_output_follows_its_inputs_paths_sizes_and_times(host, xattrs, output):
    name = host.store([1, 2])
    job = ["multiply", name, 2, "-o", output]
    host.run(*job)
    assert not works(host, *job)
    set_time(host, name, 1000)
    assert works(host, *job) and not works(host, *job)
    np.save(host.folder / name, [1, 2, 3])
    set_time(host, name, 1000)
    assert works(host, *job) and host.text("print", output) == "2\n4\n6\n"
    os.rename(host.folder / name, host.folder / "moved.npy")
    os.symlink("moved.npy", host.folder / name)
    assert works(host, *job) and not works(host, *job)


def test_every_argument_that_decides_the_result_counts(host):
    a, b = host.store(np.ones((2, 2))), host.store(np.ones((2, 2)))
    jobs = [f"multiply {a} 2", f"multiply {a} 2.0", f"multiply {a} {b}", f"dot {a} {b}"]
    jobs += [f"convert {a}{item}" for item in ("", "[0]", "[1]", ":missing=1")]
    options = ["--dtype f4", "--overflow wrap", "--chunks 1x1", "--compress gzip", "--attr a=1"]
    options += ["--compress gzip:9", "--attr a=2", "--scale 2", "--offset 2", "--format netcdf"]
    jobs += [f"scale-sqrt {a} {option}" for option in ["", *options]]
    options = ["", "--alpha 2", "--beta 2", "--trans-a", "--trans-b", "--precision fast"]
    jobs += [f"gemm {a} {b} {a} {option}" for option in options]
    jobs += [f"eval {formula} x={a} y={b}" for formula in ("x-y", "y-x")]
    jobs += [f"eval y-x y={a} x={b}", "eval x+1 x=1", "eval x+1 x=2"]
    kinds = ["ones --shape 2", "ones --shape 3", "normal --shape 3", "normal --shape 3 --seed 1"]
    jobs += [f"generate {kind}" for kind in kinds]
    identities = set()
    for job in jobs:
        assert works(host, *job.split(), "-o", "out.h5"), job
        with host.hdf5("out.h5", "r") as file:
            identities.add(np.array(file["data"].attrs["gpuproc_job"], "S").item())
    assert len(identities) == len(jobs)


def test_spelling_and_resources_do_not_count(host):
    name = host.store([1.0])
    assert works(host, "scale-sqrt", name, "--scale", "2.50", "--dtype", "f32", "-o", "out.h5")
    host.run("convert", 1, "-o", "out.h5:/other")
    same = ["--dtype=FLOAT32", "--scale=25e-1", "--memory", "1M", "--threads", 1]
    assert not works(host, *same, "-o", "out.h5:data", "scale-sqrt", host.folder / name)
    assert "current" in host.run("scale-sqrt", name, *same, "-o", "out.h5", "--update", "-v")[1]


@pytest.mark.parametrize(
    ("identity", "is_stale"),
    [("1:a278122a8d94a1e13445e555f4032d3c", True), ("2:b88db43460c976812660a6c7a060e365", False)],
)
def test_a_stored_identity_is_valid_unless_from_an_older_version(host, identity, is_stale):
    with host.hdf5("out.h5") as file:
        file.create_dataset("data", data=6).attrs["gpuproc_job"] = identity
    assert works(host, "multiply", 2, 3, "-o", "out.h5") == is_stale


@pytest.mark.parametrize("output", ["out.h5", "out.npy"])
def test_files_behind_patterns_and_links_count(host, xattrs, output):
    name = host.store([1], "h5")
    layout = h5py.VirtualLayout((1,), "i8")
    layout[:] = h5py.VirtualSource(name, "x", (1,))
    with host.hdf5("master.h5") as file:
        file.create_virtual_dataset("virtual", layout)
        file["external"] = h5py.ExternalLink(name, "x")
    set_time(host, "master.h5", 1000)
    for array in ("master.h5:virtual", "master.h5:external", "m*.h5:virtual", "in*.h5"):
        set_time(host, name, 1000)
        host.run("convert", array, "-o", output, "-f")
        assert not works(host, "convert", array, "-o", output)
        set_time(host, name, 3000)
        assert works(host, "convert", array, "-o", output)
    host.store([2], "h5")
    assert works(host, "convert", "in*.h5", "-o", output) and list(host.load(output)) == [1, 2]


@pytest.mark.parametrize(
    "array",
    ["top.h5:direct", "top.h5:soft", "top.h5:group/x", "t*.h5:direct"]
    + ["top.h5:back", "view.h5:outer", "view.h5:inner"],
)
def test_every_file_in_a_chain_of_links_counts(host, array):
    def redirect(path, name, seconds):
        with host.hdf5(path) as file:
            file["x"] = h5py.ExternalLink("data.h5", name)
            file["back"] = h5py.ExternalLink("top.h5", name)
        set_time(host, path, seconds)

    with host.hdf5("data.h5") as file:
        file["a"], file["b"] = [1], [2]
    with host.hdf5("first.h5") as file:
        file["x"] = h5py.ExternalLink("second.h5", "x")
    with host.hdf5("top.h5") as file:
        file["a"], file["b"] = [1], [2]
        file["direct"] = h5py.ExternalLink("first.h5", "x")
        file["soft"] = h5py.SoftLink("/direct")
        file["group"] = h5py.ExternalLink("second.h5", "/")
        file["back"] = h5py.ExternalLink("second.h5", "back")
    with host.hdf5("view.h5") as file:
        for name, source in [("inner", ("second.h5", "x")), ("outer", ("top.h5", "soft"))]:
            layout = h5py.VirtualLayout((1,), "i8")
            layout[:] = h5py.VirtualSource(*source, (1,))
            file.create_virtual_dataset(name, layout)
    job = ["convert", array, "-o", "out.h5"]
    for name, value in [("a", 1), ("b", 2)]:
        redirect("second.h5", name, value)
        assert works(host, *job) and not works(host, *job)
        assert host.load("out.h5") == [value]


def test_numbered_sources_of_a_virtual_dataset_count(host):
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    space = h5py.h5s.create_simple((0,), (h5py.h5s.UNLIMITED,))
    space.select_hyperslab((0,), (h5py.h5s.UNLIMITED,), (1,), (1,))
    creation.set_virtual(space, b"in%b.h5", b"x", h5py.h5s.create_simple((1,)))
    with host.hdf5("master.h5") as file:
        h5py.h5d.create(file.id, b"x", h5py.h5t.STD_I64LE, space, creation)
    host.stored = -1
    for value, total in [(5, 5), (6, 11)]:
        host.store([value], "h5")
        assert works(host, "eval", "sum(x)", "x=master.h5", "-o", "out.h5")
        assert host.load("out.h5") == total
    os.remove(host.folder / "in0.h5")
    assert "in0.h5" in host.error(66, "print", "master.h5")


@pytest.mark.parametrize("output", ["out.npy", "out.txt", "out.raw.gz"])
def test_without_a_place_for_the_job_times_count(host, output):
    name = host.store([1])
    assert works(host, "convert", name, "-o", output, shim="no-xattrs")
    set_time(host, output, 2000)
    for seconds, is_stale in [(1999, False), (2000, False), (2000.001, True)]:
        set_time(host, name, seconds)
        assert works(host, "convert", name, "-o", output, shim="no-xattrs") == is_stale


def test_what_cannot_be_compared_is_refused(host):
    name = host.store([1], "h5")
    os.mkfifo(host.folder / "fifo")
    for arguments in ("- -o o.h5", "fifo -o o.h5", f"{name} -o {name}:y", name, f"{name} -o fifo"):
        assert "--update" in host.error(64, "convert", *arguments.split(), "--update")


def test_an_input_that_has_not_arrived_is_not_found(host):
    assert "No such file" in host.error(66, "convert", "late.npy", "-o", "out.h5", "--update")


@pytest.mark.parametrize(("option", "syncs"), [("", 0), ("--sync", 2), ("--update", 2)])
def test_the_file_and_its_folder_are_flushed(host, option, syncs):
    def count(*options):
        _, log = host.run("convert", 1, "-o", "out.npy", *options, shim="log-syncs")
        return log.count("synced")

    assert count(*option.split()) == syncs
    assert count("--force") == 2


@pytest.mark.parametrize("grown", ["time", "t"])
def test_a_remake_replaces_a_time_axis_that_was_added_to(host, grown):
    job = ["eval", "t + 1", "t=in.nc:/t", "-o", "out.nc:/t", "--update"]
    write_field(host.folder / "in.nc", np.arange(3.0))
    host.text(*job)
    with netCDF4.Dataset(host.folder / "out.nc", "a") as file:
        file["time"][0] = -5
        file[grown][3] = 9
    write_field(host.folder / "in.nc", np.arange(5.0))
    host.text(*job)
    with netCDF4.Dataset(host.folder / "out.nc") as file:
        assert file["t"].dimensions[0] == "time" and "time_2" not in file.dimensions
        assert file["time"][:].tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("output", ["out.nc", "out.zarr"])
def test_edited_coordinates_make_an_output_stale(host, xattrs, output):
    import zarr

    def change_latitudes(by):
        if output == "out.nc":
            with host.hdf5(output, "r+") as file:
                file["lat"][:] += by
        else:
            zarr.open_array(host.folder / output / "lat")[:] += by

    write_field(host.folder / "in.nc", [0, 1])
    jobs = [["convert", "in.nc:/t", "-o", f"{output}:/{name}"] for name in "ab"]
    assert [works(host, *job) for job in jobs] == [True, True]
    change_latitudes(0)
    assert [works(host, *job) for job in jobs] == [False, False]
    change_latitudes(1)
    assert [works(host, *job) for job in jobs * 2] == [True, True, False, False]
    assert "lat_2" not in host.text("info", output)
    host.text("compare", "in.nc:/lat", f"{output}:/lat")
    # Two jobs do not undo each other for ever, if one computes the other's coordinates.
    jobs.append(["eval", "x + 1", "x=in.nc:/lat", "-o", f"{output}:/lat"])
    assert works(host, *jobs[-1])
    change_latitudes(0)
    assert not any(works(host, *job) for job in jobs[:2])
