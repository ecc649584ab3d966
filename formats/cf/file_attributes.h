/* The attributes of a new file: those of its inputs' files that are still true. */
#ifndef FORMATS_CF_FILE_ATTRIBUTES_H
#define FORMATS_CF_FILE_ATTRIBUTES_H

#include "formats/dataset/dataset.h"
#include "formats/sink.h"

/* Copies them to a group. Those in which the inputs differ are left out, and of a pattern the
 * first and the last file are looked at. */
bool cf_inherit_file_attributes(Variable *group, const Result *result, Error *error);

/* The group that has those of the file that the data lies in; to be closed. NULL if none has. */
Variable *cf_open_file_attributes(Variable *data, const Result *result);

#endif
