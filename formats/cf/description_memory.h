/* The memory that an output takes to copy its inputs' attributes and coordinates. */
#ifndef FORMATS_CF_DESCRIPTION_MEMORY_H
#define FORMATS_CF_DESCRIPTION_MEMORY_H

#include "formats/names/output_name.h"

/* Sets the sink's `description`, and has the options' gate judge the sink if that is not empty.
 * Damage is left for the copy to report. */
bool cf_admit_description(Sink *sink, const OutputName *name, const Result *result, Error *error);

#endif
