/* Several devices' engines as one. Each gets the whole work and a ring of its own, and a step runs
 * on the member that its slot belongs to. Input that is kept goes to all of them. */
#ifndef KERNELS_TEAM_H
#define KERNELS_TEAM_H

#include "kernels/engine.h"

/* Takes over the members, which are asynchronous, even if it fails. Its limits are the tightest
 * of theirs. Prepared with N slots it has N for each member: slot S belongs to S % `count`. */
Engine *team_open(Engine *const *member, int count, int lead, Error *error);

/* An engine that is no team counts as its own only member. */
int team_size(const Engine *engine);
Engine *team_member(Engine *engine, int number);

/* The members whose buffers count against --memory. */
int team_in_host_memory(const Engine *engine);

#endif
