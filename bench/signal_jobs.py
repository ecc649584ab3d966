"""The steps of the signal jobs, for any library with NumPy's names."""

from typing import Any

SEGMENT = 1024
HOP = SEGMENT // 2


def count_segments(samples: int) -> int:
    return (samples - SEGMENT) // HOP + 1


def summed_power(xp: Any, fft: Any, x: Any, window: Any) -> Any:
    """Of the segments of a recording with a channel in each column."""
    x = xp.ascontiguousarray(x.T, window.dtype)
    shape = (len(x), count_segments(x.shape[1]), SEGMENT)
    steps = (x.strides[0], HOP * x.itemsize, x.itemsize)
    z = fft.rfft(xp.lib.stride_tricks.as_strided(x, shape, steps) * window)
    parts = z.view(window.dtype)
    squares = xp.einsum("csk,csk->ck", parts, parts)
    return squares[:, ::2] + squares[:, 1::2]


def peaks(fft: Any, frames: Any, kernel: Any) -> Any:
    """Where each frame best matches the one whose conjugate spectrum is `kernel`."""
    z = fft.rfft2(frames)
    z *= kernel
    return fft.irfft2(z).reshape(len(frames), -1).argmax(axis=1)
