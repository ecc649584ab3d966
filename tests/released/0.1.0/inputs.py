"""Writes the inputs of store.sh and scripts.txt into the current folder."""

import gzip
from pathlib import Path

import h5py
import hdf5plugin
import netCDF4
import numpy as np

A = np.array([[1, 2, 3], [4, 5, 6]])
np.save("a.npy", A.astype("f4"))
np.save("i.npy", np.array([[7, -3, 0], [100, 2, -128]], "i2"))
np.save("v.npy", [0.25, 0.5, 0.75])
np.save("h.npy", [[1.5, np.nan, -2.5], [4, 0, 8]])
np.save("z.npy", [3 + 4j, -1 + 0.5j])
np.save("f.npy", np.asfortranarray(A.astype(">i4")))
np.save("w.npy", [1e30, 0.25, 0.5, -1e30])
Path("a.npy.gz").write_bytes(gzip.compress(Path("a.npy").read_bytes()))
Path("a.raw").write_bytes(A.astype("<u2").tobytes())
Path("a.raw.gz").write_bytes(gzip.compress(A.astype("<u2").tobytes()))
Path("odd.raw").write_bytes(b"\0\1\2" + A.astype(">u2").tobytes("F"))

with h5py.File("run.h5", "w") as file:
    frames = np.arange(24, dtype="u2").reshape(6, 2, 2)
    storage = {"chunks": (2, 2, 2), "compression": "gzip", "shuffle": True, "fletcher32": True}
    file.create_dataset("entry/data", data=frames, **storage).attrs["units"] = "counts"

with h5py.File("many.h5", "w") as file:
    file["a,b"], file["c=d"] = [1, 2], [3, 4]
    file["packed"] = np.array([2, -9, 6], "i2")
    file["packed"].attrs.update(scale_factor=0.5, add_offset=10.0, _FillValue=np.int16(-9))
    file["unsigned"] = np.array([-1, 5, 7], "i1")
    file["unsigned"].attrs.update(_Unsigned="true", missing_value=np.int8(7))
    file["matlab"] = A.astype("f8")
    file["matlab"].attrs["MATLAB_class"] = np.bytes_("double")
    codecs = {"lzf": {"compression": "lzf"}, "zstd": hdf5plugin.Zstd(), "lz4": hdf5plugin.LZ4()}
    codecs |= {"blosc": hdf5plugin.Blosc(), "bitshuffle": hdf5plugin.Bitshuffle()}
    for name, codec in codecs.items():
        file.create_dataset(name, data=np.arange(1000) // 100, chunks=(500,), **codec)

for day, times in (2, [0, 1]), (10, [2]):
    with netCDF4.Dataset(f"day_{day}.nc", "w") as file:
        for name, points in ("time", times), ("lat", [-30, 0, 30]):
            file.createDimension(name, None if name == "time" else len(points))
            file.createVariable(name, "f8", name)[:] = points
        file["time"].units, file["lat"].units = "days since 2001-01-01", "degrees_north"
        t = file.createVariable("t", "f4", ("time", "lat"), chunksizes=(1, 3))
        t[:], t.units = 280 + np.add.outer(times, [0, 10, 4]), "K"
