"""The median of a stack of frames, each worker sorting its own pixels."""

from collections.abc import Sequence

import numpy as np

from bench.expert.workers import WORKERS, cut, deal

BLOCK_BYTES = 256 << 10


def by_sorting(output: str, workers: str, name: str) -> None:
    """NumPy sorts short contiguous rows with vector instructions, faster than it partitions."""
    x = np.load(name, mmap_mode="r")
    pixels = x.reshape(len(x), -1)
    dtype = np.result_type(x.dtype, 0.5)
    out = np.lib.format.open_memmap(output, "w+", dtype, x.shape[1:]).reshape(-1)
    # Without AVX-512 it has those instructions for 32 bits, but not for 16.
    has_16_bits = np._core._multiarray_umath.__cpu_features__.get("AVX512_ICL")  # type: ignore[attr-defined]
    sorted_as = x.dtype if x.itemsize > 2 or has_16_bits else np.dtype("u4")

    def work(spans: Sequence[range]) -> None:
        for span in spans:
            # The first copy stays in the cache, where turning it is cheap.
            block = np.array(pixels[:, span.start : span.stop]).T.astype(sorted_as, order="C")
            block.sort()
            middle = block[:, (len(x) - 1) // 2].astype(dtype) + block[:, len(x) // 2]
            out[span.start : span.stop] = middle / 2

    spans = cut(range(pixels.shape[1]), max(1, BLOCK_BYTES // (len(x) * x.itemsize)))
    list(WORKERS[workers](work, deal(spans)))
