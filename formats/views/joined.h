/* What the files of a joined source share: joined_source.c opens it, joined_checks.c finds whether
 * its members fit together, and joined_read.c reads it. */
#ifndef FORMATS_VIEWS_JOINED_H
#define FORMATS_VIEWS_JOINED_H

#include "formats/cf/auxiliary_dates.h"
#include "formats/views/joined_source.h"
#include "formats/views/repeats.h"

typedef struct {
    Source base;
    StringList paths, datasets, labels; /* of each member */
    struct stat *seen;
    MemberPool *pool;
    bool *is_turned; /* for each member: its axes are stored in the reverse order of the first's */
    DType widened;   /* as in ArrayName */
    AuxiliaryDates dates; /* that order the members, if the dimension's own coordinates do not */
    bool is_stacked;      /* the members lack the joined axis */
    int axis;             /* the stored one along which they are joined */
    const char *without_units; /* the first member that could have them, but has none */
    int packed_members;        /* that have `read_packed` */
    int64_t *end;              /* of each member's rows, in the joined array */
    Repeats repeats;
} JoinedSource;

extern const SourceOps JOINED_OPS;

/* Of that member, in the joined array. */
int64_t joined_first_row(const JoinedSource *self, int number);

/* The member's stored axis for one of the joined array's, or NO_AXIS. */
int joined_member_axis(const JoinedSource *self, int number, int axis);

/* Fails with ERROR_DATA unless the member fits the first, whose shape the base still has. */
bool joined_check_member(JoinedSource *self, int number, const Source *source, Error *error);

/* Once all members are joined. */
bool joined_warn(JoinedSource *self, Warnings *warnings, Error *error);

#endif
