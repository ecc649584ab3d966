/* The arrays that a user can reach under a group. */
#ifndef FORMATS_DATASET_CONTENTS_H
#define FORMATS_DATASET_CONTENTS_H

#include "core/string_list.h"

#include <stdint.h>

typedef enum {
    REACH_DATASET,
    REACH_DANGLING,   /* a link whose target is not there */
    REACH_UNREADABLE, /* a link into a file that will not open */
} Reach;

typedef struct {
    Reach reach;
    StringList paths; /* from the root; the first is by hard links, if any is */
    int64_t created;  /* rises with the order of making in a group, if the list does not */
} Content;

/* All zeros is empty. */
typedef struct {
    Content *item;
    int count;
} Contents;

/* False if memory ran out. */
bool contents_add(Contents *contents, Reach reach, const char *path);

void contents_free(Contents *contents);

#endif
