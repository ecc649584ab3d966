"""What stays on the device: temporaries between stages, and the blocks of a folded product."""

import json

import graphs
import numpy as np
import pytest
from harness import assert_same_bits

RNG = np.random.default_rng(16)
A, B = (RNG.integers(-9, 9, shape).astype("f4") for shape in [(240, 4), (4, 180)])
PRODUCT_BYTES = 240 * 180 * 4
# Each step downloads a word for each launch that might fault.
STATUS_BYTES = 256


def run(tool, formula, *options, **arrays):
    """Checks the result, and returns what -v says and the report."""
    arrays = arrays or {"a": A, "b": B}
    names = [f"{name}={tool.store(array)}" for name, array in arrays.items()]
    outputs = ["-o", "out.npy", "-f", "-v", "--report", "report.json"]
    _, said = tool.run("eval", formula, *names, *outputs, *options)
    np.testing.assert_array_equal(
        tool.load("out.npy"), graphs.by_numpy(formula, **arrays), strict=True
    )
    return said, json.loads((tool.folder / "report.json").read_text())


def downloaded(report):
    return report["bytes_downloaded"] - STATUS_BYTES * report["chunks"]


@pytest.mark.parametrize(
    "views",
    [
        "p[::-1, 1::2] - p[:, :90]",
        "p[1:] - p[:-1]",
        "p.T[:, :180] - p[:180]",
        "reshape(p, (180, 240)) - reshape(reshape(p, -1)[::-1], (180, 240))",
        "swapaxes(reshape(p, (60, 4, 180)), 0, 1) - p[:60]",
        "sliding_window_view(p, 5, axis=1)[:, ::40] - p[:, None, :5]",
        "p - p[7]",
    ],
)
@pytest.mark.sweep(1)
def test_a_temporary_does_not_cross_the_bus(device, views):
    said, report = run(device, f"p = a @ b; {views}", "--chunk", "16K")
    assert "240x180 float32, 168.8 KiB, on the device" in said
    assert report["bytes_uploaded"] == A.nbytes + B.nbytes
    assert 0 <= device.load("out.npy").nbytes - downloaded(report) <= 4 * STATUS_BYTES


@pytest.mark.sweep(0)
def test_a_tile_uploads_only_what_lies_between_its_copies(device):
    x = RNG.integers(-9, 9, (240, 179)).astype("f4")
    formula = "p = a @ b; x * p[:, 1:] + y - p[:, :-1]"
    _, report = run(device, formula, "--chunk", "16K", a=A, b=B, x=x, y=-x)
    padding = report["bytes_uploaded"] - (A.nbytes + B.nbytes + 2 * x.nbytes)
    assert 0 <= padding < 512 * report["chunks"]


@pytest.mark.parametrize("dtype", ["u1", "i2", "c16"])
@pytest.mark.sweep(0)
def test_copies_take_elements_of_any_size(device, dtype):
    x = RNG.integers(0, 80, (3, 37, 48)).astype(dtype)
    formula = "m = sum(x, axis=0)" if dtype == "c16" else "m = max(x, axis=0)"
    said, _ = run(device, formula + "; m[::-1, 1:17] + m[:, 16:32] + m[:, ::3]", x=x)
    assert "on the device" in said


@pytest.mark.sweep(0)
def test_the_host_reads_a_view_that_is_too_intricate_to_copy(device):
    order = (0, 2, 4, 6, 8, 1, 3, 5, 7, 9)
    formula = f"flip(transpose(reshape(a @ b, {(2,) * 10}), {order}), axis=(1, 3, 6, 8))"
    said, report = run(device, formula, a=A[:32], b=B[:, :32])
    assert "on the device" in said and report["bytes_uploaded"] >= 32 * 32 * 4


@pytest.mark.parametrize(
    ("views", "options", "place"),
    [
        ("p[1:] - p[:-1]", ["--device-memory", "600K"], "in memory"),
        ("p[1:] - p[:-1]", ["--device-memory", "600K", "--memory", "600K"], "in TMPDIR"),
        ("p[[5, 1, 9]] - p[:3]", [], "in memory"),
        ("concatenate([p, p]) - p[0]", [], "in memory"),
        ("reshape(p[:, :90], -1) - reshape(p[:120], -1)", [], "in memory"),
    ],
)
@pytest.mark.sweep(0)
def test_a_temporary_that_is_large_or_that_the_host_reads_goes_there(device, views, options, place):
    said, report = run(device, f"p = a @ b; {views}", *options)
    assert f"168.8 KiB, {place}" in said and report["bytes_downloaded"] > PRODUCT_BYTES


@pytest.mark.sweep(0)
def test_a_finished_temporary_makes_room_for_the_next(device):
    formula = "p = a @ b; q = p[::-1] @ c; r = q[::-1] @ c; (r[::-1] @ c)[::-1]"
    said, _ = run(device, formula, "--device-memory", "1400K", a=A, b=B, c=np.eye(180, dtype="f4"))
    assert said.count("on the device until") == 4


@pytest.mark.sweep(0)
def test_a_fault_has_its_place_though_the_output_is_not_downloaded(device):
    a = np.ones((240, 4), "f4")
    a[200, 0] = 1000
    names = [f"a={device.store(a)}", f"b={device.store(np.ones((4, 180), 'f4'))}"]
    formula = "(int8(a @ b) @ int8(b).T)[::-1]"
    _, said = device.run("eval", formula, *names, "-o", "-", "-v", "--chunk", "16K", status=65)
    assert "on the device" in said and "at index [200, 0] does not fit int8" in said


@pytest.mark.sweep(1)
def test_a_folded_product_downloads_only_states(each):
    y = RNG.integers(-9, 9, (240, 180)).astype("f4")
    said, report = run(each, "argmax(a @ b - y, axis=1)", a=A, b=B, y=y)
    assert "folds its blocks" in said and report["bytes_downloaded"] < PRODUCT_BYTES / 10
    assert report["bytes_read"] == A.nbytes + B.nbytes + y.nbytes


@pytest.mark.sweep(0)
def test_a_shard_keeps_only_its_part_there(device):
    formula = "p = a @ b; p[1:, ::-1] - p[:-1]"
    names = [f"a={device.store(A)}", f"b={device.store(B)}"]
    for index in range(3):
        shard = ["--shard", f"{index}/3", "-o", "part{shard}.h5"]
        report = device.report("eval", formula, *names, *shard)
        assert report["bytes_uploaded"] < A.nbytes + B.nbytes
    assert_same_bits(device.array("merge", "part*.h5"), graphs.by_numpy(formula, a=A, b=B))
