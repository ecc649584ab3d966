/* The sink for whatever must be written in order: text, gzip, and pipes. */
#ifndef FORMATS_FLAT_STREAM_SINK_H
#define FORMATS_FLAT_STREAM_SINK_H

#include "formats/names/output_name.h"

Sink *stream_sink_create(const OutputName *name, const Result *result, Error *error);

#endif
