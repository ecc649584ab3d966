"""Sums and means over the first axis of packed integers, which add the stored numbers."""

import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def write(gpuproc, name, shape, seed, dtype="i2", chunks=None, real=np.float64, **options):
    """Returns the values. Each file has its own packing, and some points are always missing."""
    rng = np.random.default_rng(seed)
    info = np.iinfo(dtype)
    stored = rng.integers(info.min, info.max, shape, endpoint=True)
    fill = info.max - seed
    stored[rng.random(shape) < 0.02] = fill
    stored[..., :3] = [fill, info.min, info.max]
    scale, offset = real(rng.uniform(0.01, 0.02)), real(rng.uniform(-50, 300))
    with gpuproc.hdf5(name) as file:
        dataset = file.create_dataset("t", data=stored.astype(dtype), chunks=chunks, **options)
        dataset.attrs.update(scale_factor=scale, add_offset=offset)
        dataset.attrs["_FillValue"] = np.array(fill, dtype)
    return np.where(stored == fill, np.nan, stored.astype(real) * scale + offset)


def assert_right(gpuproc, formula, name, x, *options):
    got = gpuproc.array("eval", formula, f"x={name}", *options)
    want = eval(formula, {**vars(np), "x": x.astype(np.longdouble)})
    assert (got.dtype, got.shape) == (x.dtype, want.shape)
    np.testing.assert_allclose(got, want.astype(x.dtype), rtol=1e-14, atol=1e-11)


def bytes_summed(gpuproc, formula, name):
    return gpuproc.report("eval", formula, f"x={name}", "-o", "r.npy", "-f")["bytes_read"]


@pytest.mark.sweep(device=1)
@pytest.mark.parametrize(
    "formula",
    [
        "nanmean(x, axis=0)",
        "mean(x, axis=0, keepdims=True)",
        "nansum(x, axis=(0, 1)) / 100",
        "sum(x, axis=0)[5:, ::2]",
    ],
)
def test_files_of_a_pattern_differ_in_packing_type_and_storage(each, formula):
    files = [
        write(each, "p0.h5", (21, 50, 90), 0, chunks=(3, 25, 90), compression="gzip"),
        write(each, "p1.h5", (1, 50, 90), 1, ">i2"),
        write(each, "p2.h5", (261, 50, 90), 2, "u2", chunks=(7, 50, 40)),
    ]
    x = np.concatenate(files)
    assert_right(each, formula, "p*.h5:/t", x)
    assert_right(each, formula, "p*.h5:/t", x, "--memory", "2M", "--threads", 3)
    assert bytes_summed(each, formula, "p*.h5:/t") < x.nbytes / 10


def test_long_stretches_of_plain_chunks_are_read_by_themselves(host):
    x = write(host, "x.h5", (9, 301, 1000), 3, chunks=(1, 301, 1000))
    assert_right(host, "nanmean(x, axis=0)", "x.h5:/t", x)
    assert_right(host, "nansum(x, axis=0)", "x.h5:/t[1:, 7:250]", x[1:, 7:250])
    for rows in ("2:5, 100:200", "4, 280:", ":, 10:200:2", ":2, :100, 1:"):
        got = host.array("convert", f"x.h5:/t[{rows}]")
        np.testing.assert_array_equal(got, eval(f"x[{rows}]"))


def test_large_compressed_chunks_make_short_runs_whatever_the_threads(host):
    x = write(host, "x.h5", (9, 700, 1000), 4, chunks=(1, 700, 1000), compression="lzf")
    job = ["eval", "nanmean(x, axis=0)", "x=x.h5:/t"]
    got = host.array(*job, "--threads", 1)
    np.testing.assert_allclose(got, np.nanmean(x, axis=0), rtol=1e-14, atol=1e-11)
    np.testing.assert_array_equal(host.array(*job, "--threads", 16), got)
    two_runs = 2 * got.size * np.dtype("c16").itemsize
    assert bytes_summed(host, "nanmean(x, axis=0)", "x.h5:/t") == two_runs


def test_a_value_that_unpacks_to_zero_sums_to_zero(host):
    with host.hdf5("x.h5") as file:
        file["t"] = np.full((23, 5000), -32765, "i2")
        file["t"].attrs.update(scale_factor=1.1e-7, add_offset=32765 * 1.1e-7)
    assert not host.array("eval", "sum(x, axis=0)", "x=x.h5:/t").any()


def test_other_sums_add_the_values_as_they_are_rounded(host):
    single = write(host, "p0.h5", (8, 5000), 4, real=np.float32)
    double = write(host, "p1.h5", (8, 5000), 5)
    got = host.array("eval", "nansum(x, axis=0)", "x=p0.h5:/t")
    np.testing.assert_array_equal(got, np.nansum(single, axis=0, dtype="f8").astype("f4"))
    assert_right(host, "nansum(x, axis=0)", "p*.h5:/t", host.array("convert", "p*.h5:/t"))
    np.save(host.folder / "double.npy", double)
    totals = [host.text("eval", "nansum(x)", f"x={name}") for name in ("p1.h5:/t", "double.npy")]
    assert totals[0] == totals[1]
    parts = host.shards(3, "eval", "nanmean(x, axis=0)", "x=p1.h5:/t")
    np.testing.assert_allclose(host.array("merge", *parts), np.nanmean(double, axis=0), atol=1e-11)
