/* Works out what a result has left of each input's axes. */
#ifndef FORMATS_CF_FRAMES_H
#define FORMATS_CF_FRAMES_H

#include "formats/cf/companion.h"
#include "formats/metadata/kept_coordinates.h"
#include "formats/sink.h"

/* `kept` has what each of the result's axes keeps, and `memory` is the job's. */
void frame_of_input(Frame *frame, const Metadata *input, const Result *result,
                    const KeptCoordinates *kept, int64_t memory);

/* Whether the axes that a projection is of remain, so that its grid mapping holds. */
bool frame_keeps_projection(const Frame *frame, Variable *data);

/* The first of the result's axes along which the input's elements are picked or joined, and which
 * the companion lies along; or NO_PLACE. */
int frame_find_rearranged(const Companion *companion, const Axes *axes);

#endif
