/* The account of a job's memory: its limit, what is in use for what, and the most that each
 * use may take. Whoever holds memory from one plan to the next books it here, and memory.h gives
 * each plan the rest. Not for two threads at once. */
#ifndef PIPELINE_RUN_ACCOUNT_H
#define PIPELINE_RUN_ACCOUNT_H

#include "core/text.h"
#include "pipeline/settings.h"

/* Each may take one part in so many of the memory. The first three leave the tiles a quarter. */
enum {
    TEMPORARY_SHARE =
        4, /* with the indexes, the other outputs and the chunks; of a device's, alone */
    STATES_SHARE = 4,
    REDUCTIONS_SHARE = 4,
    LOCAL_TILE_SHARE = 32,    /* the smallest tile that finishes a reduction by itself */
    SPANNING_TILE_SHARE = 16, /* the smallest that holds the lines of transforms */
    SPANNING_WORK_SHARE = 8,  /* what their kernels need beside it */
};

typedef enum {
    /* By the plan that is running. */
    USE_SLOTS,
    USE_SLABS,
    USE_REUSED,
    USE_FILES,
    /* From plan to plan. */
    FIRST_HELD_USE,
    USE_STATES = FIRST_HELD_USE, /* of the reductions that a pass carries */
    USE_REDUCTIONS,              /* that earlier passes have finished */
    USE_TEMPORARIES,
    USE_INDEXES,
    USE_OTHER_OUTPUTS, /* what the sinks keep that are not being written */
    MEMORY_USES
} MemoryUse;

typedef struct {
    int64_t limit;       /* on all of it, but for the fixed overhead */
    int64_t chunk_bytes; /* of that, what chunks take however small the tiles are */
    int64_t used[MEMORY_USES];
    int64_t on_device; /* the temporaries there; `used` has them too if that is host memory */
} Account;

/* What the settings and the machine allow a job whose chunks are small. */
int64_t memory_target(const Settings *settings);

/* The same, or --device-memory if that is less: for what is decided before the engine is. */
int64_t memory_on_any_engine(const Settings *settings);
/* The most that they allow a job that needs it. */
int64_t memory_ceiling(const Settings *settings);

/* What they allow on a device that has so many bytes. */
int64_t memory_of_device(const Settings *settings, int64_t bytes);

/* Fails, saying that `what` of the input `culprit`, or if NULL of the output, do not fit. */
bool memory_refuse(const Settings *settings, const char *culprit, const char *what, int64_t needed,
                   Error *error);

/* What is left for a plan, or for a stage that works without one. */
int64_t account_unheld(const Account *account);

/* What more temporaries may take; perhaps less than nothing. */
int64_t account_room_for_temporaries(const Account *account);

/* Appends the limit and each use, for -v. */
void account_describe(const Account *account, Text *text);

#endif
