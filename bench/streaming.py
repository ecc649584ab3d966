"""The jobs that are bound by files and the bus: multiply, scale-sqrt and dot."""

import json
import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from bench.array_peers import array_peers
from bench.rig import Array, Check, Rig, Run, print_race

SLAB = 1 << 22
SMALL_PEERS = ("NumPy", "threads")
PEERS = (*SMALL_PEERS, "processes", "pinned CuPy")
T = TypeVar("T")


def scaled(rig: Rig, length: int) -> int:
    """A machine without a GPU is taken to be small."""
    return length // (1 if rig.gpu else 8) // rig.shrink


def over_slabs(function: Callable[..., T], arrays: Sequence[Array]) -> list[T]:
    def on_slab(start: int) -> T:
        return function(*(array[start : start + SLAB] for array in arrays))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(on_slab, range(0, len(arrays[0]), SLAB)))


def same_as(formula: Callable[..., Array], inputs: Sequence[Array]) -> Check:
    def matches(got: Array, *operands: Array) -> bool:
        want = formula(*operands)
        return bool(got.dtype == want.dtype and np.array_equal(got, want))

    return lambda got: len(got) == len(inputs[0]) and all(over_slabs(matches, [got, *inputs]))


def exact_dot(a: Array, b: Array) -> float:
    """For multiples of 2^-24 under 1, whose products int64 can sum 4096 at a time."""

    def slab_sum(x: Array, y: Array) -> int:
        products = (x * 2**24).astype(np.int64) * (y * 2**24).astype(np.int64)
        return sum(np.add.reduceat(products, np.arange(0, len(x), 4096)).tolist())

    return math.ldexp(sum(over_slabs(slab_sum, [a, b])), -48)


def measure_ceilings(rig: Rig, size: int) -> dict[str, float]:
    rates = json.loads(rig.call(rig.build / "bench-ceilings", "ceilings.raw", size))
    rates["write"] = max(rates.pop("writes"))
    print("ceilings, GB/s: " + ", ".join(f"{k} {v / 1e9:.1f}" for k, v in rates.items()))
    return dict(rates)


class Streaming:
    def __init__(self, rig: Rig, device: str | None = None) -> None:
        self.rig = rig
        self.device = device
        self.ceilings = measure_ceilings(rig, scaled(rig, 2**32))

    def print_fractions(self, run: Run) -> None:
        read, written = run.report["bytes_read"], run.report["bytes_written"]
        rates = self.ceilings
        floors = {"file": max(read / rates["read"], written / rates["write"])}
        if "upload" in rates and run.report["engine"] == "opencl":
            floors["bus"] = max(read / rates["upload"], written / rates["download"])
        parts = (
            f"{floor / run.seconds:.0%} of the {name} ceiling" for name, floor in floors.items()
        )
        print("  " + ", ".join(parts))

    def race(
        self,
        title: str,
        arguments: Sequence[object],
        job: str,
        check: Check,
        peer_check: Check | None = None,
        peers: Sequence[str] = PEERS,
    ) -> None:
        inputs = [word.split("=")[-1] for word in map(str, arguments) if word.endswith(".npy")]
        ours = self.rig.ours(arguments, check, self.device)
        theirs = self.rig.theirs(array_peers(self.rig, peers, job, inputs), peer_check or check)
        print_race(title, ours, theirs)
        self.print_fractions(ours)

    def race_dot(self, title: str, names: Sequence[str], peers: Sequence[str]) -> None:
        want = exact_dot(*map(self.rig.load, names))
        misses = []

        def near(got: Array) -> bool:
            """The peers' float32 sums are inexact, so for them this is enough."""
            misses.append(abs(float(got) / want - 1))
            return misses[-1] < 1

        self.race(title, ["dot", *names], "dot", lambda got: bool(got == want), near, peers)
        if misses:
            print("  exact, where the peers are off by " + ", ".join(f"{m:.1e}" for m in misses))

    def count_overlaps(self, arguments: Sequence[object]) -> None:
        rig = self.rig
        if not rig.gpu:
            return
        options = ["--device", "gpu", "-o", "out.npy", "--trace", "trace.json"]
        rig.timed(rig.build / "gpuproc", *arguments, *options)
        events = json.loads((rig.folder / "trace.json").read_text())["traceEvents"]
        spans = [event for event in events if event["name"] in ("upload", "kernel", "download")]
        edges = sorted([(s["ts"], 1) for s in spans] + [(s["ts"] + s["dur"], -1) for s in spans])
        running = np.cumsum([step for _, step in edges])
        begun = running[[step > 0 for _, step in edges]]
        print(
            f"  trace of {len(spans) // 3} chunks: {(begun == 2).sum()} uploads, kernels and "
            f"downloads began beside one of the others, {(begun == 3).sum()} beside both"
        )

    def two_large_files(self) -> None:
        rig = self.rig
        length = scaled(rig, 2**30)
        names = [rig.generate(f"{n}.npy", "uniform", length, "float32", n) for n in (1, 2)]
        size = f"2 x {4 * length / 2**30:g} GiB float32"
        check = same_as(np.multiply, [rig.load(name) for name in names])
        peers = (*PEERS, "CuPy")
        self.race(f"multiply, {size}", ["multiply", *names], "multiply", check, peers=peers)
        self.count_overlaps(["multiply", *names])
        self.race_dot(f"dot, {size}", names, peers)

    def classics(self) -> None:
        rig = self.rig
        name = rig.generate("ramp.npy", "ramp", 100, "int32")
        check = same_as(lambda a: a * 10, [rig.load(name)])
        self.race(
            "int32 0..99 times 10", ["multiply", name, 10], "times-10", check, peers=SMALL_PEERS
        )

        for seed in (1, 2):
            uniform = np.random.default_rng(seed).random(10_000, np.float32)
            np.save(rig.folder / f"small{seed}.npy", uniform - np.float32(0.5))
        self.race_dot("dot of 10,000 float32 in +-0.5", ["small1.npy", "small2.npy"], SMALL_PEERS)

        length = 10**8 // rig.shrink
        name = rig.generate("x.npy", "uniform", length, "float64")
        check = same_as(lambda a: a * 2.5, [rig.load(name)])
        self.race(f"{length:,} float64 times 2.5", ["multiply", name, 2.5], "times-2.5", check)

        length = scaled(rig, 2 * 10**9)
        for dtype in ("float32", "float64"):
            rig.clear()
            name = rig.generate("x.npy", "uniform", length, dtype)
            check = same_as(lambda x: np.sqrt(2.5 * x + 25), [rig.load(name)])
            arguments = ["scale-sqrt", name, "--scale", 2.5, "--offset", 25]
            self.race(f"sqrt(2.5x + 25), {length:,} {dtype}", arguments, "scale-sqrt", check)
            self.count_overlaps(arguments)


def two_large_files(rig: Rig) -> None:
    Streaming(rig).two_large_files()


def classics(rig: Rig) -> None:
    Streaming(rig).classics()
