"""The Slurm recipes of docs/scaling.md, on a cluster of one node that the tests start."""

import os
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest
from harness import assert_same_bits
from test_launchers import (
    PATIENCE,
    Shell,
    needs,
    prepare_the_array_job,
    recipe,
    wait_until,
    whole_numbers,
)

pytestmark = [
    pytest.mark.unsanitized,
    pytest.mark.skipif(
        os.environ.get("GPUPROC_TEST_SLURM") != "1",
        reason="starts Slurm's daemons, so only with GPUPROC_TEST_SLURM=1",
    ),
    needs("slurmd", "slurm-wlm"),
    needs("munged", "munge"),
    pytest.mark.skipif(os.geteuid() != 0, reason="slurmd needs root"),
]

TASKS = 16

# The node claims room for the whole array.
CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=128 RealMemory=131072
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def free_ports():
    with socket.socket() as first, socket.socket() as second:
        for each in (first, second):
            each.bind(("127.0.0.1", 0))
        return first.getsockname()[1], second.getsockname()[1]


@contextmanager
def daemon(folder, env, *command):
    log = folder / f"{command[0]}.log"
    with log.open("w") as file:
        process = subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=file, stderr=file
        )
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(PATIENCE)
        finally:
            process.kill()
            print(log.read_text())


@pytest.fixture(scope="module")
def cluster():
    """The variables that lead Slurm's commands to it."""
    with ExitStack() as stack:
        # munged wants every folder above its socket open to all, which pytest's are not.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gpuproc-slurm-")))
        folder.chmod(0o755)
        for name in ("state", "spool"):
            (folder / name).mkdir()
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        host = socket.gethostname().partition(".")[0]
        text = CONFIGURATION.format(host=host, ports=free_ports(), folder=folder)
        (folder / "slurm.conf").write_text(text)
        # slurmd always loads one of these. Version 1 does nothing until another plugin uses it.
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        variables = {"SLURM_CONF": str(folder / "slurm.conf")}
        env = os.environ | variables
        daemons = []

        def start(*command):
            daemons.append(stack.enter_context(daemon(folder, env, *command)))

        def ask(*command):
            assert all(process.poll() is None for process in daemons), "a daemon has ended"
            return subprocess.run(command, env=env, capture_output=True, text=True).stdout.strip()

        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        start("munged", "-F", f"--socket={folder}/munge.socket", "--origin=127.0.0.1", *files)
        wait_until((folder / "munge.socket").exists, "munged")
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_until(lambda: ask("sinfo", "-h", "-o", "%T") == "idle", "the node")
        yield variables
        ask("scancel", "--partition=all")
        wait_until(lambda: not ask("squeue", "-h"), "the last jobs")


@pytest.fixture
def shell(tmp_path, cluster):
    return Shell(tmp_path, cluster)


def wait_for_the_queue(shell):
    wait_until(lambda: not shell.script("squeue -h"), "the queue to empty")


def logs(shell):
    return "".join(path.read_text() for path in sorted(shell.folder.glob("slurm-*.out")))


def test_an_array_and_its_dependent_merge(shell):
    want = prepare_the_array_job(shell)
    shell.script(recipe("job="))
    wait_for_the_queue(shell)
    assert logs(shell) == ""
    assert len(list(shell.folder.glob("parts/*.h5"))) == TASKS
    assert_same_bits(shell.array("convert", "mean.nc:/t2m"), want)


def test_srun(shell):
    x = whole_numbers(3000, 5)
    np.save(shell.folder / "x.npy", x)
    shell.script(recipe("srun"))
    assert len(list(shell.folder.glob("gram*.h5"))) == 3
    assert_same_bits(shell.load("gram.npy"), x.T @ x)


@pytest.mark.parametrize("tasks", ["3,7", "0-6:2"])
def test_an_array_with_gaps_is_refused(shell, tasks):
    prepare_the_array_job(shell)
    shell.script(f"sbatch --array={tasks} mean.sbatch")
    wait_for_the_queue(shell)
    lines = logs(shell).splitlines()
    assert lines and all("the job array has gaps" in line for line in lines)
    assert not list(shell.folder.glob("parts/*"))


def test_an_array_of_one_task_is_the_whole_job(shell):
    want = prepare_the_array_job(shell)
    shell.script("sbatch --array=3 mean.sbatch")
    wait_for_the_queue(shell)
    assert_same_bits(shell.array("merge", "parts/0.h5"), want)


def test_a_cancelled_task_is_alone_redone(shell):
    want = prepare_the_array_job(shell)
    victim = 5
    job = shell.script(recipe("job=") + 'echo "$job"', STALL=victim).split()[-1]
    shell.stalled_process()
    complete = [f"parts/{index}.h5" for index in range(TASKS) if index != victim]
    wait_until(lambda: all((shell.folder / name).exists() for name in complete), "the others")
    shell.script(f"scancel {job}_{victim}")
    wait_for_the_queue(shell)
    assert "mean.nc" not in shell.files() and "gpuproc:" not in logs(shell)
    assert f"part {victim} is missing" in shell.error(65, "merge", "parts/*.h5")

    before = shell.identities(complete)
    shell.script(recipe("job="))
    wait_for_the_queue(shell)
    assert shell.identities(complete) == before
    assert_same_bits(shell.array("convert", "mean.nc:/t2m"), want)
