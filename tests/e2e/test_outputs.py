"""The output formats, and that an output appears whole or not at all."""

import gzip
import os
import resource
import signal
import subprocess

import h5py
import numpy as np
import pytest
from harness import (
    FLOATS,
    assert_same_bits,
    npy_bytes,
    random_values,
    start_fed_slowly,
    unprivileged,
)

A = np.arange(600, dtype=np.int32).reshape(20, 30)


def storage_of(gpuproc, name="out.h5"):
    with gpuproc.hdf5(name, "r") as file:
        data = file["data"]
        return data.chunks, data.compression_opts, data.shuffle, data.fletcher32


@pytest.mark.parametrize("dtype", FLOATS)
def test_text_has_the_shortest_digits_that_read_back(host, dtype):
    info = np.finfo(dtype)
    powers = np.ldexp(np.ones(1, dtype), np.arange(info.minexp - info.nmant, info.maxexp))
    a = np.concatenate([random_values(np.random.default_rng(0), dtype, (5000,)), powers])
    words = host.text("print", host.store(a), "--dtype", dtype, env={"LC_ALL": "de_DE.UTF-8"})
    want = [repr(float(np.format_float_scientific(x))).removesuffix(".0") for x in a]
    assert words.split() == want


def test_text_has_a_line_for_each_row(host):
    assert host.text("print", host.store(np.arange(8).reshape(2, 2, 2))) == "0 1\n2 3\n4 5\n6 7\n"
    assert host.text("print", host.store([True, False])) == "1\n0\n"
    assert host.text("print", host.store(np.int64(-(2**63)))) == f"{-(2**63)}\n"
    assert host.text("print", host.store(np.ones((0, 3)))) == ""
    host.run("convert", host.store(A), "-o", "out.TXT", "--chunk", 28)
    np.testing.assert_array_equal(np.loadtxt(host.folder / "out.TXT"), A)


def test_formats_follow_the_extension_unless_told(host):
    name = host.store(A, "npy-big")
    for output in ("a.raw", "a.BIN", "a.dat"):
        host.run("convert", name, "-o", output)
        assert (host.folder / output).read_bytes() == A.tobytes()
    host.run("convert", name, "-o", "a.raw.gz", "--chunk", 100)
    assert gzip.decompress((host.folder / "a.raw.gz").read_bytes()) == A.tobytes()
    assert subprocess.run(["gzip", "-t", host.folder / "a.raw.gz"]).returncode == 0
    assert "--format" in host.error(64, "convert", name, "-o", "a.xyz")
    host.run("convert", name, "-o", "a.xyz", "--format", "npy")
    assert_same_bits(host.load("a.xyz"), A)
    host.run("convert", name, "-o", "at 12:30.NXS:/x.npy")
    with host.hdf5("at 12:30.NXS", "r") as file:
        assert_same_bits(file["x.npy"][()], A)


@pytest.mark.parametrize(
    "options",
    ["-o a.npy:/x", "-o a.npy --chunks 2x2", "-o a.npy --compress gzip", "-o - --format hdf5"]
    + ["-o a.h5 --chunks 2", "-o a.h5 --chunks 0x1", "-o a.h5 --compress lzma", "--attr a=b"],
)
def test_options_that_do_not_fit_the_output(host, options):
    name = host.store(A)
    host.error(64, "convert", name, *options.split())
    assert host.files() == [name]


def test_hdf5_storage_is_inherited_unless_overridden(host):
    with host.hdf5("in.h5") as file:
        options = {"compression": 7, "shuffle": True, "fletcher32": True}
        file.create_dataset("x", data=A, chunks=(4, 10), **options)
    for options, want in [
        ("", ((4, 10), 7, True, True)),
        ("--chunks 50x5", ((20, 5), 7, True, True)),
        ("--compress gzip:1", ((4, 10), 1, True, True)),
        ("--compress none", ((4, 10), None, False, True)),
    ]:
        got = host.array("multiply", host.store(A[0]), "in.h5", *options.split(), output="out.h5")
        assert_same_bits(got, A[0] * A)
        assert storage_of(host) == want
    host.array("convert", host.store(A), output="out.h5")
    assert storage_of(host) == (None, None, False, False)
    host.array("convert", host.store(A), "--compress", "gzip", output="out.h5")
    assert storage_of(host) == ((20, 30), 4, True, False)


