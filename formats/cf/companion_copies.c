#include "formats/cf/companion_copies.h"

#include "core/io.h"
#include "core/sizes.h"
#include "formats/cf/companion_files.h"
#include "formats/cf/coordinate_traits.h"
#include "formats/cf/inherited_attributes.h"
#include "formats/cf/netcdf_names.h"
#include "formats/cf/references.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_NAME = 240 }; /* with room for a number */

static void note_unjoined(const Copier *self, const Companion *companion)
{
    const Route *route = companion->route->parent ? companion->route->parent : companion->route;
    const Metadata *input = companion->frame->input;
    const char *name = route->name ? route->name : metadata_joined_dimension(input)->name;
    /* Bounds that are asked for by name are told of with their coordinates. */
    if (route == companion->route && companion->shape.rank > 1)
        return;
    text_printf(
        self->losses, "has no %s %s, since %s\n",
        route == companion->route ? "coordinate" : "bounds for", name,
        companion->variable->is_lifted
            ? "not all the files have that in units that can be converted; make them alike, or "
              "write .h5"
            : "that scalar differs between the files; stack them with join=new, or write .h5");
}

bool copier_open(Copier *self, Companion *companion, const Frame *frame, const Route *route,
                 const Units *units)
{
    bool opened = companion_open(companion, frame, route, units, self->error);
    if (opened && companion->fit == COMPANION_TOO_LARGE)
        self->wanted_memory = max64(
            self->wanted_memory, max64(companion_memory(companion->variable), frame->memory + 1));
    if (opened && companion->is_unjoined && self->writer)
        note_unjoined(self, companion);
    return opened;
}

static bool is_one_number(const Companion *companion)
{
    return companion->fit == COMPANION_FITS && companion->dtype != DTYPE_NONE &&
           companion->shape.rank == 0;
}

static bool has_attributes_of(Variable *copy, Variable *original)
{
    StringList names = {0};
    bool same = cf_list_lasting_attributes(original, &names, &(Error){0});
    for (int i = 0; same && i < names.count; i++)
        same = !names.items[i][0] || variables_agree(original, copy, names.items[i]);
    string_list_free(&names);
    return same;
}

static bool lies_alike(const Copier *self, const Companion *companion, Variable *held)
{
    int rank = companion->shape.rank;
    bool has_width = held->shape.rank == rank + 1 && held->is_text &&
                     cf_find_axis(self->output, held, rank) == NO_PLACE;
    bool alike = (held->shape.rank == rank || has_width) && !held->is_coordinates;
    for (int axis = 0; alike && axis < rank; axis++)
        alike = cf_find_axis(self->output, held, axis) == companion->place[axis];
    return alike;
}

static bool can_share(const Copier *self, const Companion *companion, bool is_mapping,
                      Variable *held, bool *shares)
{
    *shares = !held->is_group &&
              (is_mapping ? has_attributes_of(held, companion->variable) &&
                                variable_has(held, "grid_mapping_name") ==
                                    variable_has(companion->variable, "grid_mapping_name")
                          : lies_alike(self, companion, held));
    if (!*shares || is_mapping)
        return true;
    Companion other;
    companion_wrap(&other, held, companion->shape.rank);
    *shares = other.fit == COMPANION_FITS;
    /* Bounds may state units, but those of their coordinates count. */
    if (companion->route->parent)
        other.units = companion->units;
    bool read = !*shares || companions_compare(companion, &other, true, shares, self->error);
    companion_close(&other);
    return read;
}

static Variable *create(const Copier *self, const Companion *companion, bool is_blank,
                        const char *path)
{
    NewCompanion wanted = {path, companion->variable, is_blank ? DTYPE_INT32 : companion->dtype,
                           .shape = is_blank ? (Shape){0} : companion->shape};
    Text name[MOST_COMPANION_AXES] = {0};
    for (int axis = 0; axis < wanted.shape.rank; axis++) {
        wanted.place[axis] = companion->place[axis];
        if (wanted.place[axis] == NO_PLACE)
            variable_axis(companion->variable, companion->stored[axis], &name[axis], NULL);
        wanted.dimension[axis] = name[axis].length > 0 ? name[axis].data : "bnds";
    }
    int last = wanted.shape.rank;
    if (companion->width > 0 && !is_blank && self->writer->has_characters) {
        variable_axis(companion->variable, companion->variable->shape.rank - 1, &name[last], NULL);
        wanted.is_characters = true;
        wanted.place[last] = NO_PLACE;
        wanted.dimension[last] = name[last].length > 0 ? name[last].data : "strlen";
        wanted.shape.dim[wanted.shape.rank++] = companion->width;
    }
    Variable *made = self->writer->create(self->writer->context, &wanted, self->error);
    for (int axis = 0; axis < wanted.shape.rank; axis++)
        text_free(&name[axis]);
    return made;
}

