#include "formats/chunks/output_storage.h"

#include "core/sizes.h"
#include "formats/codecs/codec.h"

#define DEFAULT_CHUNK_BYTES MIB
#define MAX_CHUNK_BYTES (2 * GIB) /* HDF5 stops at 4 GiB, after filters that may expand it */

/* Every kind of index holds at least a chunk's address. */
enum { LEAST_INDEX_ENTRY_BYTES = 8 };

static Shape default_chunks(const Result *result)
{
    Shape chunks = {.rank = result->shape.rank};
    int64_t room = DEFAULT_CHUNK_BYTES / dtype_size(result->dtype);
    for (int axis = chunks.rank - 1; axis >= 0; axis--) {
        int64_t extent = result->shape.dim[axis];
        chunks.dim[axis] =
            extent == LENGTH_UNKNOWN ? room : divide_up(extent, divide_up(extent, room));
        room = chunks.dim[axis] == extent ? room / extent : 1;
    }
    return chunks;
}

bool choose_output_storage(const OutputOptions *options, const Result *result, bool can_grow,
                           Storage *storage, Error *error)
{
    const Shape *shape = &result->shape;
    const Shape *asked = &options->storage.chunks;
    *storage = result->inherited;
    if (options->compress_given) {
        storage->gzip = options->storage.gzip;
        storage->zstd = options->storage.zstd;
        storage->bitshuffle = options->storage.bitshuffle;
        storage->level = options->storage.level;
        storage->shuffle =
            (storage->gzip || storage->zstd) && (storage->shuffle || !result->inherited.gzip);
    }
    if (asked->rank > 0 && asked->rank != shape->rank)
        return fail(error, ERROR_USAGE, "--chunks %s does not fit a result of shape %s",
                    shape_text(asked).text, shape_text(shape).text);
    if (asked->rank > 0)
        storage->chunks = *asked;
    bool is_own_codec = storage->zstd || storage->bitshuffle; /* which HDF5 lacks */
    int64_t elements = shape_elements(shape);
    if (shape->rank == 0 || elements == 0)
        *storage = (Storage){0};
    else if (storage->chunks.rank == 0 && (storage->gzip || is_own_codec || can_grow))
        storage->chunks = default_chunks(result);

    for (int axis = 0; axis < storage->chunks.rank; axis++)
        if (shape->dim[axis] != LENGTH_UNKNOWN)
            storage->chunks.dim[axis] = min64(storage->chunks.dim[axis], shape->dim[axis]);
    if (shape_elements(&storage->chunks) * dtype_size(result->dtype) >
        (is_own_codec ? LARGEST_CODED_CHUNK : MAX_CHUNK_BYTES))
        return fail(error, ERROR_USAGE,
                    "output chunks of %s would exceed %d GiB; give smaller --chunks",
                    shape_text(&storage->chunks).text, is_own_codec ? 1 : 2);
    return true;
}

double least_stored_bytes(const Storage *storage, const Result *result)
{
    int64_t elements = shape_elements(&result->shape);
    int size = dtype_size(result->dtype);
    const Shape *chunks = &storage->chunks;
    if (chunks->rank == 0 || elements <= 0)
        return (double)max64(elements, 0) * size;
    double count = 1;
    for (int axis = 0; axis < chunks->rank; axis++)
        count *= (double)divide_up(result->shape.dim[axis], chunks->dim[axis]);
    int ratio = storage->zstd                         ? BEST_ZSTD_RATIO
                : storage->bitshuffle                 ? BEST_LZ4_RATIO
                : storage->gzip && storage->level > 0 ? BEST_GZIP_RATIO
                                                      : 1;
    return count * ((double)shape_elements(chunks) * size / ratio + LEAST_INDEX_ENTRY_BYTES);
}
