"""Patterns of datasets, which are joined as the files of a pattern are."""

import json

import h5py
import numpy as np
import pytest
from harness import assert_same_bits

FRAMES = np.arange(11 * 2 * 3 * 4, dtype="u2").reshape(22, 3, 4)
EIGER = "master.h5:/entry/data/data_*"


def store_eiger(gpuproc, blocks=11):
    with gpuproc.hdf5("master.h5") as master:
        for i, block in enumerate(np.split(FRAMES, 11)[:blocks], 1):
            with gpuproc.hdf5(f"block{i}.h5") as file:
                file.create_dataset("data", data=block, compression="lzf" if i % 2 else None)
            master[f"entry/data/data_{i}"] = h5py.ExternalLink(f"block{i}.h5", "/data")
        master["entry/data/omega"] = [0.5]


def test_the_blocks_of_a_master_file(host):
    store_eiger(host)
    assert_same_bits(host.array("convert", EIGER), FRAMES)
    assert_same_bits(host.array("convert", f"{EIGER}[19:2:-3, 1]"), FRAMES[19:2:-3, 1])
    assert_same_bits(host.array("convert", f"{EIGER},join=new"), FRAMES.reshape(11, 2, 3, 4))
    want = np.concatenate(np.split(FRAMES, 11)[:9], 2)
    assert_same_bits(host.array("convert", "master.h5:entry/data/data_?,join=-1"), want)
    assert "22x3x4" in host.text("info", EIGER)
    parts = host.shards(3, "convert", EIGER)
    assert_same_bits(host.array("merge", *parts), FRAMES)


def test_frames_that_a_pattern_reaches_twice(host):
    store_eiger(host, 2)
    with host.hdf5("master.h5", "a") as master:
        source = h5py.VirtualSource(".", "/entry/data/data_2", (2, 3, 4))
        for frame, name in enumerate(["entry/data/data", "entry/data/second"]):
            layout = h5py.VirtualLayout((1, 3, 4), "u2")
            layout[0] = source[frame]
            master[f"half{frame}"] = master.create_virtual_dataset(name, layout)
    message = host.warning("stats", "master.h5:/entry/data/data*")
    assert "as master.h5:/entry/data/data and as master.h5:/entry/data/data_2;" in message
    assert_same_bits(host.array("convert", "master.h5:/half?"), FRAMES[2:4])

    with host.hdf5("block3.h5") as file:
        file["data"] = h5py.ExternalLink("master.h5", "/entry/data/data_1")
    assert "as block1.h5 and as block3.h5;" in host.error(65, "stats", "block*.h5", "--strict")
    assert_same_bits(host.array("convert", "block*.h5:join=0"), FRAMES[[0, 1, 2, 3, 0, 1]])

    names = [host.store(FRAMES) for _ in range(3)]
    (host.folder / "latest.npy").symlink_to(names[1])
    assert f"as {names[1]} and as latest.npy;" in host.warning("stats", "*.npy")


def test_a_link_that_leads_nowhere_is_named(host):
    store_eiger(host, 3)
    (host.folder / "block3.h5").unlink()
    for command in ("stats", "info"):
        message = host.error(66, command, EIGER)
        assert "master.h5:/entry/data/data_3" in message and "block3.h5" in message
    with host.hdf5("master.h5", "a") as master:
        layout = h5py.VirtualLayout((2, 3, 4), "u2")
        layout[:] = h5py.VirtualSource(".", "/entry/data/data_3", (2, 3, 4))
        master.create_virtual_dataset("all", layout)
    assert "master.h5:/entry/data/data_3: is a link" in host.error(66, "stats", "master.h5:/all")
    with host.hdf5("scans.h5") as file:
        file["scan1/x"] = [1]
        file["scan2"] = h5py.SoftLink("/gone")
    assert "scans.h5:/scan2" in host.error(66, "print", "scans.h5:/scan*/x")


def test_update_sees_a_changed_block_and_a_new_one(host):
    store_eiger(host, 2)
    job = ["eval", "sum(x)", f"x={EIGER}", "-o", "sum.h5", "--update"]
    host.run(*job)
    written = (host.folder / "sum.h5").stat().st_mtime_ns
    host.run(*job)
    assert (host.folder / "sum.h5").stat().st_mtime_ns == written
    with host.hdf5("block2.h5", "r+") as file:
        file["data"][:] = 0
    host.run(*job)
    assert host.load("sum.h5") == FRAMES[:2].sum()
    with host.hdf5("master.h5", "r+") as file:
        file["entry/data/data_3"] = FRAMES[:2]
    host.run(*job)
    assert host.load("sum.h5") == 2 * FRAMES[:2].sum()


