#include "formats/metadata/auxiliaries.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Beyond this a value is a fill value, as on land in an ocean model's grid. */
static const double LARGEST_PLACE = 1e19;

/* One file's auxiliaries. */
typedef struct {
    const Metadata *owner;
    const Axes *axes; /* NULL between the files of a pattern */
    const char *label;
    AuxiliaryFile *file;
    Auxiliaries list;
    Sample sliced[MOST_AUXILIARIES]; /* empty until read, so that a pattern's first is read once */
} Side;

/* An auxiliary, and what the job takes of it. */
typedef struct {
    Side *side;
    int number;
    const Auxiliary *auxiliary;
    const Dimension *dimension[MOST_AUXILIARY_AXES];
    int place[MOST_AUXILIARY_AXES]; /* among the side's axes, from 1 at the end; 0 if it is gone */
    Stretch taken[MOST_AUXILIARY_AXES], whole[MOST_AUXILIARY_AXES];
} View;

/* Dimension number `i` of an axis that keeps its coordinates, the unnamed one last; or NULL. */
static const Dimension *dimension_along(const Axis *axis, int i)
{
    if (axis->lost_coordinates || i > axis->dimensions)
        return NULL;
    const Dimension *own = i < axis->dimensions ? axis->dimension[i] : axis->unnamed;
    return own && own->taken.count == axis->extent ? own : NULL;
}

static const Metadata *first_with_auxiliaries(const Axes *axes)
{
    const Dimension *own;
    for (int axis = axes->rank - 1; axis >= 0; axis--)
        for (int i = 0; (own = dimension_along(&axes->axis[axis], i)); i++)
            if (own->owner->has_auxiliaries && own->owner->files.count > 0)
                return own->owner;
    return NULL;
}

static const Dimension *find_dimension(const Side *side, int stored_axis, int *place)
{
    const Axes *axes = side->axes;
    const Dimension *own;
    for (*place = 1; axes && *place <= axes->rank; ++*place)
        for (int i = 0; (own = dimension_along(&axes->axis[axes->rank - *place], i)); i++)
            if (own->owner == side->owner && own->stored_axis == stored_axis)
                return own;
    *place = 0;
    return metadata_stored_dimension(side->owner, stored_axis);
}

/* False if no one file has all of it. */
static bool view_of(Side *side, int number, View *view)
{
    const Auxiliary *auxiliary = &side->list.item[number];
    *view = (View){side, number, auxiliary, .place = {0}};
    for (int i = 0; i < auxiliary->rank; i++) {
        const Dimension *own = find_dimension(side, auxiliary->axis[i], &view->place[i]);
        if (!own || own->extent != auxiliary->extent[i] || own->wrap.period > 0 ||
            (own->joined && side->owner->files.count > 1))
            return false;
        view->dimension[i] = own;
        view->taken[i] = own->taken;
        view->whole[i] = (Stretch){0, 1, own->extent};
    }
    return true;
}

/* Operands' are if they are walked together, or if each has one element left. */
static bool are_paired(const View *a, const View *b)
{
    bool is_walked = !a->side->axes;
    bool is_single = true;
    if (a->auxiliary->rank != b->auxiliary->rank)
        return false;
    for (int i = 0; i < a->auxiliary->rank; i++) {
        int64_t count = a->taken[i].count;
        if (count != b->taken[i].count || (count != 1 && a->place[i] != b->place[i]))
            return false;
        is_walked |= count != 1 && a->place[i] > 0;
        is_single &= count == 1;
    }
    return is_walked || is_single;
}

/* The number of the one in `list` that stands for the same, or -1. */
static int find_match(const Auxiliary *wanted, const Auxiliaries *list)
{
    const Units *units = &wanted->traits.units;
    int found = -1;
    for (int i = list->count - 1; i >= 0; i--) {
        const Units *own = &list->item[i].traits.units;
        if (strcmp(list->item[i].name, wanted->name) == 0)
            return i;
        if ((units_are_latitudes(units) && units_are_latitudes(own)) ||
            (units_are_longitudes(units) && units_are_longitudes(own)))
            found = i;
    }
    return found;
}

/* But for float32's rounding, and whole turns of longitude. */
static bool samples_agree(const View *a, const Sample *first, const View *b, const Sample *second)
{
    const CoordinateTraits *traits = &a->auxiliary->traits;
    Conversion conversion;
    if (units_compare(&b->auxiliary->traits.units, &traits->units, &conversion) == UNITS_UNLIKE)
        return false;
    bool wraps = coordinates_are_longitudes(traits, a->auxiliary->name);
    double largest = units_are_degrees(&traits->units) ? 360 : 0;
    for (int64_t i = 0; i < first->count; i++)
        if (fabs(first->value[i]) < LARGEST_PLACE)
            largest = fmax(largest, fabs(first->value[i]));
    for (int64_t i = 0; i < first->count; i++) {
        double gap = first->value[i] - (double)units_convert(&conversion, second->value[i]);
        if (fabs(first->value[i]) < LARGEST_PLACE && fabs(second->value[i]) < LARGEST_PLACE &&
            fabs(wraps ? remainder(gap, 360) : gap) > largest * (double)FLT_EPSILON)
            return false;
    }
    return true;
}

