/* Reads an auxiliary or scalar coordinate by its name, as it lies along some axes. */
#ifndef FORMATS_CF_NAMED_AUXILIARY_H
#define FORMATS_CF_NAMED_AUXILIARY_H

#include "formats/metadata/axes.h"

typedef struct {
    /* Gives room for the values; or sets the error and returns NULL. */
    double *(*make_room)(void *context, int64_t count);
    void *context;

    double *values; /* unpacked, in C order, with NaN where missing; NULL if there is none such */
    uint32_t along; /* a bit for each axis */
    DType dtype;    /* a float type that holds them */
    bool is_degrees;
} NamedAuxiliary;

/* Takes it from the first input along the axes that has one, and of which it is still true. */
bool cf_read_auxiliary(const Axes *axes, const char *name, NamedAuxiliary *found, Error *error);

#endif
