#include "formats/cf/file_attributes.h"

#include "formats/cf/coordinate_traits.h"
#include "formats/cf/inherited_attributes.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"
#include "formats/parts/part.h"

#include <string.h>

/* These lists hold patterns. The first tells that one file from others, or speaks of its layout. */
static const char *const OF_THAT_FILE[] = {"tracking_id",
                                           "uuid",
                                           "id",
                                           "checksum",
                                           "*[Mm][Dd]5*",
                                           "filename",
                                           "file_name",
                                           "file_time",
                                           "file_update_time",
                                           "creation_date",
                                           "date_created",
                                           "date_modified",
                                           "external_variables",
                                           "coordinates",
                                           "default",
                                           "NX_class",
                                           "NeXus_version",
                                           "HDF5_Version",
                                           "h5py_version",
                                           "DODS*",
                                           "multiscales",
                                           "ome",
                                           "omero",
                                           "bioformats2raw.layout",
                                           "TITLE",
                                           "VERSION",
                                           "PYTABLES_FORMAT_VERSION",
                                           NULL};
static const char *const OF_TIME[] = {"time_coverage_*", "frequency", "start_date",
                                      "stop_date",       "end_date",  "start_time",
                                      "stop_time",       "end_time",  NULL};
static const char *const OF_PLACE[] = {"geospatial_*", "*ernmost_*", "featureType", NULL};

/* The first file's are kept even if others differ. */
static const char *const OF_THE_FIRST[] = {"history", "Conventions", NULL};

Variable *cf_open_file_attributes(Variable *data, const Result *result)
{
    Variable *group;
    Error error;
    if (!dataset_find(data->dataset, result->is_merged ? PART_FILE_ATTRIBUTES : "/", &group,
                      &error) &&
        error.kind != ERROR_DATA)
        dataset_note(&error);
    if (!group || group->is_group)
        return group;
    variable_close(group);
    return NULL;
}

static bool remains_whole(const Dimension *dimension, const Axes *axes)
{
    for (int place = 0; place < axes->rank; place++) {
        const Axis *axis = &axes->axis[place];
        for (int i = 0; !axis->lost_coordinates && i < axis->dimensions; i++)
            if (axis->dimension[i]->owner == dimension->owner &&
                axis->dimension[i]->stored_axis == dimension->stored_axis &&
                axis->extent == dimension->extent)
                return true;
    }
    return false;
}

/* Strikes what speaks of the extent of an axis that the result has only a part of. */
static void strike_extents(StringList *names, Variable *data, const Metadata *input,
                           const Axes *axes)
{
    for (int stored = 0; stored < data->shape.rank; stored++) {
        const Dimension *dimension = metadata_stored_dimension(input, stored);
        if (!dimension || remains_whole(dimension, axes))
            continue;
        VariableAxis axis;
        variable_axis(data, stored, NULL, &axis);
        bool is_time = dimension->name && axis.coordinates &&
                       cf_holds_times(axis.coordinates, dimension->name);
        cf_strike(names, is_time ? OF_TIME : OF_PLACE);
        variable_close(axis.coordinates);
    }
}

static bool strike_conflicts(StringList *names, Variable *first, const Metadata *input, int file,
                             const Result *result, Error *error)
{
    Variable *data = variable_revisit(input, file, error);
    if (!data)
        return false;
    Variable *other = cf_open_file_attributes(data, result);
    for (char **name = names->items; other && name < names->items + names->count; name++)
        if (**name && !cf_name_matches(*name, OF_THE_FIRST) && variable_has(other, *name) &&
            !variables_agree(first, other, *name))
            **name = '\0';
    variable_close(other);
    return variable_leave(data, true, "read its attributes", error);
}

static bool inherit(Variable *to, Variable *from, Variable *data, const Result *result,
                    Error *error)
{
    const Provenance *provenance = &result->provenance;
    StringList names = {0};
    bool done = cf_list_inheritable(from, &names, error);
    cf_strike(&names, OF_THAT_FILE);
    strike_extents(&names, data, provenance->input[0], &result->axes);
    int inputs = names.count == 0       ? 0
                 : provenance->like > 0 ? provenance->like
                                        : provenance->inputs;
    for (int i = 0; done && i < inputs; i++) {
        const Metadata *input = provenance->input[i];
        int last = input->files.count - 1;
        done = (i == 0 || strike_conflicts(&names, from, input, 0, result, error)) &&
               (last == 0 || strike_conflicts(&names, from, input, last, result, error));
    }
    for (int i = 0; done && i < names.count; i++)
        done = !names.items[i][0] || variable_copy_attribute(to, from, names.items[i]) ||
               variable_explain(to, error, ERROR_DATA, from->dataset->label, "copy its attributes");
    string_list_free(&names);
    return done;
}

bool cf_inherit_file_attributes(Variable *group, const Result *result, Error *error)
{
    if (result->provenance.inputs == 0)
        return true;
    Variable *data = variable_revisit(result->provenance.input[0], 0, error);
    if (!data)
        return false;
    Variable *from = cf_open_file_attributes(data, result);
    bool done = !from || inherit(group, from, data, result, error);
    variable_close(from);
    return variable_leave(data, done, "copy its attributes", error);
}
