"""Jobs that are probably not what was meant, but could be."""

import gzip
import io
import json
import shlex
import struct
import subprocess
import time
import zipfile

import numpy as np
import pytest
from harness import npy_bytes
from netcdf_files import read
from PIL import Image


def test_a_warning_is_shown_reported_hidden_or_made_an_error(host):
    job = ["convert", host.store([5, 6, 7]) + "[1.0:2.0]", "-o", "out.npy"]
    assert "index" in host.error(65, *job, "--strict", "--report", "report.json")
    assert host.error(65, *job, "--strict", "-q") and host.files() == ["in1.npy"]
    line = host.warning(*job, "--report", "report.json")
    assert host.load("out.npy").tolist() == [6]
    assert json.loads((host.folder / "report.json").read_text())["warnings"] == [line]
    assert host.text(*job, "-f", "-q") == ""
    assert host.report(*job, "-f", "-q")["warnings"] == [line]
    assert host.report("print", "in1.npy[1:2, ...]", "--strict")["warnings"] == []


def test_only_a_decimal_point_makes_an_index_doubtful(host):
    name = host.store(np.arange(20))
    assert host.text("print", f"{name}[1e1]") == "10\n"
    assert "decimal point" in host.warning("info", f"{name}[2.0]")
    assert "decimal point" in host.warning("multiply", f"{name}[:3.]", f"{name}[:3.]")


def test_a_second_value_that_replaces_the_first(host):
    name = host.store([1, 2])
    assert "--dtype" in host.warning("print", name, "--dtype", "int8", "--dtype=int16")
    assert "--output" in host.warning("convert", name, "-o", "a.npy", "-o", "b.npy")
    assert "--attr u " in host.warning("convert", 1, "--attr=u=a", "--attr=u=b", "-o", "a.h5")
    assert "missing=" in host.warning("print", f"{name}:missing=1,missing=2")
    same = ["--dtype", "f32", "--dtype", "float32", "--memory", "1G", "--memory=1024M", "-qq"]
    same += ["-o", "c.h5", "-o", "c.h5", "--attr", "u=a", "--attr", "u=a", "--attr", "uu=b"]
    assert (
        host.report("convert", name, *same, "--compress=gzip", "--compress=gzip:4")["warnings"]
        == []
    )


@pytest.mark.parametrize("text", [b"1\n2\n3\n4\n", "\ufefft (°C);x\r\n1,5;2\r\n3;41\r\n".encode()])
def test_text_read_as_numbers(host, text):
    for number in range(3):
        host.write(f"{number}.txt", text + b"\n" * (len(text) % 2))
    assert "skip=0" in host.warning("stats", "0.txt:dtype=int16")
    assert "text" in host.warning("stats", "*.txt:dtype=int16")
    assert "text" in host.warning("stats", "-:dtype=int16", stdin=(text * 600)[:2000])
    for items in ("dtype=uint8", "dtype=int16,skip=0"):
        assert host.text("stats", f"0.txt:{items}")


@pytest.mark.parametrize("values", [np.full(600, 0x4141, "u2"), np.uint16([0x2031, 0x3220])])
def test_numbers_whose_bytes_happen_to_be_printable(host, values):
    assert host.array("convert", host.store(values, "raw")).tolist() == values.tolist()


def mrc(values, order="<", extension=0):
    header = bytearray(1024 + extension)
    header[:16] = struct.pack(f"{order}4i", *values.shape[::-1], 1)
    header[92:96] = struct.pack(f"{order}i", extension)
    header[208:214] = b"MAP " + (b"DD" if order == "<" else b"\x11\x11")
    return bytes(header) + values.astype(f"{order}i2").tobytes()


def fits(values, *more):
    cards = ["SIMPLE  = T", "BITPIX  = 16", f"NAXIS   = {values.ndim}"]
    cards += [f"NAXIS{n + 1}  = {extent}" for n, extent in enumerate(values.shape[::-1])]
    cards += [*["COMMENT"] * 40, *more, "END"]
    header = "".join(card.ljust(80) for card in cards).ljust(5760).encode()
    return header + values.astype(">i2").tobytes().ljust(2880, b"\0")


FRAMES = np.arange(-5, 19, dtype="i2").reshape(2, 3, 4)


@pytest.mark.parametrize("content", [mrc(FRAMES), mrc(FRAMES, ">", 80), fits(FRAMES)])
@pytest.mark.parametrize(("items", "status"), [(":dtype=int16", 64), ("", 65)])
def test_a_header_is_refused_with_a_spelling_that_reads_the_array(host, content, items, status):
    message = host.error(status, "stats", host.write("x.dat", content) + items)
    assert host.array("convert", message.split()[-1]).tolist() == FRAMES.tolist()


