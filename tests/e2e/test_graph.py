"""Statements, subscripts, and the shape, making, matrix and Fourier families, against NumPy."""

import graphs
import netCDF4
import numpy as np
import pytest
import scipy.signal
from harness import assert_same_bits, npy_bytes

RNG = np.random.default_rng(16)
ARRAYS = {
    "x": RNG.normal(size=(4, 5, 6)).astype("f4"),
    "m": RNG.normal(size=(6, 6)),
    "v": RNG.normal(size=6),
    "z": RNG.normal(size=(6, 6)) + 1j * RNG.normal(size=(6, 6)),
    "i": np.array([3, 0, -1, 0], "i2"),
    "u": np.array([[1, 200, 3], [250, 5, 6]], "u1"),
    "odd": np.array([1, np.nan, np.inf, -np.inf], "f4"),
    "cracked": np.array([complex(np.nan, 1), complex(2, np.inf), complex(-np.inf, np.nan)], "c8"),
}
WELCH = """w = hanning(256)  # the symmetric window
    ; mean(abs(rfft(sliding_window_view(x, 256, axis=0)[::128] * w))**2, axis=0) / sum(w**2)"""
CORRELATION = "argmax(irfft2(rfft2(x) * conj(rfft2(r))), axis=(1, 2))"


def run(gpuproc, text, *options):
    names = [f"{name}={gpuproc.store(array)}" for name, array in ARRAYS.items() if name in text]
    return gpuproc.array("eval", text, *names, *options)


@pytest.mark.parametrize(
    "text",
    [
        *["x[1]", "x[-1, 1:4, ::-2]", "x[..., None, 2]", "x[5:2]", "x[1, 2, 3]", "(x * 2)[None]"],
        *["x[i]", "x[:, [4, 0, 0]]", "x[1, :, i]", "x[..., v > 0]", "x[[[0, 1], [3, 0]]]"],
        *["x[argmax(i)]", "x[:, :, v > 9]", "v[[True, False, True, True, False, False]]"],
        *["x[: x.shape[0] // 2] / x.size + x.ndim", "reshape(x, x.shape[::-1])", "m + m.T"],
        *["x.T", "transpose(x, (1, 0, 2))", "swapaxes(x, 0, -1)", "moveaxis(x, (0, 1), (2, 0))"],
        *[
            "ravel(x.T)",
            "reshape(x, (3, -1, 4))",
            "reshape(x[:0], (0, 7))",
            "squeeze(x[:1, :, 2:3])",
        ],
        *["expand_dims(v, (0, 2))", "flip(x)", "roll(x, 7)", "roll(x, (1, -2), (0, 2))"],
        *["concatenate([u, u * 1.5], axis=1)", "concatenate((i, u), axis=None)", "take(x, i)"],
        *[
            "stack([m, m.T, -m], axis=-1)",
            "diff(x, 2, axis=1)",
            "diff(v > 0)",
            "m[0] * [1, 2, 1, 0, 3, 4]",
        ],
        *["sliding_window_view(m, (2, 3))", "sliding_window_view(v * 2, 3)[::2]"],
        *["arange(5)", "arange(9, -3, -4)", "arange(0.5, 2, 0.1)", "linspace(0.1, 0.9, 7)"],
        *["linspace(0, 1, 4, endpoint=False)", "rint(x * 3)", "square(i)", "deg2rad(x)"],
        *["nan_to_num(odd)", "nan_to_num(odd, nan=-1, neginf=5)", "round(x, decimals=1)"],
        *["nan_to_num(cracked, nan=5)", "nan_to_num(cracked, nan=inf, posinf=7, neginf=-2)"],
        *["nan_to_num(u, nan=1.5)", "diff(nan_to_num(v > 0, nan=2))", "nan_to_num(odd, nan=v[0])"],
        *["square(v > 0) + square([True])", "diff(abs(v > 0))", "diff(real(floor(v > 0)))"],
        *["norm([1, nan, 0], ord=0)", "norm(odd, 0, 0)", "norm(cracked, 0, 0)"],
        *["norm(u - 1, 0, 1)", "norm(x[:0], inf, 0)"],
        *["clip(x, max=1)", "clip(x, min=0)", "fftshift(x, (1, 1))"],
        *["roll(x, (1, 1), axis=(0, 0))", "roll(x, (1, 2), 1)", "roll(x, (3, 4))"],
        *["x[(0, 1),]", "x[:, ((0, 1), (4, 0))]", "x[[(0, 1), (3, 0)]]"],
        *["a = x + 1; a = a * a; b, c = a[0], 2; b - c", "norm = v; diff = norm[1:]; diff * 2"],
    ],
)
def test_exact_forms_give_numpys_bits(host, text):
    assert_same_bits(run(host, text), graphs.by_numpy(text, **ARRAYS))


