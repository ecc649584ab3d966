#include "formats/hdf5/read/chunk_store.h"

#include "core/io.h"
#include "formats/hdf5/guards/chunk_index.h"
#include "formats/hdf5/library/filters.h"
#include "formats/hdf5/library/transfer.h"

#include <string.h>

/* Each stretch has to be located, which must stay cheap beside reading it. */
enum { STRETCHES_PER_CHUNK = 8 };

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

static int64_t chunk_bytes(const Source *source)
{
    return shape_elements(&source->storage.chunks) * dtype_size(source->dtype);
}

static bool get_stretch(ChunkStore *store, const int64_t *origin, int64_t offset, int64_t bytes,
                        void *data)
{
    const H5ChunkStore *self = (const H5ChunkStore *)store;
    int64_t address = stored_chunks_locate(&self->stored, origin, chunk_bytes(self->source));
    return address >= 0 && read_at(self->stored.fd, data, bytes, address + offset) == bytes;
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

bool h5_chunk_store_init(H5ChunkStore *store, Source *source, hid_t dataset, hid_t memory_type)
{
    static const ChunkStoreOps OPS = {
        .get = get, .get_absent = get_absent, .get_stretch = get_stretch};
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
    source->storage.reads_stretches =
        suits && store->base.chain.length == 0 && store->stored.fd >= 0 &&
        chunk_bytes(source) >= STRETCHES_PER_CHUNK * store->stored.direct_bytes;
    return suits;
}
