/* Shares a job's host memory out among tiles, slabs, threads and the chunks of its files. */
#ifndef PIPELINE_RUN_MEMORY_H
#define PIPELINE_RUN_MEMORY_H

#include "core/text.h"
#include "pipeline/run/ring.h"
#include "pipeline/settings.h"

typedef struct {
    int64_t limit;           /* on all of it, but for the fixed overhead */
    int64_t chunk_bytes;     /* of that, what chunks take however small the tiles are */
    int64_t temporary_bytes; /* and what the results of earlier stages take at present */
} JobMemory;

/* How much memory one plan has for each use. */
typedef struct {
    int64_t total;  /* on the host, with the part of the fixed overhead that is lent to chunks */
    int64_t host;   /* of that, for tiles, slabs and resident buffers */
    int64_t device; /* on each, for the ring's device side and the resident buffers */
    int64_t ring;   /* for each device's slots */
} Allowance;

/* What the settings and the machine allow a job whose chunks are small. */
int64_t memory_target(const Settings *settings);

/* The most that they allow one that needs it. */
int64_t memory_ceiling(const Settings *settings);

/* Fails, saying that `what` of the input `culprit`, or if NULL of the output, do not fit. */
bool memory_refuse(const Settings *settings, const char *culprit, const char *what, int64_t needed,
                   Error *error);

/* Fails, naming a --memory that would do, if the job's chunks do not fit. `sink` may be NULL. */
bool memory_settle(JobMemory *memory, const Settings *settings, const Demand *demand,
                   const Sink *sink, Error *error);

bool memory_allow(Allowance *allowance, const JobMemory *memory, const RingJob *job,
                  const Settings *settings, Error *error);

Budget memory_budget(const Allowance *allowance, const RingJob *job, const Settings *settings);

/* Once the plan is arranged: sets the job's slots and readers, and gives the sources what is left
 * for chunks that several tiles share. */
void memory_share_out(const Allowance *allowance, RingJob *job);

/* Then appends where the host's memory goes, for -v. */
void memory_describe(Text *text, const JobMemory *memory, const RingJob *job);

#endif
