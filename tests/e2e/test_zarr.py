"""Reads stores that zarr-python, tensorstore and xarray have written, whole or damaged."""

import json
import os
import shutil
import struct

import numpy as np
import pytest
from harness import TYPES, random_values

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")

CUBE = np.arange(7 * 10 * 9, dtype="i2").reshape(7, 10, 9) * 37
BYTES = {"name": "bytes", "configuration": {"endian": "little"}}
BIG = {"name": "bytes", "configuration": {"endian": "big"}}
CRC = {"name": "crc32c"}


def codec(name, **configuration):
    return {"name": name, "configuration": configuration}


def sharding(chunks, *codecs, index=(BYTES, CRC), **more):
    return codec("sharding_indexed", chunk_shape=chunks, codecs=codecs, index_codecs=index, **more)


def grid(*chunks):
    return codec("regular", chunk_shape=chunks)


def tensorstore_array(path, values, driver="zarr3", region=..., **metadata):
    import tensorstore

    metadata |= (
        {"data_type": values.dtype.name} if driver == "zarr3" else {"dtype": values.dtype.str}
    )
    spec = {"driver": driver, "kvstore": f"file://{path}/", "metadata": metadata}
    spec["context"] = {"file_io_sync": False}
    array = tensorstore.open(spec, create=True, shape=values.shape).result()
    array[region] = values[region]
    return path.name


def python_array(path, values, **options):
    import zarr

    zarr.create_array(path, shape=values.shape, dtype=values.dtype, **options)[...] = values
    return path.name


def plain_array(path, values, **members):
    """One chunk for each row, written without a library."""
    metadata = {"zarr_format": 3, "node_type": "array", "shape": values.shape, "fill_value": 0}
    metadata |= {"data_type": values.dtype.name, "chunk_grid": grid(1, *values.shape[1:])}
    metadata |= {"chunk_key_encoding": codec("v2"), "codecs": [BYTES], **members}
    path.mkdir(parents=True)
    (path / "zarr.json").write_text(json.dumps(metadata))
    for index, row in enumerate(values):
        (path / (str(index) + ".0" * row.ndim)).write_bytes(row.tobytes())
    return path.name


def climate(times=range(4)):
    import xarray

    values = np.arange(len(times) * 6, dtype="f4").reshape(-1, 3, 2) / 4 + times[0]
    values[1, 1, 1] = np.nan
    coordinates = {
        "time": ("time", np.array(times), {"units": "days since 2000-01-01"}),
        "lat": ("lat", [-30.0, 0, 30], {"units": "degrees_north"}),
        "site": np.array(["Århus", "東京😀"], object),
    }
    attributes = {"units": "K", "levels": [1, 2], "nested": {"a/b": [1.5, None]}, "ok": True}
    return xarray.Dataset({"t": (("time", "lat", "site"), values, attributes)}, coordinates)


def assert_reads(tool, name, values):
    np.testing.assert_array_equal(tool.array("convert", name), values, strict=True)


TRANSPOSE = codec("transpose", order=[2, 0, 1])
ZSTD = codec("zstd", level=1, checksum=True)
CHAINS = {
    "sharded": [TRANSPOSE, sharding([3, 2, 4], TRANSPOSE, BIG, ZSTD)],
    "gzip": [TRANSPOSE, BYTES, codec("gzip", level=1), CRC],
    "index first": [sharding([2, 4, 3], BYTES, index=[BIG, CRC], index_location="start")],
    "bare index": [sharding([1, 8, 2], BYTES, CRC, index=[BYTES])],
    "blosc": [BIG, codec("blosc", cname="zstd", clevel=1, shuffle="bitshuffle", typesize=2)],
    "plain": [BYTES],
}


@pytest.mark.parametrize("chain", CHAINS)
@pytest.mark.sweep(3)
def test_zarr_3_with_absent_chunks(host, chain):
    region = np.s_[1:, :5]
    options = {"chunk_grid": grid(4, 8, 6), "codecs": CHAINS[chain], "fill_value": -2}
    name = tensorstore_array(host.folder / "x.zarr", CUBE, region=region, **options)
    want = np.full_like(CUBE, -2)
    want[region] = CUBE[region]
    assert_reads(host, name, want)
    assert_reads(host, name + "/[::-2, 3:, 1::4]", want[::-2, 3:, 1::4])


