"""The man pages, the README and docs/ match the program."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, PROGRAM, ROOT
from poor_drivers import excused

MANUAL = "".join(map(Path.read_text, sorted((ROOT / "man").iterdir()))).replace("\\-", "-")
SOURCE = "".join(
    path.read_text()
    for folder in ("cmd", "core", "formats", "kernels", "pipeline")
    for path in (ROOT / folder).rglob("*.c")
)


@pytest.mark.parametrize("block", re.findall(r"\.Bd -literal.*?\n(.*?)\.Ed", MANUAL, re.S))
@pytest.mark.sweep(device=3)
def test_the_examples_print_what_the_page_shows(each, block):
    shutil.copytree(ROOT / "sample-data", each.folder, dirs_exist_ok=True)
    lines = block.splitlines(keepends=True)
    script = "".join(line[2:] for line in lines if line.startswith("$ "))
    env = each.environment({"PATH": f"{BUILD}:{os.environ['PATH']}"})
    run = subprocess.run(["sh", "-ec", script], cwd=each.folder, env=env, capture_output=True)
    assert (run.returncode, excused(run.stderr)) == (0, b"")
    assert run.stdout.decode() == "".join(line for line in lines if not line.startswith("$ "))


def test_every_command_and_option_is_described(host):
    commands = re.findall(r"^  ([a-z][a-z-]+) ", host.text("--help"), re.M)
    assert len(commands) >= 9
    for command in commands:
        assert re.search(rf"^\.(It )?Cm {command}\b", MANUAL, re.M), command
        for option in re.findall(r" -(-[a-z-]+) ", host.text(command, "--help")):
            assert re.search(rf"Fl (\w , )?{option}\b", MANUAL), option


def test_every_function_is_described():
    operations = "".join(path.read_text() for path in (ROOT / "pipeline/ops").glob("*.c"))
    names = re.findall(r'^    (?:\{|BOTH\()"([a-z]\w+)", [A-Z"]', operations, re.M)
    assert len(names) > 50
    page = (ROOT / "man/gpuproc-formula.7").read_text()
    aliases = {"asin", "asinh", "conjugate"}
    assert [name for name in set(names) - aliases if not re.search(rf"\b{name}\b", page)] == []


def test_every_variable_and_status_is_described():
    for variable in set(re.findall(r'getenv\("(\w+)"\)', SOURCE)):
        assert re.search(rf"Ev .*\b{variable}\b", MANUAL), variable
    for status in set(re.findall(r"\bEX_[A-Z]+", SOURCE)):
        assert f"\n.It {getattr(os, status)}\n" in MANUAL, status


def test_the_pages_lead_to_files_and_headings_that_exist():
    folders = ("bench", "cmd", "core", "formats", "kernels", "pipeline", "tests")
    paths = "".join(f"{path}\n" for folder in folders for path in (ROOT / folder).rglob("*"))
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        text = page.read_text()
        for name in re.findall(r"`([\w/]+\.(?:c|h|cl|py))`", text):
            assert f"/{name}\n" in paths, f"{page.name}: {name}"
        prose = re.sub(r"`+[^`]*`+", "", text)
        for name, anchor in re.findall(r"\]\(([\w./]*)#?([\w-]*)\)", prose):
            target = page.parent / name if name else page
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
            assert anchor in ["", *anchors], f"{page.name}: {name}#{anchor}"


def test_the_chart_shows_the_readmes_table():
    drawn = subprocess.check_output([sys.executable, "-m", "bench.chart"], cwd=ROOT, text=True)
    assert drawn == (ROOT / "docs/speed.svg").read_text()
    table = (ROOT / "README.md").read_text().split("## Speed")[1].split("\n## ")[0]
    assert re.findall(r">([\d.]+x) \w", drawn) == re.findall(r"\| ([\d.]+x) ", table)


def test_the_readmes_example_runs(device):
    command = ["sh", ROOT / "sample-data/example", PROGRAM]
    shown = subprocess.check_output(command, env=device.environment(), text=True)
    assert "5\n6\n7\n10\n15\n" in shown and "\n0.75\n" in shown and "$ gpuproc gemm" in shown
