#include "formats/hdf5/library/attributes.h"

#include "core/signals.h"
#include "core/sizes.h"
#include "formats/hdf5/library/stated_lengths.h"
#include "formats/hdf5/library/types.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    hid_t id;
    hid_t type;
    size_t count;
} OpenAttribute;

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

static bool attribute_open(hid_t object, const char *name, OpenAttribute *attribute)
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

static void attribute_close(const OpenAttribute *attribute)
{
    h5_release(attribute->type);
    h5_release(attribute->id);
}

/* All the values as `memory_type`, to be freed; or NULL. */
static void *read_values(const OpenAttribute *attribute, hid_t memory_type)
{
    void *values = note_allocation(calloc(attribute->count + 1, H5Tget_size(memory_type)));
    if (values && attribute->count > 0 && !h5_attribute_read(attribute->id, memory_type, values)) {
        free(values);
        return NULL;
    }
    return values;
}

static bool read_strings(const OpenAttribute *attribute, Text *strings)
{
    void *values = read_values(attribute, attribute->type);
    if (values)
        h5_take_strings(attribute->type, values, (int64_t)attribute->count, strings);
    bool read = values != NULL;
    free(values);
    return read;
}

static bool read_numbers(const OpenAttribute *attribute, DType dtype, Text *numbers)
{
    size_t bytes = attribute->count * (size_t)dtype_size(dtype);
    char *room = text_reserve(numbers, bytes);
    hid_t type = h5_type(dtype);
    bool read = room && (bytes == 0 || h5_attribute_read(attribute->id, type, room));
    h5_release(type);
    if (read)
        text_advance(numbers, bytes);
    return read;
}

bool h5_attribute_get(hid_t object, const char *name, Attribute *value)
{
    OpenAttribute attribute;
    *value = (Attribute){0};
    if (!attribute_open(object, name, &attribute))
        return false;
    DType dtype = h5_dtype(attribute.type);
    bool is_text = H5Tget_class(attribute.type) == H5T_STRING;
    *value = (Attribute){is_text ? ATTRIBUTE_STRINGS : ATTRIBUTE_NUMBERS, dtype,
                         .count = (int64_t)attribute.count};
    bool read = is_text ? read_strings(&attribute, &value->values)
                        : dtype != DTYPE_NONE && !dtype_is_complex(dtype) &&
                              read_numbers(&attribute, dtype, &value->values);
    if (!read || value->values.failed)
        attribute_free(value);
    attribute_close(&attribute);
    return true;
}

int h5_attribute_numbers(hid_t object, const char *name, Number *numbers, int most, DType *dtype)
{
    Attribute value;
    int count =
        h5_attribute_get(object, name, &value) ? attribute_numbers(&value, numbers, most) : 0;
    *dtype = value.dtype;
    attribute_free(&value);
    return count;
}

void h5_attribute_json(hid_t object, const char *name, Text *json)
{
    Attribute value;
    if (h5_attribute_get(object, name, &value))
        attribute_add_json(&value, json);
    attribute_free(&value);
}

void h5_attribute_string(hid_t object, const char *name, int64_t index, Text *out)
{
    Attribute value;
    h5_attribute_get(object, name, &value);
    if (value.kind == ATTRIBUTE_STRINGS && index >= 0 && index < value.count)
        text_add(out, attribute_string(&value, index));
    attribute_free(&value);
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
