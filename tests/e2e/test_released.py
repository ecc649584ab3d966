"""Scripts that were written for a release still work, and the files that it stored still open."""

import numpy as np
import pytest
from poor_drivers import excused
from transcript import RELEASES, Step, assert_agrees, needs_device, perform, read_scripts, unpack


def scripts(on_device):
    return [
        pytest.param(release, steps, id=f"{release.name} {title}")
        for release in sorted(RELEASES.iterdir())
        for title, steps in read_scripts(release).items()
        if needs_device(title) == on_device
    ]


def replay(gpuproc, release, steps):
    unpack(release, gpuproc.folder)
    for recorded in steps:
        got, err = perform(gpuproc, recorded.command)
        print(got, err, sep="", end="")
        excused(err.encode(), recorded.status)
        assert_agrees(got, recorded)


@pytest.mark.parametrize(("release", "steps"), scripts(on_device=False))
def test_a_released_script_works(host, release, steps):
    replay(host, release, steps)


@pytest.mark.parametrize(("release", "steps"), scripts(on_device=True))
def test_a_released_script_works_on_a_device(device, release, steps):
    replay(device, release, steps)


@pytest.mark.parametrize(
    ("command", "recorded", "allowed", "broken"),
    [
        ("", "1 2\n", "1 2\n", "1.0 2\n"),
        ("# roughly", "1 nan\n", "1.0000000000000002 nan\n", "1.000001 nan\n"),
        ("# roughly", "1 nan\n", "1 nan\n", "1 inf\n"),
        ("", '[{"a": 1}]', '[{"b": 2, "a": 1}]', '[{"b": 1}]'),
        ("", '[{"a": 1}]', '[ {"a":1} ]', '[{"a": true}]'),
        ("", '{"a": [1]}', '{"a": [1]}', '{"a": [1, 2]}'),
    ],
)
def test_a_break_is_told_from_an_addition(command, recorded, allowed, broken):
    assert_agrees(Step(command, allowed), Step(command, recorded))
    for got in Step(command, broken), Step(command, allowed, status=65):
        with pytest.raises(AssertionError):
            assert_agrees(got, Step(command, recorded))


# What 0.1.0's parts.tar.gz and complex-parts.tar.gz were made of: every form of state.
N = np.arange(2400).reshape(600, 4) * 7919 % 201 - 100
ARRAYS = {"n": N.astype("i2"), "w": N.astype("i8") + 2**40, "f": N.astype("f4"), "d": N / 4}
ARRAYS |= {"h": np.where(N > 90, np.nan, N).astype("f4"), "u": (N + 100).astype("u8"), "k": N[0]}
ARRAYS |= {"z": (N + 1j * ARRAYS["h"][::-1]).astype("c8"), "y": N / 4 - 1j * np.roll(N, 1)}
ARRAYS["c"] = ARRAYS["y"].astype("c8")
PARTS = {
    "block": "n * 2",
    "exact": "sum(n) + sum(f) + mean(d) + nanmean(h) + sum(u)",
    "sums": "sum(n, axis=0) + sum(w, axis=0) + sum(f, axis=0) + sum(d, axis=0) * k",
    "counts": "nanmean(h, axis=0) + count_nonzero(n, axis=0) + sum(n > 0, axis=0)",
    "moments": "var(d, axis=0) + nanstd(h)",
    "keys": "min(n, axis=0) + max(f, axis=0) + min(d) + max(u) + argmax(f, axis=0) + argmin(u)",
    "complex_exact": "sum(y) * (0.5 - 2j) + nanmean(z)",
    "complex_sums": "nanmean(z, axis=0) + sum(y, axis=0) + nanvar(z, axis=0) + std(y)",
    "dot": "sum(f * d)",
}
PARTS |= {f"dot_{a}": f"sum({a} * y)" for a in "nc"}
PARTS |= {f"gram_{a}": f"{a}.T @ {a} + k" for a in "nfducy"}


@pytest.mark.parametrize("name", PARTS)
def test_released_parts_merge(host, name):
    unpack(RELEASES / "0.1.0", host.folder)
    wide = {a: x.astype(np.result_type(x, "f8")) for a, x in ARRAYS.items()}
    expected = eval(PARTS[name], vars(np) | wide)
    np.testing.assert_allclose(host.array("merge", f"{name}?.h5"), expected, rtol=2e-7)
