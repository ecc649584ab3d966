#include "formats/zarr/write/layout.h"

#include "core/sizes.h"
#include "formats/chunks/output_storage.h"

enum { MOST_CHUNKS_IN_SHARD = 1 << 20, BLOSC_LEVEL = 5 };

/* Chunks that are inherited must not make a host of tiny files. */
enum { TINY_FILE_BYTES = 16 << 10, MOST_TINY_FILES = 4096 };

static bool makes_tiny_files(const Result *result)
{
    int64_t length = shape_elements(&result->inherited.chunks);
    return length > 0 && length * dtype_size(result->dtype) < TINY_FILE_BYTES &&
           shape_elements(&result->shape) / length > MOST_TINY_FILES;
}

static bool divides(const Shape *chunks, const Shape *shards)
{
    bool all = chunks->rank == shards->rank;
    for (int axis = 0; all && axis < shards->rank; axis++)
        all = shards->dim[axis] % chunks->dim[axis] == 0;
    return all;
}

/* Of about a MiB, with whole rows as far as they fit. */
static Shape chunks_within(const Shape *shards, DType dtype)
{
    Shape chunks = *shards;
    int64_t room = MIB / dtype_size(dtype);
    for (int axis = shards->rank - 1; axis >= 0; axis--) {
        int64_t extent = shards->dim[axis];
        int64_t length = min64(extent, room);
        while (extent % length != 0)
            length--;
        /* An extent such as a large prime has no divisor worth taking. */
        chunks.dim[axis] = length < room / 64 && extent / 64 < room ? extent : length;
        room = max64(room / chunks.dim[axis], 1);
    }
    return chunks;
}

static bool choose_chunks_of_shards(OutputOptions *options, const Result *result, Error *error)
{
    const Shape *shards = &options->zarr_shards;
    Shape *chunks = &options->storage.chunks;
    if (shards->rank != result->shape.rank)
        return fail(error, ERROR_USAGE, "--zarr-shards %s does not fit a result of shape %s",
                    shape_text(shards).text, shape_text(&result->shape).text);
    if (chunks->rank == 0)
        *chunks = divides(&result->inherited.chunks, shards) ? result->inherited.chunks
                                                             : chunks_within(shards, result->dtype);
    if (!divides(chunks, shards))
        return fail(error, ERROR_USAGE, "--zarr-shards %s must be a multiple of --chunks %s",
                    shape_text(shards).text, shape_text(chunks).text);
    return shape_elements(shards) / shape_elements(chunks) <= MOST_CHUNKS_IN_SHARD ||
           fail(error, ERROR_USAGE,
                "--zarr-shards %s would hold over %d chunks of %s; give larger --chunks",
                shape_text(shards).text, MOST_CHUNKS_IN_SHARD, shape_text(chunks).text);
}

/* Where a chunk was cut down to the array, so is the shard. */
static void set_sharding(Sharding *sharding, const OutputOptions *options, const Shape *chunks)
{
    *sharding = (Sharding){options->zarr_shards, .index_has_checksum = true};
    int64_t stride = 1;
    for (int axis = chunks->rank - 1; axis >= 0; axis--) {
        if (chunks->dim[axis] != options->storage.chunks.dim[axis])
            sharding->shape.dim[axis] = chunks->dim[axis];
        sharding->stride[axis] = stride;
        stride *= sharding->shape.dim[axis] / chunks->dim[axis];
    }
}

bool zarr_choose_layout(const OutputOptions *options, const Result *result, ZarrNode *array,
                        Storage *storage, Error *error)
{
    OutputOptions own = *options;
    Result bare = *result;
    bool is_sharded = options->zarr_shards.rank > 0;
    if (!own.compress_given)
        own.storage = (Storage){own.storage.chunks, .zstd = true, .level = DEFAULT_ZSTD_LEVEL};
    own.compress_given = true;
    if (result->inherited.are_strips || makes_tiny_files(result))
        bare.inherited = (Storage){0};
    if (is_sharded && array->version == 2)
        return fail(error, ERROR_USAGE,
                    "%s: is a Zarr 2 store, which has no shards; drop --zarr-shards",
                    array->base.dataset->label);
    if ((is_sharded && !choose_chunks_of_shards(&own, &bare, error)) ||
        !choose_output_storage(&own, &bare, true, storage, error))
        return false;
    array->base.chunks.rank = result->shape.rank;
    for (int axis = 0; axis < result->shape.rank; axis++)
        array->base.chunks.dim[axis] = storage->chunks.rank > 0 ? storage->chunks.dim[axis] : 1;
    if (is_sharded && storage->chunks.rank > 0)
        set_sharding(&array->layout.sharding, &own, &storage->chunks);
    /* Shuffle and fletcher32 are left out, since only Python's readers have them. */
    if (storage->zstd || storage->gzip)
        array->layout.chain = (CodecChain){.length = 1,
                                           .codec = {storage->zstd ? &ZSTD_CODEC : &GZIP_CODEC},
                                           .parameter = {{(unsigned)storage->level}}};
    if (storage->bitshuffle)
        array->layout.chain =
            (CodecChain){.length = 1,
                         .codec = {&BLOSC_BITSHUFFLE_CODEC},
                         .parameter = {{BLOSC_LEVEL, (unsigned)dtype_size(result->dtype)}}};
    return true;
}
