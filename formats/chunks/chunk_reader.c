#include "formats/chunks/chunk_reader.h"

#include "core/sizes.h"
#include "core/strided.h"

#include <stdlib.h>

/* In bytes. Shorter ones are cheaper to cut from a cached chunk than to find in the file. */
enum { SHORTEST_STRETCH = 1 << 15 };

static int64_t chunk_bytes(const Source *source)
{
    return shape_elements(&source->storage.chunks) * dtype_size(source->dtype);
}

bool chunk_reader_suits(const Source *source)
{
    return source->storage.chunks.rank > 0 && chunk_bytes(source) > 0 &&
           chunk_bytes(source) <= LARGEST_CODED_CHUNK;
}

bool chunk_reader_open(ChunkReader *reader, Source *source, ChunkStore *store, Error *error)
{
    *reader =
        (ChunkReader){source, store, chunk_cache_open(codec_bound(chunk_bytes(source)), error)};
    return reader->cache != NULL;
}

void chunk_reader_close(ChunkReader *reader)
{
    chunk_cache_close(reader->cache);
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

static bool read_absent(const ChunkReader *reader, const Box *valid, uint8_t *spare, uint8_t *out,
                        Error *error)
{
    ChunkStore *store = reader->store;
    const Shape *chunks = &reader->source->storage.chunks;
    int size = dtype_size(reader->source->dtype);
    if (!store->ops->get_absent) {
        copy_strided(out, 1, store->fill, 0, shape_elements(chunks), size);
        return true;
    }
    if (!store->ops->get_absent(store, valid, spare, error))
        return false;
    Selection selection = selection_of(valid, NULL);
    ChunkVisit visit = {0};
    chunk_visit_next(&visit, &selection, chunks);
    chunk_visit_copy(&visit, &selection, chunks, out, spare, size, true);
    return true;
}

/* The fewest bytes that the chunk may decode to. */
static int64_t least_bytes(const ChunkReader *reader, const Box *valid)
{
    const Source *source = reader->source;
    if (!reader->store->rows_are_cut)
        return chunk_bytes(source);
    int64_t stride[MAX_RANK];
    shape_strides(&source->storage.chunks, stride);
    return (strided_offset(&valid->size, stride, shape_elements(&valid->size) - 1) + 1) *
           dtype_size(source->dtype);
}

enum { GET_FAILED = CODEC_WRONG_CHECKSUM - 1 };

/* For a chunk that grew more than the usual buffers allow for. Returns as a coder does, or
 * GET_FAILED. */
static int64_t decode_expanded(const ChunkReader *reader, const int64_t *origin, int64_t bytes,
                               uint8_t *out, Error *error)
{
    ChunkStore *store = reader->store;
    int64_t whole = chunk_bytes(reader->source);
    if (bytes / MOST_EXPANSION > codec_bound(whole) || bytes > INT32_MAX ||
        store->chain.length == 0)
        return CODEC_DAMAGED;
    uint8_t *buffer[] = {malloc((size_t)bytes), malloc((size_t)bytes)};
    uint32_t skipped = 0;
    int64_t decoded = CODEC_NO_MEMORY;
    if (buffer[0] && buffer[1]) {
        int64_t got = store->ops->get(store, origin, buffer[0], bytes, &skipped, error);
        decoded = got == bytes
                      ? chain_decode_to(&store->chain, skipped, buffer, bytes, bytes, out, whole)
                  : got == CHUNK_FAILED ? GET_FAILED
                                        : CODEC_DAMAGED;
    }
    free(buffer[0]);
    free(buffer[1]);
    return decoded;
}

/* `outcome` is what the coders returned. */
static bool fail_chunk(const ChunkReader *reader, const Box *valid, int64_t outcome, Error *error)
{
    char file[PATH_MAX] = "";
    if (reader->store->ops->name_file)
        reader->store->ops->name_file(reader->store, valid->start, file);
    return fail(error, ERROR_DATA, "%s: cannot read: the chunk at %s%s%s is damaged%s",
                reader->source->label, box_index_text(valid, 0).text, *file ? " in " : "", file,
                outcome == CODEC_WRONG_CHECKSUM ? ": it has a wrong checksum" : "");
}

/* Into `out`, or else into `buffer[0]`. */
static bool decode_with(ChunkReader *reader, const int64_t *origin, uint8_t *buffer[2],
                        uint8_t *out, Error *error)
{
    Source *source = reader->source;
    ChunkStore *store = reader->store;
    int64_t whole = chunk_bytes(source);
    int64_t capacity = codec_bound(whole);
    Box valid = valid_part(source, origin);
    bool in_place = out && store->chain.length == 0;
    uint32_t skipped = 0;
    int64_t bytes = store->ops->get(store, origin, in_place ? out : buffer[0],
                                    in_place ? whole : capacity, &skipped, error);
    if (bytes < 0)
        return bytes == CHUNK_ABSENT &&
               read_absent(reader, &valid, buffer[1], out ? out : buffer[0], error);
    if (bytes > (in_place ? whole : capacity))
        bytes = decode_expanded(reader, origin, bytes, out ? out : buffer[0], error);
    else if (!out)
        bytes = chain_decode(&store->chain, skipped, buffer, bytes, capacity);
    else if (!in_place)
        bytes = chain_decode_to(&store->chain, skipped, buffer, bytes, capacity, out, whole);
    atomic_fetch_add(&source->chunks_decoded, 1);
    if (bytes == CODEC_NO_MEMORY)
        return fail_no_memory(error);
    if (bytes == GET_FAILED)
        return false;
    return (bytes >= least_bytes(reader, &valid) && bytes <= whole) ||
           fail_chunk(reader, &valid, bytes, error);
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

/* Reads the visited elements alone, if they are many and lie side by side on both sides. */
static bool read_stretch(const ChunkReader *reader, const ChunkVisit *visit,
                         const Selection *selection, char *data)
{
    const Source *source = reader->source;
    int size = dtype_size(source->dtype);
    int64_t bytes = shape_elements(&visit->part.size) * size;
    if (!source->storage.reads_stretches || bytes < SHORTEST_STRETCH)
        return false;
    Box within = visit->part;
    for (int axis = 0; axis < within.size.rank; axis++) {
        if (selection->step[axis] != 1)
            return false;
        within.start[axis] += selection->box.start[axis] - visit->origin[axis];
    }
    Runs from = box_runs(&within, &source->storage.chunks);
    Runs to = box_runs(&visit->part, &selection->box.size);
    return from.count == 1 && to.count == 1 &&
           reader->store->ops->get_stretch(reader->store, visit->origin, from.first * size, bytes,
                                           data + to.first * size);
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
                       : !read_stretch(reader, &visit, &selection, data) &&
                             !read_through_cache(reader, &visit, &selection, data, error))
            return false;
    }
    return true;
}

int64_t chunk_reader_get_coded(ChunkReader *reader, const Box *box, uint8_t *buffer,
                               int64_t capacity)
{
    const Shape *chunks = &reader->source->storage.chunks;
    for (int axis = 0; axis < chunks->rank; axis++)
        if (box->size.dim[axis] != chunks->dim[axis] || box->start[axis] % chunks->dim[axis] != 0)
            return 0;
    ChunkStore *store = reader->store;
    uint32_t skipped = 0;
    int64_t bytes = store->ops->get(store, box->start, buffer, capacity, &skipped, &(Error){0});
    return bytes > 0 && bytes <= capacity && !skipped ? bytes : 0;
}
