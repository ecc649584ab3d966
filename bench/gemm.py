"""Matrix products: kernels on resident data, and whole processes from file to file."""

import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.util import find_spec

import numpy as np

from bench.array_peers import array_peers
from bench.peers import OUTPUT
from bench.rig import Array, Check, Rig, print_race

KERNEL_REPEATS = 9
TOLERANCE = {"float16": 2e-5, "float32": 2e-5, "float64": 1e-13, "fast": 1e-3}
KERNEL_CACHES = ("GPUPROC_CACHE", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR")


def times_vector(matrix: Array, vector: Array) -> Array:
    """In float64, a slab of stored rows at a time, on all cores."""
    transposed = not matrix.flags.c_contiguous
    stored = matrix.T if transposed else matrix

    def on_slab(start: int) -> Array:
        rows = slice(start, start + 2048)
        form, factor = ("ij,i->j", vector[rows]) if transposed else ("ij,j->i", vector)
        return np.asarray(np.einsum(form, stored[rows], factor))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        parts = list(pool.map(on_slab, range(0, len(stored), 2048)))
    return np.asarray(np.sum(parts, 0) if transposed else np.concatenate(parts))


def error_meter(a: Array, b: Array) -> Callable[[Array], float]:
    """Freivalds' method: every element of a result counts in its product with a random vector."""
    probe = np.asarray(np.random.default_rng(0).normal(size=b.shape[1]))
    want = times_vector(a, times_vector(b, probe))
    return lambda c: float(np.linalg.norm(times_vector(c, probe) - want) / np.linalg.norm(want))


def is_product_of(a: Array, b: Array, tolerance: float) -> Check:
    error = error_meter(a, b)
    return lambda c: error(c) < tolerance


def time_cublas(a: Array, b: Array, tf32: bool, check: Check) -> float:
    import torch

    torch.backends.cuda.matmul.allow_tf32 = tf32
    left, right = (torch.from_numpy(np.array(matrix)).cuda() for matrix in (a, b))
    product = left.new_empty((len(a), b.shape[1]))
    torch.cuda.synchronize()
    seconds = []
    for _ in range(2 + KERNEL_REPEATS):
        start = time.perf_counter()
        torch.matmul(left, right, out=product)
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    if not check(product.cpu().numpy()):
        raise SystemExit("wrong result from cuBLAS")
    return statistics.median(seconds[2:])


def time_kernel(rig: Rig, names: Sequence[str], how: str, kernel: str = "") -> tuple[str, float]:
    """Returns the kernel that ran and its seconds, and leaves the sums in c.raw."""
    command = [rig.build / "bench-gemm_kernel", *names, "c.raw", how, KERNEL_REPEATS]
    result = json.loads(rig.call(*command, env={"GPUPROC_GEMM_KERNEL": kernel}))
    return result["kernel"], result["seconds"]


class Operands:
    def __init__(self, rig: Rig, shape: Sequence[int], dtype: str) -> None:
        m, n, k = (edge // rig.shrink for edge in shape)
        self.rig = rig
        self.title = f"{dtype} {m}x{n}x{k}"
        self.teraflops = 2e-12 * m * n * k
        self.names = [
            rig.generate("a.npy", "normal", f"{m}x{k}", dtype, 1),
            rig.generate("b.npy", "normal", f"{k}x{n}", dtype, 2),
        ]
        self.a, self.b = map(rig.load, self.names)
        self.check = is_product_of(self.a, self.b, TOLERANCE[dtype])

    def rate(self, how: str, check: Check, kernel: str = "") -> tuple[str, float]:
        name, seconds = time_kernel(self.rig, self.names, how, kernel)
        shape = len(self.a), self.b.shape[1]
        sums = np.promote_types(self.a.dtype, "float32")
        if not check(np.memmap(self.rig.folder / "c.raw", sums, "r", shape=shape)):
            raise SystemExit(f"wrong result from {name} for {self.title}")
        return name, self.teraflops / seconds

    def race(self, how: str, kernels: Sequence[str] = ("",)) -> None:
        fast = how == "fast"
        check = is_product_of(self.a, self.b, TOLERANCE["fast"]) if fast else self.check
        if how == "strict":
            peer, peer_rate = self.rate("clblast", check)
        else:
            peer = "cuBLAS TF32" if fast else "cuBLAS"
            # cuBLAS rounds a product of float16 to float16.
            rounded = self.a.dtype == np.float16
            loose = is_product_of(self.a, self.b, TOLERANCE["fast"]) if rounded else check
            peer_rate = self.teraflops / time_cublas(self.a, self.b, fast, loose)
        for kernel in kernels:
            name, rate = self.rate(how, check, kernel)
            print(
                f"{self.title} {how}: {name} {rate:.1f} TFLOP/s, {peer} {peer_rate:.1f}, "
                f"{rate / peer_rate:.2f}x"
            )


def kernels(rig: Rig) -> None:
    if not rig.gpu or not find_spec("torch"):
        print("skipped: the kernels need a GPU, and PyTorch to run cuBLAS")
        return
    for shape in [(2048,) * 3, (8191, 8193, 4099), (16384,) * 3]:
        Operands(rig, shape, "float32").race("full")
    single = Operands(rig, (8192,) * 3, "float32")
    single.race("full", ["", "mma"])
    single.race("fast", ["", "mma"])
    single.race("strict")
    double = Operands(rig, (8192,) * 3, "float64")
    double.race("full", ["mma-f64"])
    double.race("strict")


def short_sums(rig: Rig) -> None:
    if not rig.gpu or not find_spec("torch"):
        print("skipped: the kernels need a GPU, and PyTorch to run cuBLAS")
        return
    for depth in (128, 384, 768):
        Operands(rig, (262144, 2048, depth), "float32").race("full")
    Operands(rig, (8192,) * 3, "float16").race("full")


def on_the_host(rig: Rig) -> None:
    operands = Operands(rig, (4096,) * 3, "float32")
    ours = rig.ours(["gemm", *operands.names], operands.check, "host")
    peers = array_peers(rig, ["NumPy", "mapped OpenBLAS"], "gemm", operands.names)
    print_race(f"gemm {operands.title}", ours, rig.theirs(peers, operands.check))


@contextmanager
def empty_kernel_caches() -> Iterator[dict[str, str]]:
    with tempfile.TemporaryDirectory(prefix="gpuproc-bench-") as folder:
        yield {name: tempfile.mkdtemp(dir=folder) for name in KERNEL_CACHES}


def file_to_file(rig: Rig) -> None:
    if not rig.gpu:
        print("skipped: the large products need a GPU")
        return
    operands = Operands(rig, (16384,) * 3, "float32")
    arguments = ["gemm", *operands.names]
    ours = rig.ours(arguments, operands.check)
    peers = array_peers(rig, ["CuPy", "PyTorch", "pinned CuPy"], "gemm", operands.names)
    print_race(f"gemm {operands.title}", ours, rig.theirs(peers, operands.check))
    limited = rig.ours([*arguments, "--memory", "1G", "--device-memory", "1G"], operands.check)
    print_race("the same in 1G of each memory", limited, [])
    print(f"  {limited.seconds / ours.seconds:.2f}x the time without limits")
    first = rig.ours(arguments, operands.check, setting=empty_kernel_caches)
    theirs = rig.theirs(peers, operands.check, empty_kernel_caches)
    print_race("the same with empty kernel caches", first, theirs)


def gram(rig: Rig) -> None:
    if not rig.gpu:
        print("skipped: the Gram matrix needs a GPU")
        return
    shape = f"{1_000_000 // rig.shrink}x8192"
    name = rig.generate("x.npy", "normal", shape, "float32")
    x = rig.load(name)
    error = error_meter(x.T, x)
    ours = rig.ours(["gemm", name, name, "--trans-a"], lambda c: error(c) < TOLERANCE["float32"])
    errors = [error(rig.load(OUTPUT))]

    def near(c: Array) -> bool:
        """A running float32 sum of a million squares drifts, so the peers get more room."""
        errors.append(error(c))
        return errors[-1] < 1e-2

    peers = array_peers(rig, ["CuPy", "pinned CuPy"], "gram", [name])
    print_race(f"X^T X, X {shape} float32", ours, rig.theirs(peers, near))
    print("  relative errors, ours first: " + ", ".join(f"{each:.1e}" for each in errors))
