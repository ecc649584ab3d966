#include "formats/hdf5/virtual/resolved_source.h"

#include "core/sizes.h"
#include "core/strided.h"
#include "formats/hdf5/dataset/variable.h"
#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/virtual/piece.h"
#include "formats/views/member_pool.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* What a source keeps that is read straight from its file. */
enum { PLAIN_SOURCE_BYTES = 16 << 10 };
/* An open source may take two descriptors, and leaves room for other operands and for threads. */
enum { DESCRIPTORS_PER_SOURCE = 8 };

typedef struct {
    Source base;
    Input *input;
    Resolution resolution;
    MemberPool *pool;
} ResolvedSource;

/* One mapping's share of a read. */
typedef struct {
    ResolvedSource *self;
    const ResolvedDataset *dataset;
    const Selection *wanted;
    int64_t stride[MAX_RANK]; /* of the wanted elements in memory */
    const RegularMapping *mapping;
    Source *held; /* its source if that is stored, once something is needed of it */
    Piece piece;
    Error *error;
} Reading;

static bool read_virtual(ResolvedSource *self, const ResolvedDataset *dataset,
                         const Selection *wanted, char *data, Error *error);

static const ResolvedDataset *source_of(const Reading *reading)
{
    return reading->self->resolution.dataset[reading->mapping->source];
}

static Stretch along(const Selection *selection, int axis)
{
    return (Stretch){selection->box.start[axis], selection->step[axis],
                     selection->box.size.dim[axis]};
}

static void select_along(Selection *selection, int axis, Stretch stretch)
{
    selection->box.start[axis] = stretch.first;
    selection->step[axis] = stretch.step;
    selection->box.size.dim[axis] = stretch.count;
}

/* At least all that the job will read of the source, so that it drops the chunks it is done with.
 */
static Selection wanted_of_source(const Reading *reading)
{
    const Source *top = &reading->self->base;
    const ResolvedDataset *source = source_of(reading);
    Selection wanted = selection_of(&(Box){.size = source->shape}, NULL);
    for (int axis = 0; source->common_axes && axis < top->shape.rank; axis++) {
        const MappedAxis *mapped = &reading->mapping->axis[axis];
        Stretch all =
            top->wanted ? along(top->wanted, axis) : (Stretch){0, 1, top->shape.dim[axis]};
        if (mapped->from_axis == NO_AXIS || !(source->common_axes >> mapped->from_axis & 1))
            continue;
        CombWalk walk = comb_walk(&mapped->to, &mapped->from, all);
        bool has_any = comb_walk_next(&walk);
        int64_t extent = source->shape.dim[mapped->from_axis];
        Stretch first =
            has_any ? stretch_within(walk.from, 0, extent, &(int64_t){0}) : (Stretch){0};
        if (first.count > 0 && !comb_walk_next(&walk))
            select_along(&wanted, mapped->from_axis, first);
    }
    return wanted;
}

static bool hold_source(Reading *reading)
{
    const ResolvedDataset *source = source_of(reading);
    if (reading->held || source->is_virtual)
        return true;
    Selection wanted = wanted_of_source(reading);
    const Source *held = reading->held =
        member_pool_hold(reading->self->pool, reading->mapping->source, &wanted, reading->error);
    /* The file behind a link may have been replaced. */
    return held && ((held->dtype == source->dtype && shape_equal(&held->shape, &source->shape)) ||
                    fail(reading->error, ERROR_DATA, "%s: its sources changed while it was read",
                         reading->self->base.label));
}

static bool read_source(void *context, const Selection *selection, void *data, Error *error)
{
    const Reading *reading = context;
    Source *held = reading->held;
    return held ? held->ops->read_every(held, &selection->box, selection->step, data, error)
                : read_virtual(reading->self, source_of(reading), selection, data, error);
}

