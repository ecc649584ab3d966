/* Reads the coordinates of dimensions a block at a time, and compares them. */
#ifndef FORMATS_METADATA_COORDINATES_H
#define FORMATS_METADATA_COORDINATES_H

#include "formats/metadata/metadata.h"

/* What one file says of a dimension's coordinates. Texts that are too long are cut. */
typedef struct {
    int64_t length; /* 0 if it has none that can be read as numbers or text */
    int64_t chunk_length, chunk_bytes;
    bool is_text;
    Digest identity; /* the same only for the same variable of the same file */
    char units[128], calendar[32], standard_name[32], axis[4];
} CoordinateTraits;

typedef struct CoordinateFile CoordinateFile;

typedef struct {
    const Dimension *dimension;
    int64_t memory;
    int file; /* that is open */
    CoordinateFile *open;
    CoordinateTraits traits; /* of that file */
    bool is_mixed;           /* the files that were read have different units */
} Coordinates;

/* Starts at that file of the dimension's owner; only a joined dimension goes on to others. These
 * functions fail with ERROR_DATA for damage, or if reading would take more than `memory`. Whatever
 * the result, call coordinates_close. */
bool coordinates_open(Coordinates *coordinates, const Dimension *dimension, int file,
                      int64_t memory, Error *error);

void coordinates_close(Coordinates *coordinates);

typedef enum {
    COORDINATES_SAME, /* but for float32's rounding, and whole turns of longitude */
    COORDINATES_MIRRORED,
    COORDINATES_REORDERED, /* in any other way; found only among 65,536 or fewer */
    COORDINATES_DIFFERENT,
} Relation;

typedef struct {
    Relation sliced;
    Relation stored; /* worked out only if they differ when sliced */
    bool is_time, is_longitude;
    bool has_other_units; /* as they are spelt */
} Comparison;

/* Both must have coordinates. Times in different units are different. */
bool coordinates_compare(Coordinates *a, Coordinates *b, Comparison *comparison, Error *error);

/* The same for two dimensions that have coordinates, which it opens and closes. */
bool dimensions_compare(const Dimension *a, const Dimension *b, int64_t memory,
                        Comparison *comparison, Error *error);

/* For a joined dimension: sets `file` to the first in which what the slice takes repeats or turns
 * back, or to -1. Files in different units are not compared with each other. */
bool coordinates_find_turn(Coordinates *coordinates, int *file, Error *error);

#endif
