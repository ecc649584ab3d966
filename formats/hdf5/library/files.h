/* Finds HDF5 files, and opens them to read. A negative identifier means failure. */
#ifndef FORMATS_HDF5_FILES_H
#define FORMATS_HDF5_FILES_H

#include "core/string_list.h"
#include "formats/files/input.h"
#include "formats/hdf5/library/library.h"
#include "formats/names/array_name.h"

/* Fails with ERROR_LOCKED if the file is being written. If locks are ignored, that is only so where
 * a writer has marked it, and is not a SWMR writer. */
hid_t h5_open_path(const char *path, const char *label, Error *error);

/* The same for a file that is to be copied and changed, which no SWMR writer may have either. */
hid_t h5_open_idle(const char *path, Error *error);

/* Looks for a file that a link or a virtual dataset names where HDF5 does by default: beside the
 * `referrer`, then from the working folder. False only if it is known not to be there. */
bool h5_find_file(const char *referrer, const char *name, char path[PATH_MAX]);

/* Opens a file that was found so. One that may not be read is ERROR_NOT_FOUND, as for any input. */
hid_t h5_open_referred(const char *path, Error *error);

/* Adds to `paths` each file in which the way to the object `name` takes a link to another file. */
bool h5_list_linking_files(hid_t file, const char *name, StringList *paths, Error *error);

/* A dataset that has been opened before, so that a failure needs no more explaining. */
hid_t h5_open_dataset_again(const char *path, const char *name, Error *error);

/* The library's own descriptor for the file of an object, or -1 if its driver has none. */
int h5_descriptor(hid_t object);

#endif