static bool read_piece(Reading *reading, char *data)
{
    const ResolvedSource *self = reading->self;
    const ResolvedDataset *source = source_of(reading);
    const Piece *piece = &reading->piece;
    Piece rest;
    if (self->resolution.overhangs) {
        /* HDF5 gives the source's fill value even if that is only the default, 0. */
        const void *fill = source->has_fill ? source->fill : reading->dataset->fill;
        rest = piece_fill_beyond(piece, &source->shape, fill, dtype_size(self->base.dtype), data);
        piece = &rest;
        if (shape_elements(&rest.from.box.size) == 0)
            return true;
    }
    if (!hold_source(reading))
        return false;
    PieceReader reader = {read_source,
                          reading,
                          &source->chunks,
                          &self->base,
                          source->converts ? reading->held : NULL,
                          self->resolution.narrows,
                          self->resolution.rounds_integers,
                          reading->held};
    return piece_read(piece, &reader, data, reading->error);
}

/* Reads every piece that the axes from `axis` on make. The first wanted element goes to `data`. */
static bool read_pieces(Reading *reading, int axis, char *data)
{
    if (axis == reading->dataset->shape.rank)
        return read_piece(reading, data);
    const ResolvedSource *self = reading->self;
    Piece *piece = &reading->piece;
    const MappedAxis *mapped = &reading->mapping->axis[axis];
    int64_t stride = reading->stride[axis];
    for (CombWalk walk = comb_walk(&mapped->to, &mapped->from, along(reading->wanted, axis));
         comb_walk_next(&walk);) {
        if (mapped->from_axis != NO_AXIS) {
            select_along(&piece->from, mapped->from_axis, walk.from);
            piece->stride[mapped->from_axis] = walk.place.step * stride;
        }
        if (!read_pieces(reading, axis + 1,
                         data + walk.place.first * stride * dtype_size(self->base.dtype)))
            return false;
    }
    return true;
}

static bool read_mapping(Reading *reading, const RegularMapping *mapping, char *data)
{
    reading->mapping = mapping;
    reading->held = NULL;
    Piece *piece = &reading->piece;
    piece->from.box.size.rank = source_of(reading)->shape.rank;
    for (int axis = 0; axis < piece->from.box.size.rank; axis++) {
        select_along(&piece->from, axis, (Stretch){mapping->start[axis], 1, 1});
        piece->stride[axis] = 0;
    }
    bool read = read_pieces(reading, 0, data);
    if (reading->held)
        member_pool_release(reading->self->pool, mapping->source);
    return read;
}

static bool rows_meet(Rows a, Rows b)
{
    return a.first <= b.last && b.first <= a.last;
}

static bool read_virtual(ResolvedSource *self, const ResolvedDataset *dataset,
                         const Selection *wanted, char *data, Error *error)
{
    const Box *box = &wanted->box;
    if (!dataset->is_covered)
        copy_strided(data, 1, dataset->fill, 0, shape_elements(&box->size),
                     dtype_size(self->base.dtype));
    Reading reading = {self, dataset, wanted, .error = error};
    shape_strides(&box->size, reading.stride);
    Rows rows = {box->start[0], box->start[0] + (box->size.dim[0] - 1) * wanted->step[0]};
    for (int i = 0; i < dataset->mappings; i++) {
        const RegularMapping *mapping = &dataset->mapping[i];
        if (i % MAPPING_BATCH == 0 && !rows_meet(dataset->batch_rows[i / MAPPING_BATCH], rows))
            i += MAPPING_BATCH - 1;
        else if (rows_meet(mapping->rows, rows) && !read_mapping(&reading, mapping, data))
            return false;
    }
    return true;
}

static bool resolved_read_every(Source *source, const Box *box, const int64_t *step, void *data,
                                Error *error)
{
    ResolvedSource *self = (ResolvedSource *)source;
    Selection wanted = selection_of(box, step);
    return shape_elements(&box->size) == 0 ||
           read_virtual(self, self->resolution.dataset[0], &wanted, data, error);
}

static bool resolved_read(Source *source, Box *box, void *data, Error *error)
{
    return resolved_read_every(source, box, NULL, data, error);
}

