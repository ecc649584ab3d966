#include "formats/zarr/write/chunk_record.h"

#include "core/digest.h"
#include "formats/chunks/chunk_grid.h"
#include "formats/zarr/chunk_files.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

static const char ATTRIBUTE[] = "user.gpuproc_chunks";

static bool find_metadata(const ZarrNode *array, char path[PATH_MAX])
{
    return zarr_join(path, array->folder, array->version == 3 ? ZARR3_FILE : ZARR2_ARRAY_FILE,
                     &(Error){0});
}

/* False if a file is missing, since gpuproc writes them all. */
static bool digest_chunks(const ZarrNode *array, Digest *digest)
{
    ChunkFiles files;
    *digest = (Digest){0};
    if (shape_elements(&array->base.shape) == 0)
        return true;
    if (!chunk_files_init(&files, array, array->folder, &(Error){0}))
        return false;
    const Shape *shards = &files.layout.sharding.shape;
    Selection all = selection_of(&(Box){.size = files.shape}, NULL);
    for (ChunkVisit visit = {0};
         chunk_visit_next(&visit, &all, shards->rank > 0 ? shards : &files.chunks);) {
        char path[PATH_MAX];
        struct stat status;
        chunk_files_path(&files, visit.origin, path);
        if (stat(path, &status) != 0)
            return false;
        digest_add_integer(digest, status.st_size);
        digest_add_integer(digest, status.st_mtim.tv_sec);
        digest_add_integer(digest, status.st_mtim.tv_nsec);
    }
    return true;
}

void chunk_record_write(const ZarrNode *array)
{
    char path[PATH_MAX];
    Digest digest;
    if (find_metadata(array, path) && digest_chunks(array, &digest))
        setxattr(path, ATTRIBUTE, &digest, sizeof digest, 0);
}

bool chunk_record_is_stale(const ZarrNode *array)
{
    char path[PATH_MAX];
    Digest recorded;
    Digest now;
    return find_metadata(array, path) &&
           getxattr(path, ATTRIBUTE, &recorded, sizeof recorded) == sizeof recorded &&
           !(digest_chunks(array, &now) && memcmp(&now, &recorded, sizeof now) == 0);
}
