"""One run that writes one file, against shards that write a file each, on the default device."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.rig import Rig, small_pages
from bench.streaming import same_as

SHARDS = 8
FACTOR = 2.5
OUTPUT = "out.h5"
PARTS = [f"part{index}.h5" for index in range(SHARDS)]

Command = Sequence[object]


@dataclass
class Timing:
    seconds: float
    stage_seconds: list[float]
    rchar: int
    reports: list[dict[str, Any]]


def rchar() -> int:
    """Bytes that read calls gave this process and its ended children. Mappings are not counted."""
    return int(re.findall(r"rchar: (\d+)", Path("/proc/self/io").read_text())[0])


def run_at_once(rig: Rig, commands: Sequence[Command]) -> float:
    start = time.perf_counter()
    runs = [
        subprocess.Popen([rig.build / "gpuproc", *map(str, command)], cwd=rig.folder)
        for command in commands
    ]
    statuses = [run.wait() for run in runs]
    if any(statuses):
        raise SystemExit(f"statuses {statuses} from gpuproc {commands[0]}")
    return time.perf_counter() - start


def median(
    rig: Rig, stages: Sequence[Sequence[Command]], made: Sequence[str], check: Callable[[], bool]
) -> Timing:
    """The median run of the stages in turn. One more comes first, to fill the caches."""
    runs = []
    for _ in range(rig.repeats + 1):
        for path in [*(rig.folder / name for name in made), *rig.folder.glob("report*.json")]:
            path.unlink(missing_ok=True)
        before = rchar()
        seconds = [run_at_once(rig, commands) for commands in stages]
        read = rchar() - before
        reports = [json.loads(path.read_text()) for path in rig.folder.glob("report*.json")]
        runs.append(Timing(sum(seconds), seconds, read, reports))
    if not check():
        raise SystemExit(f"wrong result from gpuproc {stages[-1][0]}")
    return sorted(runs[1:], key=lambda run: run.seconds)[rig.repeats // 2]


def measure_ceiling(rig: Rig, size: int) -> float:
    command = [rig.build / "bench-ceilings", "ceilings.raw", size, "--file-per-writer"]
    rates: dict[str, float] = json.loads(rig.call(*command))
    best = max(rates, key=lambda method: rates[method])
    print(f"ceiling with a file for each writer: {rates[best] / 1e9:.1f} GB/s ({best})")
    return rates[best]


def one_file_or_many(rig: Rig) -> None:
    size = ((8 if rig.gpu else 1) << 30) // rig.shrink
    ceiling = measure_ceiling(rig, size)
    name = rig.generate("x.npy", "uniform", size // 4, "float32")
    job = ["multiply", name, FACTOR]
    is_product = same_as(lambda x: x * FACTOR, [rig.load(name)])

    def check() -> bool:
        return is_product(rig.load(OUTPUT))

    def show(title: str, run: Timing) -> None:
        devices = " and ".join(sorted({report["device"] for report in run.reports}))
        reported = sum(report["bytes_read"] for report in run.reports)
        rate = size / run.seconds
        print(f"{title}: {run.seconds:.3f} s on {devices}")
        print(f"  {rate / 1e9:.1f} GB/s, {rate / ceiling:.0%} of the ceiling")
        print(
            f"  read {reported / size:.4f}x the input by report, {run.rchar / size:.4f}x by rchar"
        )

    names = ["-o", "part{shard}.h5", "--report", "report{shard}.json"]
    merge = ["merge", *PARTS, "-o", OUTPUT]
    threads = max(1, len(os.sched_getaffinity(0)) // SHARDS)

    def race() -> None:
        single = median(rig, [[[*job, "-o", OUTPUT, "--report", "report.json"]]], [OUTPUT], check)
        show(f"multiply, {size / 2**30:g} GiB float32, to one file", single)
        for options in ([], ["--threads", str(threads)]):
            shards = [[*job, *options, *names, "--shard", f"{i}/{SHARDS}"] for i in range(SHARDS)]
            run = median(rig, [shards, [[*merge, "--virtual"]]], [OUTPUT, *PARTS], check)
            given = " ".join(options) or "default options"
            show(f"{SHARDS} shards with {given}, merged virtually", run)
            print(
                f"  {single.seconds / run.seconds:.2f}x as fast as one file; "
                f"the merge took {run.stage_seconds[1]:.3f} s of it"
            )

    race()
    copy = median(rig, [[[*merge, "--report", "report.json"]]], [OUTPUT], check)
    show("a copying merge of those parts, alone", copy)
    print("without huge pages, as before Linux 6.1:")
    with small_pages():
        race()
