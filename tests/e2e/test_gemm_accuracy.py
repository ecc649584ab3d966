"""--precision full must be as accurate as the vendor's SGEMM, on every kernel that may serve it.

The rival is cuBLAS where the device under test is a GPU and PyTorch is installed. Elsewhere it is a
float32 running sum of exact products, which is what SGEMM computes, and the matrices are smaller.
"""

import json
import shutil
import subprocess
from functools import cache
from importlib.util import find_spec

import numpy as np
import pytest
from containers import tensors
from harness import DEVICE, assert_same_bits

HAS_CUBLAS = DEVICE == "gpu" and find_spec("torch") is not None
M, N, K = (2050, 1930, 2100) if HAS_CUBLAS else (130, 140, 1100)
NEARLY_EXACT = 2.0**-21

SPLIT_KERNELS = ["wgmma", "mma"] if DEVICE == "gpu" else ["split-reference"]
FLOAT64_KERNELS = ["mma-f64", "mma-f64-ampere"] * (DEVICE == "gpu")

# The oldest and the newest compute capability that each tensor kernel is meant for.
MEANT_FOR = {"wgmma": (9, 9), "mma": (8, np.inf), "mma-f64": (9, 9), "mma-f64-ampere": (8, 8)}
MEANT_FOR |= {"wgmma-s8": (9, 9), "mma-s8": (8, np.inf)}


def is_meant_for(kernel, log):
    """Of the GPU that a log names. An NVIDIA GPU that nvidia-smi does not tell of counts."""
    query = ["nvidia-smi", "--query-gpu=name,compute_cap", "--format=csv,noheader"]
    lines = (
        subprocess.run(query, capture_output=True, text=True, check=False).stdout
        if shutil.which(query[0])
        else ""
    )
    for name, _, capability in (line.rpartition(", ") for line in lines.splitlines()):
        if name and name in log:
            return MEANT_FOR[kernel][0] <= float(capability) <= MEANT_FOR[kernel][1]
    return "NVIDIA" in log


def multiply(gpuproc, kernel, *arguments):
    """Runs gemm on the named kernel, or on the default one if the name is empty."""
    env = {"GPUPROC_GEMM_KERNEL": kernel}
    _, log = gpuproc.run("gemm", *arguments, "-v", "-f", "-o", "out.npy", env=env)
    if "falling back" in log and kernel in MEANT_FOR and not is_meant_for(kernel, log):
        pytest.skip(f"{kernel} is not meant for this GPU, and does not run on it")
    assert f"kernel    {kernel}" in log and "falling back" not in log, log
    return gpuproc.load("out.npy")


def multiply_arrays(gpuproc, kernel, a, b, *options):
    return multiply(gpuproc, kernel, gpuproc.store(a), gpuproc.store(b), *options)


def references(a, b):
    """The rival's product, and in float64 the true one and |A||B|."""
    if HAS_CUBLAS:
        import torch

        a, b = (torch.tensor(x, device="cuda").float() for x in (a, b))
        products = a @ b, a.double() @ b.double(), a.double().abs() @ b.double().abs()
        return [product.cpu().numpy() for product in products]
    a, b = a.astype("f8"), b.astype("f8")
    if len(b) > 100_000:
        rival = np.array([np.cumsum(row[:, None] * b, 0, np.float32)[-1] for row in a])
    else:
        rival = np.zeros((len(a), b.shape[1]), np.float32)
        for column, row in zip(a.T, b, strict=True):
            rival = (rival + np.outer(column, row)).astype(np.float32)
    return rival, a @ b, abs(a) @ abs(b)


def errors(product, truth, magnitudes):
    error = abs(product - truth)
    worst = np.divide(error, magnitudes, out=np.where(error > 0, np.inf, 0), where=magnitudes > 0)
    return np.linalg.norm(error) / np.linalg.norm(truth), worst.max()


def both_errors(got, rival, truth, magnitudes, label):
    ours, theirs = errors(got, truth, magnitudes), errors(rival, truth, magnitudes)
    print("errors", json.dumps({"case": label, "ours": ours, "rival": theirs}))
    assert np.isfinite([*ours, *theirs]).all()
    return ours, theirs


def assert_as_accurate(*products_and_label):
    ours, theirs = both_errors(*products_and_label)
    if theirs[0] <= 2.0**-24:
        assert ours[1] <= NEARLY_EXACT
    else:
        assert ours[0] <= 1.1 * theirs[0] and ours[1] <= 1.1 * theirs[1]


def decades(rng, shape):
    return 10 ** rng.uniform(-15, 15, shape)


