/* NeXus says which dataset a file or group is about: @default leads to an NXdata group, whose
 * @signal names it. */
#ifndef FORMATS_HDF5_NEXUS_H
#define FORMATS_HDF5_NEXUS_H

#include "formats/hdf5/library/library.h"
#include "formats/names/array_name.h"

/* Changes name->dataset, which is a group, to the signal that it stands for, and sets `is_signal`.
 * That need not exist. Without a signal, it goes only as far as @default leads. */
void nexus_follow(hid_t file, ArrayName *name);

/* Sets the packing by the scaling_factor and offset that lie beside a signal in an NXdata group, if
 * there are any that are not its axes. Fails with ERROR_DATA if they are not single numbers, or the
 * packing is in use. */
bool nexus_read_scaling(hid_t file, const ArrayName *name, Packing *packing, Error *error);

/* Whether there are any. */
bool nexus_is_scaled(hid_t file, const ArrayName *name);

/* Warns if the dataset is a signal such as data_000001, and the next such block lies beside it.
 * Fails as warnings_add does. */
bool nexus_warn_of_blocks(hid_t file, const ArrayName *name, Error *error);

/* Whether the group in which the dataset was named has `axes`. */
bool nexus_names_axes(hid_t file, const char *path);

/* Opens the dataset that such a group, if it is NXdata, names for an axis, and adds that name.
 * Negative if there is none. */
hid_t nexus_open_axis(hid_t file, const char *path, int axis, Text *name);

#endif
