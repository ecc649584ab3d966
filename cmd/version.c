#include "cmd/version.h"

#include "core/json.h"
#include "formats/codecs/codec.h"
#include "formats/hdf5/hdf5.h"
#include "formats/npz/zip_archive.h"
#include "formats/picture/pen.h"
#include "formats/picture/picture.h"
#include "formats/text/fields.h"
#include "formats/tiff/tiff.h"
#include "kernels/host/blas.h"
#include "kernels/host/fftw.h"
#include "kernels/host/vector_math.h"
#include "kernels/sort/words.h"
#include "kernels/transform.h"

#include <stdio.h>
#include <zlib.h>

static void show(const char *name, const char *version)
{
    printf("  %-11s %s\n", name, version);
}

/* `version` is NULL if the library is missing. */
static void show_optional(const char *name, const char *version, const char *feature,
                          const char *package)
{
    if (version)
        show(name, version);
    else
        printf("  %-11s missing; for %s, install %s\n", name, feature, package);
}

static void show_library(const Library *library, const char *feature)
{
    show_optional(library->name, library_version(library), feature, library->package);
}

static const char *dotted(char *text, size_t capacity, int number)
{
    snprintf(text, capacity, "%d.%d.%d", number / 10000, number / 100 % 100, number % 100);
    return number ? text : NULL;
}

static void show_bitshuffle(const Library *inner)
{
    if (!library_version(inner))
        printf("  %-11s for its chunks with %s, install %s\n", "", inner->name, inner->package);
}

void version_print(void)
{
    char text[64];
    printf("gpuproc " VERSION "\n\nLibraries:\n");
    show("HDF5", dotted(text, sizeof text, hdf5_version()));
    show("zlib", zlibVersion());
    show_optional("VkFFT", dotted(text, sizeof text, vkfft_version()), "fft on a device",
                  "libvkfft-dev and build again");
    show_optional("FFTW", fftw_describe(text, sizeof text), "fft on the host", FFTW_PACKAGES);
    show_optional("BLAS", blas_version(text, sizeof text), "fast gemm on the host", BLAS_PACKAGE);
    show_library(sleef_library(), "fast exp, log and trigonometry on the host");
    show_library(&HIGHWAY_LIBRARY, "fast sorting on the host");
    show_optional("libpng", png_library_version(), "PNG output", PNG_PACKAGE);
    show_library(&PEN_LIBRARY, "--figure");
    show_library(&CSV_LIBRARY, "text with quotes");
    show_library(&TIFF_LIBRARY, "TIFF");
    show_library(&XML_LIBRARY, "OME-TIFF");
    show_library(zip_library(), ".npz files");
    show_library(&JSON_LIBRARY, "formats described in JSON");

    printf("\nCodecs:\n");
    show_library(&DEFLATE_LIBRARY, "faster gzip chunks");
    show_library(&ZSTD_LIBRARY, "zstd chunks and --compress zstd");
    show_library(&LZ4_LIBRARY, "LZ4 chunks and --compress bitshuffle");
    show_library(&LZF_LIBRARY, "LZF chunks");
    show_library(&BLOSC_LIBRARY, "Blosc chunks");
    show_library(&ISAL_LIBRARY, "fast gzip output and the checksums of Zarr's shards");
    show("bitshuffle", "built in");
    show_bitshuffle(&LZ4_LIBRARY);
    show_bitshuffle(&ZSTD_LIBRARY);
}
