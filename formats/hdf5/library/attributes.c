#include "formats/hdf5/library/attributes.h"

#include "core/decimal.h"
#include "core/signals.h"
#include "core/sizes.h"
#include "core/string_list.h"
#include "formats/hdf5/library/stated_lengths.h"
#include "formats/hdf5/library/types.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    hid_t id;
    hid_t type;
    size_t count;
} Attribute;

bool h5_attribute_read(hid_t attribute, hid_t memory_type, void *values)
{
    int64_t stated = h5_attribute_stated_bytes(attribute);
    if (stated < 0)
        return h5_note_damage(attribute, "an attribute states a false length");
    int watch = h5_watch_heap(stated + (int64_t)H5Aget_storage_size(attribute));
    bool read = H5Aread(attribute, memory_type, values) >= 0;
    signals_end_watch(watch);
    return read || (stated > 0 && h5_note_damage(attribute, "an attribute's heap cannot be read"));
}

static bool attribute_open(hid_t object, const char *name, Attribute *attribute)
{
    attribute->id = H5Aexists(object, name) > 0 ? H5Aopen(object, name, H5P_DEFAULT) : -1;
    if (attribute->id < 0)
        return false;
    hid_t space = H5Aget_space(attribute->id);
    attribute->type = H5Aget_type(attribute->id);
    attribute->count = (size_t)max64(H5Sget_simple_extent_npoints(space), 0);
    h5_release(space);
    return true;
}

static void attribute_close(const Attribute *attribute)
{
    h5_release(attribute->type);
    h5_release(attribute->id);
}

/* All the values as `memory_type`, to be freed; or NULL. */
static void *read_values(const Attribute *attribute, hid_t memory_type)
{
    void *values = note_allocation(calloc(attribute->count + 1, H5Tget_size(memory_type)));
    if (values && attribute->count > 0 && !h5_attribute_read(attribute->id, memory_type, values)) {
        free(values);
        return NULL;
    }
    return values;
}

static bool read_strings(const Attribute *attribute, StringList *strings)
{
    if (H5Tget_class(attribute->type) != H5T_STRING)
        return false;
    bool variable = H5Tis_variable_str(attribute->type) > 0;
    size_t size = H5Tget_size(attribute->type);
    void *values = read_values(attribute, attribute->type);
    bool complete = values != NULL;
    for (size_t i = 0; values && i < attribute->count; i++) {
        char *string = variable ? ((char **)values)[i]
                                : note_allocation(strndup((char *)values + i * size, size));
        complete =
            complete && (variable || string) && string_list_add(strings, string ? string : "");
        if (variable)
            H5free_memory(string);
        else
            free(string);
    }
    free(values);
    return complete;
}

/* JSON has no words for numbers that are not finite. Adds nothing if it fails. */
static bool add_numbers(const Attribute *attribute, Text *json)
{
    DType dtype = h5_dtype(attribute->type);
    if (dtype == DTYPE_NONE || dtype_is_complex(dtype))
        return false;
    hid_t type = h5_type(dtype);
    char *values = read_values(attribute, type);
    bool complete = values != NULL;
    bool is_list = complete && attribute->count != 1;
    text_add(json, is_list ? "[" : "");
    for (size_t i = 0; complete && i < attribute->count; i++) {
        text_add(json, i ? ", " : "");
        char quoted[DECIMAL_CAPACITY + 2] = "\"";
        char *number = quoted + 1;
        int length = decimal_format(number, dtype, values + i * (size_t)dtype_size(dtype));
        bool finite = !strchr(number, 'n');
        if (!finite)
            memcpy(number + length, "\"", 2);
        if (dtype == DTYPE_BOOL)
            text_add(json, *number == '0' ? "false" : "true");
        else
            text_add(json, finite ? number : quoted);
    }
    text_add(json, is_list ? "]" : "");
    free(values);
    h5_release(type);
    return complete;
}

static bool parse_strings(const Attribute *attribute, Number *numbers)
{
    StringList strings = {0};
    bool parsed = read_strings(attribute, &strings);
    for (int i = 0; parsed && i < strings.count; i++)
        parsed = number_parse(strings.items[i], &numbers[i]);
    string_list_free(&strings);
    return parsed;
}

