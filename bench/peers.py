"""The programs that gpuproc races, each of one kind and run as a process of its own."""

import ctypes
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

KINDS = EVERYDAY, EXPERT = "everyday", "expert"
OUTPUT = "out.npy"
ROOT = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Peer:
    kind: str
    name: str
    command: Sequence[object]
    output: str = OUTPUT
    needs: Sequence[str] = ()  # Python modules and shared libraries
    env: dict[str, str] = field(default_factory=dict)

    @property
    def uses_gpu(self) -> bool:
        return "cupy" in self.needs or "torch" in self.needs

    def lacks(self) -> str | None:
        program = str(self.command[0])
        return first_missing(self.needs) if shutil.which(program) else program


def is_installed(need: str) -> bool:
    try:
        return bool(ctypes.CDLL(need) if ".so" in need else find_spec(need))
    except OSError:
        return False


def first_missing(needs: Sequence[str]) -> str | None:
    return next((need for need in needs if not is_installed(need)), None)


def script(
    name: str,
    run: Callable[..., None],
    words: Sequence[str],
    output: str = OUTPUT,
    needs: Sequence[str] = (),
    blas_threads: bool = False,
) -> Peer:
    """Calls run(output, *words). Its package, bench.everyday or bench.expert, gives its kind."""
    kind = run.__module__.split(".")[1]
    call = f"import sys, {run.__module__} as script; script.{run.__name__}(*sys.argv[1:])"
    env = {"PYTHONPATH": ":".join([str(ROOT), *filter(None, [os.getenv("PYTHONPATH")])])}
    # OpenBLAS's threads spin for a while after they start, in the way of a script's own.
    if kind == EXPERT and not blas_threads:
        env["OPENBLAS_NUM_THREADS"] = "1"
    return Peer(kind, name, [sys.executable, "-c", call, output, *words], output, needs, env)
