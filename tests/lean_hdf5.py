"""Makes empty stand-ins for the network libraries that the program's HDF5 loads.

Debian's HDF5 loads curl and some thirty other libraries for S3, which gpuproc never uses, and that
is most of the time of a small run. A call to a stand-in crashes. To use them, put FOLDER in
LD_LIBRARY_PATH. With an HDF5 that needs neither, the folder stays empty.

usage: lean_hdf5.py PROGRAM FOLDER
"""

import re
import subprocess
import sys
from pathlib import Path

VERSIONS = {"libcurl": r"CURL_\w+", "libcrypto": r"OPENSSL_[\d.]+"}


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def main(program, folder):
    folder.mkdir(parents=True, exist_ok=True)
    loaded = output_of("ldd", program)
    libraries = re.findall(r"libhdf5\S* => (\S+)", loaded)
    needed = output_of("nm", "-Du", *libraries) if libraries else ""
    for library, version in VERSIONS.items():
        name = re.search(rf"\t({library}\S*) =>", loaded)
        symbols = set(re.findall(rf"(\w+)@({version})", needed))
        if not name or not symbols:
            continue
        script = folder / f"{library}.map"
        script.write_text("".join(f"{own} {{}};\n" for own in {own for _, own in symbols}))
        code = "".join(
            f'__attribute__((symver("{symbol}@@{own}"))) void unused_{symbol}(void)'
            "{ __builtin_trap(); }\n"
            for symbol, own in symbols
        )
        link = ["-shared", "-fPIC", f"-Wl,--version-script={script}", "-o", folder / name[1]]
        subprocess.run(["gcc", "-xc", "-", *link], input=code, text=True, check=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
