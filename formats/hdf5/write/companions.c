#include "formats/hdf5/write/companions.h"

#include "core/sizes.h"
#include "formats/cf/inherited_attributes.h"
#include "formats/cf/other_coordinates.h"
#include "formats/cf/output_attributes.h"
#include "formats/cf/output_companions.h"
#include "formats/cf/output_losses.h"
#include "formats/cf/references.h"
#include "formats/dataset/variable_attributes.h"
#include "formats/hdf5/dataset/variable.h"
#include "formats/hdf5/dialects/netcdf_ids.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/tree.h"
#include "formats/hdf5/library/types.h"
#include "formats/hdf5/scales/scales.h"
#include "formats/hdf5/write/coordinates.h"
#include "formats/hdf5/write/output_dataset.h"
#include "formats/hdf5/write/output_dimensions.h"

#include <hdf5_hl.h>
#include <stdio.h>
#include <string.h>

/* In a chunk of one that can grow, unless a row has more. */
enum { CHUNK_ELEMENTS = 1 << 13 };

static bool is_free(void *context, const char *path)
{
    return H5Lexists(((const H5Output *)context)->file, path, H5P_DEFAULT) <= 0;
}

static bool create_dataset(H5Output *own, const H5Output *output, const NewCompanion *wanted,
                           Error *error)
{
    const Shape *shape = &wanted->shape;
    uint32_t growing = 0;
    Storage storage = {.chunks = *shape};
    int64_t room = CHUNK_ELEMENTS;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        int place = wanted->place[axis];
        growing |= (uint32_t)(place != NO_PLACE && h5_is_unlimited(output->dataset, place)) << axis;
        storage.chunks.dim[axis] =
            clamp64(shape->dim[axis], 1, axis > 0 ? MIB / 2 : max64(room, 1));
        room /= storage.chunks.dim[axis];
    }
    growing = output->is_netcdf ? growing : 0;
    DType dtype = wanted->dtype;
    hid_t type = wanted->is_characters ? H5Tcopy(H5T_C_S1)
                 : dtype == DTYPE_NONE ? h5_type_like(output, wanted->original)
                 : output->is_netcdf   ? h5_netcdf_type(dtype)
                                       : h5_type(dtype);
    hid_t creation = growing ? h5_creation_with(&storage, dtype) : h5_dataset_creation();
    Number fill;
    if (dtype != DTYPE_NONE)
        h5_set_fill(creation, h5_dtype(type),
                    cf_read_fill_value(wanted->original, h5_dtype(type), &fill) ? &fill : NULL);
    bool created =
        h5_create_dataset(own, &(NewDataset){type, creation, *shape, growing, 0}, error) &&
        (h5_admit_strings(output, own->dataset) ||
         h5_fail(error, ERROR_IO, output->staged->label, "write"));
    h5_release(creation);
    h5_release(type);
    return created;
}

/* Outside netCDF an axis without coordinates has no scale, but a label. */
static bool attach(const H5Output *own, int axis, const H5Output *output,
                   const NewCompanion *wanted)
{
    int place = wanted->place[axis];
    if (place == NO_PLACE)
        return h5_give_bare_dimension(own, axis, wanted->dimension[axis]);
    Text label = {0};
    hid_t scale = h5_examine_axis(output->dataset, place, NULL, output->is_netcdf ? NULL : &label,
                                  &(bool){false});
    bool done = scale >= 0 ? H5DSattach_scale(own->dataset, scale, (unsigned)axis) >= 0
                           : label.length == 0 ||
                                 H5DSset_label(own->dataset, (unsigned)axis, label.data) >= 0;
    h5_release(scale);
    text_free(&label);
    return done;
}

static Variable *create(void *context, const NewCompanion *wanted, Error *error)
{
    const H5Output *output = context;
    H5Output own = *output;
    snprintf(own.path, sizeof own.path, "%s", wanted->path);
    own.dataset = H5I_INVALID_HID;
    bool done =
        create_dataset(&own, output, wanted, error) &&
        (h5_mark_unasked(own.dataset) || h5_fail(error, ERROR_IO, output->staged->label, "write"));
    for (int axis = 0; done && axis < wanted->shape.rank; axis++)
        done = attach(&own, axis, output, wanted) ||
               h5_fail(error, ERROR_IO, output->staged->label, "write its dimensions");
    Variable *made = done ? h5_output_variable(&own, own.dataset, error) : NULL;
    h5_release(own.dataset);
    return made;
}

