"""Runs and times whole processes in a scratch folder."""

import ctypes
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Check = Callable[[Array], bool]

PEERS = Path(__file__).with_name("peers.py")
MODULES = {
    "NumPy": "numpy",
    "CuPy": "cupy",
    "PyTorch": "torch",
    "numexpr": "numexpr",
    "Dask": "dask",
    "SciPy": "scipy",
    "SciPy in blocks": "scipy",
}
ON_THE_GPU = ("CuPy", "PyTorch")
OUTPUT = "out.npy"
PR_SET_THP_DISABLE = 41


@contextmanager
def small_pages() -> Iterator[None]:
    """Processes started meanwhile get no huge pages."""

    def disable(flag: int) -> None:
        if ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, *map(ctypes.c_ulong, (flag, 0, 0, 0))):
            raise SystemExit("cannot turn huge pages off")

    disable(1)
    try:
        yield
    finally:
        disable(0)


@dataclass
class Run:
    seconds: float
    report: dict[str, Any]


class Rig:
    def __init__(self, build: Path, folder: Path, device: str | None, repeats: int) -> None:
        self.build = build.resolve()
        self.folder = folder
        self.repeats = repeats
        self.peer_times: dict[tuple[object, ...], dict[str, float]] = {}
        self.ceilings: dict[str, float] = {}
        devices = json.loads(self.call(self.build / "gpuproc", "devices", "--json"))
        self.gpu = next((entry["name"] for entry in devices if entry["type"] == "gpu"), None)
        self.device = device or ("gpu" if self.gpu else "auto")

    def call(self, *command: object, env: dict[str, str] | None = None) -> str:
        # Each BLAS must find the processor by itself, as it does for users.
        clean = {name: value for name, value in os.environ.items() if "OPENBLAS" not in name}
        words = [str(word) for word in command]
        return subprocess.check_output(words, cwd=self.folder, env=clean | (env or {}), text=True)

    def load(self, name: str) -> Array:
        array: Array
        if name.endswith(".npy"):
            array = np.load(self.folder / name, mmap_mode="r")
        else:
            import h5py

            with h5py.File(self.folder / name) as file:
                array = file["data"][...]
        return array

    def generate(self, name: str, kind: str, shape: object, dtype: str, seed: int = 0) -> str:
        options = ["--shape", shape, "--dtype", dtype, "--seed", seed, "--device", "host"]
        # Other programs' files are in small pages, which are slower to read.
        with small_pages():
            self.call(self.build / "gpuproc", "generate", kind, *options, "-o", name, "-f")
        return name

    def clear(self) -> None:
        for path in self.folder.iterdir():
            path.unlink()

    def timed(self, *command: object) -> float:
        for output in self.folder.glob("out.*"):
            output.unlink()
        start = time.perf_counter()
        self.call(*command)
        return time.perf_counter() - start

    def ours(
        self,
        arguments: Sequence[object],
        check: Check,
        device: str | None = None,
        output: str = OUTPUT,
    ) -> Run:
        """The median run. One more comes first, to fill the caches."""
        command = [self.build / "gpuproc", "--device", device or self.device, *arguments]
        command += [] if "--json" in arguments else ["-o", output]
        runs = []
        for _ in range(self.repeats + 1):
            seconds = self.timed(*command, "--report", "report.json")
            runs.append(Run(seconds, json.loads((self.folder / "report.json").read_text())))
        if "--json" in arguments:
            figures = json.loads(self.call(*command))
            np.save(self.folder / OUTPUT, list(figures.values())[1:])
        if not check(self.load(output)):
            raise SystemExit(f"wrong result from gpuproc {arguments}")
        return sorted(runs[1:], key=lambda run: run.seconds)[self.repeats // 2]

    def peer(self, library: str, job: str, inputs: Sequence[str], check: Check) -> dict[str, float]:
        """Seconds with the inputs loaded and mapped. A run of over two seconds is not repeated."""
        if not find_spec(MODULES[library]) or (library in ON_THE_GPU and not self.gpu):
            print(f"  skipped {library}: it is not installed, or there is no GPU")
            return {}
        # Two groups may race the same peer on the same data.
        key = (
            library,
            job,
            *((name, self.load(name).shape, self.load(name).dtype) for name in inputs),
        )
        if key in self.peer_times:
            return self.peer_times[key]
        times = self.peer_times[key] = {}
        # Loading needs the memory twice over, and is the slower way for large files.
        large = sum((self.folder / name).stat().st_size for name in inputs) >= 4 << 30
        for reading in ["map"] if large else ["load", "map"]:
            command = [sys.executable, PEERS, library, reading, job, OUTPUT, *inputs]
            runs = [self.timed(*command)]
            while runs[0] < 2 and len(runs) < self.repeats:
                runs.append(self.timed(*command))
            if not check(self.load(OUTPUT)):
                raise SystemExit(f"wrong result from {library} for {job}")
            times[f"{library} ({reading})"] = statistics.median(runs)
        return times

    def warm_peers(self, libraries: Sequence[str] = ON_THE_GPU) -> None:
        """Lets the GPU libraries load and compile their kernels before they are timed."""
        name = self.generate("warm.npy", "uniform", 64, "float32")
        jobs = [("CuPy", job, 2) for job in ("multiply", "dot", "formula")]
        jobs += [
            ("CuPy", "mean", 1),
            ("CuPy", "stats", 1),
            ("CuPy", "fft", 1),
            ("PyTorch", "dot", 2),
        ]
        for library, job, inputs in jobs:
            if self.gpu and library in libraries and find_spec(MODULES[library]):
                self.timed(sys.executable, PEERS, library, "load", job, OUTPUT, *[name] * inputs)


def print_race(title: str, ours: Run, peers: dict[str, float]) -> None:
    ratio = f"{min(peers.values()) / ours.seconds:.2f}x the fastest peer" if peers else "no peer"
    print(f"{title}: {ours.seconds:.3f} s on {ours.report['device']}, {ratio}")
    if peers:
        print("  " + ", ".join(f"{name} {seconds:.3f} s" for name, seconds in peers.items()))
    report = ours.report
    busiest = report["stages"][report["limited_by"]]
    print(
        f"  start-up {report['startup_seconds']:.2f} s, then {report['streaming_seconds']:.2f} s, "
        f"which is {report['streaming_seconds'] / busiest:.2f}x the busiest stage "
        f"({report['limited_by']}); peak memory {report['peak_memory'] / 2**20:.0f} MiB"
    )
