#include "formats/zarr/chunk_input.h"

#include "core/io.h"
#include "core/sizes.h"
#include "formats/chunks/chunked_source.h"
#include "formats/dataset/variable.h"
#include "formats/zarr/chunk_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CHECKED_SHARDS = 4096, INDEX_BLOCK_BYTES = 16 << 10 };

/* An index is never held: its checksum is checked once, and then single entries are read. */
typedef struct {
    ChunkStore base;
    const char *label;
    ChunkFiles files;
    atomic_llong checked[]; /* 1 + a shard's number, at that number modulo CHECKED_SHARDS */
} ChunkInput;

/* A chunk's file or shard, while it is open. */
typedef struct {
    ChunkInput *input;
    char path[PATH_MAX];
    int fd;
    int64_t bytes;
    Error *error;
} ChunkFile;

static bool fail_file(const ChunkFile *file, ErrorKind kind, const char *cause)
{
    return fail(file->error, kind, "%s: cannot read %s: %s", file->input->label, file->path, cause);
}

static bool read_whole(const ChunkFile *file, void *data, int64_t bytes, int64_t offset)
{
    int64_t got = read_at(file->fd, data, bytes, offset);
    return got == bytes || (got < 0 ? fail_file(file, ERROR_IO, strerror(errno))
                                    : fail_file(file, ERROR_DATA, "it was cut short meanwhile"));
}

static bool check_index(const ChunkFile *file, int64_t shard, int64_t start, int64_t bytes)
{
    atomic_llong *checked = &file->input->checked[shard % CHECKED_SHARDS];
    if (atomic_load(checked) == shard + 1)
        return true;
    uint32_t sum = 0;
    uint8_t block[INDEX_BLOCK_BYTES];
    for (int64_t done = 0; done < bytes; done += INDEX_BLOCK_BYTES) {
        int64_t length = min64(INDEX_BLOCK_BYTES, bytes - done);
        if (!read_whole(file, block, length, start + done))
            return false;
        sum = crc32c_add(sum, block, length);
    }
    uint32_t stored;
    if (!read_whole(file, &stored, sizeof stored, start + bytes))
        return false;
    if (stored != sum)
        return fail_file(file, ERROR_DATA,
                         "the shard is damaged or truncated, since its index has a wrong checksum");
    atomic_store(checked, shard + 1);
    return true;
}

static bool is_absent(IndexEntry entry)
{
    return entry.offset == UINT64_MAX && entry.bytes == UINT64_MAX;
}

static bool look_up(const ChunkFile *file, const int64_t *origin, IndexEntry *entry)
{
    const ChunkFiles *files = &file->input->files;
    const Sharding *sharding = &files->layout.sharding;
    int64_t size = sizeof *entry;
    int64_t tail = sharding->index_has_checksum ? sizeof(uint32_t) : 0;
    if (shard_entries(files) > (file->bytes - tail) / size)
        return fail_file(file, ERROR_DATA, "the shard is truncated, and too short for its index");
    int64_t bytes = shard_entries(files) * size;
    int64_t room = file->bytes - bytes - tail;
    int64_t start = sharding->index_is_first ? 0 : room;
    if ((tail && !check_index(file, shard_number(files, origin), start, bytes)) ||
        !read_whole(file, entry, size, start + shard_entry(files, origin) * size))
        return false;
    if (sharding->index_is_big_endian)
        *entry = (IndexEntry){__builtin_bswap64(entry->offset), __builtin_bswap64(entry->bytes)};
    uint64_t within = entry->offset - (uint64_t)(sharding->index_is_first ? bytes + tail : 0);
    return is_absent(*entry) ||
           (within <= (uint64_t)room && entry->bytes <= (uint64_t)room - within) ||
           fail_file(file, ERROR_DATA,
                     "the shard is damaged or truncated, since its index puts a chunk outside it");
}

static int64_t read_chunk(ChunkFile *file, const int64_t *origin, uint8_t *buffer, int64_t capacity)
{
    struct stat status;
    if (fstat(file->fd, &status) != 0)
        return fail_file(file, ERROR_IO, strerror(errno)), CHUNK_FAILED;
    if (!S_ISREG(status.st_mode))
        return fail_file(file, ERROR_DATA, "it is not a plain file"), CHUNK_FAILED;
    file->bytes = status.st_size;
    IndexEntry entry = {0, (uint64_t)file->bytes};
    if (file->input->files.layout.sharding.shape.rank > 0 && !look_up(file, origin, &entry))
        return CHUNK_FAILED;
    if (is_absent(entry))
        return CHUNK_ABSENT;
    int64_t bytes = (int64_t)entry.bytes;
    return bytes > capacity || read_whole(file, buffer, bytes, (int64_t)entry.offset)
               ? bytes
               : CHUNK_FAILED;
}

