#include "formats/cf/output_attributes.h"

#include "formats/cf/file_attributes.h"
#include "formats/cf/fill_choice.h"
#include "formats/cf/inherited_attributes.h"
#include "formats/cf/netcdf_names.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"

#include <stdlib.h>
#include <string.h>

/* The newest line comes first, as NCO has it. */
static bool add_history(Variable *object, const char *line)
{
    Text history = {0};
    text_printf(&history, "%s\n", line);
    size_t own = history.length;
    variable_add_string(object, "history", &history);
    if (history.length == own && !history.failed)
        history.data[own - 1] = '\0';
    bool added = !history.failed && variable_set_string(object, "history", history.data);
    text_free(&history);
    return added;
}

static bool describe_file(Variable *output, const char *history, const Result *result, Error *error)
{
    Variable *root;
    bool done = dataset_find(output->dataset, "/", &root, error) &&
                (!root->is_group ||
                 (cf_inherit_file_attributes(root, result, error) &&
                  (add_history(root, history) ||
                   variable_explain(root, error, ERROR_IO, root->dataset->label, "write"))));
    variable_close(root);
    return done;
}

bool cf_is_assigned(const OutputOptions *options, const char *name)
{
    size_t length = strlen(name);
    for (int i = 0; i < options->attributes.count; i++)
        if (strncmp(options->attributes.items[i], name, length) == 0 &&
            options->attributes.items[i][length] == '=')
            return true;
    return false;
}

/* Other programs take packing only as numbers, and the values among it only in the data's type. */
static bool assign(Variable *output, const char *name, const char *value, DType dtype, Error *error)
{
    Number number;
    bool is_number = cf_is_packing_attribute(name) && number_parse(value, &number);
    if (strcmp(name, "scale_factor") == 0 || strcmp(name, "add_offset") == 0)
        dtype = DTYPE_FLOAT64;
    if (attribute_is_bookkeeping(name))
        return fail(error, ERROR_USAGE, "--attr %s: that name is reserved; choose another", name);
    if (output->dataset->is_cf && !netcdf_check_name(name, strlen(name), "--attr", error))
        return false;
    if (output->dataset->is_cf && !is_number && strcmp(name, "_FillValue") == 0)
        return fail(error, ERROR_USAGE, "--attr %s=%s: is not a number", name, value);
    if (is_number && !number_cast(&number, dtype))
        return fail(error, ERROR_USAGE, "--attr %s=%s: does not fit the result's type, %s", name,
                    value, dtype_name(dtype));
    return (is_number ? variable_set_number(output, name, number, dtype)
                      : variable_set_string(output, name, value)) ||
           fail(error, ERROR_CANNOT_CREATE, "%s: cannot store --attr %s", output->dataset->label,
                name);
}

/* After the input's attributes are copied. Plain HDF5 keeps a _FillValue as it was. */
static bool declare_fill(Variable *output, const OutputOptions *options, const Result *result)
{
    if (fill_replaces_missing_value(options, result->original) &&
        !variable_set_attribute(output, "missing_value", NULL))
        return false;
    Number fill;
    if (!output->dataset->is_cf && !options->fill_value && variable_has(output, "_FillValue"))
        return true;
    return fill_declared(options, result, output->dataset->is_cf, &fill)
               ? variable_set_number(output, "_FillValue", fill, result->dtype)
               : !output->dataset->is_cf || variable_set_attribute(output, "_FillValue", NULL);
}

/* This is how xarray marks a bool that is stored as a byte. */
static bool mark_logical(Variable *output, const OutputOptions *options, const Result *result)
{
    bool copies_logical =
        options->copying == COPYING_AS_STORED && result->original && result->original->is_logical;
    bool is_logical = result->dtype == DTYPE_BOOL ? output->dataset->is_cf
                                                  : (copies_logical || result->is_logical) &&
                                                        dtype_size(result->dtype) == 1;
    return !is_logical || variable_set_string(output, "dtype", "bool");
}

bool cf_write_attributes(Variable *output, bool is_new, const OutputOptions *options,
                         const Result *result, Error *error)
{
    if (!cf_inherit_attributes(output, options->copying, result, error))
        return false;
    bool written = mark_logical(output, options, result) && declare_fill(output, options, result) &&
                   add_history(output, options->history) &&
                   (!options->job || variable_set_string(output, JOB_ATTRIBUTE, options->job));
    written = written || variable_explain(output, error, ERROR_IO, output->dataset->label, "write");
    written = written && (!is_new || !output->dataset->is_cf ||
                          describe_file(output, options->history, result, error));
    for (int i = 0; written && i < options->attributes.count; i++) {
        const char *assignment = options->attributes.items[i];
        char *name = strndup(assignment, strcspn(assignment, "="));
        written = name ? assign(output, name, assignment + strlen(name) + 1, result->dtype, error)
                       : fail_no_memory(error);
        free(name);
    }
    return written;
}
