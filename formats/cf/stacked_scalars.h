/* Scalar coordinates that differ between stacked files, such as each one's time. They come to lie
 * along the new axis, and one of them may be its own coordinates. */
#ifndef FORMATS_CF_STACKED_SCALARS_H
#define FORMATS_CF_STACKED_SCALARS_H

#include "formats/metadata/metadata.h"

/* Sets `has` to whether a scalar number of that name lies beside the input's first variable. */
bool cf_has_scalar(const Metadata *input, const char *name, bool *has, Error *error);

/* Looks at each file of a stack once, and sets its `lifted`. The scalar `name` gives the new axis
 * its name and coordinates; it fails with ERROR_DATA at a file that lacks that. If `name` is empty,
 * one that rises or falls throughout does so, the time before all others. */
bool cf_stack_scalars(Metadata *stack, const char *name, Error *error);

/* Adds a line to `losses` for each scalar coordinate that the first of the files in use lacks, and
 * a later one has. It is for any pattern, stacked or not. */
bool cf_note_later_scalars(const Metadata *input, Text *losses, Error *error);

#endif
