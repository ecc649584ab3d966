#include "formats/cf/lost_grid.h"

#include "core/signals.h"
#include "core/sizes.h"
#include "formats/cf/auxiliary_variables.h"
#include "formats/hdf5/library/attributes.h"
#include "formats/hdf5/library/files.h"
#include "formats/hdf5/library/filters.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/scales/scales.h"

#include <inttypes.h>
#include <string.h>

#define LACKS "lacks the grid of "

/* What keeps ncks from copying a grid, from the least to the worst. */
typedef enum { NOTHING, FLIPPED, ELSEWHERE, CLASH, SHIFTED } Obstacle;

/* What the output lacks of one input's grid. */
typedef struct {
    const H5Output *output;
    const Axes *axes;
    const Metadata *input;
    hid_t dataset;
    char path[PATH_MAX]; /* in the file that holds it */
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
    const H5Output *output = loss->output;
    Text name = {0};
    if (output->is_netcdf)
        h5_add_dimension_name(output->dataset, number, NULL, &name);
    else
        text_add(&name, axis_name(&loss->axes->axis[number]));
    bool is_renamed = strcmp(text_string(&name), dimension->name) != 0;
    text_free(&name);
    if (strrchr(loss->path, '/') != loss->path || dimension->joined ||
        strcmp(axis_name(&loss->axes->axis[number]), dimension->name) != 0)
        return ELSEWHERE;
    if (is_renamed || (output->is_netcdf && strrchr(output->path, '/') != output->path))
        return CLASH;
    return dimension->taken.step < 0 ? FLIPPED : NOTHING;
}

/* The variable of that name in the output's file. A part has none of its own. */
static hid_t open_namesake(const Loss *loss, const char *name)
{
    const H5Output *output = loss->output;
    return output->is_netcdf ? h5_open_beside(output->file, output->path, name) : H5I_INVALID_HID;
}

/* Whether the output's variable lies along the result's axes and has the input's values there. */
static bool fits_result(const Loss *loss, hid_t variable, const Auxiliary *placed, hid_t namesake)
{
    Auxiliary own;
    Stretch along[2][MOST_AUXILIARY_AXES];
    if (!h5_place_auxiliary(loss->output->dataset, namesake, &own) || own.rank != placed->rank)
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
    Error ignored;
    return h5_read_sample(variable, along[0], "", loss->memory, &sample[0], &ignored) &&
           h5_read_sample(namesake, along[1], "", loss->memory, &sample[1], &ignored) &&
           memcmp(sample[0].value, sample[1].value, (size_t)sample[0].count * sizeof(double)) == 0;
}

/* Programs weight cells by their bounds, so those must go along. */
static void add_absent(Loss *loss, hid_t variable, const char *name)
{
    add_word(&loss->absent, ",", name);
    Text bounds = {0};
    h5_attribute_string(variable, "bounds", 0, &bounds);
    hid_t found =
        bounds.length ? h5_open_beside(loss->dataset, loss->path, bounds.data) : H5I_INVALID_HID;
    if (found >= 0)
        add_word(&loss->absent, ",", bounds.data);
    h5_release(found);
    text_free(&bounds);
}

/* Tells whether the variable is a part of the result's grid. If so it notes what the
 * output's file has in its place. */
typedef bool Examiner(Loss *loss, hid_t variable, const char *name, hid_t namesake);

static bool examine_field(Loss *loss, hid_t variable, const char *name, hid_t namesake)
{
    Auxiliary placed;
    int number;
    if (!h5_place_auxiliary(loss->dataset, variable, &placed))
        return false;
    for (int i = 0; i < placed.rank; i++)
        if (!remaining(loss, placed.axis[i], &number))
            return false;
    for (int i = 0; i < placed.rank; i++) {
        const Dimension *dimension = remaining(loss, placed.axis[i], &number);
        if (is_shifted(&loss->axes->axis[number], dimension))
            meet(loss, SHIFTED);
        if (namesake < 0) {
            meet(loss, obstacle_along(loss, dimension, number));
            loss->spanned |= 1U << placed.axis[i];
        }
    }
    if (namesake < 0)
        add_absent(loss, variable, name);
    else if (!fits_result(loss, variable, &placed, namesake))
        meet(loss, CLASH);
    return true;
}

static bool examine_place(Loss *loss, hid_t variable, const char *name, hid_t namesake)
{
    return h5_attribute_begins(variable, "units", "degree") &&
           examine_field(loss, variable, name, namesake);
}

