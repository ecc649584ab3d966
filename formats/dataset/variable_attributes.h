/* The attributes of a variable of any format. Call these within dataset_enter. */
#ifndef FORMATS_DATASET_VARIABLE_ATTRIBUTES_H
#define FORMATS_DATASET_VARIABLE_ATTRIBUTES_H

#include "formats/dataset/dataset.h"

/* Returns 1 if it has the attribute, 0 if not, and -1 if damage hides that. Sets `value`, unless
 * that is NULL, for attribute_free. */
int variable_attribute(Variable *variable, const char *name, Attribute *value);

bool variable_has(Variable *variable, const char *name);

/* As attribute_numbers, but 0 if there is no such attribute. Sets `dtype` to theirs. */
int variable_numbers(Variable *variable, const char *name, Number *numbers, int most, DType *dtype);

/* Adds the attribute's first string, if it has one. */
void variable_add_string(Variable *variable, const char *name, Text *out);

/* Whether that string is this text. */
bool variable_says(Variable *variable, const char *name, const char *text);

/* As attribute_add_json; adds nothing if there is no such attribute. */
void variable_add_json(Variable *variable, const char *name, Text *json);

/* Whether both lack the attribute, or have the same numbers or text in it. */
bool variables_agree(Variable *a, Variable *b, const char *name);

/* Adds the names, in the order of their creation if that is wanted and known. */
bool variable_list_attributes(Variable *variable, bool as_created, StringList *names, Error *error);

/* The most bytes of memory for each byte of attributes, if they are copied or turned into JSON. */
typedef enum { ATTRIBUTES_COPIED = 10, ATTRIBUTES_AS_JSON = 26 } AttributeUse;

/* The bytes of the attributes that are yet to be loaded. Finding out keeps to `limit`. */
int64_t variable_attribute_bytes(Variable *variable, int64_t limit);

/* For an output. Each replaces an attribute of that name, and a NULL value removes it. */
bool variable_set_attribute(Variable *variable, const char *name, const Attribute *value);
bool variable_set_string(Variable *variable, const char *name, const char *string);
bool variable_set_number(Variable *variable, const char *name, Number number, DType dtype);

/* Leaves out what the output's format cannot hold. */
bool variable_copy_attribute(Variable *to, Variable *from, const char *name);

#endif
