/* Reads the attributes of HDF5 objects. */
#ifndef FORMATS_HDF5_ATTRIBUTES_H
#define FORMATS_HDF5_ATTRIBUTES_H

#include "formats/dataset/attribute.h"
#include "formats/hdf5/library/library.h"

/* False if there is none. Either way, sets `value` for attribute_free. */
bool h5_attribute_get(hid_t object, const char *name, Attribute *value);

/* Adds the attribute's value as JSON: one value, or a flat list of several. Values that are
 * neither numbers nor strings become null. Adds nothing if there is no such attribute. */
void h5_attribute_json(hid_t object, const char *name, Text *json);

/* Reads up to `most` numbers, which may be written as strings, and sets `dtype` to their type, or
 * DTYPE_NONE. Returns how many: 0 if there is no such attribute, and -1 if it holds more or other.
 */
int h5_attribute_numbers(hid_t object, const char *name, Number *numbers, int most, DType *dtype);

/* Adds string number `index` of the attribute, if it has one. */
void h5_attribute_string(hid_t object, const char *name, int64_t index, Text *out);

/* Whether the attribute's first string is that text, or starts with it. */
bool h5_attribute_is(hid_t object, const char *name, const char *text);
bool h5_attribute_begins(hid_t object, const char *name, const char *start);

/* As H5Aread, but a false length or an unreadable heap is noted as damage, and the process ends if
 * a damaged heap keeps that from returning. */
bool h5_attribute_read(hid_t attribute, hid_t memory_type, void *values);

#endif
