"""Virtual datasets with many mappings or blocks, which gpuproc decodes itself."""

import h5py
import numpy as np
import pytest
from harness import assert_same_bits
from test_virtual_mappings import hyperslab, indexes, shape_around, store_virtual

FRAMES = np.arange(600 * 2 * 3, dtype="i4").reshape(600, 2, 3)
# The library would need 32 KiB for each of 600 mappings.
LITTLE = "--memory", "8M"


def store_frames(gpuproc, by_frame=True, frames=FRAMES, **options):
    """Three interleaved sources. Returns the open file."""
    layout = h5py.VirtualLayout(frames.shape, frames.dtype)
    for i in range(3):
        source = h5py.VirtualSource(gpuproc.store(frames[i::3], "h5"), "x", frames[i::3].shape)
        if not by_frame:
            layout[i::3] = source
        for row in range(len(frames) // 3 * by_frame):
            layout[3 * row + i] = source[row]
    file = h5py.File(gpuproc.folder / "all.h5", "w", **options)
    file.create_virtual_dataset("x", layout)
    return file


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"libver": "v110", "userblock_size": 512},
        {"libver": "v110", "track_order": True},
        {"userblock_size": 1024},
    ],
    ids=str,
)
@pytest.mark.sweep(2)
def test_attributes_and_scales_are_still_read(host, options):
    with store_frames(host, **options) as file:
        file["time"] = np.arange(600.0) / 2
        file["time"].make_scale("time")
        x = file["x"]
        x.attrs.update(scale_factor=2.0, units="K", history="a" * 300, table=np.arange(100))
        x.dims[0].attach_scale(file["time"])
    host.text("convert", "all.h5[time=1.0..3.0]", "-o", "out.h5:/x", *LITTLE)
    with host.hdf5("out.h5", "r") as file:
        np.testing.assert_array_equal(file["x"].dims[0][0], [1, 1.5, 2, 2.5, 3])
        np.testing.assert_array_equal(file["x"].attrs["table"], np.arange(100))
    np.testing.assert_array_equal(host.array("eval", "x", "x=all.h5", *LITTLE), FRAMES * 2.0)


@pytest.mark.parametrize("name", ["links.h5:far", "all.h5:near", "links.h5:root/x", "nested.h5"])
@pytest.mark.sweep(1)
def test_behind_links_and_other_mappings(host, name):
    with store_frames(host) as file:
        file["near"] = h5py.SoftLink("/x")
    with host.hdf5("links.h5") as file:
        file["far"] = h5py.ExternalLink("all.h5", "/near")
        file["root"] = h5py.ExternalLink("all.h5", "/")
    whole = h5py.h5s.create_simple(FRAMES.shape)
    store_virtual(host, "nested.h5", FRAMES.shape, "i4", [(whole, "all.h5", whole)])
    assert_same_bits(host.array("convert", name, *LITTLE), FRAMES)


def test_selections_in_the_format_of_hdf5_1_12(host):
    """HDF5 1.10 fails on them, so this also shows that no link makes it decode them."""
    with store_frames(host, libver="v112") as file:
        file["near"] = h5py.SoftLink("x")
    with host.hdf5("links.h5") as file:
        file["group/far"] = h5py.ExternalLink("all.h5", "near")
        file["group/near"] = h5py.SoftLink("far")
    for name in ("all.h5", "links.h5:group/near", "links.h5"):
        assert_same_bits(host.array("convert", name, *LITTLE), FRAMES)


def test_interleaved_frames_are_read_into_their_places(host):
    frames = np.random.default_rng(0).integers(999, size=(900, 16, 40), dtype="u2")
    store_frames(host, by_frame=False, frames=frames).close()
    assert_same_bits(host.array("convert", "all.h5[5:]"), frames[5:])


def test_coordinates_with_many_mappings_are_not_fill_values(host):
    times = np.arange(600.0) + 1
    with store_frames(host, by_frame=False, frames=times) as file:
        file["x"].make_scale("x")
        file["y"] = -times
        file["y"].dims[0].attach_scale(file["x"])
    for name in ("x", "y"):
        host.text("eval", "a * 2", f"a=all.h5:{name}", "-o", f"{name}.h5")
        assert_same_bits(host.load(f"{name}.h5:x"), times)
    host.text("convert", "all.h5", "--all", "-o", "copy.h5")
    assert_same_bits(host.load("copy.h5:x"), times)


