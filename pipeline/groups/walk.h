/* The tiles of a reduction by groups, and their order.
 *
 * A tile is a *column*, which is a box of the kept axes, at a *step* along the reduced ones. A band
 * of columns goes through all the steps before the next band starts. Each open column has a *block*
 * of states, with a row for every group; or with a schedule, for every group that is open. */
#ifndef PIPELINE_GROUPS_WALK_H
#define PIPELINE_GROUPS_WALK_H

#include "pipeline/groups/job.h"
#include "pipeline/plan/plan.h"

typedef struct {
    int64_t start, length; /* along the one reduced axis */
    int64_t lowest;        /* of its labels */
    int64_t closed;        /* the groups that are complete after it, of those in `closing` */
} ScheduledStep;

/* For labels that are known: lets a group have a row only from its first step to its last. */
typedef struct {
    int64_t steps;
    ScheduledStep *step; /* NULL if there is no schedule */
    int32_t *row;        /* by group */
    int32_t *closing;    /* all groups, in the order in which they are complete */
    int64_t rows;
    bool is_sorted;
} GroupSchedule;

/* What a schedule, and the counts of members, keep for each group. */
enum { KNOWN_GROUP_BYTES = 24 };

typedef struct {
    const GroupJob *job;
    Shape tile;
    /* The engine gives each tile's own states. Otherwise the groups are too many for that to pay,
     * and the host adds the elements to the block. */
    bool folds_tiles;
    bool has_device_slab; /* that holds a tile, which is then far larger than a slot */
    int64_t columns, band, blocks;
    int64_t rows, block_bytes;
    int64_t finished_rows; /* at once */
    GroupSchedule schedule;

    int64_t band_start, column, step;
    Box at; /* the step */
} GroupWalk;

/* Where a tile is in the walk. */
typedef struct {
    int64_t block, step;
    bool is_last; /* of its column's steps */
} GroupVisit;

/* schedule.c */

/* Takes over `step`, whose starts and lengths are given. If it `sorts` them, the groups of
 * a cycle are taken in turn. Whatever the result, call group_schedule_close. */
bool group_schedule_open(GroupSchedule *schedule, const GroupJob *job, ScheduledStep *step,
                         int64_t steps, bool sorts, Error *error);

/* Leaves it all zeros. */
void group_schedule_close(GroupSchedule *schedule);

/* walk.c */

/* Where a fold's states start in a block, or a tile's output, of rows of that length. After the
 * last fold come the counts of members, unless the labels are known. */
int64_t group_states_offset(const GroupPrograms *code, int fold, int64_t rows, int64_t length);

/* With those counts. */
int64_t group_states_bytes(const GroupPrograms *code, const GroupJob *job, int64_t rows,
                           int64_t length);

/* What the blocks need with columns of so many elements. */
double group_walk_bytes(const GroupPrograms *code, const GroupJob *job, int64_t elements);

/* Chooses the tiles, with blocks that take at most `room` if any do. Spools the streams that those
 * would not read in order. `slab_room` is as device_slab_room gives it. Whatever the result, call
 * group_schedule_close. */
bool group_walk_choose(GroupWalk *walk, const GroupJob *job, const GroupPrograms *code,
                       const Budget *budget, int64_t room, int64_t slab_room, Error *error);

/* False when no tile is left. If the reduced axes are empty, each column has one empty tile. */
bool group_walk_next(GroupWalk *walk, Box *tile, GroupVisit *visit);

#endif
