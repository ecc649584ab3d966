"""Runs that meet other runs and other writers."""

import fcntl
import os
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
from harness import start_fed_slowly

NFS = "no-nameless-files no-folder-locks"
NO_LOCKS = "no-nameless-files no-locks"


def hidden_files(tool):
    return [name for name in tool.files() if name.startswith(".")]


@pytest.mark.parametrize("shim", [None, NFS])
@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("outputs", [("out.npy", "link.npy"), ("out.h5:/slow", "out.h5:/quick")])
def test_the_second_run_at_an_output_is_turned_away(host, outputs, exists, shim):
    os.symlink("out.npy", host.folder / "link.npy")
    if exists:
        host.run("convert", 1, "-o", outputs[0])
    with start_fed_slowly(host, outputs[0], shim=shim) as first:
        assert "try later" in host.error(75, "convert", 2, "-o", outputs[1], "-f", shim=shim)
        host.run("convert", 3, "-o", "other.npy", shim=shim)
        first.communicate(bytes(5_000_000))
    assert first.returncode == 0 and host.load(outputs[0]).shape == (10**7,)
    assert host.array("convert", 2, output=outputs[1], shim=shim) == 2
    assert hidden_files(host) == []


@pytest.mark.parametrize("shim", [None, NFS])
def test_runs_that_retry_lose_no_dataset(host, shim):
    waiting = list(range(12))
    while waiting:
        runs = {n: host.start("convert", n, "-o", f"out.h5:/d{n}", shim=shim) for n in waiting}
        for run in runs.values():
            run.communicate()
        assert {run.returncode for run in runs.values()} <= {0, 75}
        waiting = [n for n, run in runs.items() if run.returncode]
    with host.hdf5("out.h5", "r") as file:
        assert {name: file[name][()] for name in file} == {f"d{n}": n for n in range(12)}


def test_without_locks_runs_work_and_a_clash_loses_nothing(host):
    host.run("convert", host.store([1], "h5"), "-o", "out.h5:/first", shim=NO_LOCKS)
    with start_fed_slowly(host, "out.h5:/slow", shim=NO_LOCKS) as run:
        host.run("convert", "out.h5:/first", "-o", "out.h5:/quick", shim=NO_LOCKS)
        run.communicate(bytes(5_000_000))
    assert run.returncode == 75
    assert host.load("out.h5:/quick") == [1] and hidden_files(host) == []


@pytest.mark.parametrize("lock", [fcntl.flock, fcntl.lockf])
@pytest.mark.parametrize("layout", ["npy", "raw", "h5"])
def test_a_file_that_a_writer_has_locked_is_tried_later(host, layout, lock):
    name = host.store([1], layout)
    path = name.split(":")[0]
    with open(host.folder / path, "r+b") as file:
        lock(file, fcntl.LOCK_EX)
        assert path in host.error(75, "print", name)
        assert path in host.error(75, "print", name.replace("1", "?", 1))
        assert path in host.error(75, "convert", 2, "-o", path, "-f")
        assert host.text("print", name, env={"HDF5_USE_FILE_LOCKING": "FALSE"}) == "1\n"


def test_a_locked_file_behind_a_link_is_tried_later(host):
    name = host.store([1], "h5")
    layout = h5py.VirtualLayout((1,), "i8")
    layout[:] = h5py.VirtualSource(name, "x", (1,))
    with host.hdf5("master.h5") as file:
        file.create_virtual_dataset("virtual", layout)
        file["external"] = h5py.ExternalLink(name, "x")
    with host.hdf5(name, "a"):
        host.error(75, "print", "master.h5:virtual")
        host.error(75, "print", "master.h5:external")


