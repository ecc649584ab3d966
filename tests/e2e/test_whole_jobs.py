"""Jobs from beamline, embedding, signal and climate work, each in one process."""

import shlex

import numpy as np
import pytest
import tifffile
import xarray as xr
import zarr
from safetensors.numpy import save_file
from scipy import ndimage

pytestmark = pytest.mark.sweep(device=0)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def run(gpuproc, line, **arrays):
    for name, array in arrays.items():
        np.save(gpuproc.folder / f"{name}.npy", array)
    assert gpuproc.text(*shlex.split(line)) == ""


def assert_close(got, want):
    assert got.shape == want.shape
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-4)


def test_sinograms_of_a_nexus_scan(each, rng):
    x, dark, flat = (rng.integers(low, low + 99, (5, 6, 7), "u2") for low in (500, 0, 900))
    with each.hdf5("scan.nxs") as file:
        file["entry/data/frames"], file["entry/data/angle"] = x, np.arange(5.0)
        file.attrs["default"], file["entry"].attrs["default"] = "entry", "data"
        file["entry"].attrs["NX_class"] = "NXentry"
        file["entry/data"].attrs.update(NX_class="NXdata", signal="frames")
    tifffile.imwrite(each.folder / "d.tif", dark)
    tifffile.imwrite(each.folder / "f.tif", flat)
    run(
        each,
        "eval 'd = median(dark, axis=0);"
        " transpose((x - d) / (median(flat, axis=0) - d), (1, 0, 2))'"
        " x=scan.nxs dark=d.tif flat=f.tif -o sinograms.zarr",
    )
    d = np.median(dark, axis=0)
    want = ((x - d) / (np.median(flat, axis=0) - d)).transpose(1, 0, 2)
    assert_close(zarr.open_array(each.folder / "sinograms.zarr")[...], want)


def test_radial_profiles_of_a_master_file(each, rng):
    x = rng.integers(0, 99, (6, 8, 8), "u4")
    ring = np.hypot(*np.mgrid[-4:4, -4:4]).astype("i4")
    with each.hdf5("master.h5") as file:
        file["entry/data/data_000001"], file["entry/data/data_000002"] = x[:4], x[4:]
    run(
        each,
        "eval 'mean(x, axis=(1, 2), by=ring)' x='master.h5:/entry/data/data_*' ring=ring.npy"
        " -o profiles.csv",
        ring=ring,
    )
    want = np.stack([x[:, ring == i].mean(axis=1) for i in range(ring.max() + 1)], axis=1)
    assert_close(np.loadtxt(each.folder / "profiles.csv", delimiter=","), want)


def test_hot_pixels_of_single_frames(each, rng):
    x = rng.integers(0, 120, (11, 6, 7), "u2")
    for i, frame in enumerate(x):
        tifffile.imwrite(each.folder / f"frame_{i}.tif", frame)
    run(
        each,
        "eval 'm = median_filter(x, (1, 3, 3)); where(x > m + 50, m, x)' x='frame_*.tif:join=new'"
        " -o clean.h5",
    )
    m = ndimage.median_filter(x, (1, 3, 3))
    np.testing.assert_array_equal(each.load("clean.h5"), np.where(x > m + 50, m, x))


def test_cosine_neighbours(each, rng):
    q, x = rng.normal(size=(4, 16)).astype("f4"), rng.normal(size=(300, 16)).astype("f4")
    save_file({"embeddings": x}, each.folder / "db.safetensors")
    run(
        each,
        "eval 'score, id = top_k(q @ (x / norm(x, axis=1, keepdims=True)).T, 10)' q=q.npy"
        " x=db.safetensors --save id=ids.npy --save score=scores.npy",
        q=q,
    )
    scores = q @ (x / np.linalg.norm(x, axis=1, keepdims=True)).T
    np.testing.assert_array_equal(each.load("ids.npy"), np.argsort(-scores)[:, :10])
    assert_close(each.load("scores.npy"), -np.sort(-scores)[:, :10])


