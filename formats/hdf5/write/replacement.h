/* Takes the dataset that an output replaces out of its file, leaving no reference to it behind. */
#ifndef FORMATS_HDF5_REPLACEMENT_H
#define FORMATS_HDF5_REPLACEMENT_H

#include "formats/hdf5/scales/scale_users.h"
#include "formats/hdf5/write/output_file.h"

enum { MOST_OLD_SCALES = 4 * MAX_RANK };

/* What the old dataset leaves. All zeros is nothing. */
typedef struct Estate {
    ScaleUsers heirs; /* that had it as their scale */
    int scales;       /* that were attached to it */
    int axis[MOST_OLD_SCALES];
    hobj_ref_t scale[MOST_OLD_SCALES]; /* 0 once it is removed */
    Shape shape;
    int continued[MAX_RANK]; /* for each new axis, 1 more than the old one that it is, whole */
    bool is_settled;
    /* The estates of all the file's new datasets, which may have scales in common. NULL if alone.
     */
    struct Estate *first, *next;
} Estate;

/* Whether a dimension scale lies at the output's path. */
bool h5_holds_scale(const H5Output *output);

/* Fails with ERROR_CANNOT_CREATE if it is a scale in use, and the result cannot take its
 * place. */
bool h5_remove_old_dataset(const H5Output *output, const Result *result, Estate *estate,
                           Error *error);

/* For the first result of a held file. Removes the datasets that later ones will replace, and the
 * scales that only those used, since they would hold on to the names of dimensions. */
bool h5_remove_later_datasets(const H5Output *first, const StringList *paths, Error *error);

/* Gives a new axis that continues an old one all the scales of that. Sets `count` to how many. */
bool h5_inherit_scales(const H5Output *output, const Estate *estate, int axis, int *count);

/* Removes `scale` if it is plain coordinates that only old datasets used, and says so in
 * `removed`. */
bool h5_retire_scale(const H5Output *output, Estate *estate, hid_t scale, bool *removed);

/* Once the new dataset has its scales. When all have, retires the old ones that are left. */
bool h5_settle_estate(const H5Output *output, Estate *estate);

#endif
