"""What the jobs compute, for any library with NumPy's names."""

from collections.abc import Callable
from typing import Any

VARIABLE = "data"
SERIES_EDGE = 8
COMPONENTS = 16
NEIGHBOURS = 10
PERCENTILE = 90


def scale_sqrt(xp: Any, x: Any) -> Any:
    y = x * 2.5
    y += 25
    return xp.sqrt(y, out=y)


def stats(xp: Any, x: Any) -> Any:
    """With the plain functions, which are faster than those that leave NaNs out."""
    total = x.sum()
    return xp.stack([xp.isnan(x).sum(), x.min(), x.max(), total, total / x.size, x.std()])


def fahrenheit(kelvin: Any) -> Any:
    return kelvin * 1.8 - 459.67


def leading_vectors(xp: Any, scatter: Any) -> Any:
    """Reads only the lower triangle."""
    return xp.linalg.eigh(scatter)[1][:, : -COMPONENTS - 1 : -1]


def pca(xp: Any, x: Any) -> Any:
    """A running float32 sum down the columns would be too far off."""
    c = x - x.mean(axis=0, dtype="f8").astype(x.dtype)
    return c @ leading_vectors(xp, c.T @ c)


def neighbours(torch: Any, q: Any, x: Any) -> Any:
    """A few hundred queries at a time, since all the scores would not fit on a GPU."""
    return torch.cat([(part @ x.T).topk(NEIGHBOURS).indices for part in q.split(512)])


JOBS: dict[str, Callable[..., Any]] = {
    "multiply": lambda xp, a, b: a * b,
    "times-10": lambda xp, a: a * 10,
    "times-2.5": lambda xp, a: a * 2.5,
    "scale-sqrt": scale_sqrt,
    "dot": lambda xp, a, b: xp.dot(a, b),
    "gemm": lambda xp, a, b: a @ b,
    "gram": lambda xp, x: x.T @ x,
    "pca": pca,
    "neighbours": neighbours,
    "formula": lambda xp, a, b: xp.sqrt(a * a + b * b) * xp.exp(-a) + xp.sin(b),
    "mean": lambda xp, x: x.mean(axis=0),
    "median": lambda xp, x: xp.median(x, axis=0),
    "sort": lambda xp, x: xp.sort(x),
    "argsort": lambda xp, x: xp.argsort(x),
    "cumsum": lambda xp, x: xp.cumsum(x, axis=0, dtype="f8").astype(x.dtype),
    "stats": stats,
    "sinograms": lambda xp, x: xp.ascontiguousarray(x.transpose(1, 0, 2)),
    "fft": lambda xp, x: xp.fft.fft(x),
    "rfft": lambda xp, x: xp.fft.rfft(x),
}

NUMEXPR = {"multiply": "a * b", "formula": "sqrt(a*a + b*b) * exp(-a) + sin(b)"}
