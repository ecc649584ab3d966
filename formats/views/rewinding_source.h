/* A stream that keeps what it gave last, so that the boxes which are read from it may overlap. */
#ifndef FORMATS_VIEWS_REWINDING_SOURCE_H
#define FORMATS_VIEWS_REWINDING_SOURCE_H

#include "core/arena.h"
#include "formats/source.h"

/* A slab is all that has one index along `axis` and the axes before it. A box may have any shape,
 * but must not start more than `slabs` before the furthest end of the earlier ones. Borrows the
 * stream, whose length is known, and lives in the arena. */
Source *rewinding_source_open(Source *stream, int axis, int64_t slabs, Arena *arena, Error *error);

bool source_rewinds(const Source *source);

#endif
