"""Many files joined along one axis."""

import json
import resource

import numpy as np
import pytest
from harness import assert_same_bits, big_endian, npy_bytes
from netcdf_files import read, write


def store_parts(gpuproc, parts, layout):
    """Numbers the files so that their natural order is not that of their letters."""
    for number, part in zip(("2", "09", "010", "11", "100"), parts, strict=True):
        stored = gpuproc.store(part, layout)
        path, _, _ = stored.partition(":")
        suffix = path.partition(".")[2]
        (gpuproc.folder / path).rename(gpuproc.folder / f"day_{number}.{suffix}")
    return f"day_*.{suffix}" + (":dtype=i32,shape=-1x6x5" if "raw" in layout else "")


@pytest.mark.parametrize("layout", ["npy", "npy-F", "npy.gz", "raw", "raw.gz", "h5", "h5-gzip"])
def test_files_join_in_natural_order(host, layout):
    x = np.arange(30 * 6 * 5, dtype="i4").reshape(30, 6, 5)
    name = store_parts(host, np.split(x, [7, 9, 20, 23]), layout)
    for chunk in ("50", "1M"):
        assert_same_bits(host.array("convert", name, "--chunk", chunk, "--threads", 5), x)
        assert_same_bits(host.array("convert", f"{name}[28:3:-4, 1::2]"), x[28:3:-4, 1::2])
    got = host.array("eval", "x - sum(x, axis=0)", f"x={name}", "--chunk", "50")
    assert_same_bits(got, x - x.sum(axis=0))
    assert json.loads(host.text("info", name, "--json"))[0]["shape"] == [30, 6, 5]


def test_each_file_is_decoded_by_its_own_attributes(each):
    for day, (scale, values) in enumerate([(0.5, [2, -1]), (1.0, []), (4.0, [1, 2, 3])]):
        with each.hdf5(f"t{day}.nc") as file:
            file["t"] = np.array(values, "i2")
            file["t"].attrs.update(scale_factor=scale, _FillValue=-1)
    assert each.text("print", "t?.nc:/t") == "1\nnan\n4\n8\n12\n"
    assert each.text("eval", "nanmean(t)", "t=t[02].nc:/t[::2]") == f"{17 / 3}\n"


def test_files_that_decode_to_different_types_get_the_widest(host):
    for day, offset in enumerate([0, 1.7e9, None]):
        with host.hdf5(f"t{day}.h5") as file:
            file["t"] = np.array([1, 2], ">i2")
            file["t"].attrs.update({} if offset is None else {"add_offset": offset})
    want = np.float64([1, 2, 1700000001, 1700000002, 1, 2])
    assert_same_bits(host.array("convert", "t?.h5"), want)


@pytest.mark.parametrize("join", ["0", "1", "-1", "new"])
@pytest.mark.parametrize("layouts", ["npy npy-F h5-gzip", "npy-F npy.gz npy-F", "h5-gzip h5 npy"])
def test_any_axis_joins_files_of_either_order(host, join, layouts):
    rng = np.random.default_rng(3)
    parts = []
    for number, layout in enumerate(layouts.split()):
        shape = [4, 5, 6]
        if join != "new":
            shape[int(join)] = [3, 1, 7][number]
        parts.append(rng.integers(0, 999, shape))
        host.store(parts[-1], layout, rng)
    x = np.stack(parts) if join == "new" else np.concatenate(parts, int(join))
    name = f"in*:join={join}"
    assert_same_bits(host.array("convert", name, "--chunk", 100, output="out.h5"), x)
    assert_same_bits(host.array("convert", f"{name}[::-2, 1:, ::3]"), x[::-2, 1:, ::3])
    host.text("merge", *host.shards(3, "convert", name), "-o", "merged.npy")
    assert_same_bits(host.load("merged.npy"), x)


def test_coordinates_follow_the_joined_axis(host):
    for number in range(2):
        write(host, f"p{number}.nc", np.full((1, 2), number), lat=[5], lon=[number, number + 0.5])
    host.text("convert", "p?.nc:/v,join=1[:, 1:]", "-o", "wide.nc:/v")
    assert (read(host, "wide.nc"), read(host, "wide.nc", "lon")) == ([[0, 1, 1]], [0.5, 1, 1.5])
    host.text("convert", "p0.nc:/v,join=new", "-o", "stack.nc:/v")
    assert (read(host, "stack.nc"), read(host, "stack.nc", "lon")) == ([[[0, 0]]], [0, 0.5])
    assert json.loads(host.text("info", "p?.nc:/v,join=new", "--json"))[0]["dimensions"] == [
        None,
        "lat",
        "lon",
    ]


