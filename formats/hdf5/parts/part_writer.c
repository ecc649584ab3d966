/* Writes what a part says of itself and of the whole result. */
#include "formats/cf/file_attributes.h"
#include "formats/dataset/variable.h"
#include "formats/hdf5/library/types.h"
#include "formats/hdf5/parts/part_file.h"
#include "formats/hdf5/write/attribute_writer.h"
#include "formats/hdf5/write/companions.h"
#include "formats/hdf5/write/output_dataset.h"
#include "formats/hdf5/write/output_dimensions.h"

#include <stdio.h>

const char *const PART_KIND_NAMES[PART_KINDS] = {
    [PART_BLOCK] = "block", [PART_STATES] = "states", [PART_EMPTY] = "empty"};

static bool set_integer(hid_t group, const char *name, int64_t value)
{
    return h5_attribute_set_number(group, name, number_from_int(value), DTYPE_INT64);
}

static bool set_text(hid_t group, const char *name, const char *value)
{
    return h5_attribute_set_text(group, name, value, false);
}

static bool write_label(hid_t group, const H5Output *output, const OutputOptions *options,
                        const Result *result)
{
    const Part *part = result->part;
    char link[sizeof PART_LINK + sizeof(PartLabel){0}.job];
    snprintf(link, sizeof link, PART_LINK "%s", options->job);
    return set_integer(group, "version", PART_VERSION) &&
           set_integer(group, "index", options->shard.index) &&
           set_integer(group, "count", options->shard.count) &&
           set_text(group, "job", options->job) &&
           set_text(group, "kind", PART_KIND_NAMES[part->kind]) &&
           set_text(group, "dataset", output->path) &&
           (part->kind != PART_BLOCK ||
            (h5_attribute_set_integers(group, "start", part->start, result->shape.rank) &&
             H5Lcreate_soft(output->path, group, link, H5P_DEFAULT, H5P_DEFAULT) >= 0));
}

static bool write_recipe(hid_t group, const Recipe *recipe)
{
    return set_text(group, "formula", recipe->formula) && set_text(group, "names", recipe->names) &&
           set_text(group, "dtype", recipe->dtype) && set_text(group, "overflow", recipe->overflow);
}

static bool write_fill(hid_t group, const Fill *fill)
{
    Number value = fill->value;
    DType dtype = value.is_float ? DTYPE_FLOAT64 : value.negative ? DTYPE_INT64 : DTYPE_UINT64;
    return !fill->is_set || (h5_attribute_set_number(group, "fill_value", value, dtype) &&
                             set_integer(group, "fill_is_reserved", fill->is_reserved) &&
                             (!fill->spares_floats || set_integer(group, "fill_spares_floats", 1)));
}

static bool write_file_attributes(const H5Output *outline, const Result *whole, Error *error)
{
    if (whole->provenance.inputs == 0)
        return true;
    H5Output output = *outline;
    output.is_netcdf = true;
    hid_t id = h5_create_group(&output, PART_FILE_ATTRIBUTES);
    if (id < 0)
        return h5_fail(error, ERROR_IO, output.staged->label, "write");
    Variable *group = h5_output_variable(&output, id, error);
    bool written = group && cf_inherit_file_attributes(group, whole, error);
    variable_close(group);
    h5_release(id);
    return written;
}

/* The whole result's dataset, with everything but its elements. */
static bool write_outline(const H5Output *part, const OutputOptions *options, const Result *whole,
                          const Storage *storage, Error *error)
{
    H5Output output = *part;
    snprintf(output.path, sizeof output.path, PART_GROUP "/" PART_OUTLINE);
    output.dataset = H5I_INVALID_HID;
    NewDataset wanted = {h5_type(whole->dtype), h5_creation_with(storage, whole->dtype),
                         whole->shape, 0, 0};
    Estate nothing = {0};
    bool written = h5_create_dataset(&output, &wanted, error) &&
                   h5_write_dimensions(&output, &whole->axes, &nothing, error) &&
                   h5_write_attributes(&output, options, whole, error) &&
                   h5_write_companions(&output, options, whole, error) &&
                   write_file_attributes(&output, whole, error);
    h5_release(output.dataset);
    h5_release(wanted.creation);
    h5_release(wanted.type);
    return written;
}

bool h5_describe_part(const H5Output *output, const OutputOptions *options, const Result *result,
                      const Storage *storage, Error *error)
{
    const Part *part = result->part;
    if (H5Lexists(output->file, PART_GROUP, H5P_DEFAULT) > 0)
        return fail(error, ERROR_USAGE,
                    "%s: a part keeps " PART_GROUP " for itself; name another "
                    "dataset",
                    output->staged->label);
    hid_t group = h5_create_group(output, PART_GROUP);
    bool is_first = options->shard.index == 0;
    bool written =
        (group >= 0 && write_label(group, output, options, result) &&
         (!is_first || set_integer(group, "unlimited", unlimited_axes(&part->whole->axes))) &&
         (!is_first || set_integer(group, "packed", part->is_packed)) &&
         (!is_first || write_fill(group, &part->fill)) &&
         (!is_first || part->kind != PART_STATES || write_recipe(group, &part->recipe))) ||
        h5_fail(error, ERROR_IO, output->staged->label, "write");
    h5_release(group);
    return written && (!is_first || write_outline(output, options, part->whole, storage, error)) &&
           (part->kind != PART_BLOCK || h5_seal_part(output, error));
}