def test_principal_components(each, rng):
    x = rng.normal(size=(200, 20)) * np.arange(1, 21)
    run(
        each,
        "eval 'c = x - mean(x, axis=0); w, v = eigh(c.T @ c); c @ v[:, :-17:-1]' x=x.npy"
        " -o components.npy",
        x=x,
    )
    u, s, _ = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    assert_close(abs(each.load("components.npy")), abs(u * s)[:, :16])


def test_power_spectra_of_interleaved_channels(each, rng):
    x = rng.integers(-99, 99, (3000, 8), "i2")
    each.write("rec.dat", x.tobytes())
    run(
        each,
        "eval 'w = hanning(1024);"
        " mean(abs(rfft(sliding_window_view(x, 1024, axis=0)[::512] * w))**2,"
        " axis=0) / sum(w**2)' x=rec.dat:dtype=int16,shape=-1x8 -o power.npy",
    )
    w = np.hanning(1024)
    spectra = [abs(np.fft.rfft(x[at : at + 1024].T * w)) ** 2 for at in range(0, 1977, 512)]
    assert_close(each.load("power.npy"), np.mean(spectra, axis=0) / np.sum(w**2))


def test_decimation_with_taps_from_text(each, rng):
    x, taps = rng.normal(size=(900, 3)), np.hanning(31)
    np.savetxt(each.folder / "taps.txt", taps)
    run(
        each,
        "eval 'convolve1d(x, taps, axis=0)[::16]' x=rec.npy taps=taps.txt -o decimated.npy",
        rec=x,
    )
    assert_close(each.load("decimated.npy"), ndimage.convolve1d(x, taps, axis=0)[::16])


@pytest.fixture
def climate(rng):
    time = xr.date_range("1990-01-01", "1992-12-31", freq="10D")
    coordinates = {"time": time, "lat": ("lat", [80.0, 60, 40, 20], {"units": "degrees_north"})}
    tas, wind = rng.normal(280, 5, (2, len(time), 4, 3)).astype("f4")
    tas[3, 1, 2] = np.nan
    axes = ("time", "lat", "lon")
    return xr.Dataset({"tas": (axes, tas, {"units": "K"}), "wind": (axes, wind)}, coordinates)


def test_anomalies_of_yearly_files(each, climate):
    for year, data in climate.groupby("time.year"):
        data.to_netcdf(each.folder / f"tas_{3000 - year}.nc")
    run(
        each,
        """eval 't - nanmean(t, by="time.month", keepdims=True)' t='tas_*.nc:/tas,join=time'"""
        " -o anomaly.nc:/tas",
    )
    months = climate.tas.astype("f8").groupby("time.month")
    want = (months - months.mean()).drop_vars("month")
    xr.testing.assert_allclose(xr.load_dataset(each.folder / "anomaly.nc").tas, want, atol=1e-4)


def test_a_weighted_mean_of_a_region(each, climate):
    climate.to_netcdf(each.folder / "tas.nc")
    formula = 'nanmean(t, axis=("lat", "lon"), weights=cos(deg2rad(coord(t, "lat"))))'
    printed = each.text("eval", formula, "t=tas.nc:/tas[time=1991..2020, lat=35..70]")
    region = climate.tas.sel(time=slice("1991", "2020"), lat=slice(70, 35))
    want = region.weighted(np.cos(np.deg2rad(region.lat))).mean(("lat", "lon"))
    assert_close(np.array(printed.split(), float), want.values)


def test_monthly_means_of_a_whole_file(each, climate):
    climate.to_netcdf(each.folder / "era5.nc")
    run(each, """eval 'nanmean(x, every="month")' x=era5.nc --all -o monthly.nc""")
    got = xr.load_dataset(each.folder / "monthly.nc")[["tas", "wind"]]
    xr.testing.assert_allclose(got, climate.resample(time="MS").mean())
