#include "formats/metadata/metadata.h"

#include "core/sizes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Stretch stretch_within(Stretch stretch, int64_t start, int64_t length, int64_t *skipped)
{
    int64_t stride = llabs(stretch.step);
    int64_t before =
        stretch.step > 0 ? start - stretch.first : stretch.first - (start + length - 1);
    int64_t end = min64(divide_up(max64(before + length, 0), stride), stretch.count);
    *skipped = min64(divide_up(max64(before, 0), stride), end);
    return (Stretch){stretch.first + *skipped * stretch.step - start, stretch.step, end - *skipped};
}

Stretch stretch_reversed(Stretch stretch)
{
    return (Stretch){stretch.first + (stretch.count - 1) * stretch.step, -stretch.step,
                     stretch.count};
}

long double wrap_shift(const Wrap *wrap, long double longitude)
{
    return wrap->is_turned && isfinite(longitude)
               ? -FULL_TURN * floorl((longitude - wrap->west) / FULL_TURN)
               : 0;
}

Stretch wrap_first_run(const Wrap *wrap, Stretch stretch)
{
    int64_t period = wrap->period;
    return period == 0
               ? stretch
               : stretch_within(stretch, stretch.first / period * period, period, &(int64_t){0});
}

static bool join_dimension(Metadata *joined, Dimension *own, const Dimension *other)
{
    own->has_odd_coordinates |=
        other->has_odd_coordinates || own->has_coordinates != other->has_coordinates;
    own->has_unread_labels |= other->has_unread_labels;
    own->has_coordinates &= other->has_coordinates;
    if (own->name || !other->name)
        return true;
    if (!string_list_add(&joined->names, other->name))
        return false;
    own->name = joined->names.items[joined->names.count - 1];
    return true;
}

static bool have_same_marks(const Packing *a, const Packing *b)
{
    bool same = a->marks.count == b->marks.count && a->fill_values == b->fill_values &&
                a->missing_values == b->missing_values;
    for (int i = 0; same && i < a->marks.count; i++) {
        const Number *mark[] = {&a->marks.value[i], &b->marks.value[i]};
        same = mark[0]->magnitude == mark[1]->magnitude &&
               (mark[0]->real == mark[1]->real || (isnan(mark[0]->real) && isnan(mark[1]->real)));
    }
    return same;
}

bool metadata_add_file(Metadata *metadata, const DatasetFormat *format, const char *path,
                       const char *dataset)
{
    size_t count = (size_t)metadata->files.count;
    const DatasetFormat **formats = realloc(metadata->formats, (count + 1) * sizeof(void *));
    if (!formats)
        return false;
    formats[count] = format;
    metadata->formats = formats;
    return string_list_add(&metadata->files, path) && string_list_add(&metadata->datasets, dataset);
}

bool metadata_join(Metadata *joined, const Metadata *next)
{
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (!join_dimension(joined, &joined->dimension[axis],
                            next ? &next->dimension[axis] : &(Dimension){0}))
            return false;
    if (!next || !have_same_marks(&joined->packing, &next->packing))
        joined->packing = (Packing){0};
    joined->coordinate_names_vary |= next && strcmp(text_string(&next->coordinate_names),
                                                    text_string(&joined->coordinate_names)) != 0;
    joined->is_logical &= next && next->is_logical;
    if (next && joined->units.length == 0)
        text_add(&joined->units, text_string(&next->units));
    joined->may_hold_nat |= next && next->may_hold_nat;
    if (joined->units.failed)
        return false;
    for (int i = 0; next && i < next->holders.count; i++)
        if (!string_list_add(&joined->holders, next->holders.items[i]))
            return false;
    if (next)
        stamps_add_seen(&joined->stamps, &next->holders, &next->stamps, NULL);
    if (!next || joined->files.count == 0) {
        /* No attribute is true of a file that has none. */
        string_list_free(&joined->files);
        string_list_free(&joined->datasets);
        return true;
    }
    return metadata_add_file(joined, next->formats[0], next->files.items[0],
                             next->datasets.items[0]);
}

