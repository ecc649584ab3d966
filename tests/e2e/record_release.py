"""Records a release in tests/released/VERSION/: makes files.tar.gz, and fills in scripts.txt.

usage: record_release.py PATH/gpuproc
"""

import re
import subprocess
import sys
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness import DEVICE, Gpuproc
from transcript import RELEASES, needs_device, perform, read_scripts, run_shell, unpack


@contextmanager
def in_new_folder(device):
    with tempfile.TemporaryDirectory() as folder:
        yield Gpuproc(Path(folder), device)


def unrecorded(program):
    """The commands and options that no release's scripts use."""
    scripts = [read_scripts(release) for release in RELEASES.iterdir()]
    used = " ".join(step.command for each in scripts for steps in each.values() for step in steps)
    usage = subprocess.check_output([program, "--help"], text=True)
    commands = re.findall(r"^  ([a-z][a-z-]+) ", usage, re.M)
    for command in commands:
        usage += subprocess.check_output([program, command, "--help"], text=True)
    words = {f"gpuproc {command}" for command in commands}
    words |= set(re.findall(r" (--[a-z-]+|-[a-z])[ ,]", usage))
    return sorted(word for word in words if not re.search(rf"(?<![\w-]){word}(?![\w-])", used))


def store_files(release, programs):
    with in_new_folder("host") as gpuproc:
        subprocess.run([sys.executable, release / "inputs.py"], cwd=gpuproc.folder, check=True)
        run = run_shell(gpuproc, (release / "store.sh").read_text(), programs)
        if run.returncode:
            sys.exit(run.stderr)
        with tarfile.open(release / "files.tar.gz", "x:gz") as archive:
            for path in sorted(path for path in gpuproc.folder.rglob("*") if path.is_file()):
                archive.add(path, path.relative_to(gpuproc.folder))


def record_scripts(release, programs):
    scripts = []
    for title, steps in read_scripts(release).items():
        with in_new_folder(DEVICE if needs_device(title) else "host") as gpuproc:
            unpack(release, gpuproc.folder)
            done = [perform(gpuproc, step.command, programs) for step in steps]
        scripts.append(f"## {title}\n" + "".join(str(step) for step, _ in done))
        print(*(f"{step.command}\n  {err}" for step, err in done if err), sep="", end="")
    (release / "scripts.txt").write_text("\n".join(scripts))


def record(program):
    release = RELEASES / subprocess.check_output([program, "--version"], text=True).split()[1]
    if (release / "files.tar.gz").exists():
        sys.exit(f"{release} is recorded already, and a recording never changes")
    if missing := unrecorded(program):
        sys.exit(f"no script uses {', '.join(missing)}")
    store_files(release, program.parent)
    record_scripts(release, program.parent)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    record(Path(sys.argv[1]).resolve())
