/* What a variable holds in place of numbers. verbatim.h copies it. */
#ifndef FORMATS_DATASET_VERBATIM_KIND_H
#define FORMATS_DATASET_VERBATIM_KIND_H

typedef enum {
    VERBATIM_NONE, /* it holds numbers, or what cannot be copied */
    VERBATIM_STRINGS,
    VERBATIM_CHARACTERS, /* netCDF's older strings, which lie along the last axis */
    VERBATIM_OTHER,      /* only its own format can hold it */
} VerbatimKind;

#endif
