"""Kills runs at random moments, and looks at what they leave."""

import os
import signal
import subprocess
import time

import numpy as np
import pytest
from harness import restore, snapshot

KILLS = int(os.environ.get("GPUPROC_TEST_KILLS", "12"))
SIGNALS = [signal.SIGKILL, signal.SIGTERM, signal.SIGINT]
OLD = np.arange(1000.0)
NEW = np.arange(500_000.0)


def hear_interrupts():
    """A shell starts background jobs with SIGINT ignored, which gpuproc respects."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def write_old(tool, output):
    """Returns the file's path, and its snapshot."""
    path = tool.folder / output.partition(":")[0]
    restore(path, None)
    if path.name == "old.npy":
        np.save(path, OLD)
    if path.suffix == ".h5":
        with tool.hdf5(path.name) as file:
            file["kept"], file["old"] = -NEW, OLD
    if path.name == "old.zarr":
        np.save(tool.folder / "kept.npy", OLD)
        tool.run("convert", "kept.npy", "-o", "old.zarr:kept", "--chunks", 100)
    return path, snapshot(path)


def assert_whole(tool, output):
    got = tool.array("convert", output) if ".zarr" in output else tool.load(output)
    np.testing.assert_array_equal(got, NEW)
    if output == "old.zarr:new":
        np.testing.assert_array_equal(tool.array("convert", "old.zarr:kept"), OLD)
    if ".h5" in output:
        np.testing.assert_array_equal(tool.load("out.h5:kept"), -NEW)
    if output == "out.h5:new":
        np.testing.assert_array_equal(tool.load("out.h5:old"), OLD)


@pytest.mark.parametrize("shim", [None, "no-nameless-files"])
@pytest.mark.parametrize(
    "output",
    ["new.npy", "old.npy", "out.h5:new", "out.h5:old", "old.zarr:new", "old.zarr", "new.zarr"],
)
@pytest.mark.sweep(5)
def test_a_killed_run_leaves_the_old_output_or_the_new(host, output, shim):
    rng = np.random.default_rng(list(f"{output}{shim}".encode()))
    arguments = ["convert", host.store(NEW), "-o", output, "-f", "--chunk", "16K"]
    arguments += ["--chunks", 5000] if ".zarr" in output else []
    # LeakSanitizer complains if it is killed at work.
    options = {"shim": shim, "env": {"LSAN_OPTIONS": "detect_leaks=0"}}
    path, _ = write_old(host, output)
    started = time.monotonic()
    host.run(*arguments, **options)
    duration = time.monotonic() - started
    expected = set(host.files())
    strays = set()
    killed = 0
    for number in range(KILLS):
        how = SIGNALS[number % len(SIGNALS)]
        _, old = write_old(host, output)
        with host.start(*arguments, preexec_fn=hear_interrupts, **options) as run:
            time.sleep(rng.uniform(0.2, 1.1) * duration)
            run.send_signal(how)
            assert run.communicate(timeout=60) == (b"", b"")
        assert run.returncode in (0, -how)
        # Without an exchange, SIGKILL may come while the old store has stepped aside.
        for aside in host.folder.glob("old.zarr.old-*") if shim and how == signal.SIGKILL else []:
            assert snapshot(aside) == old
            restore(aside, None)
            restore(path, snapshot(path) or old)
        killed += run.returncode != 0
        # Follows the machine's load, so that about a quarter of the runs finish.
        duration *= 1.1 if run.returncode else 0.75
        if run.returncode == 0 or snapshot(path) != old:
            assert_whole(host, output)
        earlier, strays = strays, set(host.files()) - expected
        assert how == signal.SIGKILL or strays <= earlier
        # A run makes its own file before it sweeps, so two may be seen together.
        assert len(strays) <= 2
    assert killed
    host.run(*arguments, **options)
    assert set(host.files()) == expected


@pytest.mark.parametrize("shim", ["no-nameless-files", None])
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_run_killed_at_its_last_result_leaves_every_old_output(host, how, shim):
    """The last result is a pipe that is not emptied, so all the others have been written."""
    old = dict(write_old(host, output) for output in ("old.npy", "out.h5"))
    outputs = ["old.npy", "out.h5:new", "out.h5:old", *(f"new{i}.npy" for i in range(5))]
    job = ["eval", "x", f"x={host.store(NEW)}", "-f", *(f"--save=x={name}" for name in outputs)]
    before = host.files()
    options = {"shim": shim, "env": {"LSAN_OPTIONS": "detect_leaks=0"}}
    with host.start(*job, "-o", "-", stderr=subprocess.DEVNULL, **options) as run:
        assert run.stdout.read(1)
        for output in ("old.npy", "new4.npy", "out.h5:other"):
            assert "try later" in host.error(75, "convert", 1, "-o", output, "-f", shim=shim)
        run.send_signal(how)
        assert run.wait(60) == -how
    assert {path: path.read_bytes() for path in old} == old
    leaves_hidden = shim and how == signal.SIGKILL
    assert [name for name in host.files() if not (leaves_hidden and name[0] == ".")] == before
    host.run(*job, "-o", "/dev/null", **options)
    assert not any(name[0] == "." for name in host.files())
    for output in outputs:
        np.testing.assert_array_equal(host.load(output), NEW)
