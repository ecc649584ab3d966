#include "formats/flat/stream_sink.h"

#include "core/decimal.h"
#include "core/io.h"
#include "core/sizes.h"
#include "formats/files/staged_file.h"
#include "formats/files/stream_names.h"
#include "formats/flat/gzip_writer.h"
#include "formats/flat/npy.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    Sink base;
    StagedFile file;
    OutputFormat format;
    bool gzip;
    int level;
    bool started;
    int64_t elements; /* written so far */
    GzipTotals totals;
    Text withheld; /* the last byte of plain binary data */
} StreamSink;

static int64_t request_bytes(const Sink *sink, const WriteRequest *request)
{
    return shape_elements(&request->box->size) * dtype_size(sink->dtype);
}

static void add_as_text(Text *out, const Sink *sink, const WriteRequest *request, char separator)
{
    int64_t per_line = sink->shape.rank > 1 ? sink->shape.dim[sink->shape.rank - 1] : 1;
    int64_t column = box_offset(request->box, &sink->shape) % per_line;
    const char *element = request->data;
    for (const char *end = element + request_bytes(sink, request); element < end;
         element += dtype_size(sink->dtype)) {
        char *room = text_reserve(out, DECIMAL_CAPACITY);
        if (!room)
            return;
        int length = decimal_format(room, sink->dtype, element);
        column = (column + 1) % per_line;
        room[length] = (char)(column ? separator : '\n');
        text_advance(out, (size_t)length + 1);
    }
}

static void add_gzipped(WriteRequest *request, const char *data, int64_t bytes, int level)
{
    GzipTotals totals = {0};
    for (int64_t at = 0; at < bytes; at += GIB)
        totals = gzip_join(
            totals, gzip_add_piece(&request->encoded, data + at, min64(bytes - at, GIB), level));
    request->checksum = totals.checksum;
    request->gzipped_bytes = bytes;
}

static bool stream_encode(Sink *sink, WriteRequest *request, Error *error)
{
    const StreamSink *stream = (const StreamSink *)sink;
    text_clear(&request->encoded);
    Text text = {0};
    if (sink->is_text)
        add_as_text(stream->gzip ? &text : &request->encoded, sink, request,
                    format_separator(stream->format));
    if (stream->gzip && sink->is_text)
        add_gzipped(request, text.data, (int64_t)text.length, stream->level);
    else if (stream->gzip)
        add_gzipped(request, request->data, request_bytes(sink, request), stream->level);
    bool encoded = !text.failed && !request->encoded.failed;
    text_free(&text);
    return encoded || fail_no_memory(error);
}

/* Writes and frees `text`: at the start of the file if `rewind`, else next. */
static bool put_text(StreamSink *stream, Text *text, bool rewind, Error *error)
{
    bool written = (!rewind || lseek(stream->file.fd, 0, SEEK_SET) == 0 ||
                    staged_file_fail(&stream->file, error)) &&
                   staged_file_append(&stream->file, text, error);
    text_free(text);
    return written;
}

/* Writes all that comes before the elements. A gzipped .npy header is an uncompressed member of
 * its own, so that it keeps its length when it is rewritten with the true shape. */
static bool put_preamble(StreamSink *stream, bool rewind, Error *error)
{
    Text header = {0};
    if (stream->format == FORMAT_NPY)
        npy_add_header(&header, stream->base.dtype, &stream->base.shape);
    stream->started = true;
    if (!stream->gzip)
        return put_text(stream, &header, rewind, error);
    Text packed = {.failed = header.failed};
    if (header.length > 0) {
        gzip_add_header(&packed);
        gzip_add_trailer(&packed, gzip_add_piece(&packed, header.data, (int64_t)header.length, 0));
    }
    gzip_add_header(&packed);
    text_free(&header);
    return put_text(stream, &packed, rewind, error);
}

