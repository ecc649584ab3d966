/* Reads the coordinates of dimensions a block at a time, and compares them. */
#ifndef FORMATS_METADATA_COORDINATES_H
#define FORMATS_METADATA_COORDINATES_H

#include "formats/cf/units.h"
#include "formats/metadata/metadata.h"

/* What one file says of a dimension's coordinates. Texts that are too long are cut. */
typedef struct {
    int64_t length; /* 0 if it has none that can be read as numbers or text */
    int64_t chunk_length, chunk_bytes;
    bool is_text;
    bool is_single;  /* they have at best float32's precision */
    DType dtype;     /* that holds them once they are unpacked */
    Digest identity; /* the same only for the same variable of the same file */
    Units units;
    char standard_name[32], axis[4];
} CoordinateTraits;

/* The number that stands for a text. */
long double coordinate_of_text(const char *text);

/* With the fewest digits that tell it from its neighbours in float32, or else in float64. */
DateText coordinate_text(long double value, bool is_single);

/* Whether the type holds a value, but for the rounding of a conversion. If so, it is `number`. */
bool coordinate_cast(long double value, DType dtype, Number *number);

/* Whether coordinates of that name are times; or longitudes. */
bool coordinates_are_times(const CoordinateTraits *traits, const char *name);
bool coordinates_are_longitudes(const CoordinateTraits *traits, const char *name);

/* Fails with ERROR_DATA if reading them from that file would take more than `memory`. */
bool coordinates_check_memory(const CoordinateTraits *traits, const char *path, int64_t memory,
                              Error *error);

typedef struct CoordinateFile CoordinateFile;

typedef struct {
    const Dimension *dimension;
    int64_t memory;
    CoordinateFile *open;
    int file;                  /* that is open */
    bool is_mixed;             /* a file was read whose units cannot be converted */
    bool is_of_other_calendar; /* what was last read, than that of the file opened first */
    CoordinateTraits traits;   /* of the open file */
    Units first_units;
    Units units;           /* to which values are converted */
    Conversion conversion; /* from the open file's */
} Coordinates;

/* Starts at that file of the dimension's owner; only a joined dimension goes on to others. These
 * functions fail with ERROR_DATA for damage, or if reading would take more than `memory`. Whatever
 * the result, call coordinates_close. */
bool coordinates_open(Coordinates *coordinates, const Dimension *dimension, int file,
                      int64_t memory, Error *error);

/* How many of `count` values to read at a time; at least one. */
int64_t coordinates_block_length(const Coordinates *self, int64_t count);

/* Reads as much of the stretch as one file has side by side, and narrows it to that. */
bool coordinates_read_part(Coordinates *self, Stretch *part, long double *values, Error *error);

/* Whether not all that was read is in the first file's units. A time without any has no epoch. */
bool coordinates_are_mixed(const Coordinates *self);

/* Fails with ERROR_DATA if what was last read is of another calendar. */
bool coordinates_check_calendar(const Coordinates *self, Error *error);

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
    Units units[2];
    UnitsRelation units_relation;
    double west; /* of reordered longitudes: a bound just below the first's; NaN unless they rise */
} Comparison;

/* Both must have coordinates. Where units can be converted they are. Where they are unknown the
 * numbers are compared, except that times are then different. */
bool coordinates_compare(Coordinates *a, Coordinates *b, Comparison *comparison, Error *error);

/* The same for two dimensions that have coordinates, which it opens and closes. */
bool dimensions_compare(const Dimension *a, const Dimension *b, int64_t memory,
                        Comparison *comparison, Error *error);

/* For a dimension that is not joined: compares a pattern's other files with its first, and stops
 * at one that differs, or whose units are unknown. */
bool coordinates_compare_files(const Dimension *dimension, int64_t memory, Comparison *comparison,
                               Error *error);

/* For a joined dimension: sets `file` to the first in which what the slice takes repeats or turns
 * back, or to -1. Files are compared only if their units can be converted. Stops at one of another
 * calendar. */
bool coordinates_find_turn(Coordinates *coordinates, int *file, Error *error);

#endif