@pytest.mark.parametrize(
    "text",
    [
        *["c = x[0] - mean(x[0], axis=0); c.T @ c", "abs(rfft(x * hanning(6))) ** 2"],
        *["x @ m", "v @ m @ v", "matmul(z, z.T) + 1", "hamming(5) + blackman(5) + hanning(1)"],
        *["norm(x, axis=1)", "np.linalg.norm(z)", "norm(m, 1, 0)", "norm(v, inf) + norm(v, 3)"],
        *[
            "rad2deg(x)",
            "np.fft.fft(x, 8, 1)",
            "ifft(z, norm='ortho')",
            "irfft(z, 9, norm='forward')",
        ],
        *[
            "fft2(x)",
            "irfft2(rfft2(x), (5, 6))",
            "ifftn(z, (4, 7), (0, 1))",
            "rfftn(x, axes=(2, 0))",
        ],
        *["fftshift(x) - ifftshift(x, 1)", "solve(m, v)", "solve(z, m[:, :2])"],
        *["solve(x[:, :, :5], x[0])"],
        *["fftn(x, s=(-1, 4), axes=(0, 1))", "irfft2(z, (3, -1))", "fftn(z, (4, 7), (0, 0))"],
        *["rfftn(m, axes=(1, 1))", "irfftn(z, (4, 5, 8), (0, 0, 1), 'ortho')"],
    ],
)
@pytest.mark.sweep(device=2)
def test_inexact_forms_agree_with_numpy(each, text):
    got, want = run(each, text), graphs.by_numpy(text, **ARRAYS)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    np.testing.assert_allclose(got, want, atol=50 * np.finfo(want.dtype).eps * np.abs(want).max())


@pytest.mark.parametrize("text", ["m + m.T", "z + conj(z.T)", "x @ swapaxes(x, 1, 2)"])
def test_eigenvectors_have_a_positive_largest_element(host, text):
    values, vectors = np.linalg.eigh(graphs.by_numpy(text, **ARRAYS))
    largest = np.take_along_axis(vectors, np.abs(vectors).argmax(-2, keepdims=True), -2)
    for name, want in [("w", values), ("q", vectors * np.abs(largest) / largest)]:
        got = run(host, f"w, q = eigh({text}); {name}")
        assert got.dtype == want.dtype
        np.testing.assert_allclose(got, want, atol=1e3 * np.finfo(want.dtype).eps)


def test_integers_stay_exact_between_stages(host):
    u = ARRAYS["u"].astype("i8")
    assert_same_bits(run(host, "(u - 100) @ (u * 2).T"), (u - 100) @ (u * 2).T)
    assert_same_bits(run(host, "ravel(u - 300) + 300"), ARRAYS["u"].ravel())
    name = f"u={host.store(ARRAYS['u'])}"
    assert "does not fit uint8" in host.error(65, "eval", "ravel(u - 2)", name)


def test_a_wider_dtype_widens_every_stage(host):
    x = ARRAYS["x"][0].astype("f8")
    got = run(host, "abs(rfft((x[0] / 3) @ x[0].T))", "--dtype", "float64")
    np.testing.assert_allclose(got, np.abs(np.fft.rfft(x / 3 @ x.T)), rtol=1e-13)


def test_welchs_method_is_one_formula(each):
    x = RNG.normal(size=(5000, 2)).astype("f4")
    _, want = scipy.signal.welch(x.T.astype("f8"), window=np.hanning(256), detrend=False)
    want[:, 1:-1] /= 2
    np.testing.assert_allclose(each.array("eval", WELCH, f"x={each.store(x)}"), want, rtol=1e-9)


