"""Two ways to map a function over items on all cores, with the results in order."""

import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, BinaryIO

CORES = len(os.sched_getaffinity(0))


def cut(rows: range, step: int) -> list[range]:
    return [rows[start : start + step] for start in range(0, len(rows), step)]


def deal(items: Sequence[Any], hands: int = CORES) -> list[Sequence[Any]]:
    return [items[first::hands] for first in range(min(hands, len(items)))]


def on_threads(function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    with ThreadPoolExecutor(CORES) as pool:
        yield from pool.map(function, items)


def fork(function: Callable[[Any], Any], items: Sequence[Any]) -> BinaryIO:
    receiving, sending = os.pipe()
    if os.fork() == 0:
        with open(sending, "wb") as pipe:
            for item in items:
                pickle.dump(function(item), pipe)
                pipe.flush()
        os._exit(0)
    os.close(sending)
    return open(receiving, "rb")


def on_processes(function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    """For calls so short that threads would queue for the interpreter's lock."""
    pipes = [fork(function, share) for share in deal(items)]
    for index in range(len(items)):
        yield pickle.load(pipes[index % len(pipes)])
    for _ in pipes:
        os.wait()


WORKERS = {"threads": on_threads, "processes": on_processes}
