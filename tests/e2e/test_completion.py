"""Completion, in real shells."""

import os
import re
import subprocess

import numpy as np
import pytest
from containers import WRITERS
from harness import BUILD, ROOT
from test_zarr import CUBE, plain_array

pytestmark = pytest.mark.unsanitized

# Each begins with a letter of its own.
ODD_NAMES = ["a b", "b$(touch x)", "c`touch x`", "d,[0]\\", "g'; touch x; '", 'h"*!x', "ié:=&"]


@pytest.fixture
def shell(host):
    for name in ("run.h5", "my scan.h5"):
        with host.hdf5(name) as file:
            for dataset in ("entry/data", "entry/mask", "new\nline", *ODD_NAMES):
                file[dataset] = [7]
    host.write("z$(touch x).npy", b"")
    host.write("table.csv", b"time,temp\n1,2\n")
    for name in ("fixed.nc", "deflated.npz"):
        host.write(name, WRITERS[name]({"a": np.ones(1), "b": np.ones(1)}))
    (host.folder / "sub").mkdir()
    plain_array(host.folder / "all.zarr/cube", CUBE)
    host.write("all.zarr/zarr.json", b'{"zarr_format": 3, "node_type": "group"}')
    os.mkfifo(host.folder / "pipe")
    variables = {"PATH": f"{BUILD}:{os.environ['PATH']}", "HOME": host.folder, "LC_ALL": "C.UTF-8"}

    def run(*command):
        env = host.environment(variables)
        out = subprocess.check_output(command, cwd=host.folder, env=env, text=True, timeout=60)
        assert "x" not in host.files()
        return out

    return run


def offered(shell, line):
    """What the bash function replies, for a line without quotes."""
    script = """source "$0"; COMP_LINE=$1 COMP_POINT=${#1}; _gpuproc gpuproc "${1##*[ :=]}"
        for reply in "${COMPREPLY[@]}"; do printf '%s\\n' "$reply"; done"""
    completion = ROOT / "completions/gpuproc.bash"
    return shell("bash", "-c", script, completion, f"gpuproc {line}").splitlines()


def test_bash_offers_every_command_and_its_options(host, shell):
    commands = offered(shell, "")
    assert {"multiply", "scale-sqrt", "devices"} <= set(commands)
    for command in commands:
        options = re.findall(r"^ +(?:-., )?(--\S+)", host.text(command, "--help"), re.M)
        assert offered(shell, f"{command} -") == options


def test_bash_offers_values_files_and_datasets(shell):
    for line, expected in {
        "gemm --precision ": "full strict fast",
        "dot --overflow=": "error wrap saturate",
        "--device ": "auto gpu opencl host",
        "dot --compress ": "none gzip zstd bitshuffle",
        "dot --format n": "netcdf npy",
        "dot --dtype f": "float16 float32 float64",
        "generate ": "zeros ones ramp uniform normal",
        "fft --axis ": "",
        "generate --shape ": "",
        "dot --shard ": "",
        "devices ": "",
        "dot s": "sub/",
        "eval x x=run.h5:/e": "/entry/data /entry/mask",
        "eval x --save m=run.h5:/e": "/entry/data /entry/mask",
        "eval x --save s": "",
        "dot run.h5:/n": "",
        "dot table.csv:/t": "/time /temp",
        "dot all.zarr:/c": "/cube",
        "dot sub:": "",
        "dot fixed.nc:": "/a /b",
        "dot deflated.npz:/": "/a /b",
        "dot pipe:": "",
        "dot absent.h5:": "",
    }.items():
        assert offered(shell, line) == expected.split(), line


@pytest.mark.parametrize("name", ["bash", "zsh"])
def test_a_tab_completes_the_word(host, shell, name):
    words = {
        "mul": "multiply",
        "gemm --trans-a --prec": "--precision",
        "gemm --precision s": "strict",
        "dot --overflow=s": "--overflow=saturate",
        "--device h": "host",
        "dot --device 1": "1",
        "dot --compress z": "zstd",
        "dot --dtype complex1": "complex128",
        "generate r": "ramp",
        "dot ru": "run.h5",
        "dot z": "z$(touch x).npy",
        "dot -o run.h5:/entry/m": "run.h5:/entry/mask",
        "dot --output=ru": "--output=run.h5",
        "dot run.h5:entry/d": "run.h5:entry/data",
        "dot ~/run.h5:/entry/d": f"{host.folder}/run.h5:/entry/data",
        "dot $HOME/run.h5:/entry/d": f"{host.folder}/run.h5:/entry/data",
        "dot my\\ scan.h5:/entry/d": "my scan.h5:/entry/data",
        "dot run.h5:/d\\\\": "run.h5:/d\\,\\[0]\\\\",
        "dot 'my scan.h5:/b": "my scan.h5:/b$(touch x)",
        'dot "my scan.h5:/b': "my scan.h5:/b$(touch x)",
        "eval 'v + 1' v=ru": "v=run.h5",
        "eval --file ru": "run.h5",
        "eval v --save v=ru": "v=run.h5",
        "eval v --save=v=run.h5:/entry/d": "--save=v=run.h5:/entry/data",
        "eval 'v + 1' v=run.h5:/entry/d": "v=run.h5:/entry/data",
    }
    for dataset in ODD_NAMES:
        word = "run.h5:/" + re.sub(r"[,[\\]", r"\\\g<0>", dataset)
        assert host.text("print", word) == "7\n"
        words[f"dot run.h5:/{dataset[0]}"] = word
    lines = [f"gpuproc {line}" for line in words]
    shell("zsh", "-f", ROOT / "tests/e2e/type_lines.zsh", name, ROOT / "completions", *lines)
    entered = (host.folder / "entered").read_text().splitlines()
    assert [line.split("\t")[-2] for line in entered] == list(words.values())
