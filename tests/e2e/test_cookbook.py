"""Every command of docs/cookbook.md, against NumPy, SciPy, xarray or the line beside it."""

import re
import shutil
import subprocess

import h5py
import netCDF4
import numpy as np
import pytest
import scipy.ndimage
import scipy.signal
import xarray as xr
from dated_files import write_years
from harness import PROGRAM, ROOT
from test_figures import HIGH, Figure

PAGE = (ROOT / "docs/cookbook.md").read_text()
SECTIONS = dict(re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", PAGE, re.M | re.S))
BLOCK = re.compile(r"^```sh\n(.*?)^```$", re.M | re.S)
ROW = re.compile(r"^\| `([^`]*)` \| `(gpuproc [^`]*)` \|$", re.M)
RECIPES = {}
TABLES = []

# What each h5math line computes, since Debian's h5utils is built without h5math.
H5MATH = {
    "d1 + 2*d2": lambda a, b: a + 2 * b,
    "sqrt(d1^2 + d2^2)": np.hypot,
    "d1 * step(d1)": lambda a, b: a * np.heaviside(a, 1),
    "exp(d1)": lambda a, b: np.exp(a[2]),
    "d1 / 10": lambda a, b: a / 10,
}


def recipe(title):
    """Marks the test of a section, and gives it the section's commands as `script`."""
    RECIPES[title] = "".join(BLOCK.findall(SECTIONS[title]))
    return pytest.mark.parametrize("script", [RECIPES[title]], ids=["page"])


def table(title):
    TABLES.append(title)
    rows = ROW.findall(SECTIONS[title])
    return pytest.mark.parametrize(("theirs", "ours"), rows, ids=[row[0] for row in rows])


def shell(gpuproc, script):
    prelude = 'gpuproc() { "$PROGRAM" "$@"; }\n'
    command = ["bash", "-euo", "pipefail", "-c", prelude + script]
    env = gpuproc.environment({"PROGRAM": PROGRAM})
    done = subprocess.run(
        command, cwd=gpuproc.folder, env=env, input="", capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    assert "gpuproc" not in done.stderr


def output_of(line):
    return re.findall(r" -o (\S+)", line)[-1]


def load(gpuproc, name, **options):
    file, _, variable = name.partition(":/")
    if not file.endswith(".nc"):
        return gpuproc.load(name)
    return xr.load_dataset(gpuproc.folder / file, **options)[variable]


def assert_close(got, want):
    """Equal to float32's accuracy, with the same shape and the same NaNs."""
    got, want = np.asarray(got), np.asarray(want)
    assert got.shape == want.shape
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5)


def check(gpuproc, script, expected):
    """Runs the script, each of whose pipelines must end in one of the expected files."""
    lines = re.sub(r"[\\|]\n", " ", script).splitlines()
    assert [output_of(line) for line in lines] == list(expected), "a command has no check"
    shell(gpuproc, script)
    for name, want in expected.items():
        assert_close(load(gpuproc, name), want)


def need(tool):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}, which is not installed")


def save(gpuproc, **arrays):
    for name, array in arrays.items():
        np.save(gpuproc.folder / f"{name}.npy", array)


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def write_weather(path, first_day=0, days=4, temperature="t"):
    """Writes winds, and a temperature with one missing value, which it returns."""
    t, u, v = np.random.default_rng(first_day).normal(0, 5, (3, days, 3, 5)).astype(np.float32)
    t[0, 1, 2] = np.nan
    axes = ("time", "lat", "lon")
    data = xr.Dataset(
        {temperature: (axes, t + 280, {"units": "K"}), "u": (axes, u), "v": (axes, v)},
        {
            "time": np.arange(days, dtype=float) + first_day,
            "lat": [-30.0, 0.0, 60.0],
            "lon": np.arange(5) * 72.0,
        },
    )
    fills = {name: {"_FillValue": -999 if name == temperature else None} for name in data.variables}
    data.to_netcdf(path, unlimited_dims=["time"], encoding=fills)
    return data[temperature]


def write_months(folder):
    months = [write_weather(folder / f"month_{m}.nc", 10 * m, 1 + m, "t2m") for m in (1, 2, 3)]
    return xr.concat(months, "time")


def test_the_page_has_no_command_without_a_test():
    rest = PAGE
    for title, text in SECTIONS.items():
        if title in RECIPES:
            rest = rest.replace(text, BLOCK.sub("", text))
        if title in TABLES:
            rest = rest.replace(text, ROW.sub("", text))
    assert not re.findall(r"^(?:```|    |\| `|\$ ).*|`gpuproc .*", rest, re.M)


@recipe("Flat-field correction")
def test_flat_field(host, script):
    rng = np.random.default_rng(0)
    ranges = {"data": (0, 3000), "dark": (90, 500), "flat": (2000, 3000)}
    stacks = {name: rng.integers(*span, (6, 4, 5), np.uint16) for name, span in ranges.items()}
    mask = 4 * np.eye(4, 5, dtype=np.uint32)
    with host.hdf5("scan.h5") as file:
        file.update(stacks, mask=mask)
    dark = np.median(stacks["dark"], 0)
    want = np.where(mask, np.nan, (stacks["data"] - dark) / (np.median(stacks["flat"], 0) - dark))
    check(host, script, {"corrected.h5": want, "sinograms.h5": want.transpose(1, 0, 2)})
    assert host.load("corrected.h5").dtype == np.float32


