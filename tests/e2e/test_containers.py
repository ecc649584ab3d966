"""What classic netCDF, .npz and safetensors have in common with every other format."""

import gzip
import json
import os

import numpy as np
import pytest
from containers import WRITERS

A = np.arange(6 * 5 * 3, dtype="i2").reshape(6, 5, 3)
ARRAYS = {"a": A, "b": np.linspace(0, 1, 6)}


@pytest.fixture(params=WRITERS)
def file(request, host):
    return host.write(request.param, WRITERS[request.param](ARRAYS))


def test_names_slices_and_missing_values(host, file):
    described = json.loads(host.text("info", file, "--json"))
    assert sorted((own["name"], own["dtype"], own["shape"]) for own in described) == [
        ("/a", "int16", [6, 5, 3]),
        ("/b", "float64", [6]),
    ]
    assert f"as in {file}:/a" in host.error(64, "print", file)
    assert "no such dataset" in host.error(66, "print", f"{file}:/c")
    got = host.array("convert", f"{file}:a,missing=80[::-2, 1:, 2]")
    np.testing.assert_array_equal(got, np.where(A == 80, np.nan, A)[::-2, 1:, 2])
    assert np.isnan(got).sum() == 1
    assert (host.array("eval", "x.T", f"x={file}:/a", "--chunk", 16) == A.T).all()


@pytest.mark.sweep(1)
def test_the_only_array_needs_no_name(host, file):
    content = WRITERS[file]({"a": A})
    assert (host.array("convert", host.write("unnamed", content)) == A).all()
    with (
        open(host.folder / "unnamed") as redirected,
        host.start("print", "-[0,0]", stdin=redirected) as run,
    ):
        assert run.communicate()[0].split() == [b"0", b"1", b"2"]
    assert "plain file" in host.error(65, "print", "-", stdin=content)
    assert "plain file" in host.error(65, "print", host.write("x.gz", gzip.compress(content)))


def test_a_pattern_may_mix_formats(host):
    for number, writer in enumerate(WRITERS.values()):
        host.write(f"day{number}", writer({"a": A + number, "b": A}))
    want = np.concatenate([A + number for number in range(len(WRITERS))])
    assert (host.array("convert", "day*:/a[1:, ::2]", "--chunk", 64) == want[1:, ::2]).all()


def test_shards_and_update(host, file):
    parts = host.shards(2, "eval", "2 * x", f"x={file}:/a")
    assert (host.array("merge", *parts) == 2 * A).all()
    job = ["convert", f"{file}:/a", "-o", "out.h5", "--update"]
    host.text(*job)
    made = os.stat(host.folder / "out.h5").st_ino
    host.text(*job)
    assert os.stat(host.folder / "out.h5").st_ino == made
    host.write(file, WRITERS[file]({"a": A[:2]}))
    host.text(*job)
    assert host.load("out.h5").shape == (2, 5, 3)


@pytest.mark.parametrize("kept", [20, -100, -3])
@pytest.mark.sweep(5)
def test_a_truncated_file(host, file, kept):
    host.write(file, (host.folder / file).read_bytes()[:kept])
    assert "truncated" in host.error(65, "stats", f"{file}:/a")
    assert "truncated" in host.error(65, "info", file)


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("name", "library", "package"),
    [("stored.npz", "libzip.so.4", "libzip4"), ("x.safetensors", "libjson-c.so.5", "libjson-c5")],
)
def test_a_missing_library_is_named(host, name, library, package):
    hidden = f"{library},libzip.so.5"
    host.write(name, WRITERS[name]({"a": A}))
    assert package in host.error(69, "stats", name, shim=hidden)
    assert (
        host.array("convert", host.write("x.nc", WRITERS["records.nc"]({"a": A})), shim=hidden) == A
    ).all()
