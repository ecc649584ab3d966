#include "formats/cf/lost_grid.h"

#include "core/sizes.h"
#include "formats/cf/auxiliary_variables.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"

#include <inttypes.h>
#include <string.h>

#define LACKS "lacks the grid of "

/* What keeps ncks from copying a grid, from the least to the worst. */
typedef enum { NOTHING, FLIPPED, ELSEWHERE, CLASH, SHIFTED } Obstacle;

/* What the output lacks of one input's grid. */
typedef struct {
    Variable *output;
    const Axes *axes;
    const Metadata *input;
    Variable *data;
    int64_t memory;
    Text mapping, places, measures; /* the attributes to give */
    Text absent;                    /* the variables to copy, with commas */
    uint32_t spanned;               /* a bit for each stored axis of those */
    Obstacle obstacle;
} Loss;

static void add_word(Text *list, const char *separator, const char *word)
{
    text_printf(list, "%s%s", list->length ? separator : "", word);
}

static void meet(Loss *loss, Obstacle obstacle)
{
    loss->obstacle = obstacle > loss->obstacle ? obstacle : loss->obstacle;
}

/* The input's dimension for a stored axis, if the result still has it; and there its `number`. */
static const Dimension *remaining(const Loss *loss, int stored_axis, int *number)
{
    for (*number = 0; *number < loss->axes->rank; ++*number) {
        const Axis *axis = &loss->axes->axis[*number];
        for (int i = 0; i < axis->dimensions && !axis->lost_coordinates; i++)
            if (axis->dimension[i]->owner == loss->input &&
                axis->dimension[i]->stored_axis == stored_axis)
                return axis->dimension[i];
    }
    return NULL;
}

/* Whether another operand takes other cells of the same axis, so that the result has no one grid. A
 * flip of another file may just line that up. */
static bool is_shifted(const Axis *axis, const Dimension *own)
{
    for (int i = 0; i < axis->dimensions; i++) {
        const Dimension *other = axis->dimension[i];
        const StringList *files = &other->owner->files;
        if (other->extent == own->extent &&
            memcmp(&other->taken, &own->taken, sizeof(Stretch)) != 0 &&
            ((other->taken.step > 0) == (own->taken.step > 0) ||
             (files->count > 0 && strcmp(files->items[0], own->owner->files.items[0]) == 0)))
            return true;
    }
    return false;
}

/* ncks goes by the names of groups and dimensions. */
static Obstacle obstacle_along(const Loss *loss, const Dimension *dimension, int number)
{
    Variable *output = loss->output;
    Text name = {0};
    if (output->dataset->is_cf)
        variable_axis(output, number, &name, NULL);
    else
        text_add(&name, axis_name(&loss->axes->axis[number]));
    bool is_renamed = strcmp(text_string(&name), dimension->name) != 0;
    text_free(&name);
    if (strrchr(loss->data->path, '/') != loss->data->path || dimension->joined ||
        strcmp(axis_name(&loss->axes->axis[number]), dimension->name) != 0)
        return ELSEWHERE;
    if (is_renamed || (output->dataset->is_cf && strrchr(output->path, '/') != output->path))
        return CLASH;
    return dimension->taken.step < 0 ? FLIPPED : NOTHING;
}

/* The variable of that name in the output's file. A part has none of its own. */
static Variable *open_namesake(const Loss *loss, const char *name)
{
    Variable *output = loss->output;
    return output->dataset->is_cf ? variable_open_beside(output, name) : NULL;
}

/* Whether the output's variable lies along the result's axes and has the input's values there. */
static bool fits_result(const Loss *loss, Variable *variable, const Auxiliary *placed,
                        Variable *namesake)
{
    Auxiliary own;
    Stretch along[2][MOST_AUXILIARY_AXES];
    if (!cf_place_auxiliary(loss->output, namesake, &own) || own.rank != placed->rank)
        return false;
    for (int i = 0; i < own.rank; i++) {
        int number;
        const Dimension *dimension = remaining(loss, placed->axis[i], &number);
        if (!dimension || dimension->joined || number != own.axis[i] ||
            dimension->taken.count != own.extent[i])
            return false;
        along[0][i] = dimension->taken;
        along[1][i] = (Stretch){0, 1, own.extent[i]};
    }
    Sample sample[2];
    Error cause = {0};
    bool read = cf_read_sample(variable, along[0], variable->dataset->label, loss->memory,
                               &sample[0], &cause) &&
                cf_read_sample(namesake, along[1], namesake->dataset->label, loss->memory,
                               &sample[1], &cause);
    if (!read && cause.kind == ERROR_IO)
        dataset_note(&cause);
    return read &&
           memcmp(sample[0].value, sample[1].value, (size_t)sample[0].count * sizeof(double)) == 0;
}

