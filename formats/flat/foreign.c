#include "formats/flat/foreign.h"

#include "core/sizes.h"
#include "formats/classic/classic.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#define NETCDF "is classic netCDF; convert it with 'nccopy -k nc4 OLD.nc NEW.nc'"
#define MATLAB "is an older MATLAB file; save it again with save('NEW.mat', '-v7.3')"
#define HDF4 "is HDF4; convert it with 'h4toh5 OLD.hdf NEW.h5'"
#define JPEG "is a JPEG image; convert it with numpy.save('NEW.npy', imageio.imread('OLD.jpg'))"
#define DETECTOR(format) \
    "is " format " image; convert it with numpy.save('NEW.npy', fabio.open('OLD').data)"
#define MICROSCOPE(format) "is " format " image; convert it with 'bfconvert OLD NEW.ome.tif'"
#define CONFIRMED(offset, bytes, confirms, advice)         \
    {                                                      \
        offset, bytes, sizeof(bytes) - 1, confirms, advice \
    }
#define SIGNATURE(offset, bytes, advice) CONFIRMED(offset, bytes, NULL, advice)

enum { NIFTI_BYTES = 348 };

static uint32_t word_at(const char *head, int number, bool is_big_endian)
{
    uint32_t word;
    memcpy(&word, head + 4 * number, sizeof word);
    return is_big_endian ? __builtin_bswap32(word) : word;
}

/* Three extents and a mode, in either byte order. */
static bool begins_as_mrc(const char *head, int64_t length)
{
    bool fits = false;
    for (int order = 0; length >= 16 && !fits && order < 2; order++) {
        uint32_t mode = word_at(head, 3, order);
        fits = mode <= 6 || mode == 12 || mode == 16 || mode == 101;
        for (int axis = 0; axis < 3; axis++)
            fits &= word_at(head, axis, order) > 0 && word_at(head, axis, order) < 1 << 24;
    }
    return fits;
}

static bool begins_as_nifti(const char *head, int64_t length)
{
    return length >= 4 &&
           (word_at(head, 0, false) == NIFTI_BYTES || word_at(head, 0, true) == NIFTI_BYTES);
}

/* The edition. */
static bool begins_as_grib(const char *head, int64_t length)
{
    return length >= 8 && head[7] >= 1 && head[7] <= 3;
}

static bool begins_as_riff(const char *head, int64_t length)
{
    (void)length;
    return memcmp(head, "RIF", 3) == 0 || memcmp(head, "RF64", 4) == 0 ||
           memcmp(head, "BW64", 4) == 0;
}

static bool begins_as_jpeg(const char *head, int64_t length)
{
    (void)length;
    return memcmp(head, "\xff\xd8\xff", 3) == 0;
}

static const struct {
    int64_t offset;
    const char *bytes;
    int64_t length;
    bool (*confirms)(const char *head, int64_t length); /* numbers may spell the bytes by chance */
    const char *advice;
} SIGNATURES[] = {
    CONFIRMED(0, "CDF", classic_begins, NETCDF), /* which is read, but not added to */
    SIGNATURE(0, "MATLAB 5.0", MATLAB),
    SIGNATURE(0, "\016\003\023\001", HDF4),
    CONFIRMED(0, "GRIB", begins_as_grib,
              "is GRIB; convert it with 'cdo -f nc4 copy OLD.grib NEW.nc'"),
    CONFIRMED(208, "MAP ", begins_as_mrc,
              "is an MRC image; convert it with numpy.save('NEW.npy', mrcfile.read('OLD.mrc'))"),
    SIGNATURE(0, "SIMPLE  =",
              "is a FITS file; convert it with "
              "numpy.save('NEW.npy', astropy.io.fits.getdata('OLD.fits'))"),
    CONFIRMED(344, "n+1\0", begins_as_nifti,
              "is a NIfTI image; convert it with "
              "numpy.save('NEW.npy', nibabel.load('OLD.nii').get_fdata())"),
    SIGNATURE(0, "\x89PNG\r\n",
              "is a PNG image; convert it with numpy.save('NEW.npy', imageio.imread('OLD.png'))"),
    CONFIRMED(6, "JFIF\0", begins_as_jpeg, JPEG),
    CONFIRMED(6, "Exif\0", begins_as_jpeg, JPEG),
    SIGNATURE(0, "###CBF", DETECTOR("a CBF")),
    SIGNATURE(0, "{\nHeaderID", DETECTOR("an EDF")),
    SIGNATURE(0, "{\nEDF_", DETECTOR("an EDF")),
    SIGNATURE(0, "{\r\nEDF_", DETECTOR("an EDF")),
    SIGNATURE(0, "\n{\r\nEDF_", DETECTOR("an EDF")),
    SIGNATURE(0, "\r\n{\r\nEDF_", DETECTOR("an EDF")),
    SIGNATURE(0, "{\nHEADER_BYTES", DETECTOR("an SMV")),
    SIGNATURE(0, "ZISRAWFILE", MICROSCOPE("a CZI")),
    SIGNATURE(16, "ND2 FILE SIGNATURE", MICROSCOPE("an ND2")),
    SIGNATURE(0, "NRRD000", MICROSCOPE("an NRRD")),
    CONFIRMED(8, "WAVE", begins_as_riff,
              "is a WAV file; pipe its samples in with 'sox FILE.wav -t raw -'"),
    SIGNATURE(0, "\x28\xb5\x2f\xfd", "is compressed with zstd; pipe it in with 'zstd -dc FILE'"),
    SIGNATURE(0, "\3757zXZ\0", "is compressed with xz; pipe it in with 'xz -dc FILE'"),
    SIGNATURE(4, "1AY&SY", "is compressed with bzip2; pipe it in with 'bzip2 -dc FILE'"),
};

const char *foreign_file_advice(const char *head, int64_t length)
{
    for (int i = 0; i < COUNT_OF(SIGNATURES); i++)
        if (length >= SIGNATURES[i].offset + SIGNATURES[i].length &&
            memcmp(head + SIGNATURES[i].offset, SIGNATURES[i].bytes,
                   (size_t)SIGNATURES[i].length) == 0 &&
            (!SIGNATURES[i].confirms || SIGNATURES[i].confirms(head, length)))
            return SIGNATURES[i].advice;
    return NULL;
}

bool foreign_file_needs_more(const char *head, int64_t length)
{
    return begins_as_mrc(head, length) || begins_as_nifti(head, length);
}

/* The signature alone is too short to tell, so the flags and the system must be known ones too. */
bool foreign_file_is_gzip(const char *head, int64_t length)
{
    const unsigned char *byte = (const unsigned char *)head;
    return length >= 18 && memcmp(head, "\x1f\x8b\x08", 3) == 0 && byte[3] < 32 && byte[8] <= 4 &&
           (byte[9] < 20 || byte[9] == 255);
}

/* A header may have a few letters beyond ASCII, such as a degree sign or a byte order mark. */
static bool is_text(const char *head, int64_t length)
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
    return digits > 0 && separators > 0 && has_lines && is_text(head, length);
}

bool foreign_file_has_variables(const char *head, int64_t length)
{
    const char *advice = foreign_file_advice(head, length);
    return advice && (strcmp(advice, NETCDF) == 0 || strcmp(advice, MATLAB) == 0 ||
                      strcmp(advice, HDF4) == 0);
}
