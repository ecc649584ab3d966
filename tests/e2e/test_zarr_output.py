"""Writes stores, and reads them with zarr-python, tensorstore and xarray."""

import json
import os
import signal
import time

import numpy as np
import pytest
from harness import TYPES, random_values, start_fed_slowly, tree
from test_metadata import write_netcdf
from test_zarr import CUBE, climate, plain_array

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")

VERSIONS = ["zarr", "zarr2"]


def assert_all_read(tool, name, values):
    """Returns zarr-python's array."""
    import tensorstore
    import zarr

    path = tool.folder / name.replace(":", "")
    array = zarr.open_array(path, mode="r")
    driver = "zarr3" if array.metadata.zarr_format == 3 else "zarr"
    other = tensorstore.open({"driver": driver, "kvstore": f"file://{path}/"}).result()
    for got in (array[...], other.read().result(), tool.array("convert", f"{path}:decode=no")):
        np.testing.assert_array_equal(got, values)
    assert array.dtype == values.dtype and array.shape == values.shape
    return array


def open_group(tool, name="x.zarr", **options):
    import xarray

    options = {"chunks": None, "decode_times": False, "consolidated": True, **options}
    return xarray.open_zarr(tool.folder / name, **options)


@pytest.mark.parametrize(
    ("options", "version", "compressor", "chunks", "shards"),
    [
        ("", 3, "Zstd", (7, 10, 9), None),
        ("--chunks 2x3x20 --zarr-shards 4x6x40 --chunk 64", 3, "Zstd", (2, 3, 9), (4, 6, 9)),
        ("--zarr-shards 4x5x9 --compress gzip:1", 3, "Gzip", (4, 5, 9), (4, 5, 9)),
        ("--compress bitshuffle", 3, "bitshuffle", (7, 10, 9), None),
        ("--compress bitshuffle --format zarr2", 2, "BITSHUFFLE", (7, 10, 9), None),
        ("--format zarr2 --chunks 3x4x5", 2, "Zstd", (3, 4, 5), None),
        ("--format zarr2 --compress gzip", 2, "GZip", (7, 10, 9), None),
        ("--compress none --chunks 1x1x9", 3, "()", (1, 1, 9), None),
    ],
)
@pytest.mark.sweep(2)
def test_one_array(host, options, version, compressor, chunks, shards):
    host.text("convert", host.store(CUBE), "-o", "x.zarr/", "--attr", 'a=é"\n', *options.split())
    array = assert_all_read(host, "x.zarr", CUBE)
    assert (array.metadata.zarr_format, array.chunks, array.shards) == (version, chunks, shards)
    assert compressor in repr(array.compressors) and array.attrs["a"] == 'é"\n'
    assert host.files() == ["in1.npy", "x.zarr"]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("dtype", ["complex64", *TYPES])
@pytest.mark.sweep(1)
def test_every_type_as_a_row_a_scalar_and_empty(host, dtype, version):
    row = random_values(np.random.default_rng(0), dtype.replace("complex64", "float32"), 6)
    row = row.view(dtype)
    saves = [f"--save={name}=x.zarr:/{name}" for name in ("row", "scalar", "empty")]
    formula = "row = x; scalar = x[1]; empty = x[:0]"
    host.text("eval", formula, f"x={host.store(row)}", *saves, "--format", version)
    group = open_group(host)
    for name, values in {"row": row, "scalar": row[1], "empty": row[:0]}.items():
        assert_all_read(
            host, f"x.zarr:/{name}", values.astype("f4" if dtype == "float16" else dtype)
        )
        np.testing.assert_array_equal(group[name], values)


