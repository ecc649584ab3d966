/* The commands to run in place of a sharded formula that needs a reduction over all its data. */
#ifndef CMD_TWO_JOBS_H
#define CMD_TWO_JOBS_H

#include "cmd/options.h"
#include "pipeline/formula/syntax.h"
#include "pipeline/graph/cutting.h"

/* Rewrites `error` to give them. The formula is eval's. */
void advise_two_jobs(const Syntax *syntax, const Culprits *culprits, const Options *options,
                     Error *error);

#endif
