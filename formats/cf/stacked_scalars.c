#include "formats/cf/stacked_scalars.h"

#include "core/sizes.h"
#include "formats/cf/characters.h"
#include "formats/cf/companion_files.h"
#include "formats/cf/coordinate_packing.h"
#include "formats/cf/coordinate_traits.h"
#include "formats/cf/references.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { VALUE, LOWER_BOUND, UPPER_BOUND, NUMBERS };

/* What one file has of a scalar. */
typedef struct {
    bool is_there;
    CoordinateTraits traits;
    long double number[NUMBERS]; /* unpacked; NaN for what it lacks */
} Reading;

/* A scalar on its way through the files. */
typedef struct {
    const char *name;
    Reading first;
    long double last; /* in the first's units */
    bool differs, rises, falls;
} Course;

static bool is_scalar(Variable *variable)
{
    return variable && !variable->is_placeholder &&
           (variable->shape.rank == 0
                ? variable_is_real(variable) || variable->is_text
                : variable->shape.rank == 1 && characters_width(variable) > 0);
}

bool cf_has_scalar(const Metadata *input, const char *name, bool *has, Error *error)
{
    Variable *data = variable_revisit(input, 0, error);
    if (!data)
        return false;
    Variable *scalar = variable_open_beside(data, name);
    *has = is_scalar(scalar) && variable_is_real(scalar);
    variable_close(scalar);
    return variable_leave(data, true, READING_COMPANIONS, error);
}

/* A scalar, or a pair of bounds. */
static bool read_numbers(Variable *variable, long double *number, Error *error)
{
    double elements[2];
    DType dtype = variable->dtype;
    if (!variable_footprint(variable, &(Footprint){0}, error) ||
        !variable_read(variable, &(Selection){{.size = variable->shape}, {1}}, elements, error))
        return false;
    Unpacking unpacking = cf_read_unpacking(variable);
    for (int64_t i = 0; i < shape_elements(&variable->shape); i++)
        number[i] = unpacked_value(&unpacking, (char *)elements + i * dtype_size(dtype), dtype);
    return true;
}

static bool read_label(Variable *variable, long double *number, Error *error)
{
    Text label = {0};
    bool read = variable_footprint(variable, &(Footprint){0}, error) &&
                (variable->shape.rank > 0
                     ? characters_read(variable, 0, &label, error)
                     : variable_read_stretch(variable, &(Stretch){0, 1, 1}, &label, error));
    *number = coordinate_of_text(text_string(&label));
    text_free(&label);
    return read;
}

/* Adds the name of its bounds to `bounds`, if it has a pair. */
static bool read_scalar(Variable *data, const char *name, Reading *reading, Text *bounds,
                        Error *error)
{
    Variable *scalar = variable_open_beside(data, name);
    *reading = (Reading){is_scalar(scalar), .number = {NAN, NAN, NAN}};
    bool read = true;
    if (reading->is_there) {
        cf_read_meaning(scalar, &reading->traits);
        reading->traits.is_text = !variable_is_real(scalar);
        read =
            (variable_is_real(scalar) ? read_numbers : read_label)(scalar, reading->number, error);
        cf_add_bounds_name(scalar, bounds);
    }
    Variable *pair = bounds->length > 0 ? variable_open_beside(data, bounds->data) : NULL;
    if (pair && variable_is_real(pair) && shape_equal(&pair->shape, &(Shape){1, {2}}))
        read = read && read_numbers(pair, reading->number + LOWER_BOUND, error);
    else
        text_clear(bounds);
    variable_close(pair);
    variable_close(scalar);
    return read;
}

static void follow(Course *course, const Reading *own)
{
    const Reading *first = &course->first;
    const Units *units[] = {&own->traits.units, &first->traits.units};
    Conversion conversion;
    UnitsRelation relation = units_compare(units[0], units[1], &conversion);
    bool is_alike = own->is_there && relation <= UNITS_CONVERTIBLE &&
                    own->traits.is_text == first->traits.is_text;
    bool is_rounded = !units_are_dates(units[1]) &&
                      (relation != UNITS_SAME || units[0]->is_single != units[1]->is_single);
    for (int i = 0; i < NUMBERS; i++) {
        long double number = units_convert(&conversion, own->number[i]);
        long double room = is_rounded ? fabsl(number) * (long double)FLT_EPSILON : 0;
        course->differs |= !is_alike || fabsl(number - first->number[i]) > room ||
                           (i == VALUE && !isnan(number) != !isnan(first->number[i]));
    }
    long double value = units_convert(&conversion, own->number[VALUE]);
    course->rises &= is_alike && value > course->last;
    course->falls &= is_alike && value < course->last;
    course->last = value;
}

static bool add_once(StringList *names, const char *name)
{
    return string_list_has(names, name) || string_list_add(names, name);
}

/* ncwa, for one, leaves a scalar without having the data name it. */
static bool is_plainly_a_coordinate(Variable *scalar)
{
    CoordinateTraits traits = {0};
    cf_read_meaning(scalar, &traits);
    return units_are_dates(&traits.units) || strcmp(traits.standard_name, "realization") == 0;
}

static bool add_if_scalar(Variable *data, const char *name, bool is_named, StringList *names)
{
    Variable *scalar =
        strcmp(name, basename(data->path)) == 0 ? NULL : variable_open_beside(data, name);
    /* One row of characters along an axis of the data is a label for each index. */
    bool counts = is_scalar(scalar) && (is_named || is_plainly_a_coordinate(scalar)) &&
                  !cf_lies_along(data, name);
    variable_close(scalar);
    return !counts || add_once(names, name);
}

