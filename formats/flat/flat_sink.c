#include "formats/flat/flat_sink.h"

#include "formats/flat/npy.h"
#include "formats/flat/region_writer.h"

#include <stdlib.h>

typedef struct {
    Sink base;
    StagedFile file;
    RegionWriter *writer;
    bool is_npy;
    Text header;
} FlatSink;

static bool make_header(FlatSink *flat, Error *error)
{
    text_clear(&flat->header);
    if (flat->is_npy)
        npy_add_header(&flat->header, flat->base.dtype, &flat->base.shape);
    return !flat->header.failed || fail_no_memory(error);
}

static bool flat_write(Sink *sink, const WriteRequest *request, Error *error)
{
    return region_writer_put(((FlatSink *)sink)->writer, request, error);
}

static bool flat_commit(Sink *sink, Error *error)
{
    FlatSink *flat = (FlatSink *)sink;
    if (shape_elements(&sink->shape) == LENGTH_UNKNOWN)
        sink->shape.dim[0] = region_writer_rows(flat->writer);
    region_writer_close(flat->writer);
    flat->writer = NULL;
    /* The elements were written by offset, so the file's position is still at its start. */
    return make_header(flat, error) && staged_file_append(&flat->file, &flat->header, error);
}

static void flat_close(Sink *sink)
{
    FlatSink *flat = (FlatSink *)sink;
    region_writer_close(flat->writer);
    staged_file_close(&flat->file);
    text_free(&flat->header);
    free(flat);
}

Sink *flat_sink_create(const OutputName *name, const Result *result, Error *error)
{
    static const SinkOps OPS = {NULL, flat_write, flat_commit, flat_close, NULL};
    FlatSink *flat = allocate(sizeof *flat, error);
    if (!flat)
        return NULL;
    flat->base = (Sink){.ops = &OPS,
                        .dtype = result->dtype,
                        .shape = result->shape,
                        .most_writers = region_writers(name->options),
                        .file = &flat->file};
    flat->is_npy = name->format == FORMAT_NPY;
    if (staged_file_open(&flat->file, name->path, name->options->force, error) &&
        staged_file_check_room(&flat->file,
                               (double)shape_elements(&result->shape) * dtype_size(result->dtype),
                               name->options->earlier, error) &&
        make_header(flat, error))
        flat->writer = region_writer_open(&flat->file, (int64_t)flat->header.length, result,
                                          flat->base.most_writers, error);
    if (!flat->writer) {
        flat_close(&flat->base);
        return NULL;
    }
    flat->base.only_copies = region_writer_only_copies(flat->writer, name->options);
    flat->file.job = name->options->job;
    return &flat->base;
}