@pytest.mark.parametrize("spreads", [[1, 1, 1, 0.1], [0.1], [1], [30, 0.3, 0]], ids=str)
@pytest.mark.sweep(1)
def test_shards_are_about_as_small_as_zstd_makes_them(host, spreads):
    """The quick search suits a spread of 1, and loses a sixth on one of 0.1."""
    import numcodecs

    noise = np.random.default_rng(0).normal(size=(12, 2**17))
    values = np.round(280 + np.resize(spreads, (12, 1)) * noise, 2).astype("f4")
    layout = "--chunks", f"1x{2**17}", "--zarr-shards", f"12x{2**17}"
    host.text("convert", host.store(values), "-o", "x.zarr/", *layout, "--threads", 1)
    assert_all_read(host, "x.zarr", values)
    shard = (host.folder / "x.zarr/c/0/0").read_bytes()
    lengths = np.frombuffer(shard[-12 * 16 - 4 : -4], "<u8")[1::2]
    for length, row in zip(lengths, values, strict=True):
        assert length <= 1.05 * len(numcodecs.Zstd(3).encode(row)) + 16


def test_a_stream_of_unknown_length(host):
    options = ["--chunks", "2x5x9", "--zarr-shards", "6x10x9", "--chunk", "200"]
    stream = "-:dtype=int16,shape=-1x10x9"
    host.text("convert", stream, "-o", "x.zarr:/g/a", *options, stdin=CUBE.tobytes())
    assert_all_read(host, "x.zarr:/g/a", CUBE)
    assert open_group(host, group="g").a.dims == ("dim_0", "dim_1", "dim_2")


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.sweep(1)
def test_a_group_keeps_dimensions_attributes_and_packing(host, version):
    import xarray

    days = [climate(range(4)), climate(range(4, 8))]
    for number, day in enumerate(days):
        day.t.attrs["odd"] = {"bare": np.nan, "text": '\\"NaN'}
        packed = {"dtype": "i2", "scale_factor": 0.25, "_FillValue": -9}
        day.to_zarr(host.folder / f"day{number}.zarr", encoding={"t": packed})
    host.text("convert", "day*.zarr:/t[::-1]", "-o", "x.zarr:/t", "--format", version)
    got, want = open_group(host), xarray.concat(days, "time").isel(time=slice(None, None, -1))
    xarray.testing.assert_equal(got, want)
    assert got.t.attrs.items() >= climate().t.attrs.items() and "convert" in got.attrs["history"]
    assert got.t.attrs["odd"] == {"bare": "NaN", "text": '\\"NaN'}
    assert got.lat.units == "degrees_north" and got.time.units == "days since 2000-01-01"
    assert_all_read(host, "x.zarr:/t", want.t.values.astype("f8"))
    assert_all_read(host, "x.zarr:/lat", want.lat.values)

    host.text("convert", "day0.zarr", "-o", "x.zarr:/t", "-f")
    xarray.testing.assert_equal(open_group(host), days[0])
    assert_all_read(host, "x.zarr:/t", (days[0].t * 4).fillna(-9).values.astype("i2"))


@pytest.mark.parametrize("version", VERSIONS)
def test_fill_values(host, version):
    values = np.array([0, np.nan, 2], "f4")
    for number, name in enumerate(["x.zarr:/a", "y.zarr"]):
        options = ["--fill-value", "-1", "--dtype", ["f4", "i2"][number], "--format", version]
        host.text("convert", host.store(values), "-o", name, *options)
        assert assert_all_read(host, name, np.array([0, -1, 2], options[3])).fill_value == -1
        np.testing.assert_array_equal(host.array("convert", name), values)
    np.testing.assert_array_equal(open_group(host).a, values)


def test_one_array_warns_of_the_coordinates_that_it_drops(host):
    name = write_netcdf(host, "in.nc")
    _, warnings = host.run("convert", name, "-o", "x.zarr")
    assert "has no coordinates for time, since it is a single array" in warnings
    assert json.loads(host.text("info", "x.zarr", "--json"))[0]["dimensions"][0] == "time"
    host.error(65, "convert", name, "-o", "y.zarr", "--strict")
    assert host.files() == ["in.nc", "x.zarr"]


