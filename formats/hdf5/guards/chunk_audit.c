#include "formats/hdf5/guards/chunk_audit.h"

#include "core/digest.h"
#include "formats/chunks/chunk_grid.h"
#include "formats/hdf5/guards/chunk_index.h"
#include "formats/hdf5/guards/decoded_size.h"
#include "formats/hdf5/library/files.h"

#include <stdlib.h>
#include <string.h>

#if H5_VERSION_GE(1, 10, 7)

enum { REMEMBERED_CHUNKS = 1 << 14 };

typedef struct {
    uint64_t *passed;
    hid_t dataset; /* at the top */
    const char *label;
    Error *error;
} Walk;

static uint64_t chunk_hash(const Mapping *mapping, const int64_t *origin)
{
    Digest digest = {0};
    digest_add_string(&digest, mapping->path);
    digest_add_string(&digest, mapping->name);
    digest_add(&digest, origin, (size_t)mapping->chunks->rank * sizeof *origin);
    return digest.low ^ digest.high;
}

static bool bounds_of(hid_t space, Box *box)
{
    hsize_t low[H5S_MAX_RANK];
    hsize_t high[H5S_MAX_RANK];
    *box = (Box){.size.rank = H5Sget_simple_extent_ndims(space)};
    bool known = box->size.rank > 0 && H5Sget_select_npoints(space) > 0 &&
                 H5Sget_select_bounds(space, low, high) >= 0;
    for (int axis = 0; known && axis < box->size.rank; axis++) {
        known = high[axis] < INT64_MAX / 4;
        box->start[axis] = (int64_t)low[axis];
        box->size.dim[axis] = (int64_t)(high[axis] - low[axis] + 1);
    }
    return known;
}

static bool selects_from(hid_t space, const int64_t *origin, const Shape *chunks)
{
    hsize_t low[H5S_MAX_RANK];
    hsize_t high[H5S_MAX_RANK];
    for (int axis = 0; axis < chunks->rank; axis++) {
        low[axis] = (hsize_t)origin[axis];
        high[axis] = low[axis] + (hsize_t)chunks->dim[axis] - 1;
    }
    return H5Sselect_intersect_block(space, low, high) != 0;
}

static hid_t open_mapped(const Mapping *mapping, Error *error)
{
    hid_t dataset = h5_open_dataset_again(mapping->path, mapping->name, error);
    /* What follows is no metadata. */
    h5_suspect("");
    return dataset;
}

static bool audit_chunks(Walk walk, Mapping *mapping, hid_t space, const Box *bounds)
{
    const char *label = mapping->path ? mapping->path : walk.label;
    hid_t dataset = mapping->path ? H5I_INVALID_HID : walk.dataset;
    Selection selection = selection_of(bounds, NULL);
    bool sound = true;
    for (ChunkVisit visit = {0}; sound && chunk_visit_next(&visit, &selection, mapping->chunks);) {
        uint64_t hash = chunk_hash(mapping, visit.origin);
        uint64_t *place = &walk.passed[(hash ^ hash >> 32) % REMEMBERED_CHUNKS];
        if (*place == hash || !selects_from(space, visit.origin, mapping->chunks))
            continue;
        if (dataset < 0)
            dataset = open_mapped(mapping, walk.error);
        sound =
            dataset >= 0 && h5_check_decoded_size(dataset, visit.origin, label, walk.error) &&
            h5_check_absence(dataset, visit.origin, &mapping->index_is_sound, label, walk.error);
        *place = sound ? hash : 0;
    }
    if (mapping->path)
        h5_release(dataset);
    return sound;
}

/* A mapping that makes no sense is left to the library, which refuses it. */
static bool audit_mapping(Walk walk, Mapping *mapping, hid_t space)
{
    Box bounds;
    if (!bounds_of(space, &bounds))
        return true;
    for (int axis = 0; mapping->readable && axis < bounds.size.rank; axis++)
        if (bounds.start[axis] + bounds.size.dim[axis] > mapping->readable->dim[axis])
            return fail(
                walk.error, ERROR_DATA,
                "%s: is a virtual dataset, and its source %s:%s lacks the shape that it expects%s",
                walk.label, mapping->path, mapping->name,
                mapping->readable->rank > 0 ? ": it ends before its mapping does, as after an "
                                              "aborted acquisition; a slice can take what it has"
                                            : "");
    if (mapping->chunks)
        return bounds.size.rank != mapping->chunks->rank ||
               audit_chunks(walk, mapping, space, &bounds);
    bool sound = true;
    for (Mapping *source = mapping->sources; sound && source; source = source->next) {
        if (source->rows.last < bounds.start[0] ||
            source->rows.first >= bounds.start[0] + bounds.size.dim[0] ||
            H5Sget_select_npoints(source->to) <= 0)
            continue;
        hid_t part = H5Sselect_project_intersection(source->to, source->from, space);
        sound = part < 0 || audit_mapping(walk, source, part);
        h5_release(part);
    }
    return sound;
}

bool chunk_audit_run(ChunkAudit *audit, hid_t dataset, hid_t space, const char *label, Error *error)
{
    if (!audit->mapping.chunks && !audit->mapping.sources)
        return true;
    if (!audit->passed)
        audit->passed = allocate(REMEMBERED_CHUNKS * sizeof *audit->passed, error);
    return audit->passed &&
           audit_mapping((Walk){audit->passed, dataset, label, error}, &audit->mapping, space);
}

#else

bool chunk_audit_run(ChunkAudit *audit, hid_t dataset, hid_t space, const char *label, Error *error)
{
    (void)audit, (void)dataset, (void)space, (void)label, (void)error;
    return true;
}

#endif

void chunk_audit_free(ChunkAudit *audit)
{
    mapping_clear(&audit->mapping);
    free(audit->passed);
    audit->passed = NULL;
}
