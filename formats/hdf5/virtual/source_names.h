/* The names by which a virtual dataset refers to its sources. */
#ifndef FORMATS_HDF5_SOURCE_NAMES_H
#define FORMATS_HDF5_SOURCE_NAMES_H

#include "formats/hdf5/virtual/mappings.h"

#include <limits.h>

/* A mapping's names write '%' as "%%", and "%b" for the number of a block. True if there is one. */
bool h5_expand_source_name(const char *name, int block, char out[PATH_MAX]);

/* As h5_find_file, for an expanded name in a mapping of `dataset`. */
bool h5_find_source_file(hid_t dataset, const char *name, char path[PATH_MAX]);

/* These open the source of a mapping of `dataset`, which `label` names: its file, whose path the
 * first sets, and the dataset in that, or its outline. They fail with ERROR_NOT_FOUND if it is
 * missing. */
hid_t h5_open_source_file(hid_t dataset, const MappingEntry *entry, const char *label,
                          char path[PATH_MAX], Error *error);
hid_t h5_open_source_dataset(hid_t file, const char *path, const char *name, const char *label,
                             Error *error);

/* Whether a numbered series lacks this block and a good many after it. HDF5 ends the dataset at the
 * first block that will not open, even if others follow. */
bool h5_series_ends(hid_t dataset, const char *file_form, const char *name_form, int block);

#endif
