"""Writes the fuzz targets' seeds and dictionaries, taken from the tests, into a folder.

Each seed starts with the bytes by which its target makes choices; see the target for their meaning.
"""

import ast
import gzip
import io
import re
import shutil
import struct
import sys
import tempfile
import warnings
from pathlib import Path

import containers as several
import formulas
import h5py
import numpy as np
import test_tiff
from harness import ROOT, TYPES, Gpuproc, big_endian, npy_bytes, random_shape, random_values, tree
from test_classic_netcdf import write_weather
from test_codecs import FILTERS
from test_text import FAULTS, SPELLINGS, as_bytes
from test_zarr import CHAINS, CUBE, climate, grid, python_array, tensorstore_array

DTYPES = [*TYPES, "complex64", "complex128"]  # in the order of DType
CODECS = [1, 2, 3, 32000, 32001, 32004, 32008, 32015]  # as in chunks.c


def c_strings(*patterns):
    paths = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
    code = "".join(re.sub(r"#include.*|'\\?.'", "", path.read_text()) for path in paths)
    found = re.findall(r'"((?:[^"\\\n]|\\.)*)"', code)
    return sorted({text.encode().decode("unicode_escape").encode("latin-1") for text in found})


def python_nodes(pattern):
    for path in sorted((ROOT / "tests/e2e").glob(pattern)):
        yield from ast.walk(ast.parse(path.read_text()))


def text_of(node):
    """A literal's text, with a file's name for each field of an f-string; or None."""
    if isinstance(node, ast.JoinedStr):
        return b"".join(text_of(part) or b"x.npy" for part in node.values)
    if isinstance(node, ast.Constant) and type(node.value) in (str, int, float):
        return str(node.value).encode(errors="surrogateescape")
    return None


def python_strings(pattern):
    return sorted({text_of(node) or b"" for node in python_nodes(pattern)})


def words(*patterns):
    """The short strings in these C files, which are what they look for."""
    return [text for text in c_strings(*patterns) if re.fullmatch(rb"[^ %]{1,16}", text)]


def expressions(rng):
    texts = [text for text in python_strings("test_*.py") if re.search(rb"\b[abxy]\b[,) ]", text)]
    texts = [text for text in texts if not re.search(rb"[a-z]{2} [a-z]{2}|=.*\.", text)]
    for _ in range(60):
        generator = formulas.Generator(rng, (2, 3, 4), "wrap")
        texts.append(generator.term(int(rng.integers(1, 4))).text.encode())
    texts += [b"(" * 300 + b"x", b"x" + b"+1" * 1100, b"mean(x, axis='time')"]
    for text in texts:
        operands = [(rng.integers(12), rng.integers(6), rng.choice([0, 16, 35])) for _ in "abcd"]
        yield bytes([*np.ravel(operands).tolist(), 0, rng.integers(3), 24]) + text


def slices(rng):
    def seed(shape, text):
        extents = b"".join(struct.pack("<HB", extent, 2) for extent in shape)
        return bytes([rng.integers(14), rng.integers(16), 1, len(shape)]) + extents + text

    for text in python_strings("test_slices.py") + python_strings("test_patterns.py"):
        if b"[" in text:
            yield seed((6, 5, 7), text[text.index(b"[") + 1 :])
    for _ in range(60):
        whole, text = formulas.random_slice(rng, np.zeros([n % 6 for n in random_shape(rng)]))
        yield seed(whole.shape, text[1:].encode())


def names(rng):
    yield from c_strings("tests/unit/core.c", "tests/unit/calendars.c")
    for text in python_strings("test_selection.py"):
        if re.search(rb"\w=|\d\.\.", text):
            yield b"x.h5[" + (text if b"=" in text else b"x=" + text) + b"]"
    yield from (text for text in python_strings("test_*.py") if re.search(rb"\w[:[*]", text))
    for node in python_nodes("test_*.py"):
        line = [text_of(part) or b"x.npy" for part in getattr(node, "elts", None) or []]
        if isinstance(node, ast.Call):
            line = [text_of(part) or b"x.npy" for part in node.args]
        if any(word.startswith(b"--") for word in line):
            yield b"\0".join(line)
    yield from (b"x.h5:" + b"g/" * 2100, b"x" * 4200 + b".h5:" + b"y" * 4200)


