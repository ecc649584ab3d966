/* For a virtual dataset whose type may not hold its sources' values. HDF5 would clamp, wrap or
 * truncate them, and its callback for that misses some, such as big-endian ones of the other sign.
 * So they are read as long doubles, which hold any, and are narrowed here. */
#ifndef FORMATS_HDF5_NARROWING_H
#define FORMATS_HDF5_NARROWING_H

#include "formats/hdf5/library/library.h"
#include "formats/source.h"

/* Whether the type `to` may be unable to hold a value of the type `from`. */
bool h5_may_narrow(hid_t from, hid_t to);

/* Whether that is because `from` is an integer type with more digits than the float type `to`. */
bool h5_may_round_integers(hid_t from, hid_t to);

/* Whether HDF5 fills every member of the type `to` from a value of the type `from`. It matches them
 * by name, and skips the others. */
bool h5_fills_members(hid_t from, hid_t to);

/* A new type like `type`, with a long double for each real number in it. */
hid_t h5_widened_type(hid_t type);

/* Stores `count` elements of such a type in `data`, which may be `wide`, in the source's type and
 * byte order. Fails with ERROR_DATA at a value that does not fit. A float may be rounded, but may
 * not overflow. If the sources include such integers (`has_integers`), a whole number may not be
 * rounded. */
bool narrow_elements(const Source *source, bool has_integers, const long double *wide,
                     int64_t count, void *data, Error *error);

#endif
