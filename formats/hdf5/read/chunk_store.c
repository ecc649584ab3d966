#include "formats/hdf5/read/chunk_store.h"

#include "core/sizes.h"
#include "formats/hdf5/guards/chunk_index.h"
#include "formats/hdf5/library/filters.h"
#include "formats/hdf5/library/transfer.h"

#include <stdlib.h>
#include <string.h>

static int64_t chunk_bytes(const Source *source)
{
    return shape_elements(&source->storage.chunks) * dtype_size(source->dtype);
}

bool chunk_reader_open(ChunkReader *reader, Error *error)
{
    Source *source = reader->source;
    hid_t creation = H5Dget_create_plist(reader->dataset);
    unsigned options = 0;
    bool suits = source->storage.chunks.rank > 0 && chunk_bytes(source) > 0 &&
                 chunk_bytes(source) <= LARGEST_CODED_CHUNK &&
                 H5Pget_chunk_opts(creation, &options) >= 0 &&
                 h5_codec_chain(creation, &reader->chain);
    h5_release(creation);
    reader->edges_are_unfiltered = options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS;
    if (suits) {
        reader->stored = stored_chunks_of(reader->dataset, source->label, &source->shape,
                                          &source->storage.chunks);
        reader->cache = chunk_cache_open(codec_bound(chunk_bytes(source)), error);
    }
    return !suits || reader->cache;
}

/* The part of the chunk that lies within the dataset. */
static Box valid_part(const Source *source, const int64_t *origin)
{
    Box box = {.size = source->storage.chunks};
    for (int axis = 0; axis < box.size.rank; axis++) {
        box.start[axis] = origin[axis];
        box.size.dim[axis] = min64(box.size.dim[axis], source->shape.dim[axis] - origin[axis]);
    }
    return box;
}

/* HDF5 supplies fill values, and explains whatever kept the chunk from being fetched. */
static bool read_through_library(ChunkReader *reader, const Box *valid, uint8_t *spare,
                                 uint8_t *out, Error *error)
{
    const Source *source = reader->source;
    const Shape *chunks = &source->storage.chunks;
    memset(spare, 0, (size_t)chunk_bytes(source));
    h5_lock(source->label);
    h5_register_codecs();
    H5Transfer transfer = {reader->dataset, reader->memory_type, chunks, source->label,
                           .read_into = spare};
    bool read = h5_transfer(&transfer, valid, error) &&
                h5_check_absence(reader->dataset, valid->start, &reader->index_is_sound,
                                 source->label, error);
    read = h5_finish(read, "read", error);
    Selection selection = selection_of(valid, NULL);
    ChunkVisit visit = {0};
    chunk_visit_next(&visit, &selection, chunks);
    chunk_visit_copy(&visit, &selection, chunks, out, spare, dtype_size(source->dtype), true);
    return read;
}

/* For a chunk that grew more than the usual buffers allow for. Returns as a coder does. */
static int64_t decode_expanded(const ChunkReader *reader, const int64_t *origin, int64_t bytes,
                               uint8_t *out)
{
    int64_t whole = chunk_bytes(reader->source);
    if (bytes / MOST_EXPANSION > codec_bound(whole) || bytes > INT32_MAX ||
        reader->chain.length == 0)
        return CODEC_DAMAGED;
    uint8_t *buffer[] = {malloc((size_t)bytes), malloc((size_t)bytes)};
    uint32_t skipped = 0;
    int64_t decoded = buffer[0] && buffer[1] ? CODEC_DAMAGED : CODEC_NO_MEMORY;
    if (buffer[0] && buffer[1] &&
        stored_chunks_fetch(&reader->stored, origin, buffer[0], bytes, &skipped) == bytes)
        decoded = chain_decode_to(&reader->chain, skipped, buffer, bytes, bytes, out, whole);
    free(buffer[0]);
    free(buffer[1]);
    return decoded;
}