def test_scalars_are_stacked_and_a_bad_axis_is_explained(host):
    host.store(3), host.store(4)
    assert "join=new" in host.error(65, "print", "in*")
    assert host.text("print", "in*:join=new") == "3\n4\n"
    assert "no axis 1" in host.error(65, "print", f"{host.store([1])}:join=1")
    assert "number or new" in host.error(64, "print", "in*:join=1.5")


def test_thousands_of_files_are_not_open_at_once(host):
    for i in range(2000):
        host.write(f"{i}.npy", npy_bytes(np.array([i, -i])))

    def limit_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    got = host.array("convert", "*.npy", "--chunk", 256, "--threads", 8, preexec_fn=limit_files)
    assert_same_bits(got, np.outer(np.arange(2000), [1, -1]).ravel())


def test_a_pattern_has_a_limited_number_of_places_to_end(host):
    host.write("7" * 64 + ".npy", npy_bytes(np.arange(3)))
    host.write("7" * 65 + ".npy", npy_bytes(np.arange(3)))
    assert host.text("print", "[0-9]" * 64 + ".npy[1:2]") == "1\n"
    for name in ("[0-9]" * 65 + ".npy", "*z" + "[:" * 2000):
        assert "at most 64" in host.error(66, "print", name)


def test_a_pattern_never_matches_the_output(host):
    host.write("a.npy", npy_bytes(np.ones(2)))
    for _ in range(2):
        assert host.array("multiply", "*.npy", 2, output="b.npy").tolist() == [2, 2]
    assert "only the output" in host.error(66, "convert", "b*.npy", "-o", "b.npy", "-f")
    assert "uses that file" in host.error(64, "print", "*.npy", "--report", "a.npy")


@pytest.mark.parametrize("pattern", ["d*.h5:/t", "d*.h5"])
def test_a_pattern_never_loses_an_input_to_the_output(host, pattern):
    for number in (1, 2, 3):
        with host.hdf5(f"d{number}.h5") as file:
            file["t"] = [number]
    job = ["eval", "mean(t)", f"t={pattern}"]
    assert "whose /t" in host.error(64, *job, "-o", "d3.h5:/mean", "--update")
    for _ in range(2):
        assert host.array(*job, output="daily.h5:/mean") == 2


def test_a_pattern_passes_over_the_outputs_own_coordinates(host):
    with host.hdf5("a.h5") as file:
        file["x"], file["time"] = [5, 6], [1, 2]
        file["time"].make_scale("time")
        file["x"].dims[0].attach_scale(file["time"])
    for _ in range(2):
        got = host.array("multiply", "*.h5:/x", "*.h5:/time", output="out.h5:/x")
        assert got.tolist() == [5, 12]


@pytest.mark.parametrize("dtype", ["i2", "c8"])
def test_files_may_differ_in_byte_order(host, dtype):
    parts = [np.arange(6).astype(dtype) + 10 * number for number in range(3)]
    for number, part in enumerate(parts):
        host.write(f"{number}.npy", npy_bytes(part if number == 1 else big_endian(part)))
    for pattern, first in ("?.npy", 0), ("[12]*.npy", 1):
        assert host.array("convert", pattern).tolist() == np.concatenate(parts[first:]).tolist()


def test_a_file_named_like_a_pattern_is_that_file(host):
    host.write("a*.npy", npy_bytes(np.array([1])))
    host.write("ab.npy", npy_bytes(np.array([2])))
    assert host.text("print", "a*.npy") == "1\n"
    assert "no file matches" in host.error(66, "print", "b*.npy")
    assert "as in a*.npy:join=new" in host.error(66, "print", "a*.npy,join=new")


@pytest.mark.parametrize(
    "odd",
    [np.ones((2, 4)), np.ones((2, 3), "f4"), np.ones(3), np.ones(())],
)
def test_a_file_that_does_not_fit_is_named(host, odd):
    for name, array in [("1", np.ones((5, 3))), ("2", odd), ("3", np.ones((5, 3)))]:
        host.write(f"{name}.npy", npy_bytes(array))
    assert host.error(65, "print", "*.npy").startswith("gpuproc: 2.npy: ")
