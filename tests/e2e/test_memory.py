"""--memory: that it holds, what is refused, and the limits of cgroups and of ulimit."""

import os
import re
import resource
import sys

import h5py
import numpy as np
import pytest
from harness import assert_same_bits

MIB = 2**20
OVERHEAD = 64 * MIB


def store_repeated(gpuproc, name, shape, chunks, **filters):
    """A float32 dataset whose chunks are all alike, which is quick to make."""
    first = np.resize(np.arange(1009, dtype="f4"), chunks)
    with gpuproc.hdf5(name) as file:
        dataset = file.create_dataset("x", shape, "f4", chunks=chunks, **filters)
        dataset[tuple(map(slice, chunks))] = first
        file.flush()
        mask, stored = dataset.id.read_direct_chunk((0,) * len(shape))
        for index in np.ndindex(*np.floor_divide(shape, chunks)):
            dataset.id.write_direct_chunk(tuple(np.multiply(index, chunks)), stored, mask)
    return name


def zeros(gpuproc, shape, order="C"):
    with open(gpuproc.folder / "zeros.raw", "wb") as file:
        file.truncate(4 * int(np.prod(shape)))
    return f"zeros.raw:dtype=f4,shape={'x'.join(map(str, shape))},order={order}"


def peak(gpuproc, *arguments, **options):
    return gpuproc.report(*arguments, **options)["peak_memory"]


def assert_holds(gpuproc, mebibytes, *arguments):
    assert peak(gpuproc, *arguments, "--memory", f"{mebibytes}M") < mebibytes * MIB + OVERHEAD


def needed(message):
    return int(re.search(r"needs --memory (\d+)M", message)[1])


@pytest.mark.large
@pytest.mark.parametrize(
    "command",
    [
        "convert X -o out.npy",
        "convert F -o out.npy",
        "convert X -o out.h5 --compress zstd:12",
        "convert X -o out.npy.gz --compress gzip:1",
        "stats X",
        "eval x-mean(x,axis=0) x=X -o /dev/null --format raw",
        "gemm X X --trans-a -o out.npy",
        "eval gaussian_filter(median_filter(x,3),9) x=X -o out.npy",
        "eval convolve1d(ravel(x),hanning(3000)) x=X -o out.npy",
    ],
)
@pytest.mark.sweep(3)
def test_many_threads_stay_within_the_memory(host, command):
    shape = (524288, 64) if "gemm" in command else (8192, 4096)
    command = command.replace("X", zeros(host, shape)).replace(
        " F ", f" {zeros(host, shape, 'F')} "
    )
    assert_holds(host, 24, *command.split(), "--threads", 64)


@pytest.mark.large
@pytest.mark.parametrize(
    ("filters", "output"), [({"compression": "lzf"}, "/dev/null"), ({"scaleoffset": 0}, "out.raw")]
)
def test_many_chunked_operands_share_the_memory(host, filters, output):
    names = [
        store_repeated(host, f"{i}.h5", (16384, 128), (16384, 4), **filters) for i in range(12)
    ]
    operands = [f"x{i}={name}" for i, name in enumerate(names)]
    formula = "+".join(f"x{i}" for i in range(len(names)))
    assert_holds(host, 16, "eval", formula, *operands, "-o", output, "--format", "raw")


@pytest.mark.large
def test_the_sources_of_a_virtual_dataset_share_the_memory(host):
    layout = h5py.VirtualLayout((128, 2**18), "f4")
    for i in range(16):
        name = store_repeated(host, f"{i}.h5", (8, 2**18), (1, 2**18), compression="gzip")
        layout[8 * i : 8 * i + 8] = h5py.VirtualSource(name, "x", (8, 2**18))
    with host.hdf5("virtual.h5") as file:
        file.create_virtual_dataset("x", layout)
    assert_holds(host, 8, "dot", "virtual.h5", "virtual.h5")


@pytest.mark.large
def test_memory_is_flat_at_ten_times_the_chunks(host):
    peaks = []
    for length in (40_000, 400_000):
        options = ["-o", "x.h5", "-f", "--memory", "64K"]
        written = peak(host, "convert", zeros(host, [length]), "--chunks", 4, *options)
        peaks.append([written, peak(host, "dot", "x.h5", "x.h5", "--memory", "64K")])
    assert np.subtract(peaks[1], peaks[0]).max() < 4 * MIB


@pytest.mark.large
@pytest.mark.parametrize(
    ("command", "culprit"),
    [
        ("convert x.h5 -o out.npy", "x.h5"),
        ("eval x-mean(x,axis=0) x=x.h5 -o out.npy", "x.h5"),
        ("gemm x.h5 x.h5[:2] --trans-b -o out.npy", "x.h5"),
        ("convert x.h5 -o out.h5 --compress zstd:1", "the output"),
        ("convert Z -o out.h5 --chunks 1024x2048 --compress zstd:16", "the output"),
    ],
)
def test_chunks_that_do_not_fit_are_refused_with_a_size_that_does(host, command, culprit):
    store_repeated(host, "x.h5", (6144, 2048), (3072, 2048), compression="lzf")
    arguments = [*command.replace("Z", zeros(host, (4096, 2048))).split(), "--threads", 16]
    message = host.error(69, *arguments, "--memory", "32M")
    assert message.startswith(f"gpuproc: {culprit}")
    assert host.files() == ["x.h5", "zeros.raw"]
    host.error(69, *arguments, "--memory", f"{needed(message) - 1}M")
    assert_holds(host, needed(message), *arguments)


