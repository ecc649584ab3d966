/* Copies of variables that hold no numbers, such as strings and tables. Their source has only a
 * shape and metadata, which slices and patterns adjust; the sink then reads the files itself. */
#ifndef FORMATS_DATASET_VERBATIM_H
#define FORMATS_DATASET_VERBATIM_H

#include "formats/dataset/dataset.h"

enum { VERBATIM_LONGEST_RUN = 256 };

/* Call these within dataset_enter. */

VerbatimKind verbatim_kind(Variable *variable);

/* Gets some elements that follow each other in a row of the copy, and where they lie in one file.
 */
typedef bool RunVisitor(void *context, Variable *from, const Selection *run, Error *error);

/* Visits all that the input takes of its files, in C order. `rank` is that of a file's variable. */
bool verbatim_walk(const Metadata *input, int rank, RunVisitor *visit, void *context, Error *error);

/* Adds a run of strings or characters, each with a zero byte. */
bool verbatim_read_text(Variable *from, const Selection *run, Text *strings, Error *error);

#endif
