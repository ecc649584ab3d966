"""Chooses which cases of the tests marked `sweep` run: the quick ones, and a share of the rest."""

import os
import re
import zlib
from collections import defaultdict

import pytest

SHARE = os.environ.get("GPUPROC_TEST_SHARE") or "all"


def parse_share(text):
    """The index and the count of "I/N". The index may be any seed, as only its remainder counts."""
    if text == "none":
        return None
    numbers = re.fullmatch(r"(\d+)/([1-9]\d*)", "0/1" if text == "all" else text)
    if not numbers:
        raise pytest.UsageError(f"SHARE takes all, none or I/N, not {text!r}")
    return int(numbers[1]), int(numbers[2])


def quick_cases(cases, count):
    """In turn, the first case with the most values that no earlier choice has."""
    rest = {case: {(name, repr(value)) for name, value in params(case).items()} for case in cases}
    for _ in range(min(count, len(cases))):
        chosen = max(rest, key=lambda case: len(rest[case]))
        seen = rest.pop(chosen)
        rest = {case: values - seen for case, values in rest.items()}
        yield chosen


def params(item):
    return item.callspec.params if hasattr(item, "callspec") else {}


def quick_count(cases):
    def count(most=None, *, device=None):
        on_device = params(cases[0]).get("each", "host") != "host"
        most = device if on_device and device is not None else most
        return len(cases) if most is None else most

    mark = cases[0].get_closest_marker("sweep")
    return count(*mark.args, **mark.kwargs)


def left_out(items, share):
    sweeps = defaultdict(list)
    for item in items:
        if item.get_closest_marker("sweep"):
            sweeps[item.nodeid.partition("[")[0], params(item).get("each")].append(item)
    left = set()
    for key, cases in sweeps.items():
        quick = set(quick_cases(cases, quick_count(cases)))
        # Each sweep starts at a share of its own, or the first shares would get all short ones.
        first = zlib.crc32(repr(key).encode())
        for turn, case in enumerate((case for case in cases if case not in quick), first):
            if not share or (turn - share[0]) % share[1]:
                left.add(case)
    return left


class Selection:
    """The plugin. It also counts what is deselected, which pytest does not show under xdist."""

    def __init__(self, config):
        self.config = config
        self.share = parse_share(SHARE)
        self.counts = {"deselected": 0, "sweeps": 0}
        getattr(config, "workeroutput", {})["selection"] = self.counts

    # Before -k and -m, so that they do not change which cases are the quick ones.
    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items):
        left = left_out(items, self.share)
        items[:] = [item for item in items if item not in left]
        self.counts["sweeps"] = len(left)
        self.config.hook.pytest_deselected(items=list(left))

    def pytest_deselected(self, items):
        self.counts["deselected"] += len(items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node):
        self.counts = getattr(node, "workeroutput", {}).get("selection", self.counts)

    def pytest_terminal_summary(self, terminalreporter):
        total, swept = self.counts["deselected"], self.counts["sweeps"]
        if total:
            terminalreporter.write_line(
                f"{total} deselected: {swept} cases of sweeps by SHARE={SHARE}"
                f" and {total - swept} others; `make test-all` runs them"
            )
