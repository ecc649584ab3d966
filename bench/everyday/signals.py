"""SciPy's and CuPy's own calls on whole signals, in the precision that NumPy's rules give."""

import numpy as np

from bench.signal_jobs import SEGMENT, peaks


def welch(output: str, name: str) -> None:
    """A channel at a time, since it holds several copies of its input. It would take float32 data
    in float32, whatever the window."""
    import scipy.fft
    import scipy.signal

    def channel(x: np.ndarray) -> np.ndarray:
        _, power = scipy.signal.welch(x.astype("f8"), window=np.hanning(SEGMENT), detrend=False)
        power[1:-1] /= 2
        return np.asarray(power)

    with scipy.fft.set_workers(-1):
        np.save(output, [channel(x) for x in np.load(name, mmap_mode="r").T])


def correlate(output: str, frames: str, reference: str) -> None:
    import scipy.fft

    with scipy.fft.set_workers(-1):
        kernel = scipy.fft.rfft2(np.load(reference)).conj()
        np.save(output, peaks(scipy.fft, np.load(frames, mmap_mode="r"), kernel))


def correlate_with_cupy(output: str, frames: str, reference: str) -> None:
    import cupy

    kernel = cupy.fft.rfft2(cupy.asarray(np.load(reference))).conj()
    np.save(output, peaks(cupy.fft, cupy.asarray(np.load(frames, mmap_mode="r")), kernel).get())
