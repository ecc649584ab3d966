"""Runs and times whole processes in a scratch folder."""

import ctypes
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.expert.stores import tensorstore_array
from bench.peers import EXPERT, KINDS, OUTPUT, Peer

Array = NDArray[Any]
Check = Callable[[Array], bool]
# What holds around each timed run, ours and the peers' alike. It gives variables to set.
Setting = Callable[[], AbstractContextManager[dict[str, str]]]

# An everyday script that is slow, and anything that takes long, is timed only once.
SLOW_SECONDS, LONG_SECONDS = 2, 4
REHEARSAL_BYTES = 32 << 20
CONTENDER = 1.3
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


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()


def as_it_is() -> AbstractContextManager[dict[str, str]]:
    return nullcontext({})


def first_rows(array: Array) -> Array:
    return array[: REHEARSAL_BYTES // array.strides[0]]


@dataclass
class Run:
    seconds: float
    report: dict[str, Any]
    baseline_seconds: float | None = None


@dataclass
class PeerRun:
    peer: Peer
    seconds: float
    output_bytes: int


class Rig:
    def __init__(
        self, build: Path, folder: Path, disk: Path, device: str | None, repeats: int, shrink: int
    ) -> None:
        self.build = build.resolve()
        self.folder = folder
        self.disk = disk
        self.repeats = repeats
        self.shrink = shrink
        self.baseline: Path | None = None
        self.kinds: Sequence[str] = KINDS
        self.cells = ""
        devices = json.loads(self.call(self.build / "gpuproc", "devices", "--json"))
        self.gpu = next((entry["name"] for entry in devices if entry["type"] == "gpu"), None)
        self.device = device or ("gpu" if self.gpu else "auto")

    def call(
        self, *command: object, env: dict[str, str] | None = None, folder: Path | None = None
    ) -> str:
        # Each BLAS must find the processor by itself, as it does for users.
        clean = {name: value for name, value in os.environ.items() if "OPENBLAS" not in name}
        words = [str(word) for word in command]
        variables = clean | (env or {})
        return subprocess.check_output(words, cwd=folder or self.folder, env=variables, text=True)

    def load(self, name: str) -> Array:
        array: Array
        if name.endswith(".npy"):
            array = np.load(self.folder / name, mmap_mode="r")
        elif name.endswith(".zarr"):
            array = tensorstore_array(str(self.folder / name)).read().result()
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
            remove(path)

    def timed(
        self, *command: object, env: dict[str, str] | None = None, setting: Setting = as_it_is
    ) -> float:
        for output in self.folder.glob("out.*"):
            remove(output)
        with setting() as variables:
            start = time.perf_counter()
            self.call(*command, env=(env or {}) | variables)
            return time.perf_counter() - start

    def ours(
        self,
        arguments: Sequence[object],
        check: Check,
        device: str | None = None,
        output: str = OUTPUT,
        setting: Setting = as_it_is,
    ) -> Run:
        """The median run. One more comes first, to fill the caches."""
        command = [self.build / "gpuproc", "--device", device or self.device, *arguments]
        command += [] if "--json" in arguments else ["-o", output]
        runs, earlier = [], []
        for _ in range(self.repeats + 1):
            earlier.append(self.time_baseline(command[1:], setting))
            seconds = self.timed(*command, "--report", "report.json", setting=setting)
            runs.append(Run(seconds, json.loads((self.folder / "report.json").read_text())))
            if len(runs) > 1 and seconds > LONG_SECONDS:
                break
        if "--json" in arguments:
            figures = json.loads(self.call(*command))
            np.save(self.folder / OUTPUT, list(figures.values())[1:])
        if not check(self.load(output)):
            raise SystemExit(f"wrong result from gpuproc {arguments}")
        median = sorted(runs[1:], key=lambda run: run.seconds)[(len(runs) - 1) // 2]
        if all(earlier):
            median.baseline_seconds = statistics.median(earlier[1:])
        return median

    def race(
        self, title: str, arguments: Sequence[object], check: Check, peers: Sequence[Peer]
    ) -> None:
        """With default options, and then on the other engine, to judge `auto`'s choice."""
        ours = self.ours(arguments, check, "auto")
        print_race(title, ours, self.theirs(peers, check))
        if self.gpu:
            other = "gpu" if ours.report["engine"] == "host" else "host"
            print(f"  on the {other}: {self.ours(arguments, check, other).seconds:.3f} s")

    def time_baseline(self, arguments: Sequence[object], setting: Setting) -> float:
        """0 if there is none, or if it does not know the job."""
        try:
            return self.timed(self.baseline, *arguments, setting=setting) if self.baseline else 0
        except subprocess.CalledProcessError as error:
            if error.returncode not in (os.EX_USAGE, os.EX_UNAVAILABLE):
                raise
            return 0

    def lacks(self, peer: Peer) -> str | None:
        return "GPU" if peer.uses_gpu and not self.gpu else peer.lacks()

    def rehearsed(
        self, peers: list[Peer], part: Callable[[Array], Array] = first_rows
    ) -> list[Peer]:
        """Runs those for a GPU on a part of their inputs, so that their kernels are compiled."""

        def rehearse(peer: Peer) -> None:
            with tempfile.TemporaryDirectory(dir=self.folder) as folder:
                for name in map(str, peer.command):
                    if name.endswith(".npy") and name != peer.output:
                        np.save(Path(folder, name), part(self.load(name)))
                self.call(*peer.command, env=peer.env, folder=Path(folder))

        raced = (peer for peer in peers if peer.kind in self.kinds and not self.lacks(peer))
        with ThreadPoolExecutor() as pool:
            list(pool.map(rehearse, (peer for peer in raced if peer.uses_gpu)))
        return peers

    def theirs(
        self, peers: Sequence[Peer], check: Check, setting: Setting = as_it_is
    ) -> list[PeerRun]:
        """Each runs once. Those near the best of their kind then get a median, as gpuproc does,
        unless they take long. The fastest comes first."""

        def once(peer: Peer) -> float:
            return self.timed(*peer.command, env=peer.env, setting=setting)

        runs = []
        for peer in (peer for peer in peers if peer.kind in self.kinds):
            if missing := self.lacks(peer):
                print(f"  skipped {peer.name}: no {missing}")
                continue
            seconds = once(peer)
            if not check(self.load(peer.output)):
                raise SystemExit(f"wrong result from {peer.name}: {peer.command}")
            runs.append(PeerRun(peer, seconds, (self.folder / peer.output).stat().st_size))
        for kind in KINDS:
            rivals = [run for run in runs if run.peer.kind == kind]
            best = min((run.seconds for run in rivals), default=0)
            is_repeated = best < (LONG_SECONDS if kind == EXPERT else SLOW_SECONDS)
            for run in rivals:
                if is_repeated and run.seconds < CONTENDER * best:
                    more = [once(run.peer) for _ in range(self.repeats - 1)]
                    run.seconds = statistics.median([run.seconds, *more])
        return sorted(runs, key=lambda run: run.seconds)


def print_race(title: str, ours: Run, theirs: Sequence[PeerRun]) -> None:
    print(f"{title}: {ours.seconds:.3f} s on {ours.report['device']}")
    if ours.baseline_seconds:
        ratio = ours.baseline_seconds / ours.seconds
        print(f"  {ratio:.2f}x the baseline: {ours.baseline_seconds:.3f} s")
    for kind in KINDS:
        if runs := [run for run in theirs if run.peer.kind == kind]:
            times = ", ".join(f"{run.peer.name} {run.seconds:.3f} s" for run in runs)
            print(f"  {runs[0].seconds / ours.seconds:.2f}x the best {kind} script: {times}")
    report = ours.report
    busiest = report["stages"][report["limited_by"]]
    print(
        f"  start-up {report['startup_seconds']:.2f} s, then {report['streaming_seconds']:.2f} s, "
        f"which is {report['streaming_seconds'] / busiest:.2f}x the busiest stage "
        f"({report['limited_by']}); peak memory {report['peak_memory'] / 2**20:.0f} MiB"
    )
