"""fft against NumPy's transforms in double precision, and against the definition."""

import netCDF4
import numpy as np
import pytest
from harness import assert_same_bits, npy_bytes

KINDS = {
    "fft": [],
    "ifft": ["--inverse"],
    "rfft": ["--real"],
    "irfft": ["--inverse", "--real"],
}


def values(shape, dtype, seed=0):
    rng = np.random.default_rng(seed)
    real = rng.normal(size=shape) * 20
    return (real + 20j * rng.normal(size=shape) if "c" in dtype else real).astype(dtype)


def assert_near(got, x, kind, ulps=4, **options):
    function = getattr(np.fft, kind)
    want = function(x.astype(np.result_type(x, "f8")), **options)
    assert (got.dtype, got.shape) == (function(x, **options).dtype, want.shape)
    axis = options.get("axis", -1)
    error = np.linalg.norm(got - want, axis=axis)
    assert (error <= ulps * np.finfo(got.dtype).eps * np.linalg.norm(want, axis=axis)).all()


@pytest.mark.parametrize(
    ("length", "dtype"),
    [(1, "c8"), (1000, "c8"), (1009, "c8"), (65536, "c8"), (1009, "c16"), (4096, "c16")],
)
@pytest.mark.sweep(3)
def test_any_length(device, length, dtype):
    x = values((3, length), dtype)
    assert_near(device.array("fft", device.store(x)), x, "fft", ulps=6)


