#include "formats/dataset/variable_attributes.h"

#include <string.h>

int variable_attribute(Variable *variable, const char *name, Attribute *value)
{
    const DatasetFormat *format = variable->dataset->format;
    if (value)
        *value = (Attribute){0};
    const Attribute *own = format->attribute ? NULL : attributes_find(&variable->attributes, name);
    int found = format->attribute ? format->attribute(variable, name, value) : own != NULL;
    if (own && value)
        *value = attribute_copy(own);
    if (value && value->values.failed)
        attribute_free(value);
    return found;
}

bool variable_has(Variable *variable, const char *name)
{
    return variable_attribute(variable, name, NULL) > 0;
}

int variable_numbers(Variable *variable, const char *name, Number *numbers, int most, DType *dtype)
{
    Attribute value;
    int count = variable_attribute(variable, name, &value) > 0
                    ? attribute_numbers(&value, numbers, most)
                    : 0;
    *dtype = value.dtype;
    attribute_free(&value);
    return count;
}

void variable_add_string(Variable *variable, const char *name, Text *out)
{
    Attribute value;
    variable_attribute(variable, name, &value);
    if (*attribute_string(&value, 0))
        text_add(out, attribute_string(&value, 0));
    attribute_free(&value);
}

bool variable_says(Variable *variable, const char *name, const char *text)
{
    Attribute value;
    variable_attribute(variable, name, &value);
    bool matches = strcmp(attribute_string(&value, 0), text) == 0;
    attribute_free(&value);
    return matches;
}

void variable_add_json(Variable *variable, const char *name, Text *json)
{
    Attribute value;
    if (variable_attribute(variable, name, &value) > 0)
        attribute_add_json(&value, json);
    attribute_free(&value);
}

bool variables_agree(Variable *a, Variable *b, const char *name)
{
    Text json[2] = {0};
    variable_add_json(a, name, &json[0]);
    variable_add_json(b, name, &json[1]);
    bool same = !json[0].failed && !json[1].failed && strcmp(text_string(&json[0]), "null") != 0 &&
                strcmp(text_string(&json[0]), text_string(&json[1])) == 0;
    text_free(&json[0]);
    text_free(&json[1]);
    return same;
}

bool variable_list_attributes(Variable *variable, bool as_created, StringList *names, Error *error)
{
    const DatasetFormat *format = variable->dataset->format;
    if (format->list_attributes)
        return format->list_attributes(variable, as_created, names, error);
    for (int i = 0; i < variable->attributes.names.count; i++)
        if (!string_list_add(names, variable->attributes.names.items[i]))
            return fail_no_memory(error);
    return true;
}

int64_t variable_attribute_bytes(Variable *variable, int64_t limit)
{
    const DatasetFormat *format = variable->dataset->format;
    return format->attribute_bytes ? format->attribute_bytes(variable, limit) : 0;
}

bool variable_set_attribute(Variable *variable, const char *name, const Attribute *value)
{
    const DatasetFormat *format = variable->dataset->format;
    if (value && value->values.failed)
        return false;
    return format->set_attribute ? format->set_attribute(variable, name, value)
                                 : attributes_set(&variable->attributes, name, value);
}

static bool set_and_free(Variable *variable, const char *name, Attribute value)
{
    bool set = variable_set_attribute(variable, name, &value);
    attribute_free(&value);
    return set;
}

bool variable_set_string(Variable *variable, const char *name, const char *string)
{
    return set_and_free(variable, name, attribute_of_string(string));
}

bool variable_set_number(Variable *variable, const char *name, Number number, DType dtype)
{
    return set_and_free(variable, name, attribute_of_number(number, dtype));
}

bool variable_copy_attribute(Variable *to, Variable *from, const char *name)
{
    if (to->dataset->format->copy_attribute)
        return to->dataset->format->copy_attribute(to, from, name);
    Attribute value;
    bool copied = variable_attribute(from, name, &value) > 0 &&
                  (value.kind == ATTRIBUTE_OTHER || variable_set_attribute(to, name, &value));
    attribute_free(&value);
    return copied;
}
