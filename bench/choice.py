"""--device auto beside each forced choice, from 1 KiB to 8 GiB."""

import json
import statistics

import numpy as np

from bench.peers import OUTPUT
from bench.rig import Rig

HEAVY = "erf(x) * arcsinh(x) + tanh(x) ** x + arctanh(x / 2) * cbrt(x)"
FORMULAS = {
    "light": ("float32", "x * 2"),
    "medium": ("float32", "sqrt(x*x + 1) * exp(-x) + sin(x)"),
    "heavy": ("float64", HEAVY),
    "heavy, summed": ("float64", f"sum({HEAVY})"),
}
SIZES = [1 << shift for shift in (10, 25, 29, 30, 31, 33)]
QUICK = 0.1


def race(rig: Rig, formula: str, array: str) -> tuple[dict[str, float], str]:
    """Each choice's median seconds, with the runs in rotating order; and auto's engine."""
    devices = ["host", "gpu", "auto"] if rig.gpu else ["host", "auto"]
    times: dict[str, list[float]] = {device: [] for device in devices}
    samples = []
    for turn in range(3 * rig.repeats):
        for device in devices[turn % len(devices) :] + devices[: turn % len(devices)]:
            if turn >= rig.repeats and min(times[device]) > QUICK:
                continue
            options = ["--device", device, "-o", OUTPUT, "--report", f"{device}.json"]
            times[device].append(rig.timed(rig.build / "gpuproc", "eval", formula, array, *options))
            samples.append(np.array(rig.load(OUTPUT).reshape(-1)[-1000:]))
    if not np.allclose(samples, samples[0], 1e-5, 0):
        raise SystemExit(f"the engines disagree on {formula}")
    engine = json.loads((rig.folder / "auto.json").read_text())["engine"]
    return {device: statistics.median(runs) for device, runs in times.items()}, engine


def ladder(rig: Rig) -> None:
    sizes = [size for size in SIZES if size <= SIZES[-1 if rig.gpu else 2] // rig.shrink]
    for title, (dtype, formula) in FORMULAS.items():
        element = np.dtype(dtype).itemsize
        if not (rig.folder / f"{dtype}.npy").exists():
            rig.clear()
            rig.generate(f"{dtype}.npy", "uniform", sizes[-1] // element, dtype)
        print(f"{title}: {formula} on {dtype}")
        warm = ["eval", formula, f"x={dtype}.npy[:9]", "--device", rig.device, "-o", OUTPUT]
        rig.timed(rig.build / "gpuproc", *warm)
        for size in sizes:
            times, engine = race(rig, formula, f"x={dtype}.npy[:{size // element}]")
            best = min(seconds for device, seconds in times.items() if device != "auto")
            holds = times["auto"] <= max(1.15 * best, best + 0.005)
            print(
                f"  {size >> 20 or size >> 10:5} {'MiB' if size >> 20 else 'KiB'}: "
                + ", ".join(f"{device} {seconds:.3f} s" for device, seconds in times.items())
                + f" on {engine}, {times['auto'] / best - 1:+.0%}{'' if holds else ' MISSED'}"
            )
