"""Naming arrays, the input formats, pipes, and what is refused."""

import gzip
import os
import subprocess

import h5py
import numpy as np
import pytest
from harness import LAYOUTS, OUTPUTS, TYPES, assert_same_bits, npy_bytes, random_values

A = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_type_and_shape_round_trips(host, layout):
    rng = np.random.default_rng(LAYOUTS.index(layout))
    shapes = [(), (0,), (3, 0, 2), (1,), (1001,), (1, 5, 1), (7, 11, 13), (2, 3, 2, 3, 2, 3)]
    for i, dtype in enumerate(TYPES * 2):
        a = random_values(rng, dtype, shapes[i % len(shapes)])
        arguments = [host.store(a, layout, rng), "--dtype", dtype, "--chunk", 200]
        assert_same_bits(host.array("convert", *arguments, output=rng.choice(OUTPUTS)), a)


@pytest.mark.parametrize("memory", ["64K", "1G"])
def test_large_fortran_arrays_are_transposed(host, memory):
    a = np.random.default_rng(0).random((1100, 1300), np.float32)
    for output in ("out.npy", "-"):
        got = host.array("convert", host.store(a, "npy-F"), "--memory", memory, output=output)
        assert_same_bits(got, a)


@pytest.mark.parametrize("name", ["a:b.npy", "x[1].npy", "é *.npy", "./2024", "data.h5"])
def test_awkward_file_names(host, name):
    host.write(name, npy_bytes(A))
    assert_same_bits(host.array("convert", name), A)


def test_a_double_dash_ends_the_options(host):
    host.write("--odd", npy_bytes(np.array([7])))
    assert host.text("print", "--", "--odd") == "7\n"


def test_dataset_names(host):
    with host.hdf5("a:b.h5") as file:
        file["entry/da,t[a"] = [1]
        file["entry/k=v"] = [2]
        file["other/only"] = [3]
        file["link"] = h5py.SoftLink("/other/only")
        file["broken"] = h5py.SoftLink("/nowhere")
    assert host.text("print", r"a:b.h5:entry/da\,t\[a") == "1\n"
    assert host.text("print", "a:b.h5:/entry/k=v") == "2\n"
    assert host.text("print", "a:b.h5:other") == host.text("print", "a:b.h5:link") == "3\n"
    assert "/entry/k=v, /other/only" in host.error(64, "print", "a:b.h5")
    assert "did you mean /other/only" in host.error(66, "print", "a:b.h5:/other/olny")
    assert "link" in host.error(66, "print", "a:b.h5:/broken")


def test_the_only_dataset_is_found_among_scales_and_strings(host):
    with host.hdf5("in.h5") as file:
        file["t"], file["title"], file["x"] = [5, 6], "hello", [0.0, 1.0]
        file["x"].make_scale()
    assert host.text("print", "in.h5") == "5\n6\n"
    assert "string" in host.error(65, "print", "in.h5:title")


def test_other_kinds_of_dataset_are_described(host):
    kinds = {
        "table": np.dtype([("a", "i4"), ("b", "f4")]),
        "string": h5py.string_dtype(),
        "variable-length": h5py.vlen_dtype("i4"),
        "reference": h5py.ref_dtype,
        "opaque": np.dtype("V3"),
    }
    for word, dtype in kinds.items():
        with host.hdf5("in.h5") as file:
            file.create_dataset("x", (2,), dtype)
        assert word in host.error(65, "print", "in.h5")


def test_a_dataset_in_a_newer_format_is_not_passed_over(host):
    with host.hdf5("in.h5") as file:
        file["a"] = [1]
        offset = file.create_dataset("b", data=[2]).id.get_offset()
    data = (host.folder / "in.h5").read_bytes()
    layout = bytes([3, 1]) + offset.to_bytes(8, "little")
    host.write("in.h5", data.replace(layout, bytes([99]) + layout[1:]))
    assert "/a, /b" in host.error(64, "print", "in.h5")
    assert "newer" in host.error(65, "print", "in.h5:b")


