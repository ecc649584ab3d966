"""--device 0,1: two of PoCL's devices, or with DEVICE=gpu the GPU and PoCL's.

The jobs share few types and ranks, since each new kernel takes PoCL a second to build."""

import io
import json
import math

import numpy as np
import pytest
from fault_trials import Trial, replacing
from harness import DEVICE, Gpuproc, assert_same_bits, npy_bytes
from test_devices import needs_pocl, only_pocl

pytestmark = [needs_pocl, pytest.mark.skipif(DEVICE == "host", reason="needs OpenCL devices")]

RNG = np.random.default_rng(7)
TABLE = RNG.normal(size=(600, 500)).astype("f4")
ROW = RNG.normal(size=500).astype("f4")
LEFT = RNG.integers(-99, 99, (330, 60), dtype="i2")
RIGHT = RNG.integers(-99, 99, (60, 290), dtype="i2")
SMALL_BLOCKS = ["--device-memory", "64K"]


class Several(Gpuproc):
    def __init__(self, folder, count=2, gpu=False):
        super().__init__(folder, ",".join(map(str, range(count))))
        self.variables = {}
        if gpu:
            listed = json.loads(self.text("devices", "--json"))
            index = {entry["type"]: entry["index"] for entry in listed}
            self.device = f"{index['cpu']},{index['gpu']}"
        else:
            self.variables = {**only_pocl(self), "POCL_DEVICES": " ".join(["pthread"] * count)}

    def environment(self, env=None, shim=None):
        return super().environment({**self.variables, **(env or {})}, shim)

    def shares(self, *arguments, **options):
        """The result, and the chunks of each device."""
        report = self.report(*arguments, "-o", "out.npy", "-f", **options)
        chunks = [entry["chunks"] for entry in report["devices"]]
        assert sum(chunks) == report["chunks"]
        assert report["device"] == ", ".join(entry["name"] for entry in report["devices"])
        return self.load("out.npy"), chunks


@pytest.fixture
def both(tmp_path):
    return Several(tmp_path, gpu=DEVICE == "gpu")


@pytest.fixture
def twins(tmp_path):
    return Several(tmp_path)


def product(left, right):
    return left.astype("i8") @ right.astype("i8")


def test_tiles_are_shared_and_resident_operands_reach_every_device(both):
    job = ["multiply", both.store(TABLE), both.store(ROW), "--chunk", "1K", "--trace", "t.json"]
    result, chunks = both.shares(*job)
    assert_same_bits(result, TABLE * ROW)
    assert min(chunks) > 0
    events = json.loads((both.folder / "t.json").read_text())["traceEvents"]
    lanes = [event["tid"] for event in events if event["name"] == "kernel"]
    assert [lanes.count(lane) for lane in sorted(set(lanes))] == chunks


def test_streams_keep_their_order(both):
    job = ["multiply", "-", both.store(ROW), "--chunk", "8K"]
    assert_same_bits(both.array(*job, stdin=npy_bytes(TABLE)), TABLE * ROW)


def test_slabs_feed_every_device(both):
    for name, chunks in (("a.h5", (600, 20)), ("b.h5", (20, 500))):
        with both.hdf5(name) as file:
            file.create_dataset("x", data=TABLE, chunks=chunks, compression="gzip")
    job = ["multiply", "a.h5", "b.h5", "-o", "out.npy", "--chunk", "8K", "--memory", "5M"]
    assert "from slabs" in both.run(*job, "-v")[1]
    assert_same_bits(both.load("out.npy"), TABLE * TABLE)


def test_reductions_are_carried_across_devices(both):
    name = both.store(TABLE)
    exact = math.fsum((TABLE.astype("f8") ** 2).ravel())
    assert float(both.text("dot", name, name, "--chunk", "8K")) == exact
    result, chunks = both.shares("eval", "max(x, axis=0)", f"x={name}", "--chunk", "8K")
    assert_same_bits(result, TABLE.max(axis=0))
    assert min(chunks) > 0


def test_the_first_fault_is_named(both):
    values = np.zeros(100_000, "i2")
    values[54_321:] = 300
    job = ["convert", both.store(values), "--dtype", "int8", "-o", "out.npy", "--chunk", "1K"]
    assert "54321" in both.error(65, *job)


