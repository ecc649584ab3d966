/* Packed and missing values, by the CF conventions. */
#ifndef FORMATS_PACKING_H
#define FORMATS_PACKING_H

#include "core/dtype.h"
#include "core/number.h"

enum { MOST_MISSING = 16 };

/* All zeros leaves the stored values as they are. */
typedef struct {
    bool scales; /* there is a scale_factor or an add_offset */
    double scale, offset;
    DType scale_dtype; /* of a float scale_factor, else DTYPE_NONE */
    int missings;
    Number missing[MOST_MISSING + 1]; /* with room for that of missing= */
} Packing;

#endif
