/* Finds a writable folder for built programs, ours and the drivers'. */
#ifndef KERNELS_OPENCL_CACHE_FOLDER_H
#define KERNELS_OPENCL_CACHE_FOLDER_H

#include <limits.h>
#include <stdbool.h>

/* The folder, which it makes if need be, followed by `name`, which starts with a slash. False if
 * there is none. */
bool cache_path(char path[PATH_MAX], const char *name);

/* Gives PoCL a folder in ours, without which it reports no device; and where the home folder cannot
 * be written, NVIDIA's driver too, which would else compile again on every run. */
void cache_share_with_drivers(void);

#endif
