"""`make install`, and what gpuproc says about its optional libraries."""

import re
import subprocess

import numpy as np
import pytest
from harness import BUILD, ROOT

PACKAGES = {
    "libopenblas.so.0 libopenblasp.so.0 libopenblaso.so.0 libcblas.so.3 libblas.so.3": (
        "libopenblas0-pthread"
    ),
    "libsleef.so.3 libsleef.so.4": "libsleef3",
    "libfftw3f.so.3": "libfftw3-single3",
    "libfftw3.so.3": "libfftw3-double3",
    "libdeflate.so.0": "libdeflate0",
    "libzstd.so.1": "libzstd1",
    "liblz4.so.1": "liblz4-1",
    "liblzf.so.1": "liblzf1",
    "libblosc.so.1": "libblosc1",
    "libtiff.so.6": "libtiff6",
}


def test_the_version_lists_the_libraries_and_starts_no_driver(host):
    shown, loaded = host.run("--version", env={"LD_DEBUG": "files"})
    assert re.match(rb"gpuproc \d+\.\d+\.\d+\n", shown)
    for name in (b"HDF5", b"zlib", b"zstd", b"LZ4", b"Blosc"):
        assert re.search(rb"^  %s +\d+\.\d+" % name, shown, re.M), name
    assert "libzstd" in loaded and "pocl.so" not in loaded and "libnvidia" not in loaded


@pytest.mark.parametrize(("libraries", "package"), PACKAGES.items())
def test_the_version_names_the_package_of_a_missing_library(host, libraries, package):
    assert package not in host.text("--version")
    assert re.search(
        rf"missing; for .+, install .*{package}\b", host.text("--version", shim=libraries)
    )


def test_setup_and_the_package_bring_every_library_that_is_loaded(host):
    files = re.findall(rb"lib[\w.-]+\.so\.\d+", (BUILD / "gpuproc").read_bytes())
    advice = host.text("--version", shim=b" ".join(files).decode())
    advice = re.findall(r"install (?!.*build again)(.+)", advice)
    assert len(advice) > 15
    packages = set(re.findall(r"lib[\w.-]+", " ".join(advice)))

    def missing_from(path):
        return packages - set(re.findall(r"lib[\w.-]+", (ROOT / path).read_text()))

    assert not missing_from("packaging/control")
    # These come with libpng-dev, libzip-dev and libisal-dev.
    assert missing_from("setup") <= {"libpng16-16", "libzip4", "libzip5", "libisal2"}


def test_a_job_that_is_slower_without_a_library_names_its_package(host):
    x, hidden = host.store(np.eye(3)), " ".join(PACKAGES)
    assert "libopenblas0-pthread" in host.run("gemm", x, x, "-v", shim=hidden)[1]
    assert "libsleef3" in host.run("eval", "exp(x)", f"x={x}", "-v", shim=hidden)[1]


def test_uninstall_removes_what_was_installed_and_nothing_else(tmp_path):
    stage = tmp_path / "a stage"
    prefix = stage / "opt/x"

    def files_after(target):
        # -o keeps the program under test from being built again.
        command = ["make", "-sC", ROOT, "-o", BUILD / "gpuproc", f"BUILD={BUILD}", target]
        subprocess.run([*command, f"DESTDIR={stage}", "PREFIX=/opt/x"], check=True)
        return {str(path.relative_to(prefix)) for path in stage.rglob("*") if path.is_file()}

    assert files_after("install") >= {
        "bin/gpuproc",
        "share/man/man1/gpuproc.1",
        "share/man/man7/gpuproc-formula.7",
        "share/bash-completion/completions/gpuproc",
        "share/zsh/site-functions/_gpuproc",
        "share/doc/gpuproc/LICENSE",
        "share/doc/gpuproc/docs/gemm.md",
    }
    (prefix / "bin/other").touch()
    assert files_after("uninstall") == files_after("uninstall") == {"bin/other"}
    assert not (prefix / "share/doc/gpuproc").exists()
