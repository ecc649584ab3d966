/* Texts as classic netCDF has to store them: characters along a last axis, padded with zeros. Call
 * these within dataset_enter. */
#ifndef FORMATS_CF_CHARACTERS_H
#define FORMATS_CF_CHARACTERS_H

#include "formats/dataset/dataset.h"

/* The length of that axis, if the variable is one such text or a row of them, and they are not very
 * long; or else 0. */
int64_t characters_width(Variable *variable);

/* Adds the text with that number, and a zero byte. */
bool characters_read(Variable *variable, int64_t row, Text *strings, Error *error);

/* Writes `count` strings, which must fit, from number `first` on. */
bool characters_write(Variable *to, int64_t first, int64_t count, const char *strings,
                      Error *error);

#endif