@pytest.mark.parametrize(
    ("dtype", "order", "filters", "compressor", "separator"),
    [
        ("<i2", "F", ["delta", "shuffle"], "lz4", "."),
        (">f8", "C", [], "zlib", "/"),
        ("<f4", "C", ["delta"], "blosc", "."),
        ("<u8", "F", ["fletcher32"], "gzip", "/"),
        ("<f4", "C", ["bitround"], "zstd", "."),
        (">c8", "F", [], None, "."),
    ],
)
@pytest.mark.sweep(3)
def test_zarr_2(host, dtype, order, filters, compressor, separator):
    import numcodecs

    settings = {"delta": {"dtype": dtype}, "shuffle": {"elementsize": 2}}
    settings["bitround"] = {"keepbits": 20}
    made = [numcodecs.get_codec({"id": name, **settings.get(name, {})}) for name in filters]
    options = {"zarr_format": 2, "order": order, "chunks": (3, 4, 20), "filters": made}
    options["compressors"] = compressor and numcodecs.get_codec({"id": compressor})
    options["chunk_key_encoding"] = {"name": "v2", "separator": separator}
    name = python_array(host.folder / "x.zarr", CUBE.astype(dtype), **options)
    assert_reads(host, name, CUBE.astype(dtype[1:]))


@pytest.mark.parametrize("driver", ["zarr3", "zarr"])
@pytest.mark.parametrize("dtype", dict.fromkeys(["uint64", "complex64", *TYPES, "complex128"]))
@pytest.mark.sweep(2)
def test_every_type_and_its_fill_value(host, dtype, driver):
    kind = np.dtype(dtype).kind
    values = np.arange(5).astype(dtype) * 1j if kind == "c" else None
    values = random_values(np.random.default_rng(0), dtype, 5) if values is None else values
    fill = {"b": True, "f": "-Infinity", "c": [1.5, "NaN"]}.get(kind) or np.iinfo(dtype).max
    chunks = {"chunk_grid": grid(2), "codecs": [BIG]} if driver == "zarr3" else {"chunks": [2]}
    path = host.folder / "x.zarr"
    tensorstore_array(path, values, driver, np.s_[:2], fill_value=fill, **chunks)
    values[2:] = {"f": -np.inf, "c": complex(1.5, np.nan)}.get(kind, fill)
    want = values.astype("f4") if dtype == "float16" else values
    assert host.array("convert", "x.zarr").tobytes() == want.tobytes()


@pytest.mark.parametrize("version", [2, 3])
def test_scalars_and_empty_arrays(host, version):
    for number, values in enumerate([np.array(2.5), np.zeros((0, 3), "u1")]):
        name = python_array(host.folder / f"{number}.zarr", values, zarr_format=version)
        assert_reads(host, name, values)


def test_a_slice_reads_only_its_own_chunks(host):
    options = {"chunks": (1, 5, 9), "shards": (4, 10, 9)}
    name = python_array(host.folder / "x.zarr", CUBE, **options)
    (host.folder / "x.zarr/c/1/0/0").write_bytes(b"damaged")
    report = host.report("convert", name + "[2, 6:]", "-o", "out.npy")
    np.testing.assert_array_equal(host.load("out.npy"), CUBE[2, 6:])
    assert report["chunks_decoded"] == 1


@pytest.mark.parametrize("version", [2, 3])
def test_xarrays_groups(host, version):
    import xarray

    data = climate()
    packed = {"dtype": "i2", "scale_factor": 0.25, "_FillValue": -9, "chunks": (3, 2, 2)}
    encoding = {"t": packed if version == 2 else {"_FillValue": -9.0}}
    data.to_zarr(host.folder / "x.zarr", group="g", zarr_format=version, encoding=encoding)
    for name in ("x.zarr", "x.zarr:/g/t", "x.zarr/g/t"):
        np.testing.assert_array_equal(host.array("convert", name), data.t)
    assert host.array("convert", "x.zarr:decode=no")[1, 1, 1] == -9
    assert "did you mean /g/t?" in host.error(66, "print", "x.zarr:/g/tt")
    assert "no such dataset" in host.error(66, "print", "x.zarr/g:/../g/t")

    listed = {item["name"]: item for item in json.loads(host.text("info", "x.zarr", "--json"))}
    assert list(listed) == ["/g/lat", "/g/site", "/g/t", "/g/time"]
    assert listed["/g/t"]["dimensions"] == ["time", "lat", "site"]
    assert listed["/g/t"]["attributes"].items() >= data.t.attrs.items()

    host.text("eval", "t * 2", "t=x.zarr/g/t[1:, :, ::-1]", "-o", "out.nc:t")
    with xarray.open_dataset(host.folder / "out.nc", decode_times=False) as got:
        xarray.testing.assert_equal(got.t, data.t[1:, :, ::-1] * 2)