def test_dataset_names_are_escaped_as_on_input(host):
    host.run("convert", 7, "-o", r"out.h5:a\,b")
    assert host.load("out.h5:a,b") == 7


def test_attributes_keep_the_users_text(host):
    text = 'é "%s" = \\ \n'
    host.run("convert", 1, "-o", "out.h5", "--attr", f"note={text}", "--attr", "units=m")
    with host.hdf5("out.h5", "r") as file:
        assert [file["data"].attrs[name] for name in ("note", "units")] == [text, "m"]


@pytest.mark.parametrize("user_block", [0, 512])
def test_an_existing_hdf5_file_keeps_everything_else(host, user_block):
    with host.hdf5("out.h5", userblock_size=user_block) as file:
        file["group/kept"] = A
        file.attrs["title"] = "mine"
    host.run("multiply", "out.h5:/group/kept", 2, "-o", "out.h5:/new/data")
    assert "--force" in host.error(73, "convert", 1, "-o", "out.h5:/new/data")
    assert "group" in host.error(73, "convert", 1, "-o", "out.h5:/group", "-f")
    host.error(73, "convert", 1, "-o", "out.h5:/group/kept/inside", "-f")
    host.run("multiply", "out.h5:/new/data", 3, "-o", "out.h5:/new/data", "-f")
    with host.hdf5("out.h5", "r") as file:
        assert_same_bits(file["group/kept"][()], A)
        assert_same_bits(file["new/data"][()], A * 6)
        assert file.attrs["title"] == "mine"


def test_an_external_link_is_not_written_through(host):
    with host.hdf5("other.h5") as file:
        file["x"] = [1]
    before = (host.folder / "other.h5").read_bytes()
    with host.hdf5("out.h5") as file:
        file["away"] = h5py.ExternalLink(str(host.folder / "other.h5"), "/")
    host.error(73, "convert", 5, "-o", "out.h5:/away/x", "-f")
    assert (host.folder / "other.h5").read_bytes() == before


@pytest.mark.parametrize("output", ["out.npy", "out.txt", "out.h5"])
def test_an_existing_file_is_refused(host, output):
    host.write(output, b"precious")
    assert "--force" in host.error(73, "convert", 1, "-o", output)
    assert "--force" in host.error(73, "dot", 1, 2, "-o", output)
    assert (host.folder / output).read_bytes() == b"precious"


def test_replacing_keeps_permissions_and_links(host):
    host.write("real.npy", npy_bytes(A))
    os.chmod(host.folder / "real.npy", 0o640)
    os.symlink("real.npy", host.folder / "link.npy")
    host.run("multiply", "link.npy", 2, "-o", "link.npy", "-f", "--sync")
    assert_same_bits(host.load("real.npy"), A * 2)
    assert (host.folder / "link.npy").is_symlink()
    assert (host.folder / "real.npy").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("output", ["out.npy", "out.h5"])
def test_a_umask_may_make_outputs_read_only(public, output):
    os.chmod(public.folder, 0o777)
    public.run("convert", 7, "-o", output, umask=0o222, **unprivileged(public))
    assert public.load(output) == 7
    assert (public.folder / output).stat().st_mode & 0o777 == 0o444


@pytest.mark.parametrize("written", [[], [0], [5], [1, 3]])
def test_adding_a_dataset_keeps_holes(host, written):
    want = np.zeros((6, 2**21), "u1")
    want[written, :9999] = 7
    with host.hdf5("out.h5") as file:
        kept = file.create_dataset("kept", want.shape, "u1", fill_time="never")
        kept[0, 0] = 0
        for row in written:
            kept[row, :9999] = 7
    path = host.folder / "out.h5"
    before = path.stat().st_blocks
    assert host.array("convert", 8, output="out.h5:/new") == 8
    assert_same_bits(host.load("out.h5:/kept"), want)
    assert path.stat().st_blocks < before + 1000


def test_adding_a_dataset_keeps_extended_attributes(host):
    host.run("convert", 7, "-o", "out.h5:/kept")
    path, want = host.folder / "out.h5", {"user.origin": b"beamline", "user.empty": b""}
    try:
        for name, value in want.items():
            os.setxattr(path, name, value)
    except OSError:
        pytest.skip("this file system has no extended attributes")
    host.run("convert", 8, "-o", "out.h5:/new")
    assert {name: os.getxattr(path, name) for name in want} == want