@pytest.mark.parametrize(("shim", "slow"), [("first-is-slow", 0), ("last-is-slow", 1)])
def test_the_faster_device_takes_more(twins, shim, slow):
    multiply = ["multiply", twins.store(TABLE), twins.store(ROW), "--chunk", "4K"]
    gemm = ["gemm", twins.store(LEFT), twins.store(RIGHT), *SMALL_BLOCKS]
    for job, want in ((multiply, TABLE * ROW), (gemm, product(LEFT, RIGHT))):
        result, chunks = twins.shares(*job, shim=shim)
        assert_same_bits(result, want)
        assert chunks[1 - slow] > 3 * chunks[slow]


def test_blocks_of_a_product_are_shared(tmp_path):
    three = Several(tmp_path, count=3)
    job = ["gemm", three.store(LEFT), three.store(RIGHT, "h5-gzip"), *SMALL_BLOCKS]
    result, chunks = three.shares(*job)
    assert_same_bits(result, product(LEFT, RIGHT))
    assert sorted(chunks)[1] > 0


def test_a_product_that_would_fit_one_device_is_cut_for_several(both):
    left, right = np.tile(LEFT, (4, 1)), np.tile(RIGHT, 2)
    _, notes = both.run("gemm", both.store(left), both.store(right), "-o", "out.h5", "-v")
    assert "only" not in notes and "lane 1" in notes
    assert_same_bits(both.load("out.h5"), product(left, right))


def test_a_fused_product_is_shared(both):
    """Timing a device runs none of the formula, which equal values would make divide by zero."""
    names = [f"a={both.store(LEFT)}", f"b={both.store(RIGHT)}", f"c={both.store(LEFT + 1)}"]
    result, _ = both.shares("eval", "(a // (c - a)) @ b", *names, *SMALL_BLOCKS)
    assert_same_bits(result, product(LEFT, RIGHT))


def test_a_complex_product_is_shared(both):
    left, right = (LEFT + 1j * LEFT[::-1]).astype("c8"), (RIGHT - 1j * RIGHT[::-1]).astype("c8")
    result, _ = both.shares("gemm", both.store(left), both.store(right), *SMALL_BLOCKS)
    np.testing.assert_array_equal(result, left @ right)


SHIMS = (None, "first-is-slow", "last-is-slow")


def test_a_shared_product_reaches_a_stream_in_order(twins):
    job = ["gemm", twins.store(LEFT), twins.store(RIGHT[:, :40]), *SMALL_BLOCKS, "-o", "-", "-v"]
    out, notes = twins.run(*job)
    assert out.endswith(product(LEFT, RIGHT[:, :40]).tobytes())
    assert "only" not in notes and "lane 1" in notes


@pytest.mark.sweep(1)
@pytest.mark.parametrize("shim", SHIMS)
def test_a_folded_product_is_shared(twins, shim):
    names = [f"a={twins.store(LEFT)}", f"b={twins.store(RIGHT)}"]
    job = ["eval", "argmax(a @ b, axis=0)", *names, *SMALL_BLOCKS]
    _, notes = twins.run(*job, "-o", "out.npy", "-v", shim=shim)
    assert "folds its blocks" in notes and "only" not in notes
    assert_same_bits(twins.load("out.npy"), product(LEFT, RIGHT).argmax(axis=0))


@pytest.mark.sweep(1)
@pytest.mark.parametrize("output", ["out.npy", "-"])
def test_resident_transforms_are_shared(twins, output):
    lines = (TABLE + 1j * TABLE[::-1]).ravel()[: 24 * 4096].reshape(24, 4096)
    job = ["fft", twins.store(lines), "--chunk", "2K", "-o", output, "-v", "--trace", "t.json"]
    out, notes = twins.run(*job)
    result = np.load(io.BytesIO(out)) if output == "-" else twins.load(output)
    np.testing.assert_allclose(result, np.fft.fft(lines), atol=1e-3)
    events = json.loads((twins.folder / "t.json").read_text())["traceEvents"]
    assert "resident" in notes
    assert len({event["tid"] for event in events if event["name"] == "kernel"}) == 2


def test_a_product_says_when_it_uses_one_device(both):
    job = ["gemm", both.store(LEFT[:100]), both.store(RIGHT[:, :100]), "-v"]
    want = product(LEFT[:100], RIGHT[:, :100])
    out, notes = both.run("gemm", "-", *job[2:], "-o", "-", stdin=npy_bytes(LEFT[:100]))
    assert out.endswith(want.tobytes()) and "since a stream fixes the order" in notes
    assert "since the result is one block" in both.run(*job, "-o", "out.npy")[1]
    assert_same_bits(both.load("out.npy"), want)


