/* Finds a companion in its files, and works out whether and how it lies along a result. */
#include "formats/cf/companion.h"

#include "core/sizes.h"
#include "formats/cf/characters.h"
#include "formats/cf/companion_files.h"
#include "formats/cf/coordinate_packing.h"
#include "formats/cf/coordinate_traits.h"
#include "formats/cf/references.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"

#include <string.h>

enum { BLOCK_BYTES = 1 << 20, BLOCK_STRINGS = 1 << 12 };
/* A chunk on its way through the filters, and a block as read, converted, arranged and compared. */
enum { CHUNK_COPIES = 5, BLOCK_COPIES = 4 };

Variable *route_follow(const Route *route, Variable *data)
{
    if (route->name)
        return variable_open_beside(data, route->name);
    if (!route->parent) {
        VariableAxis axis;
        variable_axis(data, route->axis, NULL, &axis);
        return axis.coordinates;
    }
    Variable *parent = route_follow(route->parent, data);
    Text name = {0};
    if (parent)
        cf_add_bounds_name(parent, &name);
    Variable *bounds = name.length > 0 ? variable_open_beside(data, name.data) : NULL;
    text_free(&name);
    variable_close(parent);
    return bounds;
}

Units route_units(const Route *route, Variable *data)
{
    CoordinateTraits traits = {0};
    Variable *variable = route_follow(route->parent ? route->parent : route, data);
    if (variable)
        cf_read_meaning(variable, &traits);
    variable_close(variable);
    CoordinateTraits own = {0};
    Variable *bounds =
        route->parent && units_are_dates(&traits.units) ? route_follow(route, data) : NULL;
    if (bounds)
        cf_read_meaning(bounds, &own);
    variable_close(bounds);
    memcpy(own.units.calendar, traits.units.calendar, sizeof own.units.calendar);
    return units_compare(&own.units, &traits.units, NULL) == UNITS_CONVERTIBLE ? own.units
                                                                               : traits.units;
}

/* Axes without coordinates or a scale have only their names to go by. */
static bool is_same_dimension(Variable *a, int a_axis, Variable *b, int b_axis)
{
    VariableAxis found[2];
    variable_axis(a, a_axis, NULL, &found[0]);
    variable_axis(b, b_axis, NULL, &found[1]);
    variable_close(found[0].coordinates);
    variable_close(found[1].coordinates);
    if (found[0].key || found[1].key)
        return found[0].key == found[1].key;
    Text name[2] = {0};
    variable_axis(a, a_axis, &name[0], NULL);
    variable_axis(b, b_axis, &name[1], NULL);
    bool same = strcmp(text_string(&name[0]), text_string(&name[1])) == 0 &&
                (name[0].length > 0 || (a_axis == b_axis && shape_equal(&a->shape, &b->shape)));
    text_free(&name[0]);
    text_free(&name[1]);
    return same;
}

int cf_find_axis(Variable *data, Variable *variable, int axis)
{
    for (int found = 0; found < data->shape.rank + (data->stack != NULL); found++)
        if (is_same_dimension(data, found, variable, axis))
            return found;
    return NO_PLACE;
}

bool cf_lies_along(Variable *data, const char *name)
{
    Variable *variable = variable_open_beside(data, name);
    bool lies = variable && variable->shape.rank > 0 && cf_find_axis(data, variable, 0) != NO_PLACE;
    variable_close(variable);
    return lies;
}

static void add_axis(Companion *self, int stored, int place, int64_t extent)
{
    self->place[self->shape.rank] = place;
    self->stored[self->shape.rank] = stored;
    self->shape.dim[self->shape.rank++] = extent;
}

