#include "formats/hdf5/write/output_attributes.h"

#include "core/io.h"
#include "core/signals.h"
#include "formats/cf/coordinate_traits.h"
#include "formats/cf/fill_choice.h"
#include "formats/cf/netcdf_names.h"
#include "formats/hdf5/library/attributes.h"
#include "formats/hdf5/library/files.h"
#include "formats/hdf5/library/types.h"
#include "formats/hdf5/write/attribute_writer.h"

#include <stdlib.h>
#include <string.h>

/* Lists of names end with NULL. These describe the object's place in its own file. */
static const char *const STRUCTURE[] = {"CLASS",       "NAME",   "_NCProperties",
                                        "_nc3_strict", "target", NULL};

/* These speak of the stored values. */
static const char *const PACKING[] = {"scale_factor",  "add_offset",  "_Unsigned", "_FillValue",
                                      "missing_value", "valid_range", "valid_min", "valid_max",
                                      "dtype",         NULL};
static const char *const UNITS[] = {"units", NULL};

/* These speak of all the values. */
static const char *const EXTREMES[] = {
    "actual_range", "actual_min", "actual_max", "data_min", "data_max", "IMAGE_MINMAXRANGE", NULL};

/* These name other variables, which are not copied. */
static const char *const REFERRING[] = {"ancillary_variables", "bounds",       "cell_measures",
                                        "climatology",         "coordinates",  "edges",
                                        "formula_terms",       "grid_mapping", NULL};

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

/* A name is struck from a list by emptying it. */
static void strike(StringList *list, const char *const *names)
{
    for (int i = 0; i < list->count; i++)
        if (is_among(list->items[i], names))
            list->items[i][0] = '\0';
}

static herr_t list_inheritable(hid_t object, const char *name, const H5A_info_t *about, void *list)
{
    (void)object, (void)about;
    bool inheritable = !h5_is_bookkeeping(name) && !is_among(name, STRUCTURE) &&
                       strncmp(name, "MATLAB_", strlen("MATLAB_")) != 0;
    return !inheritable || string_list_add(list, name) ? 0 : -1;
}

static bool list_attributes(hid_t object, StringList *names)
{
    unsigned order = 0;
    hid_t creation = H5Dget_create_plist(object);
    H5Pget_attr_creation_order(creation, &order);
    h5_release(creation);
    return H5Aiterate2(object, order ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, H5_ITER_INC, NULL,
                       list_inheritable, names) >= 0;
}

static bool copy_listed(const H5Output *output, hid_t from, hid_t to, const StringList *names)
{
    for (int i = 0; i < names->count; i++)
        if (names->items[i][0] && !h5_attribute_copy(from, to, names->items[i], output->is_netcdf))
            return false;
    return true;
}

bool h5_read_fill_value(hid_t dataset, DType dtype, Number *fill)
{
    DType written_as;
    return dtype != DTYPE_NONE &&
           h5_attribute_numbers(dataset, "_FillValue", fill, 1, &written_as) == 1 &&
           packing_cast_mark(fill, written_as, dtype);
}

static bool remove_attribute(hid_t object, const char *name)
{
    return H5Aexists(object, name) <= 0 || H5Adelete(object, name) >= 0;
}

/* netCDF takes only a _FillValue of the variable's own type. */
static bool retype_fill_value(hid_t scale)
{
    hid_t type = H5Dget_type(scale);
    DType dtype = h5_dtype(type);
    h5_release(type);
    Number fill;
    if (h5_read_fill_value(scale, dtype, &fill))
        return h5_attribute_set_number(scale, "_FillValue", fill, dtype);
    return dtype == DTYPE_NONE || remove_attribute(scale, "_FillValue");
}