def test_a_fill_value_alone_marks_nothing(host):
    for version, names in [(2, {}), (3, {"dimension_names": ["x"]})]:
        path = host.folder / f"{version}.zarr"
        name = python_array(path, np.arange(3), zarr_format=version, fill_value=1, **names)
        assert_reads(host, name, np.arange(3))


def test_patterns_shards_and_mirrored_coordinates(host):
    days = [climate(range(4)), climate(range(4, 8))]
    days[0].to_zarr(host.folder / "day0.zarr", zarr_format=2)
    days[1].assign_coords(site=days[1].site.astype("U5")).to_zarr(host.folder / "day1.zarr")
    want = np.concatenate([day.t for day in days])
    assert_reads(host, "day*.zarr:/t", want)
    parts = host.shards(2, "convert", "day*.zarr:/t")
    np.testing.assert_array_equal(host.array("merge", *parts), want)
    days[0].isel(site=[1, 0]).to_zarr(host.folder / "mirrored.zarr")
    assert "site" in host.error(65, "multiply", "day0.zarr", "mirrored.zarr")


def test_update_sees_a_chunk_rewritten_in_place(host):
    name = plain_array(host.folder / "x.zarr", CUBE)
    job = ["convert", name, "-o", "out.h5", "--update"]
    host.run(*job)
    made = (host.folder / "out.h5").stat().st_ino
    host.run(*job)
    assert (host.folder / "out.h5").stat().st_ino == made
    with open(host.folder / "x.zarr/3.0.0", "r+b") as chunk:
        chunk.write(b"\5\0")
    host.run(*job)
    assert host.load("out.h5")[3, 0, 0] == 5


def lying_index(data):
    return data[:-16] + struct.pack("<QQ", 2**64 - 8, 16)


def flipped(data, place):
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


@pytest.mark.parametrize(
    ("codecs", "damage", "words"),
    [
        ([BYTES], lambda data: data[:-1], "the chunk at [0, 0, 0] in x.zarr/c/0/0/0 is damaged"),
        ([BYTES], lambda data: data * 50, "is damaged"),
        ([BYTES, ZSTD], lambda data: b"", "is damaged"),
        ([BYTES, CRC], lambda data: flipped(data, 9), "wrong checksum"),
        ([sharding([1, 5, 9], BYTES)], lambda data: data[:-3], "its index has a wrong checksum"),
        ([sharding([1, 5, 9], BYTES)], lambda data: data[:9], "too short for its index"),
        ([sharding([1, 5, 9], BYTES, index=[BYTES])], lying_index, "a chunk outside it"),
    ],
)
def test_damaged_chunks(host, codecs, damage, words):
    name = tensorstore_array(host.folder / "x.zarr", CUBE, chunk_grid=grid(7, 10, 9), codecs=codecs)
    chunk = host.folder / "x.zarr/c/0/0/0"
    chunk.write_bytes(damage(chunk.read_bytes()))
    assert words in host.error(65, "stats", name)


def test_what_is_no_chunk_is_not_the_fill_value(host):
    name = plain_array(host.folder / "x.zarr", CUBE)
    chunk = host.folder / "x.zarr/2.0.0"
    chunk.unlink()
    chunk.symlink_to("not fetched")
    assert "link whose target is missing" in host.error(66, "stats", name)
    chunk.unlink()
    os.mkfifo(chunk)
    assert "not a plain file" in host.error(65, "stats", name)


