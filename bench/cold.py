"""A job whose input is on a disk, and not in the page cache."""

import ctypes
import mmap
import os
import resource
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from bench.formulas import race_mean
from bench.rig import Rig, Setting

PEERS = ("NumPy", "threads", "processes", "threads with O_DIRECT")


def evict(path: Path) -> bool:
    """False if a page stays in the cache, as all do on tmpfs."""
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    mapping = np.memmap(path, mode="r")
    cached = np.ones(-(-len(mapping) // mmap.PAGESIZE), np.uint8)
    ctypes.CDLL(None).mincore(mapping.ctypes, ctypes.c_size_t(len(mapping)), cached.ctypes)
    return not (cached & 1).any()


def bytes_from_disk() -> int:
    return 512 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock


def evicted(path: Path) -> Setting:
    @contextmanager
    def setting() -> Iterator[dict[str, str]]:
        if not evict(path):
            raise SystemExit(f"{path} stays in the page cache; give --disk a folder on a disk")
        before = bytes_from_disk()
        yield {}
        if bytes_from_disk() - before < path.stat().st_size:
            raise SystemExit(f"a run did not read all of {path} from a disk")

    return setting


def mean_from_disk(rig: Rig) -> None:
    with tempfile.TemporaryDirectory(prefix="gpuproc-bench-", dir=rig.disk) as folder:
        path = Path(folder).resolve() / "x.npy"
        print(f"input in {rig.disk}; every run finds none of it cached, and reads it all from disk")
        race_mean(rig, str(path), PEERS, evicted(path))