static bool store_attributes(const Copier *self, Variable *variable)
{
    const CompanionWriter *writer = self->writer;
    return !writer->store_attributes ||
           writer->store_attributes(writer->context, variable, self->error);
}

static bool write_copy(Copier *self, const Companion *companion, bool is_mapping, const char *path)
{
    bool is_blank = is_mapping && !is_one_number(companion);
    Variable *copy = create(self, companion, is_blank, path);
    const Route *route = companion->route;
    bool done =
        copy &&
        (companion->is_turned
             ? cf_inherit_meaning(copy, companion->variable, self->error)
             : cf_inherit_coordinate_attributes(copy, companion->variable, companion->frame->input,
                                                self->error)) &&
        (is_blank ? copy->dataset->format->write_numbers(copy, 0, 1, &(int32_t){0}, self->error)
                  : companion_copy(companion, copy, self->error));
    /* Those of the file at hand may not be the ones to which the values were converted. */
    if (done && route->parent &&
        (companion->is_rebased || companion->frame->input->files.count > 1))
        done = variable_set_attribute(copy, "units", NULL) &&
               variable_set_attribute(copy, "calendar", NULL);
    done = done && (is_mapping || copier_follow(self, companion->frame, route, copy)) &&
           store_attributes(self, copy);
    variable_close(copy);
    return done;
}

/* Notes a copy before it is written, since what it names may name it in turn. */
static bool remember(Copier *self, const char *original, const char *copy, Text *given)
{
    text_add(given, copy);
    return (!given->failed && string_list_add(&self->originals, original) &&
            string_list_add(&self->copies, copy)) ||
           fail_no_memory(self->error);
}

static bool recall(Copier *self, const Metadata *input, const char *original, Text *given)
{
    if (input != self->input)
        copier_free(self);
    self->input = input;
    for (int i = 0; i < self->copies.count; i++) {
        if (strcmp(self->originals.items[i], original) == 0) {
            text_add(given, self->copies.items[i]);
            return true;
        }
    }
    return false;
}

static bool is_a_dimension(const Copier *self, const char *path)
{
    const CompanionWriter *writer = self->writer;
    Variable *held = writer->is_free(writer->context, path)
                         ? NULL
                         : variable_open_beside(self->output, basename(path));
    bool found = (held && held->is_coordinates) ||
                 (writer->plan && string_list_has(&writer->plan->dimensions, path));
    variable_close(held);
    return found;
}

static bool add(Copier *self, const Companion *companion, bool is_mapping, const char *original,
                Text *given)
{
    if (recall(self, companion->frame->input, original, given))
        return true;
    const CompanionWriter *writer = self->writer;
    char name[NETCDF_NAME_CAPACITY];
    netcdf_mend_name(name, basename(original), strnlen(basename(original), LONGEST_NAME));
    /* An attribute could not name it otherwise. */
    for (char *gap = name; (gap = strpbrk(gap, " :\\"));)
        *gap = '_';
    size_t stem = strlen(name);
    for (int number = 2;; snprintf(name + stem, sizeof name - stem, "_%d", number++)) {
        char path[PATH_MAX];
        if (!path_beside(path, self->output->path, name))
            return fail(self->error, ERROR_CANNOT_CREATE, "%s: the path of its %s is too long",
                        self->output->dataset->label, name);
        const FilePlan *plan = writer->plan;
        /* As in xarray, a dimension leaves no room for a scalar coordinate of its name. */
        if (number == 2 && companion->shape.rank == 0 && !is_mapping && is_a_dimension(self, path))
            return true;
        if (strcmp(path, self->output->path) == 0 ||
            (plan && string_list_has(&plan->dimensions, path)))
            continue;
        /* A result that is saved under its name is meant to take its place. */
        if (plan && string_list_has(&plan->results, path))
            return remember(self, original, name, given);
        if (writer->is_free(writer->context, path))
            return remember(self, original, name, given) &&
                   write_copy(self, companion, is_mapping, path);
        Variable *held = variable_open_beside(self->output, name);
        bool shares = false;
        bool read = !held || can_share(self, companion, is_mapping, held, &shares);
        variable_close(held);
        if (!read || shares)
            return read && remember(self, original, name, given);
    }
}

bool copier_add(Copier *self, const Companion *companion, const char *name, Text *given)
{
    return add(self, companion, false, name, given);
}

bool copier_add_mapping(Copier *self, const Companion *mapping, const char *name, Text *given)
{
    return add(self, mapping, true, name, given);
}

bool copier_name_axis(const Copier *self, const Companion *companion, Text *given)
{
    bool is_axis = companion->variable->is_coordinates && companion->variable->shape.rank == 1 &&
                   companion->shape.rank == 1 && companion->place[0] != NO_PLACE;
    Text name = {0};
    if (is_axis)
        variable_axis(self->output, companion->place[0], &name, NULL);
    text_add(given, text_string(&name));
    text_free(&name);
    return is_axis;
}

