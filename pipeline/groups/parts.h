/* The states of groups in the parts of a job that is cut along a reduced axis. docs/parts.md has
 * the format. */
#ifndef PIPELINE_GROUPS_PARTS_H
#define PIPELINE_GROUPS_PARTS_H

#include "formats/parts/parts.h"
#include "kernels/stored_states.h"
#include "pipeline/groups/job.h"

/* How a recipe names the finished groups. They are its operand 0. */
#define GROUPS_OPERAND "groups"

/* An array for each fold, and then perhaps one for the counts of members. */
typedef struct {
    int count;
    int fold[MOST_GROUP_FOLDS + 1]; /* the folding program's output, or its count of them */
    PartArray array[MOST_GROUP_FOLDS + 1];
    Sink *sink[MOST_GROUP_FOLDS + 1]; /* while a shard writes them */
} GroupArrays;

/* export.c */

/* For these of the results, of a reduction over `depth` elements. Each has `covered` 0. */
void group_arrays_describe(GroupArrays *arrays, const GroupJob *job, const GroupPrograms *code,
                           const Box *place, int64_t depth);

/* Reads the rule, the type of arithmetic and the depth back from an array's meaning. */
bool group_arrays_recall(const char *meaning, GroupJob *job, int64_t *depth);

/* Adds the arrays to a part. Whatever the result, call group_export_close. */
bool group_export_open(GroupArrays *arrays, const GroupJob *job, const GroupPrograms *code,
                       Sink *part, Error *error);

/* Writes an array's states for a box of the share's results. `stride` is along that box, and then
 * along the words. Threads may call it at once. */
bool group_export_write(const GroupArrays *arrays, const GroupPrograms *code, int number, Box box,
                        const void *first, const int64_t *stride, Error *error);

/* Returns `done`, unless the last writes fail. */
bool group_export_close(GroupArrays *arrays, bool done, Error *error);

/* import.c */

typedef struct GroupImport GroupImport;

/* `shape` is the result's. Release it with free, after closing its source. */
GroupImport *group_import_open(const Parts *parts, const Shape *shape, Source **source,
                               Error *error);

/* Fills the source. */
bool group_import_run(const GroupImport *import, Error *error);

#endif
