/* Chooses among the companions of several inputs; companion_copies.c writes them. */
#include "formats/cf/output_companions.h"

#include "core/io.h"
#include "core/sizes.h"
#include "formats/cf/companion_copies.h"
#include "formats/cf/frames.h"
#include "formats/cf/output_attributes.h"
#include "formats/cf/references.h"
#include "formats/cf/stacked_scalars.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Frame frame;
    Text named[REFERENCE_CELL_MEASURES + 1]; /* what the data's own attributes say */
    bool keeps_projection;
} Side;

typedef struct {
    Copier copier;
    const Result *result;
    const KeptCoordinates *kept;
    Side *side; /* for each input */
    int sides;
    int64_t memory;
    StringList settled; /* names that one input has had its say on */
    const char *grid_loss;
    Error *error;
} Choice;

static bool read_side(Choice *self, Side *side, const Metadata *input)
{
    frame_of_input(&side->frame, input, self->result, self->kept, self->memory);
    Variable *data = variable_revisit(input, metadata_first_file(input), self->error);
    if (!data)
        return false;
    cf_add_coordinate_names(data, &side->named[REFERENCE_COORDINATES]);
    for (Reference reference = REFERENCE_GRID_MAPPING; reference <= REFERENCE_CELL_MEASURES;
         reference++)
        variable_add_string(data, REFERENCE_ATTRIBUTES[reference], &side->named[reference]);
    side->keeps_projection = side->named[REFERENCE_GRID_MAPPING].length > 0 &&
                             frame_keeps_projection(&side->frame, data);
    return variable_leave(data, true, "read its attributes", self->error);
}

static bool says(const Side *side, Reference reference, const char *name)
{
    const char *text = text_string(&side->named[reference]);
    size_t length = strlen(name);
    for (const char *found = text; (found = strstr(found, name)); found++)
        if ((found == text || strchr(" :", found[-1])) && strchr(" :", found[length]))
            return true;
    return false;
}

/* Sets the route to what an input has under that name, be it a dimension that an index drops. */
static bool find_route(const Side *side, Reference reference, const char *name, Route *route)
{
    const Frame *frame = &side->frame;
    for (int axis = 0; reference == REFERENCE_COORDINATES && axis < MAX_RANK; axis++) {
        const Dimension *own = frame->along[axis];
        *route = (Route){.axis = axis};
        if (own && frame->place[axis] == NO_PLACE && own->has_coordinates &&
            strcmp(own->name, name) == 0)
            return true;
    }
    *route = (Route){.name = name};
    return says(side, reference, name);
}

static bool is_one_variable(const Companion *a, const Companion *b)
{
    const Metadata *input[] = {a->frame->input, b->frame->input};
    bool same = input[0]->files.count == 1 && input[1]->files.count == 1 &&
                strcmp(input[0]->files.items[0], input[1]->files.items[0]) == 0 && a->route->name &&
                b->route->name && paths_are_siblings(a->data->path, b->data->path);
    for (int axis = 0; same && axis < MOST_COMPANION_AXES; axis++)
        same = a->along[axis] && b->along[axis]
                   ? memcmp(&a->along[axis]->taken, &b->along[axis]->taken, sizeof(Stretch)) == 0
                   : a->along[axis] == b->along[axis];
    return same && memcmp(a->stored, b->stored, sizeof a->stored) == 0;
}

/* As in xarray, it goes if another input has other values for it. */
static bool find_conflict(Choice *self, int own, Reference reference, const char *name,
                          Companion *companion)
{
    bool done = true;
    bool agree = true;
    for (int i = 0; done && agree && i < self->sides; i++) {
        Route route;
        if (i == own || !find_route(&self->side[i], reference, name, &route))
            continue;
        Companion other;
        done = companion_open(&other, &self->side[i].frame, &route, NULL, self->error);
        if (done && other.fit == COMPANION_FITS && !is_one_variable(companion, &other))
            done = companions_compare(companion, &other, false, &agree, self->error);
        /* A scalar is no longer true beside what varied, and has been averaged away. */
        agree &= other.fit != COMPANION_UNTRUE || companion->shape.rank > 0;
        companion_close(&other);
    }
    companion->fit = agree ? companion->fit : COMPANION_UNTRUE;
    return done;
}

static void note_lost_grid(Choice *self, const Companion *companion)
{
    if (!companion->variable || !units_are_degrees(&companion->units) ||
        companion->variable->shape.rank == 0 || companion->variable->is_coordinates)
        return;
    int place = frame_find_rearranged(companion, &self->result->axes);
    if (place != NO_PLACE && !self->kept[place].loss)
        self->grid_loss = LOSS_BY_REARRANGING;
    else if (companion->fit == COMPANION_FITS && !self->copier.writer)
        self->grid_loss = LOSS_IN_SINGLE_ARRAY;
}

