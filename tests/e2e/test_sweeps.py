"""The choice among the cases of sweeps, made by pytest on a small suite of its own."""

import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

SUITE = """
import pytest

def test_plain(): pass

@pytest.mark.sweep(2, device=1)
@pytest.mark.parametrize("each", ["host", "gpu"])
@pytest.mark.parametrize("a", "ab")
@pytest.mark.parametrize("x", "xy")
def test_swept(each, a, x): pass
"""
CONFTEST = """
import sweeps

def pytest_configure(config):
    config.pluginmanager.register(sweeps.Selection(config))
"""
QUICK = {"plain", "swept[x-a-host]", "swept[y-b-host]", "swept[x-a-gpu]"}


def run(folder, share, *flags):
    (folder / "test_suite.py").write_text(SUITE)
    (folder / "conftest.py").write_text(CONFTEST)
    env = {**os.environ, "GPUPROC_TEST_SHARE": share, "PYTHONPATH": str(Path(__file__).parent)}
    command = [sys.executable, "-m", "pytest", "-rp", *flags]
    out = subprocess.check_output(command, cwd=folder, env=env, text=True)
    return set(re.findall(r"^PASSED test_suite.py::test_(\S+)", out, re.M)), out


def test_the_quick_cases_run_and_the_rest_are_counted(tmp_path):
    passed, out = run(tmp_path, "none", "-n", "1", "-k", "not x-a-host")
    assert passed == QUICK - {"swept[x-a-host]"}
    assert "6 deselected: 5 cases of sweeps by SHARE=none and 1 others" in out


def test_seeds_in_a_row_run_every_other_case_once(tmp_path):
    runs = Counter(name for seed in (7, 8, 9) for name in run(tmp_path, f"{seed}/3")[0])
    everything, _ = run(tmp_path, "all")
    assert len(everything) == 9
    assert runs == {name: 3 if name in QUICK else 1 for name in everything}
