"""Runs gpuproc in a folder, and stores and loads arrays there with NumPy and h5py."""

import gzip
import io
import json
import os
import shutil
import subprocess
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
from poor_drivers import excused

# Importing netCDF4 points HDF5_PLUGIN_PATH at its own filters, which are built for another HDF5.
# Once h5py finds those, hdf5plugin no longer registers its own; and gpuproc would inherit the path.
hdf5plugin.register(force=True)
PLUGINS = {"HDF5_PLUGIN_PATH": os.environ.get("HDF5_PLUGIN_PATH")}

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("GPUPROC_TEST_BUILD", "build")
PROGRAM = BUILD / "gpuproc"
DEVICE = os.environ.get("GPUPROC_TEST_DEVICE", "opencl")

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "float32", "float64"]
TYPES = ["bool", *INTEGERS, *FLOATS]
LAYOUTS = ["npy", "npy-F", "npy-big", "npy.gz", "raw", "raw-odd", "raw.gz", "h5", "h5-big"]
LAYOUTS += ["h5-chunked", "h5-gzip"]
OUTPUTS = ["-", "out.npy", "out.npy.gz", "out.h5", "out.h5:/a/b"]


def npy_bytes(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def big_endian(array):
    return array.astype(array.dtype.newbyteorder(">"))


def random_values(rng, dtype, shape):
    """Values from all over the type's range, its extremes included."""
    dtype = np.dtype(dtype)
    count = int(np.prod(shape))
    if dtype.kind == "b":
        return (rng.random(count) < 0.5).reshape(shape)
    values = rng.integers(0, 256, count * dtype.itemsize, dtype=np.uint8).view(dtype)
    if dtype.kind == "f":
        info = np.finfo(dtype)
        special = [0.0, -0.0, np.inf, -np.inf, np.nan, info.max, info.smallest_subnormal, 0.5, 2.5]
        values = np.where(rng.random(count) < 0.6, (rng.normal(size=count) * 50), values)
        values = np.where(np.isnan(values), np.nan, values).astype(dtype)
    else:
        special = [np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1]
        values = values >> rng.integers(0, 8 * dtype.itemsize, count).astype(dtype)
    chosen = rng.choice(np.array(special, dtype), count)
    return np.where(rng.random(count) < 0.1, chosen, values).reshape(shape)


def random_shape(rng):
    rank = rng.choice([0, 1, 2, 3, 4], p=[0.04, 0.2, 0.36, 0.3, 0.1])
    longest = [1, 3000, 70, 17, 8][rank]
    return tuple(int(rng.integers(0 if rng.random() < 0.05 else 1, longest)) for _ in range(rank))


def assert_same_bits(got, want):
    want = np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    bits = f"u{want.dtype.itemsize}"
    np.testing.assert_array_equal(got.view(bits), want.view(bits))


def tree(folder):
    """The bytes of each file in it, by its path from there."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def snapshot(path):
    """The bytes of a file, the tree of a folder, or None."""
    return tree(path) if path.is_dir() else path.read_bytes() if path.exists() else None


def restore(path, old):
    """Makes the path what its snapshot was."""
    if path.is_dir():
        shutil.rmtree(path)
    if isinstance(old, dict):
        for name, data in old.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(data)
    elif old is None:
        path.unlink(missing_ok=True)
    else:
        path.write_bytes(old)


def start_fed_slowly(gpuproc, output, **options):
    """A run that has written part of its output and waits for more input."""
    arguments = ["convert", "-:dtype=uint8,shape=1e7", "-o", output, "-f", "--chunk", "64K"]
    run = gpuproc.start(*arguments, stdin=subprocess.PIPE, **options)
    run.stdin.write(bytes(5_000_000))
    run.stdin.flush()
    return run


def unprivileged(gpuproc):
    """The options of a run that file modes bind, as they do not bind root."""
    if os.geteuid() != 0:
        return {}
    program = shutil.copy(PROGRAM, gpuproc.folder)
    return {"executable": program, "user": 65534, "group": 65534, "extra_groups": []}


def quick_to_start(variables):
    """The environment for gpuproc alone, with the stand-ins of tests/lean_hdf5.py."""
    folders = [variables.get("LD_LIBRARY_PATH"), str(BUILD / "lean")]
    return {**variables, "LD_LIBRARY_PATH": ":".join(filter(None, folders))}


class Gpuproc:
    def __init__(self, folder, device):
        self.folder = folder
        self.device = device
        self.launcher = []
        self.options = []
        self.stored = 0

    def environment(self, env=None, shim=None):
        variables = {**os.environ, **PLUGINS, "GPUPROC_DEVICE": self.device, **(env or {})}
        if shim:
            variables.update(LD_PRELOAD=str(BUILD / "shim.so"), GPUPROC_SHIM=shim)
        return {name: str(value) for name, value in variables.items() if value is not None}

    def start(self, *arguments, env=None, shim=None, **popen):
        command = [*self.launcher, PROGRAM, *self.options, *map(str, arguments)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **popen}
        variables = self.environment(env, shim)
        variables = variables if self.launcher else quick_to_start(variables)
        return subprocess.Popen(command, cwd=self.folder, env=variables, **streams)

    def run(self, *arguments, status=0, stdin=b"", **options):
        with self.start(*arguments, stdin=subprocess.PIPE, **options) as process:
            try:
                out, err = process.communicate(stdin, timeout=300)
            finally:
                process.kill()
        err = excused(err, status, options.get("shim"))
        assert process.returncode == status, (arguments, err.decode(errors="replace"))
        return out, err.decode()

    def text(self, *arguments, **options):
        out, err = self.run(*arguments, **options)
        assert err == ""
        return out.decode()

    def error(self, status, *arguments, **options):
        """The message of a run that must fail with `status`."""
        _, err = self.run(*arguments, status=status, **options)
        assert err.startswith("gpuproc: ") and err.count("\n") == 1, err
        return err

    def warning(self, *arguments, **options):
        """The one warning of a run that goes on."""
        _, err = self.run(*arguments, **options)
        assert err.startswith("gpuproc: warning: ") and err.count("\n") == 1, err
        return err.removeprefix("gpuproc: warning: ").removesuffix("\n")

    def array(self, *arguments, output="-", **options):
        out, err = self.run(*arguments, "-o", output, "--force", **options)
        assert err == ""
        return np.load(io.BytesIO(out)) if output == "-" else self.load(output)

    def shards(self, count, *arguments, name="part", **options):
        """Runs every shard in turn, and returns the names of the parts."""
        for index in range(count):
            shard = ["--shard", f"{index}/{count}", "-o", name + "{shard}.h5", "--force"]
            assert self.text(*arguments, *shard, **options) == ""
        return [f"{name}{index}.h5" for index in range(count)]

    def report(self, *arguments, **options):
        self.run(*arguments, "--report", "report.json", **options)
        return json.loads((self.folder / "report.json").read_text())

    def load(self, name):
        file, _, dataset = name.partition(":")
        path = self.folder / file
        if path.suffix == ".h5":
            with h5py.File(path) as hdf5:
                return np.asarray(hdf5[dataset or "data"][()])
        return np.load(gzip.open(path) if path.suffix == ".gz" else path)

    def write(self, name, data):
        (self.folder / name).write_bytes(data)
        return name

    def hdf5(self, name, mode="w", **options):
        return h5py.File(self.folder / name, mode, **options)

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())

    def store(self, array, layout="npy", rng=None):
        """Writes the array in one of LAYOUTS, and returns the name by which to read it."""
        array = np.asarray(array)
        self.stored += 1
        name = f"in{self.stored}.{layout.split('-')[0]}"
        pack = (lambda data: gzip.compress(data, 1)) if layout.endswith(".gz") else bytes
        if layout.endswith(("-big", "-odd")):
            array = big_endian(array)
        if layout.startswith("npy"):
            return self.write(name, pack(npy_bytes(array.copy("F" if "F" in layout else "C"))))
        if layout.startswith("raw"):
            shape = "x".join(map(str, array.shape)) or "scalar"
            items = f":dtype={array.dtype.name},shape={shape}"
            if layout == "raw-odd":
                self.write(name, b"hello" + array.tobytes("F"))
                return name + items + ",skip=5,endian=big,order=F"
            return self.write(name, pack(array.tobytes())) + items
        storage = {}
        if layout in ("h5-chunked", "h5-gzip") and array.ndim and array.size:
            rng = rng or np.random.default_rng(0)
            storage["chunks"] = tuple(int(rng.integers(1 + n // 9, n + 1)) for n in array.shape)
            if layout == "h5-gzip":
                storage.update(compression="gzip", shuffle=True, fletcher32=True)
        with self.hdf5(name) as file:
            file.create_dataset("x", data=array, **storage)
        return name

    def store_anyhow(self, array, rng):
        return self.store(array, str(rng.choice(LAYOUTS)), rng)