static bool widen_numbers(const Attribute *attribute, DType dtype, Number *numbers)
{
    char kind = dtype_kind(dtype);
    void *values = read_values(attribute, kind == 'f'   ? H5T_NATIVE_DOUBLE
                                          : kind == 'u' ? H5T_NATIVE_UINT64
                                                        : H5T_NATIVE_INT64);
    for (size_t i = 0; values && i < attribute->count; i++) {
        if (kind == 'f')
            numbers[i] = (Number){.is_float = true, .real = ((double *)values)[i]};
        else if (kind == 'u')
            numbers[i] = (Number){.real = (double)((uint64_t *)values)[i],
                                  .magnitude = ((uint64_t *)values)[i]};
        else
            numbers[i] = number_from_int(((int64_t *)values)[i]);
    }
    bool read = values != NULL;
    free(values);
    return read;
}

int h5_attribute_numbers(hid_t object, const char *name, Number *numbers, int most, DType *dtype)
{
    Attribute attribute;
    *dtype = DTYPE_NONE;
    if (!attribute_open(object, name, &attribute))
        return 0;
    *dtype = h5_dtype(attribute.type);
    bool read = attribute.count <= (size_t)most &&
                (*dtype == DTYPE_NONE ? parse_strings(&attribute, numbers)
                                      : widen_numbers(&attribute, *dtype, numbers));
    attribute_close(&attribute);
    return read ? (int)attribute.count : -1;
}

void h5_attribute_json(hid_t object, const char *name, Text *json)
{
    Attribute attribute;
    if (!attribute_open(object, name, &attribute))
        return;
    StringList values = {0};
    if (read_strings(&attribute, &values)) {
        text_add(json, values.count == 1 ? "" : "[");
        for (int i = 0; i < values.count; i++) {
            text_add(json, i ? ", " : "");
            text_add_json(json, values.items[i]);
        }
        text_add(json, values.count == 1 ? "" : "]");
    } else if (!add_numbers(&attribute, json)) {
        text_add(json, "null");
    }
    string_list_free(&values);
    attribute_close(&attribute);
}

void h5_attribute_string(hid_t object, const char *name, int64_t index, Text *out)
{
    Attribute attribute;
    if (!attribute_open(object, name, &attribute))
        return;
    StringList values = {0};
    if (read_strings(&attribute, &values) && index >= 0 && index < values.count)
        text_add(out, values.items[index]);
    string_list_free(&values);
    attribute_close(&attribute);
}

static bool attribute_matches(hid_t object, const char *name, const char *text, size_t length)
{
    Text value = {0};
    h5_attribute_string(object, name, 0, &value);
    bool matches = strncmp(text_string(&value), text, length) == 0;
    text_free(&value);
    return matches;
}

bool h5_attribute_is(hid_t object, const char *name, const char *text)
{
    return attribute_matches(object, name, text, strlen(text) + 1);
}

bool h5_attribute_begins(hid_t object, const char *name, const char *start)
{
    return attribute_matches(object, name, start, strlen(start));
}

bool h5_same_attribute(hid_t a, hid_t b, const char *name)
{
    Text json[2] = {0};
    h5_attribute_json(a, name, &json[0]);
    h5_attribute_json(b, name, &json[1]);
    bool same = !json[0].failed && !json[1].failed && strcmp(text_string(&json[0]), "null") != 0 &&
                strcmp(text_string(&json[0]), text_string(&json[1])) == 0;
    text_free(&json[0]);
    text_free(&json[1]);
    return same;
}

bool h5_is_bookkeeping(const char *name)
{
    static const char *const NAMES[] = {"DIMENSION_LIST",   "DIMENSION_LABELS",    "REFERENCE_LIST",
                                        "_Netcdf4Dimid",    "_Netcdf4Coordinates", H5_JOB_ATTRIBUTE,
                                        H5_LOSSES_ATTRIBUTE};
    for (int i = 0; i < COUNT_OF(NAMES); i++)
        if (strcmp(name, NAMES[i]) == 0)
            return true;
    return false;
}
