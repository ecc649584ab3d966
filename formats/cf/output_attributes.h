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

/* Lists the attributes, with an empty name for each that is about its place in its own file. */
bool cf_list_inheritable(Variable *variable, StringList *names, Error *error);

/* Also empties those that name other variables, or speak of its values and how they are stored. */
bool cf_list_lasting_attributes(Variable *variable, StringList *names, Error *error);

/* The variable's _FillValue in that type. False if it has none, or none that the type can hold. */
bool cf_read_fill_value(Variable *variable, DType dtype, Number *fill);

/* For a copy of the coordinates in `original`, which belong to an input with that metadata. */
bool cf_inherit_coordinate_attributes(Variable *copy, Variable *original, const Metadata *metadata,
                                      Error *error);

/* For other values of the same kind as the coordinates in `original`, unpacked. */
bool cf_inherit_meaning(Variable *made, Variable *original, Error *error);

#endif
