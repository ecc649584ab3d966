/* The variables that place a dataset's elements without being its dimension scales: those that its
 * `coordinates` name in CF, and its group's `axes` in NeXus. */
#ifndef FORMATS_HDF5_AUXILIARY_VARIABLES_H
#define FORMATS_HDF5_AUXILIARY_VARIABLES_H

#include "formats/cf/auxiliary_file.h"
#include "formats/hdf5/library/library.h"

/* Whether the dataset at that path has either attribute. */
bool h5_names_auxiliaries(hid_t file, const char *path);

/* Opens the dataset that `name` means beside the one at `path`, or else at the root; negative if
 * there is none. `location` is any object in their file. */
hid_t h5_open_beside(hid_t location, const char *path, const char *name);

/* Sets the rank, extents and axes by the dimensions that `variable` shares with the dataset. False
 * if it is a scalar, has too many axes, or has one that the dataset lacks. */
bool h5_place_auxiliary(hid_t dataset, hid_t variable, Auxiliary *auxiliary);

/* Reads a sample of a stretch along each of the variable's axes, unpacked. Stretches of the same
 * lengths are sampled at the same places. Fails with ERROR_DATA for damage, or if reading would
 * take more than `memory`. */
bool h5_read_sample(hid_t variable, const Stretch *along, const char *label, int64_t memory,
                    Sample *sample, Error *error);

#endif
