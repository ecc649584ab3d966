"""Virtual datasets whose sources are missing, damaged, replaced, of another type, or many."""

import fcntl
import os
import re

import h5py
import hdf5plugin
import numpy as np
import pytest
from harness import assert_same_bits, unprivileged


def store_series(gpuproc, file_form, name_form):
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    space = h5py.h5s.create_simple((0,), (h5py.h5s.UNLIMITED,))
    space.select_hyperslab((0,), (h5py.h5s.UNLIMITED,), (1,), (1,))
    creation.set_virtual(
        space, file_form.encode(), name_form.encode(), h5py.h5s.create_simple((1,))
    )
    with gpuproc.hdf5("all.h5") as file:
        h5py.h5d.create(file.id, b"x", h5py.h5t.STD_I64LE, space, creation)
    for block in "012":
        with gpuproc.hdf5(file_form.replace("%b", block), "a", libver="earliest") as file:
            file[name_form.replace("%b", block)] = [int(block)]
    assert gpuproc.text("print", "all.h5").split() == ["0", "1", "2"]


def store_view(gpuproc, path, name, shape=(1,), dtype="i8"):
    layout = h5py.VirtualLayout(shape, dtype)
    layout[:] = h5py.VirtualSource(path, name, shape)
    with gpuproc.hdf5("view.h5") as file:
        file.create_virtual_dataset("x", layout)
    return "view.h5"