def test_hdf5_oddities(host):
    with host.hdf5("other.h5") as file:
        file["x"] = [1.5, 2.5]
    with host.hdf5("in.h5", userblock_size=1024) as file:
        file["plain"] = [7, 8]
        file.create_dataset("unwritten", (2,), "i2", fillvalue=-4)
        file.create_dataset("holes", (4,), "i2", chunks=(2,), fillvalue=9)[:2] = 1
        file["external"] = h5py.ExternalLink("other.h5", "x")
        file["matlab"] = [[1, 2, 3], [4, 5, 6]]
        file["matlab"].attrs["MATLAB_class"] = np.bytes_("double")
        file["null"] = h5py.Empty("f4")
    want = {"plain": "7 8", "unwritten": "-4 -4", "holes": "1 1 9 9", "external": "1.5 2.5"}
    for name, values in {**want, "matlab": "1 4 2 5 3 6"}.items():
        assert host.text("print", f"in.h5:{name}").split() == values.split()
    assert "without data" in host.error(65, "print", "in.h5:null")


def test_virtual_sources_that_take_a_search_to_find(host):
    """One has moved, and the others are numbered series of different lengths."""
    for name in ("moved", "a0", "a1", "b0"):
        with host.hdf5(f"{name}.h5") as file:
            file["x"] = [[1]]
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    space = h5py.h5s.create_simple((1, 3), (h5py.h5s.UNLIMITED, 3))
    for column, name in enumerate([b"/no/such/folder/moved.h5", b"a%b.h5", b"b%b.h5"]):
        space.select_hyperslab((0, column), (h5py.h5s.UNLIMITED if column else 1, 1), block=(1, 1))
        creation.set_virtual(space, name, b"x", h5py.h5s.create_simple((1, 1)))
    with host.hdf5("virtual.h5") as file:
        h5py.h5d.create(file.id, b"x", h5py.h5t.STD_I64LE, space, creation)
    assert host.array("convert", "virtual.h5", "-q").tolist() == [[1, 1, 1], [0, 1, 0]]
    assert "b%b.h5:x has 1 of the 2 blocks" in host.warning("print", "virtual.h5")


def test_a_virtual_dataset_with_a_source_gone(chunked):
    layout = h5py.VirtualLayout((2, 2), "i8")
    for i in range(2):
        with chunked.hdf5(f"part{i}.h5") as file:
            file["x"] = [i, i + 5]
        layout[i] = h5py.VirtualSource(f"part{i}.h5", "x", (2,))
    with chunked.hdf5("in.h5") as file:
        file.create_virtual_dataset("x", layout)
    assert chunked.text("print", "in.h5") == "0 5\n1 6\n"
    (chunked.folder / "part1.h5").unlink()
    assert "part1.h5" in chunked.error(66, "print", "in.h5")


def test_an_unknown_filter(chunked):
    with chunked.hdf5("in.h5") as file:
        x = file.create_dataset("x", (2,), "u1", compression=400, allow_unknown_filter=True)
        x.id.write_direct_chunk((0,), b"??")
    message = chunked.error(69, "print", "in.h5")
    assert "400" in message and "HDF5_PLUGIN_PATH" in message


