"""Files whose headers lie about sizes, and the limit on a decoded chunk."""

import gzip
import os
import re
import struct
import sys

import h5py
import hdf5plugin
import numpy as np
import pytest
from fault_trials import HDF5_MAY_LEAK
from harness import assert_same_bits

X = np.arange(211 * 307, dtype="i4").reshape(211, 307) // 50
CHUNKS = (101, 307)
# Where HDF5 itself may crash, ASan must leave the signal to gpuproc.
MAY_CRASH = {"ASAN_OPTIONS": f"{os.environ.get('ASAN_OPTIONS', '')}:handle_segv=0"}
# HDF5 leaks a little when it refuses a dataset's header.
MAY_LEAK = {"LSAN_OPTIONS": HDF5_MAY_LEAK}


def patch(gpuproc, layout, old, new):
    """Replaces the only place in x.h5 that has these numbers."""
    path = gpuproc.folder / "x.h5"
    data, before = path.read_bytes(), struct.pack(layout, *old)
    assert data.count(before) == 1
    path.write_bytes(data.replace(before, struct.pack(layout, *new)))


def store(gpuproc, array=X, **storage):
    with gpuproc.hdf5("x.h5", libver="earliest") as file:
        file.create_dataset("x", data=array, **storage)


def refusal(gpuproc, name="x.h5", **options):
    """With so little memory, anything that believed a huge size would end in another status."""
    message = gpuproc.error(65, "convert", name, "-o", "out.npy", "--memory", "1M", **options)
    assert "out.npy" not in gpuproc.files()
    return message


def npy_stating(shape):
    header = f"{{'descr': '<i4', 'fortran_order': False, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + bytes(24)


@pytest.mark.parametrize(
    "shape", [(7,), (-6,), (2**20, 2), (2**62, 4), (2**32, 2**32), (2**64 + 6,), (1,) * 99]
)
def test_a_npy_shape_that_lies(host, shape):
    host.run("convert", host.write("x.npy", npy_stating((6,))))
    data = npy_stating(shape)
    refusal(host, host.write("x.npy", data))
    refusal(host, host.write("x.npy.gz", gzip.compress(data)))
    refusal(host, "-", stdin=data)


def test_a_npy_header_that_claims_gigabytes(host):
    data = b"\x93NUMPY\x02\x00\xf0\xff\xff\xff{"
    refusal(host, host.write("x.npy", data))
    refusal(host, "-", stdin=data)


@pytest.mark.parametrize("rows", [212, 2**40, 2**63])
def test_a_shape_beyond_contiguous_storage(host, rows):
    store(host)
    patch(host, "<4Q", X.shape * 2, (rows, 307) * 2)
    assert "crashed" not in refusal(host)


def test_contiguous_storage_that_is_short_or_elsewhere(host):
    store(host)
    with host.hdf5("x.h5", "r") as file:
        place = (file["x"].id.get_offset(), X.nbytes)
    for lie in [(place[0], X.nbytes - 4), (place[0] + 4096, X.nbytes), (2**50, X.nbytes)]:
        store(host)
        patch(host, "<2Q", place, lie)
        assert "crashed" not in refusal(host)


@pytest.mark.parametrize("lie", ["shape", "size", "no size"])
def test_compact_storage_that_is_short(host, lie):
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_layout(h5py.h5d.COMPACT)
    store(host, X[:11, :13], dcpl=creation)
    if lie == "shape":
        patch(host, "<4Q", (11, 13) * 2, (11000, 13) * 2)
    else:
        patch(host, "<BBH", (3, 0, 11 * 13 * 4), (3, 0, 8 if lie == "size" else 0))
    assert "crashed" not in refusal(host)


def test_a_shape_beyond_its_own_maximum(host):
    store(host, chunks=CHUNKS)
    patch(host, "<4Q", X.shape * 2, (500, 307, *X.shape))
    refusal(host)


