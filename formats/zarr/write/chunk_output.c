/* A shard gets its chunks in the order in which they come, and its index after the last. Only that
 * index waits in memory, and no file stays open. */
#include "formats/zarr/write/chunk_output.h"

#include "core/sizes.h"
#include "formats/codecs/zstd.h"
#include "formats/zarr/chunk_files.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 1024 };

typedef struct OpenShard {
    struct OpenShard *next; /* in its bucket */
    int64_t number, origin[MAX_RANK];
    int64_t due;        /* chunks */
    int64_t bytes;      /* that those before them take */
    IndexEntry index[]; /* with room for the checksum after it */
} OpenShard;

typedef struct {
    ChunkStore base;
    const OutputStore *output;
    ChunkFiles files;
    ZstdTrials trials;
    pthread_mutex_t lock; /* guards the shards */
    OpenShard *bucket[BUCKETS];
} ChunkOutput;

static int64_t index_bytes(const ChunkOutput *self)
{
    return shard_entries(&self->files) * (int64_t)sizeof(IndexEntry);
}

static OpenShard *create_shard(const ChunkOutput *self, const int64_t *origin, Error *error)
{
    const ChunkFiles *files = &self->files;
    OpenShard *shard =
        allocate(sizeof *shard + (size_t)index_bytes(self) + sizeof(uint32_t), error);
    if (!shard)
        return NULL;
    memset(shard->index, 0xff, (size_t)index_bytes(self));
    shard->number = shard_number(files, origin);
    shard->due = 1;
    for (int axis = 0; axis < files->shape.rank; axis++) {
        int64_t extent = files->layout.sharding.shape.dim[axis];
        shard->origin[axis] = origin[axis] - origin[axis] % extent;
        if (files->shape.dim[axis] != LENGTH_UNKNOWN)
            extent = min64(extent, files->shape.dim[axis] - shard->origin[axis]);
        shard->due *= divide_up(extent, files->chunks.dim[axis]);
    }
    return shard;
}

/* Returns where the chunk goes in its shard, or -1. Hands the shard over if that was its last. */
static int64_t reserve(ChunkOutput *self, const int64_t *origin, int64_t bytes, OpenShard **full,
                       Error *error)
{
    int64_t number = shard_number(&self->files, origin);
    OpenShard **link = &self->bucket[number % BUCKETS];
    while (*link && (*link)->number != number)
        link = &(*link)->next;
    if (!*link && !(*link = create_shard(self, origin, error)))
        return -1;
    OpenShard *shard = *link;
    int64_t offset = shard->bytes;
    shard->index[shard_entry(&self->files, origin)] =
        (IndexEntry){(uint64_t)offset, (uint64_t)bytes};
    shard->bytes += bytes;
    if (--shard->due == 0) {
        *link = shard->next;
        *full = shard;
    }
    return offset;
}

static bool write_for(const ChunkOutput *self, const int64_t *origin, const void *data,
                      int64_t bytes, int64_t offset, Error *error)
{
    char path[PATH_MAX];
    chunk_files_path(&self->files, origin, path);
    return output_store_write(self->output, path, data, bytes, offset, error);
}

static bool write_index(const ChunkOutput *self, OpenShard *shard, Error *error)
{
    int64_t bytes = index_bytes(self);
    uint32_t sum = crc32c_add(0, shard->index, bytes);
    memcpy((char *)shard->index + bytes, &sum, sizeof sum);
    return write_for(self, shard->origin, shard->index, bytes + (int64_t)sizeof sum, shard->bytes,
                     error);
}

static bool put(ChunkStore *store, const int64_t *origin, const void *encoded, int64_t bytes,
                Error *error)
{
    ChunkOutput *self = (ChunkOutput *)store;
    OpenShard *full = NULL;
    int64_t offset = 0;
    if (self->files.layout.sharding.shape.rank > 0) {
        pthread_mutex_lock(&self->lock);
        offset = reserve(self, origin, bytes, &full, error);
        pthread_mutex_unlock(&self->lock);
    }
    bool done = offset >= 0 && write_for(self, origin, encoded, bytes, offset, error) &&
                (!full || write_index(self, full, error));
    free(full);
    return done;
}

/* Those at the end of an array whose length was unknown are still open. */
static bool finish(ChunkStore *store, Error *error)
{
    ChunkOutput *self = (ChunkOutput *)store;
    for (int i = 0; i < BUCKETS; i++)
        for (OpenShard *shard = self->bucket[i]; shard; shard = shard->next)
            if (!write_index(self, shard, error))
                return false;
    return true;
}

static void close_output(ChunkStore *store)
{
    ChunkOutput *self = (ChunkOutput *)store;
    for (int i = 0; i < BUCKETS; i++) {
        for (OpenShard *shard = self->bucket[i], *next; shard; shard = next) {
            next = shard->next;
            free(shard);
        }
    }
    pthread_mutex_destroy(&self->lock);
    free(self);
}

ChunkStore *zarr_chunk_output_open(const OutputStore *output, const ZarrNode *array, Error *error)
{
    static const ChunkStoreOps OPS = {.put = put, .finish = finish, .close = close_output};
    ChunkOutput *self = allocate(sizeof *self, error);
    if (!self || !chunk_files_init(&self->files, array, output->base.label, error)) {
        free(self);
        return NULL;
    }
    self->output = output;
    self->base = (ChunkStore){.ops = &OPS, .chain = self->files.layout.chain};
    /* A shard's bytes differ from run to run anyway, but those of a chunk's own file do not. */
    if (array->layout.sharding.shape.rank > 0 && self->base.chain.codec[0] == &ZSTD_CODEC)
        self->base.chain.context[0] = &self->trials;
    memcpy(self->base.fill, array->layout.fill, sizeof self->base.fill);
    pthread_mutex_init(&self->lock, NULL);
    return &self->base;
}
