#include "formats/cf/units.h"
#include "formats/metadata/axes.h"
#include "formats/views/joined.h"

#include <stdio.h>
#include <string.h>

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

static bool check_column_order(const JoinedSource *self, const Source *source, Error *error)
{
    ColumnOrder first = self->base.column_order;
    return source->column_order.names != first.names ||
           source->column_order.places == first.places || (self->axis == 1 && !self->is_stacked) ||
           fail(error, ERROR_DATA,
                "%s: has its columns in another order than %s; name one, as in FILE:/NAME",
                source->label, self->labels.items[0]);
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
    Units units[] = {metadata_units(own), metadata_units(first)};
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
    if (member_pool_name(self->pool)->join.is_given || self->paths.count == 1 ||
        !joined->metadata || !joined->metadata->is_frame)
        return true;
    const char *axis = joined->metadata->dimension[0].name;
    return warnings_add(
        warnings, error,
        "%s: joins single images along their %s, as %s; give the item join=new for a "
        "stack, or join=0 if that is meant",
        joined->label, axis ? axis : "first axis", shape_text(&joined->shape).text);
}

static bool note_array(JoinedSource *self, int number, const Metadata *own, Error *error)
{
    return member_pool_name(self->pool)->join.is_given ||
           repeats_add(&self->repeats, number, &self->seen[number], self->datasets.items[number],
                       own) ||
           fail_no_memory(error);
}

static bool warn_of_repeats(JoinedSource *self, Warnings *warnings, Error *error)
{
    int pair[2];
    bool found = repeats_find(&self->repeats, pair);
    repeats_free(&self->repeats);
    return !found ||
           warnings_add(warnings, error,
                        "%s: reads the same data twice, as %s and as %s; narrow the pattern, or "
                        "give the item join=0 if that is meant",
                        self->base.label, self->labels.items[pair[0]], self->labels.items[pair[1]]);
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

static bool check_coordinates(const JoinedSource *self, const Metadata *own, const char *label,
                              Error *error)
{
    const char *name = member_pool_name(self->pool)->join.dimension;
    int axis = source_stored_axis(&self->base, self->axis);
    char number[16];
    snprintf(number, sizeof number, "%d", axis);
    return !*name || self->dates.dimension.has_coordinates ||
           (own && (self->is_stacked || own->dimension[axis].has_coordinates)) ||
           fail(error, ERROR_DATA,
                "%s: has no coordinates for %s to be ordered by; give join=%s for the order of the "
                "names",
                label, name, self->is_stacked ? "new" : number);
}

bool joined_check_member(JoinedSource *self, int number, const Source *source, Error *error)
{
    const Metadata *own = number > 0 ? source->metadata : self->base.metadata;
    return check_dimensions(self, source, error) && check_shape(self, source, error) &&
           check_column_order(self, source, error) && check_units(self, number, source, error) &&
           check_coordinates(self, own, source->label, error) &&
           note_array(self, number, own, error);
}

bool joined_warn(JoinedSource *self, Warnings *warnings, Error *error)
{
    return warn_of_missing_units(self, warnings, error) && warn_of_frames(self, warnings, error) &&
           warn_of_repeats(self, warnings, error);
}