@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize("chunks", [(0, 307), (101, 400), (101, 2**22), (2**31, 2**31)])
def test_a_chunk_shape_that_lies(host, chunks, compression):
    store(host, chunks=CHUNKS, compression=compression)
    patch(host, "<3I", (*CHUNKS, 4), (*chunks, 4))
    refusal(host, env=MAY_LEAK)


def test_chunks_are_limited_to_4_gib(host):
    store(host, chunks=CHUNKS, maxshape=(None, None), compression="gzip")
    patch(host, "<3I", (*CHUNKS, 4), (101, 2**23, 4))
    assert "--memory" in host.error(69, "convert", "x.h5", "--memory", "1G")
    patch(host, "<3I", (101, 2**23, 4), (202, 2**23, 4))
    assert re.search("4 ?Gi?B", refusal(host, env=MAY_LEAK))


@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize("stated", [1, 200_000, 2**31 - 1, 2**32 - 1])
def test_a_stored_chunk_size_that_lies(host, stated, compression):
    store(host, chunks=CHUNKS, compression=compression)
    with host.hdf5("x.h5", "r") as file:
        size = file["x"].id.get_chunk_info(2).size
    patch(host, "<2I3Q", (size, 0, 202, 0, 0), (stated, 0, 202, 0, 0))
    assert "crashed" not in refusal(host)


@pytest.mark.parametrize("rows", [211, 150], ids=["full", "with a gap"])
@pytest.mark.parametrize("filters", [{}, {"compression": "gzip"}, {"scaleoffset": 0}], ids=str)
def test_an_index_that_has_lost_a_chunk(host, filters, rows):
    """HDF5 would take that chunk for one that was never written."""
    want = np.where(np.arange(211)[:, None] < rows, X, 0)
    with host.hdf5("x.h5", libver="earliest") as file:
        x = file.create_dataset("x", X.shape, X.dtype, chunks=(101, 200), **filters)
        x[:rows] = X[:rows]
        size = x.id.get_chunk_info_by_coord((101, 200)).size
        layout = h5py.VirtualLayout(X.shape, X.dtype)
        layout[:] = h5py.VirtualSource("x.h5", "x", X.shape)
    with host.hdf5("virtual.h5") as file:
        file.create_virtual_dataset("x", layout)
    names = ["x.h5", "virtual.h5"] if filters else ["x.h5"]
    for name in names:
        assert_same_bits(host.array("convert", name), want)
    patch(host, "<2I3Q", (size, 0, 101, 200, 0), (size, 0, 101, 400, 0))
    for name in names:
        assert "index" in host.error(65, "eval", "sum(x)", f"x={name}")


CODECS = {
    "gzip": {"compression": "gzip"},
    "gzip, shuffle, fletcher32": {"compression": "gzip", "shuffle": True, "fletcher32": True},
    "lzf": {"compression": "lzf"},
    "zstd": hdf5plugin.Zstd(),
    "lz4": hdf5plugin.LZ4(),
    "blosc": hdf5plugin.Blosc(),
    "bitshuffle": hdf5plugin.Bitshuffle(cname="none"),
    "bitshuffle, lz4": hdf5plugin.Bitshuffle(),
    "bitshuffle, zstd": hdf5plugin.Bitshuffle(cname="zstd"),
}


def encoded(gpuproc, codec, count):
    store(gpuproc, np.resize(X, count), chunks=(count,), **CODECS[codec])
    with gpuproc.hdf5("x.h5", "r") as file:
        return file["x"].id.read_direct_chunk((0,))[1]


def assert_chunk_is_refused(gpuproc, codec, stored):
    store(gpuproc, np.resize(X, 60_000), chunks=(20_000,), **CODECS[codec])
    with gpuproc.hdf5("x.h5", "r+") as file:
        file["x"].id.write_direct_chunk((20_000,), stored)
    # A whole chunk is decoded in place, and a part of one through the cache.
    for name in ("x.h5", "x.h5[20001:20005]"):
        assert "[20000] is damaged" in refusal(gpuproc, name)


