/* Walks over the datasets and links of an open file. */
#ifndef FORMATS_HDF5_TREE_H
#define FORMATS_HDF5_TREE_H

#include "core/string_list.h"
#include "core/text.h"
#include "formats/hdf5/library/library.h"

#include <stdint.h>

/* Adds the path from the root of `name`, which may be empty, in the group at `prefix`. */
void h5_add_path(Text *path, const char *prefix, const char *name);

/* H5O_TYPE_UNKNOWN if the object will not open. */
H5O_type_t h5_object_type(hid_t group, const char *name);

/* Sets the address of the dataset at the path, without opening it. False if there is none, or it
 * lies in another file than `*file` is once the links have been followed with `access`. */
bool h5_locate_dataset(hid_t location, const char *path, hid_t access, const hid_t *file,
                       uint64_t *address);

/* Adds the full path of every dataset in the file itself, once each. */
bool h5_find_datasets(hid_t file, StringList *paths);

/* Whether a hard link in the file of `object` leads to the target, which need not open; it does not
 * once that is deleted. Adds the link's own name. Also true, with no name, if damage hides links.
 */
bool h5_may_be_linked(hid_t object, hobj_ref_t target, Text *name);

/* Adds the object's name, if its one link lies at the root. H5Iget_name would read the header of
 * every object on its way. */
bool h5_add_name_at_root(hid_t object, Text *name);

/* The hard links to an object. */
int h5_link_count(hid_t object);

/* Opens the object at `path` if a hard link leads to it, so that it lies in this very file.
 * Negative otherwise. */
hid_t h5_open_if_hard(hid_t file, const char *path);

#endif
