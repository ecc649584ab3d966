/* Built programs and their verdicts, kept on disk. Every failure here only costs time. */
#ifndef KERNELS_OPENCL_CACHE_H
#define KERNELS_OPENCL_CACHE_H

#include "core/text.h"
#include "kernels/work.h"

typedef enum { CACHE_PROGRAM, CACHE_VERDICT } CacheKind;

/* Adds to `value` what was stored under exactly `key`; false if that is absent or damaged. */
bool cache_load(CacheKind kind, const Text *key, Text *value);

/* Only a hint, since it reads nothing. */
bool cache_has(CacheKind kind, const Text *key);

/* Readers take an entry that is still being written for a damaged one. */
void cache_store(CacheKind kind, const Text *key, const Text *value);

void cache_forget(CacheKind kind, const Text *key);

/* Whether any GPU's kernels for this kind of launch have been built. Which ones a job needs is
 * known only once a driver has been loaded. */
bool cache_has_built(LaunchKind kind);
void cache_note_built(LaunchKind kind);

#endif