def test_a_product_names_the_same_fault_whichever_device_finds_it(twins):
    left = LEFT.copy()
    left[:200] = 0
    job = ["gemm", twins.store(left), twins.store(RIGHT), "--dtype", "int8", "-o", "out.npy"]
    shims = (None, None, "first-is-slow", "last-is-slow")
    (message,) = {twins.error(65, *job, *SMALL_BLOCKS, shim=shim) for shim in shims}
    assert "[200, " in message


def test_bad_lists_are_refused(twins):
    job = ["multiply", twins.store(np.ones(3)), 2]
    assert "device 0 twice" in twins.error(64, *job, "--device", "0,1,0")
    assert "GPUPROC_DEVICE" in twins.error(64, *job, env={"GPUPROC_DEVICE": "1,1"})
    for text in ("0,", ",1", "0,gpu", ",".join(map(str, range(17)))):
        twins.error(64, *job, "--device", text)
    assert "no device 5" in twins.error(69, *job, "--device", "0,5")
    assert "float64, which this job needs; leave 1 out" in twins.error(
        69, "eval", "exp(x)", f"x={job[1]}", shim="last-lacks-doubles"
    )


def test_the_report_lists_a_single_engine_too(host):
    assert host.report("multiply", 2, 3)["devices"] == [{"name": "host", "chunks": 1}]


@pytest.mark.large
def test_the_memory_holds_for_all_devices_together(tmp_path):
    four = Several(tmp_path, count=4)
    job = ["multiply", "big.raw:dtype=f4,shape=-1x500", four.store(ROW), "--format", "raw"]
    with open(tmp_path / "big.raw", "wb") as file:
        file.truncate(400_000_000)
    job += ["-o", "/dev/null", "--threads", 16]
    four.shares("multiply", four.store(TABLE), four.store(ROW), "--chunk", "8K")
    small, large = (four.report(*job, "--memory", size)["peak_memory"] for size in ("4M", "64M"))
    assert large - small < 80 * 2**20


def shared_multiply(tool):
    operands = tool.store(TABLE[:12]), tool.store(ROW)
    return replacing(tool, "out.npy", "multiply", *operands, "--chunk", "4K")


def shared_gemm(tool):
    operands = tool.store(LEFT[:80]), tool.store(RIGHT[:, :80])
    return replacing(tool, "out.npy", "gemm", *operands, *SMALL_BLOCKS)


@pytest.mark.faults
@pytest.mark.parametrize(("job", "stride"), [(shared_multiply, 23), (shared_gemm, 101)])
@pytest.mark.sweep(1)
def test_one_device_may_fail(both, job, stride, tmp_path_factory):
    log = tmp_path_factory.mktemp("log") / "struck"
    assert Trial(both, job, log).fail_each("opencl", 69, stride=stride)


@pytest.mark.parametrize("kernel", ["portable", "split-reference"])
@pytest.mark.sweep(0)
def test_each_device_sieves_or_searches_its_own_blocks_for_top_k(both, kernel):
    q, x = (np.random.default_rng(n).integers(-3, 4, (n, 16)).astype("f4") for n in (50, 40000))
    job = ["eval", "v, i = top_k(q @ x.T, 10); i", f"q={both.store(q)}", f"x={both.store(x)}"]
    got, chunks = both.shares(*job, env={"GPUPROC_GEMM_KERNEL": kernel})
    np.testing.assert_array_equal(got, np.argsort(-q @ x.T, kind="stable")[:, :10])
    assert min(chunks) > 0


@pytest.mark.sweep(0)
def test_sorts_are_shared_but_carries_stay_on_one_device(both):
    options = [f"x={both.store(TABLE)}", "--chunk", "64K"]
    got, chunks = both.shares("eval", "sort(x)", *options)
    assert_same_bits(got, np.sort(TABLE))
    assert min(chunks) > 0
    got, chunks = both.shares("eval", "cumsum(x, 0)", *options)
    np.testing.assert_array_max_ulp(got, np.cumsum(TABLE, 0, "f8").astype("f4"), 1)
    assert min(chunks) == 0
