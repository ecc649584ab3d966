"""gpuproc's own coding of HDF5 chunks, against HDF5's and its plugins'."""

import ctypes
import itertools

import h5py
import hdf5plugin
import numpy as np
import pytest
from harness import assert_same_bits, big_endian, npy_bytes, random_values

FILTERS = {
    "plain": {},
    "gzip": {"compression": "gzip"},
    "gzip, shuffle, fletcher32": {"compression": "gzip", "shuffle": True, "fletcher32": True},
    "fletcher32": {"fletcher32": True},
    "lzf": {"compression": "lzf", "shuffle": True},
    "zstd": hdf5plugin.Zstd(),
    "lz4": hdf5plugin.LZ4(),
    "lz4 in blocks": hdf5plugin.LZ4(nbytes=1000),
    "blosc": hdf5plugin.Blosc(),
    "blosc, zstd, bits": hdf5plugin.Blosc("zstd", shuffle=hdf5plugin.Blosc.BITSHUFFLE),
    "bitshuffle": hdf5plugin.Bitshuffle(cname="none"),
    "bitshuffle, lz4": hdf5plugin.Bitshuffle(),
    "bitshuffle, lz4 in blocks": hdf5plugin.Bitshuffle(nelems=64),
    "bitshuffle, zstd": hdf5plugin.Bitshuffle(cname="zstd"),
}
NO_PLUGINS = {"HDF5_PLUGIN_PATH": "/nonexistent"}


def store(gpuproc, array, chunks, name="x.h5", **filters):
    with gpuproc.hdf5(name) as file:
        file.create_dataset("x", data=array, chunks=chunks, **filters)
    return name


def convert(gpuproc, *arguments):
    """The result, and how many chunks gpuproc decoded for it."""
    report = gpuproc.report(*arguments, "-o", "out.npy", "-f", env=NO_PLUGINS)
    return gpuproc.load("out.npy"), report["chunks_decoded"]


@pytest.mark.parametrize("dtype", ["u1", "i2", ">i2", "f4", "f8"])
@pytest.mark.parametrize("filters", FILTERS)
def test_every_codec_reads_what_hdf5_wrote(host, filters, dtype):
    rng = np.random.default_rng(61)
    x = rng.poisson(20, (7, 90, 131)).astype(dtype)
    # Some chunks do not shrink, and some are all ones or all zeros.
    x[0] = random_values(rng, x.dtype.newbyteorder("="), x[0].shape)
    x[2:4].view("u1")[...] = 255
    x[4:6] = 0
    name = store(host, x, (2, 47, 101), **FILTERS[filters])
    got, decoded = convert(host, "convert", name, "--threads", 4)
    assert_same_bits(got, x.astype(x.dtype.newbyteorder("=")))
    assert decoded == 4 * 2 * 2


