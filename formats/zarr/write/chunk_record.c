#include "formats/zarr/write/chunk_record.h"

#include "core/digest.h"
#include "formats/chunks/chunk_grid.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"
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

/* By their values, since xarray writes the same ones again when it adds an array. Leaves `digest`
 * as it is for coordinates that are a result, since their own job answers for them. */
static bool digest_coordinates(Variable *array, int axis, Digest *digest)
{
    VariableAxis found;
    variable_axis(array, axis, NULL, &found);
    Variable *own = found.coordinates;
    bool read = true;
    if (!own || !variable_has(own, JOB_ATTRIBUTE)) {
        *digest = (Digest){0};
        int64_t length = own && variable_can_be_coordinates(own) ? own->shape.dim[0] : 0;
        Text values = {0};
        for (int64_t first = 0; read && first < length;) {
            Stretch stretch = {first, 1, length - first};
            read = variable_read_stretch(own, &stretch, &values, &(Error){0});
            digest_add(digest, values.data, values.length);
            first += stretch.count;
        }
        text_free(&values);
    }
    variable_close(own);
    return read;
}

void chunk_record_write(ZarrNode *array)
{
    char path[PATH_MAX];
    Digest digest[1 + MAX_RANK] = {0};
    int rank = array->base.shape.rank;
    bool is_known = find_metadata(array, path) && digest_chunks(array, digest);
    for (int axis = 0; is_known && axis < rank; axis++)
        is_known = digest_coordinates(&array->base, axis, &digest[1 + axis]);
    if (is_known)
        setxattr(path, ATTRIBUTE, digest, (size_t)(1 + rank) * sizeof *digest, 0);
}

bool chunk_record_is_stale(ZarrNode *array)
{
    char path[PATH_MAX];
    Digest recorded[1 + MAX_RANK];
    Digest now[1 + MAX_RANK];
    ssize_t bytes =
        find_metadata(array, path) ? getxattr(path, ATTRIBUTE, recorded, sizeof recorded) : 0;
    int count = (int)(bytes / (ssize_t)sizeof *recorded);
    if (count < 1)
        return false;
    memcpy(now, recorded, (size_t)bytes);
    bool is_known = digest_chunks(array, now);
    for (int axis = 0; is_known && axis < count - 1; axis++)
        is_known = digest_coordinates(&array->base, axis, &now[1 + axis]);
    return !is_known || memcmp(now, recorded, (size_t)bytes) != 0;
}
