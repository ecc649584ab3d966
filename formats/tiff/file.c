#include "formats/tiff/file.h"

#include "core/io.h"
#include "core/sizes.h"
#include "formats/tiff/tiff.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const Library TIFF_LIBRARY = {"libtiff", "libtiff.so.6", "libtiff6", NULL};

Libtiff libtiff;

typedef int Handler(void *tiff, void *file, const char *module, const char *format, va_list values);
typedef int64_t Transfer(void *file, void *data, int64_t bytes);

static struct {
    bool is_bound;
    void *(*new_options)(void);
    void (*free_options)(void *options);
    void (*limit_allocations)(void *options, int64_t bytes);
    void (*handle_errors)(void *options, Handler *, void *file);
    void (*handle_warnings)(void *options, Handler *, void *file);
    void *(*open)(const char *name, const char *mode, void *file, Transfer *read, Transfer *write,
                  uint64_t (*seek)(void *, uint64_t, int), int (*close)(void *),
                  uint64_t (*size)(void *), void *map, void *unmap, void *options);
    int (*load)(void *tiff, uint64_t directory);
    void (*close)(void *tiff);
} own;

static void bind_libtiff(void)
{
    static const Symbol SYMBOLS[] = {
        {"TIFFOpenOptionsAlloc", &own.new_options},
        {"TIFFOpenOptionsFree", &own.free_options},
        {"TIFFOpenOptionsSetMaxSingleMemAlloc", &own.limit_allocations},
        {"TIFFOpenOptionsSetErrorHandlerExtR", &own.handle_errors},
        {"TIFFOpenOptionsSetWarningHandlerExtR", &own.handle_warnings},
        {"TIFFClientOpenExt", &own.open},
        {"TIFFSetSubDirectory", &own.load},
        {"TIFFClose", &own.close},
        {"TIFFGetFieldDefaulted", &libtiff.get_field},
        {"TIFFSetField", &libtiff.set_field},
        {"TIFFIsTiled", &libtiff.is_tiled},
        {"TIFFGetStrileOffsetWithErr", &libtiff.strile_offset},
        {"TIFFGetStrileByteCountWithErr", &libtiff.strile_bytes},
        {"TIFFIsCODECConfigured", &libtiff.has_codec},
        {"TIFFReadFromUserBuffer", &libtiff.decode},
        {"TIFFReverseBits", &libtiff.reverse_bits},
        {NULL, NULL},
    };
    own.is_bound = library_bind(TIFF_LIBRARY.file, SYMBOLS);
}

static bool read_exactly(TiffFile *file, void *data, int64_t bytes, int64_t offset)
{
    int64_t got = read_at(file->extent.fd, data, bytes, offset);
    file->cause = got < 0 ? errno : file->cause;
    file->ended_early |= got >= 0 && got < bytes;
    return got == bytes;
}

bool tiff_file_read(TiffFile *file, void *data, int64_t bytes, int64_t offset)
{
    int64_t left = file->extent.length - offset;
    file->ended_early |= bytes > left;
    bool read = !file->ended_early && !file->cause;
    bool is_small = bytes <= (int64_t)sizeof file->window;
    if (read && is_small &&
        (offset < file->window_start || offset + bytes > file->window_start + file->window_bytes)) {
        file->window_start = offset;
        file->window_bytes = min64(left, sizeof file->window);
        read = read_exactly(file, file->window, file->window_bytes, offset);
    }
    if (read && is_small)
        memcpy(data, file->window + (offset - file->window_start), (size_t)bytes);
    else if (read)
        read = read_exactly(file, data, bytes, offset);
    if (!read)
        memset(data, 0, (size_t)bytes);
    return read;
}

static int64_t capped(uint64_t number)
{
    return number < INT64_MAX / 2 ? (int64_t)number : INT64_MAX / 2;
}

int64_t tiff_file_number(TiffFile *file, int bytes, int64_t offset)
{
    uint64_t number = 0;
    tiff_file_read(file, &number, bytes, offset);
    return capped(file->is_big_endian ? __builtin_bswap64(number) >> (64 - 8 * bytes) : number);
}

bool tiff_file_check(const TiffFile *file, Error *error)
{
    errno = file->cause;
    if (file->cause)
        return input_fail_reading(file->input, error);
    if (file->has_huge_tags)
        return fail(error, ERROR_DATA, "%s: the tags of a page exceed %d MiB", file->label,
                    MOST_TAG_BYTES >> 20);
    return !file->ended_early ||
           fail(error, ERROR_DATA,
                "%s: is truncated or damaged: its TIFF directories lead past its %" PRId64 " bytes",
                file->label, file->extent.length);
}