static bool is_an_axis(const Axes *axes, const char *name)
{
    for (int axis = 0; axis < axes->rank; axis++)
        if (axis_name(&axes->axis[axis]) && strcmp(axis_name(&axes->axis[axis]), name) == 0)
            return true;
    return false;
}

/* Adds the name under which the output has that companion of an input, if it is true of it. */
static bool offer(Choice *self, int own, Reference reference, const char *name, Text *given)
{
    Route route;
    Companion companion;
    Copier *copier = &self->copier;
    find_route(&self->side[own], reference, name, &route);
    bool done = copier_open(copier, &companion, &self->side[own].frame, &route, NULL);
    if (done && reference == REFERENCE_COORDINATES)
        note_lost_grid(self, &companion);
    bool is_wanted = done && copier->writer && companion.fit == COMPANION_FITS &&
                     !(companion.variable->is_lifted && companion.variable->is_coordinates &&
                       companion.shape.rank > 0) &&
                     !copier_name_axis(copier, &companion, given) &&
                     !is_an_axis(&self->result->axes, name);
    /* Only bounds may have an axis that the data lacks. */
    int rank = companion.shape.rank;
    is_wanted = is_wanted && (rank == 0 || companion.place[rank - 1] != NO_PLACE);
    done = done && (!is_wanted || find_conflict(self, own, reference, name, &companion));
    if (done && is_wanted && companion.fit == COMPANION_FITS)
        done = copier_add(copier, &companion, name, given);
    /* What cannot be copied still holds where a variable is written back into its own file. */
    const FilePlan *plan = copier->writer ? copier->writer->plan : NULL;
    if (companion.fit == COMPANION_UNUSUAL && plan && plan->is_an_input &&
        cf_lies_along(copier->output, name))
        text_add(given, name);
    companion_close(&companion);
    return done;
}

/* Adds the companion to a list, after its `role` unless that is NULL. */
static bool offer_once(Choice *self, int own, Reference reference, const char *role,
                       const char *name, Text *list)
{
    const char *key = role ? role : name;
    if (string_list_has(&self->settled, key))
        return true;
    Text given = {0};
    bool done = (string_list_add(&self->settled, key) || fail_no_memory(self->error)) &&
                offer(self, own, reference, name, &given);
    if (given.length > 0)
        text_printf(list, "%s%s%s%s", list->length ? " " : "", role ? role : "", role ? ": " : "",
                    given.data);
    text_free(&given);
    return done;
}

static bool list_named(Choice *self, int own, Reference reference, Text *list)
{
    Text value = {0};
    text_add(&value, text_string(&self->side[own].named[reference]));
    bool done = true;
    const char *role = NULL;
    Word word;
    for (char *rest = value.data; done && reference_next_word(reference, &rest, &word);) {
        done = !word.is_name || offer_once(self, own, reference, role, word.text, list);
        role = word.is_name ? NULL : word.text;
    }
    text_free(&value);
    const Frame *frame = &self->side[own].frame;
    for (int axis = 0; done && reference == REFERENCE_COORDINATES && axis < MAX_RANK; axis++)
        if (frame->along[axis] && frame->place[axis] == NO_PLACE &&
            frame->along[axis]->has_coordinates)
            done = offer_once(self, own, reference, NULL, frame->along[axis]->name, list);
    return done;
}

static bool add_mapping(Choice *self, int own, const char *name, Text *given)
{
    Route route = {.name = name};
    Companion mapping;
    bool done = companion_open(&mapping, &self->side[own].frame, &route, NULL, self->error);
    if (done && mapping.variable && !self->copier.writer &&
        !variable_says(mapping.variable, "grid_mapping_name", "latitude_longitude"))
        self->grid_loss = LOSS_IN_SINGLE_ARRAY;
    if (done && mapping.variable && self->copier.writer)
        done = copier_add_mapping(&self->copier, &mapping, name, given);
    companion_close(&mapping);
    return done;
}

/* The attribute is one name, or reads as "crs: x y other: lat lon". */
static bool list_mappings(Choice *self, int own, Text *list)
{
    Text value = {0};
    text_add(&value, text_string(&self->side[own].named[REFERENCE_GRID_MAPPING]));
    bool done = true;
    bool is_there = true; /* the mapping that the words are of */
    bool is_first = true;
    Word word;
    for (char *rest = value.data; done && reference_next_word(REFERENCE_GRID_MAPPING, &rest, &word);
         is_first = false) {
        Text given = {0};
        if (word.has_colon || is_first) {
            done = add_mapping(self, own, word.text, &given);
            is_there = given.length > 0;
        } else if (is_there) {
            done = offer(self, own, REFERENCE_GRID_MAPPING, word.text, &given);
        }
        if (given.length > 0)
            text_printf(list, "%s%s%s", list->length ? " " : "", given.data,
                        word.has_colon ? ":" : "");
        text_free(&given);
    }
    text_free(&value);
    return done;
}