def npy(rng):
    for header in c_strings("tests/unit/npy.c"):
        yield b"\0\x93NUMPY\x01\0" + struct.pack("<H", len(header)) + header + bytes(24)
    arrays = [np.zeros(2, "i4,f4"), np.array(["text"])]
    for dtype in DTYPES:
        array = random_values(rng, "u1", [n % 5 for n in random_shape(rng)]).astype(dtype)
        arrays += [array, big_endian(array).copy("F")]
    for array in arrays:
        yield bytes([rng.integers(4)]) + npy_bytes(array)
        yield bytes([rng.integers(2)]) + gzip.compress(npy_bytes(array), rng.integers(2), mtime=0)
    for version in (2, 3):
        file = io.BytesIO()
        np.lib.format.write_array(file, np.arange(3), (version, 0))
        yield b"\0" + file.getvalue()


def chunks(rng):
    with h5py.File(io.BytesIO(), "w") as file:
        for filters in FILTERS.values():
            for dtype, count in (("u1", 9), ("i2", 700), ("f4", 300), ("f8", 131)):
                array = rng.poisson(3, count).astype(dtype)
                dataset = file.create_dataset(None, data=array, chunks=array.shape, **filters)
                creation = dataset.id.get_create_plist()
                skipped, stored = dataset.id.read_direct_chunk((0,))
                seed = struct.pack("<HBB", array.nbytes + 4, skipped, creation.get_nfilters())
                for index in range(creation.get_nfilters()):
                    codec, _, parameters, _ = creation.get_filter(index)
                    seed += struct.pack("<B5I", CODECS.index(codec), *[*parameters, *[0] * 5][:5])
                yield seed + stored


def tiffs(rng):
    for case in [*test_tiff.STORAGE.values(), *test_tiff.SERIES.values()]:
        file = io.BytesIO()
        test_tiff.write(file, *case)
        yield file.getvalue()


def tables(rng):
    for case in SPELLINGS:
        yield bytes(5) + as_bytes(case[1])[:400]
    for case in FAULTS:
        yield bytes([rng.integers(15), 0, 0, 0, 0]) + as_bytes(case[0])[-400:]


def containers(rng):
    import ml_dtypes

    arrays = {"a": np.arange(6, dtype="i2").reshape(3, 2), "b": np.ones(3), "c": np.array(1, "i1")}
    for version in several.CLASSIC:
        yield several.classic(arrays, version)
        yield several.classic({"a": arrays["a"]}, version)
        with tempfile.TemporaryDirectory() as folder:
            write_weather(Gpuproc(Path(folder), "host"), "x.nc", several.CLASSIC[version])
            yield (Path(folder) / "x.nc").read_bytes()
    yield from (writer(arrays) for writer in several.WRITERS.values())
    yield several.npz({"g/a": arrays["a"].T, "record": np.zeros(1, "i4,f4")})
    yield several.tensors({"a": np.ones((3, 2), ml_dtypes.bfloat16)}, metadata={"a": "b"})
    yield several.tensors({"a": np.ones(3, ml_dtypes.float8_e4m3fn)})