def test_damaged_hdf5(host):
    name = host.store(np.random.default_rng(0).random(5000), "h5-gzip")
    data = bytearray((host.folder / name).read_bytes())
    assert "cut.h5" in host.error(65, "print", host.write("cut.h5", data[:-1000]))
    data[len(data) // 2] ^= 1
    assert "flipped.h5" in host.error(65, "convert", host.write("flipped.h5", data), "-o", "o.npy")


def test_a_file_that_is_being_written_is_tried_later(host):
    with host.hdf5("in.h5") as file:
        file["x"] = [1]
        file.flush()
        assert "try later" in host.error(75, "print", "in.h5")


def test_raw_layouts(host):
    host.write("a.raw", A.tobytes())
    assert_same_bits(host.array("convert", "a.raw:dtype=F4"), A.ravel())
    assert_same_bits(host.array("convert", "a.raw:dtype=f32,shape=2x-1x4"), A)
    assert_same_bits(host.array("convert", "a.raw:dtype=f4,shape=4x3x-1,order=F"), A.T)
    assert "96" in host.error(65, "print", "a.raw:dtype=f4,shape=5x5")
    assert "96" in host.error(65, "print", "a.raw:dtype=f4,shape=20")
    assert "96" in host.error(65, "print", "a.raw:dtype=f4,shape=-1x5")
    assert "96" in host.error(65, "print", "a.raw:dtype=f4,skip=100")
    assert "dtype=float32" in host.error(65, "print", "a.raw")
    assert "int8 or int64" in host.error(64, "print", "a.raw:dtype=i8")
    for items in ("shape=24", "dtype=f4,shape=-1x-1", "dtype=f4,shap=3", "dtype=f4,shape=4,6"):
        assert "a.raw" in host.error(64, "print", f"a.raw:{items}")


def test_dtype_does_not_read_a_header_as_data(host):
    for layout in ("npy", "npy.gz", "h5"):
        assert "skip=" in host.error(64, "print", host.store(A, layout) + ":dtype=float32")
    assert_same_bits(host.array("convert", host.store(A) + ":dtype=f4,skip=128"), A.ravel())


def test_raw_data_is_gunzipped_only_on_request(host):
    packed = gzip.compress(b"\1\2") + gzip.compress(b"\3") + bytes(9)
    host.write("a.bin", packed)
    assert host.array("convert", "a.bin:dtype=uint8").tobytes() == packed
    assert host.text("print", "a.bin:dtype=uint8,gzip=yes") == "1\n2\n3\n"


def test_damaged_gzip(host):
    packed = gzip.compress(npy_bytes(A))
    bad_sum = packed[:-8] + bytes([packed[-8] ^ 1]) + packed[-7:]
    for data in (packed[:-1], packed[:-30], bad_sum):
        assert "gunzip" in host.error(65, "convert", host.write("a.npy.gz", data), "-o", "out.npy")
    assert host.files() == ["a.npy.gz"]


def test_damaged_and_foreign_npy(host):
    whole = npy_bytes(A)
    for data in (whole[:-1], whole[:40], b"", whole.replace(b"shape", b"shope")):
        assert "a.npy" in host.error(65, "print", host.write("a.npy", data))
        host.error(65, "convert", "-", "-o", "out.npy", stdin=data)
    assert "<U1" in host.error(65, "print", host.store(["a"]))
    assert "records" in host.error(65, "print", host.store(np.zeros(2, "i4,f4")))


def test_missing_inputs(host):
    assert "nothing.h5" in host.error(66, "print", "nothing.h5:/data")
    assert "directory" in host.error(66, "print", ".")
    assert "\\x1b" in host.error(66, "print", "evil\x1b[2J\nname")


def test_shapes_that_do_not_match(host):
    a, b = host.store(np.ones((2, 3))), host.store(np.ones(2))
    assert all(part in host.error(65, "multiply", a, b) for part in (a, b, "2x3"))
    host.error(65, "dot", a, host.store(np.ones(3)))
    host.error(65, "dot", a, 2)


@pytest.mark.parametrize("rows", [0, 1, 32, 333])
@pytest.mark.parametrize("output", ["out.npy", "out.npy.gz", "out.h5"])
def test_a_stream_of_unknown_length(host, output, rows):
    a = np.random.default_rng(0).random((rows, 4, 2), np.float32)
    arguments = ["multiply", "-:dtype=f4,shape=-1x4x2", host.store(np.float32([2, 3]))]
    for chunk in (8, 256):
        got = host.array(*arguments, "--chunk", chunk, stdin=a.tobytes(), output=output)
        assert_same_bits(got, a * np.float32([2, 3]))


def test_two_streams_of_unknown_length(chunked):
    a = np.arange(1001, dtype=np.float32)
    other = chunked.write("b.raw.gz", gzip.compress(a.tobytes())) + ":dtype=f4"
    arguments = ["multiply", "-:dtype=f4", other, "-o", "-", "--format", "raw"]
    assert chunked.run(*arguments, stdin=a.tobytes())[0] == (a * a).tobytes()
    for length in (992, 1000):
        assert "differ in length" in chunked.error(65, *arguments, stdin=a[:length].tobytes())


def test_a_stream_must_match_the_other_operand(host):
    name = host.store(np.ones(3, "f4"))
    assert host.text("dot", "-:dtype=f4", name, stdin=A.tobytes()[:12]) == "3\n"
    for length in (8, 13, 16):
        host.error(65, "dot", "-:dtype=f4", name, stdin=A.tobytes()[:length])
    assert host.text("dot", "-:dtype=f4", host.store([2.0]), stdin=A.tobytes()[4:8]) == "2\n"
    assert "7 bytes" in host.error(65, "print", "-:dtype=f4", stdin=bytes(7))
    assert "--format raw" in host.error(64, "convert", "-:dtype=f4", "-o", "-", stdin=bytes(8))


def test_a_stream_that_is_needed_out_of_order_is_spooled(host):
    arguments = ["multiply", host.store(A), "-:dtype=f4", "--chunk", 8]
    row = A[0, 1].tobytes()
    assert_same_bits(host.array(*arguments, stdin=row), A * A[0, 1])
    assert "TMPDIR" in host.error(74, *arguments, stdin=row, env={"TMPDIR": "/nonexistent"})


def test_a_pipeline_of_two_runs_and_a_fifo(each):
    os.mkfifo(each.folder / "fifo")
    a = np.arange(100_000, dtype=np.float32) % 7
    name = each.store(a)
    first = each.start("multiply", name, name, "-o", "-")
    feeder = each.start("convert", name, "-o", "fifo")
    second = each.start("dot", "-", "fifo", stdin=first.stdout)
    assert second.communicate(timeout=120) == (b"%d\n" % (a.astype(int) ** 3).sum(), b"")
    assert [run.wait() for run in (first, feeder, second)] == [0, 0, 0]


def test_one_stream_cannot_be_two_arrays(host):
    os.mkfifo(host.folder / "fifo")
    assert "one stream" in host.error(64, "multiply", "fifo", "./fifo")
    assert "one stream" in host.error(64, "dot", "-:dtype=f4", "-:dtype=i4", stdin=bytes(8))


def test_an_error_does_not_wait_for_a_silent_pipe(host):
    arguments = ["multiply", "-:dtype=uint8", 200, "--chunk", 16, "-o", "out.npy"]
    with host.start(*arguments, stdin=subprocess.PIPE) as run:
        run.stdin.write(b"\2" * 20)
        run.stdin.flush()
        assert run.wait(timeout=60) == 65


def test_other_formats_are_recognised(host):
    for name, words in [
        (host.write("x.mat", b"MATLAB 5.0 MAT-file".ljust(128)), "-v7.3"),
    ]:
        assert words in host.error(65, "print", name)


def test_external_storage_must_be_whole(host):
    host.write("a.bin", b"skip" + np.arange(2).tobytes())
    host.write("b.bin", np.arange(2, 4).tobytes())
    with host.hdf5("in.h5") as file:
        parts = [("a.bin", 4, 16), ("b.bin", 0, h5py.h5f.UNLIMITED)]
        file.create_dataset("x", (4,), "i8", external=parts)
    assert host.text("print", "in.h5") == "0\n1\n2\n3\n"
    beside = {"HDF5_EXTFILE_PREFIX": host.folder / "elsewhere"}
    assert "elsewhere/a.bin" in host.error(66, "print", "in.h5", env=beside)
    host.write("b.bin", bytes(15))
    assert "b.bin, which is truncated" in host.error(65, "print", "in.h5")
    (host.folder / "a.bin").unlink()
    assert "a.bin" in host.error(66, "print", "in.h5")
