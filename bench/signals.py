"""Formulas with transforms inside: Welch's method, and the cross-correlation of frames."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from bench.everyday import signals as everyday
from bench.expert import signals as expert
from bench.expert.workers import cut, on_threads
from bench.peers import Peer, script
from bench.rig import Array, Rig, small_pages
from bench.signal_jobs import HOP, SEGMENT, count_segments

WELCH = f"""w = hanning({SEGMENT});
segments = sliding_window_view(x, {SEGMENT}, axis=0)[::{HOP}];
mean(abs(rfft(segments * w))**2, axis=0) / sum(w**2)"""
CORRELATION = "argmax(irfft2(rfft2(x) * conj(rfft2(r))), axis=(1, 2))"
CHANNELS = 8
EDGE = 512
TOLERANCE = 1e-9
# Else glibc gives each block's arrays back to the system, which more than doubles a script's time.
KEEP_FREED_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
}


def size_of(rig: Rig) -> int:
    return (4 << 30 if rig.gpu else 512 << 20) // rig.shrink


def experts(run: Callable[..., None], names: Sequence[str]) -> list[Peer]:
    needs = {"threads": "scipy", "processes": "scipy", expert.GPU: "cupy"}
    peers = [script(name, run, [name, *names], needs=[need]) for name, need in needs.items()]
    return [replace(peer, env=peer.env | KEEP_FREED_MEMORY) for peer in peers]


def true_spectrum(x: Array) -> Array:
    window = np.hanning(SEGMENT)
    segments = np.lib.stride_tricks.sliding_window_view(x, SEGMENT, axis=0)[::HOP]

    def power(part: range) -> Array:
        z = np.fft.rfft(segments[part.start : part.stop] * window)
        return np.asarray(np.sum(z.real**2 + z.imag**2, axis=0))

    total = sum(on_threads(power, cut(range(count_segments(len(x))), 64)))
    return np.asarray(total / len(segments) / np.sum(window**2))


def welch(rig: Rig, dtype: str) -> None:
    """The window is float64, and so is everyone's arithmetic."""
    size = size_of(rig)
    samples = size // CHANNELS // np.dtype(dtype).itemsize
    rig.generate("x.npy", "uniform", f"{samples}x{CHANNELS}", dtype)
    want = true_spectrum(rig.load("x.npy"))

    def check(got: Array) -> bool:
        return got.dtype == want.dtype and np.allclose(got, want, rtol=TOLERANCE, atol=0)

    peers = experts(expert.welch, ["x.npy"])
    # It takes half a minute for each GiB of float32, and many times that much memory.
    if dtype == "float32" and not rig.gpu:
        peers.append(script("scipy.signal.welch", everyday.welch, ["x.npy"], needs=["scipy"]))
    title = f"Welch of {size / 2**30:g} GiB of {dtype}, {CHANNELS} channels"
    rig.race(title, ["eval", WELCH, "x=x.npy"], check, rig.rehearsed(peers))


def correlation(rig: Rig) -> None:
    """Each frame is the reference, shifted and under as much noise again."""
    size = size_of(rig)
    count = size // EDGE**2 // 4
    reference = rig.load(rig.generate("r.npy", "normal", f"{EDGE}x{EDGE}", "float32", seed=1))
    rig.generate("x.npy", "normal", f"{count}x{EDGE}x{EDGE}", "float32")
    shifts = np.random.default_rng(0).integers(EDGE**2, size=count)
    with small_pages():
        for frame, shift in zip(np.load(rig.folder / "x.npy", mmap_mode="r+"), shifts, strict=True):
            frame += np.roll(reference, divmod(shift, EDGE), (0, 1))

    def check(got: Array) -> bool:
        return np.array_equal(got, shifts)

    names = ["x.npy", "r.npy"]
    peers = [
        *experts(expert.correlate, names),
        script("SciPy", everyday.correlate, names, needs=["scipy"]),
        script("CuPy", everyday.correlate_with_cupy, names, needs=["cupy"]),
    ]
    title = f"cross-correlation of {count} float32 frames of {EDGE} x {EDGE}"
    rig.race(title, ["eval", CORRELATION, "x=x.npy", "r=r.npy"], check, rig.rehearsed(peers))


def spectra(rig: Rig) -> None:
    for dtype in ("float32", "int16"):
        welch(rig, dtype)