def test_welchs_method_keeps_nothing_and_runs_in_shards(host):
    x = RNG.integers(-999, 999, (100_000, 3)).astype("i2")
    job = ["eval", WELCH, f"x={host.store(x)}", "--memory", "4M"]
    assert "keeps" not in host.run(*job, "-v", "-o", "whole.npy")[1]
    merged = host.array("merge", *host.shards(3, *job))
    np.testing.assert_allclose(merged, host.load("whole.npy"), rtol=1e-13)


def test_interleaved_channels_do_not_push_a_tiles_lines_out_of_the_cache(host):
    text = "mean(abs(rfft(sliding_window_view(x, 1024, axis=0)[::512])), axis=0)"
    _, log = host.run("eval", text, f"x={host.store(np.zeros((200_000, 8)))}", "-v", "-o", "y.npy")
    segments = int(log.split("tiles of ")[1].split("x8x513")[0])
    assert segments * 8 * 1024 * 16 <= 2 * 2**20


def test_a_cross_correlation_keeps_only_the_references_spectrum(each):
    r = RNG.normal(size=(6, 12)).astype("f4")
    shifts = RNG.integers(r.size, size=500)
    x = np.stack([np.roll(r, divmod(shift, 12), (0, 1)) for shift in shifts])
    names = [f"x={each.store(x)}", f"r={each.store(r)}"]
    _, err = each.run("eval", CORRELATION, *names, "--chunk", "8K", "-v", "-o", "peaks.npy")
    assert err.count("keeps") == 1 and "keeps 6x7 complex64" in err
    assert_same_bits(each.load("peaks.npy"), shifts)


@pytest.mark.parametrize(
    "text",
    [
        "irfft(rfft(x - mean(x, axis=-1, keepdims=True), 16) * v[0], 9)",
        "z = fft2(x); z / max(abs(z), axis=(1, 2), keepdims=True)",
        "z = fft(x); z / max(abs(z))",
        "irfft(mean(abs(rfft(x)) ** 2, axis=0))",
        "fft(x, axis=1) + fft(x, axis=2)",
        "sum(abs(fft(x, 4, axis=1)), axis=2) + max(real(fft2(x)[:, :4]), axis=2)",
        "fft(x) * fft(x[0])",
        "fft(fft(fft(fft(fft(fft(fft(x, axis=0), axis=1)))))) / 1e3",
        "irfftn(rfftn(stack([x, -x])), (2, 4, 5, 6), (0, 1, 2, 3))",
    ],
)
@pytest.mark.sweep(device=1)
def test_transforms_among_other_work(each, text):
    got, want = run(each, text), graphs.by_numpy(text, **ARRAYS)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    np.testing.assert_allclose(got, want, atol=1e-5 * np.abs(want).max())


def test_a_transform_after_a_cut_reduction_runs_in_the_merge_whatever_its_memory(host):
    x = RNG.normal(size=(40, 64))
    text = "irfft(mean(abs(rfft(x)) ** 2, axis=0))"
    parts = host.shards(3, "eval", text, f"x={host.store(x)}")
    got = host.array("merge", *parts, "--chunk", "8")
    np.testing.assert_allclose(got, graphs.by_numpy(text, x=x), atol=1e-12)


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("fft(1 // k, 4)", "[7, 2]"),
        ("fft(k - sum(1 // k, axis=1, keepdims=True), 9)", "[7, 2]"),
        ("int8(real(ifft(where(k == 0, 1e4, 0), 12)))", "[7, 0]"),
    ],
)
def test_a_fault_beside_a_transform_names_its_place(host, text, place):
    k = np.ones((9, 6), "i2")
    k[7, 2] = 0
    assert place in host.error(65, "eval", text, f"k={host.store(k)}", "--chunk", "256")


def test_a_wider_dtype_widens_a_fused_transform(host):
    got = run(host, "irfft2(rfft2(x) ** 2)", "--dtype", "float64")
    want = graphs.by_numpy("irfft2(rfft2(x) ** 2)", x=ARRAYS["x"].astype("f8"))
    np.testing.assert_allclose(got, want, atol=1e-13)