bool h5_write_companions(const H5Output *output, const OutputOptions *options, const Result *result,
                         Error *error)
{
    if (!output->is_netcdf && options->shard.count == 0)
        return true;
    CompanionWriter writer = {is_free,
                              create,
                              NULL,
                              (void *)output,
                              output->is_netcdf ? output->plan : NULL,
                              .has_characters = true};
    Variable *variable = h5_output_variable(output, output->dataset, error);
    bool done =
        variable && cf_finish_description(variable, &writer, output->kept, options, result, error);
    /* CDO reads no groups. */
    if (done && output->is_netcdf && !strchr(output->path + 1, '/') &&
        !cf_is_assigned(options, "coordinates") && !cf_is_assigned(options, "grid_mapping"))
        done = cf_set_others_apart(variable, error);
    /* It would warn that it has no use for text. */
    if (done && output->is_netcdf && variable->is_text && variable->shape.rank > 0 &&
        !variable->is_coordinates)
        done =
            cf_hide_from_cdo(variable) || h5_fail(error, ERROR_IO, output->staged->label, "write");
    variable_close(variable);
    /* That goes through the whole file, so a held one has it done once, at its end. */
    return done && (!output->is_netcdf || options->held || h5_number_dimensions(output->file) ||
                    h5_fail(error, ERROR_IO, output->staged->label, "write its dimensions"));
}

static bool remove_companion(const H5Output *output, const char *path, Error *error)
{
    H5Output own = *output;
    snprintf(own.path, sizeof own.path, "%s", path);
    return h5_remove_old_dataset(&own, &(Result){0}, &(Estate){0}, error);
}

static bool forget_companions(Dataset *dataset, const char *path, Error *error)
{
    Variable *coordinates;
    bool done = dataset_find(dataset, path, &coordinates, error);
    for (Reference reference = 0; done && coordinates && reference < REFERENCES; reference++)
        done = variable_set_attribute(coordinates, REFERENCE_ATTRIBUTES[reference], NULL) ||
               h5_fail(error, ERROR_IO, dataset->label, "write");
    variable_close(coordinates);
    return done;
}

bool h5_remove_orphans(const H5Output *output, Error *error)
{
    hid_t root = H5Gopen2(output->file, "/", H5P_DEFAULT);
    Variable *group = h5_output_variable(output, root, error);
    Orphans orphans = {0};
    bool done = group && orphans_find(&orphans, group->dataset, output->plan, error);
    for (int i = 0; done && i < orphans.companions.count; i++)
        done = remove_companion(output, orphans.companions.items[i], error);
    for (int i = 0; done && orphans.companions.count > 0 && i < orphans.coordinates.count; i++)
        done = forget_companions(group->dataset, orphans.coordinates.items[i], error);
    orphans_free(&orphans);
    variable_close(group);
    h5_release(root);
    return done;
}

static bool holds_unasked(const H5Output *output, const char *path, int rank)
{
    hid_t object = h5_open_if_hard(output->file, path);
    bool holds = h5_is_unasked(object) && h5_dataset_shape(object).rank == rank;
    h5_release(object);
    return holds;
}

/* One that a result replaces is removed in its turn. */
static bool evict(const H5Output *output, const char *path, Error *error)
{
    return string_list_has(&output->plan->results, path) || remove_companion(output, path, error);
}

static bool evict_scalar(const H5Output *output, const char *path, Error *error)
{
    hid_t root = H5Gopen2(output->file, "/", H5P_DEFAULT);
    Variable *group = h5_output_variable(output, root, error);
    StringList unused = {0};
    bool done = group && cf_disown_scalar(group->dataset, path, &unused, error) &&
                evict(output, path, error);
    for (int i = 0; done && i < unused.count; i++)
        done = !holds_unasked(output, unused.items[i], 1) || evict(output, unused.items[i], error);
    string_list_free(&unused);
    variable_close(group);
    h5_release(root);
    return done;
}

bool h5_free_dimension_names(const H5Output *output, Error *error)
{
    const StringList *paths = &output->plan->dimensions;
    for (int i = 0; i < paths->count; i++)
        if (holds_unasked(output, paths->items[i], 0) &&
            !evict_scalar(output, paths->items[i], error))
            return false;
    return true;
}
