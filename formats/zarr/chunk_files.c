#include "formats/zarr/chunk_files.h"

#include "core/sizes.h"
#include "formats/zarr/codec_list.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool chunk_files_init(ChunkFiles *files, const ZarrNode *node, const char *label, Error *error)
{
    memcpy(files->folder, node->folder, sizeof files->folder);
    files->shape = node->base.shape;
    files->chunks = node->base.chunks;
    files->layout = node->layout;
    if (strlen(files->folder) + sizeof(ShapeText) >= PATH_MAX)
        return fail(error, ERROR_DATA, "%s: the paths of its chunks are too long", label);
    return zarr_load_codecs(node, &files->layout, label, error);
}

void chunk_files_path(const ChunkFiles *files, const int64_t *origin, char path[PATH_MAX])
{
    const ChunkKeys *keys = &files->layout.keys;
    const Shape *shards = &files->layout.sharding.shape;
    const Shape *grid = shards->rank > 0 ? shards : &files->chunks;
    char *end = stpcpy(stpcpy(path, files->folder), keys->has_prefix  ? "/c"
                                                    : grid->rank == 0 ? "/0"
                                                                      : "");
    for (int axis = 0; axis < grid->rank; axis++)
        end += snprintf(end, (size_t)(path + PATH_MAX - end), "%c%" PRId64,
                        axis > 0 || keys->has_prefix ? keys->separator : '/',
                        origin[axis] / grid->dim[axis]);
}

int64_t shard_number(const ChunkFiles *files, const int64_t *origin)
{
    const Shape *shards = &files->layout.sharding.shape;
    int64_t number = origin[0] / shards->dim[0];
    for (int axis = 1; axis < shards->rank; axis++)
        number = number * divide_up(files->shape.dim[axis], shards->dim[axis]) +
                 origin[axis] / shards->dim[axis];
    return number;
}

int64_t shard_entries(const ChunkFiles *files)
{
    return shape_elements(&files->layout.sharding.shape) / shape_elements(&files->chunks);
}

int64_t shard_entry(const ChunkFiles *files, const int64_t *origin)
{
    const Sharding *sharding = &files->layout.sharding;
    int64_t entry = 0;
    for (int axis = 0; axis < files->chunks.rank; axis++)
        entry += origin[axis] % sharding->shape.dim[axis] / files->chunks.dim[axis] *
                 sharding->stride[axis];
    return entry;
}