static CompanionFit arrange(Companion *self)
{
    Variable *variable = self->variable;
    int rank = variable->shape.rank;
    int place[MOST_COMPANION_AXES] = {0};
    bool is_number = variable_is_real(variable);
    if (rank > MOST_COMPANION_AXES || variable->is_placeholder || variable->reversed)
        return COMPANION_UNUSUAL;
    uint32_t seen = 0;
    for (int own = 0; own < rank; own++) {
        int axis = cf_find_axis(self->data, variable, own);
        if (axis == NO_PLACE)
            continue;
        if (!self->frame->along[axis] || seen >> axis & 1 ||
            variable->shape.dim[own] != self->data->shape.dim[axis])
            return COMPANION_UNTRUE;
        seen |= 1U << axis;
        self->along[own] = self->frame->along[axis];
        place[own] = self->frame->place[axis];
    }
    for (int axis = 0; axis < MAX_RANK; axis++)
        for (int own = 0; own < rank; own++)
            if (self->along[own] && place[own] == axis)
                add_axis(self, own, axis, self->along[own]->taken.count);
    self->width =
        rank > 0 && !self->along[rank - 1] && (rank == 1 || seen) ? characters_width(variable) : 0;
    for (int own = 0; own < rank - (self->width > 0); own++)
        if (!self->along[own])
            add_axis(self, own, NO_PLACE, variable->shape.dim[own]);
    bool is_text = self->width > 0 || (variable->is_text && (rank == 0 || (rank == 1 && seen)));
    return (is_number || is_text) && shape_check(&self->shape, "", &(Error){0}) ? COMPANION_FITS
                                                                                : COMPANION_UNUSUAL;
}

static void measure_blocks(Companion *self, int64_t chunk_bytes)
{
    int64_t row = self->shape.rank > 0 ? max64(shape_row_elements(&self->shape), 1) : 1;
    self->block_rows =
        self->dtype == DTYPE_NONE
            ? BLOCK_STRINGS
            : max64(max64(BLOCK_BYTES, chunk_bytes) / dtype_size(self->dtype) / row, 1);
}

static void note_turning(Companion *self)
{
    if (self->fit != COMPANION_FITS || !self->along[0] || !self->along[0]->wrap.is_turned)
        return;
    const Route *route = self->route->parent ? self->route->parent : self->route;
    Variable *coordinates = route_follow(route, self->data);
    self->is_turned = coordinates && (!route->name || coordinates->is_coordinates);
    variable_close(coordinates);
    if (self->is_turned && (self->dtype == DTYPE_NONE || cf_is_packed(self->variable)))
        self->fit = COMPANION_UNUSUAL;
    self->dtype = self->is_turned ? DTYPE_FLOAT64 : self->dtype;
}

static bool examine(Companion *self, Error *error)
{
    Variable *variable = self->variable;
    self->dtype = variable->dtype;
    self->units = route_units(self->route, self->data);
    if ((self->fit = arrange(self)) == COMPANION_FITS)
        note_turning(self);
    if (self->fit != COMPANION_FITS)
        return true;
    Footprint footprint;
    if (!variable_footprint(variable, &footprint, error))
        return false;
    if (companion_memory(variable) > self->frame->memory)
        self->fit = COMPANION_TOO_LARGE;
    measure_blocks(self, footprint.chunk_bytes);
    return true;
}

static bool open_in_file(Companion *self, const Frame *frame, const Route *route, int file,
                         Error *error)
{
    *self = (Companion){frame, route, COMPANION_ABSENT, file,
                        .data = variable_revisit(frame->input, file, error)};
    if (!self->data)
        return false;
    self->variable = route_follow(route, self->data);
    bool sound = !self->variable || examine(self, error);
    return variable_leave(variable_share(self->data), sound, READING_COMPANIONS, error);
}

/* Notes what it takes to join the part that another file has. */
static CompanionFit admit_part(Companion *self, const Companion *part)
{
    if (part->fit != COMPANION_FITS)
        return part->fit;
    Conversion conversion;
    if (part->variable->shape.rank != self->variable->shape.rank ||
        !shape_equal(&part->shape, &self->shape) ||
        memcmp((const void *)part->along, (const void *)self->along, sizeof self->along) != 0 ||
        part->variable->is_text != self->variable->is_text || !part->width != !self->width ||
        !cf_same_packing(part->variable, self->variable) ||
        units_compare(&part->units, &self->units, &conversion) > UNITS_CONVERTIBLE)
        return COMPANION_UNTRUE;
    self->width = max64(self->width, part->width);
    bool converts = !units_convert_nothing(&conversion);
    if (self->dtype == DTYPE_NONE)
        return converts || part->variable->type_details != self->variable->type_details
                   ? COMPANION_UNUSUAL
                   : COMPANION_FITS;
    if (converts || part->dtype != self->dtype)
        self->dtype = DTYPE_FLOAT64;
    return converts && cf_is_packed(part->variable) ? COMPANION_UNUSUAL : COMPANION_FITS;
}

static const Dimension *joined_dimension(const Companion *self)
{
    for (int own = 0; own < MOST_COMPANION_AXES; own++)
        if (self->along[own] && self->along[own]->joined)
            return self->along[own];
    return NULL;
}