bool tiff_file_holds(const TiffFile *file, int64_t bytes, int64_t offset, Error *error)
{
    return bytes <= file->extent.length - offset ||
           fail(error, ERROR_DATA,
                "%s: is truncated or damaged: it has %" PRId64 " bytes, but states %" PRId64
                " bytes of pixels at %" PRId64,
                file->label, file->extent.length, bytes, offset);
}

static int64_t client_read(void *context, void *data, int64_t bytes)
{
    TiffFile *file = context;
    file->tag_bytes += file->is_loading ? bytes : 0;
    file->has_huge_tags |= file->tag_bytes > MOST_TAG_BYTES;
    if (file->has_huge_tags || !tiff_file_read(file, data, bytes, file->position))
        return -1;
    file->position += bytes;
    return bytes;
}

static uint64_t client_seek(void *context, uint64_t offset, int whence)
{
    TiffFile *file = context;
    offset += (uint64_t)(whence == SEEK_SET   ? 0
                         : whence == SEEK_CUR ? file->position
                                              : file->extent.length);
    file->position = capped(offset);
    return offset;
}

static int client_close(void *context)
{
    (void)context;
    return 0;
}

static uint64_t client_size(void *context)
{
    return (uint64_t)((TiffFile *)context)->extent.length;
}

__attribute__((format(printf, 4, 0))) static int
note_warning(void *tiff, void *context, const char *module, const char *format, va_list values)
{
    (void)tiff, (void)module;
    TiffFile *file = context;
    if (!file->complaint[0])
        vsnprintf(file->complaint, sizeof file->complaint, format, values);
    return 1; /* and so libtiff prints nothing */
}

__attribute__((format(printf, 4, 0))) static int
note_error(void *tiff, void *context, const char *module, const char *format, va_list values)
{
    TiffFile *file = context;
    if (!file->has_erred)
        file->complaint[0] = '\0';
    file->has_erred = true;
    return note_warning(tiff, context, module, format, values);
}

TiffFile *tiff_file_open(const Input *input, const char *label, Error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, bind_libtiff);
    if (!own.is_bound) {
        error_set(error, ERROR_UNAVAILABLE, "%s: TIFF needs %s; install %s", label,
                  TIFF_LIBRARY.file, TIFF_LIBRARY.package);
        return NULL;
    }
    TiffFile *file = allocate(sizeof *file, error);
    if (!file)
        return NULL;
    file->input = input;
    file->label = label;
    input_extent(input, &file->extent);
    file->is_big_endian = tiff_file_number(file, 1, 0) == 'M';
    file->offset_bytes = tiff_file_number(file, 2, 2) == '+' ? 8 : 4;
    if (tiff_file_check(file, error))
        return file;
    free(file);
    return NULL;
}

static void unload(TiffFile *file)
{
    if (file->tiff)
        own.close(file->tiff);
    file->tiff = NULL;
    file->directory = file->position = file->tag_bytes = 0;
    file->complaint[0] = '\0';
    file->has_erred = false;
}

/* A handle that has loaded one directory walks through all others to number the next, so each gets
 * a new one. */
bool tiff_file_load(TiffFile *file, int64_t directory, Error *error)
{
    if (file->tiff && directory == file->directory)
        return true;
    unload(file);
    void *options = own.new_options();
    if (!options)
        return fail_no_memory(error);
    own.limit_allocations(options, 4 * MOST_TAG_BYTES);
    own.handle_errors(options, note_error, file);
    own.handle_warnings(options, note_warning, file);
    /* No mapping, strips as they are stored, their places on demand, and no directory yet. */
    file->tiff = own.open("TIFF", "rmcOh", file, client_read, client_read, client_seek,
                          client_close, client_size, NULL, NULL, options);
    own.free_options(options);
    file->is_loading = true;
    file->directory = file->tiff && own.load(file->tiff, (uint64_t)directory) ? directory : 0;
    file->is_loading = false;
    return tiff_file_check(file, error) &&
           (file->directory || fail(error, ERROR_DATA, "%s: libtiff cannot read it: %s",
                                    file->label, file->complaint));
}

void tiff_file_close(TiffFile *file)
{
    if (file)
        unload(file);
    free(file);
}
