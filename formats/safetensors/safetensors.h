/* safetensors: the length of a header, that much JSON, and the tensors. It is only read. */
#ifndef FORMATS_SAFETENSORS_SAFETENSORS_H
#define FORMATS_SAFETENSORS_SAFETENSORS_H

#include "formats/dataset/dataset.h"

/* The limits of core/json.h apply too. */
enum { SAFETENSORS_MOST_HEADER_BYTES = 16 << 20 };

extern const DatasetFormat SAFETENSORS_FORMAT;

bool safetensors_recognise(const Input *input, const char *head, bool *found, Error *error);

#endif
