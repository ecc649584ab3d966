"""An integer --dtype gets every digit of a reduction of float32, such as masked counts are."""

import numpy as np
import pytest

COUNTS = np.random.default_rng(5).integers(50000, 65535, (701, 6), np.uint16)
COUNTS[::9, 1:4] = 65535
KNOWN = np.where(COUNTS == 65535, 0, COUNTS).astype(np.int64)
SUMS = KNOWN.sum(0)
PAIRS = np.stack([KNOWN[::2].sum(0), KNOWN[1::2].sum(0)])
BY = "axis=0, by=arange(701) % 2"
EXACT = {
    "nansum(x, axis=0)": SUMS,
    "nansum(x, axis=0)[::-1] - 1": SUMS[::-1] - 1,
    "nansum(x, keepdims=True)": SUMS.sum().reshape(1, 1),
    "nansum(x, axis=0, weights=float32(1001))": SUMS * 1001,
    f"nansum(x, {BY})": PAIRS,
    f"nansum(x, {BY}, keepdims=True)": PAIRS[np.arange(701) % 2],
    "nancumsum(x, axis=0)": KNOWN.cumsum(0),
    "nancumsum(x, axis=0)[-1]": SUMS,
    "norm(nan_to_num(x), 1, axis=0)": SUMS,
    "mean(nan_to_num(x), axis=0) * 701": SUMS,
}


@pytest.mark.parametrize("text", EXACT)
def test_sums_of_masked_counts(host, text):
    assert (EXACT[text].astype(np.float32) != EXACT[text]).any()
    job = ["eval", text, f"x={host.store(COUNTS)}:missing=65535", "--dtype", "int64"]
    np.testing.assert_array_equal(host.array(*job), EXACT[text])


@pytest.mark.parametrize("text", [*EXACT][:7:2])
def test_shards_of_them(host, text):
    job = ["eval", text, f"x={host.store(COUNTS)}:missing=65535", "--dtype", "uint32"]
    np.testing.assert_array_equal(host.array("merge", *host.shards(2, *job)), EXACT[text])


@pytest.mark.parametrize("name", ["mean", "median", "var"])
def test_other_reductions_between_two_floats(host, name):
    x = np.float32([[2**24, 2**24 + 2], [2**24 + 2, 2**24 + 10000]])
    got = host.array("eval", f"{name}(x, axis=1)", "x=" + host.store(x), "--dtype", "int32")
    assert got.tolist() == getattr(np, name)(np.float64(x), axis=1).tolist()


def test_all_else_keeps_its_arithmetic(host):
    def integers(text, x):
        return host.array("eval", text, "x=" + host.store(x), "--dtype", "int64").tolist()

    assert integers("x * 10", np.float32([0.35])) == [4]
    assert integers("sum(x + 0, axis=0)", np.int64([[2**60], [1]])) == [2**60 + 1]
    tied = np.float32([[2**24, 0], [2**24, 1]])
    assert integers("argmax(sum(x, axis=1))", tied) == tied.sum(1).argmax() == 0
    tenths = np.full((4, 2), 0.1, "f4")
    assert integers("mean(x, axis=0) > 0.1", tenths) == (tenths.mean(0) > 0.1).tolist() == [0, 0]
    assert integers("sum(median(x, axis=0) == 0.1)", tenths) == 2
    waves = np.complex64([[1, 3j], [2 + 4j, 1j]])
    assert integers("abs(sum(2 * x, axis=0))", waves) == [10, 8]
