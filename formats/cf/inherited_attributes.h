/* Copies those attributes of an input that are still true of an output, or of its coordinates. */
#ifndef FORMATS_CF_INHERITED_ATTRIBUTES_H
#define FORMATS_CF_INHERITED_ATTRIBUTES_H

#include "formats/dataset/dataset.h"
#include "formats/sink.h"

/* A copy gets those of its input, and any other result what its inputs say of their quantity. */
bool cf_inherit_attributes(Variable *output, Copying copying, const Result *result, Error *error);

/* Whether the attribute speaks of the stored values, as _FillValue and scale_factor do. */
bool cf_is_packing_attribute(const char *name);

/* `patterns` are the shell's, and end with NULL. */
bool cf_name_matches(const char *name, const char *const *patterns);

/* Strikes the names that match from the list, by emptying them. */
void cf_strike(StringList *names, const char *const *patterns);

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
