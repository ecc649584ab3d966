/* The items of a slice that name their dimension. */
#include "core/number.h"
#include "formats/cf/auxiliary_dates.h"
#include "formats/metadata/axes.h"
#include "formats/views/slice.h"

#include <stdio.h>
#include <string.h>

static const SliceItem ALL = {SLICE_RANGE, .step = 1};

/* Gives each axis an item of its own, which `own` points to. The slice must suit the rank. */
static void spell_out(const Slice *slice, int rank, Slice *plain, SliceItem **own)
{
    int unnamed = rank;
    for (int i = 0; i < slice->items; i++)
        unnamed -= slice->item[i].kind <= SLICE_INDEX;
    plain->items = plain->named_items = 0;
    for (int i = 0, axis = 0; i < slice->items || axis < rank;) {
        const SliceItem *item = i < slice->items ? &slice->item[i] : &ALL;
        bool is_ellipsis = item->kind == SLICE_ELLIPSIS;
        i += !is_ellipsis || unnamed == 0;
        if (is_ellipsis && unnamed-- == 0)
            continue;
        if (item->kind != SLICE_NEW_AXIS)
            own[axis++] = &plain->item[plain->items];
        plain->item[plain->items++] = is_ellipsis ? ALL : *item;
    }
}

static bool is_all(const SliceItem *item)
{
    return item->kind == SLICE_RANGE && !item->has_start && !item->has_stop && item->step == 1;
}

static bool check_indices(const NamedItem *named, int64_t extent, Error *error)
{
    const char *name = named->selector.name;
    IndexMap map;
    Shape shape;
    return slice_resolve(&(Slice){1, .item = {named->indices}}, &(Shape){1, {extent}}, &map, &shape,
                         error) &&
           (shape.dim[0] > 0 ||
            fail(error, ERROR_DATA,
                 "%s=%s selects none of the %lld indices; a range of coordinates is written "
                 "%s=LOW..HIGH",
                 name, named->selector.end[0], (long long)extent, name));
}

static SliceItem item_of(const Located *located)
{
    Stretch taken = located->taken;
    int64_t stop = taken.first + taken.count * taken.step;
    return (SliceItem){located->drops_axis ? SLICE_INDEX : SLICE_RANGE,
                       true,
                       stop >= 0,
                       taken.first,
                       stop,
                       taken.step};
}

static bool is_number_or_open(const char *end)
{
    return !*end || number_parse(end, &(Number){0});
}

/* Auxiliary dates answer what the axis's own coordinates cannot. */
static bool locate(const Selector *selector, const Axis *axis, AuxiliaryDates *dates,
                   int64_t memory, Located *located, Error *error)
{
    const Dimension *own = axis->dimension[0];
    bool is_settled = dates->dimension.has_coordinates ||
                      (own->has_coordinates && is_number_or_open(selector->end[0]) &&
                       is_number_or_open(selector->end[1]));
    bool is_date = date_parse(selector->end[!selector->end[0][0]], &(WrittenDate){0});
    return (is_settled || !is_date || axis_find_dates(axis, DATES_ANYWHERE, dates, error)) &&
           selector_locate(selector, dates->dimension.has_coordinates ? &dates->dimension : own,
                           memory, located, error);
}

bool slice_locate(const Slice *slice, const Source *whole, int64_t memory, Slice *plain,
                  Wrap wrap[MAX_RANK], Error *error)
{
    Shape shape = source_shape(whole);
    if (!slice_resolve(slice, &shape, &(IndexMap){0}, &(Shape){0}, error))
        return false;
    SliceItem *own[MAX_RANK];
    spell_out(slice, shape.rank, plain, own);
    Axes axes;
    axes_of_source(&axes, whole);
    uint32_t seen = 0;
    for (const NamedItem *named = slice->named; named < slice->named + slice->named_items;
         named++) {
        const char *name = named->selector.name;
        int axis;
        AuxiliaryDates dates;
        if (!axes_look_up_dates(&axes, name, (int)strlen(name), &axis, &dates, error))
            return false;
        if (seen >> axis & 1 || !is_all(own[axis]))
            return fail(error, ERROR_DATA, "the slice selects along %s twice", name);
        seen |= 1U << axis;
        Located located = {0};
        if (named->has_indices
                ? !check_indices(named, shape.dim[axis], error)
                : !locate(&named->selector, &axes.axis[axis], &dates, memory, &located, error))
            return false;
        *own[axis] = named->has_indices ? named->indices : item_of(&located);
        wrap[axis] = located.wrap;
    }
    return true;
}

/* Whether the ends of a range would select other elements if they were coordinates. */
static bool reads_otherwise(const NamedItem *named, const Dimension *dimension, int64_t memory,
                            bool *differs, Error *error)
{
    const SliceItem *item = &named->indices;
    Selector range = named->selector;
    range.is_range = true;
    snprintf(range.end[0], sizeof range.end[0], "%lld", (long long)item->start);
    snprintf(range.end[1], sizeof range.end[1], "%lld", (long long)item->stop);
    Located located = {0};
    bool selects = selector_locate(&range, dimension, memory, &located, error);
    *differs = selects && (located.taken.first != item->start ||
                           located.taken.count != dimension->extent - item->start);
    return selects || error->kind == ERROR_DATA;
}

bool slice_warn_of_indices(const Slice *slice, const Source *whole, int64_t memory,
                           Warnings *warnings, Error *error)
{
    Axes axes;
    axes_of_source(&axes, whole);
    for (const NamedItem *named = slice->named; named < slice->named + slice->named_items;
         named++) {
        const char *name = named->selector.name;
        const SliceItem *item = &named->indices;
        int axis;
        if (!named->has_indices || item->kind != SLICE_RANGE || !item->has_start ||
            !item->has_stop || item->step < 0 ||
            !axes_look_up(&axes, name, (int)strlen(name), &axis, &(Error){0}))
            continue;
        const Dimension *own = axes.axis[axis].dimension[0];
        int64_t extent = axes.axis[axis].extent;
        /* A loop over blocks overshoots in the last one. */
        bool are_steps = own->unlimited || own->joined || strcasestr(name, "time");
        bool is_odd = item->start < 0 && (item->stop > 0 || (!are_steps && item->start < -extent));
        if (!is_odd && !are_steps && item->stop > extent &&
            !reads_otherwise(named, own, memory, &is_odd, error))
            return false;
        if (own->has_coordinates && is_odd &&
            !warnings_add(warnings, error,
                          "%s: %s=%s counts indices, of which there are %lld; write %s=%lld..%lld "
                          "for coordinates, or else indices from 0 to %lld",
                          whole->label, name, named->selector.end[0], (long long)extent, name,
                          (long long)item->start, (long long)item->stop, (long long)extent))
            return false;
    }
    return true;
}