static bool list_scalars(const Metadata *stack, int file, StringList *names, int *rank,
                         Error *error)
{
    static const char *const USUAL[] = {"time", "realization", "number"};
    Variable *data = variable_revisit(stack, file, error);
    if (!data)
        return false;
    *rank = data->shape.rank;
    Text named = {0};
    cf_add_coordinate_names(data, &named);
    bool listed = !named.failed;
    Word word;
    for (char *rest = named.data; reference_next_word(REFERENCE_COORDINATES, &rest, &word);)
        listed = listed && add_if_scalar(data, word.text, true, names);
    for (int i = 0; listed && i < COUNT_OF(USUAL); i++)
        listed = add_if_scalar(data, USUAL[i], false, names);
    text_free(&named);
    return variable_leave(data, listed || fail_no_memory(error), READING_COMPANIONS, error);
}

bool cf_note_later_scalars(const Metadata *input, Text *losses, Error *error)
{
    StringList names = {0};
    int first = metadata_first_file(input);
    int rank = 0;
    bool done = !input->coordinate_names_vary || list_scalars(input, first, &names, &rank, error);
    for (int file = metadata_next_file(input, first + 1);
         done && input->coordinate_names_vary && file < input->files.count;
         file = metadata_next_file(input, file + 1)) {
        int known = names.count;
        done = list_scalars(input, file, &names, &rank, error);
        for (int i = known; i < names.count; i++)
            text_printf(losses,
                        "has no coordinate %s, since %s has that scalar and %s does not; make them "
                        "alike, or write .h5\n",
                        names.items[i], input->files.items[file], input->files.items[first]);
    }
    string_list_free(&names);
    return done;
}

typedef struct {
    Metadata *stack;
    const char *wanted; /* to name the axis, or empty */
    Course *course;
    int count;
    StringList lifted;
} Survey;

static bool survey_scalar(Survey *self, Course *course, Variable *data, int file, Error *error)
{
    Reading own;
    Text bounds = {0};
    bool is_wanted = strcmp(course->name, self->wanted) == 0;
    Error cause = {0};
    bool is_read = read_scalar(data, course->name, &own, &bounds, &cause);
    own.is_there &= is_read;
    /* Damage does not stop a job that can do without it. */
    bool done = (is_read || (cause.kind == ERROR_DATA && !is_wanted) ||
                 fail(error, cause.kind, "%s", cause.message)) &&
                (!is_wanted || own.is_there ||
                 fail(error, ERROR_DATA,
                      "%s: has no scalar %s to be ordered by; give join=new for the order of the "
                      "names",
                      self->stack->files.items[file], course->name));
    bool is_number = !own.traits.is_text;
    if (file == 0)
        *course = (Course){course->name, own, own.number[VALUE], is_wanted, is_number, is_number};
    else
        follow(course, &own);
    if (done && course->differs)
        done = (add_once(&self->lifted, course->name) &&
                (bounds.length == 0 || add_once(&self->lifted, bounds.data))) ||
               fail_no_memory(error);
    text_free(&bounds);
    return done;
}

static bool survey_files(Survey *self, Error *error)
{
    bool done = true;
    for (int file = 0; done && self->count > 0 && file < self->stack->files.count; file++) {
        Variable *data = variable_revisit(self->stack, file, error);
        for (int i = 0; data && done && i < self->count; i++)
            done = survey_scalar(self, &self->course[i], data, file, error);
        done = data && variable_leave(data, done, READING_COMPANIONS, error);
    }
    return done;
}

/* How well it would serve as the axis's own coordinates; 0 for not at all. */
static int merit(const Survey *self, const Course *course)
{
    if (*self->wanted)
        return strcmp(course->name, self->wanted) == 0;
    const Dimension *own = self->stack->dimension;
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (own[axis].name && strcmp(own[axis].name, course->name) == 0)
            return 0;
    const CoordinateTraits *traits = &course->first.traits;
    return !course->differs || !(course->rises || course->falls) ? 0
           : strcmp(course->name, "time") == 0                   ? 4
           : strcmp(traits->standard_name, "time") == 0          ? 3
                                                        : 1 + units_are_dates(&traits->units);
}

static bool name_axis(const Survey *self, Error *error)
{
    const Course *best = NULL;
    for (const Course *course = self->course; course < self->course + self->count; course++)
        best = merit(self, course) > (best ? merit(self, best) : 0) ? course : best;
    if (!best)
        return true;
    StringList *names = &self->stack->names;
    if (!string_list_add(names, best->name))
        return fail_no_memory(error);
    self->stack->dimension[0].name = names->items[names->count - 1];
    self->stack->dimension[0].has_coordinates = true;
    return true;
}

bool cf_stack_scalars(Metadata *stack, const char *name, Error *error)
{
    if (stack->files.count == 0)
        return true;
    StringList names = {0};
    Survey self = {stack, name, .course = NULL};
    int rank = 0;
    bool done = (!*name || string_list_add(&names, name) || fail_no_memory(error)) &&
                list_scalars(stack, 0, &names, &rank, error) &&
                (self.course = allocate((size_t)(names.count + 1) * sizeof(Course), error));
    for (; done && self.count < names.count; self.count++)
        self.course[self.count].name = names.items[self.count];
    done = done && survey_files(&self, error) && name_axis(&self, error);
    stack->lifted = self.lifted;
    if (stack->lifted.count > 0) {
        stack->dimension[0].stored_axis = rank;
        stack->has_auxiliaries = true;
    }
    free(self.course);
    string_list_free(&names);
    return done;
}
