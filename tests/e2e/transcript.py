"""Reads, runs and compares the transcripts in tests/released/, as docs/development.md describes."""

import json
import os
import re
import subprocess
import tarfile
from dataclasses import dataclass

import numpy as np
from file_contents import contents
from harness import BUILD, ROOT

RELEASES = ROOT / "tests/released"
NUMBER = re.compile(r"([-+]?\d+\.?\d*(?:e[-+]?\d+)?)")


@dataclass
class Step:
    command: str
    output: str = ""
    status: int = 0

    def __str__(self):
        return f"$ {self.command}\n{self.output}" + (f"[{self.status}]\n" if self.status else "")


def read_scripts(release):
    """The steps under each title."""
    scripts = {}
    for script in re.split(r"^## ", (release / "scripts.txt").read_text(), flags=re.M)[1:]:
        title, *steps = re.split(r"^\$ ", script.rstrip("\n") + "\n", flags=re.M)
        assert title.strip() not in scripts, title
        parts = [re.fullmatch(r"(.*?[^\\])\n(.*?)(?:\[(\d+)\]\n)?", step, re.S) for step in steps]
        scripts[title.strip()] = [Step(part[1], part[2], int(part[3] or 0)) for part in parts]
    return scripts


def needs_device(title):
    return title.endswith("(OpenCL)")


def unpack(release, folder):
    for path in release.glob("*.tar.gz"):
        with tarfile.open(path) as archive:
            for member in archive:
                (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                (folder / member.name).write_bytes(archive.extractfile(member).read())


def run_shell(gpuproc, command, programs=BUILD):
    env = gpuproc.environment({"PATH": f"{programs}:{os.environ['PATH']}", "BUILD": BUILD})
    if "--figure" in command:
        # Fontconfig keeps its memory in a way that LeakSanitizer cannot follow.
        env["LSAN_OPTIONS"] = "detect_leaks=0"
    return subprocess.run(
        ["bash", "-euo", "pipefail", "-c", command],
        cwd=gpuproc.folder,
        env=env,
        input="",
        capture_output=True,
        text=True,
        timeout=300,
    )


def keys_and_types(value):
    """Objects in a list are pooled, since their number and order vary."""
    if isinstance(value, dict):
        return {key: keys_and_types(item) for key, item in value.items()}
    if isinstance(value, list):
        pooled = {}
        for item in map(keys_and_types, value):
            if not isinstance(item, dict):
                return [item]
            for key, kind in item.items():
                pooled[key] = pooled.get(key, {}) | kind if isinstance(kind, dict) else kind
        return [pooled]
    return {bool: "bool", str: "string", int: "number", float: "number"}.get(type(value))


def perform(gpuproc, command, programs=BUILD):
    """The step as it goes today, and its standard error."""
    if command.startswith("show "):
        shown = [contents(gpuproc.folder, name) for name in command.split()[1:]]
        return Step(command, "".join(json.dumps(file) + "\n" for file in shown)), ""
    run = run_shell(gpuproc, command, programs)
    output = run.stdout
    if command.endswith("# keys") and output:
        output = json.dumps(keys_and_types(json.loads(output))) + "\n"
    return Step(command, output, run.returncode), run.stderr


def json_values(text):
    decoder = json.JSONDecoder()
    while text := text.lstrip():
        value, end = decoder.raw_decode(text)
        text = text[end:]
        yield value


def without_new_keys(value, old):
    if isinstance(value, dict) and isinstance(old, dict):
        return {key: without_new_keys(value[key], old[key]) for key in old if key in value}
    if isinstance(value, list) and isinstance(old, list) and len(value) == len(old):
        return list(map(without_new_keys, value, old))
    return value


def assert_agrees(got, recorded):
    assert got.status == recorded.status
    if recorded.command.endswith("# roughly"):
        words, old_words = (NUMBER.split(step.output) for step in (got, recorded))
        assert words[::2] == old_words[::2], got.output
        numbers, old_numbers = (np.array(each[1::2], float) for each in (words, old_words))
        np.testing.assert_allclose(numbers, old_numbers, rtol=1e-12, atol=1e-12)
    elif recorded.output.startswith(("{", "[")):
        values, old_values = (list(json_values(step.output)) for step in (got, recorded))
        # As text, so that true is not 1, and NaN equals NaN.
        assert json.dumps(without_new_keys(values, old_values)) == json.dumps(old_values)
    else:
        assert got.output == recorded.output