def test_a_missing_source_and_a_wrong_checksum(host):
    store_frames(host).close()
    path = host.folder / "all.h5"
    sound = path.read_bytes()
    path.write_bytes(sound.replace(b"in1.h5", b"in2.h5", 1))
    assert "checksum" in host.error(65, "convert", "all.h5:x", "-o", "out.npy")
    path.write_bytes(sound)
    (host.folder / "in2.h5").unlink()
    assert "in2.h5:x is missing" in host.error(66, "convert", "all.h5:x", "-o", "out.npy")


@pytest.mark.parametrize("form", ["regular", "one block less", "one block longer", "folded"])
@pytest.mark.sweep(2)
def test_lists_of_blocks(host, form):
    to = hyperslab([90, 70], [(1, 3, 29, 2), (2, 5, 12, 3)])
    if form == "one block less":
        to.select_hyperslab((40, 12), (2, 3), op=h5py.h5s.SELECT_NOTB)
    if form == "one block longer":
        to.select_hyperslab((85, 60), (2, 1), op=h5py.h5s.SELECT_OR)
    values = np.arange(to.get_select_npoints()).reshape((58, 36) if form == "regular" else -1)
    mapping = to, host.store(values, "h5"), h5py.h5s.create_simple(values.shape)
    store_virtual(host, "all.h5", [90, 70], "i8", [mapping], -1)
    assert_same_bits(host.array("convert", "all.h5"), host.load("all.h5:x"))


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.sweep(4)
def test_mappings_that_continue_each_other(host, seed):
    """Series of boxes that step along an axis of each dataset, and may stumble or overlap."""
    rng = np.random.default_rng(seed)
    size = rng.choice([1, 1, 2, 3], 3)
    boxes = []
    for series in range(3):
        to, source = rng.integers(3, size=(2, 3)) + [[0, 0, 9 * series * (seed % 3 > 0)], [0] * 3]
        to_axis = rng.integers(2)
        axis = to_axis if rng.random() < 0.7 else rng.integers(3)
        to_step, step = size[[to_axis, axis]] + rng.integers(3, size=2)
        for turn in range(20):
            boxes.append((turn, series, to.copy(), source.copy()))
            to[to_axis] += to_step + (rng.random() < 0.05)
            source[axis] += step + (rng.random() < 0.05)
    boxes.sort(key=lambda box: box[:2])
    slabs = [
        [[(int(s), 1, int(n), 1) for s, n in zip(at, size, strict=True)] for at in b[2:]]
        for b in boxes
    ]
    shape, source_shape = (shape_around(rng, each) for each in zip(*slabs, strict=True))
    values = rng.integers(999, size=(3, *source_shape), dtype="i2")
    names = [host.store(each, "h5") for each in values]
    want, mappings = np.full(shape, -1, "i2"), []
    for (_, series, _, _), (to, source) in zip(boxes, slabs, strict=True):
        number = series if seed % 4 else 0
        want[np.ix_(*indexes(to))] = values[number][np.ix_(*indexes(source))]
        mappings.append((hyperslab(shape, to), names[number], hyperslab(source_shape, source)))
    store_virtual(host, "all.h5", shape, "i2", mappings, -1)
    assert_same_bits(host.array("convert", "all.h5"), want)
    assert_same_bits(host.array("convert", "all.h5[1::2, ::-1]", "--chunk", "4K"), want[1::2, ::-1])


@pytest.mark.large
@pytest.mark.sweep(0)
def test_a_dataset_beside_many_mappings_is_replaced_without_decoding_them(host):
    with store_frames(host, frames=np.zeros((4500, 1), "u1")) as file:
        file["t"], file["y"] = np.arange(4.0), np.arange(4)
        file["t"].make_scale("t")
        file["y"].dims[0].attach_scale(file["t"])
    new = host.store(np.arange(5), "npy")
    report = host.report("convert", new, "-o", "all.h5:y", "--force", *LITTLE)
    assert report["peak_memory"] < (8 + 64) * 2**20
    assert_same_bits(host.load("all.h5:y"), np.arange(5))
