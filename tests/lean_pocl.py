"""Makes a view of the installed PoCL without the built-in functions that no kernel names.

For every program, PoCL parses the declarations and the code of all of them, which is most of the
time that a small build takes. The machine code stays the same, and a function that is wrongly left
out fails the build. To use the view, put FOLDER/lib/arch in LD_LIBRARY_PATH. Where PoCL is laid out
otherwise than on Debian, or LLVM's tools are missing, the folder stays empty.

usage: lean_pocl.py FOLDER
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = Path("/usr/share/pocl")
DECLARATION = re.compile(r"^[\w ]+ __ovld [\w ]*?(\w+)\([^()\n]*\);\n", re.MULTILINE)
NAMED_BY_VKFFT = {"get_local_size", "sincos", "native_sin", "native_cos", "fma", "sin", "cos"}


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def words_of_kernels():
    files = ROOT.glob("kernels/cl/*.cl")
    ours = {word for file in files for word in re.findall(r"\w+", file.read_text())}
    return ours | NAMED_BY_VKFFT


def is_wanted(symbol, words):
    """Overloads for vectors are most of the code, and no kernel calls one."""
    mangled = re.match(r"_Z(\d+)(.*)", symbol)
    if not mangled:
        return "printf" in symbol  # PoCL itself looks for these
    name = mangled[2][: int(mangled[1])].removeprefix("_cl_")
    return name in words and "Dv" not in symbol


def write_library(source, target, llvm, words):
    symbols = output_of(f"llvm-nm-{llvm}", "--defined-only", "--just-symbol-name", source).split()
    wanted = [f"--func={symbol}" for symbol in symbols if is_wanted(symbol, words)]
    output_of(f"llvm-extract-{llvm}", "--recursive", "--rglob=.*", *wanted, source, "-o", target)


def write_headers(target, words):
    shutil.copytree(DATA / "include", target)
    for header in target.glob("opencl-c.h"):
        text = DECLARATION.sub(lambda line: line[0] if line[1] in words else "", header.read_text())
        header.write_text(text)


def make_view(folder):
    drivers = list(Path("/usr/lib").glob("*/libpocl.so.*.*"))
    llvm = drivers and re.search(r"libLLVM-(\d+)", output_of("ldd", drivers[0]))
    if not (llvm and shutil.which(f"llvm-extract-{llvm[1]}") and (DATA / "include").is_dir()):
        return
    words = words_of_kernels()
    write_headers(folder / "share/pocl/include", words)
    for library in DATA.glob("kernel-*.bc"):
        write_library(library, folder / "share/pocl" / library.name, llvm[1], words)
    # PoCL looks for its other files relative to its library.
    (folder / "lib/arch").mkdir(parents=True)
    for path in [drivers[0].parent / "pocl", *drivers[0].parent.glob("libpocl.so*")]:
        (folder / "lib/arch" / path.name).symlink_to(path)


if __name__ == "__main__":
    shutil.rmtree(sys.argv[1], ignore_errors=True)
    Path(sys.argv[1]).mkdir(parents=True)
    make_view(Path(sys.argv[1]))
