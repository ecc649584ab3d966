"""Building kernels: only those that a job uses, once each, and while it reads."""

import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from test_devices import needs_pocl, only_pocl
from test_drivers import own_cache

X = np.random.default_rng(0).integers(1, 9, (40, 200)).astype("f4")


def compiled(gpuproc, *job, **options):
    """The programs that a job compiles, each by its first kernel."""
    gpuproc.run(*job, "-o", "out.npy", "-f", "--trace", "trace.json", **options)
    events = json.loads((gpuproc.folder / "trace.json").read_text())["traceEvents"]
    names = [event["name"].split() for event in events if event["ph"] == "b"]
    return sorted(name[1] for name in names if name[0] == "compile")


def as_a_gpu(host, shim=""):
    env = {**only_pocl(host), "GPUPROC_DEVICE": "gpu"}
    return {"env": env, "shim": f"last-is-gpu {shim}"}


@needs_pocl
def test_a_gpu_reads_while_it_builds(host):
    values = np.arange(1 << 20, dtype="f4")
    job = ["multiply", f"-:dtype=float32,shape={len(values)}", 2, "-o", "out.npy"]
    options = as_a_gpu(host, "compiler-awaits-go")
    with host.start(*job, stdin=subprocess.PIPE, **options) as run, ThreadPoolExecutor() as pool:
        try:
            pool.submit(run.stdin.write, values.tobytes()).result(timeout=60)
        finally:
            host.write("go", b"")
        assert run.communicate() == (b"", b"")
    np.testing.assert_array_equal(host.load("out.npy"), 2 * values)


@needs_pocl
@pytest.mark.sweep(0)
@pytest.mark.parametrize("shim", ["", "idle-kernels"])
def test_a_gpu_launches_while_it_builds(host, shim):
    formula = "abs(fft(sort((x + 1) @ y, axis=1)))"
    job = ["eval", formula, f"x={host.store(X)}", f"y={host.store(X.T[:, :16])}", "--chunk", "1K"]
    options = as_a_gpu(host, shim)
    options["env"] |= own_cache(host) if shim else {}
    _, log = host.run(*job, "-o", "out.npy", **options)
    assert ("wrong answers" in log) == bool(shim)
    want = abs(np.fft.fft(np.sort((X + 1) @ X.T[:, :16], axis=1).astype("f8")))
    np.testing.assert_allclose(host.load("out.npy"), want, rtol=1e-5, atol=0.1)


@needs_pocl
def test_a_build_that_fails_in_the_background_stops_the_job(host):
    options = as_a_gpu(host, "broken-compiler")
    options["env"] |= own_cache(host)
    _, log = host.run("multiply", host.store(X), 2, "-o", "out.npy", status=70, **options)
    assert "word_that_the_shim_planted" in log and "out.npy" not in host.files()


@pytest.mark.sweep(0)
def test_the_portable_kernel_is_built_when_it_is_needed_or_repays(device):
    env = {**own_cache(device), "GPUPROC_GEMM_KERNEL": "split-reference"}
    job = ["gemm", device.store(X), device.store(X.T.copy())]
    first = compiled(device, *job, env=env)
    assert len(first) == 1 and first != ["multiply"]
    np.testing.assert_array_equal(device.load("out.npy"), X @ X.T)
    assert compiled(device, *job, env=env) == []

    spoiled = X.copy()
    spoiled[3, 5] = np.inf
    assert compiled(device, "gemm", device.store(spoiled), job[2], env=env) == ["multiply"]
    np.testing.assert_array_equal(device.load("out.npy"), spoiled @ X.T)

    stack = np.stack([X[:8]] * 70)
    job = ["gemm", device.store(stack), device.store(X.T[:, :8].copy())]
    assert "multiply" in compiled(device, *job, env=env)
    np.testing.assert_array_equal(device.load("out.npy"), stack @ X.T[:, :8])


def test_plain_copies_need_no_kernel(device):
    assert compiled(device, "convert", device.store(X), env=own_cache(device)) == []
    np.testing.assert_array_equal(device.load("out.npy"), X)


@pytest.mark.sweep(0)
@pytest.mark.parametrize("shim", [None, "idle-kernels"])
def test_a_copy_that_repeats_gets_a_kernel_and_its_trial(device, shim):
    """Both sides are loaded by the same program, which is built once."""
    a, b = X[:4, :6].reshape(2, 1, 2, 6), X[:6, :6].reshape(3, 6, 2)
    job = ["gemm", device.store(a), device.store(b)]
    assert compiled(device, *job, env=own_cache(device), shim=shim).count("run_program") == 1
    np.testing.assert_array_equal(device.load("out.npy"), a @ b)


@needs_pocl
@pytest.mark.sweep(0)
def test_auto_counts_an_empty_cache(host):
    """The job is long only on paper: its input ends at once."""
    options = as_a_gpu(host, "many-units")
    options["env"] |= own_cache(host)
    right = host.store(np.ones((2000, 1000), "f4"))
    job = ["gemm", "-:dtype=float32,shape=1e5x2000", right, "-o", "out.npy"]
    job += ["--threads", 4, "-v", "--device", "auto"]
    assert "repay building" in host.run(*job, status=65, **options)[1]
    host.run("gemm", host.store(X), host.store(X.T.copy()), "-o", "small.npy", **options)
    assert "enough arithmetic" in host.run(*job, status=65, **options)[1]


@needs_pocl
@pytest.mark.sweep(0)
@pytest.mark.parametrize("engine", ["auto", "gpu"])
def test_auto_leaves_a_light_stage_to_the_host(host, engine):
    """The product is long only on paper, as above."""
    right = host.store(np.ones((2000, 1000), "f4"))
    job = ["eval", "a @ (b - mean(b, axis=0))", "a=-:dtype=float32,shape=1e6x2000", f"b={right}"]
    job += ["-o", "out.npy", "--threads", 1, "-v", "--device", engine]
    log = host.run(*job, status=65, **as_a_gpu(host, "many-units"))[1]
    first, second = re.findall(r"stage +\d of 2: (.*)", log)
    assert ("on the host" in first, "on the device" in first) == (engine == "auto", engine == "gpu")
    assert "on the host" not in second


@needs_pocl
@pytest.mark.sweep(0)
@pytest.mark.parametrize(("dtype", "seconds"), [("float32", 1.4), ("int32", 1.4), ("float64", 2)])
def test_auto_counts_the_float64_kernel_beside_residues(host, dtype, seconds):
    options = as_a_gpu(host, "many-units")
    options["env"] |= own_cache(host)
    job = ["gemm", f"-:dtype={dtype},shape=1e5x2048", host.store(np.ones((2048, 2048), "i1"))]
    job += ["-o", "out.npy", "--threads", 1, "-v", "--device", "auto"]

    def estimate():
        return float(re.search(r"([\d.]+) s on a GPU", host.run(*job, status=65, **options)[1])[1])

    cold = estimate()
    host.run("gemm", host.store(X), host.store(X.T.copy()), "-o", "small.npy", **options)
    assert cold - estimate() == pytest.approx(seconds, abs=0.02)
