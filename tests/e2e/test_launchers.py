"""Shards under real launchers, killed and resumed, and the recipes of docs/scaling.md."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import pytest
from harness import BUILD, DEVICE, PROGRAM, ROOT, Gpuproc, assert_same_bits
from test_devices import needs_pocl, only_pocl
from test_several_devices import LEFT, RIGHT, Several
from test_shards import kind_of, store_chunked

pytestmark = pytest.mark.unsanitized

PAGE = (ROOT / "docs/scaling.md").read_text()
RECIPES = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
SHARDS, VICTIM = 3, 1
PATIENCE = 60

OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": 1,
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
    "OMPI_MCA_rmaps_base_oversubscribe": 1,
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_odls_base_sigkill_timeout": 0,
}

# Stands for gpuproc on the PATH. The shard that STALL names hangs with its part half made.
WRAPPER = f"""#!/bin/sh
case "$* ${{OMPI_COMM_WORLD_RANK:-$SLURM_ARRAY_TASK_ID}}/auto" in
*" ${{STALL:-none}}/"*) export LD_PRELOAD={shlex.quote(str(BUILD / "shim.so"))}
    export GPUPROC_SHIM=stall-while-writing ;;
esac
exec {shlex.quote(str(PROGRAM))} "$@"
"""


def needs(program, package):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}, from {package}")


needs_mpirun, needs_parallel = needs("mpirun", "openmpi-bin"), needs("parallel", "parallel")


def recipe(start):
    (text,) = [text for text in RECIPES if text.startswith(start)]
    return text


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)


class Shell(Gpuproc):
    """Also runs scripts, which find gpuproc on their PATH."""

    def __init__(self, folder, variables=None):
        super().__init__(folder, "host")
        (folder / "bin").mkdir()
        (folder / self.write("bin/gpuproc", WRAPPER.encode())).chmod(0o755)
        self.variables = {
            **OPEN_MPI,
            "PATH": f"{folder}/bin:{os.environ['PATH']}",
            "PARALLEL_HOME": folder / "bin",
            # Launchers that start together would race to make the same folder in it.
            "TMPDIR": folder / "bin",
            **(variables or {}),
        }

    @contextmanager
    def started(self, script, **env):
        with subprocess.Popen(
            ["sh", "-ec", script],
            cwd=self.folder,
            env=self.environment(self.variables | env),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGTERM)

    def script(self, script, **env):
        with self.started(script, **env) as process:
            out, err = process.communicate(timeout=PATIENCE)
        assert process.returncode == 0, (script, err)
        return out

    def has_line(self, name):
        path = self.folder / name
        return path.exists() and path.read_text().endswith("\n")

    def stalled_process(self):
        wait_until(lambda: self.has_line("stalled"), "a shard to stall")
        return int((self.folder / "stalled").read_text())

    def reported(self, key, count):
        paths = [self.folder / f"report{index}.json" for index in range(count)]
        return [json.loads(path.read_text())[key] for path in paths]

    def identities(self, names):
        stats = [(self.folder / name).stat() for name in names]
        return [(stat.st_ino, stat.st_mtime_ns) for stat in stats]


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)


def whole_numbers(*shape):
    """Their sums are exact in any order."""
    return np.random.default_rng(shape).integers(-9, 9, shape).astype("f4")


def elementwise(tool):
    x = whole_numbers(60, 500)
    return ["multiply", tool.store(x), "2.5"], "block", x * 2.5


def axis_reduction(tool):
    x = whole_numbers(60, 500)
    name = store_chunked(tool, "x.h5", x, (5, 500), compression="gzip")
    return ["eval", "sum(x, axis=0)", f"x={name}"], "states", x.sum(axis=0)


def dot(tool):
    x, y = whole_numbers(2, 30000)
    return ["dot", tool.store(x), tool.store(y)], "states", x @ y


def gemm_by_blocks(tool):
    a, b = whole_numbers(120, 20), whole_numbers(20, 90)
    return ["gemm", tool.store(a), tool.store(b)], "block", a @ b


def gemm_along_the_depth(tool):
    a, b = whole_numbers(5, 6000), whole_numbers(6000, 4)
    return ["gemm", tool.store(a), tool.store(b)], "states", a @ b


def under_mpirun(words, count=SHARDS):
    return f"mpirun -n {count} gpuproc {shlex.join(words)} --shard auto"


def under_parallel(words):
    shard = f"--shard {{}}/{SHARDS} ::: $(seq 0 {SHARDS - 1})"
    return f"parallel -j {SHARDS} --quote gpuproc {shlex.join(words)} {shard}"


@pytest.mark.parametrize(
    "job", [elementwise, axis_reduction, dot, gemm_by_blocks, gemm_along_the_depth]
)
@pytest.mark.parametrize(
    "launch",
    [
        pytest.param(under_mpirun, marks=needs_mpirun),
        pytest.param(under_parallel, marks=needs_parallel),
    ],
)
@pytest.mark.sweep(3)
def test_a_killed_shard_is_named_and_alone_redone(shell, launch, job):
    arguments, kind, want = job(shell)
    names = ["-o", "part{shard}.h5", "--report", "report{shard}.json"]
    command = launch([*arguments, *names, "--update"])
    others = [index for index in range(SHARDS) if index != VICTIM]
    with shell.started(command, STALL=VICTIM) as launcher:
        victim = shell.stalled_process()
        try:
            # mpirun ends all ranks when one dies.
            wait_until(lambda: all(shell.has_line(f"report{i}.json") for i in others), "the others")
        finally:
            os.kill(victim, signal.SIGKILL)
        launcher.communicate(timeout=PATIENCE)
    assert launcher.returncode != 0
    assert f"part {VICTIM} is missing" in shell.error(65, "merge", "part*.h5", "-o", "out.npy")

    complete = [f"part{index}.h5" for index in others]
    before = shell.identities(complete)
    shell.script(command)
    assert shell.reported("was_current", SHARDS) == [index in others for index in range(SHARDS)]
    assert shell.identities(complete) == before
    assert {kind_of(shell, f"part{index}.h5") for index in range(SHARDS)} == {kind}
    merged = shell.array("merge", "part*.h5")
    assert_same_bits(merged, shell.array(*arguments))
    np.testing.assert_array_equal(merged, want)


@needs_mpirun
@needs_pocl
@pytest.mark.skipif(DEVICE == "host", reason="needs OpenCL devices")
def test_local_ranks_take_the_devices_in_turn(shell):
    # Two kinds of device, so that their names differ.
    pocl = {**only_pocl(shell), "POCL_DEVICES": "pthread basic"}
    listed = {entry["name"] for entry in json.loads(shell.text("devices", "--json", env=pocl))}
    x = whole_numbers(30)
    names = ["-o", "part{shard}.h5", "--report", "report{shard}.json"]
    shell.script(under_mpirun(["convert", shell.store(x), "--device", "opencl", *names]), **pocl)
    first, second, third = shell.reported("device", SHARDS)
    assert {first, second} == listed and first != second and third == first
    assert_same_bits(shell.array("merge", "part*.h5"), x)


@needs_pocl
@pytest.mark.skipif(DEVICE == "host", reason="needs OpenCL devices")
def test_the_local_rank_under_pbs(host):
    env = {**only_pocl(host), "POCL_DEVICES": "pthread basic", "PMI_RANK": 0, "PMI_SIZE": 2}
    job = ["convert", host.store(whole_numbers(30)), "--device", "opencl", "--shard", "auto"]
    logs = [
        host.run(*job, "-o", "part{shard}.h5", "-f", "-v", env=env | {"PMI_LOCAL_RANK": rank})[1]
        for rank in range(2)
    ]
    assert len({re.search(r"device +(\S+)", log)[1] for log in logs}) == 2


def test_a_batch_script_is_not_a_rank(host):
    job = [
        "convert",
        host.store(whole_numbers(30)),
        "--shard",
        "auto",
        "-o",
        "part{shard}.h5",
        "-f",
    ]
    script = {"SLURM_PROCID": 0, "SLURM_NTASKS": 4}
    assert "put srun before" in host.error(64, *job, env=script)
    array = {
        f"SLURM_ARRAY_TASK_{k}": v for k, v in {"ID": 1, "MIN": 0, "MAX": 2, "COUNT": 3}.items()
    }
    for more, shard in [
        (array, (1, 3)),
        ({"SLURM_STEP_NUM_TASKS": 2}, (0, 2)),
        ({"PMI_RANK": 0, "PMI_SIZE": 5}, (0, 5)),
        ({"SLURM_NTASKS": 1}, (0, 1)),
    ]:
        host.run(*job, env=script | more)
        with host.hdf5(f"part{shard[0]}.h5", "r") as file:
            assert (
                file["gpuproc_part"].attrs["index"],
                file["gpuproc_part"].attrs["count"],
            ) == shard


@needs_pocl
@pytest.mark.skipif(DEVICE == "host", reason="needs OpenCL devices")
def test_the_recipe_for_several_devices(tmp_path):
    both = Several(tmp_path)
    np.save(tmp_path / "a.npy", LEFT)
    np.save(tmp_path / "b.npy", RIGHT)
    both.run(*shlex.split(recipe("gpuproc gemm"))[1:])
    np.testing.assert_array_equal(both.load("c.npy"), LEFT.astype("i8") @ RIGHT)


@needs_parallel
def test_the_recipe_for_parallel(shell):
    frames = whole_numbers(16, 8, 8)
    store_chunked(shell, "frames.h5", frames, (1, 8, 8))
    shell.script(recipe("seq"))
    assert_same_bits(shell.load("scaled.h5"), frames * 2.5)


@needs_mpirun
def test_the_recipe_for_mpirun(shell):
    x, y = whole_numbers(2, 1000)
    np.save(shell.folder / "x.npy", x)
    np.save(shell.folder / "y.npy", y)
    assert float(shell.script(recipe("mpirun"))) == x @ y


def prepare_the_array_job(shell):
    """Returns the mean that it should give."""
    t = whole_numbers(32, 3, 4, 5).astype("f8")
    (shell.folder / "hourly").mkdir()
    for number, piece in enumerate(t):
        with shell.hdf5(f"hourly/{number:02}.nc") as file:
            file.create_dataset("t2m", data=piece, chunks=(1, 4, 5)).dims[0].label = "time"
    shell.write("mean.sbatch", recipe("#!/bin/sh").encode())
    return t.mean(axis=(0, 1))


def test_the_recipe_for_a_job_array_without_slurm(shell):
    """test_slurm.py submits it."""
    want = prepare_the_array_job(shell)
    last = int(re.findall(r"#SBATCH --array=0-(\d+)", PAGE)[0])
    array = {"MIN": 0, "MAX": last, "COUNT": last + 1}
    shell.script(
        f"for i in $(seq 0 {last}); do SLURM_ARRAY_TASK_ID=$i sh mean.sbatch; done",
        **{f"SLURM_ARRAY_TASK_{name}": value for name, value in array.items()},
    )
    shell.script(shlex.split(recipe("job="))[-1])
    assert_same_bits(shell.array("convert", "mean.nc:/t2m"), want)
