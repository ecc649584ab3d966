#include "formats/views/joined_source.h"

#include "core/byte_order.h"
#include "core/sizes.h"
#include "core/strided.h"
#include "formats/cf/units.h"
#include "formats/files/file_stamps.h"
#include "formats/files/pattern.h"
#include "formats/metadata/axes.h"
#include "formats/metadata/file_order.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Opening a member costs as much as reading so many bytes. */
#define OPENING_BYTES (128 * KIB)

typedef struct {
    Source base;
    StringList paths, datasets, labels; /* of each member */
    struct stat *seen;
    MemberPool *pool;
    bool *is_turned; /* for each member: its axes are stored in the reverse order of the first's */
    DType widened;   /* as in ArrayName */
    bool is_stacked; /* the members lack the joined axis */
    int axis;        /* the stored one along which they are joined */
    const char *without_units; /* the first member that could have them, but has none */
    int packed_members;        /* that have `read_packed` */
    int64_t *end;              /* of each member's rows, in the joined array */
} JoinedSource;

static int64_t first_row(const JoinedSource *self, int number)
{
    return number ? self->end[number - 1] : 0;
}

/* The member's stored axis for one of the joined array's, or NO_AXIS. */
static int member_axis(const JoinedSource *self, int number, int axis)
{
    if (self->is_stacked && axis == self->axis)
        return NO_AXIS;
    axis -= self->is_stacked && axis > self->axis;
    return self->is_turned[number] ? self->base.shape.rank - self->is_stacked - 1 - axis : axis;
}

/* `part` is counted from the member's first row. */
static Selection in_member(const JoinedSource *self, int number, const Selection *part)
{
    Selection own = {.box.size.rank = part->box.size.rank - self->is_stacked};
    for (int axis = 0; axis < part->box.size.rank; axis++) {
        int stored = member_axis(self, number, axis);
        if (stored == NO_AXIS)
            continue;
        own.box.start[stored] = part->box.start[axis];
        own.box.size.dim[stored] = part->box.size.dim[axis];
        own.step[stored] = part->step[axis];
    }
    return own;
}

/* A member drops each chunk once a slice has taken its share. */
static Source *hold(const JoinedSource *self, int number, Error *error)
{
    if (!self->base.wanted)
        return member_pool_hold(self->pool, number, NULL, error);
    Selection wanted = *self->base.wanted;
    Box *box = &wanted.box;
    int axis = self->axis;
    int64_t before_end =
        divide_up(max64(self->end[number] - box->start[axis], 0), wanted.step[axis]);
    box->size.dim[axis] = min64(box->size.dim[axis], before_end);
    box->start[axis] -= first_row(self, number);
    wanted = in_member(self, number, &wanted);
    return member_pool_hold(self->pool, number, &wanted, error);
}

