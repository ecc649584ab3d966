import os
import tempfile
from functools import cache
from pathlib import Path

import pytest
import sweeps
from harness import DEVICE, Gpuproc
from poor_drivers import skip_if_lacking

pytest.register_assert_rewrite("fault_trials")


def pytest_configure(config):
    config.addinivalue_line("markers", "large: moves gigabytes, so sanitizer runs leave it out")
    config.addinivalue_line("markers", "faults: fails every call in turn; best under sanitizers")
    config.addinivalue_line("markers", "unsanitized: cannot run under a sanitizer")
    config.addinivalue_line("markers", "sweep(n, device=m): how many cases `make test` runs")
    config.addinivalue_line("markers", "needs(feature, ...): skips on a device without them")
    config.pluginmanager.register(sweeps.Selection(config))


def pytest_report_header():
    return f"device under test: {DEVICE}"


@pytest.fixture
def host(tmp_path):
    """gpuproc on the host engine, for what does not depend on the engine."""
    return Gpuproc(tmp_path, "host")


@pytest.fixture
def public():
    """gpuproc in a folder that any user can enter, which pytest's own are not."""
    mask = os.umask(0o022)
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Gpuproc(Path(folder), "host")
    os.umask(mask)


@cache
def describe_device():
    with tempfile.TemporaryDirectory() as folder:
        gpuproc = Gpuproc(Path(folder), DEVICE)
        return gpuproc.run("convert", gpuproc.store([1]), "-v")[1]


@pytest.fixture
def device(request, tmp_path):
    """gpuproc on the OpenCL device under test."""
    if DEVICE == "host":
        pytest.skip("needs an OpenCL device, but DEVICE=host")
    skip_if_lacking(request.node, describe_device)
    return Gpuproc(tmp_path, DEVICE)


@pytest.fixture(params=sorted({"host", DEVICE}))
def each(request, tmp_path):
    """gpuproc on each engine."""
    return request.getfixturevalue("host" if request.param == "host" else "device")


@pytest.fixture(params=["64", "1M"])
def chunked(request, each):
    """gpuproc on each engine, at two chunk sizes."""
    each.options = ["--chunk", request.param]
    return each