def zarr(rng):
    import numcodecs

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for chain, codecs in CHAINS.items():
            tensorstore_array(
                folder / chain, CUBE[:4, :8, :6], chunk_grid=grid(4, 8, 6), codecs=codecs
            )
        filters = [numcodecs.Delta("<i2"), numcodecs.Shuffle(2), numcodecs.LZ4()]
        python_array(folder / "filters", CUBE[0], zarr_format=2, order="F", filters=filters)
        for version in (2, 3):
            python_array(folder / f"U{version}", np.array(["a", "東京"]), zarr_format=version)
            climate().to_zarr(folder / str(version), zarr_format=version, consolidated=False)
        for path in sorted([*folder.rglob("zarr.json"), *folder.rglob(".zarray")]):
            files = tree(path.parent)
            texts = [files.pop(path.name), files.pop(".zattrs", b"")]
            yield bytes([path.name == "zarr.json"]) + b"\0".join([*texts, *files.values()][:3])


def mappings(rng):
    import h5py

    layout = h5py.VirtualLayout((8, 6), "i2")
    source = h5py.VirtualSource("in.h5", "x", (4, 6))
    layout[::2] = source
    layout[1:5:2, ::2] = source[:2, 3:]
    for libver in ("earliest", "v110", "v114"):
        stream = io.BytesIO()
        with h5py.File(stream, "w", libver=libver) as file:
            x = file.create_virtual_dataset("x", layout)
            file["y"] = 0
            x.attrs.update(a=np.arange(20), b=np.arange(9))
            address = h5py.h5o.get_info(x.id).addr
        yield address.to_bytes(2, "little") + stream.getvalue()


EXTREMES = [str(n).encode() for n in (2**31, 2**32, 2**59, 2**63 - 1, -(2**63), 2**64 - 1)]
TARGETS = {
    expressions: words(
        "pipeline/formula/*.c", "pipeline/ops/*.c", "kernels/operators.c", "core/dtype.c"
    )
    + [*EXTREMES, b"1e308", b"2j", b"axis=0", b"axis=(0,1)", b"keepdims=True", b"ddof=1", b"'lat'"],
    slices: words("formats/views/slice_syntax.c") + [*EXTREMES, b"::-1", b"1e30"],
    names: words("formats/names/*.c", "formats/output_formats.c", "cmd/option*.c", "core/dtype.c")
    + [*EXTREMES, b"KiB", b"1e308", b"nan", b"\xf0\x9f\x98\x80", b"\xc2\x85"],
    npy: words("formats/flat/npy.c") + [*EXTREMES, b"'<c16'", b"\x1f\x8b\x08"],
    containers: words("formats/safetensors/*.c", "formats/flat/npy.c")
    + [*EXTREMES, b"\xff" * 4, b"\x7f\xff\xff\xff", b"PK\6\6", b"PK\6\7"],
    chunks: [b"\x7f\xff\xff\xff", b"\x80\0\0\0", b"\xff" * 4, bytes(7), b"\x28\xb5\x2f\xfd"],
    tiffs: words("formats/tiff/*.c") + [b"\xff" * 4, b"\xff\xff\xff\x7f", b"4294967295"],
    zarr: words("formats/zarr/*.c") + [*EXTREMES, b"NaN", b"null", b"0x7fc00000", b"\xff" * 16],
    mappings: [b"OHDR", b"OCHK", b"GCOL", b"\xff" * 8, b"\xff" * 4, b"\2\0\0\0\3\0\0\0"],
    tables: [
        *EXTREMES,
        b"NA",
        b"#N/A",
        b"nan",
        b"inf",
        b"\xe2\x88\x92",
        b"\xc2\xa0",
        b"e-308",
        b"\r\n",
        b'""',
        b" # ",
        b"sep=;",
    ],
}


def main(folder):
    warnings.simplefilter("ignore")
    for target, dictionary in TARGETS.items():
        seeds = folder / target.__name__
        shutil.rmtree(seeds, ignore_errors=True)
        seeds.mkdir(parents=True)
        for number, seed in enumerate(dict.fromkeys(target(np.random.default_rng(1)))):
            (seeds / str(number)).write_bytes(seed)
        lines = ("".join(f"\\x{byte:02x}" for byte in word) for word in dictionary)
        seeds.with_suffix(".dict").write_text("".join(f'"{line}"\n' for line in lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