/* Into `out`, or else into `buffer[0]`. */
static bool decode_with(ChunkReader *reader, const int64_t *origin, uint8_t *buffer[2],
                        uint8_t *out, Error *error)
{
    Source *source = reader->source;
    int64_t whole = chunk_bytes(source);
    int64_t capacity = codec_bound(whole);
    Box valid = valid_part(source, origin);
    bool in_place = out && reader->chain.length == 0;
    uint32_t skipped = 0;
    int64_t bytes = stored_chunks_fetch(&reader->stored, origin, in_place ? out : buffer[0],
                                        in_place ? whole : capacity, &skipped);
    if (bytes == 0)
        return read_through_library(reader, &valid, buffer[1], out ? out : buffer[0], error);
    if (reader->edges_are_unfiltered && !shape_equal(&valid.size, &source->storage.chunks))
        skipped = UINT32_MAX;
    if (bytes > (in_place ? whole : capacity))
        bytes = decode_expanded(reader, origin, bytes, out ? out : buffer[0]);
    else if (!out)
        bytes = chain_decode(&reader->chain, skipped, buffer, bytes, capacity);
    else if (!in_place)
        bytes = chain_decode_to(&reader->chain, skipped, buffer, bytes, capacity, out, whole);
    atomic_fetch_add(&source->chunks_decoded, 1);
    if (bytes == CODEC_NO_MEMORY)
        return fail_no_memory(error);
    return bytes == whole || fail(error, ERROR_DATA, "%s: cannot read: the chunk at %s is damaged",
                                  source->label, box_index_text(&valid, 0).text);
}

/* Returns the whole chunk, or NULL: in `out`, or in a borrowed buffer if that is NULL. */
static uint8_t *decode(ChunkReader *reader, const int64_t *origin, uint8_t *out, Error *error)
{
    uint8_t *buffer[] = {chunk_cache_borrow(reader->cache), chunk_cache_borrow(reader->cache)};
    bool decoded = buffer[0] && buffer[1] ? decode_with(reader, origin, buffer, out, error)
                                          : fail_no_memory(error);
    chunk_cache_return(reader->cache, buffer[1]);
    if (out || !decoded)
        chunk_cache_return(reader->cache, buffer[0]);
    return !decoded ? NULL : out ? out : buffer[0];
}

static int64_t chunk_number(const Source *source, const int64_t *origin)
{
    const Shape *chunks = &source->storage.chunks;
    int64_t number = 0;
    for (int axis = 0; axis < chunks->rank; axis++)
        number = number * divide_up(source->shape.dim[axis], chunks->dim[axis]) +
                 origin[axis] / chunks->dim[axis];
    return number;
}

static bool read_through_cache(ChunkReader *reader, const ChunkVisit *visit,
                               const Selection *selection, void *data, Error *error)
{
    const Source *source = reader->source;
    const Shape *chunks = &source->storage.chunks;
    Selection wanted =
        source->wanted ? *source->wanted : selection_of(&(Box){.size = source->shape}, NULL);
    uint8_t *decoded;
    CachedChunk *chunk =
        chunk_cache_hold(reader->cache, chunk_number(source, visit->origin),
                         selected_in_chunk(&wanted, visit->origin, chunks), &decoded);
    if (!chunk)
        return fail_no_memory(error);
    if (!decoded) {
        decoded = decode(reader, visit->origin, NULL, error);
        chunk_cache_fill(reader->cache, chunk, decoded);
    }
    if (decoded)
        chunk_visit_copy(visit, selection, chunks, decoded, data, dtype_size(source->dtype), false);
    chunk_cache_release(reader->cache, chunk, shape_elements(&visit->part.size),
                        source->cache_bytes);
    return decoded != NULL;
}

bool chunk_reader_read(ChunkReader *reader, const Box *box, const int64_t *step, void *data,
                       Error *error)
{
    const Shape *chunks = &reader->source->storage.chunks;
    int size = dtype_size(reader->source->dtype);
    Selection selection = selection_of(box, step);
    for (ChunkVisit visit = {0}; chunk_visit_next(&visit, &selection, chunks);) {
        int64_t place = chunk_visit_in_place(&visit, &selection, chunks);
        if (place >= 0 ? !decode(reader, visit.origin, (uint8_t *)data + place * size, error)
                       : !read_through_cache(reader, &visit, &selection, data, error))
            return false;
    }
    return true;
}
