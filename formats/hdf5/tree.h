/* Opening an HDF5 file to read, and finding the datasets in it. */
#ifndef FORMATS_HDF5_TREE_H
#define FORMATS_HDF5_TREE_H

#include "core/string_list.h"
#include "core/text.h"
#include "formats/array_name.h"
#include "formats/hdf5/library.h"
#include "formats/input.h"

/* These return a negative identifier on failure. */
hid_t h5_open_path(const char *path, const char *label, Error *error);
hid_t h5_open_file(const ArrayName *name, const Input *input, Error *error);

/* Looks for a file that a link or a virtual dataset names where HDF5 does by default: beside the
 * `referrer`, then from the working folder. False only if it is known not to be there. */
bool h5_find_file(const char *referrer, const char *name, char path[PATH_MAX]);

/* Opens a file that was found so. One that may not be read is ERROR_NOT_FOUND, as for any input. */
hid_t h5_open_referred(const char *path, Error *error);

/* The dataset in file number `file` of an input that is open already. From here on a crash is put
 * down to that file. */
hid_t h5_reopen(const Metadata *metadata, int file, Error *error);

/* Opens the named group or dataset, or the root. The error suggests a near name. */
hid_t h5_open_object(hid_t file, const ArrayName *name, Error *error);

/* Adds the full path of every dataset under `group`, whose own path is `prefix`, once each. */
bool h5_find_datasets(hid_t group, const char *prefix, StringList *paths);

/* Whether a hard link in the file of `object` leads to the target, which need not open; it does not
 * once that is deleted. Adds the link's own name. Also true, with no name, if damage hides links.
 */
bool h5_may_be_linked(hid_t object, hobj_ref_t target, Text *name);

/* Replaces name->dataset, if it names a group or nothing, by the only numeric dataset there. */
bool h5_choose_dataset(hid_t file, ArrayName *name, Error *error);

/* netCDF hides a variable that has a dimension's name, but is not its coordinates, by a prefix.
 * Changes the path of the dimension to that of such a variable, if there is one. */
void h5_find_namesake(hid_t file, char path[PATH_MAX]);

/* The hard links to an object. */
int h5_link_count(hid_t object);

#endif