def store_unwritten(gpuproc, chunk_bytes):
    with gpuproc.hdf5("x.h5") as file:
        file.create_dataset("x", (chunk_bytes,), "u1", chunks=(chunk_bytes,), fillvalue=7)
    return "x.h5"


def test_the_refusal_comes_before_the_first_pass(host):
    with host.hdf5("damaged.h5") as file:
        dataset = file.create_dataset("x", (9,), "u1", compression="gzip")
        dataset.id.write_direct_chunk((0,), b"?")
    arguments = ["eval", "x + max(d)", "d=damaged.h5", f"x={store_unwritten(host, 20 * MIB)}[:3]"]
    assert "damaged" in host.error(65, *arguments)
    assert "do not fit" in host.error(69, *arguments, "--memory", "1M")


@pytest.mark.large
def test_the_default_grows_to_what_the_chunks_need(host):
    name = f"{store_unwritten(host, 260 * MIB)}[:3]"
    assert needed(host.error(69, "convert", name, "--memory", "1G")) > 1024
    roomy = limit(host, "0::/", {"memory.max": 3072 * MIB})
    assert_same_bits(host.array("convert", name, **roomy), np.full(3, 7, "u1"))
    tight = limit(host, "0::/", {"memory.max": 2200 * MIB})
    assert "unasked" in host.error(69, "convert", name, **tight)


def limit(gpuproc, membership, controls):
    """The options of a run in such cgroups."""
    for name, value in {"self": membership, **controls}.items():
        path = gpuproc.folder / "cgroup" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{value}\n")
    return {"shim": "cgroups"}


V1 = "5:cpu,cpuacct:/a/b\n4:memory:/a/b\n1:name=systemd:/c"


@pytest.mark.parametrize(
    ("membership", "controls"),
    [
        ("0::/a/b", {"a/b/memory.max": 64 * MIB, "a/b/memory.high": "max"}),
        ("0::/a/b", {"a/b/memory.max": 999 * MIB, "a/b/memory.high": 64 * MIB}),
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": 64 * MIB, "c/memory.max": MIB}),
        ("0::/", {"memory.max": 64 * MIB}),
        (V1, {"memory/a/b/memory.limit_in_bytes": 64 * MIB}),
        (
            V1,
            {
                "memory/a/b/memory.limit_in_bytes": 2**63 - 4096,
                "memory/a/memory.limit_in_bytes": 64 * MIB,
            },
        ),
    ],
)
def test_a_cgroup_limits_the_memory(host, membership, controls):
    inside = limit(host, membership, controls)
    arguments = ["convert", zeros(host, [12 * MIB]), "--chunk", "1G", "-v", "-o", "/dev/null"]

    def plan(*more, **options):
        return re.search("plan.*", host.run(*arguments, "--format=raw", *more, **options)[1])[0]

    assert plan(**inside) == plan("--memory=32M") != plan("--memory=48M")
    assert plan("--memory=4G", **inside) == plan("--memory=48M")
    name = store_unwritten(host, 20 * MIB)
    assert "only 48.0 MiB" in host.error(69, "stats", name, "--memory=4G", **inside)


@pytest.mark.large
@pytest.mark.parametrize("kind", [resource.RLIMIT_AS, resource.RLIMIT_DATA])
def test_ulimit_limits_the_memory(host, kind):
    name = store_unwritten(host, 200 * MIB)
    limited = {"preexec_fn": lambda: resource.setrlimit(kind, (800 * MIB, 800 * MIB))}
    assert "only 600.0 MiB" in host.error(69, "stats", name, **limited)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two processors")
@pytest.mark.parametrize(
    ("membership", "controls", "threads"),
    [
        ("0::/a/b", {"a/b/cpu.max": "50000 100000"}, 1),
        ("0::/a/b", {"a/b/cpu.max": "150000 100000"}, 2),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "100000 100000"}, 1),
        (
            V1,
            {"cpu,cpuacct/a/b/cpu.cfs_quota_us": 1000, "cpu,cpuacct/a/b/cpu.cfs_period_us": 1000},
            1,
        ),
        (
            V1,
            {
                "cpu,cpuacct/a/b/cpu.cfs_quota_us": -1,
                "cpu,cpuacct/a/b/cpu.cfs_period_us": 1000,
                "cpu,cpuacct/a/cpu.cfs_quota_us": 1000,
                "cpu,cpuacct/a/cpu.cfs_period_us": 1000,
            },
            1,
        ),
    ],
)
def test_a_cgroup_limits_the_threads(host, membership, controls, threads):
    arguments = ["stats", zeros(host, [10_000]), "--chunk", 256, "-v"]
    _, said = host.run(*arguments, **limit(host, membership, controls))
    assert f"; {2 * threads + 4} slots" in said


