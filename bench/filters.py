"""Gaussians and medians of each frame, and long and short FIR filters of one signal."""

from dataclasses import replace

import numpy as np

from bench.expert import filters as expert
from bench.expert.workers import WORKERS
from bench.peers import Peer, script
from bench.rig import Array, Rig
from bench.signals import KEEP_FREED_MEMORY
from bench.streaming import scaled

EDGE = 2048
# The rows or samples at each end that are checked, since SciPy is slow.
CHECKED_ROWS, CHECKED_SAMPLES = 200, 1 << 20
TOLERANCE = 1e-5


def race(
    rig: Rig, title: str, formula: list[str], peers: list[Peer], want: dict[int, Array]
) -> None:
    """`want` has the result's first elements under 0, and its last under -1."""

    def check(got: Array) -> bool:
        ends = {0: got.reshape(-1)[: want[0].size], -1: got.reshape(-1)[-want[-1].size :]}
        tolerance = 0 if "median" in title else TOLERANCE
        return all(np.allclose(ends[end], want[end].ravel(), 0, tolerance) for end in ends)

    peers = [replace(peer, env=peer.env | KEEP_FREED_MEMORY) for peer in peers]
    rig.race(title, ["eval", *formula], check, rig.rehearsed(peers))


def of_frames(rig: Rig, job: str, shape: str) -> None:
    from scipy import ndimage

    x = rig.load(rig.generate("x.npy", "normal", shape, "float32"))
    rows = CHECKED_ROWS + expert.RADIUS
    want = {
        0: expert.by_ndimage(ndimage, job, x[0, :rows])[:CHECKED_ROWS],
        -1: expert.by_ndimage(ndimage, job, x[-1, -rows:])[-CHECKED_ROWS:],
    }
    peers = [script(expert.GPU, expert.frames_with_cupy, [job, "x.npy"], needs=["cupy"])]
    # OpenCV has no larger medians of floats, and SciPy's would take minutes on the GPU's data.
    libraries = {"OpenCV": "cv2"} if job != "15" else {}
    libraries |= {"SciPy": "scipy.ndimage"} if job == "gaussian" or not rig.gpu else {}
    for name, library in libraries.items():
        words = ["threads", library, job, "x.npy"]
        peers.append(script(f"{name} on threads", expert.frames, words, needs=[library]))
    formula = f'median_filter(x, {job}, mode="nearest", axes=(1, 2))'
    title = f"{job} x {job} median"
    if job == "gaussian":
        formula = f"gaussian_filter(x, {expert.SIGMA}, axes=(1, 2))"
        title = f"Gaussian of sigma {expert.SIGMA}"
    race(rig, f"{title} of {shape} float32", [formula, "x=x.npy"], peers, want)


def fir(rig: Rig, count: int) -> None:
    from scipy import signal

    samples = scaled(rig, 256) * EDGE**2
    x = rig.load(rig.generate("x.npy", "normal", samples, "float32"))
    taps = signal.firwin(count, 0.1).astype("f4")
    np.save(rig.folder / "taps.npy", taps)
    length = CHECKED_SAMPLES + count // 2
    first = np.pad(x[:length].astype("f8"), (count // 2, 0), "symmetric")
    last = np.pad(x[-length:].astype("f8"), (0, count // 2), "symmetric")
    want = {
        0: signal.fftconvolve(first, taps.astype("f8"), "valid"),
        -1: signal.fftconvolve(last, taps.astype("f8"), "valid"),
    }
    names = ["x.npy", "taps.npy"]
    methods = ["scipy.signal.oaconvolve", "scipy.signal.fftconvolve"]
    methods += ["numpy.convolve"] if count < 1000 else []
    peers = [
        script(f"{method} on {workers}", expert.fir, [workers, method, *names], needs=["scipy"])
        for method in methods
        for workers in WORKERS
    ]
    for method in ("convolve", "oaconvolve"):
        peers.append(
            script(
                f"{expert.GPU}, {method}", expert.fir_with_cupy, [method, *names], needs=["cupy"]
            )
        )
    formula = ["convolve1d(x, taps)", "x=x.npy", "taps=taps.npy"]
    race(rig, f"FIR of {count} taps on {samples} float32", formula, peers, want)


def every_kind(rig: Rig) -> None:
    stack = f"{scaled(rig, 256)}x{EDGE}x{EDGE}"
    of_frames(rig, "gaussian", stack)
    # SciPy's medians take a large part of a microsecond a pixel, and several.
    of_frames(rig, "5", stack if rig.gpu else f"{max(scaled(rig, 128), 2)}x{EDGE}x{EDGE}")
    of_frames(rig, "15", stack if rig.gpu else f"2x{EDGE // rig.shrink}x{EDGE}")
    fir(rig, 101)
    fir(rig, 10_001)
