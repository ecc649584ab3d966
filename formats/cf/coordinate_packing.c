#include "formats/cf/coordinate_packing.h"

#include "core/element.h"
#include "formats/cf/conventions.h"
#include "formats/cf/coordinate_traits.h"
#include "formats/dataset/variable_attributes.h"

#include <math.h>

static double read_factor(Variable *variable, const char *name, double otherwise)
{
    Number number;
    DType dtype;
    return variable_numbers(variable, name, &number, 1, &dtype) == 1 ? number.real : otherwise;
}

Unpacking cf_read_unpacking(Variable *variable)
{
    Unpacking unpacking = {variable->dtype, read_factor(variable, "scale_factor", 1),
                           read_factor(variable, "add_offset", 0), cf_may_hold_nat(variable)};
    cf_read_sign(variable, &unpacking.dtype);
    return unpacking;
}

bool unpacking_scales(const Unpacking *unpacking)
{
    return unpacking->scale != 1 || unpacking->offset != 0;
}

long double unpacked_value(const Unpacking *unpacking, const void *element, DType dtype)
{
    long double stored = element_value(element, dtype == DTYPE_FLOAT64 ? dtype : unpacking->dtype);
    return unpacking->may_hold_nat && stored == NOT_A_TIME
               ? (long double)NAN
               : stored * unpacking->scale + unpacking->offset;
}

bool cf_is_packed(Variable *variable)
{
    return variable_has(variable, "scale_factor") || variable_has(variable, "add_offset");
}

bool cf_same_packing(Variable *a, Variable *b)
{
    return variables_agree(a, b, "scale_factor") && variables_agree(a, b, "add_offset") &&
           variables_agree(a, b, "_Unsigned") &&
           (a->dtype == b->dtype || !variable_has(a, "_Unsigned"));
}
