/* Reads the coordinates of dimensions a block at a time. */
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

/* Has values converted to `units` from now on. If they cannot be, they are left in their own. */
UnitsRelation coordinates_convert_to(Coordinates *self, Units units);

/* How many of `count` values to read at a time; at least one. */
int64_t coordinates_block_length(const Coordinates *self, int64_t count);

/* Reads as much of the stretch as one file has side by side, and narrows it to that. */
bool coordinates_read_part(Coordinates *self, Stretch *part, long double *values, Error *error);

/* Whether not all that was read is in the first file's units. A time without any has no epoch. */
bool coordinates_are_mixed(const Coordinates *self);

/* Fails with ERROR_DATA if what was last read is of another calendar. */
bool coordinates_check_calendar(const Coordinates *self, Error *error);

void coordinates_close(Coordinates *coordinates);

#endif
