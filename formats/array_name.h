/* The syntax that names an input: PATH[:ITEM,ITEM...][[SLICE]]. */
#ifndef FORMATS_ARRAY_NAME_H
#define FORMATS_ARRAY_NAME_H

#include "formats/slice.h"

#include <limits.h>

typedef enum { GZIP_BY_NAME, GZIP_YES, GZIP_NO } GzipChoice;

struct ArrayName {
    const char *label;   /* the whole name as typed; borrowed */
    char path[PATH_MAX]; /* "-" is standard input */
    bool is_pattern;
    char dataset[PATH_MAX]; /* empty if none is named */
    bool stored_values;     /* decode=no */
    bool has_missing;
    Number missing;
    GzipChoice gzip;
    Slice slice;

    /* The layout of raw data. */
    DType dtype; /* DTYPE_NONE unless the input is declared raw */
    Shape shape; /* one extent may be LENGTH_UNKNOWN */
    int64_t skip;
    bool skip_given;
    bool big_endian;
    bool fortran_order;
};

/* Copies `text` without its escapes, up to an unescaped one of `stops`; returns where it ended. */
const char *array_name_take_item(const char *text, const char *stops, char item[PATH_MAX]);

/* Fails with ERROR_NOT_FOUND if no prefix names or matches a file, and ERROR_USAGE for a bad item.
 */
bool array_name_parse(const char *text, ArrayName *name, Error *error);

#endif
