"""Small files as climate models write them: with bounds, grids, and missing values."""

import netCDF4
import numpy as np

ROWS, COLUMNS = 6, 8
POLE = {
    "grid_mapping_name": "rotated_latitude_longitude",
    "grid_north_pole_latitude": 39.25,
    "grid_north_pole_longitude": -162.0,
}
QUANTITY = {"units": "K", "long_name": "Air temperature", "standard_name": "air_temperature"}


def add(file, name, dimensions, values, dtype="f8", **attributes):
    file.createVariable(name, dtype, dimensions).setncatts(attributes)
    if values is not None:
        file[name][...] = values


def add_axis(file, name, edges, **attributes):
    file.createDimension(name, None if name == "time" else len(edges) - 1)
    add(file, name, name, (edges[1:] + edges[:-1]) / 2, bounds=f"{name}_bnds", **attributes)
    add(file, f"{name}_bnds", (name, "bnds"), np.stack([edges[:-1], edges[1:]], axis=1))


def add_regular(file):
    add_axis(file, "lat", np.linspace(-90, 90, ROWS + 1), units="degrees_north")
    add_axis(file, "lon", np.linspace(0, 360, COLUMNS + 1), units="degrees_east")
    return ("lat", "lon"), {"coordinates": "height"}


def add_places(file, dimensions):
    y, x = np.mgrid[:ROWS, :COLUMNS]
    file.createDimension("corner", 4)
    for name, values, units, corners in [
        ("lat", 9.0 * y + 0.5 * x, "degrees_north", [-1, -1, 1, 1]),
        ("lon", 10.0 * x + 0.25 * y, "degrees_east", [-1, 1, 1, -1]),
    ]:
        add(file, name, dimensions, values, "f4", units=units, bounds=f"{name}_corners")
        add(file, f"{name}_corners", (*dimensions, "corner"), values[..., None] + corners, "f4")


def add_rotated(file):
    for name, length, word in [("rlat", ROWS, "latitude"), ("rlon", COLUMNS, "longitude")]:
        file.createDimension(name, length)
        values = 9.0 * np.arange(length) - 20
        add(file, name, name, values, units="degrees", standard_name=f"grid_{word}")
    add(file, "pole", (), None, "S1", **POLE)
    add_places(file, ("rlat", "rlon"))
    return ("rlat", "rlon"), {"coordinates": "height lat lon", "grid_mapping": "pole"}


def add_curvilinear(file):
    file.createDimension("y", ROWS)
    file.createDimension("x", COLUMNS)
    add_places(file, ("y", "x"))
    add(file, "area", ("y", "x"), 1 + np.arange(ROWS * COLUMNS).reshape(ROWS, -1), units="m2")
    return ("y", "x"), {"coordinates": "height lat lon", "cell_measures": "area: area"}


GRIDS = {"regular": add_regular, "rotated": add_rotated, "curvilinear": add_curvilinear}


def write_model(tool, name, grid="regular", days=range(5), *, seed=0, **options):
    """Daily tas on one of the GRIDS. One cell is always missing, and a tenth of the others."""
    rng = np.random.default_rng([seed, days[0]])
    with netCDF4.Dataset(tool.folder / name, "w", format=options.get("format", "NETCDF4")) as file:
        file.setncatts({"Conventions": "CF-1.8", "source": "a model", "history": "made"})
        file.setncatts({"tracking_id": name, "frequency": "day", "member": np.int32(seed)})
        file.createDimension("bnds", 2)
        add_axis(
            file,
            "time",
            np.arange(days[0], days[-1] + 2.0) * options.get("steps_a_day", 1),
            units=options.get("epoch", "days since 2000-02-20"),
            calendar=options.get("calendar", "standard"),
            standard_name="time",
        )
        add(file, "height", (), options.get("height", 2), units="m", axis="Z", positive="up")
        dimensions, references = GRIDS[grid](file)
        values = rng.normal(280, 10, (len(days), ROWS, COLUMNS))
        is_missing = rng.random(values.shape) < 0.1
        is_missing[:, 0, 0] = True
        tas = file.createVariable("tas", "f4", ("time", *dimensions), fill_value=1e20)
        tas.setncatts(QUANTITY | references | {"cell_methods": "area: mean", "comment": "raw"})
        tas.setncatts(options.get("attributes", {}))
        tas[:] = np.ma.array(values, mask=is_missing)
    return f"{name}:/tas"


def open_cf(tool, name, **options):
    """All of a netCDF file or a store, with bounds and grid mappings among the coordinates."""
    import xarray

    engine = "zarr" if name.endswith(".zarr") else "netcdf4"
    options = {"decode_coords": "all", "decode_times": False, **options}
    with xarray.open_dataset(tool.folder / name, engine=engine, **options) as dataset:
        return dataset.load()