/* Programs weight cells by their bounds, so those must go along. */
static void add_absent(Loss *loss, Variable *variable, const char *name)
{
    add_word(&loss->absent, ",", name);
    Text bounds = {0};
    variable_add_string(variable, "bounds", &bounds);
    Variable *found = bounds.length ? variable_open_beside(loss->data, bounds.data) : NULL;
    if (found)
        add_word(&loss->absent, ",", bounds.data);
    variable_close(found);
    text_free(&bounds);
}

/* Tells whether the variable is a part of the result's grid. If so it notes what the
 * output's file has in its place. */
typedef bool Examiner(Loss *loss, Variable *variable, const char *name, Variable *namesake);

static bool examine_field(Loss *loss, Variable *variable, const char *name, Variable *namesake)
{
    Auxiliary placed;
    int number;
    if (!cf_place_auxiliary(loss->data, variable, &placed))
        return false;
    for (int i = 0; i < placed.rank; i++)
        if (!remaining(loss, placed.axis[i], &number))
            return false;
    for (int i = 0; i < placed.rank; i++) {
        const Dimension *dimension = remaining(loss, placed.axis[i], &number);
        if (is_shifted(&loss->axes->axis[number], dimension))
            meet(loss, SHIFTED);
        if (!namesake) {
            meet(loss, obstacle_along(loss, dimension, number));
            loss->spanned |= 1U << placed.axis[i];
        }
    }
    if (!namesake)
        add_absent(loss, variable, name);
    else if (!fits_result(loss, variable, &placed, namesake))
        meet(loss, CLASH);
    return true;
}

static bool examine_place(Loss *loss, Variable *variable, const char *name, Variable *namesake)
{
    return variable_begins(variable, "units", "degree") &&
           examine_field(loss, variable, name, namesake);
}

/* The attribute reads "area: NAME", and may go on with a volume. */
static bool examine_area(Loss *loss, Variable *variable, const char *name, Variable *namesake)
{
    return !loss->measures.length && examine_field(loss, variable, name, namesake);
}

static bool has_attributes_of(Variable *namesake, Variable *variable)
{
    StringList names = {0};
    bool same = variable_list_attributes(variable, false, &names, &(Error){0});
    for (int i = 0; same && i < names.count; i++)
        same = attribute_is_bookkeeping(names.items[i]) ||
               variables_agree(variable, namesake, names.items[i]);
    string_list_free(&names);
    return same;
}

/* A projection is of the last two axes, and holds if both remain. Plain latitudes and longitudes
 * say where they lie without one. */
static bool examine_mapping(Loss *loss, Variable *variable, const char *name, Variable *namesake)
{
    int rank = loss->data->shape.rank;
    if (!remaining(loss, rank - 1, &(int){0}) ||
        (rank > 1 && !remaining(loss, rank - 2, &(int){0})) || variable->shape.rank > 1 ||
        variable_begins(variable, "units", "degree") ||
        variable_says(variable, "grid_mapping_name", "latitude_longitude"))
        return false;
    if (!namesake)
        add_absent(loss, variable, name);
    else if (!has_attributes_of(namesake, variable))
        meet(loss, CLASH);
    return true;
}

/* Adds to `names` the variables of the grid that the attribute names. If the output has the
 * attribute, they count only where it names a variable that does not fit. */
static void examine(Loss *loss, const char *attribute, Examiner *examiner, Text *names)
{
    Text value = {0};
    Text given = {0};
    bool is_given = variable_has(loss->output, attribute);
    variable_add_string(loss->data, attribute, &value);
    variable_add_string(loss->output, attribute, &given);
    for (char *rest = value.data, *name; (name = strsep(&rest, " "));) {
        /* A word that ends in a colon is a role, or a projection before its coordinates. */
        if (strchr(name, ':') && examiner != examine_mapping)
            continue;
        name[strcspn(name, ":")] = '\0';
        Variable *variable = *name ? variable_open_beside(loss->data, name) : NULL;
        Variable *namesake = variable ? open_namesake(loss, name) : NULL;
        if (variable && !variable->is_coordinates &&
            (!is_given || (namesake && strstr(text_string(&given), name))) &&
            examiner(loss, variable, name, namesake) && (!is_given || loss->obstacle == CLASH))
            add_word(names, " ", name);
        variable_close(namesake);
        variable_close(variable);
    }
    text_free(&given);
    text_free(&value);
}

