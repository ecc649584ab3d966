/* A companion of an input (see references.h), as a result has it: sliced, transposed and joined
 * with the data. Call these within dataset_enter. */
#ifndef FORMATS_CF_COMPANION_H
#define FORMATS_CF_COMPANION_H

#include "formats/cf/units.h"
#include "formats/dataset/dataset.h"

enum { MOST_COMPANION_AXES = 6, NO_PLACE = -1 };

/* What has become of each stored axis of an input. */
typedef struct {
    const Metadata *input;
    const Dimension *along[MAX_RANK]; /* what is taken of it; NULL if it has no one meaning left */
    int place[MAX_RANK];              /* among the result's axes; NO_PLACE if one index is taken */
    int64_t memory;                   /* the most that a companion may take; see companion_memory */
} Frame;

/* How a companion is found from the data, in any file of a pattern. */
typedef struct Route {
    const char *name;           /* as an attribute gives it. If it is NULL: */
    const struct Route *parent; /* it is the bounds of this; or if that is NULL too, */
    int axis;                   /* the coordinates of this stored axis */
} Route;

typedef enum {
    COMPANION_FITS,
    COMPANION_ABSENT,    /* from some file */
    COMPANION_UNTRUE,    /* of the result, which lacks one of its axes; or the files disagree */
    COMPANION_UNUSUAL,   /* its type or shape cannot be copied */
    COMPANION_TOO_LARGE, /* for the frame's memory */
} CompanionFit;

typedef struct {
    const Frame *frame; /* borrowed, as is the route */
    const Route *route;
    CompanionFit fit; /* all after the next holds only if it fits */
    bool
        is_unjoined; /* it does not: it is a scalar that differs along a joined axis that remains */
    int file;        /* that the next two are in */
    Variable *data, *variable;
    Units units; /* of the values that it gives */
    DType dtype; /* of those; DTYPE_NONE for text */
    Shape shape; /* the result's axes in their order, and then its own, such as a cell's corners */
    int place[MOST_COMPANION_AXES];  /* of each of those in the result; NO_PLACE for its own */
    int stored[MOST_COMPANION_AXES]; /* and among the variable's axes */
    const Dimension *along[MOST_COMPANION_AXES]; /* for each of the variable's; NULL for its own */
    bool is_rebased; /* it is one file's dates, which are converted to `units` */
    bool is_turned;  /* it is longitudes that a selection turns, or their bounds; see Wrap */
    int64_t width; /* of texts that are stored as characters along a last axis, which `shape` lacks;
                      else 0 */
    int64_t block_rows;
} Companion;

/* Looks at all the files that the frame takes it from. Dates, and values that are joined from
 * several, are converted to `units`, or for NULL to those of the first. Whatever the result, call
 * companion_close. */
bool companion_open(Companion *self, const Frame *frame, const Route *route, const Units *units,
                    Error *error);

/* A whole variable of an output, to compare others of that rank with. Shares it. */
void companion_wrap(Companion *self, Variable *variable, int rank);

void companion_close(Companion *self);

/* The extent of its first axis, or 1 for a scalar. */
int64_t companion_rows(const Companion *self);

/* Sets `values` to some rows: little-endian numbers in C order, or strings with their zero bytes.
 */
bool companion_read(const Companion *self, int64_t first, int64_t count, Text *values,
                    Error *error);

/* Writes all its values to a variable of its shape and type. */
bool companion_copy(const Companion *self, Variable *to, Error *error);

/* Sets `agree` to whether both have the same shape and values. Unless `exactly` is set, they may be
 * packed otherwise or in other units, and differ by float32's rounding. */
bool companions_compare(const Companion *a, const Companion *b, bool exactly, bool *agree,
                        Error *error);

/* The axis of `data` that has the same dimension as that axis of the variable, or NO_PLACE. */
int cf_find_axis(Variable *data, Variable *variable, int axis);

/* Whether there is such a variable beside the data, whose first axis is one of the data's. */
bool cf_lies_along(Variable *data, const char *name);

/* About the most memory that copying or comparing takes for such a variable, beyond the fixed
 * overhead. */
int64_t companion_memory(Variable *variable);

/* How much of a job's memory one may take. */
int64_t companion_allowance(int64_t memory);

#endif
