#include "formats/hdf5/scales/scale_index.h"

#include "core/io.h"
#include "core/sizes.h"
#include "core/string_list.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/outline/outline.h"
#include "formats/hdf5/scales/scales.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct FileIndex {
    ObjectKey file;
    bool has_longest, has_lengths;
    StringList paths;   /* of the hard links */
    ObjectTable linked; /* the first of those for each object */
    int64_t longest;    /* of any axis that can grow */
    ObjectTable lengths;
};

static herr_t note_link(hid_t root, const char *path, const H5L_info_t *link, void *context)
{
    FileIndex *index = context;
    if (link->type != H5L_TYPE_HARD)
        return 0;
    const int64_t *first =
        object_table_add(&index->linked, h5_link_key(root, link, index->file), index->paths.count);
    return first && (*first < index->paths.count || string_list_add(&index->paths, path)) ? 0 : -1;
}

/* That of the file of `scale`, which has that key; NULL if memory ran out. Damage elsewhere in the
 * file may leave it incomplete. */
static FileIndex *file_index(ScaleIndex *all, hid_t scale, ObjectKey key)
{
    key.address = 0;
    const int64_t *place = object_table_find(&all->places, key);
    if (place)
        return &all->files[*place];
    FileIndex *files =
        note_allocation(realloc(all->files, ((size_t)all->count + 1) * sizeof *files));
    all->files = files ? files : all->files;
    if (!files || !object_table_add(&all->places, key, all->count))
        return NULL;
    FileIndex *index = &files[all->count++];
    *index = (FileIndex){.file = key};
    H5Lvisit_by_name(scale, "/", H5_INDEX_NAME, H5_ITER_NATIVE, note_link, index, H5P_DEFAULT);
    return index;
}

const char *scale_index_name(ScaleIndex *index, hid_t scale)
{
    ObjectKey key = h5_object_key(scale);
    const FileIndex *own = file_index(index, scale, key);
    const int64_t *first = own ? object_table_find(&own->linked, key) : NULL;
    return first && *first < own->paths.count ? basename(own->paths.items[*first]) : NULL;
}

typedef struct {
    FileIndex *index;
    hid_t dataset;
    Shape shape;
} Visited;

static void note_longest(Visited *visited)
{
    for (int axis = 0; axis < visited->shape.rank; axis++)
        if (h5_is_unlimited(visited->dataset, axis))
            visited->index->longest = max64(visited->index->longest, visited->shape.dim[axis]);
}

static void note_length(void *context, int axis, const hobj_ref_t *scale)
{
    const Visited *visited = context;
    ObjectKey key = visited->index->file;
    key.address = *scale;
    int64_t *length = object_table_add(&visited->index->lengths, key, 0);
    if (length)
        *length = max64(*length, visited->shape.dim[axis]);
}

static void note_lengths(Visited *visited)
{
    h5_visit_scales(visited->dataset, note_length, visited);
    hobj_ref_t own;
    if (visited->shape.rank > 0 && h5_is_dimension_scale(visited->dataset) &&
        !h5_is_bare_dimension(visited->dataset) &&
        H5Rcreate(&own, visited->dataset, ".", H5R_OBJECT, -1) >= 0)
        note_length(visited, 0, &own);
}

static void visit_variables(FileIndex *index, hid_t scale, void (*visit)(Visited *visited))
{
    hid_t file = h5_file_of(scale);
    for (int i = 0; i < index->paths.count; i++) {
        hid_t object = h5_open_outlined(file, index->paths.items[i]);
        if (object >= 0 && H5Iget_type(object) == H5I_DATASET)
            visit(&(Visited){index, object, h5_dataset_shape(object)});
        h5_release(object);
    }
    h5_release(file);
}

/* False unless the object's file is open only for reading. */
static bool look_at_input(hid_t object, struct stat *status)
{
    char path[PATH_MAX];
    unsigned intent = H5F_ACC_RDWR;
    hid_t file = H5Iget_file_id(object);
    H5Fget_intent(file, &intent);
    h5_release(file);
    return intent == H5F_ACC_RDONLY && H5Fget_name(object, path, sizeof path) > 0 &&
           stat(path, status) == 0;
}

/* The last input that was searched whole, under the library's lock. With --all each variable opens
 * the file anew, and searching every time would take quadratic time. */
static struct {
    struct stat file;
    int64_t longest;
} last_searched;

int64_t scale_index_length(ScaleIndex *index, hid_t scale, int64_t least)
{
    struct stat file;
    bool is_input = look_at_input(scale, &file);
    if (is_input && same_file(&file, &last_searched.file) &&
        same_contents(&file, &last_searched.file) && least >= last_searched.longest)
        return least;
    ObjectKey key = h5_object_key(scale);
    FileIndex *own = file_index(index, scale, key);
    if (!own)
        return least;
    /* Shapes are quicker to read than what is attached, and nearly always settle it. */
    if (!own->has_longest)
        visit_variables(own, scale, note_longest);
    own->has_longest = true;
    if (is_input) {
        last_searched.file = file;
        last_searched.longest = own->longest;
    }
    if (least >= own->longest)
        return least;
    if (!own->has_lengths)
        visit_variables(own, scale, note_lengths);
    own->has_lengths = true;
    const int64_t *length = object_table_find(&own->lengths, key);
    return length ? max64(*length, least) : least;
}

void scale_index_free(ScaleIndex *index)
{
    for (int i = 0; i < index->count; i++) {
        string_list_free(&index->files[i].paths);
        object_table_free(&index->files[i].linked);
        object_table_free(&index->files[i].lengths);
    }
    free(index->files);
    object_table_free(&index->places);
    *index = (ScaleIndex){0};
}
