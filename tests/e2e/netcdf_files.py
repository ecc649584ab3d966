"""Small netCDF-4 files, written and read back by netCDF's own library."""

import re
import shlex
import shutil
import subprocess

import netCDF4
import numpy as np
import pytest

UNITS = {"time": "days since 2001-01-01", "lat": "degrees_north", "lon": "degrees_east"}


def write(tool, name, values, dtype="f4", *, fill=None, attributes=None, units=None, **coordinates):
    """A variable v with these stored values, on dimensions of which time is unlimited."""
    with netCDF4.Dataset(tool.folder / name, "w") as file:
        for dimension, points in coordinates.items():
            points = np.asarray(points)
            file.createDimension(dimension, None if dimension == "time" else len(points))
            kind = str if points.dtype.kind == "U" else points.dtype
            variable = file.createVariable(dimension, kind, dimension)
            variable[:] = points
            variable.units = (UNITS | (units or {})).get(dimension, "1")
        variable = file.createVariable("v", dtype, tuple(coordinates), fill_value=fill)
        variable.setncatts(attributes or {})
        variable.set_auto_maskandscale(False)
        variable[: len(values)] = values
    return f"{name}:/v"


def set_attributes(tool, name, variable, **attributes):
    with netCDF4.Dataset(tool.folder / name, "a") as file:
        file[variable].setncatts(attributes)


def read(tool, name, variable="v"):
    """The values as a list, with None for those that netCDF takes as missing."""
    with netCDF4.Dataset(tool.folder / name) as file:
        return file[variable][:].tolist()


def stored(tool, name, variable="v"):
    with netCDF4.Dataset(tool.folder / name) as file:
        file.set_auto_maskandscale(False)
        return file[variable][:]


def variables(tool, name):
    with netCDF4.Dataset(tool.folder / name) as file:
        return set(file.variables)


def other_tool(tool, *command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    done = subprocess.run(command, cwd=tool.folder, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def advised(message, program):
    """The words of the command that a message quotes."""
    found = re.search(rf"""(['"])({program} .*?)\1""", message)
    assert found, message
    return shlex.split(found[2])
