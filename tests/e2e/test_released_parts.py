"""Parts that earlier releases wrote still merge. Never make tests/parts/ again: only add to it.

To add samples, list their jobs in ARCHIVES and run: python test_released_parts.py FOLDER/ARCHIVE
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
ARCHIVES = {"version-1.tar.gz": list(JOBS)}

ARRAYS |= {"z": (N + 1j * ARRAYS["h"][::-1]).astype("c8"), "y": N / 4 - 1j * np.roll(N, 1)}
ARRAYS["c"] = ARRAYS["y"].astype("c8")
COMPLEX_FORMULAS = {
    "complex_exact": "sum(y) * g + nanmean(z)",
    "complex_sums": "nanmean(z, axis=0) + sum(y, axis=0) + nanvar(z, axis=0) + std(y)",
}
COMPLEX_JOBS = {
    name: ["eval", text, "z=z.h5", "y=y.h5", "g=0.5-2j"] for name, text in COMPLEX_FORMULAS.items()
}
COMPLEX_JOBS |= {f"dot_{a}": ["dot", f"{a}.h5", "y.h5"] for a in "nc"}
COMPLEX_JOBS |= {f"gram_{a}": ["gemm", f"{a}.h5", f"{a}.h5", "k.h5", "--trans-a"] for a in "cy"}
ARCHIVES["version-1-complex.tar.gz"] = list(COMPLEX_JOBS)
FORMULAS |= COMPLEX_FORMULAS
JOBS |= COMPLEX_JOBS


def expected(name):
    wide = {a: x.astype(np.result_type(x, "f8")) for a, x in ARRAYS.items()}
    if name in FORMULAS:
        return eval(FORMULAS[name], vars(np) | wide | {"g": 0.5 - 2j})
    if name == "dot":
        return np.sum(N * N / 4)
    x = wide[name[-1]]
    return np.sum(x * wide["y"]) if name.startswith("dot") else x.T @ x + N[0]


@pytest.mark.parametrize(("archive", "name"), [(a, n) for a in ARCHIVES for n in ARCHIVES[a]])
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
        for name in ARCHIVES[Path(sys.argv[1]).name]:
            for part in gpuproc.shards(2, *JOBS[name], name=name):
                archive.add(gpuproc.folder / part, part)
