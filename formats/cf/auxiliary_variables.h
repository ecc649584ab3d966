/* The variables that place an array's elements without being its dimensions' coordinates: those
 * that its `coordinates` name in CF, and its group's `axes` in NeXus. */
#ifndef FORMATS_CF_AUXILIARY_VARIABLES_H
#define FORMATS_CF_AUXILIARY_VARIABLES_H

#include "formats/cf/auxiliary_file.h"
#include "formats/dataset/dataset.h"

/* Whether it holds real numbers that are no codes. */
bool cf_is_measure(const Variable *variable);

/* Sets the rank, extents and axes by the dimensions that `variable` shares with the data. False
 * if it is a scalar, has too many axes, or has one that the data lacks. */
bool cf_place_auxiliary(Variable *data, Variable *variable, Auxiliary *auxiliary);

/* Reads a sample of a stretch along each of the variable's axes, unpacked. Stretches of the same
 * lengths are sampled at the same places. Fails with ERROR_DATA for damage, or if reading would
 * take more than `memory`. */
bool cf_read_sample(Variable *variable, const Stretch *along, const char *label, int64_t memory,
                    Sample *sample, Error *error);

#endif