@pytest.mark.parametrize("codec", CODECS)
def test_a_chunk_that_inflates_to_another_size(host, codec):
    for count in (19_992, 20_008, 900_000):
        assert_chunk_is_refused(host, codec, encoded(host, codec, count))


@pytest.mark.parametrize(
    ("codec", "layout", "offset"),
    [
        ("zstd", "<I", 5),
        ("lz4", ">Q", 0),
        ("lz4", ">I", 12),
        ("blosc", "<I", 4),
        ("blosc", "<I", 12),
        ("bitshuffle, lz4", ">Q", 0),
        ("bitshuffle, lz4", ">I", 8),
        ("bitshuffle, lz4", ">I", 12),
        ("bitshuffle, zstd", ">Q", 0),
    ],
)
def test_a_size_in_a_codecs_header_that_lies(host, codec, layout, offset):
    stored = bytearray(encoded(host, codec, 20_000))
    (true,) = struct.unpack_from(layout, stored, offset)
    for lie in (true - 32, true + 32, 2**31 - 32, 256 ** struct.calcsize(layout) - 32):
        struct.pack_into(layout, stored, offset, lie)
        assert_chunk_is_refused(host, codec, bytes(stored))


@pytest.mark.parametrize("codec", ["lz4", "bitshuffle, lz4"])
def test_an_lz4_match_at_no_distance(host, codec):
    """LZ4's library takes it for zeros."""

    def chunk(distance):
        first = b"\x1f\xff\x01\x00" + b"\xff" * 313 + b"\x95"
        block = first + b"\x00" + struct.pack("<H", distance) + b"\xc0" + b"\xff" * 12
        return struct.pack(">QII", 80_000, 80_000, len(block)) + block

    assert_chunk_is_refused(host, codec, chunk(0))
    with host.hdf5("x.h5", "r+") as file:
        file["x"].id.write_direct_chunk((20_000,), chunk(256))
    assert_same_bits(host.array("convert", "x.h5[20000:40000]"), np.full(20_000, -1, "i4"))


def test_a_chunk_that_grew_in_tiny_blocks_is_sound(host):
    x = np.random.default_rng(81).integers(0, 256, 40_000, "u1")
    store(host, x, chunks=(20_000,), **hdf5plugin.Bitshuffle(nelems=8))
    assert_same_bits(host.array("convert", "x.h5[5:]"), x[5:])


def test_a_crash_in_the_library_is_put_down_to_the_file(host):
    """An index whose root is its own child makes HDF5 recurse without end, or notice."""
    store(host, chunks=(1, 307))
    data = bytearray((host.folder / "x.h5").read_bytes())
    root = data.index(b"TREE\x01\x01")
    struct.pack_into("<Q", data, root + 24 + 32, root)
    host.write("x.h5", data)
    assert refusal(host, env=MAY_CRASH).startswith("gpuproc: x.h5: ")


def test_a_heap_on_which_the_library_would_loop_for_ever(host):
    with host.hdf5("x.h5", libver="earliest") as file:
        file.create_dataset("x", data=X).attrs["units"] = "K"
    data = bytearray((host.folder / "x.h5").read_bytes())
    # The free space, after the heap's header and one short string, now has no size.
    struct.pack_into("<Q", data, data.index(b"GCOL") + 16 + 24 + 8, 0)
    host.write("x.h5", data)
    assert refusal(host).startswith("gpuproc: x.h5: ")


