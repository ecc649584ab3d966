/* Finds the datasets that a dimension scale is attached to. */
#ifndef FORMATS_HDF5_SCALE_USERS_H
#define FORMATS_HDF5_SCALE_USERS_H

#include "formats/hdf5/library/library.h"

typedef struct {
    hobj_ref_t dataset;
    int axis;
} ScaleUser;

typedef struct {
    ScaleUser *items; /* to be freed */
    int count;
} ScaleUsers;

/* Asks every dataset of the file, since a scale's own list of them may be out of date. */
bool h5_find_scale_users(hid_t file, hid_t scale, ScaleUsers *users);

hid_t h5_open_user(hid_t file, const ScaleUser *user);

#endif
