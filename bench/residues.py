"""The int8 kernel on resident data: bytes, wider integers, float64 and complex128."""

import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from bench.gemm import (
    KERNEL_REPEATS,
    TOLERANCE,
    error_meter,
    is_product_of,
    time_cublas,
    time_kernel,
    times_vector,
)
from bench.rig import Array, Rig

NAMES = ["a.npy", "b.npy"]


def store(rig: Rig, side: int, dtype: str) -> list[Array]:
    """Normal floats, or integers from all over their type's range."""
    for seed, name in enumerate(NAMES):
        if dtype == "float64":
            rig.generate(name, "normal", f"{side}x{side}", dtype, seed)
            continue
        rng = np.random.default_rng(seed)
        count = side * side * np.dtype(dtype).itemsize
        is_complex = dtype == "complex128"
        data = rng.normal(size=count // 8) if is_complex else rng.integers(0, 256, count, np.uint8)
        np.save(rig.folder / name, data.view(dtype).reshape(side, side))
    return [rig.load(name) for name in NAMES]


def report(title: str, operations: float, ours: tuple[str, float], peers: dict[str, float]) -> None:
    kernel, seconds = ours
    line = f"{title}: {operations / seconds / 1e12:.1f} Top/s"
    for peer, theirs in peers.items():
        line += f"; {peer} {operations / theirs / 1e12:.1f}, {theirs / seconds:.2f}x"
    print(f"{line} ({kernel})")


def require(is_right: bool | np.bool_, who: str) -> None:
    if not is_right:
        raise SystemExit(f"wrong result from {who}")


def time_cublas_bytes(a: Array, b: Array) -> tuple[float, Array]:
    """It gets B in the order that suits it, and keeps its sums as int32."""
    import torch

    left = torch.from_numpy(np.array(a)).cuda()
    right = torch.from_numpy(np.array(b)).cuda().T.contiguous().T
    product = left.new_empty((len(a), b.shape[1]), dtype=torch.int32)
    seconds = []
    for _ in range(2 + KERNEL_REPEATS):
        torch.cuda.synchronize()
        start = time.perf_counter()
        torch._int_mm(left, right, out=product)
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[2:]), product.cpu().numpy()


def of_bytes(rig: Rig, side: int) -> None:
    a, b = store(rig, side, "int8")
    probe = np.random.default_rng(2).integers(1, 100, side).astype("f8")
    exact = times_vector(a, times_vector(b, probe))
    theirs, product = time_cublas_bytes(a, b)
    require((times_vector(product, probe) == exact).all(), "cuBLAS")
    for kernel in ("", "mma-s8"):
        ours = time_kernel(rig, NAMES, "full", kernel)
        sums = np.memmap(rig.folder / "c.raw", "f8", "r", shape=(side, side))
        require((times_vector(sums, probe) == exact).all(), ours[0])
        report(f"int8 {side}^2", 2 * side**3, ours, {"cuBLAS": theirs})


def of_int32(rig: Rig, side: int) -> None:
    """The sums' low words are checked exactly, and the whole as floats."""
    a, b = store(rig, side, "int32")
    ours = time_kernel(rig, NAMES, "full")
    sums = np.memmap(rig.folder / "c.raw", "i8", "r", shape=(side, side, 3))
    probe = np.random.default_rng(2).integers(2**62, size=side) | 1
    require((sums[..., 0] @ probe == a @ (b @ probe)).all(), ours[0])
    rounded = sums[..., 1] * 2.0**64 + sums[..., 0].view("u8")
    require(error_meter(a, b)(rounded) < TOLERANCE["float64"], ours[0])
    report(f"int32 {side}^2", 2 * side**3, ours, {})


def time_emulation(folder: Path) -> float:
    """For a process of its own, since cuBLAS reads these once. An older one ignores them."""
    os.environ.update(CUBLAS_EMULATE_DOUBLE_PRECISION="1", CUBLAS_EMULATION_STRATEGY="performant")
    a, b = (np.load(folder / name, "r") for name in NAMES)
    return time_cublas(a, b, False, is_product_of(a, b, TOLERANCE["float64"]))


def of_floats(rig: Rig, side: int, dtype: str) -> None:
    a, b = store(rig, side, dtype)
    check = is_product_of(a, b, TOLERANCE["float64"])
    peers = {"cuBLAS": time_cublas(a, b, False, check)}
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        peers["asked to emulate"] = pool.submit(time_emulation, rig.folder).result()
    ours = time_kernel(rig, NAMES, "full")
    require(check(np.memmap(rig.folder / "c.raw", dtype, "r", shape=(side, side))), ours[0])
    report(f"{dtype} {side}^2", (8 if dtype == "complex128" else 2) * side**3, ours, peers)


def kernels(rig: Rig) -> None:
    if not rig.gpu or not find_spec("torch"):
        print("skipped: the kernels need a GPU, and PyTorch to run cuBLAS")
        return
    small, large = 8192 // rig.shrink, 16384 // rig.shrink
    of_bytes(rig, large)
    of_int32(rig, small)
    of_floats(rig, small, "float64")
    of_floats(rig, large, "float64")
    of_floats(rig, small, "complex128")
