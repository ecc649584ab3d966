#include "formats/dataset/dataset_source.h"

#include "core/digest.h"
#include "formats/cf/conventions.h"
#include "formats/cf/references.h"
#include "formats/dataset/choice.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"
#include "formats/dataset/verbatim.h"
#include "formats/internal/generated.h"

#include <string.h>

static bool read_dimension(Variable *variable, int axis, Metadata *metadata)
{
    Text name = {0};
    VariableAxis found;
    variable_axis(variable, axis, &name, &found);
    StringList *names = &metadata->names;
    bool read = !name.failed && (name.length == 0 || string_list_add(names, name.data));
    bool is_named = read && name.length > 0;
    int64_t extent = variable->shape.dim[axis];
    bool has_any = is_named && variable_can_be_coordinates(found.coordinates);
    bool has_all = has_any && found.coordinates->shape.dim[0] == extent;
    metadata->dimension[variable->reversed ? variable->shape.rank - 1 - axis : axis] = (Dimension){
        .name = is_named ? names->items[names->count - 1] : NULL,
        .owner = metadata,
        /* Damage is then reported by whatever wants them, and by nothing else. */
        .has_coordinates = is_named && (found.is_damaged || has_all),
        .has_odd_coordinates = has_any && !has_all,
        .has_unread_labels = is_named && found.coordinates && found.coordinates->shape.rank == 2 &&
                             verbatim_kind(found.coordinates) == VERBATIM_CHARACTERS,
        .unlimited = is_named && found.unlimited,
        .stored_axis = axis,
        .extent = extent,
        .taken = {0, 1, extent},
    };
    variable_close(found.coordinates);
    text_free(&name);
    return read;
}

bool variable_read_dimensions(Variable *variable, const char *path, const char *dataset,
                              Metadata *metadata)
{
    bool read = metadata_add_file(metadata, variable->dataset->format, path, dataset);
    for (int axis = 0; read && axis < variable->shape.rank; axis++)
        read = read_dimension(variable, axis, metadata);
    return read;
}

/* netCDF has no bool, so xarray stores a byte and names the type in an attribute. */
static bool is_logical(Variable *variable)
{
    bool is_byte = (variable->dtype == DTYPE_INT8 || variable->dtype == DTYPE_UINT8) &&
                   !variable->type_details;
    return variable->is_logical || (is_byte && variable_says(variable, "dtype", "bool"));
}

static bool read_metadata(Variable *variable, const ArrayName *name, Metadata *metadata,
                          Error *error)
{
    metadata->label = name->label;
    bool read = variable_read_dimensions(variable, name->path, name->dataset, metadata);
    metadata->is_logical = is_logical(variable);
    metadata->is_frame = variable->is_frame;
    variable->skips_group |= name->is_reopened;
    Text names = {0};
    cf_add_coordinate_names(variable, &names);
    const char *named = text_string(&names) + strspn(text_string(&names), " ");
    metadata->has_auxiliaries = variable->has_axes_beside || *named;
    if (*named)
        text_add(&metadata->coordinate_names, named);
    read &= !names.failed && !metadata->coordinate_names.failed;
    text_free(&names);
    variable_add_string(variable, "units", &metadata->units);
    return (read && !metadata->units.failed) || fail_no_memory(error);
}

/* Gives the packing to the source if that is to be decoded, and else to its metadata. */
static bool read_conventions(Variable *variable, const ArrayName *name, Source *source,
                             Error *error)
{
    Metadata *metadata = source->metadata;
    metadata->masked = name->has_missing || name->masks_invalid;
    metadata->keeps_packing =
        name->is_copied && !name->stored_values && !metadata->masked && !variable->is_scaled_beside;
    metadata->decoded = !name->stored_values && !metadata->keeps_packing;
    Packing *packing = metadata->decoded ? &source->packing : &metadata->packing;
    DType dtype;
    /* Stored values need no attribute to make sense. */
    if (!cf_read_packing(variable, source, packing, &dtype, error) && metadata->decoded)
        return false;
    metadata->may_hold_nat = source->packing.may_hold_nat;
    source->dtype = metadata->decoded ? dtype : source->dtype;
    return (!metadata->decoded || !variable->is_scaled_beside ||
            variable->dataset->format->read_scaling(variable, name, packing, error)) &&
           (!name->masks_invalid || cf_read_valid_range(variable, source, error));
}

static Source *open_variable(Variable *variable, const ArrayName *name, Error *error)
{
    Metadata *metadata = allocate(sizeof *metadata, error);
    Source layout = {.label = name->label,
                     .dtype = variable->dtype,
                     .shape = variable->shape,
                     .reversed = variable->reversed,
                     .metadata = metadata};
    bool is_described = metadata && read_metadata(variable, name, metadata, error) &&
                        read_conventions(variable, name, &layout, error);
    Source *source =
        is_described
            ? variable->dataset->format->open_source(variable, &layout, &metadata->holders, error)
            : NULL;
    if (!source) {
        metadata_free(metadata);
        return NULL;
    }
    /* A failure shows on leaving the dataset. */
    if (metadata->holders.count == 0)
        string_list_add(&metadata->holders, name->path);
    stamps_add_holders(&metadata->stamps, &metadata->holders);
    return source;
}

static Source *open_hollow(Variable *variable, const ArrayName *name, Error *error)
{
    Source *source = generated_open("zeros", &variable->shape, DTYPE_UINT8, 0, error);
    Metadata *metadata = source ? allocate(sizeof *metadata, error) : NULL;
    if (source) {
        source->label = name->label;
        source->reversed = variable->reversed;
        source->metadata = metadata;
    }
    if (!metadata || !read_metadata(variable, name, metadata, error)) {
        source_close(source);
        return NULL;
    }
    string_list_add(&metadata->holders, name->path);
    stamps_add_all(&metadata->stamps, &metadata->holders, NULL);
    return source;
}

Source *dataset_source_open(const DatasetFormat *format, const ArrayName *name, Input *input,
                            Error *error)
{
    ArrayName chosen = *name;
    dataset_enter(format, name->label);
    Dataset *dataset = dataset_open(format, name->path, name->label, input, error);
    Variable *variable =
        dataset ? (name->is_verbatim ? dataset_look_up : dataset_choose)(dataset, &chosen, error)
                : NULL;
    Source *source =
        variable ? (name->is_verbatim ? open_hollow : open_variable)(variable, &chosen, error)
                 : NULL;
    variable_close(variable);
    dataset_close(dataset);
    if (dataset_leave(format, source != NULL, "read", error))
        return source;
    source_close(source);
    return NULL;
}
