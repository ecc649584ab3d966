"""The installed package under a live systemd and cron, in cgroups, and on real file systems.

These tests set the clock and mount things, so they run only in the machine that ./run boots.
"""

import os
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

if "systemd.unit=tests.service" not in Path("/proc/cmdline").read_text():
    pytest.skip("only tests/vm/run may start these", allow_module_level=True)

PAGE = Path("unattended.md").read_text()
MIB = 2**20
DATA = Path("/data")


def shell(line, status=0):
    done = subprocess.run(line, shell=True, capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def wait_for(condition):
    deadline = time.monotonic() + 150
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def load(path, name="data"):
    with h5py.File(path, "r") as file:
        return file[name][...]


def add_hour(hour):
    with h5py.File(DATA / f"hourly/{hour}.nc", "w") as file:
        file.create_dataset("t2m", data=[[hour, np.nan]]).dims[0].label = "time"


def assert_mean(want):
    np.testing.assert_array_equal(load(DATA / "mean.nc", "t2m").ravel(), want)


@pytest.fixture
def hours():
    shell("rm -rf /data; mkdir -p /data/hourly")
    add_hour(1)
    add_hour(2)


def test_the_crontab_line(hours):
    Path("/tmp/table").write_text(re.search(r"```crontab\n(.*?)```", PAGE, re.DOTALL)[1])
    shell("date -s \"$(date -d '1 hour' '+%F %H:16:40')\" && crontab /tmp/table")
    shell("systemctl restart cron")
    wait_for((DATA / "mean.nc").exists)
    shell("crontab -r")
    assert_mean([1.5, np.nan])


def test_the_timer_and_its_service(hours):
    units = re.findall(r"```ini\n(.*?)```", PAGE, re.DOTALL)
    for name, text in zip(["mean.service", "mean.timer"], units, strict=True):
        Path("/etc/systemd/system", name).write_text(text)
    shell("date -s \"$(date -d '1 hour' '+%F %H:16:30')\" && systemctl enable --now mean.timer")
    wait_for((DATA / "mean.nc").exists)
    shell("systemctl disable --now mean.timer")
    assert_mean([1.5, np.nan])

    first = (DATA / "mean.nc").stat()
    shell("systemctl start mean.service")
    assert (DATA / "mean.nc").stat().st_mtime_ns == first.st_mtime_ns
    add_hour(6)
    with h5py.File(DATA / "hourly/6.nc", "a"):
        shell("systemctl start mean.service")
    assert_mean([1.5, np.nan])
    shell("systemctl start mean.service")
    assert_mean([3, np.nan])
    (DATA / "hourly/7.nc").write_bytes((DATA / "hourly/6.nc").read_bytes()[:900])
    shell("systemctl start mean.service", status=1)
    assert shell("systemctl show -P ExecMainStatus mean.service") == "65\n"
    assert_mean([3, np.nan])


def limited(arguments, status=0):
    limits = "-p MemoryMax=64M -p MemorySwapMax=0 -p CPUQuota=100%"
    return shell(f"systemd-run -q --wait --pipe {limits} gpuproc {arguments}", status)


def test_a_job_sizes_itself_to_its_cgroup(tmp_path):
    x, out = tmp_path / "x.npy", tmp_path / "out.h5"
    values = np.arange(40 * MIB, dtype="i4").reshape(-1, 4096)
    np.save(x, values)
    assert "on 1 host thread" in limited(f"multiply {x} 3 -o {out} --chunk 1G -v")
    np.testing.assert_array_equal(load(out), 3 * values)
    limited(f"multiply {x} 5 -o {out} -f --threads 8 --memory 4G")
    np.testing.assert_array_equal(load(out), 5 * values)
    with h5py.File(out, "w") as file:
        file.create_dataset("x", (2, 20 * MIB), "u1", chunks=(1, 20 * MIB), compression="gzip")
    assert "only 48.0 MiB" in limited(f"stats {out}", 69)


NFS_OPTIONS = {"nfs4": "vers=4.2", "nfs3": "vers=3", "nfs3-nolock": "vers=3,nolock"}
LOCAL = ["ext4", "xfs", "btrfs", "vfat"]


@pytest.fixture(scope="module")
def nfs_server():
    shell("nfsconf --set nfsd grace-time 10 && nfsconf --set nfsd lease-time 10")
    shell("echo 10 > /proc/sys/fs/nfs/nlm_grace_period; systemctl restart nfs-server rpc-statd")


@pytest.fixture(scope="module", params=[*LOCAL, *NFS_OPTIONS])
def mounted(request):
    """Of 320 MiB, since XFS refuses less than 300."""
    kind = request.param
    shell(f"mkdir -p /mnt/{kind} /srv/{kind}; rm -f /{kind}.img; truncate -s 320M /{kind}.img")
    if kind in LOCAL:
        # Otherwise so small a Btrfs runs out of room for metadata long before it is full.
        options = "--mixed" if kind == "btrfs" else ""
        shell(f"mkfs.{kind} {options} /{kind}.img && mount /{kind}.img /mnt/{kind}")
    else:
        request.getfixturevalue("nfs_server")
        shell(f"mkfs.ext4 /{kind}.img && mount /{kind}.img /srv/{kind}")
        shell(f"exportfs -o rw,no_root_squash 127.0.0.1:/srv/{kind}")
        shell(f"mount -t nfs -o {NFS_OPTIONS[kind]} 127.0.0.1:/srv/{kind} /mnt/{kind}")
    yield Path("/mnt", kind)
    os.chdir("/")
    shell(f"umount /mnt/{kind}")


@pytest.fixture
def disk(mounted):
    os.chdir(mounted)
    # NFS reports the last test's full disk once more.
    shell("find . -mindepth 1 -delete; sync -f . || sync -f .")
    return mounted.name


def leave_free(size):
    # Btrfs counts data as used only once it is flushed.
    shell("sync -f .")
    status = os.statvfs(".")
    shell(f"head -c {status.f_bavail * status.f_frsize - size} /dev/zero > filler; sync -f .")


@pytest.mark.parametrize("threads", [1, 8])
@pytest.mark.parametrize("output", ["out.npy", "out.h5"])
def test_outputs_are_made_and_replaced(disk, output, threads):
    shell("gpuproc generate ramp --shape 2048x2048 --dtype i4 -o x.npy")
    for factor in (2, 3):
        shell(f"gpuproc multiply x.npy {factor} -o {output} -f --threads {threads}")
        got = np.load(output) if output == "out.npy" else load(output)
        np.testing.assert_array_equal(got.ravel(), factor * np.arange(2048**2))
    assert sorted(os.listdir()) == [output, "x.npy"]


def test_a_full_disk_leaves_the_old_output(disk):
    """Only the first job's size is known before it starts."""
    shell("gpuproc convert 7 -o out.h5:/old; gpuproc convert 7 -o out.raw")
    old = {name: Path(name).read_bytes() for name in ("out.h5", "out.raw")}
    leave_free(8 * MIB)
    noise = "gpuproc generate uniform --shape 2e7 --dtype f4"
    assert "free" in shell(f"{noise} -o out.raw -f", 74)
    assert "space" in shell(f"{noise} -o out.h5:/new --compress gzip", 74)
    piped = f"{noise} -o - --format raw | gpuproc convert -:dtype=f4 -o out.raw -f"
    assert "space" in shell(piped, 74)
    assert sorted(os.listdir()) == ["filler", *old]
    assert {name: Path(name).read_bytes() for name in old} == old


def start_held(output):
    """A run that has begun its output, and waits for the rest of its input."""
    command = f"gpuproc convert -:dtype=uint8,shape={4 * MIB} -o {output}"
    run = subprocess.Popen(shlex.split(command), stdin=subprocess.PIPE)
    run.stdin.write(bytes(3 * MIB))
    run.stdin.flush()
    return run


def test_a_second_run_is_turned_away(disk):
    shell("gpuproc convert 7 -o out.h5:/old")
    first = start_held("out.h5:/first")
    shell("gpuproc convert 8 -o out.h5:/second", 75)
    first.communicate(bytes(MIB))
    assert first.returncode == 0
    shell("gpuproc convert 8 -o out.h5:/second")
    assert [load("out.h5", name).size for name in ("old", "first", "second")] == [1, 4 * MIB, 1]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_what_a_signal_leaves_is_gone_after_the_next_run(disk, number):
    shell("gpuproc convert 7 -o out.h5:/old")
    run = start_held("out.h5:/new")
    run.send_signal(number)
    assert run.wait() == -number
    assert number == signal.SIGKILL or os.listdir() == ["out.h5"]
    assert load("out.h5", "old") == 7
    shell("gpuproc convert 8 -o out.h5:/new")
    assert os.listdir() == ["out.h5"]


@pytest.mark.parametrize("mounted", ["xfs", "btrfs"], indirect=True)
def test_adding_a_dataset_needs_no_room_for_a_copy(disk):
    shell(f"gpuproc generate ones --shape {64 * MIB} --dtype uint8 -o out.h5:/old")
    leave_free(24 * MIB)
    shell("gpuproc convert 8 -o out.h5:/new")
    assert (load("out.h5", "old").sum(), load("out.h5", "new")) == (64 * MIB, 8)


@pytest.mark.parametrize("mounted", ["ext4", "xfs"], indirect=True)
def test_a_flushed_output_survives_a_power_cut(disk):
    """Shutting a file system down drops all that it has not yet written."""
    ramp = "gpuproc generate ramp --shape 1e6 --dtype i4"
    shell("gpuproc convert 7 -o replaced.h5; sync -f .")
    shell(f"{ramp} -o synced.h5 --sync && {ramp} -o replaced.h5 -f && echo x > unflushed")
    os.chdir("/")
    shell(f"xfs_io -x -c shutdown /mnt/{disk}; umount /mnt/{disk}; mount /{disk}.img /mnt/{disk}")
    assert shell(f"cat /mnt/{disk}/unflushed 2> /dev/null || true") == ""
    for name in ("synced.h5", "replaced.h5"):
        np.testing.assert_array_equal(load(f"/mnt/{disk}/{name}"), np.arange(10**6))


@pytest.mark.parametrize("threads", [1, 8])
def test_a_quota_leaves_the_old_output(threads):
    os.chdir("/")
    shell("mkdir -p /mnt/quota; truncate -s 320M /quota.img; mkfs.xfs -f /quota.img")
    shell("mount -o uquota /quota.img /mnt/quota; chown nobody /mnt/quota")
    shell("xfs_quota -x -c 'limit bhard=16m nobody' /mnt/quota")
    ones = (
        f"runuser -u nobody -- gpuproc generate ones --threads {threads} -o /mnt/quota/out.npy -f"
    )
    try:
        shell(f"{ones} --shape 3")
        assert "quota" in shell(f"{ones} --shape 1e7", 74).split("out.npy")[1]
        assert os.listdir("/mnt/quota") == ["out.npy"]
        assert list(np.load("/mnt/quota/out.npy")) == [1, 1, 1]
    finally:
        shell("umount /mnt/quota")
