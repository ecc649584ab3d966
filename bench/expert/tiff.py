"""Sum a TIFF stack a page at a time on all cores, without holding it."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import tifffile


def page_by_page(output: str, name: str) -> None:
    workers = os.cpu_count() or 1

    def share(first: int) -> Any:
        with tifffile.TiffFile(name) as file:
            total = np.zeros(file.pages.first.shape, np.uint64)
            for number in range(first, len(file.pages), workers):
                total += file.pages[number].asarray(maxworkers=1)
            return total

    with ThreadPoolExecutor(workers) as pool:
        np.save(output, sum(pool.map(share, range(workers))))
