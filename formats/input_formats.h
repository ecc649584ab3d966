/* The table of input formats, and the choice among them by content. */
#ifndef FORMATS_INPUT_FORMATS_H
#define FORMATS_INPUT_FORMATS_H

#include "formats/dataset/catalog.h"
#include "formats/files/input.h"
#include "formats/names/array_name.h"
#include "formats/source.h"

/* A stream that states its length may be no longer than this, and stay open. */
enum { SIGNATURE_BYTES = 16 };

typedef struct {
    const char *name;
    /* `head` holds the first SIGNATURE_BYTES bytes, padded with zeros. */
    bool (*recognise)(const Input *input, const char *head, bool *found, Error *error);
    /* On success the source owns `input`. */
    Source *(*open)(const ArrayName *name, Input *input, Error *error);
    /* For a stream with named parts, which is no dataset; else NULL. */
    bool (*list)(const ArrayName *name, Input *input, const CatalogVisitor *visitor, Error *error);
    /* In place of `open`, if it has variables or attributes. A folder needs no `recognise`. */
    const DatasetFormat *dataset;
    /* As input_formats_check_idle, if its writers may hold no lock; passes any other file. Or NULL.
     */
    bool (*check_idle)(const char *path, Error *error);
} InputFormat;

/* Opens the named file unless `input` is set already, and tells its format. Leaves `input` NULL for
 * a folder. Whatever the result, close it. */
const InputFormat *input_format_find(const ArrayName *name, Input **input, Error *error);

/* For a file that is to be replaced. Fails with ERROR_LOCKED if its content says that it is being
 * written. */
bool input_formats_check_idle(const char *path, Error *error);

#endif
