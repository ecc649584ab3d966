#include "formats/foreign.h"

#include "core/sizes.h"

#include <ctype.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NETCDF "is classic netCDF; convert it with 'nccopy -k nc4 OLD.nc NEW.nc'"
#define MATLAB "is an older MATLAB file; save it again with save('NEW.mat', '-v7.3')"
#define HDF4 "is HDF4; convert it with 'h4toh5 OLD.hdf NEW.h5'"
#define TIFF "is a TIFF image; convert it with numpy.save('NEW.npy', tifffile.imread('OLD.tif'))"
#define SIGNATURE(bytes, advice)         \
    {                                    \
        bytes, sizeof(bytes) - 1, advice \
    }

static const struct {
    const char *bytes;
    int64_t length;
    const char *advice;
} SIGNATURES[] = {
    SIGNATURE("CDF\1", NETCDF),
    SIGNATURE("CDF\2", NETCDF),
    SIGNATURE("CDF\5", NETCDF),
    SIGNATURE("II*\0", TIFF),
    SIGNATURE("II+\0", TIFF),
    SIGNATURE("MM\0*", TIFF),
    SIGNATURE("MM\0+", TIFF),
    SIGNATURE(
        "PK\3\4",
        "is a zip archive, such as .npz; pipe one array in with 'unzip -p FILE.npz NAME.npy'"),
    SIGNATURE("MATLAB 5.0", MATLAB),
    SIGNATURE("\016\003\023\001", HDF4),
    SIGNATURE("GRIB", "is GRIB; convert it with 'cdo -f nc4 copy OLD.grib NEW.nc'"),
};

const char *foreign_file_advice(const char *head, int64_t length)
{
    for (int i = 0; i < COUNT_OF(SIGNATURES); i++)
        if (length >= SIGNATURES[i].length &&
            memcmp(head, SIGNATURES[i].bytes, (size_t)SIGNATURES[i].length) == 0)
            return SIGNATURES[i].advice;
    for (int64_t i = 0; i < length; i++)
        if (!isprint((unsigned char)head[i]) && !isspace((unsigned char)head[i]))
            return NULL;
    return "looks like text; convert it with numpy.save('NEW.npy', numpy.loadtxt('OLD.txt')), or "
           "if it is raw data give its dtype=";
}

const char *foreign_folder_advice(const char *path)
{
    static const char *const ZARR_FILES[] = {".zarray", ".zgroup", "zarr.json"};
    for (int i = 0; i < COUNT_OF(ZARR_FILES); i++) {
        char inside[PATH_MAX];
        if (snprintf(inside, sizeof inside, "%s/%s", path, ZARR_FILES[i]) < PATH_MAX &&
            access(inside, F_OK) == 0)
            return "is a Zarr store; convert it with "
                   "xarray.open_zarr('OLD.zarr').to_netcdf('NEW.nc')";
    }
    return NULL;
}

bool foreign_file_has_variables(const char *head, int64_t length)
{
    const char *advice = foreign_file_advice(head, length);
    return advice && (strcmp(advice, NETCDF) == 0 || strcmp(advice, MATLAB) == 0 ||
                      strcmp(advice, HDF4) == 0);
}