@recipe("Radial profile")
def test_radial_profile(host, script):
    x, mask = normal(3, 6, 7), np.eye(6, 7, dtype="u1")
    with host.hdf5("scan.h5") as file:
        file.update(data=x, mask=mask)
    ring = np.hypot(np.arange(6)[:, None] - 2, np.arange(7) - 1.5).astype(int)[mask == 0]
    want = [np.bincount(ring, frame[mask == 0]) / np.bincount(ring) for frame in x]
    check(host, script.replace(";\n", "; "), {"profiles.npy": np.array(want)})


@recipe("A step of k-means")
def test_k_means(host, script):
    x = normal(200, 4)
    centres = np.concatenate([x[:3], x[:1] + 99])
    save(host, x=x, centres=centres)
    nearest = np.linalg.norm(x[:, None] - centres, axis=2).argmin(1)
    want = [*(x[nearest == i].mean(0) for i in range(3)), centres[3]]
    check(host, script.replace(";\n", "; "), {"moved.npy": np.array(want)})


@recipe("Time mean over monthly files")
def test_time_mean(host, script):
    t = write_months(host.folder)
    for path in host.folder.glob("month_*.nc"):
        with netCDF4.Dataset(path, "a") as file:
            file["time"].units = "days since 2001-01-01"
    days = xr.where(t.time < 31, 31, 28)
    expected = {"mean.nc:/t2m": t.mean("time"), "weighted.nc:/t2m": t.weighted(days).mean("time")}
    check(host, script, expected)
    for name, want in expected.items():
        got = load(host, name)
        xr.testing.assert_allclose(got, want)
        assert got.units == "K"


@recipe("Missing values for NCO")
def test_missing_values(host, script):
    want = write_weather(host.folder / "in.nc") - 273.15
    check(host, script, {"celsius.nc:/t": want})
    need("ncra")
    shell(host, "ncra celsius.nc mean.nc")
    assert_close(load(host, "mean.nc:/t")[0], want.mean("time"))


@recipe("Covariance and principal components")
def test_covariance(host, script):
    x = normal(200, 6) * np.arange(1, 7, dtype="f4") / 4 + 1
    save(host, x=x)
    centred = x - x.mean(0, dtype="f8")
    axes = np.linalg.svd(centred)[2][:2]
    axes *= np.sign(axes[[0, 1], np.abs(axes).argmax(1)])[:, None]
    check(host, script, {"cov.npy": np.cov(x, rowvar=False), "components.npy": centred @ axes.T})
    assert host.load("cov.npy").dtype == np.float32


@recipe("Cosine similarity")
def test_cosine_similarity(host, script):
    x, queries = normal(30, 8), normal(5, 8)
    save(host, x=x, queries=queries)
    unit = x / np.linalg.norm(x, axis=1, keepdims=True)
    cosines = queries @ unit.T / np.linalg.norm(queries, axis=1, keepdims=True)
    check(host, script, {"similarity.npy": unit @ unit.T, "nearest.npy": cosines.argmax(1)})


@recipe("Nearest neighbours")
def test_nearest_neighbours(host, script):
    x, queries = normal(300, 8), normal(5, 8)
    save(host, x=x, queries=queries)
    scores = queries @ x.T / np.linalg.norm(x, axis=1)
    distances = np.linalg.norm(queries[:, None] - x, axis=2)
    nearest = {"by_cosine.npy": np.argsort(-scores), "by_distance.npy": np.argsort(distances)}
    check(host, script.replace(";\n", "; "), {name: ids[:, :10] for name, ids in nearest.items()})
    assert_close(host.load("scores.npy"), -np.sort(-scores)[:, :10])
    assert_close(host.load("distances.npy"), np.sort(distances)[:, :10])


@recipe("Power spectrum")
def test_power_spectrum(host, script):
    scipy_signal = pytest.importorskip("scipy.signal")
    rows, signal = normal(16, 256) / 16, normal(4200) * 30
    save(host, rows=rows, signal=signal)
    _, density = scipy_signal.welch(signal, 1000, detrend=False)
    density[[0, -1]] *= 2
    power = abs(np.fft.rfft(rows * np.hanning(256))) ** 2
    check(host, script, {"power.npy": power, "psd.npy": density})


@recipe("Hot pixels")
def test_hot_pixels(host, script):
    x = np.random.default_rng(0).integers(100, 140, (3, 9, 11), np.uint16)
    hot = (0, 1, 2), (0, 4, 8), (3, 5, 9)
    x[hot] = 65535
    save(host, frames=x)
    want = x.copy()
    want[hot] = scipy.ndimage.median_filter(x, (1, 3, 3))[hot]
    check(host, script, {"clean.h5": want})
    assert host.load("clean.h5").dtype == x.dtype