@pytest.mark.parametrize(("owner", "output"), [("x", "out.npy"), ("t", "out.nc")])
def test_attributes_that_cannot_be_listed(host, owner, output):
    with host.hdf5("x.h5", libver="earliest") as file:
        file["x"], file["t"] = X, np.arange(len(X))
        file["t"].make_scale("t")
        file["x"].dims[0].attach_scale(file["t"])
        file[owner].attrs["scale_factor"] = 2.0
    patch(host, "12s", [b"scale_factor"], [b"scale\0factor"])
    assert "x.h5" in host.error(65, "convert", "x.h5:x", "-o", output, env=MAY_CRASH)


def store_with_strings(gpuproc, owner, **options):
    """Exactly one value, which belongs to `owner`, has a length of 77."""
    text, string = "k" * 77, h5py.string_dtype()
    values = {
        "units": text,
        "list": np.array([np.arange(77), np.arange(2)], h5py.vlen_dtype("i8")),
        "table": np.array([(1, ["a", text])], [("n", "i4"), ("s", string, (2,))]),
    }
    with gpuproc.hdf5("x.h5", libver="earliest", **options) as file:
        file["x"] = [1, 2]
        file["t"] = np.array(["a", text if owner == "t" else "b"], string)
        file["t"].make_scale("t")
        file["x"].dims[0].attach_scale(file["t"])
        if owner == "t":
            # These outgrow the dataset's header.
            file["x"].attrs.update({name: 1 for name in "abcdefgh"})
        if owner in values:
            file["x"].attrs[owner] = values[owner]
    gpuproc.run("convert", "x.h5:x", "-o", "sound.h5")
    return (gpuproc.folder / "x.h5").read_bytes()


def measure(gpuproc, *arguments):
    """The status, message and peak memory, which starts from that of a small launcher."""
    script = """import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)"""
    gpuproc.launcher = [sys.executable, "-Sc", script]
    with gpuproc.start(*arguments, env=MAY_CRASH) as run:
        out, message = run.communicate()
    return run.returncode, message.decode(), int(out) * 1024


@pytest.mark.parametrize("owner", ["units", "list", "table", "t"])
def test_a_variable_length_that_lies(host, owner):
    heap = store_with_strings(host, owner).index(b"GCOL")
    patch(host, "<IQ", (77, heap), (2**26 if owner == "list" else 2**29, heap))
    # The file's own size is no bound.
    os.truncate(host.folder / "x.h5", 2**30)
    status, message, peak = measure(host, "convert", "x.h5:x", "-o", "out.h5")
    assert status == 65 and "x.h5: is damaged" in message and peak < 2**28


def test_a_size_of_characters_that_lies(host):
    data = bytearray(store_with_strings(host, "t"))
    struct.pack_into("<I", data, data.index(b"\x19\x01\x01\x00\x10\x00\x00\x00") + 12, 2**29)
    status, _, peak = measure(host, "convert", host.write("x.h5", data) + ":x", "-o", "o.h5")
    assert status == 65 and peak < 2**28


def test_long_strings_behind_a_user_block_are_sound(host):
    with host.hdf5("x.h5", userblock_size=2048) as file:
        file.create_dataset("x", data=[1]).attrs["note"] = "k" * 100_000
    host.run("convert", "x.h5", "-o", "out.h5")
    with host.hdf5("out.h5", "r") as file:
        assert file["data"].attrs["note"] == "k" * 100_000


CONTINUATION = b"\x10\0\x10\0\0\0\0\0"


@pytest.mark.parametrize(("mark", "offset"), [(b"HEAP", 8), (b"GCOL", 8), (CONTINUATION, 16)])
def test_metadata_too_large_to_allocate(host, mark, offset):
    data = bytearray(store_with_strings(host, "t"))
    struct.pack_into("<Q", data, data.index(mark) + offset, 2**39)
    # HDF5 leaks when it gives up.
    env = {
        "ASAN_OPTIONS": MAY_CRASH["ASAN_OPTIONS"] + ":allocator_may_return_null=1:detect_leaks=0"
    }
    assert "x.h5" in host.error(
        65, "convert", host.write("x.h5", data) + ":x", "-o", "o.h5", env=env
    )
