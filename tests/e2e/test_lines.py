"""Operations on whole lines that lie across their input's storage, under little memory."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

OPERATIONS = {
    "sort": ("sort(x, axis=A)", np.sort),
    "argsort": ("argsort(x, axis=A)", lambda x, axis: np.argsort(x, axis, kind="stable")),
    "cumsum": ("cumsum(x, axis=A)", np.cumsum),
    "median": ("median(x, axis=A)", np.median),
    "quantile": ("quantile(x, [0.1, 0.9], axis=A)", lambda x, a: np.quantile(x, [0.1, 0.9], a)),
    "top_k": (
        "v, i = top_k(x, 3, axis=A); i",
        lambda x, axis: np.argsort(-x, axis, kind="stable").take(range(3), axis),
    ),
    "rfft": ("rfft(x, axis=A)", lambda x, axis: np.fft.rfft(x, axis=axis)),
    "filter": (
        "gaussian_filter1d(x, 3, axis=A)",
        lambda x, axis: ndimage.gaussian_filter1d(x, 3, axis),
    ),
}
# Smaller arrays would stay in the cache of chunks.
FRAMES, TABLE = (100, 200, 300), (50000, 120)


def store(gpuproc, x, storage):
    """`storage` is the shape of compressed chunks, a count of files, or a layout."""
    if isinstance(storage, str):
        return gpuproc.store(x, storage)
    if isinstance(storage, int):
        for number, part in enumerate(np.array_split(x, storage)):
            np.save(gpuproc.folder / f"rows{number:03}.npy", part)
        return "rows*.npy"
    with gpuproc.hdf5("x.h5") as file:
        file.create_dataset("x", data=x, chunks=storage, compression="lzf")
    return "x.h5"


def count_calls(gpuproc, *arguments):
    """The system calls with which a run reads and writes."""
    with gpuproc.start(*arguments) as process:
        err = process.stderr.read()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        counts = Path(f"/proc/{process.pid}/io")
        text = counts.read_text() if os.access(counts, os.R_OK) else ""
    assert process.returncode == 0, err
    if not text:
        pytest.skip("this system does not count a process's calls")
    counts = dict(line.split(": ") for line in text.splitlines())
    return int(counts["syscr"]) + int(counts["syscw"])


def check(got, name, x, axis):
    want = OPERATIONS[name][1](x.astype("f8"), axis)
    np.testing.assert_allclose(
        got, want, rtol=0, atol=abs(want).max() * 1e-6 * ("sort" not in name)
    )


@pytest.mark.sweep(1)
@pytest.mark.parametrize(
    "case",
    [
        ("sort", FRAMES, (1, 200, 300), 0),
        ("rfft", FRAMES, (1, 200, 300), 0),
        ("top_k", FRAMES, (1, 200, 300), 0),
        ("median", TABLE, (500, 120), 0),
        ("median", (20000, 300), 100, 0),
        ("argsort", FRAMES, (1, 200, 300), 0),
        ("sort", FRAMES, (100, 10, 10), 1),
        ("sort", (300000, 20), (30000, 1), 1),
        ("filter", (300000, 20), (30000, 1), 1),
        ("quantile", (300000, 20), (30000, 1), 1),
    ],
    ids=str,
)
def test_lines_take_few_calls_and_decodings(host, case):
    name, shape, storage, axis = case
    x = np.random.default_rng(0).integers(0, 1000, shape).astype("f4")
    formula = OPERATIONS[name][0].replace("A", str(axis))
    options = ["--memory", "4M", "--threads", 2, "--report", "report.json", "-o", "out.npy"]
    calls = count_calls(host, "eval", formula, "x=" + store(host, x, storage), *options)
    check(host.load("out.npy"), name, x, axis)
    assert calls < x.size / 25
    if isinstance(storage, tuple):
        report = json.loads((host.folder / "report.json").read_text())
        assert 0 < report["chunks_decoded"] <= 2 * x.size / np.prod(storage)


@pytest.mark.sweep(0)
@pytest.mark.parametrize("axis", range(3))
def test_blocks_for_a_pipe_decode_chunks_few_times(host, axis):
    x = np.random.default_rng(0).integers(0, 1000, FRAMES).astype("f4")
    job = [
        "eval",
        f"cumsum(x, axis={axis})",
        "x=" + store(host, x, (100, 10, 10)),
        "--memory",
        "4M",
    ]
    assert np.array_equal(host.array(*job, "--report", "report.json"), x.cumsum(axis))
    assert json.loads((host.folder / "report.json").read_text())["chunks_decoded"] <= 6 * 600


@pytest.mark.sweep(8, device=0)
@pytest.mark.parametrize("seed", range(160))
def test_any_lines_of_any_storage(each, seed):
    rng = np.random.default_rng(seed)
    name = list(OPERATIONS)[seed % len(OPERATIONS)]
    shares = rng.dirichlet(np.full(rng.integers(2, 5), 3))
    shape = tuple(int(np.clip(200000**share, 3, 5000)) for share in shares)
    dtype = rng.choice(["f4", "f8"] if name == "filter" else ["i2", "f4", "f8"])
    x = rng.integers(0, 1000, shape).astype(dtype)
    chunks = [int(rng.choice([1, n, n, rng.integers(1, n + 1)])) for n in shape]
    while np.prod(chunks) > 8000:
        chunks[np.argmax(chunks)] //= 2
    while np.prod(chunks) < 100:
        chunks[np.argmax(np.divide(shape, chunks))] += 1
    storage = [tuple(chunks), tuple(chunks), "npy-F", "npy-big", min(shape[0], 7)][rng.integers(5)]
    axis = int(rng.integers(x.ndim))
    formula = OPERATIONS[name][0].replace("A", str(axis))
    # A device's transform of a length with a large prime factor needs long tables.
    memory = "3M" if name == "rfft" and each.device != "host" else "1M"
    job = ["eval", formula, "x=" + store(each, x, storage), "--memory", memory]
    if seed % 3 == 0 and name in ("sort", "rfft", "filter"):
        job = ["merge", *each.shards(2, *job)]
    check(each.array(*job, output=str(rng.choice(["-", "out.npy"]))), name, x, axis)
