#include "formats/picture/ruler.h"

#include "core/sizes.h"
#include "formats/cf/auxiliary_file.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"
#include "formats/picture/caption.h"

#include <math.h>
#include <strings.h>

static double sample_index(const Ruler *ruler, int sample)
{
    return (double)min64(sample * ruler->step, ruler->count - 1);
}

static void space_evenly(Ruler *ruler, RulerKind kind, double first, double last)
{
    ruler->kind = kind;
    ruler->step = ruler->count - 1;
    ruler->samples = 2;
    ruler->place[0] = first;
    ruler->place[1] = last;
}

static void choose_samples(Ruler *ruler, int most)
{
    ruler->step = divide_up(ruler->count - 1, most - 1);
    ruler->samples = (int)divide_up(ruler->count - 1, ruler->step) + 1;
}

/* The stored index of a sample. */
static int64_t stored_index(const Ruler *ruler, const Dimension *dimension, int sample)
{
    return dimension->taken.first + (int64_t)sample_index(ruler, sample) * dimension->taken.step;
}

static bool read_places(Ruler *ruler, Coordinates *coordinates, Error *error)
{
    const Dimension *dimension = coordinates->dimension;
    choose_samples(ruler, MOST_PIXELS);
    long double values[MOST_PIXELS];
    for (int got = 0; got < ruler->samples;) {
        Stretch part = {stored_index(ruler, dimension, got), ruler->step * dimension->taken.step,
                        max64(ruler->samples - 1 - got, 1)};
        if (!coordinates_read_part(coordinates, &part, values + got, error))
            return false;
        got += (int)part.count;
    }
    TimeScale scale;
    bool has_dates = units_read_times(&coordinates->units, &scale);
    ruler->kind = has_dates ? RULER_DATES : RULER_NUMBERS;
    ruler->calendar = has_dates ? scale.calendar : CALENDAR_UNKNOWN;
    for (int i = 0; i < ruler->samples; i++)
        ruler->place[i] = (double)(has_dates ? time_instant(&scale, values[i]) : values[i]);
    return true;
}

static bool is_pressure(const Units *units)
{
    return units->name[0] &&
           units_compare(units, &(Units){.name = "Pa"}, NULL) <= UNITS_CONVERTIBLE;
}

static bool read_names(Ruler *ruler, Variable *coordinates, const Dimension *dimension,
                       Error *error)
{
    Text name = {0};
    bool read = true;
    for (int64_t i = 0; read && i < ruler->count; i++) {
        Stretch one = {dimension->taken.first + i * dimension->taken.step, 1, 1};
        Text shown = {0};
        read = variable_read_stretch(coordinates, &one, &name, error);
        caption_add_text(&shown, text_string(&name));
        read =
            read && (string_list_add(&ruler->names, text_string(&shown)) || fail_no_memory(error));
        text_free(&shown);
    }
    text_free(&name);
    return read;
}

/* Reads what the attributes say of the coordinates, and those themselves if they are texts. */
static bool read_description(Ruler *ruler, const Dimension *dimension, Text *name, Error *error)
{
    const Metadata *owner = dimension->owner;
    Variable *data = variable_revisit(owner, metadata_first_file(owner), error);
    if (!data)
        return false;
    VariableAxis axis;
    variable_axis(data, dimension->stored_axis, NULL, &axis);
    Variable *own = axis.coordinates;
    Text positive = {0};
    if (own) {
        variable_add_string(own, "long_name", name);
        variable_add_string(own, "positive", &positive);
    }
    ruler->grows_down =
        positive.length > 0 ? strcasecmp(positive.data, "down") == 0 : is_pressure(&ruler->units);
    bool read = !own || !own->is_text || dimension->joined || ruler->count > MOST_NAMED ||
                read_names(ruler, own, dimension, error);
    text_free(&positive);
    variable_close(own);
    return variable_leave(data, read, "read its coordinates", error);
}

