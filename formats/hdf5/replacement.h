/* Takes the dataset that an output replaces out of its file, leaving no reference to it behind. */
#ifndef FORMATS_HDF5_REPLACEMENT_H
#define FORMATS_HDF5_REPLACEMENT_H

#include "formats/hdf5/output_file.h"
#include "formats/hdf5/scale_users.h"

enum { MOST_OLD_SCALES = 4 * MAX_RANK };

/* What the old dataset leaves. All zeros is nothing. */
typedef struct {
    ScaleUsers heirs; /* that had it as their scale */
    int scales;       /* that were attached to it */
    int axis[MOST_OLD_SCALES];
    hobj_ref_t scale[MOST_OLD_SCALES]; /* 0 once it is removed */
} Estate;

/* Fails with ERROR_CANNOT_CREATE if it is a scale in use, and a dataset of `shape` cannot take its
 * place. */
bool h5_remove_old_dataset(const H5Output *output, const Shape *shape, Estate *estate,
                           Error *error);

/* Removes `scale` if only the old dataset used it, and says so in `removed`. */
bool h5_retire_scale(const H5Output *output, Estate *estate, hid_t scale, bool *removed);

/* Once the new dataset has its scales. An axis that took over a scale of the old one also gets the
 * others of that axis, and the rest are retired. */
bool h5_settle_estate(const H5Output *output, Estate *estate);

#endif
