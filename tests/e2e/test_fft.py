"""fft against NumPy's transforms in double precision, and against the definition."""

import io
import re
import resource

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
FFTW = ["libfftw3f.so.3", "libfftw3.so.3"]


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
    [(1, "c8"), (1009, "c8"), (1000, "c8"), (65536, "c8"), (1009, "c16"), (4096, "c16")],
)
@pytest.mark.sweep(device=2)
def test_any_length(each, length, dtype):
    x = values((3, length), dtype)
    assert_near(each.array("fft", each.store(x)), x, "fft", ulps=6)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(256,), (1000,), (4096,), (5, 264), (3, 2, 512)])
def test_real_rows_that_the_host_takes_in_pairs(host, dtype, shape):
    x = values((3, *shape), dtype)
    axes = tuple(range(1, x.ndim))
    job = ["fft", "--real", "--axis", ",".join(map(str, axes))]
    z = host.array(*job, host.store(x))
    for got, want in [
        (z, np.fft.rfftn(x.astype("f8"), axes=axes)),
        (host.array(*job, host.store(z + 1j), "--inverse"), np.fft.irfftn(z + 1j, shape, axes)),
    ]:
        assert np.linalg.norm(got - want) < 3 * np.finfo(dtype).eps * np.linalg.norm(want)


