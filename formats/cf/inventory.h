/* Sorts the variables of a file or group into data, and what only describes the data. */
#ifndef FORMATS_CF_INVENTORY_H
#define FORMATS_CF_INVENTORY_H

#include "formats/dataset/verbatim_kind.h"
#include "formats/names/array_name.h"

typedef enum {
    ROLE_DATA,
    ROLE_COORDINATES, /* of some data, with bounds and grid mappings: outputs carry these along */
    ROLE_SUPPORT,     /* cell measures, formula terms, and coordinates of no data */
} Role;

typedef struct {
    char *path;       /* from the group, as "/a/b" */
    int64_t position; /* rises with the order in which its group has them */
    Role role;
    bool is_numeric;
    VerbatimKind verbatim;
    bool has_values;  /* unlike a dangling link, a null dataspace, references or a MATLAB object */
    int64_t elements; /* as stored */
    StringList dimensions; /* a name for each axis that the user sees, empty where it has none */
    uint32_t dates;        /* a bit for each of those that has dates, be they auxiliary */
    bool is_one_date;
    bool is_dates, is_time; /* it is a row of dates; and has the standard name "time" too */
    StringList
        auxiliary_dates; /* in pairs: the name of such a row, and the dimension that it is along */
    bool is_labels;      /* of its first dimension, as rows of characters */
} Entry;

/* All zeros is empty. */
typedef struct {
    bool is_group; /* else the name means one array, and there are no entries */
    Entry *entry;  /* in the order of their paths */
    int count;
} Inventory;

/* The name is of one file, and no pattern. Whatever the result, call inventory_free. */
bool inventory_take(Inventory *inventory, const ArrayName *name, Error *error);

/* Gives the entries the new first axis of `stack`, which is `sample` in many files. Unless that
 * `is_of_all`, dimensions' coordinates do not get it. False if memory ran out. */
bool inventory_stack(Inventory *inventory, const Entry *sample, const Metadata *stack,
                     bool is_of_all);

/* NULL if there is none. */
Entry *inventory_find(const Inventory *inventory, const char *path);

/* The axis with the first `length` bytes of `name`, or with auxiliary dates of that name; or -1. */
int entry_axis(const Entry *entry, const char *name, int length);

void inventory_free(Inventory *inventory);

#endif