static bool stream_write(Sink *sink, const WriteRequest *request, Error *error)
{
    StreamSink *stream = (StreamSink *)sink;
    if (!stream->started && !put_preamble(stream, false, error))
        return false;
    /* Nothing downstream could tell if values came in the wrong places. */
    if (!box_continues(request->box, &sink->shape, stream->elements))
        return fail(error, ERROR_INTERNAL,
                    "%s: the result came out of order; write an HDF5 or .npy file, and please "
                    "report this",
                    stream->file.label);
    int64_t bytes = request_bytes(sink, request);
    stream->elements += shape_elements(&request->box->size);
    if (stream->gzip)
        stream->totals =
            gzip_join(stream->totals, (GzipTotals){request->checksum, request->gzipped_bytes});
    if (sink->encoded_bytes > 0)
        return staged_file_append(&stream->file, &request->encoded, error);
    /* An input may yet prove damaged, and a reader downstream must then find the stream short. */
    if (stream->elements == shape_elements(&sink->shape))
        text_add_bytes(&stream->withheld, (const char *)request->data + --bytes, 1);
    return write_all(stream->file.fd, request->data, bytes) ||
           staged_file_fail(&stream->file, error);
}

static bool stream_commit(Sink *sink, Error *error)
{
    StreamSink *stream = (StreamSink *)sink;
    if (!stream->started && !put_preamble(stream, false, error))
        return false;
    Text trailer = {0};
    if (stream->gzip)
        gzip_add_trailer(&trailer, stream->totals);
    if (!put_text(stream, stream->gzip ? &trailer : &stream->withheld, false, error))
        return false;
    if (stream->format == FORMAT_NPY && shape_elements(&sink->shape) == LENGTH_UNKNOWN) {
        sink->shape.dim[0] = stream->elements / shape_row_elements(&sink->shape);
        if (!put_preamble(stream, true, error))
            return false;
    }
    return true;
}

static void stream_close(Sink *sink)
{
    staged_file_close(&((StreamSink *)sink)->file);
    text_free(&((StreamSink *)sink)->withheld);
    free(sink);
}

/* Negative if the length is unknown. */
static double least_bytes(const StreamSink *stream)
{
    /* Text takes a digit and a separator. */
    int each = stream->base.is_text ? 2 : dtype_size(stream->base.dtype);
    return (double)shape_elements(&stream->base.shape) * each /
           (stream->gzip ? BEST_GZIP_RATIO : 1);
}

static bool open_file(StreamSink *stream, const OutputName *name, Error *error)
{
    if (name->format == FORMAT_NPY && shape_elements(&stream->base.shape) == LENGTH_UNKNOWN &&
        output_is_stream(name->path))
        return fail(error, ERROR_USAGE,
                    "a .npy stream starts with its shape, but the input's length is unknown; give "
                    "the input a full shape=, or use --format raw");
    if (!staged_file_open(&stream->file, name->path, name->options->force, error) ||
        !staged_file_check_room(&stream->file, least_bytes(stream), name->options->earlier, error))
        return false;
    stream->file.job = name->options->job;
    return stream->base.is_text || !isatty(stream->file.fd) ||
           fail(error, ERROR_USAGE, "%s is a terminal; redirect it, or drop -o to see text",
                stream->file.label);
}

Sink *stream_sink_create(const OutputName *name, const Result *result, Error *error)
{
    static const SinkOps OPS = {stream_encode, stream_write, stream_commit, stream_close, NULL};
    StreamSink *stream = allocate(sizeof *stream, error);
    if (!stream)
        return NULL;
    const OutputOptions *options = name->options;
    stream->base =
        (Sink){.ops = &OPS, .dtype = result->dtype, .shape = result->shape, .sequential = true};
    stream->base.is_text = format_separator(name->format) != '\0';
    if (stream->base.is_text)
        stream->base.encoded_bytes = (4 + 4 * dtype_size(result->dtype)) * (name->gzip ? 2 : 1);
    else if (name->gzip)
        stream->base.encoded_bytes = 1 + dtype_size(result->dtype);
    else
        stream->base.most_writers = 1;
    stream->base.coder_bytes = name->gzip ? GZIP_CODER_BYTES : 0;
    stream->base.file = &stream->file;
    stream->file.fd = -1;
    stream->format = name->format;
    stream->gzip = name->gzip;
    stream->level = options->compress_given ? options->storage.level : DEFAULT_GZIP_LEVEL;
    if (!open_file(stream, name, error)) {
        stream_close(&stream->base);
        return NULL;
    }
    return &stream->base;
}