@pytest.mark.parametrize(
    ("members", "status", "words"),
    [
        ({"codecs": [BYTES, codec("numcodecs.bz2")]}, 69, "the codec 'numcodecs.bz2'"),
        ({"codecs": [sharding([1, 5, 9], sharding([1, 5, 3], BYTES))]}, 69, "sharding_indexed"),
        ({"chunk_grid": codec("rectilinear")}, 69, "the chunk grid 'rectilinear'"),
        ({"storage_transformers": [codec("odd")]}, 69, "transformer 'odd'"),
        ({"novelty": {}}, 69, "the extension 'novelty'"),
        ({"data_type": "float8_e4m3"}, 65, "holds float8_e4m3 values"),
        ({"codecs": [sharding([1, 3, 9], BYTES)]}, 65, "no valid codecs"),
        ({"codecs": [codec("transpose", order=[0, 0, 1]), BYTES]}, 65, "no valid codecs"),
        ({"shape": [2**40] * 3}, 65, "x.zarr"),
        ({"shape": [-1, 10, 9]}, 65, "no valid shape"),
        ({"chunk_grid": grid(0, 10, 9)}, 65, "no valid chunk_grid"),
        ({"chunk_grid": grid(2**30, 10, 9)}, 65, "over 1 GiB"),
        ({"fill_value": 2**15}, 65, "no valid fill_value"),
        ({"dimension_names": ["x"]}, 65, "dimension names"),
        ({"attributes": {"a": [{}] * 50_000}}, 65, "too large"),
        ({"attributes": json.loads('{"a":' * 70 + "1" + "}" * 70)}, 65, "nesting too deep"),
    ],
)
@pytest.mark.sweep(6)
def test_metadata_that_cannot_be_followed(host, members, status, words):
    name = plain_array(host.folder / "x.zarr", CUBE, **members)
    assert words in host.error(status, "stats", name)
    if status == 69:
        assert "7x10x9" in host.text("info", name)


def test_odd_stores(host):
    path = host.folder / "x.zarr"
    plain_array(path / "a", CUBE, attributes={"a": np.nan}, note={"must_understand": False})
    (path / "zarr.json").write_text('\ufeff{"zarr_format": 3, "node_type": "group"}\n')
    (path / "loop").symlink_to(".")
    assert_reads(host, "x.zarr", CUBE)
    assert "Zarr store" in host.error(64, "print", "x.zarr:dtype=uint8")
    assert "install libjson-c5" in host.error(69, "print", "x.zarr", shim="libjson-c.so.5")
    shutil.copytree(path / "a", path / "b")
    assert "holds 2 datasets (/a, /b)" in host.error(64, "print", "x.zarr")
    os.truncate(path / "b/zarr.json", 40)
    assert "b/zarr.json: its JSON is damaged" in host.error(65, "print", "x.zarr:/b")


def test_only_a_job_with_json_loads_its_library(host):
    assert "json-c" not in host.run("print", host.store(CUBE), env={"LD_DEBUG": "files"})[1]


def test_nested_chunks_that_the_metadata_does_not_mention(host):
    keys = {"name": "v2", "separator": "/"}
    python_array(host.folder / "x.zarr", CUBE, zarr_format=2, chunk_key_encoding=keys)
    metadata = json.loads((host.folder / "x.zarr/.zarray").read_text())
    del metadata["dimension_separator"]
    host.write("x.zarr/.zarray", json.dumps(metadata).encode())
    np.testing.assert_array_equal(host.array("convert", "x.zarr"), CUBE)
    assert "as= is for text" in host.error(64, "print", "x.zarr:as=int8")


@pytest.mark.parametrize("axes", [list("zyx"), [{"name": name} for name in "zyx"]])
def test_ome_zarr_names_its_axes_in_the_group(host, axes):
    import zarr

    image = {"axes": axes, "datasets": [{"path": "0"}, {"path": "flat"}]}
    attributes = {"multiscales": [image], "omero": {"channels": []}}
    group = zarr.create_group(host.folder / "x.zarr", zarr_format=2, attributes=attributes)
    for name, values in (("0", CUBE), ("flat", CUBE[0]), ("other", CUBE)):
        group.create_array(name, data=values, fill_value=0)
    for name in ("x.zarr:/0", "x.zarr/0/"):
        host.text("eval", "min(x, axis='z')", f"x={name}", "-o", "out.zarr:/least", "-f")
        got = zarr.open_array(host.folder / "out.zarr/least")
        assert got.metadata.dimension_names == ("y", "x") and got.dtype == CUBE.dtype
        np.testing.assert_array_equal(got[:], CUBE.min(axis=0))
    assert "omero" not in zarr.open_group(host.folder / "out.zarr").attrs
    assert host.text("info", "x.zarr").count("dimensions") == 1
    host.write("x.zarr/.zattrs", b"{")
    np.testing.assert_array_equal(host.array("convert", "x.zarr/0"), CUBE)
