/* The syntax that names an input: PATH[:ITEM,ITEM...][[SLICE]]. */
#ifndef FORMATS_ARRAY_NAME_H
#define FORMATS_ARRAY_NAME_H

#include "core/warnings.h"
#include "formats/text/dialect.h"
#include "formats/views/slice.h"

#include <limits.h>

typedef enum { GZIP_BY_NAME, GZIP_YES, GZIP_NO } GzipChoice;

/* How the files of a pattern are put together. */
typedef struct {
    bool is_given;                     /* by join= */
    bool is_new;                       /* they are stacked along a new first axis */
    int axis;                          /* from the end if negative */
    char dimension[SELECTOR_CAPACITY]; /* unless empty, it names the axis, and orders the files */
} Join;

struct ArrayName {
    const char *label;   /* the whole name as typed; borrowed */
    char path[PATH_MAX]; /* "-" is standard input */
    bool is_pattern;
    char dataset[PATH_MAX]; /* empty if none is named */
    bool stored_values;     /* decode=no */
    bool masks_invalid;     /* valid=yes */
    bool has_missing;
    Number missing;
    GzipChoice gzip;
    Join join;
    bool has_trailer;
    TextItems text;
    Slice slice;
    const char *overridden; /* an item that was given twice with different values, or NULL */

    /* These are not typed, but set by whoever opens the array. */
    Warnings *warnings; /* may be NULL */
    bool is_reopened;   /* a member of a pattern, of which only the values are still wanted */
    bool is_copied;     /* to a variable: the stored values will do if their attributes go along */
    bool is_verbatim;   /* it holds no numbers: see dataset/verbatim.h */
    bool is_signal;     /* the dataset was found as the signal of a NeXus group */
    DType widened;      /* the float type that its values must come in, or DTYPE_NONE */
    int threads;        /* that opening may use, or 0 for all */
    int64_t memory;     /* likewise, beyond the fixed overhead */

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

/* Warns of what is doubtful in the spelling itself. */
bool array_name_warn(const ArrayName *name, Error *error);

#endif
