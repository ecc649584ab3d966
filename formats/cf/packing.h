/* Packed and missing values, by the CF conventions. */
#ifndef FORMATS_METADATA_PACKING_H
#define FORMATS_METADATA_PACKING_H

#include "core/dtype.h"
#include "core/fill.h"
#include "core/warnings.h"

/* NaT, as xarray stores it among dates or durations in int64. */
#define NOT_A_TIME INT64_MIN

/* A value is (stored + shift) * scale + offset. All zeros leaves the stored values as they are. */
typedef struct {
    bool scales;
    double shift, scale, offset;
    DType scale_dtype; /* of a float scale_factor, else DTYPE_NONE */

    bool masks; /* values may be missing, so they become floats even if no mark can be stored */
    /* Those of _FillValue come first, then those of missing_value, and last any others. */
    Marks marks;
    int fill_values, missing_values;
    bool has_default_fill; /* among the others */
    bool may_hold_nat;     /* it is missing too, if the values become floats in any case */

    bool has_range;         /* values outside it are missing */
    bool range_is_unpacked; /* it bounds the values, and not the stored ones */
    double lowest, highest;
} Packing;

/* Turns `number` into the value of `dtype` that it stands for; false if there is none. An integer
 * of the type `written_as` may have the same bits in the other sign, as -1 has those of 65535. */
bool packing_cast_mark(Number *number, DType written_as, DType dtype);

/* The type with the same width and the other sign, or DTYPE_NONE if it is no integer. */
DType dtype_with_other_sign(DType dtype);

/* The type in which netCDF holds values of a real type. */
DType netcdf_dtype(DType dtype);

/* What netCDF leaves in elements that were never written. False if it lacks the type. */
bool netcdf_default_fill(DType dtype, Number *fill);

/* The float type of the values. It is float32 only if that keeps all stored values apart. */
DType packing_dtype(const Packing *packing, DType stored);

/* The number that the last of the NAME=VALUE `assignments` with this name gives, if any. */
bool packing_find_assigned(const StringList *assignments, const char *name, Number *value);

/* For a copy of the array `label` in another type: warns if the assignments scale, since that
 * looks like a request to pack, but changes no value. Fails as warnings_add does. */
bool packing_warn_if_assigned(const StringList *assignments, const char *label, Warnings *warnings,
                              Error *error);

#endif