static void classify(Ruler *ruler, const CoordinateTraits *traits, const char *name)
{
    bool may_be_degrees = !traits->units.name[0] || units_are_degrees(&traits->units);
    if (units_are_latitudes(&traits->units) ||
        (may_be_degrees && (strcasecmp(name, "lat") == 0 || strcasecmp(name, "latitude") == 0)))
        ruler->kind = RULER_LATITUDES;
    /* Those of a rotated grid are not east of Greenwich. */
    else if (units_are_longitudes(&traits->units) ||
             (may_be_degrees &&
              (strcasecmp(name, "lon") == 0 || strcasecmp(name, "longitude") == 0)))
        ruler->kind = RULER_LONGITUDES;
}

static bool read_coordinates(Ruler *ruler, const Dimension *dimension, int64_t memory, Text *name,
                             Error *error)
{
    Coordinates coordinates;
    bool read = coordinates_open(&coordinates, dimension, metadata_first_file(dimension->owner),
                                 memory, error);
    CoordinateTraits traits = coordinates.traits;
    bool are_numbers = read && traits.length > 0 && !traits.is_text;
    read = read && (!are_numbers || read_places(ruler, &coordinates, error));
    ruler->units = coordinates.units;
    if (are_numbers)
        classify(ruler, &traits, dimension->name);
    if (coordinates.is_mixed)
        ruler->kind = RULER_INDEX;
    coordinates_close(&coordinates);
    return read && read_description(ruler, dimension, name, error);
}

/* The value at an index along the dimension, halfway along the auxiliary's other axes. */
static bool read_auxiliary(AuxiliaryFile *file, const Auxiliaries *list, int number,
                           int stored_axis, int64_t index, int64_t memory, double *value,
                           Error *error)
{
    const Auxiliary *item = &list->item[number];
    Stretch along[MOST_AUXILIARY_AXES];
    for (int i = 0; i < item->rank; i++)
        along[i] = (Stretch){item->axis[i] == stored_axis ? index : item->extent[i] / 2, 1, 1};
    Sample sample;
    bool read = auxiliary_file_sample(file, number, along, memory, &sample, error);
    *value = read && sample.count > 0 ? sample.value[0] : (double)NAN;
    return read;
}

/* One of a single axis, as in NeXus, gives places. The latitudes of a curved grid only tell north.
 */
static bool read_auxiliaries(Ruler *ruler, const Dimension *dimension, int64_t memory, Text *name,
                             Error *error)
{
    enum { SAMPLES = 129 };
    Auxiliaries list;
    AuxiliaryFile *file =
        auxiliary_file_open(dimension->owner, metadata_first_file(dimension->owner), &list, error);
    bool read = file != NULL;
    for (int i = 0; read && i < list.count && ruler->kind == RULER_INDEX; i++) {
        const Auxiliary *item = &list.item[i];
        bool gives_places = item->rank == 1 && item->axis[0] == dimension->stored_axis;
        if (!gives_places && !(item->rank > 1 && units_are_latitudes(&item->traits.units)))
            continue;
        choose_samples(ruler, gives_places ? SAMPLES : 2);
        for (int k = 0; read && k < ruler->samples; k++)
            read =
                read_auxiliary(file, &list, i, dimension->stored_axis,
                               stored_index(ruler, dimension, k), memory, &ruler->place[k], error);
        ruler->grows_down = !gives_places && !(ruler->place[1] > ruler->place[0]);
        if (!gives_places)
            continue;
        ruler->kind = RULER_NUMBERS;
        ruler->units = item->traits.units;
        classify(ruler, &item->traits, item->name);
        text_add(name, item->name);
    }
    auxiliary_file_close(file);
    return read;
}

static bool settle_places(Ruler *ruler)
{
    double *place = ruler->place;
    for (int i = 1; ruler->kind == RULER_LONGITUDES && i < ruler->samples; i++)
        if (fabs(place[i] - place[i - 1]) > FULL_TURN / 2.0 && ruler->samples > 2)
            place[i] -= FULL_TURN * round((place[i] - place[i - 1]) / FULL_TURN);
    for (int i = 1; i < ruler->samples; i++)
        if (!(fabs(place[i]) < 1e300 && fabs(place[0]) < 1e300 &&
              (place[1] > place[0] ? place[i] > place[i - 1] : place[i] < place[i - 1])))
            return false;
    return true;
}