static bool set_reference(const Copier *self, Variable *copy, Reference reference,
                          const Text *value)
{
    return (!value->failed &&
            variable_set_string(copy, REFERENCE_ATTRIBUTES[reference], value->data)) ||
           variable_explain(copy, self->error, ERROR_IO, copy->dataset->label, "write");
}

static bool follow_bounds(Copier *self, const Frame *frame, const Route *route, Variable *original,
                          Variable *copy)
{
    Text name = {0};
    Text given = {0};
    Reference reference = cf_add_bounds_name(original, &name);
    CoordinateTraits traits = {0};
    cf_read_meaning(copy, &traits);
    Route to_bounds = {.parent = route};
    Companion bounds = {0};
    bool done = name.length == 0 || copier_open(self, &bounds, frame, &to_bounds, &traits.units);
    if (done && bounds.variable && bounds.fit == COMPANION_FITS &&
        bounds.shape.rank == copy->shape.rank + 1)
        done = copier_add(self, &bounds, name.data, &given) &&
               (given.length == 0 || set_reference(self, copy, reference, &given));
    companion_close(&bounds);
    text_free(&given);
    text_free(&name);
    return done;
}

bool copier_compare_bounds(const Copier *self, const Frame *frame, const Route *route,
                           Variable *shared, bool *differ)
{
    Text name = {0};
    cf_add_bounds_name(shared, &name);
    char path[PATH_MAX];
    const FilePlan *plan = self->writer->plan;
    /* A result has no values yet. */
    bool is_stored = name.length > 0 && path_beside(path, self->output->path, name.data) &&
                     !(plan && string_list_has(&plan->results, path));
    Variable *held = is_stored ? variable_open_beside(self->output, name.data) : NULL;
    text_free(&name);
    *differ = false;
    if (!held)
        return true;
    CoordinateTraits traits = {0};
    cf_read_meaning(shared, &traits);
    Route to_bounds = {.parent = route};
    Companion own;
    Companion other;
    companion_wrap(&other, held, held->shape.rank);
    other.units = traits.units;
    bool agree = true;
    bool read = companion_open(&own, frame, &to_bounds, &traits.units, self->error) &&
                (own.fit != COMPANION_FITS || other.fit != COMPANION_FITS ||
                 companions_compare(&own, &other, false, &agree, self->error));
    *differ = !agree;
    companion_close(&own);
    companion_close(&other);
    variable_close(held);
    return read;
}

/* Without `given` it only finds out whether all the terms fit. */
static bool visit_terms(Copier *self, const Frame *frame, Variable *original, bool *all_fit,
                        Text *given)
{
    Text value = {0};
    variable_add_string(original, "formula_terms", &value);
    *all_fit = value.length > 0;
    bool done = true;
    Word word;
    for (char *rest = value.data;
         done && *all_fit && reference_next_word(REFERENCE_FORMULA_TERMS, &rest, &word);) {
        if (given)
            text_printf(given, "%s%s%s", given->length ? " " : "", word.is_name ? "" : word.text,
                        word.has_colon ? ":" : "");
        if (!word.is_name)
            continue;
        Route route = {.name = word.text};
        Companion term;
        done = copier_open(self, &term, frame, &route, NULL);
        *all_fit = term.fit == COMPANION_FITS;
        if (done && *all_fit && given && !copier_name_axis(self, &term, given))
            done = copier_add(self, &term, word.text, given);
        *all_fit &= !given || (given->length > 0 && given->data[given->length - 1] != ' ');
        companion_close(&term);
    }
    text_free(&value);
    return done;
}

static bool follow_terms(Copier *self, const Frame *frame, Variable *original, Variable *copy)
{
    bool all_fit;
    Text given = {0};
    bool done = visit_terms(self, frame, original, &all_fit, NULL) &&
                (!all_fit || visit_terms(self, frame, original, &all_fit, &given)) &&
                (!all_fit || set_reference(self, copy, REFERENCE_FORMULA_TERMS, &given));
    text_free(&given);
    return done;
}

bool copier_follow(Copier *self, const Frame *frame, const Route *route, Variable *copy)
{
    Variable *data = variable_revisit(frame->input, metadata_first_file(frame->input), self->error);
    if (!data)
        return false;
    Variable *original = route_follow(route, data);
    bool done = variable_leave(data, true, READING_COMPANIONS, self->error);
    if (done && original && !route->parent && !variable_has(copy, "bounds") &&
        !variable_has(copy, "climatology"))
        done = follow_bounds(self, frame, route, original, copy);
    if (done && original && !variable_has(copy, "formula_terms"))
        done = follow_terms(self, frame, original, copy);
    variable_close(original);
    return done;
}

void copier_free(Copier *self)
{
    string_list_free(&self->originals);
    string_list_free(&self->copies);
}
