/* A dataset is a file or folder of named variables, with attributes and dimensions. A format says
 * how to reach those; what they mean is for formats/cf/. */
#ifndef FORMATS_DATASET_DATASET_H
#define FORMATS_DATASET_DATASET_H

#include "formats/dataset/attribute.h"
#include "formats/dataset/catalog.h"
#include "formats/dataset/contents.h"
#include "formats/dataset/verbatim_kind.h"
#include "formats/source.h"

#include <limits.h>

/* A format's own type begins with this, and comes from `allocate`. */
struct Dataset {
    const DatasetFormat *format;
    char path[PATH_MAX];
    const char *label; /* for messages; borrowed */
    Input *input;      /* a plain file, which it shares; NULL for a folder or an output */
    bool is_cf;        /* an output that must keep to netCDF's rules */
    int sharers;       /* beyond the first */
};

/* An array or a group. A format's own type begins with this, and comes from variable_create. */
typedef struct {
    Dataset *dataset; /* which it keeps open */
    char *path;       /* from the root, as "/a/b"; may be empty for coordinates */
    int sharers;
    bool is_group;

    DType dtype;           /* DTYPE_NONE unless it holds numbers */
    bool is_text;          /* it holds strings, and the format has `read_strings` */
    const char *type_name; /* what it holds, if not numbers; borrowed */
    uint64_t type_details; /* a hash of an enum's labels or a string's width; else 0 */
    int64_t label_width;   /* of strings that are stored as rows of characters: labels.h */
    Shape shape;           /* as stored. So are all axes here */
    bool reversed;         /* Fortran order: the user sees the axes in reverse */
    bool is_logical;       /* the format says that its bytes are bools */
    bool is_frame;       /* one picture or volume, which is seldom meant to be joined end to end */
    bool is_coordinates; /* of a dimension. Set for a variable that is named after its one axis */
    bool is_placeholder; /* it only stands for a dimension, and has no values */
    bool is_padded;      /* its end is not stored, and reads as its fill value */
    bool is_scaled_beside; /* by something other than its attributes; see `read_scaling` */
    bool has_axes_beside;  /* it may have: see `open_axis_values` */
    bool skips_group; /* which is known to name no coordinates for it, and may be slow to open */
    const char *known_coordinates; /* all their names, from an earlier visit; or NULL. Borrowed */

    /* A file of a stack is shown as one step along the new axis. No format sees these. */
    const Metadata *stack; /* for its data, which has that axis beyond its rank; else NULL */
    bool is_lifted;        /* one of the stack's `lifted`, whose `shape` begins with that axis */

    /* For the operations that the format leaves NULL. */
    Attributes attributes;
    StringList dimensions; /* a name for each axis, which may be empty; or none at all */
    uint32_t unlimited;    /* a bit for each axis that can grow */
    Shape chunks;          /* rank 0 if it has none */
    StringList filters;    /* their names, for `info` */
    Source *source;        /* opened by the first variable_read */
} Variable;

/* What lies along one axis of a variable. */
typedef struct {
    Variable *coordinates; /* to be closed; or NULL. They may be of any shape and type */
    uint64_t key;          /* the same for axes of one dimension; 0 if it is of none */
    bool is_damaged;       /* it has coordinates that will not open */
    bool unlimited;
} VariableAxis;

/* What reading a variable takes, and what tells it from all others. */
typedef struct {
    int64_t chunk_length, chunk_bytes; /* of its largest chunk, or 0 */
    Digest identity;
} Footprint;

/* One thread calls these at a time, and all but the two that close only within dataset_enter. An
 * operation that has no Error reports trouble through dataset_note. */
struct DatasetFormat {
    const char *name; /* for messages */

    /* Needed for reading. */

    /* Gets a filled-in `base` to copy, and reads what all variables need, such as a header. */
    Dataset *(*open)(const Dataset *base, Error *error);
    /* Sets `found`, which starts as NULL, to the array or group at a tidy path, if there is one.
     * "/" is always there: a group, or the array of a format that holds only one. */
    bool (*find)(Dataset *dataset, const char *path, Variable **found, Error *error);
    /* Adds the arrays in a group, at any depth. */
    bool (*list)(Variable *group, Contents *contents, Error *error);
    /* A source of the stored numbers that starts as a copy of `layout`, with `swapped` and
     * `storage` set. It has `read_every` if it may be coordinates. It outlives the variable, but
     * may share the dataset or its input. Adds to `holders` where the elements lie, unless that is
     * just the dataset's file; see stamps_add. */
    Source *(*open_source)(Variable *variable, const Source *layout, StringList *holders,
                           Error *error);