def test_against_the_definition(each):
    x = values((6, 12), "c16")
    turns = np.outer(np.arange(12), np.arange(12)) % 12 / np.longdouble(12)
    want = x @ np.exp(-2j * np.pi * turns)
    np.testing.assert_allclose(each.array("fft", each.store(x)), want, atol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("length", [12, 15])
@pytest.mark.parametrize("extent", [5, 20])
@pytest.mark.sweep(device=4)
def test_each_kind_cuts_or_pads_its_lines(each, kind, length, extent):
    x = values((6, extent), "f4" if kind == "rfft" else "c8")
    got = each.array("fft", each.store(x), *KINDS[kind], "--length", length)
    assert_near(got, x, kind, n=length)


def test_irfft_ignores_the_imaginary_parts_that_have_no_mirror_image(each):
    x = values((6, 7), "c8")
    spoilt = x.copy()
    spoilt.imag[:, 0], spoilt.imag[:, -1] = np.nan, 1e30
    assert_near(each.array("fft", each.store(spoilt), *KINDS["irfft"]), x, "irfft")


@pytest.mark.parametrize("length", [2, 15, 256, 1000, 1009, 2018, 65536])
def test_the_hosts_irfft_ignores_them_whatever_its_plan(host, length):
    x = values((3, length // 2 + 1), "c8")
    spoilt = x.copy()
    spoilt.imag[:, [0, -1] if length % 2 == 0 else 0] = np.nan
    got = host.array("fft", host.store(spoilt), *KINDS["irfft"], "--length", length)
    assert_near(got, x, "irfft", n=length, ulps=6)


@pytest.mark.parametrize("kind", ["rfft", "irfft", "fft"])
def test_lines_do_not_spoil_each_other(each, kind):
    x = values((6, 7 if kind == "irfft" else 12), "f4")
    x[1] *= 1e25
    x[2, 3] = np.nan
    got = each.array("fft", each.store(x), *KINDS[kind])
    assert np.isnan(got[2]).any()
    assert_near(got[[0, 3, 4, 5]], x[[0, 3, 4, 5]], kind)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("length", [1001, 1009, 4096])
def test_the_hosts_bits_do_not_depend_on_how_the_job_is_cut(host, kind, length):
    x = values((150, length), "f4" if kind == "rfft" else "c8")
    fft = ["fft", *KINDS[kind], "--length", length]
    name = host.store(x)
    want = host.array(*fft, name)
    assert_near(want, x, kind, n=length, ulps=6)
    for options in (["--threads", 1], ["--chunk", "1K"], ["--memory", "400K"], ["--chunk", "24K"]):
        assert_same_bits(host.array(*fft, name, *options).view("f4"), want.view("f4"))
    assert_same_bits(host.array(*fft, host.store(x[1:], "npy-F")).view("f4"), want[1:].view("f4"))
    columns = host.array(*fft, host.store(x.T), "--axis", 0, "--chunk", "16K", "--threads", 3)
    assert_same_bits(columns.T.copy().view("f4"), want.view("f4"))


@pytest.mark.parametrize("kind", ["rfft", "irfft"])
def test_only_a_large_block_is_resident(each, kind):
    x = values((6, 5), "f4")
    job = ["fft", each.store(x), *KINDS[kind], "--length", 12, "-o", "out.npy", "-fv"]
    for chunk, resident in [("1M", False), ("8", True)]:
        assert ("resident" in each.run(*job, "--chunk", chunk)[1]) == resident
        assert_near(each.load("out.npy"), x, kind, n=12)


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
@pytest.mark.sweep(device=3)
def test_any_axis_and_layout(each, axis, layout, output, options):
    shape = [30, 31]
    shape.insert(axis % 3, 12)
    x = values(shape, "c8")
    got = each.array("fft", each.store(x, layout), "--axis", axis, *options, output=output)
    assert_near(got, x, "fft", axis=axis)


@pytest.mark.parametrize("stream", ["input", "output"])
def test_a_stream_keeps_its_order_beside_chunks_that_do_not_divide_the_lines(host, stream):
    x = values((12, 31), "c8")
    fft = ["fft", "--axis", 0, "--chunk", "200"]
    if stream == "input":
        got = host.array(*fft, "-", "--chunks", "4x7", stdin=npy_bytes(x), output="out.h5")
    else:
        host.run("convert", host.store(x), "--chunks", "4x7", "-o", "chunked.h5")
        got = host.array(*fft, "chunked.h5")
    assert_near(got, x, "fft", axis=0)


@pytest.mark.parametrize("form", ["npy", "stream"])
def test_columns_that_do_not_fit_reach_a_pipe_through_a_spool(host, form):
    x = values((256, 300), "c8")
    source, stdin = ("-", npy_bytes(x)) if form == "stream" else (host.store(x), b"")
    job = ["fft", source, "--axis", 0, "--memory", "400K", "-o", "-", "-v"]
    spectrum, notes = host.run(*job, stdin=stdin)
    assert "goes through TMPDIR" in notes
    assert_near(np.load(io.BytesIO(spectrum)), x, "fft", axis=0)


def test_types_follow_numpy_and_dtype_widens(each):
    x = values((6, 12), "i2")
    assert_near(each.array("fft", each.store(x, "npy-big")), x, "fft")
    wide = each.array("fft", each.store(x.astype("f4")), "--dtype", "complex128")
    assert_near(wide, x, "fft")


def test_a_round_trip_through_a_pipe_may_end_in_integers(each):
    x = values((6, 12), "f4").round()
    spectrum = each.array("fft", "-:dtype=f4,shape=-1x12", "--real", stdin=x.tobytes())
    back = ["fft", "-", *KINDS["irfft"], "--dtype", "int8"]
    assert_same_bits(each.array(*back, stdin=npy_bytes(spectrum)), x.astype("i1"))
    spectrum[4] *= 1000
    assert "[4, 0]" in each.error(65, *back, stdin=npy_bytes(spectrum))


def test_no_lines_and_empty_lines(each):
    assert each.array("fft", each.store(np.zeros((0, 12), "c8"))).shape == (0, 12)
    empty = each.store(np.zeros((6, 0), "c8"))
    assert_same_bits(abs(each.array("fft", empty, "--length", 12)), np.zeros((6, 12), "f4"))


def test_the_other_dimensions_are_kept(host):
    x = values((12, 6), "f4")
    with netCDF4.Dataset(host.folder / "x.nc", "w") as file:
        for name, size in [("time", 12), ("station", 6)]:
            file.createDimension(name, size)
            file.createVariable(name, "f8", name)[:] = np.arange(size) + 0.5
        file.createVariable("x", "f4", ("time", "station"))[:] = x
    got = host.array("fft", "x.nc", "--axis", "time", "--real", output="z.h5")
    assert_near(got, x, "rfft", axis=0)
    with host.hdf5("z.h5", "r") as file:
        assert sorted(file) == ["data", "station"]
        assert file["data"].dims[1][0][0] == 0.5


def test_shards_and_update(host):
    x = values((18, 12), "c8")
    name = host.store(x)
    assert_near(host.array("merge", *host.shards(3, "fft", name)), x, "fft")
    job = ["fft", name, "-o", "z.h5", "--update"]
    changes = [[], ["--axis", 1], ["--inverse"]]
    assert [host.report(*job, *change)["was_current"] for change in changes] == [0, 1, 0]


@pytest.mark.parametrize("layout", ["npy", "npy-F", "h5-gzip"])
def test_a_fused_transform_and_a_staged_one_are_cut_alike(host, layout):
    job = ["fft", host.store(values((6, 12, 10), "c8"), layout), "--axis", 1]
    fused, staged = host.shards(4, *job), host.shards(4, *job, "--chunk", "64", name="staged")

    def block(part):
        with host.hdf5(part, "r") as file:
            return file["data"][()].tolist() if "data" in file else None

    assert list(map(block, fused)) == list(map(block, staged))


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
    ],
)
def test_refusals(host, status, dtype, options, message):
    assert message in host.error(status, "fft", host.store(values((1, 4), dtype)), *options)


@pytest.mark.large
@pytest.mark.parametrize(
    ("kind", "dtype", "length"), [("fft", "c8", 2_000_003), ("rfft", "f4", 4_000_037)]
)
@pytest.mark.sweep(1)
def test_a_long_prime_length_keeps_to_the_memory_that_it_names(host, kind, dtype, length):
    x = values(length, dtype)
    job = ["fft", host.store(x), *KINDS[kind], "-o", "out.npy"]
    mebibytes = int(host.error(69, *job, "--memory", "64M").split("M if")[0].split()[-1])
    assert mebibytes < 512
    assert host.report(*job, "--memory", f"{mebibytes}M")["peak_memory"] < mebibytes << 20
    assert_near(host.load("out.npy"), x, kind, ulps=8)


@pytest.mark.unsanitized
def test_too_little_address_space_for_fftw_is_no_crash(host):
    """FFTW aborts if threads' stacks take the room that was found for it."""
    job = ["fft", host.store(values((4, 200_003), "c8")), "-o", "/dev/null", "--format", "raw"]
    statuses = set()
    for mebibytes in range(80, 400, 40):

        def limit(size=mebibytes << 20):
            resource.setrlimit(resource.RLIMIT_AS, (size, size))

        with host.start(*job, "--memory", "1G", "--threads", 2, preexec_fn=limit) as run:
            log = run.communicate()[1]
        assert run.returncode == 0 or re.search(rb"gpuproc: .*; lower --(memory|threads)\n$", log)
        statuses.add(run.returncode)
    assert statuses == {0, 69}


def without_drivers(host):
    (host.folder / "none").mkdir()
    return {"OCL_ICD_VENDORS": host.folder / "none", "OCL_ICD_FILENAMES": None}


def test_auto_prefers_the_host_to_a_cpu_device_and_needs_no_driver(host):
    job = ["fft", host.store(np.ones(4)), "--device", "auto"]
    for env in (None, without_drivers(host)):
        assert host.report(*job, env=env)["engine"] == "host"


@pytest.mark.parametrize("library", FFTW)
def test_without_fftw_or_a_device_it_names_what_to_install(host, library):
    job = ["fft", host.store(np.ones(4))]
    assert "libfftw3-single3" in host.error(69, *job, shim=library)
    message = host.error(69, *job, "--device", "auto", env=without_drivers(host), shim=library)
    assert "no OpenCL device" in message and "libfftw3-single3" in message
    assert "--device host" not in message


def test_without_fftw_auto_takes_a_device(device):
    job = ["fft", device.store(values((6, 12), "c8")), "--device", "auto"]
    assert device.report(*job, shim=FFTW[0])["engine"] == "opencl"


def test_other_jobs_do_not_load_fftw(host):
    assert "fftw" not in host.run("multiply", 2, 3, env={"LD_DEBUG": "files"})[1]


def test_a_transform_that_was_built_wrongly_is_not_used(device):
    job = ["fft", device.store(values((6, 12), "c8"))]
    env = {"GPUPROC_CACHE": device.folder / "cache"}
    assert "wrong answers" in device.warning(
        *job, "-o", "out.npy", env=env, shim="miscompiles-transforms"
    )
    np.testing.assert_allclose(device.load("out.npy"), np.fft.fft(device.load(job[1])), atol=1e-4)


def test_a_power_spectrum_through_a_pipe(host):
    x = values((6, 12), "f4")
    spectrum, _ = host.run("fft", host.store(x, "h5"), "--real", "-o", "-")
    power = host.array("eval", "mean(abs(z)**2, axis=0)", "z=-", stdin=spectrum)
    np.testing.assert_allclose(power, np.mean(abs(np.fft.rfft(x)) ** 2, axis=0), rtol=1e-5)