@pytest.mark.parametrize("writer", ["earliest", "v110", "swmr"])
def test_a_file_that_h5py_is_writing(host, writer):
    layout = h5py.VirtualLayout((3,), "i8")
    layout[:] = h5py.VirtualSource("live.h5", "x", (3,))
    with host.hdf5("master.h5") as file:
        file.create_virtual_dataset("virtual", layout)
        file["external"] = h5py.ExternalLink("live.h5", "x")
    unlocked = {"env": {"HDF5_USE_FILE_LOCKING": "FALSE"}}
    with host.hdf5("live.h5", libver=(writer.replace("swmr", "v110"), "v110")) as file:
        x = file.create_dataset("x", data=[1, 2], maxshape=(None,), chunks=(2,))
        if writer == "swmr":
            file.swmr_mode = True
        x.resize((3,))
        x[2] = 3
        file.flush()
        names = ["live.h5", "l*.h5:x", "master.h5:external", "master.h5:virtual"]
        for job in [["info", "live.h5"]] + [["print", name] for name in names]:
            assert "live.h5" in host.error(75, *job)
            if writer == "v110":
                assert "live.h5: is marked as being written" in host.error(75, *job, **unlocked)
            else:
                wanted = "int64  3" if job[0] == "info" else "1\n2\n3\n"
                assert wanted in host.text(*job, **unlocked)
        inode = (host.folder / "live.h5").stat().st_ino
        for output in ("live.h5:y", "live.h5:x --update", "live.h5 --format npy -f"):
            assert "live.h5" in host.error(75, "convert", 1, "-o", *output.split())
        assert (host.folder / "live.h5").stat().st_ino == inode
        status = 0 if writer == "earliest" else 75
        host.run("convert", 1, "-o", "live.h5:y", status=status, **unlocked)


@pytest.mark.unsanitized  # HDF5 leaks what it has read of the damaged header
def test_without_locking_a_wrong_checksum_is_still_damage(host):
    with host.hdf5("in.h5", libver=("v110", "v110")) as file:
        file["x"] = [1]
    with host.hdf5("master.h5") as file:
        file["x"] = h5py.ExternalLink("in.h5", "x")
    data = bytearray((host.folder / "in.h5").read_bytes())
    data[data.rindex(b"OHDR") + 20] ^= 1
    host.write("in.h5", data)
    for name in ("in.h5:x", "master.h5:x"):
        with host.start("print", name, env={"HDF5_USE_FILE_LOCKING": "FALSE"}) as run:
            try:
                assert b"in.h5" in run.communicate(timeout=60)[1] and run.returncode in (65, 66)
            finally:
                run.kill()


def test_a_writer_cannot_slip_in_while_a_dataset_is_added(host):
    host.run("convert", 1, "-o", "out.h5:/first")
    with start_fed_slowly(host, "out.h5:/slow") as run:
        with pytest.raises(OSError, match="lock"):
            host.hdf5("out.h5", "a")
        assert host.load("out.h5:/first") == 1
        run.communicate(bytes(5_000_000))
    assert run.returncode == 0


@pytest.mark.parametrize("shim", [NFS, NO_LOCKS])
def test_leftovers_of_killed_runs_do_not_pile_up(host, shim):
    for number in range(3):
        with start_fed_slowly(host, f"day{number}.npy", shim=shim) as run:
            run.send_signal(signal.SIGKILL)
        assert len(hidden_files(host)) == 1
    host.run("convert", 1, "-o", "last.npy", shim=shim)
    assert host.files() == ["last.npy"]


def test_another_machines_hidden_file_is_left_for_a_day(host):
    names = [f".gpuproc-{'a' * 16}-{'b' * 16}-{process}.tmp" for process in (4194304, 4194305)]
    for name in (*names, ".gpuproc-notes.tmp"):
        host.write(name, b"")
    for name in (names[1], ".gpuproc-notes.tmp"):
        os.utime(host.folder / name, (0, time.time() - 25 * 3600))
    host.run("convert", 1, "-o", "out.npy", shim=NFS)
    assert hidden_files(host) == [names[0], ".gpuproc-notes.tmp"]


@pytest.mark.parametrize("change", ["overwrite", "shrink", "grow"])
@pytest.mark.parametrize("layout", ["npy", "h5", "h5-gzip", "pattern", "linked"])
def test_an_input_that_changes_while_it_is_read(host, layout, change):
    values = np.random.default_rng(0).integers(0, 9, 10**7, dtype="u1")
    name = path = host.store(values, layout if "h5" in layout or layout == "npy" else "h5")
    if layout == "linked":
        with host.hdf5(name := "master.h5") as file:
            file["x"] = h5py.ExternalLink(path, "x")
    name = {"pattern": "in?.h5", "linked": "master.h5:x"}.get(layout, name)
    os.utime(host.folder / path, (1e9, 1e9))
    arguments = ["multiply", "-:dtype=u1,shape=1e7", name, "-o", "out.npy", "--chunk", "64K"]
    with host.start(*arguments, stdin=subprocess.PIPE) as run:
        run.stdin.write(bytes(5_000_000))
        with open(host.folder / path, "ab" if change == "grow" else "r+b") as file:
            file.truncate(6000) if change == "shrink" else file.write(b"\0")
        _, message = run.communicate(bytes(5_000_000))
    assert run.returncode == 65, message
    assert "out.npy" not in host.files()
