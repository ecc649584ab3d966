"""Builds of OpenBLAS and SLEEF that have other names, or take their settings in other ways."""

import subprocess

import numpy as np
import pytest

pytestmark = pytest.mark.unsanitized

# Like OpenBLAS's OpenMP build, it asks OpenMP for its threads on each call. It computes nothing.
OPENMP_BLAS = """#include <omp.h>
#include <stdio.h>
void cblas_dgemm(void) { fprintf(stderr, "%d threads\\n", omp_get_max_threads()); }
void cblas_sgemm(void) {}
void cblas_ssyrk(void) {}
void cblas_dsyrk(void) {}
"""

# Its exp is wrong, to show that it was called.
SLEEF = """typedef double Vector __attribute__((vector_size(32)));
Vector PREFIX_expd4_u10avx2(Vector x) { return x + ADDEND; }
"""


def build(host, name, source, *flags):
    """Returns the environment in which gpuproc finds the library."""
    command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", host.folder / name, *flags]
    done = subprocess.run(command, input=source, text=True, capture_output=True, check=False)
    if done.returncode:
        pytest.skip(f"needs a C compiler that takes {flags}: {done.stderr}")
    return {"LD_LIBRARY_PATH": host.folder}


@pytest.mark.parametrize(
    ("name", "loaded_earlier"),
    [
        ("libopenblas.so.0", None),
        ("libopenblasp.so.0", None),
        ("libopenblaso.so.0", "libgomp.so.1"),
    ],
)
def test_an_openmp_blas_keeps_to_the_jobs_threads(host, name, loaded_earlier):
    env = build(host, name, OPENMP_BLAS, "-fopenmp")
    env |= {"OMP_NUM_THREADS": 7, "LD_PRELOAD": loaded_earlier}
    a, b = host.store(np.ones((16, 16))), host.store(np.ones((16, 16)))
    assert host.run("gemm", a, b, "--threads", 3, env=env)[1] == "3 threads\n"


@pytest.mark.parametrize(
    ("name", "prefixes"),
    [
        ("libsleef.so.3", ["Sleef_finz", "Sleef"]),
        ("libsleef.so.3", ["Sleef"]),
        ("libsleef.so.4", ["Sleef"]),
    ],
)
def test_sleef_is_found_with_or_without_its_finz_names(host, name, prefixes):
    with open("/proc/cpuinfo") as processor:
        if "avx2" not in processor.read():
            pytest.skip("needs AVX2")
    source = "".join(
        SLEEF.replace("PREFIX", prefix).replace("ADDEND", str(10 + i))
        for i, prefix in enumerate(prefixes)
    )
    env = build(host, name, source, "-mavx2") | {"GPUPROC_SIMD": "avx2"}
    hidden = "libsleef.so.3" if name != "libsleef.so.3" else None
    x = host.store(np.zeros(8))
    assert (host.array("eval", "exp(x)", f"x={x}", env=env, shim=hidden) == 10).all()
