/* The parts of one job, gathered for a merge. */
#ifndef FORMATS_PARTS_PARTS_H
#define FORMATS_PARTS_PARTS_H

#include "formats/parts/part.h"

#include <sys/stat.h>

/* Those that are not empty, in the order of their shards. */
struct Parts {
    StringList paths;
    struct stat *seen;
    Box *place; /* of each, if they are blocks */
    bool hold_states;
    char job[sizeof(PartLabel){0}.job];
    Text dataset; /* of the blocks */
    PartOutline outline;
};

/* Fails with ERROR_DATA, naming them, if any of the files is foreign or doubled, and if a part is
 * missing. Whatever the result, call parts_close. */
bool parts_open(Parts *parts, const StringList *paths, Error *error);

/* The result without its elements: its type, shape, storage and metadata. Unless it `unpacks`, CF
 * attributes are ignored. */
Source *parts_open_outline(const Parts *parts, bool unpacks, Error *error);

/* A plain array of the first part, by its name. */
Source *parts_open_array(const Parts *parts, const char *name, Error *error);

/* The blocks as one array, like the outline in all else. Borrows the parts. */
Source *parts_open_blocks(const Parts *parts, bool unpacks, Error *error);

/* Fails with ERROR_DATA if a file has changed since parts_open. */
bool parts_check_unchanged(const Parts *parts, Error *error);

void parts_close(Parts *parts);

#endif
