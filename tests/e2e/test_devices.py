"""Finding devices, refusing unfit ones, and the cache of built programs."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

POCL_ICD = Path("/etc/OpenCL/vendors/pocl.icd")
needs_pocl = pytest.mark.skipif(not POCL_ICD.exists(), reason="needs PoCL as a stand-in")


def pocl_library():
    name = POCL_ICD.read_text().strip()
    return next((path for path in Path("/usr/lib").glob(f"*/{Path(name).name}")), Path(name))


def only_pocl(gpuproc):
    (gpuproc.folder / "vendors").mkdir()
    gpuproc.write("vendors/pocl.icd", POCL_ICD.read_bytes())
    return {"OCL_ICD_VENDORS": f"{gpuproc.folder}/vendors/", "OCL_ICD_FILENAMES": None}


def test_the_device_that_ran_is_the_one_asked_for(device):
    listed = json.loads(device.text("devices", "--json"))
    keys = "index name type platform compute_units max_work_group global_memory local_memory"
    assert list(listed[0]) == [*keys.split(), "float64"]
    report = device.report("dot", 2, 3)
    ran = next(entry for entry in listed if entry["name"] == report["device"])
    assert report["engine"] == "opencl"
    assert ran["type"] == "gpu" or device.device != "gpu"
    assert device.report("dot", 2, 3, "--device", ran["index"])["device"] == ran["name"]
    assert ran["name"] in device.text("devices")
    assert "no device 63" in device.error(69, "dot", 2, 3, "--device", 63)


def test_a_small_job_does_not_start_a_device(host):
    assert host.report("multiply", 2, 3, env={"GPUPROC_DEVICE": None})["engine"] == "host"


@needs_pocl
def test_a_gpu_is_found_behind_a_cpu_and_never_replaced_by_one(host):
    env = {**only_pocl(host), "POCL_DEVICES": "pthread basic"}
    listed = json.loads(host.text("devices", "--json", env=env, shim="last-is-gpu"))
    assert [entry["type"] for entry in listed] == ["cpu", "gpu"]
    for choice in ("gpu", "opencl"):
        report = host.report("convert", 2, "--device", choice, env=env, shim="last-is-gpu")
        assert report["device"] == listed[1]["name"]
    host.error(69, "convert", 2, "--device", "gpu", env=env)


@needs_pocl
def test_an_unregistered_driver_is_found_unless_the_user_says_otherwise(host):
    # PoCL looks for its other files relative to its library.
    libraries = host.folder / "lib/arch"
    libraries.mkdir(parents=True)
    os.symlink(pocl_library(), libraries / "libnvidia-opencl.so.1")
    os.symlink(pocl_library().parent / "pocl", libraries / "pocl")
    os.symlink("/usr/share", host.folder / "share")
    search = f"{libraries}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    env = {"LD_LIBRARY_PATH": search, "OCL_ICD_VENDORS": None, "OCL_ICD_FILENAMES": None}
    arguments = ["dot", 2, 3, "--device", "opencl"]
    assert host.text(*arguments, env=env, shim="nothing-registered") == "6\n"
    env["OCL_ICD_VENDORS"] = host.folder
    host.error(69, *arguments, env=env, shim="nothing-registered")


def test_a_device_without_float64_still_sums_exactly(device):
    a, b = device.store(np.float32([1e30, 1, -1e30])), device.store(np.ones(3, "f4"))
    assert device.text("dot", a, b, shim="no-float64") == "1\n"


def test_work_groups_shrink_to_what_a_kernel_allows(device):
    values = np.arange(1000, dtype="f4")
    got = device.array("convert", device.store(values), "--dtype", "f8", shim="few-registers")
    np.testing.assert_array_equal(got, values)


def test_programs_are_cached_and_a_damaged_cache_is_rebuilt(device):
    env = {"GPUPROC_CACHE": device.folder / "cache"}
    name = device.store(np.float32([4]))
    assert device.text("scale-sqrt", name, "--scale", 4, env=env) == "4\n"
    cached = {"env": env, "shim": "broken-compiler"}
    assert device.text("scale-sqrt", name, "--scale", 2.25, **cached) == "3\n"
    entries = list((device.folder / "cache").glob("*.program"))
    assert entries
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-9] + b"spoiled!!")
    assert device.text("scale-sqrt", name, env=env) == "2\n"
    assert device.text("scale-sqrt", name, **cached) == "2\n"


def test_a_failed_build_shows_its_log(device):
    env = {"GPUPROC_CACHE": device.folder / "cache"}
    _, log = device.run(
        "multiply", device.store(np.ones(2)), 2, status=70, env=env, shim="broken-compiler"
    )
    assert "could not build" in log and "word_that_the_shim_planted" in log


def test_a_ring_may_be_larger_than_the_devices_largest_buffer(device):
    values = np.arange(3_000_000, dtype="f4").reshape(-1, 100)
    name, square = device.store(values), device.store(np.eye(100, dtype="f4"))
    options = ["--threads", 8, "--chunk", "16M"]
    for job in (["multiply", name, 1], ["gemm", name, square, "--precision", "strict"]):
        got = device.array(*job, *options, output="out.npy", shim="small-buffers")
        np.testing.assert_array_equal(got, values)