@recipe("Decimation")
def test_decimation(host, script):
    x = normal(2000, 3)
    save(host, rec=x)
    shell(host, script)
    assert_close(np.loadtxt(host.folder / "taps.txt"), scipy.signal.firwin(321, 1 / 16))
    assert_close(host.load("decimated.npy"), scipy.signal.decimate(x, 16, ftype="fir", axis=0))


@recipe("Spectrogram")
def test_spectrogram(host, script):
    scipy_signal = pytest.importorskip("scipy.signal")
    tone = np.sin(2 * np.pi * 3000 * np.arange(480_000) / 8000)
    sound = normal(480_000).astype("f8") + 30 * tone * (np.arange(480_000) < 120_000)
    np.save(host.folder / "sound.npy", sound)
    window = np.hanning(512)
    _, times, spectra = scipy_signal.spectrogram(
        sound, 8000, window, noverlap=256, detrend=False, mode="complex", scaling="spectrum"
    )
    assert f"={times[0]:g}:{times[-1]:g}" in script
    # Fontconfig keeps its memory in a way that LeakSanitizer cannot follow.
    shell(host, "export LSAN_OPTIONS=detect_leaks=0\n" + script)
    assert_close(host.load("decibels.npy"), 20 * np.log10(abs(spectra) * window.sum()))
    is_loud = (Figure(host.folder / "spectrogram.png").plot == HIGH).all(axis=2)
    row = is_loud.sum(axis=1).argmax()
    # The tone lies a quarter down from the top, for a quarter of the time.
    np.testing.assert_allclose([row / len(is_loud), is_loud[row].mean()], 1 / 4, atol=0.03)


@recipe("Drift between frames")
def test_drift(host, script):
    shifts = np.array([[0, 0], [2, 1], [11, 14]])
    save(host, frames=[np.roll(normal(12, 15), shift, (0, 1)) for shift in shifts])
    check(host, script, {"shifts.npy": shifts})


@pytest.mark.sweep(1)
@table("From CDO")
def test_cdo(host, theirs, ours):
    need("cdo")
    data = write_years(host.folder, "noleap", (2003, 2004))
    if "timpctl" in theirs:
        data = data.isel(time=slice(50))
    if "fldmean" in theirs:
        data["area"] = (np.cos(np.deg2rad(data.lat)) * xr.ones_like(data.lon)).assign_attrs(
            units="m2"
        )
        data.t.attrs["cell_measures"] = "area: area"
    for run in range(3 * ("ensmean" in theirs)):
        data.assign(t=data.t.shift(time=run)).to_netcdf(host.folder / f"run_{run}.nc")
    data.to_netcdf(host.folder / "in.nc")
    shell(host, f"{theirs}; mv out.nc theirs.nc; {ours}")
    name = output_of(ours)
    # CDO 2.1's yseasmean sometimes writes times that are no dates.
    want = load(host, name.replace("out.nc", "theirs.nc"), decode_times=False)
    got = load(host, name)
    np.testing.assert_allclose(got.squeeze(), want.squeeze(), rtol=1e-6, atol=1e-4)


@table("From NCO")
def test_nco(host, theirs, ours):
    need(theirs.split()[0])
    if "month_" in theirs:
        write_months(host.folder)
    else:
        write_weather(host.folder / "in.nc")
    shell(host, f"{theirs}; mv out.nc theirs.nc; {ours}")
    name = "out.nc:/u" if "--all" in ours else output_of(ours)
    got, want = load(host, name), load(host, name.replace("out.nc", "theirs.nc"))
    assert got.dims == want.dims
    np.testing.assert_allclose(got, want, rtol=1e-6, atol=1e-4)


@pytest.mark.parametrize("reference", ["numpy", "h5math"])
@table("From h5math")
def test_h5math(host, theirs, ours, reference):
    a, b = normal(2, 4, 5).astype(float)

    def result_of(line):
        for name, array in (("a.h5", a), ("b.h5", b)):
            with h5py.File(host.folder / name, "w") as file:
                file["data"] = array
        shell(host, f"rm -f out.h5; {line}")
        return host.load(output_of(ours))

    if reference == "h5math":
        need("h5math")
        want = result_of(theirs)
    else:
        want = H5MATH[re.search(r"-e '(.*)'", theirs)[1]](a, b)
    assert_close(result_of(ours), want)


@table("From NumPy")
def test_numpy(host, theirs, ours):
    arrays = {"x": normal(20, 6) * 3, "y": normal(6), "k": np.array([0, 99, 101, 65535], np.uint16)}
    save(host, **arrays)
    shell(host, f"{ours} -o out.npy")
    got, want = host.load("out.npy"), eval(theirs, {"np": np, **arrays})
    assert_close(got, want)
    if want.ndim:
        assert got.dtype == want.dtype
    if want.dtype.kind in "iu":
        np.testing.assert_array_equal(got, want)
