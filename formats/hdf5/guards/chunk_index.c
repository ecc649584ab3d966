#include "formats/hdf5/guards/chunk_index.h"

#include "formats/chunks/chunk_grid.h"
#include "formats/hdf5/library/shapes.h"

#if H5_VERSION_GE(1, 10, 5)

enum { MOST_SEARCHED_CHUNKS = 1 << 18 };

static bool is_found(hid_t dataset, const int64_t *origin, int rank)
{
    hsize_t offset[H5S_MAX_RANK];
    h5_position(origin, rank, offset);
    hsize_t bytes = 0;
    return H5Dget_chunk_storage_size(dataset, offset, &bytes) >= 0 && bytes > 0;
}

/* For an index in which some chunk is not found. */
static bool has_lost_none(hid_t dataset, const Shape *shape)
{
    hid_t creation = H5Dget_create_plist(dataset);
    hid_t space = H5Dget_space(dataset);
    Shape chunks = h5_chunks(creation);
    hsize_t listed = 0;
    bool counted = chunks.rank == shape->rank && H5Dget_num_chunks(dataset, space, &listed) >= 0;
    h5_release(space);
    h5_release(creation);
    Selection all = selection_of(&(Box){.size = *shape}, NULL);
    int64_t places = counted ? chunks_touched(&all, &chunks) : 0;
    if (listed >= (hsize_t)places)
        return false;
    if (places > MOST_SEARCHED_CHUNKS)
        return true;
    for (ChunkVisit visit = {0}; listed > 0 && chunk_visit_next(&visit, &all, &chunks);)
        listed -= is_found(dataset, visit.origin, shape->rank);
    return listed == 0;
}

bool h5_check_absence(hid_t dataset, const int64_t *origin, bool *is_sound, const char *label,
                      Error *error)
{
    /* The newer kinds of index have checksums. */
    H5D_chunk_index_t index;
    if (*is_sound || H5Dget_chunk_index_type(dataset, &index) < 0 || index != H5D_CHUNK_IDX_BTREE)
        return true;
    Shape shape = h5_dataset_shape(dataset);
    if (is_found(dataset, origin, shape.rank))
        return true;
    *is_sound = has_lost_none(dataset, &shape);
    return *is_sound ||
           fail(error, ERROR_DATA, "%s: is damaged: the index of its chunks has lost one", label);
}

#else

bool h5_check_absence(hid_t dataset, const int64_t *origin, bool *is_sound, const char *label,
                      Error *error)
{
    (void)dataset, (void)origin, (void)is_sound, (void)label, (void)error;
    return true;
}

#endif