def test_wildcards_match_within_one_name(host):
    with host.hdf5("in.h5") as file:
        file["a/x"], file["s1/x"], file["s10/x"], file["s3/deep/x"] = [2], [1], [10], [3]
        file["s2"] = h5py.SoftLink("/a")
        file["s4"] = [4]
        file["t[1]a"], file["t1a"] = [5], [6]
    assert host.text("print", "in.h5:/s*/x").split() == ["1", "2", "10"]
    assert host.text("print", "in.h5:/s*").split() == ["1", "2", "3", "4", "10"]
    assert host.text("print", r"in.h5:/t\[1]*").split() == ["5"]
    for name in ("in.h5:/z*", "in.h5:/z/y/*", "in.h5:/s4/*"):
        assert "no such dataset" in host.error(66, "print", name)


@pytest.mark.parametrize("name", ["x*", "why?/x"])
def test_a_real_name_is_no_pattern(host, name):
    with host.hdf5("in.h5") as file:
        file[name], file["x1"], file["whys/x"] = 7, 1, 2
    assert host.array("convert", f"in.h5:/{name}").tolist() == 7
    assert host.array("convert", f"i*.h5:/{name},join=new").tolist() == [7]


def test_with_a_pattern_of_files(host):
    for run, blocks in ((10, [4]), (2, [1, 2, 3])):
        with host.hdf5(f"run{run}.h5") as file:
            for block in blocks:
                file[f"x{block}"] = [block]
                file[f"x{block}"].attrs["scale_factor"] = float(block)
    assert host.text("print", "run*.h5:/x*").split() == ["1", "4", "9", "16"]
    assert "x1" in host.error(64, "convert", "run*.h5:/x*", "-o", "run2.h5:/all")
    with host.hdf5("run3.h5") as file:
        file["y"] = [0]
    assert "run3.h5" in host.error(66, "print", "run*.h5:/x*")


def test_a_dataset_that_does_not_fit_is_named(host):
    with host.hdf5("in.h5") as file:
        file["x1"], file["x2"] = [[1, 2]], [[1.5, 2]]
    message = host.error(65, "print", "in.h5:/x*")
    assert "in.h5:/x2" in message and "in.h5:/x1" in message


def test_the_arrays_of_a_zarr_store(host):
    def store_node(path, **description):
        (host.folder / path).mkdir()
        (host.folder / path / "zarr.json").write_text(json.dumps({"zarr_format": 3, **description}))

    store_node("x.zarr", node_type="group")
    for number in (10, 2):
        store_node(f"x.zarr/run{number}", node_type="group")
        for name in ("a", "b"):
            store_node(
                f"x.zarr/run{number}/{name}",
                node_type="array",
                shape=[1],
                data_type="uint8",
                chunk_grid={"name": "regular", "configuration": {"chunk_shape": [1]}},
                chunk_key_encoding={"name": "default"},
                codecs=[{"name": "bytes"}],
                fill_value=number + (name == "b"),
            )
    assert host.text("print", "x.zarr:/run*/a").split() == ["2", "10"]
    assert host.text("print", "x.zarr:/*/?").split() == ["2", "3", "10", "11"]


def test_a_numbered_series_is_offered_as_a_pattern(host):
    store_eiger(host)
    assert f"join them as '{EIGER}'" in host.error(64, "stats", "master.h5")
    np.savez(host.folder / "winds.npz", u10=[1, 2], u100=[3, 4], t=[5])
    assert "join them" not in host.error(64, "stats", "winds.npz")
    with host.hdf5("master.h5", "a") as master:
        del master["entry/data/omega"]
    assert f"join them as '{EIGER}'" in host.error(64, "stats", "master.h5")


@pytest.mark.parametrize("file", ["x.h5", "x.zarr"])
def test_a_result_never_becomes_its_own_input(host, file):
    for number in (1, 2):
        host.text("convert", host.store([number]), "-o", f"{file}:/data_{number}")
    job = ["eval", "sum(x, keepdims=True)", f"x={file}:data_*", "-f", "-o"]
    for name in ("data_sum", "data_sum/all"):
        assert "also matches the output" in host.error(64, *job, f"{file}:/{name}")
    assert "also matches" in host.error(64, "convert", f"?{file[1:]}:data_*", "-o", f"{file}:/all")
    host.text(*job, f"{file}:/sum")
    assert host.text("print", f"{file}:/sum") == "3\n"
