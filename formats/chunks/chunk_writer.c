/* A request's `encoded` holds its whole chunks in turn, each after its length as an int64. */
#include "formats/chunks/chunk_writer.h"

#include "core/sizes.h"
#include "formats/chunks/chunk_grid.h"
#include "formats/hdf5/library/filters.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/transfer.h"

#include <string.h>

static int64_t chunk_bytes(const Sink *sink)
{
    return shape_elements(&sink->chunks) * dtype_size(sink->dtype);
}

bool chunk_writer_open(ChunkWriter *writer, Error *error)
{
    hid_t creation = H5Dget_create_plist(writer->dataset);
    bool suits = chunk_bytes(writer->sink) <= LARGEST_CODED_CHUNK &&
                 h5_codec_chain(creation, &writer->chain);
    h5_release(creation);
    if (suits)
        writer->buffers = buffer_pool_open(codec_bound(chunk_bytes(writer->sink)), error);
    return !suits || writer->buffers;
}

static bool covers_chunk(const ChunkWriter *writer, const ChunkVisit *visit)
{
    const Sink *sink = writer->sink;
    for (int axis = 0; axis < sink->chunks.rank; axis++) {
        int64_t extent = sink->shape.dim[axis];
        int64_t left = extent == LENGTH_UNKNOWN ? INT64_MAX : extent - visit->origin[axis];
        if (visit->part.size.dim[axis] < min64(sink->chunks.dim[axis], left))
            return false;
    }
    return writer->buffers != NULL;
}

bool chunk_writer_encode(const ChunkWriter *writer, WriteRequest *request, Error *error)
{
    if (!writer->buffers)
        return true;
    const Sink *sink = writer->sink;
    uint8_t *buffer[] = {buffer_pool_borrow(writer->buffers), buffer_pool_borrow(writer->buffers)};
    bool done = buffer[0] && buffer[1];
    Selection selection = selection_of(request->box, NULL);
    text_clear(&request->encoded);
    for (ChunkVisit visit = {0}; done && chunk_visit_next(&visit, &selection, &sink->chunks);) {
        if (!covers_chunk(writer, &visit))
            continue;
        if (!shape_equal(&visit.part.size, &sink->chunks))
            memset(buffer[0], 0, (size_t)chunk_bytes(sink));
        chunk_visit_copy(&visit, &selection, &sink->chunks, buffer[0], (void *)request->data,
                         dtype_size(sink->dtype), true);
        int64_t bytes =
            chain_encode(&writer->chain, buffer, chunk_bytes(sink), codec_bound(chunk_bytes(sink)));
        done = bytes >= 0;
        text_add_bytes(&request->encoded, &bytes, sizeof bytes);
        text_add_bytes(&request->encoded, buffer[0], (size_t)max64(bytes, 0));
    }
    buffer_pool_return(writer->buffers, buffer[0]);
    buffer_pool_return(writer->buffers, buffer[1]);
    return (done && !request->encoded.failed) || fail_no_memory(error);
}

bool chunk_writer_write(const ChunkWriter *writer, const WriteRequest *request, Error *error)
{
    const Shape *chunks = &writer->sink->chunks;
    H5Transfer transfer = {writer->dataset, writer->memory_type, chunks, writer->label,
                           .write_from = request->data};
    Selection selection = selection_of(request->box, NULL);
    const char *next = request->encoded.data;
    for (ChunkVisit visit = {0}; chunk_visit_next(&visit, &selection, chunks);) {
        if (!covers_chunk(writer, &visit)) {
            if (!h5_transfer_part(&transfer, request->box, &visit.part, error))
                return false;
            continue;
        }
        hsize_t offset[H5S_MAX_RANK];
        h5_position(visit.origin, chunks->rank, offset);
        int64_t bytes;
        memcpy(&bytes, next, sizeof bytes);
        next += sizeof bytes;
        if (H5Dwrite_chunk(writer->dataset, H5P_DEFAULT, 0, offset, (size_t)bytes, next) < 0)
            return h5_fail(error, ERROR_IO, writer->label, "write");
        next += bytes;
    }
    return true;
}
