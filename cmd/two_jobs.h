/* The commands to run in place of a sharded formula that needs a reduction over all its data. */
#ifndef CMD_TWO_JOBS_H
#define CMD_TWO_JOBS_H

#include "cmd/options.h"
#include "kernels/formula/formula.h"

/* Rewrites `error` to give them. `culprit` is that reduction's term in eval's formula. */
void advise_two_jobs(const Formula *formula, int culprit, const Options *options, Error *error);

#endif