bool metadata_finish_join(Metadata *joined, int axis, bool is_new, const int64_t *file_end)
{
    Dimension *dimension = joined->dimension;
    joined->is_stacked = is_new;
    if (is_new) {
        memmove(dimension + 1, dimension, (MAX_RANK - 1) * sizeof *dimension);
        dimension[0] = (Dimension){.owner = joined, .stored_axis = -1};
    }
    int files = joined->files.count;
    if (files == 0)
        return true;
    dimension[axis].joined = true;
    dimension[axis].extent = file_end[files - 1];
    dimension[axis].taken = (Stretch){0, 1, file_end[files - 1]};
    joined->file_end = malloc((size_t)files * sizeof *file_end);
    if (joined->file_end)
        memcpy(joined->file_end, file_end, (size_t)files * sizeof *file_end);
    return joined->file_end != NULL;
}

Units metadata_units(const Metadata *metadata)
{
    Units units = {0};
    if (metadata->decoded || !metadata->packing.scales)
        snprintf(units.name, sizeof units.name, "%s", text_string(&metadata->units));
    return units;
}

const Dimension *metadata_all_dimensions(const Metadata *metadata)
{
    return metadata->sliced ? metadata->unsliced : metadata->dimension;
}

const Dimension *metadata_joined_dimension(const Metadata *metadata)
{
    const Dimension *all = metadata_all_dimensions(metadata);
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (all[axis].joined)
            return &all[axis];
    return NULL;
}

const Dimension *metadata_stored_dimension(const Metadata *metadata, int stored_axis)
{
    const Dimension *all = metadata_all_dimensions(metadata);
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (all[axis].owner && all[axis].stored_axis == stored_axis)
            return &all[axis];
    return NULL;
}

bool dimension_is_dropped(const Dimension *dimension)
{
    const Dimension *seen = dimension->owner->dimension;
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (seen[axis].owner && seen[axis].stored_axis == dimension->stored_axis)
            return false;
    return true;
}

int metadata_locate(const Metadata *metadata, Stretch *stretch)
{
    const int64_t *end = metadata->file_end;
    int file = 0;
    for (int high = metadata->files.count - 1; file < high;) {
        int middle = (file + high) / 2;
        if (stretch->first < end[middle])
            high = middle;
        else
            file = middle + 1;
    }
    int64_t start = file > 0 ? end[file - 1] : 0;
    *stretch = stretch_within(*stretch, start, end[file] - start, &(int64_t){0});
    return file;
}

int metadata_next_file(const Metadata *metadata, int file)
{
    const int64_t *end = metadata->file_end;
    const Dimension *joined = metadata_joined_dimension(metadata);
    for (; end && joined && file < metadata->files.count; file++) {
        int64_t start = file > 0 ? end[file - 1] : 0;
        int64_t again = start + joined->wrap.period;
        if (stretch_within(joined->taken, start, end[file] - start, &(int64_t){0}).count > 0 ||
            stretch_within(joined->taken, again, end[file] - start, &(int64_t){0}).count > 0)
            break;
    }
    return file;
}

int metadata_first_file(const Metadata *metadata)
{
    int file = metadata_next_file(metadata, 0);
    return file < metadata->files.count ? file : 0;
}

bool metadata_check_unchanged(const Metadata *metadata, const char *label, Error *error)
{
    /* A lone file is watched through its descriptor, so a new one may take its name meanwhile. */
    if (!metadata || (metadata->holders.count == 1 && metadata->files.count == 1 &&
                      (strcmp(metadata->holders.items[0], metadata->files.items[0]) == 0 ||
                       strcmp(metadata->files.items[0], "-") == 0)))
        return true;
    FileStamps now = {0};
    stamps_add_holders(&now, &metadata->holders);
    int failure = now.failure ? now.failure : metadata->stamps.failure;
    if (failure)
        return fail(error, ERROR_IO, "%s: cannot look at a file that holds its data: %s", label,
                    strerror(failure));
    return stamps_agree(&now, &metadata->stamps) ||
           fail(error, ERROR_DATA,
                "%s: a file that holds its data changed while it was read; run again when it is "
                "complete",
                label);
}

void metadata_free(Metadata *metadata)
{
    if (!metadata)
        return;
    string_list_free(&metadata->files);
    string_list_free(&metadata->datasets);
    string_list_free(&metadata->holders);
    string_list_free(&metadata->names);
    string_list_free(&metadata->lifted);
    text_free(&metadata->units);
    text_free(&metadata->coordinate_names);
    text_free(&metadata->identities);
    free(metadata->formats);
    free(metadata->file_end);
    free(metadata);
}