static int member_with_row(const JoinedSource *self, int64_t row)
{
    int low = 0;
    for (int high = self->paths.count - 1; low < high;) {
        int middle = low + (high - low) / 2;
        if (self->end[middle] > row)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Reads `part` of a member into `whole`, whose first element is to be the part's first. */
static bool read_part(const JoinedSource *self, int number, const Selection *part,
                      const Strided *whole, bool is_one_run, Error *error)
{
    Selection own = in_member(self, number, part);
    int64_t elements = shape_elements(&own.box.size);
    bool is_in_place = is_one_run && !self->is_turned[number];
    char *dense =
        is_in_place ? whole->first : allocate((size_t)(elements * whole->element_size), error);
    Source *source = dense ? hold(self, number, error) : NULL;
    bool read = source && source->ops->read_every(source, &own.box, own.step, dense, error);
    if (read && source->swapped != self->base.swapped)
        swap_bytes(dense, elements, source->dtype);
    if (source)
        member_pool_release(self->pool, number);
    if (is_in_place)
        return read;
    int64_t own_stride[MAX_RANK];
    int64_t stride[MAX_RANK];
    shape_strides(&own.box.size, own_stride);
    for (int axis = 0; axis < whole->shape->rank; axis++) {
        int stored = member_axis(self, number, axis);
        stride[axis] = stored == NO_AXIS ? 0 : own_stride[stored];
    }
    if (read)
        strided_copy(whole, &(Strided){dense, whole->shape, stride, whole->element_size});
    free(dense);
    return read;
}

static bool joined_read_every(Source *source, const Box *box, const int64_t *step, void *data,
                              Error *error)
{
    JoinedSource *self = (JoinedSource *)source;
    int axis = self->axis;
    int size = dtype_size(source->dtype);
    int64_t stride[MAX_RANK];
    shape_strides(&box->size, stride);
    Selection part = selection_of(box, step);
    int64_t *rows = &part.box.size.dim[axis];
    for (int64_t done = 0; done < box->size.dim[axis]; done += *rows) {
        int64_t row = box->start[axis] + done * part.step[axis];
        int number = member_with_row(self, row);
        part.box.start[axis] = row - first_row(self, number);
        *rows =
            min64(divide_up(self->end[number] - row, part.step[axis]), box->size.dim[axis] - done);
        Strided whole = {(char *)data + done * stride[axis] * size, &part.box.size, stride, size};
        bool is_one_run = box_runs(&(Box){.size = part.box.size}, &box->size).count == 1;
        if (!read_part(self, number, &part, &whole, is_one_run, error))
            return false;
    }
    return true;
}

static bool joined_read(Source *source, Box *box, void *data, Error *error)
{
    return joined_read_every(source, box, NULL, data, error);
}

static int64_t joined_seam(const Source *source, int axis, int64_t position, int64_t reach)
{
    const JoinedSource *self = (const JoinedSource *)source;
    if (axis != self->axis)
        return chunk_seam(&source->storage.chunks, axis, position);
    int number = member_with_row(self, position);
    int64_t first = first_row(self, number);
    int64_t end = self->end[number];
    int64_t nearest = position - first < end - position ? first : end;
    if (llabs(nearest - position) <= reach)
        return nearest;
    return min64(first + chunk_seam(&source->storage.chunks, axis, position - first), end);
}

static int64_t joined_packing_end(const Source *source, int64_t row)
{
    const JoinedSource *self = (const JoinedSource *)source;
    bool suits = self->packed_members == self->paths.count && self->axis == 0 && !self->is_stacked;
    return suits ? self->end[member_with_row(self, row)] : 0;
}

static bool joined_read_packed(Source *source, const Box *box, uint16_t *data, PackedShorts *how,
                               Error *error)
{
    const JoinedSource *self = (const JoinedSource *)source;
    int number = member_with_row(self, box->start[0]);
    Source *member = hold(self, number, error);
    if (!member)
        return false;
    Box own = *box;
    own.start[0] -= first_row(self, number);
    bool read = source_packing_end(member, 0) > 0
                    ? member->ops->read_packed(member, &own, data, how, error)
                    : fail(error, ERROR_DATA, "%s: changed while it was read", member->label);
    member_pool_release(self->pool, number);
    return read;
}

static bool joined_finish(Source *source, Error *error)
{
    const JoinedSource *self = (const JoinedSource *)source;
    return files_check_unchanged(&self->paths, self->seen, error) &&
           member_pool_finish(self->pool, error);
}

static void joined_close(Source *source)
{
    JoinedSource *self = (JoinedSource *)source;
    member_pool_close(self->pool);
    string_list_free(&self->paths);
    string_list_free(&self->datasets);
    string_list_free(&self->labels);
    free(self->end);
    free(self->seen);
    free(self->is_turned);
    free(self);
}

/* The only axis in which the shapes differ, or NO_AXIS. */
static int only_difference(const Shape *a, const Shape *b)
{
    int found = NO_AXIS;
    for (int axis = 0; a->rank == b->rank && axis < a->rank; axis++) {
        if (a->dim[axis] != b->dim[axis] && found != NO_AXIS)
            return NO_AXIS;
        found = a->dim[axis] != b->dim[axis] ? axis : found;
    }
    return found;
}

/* While the members are looked at, the source has the shape of the first. */
static bool check_shape(const JoinedSource *self, const Source *source, Error *error)
{
    const Source *joined = &self->base;
    Shape first = source_shape(joined);
    Shape own = source_shape(source);
    Shape alike = first;
    if (!self->is_stacked)
        alike.dim[source_stored_axis(joined, self->axis)] =
            own.dim[source_stored_axis(joined, self->axis)];
    if (source->dtype == joined->dtype && shape_equal(&own, &alike))
        return true;
    char advice[64] = "";
    int axis = only_difference(&own, &first);
    if (source->dtype == joined->dtype && axis != NO_AXIS)
        snprintf(advice, sizeof advice, "; if they lie side by side, give the item join=%d", axis);
    return fail(error, ERROR_DATA,
                "%s: is %s of shape %s, which cannot be joined to the %s of shape %s in %s%s",
                source->label, dtype_name(source->dtype), shape_text(&own).text,
                dtype_name(joined->dtype), shape_text(&first).text, self->labels.items[0], advice);
}

/* Files that are decoded to different types are all decoded to the widest. */
static void widen_to_fit(JoinedSource *self, Source *source)
{
    Source *joined = &self->base;
    DType common = dtype_promote(joined->dtype, source->dtype);
    joined->is_unpacked |= source->is_unpacked;
    if (!joined->is_unpacked || !dtype_is_float(common) ||
        (source->dtype == joined->dtype && source->swapped == joined->swapped))
        return;
    self->widened = joined->dtype = source->dtype = common;
    joined->swapped = source->swapped = false;
}

static bool check_column_order(const JoinedSource *self, const Source *source, Error *error)
{
    ColumnOrder first = self->base.column_order;
    return source->column_order.names != first.names ||
           source->column_order.places == first.places || (self->axis == 1 && !self->is_stacked) ||
           fail(error, ERROR_DATA,
                "%s: has its columns in another order than %s; name one, as in FILE:/NAME",
                source->label, self->labels.items[0]);
}

static Units units_of(const Metadata *metadata)
{
    Units units = {0};
    snprintf(units.name, sizeof units.name, "%s", text_string(&metadata->units));
    return units;
}

#define SET_UNITS "say so with \"ncatted -a units,%s,o,c,'%s' FILE\""

static bool check_units(JoinedSource *self, int number, const Source *source, Error *error)
{
    const Metadata *first = self->base.metadata;
    const Metadata *own = number > 0 ? source->metadata : first;
    if (!first || !own || !own->decoded)
        return true;
    if (!own->units.length && !self->without_units)
        self->without_units = self->labels.items[number];
    Units units[] = {units_of(own), units_of(first)};
    UnitsRelation relation = units_compare(&units[0], &units[1], NULL);
    if (relation == UNITS_SAME)
        return true;
    error_set(error, ERROR_DATA, "%s: has units '%s' where earlier files have '%s'; %s",
              source->label, units[0].name, units[1].name,
              units_are_dates(&units[0]) ? "join a variable that has these times as its coordinates"
                                         : "convert its values first");
    if (relation == UNITS_UNKNOWN && !units_are_dates(&units[0]))
        error_set(error, ERROR_DATA, "%s, or if those mean the same, " SET_UNITS, error->message,
                  basename(own->datasets.items[0]), units[1].name);
    return false;
}

/* A pure number needs none. */
static bool warn_of_missing_units(const JoinedSource *self, Warnings *warnings, Error *error)
{
    const Metadata *all = self->base.metadata;
    return !self->without_units || !all || !all->units.length || all->datasets.count == 0 ||
           strcmp(all->units.data, "1") == 0 ||
           warnings_add(warnings, error,
                        "%s: has no units, where other files of %s have '%s'; if its values are in "
                        "those, " SET_UNITS,
                        self->without_units, self->base.label, all->units.data,
                        basename(all->datasets.items[0]), all->units.data);
}

static bool warn_of_frames(const JoinedSource *self, Warnings *warnings, Error *error)
{
    const Source *joined = &self->base;
    return member_pool_name(self->pool)->join.is_given || self->paths.count == 1 ||
           !joined->metadata || !joined->metadata->is_frame ||
           warnings_add(warnings, error,
                        "%s: joins single images edge to edge, as %s; give the item join=new for a "
                        "stack, or join=0 if that is meant",
                        joined->label, shape_text(&joined->shape).text);
}

static bool check_dimensions(const JoinedSource *self, const Source *source, Error *error)
{
    Axes first;
    Axes own;
    axes_of_source(&first, &self->base);
    axes_of_source(&own, source);
    /* Along the joined axis even single elements are strung together. */
    int joined = source_stored_axis(&self->base, self->axis);
    if (!self->is_stacked && first.rank == own.rank)
        first.axis[joined].extent = own.axis[joined].extent = LENGTH_UNKNOWN;
    return first.rank != own.rank ||
           axes_check_order(&own, source->label, &first, self->labels.items[0], error);
}

static bool find_named_axis(JoinedSource *self, const char *name, Error *error)
{
    Axes axes;
    int axis;
    axes_of_source(&axes, &self->base);
    if (!axes_look_up(&axes, name, (int)strlen(name), &axis, error))
        return fail(error, error->kind, "%s: join=%s: %s, or new", self->labels.items[0], name,
                    error->message);
    self->axis = source_stored_axis(&self->base, axis);
    return true;
}

static bool check_coordinates(const JoinedSource *self, const Metadata *own, const char *label,
                              Error *error)
{
    const char *name = member_pool_name(self->pool)->join.dimension;
    int axis = source_stored_axis(&self->base, self->axis);
    return !*name || (own && own->dimension[axis].has_coordinates) ||
           fail(error, ERROR_DATA,
                "%s: has no coordinates for %s to be ordered by; give join=%d for the order of the "
                "names",
                label, name, axis);
}

static bool adopt_first(JoinedSource *self, Source *first, const Join *join, Error *error)
{
    Source *joined = &self->base;
    int rank = first->shape.rank;
    *joined = (Source){joined->ops,
                       joined->label,
                       first->dtype,
                       first->shape,
                       first->swapped,
                       first->reversed,
                       .metadata = first->metadata,
                       .storage = first->storage,
                       .column_order = first->column_order};
    first->metadata = NULL;
    if (joined->metadata)
        joined->metadata->label = joined->label;
    self->is_stacked = join->is_new;
    if (join->is_new) {
        self->axis = first->reversed ? rank : 0;
        return rank < MAX_RANK ||
               fail(error, ERROR_DATA, "%s: an array has at most %d axes", joined->label, MAX_RANK);
    }
    if (join->dimension[0])
        return find_named_axis(self, join->dimension, error);
    if (rank == 0)
        return fail(error, ERROR_DATA,
                    "%s: is a scalar, so it has no axis to be joined along; give the item join=new",
                    first->label);
    Shape shape = source_shape(first);
    self->axis = source_stored_axis(first, join->axis + (join->axis < 0 ? rank : 0));
    return (self->axis >= 0 && self->axis < rank) ||
           fail(error, ERROR_DATA, "%s: there is no axis %d to join along in shape %s",
                first->label, join->axis, shape_text(&shape).text);
}

static bool add_member(JoinedSource *self, int number, Error *error)
{
    Source *joined = &self->base;
    const char *path = self->paths.items[number];
    if (!file_look_at(path, &self->seen[number], error))
        return false;
    if (!S_ISREG(self->seen[number].st_mode) && !source_is_store(path))
        return fail(error, ERROR_DATA, "%s: matches %s, which is not a regular file", joined->label,
                    path);
    Source *source = member_pool_inspect(self->pool, number, error);
    bool fits =
        source && source_learn_length(source, error) &&
        (number > 0 || adopt_first(self, source, &member_pool_name(self->pool)->join, error));
    self->packed_members += fits && source_packing_end(source, 0) > 0;
    if (fits)
        widen_to_fit(self, source);
    fits = fits && check_dimensions(self, source, error) && check_shape(self, source, error) &&
           check_column_order(self, source, error) && check_units(self, number, source, error) &&
           check_coordinates(self, number > 0 ? source->metadata : joined->metadata, source->label,
                             error);
    if (fits && number > 0 && joined->metadata)
        fits = metadata_join(joined->metadata, source->metadata) || fail_no_memory(error);
    if (fits) {
        self->is_turned[number] = source->reversed != joined->reversed;
        int64_t rows =
            self->is_stacked ? 1 : source->shape.dim[member_axis(self, number, self->axis)];
        /* Far beyond any array, but not yet beyond 64 bits. */
        self->end[number] = min64(first_row(self, number) + rows, INT64_MAX / 2);
        joined->storage.reads_stretches &= source->storage.reads_stretches;
        joined->least_read = max64(joined->least_read, source->least_read);
        joined->decoding_bytes = max64(joined->decoding_bytes, source->decoding_bytes);
        joined->standing_bytes =
            max64(joined->standing_bytes,
                  source->standing_bytes * min64(self->paths.count, USUAL_IDLE_MEMBERS + 1));
    }
    source_close(source);
    return fits;
}

static void insert_axis(Shape *shape, int axis)
{
    memmove(shape->dim + axis + 1, shape->dim + axis,
            (size_t)(shape->rank++ - axis) * sizeof *shape->dim);
    shape->dim[axis] = 1;
}

static bool add_members(JoinedSource *self, Error *error)
{
    Source *joined = &self->base;
    ArrayName *name = member_pool_name(self->pool);
    Warnings *warnings = name->warnings;
    /* The first file that has warnings speaks for the rest. */
    int warned = name->warnings ? name->warnings->lines.count : 0;
    name->is_copied = false;
    for (int i = 0; i < self->paths.count; i++) {
        if (!add_member(self, i, error))
            return false;
        if (name->warnings && name->warnings->lines.count > warned)
            name->warnings = NULL;
    }
    name->warnings = NULL;
    name->widened = self->widened;
    if (self->is_stacked && joined->storage.chunks.rank > 0)
        insert_axis(&joined->storage.chunks, self->axis);
    if (self->is_stacked)
        insert_axis(&joined->shape, self->axis);
    joined->shape.dim[self->axis] = self->end[self->paths.count - 1];
    return shape_check(&joined->shape, joined->label, error) &&
           warn_of_missing_units(self, warnings, error) && warn_of_frames(self, warnings, error) &&
           (!joined->metadata ||
            metadata_finish_join(joined->metadata, source_stored_axis(joined, self->axis),
                                 self->is_stacked, self->end) ||
            fail_no_memory(error));
}

/* `dataset` is one that the name has matched, or NULL. */
static bool list_member(JoinedSource *self, const ArrayName *name, const char *dataset)
{
    Text label = {0};
    text_printf(&label, "%s%s%s", name->path, dataset ? ":" : "", dataset ? dataset : "");
    bool listed = !label.failed && string_list_add(&self->labels, label.data) &&
                  string_list_add(&self->paths, name->path) &&
                  string_list_add(&self->datasets, dataset ? dataset : name->dataset);
    text_free(&label);
    return listed;
}

static bool list_members(JoinedSource *self, const ArrayName *name, const StringList *files,
                         DatasetMatcher *match, Error *error)
{
    ArrayName own = *name;
    bool listed = files->count > 0 ||
                  fail(error, ERROR_NOT_FOUND, "%s: matches only the output", name->label);
    for (int file = 0; listed && file < files->count; file++) {
        StringList datasets = {0};
        own.label = files->items[file];
        snprintf(own.path, sizeof own.path, "%s", own.label);
        listed = match(&own, &datasets, error);
        for (int i = 0; listed && i < max64(datasets.count, 1); i++)
            listed = list_member(self, &own, datasets.count ? datasets.items[i] : NULL) ||
                     fail_no_memory(error);
        string_list_free(&datasets);
    }
    return listed;
}

static bool open_pool(JoinedSource *self, const ArrayName *name, MemberOpener *open_member,
                      Error *error)
{
    size_t count = (size_t)self->paths.count;
    if (!(self->seen = allocate(count * sizeof *self->seen, error)) ||
        !(self->is_turned = allocate(count * sizeof *self->is_turned, error)) ||
        !(self->end = allocate(count * sizeof *self->end, error)))
        return false;
    Members members = {&self->base,     name,          &self->paths,
                       self->seen,      open_member,   USUAL_IDLE_MEMBERS,
                       &self->datasets, &self->labels, .idle_bytes = 0};
    return (self->pool = member_pool_open(&members, error)) != NULL;
}

static JoinedSource *create(const ArrayName *name, Error *error)
{
    static const SourceOps OPS = {joined_read,
                                  joined_read_every,
                                  .finish = joined_finish,
                                  .close = joined_close,
                                  .seam = joined_seam,
                                  .packing_end = joined_packing_end,
                                  .read_packed = joined_read_packed};
    JoinedSource *self = allocate(sizeof *self, error);
    if (self)
        self->base = (Source){.ops = &OPS, .label = name->label};
    return self;
}

/* Opens the members afresh unless they are in the order of their coordinates, since so much is
 * taken from the first. */
static bool put_in_order(JoinedSource **self, const ArrayName *name, MemberOpener *open_member,
                         Error *error)
{
    JoinedSource *old = *self;
    int count = old->paths.count;
    int *order = allocate((size_t)count * sizeof *order, error);
    bool done = order && file_order_find(old->base.metadata, name->memory, order, error);
    bool is_sorted = true;
    for (int i = 0; done && i < count; i++)
        is_sorted &= order[i] == i;
    if (done && !is_sorted) {
        JoinedSource *sorted = *self = create(name, error);
        done = sorted != NULL;
        for (int i = 0; done && i < count; i++)
            done = (string_list_add(&sorted->labels, old->labels.items[order[i]]) &&
                    string_list_add(&sorted->paths, old->paths.items[order[i]]) &&
                    string_list_add(&sorted->datasets, old->datasets.items[order[i]])) ||
                   fail_no_memory(error);
        source_close(&old->base);
        done = done && open_pool(sorted, name, open_member, error);
        if (done)
            member_pool_name(sorted->pool)->warnings = NULL;
        done = done && add_members(sorted, error);
    }
    free(order);
    return done;
}

Source *joined_source_open(const ArrayName *name, StringList *matches, DatasetMatcher *match,
                           MemberOpener *open_member, Error *error)
{
    StringList files = matches ? *matches : (StringList){0};
    if (matches)
        *matches = (StringList){0};
    bool listed = name->is_pattern ? matches || pattern_list(name->path, NULL, &files, error)
                                   : string_list_add(&files, name->path) || fail_no_memory(error);
    JoinedSource *self = listed ? create(name, error) : NULL;
    listed = self && list_members(self, name, &files, match, error);
    string_list_free(&files);
    if (!listed || !open_pool(self, name, open_member, error) || !add_members(self, error) ||
        (name->join.dimension[0] && !put_in_order(&self, name, open_member, error))) {
        source_close(self ? &self->base : NULL);
        return NULL;
    }
    int count = self->paths.count;
    int64_t each = shape_elements(&self->base.shape) * dtype_size(self->base.dtype) / count;
    if (count > USUAL_IDLE_MEMBERS)
        self->base.least_read = max64(self->base.least_read, min64(each, OPENING_BYTES));
    return &self->base;
}
