"""TIFF files against tifffile, which writes them too."""

import functools
import io
import json
import struct

import numpy as np
import pytest
from harness import random_values
from PIL import Image

PLAIN = {"metadata": None}
RGB = {"photometric": "rgb"}
PLANAR = {**RGB, "planarconfig": "separate"}
IMAGEJ = {"imagej": True}
OME = {"ome": True}
STRIPS = {"rowsperstrip": 5}
TILES = {"tile": (16, 16)}
DEFLATE = {"compression": "zlib"}
LZW = {"compression": "lzw"}
BIG_ENDIAN = {"byteorder": ">"}
PREDICTED = {"predictor": True}


def tifffile():
    import tifffile

    return tifffile


def write(file, dtype, shape, *options):
    options = functools.reduce(dict.__or__, options, {"photometric": "minisblack"})
    rng = np.random.default_rng(1)
    if np.dtype(dtype).kind == "c":
        x = (rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype(dtype)
    else:
        x = random_values(rng, dtype, shape)
    if "bitspersample" in options:
        x >>= 8 * x.itemsize - options["bitspersample"]
    tifffile().imwrite(file, x, **options)
    return x


def make(host, *case, name="x.tif"):
    return write(host.folder / name, *case)


def assert_same(got, want):
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    np.testing.assert_array_equal(got, want)


def assert_as_tifffile(host, items=""):
    want = tifffile().imread(host.folder / "x.tif")
    want = want.astype("f4") if want.dtype == "f2" else want
    assert_same(host.array("convert", "x.tif" + items, "--threads", 3), want)
    return want


def retag(host, page=0, **values):
    with tifffile().TiffFile(host.folder / "x.tif", mode="r+") as file:
        for name, value in values.items():
            wide = name in ("ImageWidth", "ImageLength", "RowsPerStrip")
            file.pages[page].tags[name].overwrite(value, dtype=4 if wide else None)


def in_turn(host, arrays, **options):
    """Each with options of its own, and a directory between one's pixels and the next's."""
    with tifffile().TiffWriter(host.folder / "x.tif", **options) as file:
        for x, own in arrays:
            file.write(x, **{"photometric": "minisblack", **own})


def describe(host):
    return json.dumps(json.loads(host.text("info", "x.tif", "--json")), separators=(",", ":"))


STORAGE = {
    "plain": ("u2", (3, 23, 21), STRIPS, BIG_ENDIAN),
    "deflate": ("u2", (3, 23, 24), STRIPS, DEFLATE, PREDICTED),
    "lzw, planar tiles": ("i2", (2, 3, 23, 21), TILES, PLANAR, LZW, PREDICTED, BIG_ENDIAN),
    "zstd floats, BigTIFF": (
        "f4",
        (9, 7, 3),
        RGB,
        PREDICTED,
        {"compression": "zstd", "bigtiff": 1},
    ),
    "12 bits": ("u2", (23, 21), STRIPS, {"bitspersample": 12}),
    "bool": ("?", (2, 23, 21), STRIPS, DEFLATE),
    "jpeg": ("u1", (37, 21, 3), RGB, {"compression": "jpeg", "rowsperstrip": 16}),
    "packbits": ("u4", (23, 21), STRIPS, BIG_ENDIAN, {"compression": "packbits"}),
    "jpeg, grey tiles": ("u1", (2, 23, 21), TILES, {"compression": "jpeg"}),
    "jpeg, planar": ("u1", (3, 23, 21), PLANAR, {"compression": "jpeg"}),
    "webp": ("u1", (23, 21, 3), RGB, TILES, {"compression": "webp"}),
    "lzma": ("i4", (23, 21), STRIPS, PREDICTED, BIG_ENDIAN, {"compression": "lzma"}),
    "lzw of noise": ("u1", (300, 300), LZW),
    "lzw floats": ("f8", (23, 21, 3), RGB, STRIPS, LZW, PREDICTED, BIG_ENDIAN),
    "lzw, big-endian": ("f4", (23, 21), STRIPS, LZW, BIG_ENDIAN),
    "deflate, big-endian": ("i4", (23, 21), TILES, DEFLATE, BIG_ENDIAN, {"bigtiff": True}),
    "float16": ("f2", (23, 21), STRIPS, DEFLATE, PREDICTED),
    "bytes with a predictor": ("i1", (23, 21, 4), RGB, TILES, DEFLATE, PREDICTED),
    "odd rows with a predictor": ("i2", (23, 21), DEFLATE, PREDICTED),
    "uint32 with a predictor": ("u4", (23, 21), DEFLATE, PREDICTED),
    "complex": ("c8", (23, 21), BIG_ENDIAN),
    "complex tiles": ("c16", (23, 21), TILES, LZW, BIG_ENDIAN),
    "plain tiles": ("u8", (2, 23, 21), TILES),
    "a row in tiles": ("u2", (3, 1, 21), TILES, DEFLATE),
    "a column in tiles": ("u2", (23, 1), TILES, PLAIN),
    "a volume": ("u2", (5, 23, 21), DEFLATE, {"volumetric": True, "tile": (2, 16, 16)}),
    "3 bits": ("u1", (23, 21, 3), RGB, {"bitspersample": 3}),
    "14 bits, big-endian": ("u2", (23, 21), BIG_ENDIAN, {"bitspersample": 14}),
    "19 bits": ("u4", (23, 21), {"bitspersample": 19}),
    "24 bits": ("u4", (23, 21), {"bitspersample": 24}),
    "19 bits, big-endian": ("u4", (23, 21), BIG_ENDIAN, {"bitspersample": 19}),
}


@pytest.mark.parametrize("case", STORAGE)
@pytest.mark.sweep(8)
def test_every_storage_reads_as_in_tifffile(host, case):
    make(host, *STORAGE[case])
    want = assert_as_tifffile(host)
    assert_same(host.array("convert", "x.tif[1::2, ::-3]"), want[1::2, ::-3])


def axes(letters):
    return {"metadata": {"axes": letters}}


SERIES = {
    "shaped": ("u2", (2, 1, 3, 5, 6, 1), DEFLATE, {"description": "a note"}),
    "hyperstack": ("u2", (2, 3, 4, 5, 6), IMAGEJ, axes("TZCYX"), DEFLATE),
    "hyperstack with one directory": ("f4", (4, 2, 5, 6), IMAGEJ, {"truncate": True}),
    "OME": ("u1", (2, 3, 5, 6, 3), OME, RGB, axes("ZTYXS")),
    "pages": ("u2", (9, 5, 6), PLAIN, LZW),
    "OME with a modulo": ("u1", (2, 3, 2, 5, 6), OME, axes("TAZYX")),
    "OME with a modulo alone": ("u1", (3, 5, 6), OME, axes("HYX")),
    "OME, planar": ("u2", (2, 3, 5, 6), OME, PLANAR, DEFLATE),
    "OME, one plane": ("u2", (1, 1, 5, 6), OME),
    "hyperstack in colour": ("u1", (2, 1, 5, 6, 3), IMAGEJ, RGB),
    "ImageJ, one image": ("u1", (1, 6), IMAGEJ),
    "ImageJ in another order": (
        "u1",
        (6, 5, 6),
        PLAIN,
        {"description": "ImageJ=1.5\nimages=6\nslices=2\nchannels=3\norder=zct\n"},
    ),
    "ImageJ without counts": ("u1", (6, 5, 6), PLAIN, {"description": "ImageJ=1.5\nimages=6\n"}),
    "shaped with one directory": ("u2", (2, 3, 5, 6), {"truncate": True}),
    "shaped long ago": ("u2", (6, 5, 6), PLAIN, {"description": "shape=(2, 3, 5, 6)"}),
    "shaped before a crop": ("u2", (2, 5, 6), PLAIN, {"description": '{"shape": [2, 7, 7]}'}),
    "shaped with notes": ("u2", (2, 3, 5, 6), {"metadata": {"a": {"shape": [1]}, "b": np.nan}}),
    "a line": ("i2", (7,), DEFLATE, {"photometric": None}),
    "a scalar": ("i2", (), {"photometric": None}),
    "XML that only ends like OME": ("u1", (2, 5, 6), PLAIN, {"description": "<OME><a></OME>"}),
}


@pytest.mark.parametrize("case", SERIES)
@pytest.mark.sweep(6)
def test_every_series_has_the_shape_that_tifffile_gives(host, case):
    make(host, *SERIES[case])
    assert_as_tifffile(host)


def test_pages_that_lie_apart_are_read_in_bands(host):
    x = random_values(np.random.default_rng(2), "u2", (2, 3, 401, 400))
    in_turn(host, [(page, PLAIN | PLANAR) for page in x], byteorder=">")
    assert_same(assert_as_tifffile(host), x)
    assert '"chunks":[1,1,201,400]' in describe(host)


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("1", {"compression": "group4"}),
        ("I;16", {}),
        ("1", {"compression": "group3"}),
        ("1", {"compression": "tiff_ccitt"}),
        ("RGB", {"compression": "jpeg"}),
        ("P", {"compression": "tiff_lzw"}),
        ("L", {"compression": "tiff_lzw", "tiffinfo": {266: 2}}),
        ("L", {"compression": "tiff_adobe_deflate", "tiffinfo": {266: 2}}),
        ("F", {"compression": "tiff_adobe_deflate", "tiffinfo": {317: 2}}),
    ],
)
@pytest.mark.sweep(2)
def test_what_pillow_writes(host, mode, options):
    x = np.random.default_rng(3).integers(0, 256, (2, 37, 21), "u1")
    first, second = (Image.fromarray(page).convert(mode) for page in x)
    first.save(host.folder / "x.tif", save_all=True, append_images=[second], **options)
    assert assert_as_tifffile(host).shape[:3] == x.shape


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("kind", "bits"), [(5, 32), (3, 24), (5, 64)])
@pytest.mark.sweep(2)
def test_complex_integers_and_floats_of_24_bits(host, kind, bits, order):
    make(host, "i1", (40, 48), PLAIN, {"byteorder": order})
    retag(host, SampleFormat=kind, BitsPerSample=bits, ImageWidth=48 * 8 // bits)
    assert_as_tifffile(host)


def test_overviews_and_masks_are_left_out_and_other_images_warned_of(host):
    x = np.arange(3 * 8 * 8, dtype="u2").reshape(3, 8, 8)
    lesser = [(x[0, ::2, ::2], PLAIN | {"subfiletype": 1})]
    lesser += [(x[0] > 9, PLAIN | {"subfiletype": 4, "photometric": "mask"})]
    in_turn(host, [(x[0], PLAIN), *lesser, (x[1], PLAIN)])
    assert_same(assert_as_tifffile(host), x[:2])
    in_turn(host, [(x, {"subifds": 1}), (x[:, ::2, ::2], {"subfiletype": 1})], ome=True)
    assert_same(assert_as_tifffile(host), x)
    for options in ({}, OME):
        in_turn(host, [(page, {}) for page in x], **options)
        assert "x.tif:/pages" in host.warning("print", "x.tif")
        assert_same(assert_as_tifffile(host, ":/"), x[0])
        assert_same(host.array("convert", "x.tif:/pages"), x)


def test_nodata_is_missing_and_fills_what_was_never_written(host):
    tile = np.arange(-9, 247, dtype="i2").reshape(16, 16)
    options = {"shape": (16, 32), "dtype": "i2", "extratags": [(42113, "s", 0, "-9 ", True)]}
    tifffile().imwrite(host.folder / "x.tif", iter([tile, None]), **options | TILES | BIG_ENDIAN)
    stored = assert_as_tifffile(host, ":decode=no")
    assert (stored[:, 16:] == -9).all()
    assert_same(host.array("convert", "x.tif"), np.where(stored == -9, np.nan, stored).astype("f4"))
    retag(host, GDAL_NODATA="none")
    assert "decode=no" in host.error(65, "stats", "x.tif")


def test_names_patterns_shards_and_update(host):
    x = make(host, "u2", (4, 2, 23, 21), IMAGEJ, axes("TCYX"), STRIPS, DEFLATE)
    assert '["T","C","Y","X"]' in describe(host) and '["deflate"]' in describe(host)
    job = ["eval", "sum(x, axis='T')", "x=x.tif"]
    assert_same(host.array("merge", *host.shards(2, *job)), x.sum(axis=0))
    for number in range(12):
        options = [DEFLATE, {}, LZW | TILES][number % 3]
        tifffile().imwrite(host.folder / f"frame_{number}.tif", x[0, 0] + number, **options)
    want = x[0, 0] + np.arange(12, dtype="u2")[:, None, None]
    job = ["convert", "frame_*.tif:join=new", "-o", "all.h5", "--update"]
    host.run(*job)
    written = (host.folder / "all.h5").stat().st_mtime_ns
    host.run(*job)
    assert (host.folder / "all.h5").stat().st_mtime_ns == written
    want[7] = make(host, "u2", (23, 21), name="frame_7.tif")
    host.run(*job)
    assert_same(host.load("all.h5"), want)
    with host.hdf5("all.h5", "r") as file:
        assert file["data"].chunks is None


def ome(inner, sizes='SizeZ="2"'):
    pixels = f'DimensionOrder="XYZCT" SizeX="6" SizeY="5" SizeC="1" SizeT="1" {sizes}'
    return {"description": f'<OME UUID="a"><Image><Pixels {pixels}>{inner}</Pixels></Image></OME>'}


def test_ome_planes_may_be_in_any_order(host):
    planes = '<TiffData IFD="1"><UUID>a</UUID></TiffData><TiffData IFD="0" FirstZ="1"/>'
    x = make(host, "u2", (2, 5, 6), PLAIN, ome(planes))
    assert_same(assert_as_tifffile(host), x[::-1])


def test_a_metamorph_stack_has_one_directory(host):
    tags = [(33628, "I", 2, (0, 0), True), (33629, "2I", 3, (1, 1, 2451545, 1, 2451545, 1), True)]
    x = make(host, "u2", (15, 6), PLAIN, {"extratags": tags})
    retag(host, ImageLength=5)
    assert_same(host.array("convert", "x.tif"), x.reshape(3, 5, 6))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (ome('<TiffData><UUID FileName="y.tif">b</UUID></TiffData>'), "in other files"),
        ({"software": "SI.LINE_FORMAT_VERSION = 1"}, "ScanImage"),
        ({"description": "ImageJ=1.5\nimages=4\nslices=4\n"}, "2 of the 4 pages"),
        (ome("<TiffData/>", 'SizeZ="3"'), "lacks plane 2 of the 3"),
        (ome("<TiffData/>", 'SizeZ="4000000000"'), "more planes"),
        (ome("<TiffData/>", ""), "lacks a size"),
        ({"description": '{"shape": [2, 6, 5]}'}, "2x6x5, which does not fit"),
        ({"description": '{"shape": [2, -5]}'}, "makes no sense"),
        ({"description": "ImageJ=1.5\nslices=0\n"}, "not positive"),
        ({"subfiletype": 1}, "thumbnail"),
    ],
)
@pytest.mark.sweep(3)
def test_what_cannot_be_arranged_is_refused_but_has_pages(host, options, words):
    x = make(host, "u2", (2, 5, 6), PLAIN, DEFLATE, options)
    message = host.error(65, "stats", "x.tif")
    assert words in message and "/pages" in message
    assert_same(host.array("convert", "x.tif:/pages"), x)


