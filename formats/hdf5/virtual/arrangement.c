#include "formats/hdf5/virtual/arrangement.h"

#include "core/index_map.h"
#include "core/sizes.h"

#include <stdlib.h>
#include <string.h>

/* A grid over the chunks of so many interleaved sources is still of use to a plan. */
enum { MOST_INTERLEAVED_CHUNKS = 16 };

static void note_common_axes(const RegularMapping *mapping, int rank, bool is_top,
                             ResolvedDataset *source)
{
    uint32_t common = 0;
    if (!source->first_use && is_top) {
        source->first_use = mapping->axis;
        source->common_axes = source->rows.first > source->rows.last ? UINT32_MAX : 0;
    }
    for (int axis = 0; is_top && axis < rank; axis++) {
        const MappedAxis *own = &mapping->axis[axis];
        const MappedAxis *first = &source->first_use[axis];
        if (own->from_axis != NO_AXIS && own->from_axis == first->from_axis &&
            memcmp(&own->to, &first->to, sizeof own->to) == 0 &&
            memcmp(&own->from, &first->from, sizeof own->from) == 0)
            common |= UINT32_C(1) << own->from_axis;
    }
    source->common_axes &= common;
}

/* What one chunk of the mapping's source spans: with the gaps that others fill, or without. */
static Shape span_of_chunk(const RegularMapping *mapping, const Shape *chunks, const Shape *shape,
                           bool with_gaps)
{
    Shape span = {.rank = shape->rank};
    for (int axis = 0; axis < shape->rank; axis++) {
        const MappedAxis *mapped = &mapping->axis[axis];
        const Comb *to = &mapped->to;
        int64_t length = mapped->from_axis == NO_AXIS
                             ? 1
                             : comb_count_before(&mapped->from, mapped->from.start +
                                                                    chunks->dim[mapped->from_axis]);
        span.dim[axis] = min64(
            with_gaps && length > to->block ? divide_up(length, to->block) * to->stride : length,
            shape->dim[axis]);
    }
    return span;
}

/* Mappings may start at even distances that are not whole cells, as a detector's modules do with
 * their gaps. Cells of that pitch cut no chunk. */
static void fit_grid_to_pitch(ResolvedDataset *own, int64_t most_elements)
{
    for (int axis = own->shape.rank - 1; axis >= 0; axis--) {
        int64_t pitch = 0;
        for (int i = 0; i < own->mappings; i++)
            pitch = common_divisor(pitch, own->mapping[i].axis[axis].to.start);
        int64_t cell = max64(own->chunks.dim[axis], 1);
        if (pitch > cell && pitch % cell != 0 &&
            shape_elements(&own->chunks) / cell <= most_elements / pitch)
            own->chunks.dim[axis] = pitch;
    }
}

static void choose_grid(const Resolution *all, ResolvedDataset *own)
{
    for (int i = 0; i < own->mappings && own->chunks.rank == 0; i++) {
        const Shape *chunks = &all->dataset[own->mapping[i].source]->chunks;
        if (chunks->rank == 0)
            continue;
        Shape span = span_of_chunk(&own->mapping[i], chunks, &own->shape, true);
        own->chunks = shape_elements(&span) / MOST_INTERLEAVED_CHUNKS <= shape_elements(chunks)
                          ? span
                          : span_of_chunk(&own->mapping[i], chunks, &own->shape, false);
        fit_grid_to_pitch(own, 2 * shape_elements(chunks));
    }
}

static bool index_rows(ResolvedDataset *own)
{
    own->batch_rows =
        note_allocation(calloc((size_t)own->mappings / MAPPING_BATCH + 1, sizeof(Rows)));
    for (int i = 0; own->batch_rows && i < own->mappings; i++) {
        Rows *rows = &own->batch_rows[i / MAPPING_BATCH];
        *rows = i % MAPPING_BATCH ? *rows : NO_ROWS;
        rows_widen(rows, own->mapping[i].rows);
    }
    return own->batch_rows != NULL;
}

/* For mappings that are apart. */
static bool covers_all(const ResolvedDataset *own)
{
    int64_t left = shape_elements(&own->shape);
    for (int i = 0; i < own->mappings; i++) {
        int64_t count = 1;
        for (int axis = 0; axis < own->shape.rank; axis++)
            count *= own->mapping[i].axis[axis].to.length;
        left -= count;
    }
    return left == 0;
}

bool arrange_mappings(Resolution *all, ResolvedDataset *own, bool are_apart)
{
    bool is_top = own == all->dataset[0];
    for (int i = 0; i < own->mappings; i++) {
        const RegularMapping *mapping = &own->mapping[i];
        ResolvedDataset *source = all->dataset[mapping->source];
        note_common_axes(mapping, own->shape.rank, is_top, source);
        rows_widen(&source->rows, is_top ? mapping->rows : ALL_ROWS);
    }
    own->is_covered = are_apart && covers_all(own);
    choose_grid(all, own);
    return index_rows(own);
}
