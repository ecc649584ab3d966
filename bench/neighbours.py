"""Exact nearest neighbours, and products of integers."""

import numpy as np

from bench.array_peers import array_peers
from bench.expert import neighbours as expert
from bench.expert.workers import cut
from bench.jobs import NEIGHBOURS
from bench.peers import Peer, script
from bench.rig import Array, Check, Rig, print_race
from bench.signals import KEEP_FREED_MEMORY, warmed

FORMULA = f"score, id = top_k(q @ x.T, {NEIGHBOURS}); id"
SEARCH = ["eval", FORMULA, "q=q.npy", "x=x.npy"]
NAMES = ["q.npy", "x.npy"]
CHECKED_QUERIES = 32
SLAB_ROWS = 65536
TOLERANCE = 1e-5
EDGE = 1000


def make_data(rig: Rig, queries: int, rows: int, depth: int) -> tuple[str, Check]:
    """Gives a title, and a check of some queries against float64, in which near ties are free."""
    rows //= rig.shrink
    q = rig.load(rig.generate("q.npy", "normal", f"{queries}x{depth}", "float32", seed=1))
    x = rig.load(rig.generate("x.npy", "normal", f"{rows}x{depth}", "float32"))
    checked = np.linspace(0, queries - 1, CHECKED_QUERIES).astype(int)
    slabs = (x[slab.start : slab.stop].astype("f8") for slab in cut(range(rows), SLAB_ROWS))
    true = np.hstack([q[checked].astype("f8") @ slab.T for slab in slabs])
    want = -np.sort(np.partition(-true, NEIGHBOURS, axis=1)[:, :NEIGHBOURS], axis=1)

    def check(ids: Array) -> bool:
        return ids.shape == (queries, NEIGHBOURS) and np.allclose(
            np.take_along_axis(true, ids[checked], 1), want, rtol=TOLERANCE, atol=0
        )

    return f"top {NEIGHBOURS} for {queries} queries in {rows}x{depth} float32", check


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
    print_race(title, rig.ours(SEARCH, check, "host"), rig.theirs(host_peers(), check))


def on_the_gpu(rig: Rig) -> None:
    for depth in (128, 768):
        title, check = make_data(rig, 8192, 1_000_000, depth)
        ours = rig.ours(SEARCH, check)
        print_race(title, ours, [])
        operations = 2 * 8192 * rig.load("x.npy").size
        print(f"  {operations / ours.report['stages']['kernel'] / 1e12:.0f} TFLOP/s in its kernels")
    title, check = make_data(rig, 20_000, 2_000_000, 768)
    peers = [
        script(name, expert.on_the_gpu, [library, *NAMES], needs=["cupy", library])
        for name, library in (("pinned CuPy", "cupy"), ("pinned PyTorch", "torch"))
    ]
    print_race(title, rig.ours(SEARCH, check), rig.theirs(warmed(rig, peers), check))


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
        on_the_gpu(rig)
