"""Regular virtual datasets are read from their sources, and give what h5py gives."""

import resource

import h5py
import numpy as np
import pytest
from harness import assert_same_bits

ENDLESS = h5py.h5s.UNLIMITED


def hyperslab(shape, axes):
    """Each axis is a start, a stride, a count and a block."""
    space = h5py.h5s.create_simple(tuple(shape), (ENDLESS,) * len(shape))
    start, stride, count, block = zip(*axes, strict=True)
    space.select_hyperslab(start, count, stride, block)
    return space


def store_virtual(gpuproc, name, shape, dtype, mappings, fill=0):
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_layout(h5py.h5d.VIRTUAL)
    creation.set_fill_value(np.array(fill, dtype))
    for to, file, source in mappings:
        creation.set_virtual(to, file.encode(), b"x", source)
    space = h5py.h5s.create_simple(tuple(shape), (ENDLESS,) * len(shape))
    with gpuproc.hdf5(name) as file:
        h5py.h5d.create(file.id, b"x", h5py.h5t.py_create(np.dtype(dtype)), space, creation)
    return name


def random_axis(rng, length):
    block = int(rng.choice([n for n in range(1, length + 1) if length % n == 0]))
    return int(rng.integers(4)), block + int(rng.integers(4)), length // block, block


def indexes(axes):
    return [(s + t * np.arange(c)[:, None] + np.arange(b)).ravel() for s, t, c, b in axes]


def shape_around(rng, selections):
    ends = np.max([[index[-1] + 1 for index in indexes(axes)] for axes in selections], axis=0)
    return [int(end + rng.integers(3)) for end in ends]