def test_against_the_definition(device):
    x = values((6, 12), "c16")
    turns = np.outer(np.arange(12), np.arange(12)) % 12 / np.longdouble(12)
    want = x @ np.exp(-2j * np.pi * turns)
    np.testing.assert_allclose(device.array("fft", device.store(x)), want, atol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("length", [12, 15])
@pytest.mark.parametrize("extent", [5, 20])
@pytest.mark.sweep(4)
def test_each_kind_cuts_or_pads_its_lines(device, kind, length, extent):
    x = values((6, extent), "f4" if kind == "rfft" else "c8")
    got = device.array("fft", device.store(x), *KINDS[kind], "--length", length)
    assert_near(got, x, kind, n=length)


def test_irfft_ignores_the_imaginary_parts_that_have_no_mirror_image(device):
    x = values((6, 7), "c8")
    spoilt = x.copy()
    spoilt.imag[:, 0], spoilt.imag[:, -1] = np.nan, 1e30
    assert_near(device.array("fft", device.store(spoilt), *KINDS["irfft"]), x, "irfft")


def test_lines_do_not_spoil_each_other(device):
    x = values((6, 12), "f4")
    x[1] *= 1e25
    x[2, 3] = np.nan
    got = device.array("fft", device.store(x), "--real")
    assert np.isnan(got[2]).all()
    assert_near(np.delete(got, 2, 0)[[0, 2, 3, 4]], x[[0, 3, 4, 5]], "rfft")


@pytest.mark.parametrize(
    ("axis", "layout", "output", "options"),
    [
        (0, "npy", "-", []),
        (0, "npy.gz", "out.h5", ["--memory", "100K"]),
        (1, "npy-F", "out.npy", ["--chunk", "200"]),
        (-2, "npy.gz", "-", ["--chunk", "200"]),
        (2, "h5-gzip", "out.h5", ["--chunk", "40"]),
        (0, "h5-gzip", "out.h5", ["--chunk", "1K"]),
    ],
)
@pytest.mark.sweep(4)
def test_any_axis_and_layout(device, axis, layout, output, options):
    shape = [30, 31]
    shape.insert(axis % 3, 12)
    x = values(shape, "c8")
    got = device.array("fft", device.store(x, layout), "--axis", axis, *options, output=output)
    assert_near(got, x, "fft", axis=axis)


@pytest.mark.parametrize("stream", ["input", "output"])
def test_a_stream_keeps_its_order_beside_chunks_that_do_not_divide_the_lines(device, stream):
    x = values((12, 31), "c8")
    fft = ["fft", "--axis", 0, "--chunk", "200"]
    if stream == "input":
        got = device.array(*fft, "-", "--chunks", "4x7", stdin=npy_bytes(x), output="out.h5")
    else:
        device.run("convert", device.store(x), "--chunks", "4x7", "-o", "chunked.h5")
        got = device.array(*fft, "chunked.h5")
    assert_near(got, x, "fft", axis=0)


def test_types_follow_numpy_and_dtype_widens(device):
    x = values((6, 12), "i2")
    assert_near(device.array("fft", device.store(x, "npy-big")), x, "fft")
    wide = device.array("fft", device.store(x.astype("f4")), "--dtype", "complex128")
    assert_near(wide, x, "fft")


def test_a_round_trip_through_a_pipe_may_end_in_integers(device):
    x = values((6, 12), "f4").round()
    spectrum = device.array("fft", "-:dtype=f4,shape=-1x12", "--real", stdin=x.tobytes())
    back = ["fft", "-", *KINDS["irfft"], "--dtype", "int8"]
    assert_same_bits(device.array(*back, stdin=npy_bytes(spectrum)), x.astype("i1"))
    spectrum[4] *= 1000
    assert "[4, 0]" in device.error(65, *back, stdin=npy_bytes(spectrum))


def test_no_lines_and_empty_lines(device):
    assert device.array("fft", device.store(np.zeros((0, 12), "c8"))).shape == (0, 12)
    empty = device.store(np.zeros((6, 0), "c8"))
    assert_same_bits(abs(device.array("fft", empty, "--length", 12)), np.zeros((6, 12), "f4"))


def test_the_other_dimensions_are_kept(device):
    x = values((12, 6), "f4")
    with netCDF4.Dataset(device.folder / "x.nc", "w") as file:
        for name, size in [("time", 12), ("station", 6)]:
            file.createDimension(name, size)
            file.createVariable(name, "f8", name)[:] = np.arange(size) + 0.5
        file.createVariable("x", "f4", ("time", "station"))[:] = x
    got = device.array("fft", "x.nc", "--axis", "time", "--real", output="z.h5")
    assert_near(got, x, "rfft", axis=0)
    with device.hdf5("z.h5", "r") as file:
        assert sorted(file) == ["data", "station"]
        assert file["data"].dims[1][0][0] == 0.5


def test_shards_and_update(device):
    x = values((18, 12), "c8")
    name = device.store(x)
    assert_near(device.array("merge", *device.shards(3, "fft", name)), x, "fft")
    job = ["fft", name, "-o", "z.h5", "--update"]
    changes = [[], ["--axis", 1], ["--inverse"]]
    assert [device.report(*job, *change)["was_current"] for change in changes] == [0, 1, 0]


def test_a_transform_that_does_not_fit_names_the_size_that_does(device):
    x = values((3, 65536), "c8")
    job = ["fft", device.store(x), "-o", "out.npy"]
    message = device.error(69, *job, "--device-memory", "1M")
    assert "needs 2.0 MiB of device memory" in message or "needs 2 MiB of device" in message
    size = message.split("M if")[0].split()[-1]
    device.run(*job, "--device-memory", f"{size}M", "--memory", f"{size}M")
    assert_near(device.load("out.npy"), x, "fft")


@pytest.mark.parametrize(
    ("status", "dtype", "options", "message"),
    [
        (65, "c8", ["--real"], "drop --real"),
        (65, "f4", ["--axis", "2"], "no axis 2"),
        (65, "f4", ["--axis", "time"], 'no dimension "time"'),
        (65, "c8", ["--axis", "0", "--inverse", "--real"], "length 0"),
        (64, "f4", ["--length", "0"], "from 1 up"),
        (65, "f4", ["--dtype", "float32"], "imaginary"),
        (69, "f4", [], "use --device opencl"),
    ],
)
def test_refusals(host, status, dtype, options, message):
    assert message in host.error(status, "fft", host.store(values((1, 4), dtype)), *options)


def test_without_a_device_it_says_so(host):
    (host.folder / "none").mkdir()
    env = {"OCL_ICD_VENDORS": host.folder / "none", "OCL_ICD_FILENAMES": None}
    job = ["fft", host.store(np.ones(4)), "--device", "auto"]
    message = host.error(69, *job, env=env)
    assert "no OpenCL device" in message and "--device host" not in message


def test_a_transform_that_was_built_wrongly_is_not_used(device):
    job = ["fft", device.store(values((6, 12), "c8"))]
    env = {"GPUPROC_CACHE": device.folder / "cache"}
    assert "wrong answers" in device.error(69, *job, env=env, shim="miscompiles-transforms")


def test_a_power_spectrum_through_a_pipe(device):
    x = values((6, 12), "f4")
    spectrum, _ = device.run("fft", device.store(x, "h5"), "--real", "-o", "-")
    power = device.array("eval", "mean(abs(z)**2, axis=0)", "z=-", stdin=spectrum)
    np.testing.assert_allclose(power, np.mean(abs(np.fft.rfft(x)) ** 2, axis=0), rtol=1e-5)