static bool has_dimension_of(const Axes *axes, const Dimension *dimension)
{
    for (const Axis *axis = axes->axis; axis < axes->axis + axes->rank; axis++) {
        for (int i = 0; i < axis->dimensions; i++)
            if (axis->dimension[i]->owner == dimension->owner && axis->dimension[i]->joined)
                return true;
        if (axis->unnamed && axis->unnamed->owner == dimension->owner && axis->unnamed->joined)
            return true;
    }
    return false;
}

/* What tells the files apart is no loss once their axis is gone. */
static bool note_later_scalars(const Choice *self, const Frame *frame)
{
    const Dimension *joined = metadata_joined_dimension(frame->input);
    return !self->copier.writer || !joined || !has_dimension_of(&self->result->axes, joined) ||
           cf_note_later_scalars(frame->input, self->copier.losses, self->error);
}

static bool write_reference(Choice *self, Reference reference)
{
    Variable *output = self->copier.output;
    Text list = {0};
    bool done = true;
    for (int i = 0; done && i < self->sides; i++) {
        if (reference != REFERENCE_GRID_MAPPING)
            done = list_named(self, i, reference, &list) &&
                   (reference != REFERENCE_COORDINATES ||
                    note_later_scalars(self, &self->side[i].frame));
        else if (list.length == 0 && self->side[i].keeps_projection)
            done = list_mappings(self, i, &list);
    }
    const char *name = REFERENCE_ATTRIBUTES[reference];
    done = done && (!list.failed || fail_no_memory(self->error)) &&
           ((list.length > 0 ? variable_set_string(output, name, list.data)
                             : variable_set_attribute(output, name, NULL)) ||
            variable_explain(output, self->error, ERROR_IO, output->dataset->label, "write"));
    text_free(&list);
    string_list_free(&self->settled);
    return done;
}

/* Gives an axis's coordinates their bounds, unless they are a result or cannot be changed. */
static bool follow_axis(Choice *self, int place, Text *losses)
{
    Variable *output = self->copier.output;
    const CompanionWriter *writer = self->copier.writer;
    const Dimension *carrier = self->kept[place].carrier;
    if (!carrier || file_plan_has_coordinates(writer->plan, output->path, carrier->name))
        return true;
    VariableAxis axis;
    variable_axis(output, place, NULL, &axis);
    Variable *copy = axis.coordinates;
    Frame frame;
    frame_of_input(&frame, carrier->owner, self->result, self->kept, self->memory);
    Route route = {.axis = carrier->stored_axis};
    bool differ = false;
    bool done = !variable_can_be_coordinates(copy) ||
                (copier_compare_bounds(&self->copier, &frame, &route, copy, &differ) &&
                 (copy->dataset != output->dataset ||
                  (copier_follow(&self->copier, &frame, &route, copy) &&
                   (!writer->store_attributes ||
                    writer->store_attributes(writer->context, copy, self->error)))));
    if (differ)
        text_printf(losses,
                    "shares its %s with variables whose cells have other bounds; write it to "
                    "a file of its own\n",
                    carrier->name);
    variable_close(copy);
    return done;
}

bool cf_write_companions(Variable *output, const CompanionWriter *writer,
                         const KeptCoordinates *kept, const OutputOptions *options,
                         const Result *result, Text *losses, Error *error)
{
    const Provenance *provenance = &result->provenance;
    Choice self = {{output, writer, error, .losses = losses},
                   result,
                   kept,
                   allocate((size_t)(provenance->inputs + 1) * sizeof(Side), error),
                   .memory = options->memory.limit,
                   .error = error};
    bool done = self.side != NULL;
    for (int place = 0; done && writer && place < result->axes.rank; place++)
        done = follow_axis(&self, place, losses);
    for (; done && self.sides < provenance->inputs; self.sides++)
        done = read_side(&self, &self.side[self.sides], provenance->input[self.sides]);
    for (Reference reference = 0; done && self.sides > 0 && reference <= REFERENCE_CELL_MEASURES;
         reference++)
        done = cf_is_assigned(options, REFERENCE_ATTRIBUTES[reference]) ||
               write_reference(&self, reference);
    if (self.copier.wanted_memory > 0)
        text_printf(losses,
                    "lacks bounds or a grid that have large chunks; give --memory %" PRId64 "M\n",
                    divide_up(self.copier.wanted_memory / 3 * 4, MIB) + 1);
    if (self.grid_loss)
        text_printf(losses, "has no grid, since %s\n", self.grid_loss);
    for (int i = 0; i < self.sides; i++)
        for (Reference reference = 0; reference <= REFERENCE_CELL_MEASURES; reference++)
            text_free(&self.side[i].named[reference]);
    free(self.side);
    copier_free(&self.copier);
    return done;
}
