/* The datasets that a user can reach under a group, through links of every kind. */
#ifndef FORMATS_HDF5_CONTENTS_H
#define FORMATS_HDF5_CONTENTS_H

#include "core/string_list.h"
#include "formats/hdf5/library/library.h"

typedef enum {
    REACH_DATASET,
    REACH_DANGLING,   /* a link whose target is not there */
    REACH_UNREADABLE, /* a link into a file that will not open */
} Reach;

typedef struct {
    Reach reach;
    StringList paths; /* from the root; the first is by hard links, if any is */
} Content;

typedef struct {
    Content *item;
    int count;
} Contents;

/* Lists each dataset once. `prefix` is the path of `object`, which may be a dataset itself.
 * Whatever the result, call contents_free. */
bool h5_list_contents(hid_t object, const char *prefix, Contents *contents);

void contents_free(Contents *contents);

#endif
