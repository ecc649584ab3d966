"""Where a virtual dataset's source ends early, gpuproc gives its fill value, and warns."""

import fcntl
import re

import h5py
import numpy as np
import pytest
from harness import assert_same_bits

ENDLESS = h5py.h5s.UNLIMITED
FILL = -1


def frames(rows, expected=0):
    """HDF5 2.0 may crash on reading beyond a source, so h5py cannot say what to expect."""
    values = np.arange(rows * 3).reshape(rows, 3)
    return np.pad(values, [(0, max(expected - rows, 0)), (0, 0)], constant_values=FILL)


def store_run(gpuproc, name, rows):
    """A source that could still grow."""
    with gpuproc.hdf5(name) as file:
        file.create_dataset("x", data=frames(rows), chunks=(2, 3), maxshape=(None, 3))


def source(name, rows):
    return h5py.VirtualSource(name, "x", (rows, 3), maxshape=(None, 3))


def store_layout(gpuproc, name, shape, mappings):
    layout = h5py.VirtualLayout(shape, "i8", maxshape=(None, *shape[1:]))
    for place, taken in mappings:
        layout[place] = taken
    with gpuproc.hdf5(name) as file:
        file.create_virtual_dataset("x", layout, fillvalue=FILL)


def store_mappings(gpuproc, shape, mappings):
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_fill_value(np.array(FILL))
    for to, name, taken in mappings:
        creation.set_virtual(to, name.encode(), b"x", taken)
    space = h5py.h5s.create_simple(shape, (ENDLESS, *shape[1:]))
    with gpuproc.hdf5("all.h5") as file:
        h5py.h5d.create(file.id, b"x", h5py.h5t.STD_I64LE, space, creation)


def rows_of(start, stride, count, block=1):
    space = h5py.h5s.create_simple((0, 3), (ENDLESS, 3))
    space.select_hyperslab((start, 0), (count, 1), (stride, 1), (block, 3))
    return space


