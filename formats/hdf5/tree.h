/* Walks over the datasets and links of an open file. */
#ifndef FORMATS_HDF5_TREE_H
#define FORMATS_HDF5_TREE_H

#include "core/string_list.h"
#include "core/text.h"
#include "formats/hdf5/library.h"

/* Adds the full path of every dataset under `group`, whose own path is `prefix`, once each. */
bool h5_find_datasets(hid_t group, const char *prefix, StringList *paths);

/* Whether a hard link in the file of `object` leads to the target, which need not open; it does not
 * once that is deleted. Adds the link's own name. Also true, with no name, if damage hides links.
 */
bool h5_may_be_linked(hid_t object, hobj_ref_t target, Text *name);

/* The hard links to an object. */
int h5_link_count(hid_t object);

#endif
