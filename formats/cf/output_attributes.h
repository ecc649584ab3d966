/* The attributes of an output: those of its input that are still true, its history, and --attr. */
#ifndef FORMATS_CF_OUTPUT_ATTRIBUTES_H
#define FORMATS_CF_OUTPUT_ATTRIBUTES_H

#include "formats/dataset/dataset.h"
#include "formats/sink.h"

/* Once the output's coordinates are in its dataset. If that `is_new`, it gets attributes too. */
bool cf_write_attributes(Variable *output, bool is_new, const OutputOptions *options,
                         const Result *result, Error *error);

/* Whether --attr gives the attribute. */
bool cf_is_assigned(const OutputOptions *options, const char *name);

#endif
