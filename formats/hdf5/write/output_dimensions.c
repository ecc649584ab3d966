#include "formats/hdf5/write/output_dimensions.h"

#include "core/io.h"
#include "formats/cf/netcdf_names.h"
#include "formats/hdf5/library/attributes.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/tree.h"
#include "formats/hdf5/scales/scales.h"
#include "formats/hdf5/write/attribute_writer.h"
#include "formats/hdf5/write/coordinates.h"

#include <hdf5_hl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 240, NAME_CAPACITY = NETCDF_NAME_CAPACITY }; /* with room for a number */

/* The scale that an axis needs. */
typedef struct {
    const H5Output *output;
    Estate *estate;
    int axis;
    int64_t length;
    hid_t coordinates; /* nameless; negative for a bare dimension */
} Wanted;

static const char *last_name(const H5Output *output)
{
    return strrchr(output->path, '/') + 1;
}

/* Labels may have a second axis, of characters. */
static int64_t dimension_length(hid_t scale)
{
    Shape shape = h5_dataset_shape(scale);
    if (shape.rank < 1 || shape.rank > 2)
        return LENGTH_UNKNOWN;
    if (!h5_is_unlimited(scale, 0))
        return shape.dim[0];
    ScaleIndex index = {0};
    int64_t length = scale_index_length(&index, scale, shape.dim[0]);
    scale_index_free(&index);
    return length;
}

static bool can_share(const Wanted *wanted, hid_t object)
{
    const H5Output *output = wanted->output;
    if (H5Iget_type(object) != H5I_DATASET || !h5_is_dimension_scale(object) ||
        h5_is_bare_dimension(object) != (wanted->coordinates < 0) ||
        dimension_length(object) != wanted->length)
        return false;
    /* xarray cannot work with one dimension twice. */
    for (int earlier = 0; earlier < wanted->axis; earlier++)
        if (H5DSis_attached(output->dataset, object, (unsigned)earlier) > 0)
            return false;
    return wanted->coordinates < 0 || h5_same_coordinates(output, wanted->coordinates, object);
}

/* Sets `path` to what `name` means in the dataset's group: the nearest of that name there or above,
 * which a new one would hide. False, with a path in that group, if there is none. */
static bool look_up(const H5Output *output, const char *name, char *path, size_t capacity)
{
    int own = (int)(last_name(output) - output->path);
    for (int length = own; length > 0; length--) {
        snprintf(path, capacity, "%.*s%s", length, output->path, name);
        if (output->path[length - 1] == '/' && H5Lexists(output->file, path, H5P_DEFAULT) > 0)
            return true;
    }
    snprintf(path, capacity, "%.*s%s", own, output->path, name);
    return false;
}

static hid_t link_new_scale(const Wanted *wanted, const char *path, const char *name)
{
    char bare[sizeof H5_BARE_DIMENSION + 32];
    snprintf(bare, sizeof bare, H5_BARE_DIMENSION "%10" PRId64, wanted->length);
    hid_t scale = wanted->coordinates;
    if (scale < 0)
        scale = h5_create_scale(wanted->output, wanted->axis, H5T_IEEE_F32BE, NULL);
    else
        H5Iinc_ref(scale);
    if (scale >= 0 && h5_admit_strings(wanted->output, scale) &&
        H5Olink(scale, wanted->output->file, path, H5P_DEFAULT, H5P_DEFAULT) >= 0 &&
        H5DSset_scale(scale, wanted->coordinates < 0 ? bare : name) >= 0)
        return scale;
    h5_release(scale);
    return H5I_INVALID_HID;
}

/* Takes the number off the name of the scale's bounds too, if it can. */
static bool rename_bounds(const H5Output *output, hid_t scale, const char *scale_path)
{
    Text name = {0};
    char path[2][PATH_MAX];
    h5_attribute_string(scale, "bounds", 0, &name);
    size_t stem = name.length > strlen(SECOND_NAME) ? name.length - strlen(SECOND_NAME) : 0;
    bool is_numbered = stem > 0 && strcmp(name.data + stem, SECOND_NAME) == 0 &&
                       path_beside(path[0], scale_path, name.data);
    if (is_numbered)
        name.data[stem] = '\0';
    bool done =
        !is_numbered || !path_beside(path[1], scale_path, name.data) ||
        H5Lexists(output->file, path[0], H5P_DEFAULT) <= 0 ||
        H5Lexists(output->file, path[1], H5P_DEFAULT) != 0 ||
        (H5Lmove(output->file, path[0], output->file, path[1], H5P_DEFAULT, H5P_DEFAULT) >= 0 &&
         h5_attribute_set_text(scale, "bounds", name.data, output->is_netcdf));
    text_free(&name);
    return done;
}

/* For a name that has just become free. An earlier run of the same jobs may have had to number the
 * very scale that is wanted, which then gets the name. */
static hid_t take_freed_name(const Wanted *wanted, const char *path, const char *name)
{
    hid_t file = wanted->output->file;
    char numbered[sizeof wanted->output->path + NAME_CAPACITY + sizeof SECOND_NAME];
    snprintf(numbered, sizeof numbered, "%s" SECOND_NAME, path);
    hid_t scale = h5_open_if_hard(file, numbered);
    if (scale < 0 || !can_share(wanted, scale)) {
        h5_release(scale);
        return link_new_scale(wanted, path, name);
    }
    if (H5Lmove(file, numbered, file, path, H5P_DEFAULT, H5P_DEFAULT) >= 0 &&
        (wanted->coordinates < 0 || H5LTset_attribute_string(file, path, "NAME", name) >= 0) &&
        rename_bounds(wanted->output, scale, path))
        return scale;
    h5_release(scale);
    return H5I_INVALID_HID;
}

