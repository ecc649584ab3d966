"""A detector's frames, stored with bitshuffle and LZ4 by the HDF5 plugin."""

import re

import hdf5plugin
import numpy as np


def counts(shape, dtype="u2", seed=0):
    """With a few hot pixels, so that every plane of bits has something in it."""
    rng = np.random.default_rng(seed)
    x = rng.poisson(rng.uniform(0.01, 3, (*shape[:-1], 1)), shape).astype(dtype)
    x[rng.random(shape) < 0.001] = np.iinfo(dtype).max if x.dtype.kind in "iu" else -0.3
    return x


def add(file, name, x, rows=1, block=0, **options):
    options = {"chunks": (rows, *x.shape[1:]), **hdf5plugin.Bitshuffle(nelems=block), **options}
    return file.create_dataset(name, data=x, **options)


def store(gpuproc, x, name="x.h5", **options):
    with gpuproc.hdf5(name) as file:
        add(file, "x", x, **options)
    return name


def decoded(gpuproc, *arguments, **options):
    """The result; the chunks that the device and the host decoded for it; and all that -v said."""
    _, said = gpuproc.run(*arguments, "-o", "out.npy", "-f", "-v", **options)
    found = re.findall(r"(\d+) chunks on the device, (\d+) on the host", said)
    return gpuproc.load("out.npy"), tuple(np.array(found, int).reshape(-1, 2).sum(0)), said
