/* Text that a stack of files need not repeat. */
#ifndef FORMATS_VIEWS_STACKED_TEXT_H
#define FORMATS_VIEWS_STACKED_TEXT_H

#include "formats/source.h"

/* Takes over the source of a verbatim copy (see dataset/verbatim.h). If that stacks text which is
 * the same in all files, or any text if the stack `is_folded`, it returns one of only the first
 * file's, without the new axis. Otherwise it returns the same; or NULL if it fails. */
Source *stacked_text_thin(Source *source, bool is_folded, Error *error);

#endif
