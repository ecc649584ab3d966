"""Exact nearest neighbours, and products of integers."""

import time
from collections.abc import Callable
from importlib.util import find_spec

import numpy as np

from bench.array_peers import array_peers, declare
from bench.expert import neighbours as expert
from bench.expert.workers import cut
from bench.jobs import NEIGHBOURS
from bench.peers import Peer, script
from bench.rig import Array, Check, Rig, print_race
from bench.signals import KEEP_FREED_MEMORY

PLAIN = "q @ x.T"
NAMES = ["q.npy", "x.npy"]
CHECKED_QUERIES = 32
SLAB_ROWS = 2048
TOLERANCE = 1e-5
EDGE = 1000
KERNEL_QUERIES = 8192

# From the sums and the rows of the database.
Score = Callable[[Array, Array], Array]
WITH_TERMS: dict[str, tuple[str, Score]] = {
    "cosine": ("(q @ x.T) / norm(x, axis=1)", lambda sums, x: sums / np.linalg.norm(x, axis=1)),
    "distance": (
        "2 * (q @ x.T) - sum(x * x, axis=1)",
        lambda sums, x: 2 * sums - np.sum(x * x, axis=1),
    ),
}


def search_by(value: str) -> list[str]:
    return ["eval", f"score, id = top_k({value}, {NEIGHBOURS}); id", "q=q.npy", "x=x.npy"]


def is_best_by(rig: Rig, score: Score) -> Check:
    """Checks some queries against float64, in which near ties are free."""
    q, x = map(rig.load, NAMES)
    checked = np.linspace(0, len(q) - 1, CHECKED_QUERIES).astype(int)
    slabs = (x[slab.start : slab.stop].astype("f8") for slab in cut(range(len(x)), SLAB_ROWS))
    true = np.hstack([score(q[checked].astype("f8") @ slab.T, slab) for slab in slabs])
    want = -np.sort(np.partition(-true, NEIGHBOURS, axis=1)[:, :NEIGHBOURS], axis=1)

    def check(ids: Array) -> bool:
        return ids.shape == (len(q), NEIGHBOURS) and np.allclose(
            np.take_along_axis(true, ids[checked], 1), want, rtol=TOLERANCE, atol=0
        )

    return check


def make_data(rig: Rig, queries: int, rows: int, depth: int) -> tuple[str, Check]:
    """Gives a title, and the check of a plain search."""
    rows //= rig.shrink
    rig.generate("q.npy", "normal", f"{queries}x{depth}", "float32", seed=1)
    rig.generate("x.npy", "normal", f"{rows}x{depth}", "float32")
    title = f"top {NEIGHBOURS} for {queries} queries in {rows}x{depth} float32"
    return title, is_best_by(rig, lambda sums, _: sums)


def host_peers() -> list[Peer]:
    peers = [script(f"NumPy's {way}", expert.with_numpy, [way, *NAMES]) for way in expert.METHODS]
    for peer in peers:
        peer.env.update(KEEP_FREED_MEMORY)
    for way in ("index", "knn"):
        words = [way, *NAMES]
        peers.append(
            script(f"Faiss's {way}", expert.with_faiss, words, needs=["faiss"], blas_threads=True)
        )
    return peers


def on_the_host(rig: Rig) -> None:
    title, check = make_data(rig, 1000, 200_000, 128)
    print_race(title, rig.ours(search_by(PLAIN), check, "host"), rig.theirs(host_peers(), check))


def time_pytorch(rig: Rig, check: Check) -> float:
    """SGEMM and topk, on data that is on the device."""
    import torch

    q, x = (torch.from_numpy(np.array(rig.load(name))).cuda() for name in NAMES)
    seconds = []
    for _ in range(2):
        torch.cuda.synchronize()
        start = time.perf_counter()
        ids = np.vstack([expert.by_pytorch(block, x) for block in q.split(expert.GPU_BLOCK[0])])
        seconds.append(time.perf_counter() - start)
    if not check(ids):
        raise SystemExit("wrong result from PyTorch")
    return min(seconds)


def in_the_kernels(rig: Rig, depth: int, target: int) -> None:
    """Ours is the time of all the device's kernels, those that load, pack and choose too."""
    title, check = make_data(rig, KERNEL_QUERIES, 1_000_000, depth)
    teraflops = 2e-12 * KERNEL_QUERIES * rig.load("x.npy").size
    ours = rig.ours(search_by(PLAIN), check)
    print_race(title, ours, [])
    rate = teraflops / ours.report["stages"]["kernel"]
    print(f"  {rate:.0f} TFLOP/s in its kernels (the target is {target})")
    if find_spec("torch"):
        peer_rate = teraflops / time_pytorch(rig, check)
        print(f"  {rate / peer_rate:.1f}x PyTorch's {peer_rate:.0f} TFLOP/s")


def whole_process(rig: Rig) -> None:
    title, check = make_data(rig, 20_000, 2_000_000, 768)
    peers = [
        script(name, expert.on_the_gpu, [library, *NAMES], needs=["cupy", library])
        for name, library in (("pinned CuPy", "cupy"), ("pinned PyTorch", "torch"))
    ]
    peers.append(declare("PyTorch", ["neighbours", *NAMES]))
    ours = rig.ours(search_by(PLAIN), check, "auto")
    print_race(title, ours, rig.theirs(rig.rehearsed(peers), check))
    for name, (value, score) in WITH_TERMS.items():
        seconds = rig.ours(search_by(value), is_best_by(rig, score), "auto").seconds
        print(f"  by {name}, with the norms: {seconds:.3f} s")


def integers(rig: Rig, dtype: str, bits: int) -> None:
    """NumPy wraps, and keeps int32, where gpuproc would give int64 or refuse."""
    rng = np.random.default_rng(0)
    a, b = rng.integers(-(2**bits), 2**bits, (2, EDGE, EDGE)).astype(dtype)
    np.save(rig.folder / "a.npy", a)
    np.save(rig.folder / "b.npy", b)
    rows = np.s_[:: EDGE // CHECKED_QUERIES]
    want = a[rows] @ b

    def check(got: Array) -> bool:
        return got.dtype == want.dtype and np.array_equal(got[rows], want)

    ours = rig.ours(
        ["gemm", "a.npy", "b.npy", "--dtype", dtype, "--overflow", "wrap"], check, "host"
    )
    theirs = rig.theirs(array_peers(rig, ["NumPy"], "gemm", ["a.npy", "b.npy"]), check)
    print_race(f"gemm of {EDGE}x{EDGE} {dtype}, values of {bits} bits and a sign", ours, theirs)


def all_jobs(rig: Rig) -> None:
    on_the_host(rig)
    for dtype, bits in (("int32", 10), ("int32", 31), ("int64", 26), ("int64", 63)):
        integers(rig, dtype, bits)
    if rig.gpu:
        # First, while this process does not keep the GPU awake.
        whole_process(rig)
        in_the_kernels(rig, 128, 100)
        in_the_kernels(rig, 768, 250)
