"""What other programs find in a file that gpuproc wrote, as values for JSON."""

import gzip

import h5py
import hdf5plugin  # noqa: F401 (registers zstd)
import numpy as np
import zarr
from PIL import Image

# These hold times, references and the libraries' own records.
UNSTABLE = ("history", "gpuproc", "DIMENSION_", "_Netcdf4")


def is_stable(attribute):
    return not attribute.startswith(UNSTABLE)


def plain(value):
    value = np.asarray(value)
    return (value if value.dtype.kind in "biuf" else value.astype(str)).tolist()


def of_array(array):
    return {"dtype": array.dtype.str, "values": plain(array)}


def of_dataset(dataset):
    storage = dataset.id.get_create_plist()
    found = {
        "chunks": dataset.chunks,
        "filters": [storage.get_filter(i)[0] for i in range(storage.get_nfilters())],
        "level": dataset.compression_opts,
        "virtual": dataset.is_virtual,
        "unlimited": [axis for axis, most in enumerate(dataset.maxshape) if most is None],
        "scales": {scale.name: plain(scale) for axis in dataset.dims for scale in axis.values()},
        "attributes": {
            name: plain(dataset.attrs[name]) for name in dataset.attrs if is_stable(name)
        },
    }
    return of_array(dataset[()]) | {key: value for key, value in found.items() if value}


def of_zarr(path):
    array = zarr.open_array(path, mode="r")
    attributes = {name: plain(value) for name, value in array.attrs.items() if is_stable(name)}
    layout = {"format": array.metadata.zarr_format, "chunks": array.chunks, "shards": array.shards}
    return of_array(array[...]) | layout | {"attributes": attributes}


def of_picture(picture):
    """Only of a small map are the pixels promised, not of a plot with its frame and labels."""
    pixels = {"size": picture.size, "pixels": picture.tobytes().hex(" ", 4)}
    return {"mode": picture.mode, "text": picture.text} | (pixels if picture.width < 10 else {})


def contents(folder, name):
    """`name` is a file, or FILE:DATASET. The content decides the format."""
    file, _, dataset = name.partition(":")
    path = folder / file
    if path.is_dir():
        return of_zarr(path / dataset.lstrip("/"))
    if h5py.is_hdf5(path):
        with h5py.File(path) as hdf5:
            return of_dataset(hdf5[dataset or "data"])
    if path.read_bytes().startswith(b"\x89PNG"):
        with Image.open(path) as picture:
            return of_picture(picture)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as stream:
        return of_array(np.load(stream))
