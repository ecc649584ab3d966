/* Built programs kept on disk. Every failure here only costs a rebuild. */
#ifndef KERNELS_OPENCL_CACHE_H
#define KERNELS_OPENCL_CACHE_H

#include "core/text.h"

/* Adds to `value` what was stored under exactly `key`; false if that is absent or damaged. */
bool cache_load(const Text *key, Text *value);

/* Readers take an entry that is still being written for a damaged one. */
void cache_store(const Text *key, const Text *value);

#endif
