"""-v, --report, --trace, the progress bar, and the use of memory."""

import itertools
import json
import os
import pty
import subprocess
import time

import h5py
import numpy as np
import pytest

STAGES = ["read", "upload", "kernel", "download", "write"]


@pytest.mark.needs("a clock")
def test_report_and_trace_account_for_every_chunk(each):
    a = np.ones(1 << 18, np.float32)
    arguments = ["multiply", each.store(a), each.store(a), "-o", "out.npy", "--chunk", "64K"]
    report = each.report(*arguments, "--trace", "trace.json")
    assert (report["bytes_read"], report["bytes_written"]) == (2 * a.nbytes, a.nbytes)
    assert report["chunks"] == 16
    assert list(report["stages"]) == STAGES
    assert report["limited_by"] == max(STAGES, key=report["stages"].get)
    used = STAGES if each.device != "host" else ["read", "kernel", "write"]
    assert all(0 < report["stages"][stage] < report["seconds"] for stage in used)

    events = json.loads((each.folder / "trace.json").read_text())["traceEvents"]
    spans = [event for event in events if event["ph"] == "X"]
    assert {(span["name"], span["args"]["chunk"]) for span in spans} == set(
        itertools.product(used, range(16))
    )
    named = {event.get("tid") for event in events if event["ph"] == "M"}
    assert {span["tid"] for span in spans} <= named


def test_verbose_names_the_stage_that_waited_on_a_pipe(host):
    with host.start("dot", "-:dtype=uint8", "-:dtype=uint8", "-v", stdin=subprocess.PIPE) as run:
        run.stdin.write(bytes(100))
        run.stdin.flush()
        assert b"device" in run.stderr.readline() and b"plan" in run.stderr.readline()
        time.sleep(0.5)
        run.stdin.close()
        assert b"limited by read" in run.stderr.read()


def test_a_report_never_replaces_the_jobs_own_files(host):
    name = host.store([1])
    host.error(64, "print", name, "--report", name)
    host.error(64, "convert", name, "-o", "out.npy", "--trace", "./out.npy")
    host.error(64, "convert", name, "-o", "-", "--report", "-")
    assert host.files() == [name] and host.load(name) == [1]


def test_nor_those_behind_links_and_redirections(host):
    data, plain = host.store([1], "h5"), host.store([2])
    with host.hdf5("master.h5") as file:
        file["x"] = h5py.ExternalLink(data, "x")
    host.error(64, "print", "master.h5:/x", "--trace", data)
    for array, stream, mode in (("-", "stdin", "rb"), (data, "stdout", "ab")):
        with open(host.folder / plain, mode) as file:
            run = host.start("print", array, "--report", plain, **{stream: file})
            run.communicate(timeout=60)
            assert run.returncode == 64
    assert host.load(f"{data}:x") == [1] and host.load(plain) == [2]


@pytest.mark.parametrize(("option", "shown"), [("--sync", True), ("-q", False)])
def test_a_long_job_shows_a_bar_on_a_terminal(host, option, shown):
    ours, theirs = pty.openpty()
    arguments = ["convert", "-:dtype=uint8,shape=8e6", "-o", "out.npy", option]
    with host.start(*arguments, stdin=subprocess.PIPE, stderr=theirs) as run:
        run.stdin.write(bytes(4_000_000))
        run.stdin.flush()
        time.sleep(1.2)
        run.communicate(bytes(4_000_000))
    os.write(theirs, b"end")
    screen = b""
    while not screen.endswith(b"end"):
        screen += os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    assert (b"% [####" in screen and screen.endswith(b"\r\x1b[Kend")) if shown else screen == b"end"


def test_progress_can_go_to_a_log(host):
    _, log = host.run("generate", "ones", "--shape", "1e6", "-o", "out.npy", "--progress")
    assert "100%" in log.splitlines()[-1] and "\x1b" not in log


@pytest.mark.large
def test_memory_does_not_grow_with_the_input(each):
    peaks = []
    for size in (1 << 20, 1 << 27, 1 << 30):
        with open(each.folder / "in.raw", "wb") as file:
            file.truncate(size)
        arguments = ["multiply", "in.raw:dtype=f4", 2, "-o", "out.raw", "--memory", "16M"]
        peaks.append(each.report(*arguments)["peak_memory"])
        (each.folder / "out.raw").unlink()
    assert 0 < peaks[2] < peaks[1] + (24 << 20)


@pytest.mark.large
@pytest.mark.parametrize(("shape", "chunks"), [("200x500x500", "1x256x256"), ("100000x3", "1x3")])
def test_memory_does_not_grow_with_ragged_or_tiny_chunks(host, shape, chunks):
    arguments = ["zeros", "--shape", shape, "--dtype", "f4", "--chunks", chunks, "-o", "in.h5"]
    assert host.report("generate", *arguments, "--memory", "16M")["peak_memory"] < 100 << 20
    assert host.report("dot", "in.h5", "in.h5", "--memory", "16M")["peak_memory"] < 100 << 20


def test_too_little_memory_is_refused(host):
    assert "64.0 KiB" in host.error(69, "convert", 1, "--memory", "1K")
