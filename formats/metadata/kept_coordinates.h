/* Decides whose coordinates each axis of a result keeps. */
#ifndef FORMATS_METADATA_KEPT_COORDINATES_H
#define FORMATS_METADATA_KEPT_COORDINATES_H

#include "formats/metadata/axes.h"

typedef struct {
    const Dimension *carrier; /* NULL if the axis gets none */
    const char *loss;         /* then why, and what to do; NULL if it had none, or was meant to */
} KeptCoordinates;

/* Fills in one for each axis. They are the first input's, if all others agree with them. Inputs of
 * different periods need not: a difference of two years has the times of the first. A difference
 * that pairing.h warns of, or that the user has settled there, is no loss. */
bool coordinates_choose(const Axes *axes, KeptCoordinates *kept, Error *error);

/* The losses of joined times, and of other joined coordinates, that turn out not to fit together.
 */
extern const char JOINED_TIMES_DIFFER[], JOINED_COORDINATES_DIFFER[];

/* Those of a store without a group, and of elements that are picked or joined. */
extern const char LOSS_IN_SINGLE_ARRAY[], LOSS_BY_REARRANGING[];

#endif
