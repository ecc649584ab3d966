#include "formats/hdf5/read/chunk_store.h"

#include "formats/hdf5/guards/chunk_index.h"
#include "formats/hdf5/library/filters.h"
#include "formats/hdf5/library/transfer.h"

#include <string.h>

static int64_t get(ChunkStore *store, const int64_t *origin, uint8_t *buffer, int64_t capacity,
                   uint32_t *skipped, Error *error)
{
    (void)error;
    const H5ChunkStore *self = (const H5ChunkStore *)store;
    const Source *source = self->source;
    int64_t bytes = stored_chunks_fetch(&self->stored, origin, buffer, capacity, skipped);
    for (int axis = 0; self->edges_are_unfiltered && axis < source->shape.rank; axis++)
        if (origin[axis] + source->storage.chunks.dim[axis] > source->shape.dim[axis])
            *skipped = UINT32_MAX;
    return bytes > 0 ? bytes : CHUNK_ABSENT;
}

/* HDF5 supplies fill values, and explains whatever kept the chunk from being fetched. */
static bool get_absent(ChunkStore *store, const Box *box, void *data, Error *error)
{
    H5ChunkStore *self = (H5ChunkStore *)store;
    const Source *source = self->source;
    hid_t dataset = self->stored.dataset;
    memset(data, 0, (size_t)(shape_elements(&box->size) * dtype_size(source->dtype)));
    h5_lock(source->label);
    h5_register_codecs();
    H5Transfer transfer = {dataset, self->memory_type, &source->storage.chunks, source->label,
                           .read_into = data};
    bool read = h5_transfer(&transfer, box, error) &&
                h5_check_absence(dataset, box->start, &self->index_is_sound, source->label, error);
    return h5_finish(read, "read", error);
}

bool h5_chunk_store_init(H5ChunkStore *store, const Source *source, hid_t dataset,
                         hid_t memory_type)
{
    static const ChunkStoreOps OPS = {.get = get, .get_absent = get_absent};
    *store = (H5ChunkStore){{.ops = &OPS}, source, .memory_type = memory_type};
    hid_t creation = H5Dget_create_plist(dataset);
    unsigned options = 0;
    bool suits =
        H5Pget_chunk_opts(creation, &options) >= 0 && h5_codec_chain(creation, &store->base.chain);
    h5_release(creation);
    store->edges_are_unfiltered = options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS;
    if (suits)
        store->stored =
            stored_chunks_of(dataset, source->label, &source->shape, &source->storage.chunks);
    return suits;
}