/* A link to nothing is data that has not been fetched, as with git-annex, and not the fill value.
 */
static int64_t explain_absence(const ChunkFile *file)
{
    struct stat link;
    if (errno != ENOENT)
        fail_file(file,
                  is_io_failure(errno) ? ERROR_IO
                  : errno == EACCES    ? ERROR_NOT_FOUND
                                       : ERROR_DATA,
                  strerror(errno));
    else if (lstat(file->path, &link) == 0)
        fail_file(file, ERROR_NOT_FOUND, "it is a link whose target is missing");
    else
        return CHUNK_ABSENT;
    return CHUNK_FAILED;
}

static int64_t get(ChunkStore *store, const int64_t *origin, uint8_t *buffer, int64_t capacity,
                   uint32_t *skipped, Error *error)
{
    *skipped = 0;
    ChunkFile file = {(ChunkInput *)store, .error = error};
    chunk_files_path(&file.input->files, origin, file.path);
    file.fd = open(file.path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file.fd < 0)
        return explain_absence(&file);
    int64_t bytes = read_chunk(&file, origin, buffer, capacity);
    close(file.fd);
    return bytes;
}

static void name_file(const ChunkStore *store, const int64_t *origin, char path[PATH_MAX])
{
    chunk_files_path(&((const ChunkInput *)store)->files, origin, path);
}

static void close_input(ChunkStore *store)
{
    free(store);
}

ChunkStore *zarr_chunk_input_open(const ZarrNode *node, const char *label, Error *error)
{
    static const ChunkStoreOps OPS = {.get = get, .name_file = name_file, .close = close_input};
    size_t checked = node->layout.sharding.index_has_checksum ? CHECKED_SHARDS : 0;
    ChunkInput *self = allocate(sizeof *self + checked * sizeof *self->checked, error);
    if (!self || !chunk_files_init(&self->files, node, label, error)) {
        free(self);
        return NULL;
    }
    self->label = label;
    self->base = (ChunkStore){.ops = &OPS, .chain = self->files.layout.chain};
    memcpy(self->base.fill, node->layout.fill, sizeof self->base.fill);
    return &self->base;
}

static bool add_holder(StringList *holders, const Variable *variable)
{
    char path[PATH_MAX + 1];
    memcpy(stpcpy(path, ((const ZarrNode *)variable)->folder), "/", 2);
    return string_list_add(holders, path);
}

/* The coordinates count too, since they reach an output. */
static bool add_holders(StringList *holders, Variable *variable)
{
    bool added = add_holder(holders, variable);
    for (int axis = 0; added && !variable->is_coordinates && axis < variable->shape.rank; axis++) {
        VariableAxis found;
        variable_axis(variable, axis, NULL, &found);
        added = !found.coordinates || add_holder(holders, found.coordinates);
        variable_close(found.coordinates);
    }
    return added;
}

/* Of the codecs, those that an output can have too. */
static Storage storage_of(const ZarrNode *node)
{
    Storage storage = {.chunks = node->base.chunks};
    const CodecChain *chain = &node->layout.chain;
    for (int i = 0; i < chain->length; i++)
        storage.gzip |= chain->codec[i]->compresses;
    storage.shuffle = storage.gzip;
    storage.level = storage.gzip ? DEFAULT_GZIP_LEVEL : 0;
    return storage;
}

Source *zarr_open_source(Variable *variable, const Source *layout, StringList *holders,
                         Error *error)
{
    const ZarrNode *node = (const ZarrNode *)variable;
    if (!add_holders(holders, variable))
        return (void)fail_no_memory(error), NULL;
    Source own = *layout;
    own.swapped = node->layout.is_big_endian && dtype_size(variable->dtype) > 1;
    own.storage = storage_of(node);
    ChunkStore *store = zarr_chunk_input_open(node, layout->label, error);
    return store ? chunked_source_open(&own, store, error) : NULL;
}
