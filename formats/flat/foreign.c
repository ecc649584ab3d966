#include "formats/flat/foreign.h"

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
#define ZIP "is a zip archive, such as .npz; pipe one array in with 'unzip -p FILE.npz NAME.npy'"
#define SAFETENSORS                           \
    "is a safetensors file; convert it with " \
    "numpy.save('NEW.npy', safetensors.numpy.load_file('OLD.safetensors')['NAME'])"
#define SIGNATURE(offset, bytes, advice)         \
    {                                            \
        offset, bytes, sizeof(bytes) - 1, advice \
    }

static const struct {
    int64_t offset;
    const char *bytes;
    int64_t length;
    const char *advice;
} SIGNATURES[] = {
    SIGNATURE(0, "CDF\1", NETCDF),
    SIGNATURE(0, "CDF\2", NETCDF),
    SIGNATURE(0, "CDF\5", NETCDF),
    SIGNATURE(0, "II*\0", TIFF),
    SIGNATURE(0, "II+\0", TIFF),
    SIGNATURE(0, "MM\0*", TIFF),
    SIGNATURE(0, "MM\0+", TIFF),
    SIGNATURE(0, "PK\3\4", ZIP),
    SIGNATURE(0, "MATLAB 5.0", MATLAB),
    SIGNATURE(0, "\016\003\023\001", HDF4),
    SIGNATURE(0, "GRIB", "is GRIB; convert it with 'cdo -f nc4 copy OLD.grib NEW.nc'"),
    SIGNATURE(208, "MAP ",
              "is an MRC image; convert it with numpy.save('NEW.npy', mrcfile.read('OLD.mrc'))"),
    SIGNATURE(0, "SIMPLE  =",
              "is a FITS file; convert it with "
              "numpy.save('NEW.npy', astropy.io.fits.getdata('OLD.fits'))"),
    /* The high bytes of the header's length, and the start of its JSON. */
    SIGNATURE(4, "\0\0\0\0{\"", SAFETENSORS),
    SIGNATURE(344, "n+1\0",
              "is a NIfTI image; convert it with "
              "numpy.save('NEW.npy', nibabel.load('OLD.nii').get_fdata())"),
    SIGNATURE(0, "\x89PNG\r\n",
              "is a PNG image; convert it with numpy.save('NEW.npy', imageio.imread('OLD.png'))"),
    SIGNATURE(8, "WAVEfmt ", "is a WAV file; pipe its samples in with 'sox FILE.wav -t raw -'"),
    SIGNATURE(0, "\x28\xb5\x2f\xfd", "is compressed with zstd; pipe it in with 'zstd -dc FILE'"),
    SIGNATURE(0, "\3757zXZ\0", "is compressed with xz; pipe it in with 'xz -dc FILE'"),
    SIGNATURE(4, "1AY&SY", "is compressed with bzip2; pipe it in with 'bzip2 -dc FILE'"),
};

const char *foreign_file_advice(const char *head, int64_t length)
{
    for (int i = 0; i < COUNT_OF(SIGNATURES); i++)
        if (length >= SIGNATURES[i].offset + SIGNATURES[i].length &&
            memcmp(head + SIGNATURES[i].offset, SIGNATURES[i].bytes,
                   (size_t)SIGNATURES[i].length) == 0)
            return SIGNATURES[i].advice;
    return NULL;
}

/* The signature alone is too short to tell, so the flags and the system must be known ones too. */
bool foreign_file_is_gzip(const char *head, int64_t length)
{
    const unsigned char *byte = (const unsigned char *)head;
    return length >= 18 && memcmp(head, "\x1f\x8b\x08", 3) == 0 && byte[3] < 32 && byte[8] <= 4 &&
           (byte[9] < 20 || byte[9] == 255);
}

/* A header may have a few letters beyond ASCII, such as a degree sign or a byte order mark. */
bool foreign_file_is_text(const char *head, int64_t length)
{
    int64_t beyond_ascii = 0;
    for (const unsigned char *byte = (const unsigned char *)head, *end = byte + length; byte < end;
         byte++) {
        beyond_ascii += *byte > 127;
        if (iscntrl(*byte) && !isspace(*byte))
            return false;
    }
    return beyond_ascii <= length / 4;
}

bool foreign_file_is_table(const char *head, int64_t length)
{
    int64_t digits = 0;
    int64_t separators = 0;
    for (int64_t i = 0; i < length; i++) {
        digits += isdigit((unsigned char)head[i]) != 0;
        separators += isspace((unsigned char)head[i]) || head[i] == ',' || head[i] == ';';
    }
    /* Small binary values may spell a digit and a space by chance, but hardly end a line too. */
    bool has_lines = length > 0 && (memchr(head, '\n', (size_t)length) || length >= 64);
    return digits > 0 && separators > 0 && has_lines && foreign_file_is_text(head, length);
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
