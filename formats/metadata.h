/* What an HDF5 input says of itself beyond its elements. Coordinates and attributes stay in their
 * files until an output wants them. */
#ifndef FORMATS_METADATA_H
#define FORMATS_METADATA_H

#include "core/shape.h"
#include "core/string_list.h"
#include "core/text.h"
#include "formats/file_stamps.h"

typedef struct Metadata Metadata;

typedef struct {
    const char *name; /* NULL if the axis has none; the rest is then void */
    const Metadata *owner;
    bool has_coordinates;
    bool unlimited;
    bool joined; /* each file holds a part of the axis; otherwise each holds all of it */
    int stored_axis;
    int64_t first, step; /* of the coordinates that a slice took; the step may be negative */
} Dimension;

struct Metadata {
    StringList files, datasets;    /* in pairs: one, or one for each file of a pattern */
    StringList holders;            /* of the elements, and of any links on the way to them */
    FileStamps stamps;             /* of those, when they were opened */
    StringList names;              /* which the dimensions borrow */
    Dimension dimension[MAX_RANK]; /* of the axes that the user sees */
    Text units;
    bool decoded; /* by its attributes */
    bool masked;  /* by missing= */
    bool sliced;
};

/* Adds the file of `next`, which may be NULL, to a pattern's. Units and names are those of the
 * first file that has any; a dimension that another names differently loses its coordinates. False
 * if memory ran out. */
bool metadata_join(Metadata *joined, const Metadata *next);

/* Fails with ERROR_DATA if any of the holders has changed. Accepts NULL. */
bool metadata_check_unchanged(const Metadata *metadata, const char *label, Error *error);

/* Accepts NULL. */
void metadata_free(Metadata *metadata);

#endif
