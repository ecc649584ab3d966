/* NumPy's .npz format: a zip archive of .npy files. It is only read. */
#ifndef FORMATS_NPZ_NPZ_H
#define FORMATS_NPZ_NPZ_H

#include "formats/dataset/dataset.h"

extern const DatasetFormat NPZ_FORMAT;

/* Takes any zip archive, since only its directory tells what it holds. */
bool npz_recognise(const Input *input, const char *head, bool *found, Error *error);

#endif