/* How much of a box a mapping supplies. */
typedef enum { SUPPLIES_NONE, SUPPLIES_SOME, SUPPLIES_ALL } Supply;

/* It is all only if that is a box of the source, which is then `from`. */
static Supply find_supply(const Reading *reading, const Box *box, Box *from)
{
    const RegularMapping *mapping = reading->mapping;
    *from = (Box){.size.rank = source_of(reading)->shape.rank};
    for (int axis = 0; axis < from->size.rank; axis++) {
        from->start[axis] = mapping->start[axis];
        from->size.dim[axis] = 1;
    }
    Supply supply = SUPPLIES_ALL;
    for (int axis = 0; axis < box->size.rank; axis++) {
        const MappedAxis *mapped = &mapping->axis[axis];
        int64_t extent = box->size.dim[axis];
        CombWalk walk =
            comb_walk(&mapped->to, &mapped->from, (Stretch){box->start[axis], 1, extent});
        if (!comb_walk_next(&walk))
            return SUPPLIES_NONE;
        if (walk.place.count < extent || (extent > 1 && walk.from.step != 1))
            supply = SUPPLIES_SOME;
        if (mapped->from_axis != NO_AXIS) {
            from->start[mapped->from_axis] = walk.from.first;
            from->size.dim[mapped->from_axis] = extent;
        }
    }
    for (int axis = 0; axis < from->size.rank; axis++)
        if (from->start[axis] + from->size.dim[axis] > source_of(reading)->shape.dim[axis])
            return SUPPLIES_SOME;
    return supply;
}

/* The last mapping that meets the box counts. */
static int64_t get_coded_of(ResolvedSource *self, const ResolvedDataset *dataset, const Box *box,
                            uint8_t *buffer, int64_t capacity)
{
    Reading reading = {self, dataset, .error = &(Error){0}};
    Rows rows = {box->start[0], box->start[0] + box->size.dim[0] - 1};
    Supply supply = SUPPLIES_NONE;
    Box from;
    for (int i = dataset->mappings - 1; i >= 0 && supply == SUPPLIES_NONE; i--) {
        reading.mapping = &dataset->mapping[i];
        if (!rows_meet(dataset->batch_rows[i / MAPPING_BATCH], rows))
            i -= i % MAPPING_BATCH;
        else if (rows_meet(reading.mapping->rows, rows))
            supply = find_supply(&reading, box, &from);
    }
    if (supply != SUPPLIES_ALL || source_of(&reading)->converts)
        return 0;
    if (source_of(&reading)->is_virtual)
        return get_coded_of(self, source_of(&reading), &from, buffer, capacity);
    int64_t length =
        hold_source(&reading) ? source_get_coded(reading.held, &from, buffer, capacity) : 0;
    if (reading.held)
        member_pool_release(self->pool, reading.mapping->source);
    return length;
}

static int64_t resolved_get_coded(Source *source, const Box *box, uint8_t *buffer, int64_t capacity)
{
    ResolvedSource *self = (ResolvedSource *)source;
    return get_coded_of(self, self->resolution.dataset[0], box, buffer, capacity);
}

static bool resolved_finish(Source *source, Error *error)
{
    return input_check_unchanged(((ResolvedSource *)source)->input, error);
}

static void resolved_close(Source *source)
{
    ResolvedSource *self = (ResolvedSource *)source;
    member_pool_close(self->pool);
    resolution_free(&self->resolution);
    shortfalls_free(&source->shortfalls);
    input_close(self->input);
    free(self);
}

