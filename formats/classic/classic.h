/* Classic netCDF: CDF-1, CDF-2 (64-bit offsets) and CDF-5 (64-bit data). It is only read. */
#ifndef FORMATS_CLASSIC_CLASSIC_H
#define FORMATS_CLASSIC_CLASSIC_H

#include "formats/dataset/dataset.h"

extern const DatasetFormat CLASSIC_FORMAT;

/* Whether a file that starts with the `length` bytes of `head` is one. It takes 16 to tell. */
bool classic_begins(const char *head, int64_t length);

bool classic_recognise(const Input *input, const char *head, bool *found, Error *error);

#endif