HUGE = {"ImageWidth": 1 << 14, "ImageLength": 1 << 14, "RowsPerStrip": 1 << 14}


@pytest.mark.parametrize(
    ("options", "tags", "status", "words"),
    [
        (DEFLATE, HUGE, 65, "cannot hold"),
        (STRIPS, {"ImageLength": (1 << 31) - 1}, 65, "lists 5 strips"),
        (DEFLATE, {"Compression": 34712}, 69, "34712 (jpeg2000)"),
        ({}, {"BitsPerSample": 12}, 65, "12-bit signed"),
        (LZW, {"ImageWidth": 22}, 65, "lzw data is damaged"),
        (DEFLATE, {"ImageWidth": 22}, 65, "is damaged"),
        (DEFLATE, {"ImageWidth": 20}, 65, "is damaged"),
        ({}, HUGE, 65, "cannot hold"),
        (TILES, {"ImageWidth": 100}, 65, "lists 4 tiles"),
        (DEFLATE, {"StripByteCounts": 60000}, 65, "truncated"),
        (DEFLATE, {"Compression": 999}, 69, "999 (unknown)"),
        (DEFLATE | PREDICTED, {"Predictor": 3}, 65, "predictor 3 on int16"),
        (BIG_ENDIAN, {"BitsPerSample": 24, "SampleFormat": 1, "ImageWidth": 9}, 65, "24 bits"),
        ({}, {"SampleFormat": 9}, 65, "SampleFormat"),
    ],
)
@pytest.mark.sweep(5)
def test_a_header_that_lies_is_named(host, options, tags, status, words):
    make(host, "i2", (23, 21), PLAIN, options)
    retag(host, **tags)
    assert words in host.error(status, "stats", "x.tif", "--memory", "16M")