@pytest.mark.parametrize(
    "filters", [name for name in FILTERS if name not in ("plain", "bitshuffle")]
)
def test_a_damaged_chunk_is_named(host, filters):
    x = np.random.default_rng(62).poisson(20, (3, 5000)).astype("i4")
    name = store(host, x, (1, 5000), **FILTERS[filters])
    with host.hdf5(name, "r") as file:
        mask, stored = file["x"].id.read_direct_chunk((1, 0))
    for damaged in (stored[: len(stored) // 2], b"\x7f" * 8 + stored[8:-1], b"\x01"):
        with host.hdf5(name, "r+") as file:
            file["x"].id.write_direct_chunk((1, 0), damaged, mask)
        assert "[1, 0] is damaged" in host.error(65, "convert", name, "-o", "out.npy")
    assert host.files() == [name]


def test_skipped_filters_unwritten_chunks_and_other_orders(host):
    x = np.arange(6 * 50, dtype="i4").reshape(6, 50)
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_chunk((2, 30))
    creation.set_fletcher32()
    creation.set_shuffle()
    creation.set_deflate(1)
    creation.set_fill_value(np.array(-7, "i4"))
    with host.hdf5("x.h5", userblock_size=512, libver=("v110", "v110")) as file:
        space = h5py.h5s.create_simple((8, 50), (8, h5py.h5s.UNLIMITED))
        dataset = h5py.Dataset(h5py.h5d.create(file.id, b"x", h5py.h5t.STD_I32LE, space, creation))
        dataset[2:6] = x[2:]
        dataset.id.write_direct_chunk((0, 0), x[:2, :30].tobytes(), filter_mask=7)
    want = np.full((8, 50), -7, "i4")
    want[2:6], want[:2, :30] = x[2:], x[:2, :30]
    assert_same_bits(convert(host, "convert", "x.h5")[0], want)
    assert_same_bits(convert(host, "convert", "x.h5[::-3, 1::7]")[0], want[::-3, 1::7])


@pytest.mark.parametrize("options", [{}, {"userblock_size": 512}, {"libver": ("v110", "v110")}])
@pytest.mark.parametrize("filters", ["plain", "gzip, shuffle, fletcher32"])
def test_large_chunks_are_found_wherever_they_lie(host, filters, options):
    x = np.random.default_rng(64).integers(0, 2**31, (3, 3, 20000), "i4")
    with host.hdf5("x.h5", **options) as file:
        layout = {"chunks": (1, 1, 20000), "maxshape": (5, None, 20000), **FILTERS[filters]}
        dataset = file.create_dataset("x", x.shape, x.dtype, **layout)
        dataset[2], dataset[0], x[1] = x[2], x[0], 0
        x[1, 1] = 5
        dataset.id.write_direct_chunk((1, 1, 0), x[1, 1].tobytes(), filter_mask=7)
    with host.hdf5("link.h5") as file:
        file["x"] = h5py.ExternalLink("x.h5", "x")
    for name in ("x.h5", "link.h5:x"):
        assert_same_bits(convert(host, "convert", name)[0], x)


def test_edge_chunks_that_were_left_unfiltered(host):
    x = np.arange(7 * 9, dtype="i4").reshape(7, 9)
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_chunk((4, 4))
    creation.set_deflate(1)
    # h5py does not wrap this call, but its extension modules link to it.
    set_options = ctypes.CDLL(h5py.h5p.__file__).H5Pset_chunk_opts
    assert set_options(ctypes.c_int64(creation.id), 2) >= 0
    with host.hdf5("x.h5", libver=("v110", "v110")) as file:
        space = h5py.h5s.create_simple(x.shape)
        h5py.Dataset(h5py.h5d.create(file.id, b"x", h5py.h5t.STD_I32LE, space, creation))[:] = x
    assert_same_bits(convert(host, "convert", "x.h5")[0], x)


@pytest.mark.parametrize("options", [[], ["--memory", "600K"], ["--chunk", "1K", "--threads", 5]])
def test_chunks_that_cross_are_each_decoded_once(each, options):
    a, b = np.random.default_rng(63).normal(size=(2, 64, 64, 64)).astype("f4")
    names = [
        store(each, a, (1, 64, 64), "a.h5", compression="gzip"),
        store(each, b, (64, 8, 8), "b.h5", compression="gzip"),
    ]
    got, decoded = convert(each, "multiply", *names, *options)
    assert_same_bits(got, a * b)
    assert decoded == 128


def test_a_slice_decodes_the_chunks_that_it_touches_once(host):
    x = np.arange(100 * 90, dtype="i4").reshape(100, 90)
    name = store(host, x, (10, 30), compression="gzip")
    got, decoded = convert(host, "convert", f"{name}[13:77:3, 25:40]", "--chunk", 64)
    assert_same_bits(got, x[13:77:3, 25:40])
    assert decoded == 7 * 2


def test_chunks_beyond_the_cache_are_decoded_again(host):
    x = np.tile(np.arange(24, dtype="u1"), (2**20, 1))
    name = store(host, x, (2**20, 1), compression="lzf")
    arguments = ["convert", name, "-o", "-", "--threads", 1]
    assert host.report(*arguments)["chunks_decoded"] == 24
    assert host.report(*arguments, "--memory", "16M")["chunks_decoded"] > 24
    assert_same_bits(host.array("convert", name, "--memory", "16M"), x)


@pytest.mark.parametrize("filters", ["lzf", "zstd", "lz4", "blosc", "bitshuffle, lz4"])
def test_a_virtual_dataset_needs_no_plugin_either(host, filters):
    x = np.random.default_rng(65).poisson(9, (4, 300)).astype("u2")
    layout = h5py.VirtualLayout(x.shape, x.dtype)
    layout[:] = h5py.VirtualSource(store(host, x, (1, 300), **FILTERS[filters]), "x", x.shape)
    with host.hdf5("virtual.h5") as file:
        file.create_virtual_dataset("x", layout)
    assert_same_bits(convert(host, "convert", "virtual.h5")[0], x)


@pytest.mark.parametrize(
    ("compress", "how"),
    list(
        itertools.product(
            ["none", "gzip:1", "gzip:0", "zstd", "zstd:9", "bitshuffle"],
            ["whole", "parts", "piped"],
        )
    ),
)
def test_hdf5_reads_what_every_codec_wrote(host, compress, how):
    x = np.random.default_rng(66).poisson(20, (31, 45, 50)).astype("i2")
    name = store(host, big_endian(x), (5, 45, 50), fletcher32=True)
    arguments = ["convert", "-:dtype=i2,shape=-1x45x50" if how == "piped" else name]
    arguments += ["--chunks", "20x40x33", "--compress", compress, "--threads", 5]
    arguments += ["--memory", "64K"] * (how == "parts")
    assert_same_bits(host.array(*arguments, output="out.h5", stdin=x.tobytes()), x)
    with host.hdf5("out.h5", "r") as file:
        assert file["data"].fletcher32 == (how != "piped")
        shrank = file["data"].id.get_storage_size() < x.nbytes / 2
    assert shrank == (compress not in ("none", "gzip:0"))
    assert_same_bits(convert(host, "convert", "out.h5")[0], x)


@pytest.mark.parametrize(
    ("dtype", "count"), [("u2", 9003), ("c16", 1333), ("u1", 5), ("f4", 4096), ("f8", 2091)]
)
@pytest.mark.sweep(3)
def test_bitshuffle_output_is_what_its_plugin_writes(host, dtype, count):
    """Noise grows, and the last block and the last few elements are special."""
    rng = np.random.default_rng(68)
    noise = rng.integers(0, 128, count * np.dtype(dtype).itemsize, "u1").view(dtype)
    x = np.stack([rng.poisson(3, count).astype(dtype), noise])
    name = store(host, x, (1, count), **hdf5plugin.Bitshuffle())
    got = host.array("convert", name, "--compress", "bitshuffle", output="out.h5")
    assert got.dtype == x.dtype and got.tobytes() == x.tobytes()
    with host.hdf5("out.h5", "r") as ours, host.hdf5(name, "r") as theirs:
        both = [ours["data"].id, theirs["x"].id]
        filters = [dataset.get_create_plist().get_filter(0) for dataset in both]
        assert filters[0][0] == 32008 and filters[0][2][2:] == filters[1][2][2:]
        assert both[0].get_storage_size() < 1.02 * both[1].get_storage_size()


def test_bitshuffle_output_needs_lz4_and_a_file_with_chunks(host):
    job = ["convert", host.store(np.arange(9)), "--compress", "bitshuffle", "-o"]
    assert "install liblz4-1" in host.error(69, *job, "x.h5", shim="liblz4.so.1")
    assert "--compress" in host.error(64, *job, "x.npy")
    host.run(*job, "x.h5", "--update")
    host.run("convert", job[1], "--compress", "none", "-o", "x.h5", "--update")
    assert "bitshuffle" not in host.text("info", "x.h5")


def test_gzip_output_is_about_as_small_as_hdf5s(host):
    x = np.random.default_rng(67).poisson(400, (8, 256, 256)).astype("u2")
    for level in (1, 4, 9):
        name = store(host, x, (1, 256, 256), compression=level, shuffle=True)
        host.run("convert", name, "-o", f"{level}.h5")
        sizes = [(host.folder / path).stat().st_size for path in (f"{level}.h5", name)]
        assert sizes[0] < 1.1 * sizes[1]


@pytest.mark.parametrize(
    ("filters", "library", "package"),
    [
        ("lzf", "liblzf.so.1", "liblzf1"),
        ("zstd", "libzstd.so.1", "libzstd1"),
        ("lz4", "liblz4.so.1", "liblz4-1"),
        ("blosc", "libblosc.so.1", "libblosc1"),
        ("bitshuffle, lz4", "liblz4.so.1", "liblz4-1"),
        ("bitshuffle, zstd", "libzstd.so.1", "libzstd1"),
    ],
)
def test_a_missing_codec_names_its_package(host, filters, library, package):
    x = np.zeros(5000, "i4")
    layout = h5py.VirtualLayout(x.shape, x.dtype)
    layout[:] = h5py.VirtualSource(store(host, x, (1000,), **FILTERS[filters]), "x", x.shape)
    with host.hdf5("virtual.h5") as file:
        file.create_virtual_dataset("x", layout)
    for name in ("x.h5", "virtual.h5"):
        assert f"install {package}" in host.error(69, "stats", name, shim=library, env=NO_PLUGINS)


def test_without_the_optional_libraries(host):
    x = np.arange(5000, dtype="i4")
    bare = {"shim": "no-codecs", "env": NO_PLUGINS}
    name = store(host, x, (700,), compression="gzip")
    assert_same_bits(host.array("convert", name, output="out.h5", **bare), x)
    assert "libzstd" in host.error(69, "convert", name, "-o", "z.h5", "--compress", "zstd", **bare)
    name = store(host, x, (700,), **hdf5plugin.Blosc())
    assert "blosc" in host.error(69, "convert", name, "-o", "-", **bare)
    message = host.error(
        64, "convert", "-", "-o", "x.npy", "--compress", "zstd", stdin=npy_bytes(x)
    )
    assert "--compress" in message