def test_several_results_share_a_store(host):
    data = climate()
    data.to_zarr(host.folder / "in.zarr")
    formula = "m = mean(t, axis='time'); late = t[2:]; all = t; lat = l * 2"
    saves = [f"--save={name}=x.zarr:/{name}" for name in ("m", "all", "late", "lat")]
    job = ["eval", formula, "t=in.zarr:/t", "l=in.zarr:/lat", *saves, "--save=m=m.npy"]
    host.text(*job, "--zarr-shards", "2x3x2")
    got = open_group(host)
    assert got.m.dims == ("lat", "site") and got.late.dims == ("time_2", "lat", "site")
    assert list(got.time_2) == [2, 3] and list(got.lat) == [-60, 0, 60]
    np.testing.assert_array_equal(got["all"], data.t)
    np.testing.assert_array_equal(got.m, host.load("m.npy"))
    assert "two results" in host.error(64, "eval", "a = 1", "--save=a=y.zarr", "--save=a=y.zarr:/a")


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.sweep(1)
def test_an_old_group_keeps_all_else(host, version):
    import xarray

    data = climate().assign_attrs(one=[1])
    data.to_zarr(host.folder / "x.zarr", zarr_format=version)
    host.write("x.zarr/README", b"mine")
    before = tree(host.folder / "x.zarr")
    assert "give --force" in host.error(73, "convert", 1, "-o", "x.zarr:/t")
    assert "not a group" in host.error(73, "convert", 1, "-o", "x.zarr:/t/a", "-f")
    assert "not an array" in host.error(73, "convert", 1, "-o", "x.zarr:/README", "-f")
    assert "coordinates of other" in host.error(73, "convert", 1, "-o", "x.zarr:/lat", "-f")
    other = ["--format", VERSIONS[version - 2]]
    assert "drop --format" in host.error(73, "convert", 1, "-o", "x.zarr:/a", *other)
    assert tree(host.folder / "x.zarr") == before

    host.text("eval", "mean(t, axis='time')", "t=x.zarr:/t", "-o", "x.zarr:/m")
    host.text("convert", "x.zarr:/t[1:]", "-o", "x.zarr:/t", "-f")
    want = data.isel(time=slice(1, None)).assign(m=data.t.mean("time", skipna=False))
    got = open_group(host)
    xarray.testing.assert_equal(got, want)
    assert got.attrs == {"one": [1]} and (host.folder / "x.zarr/README").read_bytes() == b"mine"
    assert host.files() == ["x.zarr"]


def test_force_replaces_only_a_store(host):
    name = host.store(CUBE)
    (host.folder / "work.zarr").mkdir()
    host.write("work.zarr/thesis.txt", b"precious")
    for metadata in (None, b'{"a": 1}'):
        if metadata:
            host.write("work.zarr/zarr.json", metadata)
        for output in ("work.zarr", "work.zarr:/a"):
            assert "never replaced" in host.error(73, "convert", name, "-o", output, "-f")

    path = host.folder / plain_array(host.folder / "x.zarr", -CUBE)
    path.chmod(0o750)
    (path / "link").symlink_to("../work.zarr")
    (host.folder / "alias.zarr").symlink_to("x.zarr/")
    assert "give --force" in host.error(73, "convert", name, "-o", "x.zarr")
    host.text("convert", name, "-o", "alias.zarr", "-f", "--chunks", "7x10x9")
    assert_all_read(host, "x.zarr", CUBE)
    assert list(tree(path)) == ["c/0/0/0", "zarr.json"] and path.stat().st_mode & 0o777 == 0o750
    assert (host.folder / "work.zarr/thesis.txt").read_bytes() == b"precious"


def test_update_and_merge(host):
    job = ["multiply", plain_array(host.folder / "in.zarr", CUBE[:2]), 1]

    def is_remade(*more):
        before = (host.folder / "x.zarr").stat().st_ino
        host.run(*job, "-o", "x.zarr:/a", "--update", *more)
        return (host.folder / "x.zarr").stat().st_ino != before

    host.text("merge", *host.shards(2, *job), "-o", "x.zarr:/a", "--zarr-shards", "2x5x9")
    assert_all_read(host, "x.zarr:/a", CUBE[:2])
    assert is_remade() and not is_remade()
    host.write("in.zarr/1.0.0", CUBE[0].tobytes())
    assert is_remade() and is_remade("--zarr-shards", "2x5x9")
    assert_all_read(host, "x.zarr:/a", CUBE[[0, 0]])