def other_formats():
    tiff, png, archive = io.BytesIO(), io.BytesIO(), io.BytesIO()
    Image.new("L", (4, 4)).save(tiff, "TIFF")
    Image.new("L", (4, 4)).save(png, "PNG")
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("a.npy", npy_bytes(FRAMES))
    tensors = b'{"a":{"dtype":"U8","shape":[2],"data_offsets":[0,2]}}'
    yield from [("TIFF", tiff.getvalue()), ("PNG", png.getvalue()), ("zip", archive.getvalue())]
    yield "safetensors", struct.pack("<q", len(tensors)) + tensors + b"ab"
    yield "FITS", fits(FRAMES, "BZERO   = 32768")
    yield "netCDF", b"CDF\1" + bytes(28)
    jpeg = io.BytesIO()
    Image.new("L", (4, 4)).save(jpeg, "JPEG")
    yield "JPEG", jpeg.getvalue()
    yield "WAV", b"RIFF\x40\0\0\0WAVEJUNK" + bytes(56)
    yield "CBF", b"###CBF: VERSION 1.5\r\n\x0c\x1a\x04\xd5" + bytes(16)
    for start in (b"", b"\n", b"\r\n"):
        yield "EDF", (start + b"{\r\nEDF_DataBlockID = 1 ;").ljust(510) + b"}\n" + bytes(16)
    yield "EDF", b"{\nHeaderID = EH:000001:000000:000000 ;\n".ljust(510) + b"}\n" + bytes(16)


@pytest.mark.parametrize(("name", "content"), [*other_formats()], ids=lambda value: value[:4])
def test_no_known_header_is_read_as_data(host, name, content):
    host.write("x.dat", content)
    host.write("x.dat.gz", gzip.compress(content))
    for array in ("x.dat", "x.dat.gz", "x*t", "-"):
        message = host.error(64, "stats", f"{array}:dtype=uint8", stdin=content)
        assert name in message and "skip=" in message and "read its array" not in message
    assert host.array("convert", "x.dat:dtype=uint8,skip=0").tobytes() == content


def test_a_slice_may_leave_a_header_out(host):
    samples = np.arange(9, dtype="i2")
    host.write("x.wav", b"RIFF\x40\0\0\0WAVEfmt ".ljust(44, b"\0") + samples.tobytes())
    assert "WAV" in host.warning("convert", "x.wav:dtype=int16[22:]", "-o", "out.npy")
    assert host.load("out.npy").tolist() == samples.tolist()
    assert host.array("convert", "x.wav:dtype=int16,skip=0[22:]").tolist() == samples.tolist()
    assert "header" in host.error(64, "stats", "x.wav:dtype=int16[0:30]")


@pytest.mark.parametrize(
    "content",
    [np.int64([5, 8827, 3, 4]).tobytes(), np.int64([500, 8827, 3, 4]).tobytes()]
    + [bytes(208) + b"MAP \0\0\0\0", bytes(344) + b"n+1\0" + bytes(4)]
    + [b"GRIB" + bytes(12), b"CDF\1" + bytes(range(12))],
    ids=range(6),
)
def test_numbers_that_spell_a_signature_by_chance(host, content):
    assert host.array("convert", host.write("x.raw", content) + ":dtype=int64").tobytes() == content


NIFTI = struct.pack("<i", 348).ljust(344, b"\0") + b"n+1\0" + bytes(4)


