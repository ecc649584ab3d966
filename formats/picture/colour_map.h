/* Colours whose lightness rises evenly, from dark violet to yellow. */
#ifndef FORMATS_PICTURE_COLOUR_MAP_H
#define FORMATS_PICTURE_COLOUR_MAP_H

#include "formats/picture/chart.h"

/* `fraction` is from 0 to 1. */
Colour colour_at(double fraction);

#endif