@pytest.mark.large
def test_a_virtual_dataset_of_many_files(host):
    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))

    values = np.arange(1800).reshape(600, 3)
    layout = h5py.VirtualLayout(values.shape, "i8")
    for row in range(0, 600, 2):
        layout[row : row + 2] = h5py.VirtualSource(host.store(values[row:][:2], "h5"), "x", (2, 3))
    with host.hdf5("all.h5") as file:
        file.create_virtual_dataset("x", layout)
    for step in (1, 7):
        job = ["convert", f"all.h5[::{step}]", "--memory", "8M", "-o", "out.npy", "-f"]
        assert host.report(*job, preexec_fn=few_files)["peak_memory"] < 8 * MIB + OVERHEAD
        np.testing.assert_array_equal(host.load("out.npy"), values[::step])


@pytest.mark.large
def test_a_virtual_dataset_of_many_datasets_in_one_file(host):
    values = np.arange(3000).reshape(1000, 3)
    layout = h5py.VirtualLayout(values.shape, "i8")
    with host.hdf5("sources.h5") as file:
        for row, data in enumerate(values):
            source = file.create_dataset(f"x{row}", data=data, compression="gzip")
            layout[row] = h5py.VirtualSource(source)
    with host.hdf5("all.h5") as file:
        file.create_virtual_dataset("x", layout)
    assert_holds(host, 20, "convert", "all.h5", "-o", "out.npy")
    np.testing.assert_array_equal(host.load("out.npy"), values)


def store_described(gpuproc, kind, name="x.h5"):
    """A small dataset with something large about it."""
    with gpuproc.hdf5(name, libver="v108") as file:
        x = file.create_dataset("x", (3 * MIB if kind == "chunk" else 3,), "u1")
        storage = {"chunks": x.shape, "compression": "lzf", "shuffle": True}
        t = file.create_dataset("t", data=np.arange(float(len(x))), **storage)
        t.make_scale("t")
        x.dims[0].attach_scale(t)
        if kind in ("numbers", "scale"):
            (t if kind == "scale" else x).attrs["big"] = np.full(16 * MIB, -100, "i1")
        if kind in ("text", "history"):
            x.attrs[kind] = "\1" * 12 * MIB
    return f"{name}:x"


@pytest.mark.large
@pytest.mark.parametrize(
    ("kind", "command"),
    [
        ("numbers", "convert x.h5:x -o out.h5"),
        ("history", "convert x.h5:x -o out.nc"),
        ("text", "convert ?.h5:x,join=0 -o out.h5"),
        ("scale", "multiply x.h5:x 2 -o out.h5"),
        ("scale", "convert x.h5:x --shard 0/2 -o out{shard}.h5"),
        ("chunk", "multiply x.h5:x[:9] 2 -o out.nc"),
    ],
)
@pytest.mark.sweep(3)
def test_large_attributes_and_coordinates_are_counted(host, kind, command):
    name = store_described(host, kind)
    if "?" in command:
        store_described(host, kind, "y.h5")
    before = host.files()
    message = host.error(69, *command.split(), "--memory", "1M")
    assert message.startswith("gpuproc: x.h5: its attributes or chunks of coordinates")
    assert host.files() == before
    host.error(69, *command.split(), "--memory", f"{needed(message) - 1}M")
    assert_holds(host, needed(message), *command.split())
    assert_holds(host, 1, "convert", name, "-o", "out.npy")


@pytest.mark.large
@pytest.mark.parametrize("kind", ["numbers", "text"])
@pytest.mark.sweep(1)
def test_info_counts_large_attributes(host, kind):
    store_described(host, kind)
    message = host.error(69, "info", "x.h5", "--memory", "1M")
    assert message.startswith("gpuproc: x.h5: its attributes")
    script = """import resource, subprocess, sys
subprocess.check_call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
    host.launcher = [sys.executable, "-Sc", script]
    kibibytes = int(host.text("info", "x.h5", "--memory", f"{needed(message)}M"))
    assert kibibytes * 1024 < needed(message) * MIB + OVERHEAD


def test_verbose_says_where_the_memory_goes(host):
    x = host.store(np.ones((512, 512), "f4"))
    text = "(x @ x - mean(x, axis=0))[[3, 1]] + sum(x @ x)"
    notes = host.run("eval", text, f"x={x}", "--memory", "32M", "-v", "-o", "y.npy")[1]
    assert "memory    limit 32.0 MiB; slots and threads" in notes
    assert "temporaries 1.0 MiB" in notes


@pytest.mark.large
def test_outputs_of_one_pass_share_their_window_of_pages(host):
    outputs = 8
    text = "; ".join(f"r{i} = x + {i}" for i in range(outputs))
    saves = [f"--save=r{i}=r{i}.npy" for i in range(outputs)]
    assert_holds(host, 4, "eval", text, f"x={zeros(host, (6000, 1000))}", *saves)