@pytest.mark.parametrize("content", [mrc(FRAMES), NIFTI], ids=["MRC", "NIfTI"])
def test_a_header_that_arrives_slowly_is_refused_too(host, content):
    with host.start("stats", "-:dtype=int16", stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(content[:20])
        time.sleep(0.2)
        assert b"header" in process.communicate(content[20:], timeout=60)[1]


def test_a_small_array_on_an_open_pipe_is_not_awaited_as_a_header(host):
    name = "-:dtype=int32,shape=4,trailer=yes"
    with host.start("print", name, stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(np.int32([1, 2, 3, 4]).tobytes())
        assert process.wait(60) == 0


@pytest.mark.parametrize(
    "indices",
    ["top_k(x, 2)[1]", "argsort(x)[:, -2:].T", "argmax(x)", "nanargmin(-x, axis=1)[0]"]
    + ["argmax(x, axis=1, by=arange(x.size) % 2)", "top_k(x, 2000, axis=1)[1]"],
)
def test_a_float_type_that_would_round_indices(host, indices):
    name = host.store(np.arange(2050.0)[None])
    job = ["eval", indices, "--dtype", "float16"]
    assert "over 2048, and these go up to 2049;" in host.warning(*job, f"x={name}")
    assert host.array(*job, f"x={name}[:, :2049]").max() == 2048
    assert host.array("eval", indices, f"x={name}", "--dtype", "float32").max() == 2049


def test_an_integer_type_that_would_round_the_scores_beside_indices(host):
    saves = ["--save", "s=s.npy", "--save", "i=i.npy", "-f", "x=" + host.store([3, 9, 5])]
    assert "int32(i)" in host.warning("eval", "s, i = top_k(x / 10, 2)", *saves, "--dtype=int32")
    host.text("eval", "s, i = top_k(x / 10, 2); i = int32(i)", *saves)
    assert host.load("s.npy").tolist() == [0.9, 0.5] and host.load("i.npy").dtype == np.int32
    host.text("eval", "s, i = top_k(x, 2)", *saves, "--dtype=int32")
    assert host.load("s.npy").tolist() == [9, 5] and host.load("i.npy").tolist() == [1, 2]
    host.text("eval", "s = x / 2; i = x", *saves, "--dtype=int32")


def test_packing_attributes_do_not_pack(host):
    name = host.store([299.5, 301.25])
    packing = ["--attr=scale_factor=0.01", "--attr=add_offset=300", "-f", "-o", "out.nc:/v"]
    advice = host.warning("convert", name, "--dtype=int16", *packing)
    host.text(*shlex.split(advice.split("or else ")[1]), "--dtype=int16", *packing)
    assert read(host, "out.nc") == [299.5, 301.25]
    host.text("convert", "out.nc:/v,decode=no", "--dtype=int32", *packing)
    assert read(host, "out.nc") == [299.5, 301.25]
    host.text("convert", host.store(np.int16([1])), "--dtype=int16", *packing)


def test_gzip_under_another_name_is_not_data(host):
    packed = gzip.compress(np.int16([4, 5]).tobytes())
    assert "gzip=yes" in host.error(64, "print", "-:dtype=int16", stdin=packed)
    assert host.text("print", "-:dtype=int16,gzip=yes", stdin=packed) == "4\n5\n"
    assert host.text("print", "-:dtype=u2,gzip=no[0]", stdin=packed) == "35615\n"


def test_a_trailer_on_request(host):
    content = FRAMES.tobytes() + b"end"
    for array in (host.write("x.raw", content), host.write("x.gz", gzip.compress(content)), "-"):
        name = f"{array}:dtype=int16,shape=2x3x4"
        assert "trailer=yes" in host.error(65, "stats", name, stdin=content)
        got = host.array("convert", f"{name},trailer=yes[::-1]", stdin=content)
        assert got.tolist() == FRAMES[::-1].tolist()
    assert "truncated" in host.error(65, "print", "x.raw:dtype=int16,shape=99,trailer=yes")
    assert "full shape" in host.error(64, "print", "x.raw:dtype=int16,shape=-1x4,trailer=yes")


def test_several_arrays_in_one_npy_file(host):
    host.write("two.npy", npy_bytes(np.array([1])) + npy_bytes(np.array([2])))
    assert "only the first" in host.warning("print", "two.npy")
    assert host.text("print", "two.npy:trailer=yes") == "1\n"
    assert host.text("print", host.write("one.npy", npy_bytes(np.array([1])) + bytes(99))) == "1\n"


FIT = "solve(a.T @ a, a.T @ y)"


@pytest.mark.parametrize("dtype", ["float64", "float32", "complex128"])
def test_a_fit_to_columns_that_depend_on_each_other(host, dtype):
    rng = np.random.default_rng(1)
    a = rng.normal(size=(500, 4, 2)) @ [1, 1j if "complex" in dtype else 0]
    a[:, 3] = 0.3 * a[:, 0] + 0.7 * a[:, 1]
    job = ["eval", FIT, f"a={host.store(a.astype(dtype))}", f"y={host.store(rng.random(500))}"]
    assert ("--dtype float64" in host.warning(*job)) == (dtype == "float32")
    assert "singular" in host.error(65, *job, "--strict", "-o", "b.npy")
    assert "b.npy" not in host.files()


def test_a_fit_that_float32_spoils_is_settled_by_float64(host):
    a = np.vander(np.linspace(1, 2, 400), 5).astype("f4")
    y = np.sin(3 * a[:, -2])
    job = ["eval", FIT, f"a={host.store(a)}", f"y={host.store(y)}"]
    assert "float32's rounding" in host.warning(*job)
    want = np.linalg.lstsq(a.astype("f8"), y.astype("f8"))[0]
    np.testing.assert_allclose(host.array(*job, "--dtype", "float64"), want, rtol=1e-5)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_columns_in_very_different_units_make_no_fit_doubtful(host, dtype):
    units = np.array([1e-9, 1, 1e4, 1e12])
    a = (np.random.default_rng(2).normal(size=(500, 4)) * units).astype(dtype)
    got = host.array("eval", FIT, f"a={host.store(a)}", f"y={host.store(a @ (1 / units))}")
    np.testing.assert_allclose(got * units, 1, rtol=1e-4)


def test_shifts_that_are_meant_to_extend_a_sign(host):
    x = np.int16([377, 2321, 4095])
    job = [f"x={host.store(x)}", "--overflow", "wrap"]
    assert "int16(x << 4) >> 4" in host.warning("eval", "(x << 4) >> 4", *job)
    assert host.array("eval", "int16(x << 4) >> 4", *job).tolist() == ((x << 4) >> 4).tolist()
    assert host.array("eval", "(x << 3) >> 1", *job).tolist() == (x * 4).tolist()
