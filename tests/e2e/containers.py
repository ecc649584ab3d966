"""Files of several named arrays, written by netCDF4, NumPy and safetensors."""

import io
import json
import struct
import zipfile

import netCDF4
import numpy as np
from harness import npy_bytes

CLASSIC = {1: "NETCDF3_CLASSIC", 2: "NETCDF3_64BIT_OFFSET", 5: "NETCDF3_64BIT_DATA"}


def classic(arrays, version=1, records=True):
    """Each axis is a dimension of its own, but for the first, which may be the unlimited one."""
    file = netCDF4.Dataset("memory", "w", format=CLASSIC[version], memory=0)
    file.createDimension("time", None)
    for name, array in arrays.items():
        dimensions = [f"{name}{axis}" for axis in range(array.ndim)]
        dimensions[:1] = ["time"] if records and array.ndim else dimensions[:1]
        for dimension, length in zip(dimensions, array.shape, strict=True):
            if dimension != "time":
                file.createDimension(dimension, length)
        file.createVariable(name, array.dtype, dimensions)
    for name, array in arrays.items():
        file[name][...] = array
    return bytes(file.close())


def npz(arrays, save=np.savez):
    buffer = io.BytesIO()
    save(buffer, **arrays)
    return buffer.getvalue()


def zipped(members, method=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as file:
        for name, member in members.items():
            file.writestr(name, member if isinstance(member, bytes) else npy_bytes(member))
    return buffer.getvalue()


def tensors(arrays, **options):
    from safetensors.numpy import save

    return save(arrays, **options)


def tensors_by_hand(header, data):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


WRITERS = {
    "records.nc": classic,
    "fixed.nc": lambda arrays: classic(arrays, 5, records=False),
    "stored.npz": npz,
    "deflated.npz": lambda arrays: npz(arrays, np.savez_compressed),
    "x.safetensors": tensors,
}


def patched(content, old, new):
    assert content.count(old) == 1 and len(old) == len(new)
    return content.replace(old, new)
