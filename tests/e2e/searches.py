"""What a search within a product must give: the best of all its scores, summed in a fixed order."""

from pathlib import Path

import numpy as np
from harness import DEVICE

HOST_FILTER = "int16"
FILTERS = [HOST_FILTER, *(["wgmma", "mma"] if DEVICE == "gpu" else ["split-reference"])]
HAS_AVX2 = {"avx2", "fma"} <= set(Path("/proc/cpuinfo").read_text().split())
# Of two zeros, NumPy's maximum and minimum give the second on x86-64, but not everywhere.
FUNCTIONS = {
    "sqrt": np.sqrt,
    "float32": np.float32,
    "maximum": lambda a, b: np.where(a == b, b, np.maximum(a, b)),
    "minimum": lambda a, b: np.where(a == b, b, np.minimum(a, b)),
}


def exact_sums(q, x):
    """Eight parts take runs of eight terms in turn. float64 stands in for a fused multiply-add."""
    parts = np.zeros((8, len(q), len(x)), "f4")
    with np.errstate(all="ignore"):
        for i, (a, b) in enumerate(zip(q.T.astype("f8"), x.T.astype("f8"), strict=True)):
            parts[i // 8 % 8] = np.outer(a, b) + parts[i // 8 % 8]
        return sum(parts, np.float32(0))


def best(value, k, mode, arrays):
    """Of a formula in which `s` is the product of q and x.T."""
    with np.errstate(all="ignore"):
        scores = eval(value, {**FUNCTIONS, **arrays, "s": exact_sums(arrays["q"], arrays["x"])})
    index = np.argsort(scores if mode == "smallest" else -scores, kind="stable")[:, :k]
    return np.take_along_axis(scores, index, 1), index


def search(gpuproc, kernel, call, *arguments, **options):
    """The values and indices of a top_k that the kernel must filter, and the log."""
    saves = ["--save", "v=v.npy", "--save", "i=i.npy", "-f", "-v"]
    env = {"GPUPROC_GEMM_KERNEL": kernel}
    _, log = gpuproc.run("eval", f"v, i = {call}", *arguments, *saves, env=env, **options)
    assert "searched within the product" in log, log
    assert kernel == HOST_FILTER or f"kernel    {kernel} filter\n" in log, log
    return gpuproc.load("v.npy"), gpuproc.load("i.npy"), log
