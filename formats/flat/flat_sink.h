/* The sink for raw and .npy files on disk, which take boxes in any order. */
#ifndef FORMATS_FLAT_FLAT_SINK_H
#define FORMATS_FLAT_FLAT_SINK_H

#include "formats/names/output_name.h"

Sink *flat_sink_create(const OutputName *name, const Result *result, Error *error);

#endif
