#include "formats/dataset/attribute.h"

#include "core/decimal.h"
#include "core/element.h"
#include "core/sizes.h"

#include <stdlib.h>
#include <string.h>

Attribute attribute_of_string(const char *string)
{
    Attribute attribute = {ATTRIBUTE_STRINGS, .count = 1};
    text_add_bytes(&attribute.values, string, strlen(string) + 1);
    return attribute;
}

Attribute attribute_of_number(Number number, DType dtype)
{
    Attribute attribute = {ATTRIBUTE_NUMBERS, dtype, .count = 1};
    uint64_t element;
    element_store(&element, dtype, number);
    text_add_bytes(&attribute.values, &element, (size_t)dtype_size(dtype));
    return attribute;
}

Attribute attribute_copy(const Attribute *attribute)
{
    Attribute copy = {attribute->kind, attribute->dtype, .count = attribute->count};
    text_add_bytes(&copy.values, text_string(&attribute->values), attribute->values.length);
    copy.values.failed |= attribute->values.failed;
    return copy;
}

static const char *next_value(const Attribute *attribute, const char *value)
{
    return value + (attribute->kind == ATTRIBUTE_NUMBERS ? (size_t)dtype_size(attribute->dtype)
                                                         : strlen(value) + 1);
}

int attribute_numbers(const Attribute *attribute, Number *numbers, int most)
{
    if (attribute->count > most || attribute->kind == ATTRIBUTE_OTHER)
        return -1;
    const char *value = attribute->values.data;
    for (int i = 0; i < attribute->count; i++, value = next_value(attribute, value)) {
        if (attribute->kind == ATTRIBUTE_NUMBERS)
            numbers[i] = element_number(value, attribute->dtype);
        else if (!number_parse(value, &numbers[i]))
            return -1;
    }
    return (int)attribute->count;
}

const char *attribute_string(const Attribute *attribute, int64_t index)
{
    if (attribute->kind != ATTRIBUTE_STRINGS || index < 0 || index >= attribute->count)
        return "";
    const char *value = attribute->values.data;
    while (index-- > 0)
        value = next_value(attribute, value);
    return value;
}

/* JSON has no words for numbers that are not finite. */
static void add_json_number(Text *json, DType dtype, const char *element)
{
    char quoted[DECIMAL_CAPACITY + 2] = "\"";
    char *number = quoted + 1;
    int length = decimal_format(number, dtype, element);
    bool finite = !strchr(number, 'n');
    if (!finite)
        memcpy(number + length, "\"", 2);
    if (dtype == DTYPE_BOOL)
        text_add(json, *number == '0' ? "false" : "true");
    else
        text_add(json, finite ? number : quoted);
}

void attribute_add_json(const Attribute *attribute, Text *json)
{
    const char *value = attribute->values.data;
    if (attribute->kind == ATTRIBUTE_OTHER || attribute->kind == ATTRIBUTE_JSON) {
        text_add(json, attribute->kind == ATTRIBUTE_JSON ? value : "null");
        return;
    }
    text_add(json, attribute->count == 1 ? "" : "[");
    for (int64_t i = 0; i < attribute->count; i++, value = next_value(attribute, value)) {
        text_add(json, i ? ", " : "");
        if (attribute->kind == ATTRIBUTE_NUMBERS)
            add_json_number(json, attribute->dtype, value);
        else
            text_add_json(json, value);
    }
    text_add(json, attribute->count == 1 ? "" : "]");
}

void attribute_free(Attribute *attribute)
{
    text_free(&attribute->values);
    *attribute = (Attribute){0};
}

bool attribute_is_bookkeeping(const char *name)
{
    static const char *const NAMES[] = {"DIMENSION_LIST", "DIMENSION_LABELS",    "REFERENCE_LIST",
                                        "_Netcdf4Dimid",  "_Netcdf4Coordinates", JOB_ATTRIBUTE,
                                        LOSSES_ATTRIBUTE, CHECKSUM_ATTRIBUTE};
    for (int i = 0; i < COUNT_OF(NAMES); i++)
        if (strcmp(name, NAMES[i]) == 0)
            return true;
    return false;
}

const Attribute *attributes_find(const Attributes *attributes, const char *name)
{
    for (int i = 0; i < attributes->names.count; i++)
        if (strcmp(attributes->names.items[i], name) == 0)
            return &attributes->values[i];
    return NULL;
}

static void remove_at(Attributes *attributes, ptrdiff_t place)
{
    char **names = attributes->names.items;
    Attribute *values = attributes->values;
    free(names[place]);
    attribute_free(&values[place]);
    size_t later = (size_t)(--attributes->names.count - place);
    memmove(names + place, names + place + 1, later * sizeof *names);
    memmove(values + place, values + place + 1, later * sizeof *values);
}

bool attributes_set(Attributes *attributes, const char *name, const Attribute *value)
{
    const Attribute *old = attributes_find(attributes, name);
    if (old)
        remove_at(attributes, old - attributes->values);
    if (!value)
        return true;
    size_t count = (size_t)attributes->names.count;
    Attribute *values = note_allocation(realloc(attributes->values, (count + 1) * sizeof *values));
    if (!values)
        return false;
    attributes->values = values;
    values[count] = attribute_copy(value);
    if (!values[count].values.failed && string_list_add(&attributes->names, name))
        return true;
    attribute_free(&values[count]);
    return false;
}

void attributes_free(Attributes *attributes)
{
    for (int i = 0; i < attributes->names.count; i++)
        attribute_free(&attributes->values[i]);
    string_list_free(&attributes->names);
    free(attributes->values);
    attributes->values = NULL;
}