static bool take_sample(const View *view, const Stretch *along, int64_t memory, Sample *sample,
                        Error *error)
{
    return auxiliary_file_sample(view->side->file, view->number, along, memory, sample, error);
}

static bool agree_as_stored(const View *a, const View *b, int64_t memory, bool *agree, Error *error)
{
    Sample sample[2];
    *agree = memcmp(a->whole, b->whole, sizeof a->whole) == 0;
    if (*agree && (!take_sample(a, a->whole, memory, &sample[0], error) ||
                   !take_sample(b, b->whole, memory, &sample[1], error)))
        return false;
    *agree = *agree && samples_agree(a, &sample[0], b, &sample[1]);
    return true;
}

static bool compare_views(const View *a, const View *b, int64_t memory, Mismatch *mismatch,
                          Error *error)
{
    Sample *first = &a->side->sliced[a->number];
    Sample second;
    if ((first->count == 0 && !take_sample(a, a->taken, memory, first, error)) ||
        !take_sample(b, b->taken, memory, &second, error))
        return false;
    bool agree = samples_agree(a, first, b, &second);
    if (!agree && !agree_as_stored(a, b, memory, &agree, error))
        return false;
    if (agree)
        return true;
    *mismatch =
        (Mismatch){COORDINATES_DIFFERENT, {a->side->label, b->side->label}, .mirrored = NULL};
    memcpy(mismatch->name[0], a->auxiliary->name, sizeof mismatch->name[0]);
    memcpy(mismatch->name[1], b->auxiliary->name, sizeof mismatch->name[1]);
    for (int i = 0; i < b->auxiliary->rank && !mismatch->mirrored; i++) {
        View flipped = *b;
        flipped.taken[i] = stretch_reversed(b->taken[i]);
        if (!take_sample(b, flipped.taken, memory, &second, error))
            return false;
        if (samples_agree(a, first, b, &second)) {
            mismatch->relation = COORDINATES_MIRRORED;
            mismatch->mirrored = b->dimension[i];
        }
    }
    return true;
}

/* Opens a file for the second side, and closes it again. */
static bool compare_sides(Side side[2], int file, int64_t memory, Mismatch *mismatch, Error *error)
{
    side[1].file = auxiliary_file_open(side[1].owner, file, &side[1].list, error);
    bool read = side[1].file != NULL;
    for (int i = 0; read && mismatch->relation == COORDINATES_SAME && i < side[0].list.count; i++) {
        int match = find_match(&side[0].list.item[i], &side[1].list);
        View view[2];
        if (match >= 0 && view_of(&side[0], i, &view[0]) && view_of(&side[1], match, &view[1]) &&
            are_paired(&view[0], &view[1]))
            read = compare_views(&view[0], &view[1], memory, mismatch, error);
    }
    auxiliary_file_close(side[1].file);
    return read;
}

/* Two sides, of which the first is open. */
static Side *open_sides(const Metadata *a, const Metadata *b, Error *error)
{
    Side *side = allocate(2 * sizeof *side, error);
    if (!side)
        return NULL;
    side[0].owner = a;
    side[1].owner = b;
    side[0].file = auxiliary_file_open(a, metadata_first_file(a), &side[0].list, error);
    if (side[0].file)
        return side;
    free(side);
    return NULL;
}

static void close_sides(Side *side)
{
    auxiliary_file_close(side[0].file);
    free(side);
}

bool auxiliaries_compare(const Axes *a, const Axes *b, int64_t memory, Mismatch *mismatch,
                         Error *error)
{
    const Metadata *owner[] = {first_with_auxiliaries(a), first_with_auxiliaries(b)};
    mismatch->relation = COORDINATES_SAME;
    if (!owner[0] || !owner[1] || owner[0] == owner[1])
        return true;
    Side *side = open_sides(owner[0], owner[1], error);
    if (!side)
        return false;
    for (int i = 0; i < 2; i++) {
        side[i].axes = i == 0 ? a : b;
        side[i].label = owner[i]->label;
    }
    bool read = compare_sides(side, metadata_first_file(owner[1]), memory, mismatch, error);
    close_sides(side);
    return read;
}

bool auxiliaries_compare_files(const Metadata *pattern, int64_t memory, Mismatch *mismatch,
                               Error *error)
{
    mismatch->relation = COORDINATES_SAME;
    if (!pattern->has_auxiliaries)
        return true;
    Side *side = open_sides(pattern, pattern, error);
    if (!side)
        return false;
    int file = metadata_first_file(pattern);
    side[0].label = pattern->files.items[file];
    bool read = true;
    while (read && side[0].list.count > 0 && mismatch->relation == COORDINATES_SAME &&
           (file = metadata_next_file(pattern, file + 1)) < pattern->files.count) {
        side[1].label = pattern->files.items[file];
        read = compare_sides(side, file, memory, mismatch, error);
    }
    close_sides(side);
    return read;
}
