"""The surroundings of a job that nobody watches, and the recipes of docs/unattended.md."""

import os
import re
import shlex
import shutil
import subprocess

import numpy as np
import pytest
from harness import PROGRAM, ROOT
from poor_drivers import excused

PAGE = (ROOT / "docs/unattended.md").read_text()


def recipe(start):
    (line,) = re.findall(rf"^{start}(.*)$", PAGE, re.MULTILINE)
    return line


def test_the_crontab_line_and_the_service_do_the_same_job(host):
    (host.folder / "hourly").mkdir()
    for hour in (1, 2):
        with host.hdf5(f"hourly/{hour}.nc") as file:
            file.create_dataset("t2m", data=[[hour, np.nan]]).dims[0].label = "time"
    cron = {"PATH": f"{PROGRAM.parent}:/usr/bin:/bin"}
    line = recipe(r"17 \* \* \* \* cd /data && ")
    done = subprocess.run(["sh", "-c", line], cwd=host.folder, env=cron, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert host.text("print", "mean.nc") == "1.5\nnan\n"
    assert host.report(*shlex.split(recipe("ExecStart=gpuproc ")))["was_current"]


@pytest.mark.parametrize("closed", [(0,), (1,), (2,), (0, 1, 2)])
def test_closed_standard_streams(host, closed):
    def close():
        for fd in closed:
            os.close(fd)

    name = host.store([1, 2], "h5")
    host.run("multiply", name, 3, "-o", "out.h5", "-v", "--progress", preexec_fn=close)
    assert list(host.load("out.h5")) == [3, 6]
    host.run("print", name, status=74 if 1 in closed else 0, preexec_fn=close)
    host.run("print", "-", status=74 if 0 in closed else 65, preexec_fn=close)


def test_every_file_of_the_kernel_cache_may_be_damaged(device):
    home = device.folder / "home"
    home.mkdir()
    env = {"HOME": home, "XDG_CACHE_HOME": None, "GPUPROC_CACHE": None, "POCL_CACHE_DIR": None}
    name = device.store([1, 2, 3])
    assert device.text("dot", name, name, env=env) == "14\n"
    files = [path for path in home.rglob("*") if path.is_file()]
    for path in files:
        path.write_bytes(path.read_bytes()[:100][::-1])
    assert files and device.text("dot", name, name, env=env) == "14\n"


def test_runs_that_share_a_cached_kernel_leave_each_other_alone(device):
    name = device.store([1, 2, 3])
    env = {"GPUPROC_CACHE": device.folder / "cache", "POCL_CACHE_DIR": None}
    assert device.text("dot", name, name, env=env) == "14\n"
    runs = [device.start("dot", name, name, env=env) for _ in range(12)]
    said = [run.communicate() for run in runs]
    assert [(out, excused(err)) for out, err in said] == [(b"14\n", b"")] * 12
    assert not list(device.folder.glob("cache/pocl/*"))


@pytest.mark.parametrize("setting", [None, "0"])
def test_pocl_leaves_the_deleting_of_its_folder_to_us(device, setting):
    """Its threads would race with ours at the exit, and it aborts if a file is gone."""
    name = device.store([1, 2, 3])
    env = {"POCL_CACHE_DIR": None, "POCL_KERNEL_CACHE": setting}
    assert device.run("dot", name, name, env=env, shim="log-driver-deletions") == (b"14\n", "")


def test_replacing_keeps_an_access_control_list(host):
    host.run("convert", 1, "-o", "out.npy")
    entries = [(1, 6, -1), (2, 4, 1234), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    acl = b"\2\0\0\0" + np.array(entries, "<u2,<u2,<i4").tobytes()
    try:
        os.setxattr(host.folder / "out.npy", "system.posix_acl_access", acl)
    except OSError:
        pytest.skip("this file system has no access control lists")
    host.run("convert", 2, "-o", "out.npy", "--force")
    assert os.getxattr(host.folder / "out.npy", "system.posix_acl_access") == acl


def test_the_units_are_sound(tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd-analyze is not installed")
    units = [tmp_path / "mean.service", tmp_path / "mean.timer"]
    for unit, text in zip(units, re.findall(r"```ini\n(.*?)```", PAGE, re.DOTALL), strict=True):
        unit.write_text(text.replace("=gpuproc", f"={PROGRAM}"))
    done = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("number", "advice"),
    [("2,5", "dot"), ("-0,5e3", "dot"), ("1e999", "float64"), ("0x10", "2.5"), ("1_000", "2.5")],
)
def test_what_is_nearly_a_number_is_explained(host, number, advice):
    assert advice in host.error(64, "multiply", 1, number)
    assert advice in host.error(64, "eval", "k", f"k={number}")


def test_what_people_type(host):
    name = host.write("2,5", bytes([1, 2]))
    arguments = ["--memory", "4GiB", "--chunk", "1e3", "--dtype", "Float32", "-o", "OUT.NPY"]
    host.run("multiply", f"{name}:DTYPE=UINT8,Shape=1X2", "-1e3", *arguments)
    assert host.text("print", "OUT.NPY", "--memory", "4G") == "-1000 -2000\n"
    assert host.text("generate", "Ones", "--shape", "1x2") == "1 1\n"
    host.error(66, "print", "2024.h5")
