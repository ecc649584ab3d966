/* What a variable says of itself beyond its elements. Coordinates and attributes stay in their
 * files until a check or an output wants them. */
#ifndef FORMATS_METADATA_METADATA_H
#define FORMATS_METADATA_METADATA_H

#include "core/shape.h"
#include "core/string_list.h"
#include "core/text.h"
#include "formats/cf/packing.h"
#include "formats/cf/units.h"
#include "formats/files/file_stamps.h"

typedef struct Metadata Metadata;
typedef struct Dataset Dataset;
typedef struct DatasetFormat DatasetFormat;

/* Every step-th index from the first on. The step may be negative. */
typedef struct {
    int64_t first, step, count;
} Stretch;

/* Counts a stretch from `start`, and leaves what lies in the `length` indexes from there. Sets
 * `skipped` to how many of its indexes came before those. */
Stretch stretch_within(Stretch stretch, int64_t start, int64_t length, int64_t *skipped);

/* The same indexes from the last to the first. */
Stretch stretch_reversed(Stretch stretch);

enum { FULL_TURN = 360 };

/* What a selection of longitudes does beyond taking a stretch. All zeros is nothing. */
typedef struct {
    int64_t
        period; /* unless 0, the stretch passes the axis's end: index `period` is index 0 again */
    bool
        is_turned; /* the coordinates get whole turns, so that they lie in the one from `west` on */
    double west;
} Wrap;

/* The degrees to add to a stored longitude, and to its bounds. */
long double wrap_shift(const Wrap *wrap, long double longitude);

/* The start of a stretch, as far as the axis's end, in stored indexes. */
Stretch wrap_first_run(const Wrap *wrap, Stretch stretch);

typedef struct {
    const char *name; /* NULL if the axis has none, and so no coordinates */
    const Metadata *owner;
    bool has_coordinates;     /* in every file */
    bool has_odd_coordinates; /* only in some files, or too many or few for the axis */
    bool has_unread_labels;   /* characters that labels.h does not take */
    bool is_auxiliary; /* it stands in for another, with the coordinate `name`: auxiliary_dates.h */
    bool unlimited;
    bool joined;     /* each file holds a part of the axis; otherwise each holds all of it */
    int stored_axis; /* for a stack's new one, that after the last if any scalar is lifted, or -1 */
    int64_t extent;  /* before the slice */
    Stretch taken;   /* by the slice; see wrap_first_run */
    Wrap wrap;
} Dimension;

struct Metadata {
    const char *label;             /* the name as typed; borrowed */
    StringList files, datasets;    /* in pairs: one, or one for each file of a pattern */
    const DatasetFormat **formats; /* of each of those */
    Dataset *in_memory;            /* stands for the one file, which is open or is no file */
    int64_t *file_end;             /* of each file's part of the joined axis; NULL for one file */
    StringList holders;            /* of the elements, and of the links that lead to them */
    FileStamps stamps;             /* of those, when they were opened */
    StringList names;              /* which the dimensions borrow */
    StringList lifted; /* the scalars that differ in a stack, and their bounds: stacked_scalars.h */
    Dimension dimension[MAX_RANK]; /* of the axes that the user sees */
    Dimension unsliced[MAX_RANK];  /* if `sliced`: of all axes, those that it drops included */
    Text units;
    /* Digests: of the array, and then of a virtual one's sources. Empty if its file and name tell
     * it from all others. */
    Text identities;
    Text coordinate_names; /* of its auxiliary coordinates; of a pattern, those of its first file */
    bool coordinate_names_vary; /* between the files of a pattern */
    Packing packing;            /* as the attributes have it, if the values are the stored ones */
    bool keeps_packing;         /* they are so only for an output that takes the attributes along */
    bool decoded;               /* by its attributes */
    bool masked;                /* by missing= or valid=yes */
    bool may_hold_nat;          /* in any file, and they are decoded; see nat_watch.h */
    bool sliced;
    bool is_logical;      /* a bool that is stored as a byte, as MATLAB and xarray do */
    bool is_frame;        /* as in Variable; of a pattern, its first file is */
    bool is_stacked;      /* the files lack the joined axis */
    bool has_auxiliaries; /* it may have: see auxiliaries.h */
};

/* False if memory ran out. */
bool metadata_add_file(Metadata *metadata, const DatasetFormat *format, const char *path,
                       const char *dataset);

/* Adds the file of `next`, which may be NULL, to a pattern's. Units and names are those of the
 * first file that has any. False if memory ran out. */
bool metadata_join(Metadata *joined, const Metadata *next);

/* After the last file: says along which axis they are joined, and where each one's part of it ends.
 * If it `is_new`, the files lack that axis. False if memory ran out. */
bool metadata_finish_join(Metadata *joined, int axis, bool is_new, const int64_t *file_end);

/* Of the values that it gives. Stored ones that a scale would change have none. */
Units metadata_units(const Metadata *metadata);

/* The dimensions of the axes before the slice. */
const Dimension *metadata_all_dimensions(const Metadata *metadata);

/* The one of those along which a pattern's files are joined, or NULL. */
const Dimension *metadata_joined_dimension(const Metadata *metadata);

/* The one of those that lies along a stored axis of the files, or NULL. */
const Dimension *metadata_stored_dimension(const Metadata *metadata, int stored_axis);

/* Whether an index in its owner's slice has dropped it. */
bool dimension_is_dropped(const Dimension *dimension);

/* For a stretch of the joined axis: returns the file that holds its first index, and narrows it to
 * that file, counted from the file's start. */
int metadata_locate(const Metadata *metadata, Stretch *stretch);

/* The first file, from number `file` on, of which the slice takes anything; or the count of files.
 */
int metadata_next_file(const Metadata *metadata, int file);

/* The file that speaks for a pattern: the first that the slice takes from, if there is one. */
int metadata_first_file(const Metadata *metadata);

/* Fails with ERROR_DATA if any of the holders has changed. Accepts NULL. */
bool metadata_check_unchanged(const Metadata *metadata, const char *label, Error *error);

/* Accepts NULL. */
void metadata_free(Metadata *metadata);

#endif