@pytest.mark.parametrize(
    ("options", "chunk"),
    [
        ("-o x.zarr:/t --chunks 4x5x9", "t/c/1/1/0"),
        ("-o x.zarr --zarr-shards 4x5x9 --chunks 1x5x9", "c/1/1/0"),
        ("-o x.zarr --all --format zarr2", "t/0.0.0"),
    ],
)
def test_update_sees_a_changed_chunk_of_the_output(host, options, chunk):
    host.text("convert", host.store(CUBE), "-o", "in.nc:/t")
    job = ["convert", "in.nc", "--update", *options.split()]
    path = host.folder / "x.zarr" / chunk
    host.text(*job)
    try:
        os.setxattr(path, "user.test", b"")
    except OSError:
        pytest.skip("the file system has no extended attributes")
    if chunk.startswith("t/c"):
        host.text("convert", 1, "-o", "x.zarr:/other")
    assert host.report(*job)["was_current"]
    for change in (lambda: path.write_bytes(bytes(path.stat().st_size)), path.unlink):
        change()
        assert not host.report(*job)["was_current"]
        np.testing.assert_array_equal(host.array("convert", f"x.zarr/{chunk[0].strip('c')}"), CUBE)


def test_a_named_array_replaces_nothing_else(host):
    name = plain_array(host.folder / "x.zarr", CUBE)
    before = tree(host.folder / name)
    assert "single array" in host.error(73, "convert", f"{name}[0]", "-o", f"{name}:/first", "-f")
    assert tree(host.folder / name) == before

    host.text("convert", 1, "-o", "y.zarr:/t", "--format", "zarr2")
    host.write("y.zarr/.zattrs", b'{"title": "mine"}')
    host.text("convert", 2, "-o", "y.zarr:/t", "-f")
    assert json.loads((host.folder / "y.zarr/.zattrs").read_text()) == {"title": "mine"}
    assert host.text("print", "y.zarr:/t") == "2\n"


def test_a_pattern_passes_over_the_output(host):
    for name in ("a.zarr:/t", "b.zarr:/t"):
        host.text("convert", host.store(CUBE), "-o", name)
    for _ in range(2):
        host.text("convert", "*.zarr:/t", "-o", "c.zarr:/t", "-f")
    assert_all_read(host, "c.zarr:/t", np.concatenate([CUBE, CUBE]))
    assert "output's store" in host.error(64, "convert", "*.zarr:/t", "-o", "a.zarr:/u")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-o x.zarr --chunks 2x5x9 --zarr-shards 3x5x9", "must be a multiple of --chunks"),
        ("-o x.zarr --zarr-shards 3x5", "does not fit a result of shape 7x10x9"),
        ("-o x.zarr --chunks 1x1x1 --zarr-shards 999x999x9", "give larger --chunks"),
        ("-o x.zarr --format zarr2 --zarr-shards 7x10x9", "needs a Zarr 3 output"),
        ("-o - --format zarr", "Zarr cannot be written to a pipe"),
        ("-o x.zarr:/../a", "does not allow the name '..'"),
        ("-o x.zarr:/zarr.json", "does not allow the name"),
    ],
)
@pytest.mark.sweep(2)
def test_options_that_do_not_fit(host, options, words):
    assert words in host.error(64, "convert", host.store(CUBE), *options.split())
    assert host.files() == ["in1.npy"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_store_that_is_being_written_is_out_of_sight(host, how):
    path = host.folder / plain_array(host.folder / "x.zarr", CUBE)
    old = tree(path)
    with start_fed_slowly(host, "x.zarr", env={"LSAN_OPTIONS": "detect_leaks=0"}) as run:
        deadline = time.monotonic() + 60
        while not list(host.folder.glob(".gpuproc-*/c/0")) and time.monotonic() < deadline:
            time.sleep(0.01)
        assert "try later" in host.error(75, "convert", 1, "-o", "x.zarr", "-f")
        run.send_signal(how)
        assert run.wait(60) == -how
    assert tree(path) == old and len(host.files()) == 1 + (how == signal.SIGKILL)
    host.text("convert", 1, "-o", "x.zarr", "-f", shim="no-nameless-files")
    assert host.files() == ["x.zarr"] and host.text("print", "x.zarr") == "1\n"
