/* The value of an attribute, in whatever format. */
#ifndef FORMATS_DATASET_ATTRIBUTE_H
#define FORMATS_DATASET_ATTRIBUTE_H

#include "core/number.h"
#include "core/string_list.h"
#include "core/text.h"

/* Holds what --update compares. */
#define JOB_ATTRIBUTE "gpuproc_job"
/* The checksum of the values that --update stored in an HDF5 dataset. */
#define CHECKSUM_ATTRIBUTE "gpuproc_checksum"

/* Holds, in the outline of a part, a line for each thing that a netCDF output would warn of. */
#define LOSSES_ATTRIBUTE "gpuproc_losses"

typedef enum {
    ATTRIBUTE_OTHER, /* unreadable, or of a kind that no convention looks into */
    ATTRIBUTE_NUMBERS,
    ATTRIBUTE_STRINGS,
    ATTRIBUTE_JSON, /* a nested value, as its text. Formats that lack those store it as a string */
} AttributeKind;

typedef struct {
    AttributeKind kind;
    DType dtype; /* of numbers, which are real; else DTYPE_NONE */
    int64_t count;
    Text values; /* little-endian numbers, or strings that each end in a zero byte */
} Attribute;

/* Attributes in memory, in their order. All zeros is none. */
typedef struct {
    StringList names;
    Attribute *values;
} Attributes;

/* These make values for attribute_free. If memory ran out, `values.failed` is set. */
Attribute attribute_of_string(const char *string);
Attribute attribute_of_number(Number number, DType dtype); /* which it must fit */
Attribute attribute_copy(const Attribute *attribute);

/* Reads up to `most` numbers, which may be written as strings. Returns how many, or -1 if it holds
 * more or anything else. */
int attribute_numbers(const Attribute *attribute, Number *numbers, int most);

/* String number `index`, or "" if it has none. */
const char *attribute_string(const Attribute *attribute, int64_t index);

/* Adds one value, or a flat list of several. Numbers that are not finite are quoted, and
 * ATTRIBUTE_OTHER is null. */
void attribute_add_json(const Attribute *attribute, Text *json);

void attribute_free(Attribute *attribute);

/* Whether dimension scales, netCDF or gpuproc keep their books under this name. */
bool attribute_is_bookkeeping(const char *name);

/* NULL if there is none. */
const Attribute *attributes_find(const Attributes *attributes, const char *name);

/* Stores a copy, in place of any of that name; a NULL value removes that. False if memory ran out.
 */
bool attributes_set(Attributes *attributes, const char *name, const Attribute *value);

void attributes_free(Attributes *attributes);

#endif
