#include "formats/picture/png_writer.h"

#include "formats/picture/picture.h"
#include "formats/picture/png_job.h"

#if !defined(WITHOUT_PNG) && __has_include(<png.h>)

#include "core/io.h"
#include "core/library.h"

#include <endian.h>
#include <inttypes.h>
#include <png.h>
#include <setjmp.h>
#include <string.h>

#define FUNCTIONS(X)               \
    X(get_libpng_ver)              \
    X(create_write_struct)         \
    X(create_info_struct)          \
    X(destroy_write_struct)        \
    X(get_error_ptr)               \
    X(set_write_fn)                \
    X(set_IHDR)                    \
    X(set_filter)                  \
    X(set_compression_level)       \
    X(set_compression_buffer_size) \
    X(write_info)                  \
    X(write_chunk)                 \
    X(write_chunk_start)           \
    X(write_chunk_data)            \
    X(write_chunk_end)             \
    X(write_row)                   \
    X(write_end)

#define POINTER(name) __typeof__(png_##name) *(name);
#define SYMBOL(name) {"png_" #name, &libpng.name},

static struct {
    FUNCTIONS(POINTER)
} libpng;

enum { COMPRESSION_LEVEL = 3, CHUNK_BYTES = 1 << 18 };

typedef struct {
    png_structp png;
    png_infop info;
    const StagedFile *file;
    const char *job;
    Error *error;
    jmp_buf escape; /* libpng's callbacks cannot return a failure */
} Writer;

const char PNG_PACKAGE[] = "libpng16-16";

const char *png_library_version(void)
{
    const Symbol symbols[] = {FUNCTIONS(SYMBOL){NULL, NULL}};
    return library_bind("libpng16.so.16", symbols) ? libpng.get_libpng_ver(NULL) : NULL;
}

bool png_writer_load(const char *label, Error *error)
{
    return png_library_version() ||
           fail(error, ERROR_UNAVAILABLE,
                "%s: pictures need libpng16.so.16; install the package libpng16-16", label);
}

static void on_error(png_structp png, png_const_charp message)
{
    Writer *writer = libpng.get_error_ptr(png);
    error_set(writer->error, strcasestr(message, "memory") ? ERROR_UNAVAILABLE : ERROR_INTERNAL,
              "%s: libpng: %s", writer->file->label, message);
    longjmp(writer->escape, 1);
}

static void on_warning(png_structp png, png_const_charp message)
{
    (void)png;
    (void)message;
}

static void on_bytes(png_structp png, png_bytep bytes, size_t count)
{
    Writer *writer = libpng.get_error_ptr(png);
    if (write_all(writer->file->fd, bytes, (int64_t)count))
        return;
    staged_file_fail(writer->file, writer->error);
    longjmp(writer->escape, 1);
}

static void on_flush(png_structp png)
{
    (void)png;
}

static void put_text(const Writer *writer, const char *key, const char *text)
{
    char chunk[sizeof(RangeText) + 64];
    int length = snprintf(chunk, sizeof chunk, "%s%c%s", key, '\0', text);
    libpng.write_chunk(writer->png, (png_const_bytep) "tEXt", (png_const_bytep)chunk,
                       (size_t)length);
}

/* As UTF-8, neither compressed nor translated. */
static void put_words(const Writer *writer, const char *key, const char *words)
{
    static const png_byte FLAGS[4] = {0};
    libpng.write_chunk_start(writer->png, (png_const_bytep) "iTXt",
                             (png_uint_32)(strlen(key) + 1 + sizeof FLAGS + strlen(words)));
    libpng.write_chunk_data(writer->png, (png_const_bytep)key, strlen(key) + 1);
    libpng.write_chunk_data(writer->png, FLAGS, sizeof FLAGS);
    libpng.write_chunk_data(writer->png, (png_const_bytep)words, strlen(words));
    libpng.write_chunk_end(writer->png);
}

static void put_legend(const Writer *writer, const Legend *legend)
{
    char count[24];
    snprintf(count, sizeof count, "%" PRId64, legend->infinities);
    if (legend->has_range)
        put_text(writer, "range", range_text(legend->range, ":").text);
    if (legend->infinities > 0)
        put_text(writer, "infinities", count);
}

static void put_rows(const Writer *writer, const Chart *chart)
{
    for (int y = 0; y < chart->height; y++) {
        Colour row[MOST_PIXELS];
        chart->ops->paint(chart, y, row);
        for (int x = 0; x < chart->width; x++)
            row[x] = htobe32(row[x]);
        libpng.write_row(writer->png, (png_const_bytep)row);
    }
}

/* All that outlives a jump is in `writer`, and so outside this frame. */
static bool put_image(Writer *writer, const Chart *chart, const Legend *legend)
{
    if (setjmp(writer->escape))
        return false;
    writer->png = libpng.create_write_struct(PNG_LIBPNG_VER_STRING, writer, on_error, on_warning);
    writer->info = writer->png ? libpng.create_info_struct(writer->png) : NULL;
    if (!writer->info)
        return fail_no_memory(writer->error);
    libpng.set_write_fn(writer->png, NULL, on_bytes, on_flush);
    libpng.set_IHDR(writer->png, writer->info, (png_uint_32)chart->width,
                    (png_uint_32)chart->height, 8, PNG_COLOR_TYPE_RGBA, PNG_INTERLACE_NONE,
                    PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    /* Few colours recur, and filters would only disguise them. */
    libpng.set_filter(writer->png, PNG_FILTER_TYPE_DEFAULT, PNG_FILTER_NONE);
    libpng.set_compression_level(writer->png, COMPRESSION_LEVEL);
    libpng.set_compression_buffer_size(writer->png, CHUNK_BYTES);
    libpng.write_info(writer->png, writer->info);
    if (writer->job)
        put_text(writer, PNG_JOB_KEY, writer->job);
    put_legend(writer, legend);
    if (chart->title) {
        put_words(writer, "Title", chart->title);
        put_words(writer, "Description", chart->description);
    }
    put_rows(writer, chart);
    libpng.write_end(writer->png, NULL);
    return true;
}

bool png_writer_put(const StagedFile *file, const Chart *chart, const Legend *legend,
                    const char *job, Error *error)
{
    Writer writer = {.file = file, .job = job, .error = error};
    bool written = put_image(&writer, chart, legend);
    libpng.destroy_write_struct(&writer.png, &writer.info);
    return written;
}

#else

const char PNG_PACKAGE[] = "libpng-dev and build again";

const char *png_library_version(void)
{
    return NULL;
}

bool png_writer_load(const char *label, Error *error)
{
    return fail(error, ERROR_UNAVAILABLE,
                "%s: this build cannot draw pictures; install the package libpng-dev and build "
                "gpuproc afresh",
                label);
}

bool png_writer_put(const StagedFile *file, const Chart *chart, const Legend *legend,
                    const char *job, Error *error)
{
    (void)chart;
    (void)legend;
    (void)job;
    return png_writer_load(file->label, error);
}

#endif