/* A source's attributes mean nothing to a virtual dataset. */
static Source *open_stored(const ArrayName *name, Error *error)
{
    dataset_enter(&HDF5_FORMAT, name->label);
    Dataset *dataset = dataset_open(&HDF5_FORMAT, name->path, name->label, NULL, error);
    hid_t id = dataset ? H5Dopen2(h5_file(dataset), name->dataset, H5P_DEFAULT) : H5I_INVALID_HID;
    if (dataset && id < 0)
        h5_fail(error, ERROR_DATA, name->label, "open its dataset again");
    Variable *variable = id < 0 ? NULL : h5_variable(dataset, id, name->dataset, error);
    StringList holders = {0};
    Source *source = NULL;
    if (variable && variable->dtype == DTYPE_NONE) {
        error_set(error, ERROR_DATA, "%s: changed while it was read", name->label);
    } else if (variable) {
        ((H5Variable *)variable)->held = variable->shape;
        Source layout = {.label = name->label, .dtype = variable->dtype, .shape = variable->shape};
        source = h5_open_source(variable, &layout, &holders, error);
    }
    string_list_free(&holders);
    variable_close(variable);
    dataset_close(dataset);
    if (dataset_leave(&HDF5_FORMAT, source != NULL, "read", error))
        return source;
    source_close(source);
    return NULL;
}

/* The source with the largest chunks speaks for all. Adds what it keeps to `each`. */
static bool measure_chunks(ResolvedSource *self, int64_t *each, Error *error)
{
    const Resolution *all = &self->resolution;
    int largest = 0;
    for (int i = 0; i < all->count; i++)
        largest = all->dataset[i]->chunk_bytes > all->dataset[largest]->chunk_bytes ? i : largest;
    if (largest == 0)
        return true;
    ArrayName name = {.label = all->paths.items[largest]};
    snprintf(name.path, sizeof name.path, "%s", name.label);
    snprintf(name.dataset, sizeof name.dataset, "%s", all->names.items[largest]);
    Source *source = open_stored(&name, error);
    if (!source)
        return false;
    *each += source->standing_bytes;
    self->base.is_coded = source_is_coded(source) && !all->dataset[largest]->converts;
    self->base.decoding_bytes =
        source->decoding_bytes + max64(all->dataset[largest]->chunk_bytes, PIECE_BUFFER_BYTES);
    source_close(source);
    return true;
}

static bool open_pool(ResolvedSource *self, Error *error)
{
    Source *source = &self->base;
    const Resolution *all = &self->resolution;
    int64_t crowd = resolution_crowd(all);
    if (crowd < 0)
        return fail_no_memory(error);
    int64_t each =
        all->needs_library ? (OPEN_FILE_WEIGHT + 1) * OPEN_DATASET_BYTES : PLAIN_SOURCE_BYTES;
    if (!measure_chunks(self, &each, error))
        return false;
    source->standing_bytes = each * min64(all->count - 1, FEWEST_IDLE_MEMBERS + 1) + all->bytes +
                             mappings_memory(all->library_mappings);
    int64_t most_idle = clamp64(min64(crowd, sysconf(_SC_OPEN_MAX) / DESCRIPTORS_PER_SOURCE),
                                FEWEST_IDLE_MEMBERS, INT32_MAX);
    Members members = {source,      &(ArrayName){0}, &all->paths, all->seen,
                       open_stored, (int)most_idle,  &all->names, .idle_bytes = each};
    return (self->pool = member_pool_open(&members, error)) != NULL;
}

Source *resolved_source_open(Source *layout, Resolution *resolution, Input *input, Error *error)
{
    static const SourceOps OPS = {resolved_read, resolved_read_every, .finish = resolved_finish,
                                  .close = resolved_close, .get_coded = resolved_get_coded};
    ResolvedSource *self = allocate(sizeof *self, error);
    if (!self) {
        resolution_free(resolution);
        return NULL;
    }
    *self = (ResolvedSource){*layout, input_share(input), .resolution = *resolution};
    *resolution = (Resolution){0};
    layout->shortfalls = (Shortfalls){0};
    self->base.ops = &OPS;
    self->base.storage.chunks = self->resolution.dataset[0]->chunks;
    self->base.storage.is_virtual = true;
    if (open_pool(self, error))
        return &self->base;
    resolved_close(&self->base);
    return NULL;
}
