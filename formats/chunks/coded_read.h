/* Reads a box without decoding it, for an engine that does that itself. */
#ifndef FORMATS_CHUNKS_CODED_READ_H
#define FORMATS_CHUNKS_CODED_READ_H

#include "core/coded_box.h"
#include "formats/source.h"

/* Puts the box in `data`, which is aligned for a CodedBlock, and returns the number of its chunks.
 * That is 0 unless the box is a run of whole chunks, all of which are written, coded and sound in
 * their framing, and fit in `room`; source_read then reads it, or explains. Threads may call it at
 * once. */
int64_t coded_read(Source *source, const Box *box, void *data, int64_t room, CodedBox *coded);

#endif