/* Opens or makes the scale, and changes `name` to the one that it has. */
static hid_t place_scale(const Wanted *wanted, char name[NAME_CAPACITY])
{
    hid_t file = wanted->output->file;
    size_t stem = strlen(name);
    bool yields = wanted->coordinates < 0 &&
                  file_plan_reserves(wanted->output->plan, wanted->output->path, name);
    snprintf(name + stem, NAME_CAPACITY - stem, "%s", yields ? SECOND_NAME : "");
    for (int number = 2 + yields;; number++) {
        char path[sizeof wanted->output->path + NAME_CAPACITY];
        if (!look_up(wanted->output, name, path, sizeof path))
            return link_new_scale(wanted, path, name);
        hid_t object = h5_open_if_hard(file, path);
        if (object >= 0 && can_share(wanted, object))
            return object;
        bool is_free = false;
        bool sound =
            object < 0 || h5_retire_scale(wanted->output, wanted->estate, object, &is_free);
        h5_release(object);
        if (!sound || is_free)
            return sound ? take_freed_name(wanted, path, name) : H5I_INVALID_HID;
        snprintf(name + stem, NAME_CAPACITY - stem, "_%d", number);
    }
}

/* A label may be any text, and a link's name may not. */
static void choose_name(const H5Output *output, const char *label, int axis,
                        char name[NAME_CAPACITY])
{
    if (!label || strlen(label) > LONGEST_NAME || strcmp(label, ".") == 0)
        snprintf(name, NAME_CAPACITY, "dim_%d", axis);
    else if (output->is_netcdf)
        netcdf_mend_name(name, label, strlen(label));
    else
        snprintf(name, NAME_CAPACITY, "%s", label);
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '_';
}

static bool write_dimension(const H5Output *output, Estate *estate, int number, const Axis *axis,
                            Error *error)
{
    Wanted wanted = {output, estate, number, h5_dataset_shape(output->dataset).dim[number],
                     H5I_INVALID_HID};
    if (!h5_copy_coordinates(output, number, &wanted.coordinates, error))
        return false;
    const char *label = axis_name(axis);
    char name[NAME_CAPACITY] = "";
    bool written = true;
    if (output->is_netcdf || wanted.coordinates >= 0) {
        choose_name(output, label, number, name);
        hid_t scale = place_scale(&wanted, name);
        if (file_plan_has_coordinates(output->plan, output->path, name))
            output->kept[number].loss = NULL;
        written = scale >= 0 && H5DSattach_scale(output->dataset, scale, (unsigned)number) >= 0;
        h5_release(scale);
    }
    if (written && label && !output->is_netcdf && strcmp(label, name) != 0)
        written = H5DSset_label(output->dataset, (unsigned)number, label) >= 0;
    written = written || h5_fail(error, ERROR_IO, output->staged->label, "write its dimensions");
    h5_release(wanted.coordinates);
    return written;
}

bool h5_give_bare_dimension(const H5Output *output, int axis, const char *label)
{
    if (!output->is_netcdf)
        return H5DSset_label(output->dataset, (unsigned)axis, label) >= 0;
    Wanted wanted = {output, &(Estate){.scales = 0}, axis,
                     h5_dataset_shape(output->dataset).dim[axis], H5I_INVALID_HID};
    char name[NAME_CAPACITY];
    choose_name(output, label, axis, name);
    hid_t scale = place_scale(&wanted, name);
    bool attached = scale >= 0 && H5DSattach_scale(output->dataset, scale, (unsigned)axis) >= 0;
    h5_release(scale);
    return attached;
}

/* `label` names the axis, as it did before. */
static bool keep_label(const H5Output *output, int axis, const char *label)
{
    Text name = {0};
    h5_release(h5_examine_axis(output->dataset, axis, NULL, &name, &(bool){false}));
    bool kept = output->is_netcdf || strcmp(text_string(&name), label) == 0 ||
                H5DSset_label(output->dataset, (unsigned)axis, label) >= 0;
    text_free(&name);
    return kept;
}

static bool become_scale(const H5Output *output, const ScaleUsers *heirs)
{
    bool done = H5DSset_scale(output->dataset, last_name(output)) >= 0;
    for (int i = 0; done && i < heirs->count; i++) {
        hid_t heir = h5_open_user(output->file, &heirs->items[i]);
        done = H5DSattach_scale(heir, output->dataset, (unsigned)heirs->items[i].axis) >= 0;
        h5_release(heir);
    }
    return done;
}

bool h5_write_dimensions(const H5Output *output, const Axes *axes, Estate *estate, Error *error)
{
    const ScaleUsers *heirs = &estate->heirs;
    const char *only = axes->rank == 1 ? axis_name(&axes->axis[0]) : NULL;
    bool is_scale = heirs->count > 0 || (only && strcmp(only, last_name(output)) == 0);
    int inherited[MAX_RANK] = {0};
    for (int axis = 0; !is_scale && axis < axes->rank; axis++)
        if (!h5_inherit_scales(output, estate, axis, &inherited[axis]) ||
            (inherited[axis] && !keep_label(output, axis, axis_name(&axes->axis[axis]))))
            return h5_fail(error, ERROR_IO, output->staged->label, "write its dimensions");
    for (int axis = 0; axis < axes->rank; axis++) {
        if (is_scale || inherited[axis])
            output->kept[axis].loss = NULL;
        else if (!write_dimension(output, estate, axis, &axes->axis[axis], error))
            return false;
    }
    return ((!is_scale || become_scale(output, heirs)) && h5_settle_estate(output, estate)) ||
           h5_fail(error, ERROR_IO, output->staged->label, "write its dimensions");
}