bool h5_inherit_scale_attributes(const H5Output *output, hid_t original, hid_t scale,
                                 const Metadata *metadata)
{
    StringList names = {0};
    bool copied = list_attributes(original, &names);
    strike(&names, REFERRING);
    if (metadata->sliced || metadata->files.count > 1)
        strike(&names, EXTREMES);
    copied = copied && copy_listed(output, original, scale, &names) &&
             (!output->is_netcdf || retype_fill_value(scale));
    string_list_free(&names);
    return copied;
}

static bool is_scaled(hid_t dataset)
{
    return H5Aexists(dataset, "scale_factor") > 0 || H5Aexists(dataset, "add_offset") > 0;
}

/* Strikes what is not true of the output's values. `first` is the dataset of the first file. */
static bool strike_stale(StringList *names, hid_t first, const Metadata *metadata, bool converts,
                         Error *error)
{
    bool keeps_packing = !converts && !metadata->decoded && !metadata->masked;
    bool scaled = is_scaled(first);
    for (int file = 1; file < metadata->files.count; file++) {
        hid_t other = h5_reopen(metadata, file, error);
        if (other < 0)
            return false;
        for (int i = 0; i < names->count; i++)
            if (names->items[i][0] && !h5_same_attribute(first, other, names->items[i]) &&
                !(is_among(names->items[i], UNITS) && h5_same_units(first, other)))
                names->items[i][0] = '\0';
        for (const char *const *name = PACKING; keeps_packing && *name; name++)
            keeps_packing = h5_same_attribute(first, other, *name);
        scaled |= is_scaled(other);
        h5_release(other);
    }
    if (!keeps_packing)
        strike(names, PACKING);
    if (!keeps_packing && scaled && !metadata->decoded)
        strike(names, UNITS);
    if (!keeps_packing || metadata->sliced || metadata->files.count > 1)
        strike(names, EXTREMES);
    return true;
}

static bool has_variable(const H5Output *output, const char *name)
{
    char path[PATH_MAX];
    return H5Lexists(output->file, name, H5P_DEFAULT) > 0 ||
           (path_beside(path, output->path, name) &&
            H5Lexists(output->file, path, H5P_DEFAULT) > 0);
}

/* Strikes the attributes that name a variable which the output's file lacks. */
static void strike_dangling(StringList *names, hid_t dataset, const H5Output *output)
{
    for (int i = 0; i < names->count; i++) {
        Text value = {0};
        if (is_among(names->items[i], REFERRING))
            h5_attribute_string(dataset, names->items[i], 0, &value);
        /* A word that ends in a colon is a role, as in "area: cell_area". */
        for (char *rest = value.data, *word; (word = strsep(&rest, " "));)
            if (*word && word[strlen(word) - 1] != ':' && !has_variable(output, word))
                names->items[i][0] = '\0';
        text_free(&value);
    }
}

static bool inherit(const H5Output *output, const Metadata *metadata, bool converts, Error *error)
{
    hid_t first = h5_reopen(metadata, 0, error);
    StringList names = {0};
    bool done = first >= 0 &&
                (list_attributes(first, &names) ||
                 h5_fail(error, ERROR_DATA, metadata->files.items[0], "read its attributes")) &&
                strike_stale(&names, first, metadata, converts, error);
    if (done)
        strike_dangling(&names, first, output);
    done = done && (copy_listed(output, first, output->dataset, &names) ||
                    h5_fail(error, ERROR_DATA, metadata->files.items[0], "copy its attributes"));
    string_list_free(&names);
    h5_release(first);
    signals_blame_file(output->staged->label);
    return done;
}

/* The newest line comes first, as NCO has it. */
static bool add_history(const H5Output *output, hid_t object, const char *line)
{
    Text history = {0};
    text_printf(&history, "%s\n", line);
    size_t own = history.length;
    h5_attribute_string(object, "history", 0, &history);
    if (history.length == own && !history.failed)
        history.data[own - 1] = '\0';
    bool added = !history.failed &&
                 h5_attribute_set_text(object, "history", history.data, output->is_netcdf);
    text_free(&history);
    return added;
}

