"""Chunks of bitshuffle with LZ4 that a device decodes, against what h5py was given."""

import re

import frames
import h5py
import hdf5plugin
import numpy as np
import pytest
from frames import counts, decoded
from harness import assert_same_bits
from scipy import ndimage
from test_devices import needs_pocl, only_pocl

# Two blocks, a shorter one, and three elements that are stored as they are.
X = counts((12, 67, 129))
DEEP = counts((300, 21, 45))


@pytest.mark.sweep(1)
@pytest.mark.parametrize("dtype", ["u2", "u1", "i4", ">u2", "f4", "f8"])
@pytest.mark.parametrize(("rows", "block"), [(1, 0), (3, 0), (1, 64)])
@pytest.mark.needs("long loops")
def test_types_and_blocks(device, dtype, rows, block):
    x = counts(X.shape, dtype)
    got, where, _ = decoded(device, "convert", frames.store(device, x, rows=rows, block=block))
    assert_same_bits(got, x.astype(x.dtype.newbyteorder("=")))
    assert where == (len(x) // rows, 0)


@pytest.mark.needs("long loops")
def test_only_the_stored_bytes_are_uploaded(device):
    _, _, said = decoded(device, "convert", frames.store(device, X))
    with device.hdf5("x.h5", "r") as file:
        stored = file["x"].id.get_storage_size()
    uploaded = float(re.search(r"uploaded (\S+) KiB", said)[1]) * 1024
    assert stored < uploaded < 1.05 * stored < X.nbytes / 3


def write_layouts(gpuproc):
    for number, part in enumerate(np.split(X, [5, 8])):
        frames.store(gpuproc, part, f"part_{number}.h5")
    with gpuproc.hdf5("master.h5") as file:
        for number in range(3):
            file[f"entry/data/data_{number + 1:06}"] = h5py.ExternalLink(f"part_{number}.h5", "x")
    with gpuproc.hdf5("many.h5") as file:
        for number in range(len(X)):
            frames.add(file, f"frame_{number}", X[number], rows=X.shape[1])
        for number in range(5):
            frames.add(file, f"turn_{number}", X[number::5])
        for number, part in enumerate(np.split(X, [30], axis=1)):
            frames.add(file, f"module_{number}", part)
    with gpuproc.hdf5("virtual.h5") as file, gpuproc.hdf5("many.h5", "r") as many:

        def source(name):
            return h5py.VirtualSource("many.h5", name, many[name].shape, X.dtype)

        turns, stack, later = (h5py.VirtualLayout(X.shape, X.dtype) for _ in range(3))
        for number in range(5):
            turns[number::5] = source(f"turn_{number}")
        later[:3] = source("turn_1")
        for number in range(len(X)):
            stack[number] = later[number] = source(f"frame_{number}")
        file.create_virtual_dataset("turns", turns)
        file.create_virtual_dataset("stack", stack)
        file.create_virtual_dataset("later", later)
        nested = h5py.VirtualLayout(X.shape, X.dtype)
        nested[:] = h5py.VirtualSource(file["turns"])
        file.create_virtual_dataset("nested", nested)
        modules = h5py.VirtualLayout(X.shape, X.dtype)
        modules[:, :30], modules[:, 30:] = source("module_0"), source("module_1")
        file.create_virtual_dataset("modules", modules)
        wider = h5py.VirtualLayout(X.shape, "u4")
        wider[:] = h5py.VirtualSource("whole.h5", "x", X.shape, X.dtype)
        file.create_virtual_dataset("wider", wider)
    frames.store(gpuproc, X, "whole.h5")


@pytest.mark.sweep(2)
@pytest.mark.parametrize(
    ("name", "want", "is_on_device"),
    [
        ("part_*.h5", X, True),
        ("master.h5:/entry/data/data_*", X, True),
        ("many.h5:/frame_*,join=new", X, True),
        ("virtual.h5:/turns", X, True),
        ("virtual.h5:/stack", X, True),
        ("virtual.h5:/later", X, True),
        ("virtual.h5:/nested", X, True),
        ("part_*.h5[2:11:3]", X[2:11:3], True),
        ("whole.h5[::-1]", X[::-1], True),
        ("whole.h5[7]", X[7], True),
        ("whole.h5[:, 1:]", X[:, 1:], False),
        ("whole.h5[:, ::-1]", X[:, ::-1], False),
        ("virtual.h5:/modules", X, False),
        ("virtual.h5:/wider", X.astype("u4"), False),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.needs("long loops")
def test_the_ways_to_name_frames(device, name, want, is_on_device):
    write_layouts(device)
    got, (on_device, on_host), _ = decoded(device, "convert", name)
    assert_same_bits(got, want)
    assert (on_device, on_host) == (want.size // X[0].size, 0) if is_on_device else on_device == 0


@pytest.mark.sweep(0)
@pytest.mark.needs("long loops")
def test_a_virtual_dataset_whose_source_ends_within_a_chunk(device):
    layout = h5py.VirtualLayout(X.shape, X.dtype)
    layout[:] = h5py.VirtualSource("run.h5", "x", X.shape)[: len(X)]
    storage = {"chunks": (2, *X.shape[1:]), "maxshape": X.shape, **hdf5plugin.Bitshuffle()}
    with device.hdf5("run.h5") as file:
        file.create_dataset("x", data=X, **storage).resize(7, axis=0)
    with device.hdf5("virtual.h5") as file:
        file.create_virtual_dataset("x", layout, fillvalue=9)
    got, (on_device, _), _ = decoded(device, "convert", "virtual.h5")
    assert_same_bits(got, np.concatenate([X[:7], np.full_like(X[7:], 9)]))
    assert on_device <= 3


def write_oddities(gpuproc, x):
    """Frame 2 is unwritten, 5 has skipped the filter, 7 does not shrink, and 9 has long blocks."""
    x = x.copy()
    x[2] = 7
    x[7] = np.random.default_rng(1).integers(0, 2**16, x[7].shape)
    with gpuproc.hdf5("x.h5") as file:
        other = frames.add(file, "other", x[9:10], block=8192)
        dataset = frames.add(file, "x", x[:2], fillvalue=7, maxshape=x.shape)
        dataset.resize(x.shape)
        dataset[3:] = x[3:]
        file.flush()
        dataset.id.write_direct_chunk((5, 0, 0), x[5].tobytes(), 1)
        dataset.id.write_direct_chunk((9, 0, 0), other.id.read_direct_chunk((0, 0, 0))[1])
    return x


@pytest.mark.needs("long loops")
def test_the_host_takes_the_odd_tile(device):
    x = write_oddities(device, X)
    got, where, _ = decoded(device, "convert", "x.h5:/x", "--chunk", "1K")
    assert_same_bits(got, x)
    assert where == (len(x) - 4, 3)


RING = np.hypot(*np.ogrid[:21, :45]).astype("i4") // 7
FLAT = np.random.default_rng(2).integers(1, 5, RING.shape).astype("f4")


def radial_sum(x):
    return np.array([np.bincount(RING.ravel(), frame.ravel()) for frame in x])


@pytest.mark.sweep(1)
@pytest.mark.parametrize(
    "options", [["--chunk", "2K"], ["--chunk", "8K", "--device-memory", "600K"]], ids=" ".join
)
@pytest.mark.parametrize(
    ("formula", "want", "has_slab"),
    [
        ("sum(x, axis=0)", lambda x: x.sum(0), True),
        ("max(x * flat - y, axis=0)", lambda x: (x * FLAT - DEEP[::-1]).max(0), True),
        ("argmax(x, axis=0) + sum(x, axis=(0, 2))[:, None]", None, True),
        ("sum(x * flat, axis=(1, 2), by=ring)", lambda x: radial_sum(x * FLAT), True),
        ("max(x, axis=(1, 2)) + max(x * flat)", None, False),
        ("maximum(x, y)", lambda x: np.maximum(x, DEEP[::-1]), False),
        ("median_filter(x, (1, 3, 3))", lambda x: ndimage.median_filter(x, (1, 3, 3)), False),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.needs("long loops")
def test_every_stage_gains(device, formula, want, has_slab, options):
    x = write_oddities(device, DEEP)
    arrays = {"y": DEEP[::-1], "flat": FLAT, "ring": RING}
    operands = [f"{name}={device.store(a)}" for name, a in arrays.items() if f" {name}" in formula]
    operands += [f"ring={device.store(RING)}"] * ("by=" in formula)
    got, (on_device, on_host), said = decoded(
        device, "eval", formula, "x=x.h5:/x", *operands, *options
    )
    want = want(x) if want else eval(formula, vars(np), {"x": x, **arrays})
    np.testing.assert_allclose(got, want, 1e-7)
    assert on_device > 4 * on_host > 0
    assert ("slab" in said) == has_slab


@pytest.mark.needs("long loops")
def test_frames_that_stop_shrinking_still_reach_the_slab(device):
    """By then a tile takes four, and its slot has room for one."""
    x = DEEP.copy()
    x[200:] = np.random.default_rng(3).integers(0, 2**12, x[200:].shape)
    job = ["eval", "sum(x, axis=0)", f"x={frames.store(device, x)}", "--chunk", "1K"]
    got, (on_device, on_host), _ = decoded(device, *job, "--threads", 2)
    assert_same_bits(got, x.sum(0))
    assert on_device + on_host == len(x) and 0 < on_host < 50


@pytest.mark.sweep(1)
@pytest.mark.parametrize("job", [["convert", "x.h5"], ["eval", "sum(x, axis=0)", "x=x.h5"]])
def test_a_damaged_block_is_named_as_on_the_host(device, job):
    frames.store(device, DEEP)
    with device.hdf5("x.h5", "r+") as file:
        stored = bytearray(file["x"].id.read_direct_chunk((270, 0, 0))[1])
        # The first sequence gets no literals, so its match has nothing to repeat.
        stored[16] = 0
        file["x"].id.write_direct_chunk((270, 0, 0), stored)
    job += ["-o", "out.npy", "--chunk", "8K"]
    message = device.error(65, *job)
    assert "[270, 0, 0] is damaged" in message
    assert message == device.error(65, *job, "--device", "host")
    assert device.files() == ["x.h5"]


@pytest.mark.sweep(0)
@pytest.mark.parametrize("seed", range(3))
def test_a_mutated_chunk_fares_as_on_the_host(device, seed):
    rng = np.random.default_rng(seed)
    frames.store(device, counts((1, 8, 64), seed=seed))
    with device.hdf5("x.h5", "r") as file:
        stored = file["x"].id.read_direct_chunk((0, 0, 0))[1]
    statuses = set()
    for _ in range(12):
        mutant = bytearray(stored)
        mutant[rng.integers(len(stored))] = rng.choice([0, rng.integers(256)])
        with device.hdf5("x.h5", "r+") as file:
            file["x"].id.write_direct_chunk((0, 0, 0), mutant)
        outcomes = []
        for engine in ("host", device.device):
            with device.start("convert", "x.h5", "-o", "-", "--device", engine) as process:
                out, said = process.communicate()
            outcomes.append((process.returncode, said or out))
        assert outcomes[0] == outcomes[1]
        statuses.add(process.returncode)
    assert statuses == {0, 65}


@pytest.mark.sweep(0)
def test_a_match_at_no_distance_is_damage(device):
    """LZ4's library takes it for zeros."""
    frames.store(device, np.zeros((3, 512), "u1"))
    block = b"\x1f\x07\x00\x00\xff\xdd" + b"\xf0\x01" + bytes(16)
    header = (512).to_bytes(8, "big") + (8192).to_bytes(4, "big") + len(block).to_bytes(4, "big")
    with device.hdf5("x.h5", "r+") as file:
        file["x"].id.write_direct_chunk((1, 0), header + block)
    assert "at [1, 0] is damaged" in device.error(65, "convert", "x.h5", "-o", "out.npy")
    with device.hdf5("x.h5", "r+") as file:
        file["x"].id.write_direct_chunk((1, 0), header + block.replace(b"\x07\x00", b"\x07\x01"))
    assert device.array("convert", "x.h5")[1].any()


@pytest.mark.sweep(0)
@pytest.mark.needs("long loops")
def test_the_host_decodes_if_the_kernel_is_wrong(device):
    job = ["eval", "sum(x, axis=0)", f"x={frames.store(device, DEEP)}", "--chunk", "2K"]
    env = {"GPUPROC_CACHE": device.folder / "cache"}
    got, where, said = decoded(device, *job, env=env, shim="idle-kernels")
    assert_same_bits(got, DEEP.sum(0))
    assert where == (0, len(DEEP)) and "wrong answers" in said


@needs_pocl
@pytest.mark.sweep(0)
def test_several_devices_decode(host):
    job = ["eval", "x // 2", f"x={frames.store(host, DEEP)}", "--chunk", "8K", "--device", "0,1"]
    got, where, _ = decoded(host, *job, env={**only_pocl(host), "POCL_DEVICES": "pthread pthread"})
    assert_same_bits(got, DEEP // 2)
    assert where == (len(DEEP), 0)


@needs_pocl
@pytest.mark.parametrize(
    ("filters", "formula", "pays"),
    [
        ({}, "max(x, axis=(1, 2))", True),
        ({}, "max(x[:100], axis=(1, 2))", False),
        ({}, "max(x[:, 1:], axis=(1, 2))", False),
        (hdf5plugin.Bitshuffle(cname="zstd"), "max(x, axis=(1, 2))", False),
    ],
)
@pytest.mark.sweep(0)
def test_auto_takes_a_gpu_for_many_frames(host, filters, formula, pays):
    """The job is long only on paper: its first chunk is damaged."""
    with host.hdf5("x.h5") as file:
        shape = (20000, 1024, 1024)
        dataset = frames.add(file, "x", np.zeros((1, *shape[1:]), "u1"), maxshape=shape, **filters)
        dataset.resize(shape)
        file.flush()
        dataset.id.write_direct_chunk((0, 0, 0), b"damaged")
    job = ["eval", formula, "x=x.h5", "-o", "out.npy", "--threads", 4, "--device", "auto", "-v"]
    _, said = host.run(*job, env=only_pocl(host), shim="last-is-gpu many-units", status=65)
    assert ("enough decoding" in said) == pays
