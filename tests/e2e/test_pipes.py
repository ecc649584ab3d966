"""Pipes that are short, share a writer or lose their reader."""

import gzip
import io
import os
import signal
import subprocess

import numpy as np
import pytest
from harness import PROGRAM, npy_bytes

X = np.arange(1_500_000, dtype="f8")


def shell(tool, script, **env):
    variables = tool.environment({"G": PROGRAM, **env})
    command = ["timeout", "100", "bash", "-o", "pipefail", "-c", script]
    return subprocess.run(command, cwd=tool.folder, env=variables, capture_output=True, check=False)


@pytest.mark.parametrize(
    ("formula", "item", "expected"),
    [
        ("a * b", "", X * X),
        ("a - mean(b)", "", X - X.mean()),
        ("a + b", "[::-1]", X[::-1] + X),
    ],
)
def test_streams_with_one_writer_never_wait_for_ever(host, formula, item, expected):
    host.write("x.npy", npy_bytes(X))
    job = f"$G eval '{formula}' 'a=a{item}' b=b -o -"
    done = shell(host, f"mkfifo a b; tee a b < x.npy > /dev/null & {job}")
    assert done.returncode == 0, done.stderr
    np.testing.assert_array_equal(np.load(io.BytesIO(done.stdout)), expected)


def test_a_writer_that_fills_one_stream_after_the_other(host):
    host.write("x.npy", npy_bytes(X[:300_000]))
    script = "mkfifo a b; (cat x.npy > b; cat x.npy > a) & $G compare a b"
    assert shell(host, script).returncode == 0
    script = "cat x.npy > b 2> /dev/null & $G compare a b"
    done = shell(host, script, TMPDIR="absent")
    assert done.returncode == 74 and b"TMPDIR" in done.stderr


def test_damage_that_shows_last_still_stops_the_next_run(host):
    packed = bytearray(gzip.compress(npy_bytes(X), 1))
    packed[-6] ^= 1
    host.write("x.npy.gz", packed)
    done = shell(host, "$G convert x.npy.gz -o - | $G convert - -o out.npy; echo ${PIPESTATUS[*]}")
    assert done.stdout == b"65 65\n" and "out.npy" not in host.files()


@pytest.mark.parametrize("output", ["out.npy", "out.h5", "out.txt"])
def test_a_truncated_pipe_leaves_the_old_output(host, output):
    host.run("convert", 7, "-o", output)
    before = (host.folder / output).read_bytes()
    for cut in (3, 100, 128, 5000, -1):
        host.error(65, "convert", "-", "-o", output, "-f", stdin=npy_bytes(X[:9999])[:cut])
    assert (host.folder / output).read_bytes() == before and host.files() == [output]


def test_a_fifo_and_a_device_are_written_not_replaced(host):
    os.mkfifo(host.folder / "out.npy")
    done = shell(host, "$G convert 7 -o out.npy -f & cat out.npy; $G convert 7 -o /dev/null -f")
    assert done.returncode == 0 and np.load(io.BytesIO(done.stdout)) == 7
    assert (host.folder / "out.npy").is_fifo() and os.stat("/dev/null").st_rdev


@pytest.mark.parametrize("handling", [signal.SIG_DFL, signal.SIG_IGN])
def test_a_closed_pipe_ends_the_run_quietly(each, handling):
    def handle():
        signal.signal(signal.SIGPIPE, handling)

    with each.start("generate", "ones", "--shape", "1e9", preexec_fn=handle) as run:
        assert run.stdout.read(2) == b"1\n"
        run.stdout.close()
        assert (run.wait(timeout=60), run.stderr.read()) == (-signal.SIGPIPE, b"")


@pytest.mark.parametrize(
    ("formula", "shape", "is_copied"),
    [
        ("gaussian_filter1d(x, 3, axis=0)", "-1x2", True),
        ("gaussian_filter1d(x, 3, axis=0)", "1000x2", False),
        ("x + 1", "-1x2", False),
        ("x", "-1x2[5:]", True),
        ("x - mean(x)", "1000x2", True),
        ("x[::-1]", "1000x2", True),
    ],
)
def test_verbose_tells_of_a_pipe_that_is_copied(host, formula, shape, is_copied):
    x = f"x=-:dtype=float32,shape={shape}"
    _, notes = host.run("eval", formula, x, "-o", "out.npy", "-v", stdin=bytes(8000))
    assert notes.count("was copied whole to TMPDIR") == is_copied