static void add_attributes(Text *line, const Loss *loss)
{
    text_add(line, "give");
    if (loss->mapping.length)
        text_printf(line, " --attr grid_mapping=%s", loss->mapping.data);
    if (loss->measures.length)
        text_printf(line, " --attr 'cell_measures=area: %s'", loss->measures.data);
    if (loss->places.length)
        text_printf(line, " --attr 'coordinates=%s'", loss->places.data);
}

static void add_command(Text *line, const Loss *loss)
{
    bool flips = loss->obstacle == FLIPPED;
    text_add(line, flips ? "flip the input with 'ncpdq" : "copy that afterwards with 'ncks -A -C");
    for (int axis = 0; axis < MAX_RANK; axis++) {
        const Dimension *own = loss->spanned >> axis & 1 ? remaining(loss, axis, &(int){0}) : NULL;
        if (own && flips && own->taken.step < 0)
            text_printf(line, " -a -%s", own->name);
        if (own && !flips && own->taken.count != own->extent)
            text_printf(
                line, " -d %s,%" PRId64 ",%" PRId64 ",%" PRId64, own->name, own->taken.first,
                own->taken.first + (own->taken.count - 1) * own->taken.step, own->taken.step);
    }
    if (flips)
        text_add(line, " IN.nc FLIPPED.nc', not with a slice, so that it can be copied");
    else
        text_printf(line, " -v %s IN.nc OUT.nc', and ", loss->absent.data);
}

static void add_line(Text *line, const Loss *loss)
{
    text_printf(line, LACKS "%s, without which other programs misplace its cells; ",
                loss->input->label);
    if (loss->obstacle == CLASH)
        text_add(line, "the file or group has another, so write to the root of a new file");
    else if (loss->obstacle == ELSEWHERE)
        text_add(line, "it is in several files, in a group or on other dimensions, so add it with "
                       "another program, or write .h5, which needs none");
    else if (loss->absent.length)
        add_command(line, loss);
    else
        text_add(line, "the file has it, so ");
    if (loss->obstacle == NOTHING)
        add_attributes(line, loss);
    text_add(line, "\n");
}

/* Adds a line if the input has a grid that the output lacks. */
static bool examine_input(Text *line, Loss *loss, Error *error)
{
    loss->data = variable_revisit(loss->input, metadata_first_file(loss->input), error);
    if (!loss->data)
        return false;
    examine(loss, "grid_mapping", examine_mapping, &loss->mapping);
    examine(loss, "coordinates", examine_place, &loss->places);
    bool is_lost = loss->mapping.length || loss->places.length;
    if (is_lost && variable_begins(loss->data, "cell_measures", "area:"))
        examine(loss, "cell_measures", examine_area, &loss->measures);
    if (is_lost && loss->obstacle != SHIFTED)
        add_line(line, loss);
    Text *texts[] = {&loss->mapping, &loss->places, &loss->measures, &loss->absent};
    for (int i = 0; i < COUNT_OF(texts); i++)
        text_free(texts[i]);
    /* A comparison that could not be made looks like a difference, so this must fail then. */
    return variable_leave(loss->data, true, "read its grid", error);
}

/* The inputs share the grid, so the one from which it is easiest to copy speaks for all. */
bool cf_add_lost_grid(Text *lines, Variable *output, const Axes *axes, int64_t memory, Error *error)
{
    const Axis *last = &axes->axis[axes->rank > 0 ? axes->rank - 1 : 0];
    Text best = {0};
    Obstacle least = SHIFTED;
    bool read = true;
    for (int i = 0; read && axes->rank > 0 && i < last->dimensions && least != NOTHING; i++) {
        Loss loss = {output, axes, last->dimension[i]->owner, .memory = memory};
        Text line = {0};
        read = loss.input->files.count == 0 || examine_input(&line, &loss, error);
        if (line.length > 0 && loss.obstacle < least) {
            text_clear(&best);
            text_add(&best, line.data);
            least = loss.obstacle;
        }
        text_free(&line);
    }
    text_add(lines, text_string(&best));
    text_free(&best);
    return read;
}

bool cf_settles_lost_grid(Variable *output, const char *line)
{
    return strncmp(line, LACKS, strlen(LACKS)) == 0 &&
           (variable_has(output, "coordinates") || variable_has(output, "grid_mapping"));
}
