"""Writes the inputs of store.sh and scripts.txt into the current folder."""

from pathlib import Path

import netCDF4
import numpy as np
import tifffile
import zarr
from safetensors.numpy import save_file

A = np.array([[5, 1, 4, 2], [0, 9, 3, 7], [8, 6, 11, 10]], "f4")
np.save("a.npy", A)
np.save("h.npy", [1.5, np.nan, -2.5, 4])
np.savez_compressed("a.npz", a=A, b=A[0])
save_file({"a": A}, "a.safetensors")
tifffile.imwrite("a.tif", A)
zarr.create_array("a.zarr", data=A, chunks=(1, 2), shards=(2, 4))
zarr.array(A, store="a2.zarr", zarr_format=2, chunks=(2, 2))
Path("a.csv").write_text('day,"t, max"\n1,2.5\n2,-4\n')
Path("centre.py").write_text("m = mean(x, axis=1, keepdims=True)  # of each row\nx - m\n")

for name, form, times, lats in (
    ("t_1.nc", "NETCDF3_CLASSIC", [365, 380], [-30, 30]),
    ("t_2.nc", "NETCDF4", [0, 31], [-30, 30]),
    ("flipped.nc", "NETCDF4", [0, 31], [30, -30]),
):
    with netCDF4.Dataset(name, "w", format=form) as file:
        for axis, points in ("time", times), ("lat", lats):
            file.createDimension(axis, len(points))
            file.createVariable(axis, "f8", axis)[:] = points
        file["time"].units, file["lat"].units = "days since 2001-01-01", "degrees_north"
        for variable, step in ("t", 1), ("p", 4):
            file.createVariable(variable, "f4", ("time", "lat"))[:] = np.add.outer(times, [0, step])