def test_the_last_file_of_a_series_will_not_open(host):
    store_series(host, "in%b.h5", "x")
    last = host.folder / "in2.h5"
    data = last.read_bytes()
    with open(last, "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert "in2.h5" in host.error(75, "print", "all.h5")
    with host.hdf5("in2.h5", "r") as file:
        offset = file["x"].id.get_offset()
    layout = bytes([3, 1]) + offset.to_bytes(8, "little")
    for damaged in (data[:-9], b"", data.replace(layout, bytes([99]) + layout[1:])):
        assert host.write("in2.h5", damaged) in host.error(65, "print", "all.h5")
    host.hdf5("in2.h5").close()
    assert "in2.h5:x" in host.error(66, "print", "all.h5")
    os.replace(host.folder / store_view(host, "gone.h5", "x"), last)
    assert "gone.h5" in host.error(66, "print", "all.h5")
    last.unlink()
    last.symlink_to("nowhere")
    assert "in2.h5" in host.error(66, "print", "all.h5")


@pytest.mark.parametrize("barred", ["2", "2/in.h5"])
def test_the_last_file_of_a_series_may_not_be_read(public, barred):
    for block in "012":
        (public.folder / block).mkdir()
    store_series(public, "%b/in.h5", "x")
    user = unprivileged(public)
    assert public.text("print", "all.h5", **user).split() == ["0", "1", "2"]
    (public.folder / barred).chmod(0)
    assert "2/in.h5" in public.error(66, "print", "all.h5", **user)
    (public.folder / barred).chmod(0o700)


@pytest.mark.parametrize("form", ["x%b", "/runs/x%b"])
def test_a_series_within_one_file(host, form):
    store_series(host, "in.h5", form)
    with host.hdf5("in.h5", "r+") as file:
        del file[form.replace("%b", "1")]
    assert form.replace("%b", "1") in host.error(66, "print", "all.h5")
    (host.folder / "in.h5").unlink()
    assert "in.h5" in host.error(66, "print", "all.h5")


@pytest.mark.parametrize("name", ["direct", "group/x", "soft", "twice"])
def test_a_source_behind_a_link_to_a_locked_file(host, name):
    target = host.store([1], "h5")
    with host.hdf5("between.h5") as file:
        file["x"] = h5py.ExternalLink(target, "x")
    with host.hdf5("links.h5") as file:
        file["direct"] = h5py.ExternalLink(target, "x")
        file["group"] = h5py.ExternalLink(target, "/")
        file["soft"] = h5py.SoftLink("/direct")
        file["twice"] = h5py.ExternalLink("between.h5", "x")
    view = store_view(host, "links.h5", name)
    assert host.text("print", view) == "1\n"
    with open(host.folder / target, "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert target in host.error(75, "print", view)
        assert target in host.error(75, "print", f"links.h5:{name}")


def holds(dtype, value):
    """A float type may round a float, but no integer."""
    if np.dtype(dtype).kind == "f":
        fits = not np.isfinite(float(value)) or abs(value) <= float(np.finfo(dtype).max)
        return fits and (isinstance(value, float) or int(np.dtype(dtype).type(value)) == value)
    return np.iinfo(dtype).min <= value <= np.iinfo(dtype).max and value == int(value)


def edge_values(dtype):
    values = [0, 1, -1, 0.5, -0.5, 1e-3, 2.5, 1e39, -1e39, np.inf, -np.inf, np.nan]
    values += [
        sign * 2**bits + step
        for bits in (7, 8, 15, 16, 31, 32, 63, 64)
        for sign in (1, -1)
        for step in (-1, 0)
    ]
    unit = 1.0 if np.dtype(dtype).kind == "f" else 1
    return np.array([value for value in values if holds(dtype, value * unit)], dtype)


SOURCE_AND_OWN_TYPES = ["i4 u2", "i2 i1", ">i2 u2", "u4 >i4", ">u8 i8", "i8 u8", "u2 f2", "i4 f2"]
SOURCE_AND_OWN_TYPES += ["f8 i8", ">f4 u1", "f4 u8", "f2 i8", "f8 f4", ">f8 >f4", "f4 f2", "i8 f4"]
SOURCE_AND_OWN_TYPES += ["i4 f4", "u8 f8"]


@pytest.mark.parametrize("types", SOURCE_AND_OWN_TYPES)
def test_a_value_is_kept_or_refused_but_never_clamped(host, types):
    source, own = types.split()
    values = edge_values(source)
    fits = np.array([holds(own, value) for value in values.tolist()])
    stored = np.concatenate([values[fits], values[~fits]]).astype(source)
    view = store_view(host, host.store(stored, "h5"), "x", stored.shape, own)
    got = host.array("convert", f"{view}[:{fits.sum()}]")
    np.testing.assert_array_equal(got, values[fits].astype(own))
    for index in range(fits.sum(), len(values)):
        assert "which cannot hold" in host.error(65, "print", f"{view}[{index}]"), stored[index]


def test_a_value_is_followed_through_nested_mappings_and_fill_values(host):
    with host.hdf5("in.h5") as file:
        file.create_dataset("x", (4,), "i4", chunks=(2,), fillvalue=-1, compression="gzip")[:2] = [
            5,
            70000,
        ]
    os.rename(host.folder / store_view(host, "in.h5", "x", (4,), "i8"), host.folder / "wide.h5")
    view = store_view(host, "wide.h5", "x", (4,), "u2")
    assert host.text("print", f"{view}[0]") == "5\n"
    for name in (f"{view}[1]", f"{view}[2:]", "v*.h5"):
        assert "uint16, which cannot hold" in host.error(65, "stats", name)


def test_a_narrow_type_in_between_clamps_nothing(host):
    narrow = store_view(host, host.store([-1, 70000], "h5"), "x", (2,), "u2")
    os.rename(host.folder / narrow, host.folder / "narrow.h5")
    assert host.text("print", store_view(host, "narrow.h5", "x", (2,), "i4")) == "-1\n70000\n"


def test_a_large_narrowed_dataset_in_slices_and_either_byte_order(host):
    values = np.arange(2 * 700 * 1001).reshape(2, 700, 1001) % 65521
    for dtype in ("<u2", ">u2"):
        view = store_view(host, host.store(values, "h5-gzip"), "x", values.shape, dtype)
        assert_same_bits(host.array("convert", view, "--chunk", "8M"), values.astype("u2"))
    assert_same_bits(
        host.array("convert", f"{view}[:, 1::2, 1:]", "--chunk", "8M"),
        values[:, 1::2, 1:].astype("u2"),
    )


def test_complex_sources_of_another_type(host):
    view = store_view(host, host.store([1 + 2j, 1e39j], "h5"), "x", (2,), "c8")
    assert host.array("convert", f"{view}[0]") == 1 + 2j
    assert "cannot hold" in host.error(65, "print", view)
    renamed = host.store(np.array([(1, 2)], [("real", "f4"), ("imag", "f4")]), "h5")
    assert renamed in host.error(65, "print", store_view(host, renamed, "x", (1,), "c8"))


@pytest.mark.parametrize(
    "change", ["dataset", "stream", "format", "h5py", "swap", "inputs", "count"]
)
def test_a_merge_whose_part_was_replaced(host, change):
    job = ["multiply", host.store(np.arange(6.0)), 3]
    host.run("merge", *host.shards(2, *job), "--virtual", "-o", "all.h5")
    host.run("convert", 1, "-o", "part0.h5:/other")
    assert_same_bits(host.array("convert", "all.h5"), np.arange(6.0) * 3)
    output = ["-o", "part0.h5", "--force"]
    if change == "h5py":
        with host.hdf5("part0.h5", "r+") as file:
            del file["data"]
            file["data"] = np.ones(3)
    elif change == "swap":
        os.replace(host.folder / "part1.h5", host.folder / "part0.h5")
        host.run(*job, "--shard", "1/2", "-o", "part1.h5")
    elif change in ("inputs", "count"):
        os.remove(host.folder / "part0.h5")
        if change == "inputs":
            np.save(host.folder / job[1], np.ones(6))
        host.run(*job, "--shard", "0/2" if change == "inputs" else "0/3", *output, "--update")
    elif change == "stream":
        host.run("convert", "-:dtype=f8,shape=3", *output, stdin=bytes(24))
    else:
        host.run(
            "generate",
            "ones",
            "--shape",
            3,
            *output,
            "--format",
            "npy" if change == "format" else "hdf5",
        )
    is_unlinked = change in ("dataset", "stream", "inputs", "count")
    assert "part0.h5" in host.error(66 if is_unlinked else 65, "print", "all.h5")
    if is_unlinked:
        assert np.isnan(host.load("all.h5")[:3]).all()


X = np.arange(3000, dtype="i4") % 1009
FILTERS = {
    "gzip": {"compression": "gzip"},
    "gzip, shuffle, fletcher32": {"compression": "gzip", "shuffle": True, "fletcher32": True},
    "lzf": {"compression": "lzf"},
    "zstd": hdf5plugin.Zstd(),
    "lz4": hdf5plugin.LZ4(),
    "blosc": hdf5plugin.Blosc(),
    "bitshuffle": hdf5plugin.Bitshuffle(),
    "szip": {"compression": "szip"},
    "scaleoffset": {"scaleoffset": 0},
    "scaleoffset, gzip": {"scaleoffset": 0, "compression": "gzip"},
}


def store_with_odd_chunk(gpuproc, name, count, dtype="i4", **filters):
    """The chunk at 2000 holds `count` elements in place of 1000."""
    with gpuproc.hdf5(name) as file:
        values = np.resize(X[2000:] // 9, count)
        odd = file.create_dataset("odd", (count,), dtype, values, chunks=(count,), **filters)
        x = file.create_dataset("x", X.shape, dtype, X, chunks=(1000,), maxshape=(None,), **filters)
        file.flush()
        mask, stored = odd.id.read_direct_chunk((0,))
        x.id.write_direct_chunk((2000,), stored, mask)
    return name


@pytest.mark.parametrize("filters", FILTERS)
def test_a_chunk_of_a_source_that_decodes_to_another_size(host, filters):
    """The library reads the folded view."""
    folded = h5py.VirtualLayout((3, 10, 100), X.dtype)
    folded[:] = h5py.VirtualSource("in.h5", "x", X.shape)
    with host.hdf5("folded.h5") as file:
        file.create_virtual_dataset("x", folded)
    view = store_view(host, "in.h5", "x", X.shape, X.dtype)
    # A chunk of scaleoffset does not say how long it is, and a surplus does no harm.
    for count in (800, 200_000 if "scaleoffset" in filters else 1200):
        store_with_odd_chunk(host, "in.h5", count, **FILTERS[filters])
        for name in (view, "folded.h5", "in.h5:x"):
            assert "[2000] is damaged" in host.error(65, "stats", name)
    assert_same_bits(host.array("convert", f"{view}[:2000]"), X[:2000])


def test_a_short_chunk_of_nbit(host):
    dtype = h5py.h5t.STD_I32LE.copy()
    dtype.set_precision(24)
    for count in (1000, 800):
        creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        creation.set_chunk((1000,))
        creation.set_filter(h5py.h5z.FILTER_NBIT)
        with host.hdf5("in.h5") as file:
            x = h5py.Dataset(h5py.h5d.create(file.id, b"x", dtype, simple(X.shape), creation))
            x[:] = X
            file.flush()
            x.id.write_direct_chunk((2000,), x.id.read_direct_chunk((0,))[1][: count * 3])
        host.run("stats", "in.h5", status=0 if count == 1000 else 65)


def simple(shape, *slab):
    space = h5py.h5s.create_simple(shape, (h5py.h5s.UNLIMITED,) * len(shape))
    if slab:
        space.select_hyperslab(*slab)
    return space


@pytest.mark.parametrize("mapping", ["numbered", "growing", "folded", "nested"])
def test_a_short_chunk_is_found_through_any_mapping(host, mapping):
    store_with_odd_chunk(host, "in0.h5", 1000, compression="gzip")
    store_with_odd_chunk(host, "in1.h5", 800, compression="gzip")
    endless, line = (h5py.h5s.UNLIMITED,), simple(X.shape)
    to, name, source, sound = {
        "numbered": (simple((0,), (0,), endless, X.shape, X.shape), "in%b.h5", line, 5000),
        "growing": (
            simple((0,), (0,), endless, (14,), (7,)),
            "in1.h5",
            simple((0,), (600,), (1,), (1,), endless),
            2800,
        ),
        "folded": (simple((30, 100)), "in1.h5", line, 20),
        "nested": (line, store_view(host, "in1.h5", "x", X.shape, X.dtype), line, 2000),
    }[mapping]
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_virtual(to, name.encode(), b"x", source)
    with host.hdf5("all.h5") as file:
        h5py.h5d.create(file.id, b"x", h5py.h5t.STD_I32LE, to, creation)
    host.run("stats", f"all.h5[:{sound}]")
    message = host.error(65, "stats", f"all.h5[:{sound + 1}]")
    assert "in1.h5: cannot read: the chunk at [2000]" in message


def store_many(gpuproc, shape, places, regular):
    values = np.arange(np.prod(shape)).reshape(shape)
    layout = h5py.VirtualLayout(shape, "i8")
    if not regular:
        folded = gpuproc.store(values[:2, :2].ravel(), "h5")
        layout[:2, :2] = h5py.VirtualSource(folded, "x", (4,))
    for place in places:
        layout[place] = h5py.VirtualSource(
            gpuproc.store(values[place], "h5"), "x", values[place].shape
        )
    with gpuproc.hdf5("all.h5") as file:
        file.create_virtual_dataset("x", layout)
    return values


@pytest.mark.large
def test_sources_side_by_side_are_counted(host):
    values = store_many(host, (3, 200), [np.s_[:, i] for i in range(200)], regular=False)
    job = ["convert", "all.h5", "-o", "out.npy", "--memory"]
    needed = int(re.search(r"files.*needs --memory (\d+)M", host.error(69, *job, "8M"))[1])
    assert host.report(*job, f"{needed}M")["peak_memory"] < (needed + 64) * 2**20
    assert_same_bits(host.load("out.npy"), values)


@pytest.mark.large
@pytest.mark.parametrize("regular", [True, False])
def test_many_short_sources_before_a_long_one(host, regular):
    values = store_many(host, (9000, 2), [*range(200), np.s_[200:]], regular)
    report = host.report("convert", "all.h5", "-o", "out.npy", "--memory", "1M")
    assert report["peak_memory"] < 65 * 2**20
    assert_same_bits(host.load("out.npy"), values)
