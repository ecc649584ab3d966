/* Shares what a job's account leaves among a plan's tiles, slabs, threads and chunks. */
#ifndef PIPELINE_RUN_MEMORY_H
#define PIPELINE_RUN_MEMORY_H

#include "pipeline/run/account.h"
#include "pipeline/run/ring.h"

/* How much memory one plan has for each use. */
typedef struct {
    int64_t total;  /* on the host, with the part of the fixed overhead that is lent to chunks */
    int64_t host;   /* of that, for tiles, slabs and resident buffers */
    int64_t device; /* on each, for the ring's device side and the resident buffers */
    int64_t ring;   /* for each device's slots */
} Allowance;

/* Opens the account. Fails, naming a --memory that would do, if the job's chunks do not fit. `sink`
 * may be NULL. */
bool memory_settle(Account *memory, const Settings *settings, const Demand *demand,
                   const Sink *sink, Error *error);

bool memory_allow(Allowance *allowance, const Account *memory, const RingJob *job,
                  const Settings *settings, Error *error);

Budget memory_budget(const Allowance *allowance, const RingJob *job, const Settings *settings);

/* Once the plan is arranged: sets the job's slots and readers and whether the device decodes, books
 * the plan's uses, and gives the sources what is left for chunks that several tiles share. */
void memory_share_out(const Allowance *allowance, RingJob *job, Account *memory);

#endif