/* The attribute reads "area: NAME", and may go on with a volume. */
static bool examine_area(Loss *loss, hid_t variable, const char *name, hid_t namesake)
{
    return !loss->measures.length && examine_field(loss, variable, name, namesake);
}

static herr_t compare_attribute(hid_t object, const char *name, const H5A_info_t *about,
                                void *other)
{
    (void)about;
    return !h5_is_bookkeeping(name) && !h5_same_attribute(object, *(hid_t *)other, name);
}

/* A projection is of the last two axes, and holds if both remain. Plain latitudes and longitudes
 * say where they lie without one. */
static bool examine_mapping(Loss *loss, hid_t variable, const char *name, hid_t namesake)
{
    int rank = h5_dataset_shape(loss->dataset).rank;
    if (!remaining(loss, rank - 1, &(int){0}) ||
        (rank > 1 && !remaining(loss, rank - 2, &(int){0})) ||
        h5_dataset_shape(variable).rank > 1 || h5_attribute_begins(variable, "units", "degree") ||
        h5_attribute_is(variable, "grid_mapping_name", "latitude_longitude"))
        return false;
    if (namesake < 0)
        add_absent(loss, variable, name);
    else if (H5Aiterate2(variable, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, compare_attribute,
                         &namesake) != 0)
        meet(loss, CLASH);
    return true;
}

/* Adds to `names` the variables of the grid that the attribute names. If the output has the
 * attribute, they count only where it names a variable that does not fit. */
static void examine(Loss *loss, const char *attribute, Examiner *examiner, Text *names)
{
    Text value = {0};
    Text given = {0};
    bool is_given = H5Aexists(loss->output->dataset, attribute) > 0;
    h5_attribute_string(loss->dataset, attribute, 0, &value);
    h5_attribute_string(loss->output->dataset, attribute, 0, &given);
    for (char *rest = value.data, *name; (name = strsep(&rest, " "));) {
        /* A word that ends in a colon is a role, or a projection before its coordinates. */
        if (strchr(name, ':') && examiner != examine_mapping)
            continue;
        name[strcspn(name, ":")] = '\0';
        hid_t variable = *name ? h5_open_beside(loss->dataset, loss->path, name) : H5I_INVALID_HID;
        hid_t namesake = variable >= 0 ? open_namesake(loss, name) : H5I_INVALID_HID;
        if (variable >= 0 && !h5_is_dimension_scale(variable) &&
            (!is_given || (namesake >= 0 && strstr(text_string(&given), name))) &&
            examiner(loss, variable, name, namesake) && (!is_given || loss->obstacle == CLASH))
            add_word(names, " ", name);
        h5_release(namesake);
        h5_release(variable);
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
    loss->dataset = h5_reopen(loss->input, metadata_first_file(loss->input), error);
    if (loss->dataset < 0)
        return false;
    H5Iget_name(loss->dataset, loss->path, sizeof loss->path);
    examine(loss, "grid_mapping", examine_mapping, &loss->mapping);
    examine(loss, "coordinates", examine_place, &loss->places);
    bool is_lost = loss->mapping.length || loss->places.length;
    if (is_lost && h5_attribute_begins(loss->dataset, "cell_measures", "area:"))
        examine(loss, "cell_measures", examine_area, &loss->measures);
    h5_release(loss->dataset);
    signals_blame_file(loss->output->staged->label);
    if (is_lost && loss->obstacle != SHIFTED)
        add_line(line, loss);
    Text *texts[] = {&loss->mapping, &loss->places, &loss->measures, &loss->absent};
    for (int i = 0; i < COUNT_OF(texts); i++)
        text_free(texts[i]);
    return true;
}

/* The inputs share the grid, so the one from which it is easiest to copy speaks for all. */
bool h5_add_lost_grid(Text *lines, const H5Output *output, const Axes *axes, int64_t memory,
                      Error *error)
{
    const Axis *last = &axes->axis[axes->rank > 0 ? axes->rank - 1 : 0];
    Text best = {0};
    Obstacle least = SHIFTED;
    bool read = true;
    h5_register_codecs();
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

bool h5_settles_lost_grid(const H5Output *output, const char *line)
{
    return strncmp(line, LACKS, strlen(LACKS)) == 0 &&
           (H5Aexists(output->dataset, "coordinates") > 0 ||
            H5Aexists(output->dataset, "grid_mapping") > 0);
}
