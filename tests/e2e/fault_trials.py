"""Runs a job again and again, each time with another of its calls failing."""

import itertools
import json
import os
import re
import subprocess
from dataclasses import dataclass

import h5py
import numpy as np
import pytest
from harness import BUILD, ROOT, quick_to_start, restore, snapshot, tree
from poor_drivers import excused
from sweeps import SHARE

REPORT, TRACE = "report.json", "trace.json"
HDF5_MAY_LEAK = f"suppressions={ROOT}/tests/hdf5-leaks.txt:print_suppressions=0:symbolize=0"


@dataclass
class Job:
    arguments: list
    output: str | None = None
    stdin: bytes = b""
    status: int = 0
    saved: tuple = ()


def replacing(tool, output, *arguments, stdin=b""):
    return Job([*arguments, "-o", tool.write(output, b"old"), "-f"], output, stdin)


def describe_zarr(path):
    varying = rb'(, "gpuproc_job": "[^"]*"|"history": "\S*)'
    return {name: re.sub(varying, b"", data) for name, data in tree(path).items()}


def describe_hdf5(path):
    """Every object's values, storage and attributes, with references as the names they lead to."""

    def plain(value):
        if isinstance(value, h5py.Reference):
            return file[value].name
        if isinstance(value, np.ndarray | np.void):
            return value.dtype.str, plain(value.tolist())
        return [plain(item) for item in value] if isinstance(value, list | tuple) else repr(value)

    def visit(name, item):
        found[name] = {key: plain(value) for key, value in item.attrs.items()}
        # Any other value only makes --update run the job again.
        found[name].pop("gpuproc_job", None)
        # The first word is the time.
        if "history" in item.attrs:
            found[name]["history"] = found[name]["history"].partition(" ")[2]
        if isinstance(item, h5py.Dataset):
            found[name][""] = plain(item[()]), item.chunks, item.compression, item.maxshape

    found = {}
    with h5py.File(path) as file:
        visit("/", file)
        file.visititems(visit)
    return found


def contents(path):
    if path.is_dir():
        return describe_zarr(path)
    return describe_hdf5(path) if path.suffix in (".h5", ".nc") else path.read_bytes()


def numbers_to_fail(stride):
    """Some jobs make thousands of calls, and only `make test-all` has the time for each."""
    yield from range(1, 300 * stride, stride)
    yield from itertools.count(1 + 300 * stride, stride if SHARE == "all" else 17 * stride)


class Trial:
    """Runs a job again and again from the same start, and judges each run by a clean one."""

    def __init__(self, tool, make_job, log, shim=None):
        self.tool, self.job, self.log, self.shim = tool, make_job(tool), log, shim
        self.outputs = [tool.folder / name for name in (self.job.output, *self.job.saved) if name]
        self.before = set(tool.files())
        self.old = self.stored()
        self.old_times = {path: path.stat().st_mtime_ns for path in self.old}
        clean = self.run("none:1")
        assert (clean.returncode, clean.stderr) == (self.job.status, b"")
        self.after = set(tool.files())
        self.right = self.result(clean)

    def stored(self):
        return {path: snapshot(path) for path in self.outputs if path.exists()}

    def result(self, run):
        return run.stdout, {path: contents(path) for path in self.outputs}

    def run(self, fault):
        for name in set(self.tool.files()) - self.before:
            restore(self.tool.folder / name, None)
        for path, data in self.old.items():
            if snapshot(path) != data:
                restore(path, data)
                os.utime(path, ns=(self.old_times[path],) * 2)
        variables = {"GPUPROC_FAULT": fault, "GPUPROC_FAULT_LOG": self.log}
        if self.tool.device == "host":
            variables["TMPDIR"] = self.tool.folder
        if fault.startswith(("read", "close")):
            variables["LSAN_OPTIONS"] = HDF5_MAY_LEAK
        run = subprocess.run(
            [BUILD / "gpuproc-faulty", *self.job.arguments],
            cwd=self.tool.folder,
            env=quick_to_start(self.tool.environment(variables, self.shim)),
            input=self.job.stdin,
            capture_output=True,
            timeout=60,
            check=False,
        )
        run.stderr = excused(run.stderr)
        return run

    def judge(self, run, statuses):
        message, files = run.stderr.decode(), set(self.tool.files())
        if run.returncode == self.job.status:
            assert (message, files) == ("", self.after)
            assert self.result(run) == self.right
            for name in files & {REPORT, TRACE}:
                assert json.loads((self.tool.folder / name).read_text())
            return
        assert run.returncode in statuses, message
        assert message.startswith("gpuproc: ") and message.count("\n") == 1, message
        assert not any(word in message for word in ("damaged", "missing", "%s")), message
        if "may not survive a power cut" in message or "output itself is complete" in message:
            assert files == self.after - {REPORT, TRACE}
            assert self.result(run) == self.right
        elif "only these results were stored" in message:
            assert self.log.read_text().split()[0] == "rename"
            listed = message.partition("were stored:")[2]
            assert files == self.after
            for path in self.outputs:
                if path.name in listed:
                    assert contents(path) == self.right[1][path]
                else:
                    assert path.read_bytes() == self.old[path]
        else:
            assert (files, self.stored()) == (self.before, self.old)

    def fail_each(self, kind, *statuses, stride=1, suffix=""):
        """Returns how many runs met their fault."""
        wrong = []
        for runs, number in enumerate(numbers_to_fail(stride)):
            run = self.run(f"{kind}:{number}{suffix}")
            struck = self.log.read_text().split()
            try:
                self.judge(run, statuses if struck else ())
            except (AssertionError, OSError, KeyError) as problem:
                wrong.append(f"{kind}:{number}{suffix} {struck[:1]}: {str(problem)[:1500]}")
            if not struck:
                print(f"{kind}{suffix}: {runs} runs")
                if wrong:
                    pytest.fail("\n".join(wrong), pytrace=False)
                return runs
