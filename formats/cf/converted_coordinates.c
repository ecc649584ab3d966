#include "formats/cf/converted_coordinates.h"

#include "core/element.h"
#include "formats/cf/coordinate_traits.h"
#include "formats/metadata/coordinate_scan.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    Variable *to;
    int64_t done;
    bool fits;
} Writing;

static bool write_block(void *context, const Coordinates *coordinates, const long double *values,
                        int64_t count, Error *error)
{
    Writing *self = context;
    Variable *to = self->to;
    int size = dtype_size(to->dtype);
    char *elements = allocate((size_t)(count * size), error);
    self->fits = !coordinates->traits.is_text && !coordinates_are_mixed(coordinates) &&
                 !coordinates->is_of_other_calendar;
    for (int64_t i = 0; elements && self->fits && i < count; i++) {
        Number number;
        bool is_nat = isnan(values[i]) && cf_may_hold_nat(to);
        if ((self->fits = coordinate_cast(is_nat ? NOT_A_TIME : values[i], to->dtype, &number)))
            element_store(elements + i * size, to->dtype, number);
    }
    self->fits |= !elements;
    bool written = elements && self->fits &&
                   to->dataset->format->write_numbers(to, self->done, count, elements, error);
    self->done += count;
    free(elements);
    return written;
}

bool cf_write_converted(const Dimension *dimension, Variable *to, bool *fits, Error *error)
{
    Writing writing = {to, .fits = true};
    bool written = coordinates_scan_unchecked(dimension, INT64_MAX, write_block, &writing, error);
    *fits = writing.fits;
    return written || !*fits;
}