@pytest.mark.parametrize(
    "text", ["x.T @ x", "x[1:] - x[:-1]", "x[::2]", "x[x[:, 0] > 0]", "ravel(x)"]
)
@pytest.mark.parametrize("is_sized", [True, False])
def test_a_pipe_serves_any_formula(host, text, is_sized):
    x = RNG.integers(-9, 9, (700, 3)).astype("f4")
    name, data = ("-", npy_bytes(x)) if is_sized else ("-:dtype=f32,shape=-1x3", x.tobytes())
    got = host.array("eval", text, f"x={name}", "--chunk", "1K", stdin=data)
    assert_same_bits(got, graphs.by_numpy(text, x=x))


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
@pytest.mark.parametrize("text", ["transpose(x, (0, 2, 1))", "transpose(x[:, ::-2], (0, 2, 1))"])
def test_frames_with_ragged_edges_are_transposed(host, text, dtype):
    x = np.random.default_rng(0).integers(256, size=(3, 75, 53)).astype(dtype)
    assert_same_bits(host.array("eval", text, f"x={host.store(x)}"), graphs.by_numpy(text, x=x))


@pytest.mark.parametrize(
    "text",
    [
        *["swapaxes(x, 0, 1)", "swapaxes(x[1:, 5:, 3:-2], 0, 1)", "swapaxes(x[::-1, ::2], 0, 1)"],
        *["concatenate([x, x[:, :2]], axis=1)", "sliding_window_view(x[0], (2, 1030))[:, 0]"],
    ],
)
def test_long_rows_are_read_straight_into_their_places(host, text):
    x = np.arange(3 * 300 * 1030, dtype="i4").reshape(3, 300, 1030)
    got = host.array("eval", text, f"x={host.store(x)}", "--chunk", "4M")
    assert_same_bits(got, graphs.by_numpy(text, x=x))


def test_only_what_is_needed_is_read(host):
    name = f"x={host.store(np.ones((1000, 100), 'f4'))}"
    for text, elements in [("x.T @ x", 100_000), ("(x * 2 + 1)[::10]", 10_000)]:
        assert host.report("eval", text, name, "-o", "-")["bytes_read"] == 4 * elements


def test_verbose_lists_the_stages(host):
    name = f"x={host.store(np.ones((600, 500)))}"
    _, err = host.run("eval", "sum((x @ x.T)[0]) + (x.T @ x)[0, 0]", name, "-v", "--memory", "9M")
    assert "2 of 3: product of in1.npy; keeps 500x500 float64, 1.9 MiB, in memory" in err
    assert "1 of 3: product of in1.npy; keeps 600x600 float64, 2.7 MiB, in TMPDIR" in err


def store_map(gpuproc, name, lat):
    with netCDF4.Dataset(gpuproc.folder / name, "w") as file:
        for dimension, values in [("lat", lat), ("lon", [0, 90, 180, 270])]:
            file.createDimension(dimension, len(values))
            file.createVariable(dimension, "f8", dimension)[:] = values
        file.createVariable("t", "f8", ("lat", "lon"))[:] = np.add.outer(lat, np.arange(4))
    return f"{name}:/t"


def test_coordinates_follow_views(host):
    a = f"a={store_map(host, 'a.nc', [-10, 0, 10])}"
    assert host.text("eval", 'transpose(a + 1, ("lon", "lat"))[1::2, ::-1]', a, "-o", "o.nc") == ""
    with netCDF4.Dataset(host.folder / "o.nc") as file:
        assert file["data"].dimensions == ("lon", "lat")
        assert (file["lon"][:].tolist(), file["lat"][:].tolist()) == ([90, 270], [10, 0, -10])
    assert "picks or joins" in host.warning("eval", "a[[2, 0, 1]]", a, "-o", "picked.nc")


