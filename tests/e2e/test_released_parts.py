"""Parts that earlier releases wrote still merge. Never make tests/parts/ again: only add to it.

To add the current format: python test_released_parts.py NEW_FILE.tar.gz
"""

import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pytest
from harness import ROOT, Gpuproc

N = np.arange(2400).reshape(600, 4) * 7919 % 201 - 100
ARRAYS = {"n": N.astype("i2"), "w": N.astype("i8") + 2**40, "f": N.astype("f4"), "d": N / 4}
ARRAYS |= {"h": np.where(N > 90, np.nan, N).astype("f4"), "u": (N + 100).astype("u8"), "k": N[0]}
FORMULAS = {
    "block": "n * 2",
    "exact": "sum(n) + sum(f) + mean(d) + nanmean(h) + sum(u)",
    "sums": "sum(n, axis=0) + sum(w, axis=0) + sum(f, axis=0) + sum(d, axis=0) * k",
    "counts": "nanmean(h, axis=0) + count_nonzero(n, axis=0) + sum(n > 0, axis=0)",
    "moments": "var(d, axis=0) + nanstd(h)",
    "keys": "min(n, axis=0) + max(f, axis=0) + min(d) + max(u) + argmax(f, axis=0) + argmin(u)",
}
JOBS = {name: ["eval", text, *(f"{a}={a}.h5" for a in ARRAYS)] for name, text in FORMULAS.items()}
JOBS["dot"] = ["dot", "f.h5", "d.h5"]
JOBS |= {f"gram_{a}": ["gemm", f"{a}.h5", f"{a}.h5", "k.h5", "--trans-a"] for a in "nfdu"}


def expected(name):
    if name in FORMULAS:
        return eval(FORMULAS[name], vars(np) | {a: x.astype("f8") for a, x in ARRAYS.items()})
    if name == "dot":
        return np.sum(N * N / 4)
    x = ARRAYS[name[-1]].astype("f8")
    return x.T @ x + N[0]


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.parametrize("archive", ["version-1.tar.gz"])
def test_released_parts_merge(host, archive, name):
    with tarfile.open(ROOT / "tests/parts" / archive) as parts:
        for index in range(2):
            host.write(f"{index}.h5", parts.extractfile(f"{name}{index}.h5").read())
    np.testing.assert_allclose(host.array("merge", "?.h5"), expected(name), rtol=2e-7)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, tarfile.open(sys.argv[1], "x:gz") as archive:
        gpuproc = Gpuproc(Path(folder), "host")
        for name, array in ARRAYS.items():
            with gpuproc.hdf5(f"{name}.h5") as file:
                file.create_dataset("x", data=array, chunks=(100, 4)[-array.ndim :])
        for name, job in JOBS.items():
            for part in gpuproc.shards(2, *job, name=name):
                archive.add(gpuproc.folder / part, part)