/* Other programs take packing only as numbers, and the values among it only in the data's type. */
static bool assign(const H5Output *output, const char *name, const char *value, DType dtype,
                   Error *error)
{
    Number number;
    bool is_number = is_among(name, PACKING) && number_parse(value, &number);
    if (strcmp(name, "scale_factor") == 0 || strcmp(name, "add_offset") == 0)
        dtype = DTYPE_FLOAT64;
    if (h5_is_bookkeeping(name))
        return fail(error, ERROR_USAGE, "--attr %s: that name is reserved; choose another", name);
    if (output->is_netcdf && !netcdf_check_name(name, strlen(name), "--attr", error))
        return false;
    if (output->is_netcdf && !is_number && strcmp(name, "_FillValue") == 0)
        return fail(error, ERROR_USAGE, "--attr %s=%s: is not a number", name, value);
    if (is_number && !number_cast(&number, dtype))
        return fail(error, ERROR_USAGE, "--attr %s=%s: does not fit the result's type, %s", name,
                    value, dtype_name(dtype));
    return (is_number ? h5_attribute_set_number(output->dataset, name, number, dtype)
                      : h5_attribute_set_text(output->dataset, name, value, output->is_netcdf)) ||
           fail(error, ERROR_CANNOT_CREATE, "%s: cannot store --attr %s", output->staged->label,
                name);
}

/* After the input's attributes are copied. Plain HDF5 keeps a _FillValue as it was. */
static bool declare_fill(const H5Output *output, const OutputOptions *options, const Result *result)
{
    hid_t dataset = output->dataset;
    if (fill_replaces_missing_value(options, result->original) &&
        !remove_attribute(dataset, "missing_value"))
        return false;
    Number fill;
    if (!output->is_netcdf && !options->fill_value && H5Aexists(dataset, "_FillValue") > 0)
        return true;
    return fill_declared(options, result, output->is_netcdf, &fill)
               ? h5_attribute_set_number(dataset, "_FillValue", fill, result->dtype)
               : !output->is_netcdf || remove_attribute(dataset, "_FillValue");
}

/* This is how xarray marks a bool that is stored as a byte. */
static bool mark_logical(const H5Output *output, const OutputOptions *options, const Result *result)
{
    bool copies_logical =
        options->copying == COPYING_AS_STORED && result->original && result->original->is_logical;
    bool is_logical = result->dtype == DTYPE_BOOL ? output->is_netcdf
                                                  : (copies_logical || result->is_logical) &&
                                                        dtype_size(result->dtype) == 1;
    return !is_logical ||
           h5_attribute_set_text(output->dataset, "dtype", "bool", output->is_netcdf);
}

bool h5_write_attributes(const H5Output *output, const OutputOptions *options, const Result *result,
                         Error *error)
{
    const Metadata *original = options->copying == NOT_COPYING ? NULL : result->original;
    if (original && original->files.count > 0 &&
        !inherit(output, original, options->copying == COPYING_VALUES, error))
        return false;
    bool is_new_netcdf = output->is_netcdf && output->is_new;
    bool written = mark_logical(output, options, result) && declare_fill(output, options, result) &&
                   add_history(output, output->dataset, options->history) &&
                   (!options->job || h5_attribute_set_text(output->dataset, H5_JOB_ATTRIBUTE,
                                                           options->job, output->is_netcdf)) &&
                   (!is_new_netcdf || add_history(output, output->file, options->history));
    written = written || h5_fail(error, ERROR_IO, output->staged->label, "write");
    for (int i = 0; written && i < options->attributes.count; i++) {
        const char *assignment = options->attributes.items[i];
        char *name = strndup(assignment, strcspn(assignment, "="));
        written = name ? assign(output, name, assignment + strlen(name) + 1, result->dtype, error)
                       : fail_no_memory(error);
        free(name);
    }
    return written;
}