static bool survey_parts(Companion *self, const Dimension *joined, Error *error)
{
    bool done = true;
    for (Stretch rest = joined->taken; done && self->fit == COMPANION_FITS && rest.count > 0;) {
        Companion part;
        done = open_in_file(&part, self->frame, self->route, next_piece(joined, &rest).file, error);
        if (done)
            self->fit = admit_part(self, &part);
        companion_close(&part);
    }
    return done;
}

/* pairing.h has compared the files' grids, so of those only the last is looked at again. */
static bool compare_files(Companion *self, Error *error)
{
    const Metadata *input = self->frame->input;
    bool done = true;
    bool agree = true;
    for (int file = metadata_next_file(input, self->file + 1), next;
         done && agree && file < input->files.count; file = next) {
        next = metadata_next_file(input, file + 1);
        if (self->variable->shape.rank > (self->width > 0) && next < input->files.count)
            continue;
        Companion other;
        done =
            open_in_file(&other, self->frame, self->route, file, error) &&
            (other.fit != COMPANION_FITS || companions_compare(self, &other, false, &agree, error));
        companion_close(&other);
    }
    self->fit = agree ? self->fit : COMPANION_UNTRUE;
    return done;
}

/* Has the bounds of one file read in other units than their own. */
static void rebase(Companion *self, const Units *units)
{
    if (!units_are_dates(units) || self->dtype == DTYPE_NONE ||
        units_compare(&self->units, units, NULL) != UNITS_CONVERTIBLE)
        return;
    self->is_rebased = true;
    self->units = *units;
    self->dtype = DTYPE_FLOAT64;
    self->fit = cf_is_packed(self->variable) ? COMPANION_UNUSUAL : self->fit;
}

bool companion_open(Companion *self, const Frame *frame, const Route *route, const Units *units,
                    Error *error)
{
    if (!open_in_file(self, frame, route, metadata_first_file(frame->input), error))
        return false;
    if (self->fit != COMPANION_FITS)
        return true;
    const Dimension *joined = joined_dimension(self);
    if (joined && units)
        self->units = *units;
    bool done = joined ? survey_parts(self, joined, error) : compare_files(self, error);
    if (!joined && units)
        rebase(self, units);
    const Dimension *pattern = metadata_joined_dimension(frame->input);
    self->is_unjoined =
        self->fit != COMPANION_FITS && pattern && pattern->stored_axis >= 0 &&
        frame->along[pattern->stored_axis] &&
        (self->variable->is_lifted || self->variable->shape.rank == (self->width > 0));
    return done;
}

void companion_wrap(Companion *self, Variable *variable, int rank)
{
    CoordinateTraits traits = {0};
    cf_read_meaning(variable, &traits);
    *self = (Companion){
        .variable = variable_share(variable), .units = traits.units, .dtype = variable->dtype};
    self->width = variable->shape.rank == rank + 1 ? characters_width(variable) : 0;
    rank = variable->shape.rank - (self->width > 0);
    bool is_number = variable_is_real(variable);
    if (rank > MOST_COMPANION_AXES || !(is_number || (variable->is_text && rank <= 1)))
        self->fit = COMPANION_UNUSUAL;
    for (int axis = 0; self->fit == COMPANION_FITS && axis < rank; axis++)
        add_axis(self, axis, NO_PLACE, variable->shape.dim[axis]);
}

void companion_close(Companion *self)
{
    variable_close(self->variable);
    variable_close(self->data);
    self->variable = self->data = NULL;
}

int64_t companion_rows(const Companion *self)
{
    return self->shape.rank > 0 ? self->shape.dim[0] : 1;
}

int64_t companion_memory(Variable *variable)
{
    Footprint footprint;
    if (!variable_footprint(variable, &footprint, &(Error){0}) ||
        !shape_check(&variable->shape, "", &(Error){0}))
        return 0;
    int64_t row = variable->shape.rank > 0 ? shape_row_elements(&variable->shape) : 1;
    int64_t block = max64(footprint.chunk_bytes, min64(row, GIB * KIB) * (int64_t)sizeof(double));
    return CHUNK_COPIES * footprint.chunk_bytes + BLOCK_COPIES * block;
}

int64_t companion_allowance(int64_t memory)
{
    /* The fixed overhead has room for small ones. */
    return max64(memory / 4 * 3, 4 * MIB);
}