    /* Needed for writing. Both take `count` whole rows, from number `first` on. A scalar is one. */

    bool (*write_numbers)(Variable *variable, int64_t first, int64_t count, const void *elements,
                          Error *error);
    bool (*write_strings)(Variable *variable, int64_t first, int64_t count, const char *strings,
                          Error *error);

    /* All others may be NULL. */

    /* For a format that lies in a folder: whether this is one. */
    bool (*owns_folder)(const char *path);
    /* These free what the format's own type adds. */
    void (*close)(Dataset *dataset);
    void (*close_variable)(Variable *variable);
    /* Adds strings of one axis, each with its zero byte. May shorten the stretch to bound them. */
    bool (*read_strings)(Variable *variable, Stretch *stretch, Text *strings, Error *error);
    /* For a format with more than numbers and rows of strings: see verbatim.h. */
    VerbatimKind (*verbatim_kind)(Variable *variable);
    bool (*read_text)(Variable *variable, const Selection *run, Text *strings, Error *error);
    /* As variable_is_companion, for a format that marks those. */
    bool (*is_companion)(Variable *variable);
    /* Whether netCDF's default fill value, which is given, marks elements that were never written.
     */
    bool (*uses_default_fill)(Variable *variable, Number fill);

    /* For a format with a library or conventions of its own. Each takes the place of the function
     * of the like name in this folder, which states the contract. */

    void (*enter)(const char *label);
    bool (*leave)(bool done, const char *action, Error *error);
    bool (*explain)(Error *error, ErrorKind kind, const char *label, const char *action);
    Variable *(*look_up)(Dataset *dataset, ArrayName *name, Error *error);
    Variable *(*choose)(Dataset *dataset, ArrayName *name, Error *error);
    Variable *(*open_beside)(Variable *variable, const char *name);
    void (*axis)(Variable *variable, int axis, Text *name, VariableAxis *found);
    bool (*footprint)(Variable *variable, Footprint *footprint, Error *error);
    bool (*read)(Variable *variable, const Selection *selection, void *elements, Error *error);
    int (*attribute)(Variable *variable, const char *name, Attribute *value);
    bool (*list_attributes)(Variable *variable, bool as_created, StringList *names, Error *error);
    int64_t (*attribute_bytes)(Variable *variable, int64_t limit);
    bool (*set_attribute)(Variable *variable, const char *name, const Attribute *value);
    bool (*copy_attribute)(Variable *to, Variable *from, const char *name);
    /* Adds the names that lie directly in a group, for a format whose links `list` would follow. */
    bool (*list_members)(Variable *group, StringList *names, Error *error);
    /* Corrects and completes what `info` shows. Its `filters` start empty, and are the caller's. */
    bool (*describe)(Variable *variable, ArrayInfo *info, Error *error);
    /* For `info`: warns if values are known to be lacking. Fails as warnings_add does. */
    bool (*warn_of_storage)(Variable *variable, Warnings *warnings, Error *error);
    /* Adds the scaling that lies beside the named variable to its packing. */
    bool (*read_scaling)(Variable *variable, const ArrayName *name, Packing *packing, Error *error);
    /* The values that the format places along an axis without making them a dimension; or NULL. */
    Variable *(*open_axis_values)(Variable *variable, int axis, Text *name);
};

/* Datasets are used between these two, which nest. Most questions cannot tell a mishap from an
 * absent attribute or variable, so leaving returns `done` only if nothing was noted and no
 * allocation failed. Otherwise it sets that error, in which `action` may be what could not be done
 * to `label`. */
void dataset_enter(const DatasetFormat *format, const char *label);
bool dataset_leave(const DatasetFormat *format, bool done, const char *action, Error *error);

/* Has dataset_leave fail with this, if it is the first. */
void dataset_note(const Error *mishap);

/* Shares `input`, which is the file at `path`; or opens that if it is NULL. Fails with ERROR_DATA
 * for a pipe or a gzipped file. Borrows the label. */
Dataset *dataset_open(const DatasetFormat *format, const char *path, const char *label,
                      Input *input, Error *error);

/* Returns it, to be closed once more. */
Dataset *dataset_share(Dataset *dataset);

/* Accepts NULL. */
void dataset_close(Dataset *dataset);

/* Writes a typed path from the root, with single slashes and no "." among its parts. */
void dataset_tidy_path(char path[PATH_MAX + 1], const char *typed);

/* As DatasetFormat.find, for any path. */
bool dataset_find(Dataset *dataset, const char *path, Variable **found, Error *error);

/* Adds all its arrays, unless "/" is itself the only one. */
bool dataset_list_all(Dataset *dataset, Contents *contents, Error *error);

#endif