@pytest.mark.parametrize("options", [PLAIN | DEFLATE, IMAGEJ | {"truncate": True}, OME, LZW, {}])
@pytest.mark.sweep(2)
def test_a_truncated_file_is_never_a_shorter_stack(host, options):
    file = io.BytesIO()
    write(file, "u2", (5, 23, 21), options)
    for share in (0.001, 0.02, 0.5, 0.9):
        host.write("x.tif", file.getvalue()[: int(file.getbuffer().nbytes * share)])
        assert "truncated" in host.error(65, "stats", "x.tif")


def test_directories_that_loop_or_a_stray_page_are_refused(host):
    page = np.zeros((4, 4), "u1")
    in_turn(host, [(page[: 4 - (number == 3)], PLAIN) for number in range(9)])
    assert "page 3 differs" in host.error(65, "stats", "x.tif")
    with tifffile().TiffFile(host.folder / "x.tif") as file:
        end, second = file.pages.next_page_offset, file.pages[1].offset
    data = bytearray((host.folder / "x.tif").read_bytes())
    struct.pack_into("<I", data, end, second)
    assert "loop" in host.error(65, "info", host.write("x.tif", data))


def test_libraries_are_loaded_only_for_the_files_that_need_them(host):
    make(host, "u2", (5, 6), OME)
    assert "install libtiff6" in host.error(69, "stats", "x.tif", shim="libtiff.so.6")
    assert "install libexpat1" in host.error(69, "stats", "x.tif", shim="libexpat.so.1")
    assert "libtiff" not in host.run("stats", host.store([1]), env={"LD_DEBUG": "files"})[1]
    assert "pipe" in host.error(65, "stats", "-", stdin=(host.folder / "x.tif").read_bytes())


