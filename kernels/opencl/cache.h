/* Built programs kept on disk. Every failure here only costs a rebuild. */
#ifndef KERNELS_OPENCL_CACHE_H
#define KERNELS_OPENCL_CACHE_H

#include "core/text.h"

/* Adds to `value` what was stored under exactly `key`; false if that is absent or damaged. */
bool cache_load(const Text *key, Text *value);

/* Readers see the old entry or the whole new one. */
void cache_store(const Text *key, const Text *value);

/* Where the home folder cannot be written, points the drivers' own caches at ours: without one
 * PoCL reports no device, and NVIDIA's driver compiles again on every run. */
void cache_share_with_drivers(void);

#endif