def test_views_count_as_the_users_when_coordinates_are_paired(host):
    names = [
        f"a={store_map(host, 'a.nc', [-10, 0, 10])}",
        f"b={store_map(host, 'b.nc', [10, 0, -10])}",
    ]
    for text in ["a - b[::-1]", "a[0] - b[2]", "a[1:] - a[:-1] - 10", "a[0] - a[1] + 10"]:
        assert host.text("eval", f"max(abs({text}))", *names) == "0\n"
    for text in ["(a - b)[::-1]", "a.T - b.T", "concatenate([a, b], axis=1)", "a.T @ b"]:
        assert "runs the other way" in host.error(65, "eval", text, *names)
    assert "its lat" in host.warning("eval", "a[0] - b[0]", *names)


@pytest.mark.parametrize("step", ["x = roll(x, 1);", "x = concatenate([x[:1], x, x[-1:]]);"])
def test_joins_nest_deeply(host, step):
    text = step * 40 + "x"
    assert_same_bits(run(host, text), graphs.by_numpy(text, **ARRAYS))


@pytest.mark.parametrize(
    "text",
    [
        "x = roll(x, 1, axis=0);" * 8 + "x",
        f"concatenate([{', '.join(f'x[{i}:{i + 10}]' for i in range(0, 2000, 20))}])",
    ],
    ids=["nested", "side by side"],
)
def test_the_parts_of_a_join_share_their_files_memory(host, text):
    x = np.arange(500_000, dtype="f4")
    with host.hdf5("x.h5") as file:
        file.create_dataset("x", data=x, chunks=(250_000,), compression="lzf")
    got = host.array("eval", text, "x=x.h5", "--memory", "16M")
    assert_same_bits(got, graphs.by_numpy(text, x=x))


def test_a_roll_of_chunks_is_not_cut_into_slivers(host):
    with host.hdf5("x.h5") as file:
        file.create_dataset("x", data=np.arange(50_000), chunks=(25_000,), compression="lzf")
    notes = host.run("eval", "roll(x, 1)", "x=x.h5", "-v", "-o", "out.npy")[1]
    assert int(notes.split("tiles of ")[1].split(";")[0]) > 10_000


def test_a_mask_is_listed_once_and_only_where_it_is_true(host):
    x = RNG.normal(size=100_000).astype("f4")
    text = "m = x > 1; " + " + ".join(["x[m] * (x + 1)[m]"] * 6)
    got = host.array("eval", text, f"x={host.store(x)}", "--memory", "1M")
    assert_same_bits(got, graphs.by_numpy(text, x=x))


def test_an_index_serves_axes_of_any_length(host):
    text = "x[i][:, i][..., i]"
    assert_same_bits(run(host, text), graphs.by_numpy(text, **ARRAYS))


def test_all_indexes_together_must_fit_the_memory(host):
    x = RNG.normal(size=100_000).astype("f4")
    job = ["eval", "concatenate([x[x > -1], x[x < 1]])", f"x={host.store(x)}", "--memory"]
    assert "the job needs --memory 6M" in host.error(69, *job, "4M")
    assert_same_bits(host.array(*job, "6M"), graphs.by_numpy(job[1], x=x))


@pytest.mark.parametrize("last", ["x", "x[7:9]"])
def test_a_repeated_stencil_takes_at_most_a_stage_a_step(host, last):
    x = RNG.normal(size=200)
    text = "x = (x[2:] + x[:-2] + x[1:-1]) / 3;" * 50 + last
    _, err = host.run("eval", text, f"x={host.store(x)}", "-v", "-o", "out.npy")
    assert 0 < err.count("keeps") < 50
    assert_same_bits(host.load("out.npy"), graphs.by_numpy(text, x=x))


@pytest.mark.parametrize("text", ["diff(x * 2, 5)", "diff(x, 9)[:3]"])
def test_a_few_steps_of_a_stencil_keep_nothing(host, text):
    _, err = host.run("eval", text, f"x={host.store(np.ones(200))}", "-v", "-o", "out.npy")
    assert "keeps" not in err


def test_nesting_has_a_limit(host):
    text = "v = roll(v, 1);" * 130 + "v"
    message = host.error(64, "eval", text, f"v={host.store(ARRAYS['v'])}")
    assert "joins nest at most 256 deep" in message


def test_int_makes_a_bound_of_any_number(host):
    job = ["eval", "x[int(round(r / 4)) : int(0.9 * r) : int(ceil(1.5))]", "r=10.0"]
    got = host.array(*job, f"x={host.store(np.arange(20))}")
    np.testing.assert_array_equal(got, np.arange(20)[round(10 / 4) : 9 : 2])


