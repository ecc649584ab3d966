/* Settles --shard: which part this run is, and what its files are called. */
#ifndef CMD_SHARD_CHOICE_H
#define CMD_SHARD_CHOICE_H

#include "cmd/options.h"

/* Without --shard it does nothing. Fails with ERROR_USAGE. */
bool shard_settle(Options *options, Error *error);

#endif