def mixed_against_picker(rng, a, b):
    """B is zero wherever A is large."""
    scale = decades(rng, len(b))
    return a * scale, b * (scale < 1e-3)[:, None]


def cancelling(rng, a, b):
    half = len(b) // 2
    a[:, half:] = a[:, :half] * (1 + 1e-5 * rng.normal(size=(M, half)))
    b[half:] = -b[:half]
    return a, b


def one_tiny_value_picked_out(rng, a, b):
    """Dense enough for the tensor cores, but one result rests on a value they cannot hold."""
    a[5, len(b) // 2 :] = 0
    a[5, -1] = 1.2345678e-9
    b[: len(b) // 2, 7] = 0
    return a, b


def one_unscaled_feature(rng, a, b):
    a[:, -1], b[-1] = rng.uniform(3e4, 6e4, M), rng.uniform(3e4, 6e4, N)
    return a, b


def subnormal_parts_picked_out(rng, a, b):
    """The small values are exact float16 subnormals once their row is scaled."""
    a = rng.integers(1, 4, a.shape) * 2.0**-24
    large = min(192, len(b) // 2)
    a[:, :large], b[:large] = 2.0**14, 0
    return a, b


CASES = {
    "normal": lambda rng, a, b: (a, b),
    "positive": lambda rng, a, b: (rng.random(a.shape), rng.random(b.shape)),
    "log-normal": lambda rng, a, b: (np.exp(a), np.exp(b)),
    "scaled lines": lambda rng, a, b: (a * decades(rng, (M, 1)), b * decades(rng, N)),
    "mixed rows": lambda rng, a, b: (a * decades(rng, a.shape), b),
    "mixed against a picker": mixed_against_picker,
    "mixed against the identity": lambda rng, a, b: (a * decades(rng, a.shape), np.eye(*b.shape)),
    "one tiny value picked out": one_tiny_value_picked_out,
    "one unscaled feature": one_unscaled_feature,
    "subnormal parts picked out": subnormal_parts_picked_out,
    "subnormal inputs": lambda rng, a, b: (a * 1e-41, b * 1e30),
    "tiny against huge": lambda rng, a, b: (a * 1e-27, b * 1e33),
    "subnormal results": lambda rng, a, b: (a * 1e-21, b * 1e-21),
    "cancellation": cancelling,
    "half zeros": lambda rng, a, b: (np.maximum(a, 0), np.maximum(b, 0)),
    "sparse": lambda rng, a, b: (a, b * (rng.random(b.shape) < 0.01)),
    "near overflow": lambda rng, a, b: (a * 1e18, b * 1e18),
}


@cache
def case(name, depth=K):
    rng = np.random.default_rng(1)
    a, b = CASES[name](rng, rng.normal(size=(M, depth)), rng.normal(size=(depth, N)))
    a, b = a.astype("f4"), b.astype("f4")
    return a, b, references(a, b)


@pytest.mark.parametrize("kernel", [*SPLIT_KERNELS, "portable"])
@pytest.mark.parametrize("name", CASES)
@pytest.mark.sweep(6)
@pytest.mark.needs("long loops")
def test_full_precision(device, name, kernel):
    a, b, wanted = case(name)
    assert_as_accurate(multiply_arrays(device, kernel, a, b), *wanted, f"{name}, {kernel}")


@pytest.mark.parametrize("kernel", SPLIT_KERNELS)
@pytest.mark.parametrize(
    ("name", "depth"),
    [(name, 128) for name in CASES]
    + [(name, depth) for name in ("normal", "positive", "half zeros") for depth in (200, 384, 768)],
)
@pytest.mark.sweep(3)
def test_short_sums(device, name, depth, kernel):
    a, b, wanted = case(name, depth)
    got = multiply_arrays(device, kernel, a, b)
    assert_as_accurate(got, *wanted, f"{name}, {depth} deep, {kernel}")


@pytest.mark.skipif(DEVICE != "gpu", reason="needs a GPU")
@pytest.mark.parametrize(("dtype", "depth"), [("f4", 128), ("f4", K), ("f2", K)])
def test_the_reference_kernel_rounds_as_the_tensor_cores_do(device, dtype, depth):
    rng = np.random.default_rng(4)
    a, b = (rng.normal(size=shape).astype(dtype) for shape in [(130, depth), (depth, 140)])
    got = multiply_arrays(device, "wgmma", a, b)
    assert_same_bits(multiply_arrays(device, "split-reference", a, b), got)


@pytest.mark.skipif(not HAS_CUBLAS, reason="needs a GPU, and PyTorch to run cuBLAS")
@pytest.mark.parametrize("name", ["normal", "positive", "half zeros"])
@pytest.mark.parametrize(
    "shape",
    [(300, 200, 5000), (1030, 900, 2100), (1024, 1024, 21000), (1536, 1536, 4200)]
    + [(2048, 2048, 1400), (4096, 4096, 800), (4096, 4096, 200), (100000, 128, 1024)]
    + [(2400, 2400, 128), (1800, 1800, 384), (50000, 128, 128)],
    ids=str,
)
def test_the_default_kernel_for_each_shape(device, shape, name):
    """On some shapes cuBLAS splits its sums, and terms of one sign then round less than tensor
    cores truncate them. The difference must stay within two roundings."""
    (m, n, k), rng = shape, np.random.default_rng(3)
    normal = (rng.standard_normal(size, np.float32) for size in [(m, k), (k, n)])
    a, b = (x.astype("f4") for x in CASES[name](rng, *normal))
    measured = multiply_arrays(device, "", a, b), *references(a, b), f"{name}, {shape}"
    if name == "normal":
        assert_as_accurate(*measured)
    else:
        ours, theirs = both_errors(*measured)
        assert ours[0] <= theirs[0] + 2.0**-23


@pytest.mark.parametrize("name", ["normal", "positive", "cancellation"])
def test_full_precision_on_the_host(host, name):
    a, b, wanted = case(name)
    assert_as_accurate(host.array("gemm", host.store(a), host.store(b)), *wanted, f"{name}, host")


@pytest.mark.parametrize("side", [64, 640] if HAS_CUBLAS else [6])
def test_positive_sums_of_over_a_million_terms(device, side):
    for seed, shape in enumerate([f"{side}x1050000", f"1050000x{side}"]):
        options = ["--shape", shape, "--seed", seed, "--dtype", "f32", "--device", "host"]
        device.run("generate", "uniform", *options, "-o", f"{seed}.npy")
    got = multiply(device, "", "0.npy", "1.npy")
    wanted = references(*(np.load(device.folder / f"{seed}.npy", "r") for seed in (0, 1)))
    for seed in (0, 1):
        (device.folder / f"{seed}.npy").unlink()
    assert_as_accurate(got, *wanted, f"positive, {side} wide and a million deep")


@pytest.mark.parametrize("kernel", SPLIT_KERNELS)
@pytest.mark.parametrize(("name", "depth"), [("normal", K), ("half zeros", 128)])
@pytest.mark.needs("long loops")
def test_ordinary_data_stays_on_the_split_kernel_and_repeats(device, name, depth, kernel):
    a, b, _ = case(name, depth)
    first = multiply_arrays(device, kernel, a, b)
    assert_same_bits(multiply_arrays(device, kernel, a, b), first)
    # The fallback sums in another order, so a tile that it redid would match a run that forces it.
    poisoned = b.copy()
    poisoned[0, ::128] = np.inf
    redone = multiply_arrays(device, kernel, a, poisoned)
    assert (first[:, 1::128] != redone[:, 1::128]).any(axis=0).all()


@pytest.mark.parametrize("precision", ["full", "fast"])
@pytest.mark.parametrize("kernel", SPLIT_KERNELS)
def test_infinities_and_nan_land_where_ieee_puts_them(device, kernel, precision):
    a, b = (x.copy() for x in case("normal")[:2])
    a[3, 10], a[M - 1, K - 1], b[20, 5], b[10, 6] = np.inf, np.nan, -np.inf, 0
    a[7, 30], b[30, N - 1] = 1e30, -1e30
    got = multiply_arrays(device, kernel, a, b, "--precision", precision)
    want = np.einsum("ik,kj->ij", a.astype("f8"), b.astype("f8")).astype("f4")
    np.testing.assert_array_equal(
        np.where(np.isfinite(got), 0, got), np.where(np.isfinite(want), 0, want)
    )


@pytest.mark.parametrize("kernel", SPLIT_KERNELS)
def test_float16_inputs_get_float32_sums(device, kernel):
    a, b = (x.astype("f2") for x in case("normal")[:2])
    assert_as_accurate(
        multiply_arrays(device, kernel, a, b), *references(a, b), f"float16, {kernel}"
    )


@pytest.mark.parametrize("kernel", SPLIT_KERNELS)
@pytest.mark.sweep(0)
def test_bfloat16_inputs_keep_their_range_and_a_wider_file_among_them_its_bits(device, kernel):
    from ml_dtypes import bfloat16

    a, b = case("scaled lines", 384)[:2]
    short, b = a.astype(bfloat16), b.astype(bfloat16)
    device.write("b.safetensors", tensors({"b": b}))
    device.write("a0.safetensors", tensors({"a": short}))
    device.write("a1.safetensors", tensors({"a": a}))
    got = multiply(device, kernel, "a?.safetensors", "b.safetensors").reshape(2, M, N)
    for part, left in zip(got, [short.astype("f4"), a], strict=True):
        assert_as_accurate(part, *references(left, b.astype("f4")), f"bfloat16, {kernel}")


@pytest.mark.parametrize("kernel", SPLIT_KERNELS)
@pytest.mark.parametrize("name", ["normal", "scaled lines", "mixed against a picker"])
def test_fast_has_the_error_of_tf32(device, kernel, name):
    a, b, (_, truth, magnitudes) = case(name)
    got = multiply_arrays(device, kernel, a, b, "--precision", "fast")
    norm, worst = errors(got, truth, magnitudes)
    assert norm < 2.0**-11 and worst < 2.0**-10


@pytest.mark.parametrize(
    ("kernel", "dtype"),
    [*((name, "f4") for name in SPLIT_KERNELS), *((name, "f8") for name in FLOAT64_KERNELS)],
)
def test_every_element_is_in_its_place(device, kernel, dtype):
    """Whole numbers, through stacks, slabs, both orientations and the symmetric path."""
    rng = np.random.default_rng(2)
    a, b = (rng.integers(1, 9, shape).astype(dtype) for shape in [(2, 259, 333), (333, 130)])
    assert_same_bits(multiply_arrays(device, kernel, a, b), a @ b)
    shape, mebibytes = ((2500, 700), 10) if DEVICE == "gpu" else ((1100, 300), 3)
    x = rng.integers(-8, 9, shape).astype(dtype)
    name = device.store(x)
    for limit in ("1G", f"{mebibytes * x.itemsize // 4}M"):
        got = multiply(device, kernel, name, name, "--trans-a", "--device-memory", limit)
        np.testing.assert_array_equal(got, x.T @ x)


@pytest.mark.skipif(DEVICE != "gpu", reason="only wgmma takes tiles in pairs")
def test_pairs_of_tiles_are_in_their_places(device):
    """An odd number of tiles across, two slabs deep, and an infinity that sends some tiles back."""
    x = np.random.default_rng(2).integers(1, 9, (8300, 2100)).astype("f2")
    x[8250, 70] = np.inf
    wide = x.astype("f4")
    want = wide.T @ wide
    name = device.store(x)
    for other in (name, device.store(x)):
        assert_same_bits(
            multiply(device, "wgmma", name, other, "--trans-a", "--dtype", "f32"), want
        )


def test_strict_and_unknown_kernels(device):
    a = device.store(np.ones((40, 40), "f4"))
    arguments = ["gemm", a, a, "-v", "-o", "/dev/null"]
    env = {"GPUPROC_GEMM_KERNEL": SPLIT_KERNELS[0]}
    assert "kernel    portable" in device.run(*arguments, "--precision", "strict", env=env)[1]
    assert "turbo" in device.error(64, "gemm", a, a, env={"GPUPROC_GEMM_KERNEL": "turbo"})


def test_a_kernel_that_fails_to_build_gives_way_and_says_so(device):
    a = device.store(np.ones((40, 40), "f4"))
    env = {"GPUPROC_GEMM_KERNEL": "split-reference", "GPUPROC_CACHE": device.folder / "cache"}
    out, log = device.run("gemm", a, a, "-v", env=env, shim="broken-tensor-kernels")
    assert "split-reference failed to build; falling back to portable" in log
    assert set(out.split()) == {b"40"}


@pytest.mark.parametrize("kernel", SPLIT_KERNELS)
@pytest.mark.parametrize(("depth", "roundings"), [(128, 20), (768, 40)])
@pytest.mark.sweep(0)
def test_terms_beside_a_dominant_one_lose_a_bounded_amount(device, depth, roundings, kernel):
    """Each lies just under a step at which tensor cores cut it off."""
    a, b = np.full((4, depth), 2047 * 2.0**-23), np.full((depth, 4), 2.0**-11)
    # Large values that meet zeros keep the lines on the tensor cores.
    a[:, : depth // 2] = np.repeat([0, 2.0**-9], depth // 4)
    b[: depth // 2] = np.repeat([2.0**-9, 0], depth // 4)[:, None]
    a[:, -64] = b[-64] = 1
    got = multiply_arrays(device, kernel, a.astype("f4"), b.astype("f4"))
    np.testing.assert_allclose(got, a @ b, rtol=roundings * 2.0**-24)