@pytest.mark.parametrize(
    "text",
    [
        "w, v = linalg.eigh(x.T @ x / 9); w",
        "k = argmax(abs(rfft(x, axis=0)), axis=0); stack([k // 3, k % 3])",
        "m = max(x, axis=0); concatenate([m - 1, m * 2, m])",
    ],
)
def test_what_several_stages_need_is_computed_once(host, text):
    x = np.random.default_rng(0).normal(size=(2000, 6)).astype("f4")
    report = host.report("eval", text, f"x={host.store(x)}", "-o", "out.npy")
    assert report["bytes_read"] < 1.1 * x.nbytes
    np.testing.assert_allclose(host.load("out.npy"), graphs.by_numpy(text, x=x), rtol=1e-5)


@pytest.mark.parametrize(
    ("text", "is_lost"),
    [
        ("x - mean(reshape(x, (2, 2, -1)), axis=0)[arange(4) % 2]", False),
        ("roll(x, 1, axis=0) - x", False),
        ("reshape(ravel(x), x.shape)", True),
        ("mean(sliding_window_view(x, 2, axis=0), axis=-1)", True),
    ],
)
def test_coordinates_are_kept_or_their_loss_is_told(host, text, is_lost):
    lat = [0.0, 10.0, 25.0, 45.0]
    with netCDF4.Dataset(host.folder / "in.nc", "w") as file:
        file.createDimension("lat", 4)
        file.createDimension("n", 3)
        file.createVariable("lat", "f8", "lat")[:] = lat
        file.createVariable("x", "f4", ("lat", "n"))[:] = np.arange(12).reshape(4, 3)
    _, err = host.run("eval", text, "x=in.nc:x", "-o", "out.nc")
    assert ("has no coordinates for axis 0" in err) == is_lost == (err != "")
    with netCDF4.Dataset(host.folder / "out.nc") as file:
        assert is_lost or list(file["lat"]) == lat


@pytest.mark.parametrize(
    "text",
    [
        "sort(sum(median_filter(x - 9, (1, 3)), axis=0))",
        "sort(sort(u - 9) + 1)",
        "sort(min(u - 9, axis=0))",
        "sort(sort(x - 9) * u)",
        "cumsum(diff(u))",
        "sum(top_k(x - 9, 2)[0], axis=0, by=arange(2) * 0, keepdims=True)",
    ],
)
def test_an_unsigned_difference_keeps_its_sign_from_stage_to_stage(host, text):
    x = np.array([[5, 1, 0], [0, 0, 7]])
    operands = f"x={host.store(x.astype('u2'))}", f"u={host.store(x.astype('u8'))}"
    got = host.array("eval", text, *operands, "--dtype", "int64")
    assert_same_bits(got, graphs.by_numpy(text, x=x, u=x))


def test_an_unsigned_sum_keeps_its_top_bit_from_stage_to_stage(host):
    x, u = np.uint8([3, 1]), np.uint64([2**63, 5])
    got = host.array("eval", "sort(sort(x + 1) + u)", f"x={host.store(x)}", f"u={host.store(u)}")
    assert_same_bits(got, np.sort(np.sort(x + 1) + u))


@pytest.mark.parametrize(
    ("shape", "axis", "dtype", "order"),
    [
        ((70_001,), 0, "f8", "C"),
        ((3, 150_000), 1, "u2", "C"),
        ((2, 30_000, 3), 1, "f4", "F"),
        ((40, 9000), 1, "f4", "C"),
    ],
)
def test_scattered_picks_from_a_long_table(host, shape, axis, dtype, order):
    rng = np.random.default_rng(3)
    table = rng.integers(60_000, size=shape).astype(dtype, order)
    index = np.r_[rng.integers(shape[axis], size=20_000), 0, -1]
    np.save(host.folder / "t.npy", table)
    got = host.array("eval", f"take(t, i, axis={axis})", "t=t.npy", f"i={host.store(index)}")
    assert_same_bits(got, np.take(table, index, axis))