def store_source(gpuproc, rng, lengths, dtype):
    """Returns its file, its values, and a selection with those lengths but for axes of 1."""
    lengths = [length for length in lengths if length > 1 or rng.random() < 0.5]
    if not lengths or rng.random() < 0.3:
        lengths.insert(int(rng.integers(len(lengths) + 1)), 1)
    axes = [random_axis(rng, length) for length in lengths]
    shape = shape_around(rng, [axes])
    values = rng.integers(100, size=shape).astype(rng.choice([dtype] * 5 + ["u1"] * 3 + [">i2"]))
    name = gpuproc.store(values, str(rng.choice(["h5", "h5-chunked", "h5-gzip"])), rng)
    if rng.random() < 0.3:
        values[-1] = 9
        inner = hyperslab(shape, [(0, 1, n - (i == 0), 1) for i, n in enumerate(shape)])
        mappings = [(inner, name, inner)] * (shape[0] > 1)
        name = store_virtual(gpuproc, f"nested-{name}", shape, dtype, mappings, 9)
    return name, values, axes


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.sweep(5)
def test_random_mappings(host, seed):
    rng = np.random.default_rng(seed)
    dtype = str(rng.choice(["i4", ">u2", "f8", "i2"]))
    rank = int(rng.integers(1, 4))
    choices = [[1, 7, 60, 360, 9_000], [1, 2, 12, 48, 180], [1, 2, 6, 12, 24]][rank - 1]
    places = [
        [random_axis(rng, int(rng.choice(choices))) for _ in range(rank)]
        for _ in range(rng.integers(1, 5))
    ]
    shape = shape_around(rng, places)
    want, uses, mappings = np.full(shape, 101, dtype), np.zeros(shape), []
    for to in places:
        lengths = [count * block for _, _, count, block in to]
        name, values, axes = store_source(host, rng, lengths, dtype)
        want[np.ix_(*indexes(to))] = values[np.ix_(*indexes(axes))].reshape(lengths)
        uses[np.ix_(*indexes(to))] += 1
        mappings.append((hyperslab(shape, to), name, hyperslab(values.shape, axes)))
    store_virtual(host, "all.h5", shape, dtype, mappings, 101)
    # HDF5 may leave the gaps between overlapping mappings unfilled.
    sure = (uses > 0) | (uses.max() < 2)
    np.testing.assert_array_equal(host.load("all.h5:x")[sure], want[sure])
    want = want.astype(want.dtype.newbyteorder("="))
    assert_same_bits(host.array("convert", "all.h5"), want)
    for _ in range(2):
        cuts = [slice(rng.integers(n // 2 + 1), None, rng.choice([1, 2, 3, 5, -2])) for n in shape]
        text = ",".join(f"{cut.start}::{cut.step}" for cut in cuts)
        got = host.array("convert", f"all.h5[{text}]", "--chunk", "4K", "--threads", 3)
        assert_same_bits(got, want[tuple(cuts)])


def store_frames(gpuproc, name, frames, depth=1):
    with gpuproc.hdf5(name) as file:
        chunks = (depth, *frames.shape[1:])
        file.create_dataset("x", data=frames, chunks=chunks, compression="lzf")
    return name


@pytest.mark.parametrize("form", ["strided", "by frame", "endless", "numbered"])
def test_each_chunk_of_the_sources_is_decoded_once(host, form):
    frames = np.arange(24 * 40 * 50, dtype="i4").reshape(24, 40, 50)
    frame = [(0, 1, 1, 40), (0, 1, 1, 50)]

    def rows(*axis):
        return hyperslab(frames.shape, [axis, *frame])

    whole = h5py.h5s.create_simple((8, 40, 50))
    parts = np.split(frames, 3) if form == "numbered" else [frames[i::3] for i in range(3)]
    names = [store_frames(host, f"in{i}.h5", part, depth=2) for i, part in enumerate(parts)]
    mappings = {
        "strided": [(rows(i, 3, 8, 1), names[i], whole) for i in range(3)],
        "by frame": [(rows(i, 1, 1, 1), names[i % 3], rows(i // 3, 1, 1, 1)) for i in range(24)],
        "endless": [(rows(i, 3, ENDLESS, 1), names[i], rows(0, 1, 1, ENDLESS)) for i in range(3)],
        "numbered": [(rows(0, 8, ENDLESS, 8), "in%b.h5", whole)],
    }[form]
    store_virtual(host, "all.h5", frames.shape, "i4", mappings)
    assert_same_bits(host.load("all.h5:x"), frames)
    report = host.report("convert", "all.h5", "-o", "out.h5", "--threads", 3, "--chunk", "16K")
    assert report["chunks_decoded"] == 12
    assert_same_bits(host.load("out.h5"), frames)
    with host.hdf5("out.h5", "r") as file:
        assert file["data"].chunks is None
    assert_same_bits(host.array("convert", "all.h5[1::2, 3:9]"), frames[1::2, 3:9])


def test_tiles_follow_modules_with_gaps_between_them(host):
    modules = np.arange(3 * 2 * 40 * 50, dtype="i4").reshape(3, 2, 40, 50)
    shape, whole = (2, 2 * 43 + 40, 50), h5py.h5s.create_simple((2, 40, 50))
    mappings = [
        (
            hyperslab(shape, [(0, 1, 1, 2), (43 * i, 1, 1, 40), (0, 1, 1, 50)]),
            store_frames(host, f"in{i}.h5", module),
            whole,
        )
        for i, module in enumerate(modules)
    ]
    store_virtual(host, "all.h5", shape, "i4", mappings, -1)
    _, log = host.run("convert", "all.h5", "-o", "out.npy", "--chunk", "10K", "-v")
    assert "tiles of 1x43x50" in log
    assert_same_bits(host.load("out.npy"), host.load("all.h5:x"))


@pytest.mark.parametrize("lengths", [(7, 4), (0, 5), (6, 6)])
def test_growing_sources_may_end_within_a_block(host, lengths):
    mappings = []
    for i, length in enumerate(lengths):
        name = host.store(np.arange(length) + 10 * i, "h5")
        to = hyperslab([0], [(3 * i, 6, ENDLESS, 3)])
        mappings.append((to, name, hyperslab([0], [(0, 1, 1, ENDLESS)])))
    store_virtual(host, "all.h5", [0], "i8", mappings, -1)
    assert_same_bits(host.array("convert", "all.h5", "-q"), host.load("all.h5:x"))


@pytest.mark.parametrize("form", ["irregular", "folded", "short source"])
def test_the_rest_is_left_to_the_library(host, form):
    to = hyperslab([4, 6], [(0, 1, 2, 1), (0, 1, 6, 1)])
    if form == "irregular":
        to.select_hyperslab((1, 0), (1, 3), op=h5py.h5s.SELECT_NOTB)
        to.select_hyperslab((3, 2), (1, 3), op=h5py.h5s.SELECT_OR)
    shape = (12,) if form == "folded" else (2, 6)
    values = np.arange(12).reshape(shape)[: 1 if form == "short source" else None]
    source = hyperslab(shape, [(0, 1, n, 1) for n in shape])
    store_virtual(host, "all.h5", [4, 6], "i8", [(to, host.store(values, "h5"), source)], -1)
    rows = 1 if form == "short source" else 4
    assert_same_bits(host.array("convert", f"all.h5[:{rows}]"), read_rows(host, rows))


@pytest.mark.parametrize(
    ("whole", "rows", "chunks"),
    [(True, 3, None), (True, 3, (1, 3)), (True, 0, (1, 6)), (False, 3, None)],
)
def test_a_source_that_ends_before_its_mapping(host, whole, rows, chunks):
    want = np.arange(1, 49).reshape(8, 6)
    with host.hdf5("aborted.h5") as file:
        values = want[1::2][:rows]
        file.create_dataset("x", data=values, chunks=chunks, maxshape=chunks and (None, None))
    line = [(0, 1, 4, 1), (0, 1, 6, 1)]
    source = h5py.h5s.create_simple((4, 6)) if whole else hyperslab([4, 6], line)
    mappings = [
        (hyperslab([8, 6], [(start, 2, 4, 1), line[1]]), name, source)
        for start, name in enumerate([host.store(want[::2], "h5"), "aborted.h5"])
    ]
    store_virtual(host, "all.h5", [8, 6], "i8", mappings, -1)
    every = hyperslab([8, 6], [(0, 1, 8, 1), line[1]])
    store_virtual(host, "view.h5", [8, 6], "i8", [(every, "all.h5", every)], -1)
    for name in ("all.h5", "all.h5[7]", "view.h5"):
        message = host.error(65, "print", name)
        assert "aborted.h5:x" in message and "ends before its mapping" in message
    for name in ("all.h5", "view.h5"):
        assert_same_bits(host.array("convert", f"{name}[:{2 * rows + 1}]"), want[: 2 * rows + 1])


def read_rows(gpuproc, rows):
    with gpuproc.hdf5("all.h5", "r") as file:
        return file["x"][:rows]


def test_a_value_that_another_mapping_hides_need_not_fit(host):
    line, first = hyperslab([2], [(0, 1, 2, 1)]), hyperslab([2], [(0, 1, 1, 1)])
    mappings = [(line, host.store([-1, 2], "h5"), line), (first, host.store([1, 0], "h5"), first)]
    assert host.text("print", store_virtual(host, "all.h5", [2], "u1", mappings)) == "1\n2\n"


@pytest.mark.parametrize("dtype", ["i8", "i2"])
def test_the_library_fills_the_gaps_between_overlapping_mappings(host, dtype):
    to, source = hyperslab([6], [(0, 1, 4, 1)]), h5py.h5s.create_simple((2, 2))
    mappings = [(to, host.store([[1, 2], [3, 4]], "h5"), source)] * 2
    store_virtual(host, "all.h5", [6], dtype, mappings, -1)
    assert host.array("convert", "all.h5").tolist() == [1, 2, 3, 4, -1, -1]


def test_the_attributes_of_a_source_mean_nothing(host):
    with host.hdf5("in.h5") as file:
        file["x"] = np.arange(6).reshape(2, 3)
        file["x"].attrs.update(scale_factor=2.0, _FillValue=1, MATLAB_class="int64")
    whole = h5py.h5s.create_simple((2, 3))
    store_virtual(host, "all.h5", [2, 3], "i8", [(whole, "in.h5", whole)])
    assert_same_bits(host.array("convert", "all.h5"), np.arange(6).reshape(2, 3))


def test_more_sources_side_by_side_than_may_be_open(host):
    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    values = np.arange(3 * 40).reshape(3, 40)
    column = h5py.h5s.create_simple((3,))
    mappings = [
        (hyperslab(values.shape, [(0, 1, 3, 1), (i, 1, 1, 1)]), host.store(x, "h5-gzip"), column)
        for i, x in enumerate(values.T)
    ]
    store_virtual(host, "all.h5", values.shape, "i8", mappings)
    assert_same_bits(host.array("convert", "all.h5", preexec_fn=few_files), values)


@pytest.mark.large
@pytest.mark.parametrize("shape", [(2**20,), (2, 2**19)], ids=["regular", "folded"])
def test_a_strided_slice_keeps_to_the_memory(host, shape):
    values = np.resize(np.arange(251, dtype="u1"), 2**20)
    source = host.store(values.reshape(shape), "h5")
    mapping = h5py.h5s.create_simple(values.shape), source, h5py.h5s.create_simple(shape)
    store_virtual(host, "all.h5", values.shape, "u1", [mapping])
    report = host.report("convert", "all.h5[::2]", "-o", "out.npy", "--memory", "16M")
    assert report["peak_memory"] < (16 + 64) * 2**20
    assert_same_bits(host.load("out.npy"), values[::2])


@pytest.mark.parametrize(
    ("storage", "shape", "is_whole", "fits"),
    [
        ({}, (6, 4), False, False),
        ({}, (3, 6), False, False),
        ({"chunks": (4, 4)}, (6, 4), False, False),
        ({"chunks": (2, 2), "maxshape": (None, 4)}, (6, 4), False, True),
        ({"chunks": (4, 2), "maxshape": (4, None)}, (4, 6), False, True),
        ({}, (4, 2), True, False),
    ],
    ids=str,
)
def test_a_source_of_another_shape_than_its_mapping_expects(host, storage, shape, is_whole, fits):
    values = np.arange(1, 17).reshape(4, 4)
    with host.hdf5("in.h5", libver=("v110", "v110")) as file:
        file.create_dataset("x", data=values, **storage)
        file["next"] = np.full(1000, 77)
    space = hyperslab(shape, [(0, 1, 1, n) for n in shape])
    source = h5py.h5s.create_simple(shape) if is_whole else space
    store_virtual(host, "all.h5", shape, "i8", [(space, "in.h5", source)])
    if fits:
        want = np.pad(values, (0, 2))[: shape[0], : shape[1]]
        assert_same_bits(host.array("convert", "all.h5", "-q"), want)
        assert "in.h5:x has 4 of the 6" in host.warning("stats", "all.h5")
    else:
        assert "in.h5:x lacks the shape" in host.error(65, "stats", "all.h5")
