/* What the stored numbers of coordinates and other companions stand for. They are few, so they are
 * unpacked one by one, as long doubles. Call the cf_ functions within dataset_enter. */
#ifndef FORMATS_CF_COORDINATE_PACKING_H
#define FORMATS_CF_COORDINATE_PACKING_H

#include "formats/dataset/dataset.h"

typedef struct {
    DType dtype; /* the stored one, with the sign that _Unsigned asks for */
    double scale, offset;
    bool may_hold_nat;
} Unpacking;

Unpacking cf_read_unpacking(Variable *variable);

bool unpacking_scales(const Unpacking *unpacking);

/* The value of an element that has the variable's type, or has been made a float64. NaT is NaN. */
long double unpacked_value(const Unpacking *unpacking, const void *element, DType dtype);

/* Whether it has a scale_factor or an add_offset. */
bool cf_is_packed(Variable *variable);

/* Whether a stored number means the same in both. */
bool cf_same_packing(Variable *a, Variable *b);

#endif
