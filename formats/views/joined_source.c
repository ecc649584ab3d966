#include "core/sizes.h"
#include "formats/cf/stacked_scalars.h"
#include "formats/files/file_stamps.h"
#include "formats/files/pattern.h"
#include "formats/metadata/axes.h"
#include "formats/metadata/file_order.h"
#include "formats/views/joined.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Opening a member costs as much as reading so many bytes. */
#define OPENING_BYTES (128 * KIB)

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

static bool begin_stack(JoinedSource *self, Error *error)
{
    const Source *first = &self->base;
    self->is_stacked = true;
    self->axis = first->reversed ? first->shape.rank : 0;
    return first->shape.rank < MAX_RANK ||
           fail(error, ERROR_DATA, "%s: an array has at most %d axes", first->label, MAX_RANK);
}

/* For a name that is of no dimension, as `error` says. */
static bool stack_along_scalar(JoinedSource *self, const char *name, Error *error)
{
    const Metadata *first = self->base.metadata;
    Error absence = *error;
    bool has = false;
    *error = (Error){0};
    if (first && first->files.count > 0 && !cf_has_scalar(first, name, &has, error))
        return false;
    return has ? begin_stack(self, error)
               : fail(error, ERROR_DATA, "%s: join=%s: %s, or new", self->labels.items[0], name,
                      absence.message);
}

static bool find_named_axis(JoinedSource *self, const char *name, Error *error)
{
    Axes axes;
    int axis;
    axes_of_source(&axes, &self->base);
    AuxiliaryDates *dates = &self->dates;
    if (!axes_look_up_dates(&axes, name, (int)strlen(name), &axis, dates, error))
        return error->kind == ERROR_DATA && stack_along_scalar(self, name, error);
    if (!dates->dimension.has_coordinates) {
        if (!axis_find_dates(&axes.axis[axis], DATES_ANYWHERE, dates, error))
            return false;
        dates->dimension.has_coordinates = dates->are_the_time;
    }
    self->axis = source_stored_axis(&self->base, axis);
    return true;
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
                       .is_coded = source_is_coded(first),
                       .is_widened = first->is_widened,
                       .column_order = first->column_order};
    first->metadata = NULL;
    if (joined->metadata)
        joined->metadata->label = joined->label;
    if (join->is_new)
        return begin_stack(self, error);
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

/* Once the member's rows have their place. */
static bool add_shortfalls(JoinedSource *self, int number, const Source *member, Error *error)
{
    int rank = member->shape.rank + self->is_stacked;
    for (int i = 0; i < member->shortfalls.count; i++) {
        const Shortfall *own = &member->shortfalls.item[i];
        Shortfall placed = *own;
        for (int axis = 0; axis < member->shape.rank; axis++) {
            int stored = self->is_turned[number] ? member->shape.rank - 1 - axis : axis;
            placed.place[axis + (self->is_stacked && axis >= self->axis)] = own->place[stored];
        }
        if (self->is_stacked)
            placed.place[self->axis] = (Stretch){0, 1, 1};
        placed.place[self->axis].first += joined_first_row(self, number);
        if (!shortfalls_add(&self->base.shortfalls, &placed, rank))
            return fail_no_memory(error);
    }
    return true;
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
    fits = fits && joined_check_member(self, number, source, error);
    if (fits && number > 0 && joined->metadata)
        fits = metadata_join(joined->metadata, source->metadata) || fail_no_memory(error);
    if (fits) {
        self->is_turned[number] = source->reversed != joined->reversed;
        int64_t rows =
            self->is_stacked ? 1 : source->shape.dim[joined_member_axis(self, number, self->axis)];
        /* Far beyond any array, but not yet beyond 64 bits. */
        self->end[number] = min64(joined_first_row(self, number) + rows, INT64_MAX / 2);
        joined->storage.reads_stretches &= source->storage.reads_stretches;
        joined->least_read = max64(joined->least_read, source->least_read);
        joined->decoding_bytes = max64(joined->decoding_bytes, source->decoding_bytes);
        joined->standing_bytes =
            max64(joined->standing_bytes,
                  source->standing_bytes * min64(self->paths.count, USUAL_IDLE_MEMBERS + 1));
    }
    fits = fits && add_shortfalls(self, number, source_decoder(source), error);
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
    name->is_reopened = true;
    name->widened = self->widened;
    if (self->is_stacked && joined->storage.chunks.rank > 0)
        insert_axis(&joined->storage.chunks, self->axis);
    if (self->is_stacked)
        insert_axis(&joined->shape, self->axis);
    joined->shape.dim[self->axis] = self->end[self->paths.count - 1];
    return shape_check(&joined->shape, joined->label, error) &&
           joined_warn(self, warnings, error) &&
           (!joined->metadata ||
            metadata_finish_join(joined->metadata, source_stored_axis(joined, self->axis),
                                 self->is_stacked, self->end) ||
            fail_no_memory(error)) &&
           (!joined->metadata || !self->is_stacked ||
            cf_stack_scalars(joined->metadata, name->join.dimension, error));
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
    JoinedSource *self = allocate(sizeof *self, error);
    if (self)
        self->base = (Source){.ops = &JOINED_OPS, .label = name->label};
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
    Dimension joined = *metadata_joined_dimension(old->base.metadata);
    joined.is_auxiliary = old->dates.dimension.has_coordinates;
    joined.name = joined.is_auxiliary ? old->dates.name : joined.name;
    bool done = order && file_order_find(&joined, name->memory, order, error);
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
