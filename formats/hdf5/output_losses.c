#include "formats/hdf5/output_losses.h"

#include "core/io.h"
#include "core/signals.h"
#include "formats/hdf5/attribute_writer.h"
#include "formats/hdf5/attributes.h"
#include "formats/hdf5/files.h"
#include "formats/hdf5/object_key.h"
#include "formats/hdf5/scales.h"
#include "formats/hdf5/shapes.h"

#include <string.h>

/* An input's variable, and those of its axes that the result still has. */
typedef struct {
    hid_t dataset;
    char path[PATH_MAX]; /* in the file that holds it */
    uint32_t remaining;  /* a bit for each stored axis */
} Variable;

/* CF looks for a name in the variable's own group first. */
static hid_t open_named(const Variable *variable, const char *name)
{
    char path[PATH_MAX];
    hid_t named = path_beside(path, variable->path, name)
                      ? H5Dopen2(variable->dataset, path, H5P_DEFAULT)
                      : H5I_INVALID_HID;
    return named < 0 && path_beside(path, "/", name)
               ? H5Dopen2(variable->dataset, path, H5P_DEFAULT)
               : named;
}

static uint64_t scale_address(hid_t dataset, int axis)
{
    hid_t scale = h5_open_scale(dataset, axis);
    uint64_t address = scale < 0 ? 0 : h5_object_key(scale).address;
    h5_release(scale);
    return address;
}

/* Whether `named` holds latitudes or longitudes along axes that all remain. */
static bool places_result(const Variable *variable, hid_t named)
{
    int rank = h5_dataset_shape(named).rank;
    bool places =
        rank > 0 && h5_attribute_begins(named, "units", "degree") && !h5_is_dimension_scale(named);
    for (int axis = 0; places && axis < rank; axis++) {
        uint64_t address = scale_address(named, axis);
        places = false;
        for (int own = 0; address && own < MAX_RANK; own++)
            places |=
                variable->remaining >> own & 1 && scale_address(variable->dataset, own) == address;
    }
    return places;
}

/* Whether `named` is a projection of the last two axes, and both remain. Plain latitudes and
 * longitudes say where they lie without one. */
static bool maps_result(const Variable *variable, hid_t named)
{
    int rank = h5_dataset_shape(variable->dataset).rank;
    uint32_t horizontal = rank < 2 ? 1 : 3U << (rank - 2);
    return (variable->remaining & horizontal) == horizontal &&
           !h5_attribute_is(named, "grid_mapping_name", "latitude_longitude");
}

/* Adds the variables that the attribute names, that `matter`, and that the output does not name. */
static void add_lost(Text *lost, const H5Output *output, const Variable *variable,
                     const char *attribute, bool (*matters)(const Variable *variable, hid_t named))
{
    Text names = {0};
    if (H5Aexists(output->dataset, attribute) <= 0)
        h5_attribute_string(variable->dataset, attribute, 0, &names);
    for (char *rest = names.data, *name; (name = strsep(&rest, " :"));) {
        hid_t named = *name ? open_named(variable, name) : H5I_INVALID_HID;
        if (named >= 0 && !h5_is_dimension_scale(named) && matters(variable, named))
            text_printf(lost, "%s%s", lost->length ? "," : "", name);
        h5_release(named);
    }
    text_free(&names);
}

static uint32_t remaining_axes(const Axes *axes, const Metadata *input)
{
    uint32_t remaining = 0;
    for (const Axis *axis = axes->axis; axis < axes->axis + axes->rank; axis++)
        for (int i = 0; i < axis->dimensions && !axis->lost_coordinates; i++)
            if (axis->dimension[i]->owner == input)
                remaining |= 1U << axis->dimension[i]->stored_axis;
    return remaining;
}

/* Adds a line if the input has a grid that still holds for the result. */
static bool add_lost_grid(Text *lines, const H5Output *output, const Axes *axes,
                          const Metadata *input, Error *error)
{
    int file = metadata_first_file(input);
    Variable variable = {h5_reopen(input, file, error), .remaining = remaining_axes(axes, input)};
    if (variable.dataset < 0)
        return false;
    H5Iget_name(variable.dataset, variable.path, sizeof variable.path);
    Text lost[2] = {0};
    add_lost(&lost[0], output, &variable, "grid_mapping", maps_result);
    add_lost(&lost[1], output, &variable, "coordinates", places_result);
    h5_release(variable.dataset);
    signals_blame_file(output->staged.label);
    const char *mapping = text_string(&lost[0]);
    const char *places = text_string(&lost[1]);
    if (*mapping || *places) {
        const char *comma = *mapping && *places ? "," : "";
        text_printf(lines,
                    "lacks the grid of %s, without which other programs misplace its cells; copy "
                    "that afterwards with 'ncks -A -C -v %s%s%s IN.nc OUT.nc', and give",
                    input->label, mapping, comma, places);
        for (char *next = lost[1].data; next && (next = strchr(next, ','));)
            *next = ' ';
        if (*mapping)
            text_printf(lines, " --attr grid_mapping=%s", mapping);
        if (*places)
            text_printf(lines, " --attr 'coordinates=%s'", places);
        text_add(lines, "\n");
    }
    text_free(&lost[0]);
    text_free(&lost[1]);
    return true;
}

/* The first input that has one speaks for all, since they share it. */
static bool add_lost_grids(Text *lines, const H5Output *output, const Axes *axes, Error *error)
{
    const Axis *last = &axes->axis[axes->rank > 0 ? axes->rank - 1 : 0];
    size_t before = lines->length;
    for (int i = 0; axes->rank > 0 && i < last->dimensions && lines->length == before; i++) {
        const Metadata *input = last->dimension[i]->owner;
        if (input->files.count > 0 && !add_lost_grid(lines, output, axes, input, error))
            return false;
    }
    return true;
}

static bool add_recorded(Text *lines, const Metadata *original, Error *error)
{
    hid_t outline = h5_reopen(original, 0, error);
    if (outline >= 0)
        h5_attribute_string(outline, H5_LOSSES_ATTRIBUTE, 0, lines);
    h5_release(outline);
    return outline >= 0;
}

bool h5_report_losses(const H5Output *output, const OutputOptions *options, const Result *result,
                      Error *error)
{
    if (!output->is_netcdf && options->shard.count == 0)
        return true;
    const Axes *axes = &result->axes;
    Text lines = {0};
    bool done = !result->is_merged || add_recorded(&lines, result->original, error);
    for (int axis = 0; axis < axes->rank; axis++)
        if (output->kept[axis].loss)
            text_printf(&lines, "has no coordinates for %s, since %s\n",
                        axis_name(&axes->axis[axis]), output->kept[axis].loss);
    done = done && add_lost_grids(&lines, output, axes, error) &&
           (!lines.failed || fail_no_memory(error));
    if (done && lines.length > 0 && !output->is_netcdf)
        done = h5_attribute_set_text(output->dataset, H5_LOSSES_ATTRIBUTE, lines.data, false) ||
               h5_fail(error, ERROR_IO, output->staged.label, "write");
    for (char *rest = lines.data, *line; done && output->is_netcdf && (line = strsep(&rest, "\n"));)
        done =
            !*line || warnings_add(options->warnings, error, "%s: %s", output->staged.label, line);
    text_free(&lines);
    return done;
}