static void write_label(Ruler *ruler, const char *name)
{
    const char *units = ruler->units.name;
    caption_add_text(&ruler->label, name);
    if (*name && ruler->kind == RULER_INDEX && ruler->names.count == 0)
        text_add(&ruler->label, " (index)");
    if (ruler->kind == RULER_DATES && ruler->calendar > CALENDAR_PROLEPTIC_GREGORIAN)
        text_printf(&ruler->label, " (%s calendar)", calendar_name(ruler->calendar));
    if (ruler->kind == RULER_NUMBERS)
        caption_add_units(&ruler->label, units);
}

bool ruler_read(Ruler *ruler, const Axis *axis, const Dimension *carrier, int64_t count,
                int64_t memory, Error *error)
{
    *ruler = (Ruler){.count = count, .grows_down = true};
    const Dimension *bare = axis->dimensions > 0 ? axis->dimension[0] : axis->unnamed;
    bool may_have_auxiliaries = bare && bare->owner && bare->owner->has_auxiliaries &&
                                !bare->joined && !bare->wrap.period && bare->taken.count == count &&
                                !axis->lost_coordinates && !axis->is_rearranged;
    Text name = {0};
    bool read = carrier
                    ? read_coordinates(ruler, carrier, memory, &name, error)
                    : !may_have_auxiliaries || read_auxiliaries(ruler, bare, memory, &name, error);
    if (ruler->kind == RULER_INDEX || !settle_places(ruler)) {
        ruler->grows_down |= carrier || ruler->kind != RULER_INDEX;
        space_evenly(ruler, RULER_INDEX, 0, (double)(count - 1));
    }
    write_label(ruler, name.length > 0 ? name.data : axis_name(axis) ? axis_name(axis) : "");
    read = read && ((!name.failed && !ruler->label.failed) || fail_no_memory(error));
    text_free(&name);
    return read;
}

void ruler_override(Ruler *ruler, const AxisOption *option)
{
    if (option->has_ends) {
        space_evenly(ruler, RULER_NUMBERS, option->ends[0], option->ends[1]);
        ruler->grows_down = false;
        ruler->units = (Units){0};
        string_list_free(&ruler->names);
        ruler->names = (StringList){0};
    }
    if (!option->label)
        return;
    Text typed = {0};
    text_add_bytes(&typed, option->label, (size_t)option->length);
    text_clear(&ruler->label);
    caption_add_text(&ruler->label, text_string(&typed));
    ruler->label.failed |= typed.failed;
    text_free(&typed);
}

double ruler_place(const Ruler *ruler, double index)
{
    int i = (int)clamp64((int64_t)(index / (double)ruler->step), 0, ruler->samples - 2);
    double fraction =
        (index - sample_index(ruler, i)) / (sample_index(ruler, i + 1) - sample_index(ruler, i));
    return ruler->place[i] + fraction * (ruler->place[i + 1] - ruler->place[i]);
}

double ruler_index(const Ruler *ruler, double place)
{
    const double *known = ruler->place;
    int low = 0;
    for (int high = ruler->samples - 1; high - low > 1;) {
        int middle = (low + high) / 2;
        *((known[middle] <= place) == (known[1] > known[0]) ? &low : &high) = middle;
    }
    double fraction = (place - known[low]) / (known[low + 1] - known[low]);
    return sample_index(ruler, low) +
           fraction * (sample_index(ruler, low + 1) - sample_index(ruler, low));
}

ValueRange ruler_span(const Ruler *ruler, double margin)
{
    double first = ruler_place(ruler, -margin);
    double last = ruler_place(ruler, (double)(ruler->count - 1) + margin);
    return (ValueRange){fmin(first, last), fmax(first, last)};
}

void ruler_free(Ruler *ruler)
{
    string_list_free(&ruler->names);
    text_free(&ruler->label);
}