@pytest.mark.parametrize("option", ["--force", "--update"])
def test_a_named_dataset_never_replaces_a_whole_file(host, option):
    host.run("convert", 7, "-o", "out.h5:/kept")
    damaged = b"X" + (host.folder / "out.h5").read_bytes()[1:]
    host.write("out.h5", damaged)
    assert "nothing can be added" in host.error(73, "convert", 8, "-o", "out.h5:/new", option)
    assert (host.folder / "out.h5").read_bytes() == damaged
    host.write("out.h5", b"")
    host.run("convert", 8, "-o", "out.h5:/new", option)
    assert host.load("out.h5:/new") == 8


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "link", "fd/1"])
def test_a_log_is_added_to_by_any_name_of_its_stream(host, name):
    os.symlink("/dev/stdout", host.folder / "link")
    os.symlink("/dev/fd", host.folder / "fd")
    with open(host.folder / host.write("log", b"precious\n"), "ab") as log:
        host.run("convert", 7, "-o", name, "--format", "text", "-f", stdout=log)
        host.run("convert", 7, "-o", "out.npy", "--report", name, stdout=log)
    assert (host.folder / "log").read_bytes().startswith(b"precious\n7\n{")


def test_outputs_that_cannot_be_made(host):
    assert "no/out.npy" in host.error(73, "convert", 1, "-o", "no/out.npy")
    assert "No space" in host.error(74, "convert", 1, "-o", "/dev/full")
    with open("/dev/full", "wb") as full:
        assert "No space" in host.error(74, "--help", stdout=full)


@pytest.mark.parametrize("shim", [None, "no-fallocate no-nameless-files"])
@pytest.mark.parametrize("output", ["out.npy", "out.h5"])
def test_many_writers_fill_one_large_file(host, output, shim):
    arguments = ["generate", "ramp", "--shape", "9000001", "--dtype", "i4", "--threads", 6]
    got = host.array(*arguments, "--chunk", "100000", output=output, shim=shim)
    assert_same_bits(got, np.arange(9000001, dtype="i4"))
    assert host.files() == [output]


@pytest.mark.parametrize("output", ["out.npy", "out.npy.gz", "out.h5", "out.h5 --chunks 1000"])
def test_a_failed_write_leaves_the_old_output(host, output):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    name, *options = output.split()
    host.run("convert", 7, "-o", name)
    arguments = ["generate", "uniform", "--shape", "1e6", "-f", "-o", name, *options]
    # HDF5 itself leaks a chunk that it failed to write.
    env = {"LSAN_OPTIONS": "detect_leaks=0"} if options else {}
    assert "too large" in host.error(74, *arguments, env=env, preexec_fn=limit_file_size)
    assert host.load(name) == 7
    assert host.files() == [name]


def test_a_full_disk_is_an_error_not_a_crash(host):
    hopeless = ["generate", "ones", "--shape", "1e17", "-o", "out.npy"]
    assert "needs at least 710.5 PiB" in host.error(74, *hopeless, shim="full-disk")
    arguments = ["generate", "ones", "--shape", "1e7", "-o", "out.npy"]
    for threads in (1, 4):
        assert "No space" in host.error(74, *arguments, "--threads", threads, shim="full-disk")
    assert host.files() == []


@pytest.mark.parametrize("output", ["out.npy", "out.h5"])
@pytest.mark.parametrize(
    ("how", "shim"),
    [(signal.SIGKILL, None), (signal.SIGINT, None), (signal.SIGTERM, "no-nameless-files")],
)
def test_killed_half_way(each, output, how, shim):
    def heed_interrupts():
        """A shell starts background jobs with SIGINT ignored, which gpuproc respects."""
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    each.run("convert", each.store([7]), "-o", output, "--device", "host")
    before = each.files()
    with start_fed_slowly(each, output, shim=shim, preexec_fn=heed_interrupts) as run:
        run.send_signal(how)
        assert run.wait(timeout=60) == -how
    assert each.load(output) == [7]
    assert each.files() == before
    assert each.array("convert", 8, "--device", "host", output=output) == 8


def test_a_format_that_is_only_read_is_not_called_unknown(host):
    for name in ("x.ome.TIF", "x.npz:/a", "x.safetensors"):
        assert "read but not written; use .h5" in host.error(64, "convert", 1, "-o", name)
    assert "unknown extension" in host.error(64, "convert", 1, "-o", "x.jpg")