def store_writers(gpuproc, form, lengths=(6, 4), name="all.h5"):
    """Two writers that take turns, and were to write as many frames as the first. Returns all."""
    rows = lengths[0]
    for i, length in enumerate(lengths):
        store_run(gpuproc, f"w{i}.h5", length)
    runs = [source(f"w{i}.h5", rows) for i in range(2)]
    mappings = {
        "strided": [(np.s_[i::2], runs[i][:rows]) for i in range(2)],
        "by frame": [(i, runs[i % 2][i // 2]) for i in range(2 * rows)],
        "endless": [(np.s_[i:ENDLESS:2], runs[i][:ENDLESS]) for i in range(2)],
    }[form]
    store_layout(gpuproc, name, (2 * rows, 3), mappings)
    values = np.stack([frames(length, rows) for length in lengths], axis=1).reshape(-1, 3)
    return values[:-1] if form == "endless" else values


def check_advice(gpuproc, name, cause, want):
    """The slice that the warning gives ends at the first fill value."""
    line = gpuproc.warning("stats", name)
    assert cause in line and "fill values" in line
    assert_same_bits(gpuproc.array("convert", name, "-q"), want)
    end = int(re.search(r"slice \[:(\d+)\]", line)[1])
    assert FILL not in want[:end] and FILL in want[end]
    assert_same_bits(gpuproc.array("convert", f"{name}[:{end}]", "--strict"), want[:end])
    assert cause in gpuproc.warning("stats", f"{name}[:{end + 1}]")
    assert cause in gpuproc.warning("info", name)


def test_an_aborted_acquisition_is_a_warning_like_any_other(host):
    store_writers(host, "strided")
    line = host.warning("eval", "mean(x)", "x=all.h5")
    assert line == (
        "all.h5: is a virtual dataset, and its source w1.h5:x has 4 of the 6 rows that are "
        "expected, so the rest reads as fill values; end its name with the slice [:9] to take "
        "only what exists"
    )
    assert host.report("eval", "mean(x)", "x=all.h5", "-q")["warnings"] == [line]
    assert line in host.error(65, "convert", "all.h5", "-o", "out.npy", "--strict")
    assert "out.npy" not in host.files()
    for nothing_lacking in ("[::2]", "[10]", "[9:9]", "[8::-1, 1]"):
        host.text("info", f"all.h5{nothing_lacking}")


@pytest.mark.parametrize(("form", "rows"), [("strided", 6), ("by frame", 6), ("endless", 7)])
def test_one_writer_stopped_early(host, form, rows):
    want = store_writers(host, form, (rows, 4))
    expected = rows - (form == "endless")
    check_advice(host, "all.h5", f"w1.h5:x has 4 of the {expected} rows", want)
    host.text("stats", "all.h5[::2]")


@pytest.mark.parametrize("by_frame", [False, True])
def test_a_source_that_sets_a_fill_value_ends_in_that(host, by_frame):
    """As in HDF5 1.10. The gaps between the sources keep the virtual dataset's."""
    want = np.full((8, 3, 3), FILL)
    mappings = []
    for i, (rows, dtype) in enumerate([(5, ">i2"), (0, "i8")]):
        with host.hdf5(f"w{i}.h5") as file:
            storage = {"chunks": (2, 3), "maxshape": (None, 3), "fillvalue": 77 + i}
            file.create_dataset("x", data=frames(rows).astype(dtype), **storage)
        want[:, 2 * i] = np.where(frames(rows, 8) == FILL, 77 + i, frames(rows, 8))
        places = range(8) if by_frame else [np.s_[:8]]
        mappings += [((place, 2 * i), source(f"w{i}.h5", 8)[place]) for place in places]
    store_layout(host, "all.h5", want.shape, mappings)
    assert_same_bits(host.array("convert", "all.h5", "-q"), want)
    assert_same_bits(host.array("convert", "all.h5[1::3, :, ::2]", "-q"), want[1::3, :, ::2])


def test_writers_may_end_within_a_turn(host):
    store_writers(host, "endless", (5, 4))
    assert FILL not in host.array("convert", "all.h5")
    host.text("info", "all.h5")


def test_a_numbered_series_that_ends_before_another(host):
    for name in ("a0", "a1", "a2", "a3", "b0"):
        store_run(host, f"{name}.h5", 2)
    whole = h5py.h5s.create_simple((2, 3))
    series = [(rows_of(2 * i, 4, ENDLESS, 2), f"{n}%b.h5", whole) for i, n in enumerate("ab")]
    store_mappings(host, (0, 3), series)
    check_advice(host, "all.h5", "b%b.h5:x has 1 of the 3 blocks", host.load("all.h5:x"))


def test_frames_that_are_folded_into_a_scan(host):
    store_run(host, "run.h5", 14)
    store_layout(host, "all.h5", (5, 4, 3), [(..., source("run.h5", 20)[:20])])
    assert "ends before its mapping" in host.error(65, "stats", "all.h5")
    assert re.search(r"14 of the 20 rows.*\[:3\]", host.warning("info", "all.h5"))
    assert_same_bits(host.array("convert", "all.h5[:3]"), frames(12).reshape(3, 4, 3))


def test_an_irregular_mapping_is_suspect_as_a_whole(host):
    store_run(host, "run.h5", 2)
    to = rows_of(2, 1, 2)
    to.select_hyperslab((5, 0), (1, 3), op=h5py.h5s.SELECT_OR)
    first = rows_of(0, 1, 2)
    store_mappings(host, (6, 3), [(first, "run.h5", first), (to, "run.h5", rows_of(0, 1, 3))])
    assert re.search(r"has 2 of the 3 rows.*\[:2\]", host.warning("info", "all.h5"))
    assert "ends before its mapping" in host.error(65, "stats", "all.h5")
    assert_same_bits(host.array("convert", "all.h5[:4]"), np.tile(frames(2), (2, 1)))


@pytest.mark.parametrize("form", ["strided", "endless"])
def test_through_another_virtual_dataset(host, form):
    inner = store_writers(host, form, (7, 3), "inner.h5")
    store_layout(host, "all.h5", (11, 3), [(..., source("inner.h5", 13)[2:13])])
    check_advice(host, "all.h5", "w1.h5:x has 3 of the", inner[2:13])
    store_layout(host, "even.h5", (7, 3), [(..., source("inner.h5", 13)[::2])])
    assert FILL not in host.array("convert", "even.h5")


def test_a_virtual_source_that_has_grown_since_it_was_saved(host):
    store_run(host, "run.h5", 6)
    store_layout(host, "inner.h5", (2, 3), [(np.s_[:ENDLESS], source("run.h5", 2)[:ENDLESS])])
    store_layout(host, "all.h5", (6, 3), [(..., source("inner.h5", 6)[:6])])
    check_advice(host, "all.h5", "inner.h5:x was saved with 2 of the 6", host.load("all.h5:x"))


def test_in_a_pattern(host):
    short = store_writers(host, "strided", name="scan1.h5")
    for name in ("scan0.h5", "scan2.h5"):
        store_layout(host, name, (12, 3), [(np.s_[i::2], source("w0.h5", 6)) for i in range(2)])
    want = np.concatenate([host.load("scan0.h5:x"), short, host.load("scan2.h5:x")])
    check_advice(host, "scan?.h5:x", "w1.h5:x has 4 of the 6 rows", want)
    host.text("stats", "scan?.h5:x[24:]")
    assert "[:1]" in host.warning("stats", "scan?.h5:x,join=new")
    host.text("stats", "scan?.h5:x,join=new[:, :9]")


def test_many_short_sources_are_one_warning(host):
    for i, rows in enumerate([3, 1, 2]):
        store_run(host, f"m{i}.h5", rows)
    modules = [(np.s_[:, 4 * i : 4 * i + 3], source(f"m{i}.h5", 3)[:3]) for i in range(3)]
    store_layout(host, "all.h5", (3, 11), modules)
    line = host.warning("stats", "all.h5")
    assert re.search(r"m1.h5:x has 1 of the 3 rows .* others are short too.*\[:1\]", line)
    assert "m2.h5:x has 2 of" in host.warning("stats", "all.h5[:, 7:]")
    host.text("stats", "all.h5[:, :4]")


def test_info_warns_of_what_a_job_refuses(host):
    store_run(host, "run.h5", 4)
    store_layout(host, "all.h5", (6, 3), [(..., source("run.h5", 6))])
    assert "ends before its mapping" in host.error(65, "stats", "all.h5")
    assert re.search(r"4 of the 6 rows.*\[:4\]", host.warning("info", "all.h5"))


@pytest.mark.parametrize("fault", ["missing", "locked", "damaged", "loop"])
def test_info_lists_a_dataset_whose_source_will_not_open(host, fault):
    store_run(host, "run.h5", 4)
    name = "all.h5" if fault == "loop" else "run.h5"
    store_layout(host, "all.h5", (4, 3), [(..., source(name, 4))])
    with (host.folder / "run.h5").open("r+b") as file:
        if fault == "missing":
            (host.folder / "run.h5").unlink()
        if fault == "locked":
            fcntl.flock(file, fcntl.LOCK_EX)
        if fault == "damaged":
            file.truncate(900)
        assert "4x3" in host.text("info", "all.h5")


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.sweep(2)
def test_no_slice_takes_fill_values_in_silence(host, seed):
    rng = np.random.default_rng(seed)
    writers, block, turns = (int(n) for n in rng.integers(1, 5, 3))
    want = np.full((turns, writers, block, 3), FILL)
    mappings = []
    for i in range(writers):
        start, stride = int(rng.integers(3)), block + int(rng.integers(3))
        rows = int(rng.integers(1, start + stride * turns + 1))
        store_run(host, f"w{i}.h5", rows)
        taken = start + stride * np.arange(turns)[:, None] + np.arange(block)
        want[:, i] = frames(rows, taken.max() + 1)[taken]
        count = ENDLESS if seed % 2 else turns
        to = rows_of(i * block, writers * block, count, block)
        mappings.append((to, f"w{i}.h5", rows_of(start, stride, count, block)))
    store_mappings(host, (writers * block * turns, 3), mappings)
    want = want.reshape(-1, 3)
    got = host.array("convert", "all.h5", "-q")
    # HDF5 ends unlimited mappings at about the last value.
    assert seed % 2 or len(got) == len(want)
    assert (want[len(got) :] == FILL).all()
    want = want[: len(got)]
    assert_same_bits(got, want)
    for _ in range(6):
        start, stop = sorted(rng.integers(len(want) + 1, size=2))
        step = rng.integers(1, 4)
        _, err = host.run("print", f"all.h5[{start}:{stop}:{step}]")
        if FILL in want[start:stop:step]:
            assert "fill values" in err
        elif FILL not in want[:stop] or (block == 1 and step == 1):
            assert err == ""


def test_a_mapping_for_each_frame_still_needs_little_memory(host):
    want = store_writers(host, "by frame", (300, 200))
    assert "[:401]" in host.warning("stats", "all.h5")
    assert_same_bits(host.array("convert", "all.h5", "--memory", "8M", "-q"), want)