def test_single_images_that_are_joined_edge_to_edge_are_a_warning(host):
    for name in "ab":
        x = make(host, "u1", (4, 5), name=f"frame_{name}.tif")
        make(host, "u1", (1, 4, 5), name=f"stack_{name}.tif")
    assert "as 8x5; give the item join=new" in host.warning("stats", "frame_*.tif")
    assert_same(host.array("convert", "frame_*.tif:join=0"), np.concatenate([x, x]))
    assert_same(host.array("convert", "stack_*.tif"), np.stack([x, x]))


def test_axes_in_another_order_are_refused_in_any_letter_case(host):
    x = make(host, "u1", (2, 2, 4, 5), IMAGEJ, axes("ZCYX"))
    for order in ("zcyx", "czyx"):
        with host.hdf5(f"{order}.h5") as file:
            file["x"] = x
            for dimension, name in zip(file["x"].dims, order, strict=True):
                dimension.label = name
    host.text("compare", "x.tif", "zcyx.h5")
    assert "crosswise" in host.error(65, "multiply", "x.tif", "czyx.h5")


@pytest.mark.sweep(1)
@pytest.mark.parametrize("names", ["ZYX", "CZYX", "TYX"])
def test_volumes_that_are_joined_in_depth_or_by_channel_are_a_warning(host, names):
    for time in "12":
        x = make(
            host,
            "u1",
            (2, 2, 6, 5)[-len(names) :],
            IMAGEJ if names[0] != "C" else OME,
            axes(names),
            name=f"t{time}.tif",
        )
    if names[0] != "T":
        assert f"along their {names[0]}, as 4x" in host.warning("stats", "t?.tif")
    joined = host.array("convert", "t?.tif" if names[0] == "T" else "t?.tif:join=0")
    assert_same(joined, np.concatenate([x, x]))
